import gzip
from pathlib import Path

import pytest

from inferlab.core.errors import InputError
from inferlab.core.io import files, symbols, text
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
    [(b"", "no symbols"), (bytes(range(256)), "not text"), (gzip.compress(b"abc" * 99)[:-9], "damaged")],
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
