"""Diagnosis in a Bayesian network: beliefs, the next best test, a game, and the junction tree step by step."""

import bisect
import copy
import dataclasses
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self, TypeVar

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.errors import InputError, require_memory
from inferlab.core.experiments import networks
from inferlab.core.experiments.networks import Subject
from inferlab.core.experiments.run import Run, Slides
from inferlab.core.experiments.settings import differences, setting
from inferlab.core.networks import examples, information
from inferlab.core.networks.cliques import PLACEMENTS
from inferlab.core.networks.factor import Factor, Scope
from inferlab.core.networks.graph import entries
from inferlab.core.networks.junction_tree import Beliefs, JunctionTree
from inferlab.core.networks.most_probable import MostProbable, most_probable

State = TypeVar("State")

# The steps before the first message.
DRAWN, MORAL, TRIANGULATED, JOINED, ASSIGNED, ENTERED = range(6)
MOST_DIAGNOSES = 2**16  # combinations of the targets' states that are ever listed


@dataclass(frozen=True)
class Settings:
    network: str = setting("asia", "The bundled network, if you give no file", choices=examples.NAMES)
    findings: tuple[str, ...] = setting((), "What has been observed, such as smoke=yes,xray=no", live=True)
    targets: tuple[str, ...] = setting((), "The variables to diagnose; empty for the usual ones", live=True)
    tests: tuple[str, ...] = setting((), "The variables that can be tested; empty for the usual ones", live=True)
    search: str = setting("", "List only the variables whose names hold this", live=True)
    placement: str = setting(
        "smallest",
        "Each table starts in the smallest or largest clique that fits; traded also shifts a factor",
        live=True,
        choices=PLACEMENTS,
    )
    priors: tuple[float, ...] = setting(examples.PRIORS, "Syllabus network: P(d1) and P(d2)", low=0, high=1)
    strengths: tuple[float, ...] = setting(
        examples.STRENGTHS, "Syllabus network: the chance that d1 causes f1, d2 f1, and d2 f2", low=0, high=1
    )
    leaks: tuple[float, ...] = setting(
        examples.LEAKS, "Syllabus network: P(f1) and P(f2) with no disease", low=0, high=1
    )
    confidence: float = setting(0.8, "The game ends when one diagnosis is this probable", low=0.5, high=1)
    worth: float = setting(0.02, "It also ends when no test is worth more bits than this", low=0, high=1)
    seed: int = setting(0, "Which simulated patient the game hides", low=0, high=2**32)


PRESETS = {"asia": {}, "syllabus": {"network": "syllabus"}, "alarm": {"network": "alarm"}}


class Trace:
    """Every table of the tree at every step of one propagation."""

    def __init__(self, beliefs: Beliefs) -> None:
        self.junction, self.tree = beliefs.junction, beliefs.junction.tree
        kept = sum(self.tree.entries[message.target] for message in self.tree.messages)
        require_memory(16 * kept, "keeping every step's tables", "use the query command on this network")
        self._entered = self.junction.entered(self.junction.initial, self.junction.network.observed(beliefs.evidence))
        self._sent = list(self.junction.steps(self._entered.copy()))
        self.last = ENTERED + len(self._sent)
        self._changes = [[ASSIGNED] for _ in self.tree.cliques]
        for clique in {self.junction.homes[name] for name in beliefs.evidence}:
            self._changes[clique].append(ENTERED)
        for step, message in enumerate(self.tree.messages, start=ENTERED + 1):
            self._changes[message.target].append(step)

    def changed(self, clique: int, step: int) -> int:
        """The latest step, up to this one, that changed a clique's table."""
        return self._changes[clique][bisect.bisect_right(self._changes[clique], step) - 1]

    def clique(self, clique: int, step: int) -> Factor:
        if (step := self.changed(clique, step)) > ENTERED:
            return self._sent[step - ENTERED - 1][1]
        return self.junction.clique(self._entered if step == ENTERED else self.junction.initial, clique)

    def separator(self, step: int) -> Factor:
        """As the message of this step left it."""
        return self._sent[step - ENTERED - 1][0]

    def earlier(self, step: int) -> int | None:
        """The step that crossed the same separator before this one did. Distribute retraces collect backwards."""
        mirror = self.last + ENTERED + 1 - step
        return mirror if mirror < step else None

    @cached_property
    def assigned(self) -> list[list[str]]:
        """For each clique, the variables whose tables it was given."""
        names: list[list[str]] = [[] for _ in self.tree.cliques]
        for name, (factor,) in self.junction.network.factors.items():
            names[self.tree.home(factor.variables, self.junction.placement)].append(name)
        return names


