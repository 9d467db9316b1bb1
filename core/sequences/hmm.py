"""Hidden Markov models: build one or fit one, then score, decode, forecast and sample."""

from inferlab.core.sequences.baum_welch import contest, fit, fit_labelled, fit_steps, sweep
from inferlab.core.sequences.hidden import HMM, Stream

__all__ = ["HMM", "Stream", "contest", "fit", "fit_labelled", "fit_steps", "load", "sweep"]

load = HMM.load
