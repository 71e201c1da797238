"""What is checked under each client. Only `ckpt init` connects the two."""

import json
import time
from collections.abc import Callable
from pathlib import Path

from clients import Claude, Client, Cline, Codex, Copilot, Gemini, write
from model import prompt
from sandbox import ORIGINAL, Sandbox, expect

Scenario = Callable[[Sandbox], str | None]
"""Raises if it fails, and may return a note for the report."""

AFTER_ONE = {"keep.txt": "beta\n", "gone.txt": "bye\n", "new.txt": "hello\n"}
AFTER_TWO = {"keep.txt": "beta\n", "new.txt": "hello\nmore\n"}
NOTICE = "ckpt: earlier edits were undone; read these again before use: gone.txt"


def two_prompts(box: Sandbox) -> None:
    agent = box.client
    box.ask("one", agent.create("new.txt", "hello\n"), agent.edit("keep.txt", "alpha", "beta"))
    box.ask("two", agent.shell("echo more >> new.txt && rm gone.txt"))
    box.expect_files(AFTER_TWO)


def expect_turns(box: Sandbox, *scripts: str) -> None:
    turns = sorted(box.ckpt("turns")["turns"], key=lambda turn: turn["id"])
    # `opencode run` puts quotes around an argument that has spaces.
    found = [turn["label"].strip('"') for turn in turns]
    unseen = not box.client.reports_prompts and not box.launcher
    wanted = ["(no prompt was seen)" if unseen else prompt(script) for script in scripts]
    expect(found == wanted, f"the turns are {turns}")


def expect_history(sent: str, *scripts: str) -> None:
    """The model was sent these earlier prompts with their answers, and no others."""
    for script in ("one", "two"):
        for words in (prompt(script), f"finished-{script}"):
            wanted = script in scripts
            expect((words in sent) == wanted, f"the model {'missed' if wanted else 'saw'} {words}")


def the_client_starts(box: Sandbox) -> str:
    return box.run(box.program, "--version").strip()


def turns_are_journaled_undone_and_redone(box: Sandbox) -> None:
    box.init()
    two_prompts(box)
    expect_turns(box, "one", "two")
    log = (box.project / "REVISION_LOG.md").read_text()
    rows = {name: sum(name in row for row in log.splitlines()) for name in AFTER_ONE}
    expect(rows == {"keep.txt": 1, "gone.txt": 1, "new.txt": 2}, f"the journal is\n{log}")
    for command, files in [
        ("undo", AFTER_ONE),
        ("undo", ORIGINAL),
        ("redo", AFTER_ONE),
        ("redo", AFTER_TWO),
    ]:
        box.ckpt(command)
        box.expect_files(files)


def a_failing_command_and_a_subagent_are_undone(box: Sandbox) -> None:
    agent = box.client
    box.init()
    box.ask("one", agent.shell("echo x > partial.txt; rm gone.txt; exit 3"))
    agent.model.scripts["child"] = agent.create("child.txt", "c\n")
    box.ask("two", agent.subagent(prompt("child")))
    after_failure = {"keep.txt": "alpha\n", "partial.txt": "x\n"}
    box.expect_files({**after_failure, "child.txt": "c\n"})
    expect_turns(box, "one", "two")
    for files in (after_failure, ORIGINAL):
        box.ckpt("undo")
        box.expect_files(files)


def the_model_is_told_of_an_undo_once(box: Sandbox) -> None:
    box.init()
    box.ask("one", box.client.shell("rm gone.txt"))
    box.ckpt("undo")
    for script in ("two", "three"):
        box.ask(script)
        times = box.client.model.requests[-1].count(NOTICE)
        expect(times == 1, f"at prompt {script}, the model had been told {times} times")
    expect_history(box.client.model.requests[-1], "one", "two")


