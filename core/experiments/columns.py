"""Choosing the one column that a lab on a single series shows."""

from collections.abc import Callable

from inferlab.core.io import series
from inferlab.core.io.tables import Table
from inferlab.core.io.wording import listed


def shown(table: Table, wanted: str, note: Callable[[str], None]) -> str:
    """The column asked for, or else the first of measurements: a lab names it on screen, and is soon told another."""
    if not wanted and len(choices := table.select()) > 1:
        note(f"Showing {series.title(table, choices[0])}; the setting column chooses {listed(choices[1:], 8)}.")
        return choices[0]
    return series.column(table, wanted, note, "the setting column")
