"""One module for each kind of model, named for it.

Each has `command`, which is `inferlab fit KIND`, and those of `score`, `decode` and `sample` that suit it. Each of
the three takes the `Saved` model, then the options of its command by name. The modules that are
not named for a kind hold parts of those that are.
"""

import importlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from inferlab.core.errors import InputError
from inferlab.tui.cli import output

if TYPE_CHECKING:
    from inferlab.core import em


def use(verb: str, path: str, **given: Any) -> None:
    from inferlab.core.io import models

    saved = models.load(path)
    action: Callable[..., None] | None = getattr(importlib.import_module(f"{__name__}.{saved.model.kind}"), verb, None)
    if action is None:
        raise InputError(
            f"{verb} does not apply to a model of kind {saved.model.kind!r}; see inferlab fit {saved.model.kind} --help"
        )
    action(saved, **given)


def print_fits(
    size: str,
    sizes: Sequence[int],
    fits: "Sequence[em.Fit[Any]]",
    tests: Sequence[tuple[float, int]],
    as_json: bool,
    **extra: Any,
) -> None:
    """Fits of several sizes. `tests` has each one's held-out log-likelihood and number of observations, if any.

    `extra` goes into the JSON.
    """
    rows: list[dict[str, Any]] = [
        {
            size: count,
            **{name: getattr(fit, name) for name in ("observations", "log_likelihood", "parameters", "aic", "bic")},
            "iterations": len(fit.history),
            "stop_reason": fit.stop_reason,
        }
        for count, fit in zip(sizes, fits, strict=True)
    ]
    for row, (total, count) in zip(rows, tests, strict=False):
        row.update(test_log_likelihood=total, test_observations=count)
    for count, fit in zip(sizes, fits, strict=True):
        capped = ["stopped at the cap while still improving; raise --max-iterations"] * (fit.stop_reason != "converged")
        for text in (*capped, *fit.notes):
            output.note(f"{count} {size}: {text}")
    best = {name: max(rows, key=lambda row: row[name])[size] for name in ("aic", "bic")}
    if as_json:
        output.print_json({"fits": rows, "best_aic": best["aic"], "best_bic": best["bic"], **extra})
        return
    lines = [
        [
            str(row[size]),
            f"{row['log_likelihood']:,.1f}",
            f"{row['log_likelihood'] / row['observations']:.4f}",
            *([f"{row['test_log_likelihood'] / row['test_observations']:.4f}"] if tests else []),
            f"{row['parameters']:,}",
            *(f"{'*' * (best[name] == row[size])}{row[name]:,.1f}" for name in best),
            f"{row['iterations']:,}",
        ]
        for row in rows
    ]
    output.print_table(
        [size, "log-likelihood", "each", *["test each"] * bool(tests), "parameters", "AIC", "BIC", "iterations"], lines
    )
    output.note("AIC and BIC are log-likelihood minus a penalty: larger is better, and * marks the best.")


def print_score(total: float, observations: int, baseline: float, described: str, as_json: bool, **counts: int) -> None:
    """A log-likelihood, for each observation and beside that of a simpler model, which is `described`."""
    each, plain = total / observations, baseline / observations
    if as_json:
        scores = {"log_likelihood": total, "per_observation": each, "baseline_per_observation": plain}
        output.print_json({**scores, "observations": observations, **counts})
        return
    rows = [(name, f"{count:,}") for name, count in {"observations": observations, **counts}.items()]
    rows += [("per observation", f"{each:.4f}"), (described, f"{plain:.4f}")]
    output.print_table(["log-likelihood", f"{total:,.4f}"], rows, left=[0])
