"""The process that runs a learner's function: python child.py FILE FUNCTION FOLDER SECONDS.

It reads FOLDER/in-N.npz and writes FOLDER/out-N.npz, or FOLDER/out-N.txt if the call fails. It imports nothing of
inferlab, so that it starts quickly.
"""

import io
import runpy
import signal
import sys
import traceback
from pathlib import Path

import numpy as np

_KEPT = 2000


class _Printed(io.StringIO):
    """Keeps the start of what is printed, however much that is."""

    def write(self, text: str) -> int:
        super().write(text[: max(_KEPT - self.tell(), 0)])
        return len(text)


class _TimeUp(BaseException):
    pass


def _time_up(*_: object) -> None:
    raise _TimeUp


def _described(error: BaseException, file: str, seconds: float) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    place = f"\nat line {frames[-1].lineno}: {frames[-1].line}" if frames else ""
    if isinstance(error, _TimeUp):
        return f"it was still running after {seconds:g} s; look for a loop that never ends{place}"
    if isinstance(error, NotImplementedError):
        return "it is not written yet: replace the line that raises NotImplementedError"
    if isinstance(error, SyntaxError):
        return f"it is not valid Python: {error.msg}\nat line {error.lineno}: {(error.text or '').strip()}"
    return f"it raised {type(error).__name__}: {str(error)[:300]}{place}"


def _numbers(result: object) -> list[np.ndarray]:
    if result is None:
        raise TypeError("the function returned None; it needs a return statement")
    return [np.asarray(part, dtype=float) for part in (result if isinstance(result, tuple) else [result])]


def main(file: str, name: str, folder: Path, seconds: float) -> None:
    sys.stdout = sys.stderr = printed = _Printed()
    sys.path[0], function = str(Path(file).parent), None
    for count in range(len(list(folder.glob("in-*")))):
        try:
            if hasattr(signal, "setitimer"):
                signal.signal(signal.SIGALRM, _time_up)
                signal.setitimer(signal.ITIMER_REAL, seconds)
            if (function := function or runpy.run_path(file).get(name)) is None:
                raise NameError(f"the file defines no function {name}")
            with np.load(folder / f"in-{count}.npz") as stored:
                arguments = [array if array.ndim else array.item() for array in stored.values()]
            np.savez(folder / f"out-{count}.npz", *_numbers(function(*arguments)))
        except BaseException as error:
            (folder / f"out-{count}.txt").write_text(_described(error, file, seconds), "utf-8", "replace")
            return
        finally:
            if not (folder / "printed").exists() and printed.tell():
                (folder / "printed").write_text(printed.getvalue(), "utf-8", "replace")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]), float(sys.argv[4]))
