import numpy as np
import pytest
from support import Bench, check_explanation, running

from inferlab.core.errors import InputError


async def test_a_square_opens_into_its_backup_in_the_real_app():
    async with running("bellman", values={"preset": "textbook"}, step=1, paused=True) as app:
        shown = await app.press("right", "right", "n", "enter")
        assert "V[1,3] = 0.6728" in shown and "max(up, right, down, left)" in shown


def test_editing_a_settled_world_resumes_from_its_values():
    bench = Bench("bellman", values={"preset": "textbook"})
    session = bench.session
    session.finish()
    assert "0.509" in bench.text and "Settled" in bench.text
    sweeps = session.track.position
    bench.press("p")
    assert session.settings.layout == "+..+/.#.-/...." and not session.track.finished
    check_explanation(session, ("V", sweeps, 0))
    session.finish()
    assert session.track.position > sweeps and session.values()["best_move"][0][1] == "left"
    assert np.allclose(session.values()["V"], session.values()["optimum"], atol=1e-4)
    bench.press("w", "down", "x", "x")
    assert session.settings.layout == "#..+/.#.-/...."


def test_a_bad_map_changes_nothing_and_another_shape_starts_again():
    bench = Bench("bellman", step=3)
    with pytest.raises(InputError, match="all of one length"):
        bench.control.set({"layout": "../..."})
    assert "at sweep 3" in bench.text
    bench.control.set({"layout": "#"})
    assert "at sweep 0" in bench.text and "Settled" in bench.press("n")


def test_the_distance_stays_under_its_bound():
    bench = Bench("bellman", view="contraction")
    bench.session.finish()
    distances = np.array(bench.session.values()["distances"])
    assert (distances <= distances[0] * 0.9 ** np.arange(len(distances)) + 1e-12).all() and distances[-1] <= 1e-4
    assert "bound γ^k" in bench.text and "W, from random numbers" in bench.text


def test_policy_iteration_finishes_first():
    bench = Bench("bellman", view="policy")
    bench.session.finish()
    rounds = bench.session.values()["rounds"]
    assert f"exact after {rounds} rounds" in bench.text and 1 < rounds < bench.session.track.position


def test_a_large_screen_shows_the_moves_of_the_square_under_the_cursor():
    bench = Bench("bellman", size=(120, 36), values={"preset": "textbook"}, step=2)
    shown = bench.press("right", "right")
    assert "The moves from [1,3]" in shown and "largest error" in shown
    assert ["right", "0.792", "0.673", "best"] in [line.split()[-5:-1] for line in shown.splitlines()]
    assert "no move to choose" in bench.press("right")


def test_every_row_of_the_tables_explains_itself():
    bench = Bench("bellman", view="contraction", step=6)
    distances = bench.session.values()["distances"]
    assert check_explanation(bench.session, ("ratio", 3)).value == distances[3] / distances[2]
    assert check_explanation(bench.session, ("ceiling", 2)).value == pytest.approx(0.81 * distances[0])
    bench.press("3", "n")
    assert "moves switched" in bench.text
    assert check_explanation(bench.session, ("error", "V", 0)).value == 1
    assert check_explanation(bench.session, ("error", "P", bench.session.values()["rounds"])).value == 0
