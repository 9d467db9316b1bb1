"""Symbols and their codes."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from inferlab.core.arrays import Array, Ints
from inferlab.core.errors import InputError


def _is_missing(symbol: object) -> bool:
    return symbol is None or symbol != symbol


def _distinct(sequence: Any) -> tuple[list[Any], Ints]:
    """The distinct values of a sequence, and each step's place among them."""
    if isinstance(sequence, str):
        points, places = _distinct(np.frombuffer(sequence.encode("utf-32-le", "surrogatepass"), dtype=np.uint32))
        return [chr(point) for point in points], places
    if isinstance(sequence, np.ndarray) and sequence.dtype != object and not np.ma.isMaskedArray(sequence):
        flat = sequence[:, 0] if sequence.shape[1:] == (1,) else sequence
        if flat.ndim != 1:
            raise InputError(f"a sequence of symbols has shape (T,), not {sequence.shape}")
        if flat.dtype.kind in "iu" and len(flat) and flat.min() >= 0 and flat.max() < 2**21:
            present = np.zeros(int(flat.max()) + 1, dtype=np.bool_)  # a look-up table is much faster than sorting
            present[flat] = True
            return np.flatnonzero(present).tolist(), (np.cumsum(present, dtype=np.int32) - 1)[flat]
        values, places = np.unique(flat, return_inverse=True)
        return values.tolist(), places
    seen: dict[Any, int] = {}
    try:
        items = sequence.tolist() if isinstance(sequence, np.ndarray) else sequence
        places = np.array([seen.setdefault(item, len(seen)) for item in items], dtype=np.int32)
    except TypeError:
        raise InputError("a sequence of symbols must hold strings or integers, with None for a missing step") from None
    return list(seen), places


class Alphabet:
    """An ordered set of M symbols, coded 0 to M - 1. None, NaN and masked entries are missing steps, coded M."""

    def __init__(self, symbols: Iterable[Hashable]) -> None:
        self.symbols: tuple[Any, ...] = tuple(s.item() if isinstance(s, np.generic) else s for s in symbols)
        if not all(isinstance(symbol, str | int | float) and not _is_missing(symbol) for symbol in self.symbols):
            raise InputError("an alphabet's symbols must be strings or numbers")
        self._codes = {symbol: code for code, symbol in enumerate(self.symbols)}
        self._counting = self.symbols == tuple(range(len(self.symbols)))  # then each symbol is its own code
        if len(self._codes) < len(self.symbols):
            twice = next(symbol for code, symbol in enumerate(self.symbols) if self._codes[symbol] != code)
            raise InputError(f"the alphabet has {twice!r} twice; list each symbol once")

    @classmethod
    def of(cls, sequence: Any) -> "Alphabet":
        """The symbols that occur, sorted."""
        found = [symbol for symbol in _distinct(sequence)[0] if not _is_missing(symbol)]
        if not found:
            raise InputError("there are no observed symbols; give at least one")
        return cls(sorted(found, key=lambda symbol: (isinstance(symbol, str), symbol)))

    @property
    def missing(self) -> int:
        return len(self.symbols)

    @property
    def single_characters(self) -> bool:
        return all(isinstance(symbol, str) and len(symbol) == 1 for symbol in self.symbols)

    def encode(self, sequence: Any) -> Ints:
        """(T,) codes. A symbol outside the alphabet is an error."""
        integers = type(sequence) is np.ndarray and sequence.dtype.kind in "iu" and sequence.ndim == 1
        if self._counting and integers and len(sequence) and 0 <= sequence.min() <= sequence.max() < len(self):
            return np.array(sequence, dtype=np.int32)
        values, places = _distinct(sequence)
        for value in values:
            if value not in self._codes and not _is_missing(value):
                shown = ", ".join(map(repr, self.symbols[:8])) + (", ..." if len(self) > 8 else "")
                raise InputError(
                    f"{value!r} is not in the alphabet ({shown}); replace it by None, or fit with alphabet= naming it"
                )
        return np.array([self._codes.get(value, self.missing) for value in values], dtype=np.int32)[places]

    def decode(self, codes: Ints) -> Array:
        mixed = len({type(symbol) for symbol in self.symbols}) > 1
        return np.array(self.symbols, dtype=object if mixed else None)[codes]

    def __len__(self) -> int:
        return len(self.symbols)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.symbols)

    def __getitem__(self, code: int) -> Any:
        return self.symbols[code]

    def __contains__(self, symbol: object) -> bool:
        return symbol in self._codes

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Alphabet) and self.symbols == other.symbols

    def __hash__(self) -> int:
        return hash(self.symbols)

    def __repr__(self) -> str:
        return f"Alphabet({list(self.symbols)!r})"
