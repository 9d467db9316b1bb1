import gzip
from pathlib import Path

import numpy as np
import pytest

from inferlab.core.alphabet import Alphabet
from inferlab.core.errors import InputError
from inferlab.core.io import bundled, files, symbols, text
from inferlab.core.io.reading import Reading


def read(content, name="file.txt", **how):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    found = symbols.read(name, Reading(**how))
    return found.layout, found.sequences


@pytest.mark.parametrize(
    "content, layout, sequences",
    [
        ("Don’t, said the café's\nQueen!", "text", ["dont_said_the_cafes_queen"]),
        ("alice_was_beginning_to_get\n", "text", ["alice_was_beginning_to_get"]),
        ("1  1 2\n\n2 1\n", "sequences", [["1", "1", "2"], ["2", "1"]]),
        ("  1.0000000e+00  2.0000000e+00\n", "sequences", [["1", "2"]]),
        ("1;2;;1;;\r\n2;2;1;1;2;1\r\n", "sequences", [["1", "2", None, "1"], list("221121")]),
        ("sun\nrain\nrain\nNA\nsun\nsun\n", "sequences", [["sun", "rain", "rain", None, "sun", "sun"]]),
        ("ACGTACGTACGTAA\nGGC\n", "characters", [list("ACGTACGTACGTAA"), list("GGC")]),
        ("Мама мыла раму.", "characters", [list("Мама мыла раму.")]),
    ],
)
def test_layout_is_told_from_the_file(content, layout, sequences):
    assert read(content) == (layout, sequences)


ROWS = [list("1121"), list("22122"), list("121"), list("2211")]
SKY = ["sun", "rain", "rain", "sun", "fog", "sun", "sun", "rain"]
PAGES = np.random.default_rng(0).integers(90, size=(60, 20))


