import numpy as np
import pytest

from inferlab.core.experiments.conference import simulate
from inferlab.core.latent import reviewers

PANEL = simulate(12, 4, 3, 2, 0.5, 0).panel
REVIEWS = [
    (i + 1, r + 1, round(x)) for i, r, x in zip(PANEL.items.index, PANEL.reviewers.index, PANEL.scores, strict=True)
]
FIT = reviewers.fit(reviewers.Panel(*zip(*REVIEWS, strict=True)))


def listing(header, form):
    return "\n".join([header, *(form.format(i=i, r=r, x=x, n=n) for n, (i, r, x) in enumerate(REVIEWS))])


def grid(header, form, turned=False):
    cells = np.full((12, 4), "", object)
    for item, reviewer, score in REVIEWS:
        cells[item - 1, reviewer - 1] = str(score)
    rows = enumerate(cells.T if turned else cells, start=1)

    def line(i, row):
        given = [int(cell) for cell in row if cell]
        others = {"code": 100 + i * 371 % 900, "lane": 1 + i * 5 % 12}
        return form.format(i=i, cells=",".join(row), low=min(given), high=max(given), mean=np.mean(given), **others)

    return "\n".join([header, *(line(i, row) for i, row in rows)])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (listing("item,reviewer,score", "P{i},R{r},{x}"), []),
        (listing("item,reviewer,score", "{i},{r},{x}"), []),
        (listing("", "P{i},R{r},{x}"), ["--columns", "1,2,3"]),
        (listing("", "{i} {r} {x}"), ["--columns", "1,2,3"]),
        (listing("wine;taster;marks", "P{i};R{r};{x},0"), []),
        (listing("judge,wine,verdict", "R{r},P{i},{x}"), []),
        (listing(",paper,b,c", "{n},P{i},R{r},{x}"), []),
        (listing("taster,wine,points", "R{r},P{i},{x}"), []),
        (listing("teacher,student,mark", "R{r},P{i},{x}"), []),
        (listing("student,essay,score", "R{r},P{i},{x}"), []),
        (listing("manager,employee,rating", "R{r},P{i},{x}"), ["--columns", "employee,manager,rating"]),
        (listing("userId,movieId,rating,timestamp", "{r},{i},{x},9{n}"), []),
        (listing("Score,Confidence,Reviewer Name,Paper ID,Paper title", "{x},3,R{r},{i},On {i}"), []),
        (listing("a,b,c,d", "{x},{n},R{r},P{i}"), ["--columns", "d,c,a"]),
        (grid("paper,R1,R2,R3,R4", "P{i},{cells}"), []),
        (grid("paper,reviewer 1,reviewer 2,reviewer 3,reviewer 4", "{i},{cells}"), []),
        (grid("abstract,R1,R2,R3,R4", "{i},{cells}"), []),
        (grid("paper,1,2,3,4", "P{i},{cells}"), []),
        (grid(",1,2,3,4", "P{i},{cells}"), []),
        (grid("paper,1,2,3,4", "{i},{cells}"), []),
        (grid("name,1,2,3,4", "P{i},{cells}"), []),
        (grid(",R1,R2,R3,R4,Average", "P{i},{cells},5.5"), []),
        (grid("R1,R2,R3,R4,paper", "{cells},P{i}"), []),
        (grid("", "{cells}"), []),
        (grid("entry,R1,R2,R3,R4,# Reviews", "P{i},{cells},3"), []),
        (grid("entry,seen by,R1,R2,R3,R4", "P{i},3,{cells}"), []),
        (grid("entry,Max,Min,Judge No 3,Reviewer #4", "P{i},{cells}"), []),
        (grid("No,Title,R1,R2,R3,R4", "{code},P{i},{cells}"), []),
        (grid("Title,R1,R2,R3,R4,Bib", "P{i},{cells},{code}"), []),
        (grid("Title,Lane,R1,R2,R3,R4", "P{i},{lane},{cells}"), []),
        (grid("entry,R1,R2,R3,R4,Min,Max,Final", "P{i},{cells},{low},{high},{mean:.2f}"), []),
        (grid("paper,R1,R2,R3,R4,pages", "P{i},{cells},9"), ["--grid", "--columns", "R1,R2,R3,R4"]),
        (grid("judge," + ",".join(f"P{i}" for i in range(1, 13)), "R{i},{cells}", turned=True), []),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_every_layout_gives_the_same_result(cli, text, options):
    result = cli("calibrate", "--json", *options, stdin=text).json
    items = sorted(result["items"], key=lambda item: int(item["item"].lstrip("P")))
    assert [item["score"] for item in items] == pytest.approx(FIT.model.scores, abs=1e-4)
    assert [item["error"] for item in items] == pytest.approx(FIT.errors, abs=1e-4)
    assert [one["bias"] for one in result["reviewers"]] == pytest.approx(sorted(FIT.model.biases)[::-1], abs=1e-4)


