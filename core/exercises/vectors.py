"""Exercises on rows of numbers: Gaussians and their mixtures, logistic regression, PCA and ICA."""

from collections.abc import Callable

import numpy as np

from inferlab.core.arrays import Array
from inferlab.core.exercises.judge import Case, Exercise, Index, Mistake, Solutions, shown, summed


def _cases(make: Callable[[np.random.Generator, Array, int], Case], widest: int = 6) -> Callable[[], dict[str, Case]]:
    """Three sizes of data, each made into a case by `make(random, x, groups)`."""

    def cases() -> dict[str, Case]:
        made = {}
        for rows, width, groups in ((4, 2, 2), (30, 4, 3), (500, widest, 4)):
            random = np.random.default_rng(rows)
            made[f"{rows} rows of {width}"] = make(random, np.round(random.normal(1, 1.5, (rows, width)), 1), groups)
        return made

    return cases


def _softmax(logs: Array) -> Array:
    return np.asarray(np.exp(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True)))


def _weighted(random: np.random.Generator, x: Array, groups: int) -> Case:
    return Case(x=x, responsibilities=random.multinomial(10, np.full(groups, 1 / groups), len(x)) / 10)


def _moments(c: Case, centred: bool = True, totals: Array | None = None) -> list[Array]:
    """Weighted means (K, D) and covariances (K, D, D)."""
    shares = c.responsibilities / (c.responsibilities.sum(axis=0) if totals is None else totals)
    means = shares.T @ c.x
    gaps = c.x[:, None] - means * centred
    return [means, np.einsum("nk,nkd,nke->kde", shares, gaps, gaps)]


def _moment_working(c: Case, convention: str, output: str, index: Index) -> str:
    k, weights = index[0], c.responsibilities[:, index[0]]
    total = shown(weights.sum())
    if output == "weights":
        return f"Σ_n responsibilities[n, {k}] / N\n= ({summed(map(shown, weights))}) / {len(weights)}"
    if output == "means":
        terms = summed(f"{shown(r)} × {shown(x)}" for r, x in zip(weights, c.x[:, index[1]], strict=True))
        return f"Σ_n r[n] × x[n, {index[1]}] / Σ_n r[n], with r = responsibilities[:, {k}]\n= ({terms}) / {total}"
    d, e, gaps = index[1], index[-1], c.x - _moments(c)[0][k]
    terms = summed(f"{shown(r)} × {shown(gap[d])} × {shown(gap[e])}" for r, gap in zip(weights, gaps, strict=True))
    formula, filled = (
        f"Σ_n r[n] × (x[n, {d}] - means[{k}, {d}]) × (x[n, {e}] - means[{k}, {e}]) / Σ_n r[n]",
        f"({terms}) / {total}",
    )
    return f"max({formula}, floor)\n= max({filled}, {c.floor:g})" if output == "variances" else f"{formula}\n= {filled}"


def _floored(c: Case, apply: Callable[[Array, float], Array] = np.maximum, shares: bool = True) -> Solutions:
    means, covariances = _moments(c)
    weights = c.responsibilities.sum(axis=0) / (len(c.x) if shares else 1)
    return {"": [weights, means, apply(np.diagonal(covariances, axis1=1, axis2=2), c.floor)]}


def _with_floor(random: np.random.Generator, x: Array, groups: int) -> Case:
    x[:, 0] = 1 + x[:, 0] / 100  # a column that hardly varies, as at the edge of an image
    return _weighted(random, x, groups).but(floor=0.1)


def _mixture(random: np.random.Generator, x: Array, groups: int) -> Case:
    shape = groups, x.shape[1]
    means, variances = np.round(random.normal(1, 0.3, shape), 1), np.round(random.uniform(1.5, 3, shape), 1)
    return Case(x=x, weights=np.arange(1, groups + 1) / np.arange(groups + 1).sum(), means=means, variances=variances)


def _joint(c: Case, constant: bool = True) -> Array:
    """(N, K) log weight × density."""
    squares = (c.x[:, None] - c.means) ** 2 / c.variances + np.log(2 * np.pi * c.variances) * constant
    return np.asarray(np.log(c.weights) - squares.sum(axis=2) / 2)


