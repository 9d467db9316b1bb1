import json
import signal
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from support import validation

COMMAND = [sys.executable, "-c", "from inferlab.tui.cli.main import main; main()", "watch", "cusum"]
LATENCY = np.random.default_rng(0).normal(np.repeat([20, 24], [700, 100])).round(3)
TIMES = [str(datetime(2024, 1, 1) + timedelta(hours=row)) for row in range(800)]
LINES = ["time,latency,load\n", *(f"{time},{value},1\n" for time, value in zip(TIMES, LATENCY, strict=True))]
CSV = "".join(LINES)


def alarms(result):
    assert result.status == 0, result.err
    return [json.loads(line) for line in result.out.splitlines()]


def test_an_alarm_gives_row_time_direction_size_and_start(cli):
    (alarm,) = alarms(cli("watch", "cusum", "--column", "latency", "--json", stdin=CSV))
    assert (alarm["kind"], alarm["direction"], alarm["start"], alarm["start_time"]) == ("shift", "up", 701, TIMES[700])
    assert 701 < alarm["row"] < 708 and alarm["time"] == TIMES[alarm["row"] - 1]
    assert alarm["size"] == pytest.approx(4, abs=1)
    result = cli("watch", "cusum", "--column", "latency", stdin=CSV)
    assert result.out.startswith(f"row {alarm['row']} ({alarm['time']}): latency shift up by ")
    assert f"since row 701 ({TIMES[700]})" in result.out and "800 rows, 1 column used (latency)" in result.err


def test_json_lines_and_a_headless_tail_work_like_csv(cli):
    objects = "".join(json.dumps({"time": t, "latency": v}) + "\n" for t, v in zip(TIMES, LATENCY, strict=True))
    tail = "".join(line.replace(",1\n", "\n") for line in LINES[1:])
    found = [cli("watch", "cusum", "--column", "latency", "--json", stdin=text) for text in (CSV, objects, tail)]
    assert alarms(found[0]) == alarms(found[1]) and alarms(found[2]) == alarms(found[0])
    assert "has no header row" in found[2].err and "tail -n +1 -f" in found[2].err


@pytest.mark.parametrize("first", [4000, 1_700_000_000])
def test_a_headless_tail_passes_over_row_numbers_and_unix_times(cli, first):
    tail = "".join(f"{first + row},{value}\n" for row, value in enumerate(LATENCY))
    assert [alarm["start"] for alarm in alarms(cli("watch", "cusum", "--column", "latency", "--json", stdin=tail))] == [
        701
    ]


def test_a_shift_names_the_spike_that_it_began_as(cli):
    text = "".join(f"{value}\n" for value in LATENCY + 50 * (np.arange(800) >= 700))
    found = alarms(cli("watch", "cusum", "--json", stdin=text))
    assert [(alarm["row"], alarm["kind"], alarm["replaces"]) for alarm in found] == [
        (701, "spike", None),
        (703, "shift", 701),
    ]


def test_a_malformed_row_is_reported_and_keeps_its_number(cli):
    lines = [*LINES[:600], "garbage\n", f"{TIMES[600]},\x1b[31m,1\n", *LINES[602:]]
    result = cli("watch", "cusum", "--column", "2", "--json", stdin="".join(lines))
    assert alarms(result)[0]["start"] == 701 and "\x1b" not in result.err
    assert "line 601 skipped" in result.err and "line 602 skipped" in result.err


def test_fail_on_alarm(cli):
    options = "watch", "cusum", "--column", "latency", "--fail-on-alarm"
    assert cli(*options, stdin=CSV).status == 1
    assert cli(*options, stdin="".join(LINES[:700])).status == 0


def test_a_short_file_gives_a_quarter_of_its_rows_to_the_baseline(cli):
    Path("short.csv").write_text("".join([LINES[0], *LINES[-240:]]))
    result = cli("watch", "cusum", "short.csv", "--column", "latency", "--json")
    assert [alarm["start_time"] for alarm in alarms(result)] == [TIMES[700]] and "baseline of 60" in result.err


