"""What a terminal scenario checks: the whole tree, and what ckpt says of turns and undos."""

import re
from pathlib import Path

from model import Json
from sandbox import Sandbox, expect

NOT_UNDONE = {".git", ".snapshots", "REVISION_LOG.md"}


class Tree:
    """A folder, and every byte that it held when this was made."""

    def __init__(self, folder: Path, without: Path | None = None) -> None:
        self.folder, self.without = folder, without
        self.start = self.read()

    def read(self) -> dict[str, bytes]:
        return {
            str(name): path.read_bytes()
            for path in self.folder.rglob("*")
            if path.is_file()
            and (name := path.relative_to(self.folder)).parts[0] not in NOT_UNDONE
            and self.without not in path.parents
        }

    def expect(self, *changes: dict[str, str]) -> None:
        """The folder is as it started, but for these files."""
        changed = {name: text.encode() for files in changes for name, text in files.items()}
        found, wanted = self.read(), self.start | changed
        wrong = [
            f"{name} is {found.get(name, 'absent')!r}, not {wanted.get(name, 'absent')!r}"
            for name in sorted(found.keys() | wanted.keys())
            if found.get(name) != wanted.get(name)
        ]
        expect(not wrong, f"in {self.folder.name}: {'; '.join(wrong)}")


def turn(box: Sandbox, number: int) -> Json:
    found: list[Json] = [turn for turn in box.ckpt("turns")["turns"] if turn["id"] == number]
    expect(found, f"there is no turn {number}")
    return found[0]


def expect_changes(turn: Json, certain: set[str], unclear: set[str] | None = None) -> None:
    found = {change["path"]: change["unclear"] for change in turn["changes"]}
    wanted = dict.fromkeys(certain, False) | dict.fromkeys(unclear or (), True)
    expect(found == wanted, f"turn {turn['id']} has (path: unclear) {found}, not {wanted}")


def expect_calls(turn: Json, *wanted: tuple[str, set[str]]) -> None:
    """The calls that changed something, in order: a part of each one's detail, and its paths."""
    expect("calls" in turn, f"turn {turn['id']} lists no calls")
    calls = turn["calls"]
    ids = {call["id"] for call in calls if re.fullmatch(rf"{turn['id']}\.\d+", call["id"])}
    expect(len(ids) == len(calls), f"the calls are misnumbered: {calls}")
    writing = [call for call in calls if call["changes"]]
    expect(len(writing) == len(wanted), f"the calls are {calls}, not {wanted}")
    for call, (detail, paths) in zip(writing, wanted, strict=True):
        changed = {change["path"] for change in call["changes"]}
        is_right = call["tool"] and detail in call["detail"] and changed == paths
        expect(is_right, f"{call} is not `{detail}`, changing {paths}")


def expect_kept_line(output: str, paths: set[str]) -> None:
    lines = [line for line in output.splitlines() if line.startswith("kept ")]
    names_all = len(lines) == 1 and all(path in lines[0] for path in paths)
    expect(names_all, f"undo did not say in one line that it kept {paths}:\n{output}")
