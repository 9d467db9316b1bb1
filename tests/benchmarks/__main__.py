"""uv run --group bench python tests/benchmarks [NAME ...]: time inferlab beside its peers, and print Markdown."""

import importlib
import os
import sys
from pathlib import Path

# Both sides get the processor's own BLAS kernels, on one thread.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
sys.path.append(str(Path(__file__).parent.parent))


def shown(value, unit):
    if unit != "s":
        return f"{value:,.4g} {unit}"
    return (
        f"{value:.3g} s" if value >= 0.9995 else f"{value * 1e3:.3g} ms" if value >= 1e-3 else f"{value * 1e6:.3g} µs"
    )


def main():
    names = sys.argv[1:] or sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*"))
    print("| Work | inferlab | Peer | Its time | Ratio | Target |\n|---|--:|---|--:|--:|---|")
    missed = 0
    for name in names:
        for row in importlib.import_module(f"bench_{name}").rows():
            alone = row.theirs is None
            theirs, ratio = ("", "") if alone else (shown(row.theirs, row.unit), f"{row.theirs / row.ours:.1f}x")
            target = "" if row.target is None else shown(row.target, row.unit) if alone else f"{row.target:g}x"
            missed += not row.met
            cells = row.work, shown(row.ours, row.unit), row.peer, theirs, ratio, target + " **missed**" * (not row.met)
            print(f"| {' | '.join(cells)} |", flush=True)
    return int(missed > 0)


sys.exit(main())
