"""How much a test would say about some target variables, in bits, given the evidence so far."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.errors import InputError
from inferlab.core.networks.factor import Factor, Scope
from inferlab.core.networks.graph import entries
from inferlab.core.networks.junction_tree import Beliefs
from inferlab.core.networks.network import Evidence, Network

MOST_COMBINATIONS = 2**22  # of the states of a test and the targets that bear on it


@dataclass(frozen=True)
class Gain:
    test: str
    bits: float
    through: Scope  # the targets that it depends on; given these, it is independent of the others
    clique: int | None  # a clique that holds the test and all of those, if there is one


def entropy(distribution: Factor) -> float:
    """-Σ p log2 p, with 0 log 0 = 0."""
    logs = distribution.logs[np.isfinite(distribution.logs)]
    return max(0.0, float(-np.exp(logs) @ logs / math.log(2)))


def terms(joint: Factor) -> Floats:
    """P(d, t) log2(P(d, t) / (P(d) P(t))) at each entry, where t is the last variable and d is all the others."""
    scope = joint.variables
    apart = joint.marginal(scope[:-1]).spread(scope) + joint.marginal(scope[-1:]).spread(scope)
    ratio = np.subtract(joint.logs, apart, out=np.zeros(joint.logs.shape), where=np.isfinite(joint.logs))
    return np.asarray(joint.values * ratio / math.log(2))


def mutual_information(joint: Factor) -> float:
    """Between the last variable of a distribution and all the others together."""
    bits = float(terms(joint).sum())
    return bits if bits > 1e-14 else 0.0


def bearing_on(network: Network, test: str, targets: Sequence[str], evidence: Evidence) -> Scope:
    """The unobserved targets that are not d-separated from the test by the evidence and the other targets.

    They are those that a walk from the test reaches, in the moral graph of everything's ancestors, if it stops at
    each target and finding.
    """
    stops = {*targets, *evidence}
    relevant, reached, waiting = network.ancestors([test, *stops]), {test}, [test]
    while waiting:
        name = waiting.pop()
        for child in relevant.intersection([name, *network.children[name]]):
            new = {child, *network.parents[child]} - reached
            reached |= new
            waiting += new - stops
    return tuple(name for name in targets if name in reached and name not in evidence)


def gain(beliefs: Beliefs, test: str, targets: Sequence[str]) -> Gain:
    """I(test; targets | evidence)."""
    network = beliefs.junction.network
    (test,), targets = network.named([test]), network.named(targets)
    if test in targets:
        raise InputError(f"{test} is both a test and a target; drop one of the two")
    through = () if test in beliefs.evidence else bearing_on(network, test, targets, beliefs.evidence)
    if entries((*through, test), network.sizes) > MOST_COMBINATIONS:
        raise InputError(
            f"{test} depends on {len(through)} of the targets at once, which with it have more than "
            f"{MOST_COMBINATIONS:,} combinations of states; name fewer targets"
        )
    bits = mutual_information(beliefs.joint((*through, test))) if through else 0.0
    return Gain(test, bits, through, next(iter(beliefs.junction.tree.holding((*through, test))), None))


def next_tests(beliefs: Beliefs, targets: Sequence[str], tests: Sequence[str] | None = None) -> list[Gain]:
    """The unobserved tests, most informative first. By default every variable that is not a target is a test."""
    network = beliefs.junction.network
    targets = network.named(targets)
    tests = [name for name in network.variables if name not in targets] if tests is None else network.named(tests)
    gains = [gain(beliefs, test, targets) for test in tests if test not in beliefs.evidence]
    return sorted(gains, key=lambda found: -round(found.bits, 12))
