"""Columns of numbers that a model leaves out, unless the user names them."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.io.tables import Table
from inferlab.core.io.wording import listed

Rules = Mapping[str, Callable[[Floats], bool]]  # for each reason, whether it holds of a column

SPARSE: Rules = {"more than half empty": lambda column: bool(np.isnan(column).mean() > 0.5)}


def without(table: Table, names: Sequence[str], rules: Rules, note: Callable[[str], None]) -> tuple[str, ...]:
    """The names that pass each rule. A rule that would leave none is not applied."""
    for reason, holds in rules.items():
        unfit = {name: holds(table.parse(name)[0]) for name in names}
        if any(unfit.values()) and not all(unfit.values()):
            note(f"left out as {reason}, unless named in --columns: {listed(list(filter(unfit.get, names)), 40)}")
            names = [name for name in names if not unfit[name]]
    return tuple(names)
