"""Being one of many users: no right to write to the installation, and no claim on every core."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT
from terminal import Terminal

from inferlab.core import parallel

INFERLAB = str(Path(sys.executable).with_name("inferlab"))


@pytest.fixture
def read_only(tmp_path):
    """The start of a command line that runs a copy of inferlab to which it cannot write."""
    package = tmp_path / "site" / "inferlab"
    for part in ("core", "tui", "assets", "data"):
        shutil.copytree(ROOT / part, package / part, ignore=shutil.ignore_patterns("*.nb[ic]"))
    (package / "__init__.py").touch()
    subprocess.run(["chmod", "-R", "a-w", package], check=True)
    prefix = []
    if os.geteuid() == 0:  # root writes anywhere, until it gives that right up
        prefix = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
        if not shutil.which("setpriv") or subprocess.run([*prefix, "true"]).returncode:
            pytest.skip("root cannot give up its rights here")
    assert subprocess.run([*prefix, "touch", package / "core" / "new"], stderr=subprocess.DEVNULL).returncode
    yield [*prefix, "env", f"PYTHONPATH={package.parent}", f"XDG_CACHE_HOME={tmp_path}/cache", INFERLAB]
    subprocess.run(["chmod", "-R", "u+w", package], check=True)


def test_a_read_only_installation_keeps_compiled_loops_and_progress_with_the_user(read_only, tmp_path):
    with Terminal([*read_only, "learn", "messages"]) as terminal:
        terminal.wait_for("0.45")
        terminal.send("q")
        assert terminal.exit_status() == 0
        assert "messages" in json.loads(Path(terminal.home.name, "inferlab/progress.json").read_text())["lessons"]
    assert list((tmp_path / "cache").rglob("*.nbc"))


def test_it_works_with_nowhere_to_keep_compiled_loops(read_only, tmp_path):
    (tmp_path / "cache").mkdir(mode=0o500)
    result = subprocess.run([*read_only, "query", "asia", "--json"], capture_output=True, text=True)
    assert json.loads(result.stdout)["marginals"]["smoke"]["yes"] == pytest.approx(0.5)
    assert not list((tmp_path / "cache").iterdir())


def test_a_big_machine_gets_four_threads_unless_asked(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert (parallel.threads(), parallel.threads(32)) == (4, 32)


def test_a_command_starts_no_threads_for_blas(monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS")
    script = """
import os, threadpoolctl
from inferlab.tui.cli import main
os._exit = lambda _: print({pool["num_threads"] for pool in threadpoolctl.threadpool_info()})
main.main()
"""
    result = subprocess.run([sys.executable, "-c", script, "report", "pca"], capture_output=True, text=True)
    assert result.stdout.endswith("{1}\n")
