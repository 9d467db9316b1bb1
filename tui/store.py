"""What is remembered for each user: the theme, the glyph set and lesson progress, as versioned JSON."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import platformdirs

from inferlab.core.errors import InputError
from inferlab.tui.glyphs import SETS

VERSION = 1


def _path(name: str) -> Path:
    folder = platformdirs.user_config_path if name == "preferences" else platformdirs.user_state_path
    return folder("inferlab") / f"{name}.json"


def _load(name: str) -> dict[str, Any]:
    path = _path(name)
    try:
        stored = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except (OSError, ValueError):
        stored = None
    if not isinstance(stored, dict) or not isinstance(stored.get("version"), int):
        raise InputError(f"{path} cannot be read, so nothing is saved to it; move it away to start afresh")
    if stored["version"] > VERSION:
        raise InputError(f"{path} is from a newer inferlab, so nothing is saved to it; upgrade inferlab")
    return stored


def read(name: str) -> dict[str, Any]:
    """ "preferences" or "progress". A file that cannot be used counts as empty, and is left as it is."""
    try:
        return _load(name)
    except InputError:
        return {}


def glyphs() -> str:
    remembered = read("preferences").get("glyphs")
    return str(remembered if remembered in SETS else SETS[0])


def update(name: str, change: Callable[[dict[str, Any]], object]) -> None:
    """Read, change and write under a lock, so that two copies running at once lose nothing."""
    from filelock import FileLock

    from inferlab.core.io import files

    path = _path(name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock"), timeout=5):
            stored = _load(name) | {"version": VERSION}
            change(stored)
            files.write(path, json.dumps(stored, indent=1) + "\n", overwrite=True)
    except OSError as error:
        raise InputError(f"cannot save to {path}: {error.strerror or 'it is locked'}") from None
