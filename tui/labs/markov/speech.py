"""The views of a chain over words: what it writes, and what the pseudocount does to it."""

import math
from typing import Any

import numpy as np
from rich.cells import cell_len, set_cell_size

from inferlab.core.arrays import Ints
from inferlab.core.experiments.markov import PSEUDOCOUNTS, Speech
from inferlab.core.sequences.markov import MarkovChain
from inferlab.tui.figures import (
    Bars,
    Cell,
    Chart,
    Column,
    Explanation,
    Grid,
    Key,
    Layout,
    Line,
    Pane,
    Row,
    Rule,
    Series,
    Span,
    Term,
    Text,
    joined,
    number,
)
from inferlab.tui.lab import Scene
from inferlab.tui.labs.formulas import smoothed_share

At = Scene[Speech, tuple[int, ...]]
_PAGE = 8  # screen cells that a word is allowed, on average
_LISTED = 40


def _successors(chain: MarkovChain, word: int) -> list[int]:
    """The words that were seen after this one, commonest first."""
    counts = chain.count(word, np.arange(chain.states))
    return [int(code) for code in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]]


def _unseen_share(chain: MarkovChain, word: int) -> float:
    everything = np.arange(chain.states)
    return float(chain.probability(word, everything)[chain.count(word, everything) == 0].sum())


def _gap(at: At) -> str:
    return "" if at.run.layout in ("text", "characters") else " "


