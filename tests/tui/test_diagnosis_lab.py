import math

import pytest
from support import Bench, check_explanation, running, validation

from inferlab.core.errors import InputError
from inferlab.core.experiments.run import Inputs
from inferlab.core.io import bundled
from inferlab.tui import export
from inferlab.tui.figures import Grid, panes


def bench(view="beliefs", **values):
    lab = Bench("diagnosis", values=values)
    lab.control.show(view)
    return lab


def test_findings_move_beliefs_and_explain_away():
    lab = bench(preset="syllabus")
    assert "f1 0.421" in lab.text and "f2 0.285" in lab.text and "▼" in lab.text
    shown = lab.press("j", "f")
    assert "42%▲" in shown and "64%▲" in shown and "f1 0." not in shown
    shown = lab.press("l", "f")
    assert "17%▼" in shown and "explains the other away" in lab.session.caption()
    assert "= no" in lab.press("f")
    lab.press("f")
    assert lab.session.settings.findings == ("f1=yes",)
    assert "before any finding" in lab.press("c")


def test_an_impossible_finding_is_passed_over_or_refused():
    lab = bench(findings="either=no")
    assert "rule out tub=yes" in lab.press("j", "f")
    assert lab.session.settings.findings == ("either=no", "tub=no")
    before = lab.text
    with pytest.raises(InputError, match="either=no with lung=yes"):
        lab.control.set({"findings": "either=no,lung=yes"})
    assert lab.text == before


def test_targets_change_the_ranking():
    lab = bench(targets="lung")
    assert next(iter(lab.session.values()["bits"])) == "xray"
    assert "★bronc" in lab.press("j", "l", "l", "t")
    assert next(iter(lab.session.values()["bits"])) == "dysp"
    lab.press("t", "h")
    with pytest.raises(InputError, match="mark another"):
        lab.press("t")


async def test_a_large_network_is_searched_and_shows_neighbours():
    async with running("diagnosis", values={"preset": "alarm"}) as app:
        await app.press("/")
        await app.type("lved")
        shown = await app.press("enter")
        assert "← HYPOVOLEMIA" in shown and "HRBP  " not in shown
        assert "LVEDVOLUME=LOW moves" in await app.press("f")
        assert "junction tree's clique" in await app.press("enter")
        await app.press("escape", "/")
        await app.type("zz")
        assert "No variable's name holds 'lvedzz'" in await app.press("enter")


def test_the_tree_is_built_and_both_placements_agree():
    lab = bench("tree", findings="dysp=yes")
    assert "2 new edges" in lab.press("n")
    assert "1 new edge." in lab.press("n")
    assert "The 6 largest" in lab.press("n")
    assert "C6 = P(smoke) P(lung | smoke)" in lab.press("n")
    assert "Collect" in lab.press("n", "n") and "Separator of C6 and C1" in lab.text
    assert "Distribute" in lab.press(*"nnnnn")
    assert "P(findings) = 0.436" in " ".join(lab.press(*"nnnn").split())
    first, start = lab.session.values(), lab.session.track.run.junction.initial
    lab.press("x")
    assert lab.session.track.finished and (lab.session.track.run.junction.initial != start).any()
    for name, marginal in lab.session.values()["P"].items():
        assert marginal == pytest.approx(first["P"][name], abs=1e-14)


@pytest.mark.parametrize(
    "values",
    [{"preset": "syllabus", "findings": "f1=yes,d1=no"}, {"findings": "either=yes,tub=no", "placement": "traded"}],
)
def test_every_entry_of_every_table_explains_itself(values):
    lab, checked = bench("tree", **values), 0
    lab.session.seek(3)
    while not lab.session.track.finished:
        lab.press("n")
        for grid in (pane.figure for pane in panes(lab.session.layout()) if isinstance(pane.figure, Grid)):
            for cell in (grid.cell(r, c) for r in range(len(grid.rows)) for c in range(len(grid.columns))):
                if cell.key:
                    checked += 1
                    assert check_explanation(lab.session, cell.key, depth=3).value == cell.value
    assert checked > 40


def test_the_information_identity():
    lab = bench("information", preset="syllabus")
    shown = lab.press("j")
    assert "I(f2; d1, d2) = I(f2; d2)" in shown and shown.count("0.285044") == 3
    assert check_explanation(lab.session, ("information", ("d1", "d2", "f2")), depth=4).parts
    assert check_explanation(lab.session, ("best",)).parts and check_explanation(lab.session, ("evidence",)).parts


def test_a_test_that_has_been_observed_is_worth_nothing():
    session = bench(findings="dysp=yes").session
    assert check_explanation(session, ("information", ("tub", "lung", "bronc", "dysp"))).value == 0


