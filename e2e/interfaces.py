"""How each client's terminal UI is started, what it shows, and the calls that only it needs."""

import json
import shlex
from abc import ABC, abstractmethod

from clients import Claude, Client, Codex, Gemini, write
from model import Call


class Chat(ABC):
    """Enough of a UI to send prompts."""

    # Patterns for what is on the screen.
    ready: str
    busy = r"esc to interrupt"

    keeps_answered_prompt = False
    """Whether a prompt that a hook has answered is put back into the input box."""

    @abstractmethod
    def prepare(self, asking: bool) -> list[str]:
        """Answer the questions of a first start; returns the client's arguments."""


class Interface(Chat):
    """Also approvals, interrupts and background work."""

    question: str
    interrupted: str

    kills_on_escape: bool
    reports_escape: bool
    """Whether a hook closes the turn then, so that later hand edits fall outside it."""
    announces_finished_tasks: bool
    """Whether the end of background work is sent to the model as if it were a prompt."""
    user_hooks: str
    """The file in the home that holds the user's own hooks."""

    @abstractmethod
    def needing_approval(self, command: str) -> list[Call]: ...

    @abstractmethod
    def long_command(self, command: str) -> list[Call]: ...

    @abstractmethod
    def background_command(self, command: str) -> list[Call]: ...

    @abstractmethod
    def background_subagent(self, prompt: str) -> list[Call]: ...


class ClaudeInterface(Interface):
    ready, question, interrupted = r"accept edits on", r"Do you want to", r"Interrupted"
    kills_on_escape = announces_finished_tasks = keeps_answered_prompt = True
    reports_escape = False
    user_hooks = ".claude/settings.json"

    def __init__(self, client: Claude) -> None:
        self.client = client

    def prepare(self, asking: bool) -> list[str]:
        answers = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy"]},
            "projects": {str(self.client.project): {"hasTrustDialogAccepted": True}},
        }
        write(self.client.home / ".claude.json", answers)
        allowed = [] if asking else ["--allowedTools", "Bash,Agent,mcp__ckpt"]
        servers = ["--settings", json.dumps({"enabledMcpjsonServers": ["ckpt"]})]
        return ["--permission-mode", "acceptEdits", *servers, *allowed]

    def needing_approval(self, command: str) -> list[Call]:
        # Where edits are accepted, so are simple commands that only write in the project.
        return self.client.shell(shlex.join(["sh", "-c", command]))

    def long_command(self, command: str) -> list[Call]:
        return self.client.shell(command)

    def background_command(self, command: str) -> list[Call]:
        return [Call("Bash", {"command": command, "run_in_background": True})]

    def background_subagent(self, prompt: str) -> list[Call]:
        kind = {"subagent_type": "general-purpose", "run_in_background": True}
        return [Call("Agent", {"description": "sub", "prompt": prompt, **kind})]


class CodexInterface(Interface):
    # The input box is there while Codex still loads; the folder is shown once it has.
    ready, question, interrupted = r"/project", r"Would you like to", r"Conversation interrupted"
    kills_on_escape = announces_finished_tasks = False
    reports_escape = True
    user_hooks = ".codex/hooks.json"

    def __init__(self, client: Codex) -> None:
        self.client = client

    def prepare(self, asking: bool) -> list[str]:
        approval = ["-a", "on-request", "-s", "workspace-write"] if asking else []
        return ["--dangerously-bypass-hook-trust", *approval]

    def needing_approval(self, command: str) -> list[Call]:
        outside = {"sandbox_permissions": "require_escalated", "justification": "It needs more."}
        return self.client.script("exec_command", {"cmd": command, **outside})

    def long_command(self, command: str) -> list[Call]:
        return self.client.script("exec_command", {"cmd": command, "yield_time_ms": 30000})

    def background_command(self, command: str) -> list[Call]:
        """The model stops waiting, and the process runs on."""
        return self.client.script("exec_command", {"cmd": command, "yield_time_ms": 500})

    def background_subagent(self, prompt: str) -> list[Call]:
        spawn, _wait = self.client.subagent(prompt)
        return [spawn]


class GeminiChat(Chat):
    ready, busy = r"Type your message", r"esc to cancel"

    def prepare(self, asking: bool) -> list[str]:
        return ["-m", "gemini-2.5-pro", "--approval-mode", "yolo"]


def chat_of(client: Client) -> Chat:
    return GeminiChat() if isinstance(client, Gemini) else interface_of(client)


def interface_of(client: Client) -> Interface:
    if isinstance(client, Claude):
        return ClaudeInterface(client)
    if isinstance(client, Codex):
        return CodexInterface(client)
    raise LookupError(f"the terminal UI of {client.name} is not driven")
