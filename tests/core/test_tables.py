import gzip
import io
import os
import threading

import numpy as np
import pytest
from scipy.io import savemat
from support import validation

from inferlab.core.errors import InputError
from inferlab.core.io import bundled, feed, files, sniffing, streams, tables
from inferlab.core.io.reading import Reading

VALUES = [[1.5, 1200], [-2.25, np.nan], [3, 7]]
CLEAN = "day,x,y\n2024-01-01,1.5,1200\n2024-01-02,-2.25,\n2024-01-03,3,7\n"
SAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": "Sales, 2024\nMade today\n\n" + CLEAN,
    "padded title": "Sales,,\n,,\n" + CLEAN + ",,\n",
    "units": CLEAN.replace("y\n", "y\n,m,kg\n"),
    "groups above the header": "When,Size,Size\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n"),
    "a long preamble": "# a note\n" * 300 + CLEAN,
    "comments": "# made by a logger\n" + CLEAN + "# end\n",
    "quoted and padded": CLEAN.replace("1200", '" 1,200.0"').replace(",3,", ", 3 ,").replace("25,", "25,N/A"),
    "money": CLEAN.replace("1200", "$1200").replace("-2.25", "(2.25)"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "total": CLEAN + "Total,2.25,1207\n",
    "total, mean and a padded footnote": CLEAN + "Total,2.25,1207\nMean,0.75,603.5\nSource: the shop,,\n",
    "a ledger's minus, wide digits": CLEAN.replace("-2.25", "2.25-").replace("1.5", "１．５"),
    "footnote": CLEAN + "Source: the shop\n",
    "joined files, reordered": CLEAN.replace("2024-01-03,3,7", "y,day,x\n7,2024-01-03,3"),
    "aligned": "day   x  y\n2024-01-01   1.5  1200\n2024-01-02 -2.25   NaN\n2024-01-03  3e0     7\n",
    "json lines": '{"day":"2024-01-01","x":1.5,"y":1200}\n{"x":-2.25,"day":"2024-01-02"}\n'
    '{"day":"2024-01-03","x":"3","y":7}\n',
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def streamed(stream, names=None):
    blocks = list(stream.blocks(names))
    return np.concatenate([block.values for block in blocks]), np.concatenate([block.rows for block in blocks])


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(saved, form):
    path = saved(SAVED[form])
    table = tables.read(path)
    assert table.numeric == ("x", "y") and table.labels == ["2024-01-01", "2024-01-02", "2024-01-03"]
    np.testing.assert_array_equal(table.numbers(), VALUES)
    values, rows = streamed(streams.Stream(path))
    np.testing.assert_array_equal(values, VALUES)
    assert rows.tolist() == [1, 2, 3]


class Trickle(io.BytesIO):
    def read1(self, size=-1):
        return self.readline()


@pytest.mark.parametrize("form", [form for form in SAVED if isinstance(SAVED[form], str) and form != "decimal commas"])
def test_a_line_at_a_time_gives_the_same(form):
    values, _ = streamed(streams.Stream("-", opened=Trickle(SAVED[form].encode())), ["x", "y"])
    np.testing.assert_array_equal(values, VALUES)


@pytest.mark.parametrize(
    ("text", "names", "values"),
    [
        ("1,2\n3,4\n", ("1", "2"), [[1, 2], [3, 4]]),
        ("level\n1,5\n2,5\n", ("level",), [[1.5], [2.5]]),
        ("1,5\n2,05\n3,5\n", ("1",), [[1.5], [2.05], [3.5]]),
        ("1,5  2,5\n3,5  4,5\n", ("1", "2"), [[1.5, 2.5], [3.5, 4.5]]),
        ("# a b\n1 2\n3 4\n", ("a", "b"), [[1, 2], [3, 4]]),
        (",0,1\n0,.5,.6\n1,.7,.8\n", ("0", "1"), [[0.5, 0.6], [0.7, 0.8]]),
        ('"a" "b"\n"1" 5 6\n"2" 7 8\n', ("a", "b"), [[5, 6], [7, 8]]),
        ("name,2019,2020,2021\na,1,5,3\nb,4,2,2\n", ("2019", "2020", "2021"), [[1, 5, 3], [4, 2, 2]]),
        ("year,flow\n1871,5\n1872,4\n", ("flow",), [[5], [4]]),
        ("time,size\n9,5\n3,4\n", ("time", "size"), [[9, 5], [3, 4]]),
        ("NA\n1\n2\n", ("1",), [[np.nan], [1], [2]]),
        ("ann,NA\nbob,2\ncy,3\n", ("2",), [[np.nan], [2], [3]]),
        ("sample,Na\nx,2\ny,3\n", ("Na",), [[2], [3]]),
        ("site,rate\n,1/s\nx,2\ny,3\nz,4\n", ("rate",), [[2], [3], [4]]),
        ("a,a\n1,2\n", ("a", "a (2)"), [[1, 2]]),
        ('note,v\n"two\nlines, quoted",1\nplain,2\n', ("v",), [[1], [2]]),
        (
            '{"cpu": {"user": 1, "idle": null}}\n{"cpu": {"idle": 2}}\n',
            ("cpu.user", "cpu.idle"),
            [[1, np.nan], [np.nan, 2]],
        ),
    ],
)
def test_headers_and_measurements(saved, text, names, values):
    table = tables.read(saved(text))
    assert table.numeric == names
    np.testing.assert_array_equal(table.numbers(), values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3\n5,6\n7,8\n", "line 3: 1 cell where the rest have 2"),
        ("a,b\n1,2\n\n3,oops\n5,6\n", "line 4, column b: 'oops' is not a number"),
        ("a\n#DIV/0!\n2.5\n3.5\n", "line 2, column a"),
        ("a,b\n1,inf\n3,4\n5,6\n", "line 2, column b"),
        ("a,b\n1,2\n3,4_0\n5,6\n", "line 3, column b"),
        ("a\tb\n1,234\t2\n5,678\t3\n", "may mark decimals or thousands; give --decimal"),
        ('a,b\n1,2\n"3,4\n5,6\n7,8\n', "line 3: a quotation mark is never closed"),
        ("paper,by,score\nP1,Ana,about 5\nP1,Ben,4\nP2,Ana,3\nP2,Ben,6\n", "line 2, column score: 'about 5'"),
        ("by,a,b\nAna,lost,lost\nBen,4,1\nAna,3,2\nBen,6,3\n", "line 2, column a"),
        ("a,b\n#DIV/0!,#DIV/0!\n1,2\n3,4\n5,6\n", "line 2, column a"),
        ("2024-01-01,oops\n2024-01-02,2\n2024-01-03,4\n2024-01-04,4\n", "line 1, column 2"),
        ('[{"a": 1}, {"a": 2}]', "one JSON array"),
        ("a\nNA\nNA\n", "every cell .* is a missing value"),
        pytest.param("1," * 100_001, "over 100,000 columns", id="wide"),
        ("a,b\n", "no rows"),
        ("\n", "is empty"),
        ("a,b\nx,y\nz,w\n", "no column of numbers"),
    ],
)
def test_what_is_wrong_is_named(saved, text, message):
    with pytest.raises(InputError, match=message):
        tables.read(saved(text)).numbers()


