"""The report of the `diagnosis` lab: the syllabus's two diseases first, and then the network that is open."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from inferlab.core.experiments.diagnosis import ASSIGNED, Case, Game
from inferlab.core.networks.network import spelled
from inferlab.tui.figures import Cell, Grid, Pane, Section, number, panes
from inferlab.tui.labs.diagnosis import tree
from inferlab.tui.labs.diagnosis.explain import clique_name
from inferlab.tui.session import Session

_PATIENTS, _MOST_TESTS = 100, 3


def _explaining_away(session: Session) -> Section:
    settings, case = session.settings, session.scene("beliefs").run.case
    cases = [case, case.after("f1", "yes"), case.after("f1", "yes").after("f2", "yes")]
    d1, d2 = ([one.beliefs.marginals[name]["yes"] for one in cases] for name in ("d1", "d2"))
    rows = [
        [", ".join(spelled(one.beliefs.evidence)) or "none", *chances]
        for one, *chances in zip(cases, d1, d2, strict=True)
    ]
    text = (
        f"The syllabus gives this graph but no numbers. Here the priors are {settings.priors}, the chances that d1 "
        f"causes f1, d2 causes f1 and d2 causes f2 are {settings.strengths}, and the leaks are {settings.leaks}.\n\n"
        f"A positive f1 takes d1 from {number(d1[0])} to {number(d1[1])}, and d2 from {number(d2[0])} to "
        f"{number(d2[1])}. Neither can fall: under a noisy-OR, a disease never makes its finding less likely.\n\n"
        f"A positive f2 then takes d2 to {number(d2[2])}, and d1 to {number(d1[2])}. f2 says nothing about d1 "
        "directly, but a likelier d2 already accounts for f1, and so explains d1 away."
    )
    return Section("Explaining away", text, [Pane("beliefs", "Beliefs", Grid(["findings", "P(d1)", "P(d2)"], rows))])


def _initialisation(session: Session) -> Section:
    tables: list[Pane] = []
    for placement in ("largest", "smallest"):
        session.set({"placement": placement})
        scene = dataclasses.replace(session.scene("tree"), state=ASSIGNED)
        for clique in range(len(scene.run.junction.tree.cliques)):
            pane = tree.clique_table(scene, f"{placement}-{clique + 1}", clique, scene.width)
            tables.append(dataclasses.replace(pane, title=f"To the {placement} clique: {pane.title}"))
    case: Case = scene.run.case.after("f1", "yes")
    shape = case.beliefs.junction.tree
    cliques = " and ".join(f"{clique_name(c)} = {{{', '.join(names)}}}" for c, names in enumerate(shape.cliques))
    text = (
        f"Joining f1's parents leaves a graph that is already triangulated. Its cliques are {cliques}, with separator "
        f"{{{', '.join(shape.separators[1])}}}. The separator starts at 1, and each table goes into exactly one "
        "clique. P(d2) fits in either, and indeed any positive function of d2 may be multiplied into one and divided "
        "out of the other, so there are endless valid starts. Given f1, the two below give marginals within "
        f"{case.placement_gap:.1e}."
    )
    return Section("Initialising the junction tree", text, tables)


def _operations(session: Session) -> Section:
    shape = session.scene("tree").run.junction.tree
    rows = [
        [
            "collect" if m.collecting else "distribute",
            f"{clique_name(m.source)} to {clique_name(m.target)}",
            *m.operations,
        ]
        for m in shape.messages
    ]
    text = (
        f"Collect and distribute take {sum(shape.operations())} operations, whatever the evidence. An operation is one "
        "addition, division or multiplication of table entries; entering findings and normalising are not counted. "
        "A message costs the entries of its source plus those of its target, so the largest clique rules the cost."
    )
    grid = Grid(["pass", "message", "additions", "divisions", "multiplications"], rows)
    return Section("Counting operations", text, [Pane("operations", "Each message", grid)])


def _next_test(session: Session) -> Section:
    scene = session.scene("information")
    case: Case = scene.run.case
    gains = {gain.test: gain for gain in case.gains}
    text = (
        f"I(f1; d1, d2) = {gains['f1'].bits:.6f} bits and I(f2; d1, d2) = {case.in_full('f2'):.6f} bits, so test "
        f"{case.gains[0].test} first. Given d2, f2 is independent of d1, so P(f2 | d1, d2) = P(f2 | d2) and d1 "
        f"sums out: I(f2; d2) = {gains['f2'].bits:.6f} bits, the same.\n\n"
        "So each finding needs only its joint with its own parents, and moralising puts those in one clique. The "
        "clique marginals therefore suffice, also after propagating new findings. That holds for a finding with no "
        "children whose parents are all targets; for other tests and targets the joint may span cliques, and is then "
        "found by elimination."
    )
    return Section("Choosing the next test", text, list(panes(session.view_named("information").draw(scene))))


def _trial(game: Game) -> Section:
    left = game.trial(_PATIENTS, _MOST_TESTS)
    rows = [
        [count, *(Cell(float(b), f"{b:.3f}") for b in bits)]
        for count, bits in enumerate(np.transpose([*left.values()]))
    ]
    complaint = ", ".join(game.subject.complaint)
    source = f"{game.subject.title}, given {complaint}" if complaint else game.subject.title
    text = (
        f"{_PATIENTS} simulated patients were drawn from {source}. "
        f"The table gives the mean uncertainty left about {', '.join(game.case.targets)}, in bits, when each test is "
        "the most informative given the results so far, and when tests come in a random order."
    )
    return Section("Diagnosing simulated patients", text, [Pane("trial", "Bits left", Grid(["tests", *left], rows))])


def report(session: Session) -> Iterator[Section]:
    numbers = {name: getattr(session.settings, name) for name in ("priors", "strengths", "leaks")}
    syllabus = Session(session.lab, {"network": "syllabus", **numbers}, progress=session.progress)
    yield from (part(syllabus) for part in (_explaining_away, _initialisation, _operations, _next_test))
    run = session.scene("beliefs").run
    shape, findings = run.junction.tree, ", ".join(spelled(run.case.beliefs.evidence)) or "no findings"
    text = (
        f"{run.subject.title}, given {findings}. Its junction tree has {len(shape.cliques)} cliques, the largest of "
        f"{max(shape.entries):,} entries, and both passes take {sum(shape.operations()):,} operations."
    )
    rows = [[name, state, p] for name, shares in run.case.beliefs.marginals.items() for state, p in shares.items()]
    section = session.section("beliefs", text)
    marginals = Pane("marginals", "Every marginal", Grid(["variable", "state", "probability"], rows))
    yield dataclasses.replace(section, panes=[*section.panes, marginals])
    yield _trial(session.scene("game").run)
