"""Filling the gaps in ordinary text, and changing nothing else."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np

from inferlab.core import parallel
from inferlab.core.alphabet import Alphabet
from inferlab.core.arrays import Floats, Ints
from inferlab.core.errors import InputError
from inferlab.core.io import bundled, files
from inferlab.core.io.text import FOLDING, SPACE
from inferlab.core.sequences import context, denoise
from inferlab.core.sequences.hidden import HMM

_PUNCTUATION = ",.'-;:!?"
_MOST_LETTERS = 120
_OWN_TEXT = 1_000_000  # how many symbols of the noisy text join the training text
_PART, _OVERLAP = 2**16, 64
_DROPPED = -1


@dataclass(frozen=True)
class Restored:
    """`posterior` is (gaps, M), for the characters of `text` at `places`."""

    text: str
    places: Ints
    posterior: Floats
    alphabet: Alphabet


@cache
def english() -> str:
    """The default training text: Alice and two State of the Union addresses."""
    speeches = (files.read_text(bundled.path(f"text/state-of-the-union-{year}.txt")) for year in (2015, 2016))
    return "\n".join([*bundled.alice_chapters(), *speeches])


@lru_cache(maxsize=4)
def _letters(training: str) -> str:
    counts = Counter(unicodedata.normalize("NFC", training).lower())
    found = [letter for letter, _ in counts.most_common() if letter.isalpha()][:_MOST_LETTERS]
    if not found:
        raise InputError("the training text has no letters; give some prose")
    return "".join(sorted({*found, *(string.ascii_lowercase if found[0].isascii() else "")}))


def _code(character: str, codes: dict[str, int]) -> int:
    """A letter that the alphabet lacks is its unaccented form, or else unknown. Anything else is a space."""
    lower, folded = character.lower().replace("’", "'"), FOLDING[ord(character)]
    if lower in codes or character.isalpha():
        return codes.get(lower, len(codes) if folded == SPACE else codes.get(folded[:1], len(codes)))
    return codes[SPACE] if folded else _DROPPED


def _encode(text: str, alphabet: Alphabet, marker: str = "", indented: bool = False) -> tuple[Ints, Ints]:
    """The model's symbols for a text, and the place in the text of each.

    A run of spaces and unknown marks is one space, unless the text's own `indented` layout is to be learned.
    """
    if not text:
        return np.empty(0, np.int32), np.empty(0, np.intp)
    characters, codes = Alphabet.of(text), {symbol: code for code, symbol in enumerate(alphabet)}
    table = [alphabet.missing if c == marker else _code(c, codes) for c in characters]
    spelling = characters.encode(text)
    symbols = np.array(table, dtype=np.int32)[spelling]
    places = np.flatnonzero(symbols != _DROPPED)
    space = symbols[places] == codes[SPACE]
    merged = space & np.append(False, space[:-1])
    if indented:
        blank = np.array([c in " \n" for c in characters])[spelling[places]]
        merged &= ~(blank & np.append(False, blank[:-1]))
    places = places[~merged]
    return symbols[places], places


Readers = tuple[context.ContextModel, context.ContextModel]


def _readers(codes: Ints, alphabet: Alphabet) -> Readers:
    """One model that reads forwards and one backwards. Smoothing makes them differ, and together they err less."""
    forwards, backwards = parallel.run_all(lambda text: context.fit(text, alphabet), [codes, codes[::-1]])
    return forwards, backwards


@lru_cache(maxsize=1)
def _trained(training: str, alphabet: Alphabet) -> Readers:
    return _readers(_encode(training, alphabet)[0], alphabet)


def _agreed(readers: Readers, channel: Floats, codes: Ints) -> Floats:
    """The geometric mean of the two posteriors. If pruning left them nothing in common, the first."""
    forwards, backwards = parallel.run_all(lambda way: readers[way < 0].infer(channel, codes[::way])[1][::way], [1, -1])
    both = np.sqrt(forwards * backwards)
    totals = both.sum(axis=1, keepdims=True)
    return np.asarray(np.divide(both, totals, out=forwards, where=totals > 0))


def _cased(before: str, letter: str, after: str, marker: str) -> str:
    """A capital inside a word of capitals, at the start of a sentence, and for the word I."""
    left, right = (re.findall(rf"^(?:[^\W\d_]|{re.escape(marker)})*", side)[0] for side in (before[::-1], after))
    inner = (left[:-1] + right).replace(marker, "")  # a word's first letter says little about the rest
    opening = not left and re.search(r"(^|[.!?]['\"’”)]*\s|\n\s*\n)[\s'\"‘“(]*$", before)
    capital = inner.isupper() or opening or (letter == "i" and not left and not right)
    return letter.upper() if capital and len(letter.upper()) == 1 else letter


def restore(
    noisy: str,
    marker: str = "*",
    training: str | None = None,
    model: HMM | None = None,
    adapt: bool = True,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Restored:
    """Replace each `marker` by its most probable character.

    The model is a letter-context model of `training` (by default, `english()`) and, if `adapt`, of the intact parts
    of the text itself; or an HMM over letters. Only punctuation that the text uses is ever filled in.
    """
    if len(marker) != 1:
        raise InputError(f"the marker must be one character, not {marker!r}")
    if model is None:
        training = english() if training is None else training
        marks = "".join(mark for mark in _PUNCTUATION if mark != marker and mark in noisy.replace("’", "'"))
        alphabet = Alphabet(_letters(training) + SPACE + marks)
    elif not (alphabet := getattr(model.emission, "alphabet", None)) or SPACE not in alphabet:  # type: ignore[assignment]
        raise InputError("that model is not over letters; fit one with inferlab fit hmm --as text")
    codes, places = _encode(f" {noisy}", alphabet, "" if marker == " " else marker, indented=adapt and model is None)
    points = np.frombuffer(f" {noisy}".encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
    gaps = np.flatnonzero((points[places] == ord(marker)) & (codes == alphabet.missing))
    if not len(gaps):
        return Restored(noisy, gaps, np.empty((0, len(alphabet))), alphabet)
    foreign = np.count_nonzero(codes == alphabet.missing) - len(gaps)
    if foreign > np.count_nonzero(codes < alphabet.symbols.index(SPACE)):
        raise InputError("most letters here are not in the training text; give text in this language with --train")

    channel = denoise.channel(len(alphabet), erased=0.5)  # the rate cancels from the posterior
    if training is not None and model is None:
        own: list[Any] = [_encode(training, alphabet)[0], [alphabet.missing], codes[:_OWN_TEXT]] if adapt else []
        readers = _readers(np.concatenate(own), alphabet) if adapt else _trained(training, alphabet)
    parts = []
    for begin in range(0, len(codes), _PART):
        progress(begin, len(codes))
        first = max(begin - _OVERLAP, 0)
        part = codes[first : begin + _PART + _OVERLAP]
        posterior = _agreed(readers, channel, part) if model is None else denoise.infer(model, channel, part)[1]
        parts.append(posterior[gaps[slice(*gaps.searchsorted([begin, begin + _PART]))] - first])
    posterior, places = np.concatenate(parts), places[gaps] - 1

    characters, has_capitals = list(noisy), noisy.replace(marker, "").lower() != noisy.replace(marker, "")
    space = SPACE if marker != SPACE and noisy.count(SPACE) > noisy.count(" ") else " "
    for place, symbol in zip(places.tolist(), alphabet.decode(posterior.argmax(axis=1)).tolist(), strict=True):
        if has_capitals and symbol.isalpha():
            before = "".join(characters[max(place - 24, 0) : place])
            symbol = _cased("," * (place > 24) + before, symbol, noisy[place + 1 : place + 12], marker)
        characters[place] = space if symbol == SPACE else symbol
    return Restored("".join(characters), places, posterior, alphabet)
