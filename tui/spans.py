"""Text with roles, and names for numbers and places. Apart from `figures`, since the home screen loads no NumPy."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

Key = tuple[Hashable, ...]
Cursor = tuple[int, int]  # row, column


@dataclass(frozen=True)
class Span:
    """A run of text. It is never parsed as markup."""

    text: str
    role: str = ""
    key: Key | None = None


Line = str | Span | Sequence[str | Span]
