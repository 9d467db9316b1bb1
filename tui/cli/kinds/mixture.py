"""fit, score, decode and sample for mixtures of Gaussians."""

from collections.abc import Iterator
from typing import Any

import click
import numpy as np

from inferlab.core.errors import InputError
from inferlab.core.io import models, observations, tables
from inferlab.core.io.models import Saved
from inferlab.core.io.reading import Reading
from inferlab.core.io.wording import counted
from inferlab.core.latent import mixture
from inferlab.core.latent.mixture import Mixture
from inferlab.tui.cli import kinds, options, output
from inferlab.tui.cli.kinds import tabular

SIZES = range(1, 7)


@click.command("mixture")
@options.source
@click.option(
    "--components",
    "--states",
    "-k",
    callback=options.whole_numbers,
    metavar="2,3,5",
    help="The sizes to compare.  [default: 1-6]",
)
@options.test
@options.saving
@tabular.gaussian_options
@tabular.em_options(mixture.RESTARTS)
@options.table_reading
@options.as_json
def command(
    file: str,
    components: list[int] | None,
    test: str | None,
    save: str | None,
    overwrite: bool,
    columns: str | None,
    reading: Reading,
    as_json: bool,
    **how: Any,
) -> None:
    """Fit mixtures of Gaussians to the rows of FILE and compare them. --save keeps the one with the best BIC."""
    gaussian, table = tabular.take_gaussian(how), tables.read(file, reading)
    selection = observations.choose(table, columns, emission="gaussian", note=output.note)
    rows = tabular.announced(selection.rows(table))
    held = tabular.read(test, reading, selection, ordered=False) if test else None
    sizes = components or list(SIZES[: int((~np.isnan(rows.values).all(axis=1)).sum())])
    with output.em_progress() as progress:
        names = rows.names if table.named else None
        fits = mixture.sweep(rows.values, sizes, columns=names, progress=progress, **gaussian, **how)
    best = mixture.best(fits).model
    tests = (
        [(fit.model.log_likelihood(held.values), best.emission.observed(held.values)) for fit in fits] if held else []
    )
    if save:
        models.save(best, save, selection.to_json(), overwrite)
        output.note(f"Saved the model with {counted(best.components, 'component')} as {save}.")
    kinds.print_fits(
        "components", sizes, fits, tests, as_json, [fit.collapse_gain for fit in fits], model=best.to_json()
    )
    if not as_json:
        leading = {"component": list(map(str, range(best.components))), "weight": [f"{w:.1%}" for w in best.weights]}
        tabular.print_gaussians(best.emission, leading)
    if not components and best.components == SIZES[-1]:
        output.note("The largest size won; try larger ones with --components.")


def score(saved: Saved, file: str, per: str | None, reading: Reading, as_json: bool) -> None:
    model: Mixture = saved.model
    if per == "sequence":
        raise InputError("a mixture scores each row alone; use --per step")
    rows = tabular.read(file, reading, tabular.selection_of(saved), ordered=False)
    scores, count = model.log_density(rows.values), model.emission.observed(rows.values)
    if per:
        given = tabular.identified(rows, rows.table.label)
        output.print_rows([tabular.beside(given, {"log_likelihood": scores})], as_json)
    else:
        kinds.print_score(
            float(scores.sum()), count, model.merged().log_likelihood(rows.values), "one Gaussian", as_json
        )


def decode(saved: Saved, file: str, method: str, reading: Reading, as_json: bool) -> None:
    """Each row's likeliest component and its responsibilities. Rows stand alone: filter only adds streaming."""
    model: Mixture = saved.model

    def assigned(rows: observations.Rows, given: dict[str, Any]) -> dict[str, Any]:
        shares = model.responsibilities(rows.values)
        return tabular.beside(
            given, tabular.decoded("component", range(model.components), shares.argmax(axis=1), shares)
        )

    parts = tabular.parts(file, reading, tabular.selection_of(saved), streaming=method == "filter", ordered=False)
    output.print_rows((assigned(*part) for part in parts), as_json)


def sample(saved: Saved, samples: Iterator[Any], count: int, as_json: bool) -> None:
    if as_json:
        output.print_json({"samples": [one._asdict() for one in samples]})
    else:
        tabular.print_samples(tabular.selection_of(saved), (one.observations for one in samples), parted=False)
