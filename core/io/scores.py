"""Reviewers' scores from a table: a list with one row a review, or an item-by-reviewer grid with gaps."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence

import numpy as np

from inferlab.core.errors import InputError
from inferlab.core.io import files, grids, spellings, tables
from inferlab.core.io.reading import Reading
from inferlab.core.io.tables import Table
from inferlab.core.latent.panel import Panel

_ITEM = re.compile(
    "(item|paper|submission|proposal|application|applicant|candidate|entry|essay|project|product|movie|film|abstract"
    "|manuscript|poster|talk|book|song|wine|beer|dish|restaurant|photo|contestant|competitor|nominee|interviewee)s?"
)
_REVIEWER = re.compile(
    "(reviewer|rater|judge|grader|marker|referee|assessor|examiner|evaluator|annotator|user|taster|interviewer|critic"
    "|juror|panell?ist|scorer|voter|appraiser|adjudicator|inspector)s?"
)
_STUDENT = re.compile("(student|pupil)s?")
_SCORE = re.compile("(score|rating|grade|mark|point|star)s?|overall")
_OPINION = re.compile("(rating|star)s?")
_SURELY_A_LIST = 20  # rows of numbered items and reviewers in which no pair recurs
_REMEDY = "name the columns with --columns ITEM,REVIEWER,SCORE, or say --grid if each row is an item"


def read(
    source: files.Source, reading: Reading | None = None, columns: str | None = None, grid: bool = False
) -> tuple[Panel, list[str]]:
    """The panel, and notes on how the file was read.

    `columns` names a list's item, reviewer and score or, with `grid`, the reviewers to use.
    """
    table = tables.read(source, reading)
    chosen = table.select(columns) if columns else None
    if not grid and (roles := chosen or _list_columns(table)):
        return _from_list(table, roles)
    return _from_grid(table, chosen, grid)


def _called(word: re.Pattern[str], names: Sequence[str]) -> list[str]:
    """The names that contain such a word, as in paper_id or PaperID."""
    return [name for name in names if any(word.fullmatch(w) for w in grids.words(name))]


def _repeats(table: Table, name: str) -> bool:
    return len(set(table.text(name))) < len(table)


def _list_columns(table: Table) -> tuple[str, ...] | None:
    """The item, reviewer and score columns, or None for a grid. A list names some item twice, and a grid does not."""
    names = [name for name in table.names if table.kinds[name] in ("number", "text")]
    numbers = [name for name in names if table.kinds[name] == "number"]
    scores = _called(_SCORE, numbers)
    others = [name for name in names if name not in scores]
    items, reviewers = _called(_ITEM, others), _called(_REVIEWER, others)
    if not items and (reviewers or not _called(_OPINION, scores)):  # students get marks, but often give ratings
        items = _called(_STUDENT, others)
    if (
        items
        and reviewers
        and items[0] != reviewers[0]
        and (_repeats(table, items[0]) or len(reviewers) == len(scores) == 1)
    ):
        scores = scores or [name for name in table.numeric if name not in (*items, *reviewers)]
        if len(scores) != 1:
            raise InputError(f"cannot tell which column of {table.source} holds the scores; {_REMEDY}")
        return items[0], reviewers[0], scores[0]
    if len(names) == 4 and not _repeats(table, names[0]) and table.kinds[names[1]] == table.kinds[names[2]] == "text":
        names = names[1:]  # the rows are numbered
    if len(names) != 3 or names[2] not in numbers or not _repeats(table, names[0]):
        return None
    first, second, score = names
    if first in numbers and second in numbers and scores != [score]:
        keys = table.numbers([first, second])
        if (keys != np.round(keys)).any() or len(np.unique(keys, axis=0)) < len(table):
            return None
        if len(table) < _SURELY_A_LIST:
            raise InputError(f"{table.source} could be a list of reviews or a grid of three reviewers; {_REMEDY}")
    as_written, swapped = first in items or second in reviewers, first in reviewers or second in items
    if as_written == swapped:
        raise InputError(
            f"cannot tell who scores whom in {table.source}; to rank {_example(table, first)}, give --columns "
            f"{shlex.quote(f'{first},{second},{score}')}, and to rank {_example(table, second)}, --columns "
            f"{shlex.quote(f'{second},{first},{score}')}"
        )
    return (first, second, score) if as_written else (second, first, score)


def _example(table: Table, name: str) -> str:
    return f"{name if table.named else f'column {name}'} ({table.cell(name, 0)[:20]}, ...)"


def _from_list(table: Table, roles: Sequence[str]) -> tuple[Panel, list[str]]:
    if len(set(roles)) != 3 or len(roles) != 3:
        raise InputError("--columns takes three different names, ITEM,REVIEWER,SCORE; for a grid, add --grid")
    items, reviewers, scores = table.text(roles[0]), table.text(roles[1]), table.numbers(roles[2:])[:, 0]
    for labels, name in zip((items, reviewers), roles, strict=False):
        for row in (row for row, label in enumerate(labels) if not label and not np.isnan(scores[row])):
            raise InputError(f"{table.where(row)} has a score, but column {name} is empty; fill it in")
    (items, item_notes), (reviewers, reviewer_notes) = _one_spelling(items), _one_spelling(reviewers)
    panel = Panel(items, reviewers, scores)
    layout = "one row a review: items in column {}, reviewers in {} and scores in {}".format(*roles)
    return panel, [*_notes(table, roles, layout, panel, items), *item_notes, *reviewer_notes]


def _one_spelling(labels: Sequence[str]) -> tuple[list[str], list[str]]:
    """Ana, ana and ANA. become the commonest of them, with a note."""
    slips = spellings.slips(Counter(labels), spellings.name_key)
    return [slips.get(label, label) for label in labels], [f"Read {spellings.describe(slips)}."] if slips else []


def _label_column(table: Table) -> str | None:
    first = table.names[0]
    if table.kinds[first] != "number" or _called(_ITEM, [first]) or first == table.label:
        return first if table.kinds[first] != "gap" else table.label
    if table.label and table.kinds[table.label] == "text":
        return table.label
    values = table.numbers([first])[:, 0]
    return first if len(values) >= 5 and (values == np.round(values)).all() and (np.diff(values) > 0).all() else None


def _from_grid(table: Table, chosen: Sequence[str] | None, told: bool) -> tuple[Panel, list[str]]:
    label = _label_column(table)
    numbers = [name for name in table.names if table.kinds[name] == "number" and name != label]
    used, others = (list(chosen), {}) if chosen else grids.reviewers(table, numbers)
    label = label or next((name for name, why in others.items() if why == grids.NUMBERING), None)
    label = None if label in used else label
    paired = any(table.kinds[name] == "text" for name in _called(_REVIEWER, table.names[1:]))
    if len(used) < 2 or (paired and _called(_SCORE, used) and not told):
        raise InputError(f"{table.source} is neither a list of reviews nor a grid of scores; {_REMEDY}")
    rows = table.text(label) if label else [str(row + 1) for row in range(len(table))]
    values, across, corner, first = table.numbers(used), used, label or "", 0
    if label and not table.named and (rows[0].lower() in ("", "name", "id") or _ITEM.fullmatch(rows[0].lower())):
        across, corner, first = [table.cell(name, 0) for name in used], rows[0], 1  # the reviewers are numbered
    elif label and not table.named and np.array_equal(values[0], np.arange(1, len(used) + 1)):
        raise InputError(f"{table.where(0)} could be scores or the reviewers' numbers; give a header that starts: item")
    seen = set()
    for row in (np.flatnonzero(~np.isnan(values[first:]).all(axis=1)) + first).tolist():
        if not rows[row] or rows[row] in seen:
            fault = f"{rows[row]!r} comes twice" if rows[row] else "the row has no name"
            raise InputError(f"{table.where(row)}: {fault}, so this is not a grid; correct it, or {_REMEDY}")
        seen.add(rows[row])
    rows, values = rows[first:], values[first:]
    turned = bool(_called(_REVIEWER, [corner])) and not _called(_ITEM, [corner])
    items, reviewers, values = (across, rows, values.T) if turned else (rows, across, values)
    item, reviewer = np.nonzero(~np.isnan(values))
    panel = Panel([items[at] for at in item], [reviewers[at] for at in reviewer], values[item, reviewer])
    layout = f"a grid with one row {'a reviewer' if turned else 'an item'}"
    notes = _notes(table, [label, *used] if label else used, layout, panel, items)
    if left := [f"{name} {why}" for name, why in others.items() if name != label]:
        notes.append(f"Not taken as scores: {'; '.join(left)}. --grid --columns chooses the columns.")
    return panel, notes


def _notes(table: Table, used: Sequence[str], layout: str, panel: Panel, items: Sequence[str]) -> list[str]:
    counts = f"{len(panel):,} scores of {len(panel.items):,} items by {len(panel.reviewers):,} reviewers"
    notes = [f"{table.describe(used)}.", f"Read as {layout}; {counts}."]
    if unscored := sorted(set(filter(None, items)) - set(panel.items.names)):
        notes.append(f"Items with no score ({len(unscored):,}) are left out, starting with {unscored[0]}.")
    return notes