def _text(at: At, rows: int) -> Text:
    """A page at a time, so that a new word changes a few cells and not every line."""
    chain, path = at.run.chain, np.array(at.state)
    page = max((at.width - 34) * rows // _PAGE, 10)
    new = np.append(False, chain.count(path[:-1], path[1:]) == 0)
    spans: list[str | Span] = []
    for t in range((len(path) - 1) // page * page, len(path)):
        role = "bad underline" if new[t] else ""
        spans += [Span(str(chain.alphabet[path[t]]), f"{role} reverse" if t == len(path) - 1 else role), _gap(at)]
    return Text([spans], tail=True)


def _origin(at: At, word: int, follower: int) -> list[Span]:
    """The first place where the text has this pair, on a line with the pair in the middle."""
    run, gap, half = at.run, _gap(at), (at.width - 10) // 2

    def spelled(codes: Ints) -> str:
        alphabet = run.chain.alphabet
        return gap.join("·" if code == alphabet.missing else str(alphabet[code]) for code in codes.tolist())

    places, first, second = run.places(word, follower), spelled(np.array([word])) + gap, spelled(np.array([follower]))
    if len(places):
        t = int(places[0])
        before = spelled(run.source[max(t - half, 0) : t]) + gap
        after, role = gap + spelled(run.source[t + 2 : t + 2 + half]), "accent bold"
    else:
        before, after, role = "", "  is nowhere in it", "bad underline"
    before = set_cell_size(before[::-1], max(half - cell_len(first), 0))[::-1]
    after = set_cell_size(after, max(half - cell_len(second), 0))
    return [Span(f"{len(places):>4}× ", "dim"), Span(before, "dim"), Span(first + second, role), Span(after, "dim")]


def _origins(at: At, rows: int) -> Text:
    """The latest pairs. Each overwrites the oldest row, with a blank one under it, so that the rest stay still."""
    count = len(at.state) - 1
    lines: list[Line] = [""] * min(count, rows)
    for t in range(max(count - rows + 1, 0), count):
        lines[t % rows] = _origin(at, at.state[t], at.state[t + 1])
    return Text(lines or ["Each new pair of words will be looked up here."])


def writing(at: At) -> Layout:
    chain, word = at.run.chain, at.state[-1]
    seen = _successors(chain, word)[:_LISTED]
    rest = _unseen_share(chain, word)
    cells = [Cell(rest, f"{rest:.1%}", "bad", ("unseen", word))]
    cells += [
        Cell(p, f"{p:.1%}", key=("pair", word, code)) for code in seen if (p := float(chain.probability(word, code)))
    ]
    bars = Bars(["(any other)", *(str(chain.alphabet[code]) for code in seen)], cells)
    rows = max(at.height * 2 // 5 - 2, 6)
    above = Row(
        Pane("text", f"Generated, with α = {number(chain.pseudocount)}", _text(at, rows)),
        Pane("next", f"After “{chain.alphabet[word]}”", bars, size=26, cursor=(min(len(seen), 1), 0)),
        size=rows,
    )
    origins = _origins(at, max(at.height - rows - 4, 2))
    return Column(above, Pane("origins", "How often the real text has each pair, and where first", origins))


def writing_caption(at: At) -> str:
    chain = at.run.chain
    return (
        f"Each word is drawn given the last one alone, from a text of {chain.visits.sum():,.0f}. An underlined word "
        "never followed that one there. > raises the pseudocount α."
    )


def smoothing(at: At) -> Layout:
    run, level = at.run, at.run.settings.pseudocount
    (invented, surprise), (total, count) = run.curves, run.held_out(level)
    rules = [Rule("x", level, "α", "warn")] if level else []
    span = PSEUDOCOUNTS[0], PSEUDOCOUNTS[-1]
    style: dict[str, Any] = {"log_x": True, "x_range": span, "rules": rules}
    style["x_ticks"] = [(10.0**power, number(10.0**power)) for power in (-6, -4, -2, 0)]
    rows = [
        ["chance of an unseen pair", Cell(run.invented(level), f"{run.invented(level):.1%}", key=("invented",))],
        ["surprise at the test text, nats a word", Cell(-total / max(count, 1), key=("surprise",))],
    ]
    return Column(
        Row(
            Pane(
                "invented",
                "Unseen pairs generated, %",
                Chart([Series(PSEUDOCOUNTS, 100 * invented, role="bad")], "pseudocount", y_range=(0, 100), **style),
            ),
            Pane(
                "surprise",
                "Test surprise, nats a word",
                Chart([Series(PSEUDOCOUNTS, surprise)], "pseudocount", **style),
            ),
        ),
        Pane("now", f"At α = {number(level)}", Grid(["", ""], rows), size=2),
    )


def best_pseudocount(at: At) -> float:
    return float(PSEUDOCOUNTS[at.run.curves[1].argmin()])


def smoothing_caption(at: At) -> str:
    best = best_pseudocount(at)
    return (
        f"α is added to all {at.run.chain.states:,} possible next words. The test text is best predicted near "
        f"α = {number(best, 1)}, where {at.run.invented(best):.0%} of the generated pairs are new. < and > change α."
    )


def pair_probability(chain: MarkovChain, source: int, target: int) -> Explanation:
    before, after = chain.alphabet[source], chain.alphabet[target]
    name, value = f"P({after} | {before})", float(chain.probability(source, target))
    if not chain.departures[source]:
        return Explanation(name, value, _dead_end(chain, source))
    return smoothed_share(
        name,
        value,
        f"The share of the times that {before} was followed by {after}, with α added to every pair's count.",
        Term(f"times {after} followed {before}", float(chain.count(source, target))),
        Term(f"times anything followed {before}", chain.departures[source]),
        Term("different symbols", chain.states),
        chain.pseudocount,
    )


def _dead_end(chain: MarkovChain, word: int) -> str:
    rule = "each is as likely as it is common" if chain.back_off else "all are equally likely"
    return f"Nothing ever followed {chain.alphabet[word]}, so there is nothing to count. Next, {rule}."


def explain(at: At, key: Key) -> Explanation:
    where: Any = key
    run, chain = at.run, at.run.chain
    if where[0] == "pair":
        return pair_probability(chain, *where[1:])
    if where[0] == "invented":
        meaning = "The chance of a follower that the text never had, averaged over the words of the text."
        return Explanation("unseen pairs", run.invented(chain.pseudocount), meaning, "mean of (any other) over words")
    if where[0] == "surprise":
        total, count = run.held_out(chain.pseudocount)
        meaning = "Only pairs of known words are scored. With α = 0, one unseen pair makes the whole text impossible."
        terms = [Term("log P(test pairs)", total), Term("pairs", max(count, 1))]
        return Explanation("surprise", -total / max(count, 1), meaning, "-log P / pairs", ["-", *joined(" / ", terms)])
    word = where[1]
    if not chain.departures[word]:
        return Explanation("any other", _unseen_share(chain, word), _dead_end(chain, word))
    extra, size = Term("pseudocount α", chain.pseudocount), Term("different words K", chain.states)
    parts: list[str | Term] = ["(", size, " - ", Term("followers seen", len(_successors(chain, word))), ") × ", extra]
    parts += [" / (", Term("times anything followed", chain.departures[word]), " + ", size, " × ", extra, ")"]
    meaning = f"Each word that never followed {chain.alphabet[word]} still gets α, and there are very many of them."
    return Explanation("any other", _unseen_share(chain, word), meaning, "(K - seen) × α / (row count + K × α)", parts)


def values(at: At) -> dict[str, Any]:
    chain, word = at.run.chain, at.state[-1]
    total, count = at.run.held_out(chain.pseudocount)
    common = int(chain.visits.argmax())
    follower = next(iter(_successors(chain, common)), common)
    return {
        "words": int(chain.visits.sum()),
        "vocabulary": chain.states,
        "pairs_seen": len(chain.cells),
        "text": " ".join(str(chain.alphabet[code]) for code in at.state[-200:]),
        "last_word": chain.alphabet[word],
        "invented": at.run.invented(chain.pseudocount),
        "test_surprise": -total / count if count else math.nan,
        "best_pseudocount": best_pseudocount(at),
        "commonest": chain.alphabet[common],
        "follower": chain.alphabet[follower],
        "commonest_count": int(chain.departures[common]),
        "follower_count": int(chain.count(common, follower)),
        "follower_chance": float(chain.probability(common, follower)),
    }