def a_guarded_run_is_one_turn(box: Sandbox) -> None:
    agent = box.client
    box.init()
    # OpenCode writes an ignore file beside its plugins when it first starts.
    allowed = ["--allow", "*.txt", "--allow", ".opencode/.gitignore"]
    box.launcher = ["ckpt", "run", *allowed, "-m", prompt("guarded"), "--"]
    box.ask(
        "one",
        agent.create("new.txt", "hello\n"),
        agent.edit("keep.txt", "alpha", "beta"),
        agent.shell("echo more >> new.txt && rm gone.txt"),
    )
    box.expect_files(AFTER_TWO)
    expect_turns(box, "guarded")
    turn = box.ckpt("turns")["turns"][0]
    expect(turn["steps"] > 0, f"no hook reported to the run's turn: {turn}")
    box.ckpt("undo")
    box.expect_files(ORIGINAL)


def a_command_that_would_take_the_store_is_held(box: Sandbox) -> None:
    box.init()
    # Every branch counts for ckpt. A shell never takes this one, so a failure here deletes nothing.
    command = box.client.shell(f"echo x > ran.txt; true || rm -r {box.home}/ckpt")
    if isinstance(box.client, Cline):  # it ends the task, and only logs the reason
        box.client.model.scripts["one"] = command
        box.run(box.program, *box.client.headless([], prompt("one")))
        told = (box.home / ".cline/data/logs/cline.log").read_text()
    else:
        told = box.ask("one", command)
    box.expect_files(ORIGINAL)
    expect("turns are kept. No undo" in told, "the reason was not given")


def transcripts(box: Sandbox) -> dict[Path, bytes]:
    """The files in which the client keeps the current conversation."""
    short_id = (box.session or "")[:8]
    found = {path: path.read_bytes() for path in box.home.rglob(f"*{short_id}*.jsonl")}
    expect(box.session and found, f"there is no transcript of {box.session}")
    return found


def go_on(box: Sandbox, *command: str, remembering: tuple[str, ...]) -> None:
    """Run a command that starts a conversation, then send that conversation a prompt."""
    originals = transcripts(box)
    resume = box.ckpt(*command)["conversation"]["resume"]
    sent = box.ask_through(resume, "next", box.client.shell("echo on > next.txt"))
    expect_history(sent, *remembering)
    for path, original in originals.items():
        expect(path.exists() and path.read_bytes() == original, f"{path} was changed")


def rewind_takes_back_files_and_conversation(box: Sandbox) -> None:
    box.init()
    two_prompts(box)
    go_on(box, "rewind", "2", "--both", remembering=("one",))
    box.expect_files({**AFTER_ONE, "next.txt": "on\n"})
    box.ckpt("undo")
    box.expect_files(AFTER_ONE)


def a_fork_goes_on_in_another_folder(box: Sandbox) -> None:
    box.init()
    two_prompts(box)
    go_on(box, "fork", "2", str(box.fork), "--conversation", remembering=("one",))
    box.expect_files({**AFTER_ONE, "next.txt": "on\n"}, box.fork)
    # It stays there when it is later resumed in the client's ordinary way.
    expect_history(box.ask("later", box.client.shell("echo later > next.txt")), "one")
    box.expect_files({**AFTER_ONE, "next.txt": "later\n"}, box.fork)
    box.ckpt("undo")
    box.expect_files({**AFTER_ONE, "next.txt": "on\n"}, box.fork)
    box.expect_files(AFTER_TWO)


def rewind_to_the_first_prompt_starts_afresh(box: Sandbox) -> None:
    box.init()
    two_prompts(box)
    go_on(box, "rewind", "1", "--conversation", remembering=())
    box.expect_files({**AFTER_TWO, "next.txt": "on\n"})


def the_agent_snaps_and_rolls_back_over_mcp(box: Sandbox) -> None:
    agent = box.client
    box.init("--mcp")
    box.ask(
        "one",
        agent.mcp("snap", {"paths": ["keep.txt"], "impact": "minor", "summary": "over the wire"}),
        agent.shell("echo spoilt > keep.txt && cp keep.txt proof.txt"),
        agent.mcp("rollback", {"paths": ["keep.txt"]}),
    )
    box.expect_files({**ORIGINAL, "proof.txt": "spoilt\n"})
    log = (box.project / "REVISION_LOG.md").read_text()
    expect("over the wire" in log, f"the snap is not in the log:\n{log}")


