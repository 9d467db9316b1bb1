"""One sequence or many, laid end to end."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from inferlab.core.alphabet import Alphabet
from inferlab.core.arrays import Array, Bools, Floats, Ints
from inferlab.core.errors import InputError


@dataclass(frozen=True)
class Batch:
    """`joined` is all the steps, in the form that the user gave them."""

    joined: Any
    lengths: Ints
    many: bool

    def split(self, values: Array) -> Any:
        """Per-step results in the shape of the input: one array, or a list with one for each sequence."""
        if not self.many:
            return values
        ends = np.cumsum(self.lengths).tolist()
        return [values[begin:end] for begin, end in itertools.pairwise([0, *ends])]

    def totals(self, values: Array) -> Floats:
        """(N,) per-step values summed over each sequence."""
        owner = np.repeat(np.arange(len(self.lengths)), self.lengths)
        return np.bincount(owner, values, len(self.lengths)).astype(np.float64)


def pair_counts(path: Ints, first: Bools, states: int) -> Floats:
    """(K, K) how often each state of a known path follows each, within a sequence."""
    cells = (path[:-1].astype(np.intp) * states + path[1:])[~first[1:-1]]
    return np.bincount(cells, minlength=states**2).reshape(states, states).astype(np.float64)


def _is_sequence(item: object) -> bool:
    return isinstance(item, list | tuple | range) or (isinstance(item, np.ndarray) and item.ndim > 0)


def holds_numbers(x: Any) -> bool:
    """Whether x holds floats, which are measurements. Strings and integers are symbols, whatever gaps they have."""
    if isinstance(x, str):
        return False
    if hasattr(x, "__array__") and (array := np.asarray(x)).dtype != object:
        return array.dtype.kind == "f"
    if isinstance(x, float):
        return x == x
    return hasattr(x, "__len__") and any(holds_numbers(item) for item in itertools.islice(x, 100))


def gather(x: Any, vectors: bool, alphabet: Alphabet | None = None) -> Batch:
    """Tell one sequence from several.

    For symbols, a list of lists or of arrays is several, and so are the rows of a 2-D array. A list of strings is
    one sequence of words, unless the alphabet is known to be single characters. For vectors, a (T, D) array or a list
    of equally long plain lists of numbers is one sequence, and a list of arrays is several.
    A `Batch` is taken as it is.
    """
    if isinstance(x, Batch):
        return x
    if hasattr(x, "__array__"):
        x = np.asanyarray(x)
    if not isinstance(x, str) and not _is_sequence(x):
        raise InputError(f"expected a sequence (a string, list or array) or a list of them, not {type(x).__name__}")
    if isinstance(x, str) or len(x) == 0:
        many = False
    elif isinstance(x, np.ndarray) and x.dtype != object:
        many = x.ndim == 3 if vectors else x.ndim == 2 and x.shape[1] != 1
    elif vectors and isinstance(x[0], list | tuple):
        many = any(map(_is_sequence, x[0][:1])) or len({len(row) for row in x if _is_sequence(row)}) > 1
    elif isinstance(x[0], str):
        letters = alphabet is not None and alphabet.single_characters
        many = letters and all(isinstance(item, str) for item in x) and any(len(item) > 1 for item in x)
    else:
        many = _is_sequence(x[0]) or hasattr(x[0], "columns")
    if not many:
        return Batch(x, np.array([len(x)]), many=False)
    try:
        return Batch(_join(x), np.array([len(sequence) for sequence in x]), many=True)
    except (TypeError, ValueError):
        raise InputError("the sequences differ in kind or in their number of columns; make them alike") from None


def _join(sequences: Any) -> Any:
    if all(isinstance(sequence, str) for sequence in sequences):
        return "".join(sequences)
    if all(hasattr(sequence, "__array__") for sequence in sequences):
        masked = any(isinstance(sequence, np.ma.MaskedArray) for sequence in sequences)
        concatenate: Any = np.ma.concatenate if masked else np.concatenate
        return concatenate(sequences)
    return list(itertools.chain.from_iterable(sequences))
