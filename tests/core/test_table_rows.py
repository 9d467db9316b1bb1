"""Which columns and rows of a table are data, and what its marks mean."""

import io

import numpy as np
import pytest

from inferlab.core.errors import InputError
from inferlab.core.io import recordings, series, streams, symbols, tables
from inferlab.core.io.reading import Reading

NAN = np.nan


def whole(text, **options):
    return tables.from_text(text, "t.csv", Reading(**options))


class Trickle(io.BytesIO):
    def read1(self, size=-1):
        return self.readline()


def streamed(text, names=None, kind=io.BytesIO):
    stream = streams.Stream("-", opened=kind(text.encode()))
    return np.concatenate([block.values for block in stream.blocks(names)]), stream


def lines(header, *columns, delimiter=","):
    return "".join(
        f"{row}\n" for row in [header, *(delimiter.join(map(str, row)) for row in zip(*columns, strict=True))]
    )


SHUFFLED = [7, 2, 9, 0, 4, 11, 1, 8, 3, 10, 6, 5]


@pytest.mark.parametrize(
    ("name", "values", "counts"),
    [
        ("timestamp", SHUFFLED, True),
        ("time", [1_770_000_000 + step for step in SHUFFLED], True),
        ("created_at", [1_770_000_000_000 + step for step in SHUFFLED], True),
        ("year", range(2020, 2008, -1), True),
        ("t", [*range(6), *range(6)], True),
        ("customer_id", SHUFFLED, True),
        ("PassengerId", SHUFFLED, True),
        ("", SHUFFLED, True),
        ("time", SHUFFLED, False),
        ("response_time", range(12), False),
        ("index", [step + 0.5 for step in SHUFFLED], False),
        ("humid", SHUFFLED, False),
        ("bytes", [1_770_000_000 + step for step in SHUFFLED], False),
    ],
)
def test_times_and_ids_are_not_measured_in_any_order(name, values, counts):
    table = whole(lines(f"{name},v", values, [step + 0.25 for step in SHUFFLED]))
    assert (table.numeric, table.label) == ((("v",), name or "index") if counts else ((name, "v"), None))


@pytest.mark.parametrize(
    ("delimiter", "cells", "values"),
    [
        (";", ["971", "993", "1.128"], [971, 993, 1128]),
        (";", ["971", "993", "1,128"], [971, 993, 1128]),
        ("\t", ["971", "993", "1.128"], [971, 993, 1128]),
        (",", ['"806"', '"760"', '"1,205"'], [806, 760, 1205]),
        (",", ["971", "993", "1.128"], [971, 993, 1.128]),
        (";", ["1,128", "2,250", "3,375"], [1.128, 2.25, 3.375]),
        (";", ["971", "993", "1.5", "1.128"], [971, 993, 1.5, 1.128]),
        ("\t", ["100", "101", "99.125"], [100, 101, 99.125]),
        (";", ["1.128", "2.250", "3.375"], None),
        (";", ["12", "15", "13,128"], None),
        (",", ['"1,251"', '"1,204"', '"1,187"'], None),
    ],
)
def test_thousands_are_read_where_the_file_settles_them_and_asked_about_elsewhere(delimiter, cells, values):
    text = lines(f"t{delimiter}v", range(len(cells)), cells, delimiter=delimiter)
    for read in (lambda: whole(text).numbers(), lambda: streamed(text)[0], lambda: streamed(text, "v", Trickle)[0]):
        if values:
            assert read()[:, 0].tolist() == values
        else:
            with pytest.raises(InputError, match="may mark decimals or thousands; give --decimal"):
                read()


def test_a_long_column_of_doubtful_points_is_not_read_as_decimals():
    text = "a;b\n" + "x;1.128\n" * 3000
    with pytest.raises(InputError, match=r"the point in '1\.128'"):
        whole(text).numbers()
    assert whole(text, decimal=",").numbers().max() == 1128


VALUES = [[10 + step, 20.5 - step] for step in SHUFFLED]  # the sums are 186 and 180


@pytest.mark.parametrize("labels", [[f"r{row}" for row in range(12)], [f"2024-01-{day}" for day in range(10, 22)]])
@pytest.mark.parametrize(
    ("footer", "note"),
    [
        ("Total,186,180\nMax,21,20.5\n", "2 summary rows passed over (Total, Max)"),
        ("Max,21,20.5\nTotal,186,180\nCount,12,12\n", "(Max, Total, Count)"),
        ("Average,15.5,15\nStd dev,3.6,3.6\n", "(Average, Std dev)"),
        ("Total,186,180\nP95,20,20\n", "(Total, P95)"),
        (",,\nTOTAL (12),186,180", "(TOTAL (12))"),
        (",186.02,180\n", "1 summary row passed over (line 14)"),
        ("Summe,186,180\n", "(Summe)"),
    ],
)
def test_the_whole_block_of_summaries_is_passed_over(labels, footer, note):
    text = lines("name,a,b", labels, *zip(*VALUES, strict=True)) + footer
    values, stream = streamed(text)
    assert whole(text).numbers().tolist() == values.tolist() == VALUES
    assert note in whole(text).describe() and note in stream.describe() and stream.rows == 12


