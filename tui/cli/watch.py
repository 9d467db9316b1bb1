"""inferlab watch"""

import click

from inferlab.tui.cli.main import LazyGroup

DETECTORS = {
    "cusum": ("watch_cusum", "Alarm when one column shifts, spikes or changes its spread."),
    "pca": ("watch_pca", "Alarm when a row breaks the usual relations among its columns."),
}


@click.group("watch", cls=LazyGroup, modules=DETECTORS)
def command() -> None:
    """Raise alarms on a file or a live stream."""
