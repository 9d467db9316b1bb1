"""Arrays saved by NumPy and MATLAB."""

import io
import math
import warnings
import zipfile
from typing import Any

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.errors import InputError, require_memory, unknown
from inferlab.core.io import files
from inferlab.core.io.wording import listed

_NUMPY, _ZIP, _MATLAB = b"\x93NUMPY", b"PK\x03\x04", b"MATLAB "


def is_binary(head: bytes) -> bool:
    return head.startswith((_NUMPY, _ZIP)) or (head.startswith(_MATLAB) and b"MAT-file" in head[:32])


def _loaded(content: bytes) -> dict[str, Any]:
    if content.startswith(_MATLAB):
        from scipy.io import loadmat

        found = loadmat(io.BytesIO(content), simplify_cells=True)  # type: ignore[arg-type]
        return {key: value for key, value in found.items() if not key.startswith("__")}
    if content.startswith(_ZIP):
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if not any(member.filename.endswith(".npy") for member in members):
            raise ValueError("it is a spreadsheet or a zip archive")
        if sum(member.file_size for member in members) > files.MAX_BYTES:
            raise ValueError("it unpacks to more than the limit of 1 GiB")
    loaded = np.load(io.BytesIO(content), allow_pickle=False)
    return {"array": loaded} if isinstance(loaded, np.ndarray) else {key: loaded[key] for key in loaded.files}


def variables(content: bytes, name: str) -> dict[str, Any]:
    """All that a .npy, .npz or .mat file holds. MATLAB's structs become dictionaries. Nothing is unpickled."""
    if content.startswith(b"MATLAB 7.3"):
        raise InputError(f"{name} is in MATLAB's HDF5 format; save it again with -v7")
    try:
        with warnings.catch_warnings(action="ignore"):  # such as that Python 2 wrote the file
            return _loaded(content)
    except MemoryError:
        raise InputError(f"{name} declares an array too large for memory; check the file, or split it") from None
    except Exception as error:  # on a damaged file, these libraries raise errors of a dozen kinds
        raise InputError(f"{name} cannot be read as an array ({error}); save the table as CSV") from None


def matrix(content: bytes, name: str, variable: str | None) -> tuple[Floats, tuple[str, ...]]:
    """The file's one table of numbers, or the one called `variable`, and its column names if it has any."""
    arrays = {}
    for key, value in variables(content, name).items():
        for path, item in (
            {f"{key}.{k}": v for k, v in value.items()}.items() if isinstance(value, dict) else [(key, value)]
        ):
            if getattr(item, "ndim", 0) and (item.dtype.kind in "biuf" or item.dtype.names):
                arrays[path] = item
    if not arrays:
        raise InputError(f"{name} holds no array of real numbers; save the table as CSV")
    if variable is None and len(arrays) > 1:
        raise InputError(f"{name} holds several arrays ({listed(list(arrays), 12)}); choose one with --variable")
    if variable is not None and variable not in arrays:
        raise unknown("variable", variable, arrays)
    array = arrays[variable or next(iter(arrays))]
    require_memory(24.0 * math.prod(array.shape), f"reading {name}", "split it")
    array = array.toarray() if hasattr(array, "toarray") else array  # MATLAB's sparse matrices
    fields = tuple(field for field in array.dtype.names or () if array[field].dtype.kind in "biuf")
    if fields:
        array = np.column_stack([array[field] for field in fields])
    if array.ndim > 2 or not array.size or array.dtype.names:
        raise InputError(f"{name} holds an array of shape {array.shape}; a table needs rows and columns of numbers")
    return array.reshape(len(array), -1).astype(np.float64), fields
