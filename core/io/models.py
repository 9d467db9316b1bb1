"""Model files: versioned JSON that can also be written by hand."""

import importlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from inferlab.core.errors import InputError, require_memory, unknown
from inferlab.core.io import files
from inferlab.core.io.files import Source

VERSION = 1

# Each kind's class has `kind`, `to_json` and `from_json`, and is imported only when such a file is read.
KINDS = {
    "hmm": "inferlab.core.sequences.hidden:HMM",
    "markov": "inferlab.core.sequences.markov:MarkovChain",
    "crf": "inferlab.core.sequences.crf:CRF",
    "mixture": "inferlab.core.latent.mixture:Mixture",
    "pca": "inferlab.core.detection.subspace:Detector",
}


class Storable(Protocol):
    @property
    def kind(self) -> str: ...

    def to_json(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Saved:
    """A model, and how its training file was read ("as", "columns"), so that later files are read alike."""

    model: Any
    input: Mapping[str, Any]


def save(model: Storable, path: Source, input: Mapping[str, Any] | None = None, overwrite: bool = False) -> None:
    fields = {"version": VERSION, "kind": model.kind, **({"input": dict(input)} if input else {}), **model.to_json()}
    text = json.dumps(fields, indent=1, ensure_ascii=False, allow_nan=False)
    # Put each innermost list on one line, so that a matrix looks like one.
    text = re.sub(r"\[\n((?:[^\n]*[^\n\[{]\n)+?) *\]", lambda found: f"[{_one_line(found[1])}]", text)
    files.write(path, text + "\n", overwrite)


def _one_line(items: str) -> str:
    return " ".join(item.strip(" ") for item in items.split("\n")[:-1])


def load(path: Source, kind: str | None = None) -> Saved:
    """Read a model file, of the given kind if one is required."""
    name, text = files.name_of(path), files.read_text(path)
    require_memory(10.0 * len(text), f"reading {name}", "check that it is a model file")
    try:
        fields = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{name} is not a model file: line {error.lineno}: {error.msg}; check its JSON") from None
    except (RecursionError, ValueError):  # nested too deeply, or a number of thousands of digits
        fields = None
    if not isinstance(fields, dict):
        raise InputError(f"{name} is not a model file; make one with inferlab fit --save")
    version, found = fields.get("version", 1), str(fields.get("kind", "hmm"))
    if not isinstance(version, int) or version > VERSION:
        raise InputError(f"{name} has format version {version!r}, and this inferlab reads {VERSION}; upgrade inferlab")
    if kind not in (None, found):
        raise InputError(f"{name} holds a model of kind {found!r}; this needs one of kind {kind!r}")
    try:
        if found not in KINDS:
            raise unknown("kind of model", found, KINDS)
        module, _, attribute = KINDS[found].partition(":")
        build = getattr(importlib.import_module(module), attribute).from_json
        with np.errstate(over="raise"):
            model = build(fields)
        return Saved(model, dict(fields.get("input", {})))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except KeyError as error:
        raise InputError(f"{name} has no {error} field; add it") from None
    except (TypeError, AttributeError, ValueError, IndexError, ArithmeticError) as error:
        raise InputError(f"{name} has a field that cannot be used ({error}); compare it with a saved model") from None
