"""inferlab unmix"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from inferlab.core.errors import InputError
from inferlab.core.io import files
from inferlab.core.io.reading import Reading
from inferlab.tui.cli import options, output

if TYPE_CHECKING:
    from inferlab.core.arrays import Floats
    from inferlab.core.io.audio import Signals

_ENDINGS = {
    "converged": "Converged after {} iterations.",
    "stalled": "Stopped after {} iterations, when no step raised the likelihood.",
    "max_iterations": "Stopped at the cap of {} iterations.",
    "annealed": "Made {} passes, one at each learning rate.",
}


@click.command("unmix")
@click.argument("file", nargs=-1, type=click.Path(allow_dash=True))
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Where to write the sources.")
@click.option("--rate", type=click.IntRange(1, 10**7), metavar="HZ", help="Also make WAVs from a table, at this rate.")
@options.columns
@click.option("--sources", type=int, metavar="N", help="How many to find; by default, one a channel.")
@click.option(
    "--method",
    type=click.Choice(["extended", "bell-sejnowski"]),
    default="extended",
    help="bell-sejnowski is the plain annealed rule, for peaked sources only.",
)
@options.max_iterations(500, least=1)
@options.seed
@options.overwrite
@options.table_reading
@options.as_json
def command(
    file: tuple[str, ...],
    out: Path | None,
    rate: int | None,
    columns: str | None,
    sources: int | None,
    method: str,
    max_iterations: int,
    seed: int,
    overwrite: bool,
    reading: Reading,
    as_json: bool,
) -> None:
    """Separate mixed signals by ICA, and print the W for which sources = W (input - mean).

    Give several WAV files, one WAV file with several channels, or a table with one column a channel.
    """
    from inferlab.core.io import audio
    from inferlab.core.latent import ica

    signals = audio.read_signals(file or ["-"], reading, columns)
    if rate and signals.rate not in (None, rate):
        raise InputError(f"the sound has its own rate, {signals.rate:,} a second; leave out --rate")
    if rate and not out:
        raise InputError("--rate is for the WAV files that --out writes; add --out DIR")
    for note in signals.notes:
        output.note(note)
    with output.progress() as update:
        fit = ica.fit(
            signals.samples,
            sources,
            method=method,
            seed=seed,
            max_iterations=max_iterations,
            progress=lambda step: update(f"{step.iteration:,} iterations"),
        )
    for note in (_ENDINGS[str(fit.stop_reason)].format(len(fit.history)), *fit.notes):
        output.note(note)
    written = []
    if out:
        contents = _files(signals, fit.model.separate(signals.samples), signals.rate or rate)
        files.write_folder(out, contents, overwrite)
        written = [str(out / name) for name in contents]
    if as_json:
        model = {"channels": signals.names, **vars(fit.model), "shapes": fit.shapes, "samples": fit.observations}
        how = {"method": method, "iterations": len(fit.history), "stop_reason": fit.stop_reason, "notes": fit.notes}
        output.print_json(model | how | {"files": written})
    else:
        rows = (
            [f"source {count}", *(f"{weight:.6g}" for weight in weights), shape]
            for count, (weights, shape) in enumerate(zip(fit.model.unmixing, fit.shapes, strict=True), start=1)
        )
        output.print_table(["W", *signals.names, "shape"], rows, left=[0, len(signals.names) + 1])
    output.note(f"Wrote {', '.join(contents)} in {out}" if out else "Add --out DIR to write the sources.")


def _files(signals: "Signals", separated: "Floats", rate: int | None) -> dict[str, str | bytes]:
    from inferlab.core.io import audio

    contents: dict[str, str | bytes] = dict(audio.encode_each("source", separated, rate)) if rate else {}
    if signals.rate is None:
        sources = {f"source {count}": values for count, values in enumerate(separated.T, start=1)}
        contents["sources.csv"] = output.as_csv({**signals.labels, **sources})
    return contents