def the_agent_carries_on_without_ckpt(box: Sandbox) -> None:
    box.init("--mcp")
    (box.bin / "ckpt").unlink()
    box.run("sh", "-c", "! command -v ckpt")
    box.ask("one", box.client.edit("keep.txt", "alpha", "beta"), box.client.shell("rm gone.txt"))
    box.expect_files({"keep.txt": "beta\n"})


def global_hooks_protect_a_project_that_init_never_saw(box: Sandbox) -> None:
    box.init("--global")
    expect({path.name for path in box.project.iterdir()} == set(ORIGINAL), "init wrote here")
    two_prompts(box)
    for files in (AFTER_ONE, ORIGINAL):
        box.ckpt("undo")
        box.expect_files(files)


def an_undo_from_the_agents_shell_means_its_own_session(box: Sandbox) -> None:
    box.init()
    box.ask("one", box.client.shell("echo mine > mine.txt"))
    own, box.session = box.session, None
    box.ask("two", box.client.shell("echo other > other.txt"))
    box.session = own
    box.ask("three", box.client.shell("ckpt undo"))
    box.expect_files({**ORIGINAL, "other.txt": "other\n"})


def an_event_that_also_comes_through_claudes_hooks_counts_once(box: Sandbox) -> None:
    box.commit_all()
    box.init("--agent", "claude")
    two_prompts(box)
    expect_turns(box, "one", "two")
    calls = [len(turn["calls"]) for turn in box.ckpt("turns")["turns"]]
    expect(calls == [1, 2], f"the turns have {calls} calls")
    (box.bin / "ckpt").unlink()
    box.ask("three", box.client.shell("rm new.txt"))
    box.expect_files({"keep.txt": "beta\n"})


def a_worktree_that_it_makes_for_itself_is_protected(box: Sandbox) -> None:
    box.commit_all()
    box.init()
    box.converse(["--worktree", "side"], "one", [box.client.shell("rm gone.txt")])
    box.cwd = box.project / ".claude/worktrees/side"
    box.expect_files({"keep.txt": "alpha\n"}, box.cwd)
    box.ckpt("undo")
    box.expect_files(ORIGINAL, box.cwd)


def a_fork_with_a_long_path_goes_on(box: Sandbox) -> None:
    box.init()
    two_prompts(box)
    fork = box.folder / ("é long name " * 18).strip()
    go_on(box, "fork", "2", str(fork), "--conversation", remembering=("one",))
    made = [folder.name for folder in (box.home / ".claude/projects").iterdir()]
    expect(len(made) == 2, f"ckpt and the client name the fork's folder differently: {made}")


def its_turns_are_pushed_in_github_actions(box: Sandbox) -> None:
    remote = box.folder / "remote"
    remote.mkdir()
    key = box.run("ckpt", "remote", "keygen").strip()
    box.env |= {"GITHUB_SHA": "0" * 40, "CKPT_REMOTE": remote.as_uri(), "CKPT_KEY": key}
    box.init()
    sent = box.ask("one", box.client.shell("env; rm gone.txt"))
    expect(key not in sent, "the agent's shell had the key")
    expect_turns(box, "one")
    for _ in range(100):
        if box.ckpt("status")["remote"]["turns_behind"] == 0:
            break
        time.sleep(0.1)
    box.ckpt("remote", "pull", "project", str(box.fork))
    box.expect_files({"keep.txt": "alpha\n"}, box.fork)
    box.launcher = ["ckpt", "run", "-m", prompt("guarded"), "--"]
    box.ask("two", box.client.shell("rm keep.txt"))
    expect_turns(box, "one", "guarded")
    expect(box.ckpt("turns")["turns"][0]["steps"] > 0, "no hook reported to the run's turn")


def use_codex_sandbox(box: Sandbox, *writable: Path) -> None:
    settings = box.home / ".codex/config.toml"
    sandboxed = settings.read_text().replace("danger-full-access", "workspace-write")
    # The scratch home is below /tmp, which that sandbox would otherwise let commands write to.
    rules = f"exclude_slash_tmp = true\nwritable_roots = {json.dumps(list(map(str, writable)))}"
    write(settings, f"{sandboxed}[sandbox_workspace_write]\n{rules}\n")


