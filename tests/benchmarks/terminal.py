"""A program in a pseudo-terminal, as an SSH server would run it."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import tempfile
import termios
import time


class Terminal:
    """`rate` limits how many bytes a second are taken from the program, as a slow link does."""

    def __init__(self, command, size=(100, 30), rate=None, **variables):
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", size[1], size[0], 0, 0))
        self.home, self.rate, self.output = tempfile.TemporaryDirectory(), rate, b""
        places = {f"XDG_{kind}_HOME": self.home.name for kind in ("CONFIG", "STATE", "DATA")}
        environment = os.environ | places | {"TERM": "xterm-256color", "COLORTERM": "truecolor"} | variables
        self.began = time.perf_counter()
        self.process = subprocess.Popen(
            command,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env=environment,
            cwd=self.home.name,
            start_new_session=True,
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()
        os.close(self.master)
        self.home.cleanup()

    def read(self, seconds, until=None):
        """What arrives in this time, or until some text has."""
        start, deadline = len(self.output), time.perf_counter() + seconds
        while (left := deadline - time.perf_counter()) > 0:
            if select.select([self.master], [], [], left)[0]:
                piece = os.read(self.master, 512 if self.rate else 65536)
                self.output += piece
                time.sleep(len(piece) / self.rate if self.rate else 0)
                if until and until.encode() in self.plain(self.output[start:]):
                    return self.output[start:]
        assert until is None, f"{until!r} never appeared: {self.output[-600:]!r}"
        return self.output[start:]

    @staticmethod
    def plain(output):
        return re.sub(rb"\x1b\[[\d;]*[mH]", b"", output)

    def send(self, keys):
        os.write(self.master, keys.encode())
