"""The hmm, messages and denoise labs: keys in, screens out."""

import re
from pathlib import Path

import pytest
from support import Bench, check_explanation, running

from inferlab.core.errors import InputError
from inferlab.core.experiments.run import Inputs
from inferlab.core.io import bundled
from inferlab.core.sequences import hmm
from inferlab.tui.figures import panes
from inferlab.tui.widgets import painting

SMALL = {"orders": "1,2,6", "restarts": 2, "tolerance": 1e-5}


def finished(bench):
    bench.session.finish()
    return bench.text


async def test_hmm_trains_by_itself_and_each_view_shows_the_result():
    async with running("hmm", values=SMALL) as app:
        await app.press("+", "+")
        shown = await app.until("Training is over")
        assert "-2.801" in shown and shown.count("converged") == 3
        assert "The 6-state model" in await app.press("2")
        assert re.search(r"The 2-state model.*\n?.*vowels", await app.press(","))
        assert "AIC picks 6 states and BIC 6" in await app.press("3")
        assert "26 = (1 - 1) + 1 × (1 - 1) + 1 × (27 - 1)" in await app.press("enter")
        assert "Best BIC: 6 states" in await app.press("4")


def test_the_hmm_lab_gives_what_the_library_gives_and_denoise_reuses_it():
    bench = Bench("hmm", values=SMALL)
    bench.session.finish()
    fits = hmm.sweep(
        bench.session.track.run.corpus.train,
        [1, 2, 6],
        restarts=2,
        tolerance=1e-5,
        alphabet="abcdefghijklmnopqrstuvwxyz_",
    )
    assert bench.session.values()["training"] == [fit.log_likelihood for fit in fits]
    assert "AIC, 6 states" in Bench("denoise").text


def test_a_symmetric_start_never_moves_and_the_last_run_stays_dimmed():
    bench = Bench("hmm", values=SMALL, step=20)
    bench.control.set({"start": "symmetric"})
    assert finished(bench).count("-2.801") == 3
    assert [series.role for series in next(panes(bench.session.layout())).figure.series].count("dim") == 3


def test_hmm_on_a_file_of_sequences():
    Path("X.dat").write_text("1 1 1 2 2 2 1 1\n" * 10)
    bench = Bench("hmm", values={"orders": "1,2"}, inputs=Inputs(file=(Path("X.dat"),)))
    assert "80 symbols in 10 sequences" in bench.text and "2 models to 64 symbols" in bench.text


def test_messages_fills_cells_and_columns_both_ways():
    bench = Bench("messages")
    assert "0.45" in bench.text and "0.3105" not in bench.text
    assert "0.3105" in bench.press("n", "n")
    assert "0.3105 = (0.45 × 0.7 + 0.1 × 0.3) × 0.9" in bench.press("enter")
    assert "α[2,rain] › A[rain,rain] = 0.7" in bench.press("right", "enter")
    assert "0.3105" not in bench.press("escape", "escape", "b")
    assert "-3.3725" in bench.press("c", "c", "c", "c")
    assert "0.8834" in bench.press("x") and "-1.17" in bench.press("x")
    assert re.search(r"rain .* 0\.69 +1 ", bench.press("x", "2", "c", "c"))
    assert re.search(r"0\.8673 +0\.8204 +0\.3075", bench.press("3", "c", "c", "c"))
    assert re.search(r"rain→rain +0\.7491", bench.press("4"))


def test_messages_marks_where_the_two_decodings_differ():
    bench = Bench("messages", view="viterbi")
    assert "≠" not in finished(bench)
    assert "≠ rain" in bench.press("p") and "differ (≠) at step 3" in bench.text


def test_messages_update_can_be_adopted_and_probabilities_edited():
    bench = Bench("messages", view="update")
    assert "from -3.3725 to -2.4584" in finished(bench)
    assert "from -2.4584" in bench.press("u")
    bench = Bench("messages")
    with pytest.raises(InputError, match="put the cursor on a probability"):
        bench.press(">")
    assert "0.495" in bench.press("tab", ">") and bench.session.settings.start == "0.55 0.45"


