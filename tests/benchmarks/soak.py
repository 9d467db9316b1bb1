"""uv run python tests/benchmarks/soak.py [MINUTES]: every streaming lab plays flat out, and its memory is watched.

A run that ends is restarted. The labs run at the same time, so each gets a share of the cores.
"""

import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

sys.path.append(str(Path(__file__).parent.parent))
from terminal import Terminal

STREAMS = ("denoise", "markov", "cusum", "sprt", "anomaly", "cartpole", "arcade", "pendulum")
INFERLAB = str(Path(sys.executable).with_name("inferlab"))


def main(minutes):
    with ExitStack() as stack:
        terminals = {name: stack.enter_context(Terminal([INFERLAB, "open", name])) for name in STREAMS}
        for terminal in terminals.values():
            terminal.read(300, until="? help")
            terminal.send("+" * 8)
        memory, began = {name: [] for name in STREAMS}, time.monotonic()
        while time.monotonic() - began < 60 * minutes:
            for name, terminal in terminals.items():
                terminal.output = b""
                shown = terminal.plain(terminal.read(0.1))
                assert terminal.open and b"failed inside" not in shown, name
                terminal.send("r" * (b"done" in shown or b"estart" in shown))
                memory[name].append(psutil.Process(terminal.process.pid).memory_info().rss / 2**20)
    print("| Lab | Peak MB in each fifth of the time |\n|---|---|")
    for name, sizes in memory.items():
        fifth = len(sizes) // 5
        print(f"| `{name}` | {', '.join(f'{max(sizes[k * fifth : (k + 1) * fifth]):.0f}' for k in range(5))} |")


main(float(sys.argv[1]) if len(sys.argv) > 1 else 10)
