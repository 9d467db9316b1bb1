import pytest
from support import Bench, check_explanation, running


async def test_it_swings_up_in_the_real_app():
    async with running("pendulum", step=599, paused=True) as app:
        assert "Tile coding, after" in await app.until("up 7 s")
        assert "max Q + Φ" in await app.press("enter")


@pytest.mark.parametrize("seed", range(5))
def test_within_a_minute_it_swings_up_and_stays_up(seed):
    """A show lasts ten seconds, of which the swings take three."""
    session = Bench("pendulum", values={"seed": seed}).session
    for frame in range(799, 1200, 200):
        session.seek(frame)
        assert session.values()["tiles"]["held"] >= 7


def test_shaping_wins_its_race_and_values_peak_at_the_top():
    bench = Bench("pendulum", view="shaping", step=600)
    assert "Sparse reward: not yet. Shaped" in bench.text
    bench.press("3")
    bench.session.seek(600)
    heights = bench.session.layout().items[1].figure.values
    middle = heights[len(heights) // 2]
    assert "7.8, -180°: " in bench.text and middle[len(middle) // 2] > 3 * middle[0]


def test_divergence_is_shown():
    bench = Bench("pendulum", values={"step_size": 8}, step=400)
    assert "diverged; lower the step size" in bench.text


@pytest.mark.parametrize(
    ("view", "text"), [("methods", "with tiles and the shaped reward"), ("grain", "The best table (")]
)
def test_comparisons(view, text):
    bench = Bench("pendulum", values={"seeds": 1, "episodes": 60}, view=view)
    bench.session.finish()
    assert text in bench.session.caption() and "never" in bench.text and "{" not in bench.text
    bench.size = 120, 36
    assert bench.text.count("Steps upright: ") == {"methods": 3, "grain": 2}[view]
    assert "the mean of the seeds" in bench.press("enter")


@pytest.mark.parametrize("name", ["table", "tiles"])
def test_the_map_of_values_is_what_enter_explains(name):
    bench = Bench("pendulum", view="values", step=100)
    shades = bench.figure(f"{name}-values")
    for row, column in [(0, 0), (7, 12), (9, 14)]:
        explained = check_explanation(bench.session, shades.key(row, column)).value
        assert shades.values[row, column] == pytest.approx(max(explained, 0))


def test_the_energy_climbs_from_the_bottom_to_the_top():
    energies = Bench("pendulum", size=(120, 36), step=400).figure("energies").series[1].y
    assert len(energies) == 200 and energies[0] < 0.02 and energies[-1] == pytest.approx(1, abs=0.05)
