"""The networks that come with inferlab."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from inferlab.core.errors import InputError
from inferlab.core.io import bif, bundled
from inferlab.core.networks.network import Network, NoisyOr, Table

if TYPE_CHECKING:
    from inferlab.core.sequences.hmm import HMM

NAMES = ("syllabus", "asia", "alarm")
PRIORS, STRENGTHS, LEAKS = (0.1, 0.2), (0.8, 0.6, 0.7), (0.01, 0.05)


def two_diseases(
    priors: Sequence[float] = PRIORS, strengths: Sequence[float] = STRENGTHS, leaks: Sequence[float] = LEAKS
) -> Network:
    """Diseases d1 and d2, and noisy-OR findings f1 and f2. The strengths are of d1 on f1, d2 on f1 and d2 on f2."""
    if (len(priors), len(strengths), len(leaks)) != (2, 3, 2):
        raise InputError("the two diseases need 2 priors, 3 strengths and 2 leaks")
    return Network(
        [
            *(Table(name, ("no", "yes"), [1 - p, p]) for name, p in zip(("d1", "d2"), priors, strict=True)),
            NoisyOr("f1", ("d1", "d2"), strengths[:2], leaks[0]),
            NoisyOr("f2", ("d2",), strengths[2:], leaks[1]),
        ]
    )


@cache
def load(name: str) -> Network:
    """One of NAMES."""
    return two_diseases() if name == "syllabus" else bif.read(bundled.path(f"networks/{name}.bif"))


def unrolled(model: "HMM", length: int) -> Network:
    """An HMM over symbols as a network of hidden states X1, X2, ... and observations O1, O2, ..."""
    symbols, steps = [str(symbol) for symbol in model.emission.alphabet], range(1, length + 1)
    return Network(
        [
            Table("X1", model.names, model.start),
            *(Table(f"X{t}", model.names, model.transition, [f"X{t - 1}"]) for t in steps[1:]),
            *(Table(f"O{t}", symbols, model.emission.table, [f"X{t}"]) for t in steps),
        ]
    )
