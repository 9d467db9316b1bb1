import numpy as np
import pytest
from rich.cells import cell_len

from inferlab.tui.figures import Bars, Chart, Grid, HeatMap, Lazy, Series, Span, Text, number
from inferlab.tui.glyphs import SETS
from inferlab.tui.widgets import painting
from inferlab.tui.widgets.canvas import Canvas
from inferlab.tui.widgets.tiles import TILE_WIDTH, Tiles


def painted(figure, width=40, height=12, glyphs="ascii", cursor=(0, 0)):
    canvas = Canvas(width, height, glyphs)
    canvas.cursor = cursor
    painting.paint(canvas, figure)
    return canvas


@pytest.mark.parametrize(
    "value, text",
    [(0.31054, "0.3105"), (1.2e-7, "1.2e-7"), (-30120.4, "-30,120"), (1679, "1,679"), (-0.0, "0"), (2e12, "2e12")],
)
def test_number(value, text):
    assert number(value) == text


def test_a_lone_spike_survives_thinning_and_lands_in_its_column():
    y = np.zeros(100_000)
    y[50_500] = 10
    top = (
        painted(Chart([Series(np.arange(len(y)), y)], x_range=(0, len(y)), y_range=(0, 10)), width=43)
        .text()
        .split("\n")[0]
    )
    assert top == "10┤" + " " * 20 + "*"


def test_a_point_lies_on_the_row_of_its_tick():
    for y in (-4, -2, 0, 2, 4):
        rows = painted(Chart([Series([0], [y], kind="points")], y_range=(-4, 4)), height=10).text().split("\n")
        assert [row.split("┤")[0].strip() for row in rows if "*" in row] == [str(y)]


def test_nan_breaks_a_line():
    row = (
        painted(Chart([Series([0, 1, 2, 3, 4], [1, 1, np.nan, 1, 1])], x_range=(0, 4), y_range=(0, 1)))
        .text()
        .split("\n")[0]
    )
    assert len(row[row.index("*") :].split()) == 2


@pytest.mark.parametrize("glyphs", SETS)
@pytest.mark.parametrize("y", [[], [5], [np.nan, np.inf], [1e300, -1e300], [0, 1e-300], [1e9, 1e9 + 1]])
def test_awkward_values_draw_at_any_size(y, glyphs):
    x = np.arange(len(y))
    charts = [
        Chart([Series(x, y, "a", kind=kind, tag="t")], log_y=log)
        for kind in ("line", "points", "bars")
        for log in (False, True)
    ]
    for figure in (*charts, HeatMap([y]), Bars(["a"] * len(y), y), Grid(["a"], [[value] for value in y])):
        for width, height in ((1, 1), (5, 3), (40, 12)):
            assert {len(row) for row in painted(figure, width, height, glyphs).characters} == {width}


def test_a_heat_map_is_readable_without_colour():
    assert painted(HeatMap([[0, 0.5, 1, -1]]), width=4).text().split("\n")[0] == " +#="


def test_a_grid_reads_only_what_it_shows():
    grid = Grid(["n", "square"], Lazy(10**9, lambda row: [row, row**2]))
    assert "1,000,000,000,000" in painted(grid, cursor=(10**6, 0)).text()


def test_wide_characters_keep_every_tile_its_width():
    canvas = painted(Text(["x" + "日本語" * 4 + " é̃ ok"]), width=3 * TILE_WIDTH, height=1)
    texts = ["".join(text for text, _ in runs) for runs in Tiles().changes(canvas, np.inf)[0].values()]
    assert [cell_len(text) for text in texts] == [TILE_WIDTH] * 3 and "".join(texts).replace(" ", "").count(
        "日本語"
    ) == 4


def test_only_changed_tiles_are_sent_and_a_budget_defers_the_rest():
    tiles, canvas = Tiles(), Canvas(48, 10)
    first, _, unfinished = tiles.changes(canvas, budget=400)
    assert unfinished and len(first) + len(tiles.changes(canvas, np.inf)[0]) == 40
    canvas = Canvas(48, 10)
    canvas.put(30, 4, "x")
    assert list(tiles.changes(canvas, np.inf)[0]) == [(2, 4)]


def test_bars_fill_their_share_of_the_axis_to_an_eighth_of_a_cell():
    chart = Chart([Series([1, 2, 3, 4], [2, 0.5, 0, 0.001], kind="bars")], x_range=(0.5, 4.5), y_range=(0, 2))
    rows = [row[2:] for row in painted(chart, 18, 4, "braille").text().split("\n")]
    assert rows[:2] == ["███", "███ ▄▄▄     ▁▁▁"]


def test_crowded_tags_keep_the_order_of_their_lines():
    ends = {"middle": 0.01, "low": 0.0, "high": 0.02}
    chart = Chart([Series([0, 1], [0.5, end], tag=tag) for tag, end in ends.items()], y_range=(0, 1))
    text = painted(chart).text()
    assert text.index("high") < text.index("middle") < text.index("low")


def test_narrow_columns_of_a_heat_map_get_some_long_names_whole():
    names = [f"{angle}°" for angle in range(-100, 101, 10)]
    assert painted(HeatMap(np.ones((2, 21)), columns=names), width=21).text().split("\n")[0].split() == [
        "-60°",
        "0°",
        "60°",
    ]


def test_a_long_grid_says_how_long_and_where_the_rest_is():
    grid = Grid(["n"], [[row] for row in range(1200)])
    assert painted(grid).more == "↓ · 1,200 rows" and painted(grid, cursor=(1199, 0)).more == "↑ · 1,200 rows"


def test_a_word_stays_whole_where_its_role_changes():
    text = Text([["of sit", Span("t", "bold"), "ing by"]])
    assert painted(text, width=8).text().split() == ["of", "sitting", "by"]