@dataclass(frozen=True, eq=False)
class Case:
    """All that follows from one set of findings."""

    beliefs: Beliefs
    targets: Scope
    tests: Scope
    _later: dict[tuple[str, str], "Case"] = field(default_factory=dict, init=False)

    def given(self, evidence: dict[str, str]) -> "Case":
        return dataclasses.replace(self, beliefs=self.beliefs.junction.query(evidence))

    def after(self, test: str, result: str) -> "Case":
        if (test, result) not in self._later:
            self._later[test, result] = self.given(self.beliefs.evidence | {test: result})
        return self._later[test, result]

    @cached_property
    def before(self) -> Beliefs:
        """Without the latest finding."""
        return self.beliefs.junction.query(dict(list(self.beliefs.evidence.items())[:-1]))

    @cached_property
    def gains(self) -> list[information.Gain]:
        return information.next_tests(self.beliefs, self.targets, self.tests)

    @cached_property
    def diagnoses(self) -> Factor:
        """The joint posterior of the targets."""
        if (count := entries(self.targets, self.beliefs.junction.network.sizes)) > MOST_DIAGNOSES:
            raise InputError(f"these targets have {count:,} combinations of states, too many to list; name fewer")
        return self.beliefs.joint(self.targets)

    @cached_property
    def explanation(self) -> MostProbable:
        return most_probable(self.beliefs.junction.network, self.beliefs.evidence)

    @cached_property
    def trace(self) -> Trace:
        return Trace(self.beliefs)

    @cached_property
    def replaced(self) -> Beliefs:
        """The same question under the next placement that gives other starting potentials, if any does."""
        junction, turn = self.beliefs.junction, PLACEMENTS.index(self.beliefs.junction.placement)
        others = (JunctionTree(junction.network, name) for name in (*PLACEMENTS[turn + 1 :], *PLACEMENTS[:turn]))
        other = next((other for other in others if not np.array_equal(other.initial, junction.initial)), junction)
        return other.query(self.beliefs.evidence)

    @cached_property
    def placement_gap(self) -> float:
        """The most by which any marginal differs between the two placements."""
        ours, others = self.beliefs.marginals, self.replaced.marginals
        return max(abs(p - others[name][state]) for name, marginal in ours.items() for state, p in marginal.items())

    def expected_left(self, test: str) -> float:
        """The uncertainty about the targets that a test is expected to leave, in bits."""
        worth = next(gain.bits for gain in self.gains if gain.test == test)
        return max(information.entropy(self.diagnoses) - worth, 0.0)

    def in_full(self, test: str) -> float:
        """I(test; targets) from the joint of them all, with no use of the graph's independences."""
        return information.mutual_information(self.beliefs.joint((*self.diagnoses.variables, test)))


class Clinic(Run[Settings, State]):
    """What every run of this lab starts from. A change that cannot be worked out fails before it takes effect."""

    subject: Subject
    junction: JunctionTree
    case: Case

    def open(self) -> None:
        settings = self.settings
        if self.inputs.file:
            self.subject = networks.from_file(self.inputs, self.notes)
        elif settings.network == "syllabus":
            network = examples.two_diseases(settings.priors, settings.strengths, settings.leaks)
            self.subject = networks.bundled("syllabus", network)
        else:
            self.subject = networks.bundled(settings.network)
        self.junction = JunctionTree(self.subject.network, settings.placement)
        self._examine()

    def _examine(self) -> None:
        subject, network = self.subject, self.subject.network
        targets = network.named(self.settings.targets) or subject.targets
        tests = network.named(self.settings.tests) or subject.tests
        beliefs = self.junction.query(subject.evidence(self.settings.findings))
        self.case = Case(beliefs, targets, tuple(name for name in tests if name not in targets))
        _ = self.case.diagnoses, self.case.gains

    def retuned(self, settings: Settings, state: State) -> tuple[Self, State]:
        run, changes = copy.copy(self), differences(settings, self.settings).keys()
        run.settings = settings
        if "placement" in changes:
            run.junction = JunctionTree(self.subject.network, settings.placement)
        if changes - {"search"}:
            run._examine()
        return run, state

    def case_at(self, state: State) -> Case:
        return self.case

    @cached_property
    def usual(self) -> dict[str, str]:
        """Each variable's likeliest state before any finding. A tie goes to the later one, which is usually "no"."""
        marginals = self.junction.query().marginals
        return {
            name: max(reversed(marginals[name].items()), key=lambda item: round(item[1], 9))[0] for name in marginals
        }