def _responsibility_working(c: Case, convention: str, output: str, index: Index) -> str:
    n, k = index
    terms = [f"{shown(w)} × exp{shown(joint - np.log(w))}" for w, joint in zip(c.weights, _joint(c)[n], strict=True)]
    return (
        f"weights[{k}] × density(x[{n}] | {k}) / Σ_j weights[j] × density(x[{n}] | j)\n= {terms[k]} / ({summed(terms)})"
    )


def _classifier(random: np.random.Generator, x: Array, groups: int) -> Case:
    weights = np.round(random.normal(size=(groups, x.shape[1])), 1) * (300 if len(x) > 100 else 1)
    return Case(weights=weights, x=x, labels=random.integers(groups, size=len(x)), penalty=0.1)


def _residuals(c: Case) -> Array:
    return np.asarray(_softmax(c.x @ c.weights.T) - np.eye(len(c.weights))[c.labels])


def _logistic(c: Case, data: float = 1, penalty: float = 1) -> Solutions:
    return {"": [data * _residuals(c).T @ c.x / len(c.x) + penalty * c.penalty * c.weights]}


def _logistic_working(c: Case, convention: str, output: str, index: Index) -> str:
    k, d = index
    terms = summed(f"{shown(r)} × {shown(x)}" for r, x in zip(_residuals(c)[:, k], c.x[:, d], strict=True))
    return (
        f"Σ_n (P({k} | x[n]) - [labels[n] = {k}]) × x[n, {d}] / N + penalty × weights[{k}, {d}]\n"
        f"= ({terms}) / {len(c.x)} + {c.penalty:g} × {shown(c.weights[index])}"
    )


def _subspace(random: np.random.Generator, x: Array, groups: int) -> Case:
    directions = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)[2]
    return Case(x=x, mean=x.mean(axis=0), components=directions[: groups - 1].T.copy())


def _left_over(c: Case) -> Array:
    centred = c.x - c.mean
    return np.asarray(centred - centred @ c.components @ c.components.T)


def _scores(c: Case) -> Array:
    return np.asarray((_left_over(c) ** 2).sum(axis=1))


def _unmixing(random: np.random.Generator, x: Array, groups: int) -> Case:
    return Case(unmixing=np.eye(x.shape[1]) + np.round(random.uniform(-0.4, 0.4, (x.shape[1],) * 2), 2), x=x)


def _pull(c: Case) -> Array:
    """1 - 2 g(Wx) for each row, with g the logistic function."""
    return np.asarray(-np.tanh(c.x @ c.unmixing.T / 2))


def _ica(c: Case, sign: int = 1, volume: Callable[[Array], Array] = lambda w: np.linalg.inv(w).T) -> Solutions:
    mean = sign * _pull(c).T @ c.x / len(c.x) + volume(c.unmixing)
    return {"mean over rows": [mean], "sum over rows": [mean * len(c.x)]}


def _ica_working(c: Case, convention: str, output: str, index: Index) -> str:
    i, j = index
    terms = summed(f"{shown(p)} × {shown(x)}" for p, x in zip(_pull(c)[:, i], c.x[:, j], strict=True))
    return (
        f"Σ_n (1 - 2 g(unmixing[{i}] · x[n])) × x[n, {j}] / N + inverse(unmixing)[{j}, "
        f"{i}]{', times N' * convention.startswith('sum')}\n"
        f"= ({terms}) / {len(c.x)} + {shown(np.linalg.inv(c.unmixing)[j, i])}"
    )


