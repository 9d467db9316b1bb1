"""Discrete Bayesian networks: exact inference by variable elimination and by junction tree."""