class Board(Clinic[int], Slides[Settings]):
    """The beliefs under the findings of the settings. It has no steps."""

    def start(self) -> int:
        self.open()
        return 0

    @property
    def last(self) -> int:
        return 0


class Construction(Board):
    """Five steps that build the tree, and then one for each message."""

    @property
    def last(self) -> int:
        return ENTERED + len(self.junction.tree.messages)


class Turn(NamedTuple):
    tested: Scope = ()
    called: bool = False  # the player has stopped testing


class Game(Clinic[Turn]):
    """A simulated patient's true states are hidden. A step orders the most informative test."""

    patient: dict[str, str]

    def start(self) -> Turn:
        self.open()
        return Turn()

    def _examine(self) -> None:
        super()._examine()
        self.case = self.case.given(self.subject.evidence(self.subject.complaint))
        self.patient = self.admit(self.settings.seed)

    def admit(self, seed: int) -> dict[str, str]:
        """Every variable is drawn, so that a seed is one patient whatever the targets are."""
        return self.case.beliefs.sample(self.subject.network.order, np.random.default_rng(seed))

    def case_at(self, state: Turn) -> Case:
        case = self.case
        for test in state.tested:
            case = case.after(test, self.patient[test])
        return case

    def advance(self, state: Turn, steps: int) -> Turn:
        while steps > 0 and not self.finished(state):
            state, steps = Turn((*state.tested, self.case_at(state).gains[0].test)), steps - 1
        return state

    def position(self, state: Turn) -> int:
        return len(state.tested) + state.called

    def finished(self, state: Turn) -> bool:
        case = self.case_at(state)
        sure = float(case.diagnoses.values.max()) >= self.settings.confidence
        return state.called or sure or not any(gain.bits > self.settings.worth for gain in case.gains)

    def truth(self, patient: dict[str, str]) -> tuple[int, ...]:
        """Where a patient lies in `Case.diagnoses`."""
        return tuple(self.subject.network.state_index(name, patient[name]) for name in self.case.targets)

    def right(self, state: Turn) -> bool:
        diagnoses = self.case_at(state).diagnoses.logs
        return bool(np.ravel_multi_index(self.truth(self.patient), diagnoses.shape) == diagnoses.argmax())

    @property
    def par(self) -> int:
        """How many tests it takes, always choosing the most informative."""
        return len(self.advance(Turn(), len(self.case.tests)).tested)

    def trial(self, patients: int, most_tests: int) -> dict[str, Floats]:
        """Mean bits of uncertainty left after 0, 1, ... tests, by each way of choosing them."""
        open_tests = [gain.test for gain in self.case.gains]
        depth, random = min(most_tests, len(open_tests)), np.random.default_rng([self.settings.seed, 1])
        left = {way: np.zeros(depth + 1) for way in ("most informative", "at random")}
        for count in range(patients):
            self.progress(f"patient {count + 1} of {patients}")
            patient, shuffled = self.case.beliefs.sample(open_tests, random), random.permutation(open_tests).tolist()
            for way, bits in left.items():
                cases = [self.case]
                for turn in range(depth):
                    test = shuffled[turn] if way == "at random" else cases[-1].gains[0].test
                    cases.append(cases[-1].after(test, patient[test]))
                bits += [information.entropy(case.diagnoses) / patients for case in cases]
        return left
