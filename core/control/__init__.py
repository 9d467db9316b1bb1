"""Markov decision processes, reinforcement learning, and worlds to learn in."""
