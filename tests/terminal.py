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

import pyte


class Terminal:
    """`rate` limits how many bytes a second are taken from the program, as a slow link does."""

    def __init__(self, command, size=(100, 30), rate=None, **variables):
        self.master, slave = pty.openpty()
        self._screen, self._shown = pyte.Screen(*size), 0
        self._stream = pyte.ByteStream(self._screen)
        self.resize(*size)
        self.home, self.rate, self.output = tempfile.TemporaryDirectory(), rate, b""
        places = {f"XDG_{kind}_HOME": self.home.name for kind in ("CONFIG", "STATE", "DATA")}
        environment = os.environ | places | {"TERM": "xterm-256color", "COLORTERM": "truecolor"} | variables
        self.open = True
        self.began = time.perf_counter()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env=environment,
            cwd=self.home.name,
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
                try:
                    piece = os.read(self.master, 512 if self.rate else 65536)
                except OSError:  # the program has closed its end
                    self.open = False
                    break
                self.output += piece
                time.sleep(len(piece) / self.rate if self.rate else 0)
                if until and until.encode() in self.plain(self.output[start:]):
                    return self.output[start:]
        assert until is None, f"{until!r} never appeared: {self.output[-600:]!r}"
        return self.output[start:]

    @staticmethod
    def plain(output):
        return re.sub(rb"\x1b\[[\d;]*[mH]", b"", output)

    @property
    def text(self):
        """What a terminal would be showing."""
        self._stream.feed(re.sub(rb"\x1b\[(?:[<>=][\d;]*[a-z]|\?[\d;]*(?:\$p|[nu]))", b"", self.output[self._shown :]))
        self._shown = len(self.output)
        return "\n".join(self._screen.display)

    def wait_for(self, text, seconds=90):
        deadline = time.perf_counter() + seconds
        while text not in self.text:
            assert time.perf_counter() < deadline and self.open, f"{text!r} never appeared:\n{self.text}"
            self.read(0.05)
        return self.text

    def exit_status(self):
        deadline = time.perf_counter() + 30
        while self.open and time.perf_counter() < deadline:
            self.read(0.05)
        return self.process.wait(5)

    def resize(self, width, height):
        self._screen.resize(height, width)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", height, width, 0, 0))

    def send(self, keys):
        os.write(self.master, keys.encode())
