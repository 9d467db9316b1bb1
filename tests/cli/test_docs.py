"""The examples in the README and the manual run, and their links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from support import ROOT

from inferlab.tui.cli import launch
from inferlab.tui.lessons import content

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def beside_the_data(private_home):
    Path("data").symlink_to(ROOT / "data")


def blocks(page, languages):
    return re.findall(rf"^```(?:{languages})\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@each_page
def test_python(page):
    namespace = {}
    for block in blocks(page, "python"):
        exec(block, namespace)


@each_page
def test_commands(page, cli, monkeypatch):
    """A command on the reader's own files must get as far as missing them. Any other must succeed."""
    monkeypatch.setattr(launch, "run", lambda *_: None)
    for block in blocks(page, "sh|console"):
        for name, lines in re.findall(r"^\$ cat (\S+)\n([^$]*)", block, re.MULTILINE):
            Path(name).write_text(lines)
        pattern = r"^(?:\$ )?(?:(.*) \| )?(?:uv run )?inferlab (.*?)(?: +[>|#] .*)?$"
        for piped, line in re.findall(pattern, block.replace("\\\n", ""), re.MULTILINE):
            words = [word for word in shlex.split(line) if word not in ("--watch", "--follow")]
            result = cli(*words, stdin=shlex.split(piped)[1] if piped.startswith("echo") else "")
            lacks_input = re.search("No such file|standard input", result.err) and not re.search(
                r"read data/", result.err
            )
            assert result.status == 0 or (result.status == 2 and lacks_input) or "not written yet" in result.out, (
                line,
                result.err,
            )


@each_page
def test_links(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_example_files(cli):
    Path("lesson.toml").write_text(blocks(ROOT / "docs/lessons.md", "toml")[0])
    assert [step.id for step in content.load(Path("lesson.toml")).step] == ["predict", "check"]
    Path("model.json").write_text(blocks(ROOT / "docs/hmm.md", "json")[0])
    assert "-3.3725" in cli("score", "model.json", stdin="yes yes no yes yes").out
