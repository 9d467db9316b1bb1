"""The two compiled loops behind `moments`, over the products z[first[p]] × z[second[p]] of the rows of a block z.

Each is a matrix product, but a thin one: BLAS would spend longer writing out and packing the products than using them.
Here a product is formed in a register and serves four states. If the states run out, the last is done again.
Arrays come from `compiled.scratch`, with one column for each observation.
"""

import numpy as np

from inferlab.core.arrays import Floats, Ints
from inferlab.core.compiled import LANES, add, kernel, load, multiply, splat, store, total

_STRETCH = 32 * LANES  # columns that stay in the nearest cache while every product is summed over them


@kernel
def evaluate(z: Floats, first: Ints, second: Ints, coefficients: Floats, out: Floats) -> None:
    """out[k, t] = Σ_p coefficients[k, p] × z[first[p], t] × z[second[p], t]."""
    last = len(out) - 1
    for k0 in range(0, len(out), 4):
        k1, k2, k3 = min(k0 + 1, last), min(k0 + 2, last), min(k0 + 3, last)
        for t in range(0, z.shape[1], LANES):
            a = b = c = d = splat(0.0)
            for p in range(len(first)):
                product = multiply(load(z, first[p], t), load(z, second[p], t))
                a = add(a, multiply(product, splat(coefficients[np.uintp(k0), p])))
                b = add(b, multiply(product, splat(coefficients[np.uintp(k1), p])))
                c = add(c, multiply(product, splat(coefficients[np.uintp(k2), p])))
                d = add(d, multiply(product, splat(coefficients[np.uintp(k3), p])))
            store(out, k0, t, a)
            store(out, k1, t, b)
            store(out, k2, t, c)
            store(out, k3, t, d)


@kernel
def accumulate(z: Floats, first: Ints, second: Ints, weights: Floats, sums: Floats) -> None:
    """sums[p, k] += Σ_t weights[k, t] × z[first[p], t] × z[second[p], t]. `sums` has three spare columns."""
    last = len(weights) - 1
    for begin in range(0, z.shape[1], _STRETCH):
        for k0 in range(0, len(weights), 4):
            k1, k2, k3 = min(k0 + 1, last), min(k0 + 2, last), min(k0 + 3, last)
            for p in range(len(first)):
                a = b = c = d = splat(0.0)
                for t in range(begin, min(begin + _STRETCH, z.shape[1]), LANES):
                    product = multiply(load(z, first[p], t), load(z, second[p], t))
                    a = add(a, multiply(product, load(weights, k0, t)))
                    b = add(b, multiply(product, load(weights, k1, t)))
                    c = add(c, multiply(product, load(weights, k2, t)))
                    d = add(d, multiply(product, load(weights, k3, t)))
                sums[p, np.uintp(k0)] += total(a)
                sums[p, np.uintp(k0 + 1)] += total(b)
                sums[p, np.uintp(k0 + 2)] += total(c)
                sums[p, np.uintp(k0 + 3)] += total(d)