EXERCISES = (
    Exercise(
        "gaussian-m-step",
        "Weighted means and covariances",
        ["means", "covariances"],
        _cases(_weighted),
        lambda c: {"": _moments(c)},
        _moment_working,
        [
            Mistake(
                "the wrong divisor",
                "Divide by the state's total responsibility, not by N.",
                lambda c: {"": _moments(c, totals=np.array(len(c.x)))},
            ),
            Mistake(
                "a missing normalisation",
                "Divide by the state's total responsibility.",
                lambda c: {"": _moments(c, totals=np.array(1))},
            ),
            Mistake(
                "no centring",
                "Subtract the state's new mean before you multiply.",
                lambda c: {"": _moments(c, centred=False)},
            ),
        ],
    ),
    Exercise(
        "mixture-e-step",
        "Responsibilities in a diagonal mixture",
        ["responsibilities"],
        _cases(_mixture, widest=500),
        lambda c: {"": [_softmax(_joint(c))]},
        _responsibility_working,
        [
            Mistake("a missing normalisation", "Divide each row by its sum.", lambda c: {"": [np.exp(_joint(c))]}),
            Mistake(
                "dropped weights",
                "Multiply each density by its component's weight.",
                lambda c: {"": [_softmax(_joint(c) - np.log(c.weights))]},
            ),
            Mistake(
                "a dropped constant",
                "1 / sqrt(2π variance) differs between components, so it does not cancel.",
                lambda c: {"": [_softmax(_joint(c, constant=False))]},
            ),
            Mistake(
                "variances as deviations",
                "These are variances already: do not square them.",
                lambda c: {"": [_softmax(_joint(c.but(variances=c.variances**2)))]},
            ),
        ],
        underflow=(
            "A product of hundreds of densities is too small for a float. Add logs, and subtract each row's largest."
        ),
    ),
    Exercise(
        "floored-m-step",
        "A diagonal mixture's M step, with a variance floor",
        ["weights", "means", "variances"],
        _cases(_with_floor),
        _floored,
        _moment_working,
        [
            Mistake(
                "a floor that is added",
                "Take max(variance, floor). Adding it is another algorithm, which can lower the likelihood.",
                lambda c: _floored(c, np.add),
            ),
            Mistake("a dropped floor", "Take max(variance, floor).", lambda c: _floored(c.but(floor=0))),
            Mistake("a missing normalisation", "The weights must sum to 1.", lambda c: _floored(c, shares=False)),
        ],
    ),
    Exercise(
        "logistic-gradient",
        "The gradient of multinomial logistic regression",
        ["gradient"],
        _cases(_classifier, widest=20),
        _logistic,
        _logistic_working,
        [
            Mistake(
                "a sign",
                "The objective is the negative log-likelihood: predicted minus observed, plus the penalty.",
                lambda c: {
                    "data": _logistic(c, data=-1)[""],
                    "both": _logistic(c, -1, -1)[""],
                    "penalty": _logistic(c, 1, -1)[""],
                },
            ),
            Mistake("a dropped penalty", "Add penalty × weights.", lambda c: _logistic(c, penalty=0)),
            Mistake("a missing normalisation", "Divide the data term by N.", lambda c: _logistic(c, data=len(c.x))),
        ],
        indices=["labels"],
        underflow="exp of a large score overflows. Subtract each row's largest score first.",
    ),
    Exercise(
        "pca-residual",
        "Each row's squared distance from a subspace",
        ["scores"],
        _cases(_subspace),
        lambda c: {"": [_scores(c)]},
        lambda c, convention, output, index: (
            f"the squared length of r = (x[{index[0]}] - mean) (I - components componentsᵀ)\n= "
            f"{summed(f'{shown(r)}²' for r in _left_over(c)[index])}"
        ),
        [
            Mistake(
                "no centring",
                "The components describe the data about its mean: subtract that first.",
                lambda c: {"": [_scores(c.but(mean=0))]},
            ),
            Mistake("a square root", "The score is the squared distance.", lambda c: {"": [np.sqrt(_scores(c))]}),
            Mistake(
                "the projection",
                "That is the part inside the subspace. The score is what is left over.",
                lambda c: {"": [(((c.x - c.mean) @ c.components) ** 2).sum(axis=1)]},
            ),
        ],
    ),
    Exercise(
        "ica-gradient",
        "The Bell-Sejnowski gradient",
        ["gradient"],
        _cases(_unmixing),
        _ica,
        _ica_working,
        [
            Mistake(
                "a transposed matrix",
                "The gradient of log |det W| is the transpose of W's inverse.",
                lambda c: _ica(c, volume=np.linalg.inv),
            ),
            Mistake(
                "a dropped determinant",
                "Without the term from log |det W|, W shrinks to zero.",
                lambda c: _ica(c, volume=np.zeros_like),
            ),
            Mistake("a sign", "The derivative of log g'(s) is 1 - 2 g(s).", lambda c: _ica(c, sign=-1)),
        ],
    ),
)
