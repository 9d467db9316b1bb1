"""WAV files in and out, and mixed signals from either WAV files or a table."""

import io
import struct
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.errors import InputError, require_memory
from inferlab.core.io import files, tables, unfit
from inferlab.core.io.reading import Reading

PEAK = 0.99  # of full scale, in the files written
_OTHER_FORMATS = (".mp3", ".flac", ".ogg", ".opus", ".m4a", ".aac", ".aif", ".aiff", ".wma")


@dataclass(frozen=True)
class Signals:
    samples: Floats  # (samples, channels); sound runs from -1 to 1
    rate: int | None  # samples a second; None for a table
    names: tuple[str, ...]
    notes: tuple[str, ...] = ()
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)  # a table's column of times, by name


def decode(content: bytes, name: str) -> Signals:
    """A WAV file of whole numbers (8 to 64 bits) or floats, with any number of channels."""
    from scipy.io import wavfile

    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            rate, stored = wavfile.read(io.BytesIO(content))
    except (ValueError, TypeError, struct.error, UnboundLocalError, ZeroDivisionError) as error:
        cause = str(error).split(". ")[0].rstrip(".") if isinstance(error, ValueError) else "its header is damaged"
        raise InputError(f"{name} cannot be read as a WAV file ({cause}); save it again as PCM or float WAV") from None
    if not (stored.size and rate):
        raise InputError(f"{name} holds no sound; check the file")
    require_memory(16.0 * stored.size, f"reading {name}", "use a shorter recording")
    samples = stored.reshape(len(stored), -1).astype(float)
    if stored.dtype.kind != "f":
        samples = samples / 2.0 ** (8 * stored.itemsize - 1) - (stored.dtype.kind == "u")
    count, short = samples.shape[1], Path(name).name
    names = (short,) if count == 1 else tuple(f"{short}:{channel + 1}" for channel in range(count))
    cut = any("EOF" in str(warning.message) for warning in caught)
    return Signals(samples, rate, names, (f"{name} ends sooner than its header says.",) if cut else ())


def read(source: files.Source) -> Signals:
    return decode(files.read_bytes(source), files.name_of(source))


def encode(samples: Floats, rate: int) -> bytes:
    """A 16-bit WAV file of (samples,) or (samples, channels), scaled to nearly full volume. Gaps are silent."""
    from scipy.io import wavfile

    known, content = np.nan_to_num(samples), io.BytesIO()
    scaled = known / (np.abs(known).max(initial=0.0) or 1.0) * PEAK * 2**15
    wavfile.write(content, rate, scaled.round().astype(np.int16))
    return content.getvalue()


def encode_each(stem: str, samples: Floats, rate: int) -> dict[str, bytes]:
    """One file a column, named STEM-1.wav and so on."""
    return {f"{stem}-{count}.wav": encode(column, rate) for count, column in enumerate(samples.T, start=1)}


def together(recordings: Sequence[Signals]) -> Signals:
    """Recordings that began at the same moment, side by side, cut to the shortest."""
    first, length = recordings[0], min(len(one.samples) for one in recordings)
    for other in recordings:
        if other.rate != first.rate:
            raise InputError(
                f"{first.names[0]} has {first.rate:,} samples a second and {other.names[0]} has {other.rate:,}; "
                "resample them to one rate"
            )
    notes = [note for one in recordings for note in one.notes]
    if any(len(one.samples) > length for one in recordings):
        notes.append(f"The recordings differ in length, so all were cut to the shortest, {length:,} samples.")
    names = tuple(name for one in recordings for name in one.names)
    return Signals(np.hstack([one.samples[:length] for one in recordings]), first.rate, names, tuple(notes))


def read_signals(
    sources: Sequence[files.Source], reading: Reading | None = None, columns: str | None = None
) -> Signals:
    """Several WAV files, one with several channels, or one table with a column a channel."""
    recordings = []
    for source in sources:
        content, name, suffix = files.read_bytes(source), files.name_of(source), files.suffix_of(source)
        if suffix in _OTHER_FORMATS:
            raise InputError(f"{name} is not a WAV file; convert it to WAV first")
        if content[8:12] == b"WAVE" or suffix == ".wav":
            recordings.append(decode(content, name))
        elif len(sources) > 1:
            raise InputError(f"{name} is not a WAV file; give several WAV files, or one table with a column a channel")
        else:
            return _from_table(tables.from_bytes(content, name, reading or Reading()), columns)
    if columns:
        raise InputError("--columns chooses among a table's columns; for sound, name only the files that you want")
    signals = together(recordings)
    length, channels = signals.samples.shape
    if channels < 2:
        raise InputError(f"{signals.names[0]} has one channel; give a recording from each of at least two microphones")
    read = f"Read {channels} channels of {length:,} samples, {signals.rate:,} a second."
    return replace(signals, notes=(read, *signals.notes))


def _from_table(table: tables.Table, columns: str | None) -> Signals:
    notes: list[str] = []
    names = table.select(columns) if columns else unfit.without(table, table.select(), unfit.SPARSE, notes.append)
    if len(names) < 2:
        raise InputError(f"{table.source} has one column of measurements, {names[0]}; give at least two channels")
    labels = {table.label: table.text(table.label)} if table.label and table.label not in names else {}
    return Signals(table.numbers(names), None, names, (*notes, f"{table.describe(names)}."), labels)
