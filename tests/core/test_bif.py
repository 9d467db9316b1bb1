"""BIF files as different tools write them, and as people break them."""

import gzip
import re
from random import Random

import numpy as np
import pytest

from inferlab.core.errors import InputError
from inferlab.core.io import bif

PLAIN = """network unknown {
}
variable age {
  type discrete [ 3 ] { <5, 5-12, >=12.5 };
}
variable diet {
  type discrete [ 2 ] { poor, Good/Fair };
}
variable ill {
  type discrete [ 2 ] { yes, no };
}
probability ( age ) {
  table 0.2, 0.3, 0.5;
}
probability ( diet ) {
  table 4e-1, .6;
}
probability ( ill | age, diet ) {
  (<5, poor) 0.1, 0.9;
  (5-12, poor) 0.3, 0.7;
  (>=12.5, poor) 0.5, 0.5;
  (<5, Good/Fair) 0.2, 0.8;
  (5-12, Good/Fair) 0.4, 0.6;
  (>=12.5, Good/Fair) 0.5, 0.5;
}
"""
QUOTED = """// A header
network "A clinic" { /* three
variables */ property "note = a; b" ; }
probability ( "ill" "age" "diet" ) { //3 variable(s)
    table 0.1 0.2 0.3 0.4 0.5 0.5 0.9 0.8 0.7 0.6 0.5 0.5 ;
}
variable "age" { property position = (1, 2) ; type discrete[3] { "<5" "5-12" ">=12.5" }; }
variable "diet" { type discrete[2] { "poor" "Good/Fair" }; property source = http://example.org/diet ; }
variable "ill" { type discrete[2] { "yes" "no" }; }
probability ( "age" ) { table 0.2 0.3 0.5 ; }
probability ( "diet" ) { table 0.4 0.6 ; }
"""
LINES = PLAIN.splitlines()


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode(),
        QUOTED.encode(),
        "\n".join(LINES[:18] + LINES[18:24][::-1] + LINES[24:]).encode(),
        PLAIN.replace("(>=12.5, poor)", "default").replace("(>=12.5, Good/Fair) 0.5, 0.5;", "").encode(),
        PLAIN.replace("\n", "\r\n").encode("utf-16"),
        gzip.compress(PLAIN.encode("utf-8-sig")),
    ],
    ids=["plain", "quoted", "reordered", "default", "windows", "gzip"],
)
def test_every_dialect_gives_the_same_network(content, tmp_path):
    (tmp_path / "n.bif").write_bytes(content)
    network = bif.read(tmp_path / "n.bif")
    assert network.states == {"age": ("<5", "5-12", ">=12.5"), "diet": ("poor", "Good/Fair"), "ill": ("yes", "no")}
    assert network.parents["ill"] == ("age", "diet")
    np.testing.assert_allclose(network.factors["ill"][0].values[..., 0], [[0.1, 0.2], [0.3, 0.4], [0.5, 0.5]])
    np.testing.assert_allclose(network.factors["diet"][0].values, [0.4, 0.6])


def test_names_may_hold_spaces():
    network = bif.parse(PLAIN.replace("poor", "very poor").replace("diet", "daily diet"))
    assert network.states["daily diet"][0] == "very poor" and network.parents["ill"] == ("age", "daily diet")


def test_what_pyagrum_writes(tmp_path):
    import pyagrum

    theirs = pyagrum.fastBN("a[3]->c<-b{x|y};c->d[4]")
    pyagrum.saveBN(theirs, str(tmp_path / "n.bif"))
    for name, (factor,) in bif.read(tmp_path / "n.bif").factors.items():
        table = theirs.cpt(name)
        np.testing.assert_allclose(np.exp(factor.spread(table.names[::-1])), table.toarray())


