"""The installed app through a real SSH server on loopback, with throwaway keys."""

import asyncio
import getpass
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from terminal import Terminal

INFERLAB = str(Path(sys.executable).with_name("inferlab"))
SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin")

pytestmark = pytest.mark.skipif(
    not (SSHD and shutil.which("ssh")), reason="OpenSSH's server and client are not installed"
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("sshd"), free_port()
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    (folder / "known").write_text(f"lab {(folder / 'host.pub').read_text()}")
    settings = f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
    settings += "StrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nPidFile none\n"
    (folder / "config").write_text(settings)
    with subprocess.Popen([SSHD, "-D", "-e", "-f", folder / "config"], stderr=subprocess.PIPE, text=True) as process:
        if "listening" not in (line := process.stderr.readline()):
            pytest.skip(f"sshd cannot start here: {line}")
        yield folder, port
        process.terminate()


@pytest.fixture
def ssh(server, tmp_path):
    """ssh("inferlab open hmm") is a Terminal on that command. Its home is the test's own folder."""
    folder, direct = server
    places = {name: os.environ[name] for name in os.environ if name.startswith("XDG_") or name == "HOME"}

    def connect(command, port=direct, tty="-t", size=(80, 24), **variables):
        exported = " ".join(
            f"{name}={shlex.quote(value)}" for name, value in ({"LANG": "C.UTF-8"} | places | variables).items()
        )
        remote = f"cd {tmp_path}; export PATH={Path(INFERLAB).parent}:$PATH {exported}; {command}"
        options = ["-F", "none", "-i", folder / "user", "-p", str(port), "-oBatchMode=yes", "-oHostKeyAlias=lab"]
        options += [f"-oUserKnownHostsFile={folder}/known", "-oLogLevel=ERROR"]
        return Terminal(["ssh", tty, *options, f"{getpass.getuser()}@127.0.0.1", remote], size)

    return connect


def apps_in(folder):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if INFERLAB in process.cmdline()[:2] and Path(process.cwd()) == folder:
                found.append(process)
    return found


@pytest.mark.parametrize("wrapper", ["{}", "tmux -u -f /dev/null -S socket new '{}'"])
def test_a_lab_plays_and_survives_a_resize(ssh, wrapper):
    if "tmux" in wrapper and not shutil.which("tmux"):
        pytest.skip("tmux is not installed")
    with ssh(wrapper.format("inferlab open hmm --set orders=1,2,3")) as terminal:
        terminal.wait_for("Learning curves")
        terminal.resize(50, 12)
        terminal.wait_for("A lab needs 60x18")
        terminal.resize(120, 36)
        terminal.send("2")
        assert "Train HMMs on English text" in terminal.wait_for("What state 1 emits").split("\n")[0][90:]
        terminal.send("q")
        assert terminal.exit_status() == 0


@pytest.mark.parametrize(
    "variables, absent",
    [
        ({"TERM": "xterm"}, rb"[34]8;[25];"),
        ({"NO_COLOR": "1"}, rb"[\[;]([34][0-8]|9[0-7]|10[0-7])[;m](?![\d;]*H)"),
        ({"LANG": "C"}, rb"[\x80-\xff]"),
    ],
)
def test_plain_terminals(ssh, variables, absent):
    with ssh("inferlab", **variables) as terminal:
        terminal.wait_for("Sequences")
        for keys, text in (
            ("\r", "Learning curves"),
            ("2", "Transitions"),
            ("s", "pseudocount"),
            ("\x1b", "What state"),
        ):
            terminal.send(keys)
            terminal.wait_for(text)
        assert not re.search(absent, re.sub(rb"\x1b\[[\d;]*H", b"", terminal.output))


CRASH = (
    "from inferlab.tui.cli import main; from inferlab.tui.screens.lab import LabScreen as S; S.press = None; "
    "main.main()"
)


@pytest.mark.parametrize("ending, status", [("q", 0), ("\x03", 0), (signal.SIGTERM, 143), ("crash", 1)])
def test_the_terminal_is_restored(ssh, tmp_path, ending, status):
    program = f"python -c '{CRASH}'" if ending == "crash" else "inferlab"
    with ssh(
        f'before=$(stty -g); {program} open hmm; echo "status $? $([ $before = $(stty -g) ] && echo restored)"'
    ) as terminal:
        terminal.wait_for("Learning curves")
        if ending == signal.SIGTERM:
            apps_in(tmp_path)[0].terminate()
        else:
            terminal.send(ending[0])
        terminal.wait_for(f"status {status} restored")
        for on, off in ((b"?1049h", b"?1049l"), (b"?25l", b"?25h"), (b"?1000h", b"?1000l")):
            assert terminal.output.rfind(off) > terminal.output.rfind(on) > 0


def test_a_dropped_connection_leaves_no_process_and_loses_no_progress(ssh, tmp_path):
    with ssh("inferlab learn hmm") as terminal:
        terminal.wait_for("1/9")
        terminal.send("g]] ")
        terminal.wait_for("4/9")
        apps = apps_in(tmp_path)
    deadline = time.monotonic() + 20
    while apps_in(tmp_path) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert apps and not apps_in(tmp_path)
    assert json.loads(Path(".state/inferlab/progress.json").read_text())["lessons"]["hmm"]["step"] == "run"


def test_a_hang_up_ends_it_even_while_its_output_is_blocked():
    with Terminal([INFERLAB, "open", "messages"], size=(200, 60)) as terminal:
        terminal.wait_for("? help")
        for count in range(60):  # nothing is read meanwhile, so the frames pile up
            terminal.send("12"[count % 2])
            time.sleep(0.03)
        terminal.process.send_signal(signal.SIGHUP)
        assert terminal.process.wait(20) == -signal.SIGHUP


def test_without_a_terminal_it_says_what_to_run(ssh):
    with ssh("inferlab", tty="-T") as terminal:
        terminal.wait_for("ssh -t")
        assert terminal.exit_status() == 2


@pytest.fixture
def slow_port(server):
    """A relay to the server that carries 32 kB a second, 150 ms late for the round trip."""
    loop, port = asyncio.new_event_loop(), free_port()

    async def carry(reader, writer):
        with suppress(OSError):
            while piece := await reader.read(1024):
                await asyncio.sleep(len(piece) / 32_000)
                loop.call_later(0.075, writer.write, piece)
        loop.call_later(0.1, writer.close)

    async def connected(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", server[1])
        await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer))

    relay = loop.run_until_complete(asyncio.start_server(connected, "127.0.0.1", port))
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    yield port
    time.sleep(0.3)
    loop.call_soon_threadsafe(relay.close)
    loop.call_soon_threadsafe(loop.stop)
    thread.join()


def test_no_backlog_builds_up_on_a_slow_link(ssh, slow_port):
    with ssh("inferlab open hmm --view states --set shown=30", port=slow_port, size=(100, 30)) as terminal:
        terminal.wait_for("? help")
        terminal.read(4)
        before = len(terminal.output)
        terminal.send(" ")
        terminal.wait_for("paused")
        assert len(terminal.output) - before < 32_000  # what was queued ahead of the key's own frame
