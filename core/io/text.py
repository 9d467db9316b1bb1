"""Text as the 27 symbols that the letter models use: a to z, and _ for a run of anything else."""

import re
import string
import unicodedata
from collections.abc import Iterable, Iterator

from inferlab.core.alphabet import Alphabet

SPACE = "_"
LETTERS = Alphabet(string.ascii_lowercase + SPACE)


class _Folding(dict[int, str]):
    """A table for `str.translate`, filled on demand. Accents and apostrophes go, so café is cafe and don't is dont."""

    def __missing__(self, point: int) -> str:
        character = chr(point)
        if character in "'’" or unicodedata.category(character) in ("Mn", "Cf"):
            folded = ""
        else:
            plain = unicodedata.normalize("NFKD", character.casefold()) if character.isalpha() else ""
            folded = "".join(part for part in plain if part in string.ascii_lowercase) or SPACE
        self[point] = folded
        return folded


FOLDING = _Folding()


def stream_letters(pieces: Iterable[str]) -> Iterator[str]:
    """`letters` for text that arrives in pieces. A space is held back until a letter follows it."""
    started, held = False, ""
    for piece in pieces:
        text = re.sub("__+", SPACE, held + piece.translate(FOLDING))
        text = text if started else text.lstrip(SPACE)
        held = SPACE if text.endswith(SPACE) else ""
        if text := text.removesuffix(SPACE):
            started = True
            yield text


def letters(text: str) -> str:
    """Lower-case letters, with one _ between words. Text already in that form is unchanged."""
    return "".join(stream_letters([text]))


def words(text: str) -> list[str]:
    """Lower-case words in any script, with their inner apostrophes. 3,000 and 2.5 are one word each."""
    return re.findall(
        r"[^\W_]+(?:(?:'|(?<=\d)[,.](?=\d))[^\W_]+)*", unicodedata.normalize("NFC", text).lower().replace("’", "'")
    )
