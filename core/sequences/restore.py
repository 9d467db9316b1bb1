"""Filling the gaps in ordinary text, and changing nothing else."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial

import numpy as np

from inferlab.core import parallel
from inferlab.core.alphabet import Alphabet
from inferlab.core.arrays import Floats, Ints
from inferlab.core.emissions import Categorical
from inferlab.core.errors import InputError, require_memory
from inferlab.core.io import bundled, files
from inferlab.core.io.text import FOLDING, SPACE
from inferlab.core.sequences import context, denoise
from inferlab.core.sequences.hidden import HMM

_PUNCTUATION = ",.'-;:!?"
_MOST_LETTERS = 120
_OWN_TEXT = 1_000_000  # how many symbols of the noisy text join the training text
_PART, _OVERLAP = 2**16, 64
_DROPPED = -1
_BEFORE, _AFTER = 24, 12  # characters that decide a letter's case
_OPENING = re.compile(r"(^|[.!?]['\"’”)]*\s|\n\s*\n)[\s'\"‘“(]*$")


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


def _agreed(readers: Readers, channel: Floats, codes: Ints, gaps: Ints) -> Floats:
    """The geometric mean of the two posteriors at the gaps. If pruning left them nothing in common, the first."""

    def read(backwards: bool) -> Floats:
        if backwards:
            return readers[1].infer(channel, codes[::-1], len(codes) - 1 - gaps[::-1])[1][::-1]
        return readers[0].infer(channel, codes, gaps)[1]

    forwards, backwards = parallel.run_all(read, [False, True])
    both = np.sqrt(forwards * backwards)
    totals = both.sum(axis=1, keepdims=True)
    return np.asarray(np.divide(both, totals, out=forwards, where=totals > 0))


def _cased(before: str, letter: str, after: str, marker: str) -> str:
    """A capital inside a word of capitals, at the start of a sentence, and for the word I."""
    word = _word(marker)
    left, right = word.findall(before[::-1])[0], word.findall(after)[0]
    inner = (left[:-1] + right).replace(marker, "")  # a word's first letter says little about the rest
    capital = inner.isupper() or (not left and (_OPENING.search(before) or (letter == "i" and not right)))
    return letter.upper() if capital and len(letter.upper()) == 1 else letter


@cache
def _word(marker: str) -> re.Pattern[str]:
    """The letters and gaps with which a text begins."""
    return re.compile(rf"\A(?:[^\W\d_]|{re.escape(marker)})*")


def _filled(noisy: str, marker: str, places: Ints, symbols: list[str]) -> str:
    """The text with these symbols at these places, in its own case and with its own kind of space."""
    characters, intact = list(noisy), noisy.replace(marker, "")
    has_capitals = intact.lower() != intact
    space = SPACE if marker != SPACE and noisy.count(SPACE) > noisy.count(" ") else " "
    for place, symbol in zip(places.tolist(), symbols, strict=True):
        if has_capitals and symbol.isalpha():
            before = "".join(characters[max(place - _BEFORE, 0) : place])
            before = f",{before}" if place > _BEFORE else before  # the text does not start here
            symbol = _cased(before, symbol, noisy[place + 1 : place + _AFTER], marker)
        characters[place] = space if symbol == SPACE else symbol
    return "".join(characters)


def _gaps(noisy: str, marker: str, alphabet: Alphabet, indented: bool) -> tuple[Ints, Ints, Ints]:
    """The text as symbols, after a space; which of them are gaps; and the place in the text of each gap."""
    codes, places = _encode(f" {noisy}", alphabet, "" if marker == " " else marker, indented)
    points = np.frombuffer(f" {noisy}".encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
    gaps = np.flatnonzero((points[places] == ord(marker)) & (codes == alphabet.missing))
    foreign = np.count_nonzero(codes == alphabet.missing) - len(gaps)
    if len(gaps) and foreign > np.count_nonzero(codes < alphabet.symbols.index(SPACE)):
        raise InputError("most letters here are not in the training text; give text in this language with --train")
    return codes, gaps, places[gaps] - 1


def _inference(source: HMM | str, alphabet: Alphabet, own: Ints | None) -> Callable[[Ints, Ints], Floats]:
    """From symbols, and the steps that are gaps, to their posteriors. A context model also learns the `own` symbols."""
    channel = denoise.channel(len(alphabet), erased=0.5)  # the rate cancels from the posterior
    if isinstance(source, HMM):
        return lambda codes, gaps: denoise.infer(source, channel, codes)[1][gaps]
    if own is None:
        return partial(_agreed, _trained(source, alphabet), channel)
    text = np.concatenate([_encode(source, alphabet)[0], [alphabet.missing], own], dtype=np.int32)
    return partial(_agreed, _readers(text, alphabet), channel)


def _posterior(
    infer: Callable[[Ints, Ints], Floats], codes: Ints, gaps: Ints, size: int, progress: Callable[[int, int], object]
) -> Floats:
    require_memory(8 * len(gaps) * size, f"filling {len(gaps):,} gaps", "restore the text in parts")
    posterior = np.empty((len(gaps), size))
    for begin in range(0, len(codes), _PART):
        progress(begin, len(codes))
        first, within = max(begin - _OVERLAP, 0), slice(*gaps.searchsorted([begin, begin + _PART]))
        posterior[within] = infer(codes[first : begin + _PART + _OVERLAP], gaps[within] - first)
    return posterior


def _alphabet(source: HMM | str, noisy: str, marker: str) -> Alphabet:
    if isinstance(source, str):
        marks = "".join(mark for mark in _PUNCTUATION if mark != marker and mark in noisy.replace("’", "'"))
        return Alphabet(_letters(source) + SPACE + marks)
    if not isinstance(source.emission, Categorical) or SPACE not in source.emission.alphabet:
        raise InputError("that model is not over letters; fit one with inferlab fit hmm --as text")
    return source.emission.alphabet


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
    source = model or (english() if training is None else training)
    alphabet = _alphabet(source, noisy, marker)
    codes, gaps, places = _gaps(noisy, marker, alphabet, indented=adapt and model is None)
    if not len(gaps):
        return Restored(noisy, places, np.empty((0, len(alphabet))), alphabet)
    own = codes[:_OWN_TEXT] if adapt else None
    posterior = _posterior(_inference(source, alphabet, own), codes, gaps, len(alphabet), progress)
    symbols = [alphabet[code] for code in posterior.argmax(axis=1).tolist()]
    return Restored(_filled(noisy, marker, places, symbols), places, posterior, alphabet)