def test_the_game():
    lab = bench("game", preset="alarm")
    second, patient = list(lab.session.values()["bits"])[1], lab.session.track.run.patient
    assert "✓" not in lab.text and "Simulated patient 0" in lab.text
    assert f"{second}={patient[second]}" in lab.press("j", "f")
    best = next(iter(lab.session.values()["bits"]))
    lab.press("n")
    assert lab.session.values()["tested"] == (second, best)
    lab.press("b")
    assert lab.session.values()["tested"] == (second,)
    assert "You stop" in lab.press("d") and "✓ is the truth" in lab.text
    with pytest.raises(InputError, match="x brings a new one"):
        lab.press("f")
    assert "Simulated patient 1" in lab.press("x") and lab.session.track.run.patient != patient


def test_informative_tests_beat_random_ones():
    left = bench("game").session.track.run.trial(200, 1)
    assert left["most informative"][1] < left["at random"][1] < left["at random"][0]


def test_opening_a_file_forgets_the_findings_of_the_last_network():
    lab = bench(findings="xray=yes", targets="tub")
    lab.control.open(Inputs(file=(bundled.path("networks/alarm.bif"),)))
    assert "alarm.bif" in lab.text and "37 variables" in lab.text


ONE = "variable a {type discrete[1] {only};} probability(a) {table 1;}"


@pytest.mark.parametrize("name", ["one", "forest", "hepar2", "win95pts"])
@pytest.mark.parametrize("size", [(80, 24), (120, 36)])
def test_a_users_network_in_every_view(name, size, tmp_path):
    texts = {"one": ONE, "forest": ONE + bundled.path("networks/asia.bif").read_text()}
    path = tmp_path / "mine.bif"
    path.write_text(texts.get(name) or validation(f"networks/{name}.bif").read_text())
    lab = Bench("diagnosis", size, inputs=Inputs(file=(path,)))
    lab.press("f")
    for view in lab.session.lab.views:
        lab.control.show(view.name)
        for step in (0, 2, 4, 7):
            lab.session.seek(step)
            assert view.name in lab.text
            for key in filter(None, map(lab.session.selected, panes(lab.session.layout()))):
                check_explanation(lab.session, key, depth=1)


def test_the_report_answers_the_syllabus():
    session = bench().session
    text = export.markdown("", "", session.lab.report(session), "ascii")
    for figure in ("to 0.416,", "to 0.6405.", "to 0.1733.", "24 operations", "0.420978 bits", "I(f2; d2) = 0.285044"):
        assert figure in text


def test_variables_with_one_state_are_not_chosen_as_targets(tmp_path):
    node = "variable {0} {{ type discrete [{1}] {{ {2} }}; }} probability ({0}) {{ table {3}; }}\n".format
    text = "".join(node(f"fixed{count}", 1, "a", "1") for count in range(70)) + node("coin", 2, "a, b", "0.5, 0.5")
    (tmp_path / "n.bif").write_text(text)
    assert Bench("diagnosis", inputs=Inputs(file=(tmp_path / "n.bif",))).session.scene().run.case.targets == ("coin",)


def test_a_large_screen_shows_a_variables_own_table():
    lab = Bench("diagnosis", size=(120, 36))
    shown = lab.press(*"jjjl")
    assert "P(dysp | bronc, either)" in shown and "Likeliest diagnoses" in shown
    assert ["yes", "no", "0.8", "0.2"] in [line.split()[-5:-1] for line in shown.splitlines()]


def test_a_large_screen_draws_the_tree_and_its_message():
    lab = Bench("diagnosis", size=(120, 36), view="tree", step=5, values={"findings": "dysp=yes"})
    assert "▶ findings" in lab.text and "C5: bronc, either, dysp" in lab.text
    shown = lab.press("n")
    assert all(text in shown for text in ("from C6", "to C1", "▶ collect", "Separator of C6 and C1"))
    lab.session.focus("drawn")
    assert "C2: either, xray" in lab.press("j") and "Source C6" in lab.text
    assert "▶ distribute" in lab.press(*"nnnnn")


def test_the_bits_expected_after_a_test_are_the_present_ones_less_its_worth():
    lab = Bench("diagnosis", size=(120, 36), view="information", values={"preset": "syllabus"})
    assert "How f1 would move" in lab.text and "42%" in lab.text and "64%" in lab.text
    prior = -sum(p * math.log2(p) for p in (0.1, 0.9, 0.2, 0.8))
    assert check_explanation(lab.session, ("expected", "f1")).value == pytest.approx(prior - 0.420978, abs=1e-6)
    assert "Testing f2" in lab.press("4", "j") and f"{prior - 0.285044:.3f}" in lab.text