def lines(rows, separator=" ", each="{}"):
    return "".join(separator.join(map(each.format, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    "content, sequences",
    [
        *((lines(ROWS, separator), ROWS) for separator in ("\t", "|", ", ", " , ", " ; ")),
        (lines(ROWS, ",", '"{}"'), ROWS),
        ("# tosses, one run a line\n" + lines(ROWS), ROWS),
        ("Coin tosses\n\n" + lines(ROWS), ROWS),
        ("t1,t2,t3,t4,t5\n" + lines(ROWS, ","), ROWS),
        (lines(([f"run{k}", *row] for k, row in enumerate(ROWS)), ","), ROWS),
        (lines([k + 1, *row] for k, row in enumerate(ROWS)), ROWS),
        (str(ROWS), ROWS),
        ("[1 1 2\n 1]", ROWS[:1]),
        (lines(ROWS, ""), ROWS),
        ("HTTHT \nHHT\t\n", [list("HTTHT"), list("HHT")]),
        ("My reads\nACGTACGTACGTAA\nGGCATTAGGCATCA\n", [list("ACGTACGTACGTAA"), list("GGCATTAGGCATCA")]),
        (">one gene\nACGT\nAC\n>another\nGG\n", [list("ACGTAC"), list("GG")]),
        ("NA NA\nNA ?\n", [[None, None]] * 2),
        ("sun rain rain sun", [SKY[:4]]),
        ("weather today\n" + "\n".join(SKY), [SKY]),
        ("day,sky\n" + lines(enumerate(SKY), ","), [SKY]),
        (lines(enumerate(SKY), ",").replace(",", "-Jan-2020,"), [SKY]),
        ("Report\n\nsky\nhail\n" + "\n".join(SKY), [["hail", *SKY]]),
        ("sky\nhail\n" + "\n".join(SKY), [["hail", *SKY]]),
        ("light rain\nsun\nrain\n" * 3, [["light rain", "sun", "rain"] * 3]),
        (lines(ROWS, ",", "{}E+00"), ROWS),
        ("no\nyes\nyes\nyes\nyes\n", [["no"] + ["yes"] * 4]),
        ("thunderstorm\nsun\n" * 4, [["thunderstorm", "sun"] * 4]),
        ("light rain,sun,sun\nlight rain\n", [["light rain", "sun", "sun"], ["light rain"]]),
        ('"a, b",c,c\nc,"a, b"\n', [["a, b", "c", "c"], ["c", "a, b"]]),
        ("DT NN , DT NN VB\nDT NN VB DT NN\n", [["DT", "NN", ",", "DT", "NN", "VB"], ["DT", "NN", "VB", "DT", "NN"]]),
        ("```csv\n" + lines(ROWS, ",") + "```\n", ROWS),
        ('"a\nb",c,c\nc,"a\tb"\n', [["a b", "c", "c"], ["c", "a b"]]),
        ("\n".join([*SKY, "sun\tand hail", *SKY]), [[*SKY, "sun and hail", *SKY]]),
        ("\n".join([*SKY, '"sun\nand hail"', *SKY]), [[*SKY, "sun and hail", *SKY]]),
        ("\n".join([*SKY, "sun rain", *SKY]), [*([sky] for sky in SKY), ["sun", "rain"], *([sky] for sky in SKY)]),
        ("light rain\nsun\n" * 10 + "sun\thail\n", [["light rain", "sun"] * 10 + ["sun hail"]]),
        ("\n".join([*SKY, "RAIN", "Sun.", "\x1b[32mfog\x1b[0m", "sun\0"]), [[*SKY, "rain", "sun", "fog", "sun"]]),
        ("Aa AA aa iii III\n" * 3, [["Aa", "AA", "aa", "iii", "III"]] * 3),
        ("sky,date\n" + "".join(f"{sky},2020-01-0{day + 1}\n" for day, sky in enumerate(SKY)), [SKY]),
        ("SEQUENCE,sky,remark\n" + lines(zip("aaaabbbb", SKY, ["seen"] * 8, strict=True), ","), [SKY[:4], SKY[4:]]),
        ("sky\n" + "caf\u00e9\ncafe\u0301\nsun\n" * 3, [["caf\u00e9", "caf\u00e9", "sun"] * 3]),
        ("".join(f'{{"time": "09:0{at}", "sky": "{sky}"}}\n' for at, sky in enumerate(SKY)), [SKY]),
        ("".join(f"2020-01-01 09:0{at} {sky}\n" for at, sky in enumerate(SKY)), [SKY]),
        ("| day | sky |\n|---|---|\n" + "".join(f"| {at} | {sky} |\n" for at, sky in enumerate(SKY)), [SKY]),
        (",0\n" + lines(enumerate("12211212"), ","), [list("12211212")]),
        ("a b a\n# second day\nb b a\n# end\n", [list("aba"), list("bba")]),
        ("# sh ih p #\n# ch ih p #\n# sh ih #\n", [f"# {word} #".split() for word in ("sh ih p", "ch ih p", "sh ih")]),
        ("day,move\n" + lines(enumerate("+--+-++?"), ","), [[*"+--+-++", None]]),
        (lines(PAGES), PAGES.astype(str).tolist()),
        (lines(PAGES, each="/page/{}"), np.char.add("/page/", PAGES.astype(str)).tolist()),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
@pytest.mark.parametrize("name", ["file.txt", "file.csv"])
def test_symbols_as_people_write_them(content, sequences, name):
    assert read(content, name)[1] == sequences


@pytest.mark.parametrize("name", ["file.txt", "file.dat"])
def test_prose_in_any_shape_is_text(name):
    chapter = bundled.alice_chapters()[0]
    letters = text.letters(chapter)
    shapes = chapter, chapter.upper(), chapter * 9, letters, letters.replace("_", " "), "the cat sat on the mat " * 50
    for content in (*shapes, "Hello, world", "[Enter Hamlet] To be, or not.", "# Title\n\nSome words, and more."):
        assert read(content, name) == ("text", [text.letters(content)])


@pytest.mark.parametrize(
    "content",
    [
        lines(PAGES[:, :2] + 20, ","),
        lines(PAGES[:, :1] * 37 + 1000),
        lines(PAGES[:, :3] / 7, ";").replace(".", ","),
        "job,load\n" + lines(zip(["ls|wc", "cat", "top"] * 20, PAGES[:, 0] / 7, strict=True), ","),
        lines(PAGES[:, :1] / 8, each="${}"),
        "rate\n" + lines(PAGES[:, :1] / 8, each="{}%"),
        "a;b\n" + "-;-\n" * 9,
        "low high\n" + lines(PAGES[:, :2] % 3),
        "town,sky\n" + lines(zip("abababab", SKY, strict=True), ","),
        lines(zip(SKY, PAGES[:, 0] / 7, strict=False), ","),
        lines(zip(["york", "hull"] * 4, SKY, strict=True), ","),
    ],
    ids=lambda content: content[:24],
)
def test_measurements_and_records_are_tables(content):
    assert symbols.layout_of(content, "-") == "table"


def test_what_is_skipped_is_reported_and_known_symbols_are_kept():
    content = "start\n" + "\n".join([*SKY, "NA"])
    assert "skipped the first line as a heading" in symbols.from_text(content, "-", Reading("sequences")).describe()
    known = Alphabet(["start", "sun", "rain", "fog", "NA"])
    assert symbols.from_text(content, "-", Reading(), "sequences", alphabet=known).sequences == [content.split()]
    assert read("a:b c:a\n", delimiter=":")[1] == [["a", "b c", "a"]]
    assert symbols.conform(["1", "2.5"], Alphabet([1.0, 2.5])) == ([1.0, 2.5], 0)


@pytest.mark.parametrize(
    "content",
    [
        ">a\nACGT\n" + ">a long name\nACGT \nGG\n" * 50,
        "HTTHTHHTHT\n" + "HT  \nTTH\n" * 50,
        "a1 x y\na2 y x\na3 x x\n" + "a4 " + "x y " * 6000,
        "x,y,y\ny,x,x\nx,x,y,y,x\n" + 'x,"two\nlines",y\n' * 50,
    ],
    ids=["fasta", "padded", "named", "quoted"],
)
def test_any_form_streams(content):
    pieces = [content[:21], *(content[at : at + 7] for at in range(21, len(content), 7))]
    whole = symbols.from_text(content, "-", Reading())
    chunks = list(symbols.parse(pieces, "-", Reading(), whole.layout)[1])
    assert [symbol for chunk in chunks for symbol in chunk.symbols] == [s for one in whole.sequences for s in one]
    assert sum(chunk.begins.sum() for chunk in chunks) == len(whole.sequences)


@pytest.mark.parametrize(
    "encode",
    [
        lambda s: s.encode("utf-8-sig"),
        lambda s: s.encode("utf-16"),
        lambda s: s.encode("cp1252"),
        lambda s: gzip.compress(s.encode()),
    ],
)
def test_encodings(encode):
    assert read(encode("Un café, s’il vous plaît.\r\n"), layout="words")[1] == [["un", "café", "s'il", "vous", "plaît"]]


@pytest.mark.parametrize(
    "content, message",
    [(b"", "no symbols"), (bytes(range(256)), "not text"), (gzip.compress(b"abc" * 99, mtime=0)[:-9], "damaged")],
)
def test_what_is_not_text_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("layout", ["text", "words", "characters", "sequences"])
def test_streaming_does_not_depend_on_where_pieces_end(layout):
    content = "ab  c ab\n" + "ab c, " * 4000 + "\nc ab\n"

    def parsed(size):
        pieces = [content[:9], *(content[at : at + size] for at in range(9, len(content), size))]
        chunks = symbols.parse(pieces, "-", Reading(), layout)[1]
        return [pair for chunk in chunks for pair in zip(chunk.symbols, chunk.begins.tolist(), strict=True)]

    assert parsed(997) == parsed(10**6)


@pytest.mark.parametrize("content", ["x = 1\n" * 40 + "γ[t] × β ≤ 1", "µ", "t (°C);p", "h*l*o *é*"])
def test_valid_utf8_is_never_taken_for_another_encoding(content):
    assert files.decode(content.encode(), "-") == content


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_piece_may_end_inside_a_character(monkeypatch, encoding):
    content = "дождь 雪 été\n" * 20
    Path("file.txt").write_bytes(content.encode(encoding))
    for size in range(60, 80):
        monkeypatch.setattr(files, "_HEAD", size)
        assert "".join(files.stream_text("file.txt")) == content


def test_a_number_is_one_word():
    assert text.words("Up 2.5, to 3,000. Then,less") == ["up", "2.5", "to", "3,000", "then", "less"]


def test_a_table_is_not_scored_as_sequences():
    content = "town,sky\n" + lines(zip("abababab", SKY, strict=True), ",")
    with pytest.raises(InputError, match="looks like a table"):
        symbols.from_text(content, "-", Reading(), "sequences", alphabet=Alphabet.of(SKY))


def test_a_table_gives_the_column_that_suits_the_model():
    Path("t.csv").write_text("town,sky\n" + lines(zip("abababab", SKY, strict=True), ","))
    for layout in ("sequences", "table"):
        assert symbols.read("t.csv", Reading(), layout, alphabet=Alphabet.of(SKY)).sequences == [SKY]
    with pytest.raises(InputError, match=r"\(town, sky\); keep just the column"):
        symbols.read("t.csv", Reading())
    with pytest.raises(InputError, match="measurements, not symbols"):
        read("level\n" + lines(PAGES[:, :1] / 7))


def test_a_model_takes_its_symbols_in_any_case():
    assert symbols.conform(["RAIN", "Sun.", "hail", None], Alphabet.of(SKY)) == (["rain", "sun", None, None], 1)
    assert symbols.conform(["Rain", "rain"], Alphabet(["rain", "Rain"])) == (["Rain", "rain"], 0)


def test_text_in_the_course_form_is_unchanged():
    assert text.letters(text.letters("It's  a--Test. ")) == "its_a_test"


def test_a_failed_write_leaves_the_old_file(monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    Path("kept").write_text("old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(InputError, match="No space left"):
        files.write("kept", "new", overwrite=True)
    assert [path.read_text() for path in Path().iterdir()] == ["old"]
