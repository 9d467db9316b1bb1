"""Mixtures of Gaussians: build one or fit one, then score, assign and sample."""

from inferlab.core.latent.blend import Mixture
from inferlab.core.latent.clustering import RESTARTS, Clustering, Fit, best, fit, fit_steps, prepare, sweep

__all__ = ["RESTARTS", "Clustering", "Fit", "Mixture", "best", "fit", "fit_steps", "load", "prepare", "sweep"]

load = Mixture.load
