"""A client's terminal UI in a private tmux server, used as a person would use it."""

import re
import subprocess
import time
from collections.abc import Callable
from typing import Self

from interfaces import Interface, chat_of, interface_of
from model import Call, prompt
from processes import adopt_orphans, end_descendants
from sandbox import Failure, Sandbox

PATIENCE = 60
"""Seconds to wait for anything; only a scenario that fails waits that long."""


class Terminal:
    def __init__(self, box: Sandbox, asking: bool = False) -> None:
        """With `asking`, the client wants approval for a command that needs it."""
        self.box, self.asking = box, asking
        self.chat = chat_of(box.client)

    @property
    def ui(self) -> Interface:
        return interface_of(self.box.client)

    def __enter__(self) -> Self:
        adopt_orphans()
        client = [str(self.box.program), *self.chat.prepare(self.asking)]
        window = ["-x", "160", "-y", "100", "-c", str(self.box.project)]
        try:
            keep_last_screen = ["set", "-g", "remain-on-exit", "on", ";"]
            self.tmux(*keep_last_screen, "new-session", "-d", *window, *client)
            self.see(self.chat.ready)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.keep_screen("the end")
        finally:
            end_descendants()

    def tmux(self, *arguments: str) -> str:
        # The socket's path is relative, because a full one can be too long for a socket.
        words = ["tmux", "-u", "-S", "tmux.socket", "-f", "/dev/null", *arguments]
        folder, env = self.box.folder, self.box.env
        done = subprocess.run(
            words, cwd=folder, env=env, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise Failure(f"tmux {arguments[0]} failed: {done.stderr}")
        return done.stdout

    def screen(self) -> str:
        return self.tmux("capture-pane", "-p")

    def keep_screen(self, moment: str) -> None:
        lines = [line for line in self.screen().splitlines() if line]
        with (self.box.folder / "screens.log").open("a") as log:
            print(f"==== {moment}", *lines, sep="\n", file=log)

    def shows(self, pattern: str) -> bool:
        return re.search(pattern, self.screen()) is not None

    def wait_for(self, what: str, happened: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not happened():
            if time.monotonic() > deadline:
                raise Failure(f"waited in vain for {what}")
            time.sleep(0.1)
        self.keep_screen(what)

    def see(self, pattern: str) -> None:
        self.wait_for(f"`{pattern}` on the screen", lambda: self.shows(pattern))

    def wait_until_idle(self) -> None:
        """An answer is shown before the hooks that follow it have run."""
        self.wait_for("the client to be idle", lambda: not self.shows(self.chat.busy))

    def press(self, key: str) -> None:
        self.tmux("send-keys", key)

    def enter(self, text: str) -> None:
        self.tmux("send-keys", "-l", text)
        self.see(re.escape(text))
        # An Enter that follows at once counts as part of a paste.
        time.sleep(0.5)
        self.press("Enter")

    def send(self, script: str, *calls: list[Call]) -> None:
        self.box.client.model.scripts[script] = [call for group in calls for call in group]
        self.enter(prompt(script))

    def wait_for_answer(self, script: str) -> None:
        self.see(f"finished-{script}")
        self.wait_until_idle()

    def ask(self, script: str, *calls: list[Call]) -> None:
        self.send(script, *calls)
        self.wait_for_answer(script)

    def wait_for_question(self) -> None:
        self.see(self.ui.question)
        # A dialog ignores keys at first, so that one meant for the prompt does not answer it.
        time.sleep(1)

    def approve(self) -> None:
        self.press("Enter")

    def deny(self) -> None:
        self.press(re.findall(r"(\d)\. No", self.screen())[-1])
        self.see(self.ui.interrupted)
        self.wait_until_idle()

    def interrupt(self) -> None:
        # Codex does kill a command that has only just started, unlike one that has run a while.
        time.sleep(1.5)
        self.press("Escape")
        self.see(self.ui.interrupted)
        self.wait_until_idle()

    def wait_for_task_notice(self) -> None:
        """Where the host tells the model that background work has ended, let it answer."""
        if self.ui.announces_finished_tasks:
            self.see(r"(?s)finished-.*(completed|finished) .*finished-")
            self.wait_until_idle()
