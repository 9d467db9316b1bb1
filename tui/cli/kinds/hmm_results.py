"""Results of an HMM that look the same for tables and for files of symbols."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from inferlab.core.arrays import Array, Floats, Ints, log
from inferlab.core.sequences.hmm import HMM
from inferlab.tui.cli import output
from inferlab.tui.cli.kinds import tabular


def unordered(model: HMM, data: Array) -> float:
    """The log-likelihood of encoded steps if each took its state afresh from the long-run shares."""
    table, rows = model.emission.evidence(data)
    alone = np.logaddexp.reduce(table + log(model.stationary()), axis=1)
    return float((alone if rows is None else alone[rows]).sum())


def print_sequences(names: Sequence[Any], steps: Ints, totals: Floats, as_json: bool) -> None:
    columns = {"sequence": names, "steps": steps, "log_likelihood": totals, "per_step": totals / steps}
    output.print_rows([columns], as_json)


def states_found(model: HMM, path: Ints, probabilities: Floats | None) -> dict[str, Any]:
    return tabular.decoded("state", model.state_names or range(model.states), path, probabilities)
