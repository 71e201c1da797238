"""What is checked under each client. Only `ckpt init` connects the two."""

from collections.abc import Callable
from pathlib import Path

from clients import Client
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
    expect(found == [prompt(script) for script in scripts], f"the turns are {turns}")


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
    sent = box.ask("one", box.client.shell(f"echo x > ran.txt; true || rm -r {box.home}/ckpt"))
    box.expect_files(ORIGINAL)
    expect("turns are kept. No undo" in sent, "the model was not given the reason")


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


def scenarios_for(client: type[Client]) -> list[Scenario]:
    conversations: list[Scenario] = [
        rewind_takes_back_files_and_conversation,
        a_fork_goes_on_in_another_folder,
        rewind_to_the_first_prompt_starts_afresh,
    ]
    return [
        the_client_starts,
        turns_are_journaled_undone_and_redone,
        a_failing_command_and_a_subagent_are_undone,
        the_model_is_told_of_an_undo_once,
        a_guarded_run_is_one_turn,
        a_command_that_would_take_the_store_is_held,
        *(conversations if client.rewinds_conversations else []),
        the_agent_snaps_and_rolls_back_over_mcp,
        the_agent_carries_on_without_ckpt,
    ]
