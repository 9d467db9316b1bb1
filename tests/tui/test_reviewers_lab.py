from pathlib import Path

import pytest
from support import Bench, check_explanation, running

from inferlab.core.experiments.run import Inputs
from inferlab.tui.labs.reviewers.explain import PARAMETERS, POSTERIOR


async def test_em_runs_and_a_score_opens_into_its_update():
    async with running("reviewers", paused=True) as app:
        assert "EM splits 120 simulated scores" in app.text
        assert "iteration 2" in await app.press("n", "n")
        assert "μ = (Σ (x - ν)/s + m/a)" in await app.press("2", "enter")


def test_calibration_beats_raw_means_and_changes_decisions():
    bench = Bench("reviewers")
    bench.session.finish()
    values = bench.session.values()
    assert values["error"] < 0.7 * values["raw_error"] and "converged" in bench.text
    shown = bench.press("2")
    assert shown.count("▲ in,") == values["brought_in"] > 0 and "▼ out," in shown
    assert "sqrt(1/w + d)" in bench.press("right", "enter")
    assert "the top 30% are accepted" in bench.press("escape", ".")
    bench.size = (120, 36)
    assert "Decisions that change" in bench.text


def test_the_scores_are_sparse_or_complete():
    assert Bench("reviewers", view="scores").text.count("·") > 100
    complete = Bench("reviewers", view="scores", values={"preset": "syllabus"}).text
    assert "·  " not in complete and "Everyone reviews everything" in complete


@pytest.mark.parametrize("method", ["shrunk", "plain"])
def test_the_updates_explain_themselves_and_foretell_the_next_step(method):
    bench = Bench("reviewers", view="updates", values={"method": method}, step=2)
    assert "score of P2" in bench.press(".")
    assert "E[y] = μ + σ² × e / s" in bench.press("enter")
    for what in POSTERIOR:
        check_explanation(bench.session, (what, 4))
    foretold = [check_explanation(bench.session, (f"next_{what}", 1)).value for what in PARAMETERS]
    bench.press("n")
    assert [check_explanation(bench.session, (what, 1)).value for what in PARAMETERS] == foretold


def test_trials_show_what_the_priors_are_for():
    bench = Bench("reviewers", view="trials", values={"trials": 3})
    bench.session.finish()
    errors = bench.session.values()["trial_errors"]
    assert errors["shrunk"][0] < errors["raw"][0] < errors["plain"][0] and errors["shrunk"][-1] < errors["raw"][-1] / 2
    assert f"{errors['raw'][-1]:.3f}" in bench.text and "conference 12 done" in bench.text
    assert check_explanation(bench.session, ("right", "raw", 2.0)).terms[1].value == 3 * 10


def test_a_file_of_two_groups_has_every_view_and_a_report():
    Path("a.csv").write_text("essay,Ann,Bo,Cy,Di\n[b]e1,70,80,,\ne2,50,65,,\ne3,60,62,,\ne4,,,40,55\ne5,,,75,80\n")
    bench = Bench("reviewers", inputs=Inputs(file=(Path("a.csv"),)), values={"trials": 1})
    bench.session.finish()
    assert "raw mean" in bench.text and "true" not in bench.text
    assert "The papers form 2 groups" in bench.press("2") and "[b]e1" in bench.text
    assert "Ann" in bench.press("3") and "score of [b]e1" in bench.press("4")
    check_explanation(bench.session, ("error", 4))
    assert "cannot be ranked together" in next(iter(bench.session.lab.report(bench.session))).text
