"""What the two network labs share: which network is on show, and the findings and targets that go with it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from inferlab.core.errors import InputError
from inferlab.core.experiments.run import Inputs
from inferlab.core.io import bif
from inferlab.core.networks import examples
from inferlab.core.networks.factor import Scope
from inferlab.core.networks.graph import entries
from inferlab.core.networks.network import Network

_MOST_DIAGNOSES = 256  # combinations of the targets' states, when they are chosen for the user


@dataclass(frozen=True, eq=False)
class Subject:
    """A network, with what is usually asked of it."""

    title: str
    network: Network
    targets: Scope
    tests: Scope
    complaint: tuple[str, ...] = ()  # the findings with which a patient of the game arrives

    def evidence(self, findings: Iterable[str]) -> dict[str, str]:
        try:
            return self.network.evidence(findings)
        except InputError as error:
            raise InputError(f"in the findings setting, {error}") from None


_ROLES = {  # title, targets, tests, complaint
    "syllabus": ("Two diseases, two findings", "d1 d2", "f1 f2", ""),
    "asia": ("Asia", "tub lung bronc", "asia smoke xray dysp", "dysp=yes"),
    "alarm": (
        "ALARM",
        "HYPOVOLEMIA LVFAILURE ANAPHYLAXIS INSUFFANESTH PULMEMBOLUS INTUBATION KINKEDTUBE DISCONNECT",
        "CVP PCWP HISTORY TPR BP CO HRBP HREKG HRSAT PAP SAO2 FIO2 PRESS EXPCO2 MINVOL MINVOLSET",
        "BP=LOW",
    ),
}


def bundled(name: str, network: Network | None = None) -> Subject:
    title, *lists = _ROLES[name]
    return Subject(title, network or examples.load(name), *(tuple(names.split()) for names in lists))


def from_file(inputs: Inputs, notes: list[str]) -> Subject:
    """The tests are the leaves, and the targets are the roots that have the most of them below."""
    network = bif.read(inputs.file[0], inputs.reading.encoding, notes.append)
    leaves = tuple(name for name in network.variables if network.parents[name] and not network.children[name])
    below = {leaf: 1 << place for place, leaf in enumerate(leaves)}  # sets of leaves, as bits
    for name in reversed(network.order):
        for parent in network.parents[name]:
            below[parent] = below.get(parent, 0) | below[name]
    roots = [name for name in network.variables if not network.parents[name]]
    roots = [name for name in roots if network.sizes[name] > 1] or roots[:1]  # one state leaves nothing to diagnose
    targets: list[str] = []
    for root in sorted(roots, key=lambda name: -below.get(name, 0).bit_count()):
        if not targets or entries([*targets, root], network.sizes) <= _MOST_DIAGNOSES:
            targets.append(root)
    return Subject(inputs.file[0].name, network, tuple(targets), leaves)


def matching(names: Sequence[str], search: str) -> list[str]:
    return [name for name in names if search.strip().casefold() in name.casefold()]
