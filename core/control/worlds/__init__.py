"""Simulated worlds with Gymnasium's `reset` and `step`. None of them draws anything."""