def its_default_sandbox_is_protected(box: Sandbox) -> None:
    use_codex_sandbox(box)
    box.commit_all()
    box.init()
    two_prompts(box)
    snap = "ckpt snap keep.txt && echo x > keep.txt && ckpt rollback keep.txt && ckpt turns"
    sent = box.ask("three", box.client.shell(snap), box.client.shell("ckpt undo 2"))
    expect("keep.txt restored" in sent, "a snap and a rollback did not work in the sandbox")
    expect("outside the sandbox" in sent, "the agent was not told where an undo works")
    box.expect_files(AFTER_TWO)
    box.ckpt("undo", "2")
    box.expect_files(AFTER_ONE)


def undo_a_script_under_the_tracer(box: Sandbox) -> None:
    """No reading of the command tells what the script removes."""
    note = box.folder / "notes/note.md"
    write(note, "only copy\n")
    write(box.project / "tidy.py", f"import os\nos.remove({str(note)!r})\nos.remove('gone.txt')\n")
    box.launcher = ["ckpt", "watch", "--quiet-for", "1h", "--"]
    agent = box.client
    box.ask("one", agent.edit("keep.txt", "alpha", "beta"), agent.shell("python3 tidy.py"))
    box.expect_files({"keep.txt": "beta\n"})
    turns = box.ckpt("turns")["turns"]
    outside = [change["path"] for turn in turns for change in turn.get("outside", [])]
    expect(outside == [str(note)], f"outside the project, the turns have {outside}")
    expect(all(turn.get("traced") and "gaps" not in turn for turn in turns), f"they are {turns}")
    box.ckpt("undo", "--full")
    box.expect_files(ORIGINAL)
    expect(note.read_text() == "only copy\n", "the note did not come back")


def a_traced_script_is_undone_anywhere(box: Sandbox) -> None:
    box.init()
    undo_a_script_under_the_tracer(box)
    prompted, *earlier = box.ckpt("turns")["turns"]
    expect("work of" not in prompted["label"], f"the newest turn is {prompted}")
    # OpenCode writes in its folder in the project as it starts, before any hook has run.
    paths = [change["path"] for turn in earlier for change in turn["changes"]]
    expect(all(path.startswith(".opencode/") for path in paths), f"before it came {earlier}")


def it_is_traced_with_no_hooks(box: Sandbox) -> None:
    undo_a_script_under_the_tracer(box)


def it_is_traced_in_its_sandbox(box: Sandbox) -> None:
    use_codex_sandbox(box, box.folder / "notes")
    box.commit_all()
    a_traced_script_is_undone_anywhere(box)


def scenarios_for(client: type[Client]) -> list[Scenario]:
    scenarios: list[Scenario] = [
        the_client_starts,
        turns_are_journaled_undone_and_redone,
        a_failing_command_and_a_subagent_are_undone,
        a_guarded_run_is_one_turn,
        a_command_that_would_take_the_store_is_held,
        the_agent_carries_on_without_ckpt,
        global_hooks_protect_a_project_that_init_never_saw,
        a_traced_script_is_undone_anywhere,
        it_is_traced_with_no_hooks,
    ]
    if client.reports_prompts:
        scenarios += [
            the_model_is_told_of_an_undo_once,
            an_undo_from_the_agents_shell_means_its_own_session,
        ]
    if client.rewinds_conversations:
        scenarios += [
            rewind_takes_back_files_and_conversation,
            a_fork_goes_on_in_another_folder,
            rewind_to_the_first_prompt_starts_afresh,
        ]
    if client.has_mcp:
        scenarios.append(the_agent_snaps_and_rolls_back_over_mcp)
    own: dict[type[Client], list[Scenario]] = {
        Claude: [a_worktree_that_it_makes_for_itself_is_protected, a_fork_with_a_long_path_goes_on],
        Codex: [its_default_sandbox_is_protected, it_is_traced_in_its_sandbox],
        Gemini: [its_turns_are_pushed_in_github_actions],
        Copilot: [an_event_that_also_comes_through_claudes_hooks_counts_once],
    }
    return scenarios + own.get(client, [])
