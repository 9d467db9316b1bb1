"""Handwritten words as 8x8 black-and-white letters: the bundled ones, or a file in the layout of CSE 515."""

import string
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from inferlab.core.arrays import Bools, Floats, Ints
from inferlab.core.errors import InputError
from inferlab.core.io import bundled, files, matrices
from inferlab.core.io.files import Source
from inferlab.core.io.tables import Table
from inferlab.core.sequences.batch import Batch
from inferlab.core.trellis import boundaries

LETTERS = string.ascii_lowercase
SIDE = 8
TEST_FOLD = 9
PARTS = ("trainset", "testset")
_LAYOUT = "structs trainset and testset, each with letter (1 to 26), pixels (64 columns of 0 and 1) and wordidx"


@dataclass(frozen=True, eq=False)
class Words:
    """Words laid end to end."""

    pixels: Floats  # (T, 64), row by row
    letters: Ints  # (T,) 0 for a
    lengths: Ints

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def batch(self) -> Batch:
        return Batch(self.pixels, self.lengths, many=True)

    @cached_property
    def labels(self) -> Batch:
        return Batch(self.letters, self.lengths, many=True)

    @cached_property
    def first(self) -> Bools:
        return boundaries(self.lengths)

    @cached_property
    def spellings(self) -> list[str]:
        return [spelled(letters) for letters in self.batch.split(self.letters)]

    def span(self, word: int) -> slice:
        begin = int(self.lengths[:word].sum())
        return slice(begin, begin + int(self.lengths[word]))

    def table(self, source: str) -> Table:
        """A row for each letter, with the columns sequence, label and pixel1 to pixel64."""
        names = ("sequence", "label", *(f"pixel{place + 1}" for place in range(SIDE**2)))
        words = np.repeat(np.arange(len(self)) + 1.0, self.lengths)
        return Table(source, names, [words, list(spelled(self.letters)), *self.pixels.T], np.arange(len(words)) + 1)

    def only(self, chosen: Bools) -> "Words":
        steps = np.repeat(chosen, self.lengths)
        return Words(self.pixels[steps], self.letters[steps], self.lengths[chosen])


def spelled(letters: Ints) -> str:
    """-1, which is no reading at all, is spelled ?."""
    return "".join((LETTERS + "?")[letter] for letter in letters.tolist())


@cache
def load() -> tuple[Words, Words]:
    """The bundled training and test words. Each pair of rows of the 16x8 originals is merged into one."""
    with np.load(bundled.path("ocr/letters.npz")) as stored:
        rows = stored["pixels_packed"]
        pixels = np.unpackbits(rows[:, ::2] | rows[:, 1::2], axis=1).astype(np.float64)
        words = Words(pixels, stored["labels"].astype(np.intp), stored["word_lengths"].astype(np.intp))
        return words.only(stored["folds"] != TEST_FOLD), words.only(stored["folds"] == TEST_FOLD)


def read(source: Source) -> tuple[Words, Words]:
    """The training and test words of a MATLAB file."""
    if (found := within(files.read_bytes(source), files.name_of(source))) is None:
        raise InputError(
            f"{files.name_of(source)} must be a .mat file with {_LAYOUT}; for a table, use inferlab fit crf"
        )
    return found


def within(content: bytes, name: str) -> tuple[Words, Words] | None:
    """What `read` gives, or None for a file that is in some other layout."""
    found = matrices.variables(content, name) if matrices.is_binary(content) else {}
    if not all(isinstance(found.get(part), dict) for part in PARTS):
        return None
    try:
        return _words(found[PARTS[0]]), _words(found[PARTS[1]])
    except (KeyError, IndexError, TypeError, ValueError):
        raise InputError(f"{name} must have {_LAYOUT}; check its fields") from None


def _words(struct: Any) -> Words:
    cells = struct["wordidx"]
    one_word = isinstance(cells, int | float) or (isinstance(cells, np.ndarray) and cells.dtype != object)
    places = [np.ravel(word).astype(np.intp) - 1 for word in (np.atleast_2d(cells) if one_word else cells)]
    order = np.concatenate(places)
    pixels, letters = np.atleast_2d(struct["pixels"])[order], np.ravel(struct["letter"])[order]
    valid = np.isin(pixels, (0, 1)).all() and np.isin(letters, np.arange(len(LETTERS)) + 1).all()
    if not (valid and pixels.shape[1:] == (SIDE**2,) and order.min() >= 0):
        raise ValueError
    lengths = np.array([len(word) for word in places if len(word)])
    return Words(pixels.astype(np.float64), letters.astype(np.intp) - 1, lengths)
