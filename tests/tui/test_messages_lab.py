"""The messages lab: keys in, screens out."""

import re
from pathlib import Path

import pytest
from support import Bench, check_explanation

from inferlab.core.errors import InputError
from inferlab.core.experiments.run import Inputs
from inferlab.core.io import bundled
from inferlab.core.sequences import hmm
from inferlab.tui.figures import panes
from inferlab.tui.widgets import painting


def finished(bench):
    bench.session.finish()
    return bench.text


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


def test_the_trellis_picture_labels_the_edges_that_feed_the_cursor():
    bench = Bench("messages", size=(120, 36), glyphs="ascii")
    assert "π is 0.5; multiply it by B" in bench.text and "yes ×0.9" in bench.text
    assert re.search(r"rain +0\.45 ━+ ×0\.7 ━+ 0\.3105", bench.press("n", "n")) and "×0.3" in bench.text
    assert "yes ×0.2" in bench.press("down")
    assert "×0.7×0.9" in bench.press("2", "n", "n") and "×0.3×0.2" in bench.text
    assert re.search(r"γ 0\.87 ━+ 0\.75 ━+ γ 0\.82", bench.press("4"))
    bench.press("5")
    assert re.search(r"★0\.45 ━+ ★0\.283 ─+ 0\.0198 +★0\.0184", finished(bench))


def test_the_update_view_looks_ahead_to_where_adopting_leads():
    bench = Bench("messages", size=(120, 36), view="update")
    climb = bench.session.track.run.worked.climb
    assert "log P(y) at each update" in bench.press("u", "u", "u") and climb == sorted(climb)
    assert bench.session.values()["log_likelihood"] == pytest.approx(climb[3], abs=1e-5)


def test_checks_lists_alpha_on_its_way_to_zero():
    shown = finished(Bench("messages", size=(120, 36), view="checks"))
    assert re.search(r"1,001 +8\.7e-297 +0\.897", shown) and re.search(r"2,000 +0 +0\.859", shown)


@pytest.mark.parametrize("height", range(19, 37))
def test_pictures_never_squeeze_the_grid(height):
    shown = Bench("messages", size=(80, height)).text
    assert re.search(r"P\(y\) +·", shown) and ("The trellis" in shown) == (height >= 23)
