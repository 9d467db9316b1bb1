import pytest
from support import Bench, check_explanation, running

from inferlab.core.errors import InputError
from inferlab.core.experiments.run import Inputs
from inferlab.core.io import bundled


async def test_picking_a_variable_fills_in_edges_and_can_be_undone():
    async with running("elimination") as app:
        before = await app.press("home", "l", "l")
        shown = await app.press("x")
        assert "X3 took a table of 16 entries" in shown and "3 fill-in edges" in shown
        assert "✗X3" in shown and "8  X2 X4 O3" in shown and shown.count("•") > before.count("•")
        assert "16 = 2 × 2 × 2 × 2" in await app.press("enter")
        assert "✗X3" not in await app.press("escape", "b")


@pytest.mark.parametrize(("keys", "reason"), [(["j"], "asked about"), (["j", "l"], "observed"), (["x"], "already")])
def test_what_cannot_be_eliminated_says_why(keys, reason):
    lab = Bench("elimination")
    lab.press("home", *keys)
    with pytest.raises(InputError, match=reason):
        lab.press("x")


def test_every_order_gives_the_trellis_answer():
    lab = Bench("elimination", values={"preset": "exponential", "states": 3})
    lab.session.finish()
    values, expected = lab.session.values(), lab.session.track.run.by_trellis
    assert values["cost"] == values["costs"]["leaves-last"] > 10 * values["costs"]["min-fill"]
    for answer in values["answers"].values():
        assert answer == pytest.approx(expected, abs=1e-14)
    assert lab.press("2").count(f"{expected[0]:.9f}") == 6


def test_an_order_too_costly_to_run_is_still_scored():
    lab = Bench("elimination", values={"preset": "exponential", "length": 100})
    assert "left to eliminate" in lab.text
    assert "not run" in lab.press("2")
    assert max(lab.session.values()["tables"]["yours"]) == 2**52
    assert "not run" not in lab.press("u")


def test_growth_is_linear_or_exponential():
    lab = Bench("elimination", values={"longest": 20})
    lab.press("3")
    lab.session.finish()
    values = lab.session.values()
    for place, length in enumerate(values["lengths"]):
        assert values["costs"]["linear order"][place] == 4 * (length + length // 2 - 1)
        assert values["costs"]["exponential order"][place] > 2 ** (length // 2 + 2)
        assert values["costs"]["the same, pruned"][place] <= 8 * length
    assert "At T = 20" in lab.text


def test_a_typed_order_on_a_users_network():
    inputs = Inputs(file=(bundled.path("networks/alarm.bif"),))
    lab = Bench("elimination", inputs=inputs, values={"order": "HR,VENTLUNG", "query": "BP", "findings": "CVP=LOW"})
    lab.press("n", "n")
    lab.control.set({"search": "intub"})
    assert "INTUBATION took" in lab.press("x")
    assert lab.session.values()["eliminated"] == ("HR", "VENTLUNG", "INTUBATION")
    assert "P(BP=LOW)" in lab.press("2")
    assert check_explanation(lab.session, ("cost", "yours", 35)).value > lab.session.values()["costs"]["min-fill"]
    with pytest.raises(InputError, match="did you mean min-fill"):
        lab.control.set({"order": "minfill"})


def test_presets_take_turns():
    lab = Bench("elimination")
    assert [lab.press("p").splitlines()[-1].split()[-1] for _ in range(5)] == [
        "linear",
        "exponential",
        "asia",
        "alarm",
        "hmm",
    ]


@pytest.mark.parametrize("values", [{"length": 2, "prune": True}, {"network": "asia", "query": "asia", "prune": True}])
def test_almost_nothing_to_eliminate(values):
    lab = Bench("elimination", values=values)
    lab.session.finish()
    assert "is left, so its factors give the answer" in lab.text
    assert "min-fill" in lab.press("2")


def test_a_tie_with_min_fill_is_called_one():
    assert "costs the same as min-fill" in Bench("elimination", view="score").session.caption()


def test_a_large_screen_lists_what_each_choice_would_cost():
    lab = Bench("elimination", size=(120, 36))
    assert ["X3", "16", "3", "X2", "X4", "O3"] in [line.split()[1:7] for line in lab.text.splitlines()]
    assert "X2 took a table of 8 entries" in lab.press("tab", "home", "j", "x")
    assert "─ leaves-last" in lab.press("2")
