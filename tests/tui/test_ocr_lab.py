"""The ocr lab, and the known answers on its data."""

import numpy as np
import pytest
from scipy.io import savemat
from support import Bench, check_explanation, running, validation

from inferlab.core.errors import InputError
from inferlab.core.experiments.run import Inputs
from inferlab.core.io import handwriting
from inferlab.tui import labs
from inferlab.tui.session import Session


def finished(view, **values):
    bench = Bench("ocr", values=values)
    bench.control.show(view)
    bench.session.finish()
    return bench


def test_known_answers():
    values = finished("words").session.values()
    accuracy = {name: round(100 * share, 2) for name, share in values["letter_accuracy"].items()}
    # 70.56 is also what scikit-learn gives at tol=1e-8. Its default tolerance stops early, at 70.65.
    assert accuracy == {"naive Bayes": 60.75, "HMM": 70.11, "logistic": 70.56, "CRF": 82.44}
    assert values["objective"]["CRF"] == pytest.approx(0.55139, abs=5e-6)
    assert finished("words", penalty=1e-3).session.values()["objective"]["CRF"] == pytest.approx(0.91651, abs=5e-6)


def test_the_course_file_holds_the_bundled_words():
    for theirs, ours in zip(handwriting.read(validation("ocr_data.mat")), handwriting.load(), strict=True):
        assert all(
            np.array_equal(getattr(theirs, part), getattr(ours, part)) for part in ("pixels", "letters", "lengths")
        )


async def test_the_words_are_drawn_and_read_as_training_plays():
    async with running("ocr") as app:
        await app.until("mbraces")
        assert "█" in app.text and "60.75%" in app.text
        await app.until(lambda: app.control.session.track.position > 0)
        assert "olcanic" in await app.press(".")
        assert "exp(pixels + left + right - total)" in await app.press("enter")


def test_every_reading_opens_down_to_its_pixels():
    session = finished("words").session
    for name in ("naive Bayes", "HMM", "logistic", "CRF"):
        for t in (0, 3, 6):
            check_explanation(session, ("belief", name, 24, t, 1))


def test_training_and_confusions():
    bench = finished("training")
    assert "0.55139" in bench.text and "converged" in bench.text
    assert "i as l" in bench.press("3")
    assert "naive Bayes: wrong readings" in bench.press("m")


def test_browsing_what_context_changed():
    bench = finished("context")
    assert "Rescued by context: 154" in bench.text and ": uizzically" in bench.text
    bench.session.focus("rescued")
    assert ": ommanding" in bench.press("down")
    assert ": enu" in bench.press("tab")
    assert "The HMM gets 84 words" in bench.press("m")


def test_smoothing():
    bench = finished("tuning")
    assert "★71.70" in bench.text and "70.11" in bench.text and "★82.44" in bench.text
    assert "P(pixel lit | b)" in bench.press("6", ".") and "logistic: each pixel" in bench.press("m")
    assert "HMM transitions, α = 0" in bench.press("7") and "u follows q with chance 1.00" in bench.session.caption()
    assert "α = 1" in bench.press(">") and "λ = 0.001" in bench.text


def small_file(path, **changes):
    """Twelve words over a and b to train on. The second test word lights a pixel that no training letter does."""
    pixels = np.eye(64)[[0, 1] * 12]
    train = {"letter": [1, 2] * 12, "pixels": pixels, "wordidx": np.empty(12, dtype=object)}
    train["wordidx"][:] = [np.array([2 * k + 1, 2 * k + 2]) for k in range(12)]
    test = {"letter": [1, 2, 1], "pixels": np.eye(64)[[0, 1, 5]], "wordidx": np.array([[1, 2], [3]], dtype=object)}
    savemat(path, {"trainset": train | changes, "testset": test})
    return Inputs(file=(path,))


@pytest.mark.parametrize("preset", ["default", "syllabus"])
def test_impossible_words_count_as_wrong(tmp_path, preset):
    values = {"preset": preset, "pseudocount": 0, "bias": True, "word": 2, "penalties": "1e-4,0.1"}
    session = Session(labs.load("ocr"), values, small_file(tmp_path / "small.mat"))
    sections = {section.title: section for section in session.lab.report(session)}
    assert session.values()["letter_accuracy"]["HMM"] == session.values()["letter_accuracy"]["naive Bayes"] == 2 / 3
    assert "finds 1 test word impossible" in sections["Accuracy against smoothing"].text


def test_a_file_in_another_layout_is_refused(tmp_path):
    with pytest.raises(InputError, match="64 columns of 0 and 1"):
        Session(labs.load("ocr"), inputs=small_file(tmp_path / "grey.mat", pixels=np.full((24, 64), 0.5))).finish()
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="use inferlab fit crf"):
        Session(labs.load("ocr"), inputs=Inputs(file=(tmp_path / "table.csv",))).finish()


def test_a_large_screen_gives_the_reasons_and_the_misread_letters():
    bench = Bench("ocr", size=(120, 36))
    bench.session.finish()
    assert "Why: the logs that CRF adds" in bench.text
    sums = [bench.figure("reasons").cell(row, 4).value for row in range(3)]
    beliefs = [bench.figure("belief").cell(row).value for row in range(3)]
    assert np.diff(sums) == pytest.approx(np.diff(np.log(beliefs)))
    assert "i read as l: 31" in bench.press("3") and "█" in bench.text
    assert "l read as i: 22" in bench.press("tab", "down")
