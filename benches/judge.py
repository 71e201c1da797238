"""Holds `ckpt diff --semantic` to griffe's verdicts on releases of real Python packages.

    pip install griffe==1.14.0
    python benches/judge.py target/release/ckpt

A file is breaking if griffe locates any breakage in it. To ckpt a changed value is a PATCH, so the
target applies without griffe's verdicts on values. Exits with 1 if a target is missed.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import griffe

CACHE = Path(__file__).resolve().parent.parent / "target" / "judge"
GRIFFE = "1.14.0"
MIN_FILES = 200
MIN_AGREEMENT = 0.9
MAX_SIZE_RATIO = 0.2

# A constant's or an attribute's value, and a parameter's default.
CHANGED_VALUES = ("ATTRIBUTE_CHANGED_VALUE", "PARAMETER_CHANGED_DEFAULT")

# The rules were developed on these.
DEVELOPMENT = [
    ("click", "7.1.2", "8.0.0"),
    ("flask", "2.3.3", "3.0.0"),
    ("werkzeug", "2.3.8", "3.0.0"),
    ("jinja2", "3.0.3", "3.1.0"),
    ("requests", "2.31.0", "2.32.0"),
    ("urllib3", "2.0.7", "2.1.0"),
    ("httpx", "0.27.2", "0.28.0"),
    ("rich", "13.9.4", "14.0.0"),
    ("packaging", "21.3", "22.0"),
    ("attrs", "23.2.0", "24.1.0"),
    ("starlette", "0.37.2", "0.38.0"),
    ("marshmallow", "3.26.1", "4.0.0"),
    ("anyio", "3.7.1", "4.0.0"),
    ("itsdangerous", "2.1.2", "2.2.0"),
]

# Chosen before any of their diffs or verdicts was seen. No rule may be fitted to these.
HELD_OUT = [
    ("arrow", "0.17.0", "1.0.0"),
    ("cachetools", "4.2.4", "5.0.0"),
    ("gunicorn", "21.2.0", "22.0.0"),
    ("httpcore", "0.17.3", "0.18.0"),
    ("jsonschema", "4.17.3", "4.18.0"),
    ("markdown", "3.3.7", "3.4"),
    ("paramiko", "2.12.0", "3.0.0"),
    ("platformdirs", "3.11.0", "4.0.0"),
    ("pyjwt", "1.7.1", "2.0.0"),
    ("redis", "4.6.0", "5.0.0"),
    ("sqlparse", "0.4.4", "0.5.0"),
    ("tenacity", "8.5.0", "9.0.0"),
    ("tomlkit", "0.11.8", "0.12.0"),
    ("typer", "0.9.0", "0.10.0"),
    ("uvicorn", "0.29.0", "0.30.0"),
    ("websockets", "10.4", "11.0"),
    ("wtforms", "2.3.3", "3.0.0"),
]


@dataclass
class Verdict:
    path: str
    is_major: bool
    breakages: list[str]

    def without_values(self) -> "Verdict":
        others = [it for it in self.breakages if not it.startswith(CHANGED_VALUES)]
        return Verdict(self.path, self.is_major, others)


def release(package: str, version: str) -> Path:
    """The folder that holds the wheel's Python files."""
    folder = CACHE / f"{package}-{version}"
    if not folder.exists():
        with tempfile.TemporaryDirectory() as download:
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
            options = ["--disable-pip-version-check", "--only-binary=:all:", "--dest", download]
            subprocess.run([*pip, *options, f"{package}=={version}"], check=True)
            with zipfile.ZipFile(next(Path(download).glob("*.whl"))) as wheel:
                sources = [name for name in wheel.namelist() if name.endswith((".py", ".pyi"))]
                wheel.extractall(folder, sources)
    return folder


def sources(folder: Path) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.py")}


def load(folder: Path) -> dict[str, griffe.Object | griffe.Alias]:
    loader = griffe.GriffeLoader(search_paths=[folder], allow_inspection=False)
    packages = {path.name: loader.load(path.name) for path in sorted(folder.iterdir())}
    loader.resolve_aliases(external=False)
    return packages


