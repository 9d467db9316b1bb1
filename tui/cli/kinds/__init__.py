"""One module for each kind of model, named for it.

Each has `command`, which is `inferlab fit KIND`, and those of `score`, `decode` and `sample` that suit it. Each of
the three takes the `Saved` model, then the options of its command by name; `sample` is given the samples.
The modules that are not named for a kind hold parts of those that are.
"""

import importlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from inferlab.core.errors import InputError
from inferlab.core.io.wording import counted
from inferlab.tui.cli import output

if TYPE_CHECKING:
    from inferlab.core import em
    from inferlab.core.io.models import Saved

_CAPPED = "stopped at the cap while still improving; raise --max-iterations"


def load(verb: str, path: str) -> "tuple[Saved, Callable[..., None]]":
    """A saved model, and the function that does `verb` for its kind."""
    from inferlab.core.io import models

    saved = models.load(path)
    kind = saved.model.kind
    action: Callable[..., None] | None = getattr(importlib.import_module(f"{__name__}.{kind}"), verb, None)
    if action is None:
        raise InputError(f"{verb} does not apply to a model of kind {kind!r}; see inferlab fit {kind} --help")
    return saved, action


def _fixed(score: float, places: int = 4) -> str:
    """One wild value can give a score hundreds of digits long."""
    return f"{score:,.{places}f}" if abs(score) < 1e12 else f"{score:.4e}"


def print_fits(
    size: str,
    sizes: Sequence[int],
    fits: "Sequence[em.Fit[Any]]",
    tests: Sequence[tuple[float, int]],
    as_json: bool,
    collapse_gains: Sequence[float] = (),
    **extra: Any,
) -> None:
    """Fits of several sizes. `tests` has each one's held-out log-likelihood and number of observations, if any.

    `collapse_gains` do not count towards being the best. `extra` goes into the JSON.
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
    for row, gain in zip(rows, collapse_gains, strict=False):
        row.update(collapse_gain=gain)
    for count, fit in zip(sizes, fits, strict=True):
        capped = [] if fit.stop_reason == "converged" else [_CAPPED]
        for text in (*capped, *fit.notes):
            output.note(f"{counted(count, size.removesuffix('s'))}: {text}")
    best = {name: max(rows, key=lambda row: row[name] - row.get("collapse_gain", 0))[size] for name in ("aic", "bic")}
    for name in best:
        if (top := max(rows, key=lambda row: row[name])[size]) != best[name]:
            output.note(f"{top} {size} have the largest {name.upper()} only by collapsing, so {best[name]} is chosen.")
    if as_json:
        output.print_json({"fits": rows, "best_aic": best["aic"], "best_bic": best["bic"], **extra})
        return
    lines = [
        [
            str(row[size]),
            _fixed(row["log_likelihood"], 1),
            _fixed(row["log_likelihood"] / row["observations"]),
            *([_fixed(row["test_log_likelihood"] / row["test_observations"])] if tests else []),
            f"{row['parameters']:,}",
            *(("*" if best[name] == row[size] else "") + _fixed(row[name], 1) for name in best),
            f"{row['iterations']:,}",
        ]
        for row in rows
    ]
    scores = ["log-likelihood", "each", "test each"] if tests else ["log-likelihood", "each"]
    output.print_table([size, *scores, "parameters", "AIC", "BIC", "iterations"], lines)
    output.note("AIC and BIC are log-likelihood minus a penalty: larger is better, and * marks the best.")


def print_score(total: float, observations: int, baseline: float, described: str, as_json: bool, **counts: int) -> None:
    """A log-likelihood, for each observation and beside that of a simpler model, which is `described`."""
    each, plain = total / observations, baseline / observations
    if as_json:
        scores = {"log_likelihood": total, "per_observation": each, "baseline_per_observation": plain}
        output.print_json({**scores, "observations": observations, **counts})
        return
    rows = [(name, f"{count:,}") for name, count in {"observations": observations, **counts}.items()]
    rows += [("per observation", _fixed(each)), (described, _fixed(plain))]
    output.print_table(["log-likelihood", _fixed(total)], rows, left=[0])
