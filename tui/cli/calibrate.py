"""inferlab calibrate"""

from typing import TYPE_CHECKING, Any

import click

from inferlab.core.errors import InputError
from inferlab.core.io.reading import Reading
from inferlab.tui.cli import options, output

if TYPE_CHECKING:
    from inferlab.core.latent.reviewers import Fit

Columns = dict[str, list[Any]]


@click.command("calibrate")
@options.source
@click.option("--columns", metavar="ITEM,REVIEWER,SCORE", help="Which columns these are; with --grid, the reviewers.")
@click.option("--grid", is_flag=True, help="Each row is an item and each column a reviewer; by default, guessed.")
@click.option(
    "--method", type=click.Choice(["shrunk", "plain"]), default="shrunk", help="plain is maximum likelihood, no priors."
)
@click.option("--csv", "as_csv", is_flag=True, help="Print the items as CSV.")
@options.table_reading
@options.as_json
def command(
    file: str, columns: str | None, grid: bool, method: str, as_csv: bool, reading: Reading, as_json: bool
) -> None:
    """Correct the scores in FILE for each reviewer's bias, and rank the items.

    FILE has one row a review (item, reviewer, score), or is an item-by-reviewer grid with gaps.
    """
    import math

    from inferlab.core.io import scores
    from inferlab.core.latent import reviewers

    if as_csv and as_json:
        raise InputError("--csv and --json are two forms of the result; give one")
    panel, notes = scores.read(file, reading, columns, grid)
    for note in notes:
        output.note(note)
    with output.progress() as update:
        fit = reviewers.fit(panel, method, progress=lambda step: update(f"{step.iteration:,} iterations"))
    items, people = _items(fit), _reviewers(fit)
    spreads = {name: math.sqrt(variance) for name, variance in vars(fit.spreads).items()}
    # Enough decimals to show a hundredth of the scores' spread, whatever their units.
    decimals = max(2 - math.floor(math.log10(2 * math.sqrt(panel.variance))), 0)
    if as_json:
        result = {"items": _records(items), "reviewers": _records(people), "groups": len(panel.groups[0])}
        how = {"method": method, "iterations": len(fit.history), "stop_reason": fit.stop_reason, "notes": fit.notes}
        output.print_json(result | {"standard_deviations": spreads, "log_likelihood": fit.log_likelihood} | how)
    elif as_csv:
        output.print_rows([items], as_json=False)
    else:
        _print(items, decimals, len(panel.groups[0]) > 1)
        click.echo()
        _print(people, decimals, len(panel.groups[0]) > 1)
    ending = "converged after" if fit.stop_reason == "converged" else "was still improving at the cap of"
    shown = ", ".join(f"{name} {value:.{decimals}f}" for name, value in spreads.items())
    for note in (f"EM {ending} {len(fit.history):,} iterations. Standard deviations: {shown}.", *fit.notes):
        output.note(note)


def _items(fit: "Fit") -> Columns:
    from inferlab.core.latent.reviewers import ranks

    panel, groups = fit.panel, fit.panel.groups[0]
    columns = {
        "group": groups.index + 1,
        "rank": ranks(fit.model.scores, groups),
        "item": panel.items.names,
        "score": fit.model.scores,
        "error": fit.errors,
        "reviews": panel.items.counts,
        "raw_mean": panel.raw_means,
        "raw_rank": ranks(panel.raw_means, groups),
    }
    return _best_first(columns, "score")


def _reviewers(fit: "Fit") -> Columns:
    side = fit.panel.reviewers
    columns = {
        "group": fit.panel.groups[1].index + 1,
        "reviewer": side.names,
        "bias": fit.model.biases,
        "reviews": side.counts,
        "raw_mean": side.mean(fit.panel.scores),
    }
    return _best_first(columns, "bias")


def _best_first(columns: dict[str, Any], by: str) -> Columns:
    plain: Columns = output.strict(columns)
    order = sorted(range(len(plain[by])), key=lambda row: (plain["group"][row], -plain[by][row]))
    return {name: [column[row] for row in order] for name, column in plain.items()}


def _records(columns: Columns) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _print(columns: Columns, decimals: int, grouped: bool) -> None:
    texts = {
        name: [f"{value:z.{decimals}f}" if isinstance(value, float) else str(value) for value in column]
        for name, column in columns.items()
        if grouped or name != "group"
    }
    left = [place for place, name in enumerate(texts) if name in ("item", "reviewer")]
    output.print_table([name.replace("_", " ") for name in texts], zip(*texts.values(), strict=True), left)