def test_options_settle_the_rest(saved):
    path = saved("a\tb\n1,234\t-999.0\n5,678\tlost\n1,000\t4\n")
    read = tables.read(path, Reading(decimal=".", missing=("-999", "lost"))).numbers()
    np.testing.assert_array_equal(read, [[1234, np.nan], [5678, np.nan], [1000, 4]])
    assert tables.read(path, Reading(decimal=",")).numbers("a")[0, 0] == 1.234
    assert tables.read(saved("a:b\n1:2\n"), Reading(delimiter=":")).numbers().tolist() == [[1, 2]]
    swapped = tables.read(saved("x,1,2,3\ny,4,5,6\n"), Reading(transpose=True))
    assert swapped.names == ("x", "y") and swapped.numbers().tolist() == [[1, 4], [2, 5], [3, 6]]


def test_choosing_and_describing(saved):
    table = tables.read(saved("Day,Größe,y,who\n2024-01-01,1,2,ann\n2024-01-02,,4,ann\n".encode("cp1252")))
    assert table.select("Y,2") == ("y", "Größe") and table.text("who") == ["ann", "ann"]
    assert table.describe("größe").endswith(
        "2 rows, 1 column used (Größe), rows labelled by Day, 2 skipped (y, who), 1 missing cell"
    )
    with pytest.raises(InputError, match="did you mean who"):
        table.select("whom")