def test_a_period_in_rows_or_as_a_time(cli):
    cycle = 8 * (np.arange(800) % 24 > 8)
    Path("daily.csv").write_text("".join(f"{t},{v}\n" for t, v in zip(TIMES, LATENCY + cycle, strict=True)))
    in_rows, as_time = (alarms(cli("watch", "cusum", "daily.csv", "--json", "--period", p)) for p in ("24", "day"))
    assert in_rows == as_time and [alarm["start"] for alarm in in_rows] == [701]


@pytest.mark.parametrize(
    ("options", "text", "message"),
    [
        ([], CSV, "several columns of numbers (latency, load); choose one with --column"),
        (["--column", "latncy"], CSV, "did you mean latency?"),
        (["--column", "latency"], "".join(LINES[1:]), f"one of 2 ({LATENCY[0]}, ...), 3 (1, ...); tail -n +1 -f"),
        (["--column", "time"], CSV, "holds date, not numbers"),
        (["--column", "load"], "".join(LINES[:101]), "load has 100 values and the baseline takes 500"),
        (["--column", "load", "--period", "often"], CSV, "--period takes a number of rows"),
        (["--column", "load", "--period", "90min"], CSV, "is 1.5 rows"),
        (["--period", "day"], "1\n2\n3\n", "give --period in rows"),
        (["--column", "load", "--false-alarm-every", "nan"], CSV, "false"),
        ([], "", "has no rows"),
        (["missing.csv"], "", "cannot read missing.csv"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input(cli, options, text, message):
    assert message in cli("watch", "cusum", *options, stdin=text).error


def test_an_alarm_is_printed_the_moment_its_row_arrives_and_a_closed_pipe_is_quiet(cli):
    row = alarms(cli("watch", "cusum", "--column", "latency", "--json", stdin=CSV))[0]["row"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "--column", "latency"], text=True, **pipes) as process:
        process.stdin.write("".join(LINES[: row + 1]))
        process.stdin.flush()
        assert process.stdout.readline().startswith(f"row {row} ")
        process.stdout.close()
        process.stdin.write("".join(LINES[row + 1 :]) + f"{TIMES[-1]},900,1\n")
        process.stdin.close()
        assert process.wait(60) == 0 and "Error" not in process.stderr.read()


def test_follow_goes_through_rotation_until_interrupted():
    log = Path("metrics.csv")
    log.write_text("".join(LINES[:650]))
    command = [*COMMAND, log, "--column", "latency", "--follow", "--json", "--fail-on-alarm"]

    def interruptible():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=interruptible) as process:
        try:
            assert b"watching latency" in process.stderr.readline()
            log.rename("metrics.csv.1")
            Path("next.csv").write_text("".join(LINES[:1] + LINES[650:]))
            Path("next.csv").rename(log)  # whole, or the interrupt could come before its last rows
            assert json.loads(process.stdout.readline())["start"] == 701
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 1 and b"800 rows" in process.stderr.read()
        finally:
            process.kill()


WINDOWS = {
    "machine_temperature": [
        ("2013-12-10 06:25", "2013-12-12 05:35"),
        ("2013-12-15 17:50", "2013-12-17 17:00"),
        ("2014-01-27 14:20", "2014-01-29 13:30"),
        ("2014-02-07 14:55", "2014-02-09 14:05"),
    ],
    "ec2_request_latency": [
        ("2014-03-14 03:31", "2014-03-14 14:41"),
        ("2014-03-18 17:06", "2014-03-19 04:16"),
        ("2014-03-20 21:26", "2014-03-21 03:41"),
    ],
}


def test_real_failures_are_found_with_few_other_alarms(cli):
    found = 0
    for name, windows in WINDOWS.items():
        result = cli("watch", "cusum", validation(f"{name}_system_failure.csv"), "--json")
        inside = np.array([[begin <= alarm["time"][:16] <= end for begin, end in windows] for alarm in alarms(result)])
        assert np.sum(~inside.any(axis=1)) <= 15
        found += inside.any(axis=0).sum()
    assert found >= 5
