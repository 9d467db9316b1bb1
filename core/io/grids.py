"""Which columns of a grid hold scores, and which only describe its rows."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.errors import InputError
from inferlab.core.io.tables import Table

NUMBERING = "numbers the rows"
_SUMMARY = {"mean", "average", "avg", "median", "total", "sum", "rank", "count", "sd", "std", "stdev", "stddev"}
_SUMMARY |= {"variance", "deviation", "minimum", "maximum", "lowest", "highest", "ranking", "weighted"}
_COUNT = re.compile(
    r"((#|n|no|nr|num|number) ?(of )?)?(reviews|ratings|scores|votes|reviewers|judges|raters|marks)( #)?|range|spread"
)
_ID = re.compile(r"(\w+ )?(#|no|nr|num|number|id)")
_STATISTICS: dict[str, Callable[..., Any]] = {
    "mean": np.nanmean,
    "median": np.nanmedian,
    "sum": np.nansum,
    "lowest": np.nanmin,
    "highest": np.nanmax,
    "range": lambda values, axis: np.nanmax(values, axis) - np.nanmin(values, axis),
    "standard deviation": np.nanstd,
    "sample standard deviation": partial(np.nanstd, ddof=1),
    "variance": np.nanvar,
    "sample variance": partial(np.nanvar, ddof=1),
}
_NO_CHANCE = 10  # rows in which a pattern must hold, unless the column's name bears it out
_TRAILING = 12  # columns at the right that could sum up those before


def words(name: str) -> list[str]:
    """paper_id and PaperID both give paper and id."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|#|\d+", name)]


def reviewers(table: Table, names: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """Those of these columns of numbers that hold scores, and what each of the others does."""
    others = {name: why for name in names if (why := _by_name(name))}
    columns = {name: table.numbers([name])[:, 0] for name in names if name not in others}
    for find in (_numberings, _statistics, _counts, partial(_off_scale, table.source)):
        if len(columns) > 2:
            others |= find(columns)
            columns = {name: values for name, values in columns.items() if name not in others}
    return list(columns), {name: others[name] for name in names if name in others}


def _by_name(name: str) -> str | None:
    said = words(name)
    if _SUMMARY.intersection(said) or _COUNT.fullmatch(" ".join(said)):
        return "is named like a summary"
    return None


def _distinct(values: Floats) -> bool:
    return not (values % 1).any() and len(np.unique(values)) == len(values)  # NaN % 1 is NaN, which counts as true


def _numberings(columns: dict[str, Floats]) -> dict[str, str]:
    """Whole numbers that never repeat, and are so named or leave none out. Most columns are so if judges give ranks."""
    found = [
        name
        for name, values in columns.items()
        if _distinct(values)
        and (_ID.fullmatch(" ".join(words(name))) or _NO_CHANCE <= len(values) == np.ptp(values) + 1)
    ]
    named = [name for name in found if _ID.fullmatch(" ".join(words(name)))]
    return dict.fromkeys(found if 2 * len(found) < len(columns) else named, NUMBERING)


def _statistics(columns: dict[str, Floats]) -> dict[str, str]:
    """Columns worked out from the scores to their left. Max may be a reviewer, so the values decide."""
    names, found = list(columns), {}
    for place in range(max(2, len(names) - _TRAILING), len(names)):
        name = names[place]
        scores = np.column_stack([columns[other] for other in names[:place] if other not in found])
        several = (~np.isnan(scores)).sum(axis=1) > 1
        scores, values = scores[several], columns[name][several]
        if not len(values) or np.isnan(values).any():
            continue
        fewest = 2 if {"min", "max", "low", "high", "var"}.intersection(words(name)) else _NO_CHANCE
        if (np.nanmax(scores, axis=1) > np.nanmin(scores, axis=1)).sum() < fewest:
            continue
        rounding = min(0.051, 0.05 * float(np.nanstd(scores)))
        for what, statistic in _STATISTICS.items():
            if (np.abs(statistic(scores, axis=1) - values) <= rounding).all():
                found[name] = f"is each row's {what}"
                break
    return found


def _counts(columns: dict[str, Floats]) -> dict[str, str]:
    filled = np.sum([~np.isnan(values) for values in columns.values()], axis=0) - 1
    enough = len(filled) >= _NO_CHANCE
    found = (name for name, values in columns.items() if np.array_equal(values, filled))
    return {name: "counts each row's scores" for name in found if enough or name.lower() in ("n", "#")}


def _off_scale(source: str, columns: dict[str, Floats]) -> dict[str, str]:
    """A column far outside the scale that most use is an entry's number, or else the user must say what it is."""
    middles = {name: float(np.nanmedian(values)) for name, values in columns.items()}
    centre = np.median(list(middles.values()))
    usual = sorted(columns, key=lambda name: abs(middles[name] - centre))[: len(columns) // 2 + 1]
    scores = np.concatenate([columns[name] for name in usual])
    low, high = float(np.nanmin(scores)), float(np.nanmax(scores))
    far = [name for name in columns if middles[name] > max(high + 2 * (high - low), 2 * high, 10)]
    for name in far:
        if len(columns[name]) < _NO_CHANCE or not _distinct(columns[name]):
            raise InputError(
                f"column {name} of {source} is about {middles[name]:g} where most scores are {low:g} to {high:g}; put "
                "it on their scale, or name the reviewers with --grid --columns A,B,C"
            )
    return dict.fromkeys(far, NUMBERING)