@pytest.mark.parametrize(("delimiter", "mark"), [(",", "."), (";", ",")])
def test_long_columns_round_exactly_as_float_does(saved, delimiter, mark):
    random = np.random.default_rng(0)
    sizes = random.normal(size=5000) * 10.0 ** random.integers(-4, 12, 5000)
    cells = [f"{size:.{places}f}" for size, places in zip(sizes, random.integers(0, 12, 5000), strict=True)]
    cells += ["1e-3", " 7 ", "+2", ".5", "5.", "-0", "nan"]
    text = "".join(f"é{delimiter}{cell.replace('.', mark)}\n" for cell in ["v", *cells, "", "-"])
    np.testing.assert_array_equal(tables.read(saved(text)).numbers("v")[:, 0], [*map(float, cells), np.nan, np.nan])
    with pytest.raises(InputError, match="line 5011"):
        tables.read(saved(f"{text}é{delimiter}1{mark}2{mark}3\n")).numbers("v")


def test_arrays(tmp_path):
    values = np.arange(6.0).reshape(3, 2)
    np.save("a.npy", values)
    savemat("two.mat", {"a": values, "s": {"b": values.T}})
    np.save("objects.npy", np.array([{}], dtype=object))
    np.testing.assert_array_equal(tables.read("a.npy").numbers(), values)
    np.testing.assert_array_equal(streamed(streams.Stream("a.npy"))[0], values)
    np.testing.assert_array_equal(tables.read("two.mat", Reading(variable="s.b", transpose=True)).numbers(), values)
    with pytest.raises(InputError, match=r"several arrays \(a, s.b\)"):
        tables.read("two.mat")
    with pytest.raises(InputError, match="cannot be read as an array"):
        tables.read("objects.npy")


def test_an_array_that_is_cut_short_or_too_large_is_refused(saved):
    for save in (np.save, np.savez_compressed, lambda file, array: savemat(file, {"a": array})):
        save(content := io.BytesIO(), np.arange(60.0).reshape(20, 3))
        for end in range(40, content.tell(), 7):
            with pytest.raises(InputError):
                tables.read(saved(content.getvalue()[:end]))
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**12, 10**3)})
    with pytest.raises(InputError, match="too large for memory"):
        tables.read(saved(header.getvalue()))
    np.save("wide.npy", np.zeros((1, 100_001), np.int8))
    with pytest.raises(InputError, match="over 100,000 columns"):
        tables.read("wide.npy")


