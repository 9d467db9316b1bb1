import math

import pytest

from inferlab.core.io import bundled

ASIA = bundled.path("networks/asia.bif")


def test_marginals_and_the_probability_of_the_evidence(cli):
    result = cli("query", ASIA, "--given", "asia=yes", "--given", "dysp=yes", "--json")
    answer = result.json
    assert set(answer) == {"marginals", "evidence_probability", "log_evidence"}
    assert answer["marginals"]["tub"]["yes"] == pytest.approx(0.087751, abs=1e-6)
    assert answer["marginals"]["asia"] == {"yes": 1, "no": 0}
    assert answer["evidence_probability"] == pytest.approx(0.004501375)
    assert answer["log_evidence"] == pytest.approx(math.log(0.004501375))
    assert "8 variables and 8 arrows" in result.err
    assert cli("query", "--given", "asia=yes, dysp=yes", "--json", stdin=ASIA.read_text()).json == answer


def test_the_table(cli):
    lines = [
        line.split() for line in cli("query", "asia", "--given", "smoke=no", "--show", "lung,smoke").out.splitlines()
    ]
    assert lines[1:4] == [["lung", "yes", "0.01"], ["lung", "no", "0.99"], ["smoke", "no", "1", "given"]]
    assert lines[-1][:3] == ["P(evidence)", "=", "0.5"]


def test_a_file_wins_over_a_bundled_name(cli, tmp_path):
    (tmp_path / "alarm").write_text(ASIA.read_text())
    assert "tub" in cli("query", "alarm", "--json").json["marginals"]


def test_next_test(cli):
    ranked = cli("query", "syllabus", "--next-test", "d1,d2", "--json").json["next_tests"]
    assert [gain["test"] for gain in ranked] == ["f1", "f2"]
    assert [gain["bits"] for gain in ranked] == pytest.approx([0.420978, 0.285044], abs=1e-6)
    printed = cli("query", "asia", "--next-test", "lung", "--tests", "xray,dysp,smoke", "--given", "xray=yes").out
    assert "smoke" in printed and "xray" not in printed and "either" not in printed
    assert "No test is left" in cli("query", "syllabus", "--next-test", "d1,d2", "--given", "f1=no,f2=no").out


def test_most_probable(cli):
    answer = cli("query", "syllabus", "--given", "f1=yes", "--most-probable", "--json").json
    assert answer["most_probable"]["states"] == {"d1": "no", "d2": "yes", "f1": "yes", "f2": "yes"}
    joint = 0.9 * 0.2 * (1 - 0.99 * 0.4) * (1 - 0.95 * 0.3)
    assert answer["most_probable"]["probability"] == pytest.approx(joint / answer["evidence_probability"])
    assert "P(all of these | evidence)" in cli("query", "alarm", "--most-probable").out


def test_hundreds_of_findings(cli):
    names = [f"s{k}" for k in range(400)]
    text = "".join(f"variable {s} {{type discrete[2] {{a, b}};}} probability({s}) {{table .01, .99;}}" for s in names)
    given = [f"--given={name}=a" for name in names]
    assert cli("query", *given, "--json", stdin=text).json["log_evidence"] == pytest.approx(400 * math.log(0.01))
    assert "P(evidence) = exp(-1842.06" in cli("query", *given, stdin=text).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["asia", "--given", "smok=yes"], "did you mean smoke?"),
        (["asia", "--given", "smoke=ye"], "did you mean yes?"),
        (["alarm", "--given", "hrbp=HIGH"], "did you mean HRBP"),
        (["asia", "--given", "smoke"], "such as smoke=yes"),
        (["asia", "--given", "smoke=yes", "--given", "smoke=no"], "both yes and no"),
        (["asia", "--given", "lung=yes", "--given", "either=no"], "impossible: lung=yes with either=no"),
        (["asia", "--next-test", "lungs"], "did you mean lung?"),
        (["asia", "--next-test", "lung", "--tests", "lung"], "both a test and a target"),
        (["asia", "--tests", "xray"], "--next-test"),
        (["absent.bif"], "cannot read absent.bif"),
    ],
)
def test_bad_input(cli, arguments, message):
    assert message in cli("query", *arguments).error


def test_a_mistyped_bundled_name_and_targets_that_are_given(cli):
    assert "did you mean alarm?" in cli("query", "alrm").err
    assert "Every target is given" in cli("query", "asia", "--given", "tub=no", "--next-test", "tub").err
