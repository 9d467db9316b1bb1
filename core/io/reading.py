"""What a user can say about a file, where it cannot be told from the file."""

from dataclasses import dataclass

LAYOUTS = ("text", "words", "characters", "sequences", "table")


@dataclass(frozen=True)
class Reading:
    """None means: work it out."""

    layout: str | None = None  # one of LAYOUTS; --as on the command line
    transpose: bool = False
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    missing: tuple[str, ...] = ()  # further spellings of a missing value
    variable: str | None = None  # which array of a .mat file