def test_a_file_over_the_limit_is_refused_however_it_is_packed(saved, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    for content in (b"1,2\n" * 300, gzip.compress(b"1,2\n" * 300)):
        with pytest.raises(InputError, match="more than the limit"):
            tables.read(saved(content))
        assert len(streamed(streams.Stream(saved(content)))[0]) == 300


def test_bundled_and_downloaded_files():
    path = bundled.path("plant/d00.dat.gz")
    np.testing.assert_array_equal(tables.read(path, Reading(transpose=True)).numbers(), np.loadtxt(path).T)
    noaa = tables.read(validation("noaa-jfk.csv"))
    assert noaa.label == "DATE" and noaa.numbers("TMAX,TMIN,ACMH")[0].tolist() == [28, 22, 80]


def test_a_stream_reports_and_skips_malformed_rows(saved, monkeypatch):
    lines = [b"t,v", *(b"%d,%d.5" % (row, row) for row in range(1, 301))]
    lines[50], lines[100], lines[150], lines[200] = b"50", b"100,oops", b'"150,1', b"200,\xff\xfe"
    for piece in (2**18, 64):
        monkeypatch.setattr(streams, "PIECE", piece)
        said = []
        stream = streams.Stream(saved(b"\n".join(lines)), report=said.append)
        values, rows = streamed(stream, "v")
        assert rows.tolist() == [row for row in range(1, 301) if row not in (50, 100, 150, 200)]
        np.testing.assert_array_equal(values[:, 0], rows + 0.5)
        assert [text.split("line ")[1].split()[0] for text in said] == ["51", "101", "151", "201"]
        assert "300 rows" in stream.describe() and "4 malformed rows skipped" in stream.describe()


class Endless(io.BytesIO):
    def read1(self, size=-1):
        return self.getvalue()


def test_a_line_with_no_end_is_refused_or_skipped(saved, monkeypatch):
    monkeypatch.setattr(sniffing, "LONGEST_LINE", 1000)
    monkeypatch.setattr(streams, "PIECE", 64)
    with pytest.raises(InputError, match="a line of over 1,000 characters"):
        tables.read(saved(gzip.compress(b"1" * 5000)))
    for content, message in [(b"1" * 64, "a line of over 1,000 characters"), (b"\n" * 4096, "no rows")]:
        with pytest.raises(InputError, match=message):
            next(streams.Stream("-", opened=Endless(content)).blocks())
    said = []
    values, rows = streamed(streams.Stream(saved(f"v\n1\n2\n0.{'3' * 5000}\n4\n"), report=said.append))
    assert (values.tolist(), rows.tolist()) == ([[1], [2], [4]], [1, 2, 4]) and "line 4 skipped" in said[0]


def test_a_streamed_file_s_column_may_begin_with_many_gaps(saved):
    assert streams.Stream(saved("a,b\n" + "1.5,\n" * 3000 + "1.5,2\n")).head.numeric == ("a", "b")


def test_a_stream_in_windows_1252_under_a_plain_header(saved):
    content = "n,season\n1,été\n2,hiver\n".encode("cp1252")
    assert streams.Stream(saved(content)).head.text("season") == ["été", "hiver"]
    assert streamed(streams.Stream(saved(b"n\n1\n2\n\x81\n4\n")))[1].tolist() == [1, 2, 4]


def test_a_nul_spoils_only_its_row():
    stream = streams.Stream("-", opened=io.BytesIO(b"a;b\n1,5;2\n2,5;3\n3,5;\0\n4,5;6\n"))
    assert streamed(stream)[1].tolist() == [1, 2, 4]


def test_quoted_line_ends_survive_the_pieces_of_a_gzip_file(saved):
    numbers = np.random.default_rng(0).integers(10**9, size=8000)
    text = "note,v\n" + "".join(f'"a\nb {number}\nc",{number}\n' for number in numbers)
    np.testing.assert_array_equal(streamed(streams.Stream(saved(gzip.compress(text.encode()))))[0][:, 0], numbers)


def test_a_row_comes_as_soon_as_it_is_written():
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb") as pipe:
        os.write(writer, b"time,v\n09:00,1\n09:01,")
        blocks = streams.Stream("-", opened=pipe).blocks()
        assert next(blocks).values.tolist() == [[1]]
        os.write(writer, b"2\n")
        assert next(blocks).label(0) == "09:01"
        os.close(writer)
        assert list(blocks) == []


def test_words_under_the_expected_header_come_at_once():
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb") as pipe:
        os.write(writer, b"sky\nsun\n")
        table, rows = next(streams.Stream("-", opened=pipe, expected="sky").parts(()))
        assert (table.text("sky"), rows.tolist()) == (["sun"], [1])
        os.close(writer)


def test_following_through_growth_rotation_and_truncation(saved):
    path, said = saved("a,b\n1,10\n"), []
    blocks = streams.Stream(path, follow=True, report=said.append).blocks("b")
    assert next(blocks).values.tolist() == [[10]]
    with path.open("a") as file:
        file.write("2,20\n")
    path.rename(path.with_suffix(".1"))
    threading.Timer(0.1, saved, ["b,a\n30,3\n40,4\n"]).start()
    assert next(blocks).values.tolist() == [[20]]
    assert next(blocks).values.tolist() == [[30], [40]]
    saved("50,5\n")
    last = next(blocks)
    assert (last.values.tolist(), last.rows.tolist(), len(said)) == ([[50]], [5], 2)
    blocks.close()


def test_a_feed_forgets_old_rows_and_loses_none(saved, monkeypatch):
    monkeypatch.setattr(feed, "KEPT_CELLS", 1)
    monkeypatch.setattr(streams, "PIECE", 4096)
    live = feed.Feed(streams.Stream(saved("v\n" + "".join(f"{n}\n" for n in range(30_000)))), ["v"])
    taken = []
    while not live.finished(len(taken)):
        live.wait(len(taken) + 1, 5)
        assert live.arrived - len(taken) < 8_000
        taken += live.values(len(taken), len(taken) + 1000)[:, 0].tolist()
    assert taken == list(range(30_000)) and live.first > 10_000
    with pytest.raises(InputError, match="no longer kept"):
        live.values(0, 1)