def test_messages_checks():
    shown = finished(Bench("messages", view="checks"))
    assert "0/0" in shown and shown.count("0.858892463") == 3 and shown.count("-3.37250204433") == 2


@pytest.mark.parametrize("scale", ["raw", "normalised", "log"])
def test_every_cell_of_messages_explains_itself(scale):
    values = {"observations": "yes ? no yes", "transition": "0.7 0.3; 0 1", "start": "1 0", "scale": scale}
    bench, count = Bench("messages", values=values), 0
    for view in bench.session.lab.views[:6]:
        bench.session.show(view.name)
        bench.session.finish()
        for pane in panes(bench.session.layout()):
            rows, columns = painting.shape(pane.figure)
            for key in filter(
                None, (painting.key_at(pane.figure, (r, c)) for r in range(rows) for c in range(columns))
            ):
                count += bool(check_explanation(bench.session, key, depth=1).parts)
    assert count > 70


def test_messages_on_a_saved_model_and_a_long_text():
    text = bundled.alice_chapters()[0]
    Path("text.txt").write_text(text)
    hmm.fit("the_quick_brown_fox_jumps_over_the_lazy_dog", 3).model.save("model.json")
    bench = Bench("messages", inputs=Inputs(file=(Path("text.txt"),), model=(Path("model.json"),)), view="posterior")
    assert "t=10755" in finished(bench)
    assert "α'[t,i]" in bench.press("enter")  # raw messages have underflowed


def test_denoise_streams_scores_and_retunes():
    bench = Bench("denoise", step=200)
    assert "cried alice she was so much surprised" in bench.text and "received as *" in bench.text
    assert "P(y | z) = Σ_x B[x,y] × γ[t,x]" in bench.press("m", "enter")
    assert bench.session.values()["overall"]["context"] == pytest.approx(0.861, abs=1e-3)  # known before the end
    bench.press("escape", "2")
    assert re.search(r"context +86\.\d%", finished(bench)) and re.search(r"always _ +21\.6%", bench.text)
    before = bench.session.values()
    assert "35% of the letters are erased" in bench.press(">", ">", ">", "1")
    after = bench.session.values()
    assert after["scored"] > 1.6 * before["scored"] and after["accuracy"]["context"] < before["accuracy"]["context"]
    assert "Restored by: one state" in bench.press("3")
    bench.control.set({"rate": 0.1, "channel": "substitute"})
    assert re.search(r"unchanged +(89|90)\.\d%", bench.press("2")) and re.search(r"context +9[5-9]\.\d%", bench.text)
    check_explanation(bench.session, ("letter", "AIC", 5, 3))


def test_denoise_on_a_file_that_has_its_own_gaps():
    Path("gaps.txt").write_text("The Qu*en of He*rts.")
    shown = finished(Bench("denoise", inputs=Inputs(file=(Path("gaps.txt"),))))
    assert "the queen of hearts" in shown and "no truth" in shown


async def test_typing_is_restored_at_each_key():
    async with running("denoise", view="type") as app:
        await app.press("t", "ctrl+u")
        await app.type("[b]The qu*en")
        await app.until("[b]The queen")
        await app.type(" of h*arts")
        assert "Gap 2 of 2" in await app.until("[b]The queen of hearts")


def test_a_long_file_is_cut_and_too_much_work_is_refused(monkeypatch):
    monkeypatch.setattr("inferlab.core.experiments.hmm.MOST_SYMBOLS", 50)
    Path("sky.csv").write_text("sky\n" + "sun\nrain\nrain\n" * 40)
    run = Bench("hmm", inputs=Inputs(file=(Path("sky.csv"),))).session.track.run
    assert run.problem.observations == 50 and "cut to 50 symbols" in run.notes[-1]
    monkeypatch.setattr("inferlab.core.experiments.hmm.MOST_SYMBOLS", 10**6)
    with pytest.raises(ValueError, match="too much to train live"):
        Bench("hmm").session.set({"orders": "90,100", "restarts": 20})
