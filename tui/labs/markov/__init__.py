"""The `markov` lab: a chain of words, and then data that needs hidden states."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from inferlab.core.errors import InputError
from inferlab.core.experiments.markov import PSEUDOCOUNTS, Hidden, Settings, Speech
from inferlab.tui.figures import Section, number
from inferlab.tui.lab import FLAT_OUT, Action, Change, Lab, Timeline, View
from inferlab.tui.labs.markov import explain, hidden, sequences, speech
from inferlab.tui.labs.markov.hidden import STATES
from inferlab.tui.session import Session


def _scale(at: speech.At, power: int) -> Change:
    """By factors of ten, with 0 below the smallest."""
    now, low, high = at.run.settings.pseudocount, float(PSEUDOCOUNTS[0]), float(PSEUDOCOUNTS[-1])
    if (now >= high and power > 0) or (not now and power < 0):
        raise InputError(f"the pseudocount is already {now:g}; s sets any value")
    level = float(f"{now * 10.0**power:.6g}") if now else low
    return Change(settings={"pseudocount": 0.0 if level < 0.99 * low and power < 0 else level})


def _turn(at: sequences.At, by: int) -> Change:
    return Change(settings={"test": 1 + (at.run.shown + by) % len(at.run.tests)})


def _values(at: sequences.At) -> dict[str, Any]:
    run, model, found = at.run, hidden.model_of(at), hidden.decoding(at)
    names = [name for name, _, _ in sequences.candidates(at)]
    return {
        "chain_start": run.chain.start,
        "chain_transition": run.chain.transition,
        "chain_counts": run.chain.count(*np.indices((run.chain.states, run.chain.states))),
        "outliers": [place + 1 for place in sequences.strangest(at) if run.outliers.p_values[place] <= sequences.RARE],
        "stays": {source: sequences.staying(at, source) for source in run.persistence},
        "memory": {"G": run.memory.statistic, "degrees": run.memory.degrees, "p": run.memory.p_value},
        "bic": dict(zip(names, sequences.bics(at), strict=True)),
        "best_model": names[int(sequences.bics(at).argmax())],
        "start": model.start,
        "transition": model.transition,
        "emission": model.emission.table,
        "disagreements": int(found.differ.sum()),
        "posterior_path_log_probability": found.joints[0],
        "viterbi_log_probability": found.joints[1],
        "posterior_path_expected_right": found.posterior.max(axis=1).sum(),
        "viterbi_expected_right": found.posterior[np.arange(len(found.viterbi)), found.viterbi].sum(),
        "truth_gap": hidden.truth_gap(at),
    }


def _words_text(at: speech.At) -> str:
    chain = at.run.chain
    return (
        f"{' '.join(at.run.notes)} The text has {chain.visits.sum():,.0f} words, {chain.states:,} of them different. "
        f"Only {len(chain.cells):,} of the {chain.states**2:,} possible pairs occur, and only those are stored. Each "
        "neighbouring pair below reads well, but nothing holds a sentence together. An opening word is drawn from the "
        "share of all steps when there is one sequence to learn from, and from the first steps when there are several."
    ).strip()


def _outliers_text(at: sequences.At) -> str:
    found, order = at.run.outliers, sequences.strangest(at)[:3]
    listed = "; ".join(
        f"row {p + 1}, {found.surprise[p]:.2f} nats a step, chance {found.p_values[p]:.4f}" for p in order
    )
    return (
        f"{' '.join(at.run.notes)} The chain is counted from {sequences.described(at)}; no pair spans two of them. "
        "Any one long sequence is improbable, so the test for an outlier is its surprise for each step, set against "
        f"{found.simulations:,} sequences of the same length simulated from the chain. {sequences.chain_caption(at)} "
        f"The strangest are: {listed}."
    ).strip()


def _misfit_text(at: sequences.At) -> str:
    memory, data, chain = at.run.memory, sequences.staying(at, "data"), sequences.staying(at, "chain")
    known = np.flatnonzero(np.isfinite(data) & np.isfinite(chain))
    runs = "".join(
        f" After a run of {k + 1}, the symbol repeats {data[k]:.0%} of the time, where the chain gives {chain[k]:.0%}."
        for k in dict.fromkeys([*known[:1], *known[-2:-1]])
    )
    return (
        f"{sequences.misfit_caption(at)}{runs} The likelihood-ratio test against a second-order chain gives "
        f"G = {memory.statistic:,.1f} on {memory.degrees} degrees of freedom, p = {number(memory.p_value, 2)}."
    )


def _blips(at: sequences.At) -> str:
    """An example from the data of a symbol that interrupts a run, if there are more of them than a chain expects."""
    if at.run.memory.p_value < sequences.RARE and sequences.staying(at, "data")[0] < sequences.staying(at, "chain")[0]:
        for row, seen in enumerate(at.run.data, start=1):
            for t in range(4, len(seen) - 4):
                around = {*seen[t - 4 : t], *seen[t + 1 : t + 5]}
                if len(around) == 1 and seen[t] not in around and None not in {*around, seen[t]}:
                    return (
                        f"Row {row} has {sequences.spelled(at, seen[t - 4 : t + 5])} around step {t + 1}. A lone odd "
                        "symbol inside a long run is what a lasting hidden state, seen through noise, would produce."
                    )
    return ""


def _training_text(at: sequences.At) -> str:
    gains, model = np.diff([record.objective for record in at.run.records]), hidden.model_of(at)
    roles = "; ".join(
        f"{STATES[k]} lasts {number(1 / (1 - stay) if stay < 1 else math.inf, 3)} steps on average and shows "
        f"{at.run.alphabet[int(row.argmax())]} {row.max():.0%} of the time"
        for k, (stay, row) in enumerate(zip(model.transition.diagonal(), model.emission.table, strict=True))
    )
    return (
        f"EM took {len(gains)} iterations. Its largest gain was {gains.max():.3g} nats, at iteration "
        f"{gains.argmax() + 1}, and its smallest {gains.min():.2g}. The first step matches the overall share of each "
        "symbol; a plateau follows for as long as the states are alike, and the last approach is slow. Of the learned "
        f"states, {roles}.\n\nThe default keeps the best of several starts and adds a small pseudocount. The syllabus "
        "preset uses one start and none, and makes every word equally likely after a dead end."
    )


def _report(session: Session) -> Iterator[Section]:
    yield session.section("speech", _words_text(session.finish("speech")))
    yield session.section("alpha", session.caption("alpha").removesuffix(" < and > change α."))
    at = session.finish("chain")
    yield session.section("chain", _outliers_text(at))
    yield session.section("misfit", _misfit_text(at))
    yield session.section("size", f"{session.caption('size')} {_blips(at)}".strip())
    yield session.section("em", _training_text(at))
    yield session.section("decode", session.caption("decode").partition(" Press")[0] + " Ties go to the earlier state.")
    yield session.section("truth")


SPEECH = Timeline(
    Speech,
    "word",
    speeds=(1, 3, 10, 30, FLAT_OUT),
    speed=3,
    values=speech.values,
    explain=speech.explain,
    actions=(
        Action("more", ">", "more α", "Multiply the pseudocount by 10", lambda at: _scale(at, 1)),
        Action("less", "<", "less α", "Divide the pseudocount by 10", lambda at: _scale(at, -1)),
    ),
    report_steps=150,
)

HIDDEN = Timeline(
    Hidden,
    "iteration",
    speeds=(1, 3, 10, 30, FLAT_OUT),
    speed=10,
    values=_values,
    explain=explain.explain,
    actions=(
        Action("next", ".", "next", "Show the next test sequence", lambda at: _turn(at, 1), views=["decode"]),
        Action("previous", ",", "", "Show the test sequence before", lambda at: _turn(at, -1), views=["decode"]),
    ),
)

LAB = Lab(
    "markov",
    Settings(),
    (
        View("speech", "A chain of words", SPEECH, speech.writing, speech.writing_caption),
        View("alpha", "The pseudocount", SPEECH, speech.smoothing, speech.smoothing_caption),
        View("chain", "A chain and its outliers", HIDDEN, sequences.chain, sequences.chain_caption),
        View("misfit", "Does a chain fit?", HIDDEN, sequences.misfit, sequences.misfit_caption),
        View("size", "How many hidden states", HIDDEN, sequences.size, sequences.size_caption),
        View("em", "Training the HMM", HIDDEN, hidden.training, hidden.training_caption),
        View("decode", "Posterior against Viterbi", HIDDEN, hidden.decode, hidden.decode_caption),
        View("truth", "The true generator", HIDDEN, hidden.truth, hidden.truth_caption),
    ),
    "A Markov chain draws each symbol given the last one alone, and is trained by counting pairs. Views 1 and 2 count "
    "the words of the 2015 State of the Union address, and test on that of 2016. The other views take many short "
    "sequences, simulated unless your file has one on each line, and ask whether a chain is enough.",
    inputs={"file": "Text, or sequences of symbols with one on each line", "test": "More of the same, to test on"},
    aliases={"train": "file"},
    presets={"syllabus": {"back_off": False, "restarts": 1, "smoothing": 0}},
    report=_report,
)