def test_rounded_rows_are_rescaled_and_reported():
    notes = []
    network = bif.parse(PLAIN.replace("0.2, 0.3, 0.5", "0.33, 0.33, 0.33"), note=notes.append)
    np.testing.assert_allclose(network.factors["age"][0].values, 1 / 3)
    assert "3 variables and 2 arrows" in notes[0] and "first on line 13" in notes[1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(5-12, poor) 0.3, 0.7", "(5-12, poor) 0.3, 0.3", "line 20: probabilities of ill sum to 0.6"),
        ("(5-12, poor) 0.3, 0.7", "(5-12, poor) -0.3, 1.3", "line 20: -0.3 is not a probability"),
        ("(5-12, poor) 0.3, 0.7", "(5-12, poor) nan, 0.7", "line 20: nan is not a probability"),
        ("(5-12, poor) 0.3, 0.7", "(5-12, poor) 0.3", "line 20: ill needs 2 probabilities here, not 1"),
        ("(5-12, poor) 0.3, 0.7;", "(5-12, poor) 0.3, 0.7", "line 21: expected a probability or ';'"),
        ("(5-12, poor) 0.3, 0.7;", "", "line 18: ill has no probabilities for age=5-12, diet=poor"),
        ("(5-12, poor)", "(5-12, por)", "line 20: no diet state 'por'; did you mean poor"),
        ("(5-12, poor)", "(5-12)", "line 20: a row needs a state for each of 2 parents"),
        ("(5-12, poor)", "(<5, poor)", "line 20: these probabilities of ill were already given"),
        ("ill | age, diet", "ill | age, dieet", "line 18: no variable 'dieet'"),
        ("ill | age, diet", "ill | age, ill", "line 18: ill is named twice"),
        ("[ 3 ]", "[ 4 ]", "line 4: age is said to have 4 states"),
        ("yes, no", "yes, yes", "line 10: ill has the state yes twice"),
        ("variable diet", 'variable ""', "line 6: a variable needs one name"),
        ("variable diet", "variable age", "line 6: age is also declared on line 3"),
        ("discrete [ 3 ]", "continuous [ 3 ]", "line 4: expected 'discrete'"),
        ("probability ( diet ) {\n  table 4e-1, .6;\n}", "", "line 6: diet has no probability block"),
        (
            "( diet ) {\n  table 4e-1, .6",
            "( age ) {\n  table 1, 0, 0",
            "line 15: age also has probabilities on line 12",
        ),
        ("( diet ) {\n  table", "( diet | ill ) {\n  default", "line 18: the arrows form a cycle"),
        ("variable ill", "/* variable ill", "line 9: a quotation or comment opens here"),
        ("Fair) 0.5, 0.5;\n}", "Fair) 0.5, 0.5;", "line 24: .* the end of the file"),
        (PLAIN, '<?xml version="1.0"?>', "line 1: this is XML"),
        (PLAIN, "a,b\n1,2", "line 1: expected 'network'"),
        (PLAIN, "", "declares no variables"),
    ],
    ids=lambda text: text[:24],
)
def test_errors_give_the_line(old, new, message):
    with pytest.raises(InputError, match=message):
        bif.parse(PLAIN.replace(old, new))


def test_any_mutation_gives_a_network_or_one_line():
    odd = [*'"(){}[]|,;\n\0²', '""', "/*", "//", "default", "table", "property", "nan", "1e999", "0", "1", "\x1b[2J"]
    random, read = Random(0), 0
    for _ in range(1500):
        tokens = re.findall(r"\s+|[\w.]+|.", random.choice([PLAIN, QUOTED]))
        for _ in range(random.randint(1, 3)):
            at, elsewhere = random.randrange(len(tokens)), random.randrange(len(tokens))
            new = random.choice([[], [random.choice(odd)], [tokens[elsewhere]], tokens[elsewhere : elsewhere + 12]])
            tokens[at : at + random.choice([0, 1, 1, 2, 8])] = new
        try:
            network = bif.parse("".join(tokens))
        except InputError as error:
            assert re.fullmatch(r"the network(, line \d+:| declares) .+", str(error))
        else:
            read += 1
            for (factor,) in network.factors.values():
                np.testing.assert_allclose(factor.values.sum(axis=-1), 1)
    assert 50 < read < 500


@pytest.mark.parametrize(("states", "message"), [("1] {a", "joins 71 variables"), ("2] {a b", "over a million GB")])
def test_too_many_parents(states, message):
    names = [f"v{count}" for count in range(71)]
    text = "".join(f"variable {name} {{ type discrete [{states}}}; }}\n" for name in names)
    with pytest.raises(InputError, match=f"line 72: the table of v0 .*{message}"):
        bif.parse(f"{text}probability ({' '.join(names)}) {{ }}")


def test_findings_whose_names_hold_an_equals_sign():
    network = bif.parse(PLAIN.replace("ill", "pain>=5"))
    assert network.evidence(["pain>=5=yes", "age=>=12.5"]) == {"pain>=5": "yes", "age": ">=12.5"}
    with pytest.raises(InputError, match="such as pain>=5=yes"):
        network.evidence(["pain>=5"])