def breakages(old: Path, new: Path) -> dict[str, list[str]]:
    """By the file that griffe's own report would name."""
    found = defaultdict(list)
    new_packages = load(new)
    for name, package in load(old).items():
        for breakage in griffe.find_breaking_changes(package, new_packages[name]):
            subject = breakage.obj
            file = (subject.parent if subject.is_alias and subject.parent else subject).filepath
            assert isinstance(file, Path)
            path = file.relative_to(old if file.is_relative_to(old) else new)
            found[str(path)].append(f"{breakage.kind.name} {subject.name}")
    return found


def cached_breakages(old: Path, new: Path) -> dict[str, list[str]]:
    file = CACHE / f"griffe-{GRIFFE}-{old.name}-{new.name}.json"
    if not file.exists():
        file.write_text(json.dumps(breakages(old, new)))
    found: dict[str, list[str]] = json.loads(file.read_text())
    return found


def diffs(ckpt: Path, old: Path, new: Path, changed: list[str]) -> tuple[set[str], int, int]:
    """The files that ckpt calls MAJOR, and the sizes of its semantic and unified diffs."""
    with tempfile.TemporaryDirectory() as home:
        project = Path(home, "project")
        shutil.copytree(old, project)

        def run(*arguments: str) -> bytes:
            return subprocess.check_output([ckpt, *arguments], cwd=project, env={"HOME": home})

        run("--root", str(project), "snap", "--new", "--force", "-m", "Upgrade", *changed)
        for path in changed:
            (project / path).unlink(missing_ok=True)
        shutil.copytree(new, project, dirs_exist_ok=True, copy_function=shutil.copyfile)
        files = json.loads(run("diff", "--semantic", "--json"))["files"]
        assert {file["path"] for file in files} == set(changed)
        major = {file["path"] for file in files if file["impact"] == "MAJOR"}
        return major, len(run("diff", "--semantic")), len(run("diff"))


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} = {part / max(whole, 1):.1%}"


def report(title: str, verdicts: list[Verdict]) -> float:
    """Prints the scores, and returns the agreement."""
    total = len(verdicts)
    agreed = sum(it.is_major == bool(it.breakages) for it in verdicts)
    breaking = sum(bool(it.breakages) for it in verdicts)
    both = sum(it.is_major and bool(it.breakages) for it in verdicts)
    print(title)
    print(f"  agreement: {share(agreed, total)}")
    print(f'  agreement of always "not MAJOR": {share(total - breaking, total)}')
    print(f"  precision for MAJOR: {share(both, sum(it.is_major for it in verdicts))}")
    print(f"  recall for MAJOR: {share(both, breaking)}")
    return agreed / total


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ckpt", type=Path, help="the binary to measure")
    parser.add_argument("--verbose", action="store_true", help="list each disagreement")
    parser.add_argument("--development", action="store_true", help="the set to fit rules to")
    arguments = parser.parse_args()
    if metadata.version("griffe") != GRIFFE:
        parser.error(f"the judge is griffe {GRIFFE}")

    releases = DEVELOPMENT if arguments.development else HELD_OUT
    verdicts: list[Verdict] = []
    semantic_size = unified_size = elsewhere = 0
    for package, *versions in releases:
        old, new = (release(package, version) for version in versions)
        changed = sorted({path for path, _ in sources(old).items() ^ sources(new).items()})
        judged = cached_breakages(old, new)
        major, semantic, unified = diffs(arguments.ckpt.resolve(), old, new, changed)
        verdicts += [Verdict(path, path in major, judged.get(path, [])) for path in changed]
        elsewhere += len(judged.keys() - changed)
        semantic_size += semantic
        unified_size += unified

    without_values = [it.without_values() for it in verdicts]
    if arguments.verbose:
        for it in without_values:
            if it.is_major != bool(it.breakages):
                print(f"{it.path}: {', '.join(it.breakages) or 'MAJOR for ckpt alone'}")
    print(f"changed files: {len(verdicts)}, in {len(releases)} packages")
    print(f"unchanged files in which griffe reports a breakage: {elsewhere}")
    agreement = report(f"without changed values (target: {MIN_AGREEMENT:.0%})", without_values)
    report("with changed values", verdicts)
    size = share(semantic_size, unified_size)
    print(f"semantic/unified bytes: {size} (target: at most {MAX_SIZE_RATIO:.0%})")
    is_small = semantic_size <= unified_size * MAX_SIZE_RATIO
    return 0 if len(verdicts) >= MIN_FILES and agreement >= MIN_AGREEMENT and is_small else 1


if __name__ == "__main__":
    sys.exit(main())
