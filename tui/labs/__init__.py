"""The registry of labs. Each is a module here with a `LAB`, imported only when it is opened."""

import importlib
from typing import TYPE_CHECKING, NamedTuple

from inferlab.core.errors import unknown

if TYPE_CHECKING:
    from inferlab.tui.lab import Lab


class Entry(NamedTuple):
    name: str
    group: str
    title: str  # at most 36 characters
    summary: str


# In the order of the home screen.
REGISTRY = (
    Entry(
        "hmm",
        "Sequences",
        "Train HMMs on English text",
        "Models with 1 to 30 states learn a chapter of Alice. Watch vowels emerge, and let AIC and BIC pick a size.",
    ),
    Entry(
        "messages",
        "Sequences",
        "Step through forward-backward",
        "Fill a trellis one cell at a time: forward, backward, Viterbi, then a Baum-Welch update. Open any number.",
    ),
    Entry(
        "denoise",
        "Sequences",
        "Restore noisy text",
        "A fifth of the letters are erased. See how many each model gets back, then type a sentence of your own.",
    ),
)


def entry(name: str) -> Entry:
    for candidate in REGISTRY:
        if candidate.name == name:
            return candidate
    raise unknown("lab", name, [candidate.name for candidate in REGISTRY])


def load(name: str) -> "Lab":
    lab: Lab = importlib.import_module(f"{__name__}.{entry(name).name}").LAB
    return lab