def test_a_stream_adds_up_its_columns_across_pieces():
    text = lines("name,a,b", [f"r{row}" for row in range(12)], *zip(*VALUES, strict=True)) + ",186,180\n"
    assert streamed(text, kind=Trickle)[0].tolist() == VALUES


@pytest.mark.parametrize("last", ["Max,9\n", "Max,6\nMean,4.5\n", "SD,6\n", "Dee,12\n", ",6\n"])
def test_a_last_row_that_only_looks_like_a_summary_is_kept(last):
    assert len(whole(f"name,score\nAna,1\nBen,7\nCy,4\n{last}")) == 4


@pytest.mark.parametrize(
    ("text", "values", "note"),
    [
        ("v,w\n1,2\n,\n,\n3,4\n,\n", [1, NAN, NAN, 3], "2 empty rows read as missing, 1 empty row passed over"),
        ('v\n1\n""\n3\n\n4\n', [1, NAN, 3, 4], "1 empty row read as missing"),
        ("t,v\n1,5\n2,6\n,\n4,7\n,\n5,8\n", [5, 6, NAN, 7, 8], "1 empty row read as missing, 1 empty row passed over"),
        ("day\tv\n2024-01-01\t5\n2024-02-01\t6\n\t\n2024-04-01\t7\n", [5, 6, NAN, 7], "read as missing"),
        ("day,v\n2024-01-01,5\n,\n2024-01-02,6\n2024-01-03,7\n", [5, 6, 7], "1 empty row passed over as spacing"),
        ("who,v\na,5\na,6\n,\nb,7\n", [5, 6, 7], "1 empty row passed over as spacing"),
    ],
)
def test_an_empty_row_is_a_missing_step_unless_the_table_shows_it_is_a_spacer(text, values, note):
    np.testing.assert_array_equal(whole(text).numbers("v")[:, 0], values)
    assert note in whole(text).describe("v")
    for kind in (io.BytesIO, Trickle):
        found, stream = streamed(text, "v", kind)
        np.testing.assert_array_equal(found[:, 0], values)
        assert note in stream.describe() and stream.rows == len(values)


SAR = "12:00:01 AM  CPU  %user  %nice\n"
VMSTAT = "procs --memory-- -cpu-\n r free buff us\n"
PRINTED = {
    "sar": (
        f"Linux 5.15.0 (web1) \t03/01/2026 \t_x86_64_\t(2 CPU)\n\n{SAR}12:01:01 AM  all  1.50  0.00\n"
        f"12:02:01 AM  all  2.50  0.00\n\n{SAR.replace('12:00', '12:02')}12:03:01 AM  all  3.50  0.00\n"
        "12:04:01 AM  all  4.50  0.00\n12:05:01 AM  all  5.50  0.00\nAverage:  all  3.50  0.00\n",
        "%user",
    ),
    "vmstat": (f"{VMSTAT} 1 80 12 1.5\n 1 81 12 2.5\n{VMSTAT} 1 80 12 3.5\n 1 82 12 4.5\n 1 80 12 5.5\n", "us"),
    "psql": (" n | v\n---+-----\n" + "".join(f" {n} | {n}.5\n" for n in range(1, 6)) + "(5 rows)\n", "v"),
}


@pytest.mark.parametrize("tool", PRINTED)
def test_tables_that_tools_print(tool):
    text, name = PRINTED[tool]
    for values in (whole(text).numbers([name]), streamed(text, [name])[0], streamed(text, [name], Trickle)[0]):
        assert values[:, 0].tolist() == [1.5, 2.5, 3.5, 4.5, 5.5]


@pytest.mark.parametrize("line", ["64 bytes from a: icmp_seq=0 ttl=64 time=1.7 ms\n", "level=info latency=1.7\n"])
def test_lines_of_keys_and_values_are_refused(line):
    for read in (whole, streamed):
        with pytest.raises(InputError, match="key=value, and is not a table"):
            read(line * 5)


@pytest.mark.parametrize("header", ["date time v", "time v"])
def test_a_date_and_a_time_of_day_make_one_label(header):
    text = f"{header}\n2026-03-01 00:00:00 1.5\n2026-03-01 00:05:00 2.5\n"
    assert series.cycle("day", lambda: whole(text)).rows == 288
    assert next(streams.Stream("-", opened=io.BytesIO(text.encode())).blocks()).label(1) == "2026-03-01 00:05:00"


def test_labs_take_a_newest_first_table_oldest_first(tmp_path):
    days = [f"2024-01-{day}" for day in range(29, 9, -1)]
    (path := tmp_path / "t.csv").write_text(lines("day,v", days, range(29, 9, -1)))
    [found] = recordings.read(path, None, Reading(), (), "", 0.5, lambda note: None)
    assert found.values[:, 0].tolist() == list(range(10, 30)) and found.label(0) == "2024-01-10"
    path.write_text(lines("day,sky", days, ["rain"] * 10 + ["sun"] * 10))
    assert symbols.read(path, Reading(), "table").sequences == [["sun"] * 10 + ["rain"] * 10]


def test_a_long_stamp_in_an_array_keeps_its_digits(tmp_path):
    np.save(tmp_path / "a.npy", [[1_770_000_000_000_001.0, 0.1]])
    table = tables.read(tmp_path / "a.npy")
    assert (table.cell("1", 0), table.text("2")) == ("1770000000000001", ["0.1"])
