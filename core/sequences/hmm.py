"""Hidden Markov models: build one or fit one, then score, decode, forecast and sample."""

from os import PathLike

from inferlab.core.io import models
from inferlab.core.sequences.baum_welch import fit, fit_labelled, fit_steps, sweep
from inferlab.core.sequences.hidden import HMM, Stream

__all__ = ["HMM", "Stream", "fit", "fit_labelled", "fit_steps", "load", "sweep"]


def load(path: str | PathLike[str]) -> HMM:
    """Read a model that `HMM.save` wrote, or one written by hand."""
    model: HMM = models.load(path, kind="hmm").model
    return model
