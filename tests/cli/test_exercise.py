import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat, savemat
from solutions import FORWARD, SOLUTIONS

RIGHT = f"import numpy as np\n{FORWARD}"


def test_from_a_blank_template_to_a_pass(cli):
    assert len(cli("exercise", "list", "--json").json) == len(SOLUTIONS)
    assert "forward.py" in cli("exercise", "new", "forward").out
    blank = cli("exercise", "check", "forward.py")
    assert blank.status == 1 and "not written yet" in blank.out
    Path("forward.py").write_text(RIGHT.replace("    return", "    print('\\x1b[2Jhello', alpha)\n    return"))
    assert "--overwrite" in cli("exercise", "new", "forward").error
    right = cli("exercise", "check", "forward.py")
    assert right.status == 0 and "all cases pass" in right.out and "\ufffd[2Jhello" in right.out


@pytest.mark.parametrize(
    "line, message",
    [
        (
            "while True: print('x' * 1000)",
            "still running after 0.5 s; look for a loop that never ends\n      at line 9",
        ),
        ("alpha[99]", "IndexError"),
        ("return", "returned None"),
        ("(", "not valid Python"),
        ("import os; os._exit(3)", "stopped, with status 3"),
        ("input()", "EOFError"),
        ("return 'text'", "could not convert"),
    ],
)
def test_code_that_fails_gets_a_helpful_result(cli, line, message):
    Path("mine.py").write_text(RIGHT.replace("    return", f"\n    {line}\n    return"))
    result = cli("exercise", "check", "mine.py", "--seconds", 0.5)
    assert result.status == 1 and message in result.out


def test_watch_checks_again_at_each_save():
    Path("forward.py").write_text(RIGHT.replace("@ transition", "@ transition.T"))
    command = [Path(sys.executable).with_name("inferlab"), "exercise", "check", "forward.py", "--watch", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "a transposed matrix" in process.stdout.readline()
            Path("draft").write_text(RIGHT)
            Path("draft").replace("forward.py")
            assert '"passed": false' not in process.stdout.readline()
        finally:
            process.send_signal(signal.SIGTERM)


def test_answers_from_matlab_and_r(cli):
    cli("exercise", "new", "forward", "--data")
    assert "no answer yet" in cli("exercise", "check", "forward").out
    exec(FORWARD, namespace := {"np": np})
    answers = []
    for case in (1, 2, 3):
        given = loadmat(f"forward/case{case}/inputs.mat", squeeze_me=True)
        np.testing.assert_array_equal(
            np.loadtxt(f"forward/case{case}/transition.csv", delimiter=","), given["transition"]
        )
        seen = given["observations"].astype(int) - 1
        answers.append(namespace["forward"](given["start"], given["transition"], given["emission"], seen))
    as_r_writes = ['"","V1","V2"', *(f'"{n}",{a},{b}' for n, (a, b) in enumerate(answers[0], start=1))]
    Path("forward/case1/alpha.csv").write_text("\n".join(as_r_writes))
    savemat("forward/case2/answer.mat", {"alpha": answers[1]})
    np.savetxt("forward/case3/alpha.csv", answers[2], "%.5g", ",")
    assert cli("exercise", "check", "forward/case2/answer.mat", "--json").json["passed"]
    savemat("forward/case2/answer.mat", {"alpha": answers[1][::-1]})
    assert "alpha[0, 0] is" in cli("exercise", "check", "forward").out
