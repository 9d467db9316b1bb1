"""The one error that bad input raises, and the checks that many modules share."""

import difflib
import sys
from collections.abc import Iterable
from numbers import Integral


class InputError(ValueError):
    """Input that cannot be used. The message is one line that names the cause and the remedy."""


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a mistyped name, offering the nearest names or, failing that, the first few."""
    names = [str(option) for option in known]
    folded = {option.casefold(): option for option in names}
    if near := [folded[match] for match in difflib.get_close_matches(str(name).casefold(), folded, n=3)]:
        return InputError(f"no {kind} {name!r}; did you mean {' or '.join(near)}?")
    return InputError(f"no {kind} {name!r}; choose from {', '.join(names[:24])}{', ...' if len(names) > 24 else ''}")


def require_whole(name: str, value: object, least: int, most: int | None = None) -> None:
    """Refuse a count or a size that is not a whole number from `least` to `most`."""
    if not (isinstance(value, Integral) and least <= int(value) and (most is None or int(value) <= most)):
        limits = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise InputError(f"{name} must be a whole number {limits}, not {value}")


def require_memory(size: float, purpose: str, remedy: str) -> None:
    """Refuse work of `size` bytes before it starts if the machine cannot hold it."""
    if size < 2**28:
        return
    import psutil

    free = psutil.virtual_memory().available
    if sys.platform == "linux":  # where ulimit -v is enforced
        process = psutil.Process()
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            free = min(free, max(limit - process.memory_info().vms, 0))
    if size > free:
        raise InputError(f"{purpose} needs {size / 1e9:,.1f} GB of memory and {free / 1e9:.1f} GB is free; {remedy}")
