"""How each agent client is set up, run headless, and asked to use its tools."""

import json
from abc import ABC, abstractmethod
from pathlib import Path

from model import (
    Call,
    Json,
    Model,
    anthropic_messages,
    gemini_generate_content,
    openai_chat,
    openai_responses,
)


def write(path: Path, content: str | Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


class Client(ABC):
    name: str
    package: str
    version: str
    rewinds_conversations = True
    reports_prompts = True
    """Whether its hooks get the user's words, and can add to them."""
    has_mcp = True
    """Whether `ckpt init --mcp` registers the server with it."""

    def __init__(self, home: Path, project: Path) -> None:
        self.home, self.project = home, project
        self.model = self.start_model()

    @abstractmethod
    def start_model(self) -> Model: ...

    @abstractmethod
    def configure(self, trusted: list[Path]) -> dict[str, str]:
        """Point the client at the model, in the scratch home; returns its environment."""

    def sign_in(self) -> list[str]:
        """The arguments of a command that points it at the model, if its settings cannot."""
        return []

    @abstractmethod
    def headless(self, arguments: list[str], prompt: str) -> list[str]:
        """The arguments of an interactive start, made to answer one prompt and exit."""

    @abstractmethod
    def resume(self, session: str) -> list[str]: ...

    @abstractmethod
    def create(self, path: str, text: str) -> list[Call]: ...

    @abstractmethod
    def edit(self, path: str, old: str, new: str) -> list[Call]: ...

    @abstractmethod
    def shell(self, command: str) -> list[Call]: ...

    @abstractmethod
    def subagent(self, prompt: str) -> list[Call]: ...

    def mcp(self, tool: str, arguments: Json) -> list[Call]:
        raise LookupError(f"{self.name} does not get ckpt's MCP server")


class Claude(Client):
    name, package, version = "claude", "@anthropic-ai/claude-code", "2.1.358"

    def start_model(self) -> Model:
        return Model(anthropic_messages)

    def configure(self, trusted: list[Path]) -> dict[str, str]:
        return {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_TMPDIR": str(self.home / "tmp"),
        }

    def headless(self, arguments: list[str], prompt: str) -> list[str]:
        allowed = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash,Agent,mcp__ckpt"]
        return ["-p", prompt, "--output-format", "json", *allowed, *arguments]

    def resume(self, session: str) -> list[str]:
        return ["--resume", session]

    def create(self, path: str, text: str) -> list[Call]:
        return [Call("Write", {"file_path": str(self.project / path), "content": text})]

    def edit(self, path: str, old: str, new: str) -> list[Call]:
        file = {"file_path": str(self.project / path)}
        return [Call("Read", file), Call("Edit", {**file, "old_string": old, "new_string": new})]

    def shell(self, command: str) -> list[Call]:
        return [Call("Bash", {"command": command})]

    def subagent(self, prompt: str) -> list[Call]:
        kind = {"subagent_type": "general-purpose", "run_in_background": False}
        return [Call("Agent", {"description": "sub", "prompt": prompt, **kind})]

    def mcp(self, tool: str, arguments: Json) -> list[Call]:
        name = f"mcp__ckpt__{tool}"
        search = Call("ToolSearch", {"query": f"select:{name}", "max_results": 5})
        return [search, Call(name, arguments)]


class Codex(Client):
    name, package, version = "codex", "@openai/codex", "0.177.3"

    def start_model(self) -> Model:
        return Model(openai_responses)

    def configure(self, trusted: list[Path]) -> dict[str, str]:
        settings = f"""
            model_provider = "mock"
            check_for_update_on_startup = false
            approval_policy = "never"
            sandbox_mode = "danger-full-access"
            analytics.enabled = false
            feedback.enabled = false
            features.plugins = false
            features.apps = false

            [model_providers.mock]
            name = "mock"
            base_url = "{self.model.url}/v1"
            env_key = "MOCK_API_KEY"
            wire_api = "responses"
        """
        trust = "".join(f'[projects."{path}"]\ntrust_level = "trusted"\n' for path in trusted)
        write(self.home / ".codex/config.toml", settings + trust)
        return {"MOCK_API_KEY": "dummy"}

    def headless(self, arguments: list[str], prompt: str) -> list[str]:
        # Codex's own switch for automation that wrote the hooks itself; a person uses /hooks.
        trust = "--dangerously-bypass-hook-trust"
        return ["exec", "--json", "--skip-git-repo-check", trust, *arguments, prompt]

    def resume(self, session: str) -> list[str]:
        return ["resume", session]

    def script(self, tool: str, arguments: Json | str) -> list[Call]:
        """The default model calls its tools from JavaScript."""
        return [Call("exec", f"text(await tools.{tool}({json.dumps(arguments)}));")]

    def patch(self, body: str) -> list[Call]:
        return self.script("apply_patch", f"*** Begin Patch\n{body}*** End Patch\n")

    def create(self, path: str, text: str) -> list[Call]:
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        return self.patch(f"*** Add File: {path}\n{lines}")

    def edit(self, path: str, old: str, new: str) -> list[Call]:
        return self.patch(f"*** Update File: {path}\n@@\n-{old}\n+{new}\n")

    def shell(self, command: str) -> list[Call]:
        return self.script("exec_command", {"cmd": command})

    def subagent(self, prompt: str) -> list[Call]:
        task = {"task_name": "sub", "message": prompt, "fork_turns": "none"}
        wait = Call("collaboration.wait_agent", {"timeout_ms": 20000})
        return [Call("collaboration.spawn_agent", task), wait]

    def mcp(self, tool: str, arguments: Json) -> list[Call]:
        return self.script(f"mcp__ckpt__{tool}", arguments)


class Gemini(Client):
    name, package, version = "gemini", "@google/gemini-cli", "0.72.0"

    def start_model(self) -> Model:
        return Model(gemini_generate_content)

    def configure(self, trusted: list[Path]) -> dict[str, str]:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        write(self.home / ".gemini/settings.json", settings)
        trust = {str(path): "TRUST_FOLDER" for path in trusted}
        write(self.home / ".gemini/trustedFolders.json", trust)
        return {
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": "dummy",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def headless(self, arguments: list[str], prompt: str) -> list[str]:
        options = ["-o", "json", "-m", "gemini-2.5-pro", "--approval-mode", "yolo"]
        return ["-p", prompt, *options, *arguments]

    def resume(self, session: str) -> list[str]:
        return ["--resume", session]

    def create(self, path: str, text: str) -> list[Call]:
        return [Call("write_file", {"file_path": path, "content": text})]

    def edit(self, path: str, old: str, new: str) -> list[Call]:
        change = {"instruction": "edit", "old_string": old, "new_string": new}
        return [Call("replace", {"file_path": path, **change})]

    def shell(self, command: str) -> list[Call]:
        return [Call("run_shell_command", {"command": command})]

    def subagent(self, prompt: str) -> list[Call]:
        return [Call("invoke_agent", {"agent_name": "generalist", "prompt": prompt})]

    def mcp(self, tool: str, arguments: Json) -> list[Call]:
        return [Call(f"mcp_ckpt_{tool}", arguments)]


class OpenCode(Client):
    name, package, version = "opencode", "opencode-ai", "1.19.5"
    rewinds_conversations = False

    def start_model(self) -> Model:
        return Model(anthropic_messages)

    def configure(self, trusted: list[Path]) -> dict[str, str]:
        options = {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy"}
        provider = {"npm": "@ai-sdk/anthropic", "models": {"m": {}}, "options": options}
        settings = {
            "model": "mock/m",
            "autoupdate": False,
            "share": "disabled",
            "enabled_providers": ["mock"],
            "provider": {"mock": provider},
        }
        write(self.home / ".config/opencode/opencode.json", settings)
        return {
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
            "npm_config_offline": "true",
        }

    def headless(self, arguments: list[str], prompt: str) -> list[str]:
        return ["run", "--format", "json", *arguments, prompt]

    def resume(self, session: str) -> list[str]:
        return ["--session", session]

    def create(self, path: str, text: str) -> list[Call]:
        return [Call("write", {"filePath": str(self.project / path), "content": text})]

    def edit(self, path: str, old: str, new: str) -> list[Call]:
        file = {"filePath": str(self.project / path)}
        return [Call("read", file), Call("edit", {**file, "oldString": old, "newString": new})]

    def shell(self, command: str) -> list[Call]:
        return [Call("bash", {"command": command, "description": "run"})]

    def subagent(self, prompt: str) -> list[Call]:
        return [Call("task", {"description": "sub", "prompt": prompt, "subagent_type": "general"})]

    def mcp(self, tool: str, arguments: Json) -> list[Call]:
        return [Call(f"ckpt_{tool}", arguments)]


class Copilot(Client):
    name, package, version = "copilot", "@github/copilot", "1.0.102"
    rewinds_conversations = has_mcp = False

    def start_model(self) -> Model:
        return Model(anthropic_messages)

    def configure(self, trusted: list[Path]) -> dict[str, str]:
        write(self.home / ".copilot/config.json", {"trustedFolders": list(map(str, trusted))})
        return {
            "COPILOT_PROVIDER_BASE_URL": self.model.url,
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "claude-sonnet-4.5",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
        }

    def headless(self, arguments: list[str], prompt: str) -> list[str]:
        return ["-p", prompt, "--output-format", "json", "--allow-all-tools", *arguments]

    def resume(self, session: str) -> list[str]:
        return [f"--resume={session}"]

    def create(self, path: str, text: str) -> list[Call]:
        return [Call("create", {"path": str(self.project / path), "file_text": text})]

    def edit(self, path: str, old: str, new: str) -> list[Call]:
        return [Call("edit", {"path": str(self.project / path), "old_str": old, "new_str": new})]

    def shell(self, command: str) -> list[Call]:
        return [Call("bash", {"command": command, "description": "run"})]

    def subagent(self, prompt: str) -> list[Call]:
        kind = {"agent_type": "general-purpose", "name": "sub"}
        return [Call("task", {"description": "sub", "prompt": prompt, **kind})]


class Cline(Client):
    name, package, version = "cline", "cline", "3.0.76"
    rewinds_conversations = has_mcp = reports_prompts = False

    def start_model(self) -> Model:
        return Model(openai_chat)

    def configure(self, trusted: list[Path]) -> dict[str, str]:
        # Otherwise it leaves a server running.
        return {"CLINE_SESSION_BACKEND_MODE": "local"}

    def sign_in(self) -> list[str]:
        return ["auth", "openai-compatible", "-k", "dummy", "-m", "m", "-b", f"{self.model.url}/v1"]

    def headless(self, arguments: list[str], prompt: str) -> list[str]:
        return ["--json", "--act", "--auto-approve", "true", *arguments, prompt]

    def resume(self, session: str) -> list[str]:
        """It resumes only in its terminal UI, so each prompt starts a session."""
        return []

    def create(self, path: str, text: str) -> list[Call]:
        return [Call("editor", {"path": str(self.project / path), "new_text": text})]

    def edit(self, path: str, old: str, new: str) -> list[Call]:
        change = {"old_text": old, "new_text": new}
        return [Call("editor", {"path": str(self.project / path), **change})]

    def shell(self, command: str) -> list[Call]:
        return [Call("run_commands", {"commands": [command]})]

    def subagent(self, prompt: str) -> list[Call]:
        return [Call("spawn_agent", {"systemPrompt": "Help.", "task": prompt})]


CLIENTS: dict[str, type[Client]] = {
    client.name: client for client in (Claude, Codex, Gemini, OpenCode, Copilot, Cline)
}
