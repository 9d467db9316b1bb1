"""One symbol or name written in several ways: 1 and 1.0, or rain, Rain and RAIN."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache

FEW = 40  # this many different symbols are an alphabet, and not a vocabulary
_UNSEEN = re.compile(r"\x1b\[[\d;]*m|\0")
_WHOLE = re.compile(r"([-+]?\d+)\.0*")
_SCIENTIFIC = re.compile(r"[-+]?\d(\.\d*)?[eE]\+0*(\d|1[0-4])")
_SHORT_WORDS = ("no", "off", "ok", "on", "up")


def visible(text: str) -> str:
    """Without a log's colours, or the NULs that pad a fixed-width export."""
    return _UNSEEN.sub("", text) if "\x1b" in text or "\0" in text else text


@lru_cache(maxsize=2**16)
def plain(token: str) -> str:
    """A symbol on one line, without padding or quotes. 1.0 and 1.000e+00 are the symbol 1; a code such as 1e3 stays."""
    token = " ".join(unicodedata.normalize("NFC", visible(token)).split())
    if len(token) > 1 and token[0] == token[-1] and token[0] in "\"'":
        token = token[1:-1].strip()
    if whole := _WHOLE.fullmatch(token):
        return whole[1]
    if _SCIENTIFIC.fullmatch(token) and float(token).is_integer():
        return str(int(float(token)))
    return token


def name_key(name: str) -> str:
    """The same for Ana, ana and ANA. Codes such as aB7 keep their case."""
    bare = " ".join(unicodedata.normalize("NFKC", name).split()).removesuffix(".")
    return bare.casefold() if bare in (bare.lower(), bare.upper(), bare.title(), bare.capitalize()) else bare


def symbol_key(symbol: str) -> str:
    """`name_key` for words. Case tells short codes apart, as in the genotypes Aa and AA or the chords iii and III."""
    key = name_key(symbol)
    return key if len(set(filter(str.isalpha, key))) > 2 or key in _SHORT_WORDS else symbol


def slips(counts: Counter[str], key: Callable[[str], str]) -> dict[str, str]:
    """Each spelling that has the `key` of a commoner one, with that one."""
    usual: dict[str, str] = {}
    for spelling, _ in counts.most_common():
        usual.setdefault(key(spelling), spelling)
    return {spelling: usual[key(spelling)] for spelling in counts if usual[key(spelling)] != spelling}


def symbol_slips(symbols: Iterable[str | None]) -> dict[str, str]:
    """`slips` in a small alphabet. In a vocabulary, Bill and bill may well differ."""
    counts = Counter(filter(None, symbols))
    return slips(counts, symbol_key) if len(counts) <= FEW else {}


def describe(corrected: Mapping[str, str]) -> str:
    pairs = [f"{slip!r} as {usual!r}" for slip, usual in corrected.items()]
    return ", ".join(pairs[:3]) + (f" and {len(pairs) - 3:,} more" if len(pairs) > 3 else "")
