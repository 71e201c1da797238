"""Holding an agent's command at a known point, and ending what a client leaves running."""

import ctypes
import os
import signal
from pathlib import Path

from clients import write

PR_SET_CHILD_SUBREAPER = 36
GATE = """\
cd "$(dirname "$0")"
echo $PPID > shell.new && mv shell.new shell
until [ -e open ]; do sleep 0.1; done
"""


class Gate:
    """A shell command that waits until it is let through, so that no scenario races a clock."""

    command = "sh ../gate/wait.sh"

    def __init__(self, project: Path) -> None:
        self.folder = project.parent / "gate"
        write(self.folder / "wait.sh", GATE)

    def is_reached(self) -> bool:
        return (self.folder / "shell").exists()

    def open(self) -> None:
        (self.folder / "open").touch()

    def caller_has_ended(self) -> bool:
        pid = int((self.folder / "shell").read_text())
        try:
            status = Path(f"/proc/{pid}/status").read_text()
        except (FileNotFoundError, ProcessLookupError):
            return True
        return "(zombie)" in status


def adopt_orphans() -> None:
    """tmux and the clients detach their children; this keeps them within `end_descendants`."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_descendants() -> None:
    """Each child that ends hands its own children to this process, until none is left."""
    listing = Path(f"/proc/self/task/{os.getpid()}/children")
    while children := [int(pid) for pid in listing.read_text().split()]:
        for child in children:
            os.kill(child, signal.SIGKILL)
        for child in children:
            os.waitpid(child, 0)
