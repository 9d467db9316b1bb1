import os
from dataclasses import dataclass

import pytest

from inferlab.tui.cli import main

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does; the tests already run in parallel


@pytest.fixture(autouse=True)
def private_home(tmp_path, tmp_path_factory, monkeypatch):
    """No test reads or writes the real user's settings, or leaves files in the checkout."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))
    base = tmp_path_factory.getbasetemp()  # parallel workers have a folder each, inside that of the whole run
    monkeypatch.setenv("XDG_CACHE_HOME", str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"))
    monkeypatch.setattr("inferlab.core.experiments.hmm.latest", {})
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.chdir(tmp_path)


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        import json

        def refuse(constant):
            raise AssertionError(f"{constant} is not strict JSON")

        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=refuse)

    @property
    def error(self):
        """The one line that bad input gets."""
        assert self.status == 2, self.out
        line = self.err.splitlines()[-1]
        assert line.startswith("inferlab: ")
        return line


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command line in this process: cli("fit", "hmm", path, stdin="...")."""
    import io

    def run(*arguments, stdin=""):
        content = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))
        capsys.readouterr()
        status = main.run([str(argument) for argument in arguments])
        return Result(status, *capsys.readouterr())

    return run
