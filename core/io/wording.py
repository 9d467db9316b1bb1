"""Counts and lists as they read in a message."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def listed(names: Sequence[str], most: int) -> str:
    return ", ".join(names if len(names) <= most else [*names[:most], "..."])
