"""ICA's numbers, opened into their formulas. A key is (what, row, column)."""

import math

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.experiments.ica import Unmixing
from inferlab.core.latent import ica, infomax
from inferlab.tui.figures import Explanation, Key, Term, joined
from inferlab.tui.lab import Scene

At = Scene[Unmixing, int]
Parts = list[str | Term]


def product(at: At) -> Floats:
    """W A: how much of each source is in each output."""
    assert at.run.truth
    return at.run.records[at.state].unmixing @ at.run.truth.mixing


def purity(at: At) -> Floats:
    """The share of each output's power that is due to its strongest source."""
    squares = product(at) ** 2
    return np.asarray(squares.max(axis=1) / squares.sum(axis=1))


def amari(matrix: Floats) -> Explanation:
    rows, columns = ica.amari_sums(matrix)
    sums = [Term(f"stray sources in output {i}, over its main one", value) for i, value in enumerate(rows, start=1)]
    sums += [Term(f"source {j} in other outputs, over its main one", value) for j, value in enumerate(columns, start=1)]
    size = Term("sources n", len(matrix))
    return Explanation(
        "Amari distance",
        ica.amari_distance(matrix),
        "The mean size of a stray entry of W A beside the main one. It is 0 when each output is one source, in "
        "any order.",
        "(Σ rows + Σ columns) / (2 × n × (n - 1))",
        ["(", *joined(" + ", sums), ") / (2 × ", size, " × (", size, " - 1))"],
    )


def _weight(at: At, i: int, j: int) -> Explanation:
    step, name = at.run.records[at.state], f"W[{i + 1},{j + 1}]"
    value = step.unmixing[i, j]
    if update := step.update:
        y = Term(f"y[{i + 1}], the output for the pass's last sample", update.before[i] @ update.sample)
        parts: Parts = [Term(f"{name} one sample earlier", update.before[i, j]), " + "]
        parts += [Term("the rate α, in the data's units", update.rate), " × ((1 - 2/(1 + exp(-", y, "))) × "]
        parts += [Term(f"x[{j + 1}], that sample", update.sample[j]), " + "]
        parts += [Term(f"the inverse of W at [{j + 1},{i + 1}]", np.linalg.inv(update.before)[j, i]), ")"]
        meaning = "Each sample nudges W uphill. The first term quietens the outputs; the second keeps them distinct."
        return Explanation(name, value, meaning, "W[i,j] + α × ((1 - 2 g(y[i])) × x[j] + inverse(W)[j,i])", parts)
    if not step.iteration:
        start = "whitens: it makes the outputs uncorrelated and equally loud, at a random turn"
        if not at.state and at.run.mixtures.sources == at.run.mixtures.channels:
            start = "is diagonal: each output is one microphone"
        return Explanation(name, value, f"The weight of channel {j + 1} in output {i + 1}. This W {start}.")
    before = at.run.records[at.state - 1].unmixing
    colouring = at.run.mixtures.colouring
    change = (step.unmixing - before) @ colouring @ np.linalg.inv(before @ colouring)
    moves: list[Parts] = [
        [Term(f"D[{i + 1},{k + 1}]", change[i, k]), " × ", Term(f"earlier W[{k + 1},{j + 1}]", before[k, j])]
        for k in range(len(before))
    ]
    meaning = "A step adds a little of each output to the others. D is the gradient divided by the curvature."
    parts = joined(" + ", [Term(f"earlier {name}", before[i, j]), *moves])
    return Explanation(name, value, meaning, "W[i,j] + Σ_k D[i,k] × W[k,j]", parts)


def explain(at: At, key: Key) -> Explanation:
    what, i, j = key
    assert isinstance(i, int) and isinstance(j, int)
    step, truth = at.run.records[at.state], at.run.truth
    parts: Parts
    match what:
        case "W":
            return _weight(at, i, j)
        case "amari":
            return amari(product(at))
        case "WA":
            assert truth
            paths: list[Parts] = [
                [
                    Term(f"W[{i + 1},{k + 1}]", weight, ("W", i, k)),
                    " × ",
                    Term(f"A[{k + 1},{j + 1}]", truth.mixing[k, j]),
                ]
                for k, weight in enumerate(step.unmixing[i])
            ]
            meaning = f"How much of {truth.names[j]} reaches output {i + 1}, added over the microphones."
            name, formula = f"WA[{i + 1},{j + 1}]", "Σ_k W[i,k] × A[k,j]"
            return Explanation(name, product(at)[i, j], meaning, formula, joined(" + ", paths))
        case "purity":
            row = product(at)[i]
            terms = [Term(f"WA[{i + 1},{k + 1}]", value, ("WA", i, k)) for k, value in enumerate(row)]
            parts = [terms[np.abs(row).argmax()], "^2 / (", *joined(" + ", [[term, "^2"] for term in terms]), ")"]
            meaning = "The share of this output's power that comes from its strongest source."
            return Explanation(f"purity {i + 1}", purity(at)[i], meaning, "largest WA[i,j]^2 / Σ_j WA[i,j]^2", parts)
        case "gradient":
            pull = "y - tanh(y)" if step.flat[i] else "2 g(y) - 1"
            meaning = f"The gain in likelihood from adding output {j + 1} to output {i + 1}. Here ψ(y) = {pull}."
            mean = Term(f"the mean of ψ(y[{i + 1}]) × y[{j + 1}]", (i == j) - step.gradient[i, j])
            parts = [Term("I[i,j]", int(i == j)), " - ", mean]
            return Explanation(
                f"G[{i + 1},{j + 1}]", step.gradient[i, j], meaning, "I[i,j] - mean(ψ(y[i]) y[j])", parts
            )
        case "peakedness":
            value, count = at.run.mixtures.peakedness(step.unmixing)[i], Term("samples N", at.run.mixtures.samples)
            spread = Term("its spread for one Gaussian sample", infomax.GAUSSIAN_SPREAD)
            mean = Term("k, the mean of 1 - tanh²y - y tanh y", value * spread.value / math.sqrt(count.value))
            meaning = "Standard errors from a Gaussian, for y of unit variance: above 0 is peaked, and below is flat."
            parts = [mean, " × sqrt(", count, ") / ", spread]
            return Explanation(f"peakedness {i + 1}", value, meaning, "k × sqrt(N) / spread", parts)
    fits = [Term(f"the mean of log p(y[{k}])", value) for k, value in enumerate(step.log_densities, start=1)]
    parts = joined(" + ", [Term("log|det W|", at.run.mixtures.log_volume(step.unmixing)), *fits])
    meaning = "How well the outputs fit the assumed density. Without the determinant, W = 0 would fit best."
    return Explanation("log-likelihood", step.log_likelihood, meaning, "log|det W| + Σ_i mean(log p(y[i]))", parts)
