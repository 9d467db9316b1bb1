import pytest
from support import Bench, running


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
    assert "angle -180° to 180°" in bench.text and middle[len(middle) // 2] > 3 * middle[0]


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
    assert "the mean of the seeds" in bench.press("enter")
