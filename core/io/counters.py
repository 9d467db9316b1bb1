"""Columns of numbers that say which row this is, and measure nothing: times, indexes and ids."""

import re

import numpy as np

from inferlab.core.arrays import Floats

_UNIT = r"(\s*[(\[].*|_(s|ms|us|ns))?"
_ID = re.compile(r"unnamed: 0|index|idx|id|.*[_ ]id|.*(?-i:[a-z]I[dD])", re.IGNORECASE)
_STAMP = re.compile(rf"(time_?stamp|date|datetime){_UNIT}", re.IGNORECASE)
_STEP = re.compile(rf"(index|idx|id|row|no\.?|#|t|ts|time|epoch|year|month|week|day|step|sample){_UNIT}", re.IGNORECASE)
_EVENT = re.compile(rf".*(time|stamp|date|epoch|unix|_ts|_at){_UNIT}", re.IGNORECASE)


def may_count(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in (_ID, _STAMP, _STEP, _EVENT))


def orders(name: str, values: Floats) -> bool:
    """Whether a column is a time or a step. A `time` that goes up and down is a duration, and so is measured."""
    values = values[~np.isnan(values)]
    unix = len(values) > 0 and 9e8 < values.min() <= values.max() < 1.5 * values.min()
    if _STAMP.fullmatch(name) or unix:
        return True
    steps = np.diff(values)
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    one_way = not falls or (rises + falls >= 4 and 10 * min(rises, falls) <= rises + falls)
    return one_way and bool(_STEP.fullmatch(name) or _ID.fullmatch(name))


def identifies(name: str, values: Floats) -> bool:
    """Whether a column holds ids, in any order. An `index` with fractions is one of prices or the like."""
    return bool(_ID.fullmatch(name)) and not np.nansum(values % 1)
