"""The markov lab."""

import itertools
import re

import pytest
from support import Bench, check_explanation, running

from inferlab.core.experiments.run import Inputs
from inferlab.core.io import bundled, text
from inferlab.tui import export, labs
from inferlab.tui.session import Session


async def test_the_speech_plays_and_the_pseudocount_acts_at_once():
    async with running("markov") as app:
        await app.until(lambda: app.control and app.control.session.track.position > 1)
        assert "α = 1e-5" in app.text and "(any other)" in app.text
        assert "α = 0.0001" in await app.press(">")
        assert "Unseen pairs generated" in await app.press("2")


def test_with_no_pseudocount_every_pair_comes_from_the_speech():
    bench = Bench("markov", values={"pseudocount": 0})
    bench.session.seek(101)
    source = set(itertools.pairwise(text.words(bundled.path("text/state-of-the-union-2015.txt").read_text())))
    words = bench.session.values()["text"].split()
    assert len(words) == 101 and source.issuperset(itertools.pairwise(words))
    assert "inf" in bench.press("2")
    bench.session.set({"pseudocount": 1})
    bench.session.seek(200)
    later = bench.session.values()["text"].split()
    assert later[:101] == words and len(source.intersection(itertools.pairwise(later[100:]))) < 20


def test_simulated_sequences_lead_to_their_generator():
    bench = Bench("markov")
    assert "200 simulated sequences, strangest first" in bench.press("3")
    assert "a chain fits badly" in bench.press("4")
    assert "BIC prefers an HMM with 2 states" in bench.press("5")
    bench.session.finish()
    assert "EM has stopped" in bench.press("6")
    assert "The paths differ at" in bench.press("7")
    shown = bench.session.track.run.shown
    assert f"test sequence {shown + 2} of 30" in bench.press(".")
    assert "The true generator" in bench.press("8") and bench.session.values()["truth_gap"] < 0.05
    check_explanation(bench.session, ("emission", 1, 0))


def report(tmp_path, content, test=None, **values):
    (tmp_path / "X.dat").write_text(content)
    (tmp_path / "Xtest.dat").write_text(test or "")
    inputs = Inputs(file=(tmp_path / "X.dat",), test=(tmp_path / "Xtest.dat",) * bool(test))
    session = Session(labs.load("markov"), values, inputs)
    return session, export.markdown("", "", session.lab.report(session), "braille")


def test_a_ragged_file_and_a_test_sequence(tmp_path):
    session, shown = report(tmp_path, "1  1  1  2  2\n2  2  1\n1  2  2  2\n", "1 1 2 2 2 2\n", preset="syllabus")
    assert session.values("chain")["chain_counts"].tolist() == [[2, 2], [1, 4]]
    assert "Test sequence 1 of 1" in shown and "the truth is unknown" in shown and "simulated sequence" not in shown


@pytest.mark.parametrize("content", ["1 1 1 1\n1 1 1\n", "a b ? a b\nb ? ? a\nb a a c\n", "1 2\n2 1\n1 1\n"])
def test_degenerate_files_give_a_whole_report(tmp_path, content):
    shown = report(tmp_path, content, orders="1,2", restarts=1)[1]
    assert "The true generator" in shown and " nan" not in shown


def test_prose_trains_the_speech_alone(tmp_path):
    path = tmp_path / "own.txt"
    path.write_text("The cat sat on the mat. The dog sat on the cat, and the cat ran off.")
    bench = Bench("markov", inputs=Inputs(file=(path,)))
    assert bench.session.values()["commonest"] == "the" and "from a text of 17" in bench.text
    assert "simulated sequences" in bench.press("3")


def test_each_generated_pair_is_found_in_the_real_text():
    bench = Bench("markov", size=(120, 36), values={"pseudocount": 0}, step=15)
    words = text.words(bundled.path("text/state-of-the-union-2015.txt").read_text())
    pairs, source = list(itertools.pairwise(words)), " ".join(words)
    lines = re.findall(r"(\d+)× (.*?) *│", bench.text)
    made = list(itertools.pairwise(bench.session.values()["text"].split()))
    for (count, line), pair in zip(lines, made, strict=True):
        assert int(count) == pairs.count(pair) and " ".join(pair) in line and line.strip() in source
    bench.session.seek(40)
    before = bench.text.splitlines()[15:-1]
    assert sum(old != new for old, new in zip(before, bench.press("n").splitlines()[15:-1], strict=True)) == 2


def test_a_large_screen_counts_what_follows_each_pair_and_decodes_every_test():
    bench = Bench("markov", size=(120, 36), view="misfit")
    run = bench.session.finish().run
    after = [seen[t + 2] for seen in run.data for t in range(len(seen) - 2) if seen[t : t + 2] == ["2", "1"]]
    assert re.search(rf"1 after 21, data +{after.count('1') / len(after):.3f}", bench.text)
    assert "How surprising they are" in bench.press("3")
    rows = re.findall(r"[12]{25} +([AB]{25}) +([ABab]{25}) +(\d+)", bench.press("8"))
    assert len(rows) > 20
    for true, decoded, wrong in rows:
        assert (
            sum(a != b for a, b in zip(true, decoded.upper(), strict=True))
            == int(wrong)
            == sum(map(str.islower, decoded))
        )