def test_the_table_is_ranked_and_says_what_was_read(cli):
    result = cli("calibrate", stdin=listing("item,reviewer,score", "P{i},R{r},{x}") + "\nP99,R1,")
    best = FIT.model.scores.argmax()
    assert result.out.splitlines()[1].split()[:3] == ["1", f"P{best + 1}", f"{FIT.model.scores[best]:.2f}"]
    assert "36 scores of 12 items by 4 reviewers" in result.err and "starting with P99" in result.err


def test_groups_that_share_no_reviewer_are_named(cli):
    text = listing("item,reviewer,score", "P{i},R{r},{x}") + "\nA,Ann,9\nA,Bo,8\nB,Ann,7\nB,Bo,5"
    result = cli("calibrate", "--json", stdin=text)
    assert "cannot be ranked together" in result.err and "Group 2: A, B; scored by Ann, Bo." in result.err
    assert [(one["item"], one["group"], one["rank"]) for one in result.json["items"][-2:]] == [("A", 2, 1), ("B", 2, 2)]
    assert cli("calibrate", stdin=text).out.startswith("group")


def test_a_name_typed_two_ways_is_one_reviewer(cli):
    result = cli("calibrate", "--json", stdin="item,reviewer,score\na,Zoé,1\na,xY,2\nb,Zoé,3\nb,XY,5\nc,zoe\u0301.,4")
    assert {one["reviewer"]: one["reviews"] for one in result.json["reviewers"]} == {"Zoé": 3, "xY": 1, "XY": 1}
    assert "as 'Zoé'" in result.err


def test_names_stay_text(cli):
    text = listing("item,reviewer,score", "=P{i}\x1b[2J,R{r},{x}")
    rows = cli("calibrate", "--csv", stdin=text).out
    assert rows.count(",'=P") == 12 and "\x1b" not in rows + cli("calibrate", stdin=text).out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,reviewer,score\na,x,1\na,y,good\nb,x,3\nb,y,4", "line 3"),
        ("item,reviewer,score\na,x,1\n,y,2\nb,x,3\nb,y,4", "line 3 has a score, but column item is empty"),
        ("item,reviewer,score\na,x,1\nb,y,2", "no item has scores from two"),
        ("item,reviewer,style,content\na,x,1,2\na,y,2,5", "which column"),
        ("1,2,3\n1,3,4\n2,2,5\n2,3,7", "could be a list of reviews or a grid"),
        ("paper,a,b,c\nP1,1,2,3\nP2,2,3,5\nP1,4,4,4", "'P1' comes twice"),
        ("paper,reviewer 1,score 1,reviewer 2,score 2\nP1,x,1,y,2\nP2,y,3,z,5", "neither a list"),
        ("cheese,1,2,3\nA,5,6,7\nB,4,4,6", "scores or the reviewers' numbers"),
        ("score\n1\n2", "neither a list"),
        (listing("manager,employee,rating", "R{r},P{i},{x}"), "--columns employee,manager,rating"),
        (listing("student,teacher,rating", "R{r},P{i},{x}"), "who scores whom"),
        (listing("", "R{r},P{i},{x}"), "--columns 2,1,3"),
        (grid("entry,R1,R2,R3,R4,Words", "P{i},{cells},2500"), "column Words of standard input is about 2500"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_input(cli, text, message):
    assert message in cli("calibrate", stdin=text).error
