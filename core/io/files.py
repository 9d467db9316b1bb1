"""Bytes and text in, and files out that are never left half written."""

import codecs
import gzip
import io
import os
import re
import secrets
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path

import charset_normalizer

from inferlab.core.errors import InputError

Source = str | PathLike[str]  # "-" is standard input

MAX_BYTES = 2**30
_HEAD = 2**20


def name_of(source: Source) -> str:
    return "standard input" if os.fspath(source) == "-" else os.fspath(source)


def suffix_of(source: Source) -> str:
    """The lower-case extension, looking through .gz."""
    return Path(os.fspath(source).lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(source: Source) -> Iterator[io.BufferedIOBase]:
    """A file or standard input, unzipped if it is gzip."""
    with ExitStack() as stack:
        try:
            stream = sys.stdin.buffer if os.fspath(source) == "-" else stack.enter_context(Path(source).open("rb"))
        except OSError as error:
            raise InputError(f"cannot read {name_of(source)}: {error.strerror}; check the path") from None
        buffered = stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(stream)  # type: ignore[type-var]
        try:
            yield gzip.GzipFile(fileobj=buffered) if buffered.peek(2)[:2] == b"\x1f\x8b" else buffered
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{name_of(source)} is a damaged gzip file ({error}); get a fresh copy") from None


def read_bytes(source: Source) -> bytes:
    with open_bytes(source) as stream:
        if Path(source).is_file():
            _check_size(Path(source).stat().st_size, source)
        return gathered(iter(lambda: stream.read(_HEAD), b""), source)


def gathered(pieces: Iterable[bytes], source: Source) -> bytes:
    """The whole of a file. Reading stops as soon as it is too long."""
    content = io.BytesIO()
    for piece in pieces:
        _check_size(content.tell() + len(piece), source)
        content.write(piece)
    return content.getvalue()


def _check_size(size: int, source: Source) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name_of(source)} holds more than the limit of 1 GiB for a file read whole; split it")


def decoder(
    sample: bytes, source: Source, encoding: str | None = None, errors: str = "strict"
) -> Callable[[bytes, bool], str]:
    """A function that decodes the pieces of a file that begins with `sample`, given each and whether it is the last."""
    if encoding is None:
        # Erased or symbolic text looks messy, so that is not held against it. Bytes that are valid UTF-8 are UTF-8.
        matches = charset_normalizer.from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10)
        found = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
        if found is None or 20 * str(found).count("\0") > len(str(found)):  # a few are padding
            raise InputError(
                f"{name_of(source)} is not text in UTF-8, UTF-16 or Windows-1252; save it as text, or give its "
                "--encoding"
            )
        encoding = found.encoding
    try:
        "".encode(encoding)
        codec = codecs.getincrementaldecoder("utf_8_sig" if codecs.lookup(encoding).name == "utf-8" else encoding)(
            errors
        )
    except LookupError:
        raise InputError(f"no encoding {encoding!r}; try utf-8, utf-16 or cp1252") from None

    def decode_piece(content: bytes, final: bool) -> str:
        try:
            return codec.decode(content, final)
        except UnicodeError as error:
            raise InputError(f"{name_of(source)} cannot be read as text ({error}); give its --encoding") from None

    return decode_piece


def decode(content: bytes, source: Source, encoding: str | None = None) -> str:
    return decoder(content, source, encoding)(content, True)


def read_text(source: Source, encoding: str | None = None) -> str:
    """The whole of a text file, with its line ends as they are."""
    return decode(read_bytes(source), source, encoding)


def whole_characters(piece: bytes) -> bytes:
    """The start of a file, without a character that its end may have cut in two."""
    if piece.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return piece[: len(piece) // 2 * 2]
    return piece[:-3] + re.sub(rb"[\xc2-\xf4][\x80-\xbf]*\Z", b"", piece[-3:])


def arriving(stream: io.BufferedIOBase) -> Callable[[int], bytes]:
    """How to read what there is. A file never keeps us waiting, so it gives a whole piece and not one buffer."""
    return stream.read if isinstance(stream, io.BufferedReader) and stream.seekable() else stream.read1


def stream_text(source: Source, encoding: str | None = None) -> Iterator[str]:
    """The text in pieces, each as soon as it arrives. The first piece settles the encoding."""
    with open_bytes(source) as stream:
        read = arriving(stream)
        piece = read(_HEAD)
        decode_piece = decoder(whole_characters(piece), source, encoding)
        while piece:
            yield decode_piece(piece, False)
            piece = read(_HEAD // 4)
        yield decode_piece(b"", True)


def check_writable(path: Source, overwrite: bool = False) -> None:
    """Fail now, before long work, if its result could not be written."""
    target = Path(path)
    if target.exists() and not target.is_file():
        raise InputError(f"{target} is a {'folder' if target.is_dir() else 'device or a pipe'}; name a file")
    if target.exists() and not overwrite:
        raise InputError(f"{target} exists; choose another name, or allow it to be replaced with --overwrite")
    if not (target.parent.is_dir() and os.access(target.parent, os.W_OK)):
        raise InputError(f"cannot write in {target.parent}; choose a folder that exists and is yours")


def write(path: Source, content: str | bytes, overwrite: bool = False) -> None:
    """Write a file in one step: a failure leaves whatever was there."""
    check_writable(path, overwrite)
    _replace({Path(path): content})


def _replace(contents: Mapping[Path, str | bytes]) -> None:
    """No file is replaced until a draft of each is safely on the disk."""
    drafts = {path: path.resolve().with_name(f".{secrets.token_hex(6)}.tmp") for path in contents}
    try:
        for path, content in contents.items():
            with drafts[path].open("xb") as file:
                if path.exists():
                    drafts[path].chmod(path.stat().st_mode)
                file.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path.resolve())
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; nothing was changed") from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def check_folder(folder: Path, names: Iterable[str], overwrite: bool = False) -> None:
    """Fail now if any of these files would be in the way."""
    for name in names:
        if (folder / name).parent.exists():
            check_writable(folder / name, overwrite)


def write_folder(folder: Path, contents: Mapping[str, str | bytes], overwrite: bool = False) -> None:
    """Write all the files, or none if any is in the way or does not fit."""
    check_folder(folder, contents, overwrite)
    try:
        for name in contents:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}; choose another place") from None
    _replace({folder / name: content for name, content in contents.items()})
