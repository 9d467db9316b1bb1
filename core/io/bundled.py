"""The data sets that ship with inferlab."""

import re
from functools import cache
from importlib import resources
from pathlib import Path

from inferlab.core.io import files


def path(name: str) -> Path:
    """Where a bundled file is, given its name under data/."""
    return Path(str(resources.files("inferlab.data"))) / name


@cache
def alice_chapters() -> tuple[str, ...]:
    """The twelve chapters, without their headings."""
    return tuple(re.split(r"^CHAPTER .*\n", files.read_text(path("text/alice.txt")), flags=re.MULTILINE)[1:])
