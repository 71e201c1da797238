#!/usr/bin/env python3
"""Run ckpt under real agent clients, against a scripted model, with no network."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from clients import CLIENTS, Client, write
from sandbox import ISOLATED, SYSTEM_PATH, Failure, Sandbox, find_node, isolate
from scenarios import scenarios_for
from terminal_scenarios import terminal_scenarios_for

DEBUG_BUILD = Path(__file__).resolve().parent.parent / "target/debug/ckpt"
MODES = {"headless": scenarios_for, "terminal": terminal_scenarios_for}


def install(client: type[Client], clients: Path) -> None:
    folder = clients / client.name
    write(folder / "package.json", {"dependencies": {client.package: client.version}})
    subprocess.run(["npm", "install", "--ignore-scripts", "--no-audit"], cwd=folder, check=True)
    # Some clients put their binary in place with a script, which may start it: isolate that too.
    package = folder / "node_modules" / client.package
    manifest = json.loads((package / "package.json").read_text())
    if script := manifest.get("scripts", {}).get("postinstall"):
        with tempfile.TemporaryDirectory() as home:
            env = [f"HOME={home}", f"PATH={find_node().parent}:{SYSTEM_PATH}"]
            subprocess.run([*ISOLATED, *env, "sh", "-c", script], cwd=package, check=True)


def run(hosts: list[type[Client]], clients: Path, ckpt: Path, modes: list[str], only: str) -> bool:
    scratch = Path(tempfile.mkdtemp(prefix="ckpt-e2e-"))
    # A copy, so that a build in the meantime does not change what is tested.
    ckpt = Path(shutil.copy(ckpt, scratch / "ckpt"))
    passed = failed = 0
    for host in hosts:
        for scenario in [scenario for mode in modes for scenario in MODES[mode](host)]:
            if only not in scenario.__name__:
                continue
            title = f"{host.name}: {scenario.__name__.replace('_', ' ')}"
            folder = scratch / host.name / scenario.__name__
            try:
                with Sandbox(folder, host, clients, ckpt) as sandbox:
                    note = scenario(sandbox)
            except (Failure, OSError, LookupError, subprocess.TimeoutExpired) as failure:
                failed += 1
                print(f"FAIL {title}\n     {failure}\n     see {folder}", flush=True)
            else:
                passed += 1
                print(f"ok   {title}" + (f" ({note})" if note else ""), flush=True)
    if not failed:
        shutil.rmtree(scratch)
    print(f"{passed} passed, {failed} failed")
    return passed > 0 and not failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("hosts", nargs="*", metavar="HOST", help=f"{', '.join(CLIENTS)} (default: all)")
    add("--clients", type=Path, required=True, metavar="DIR", help="where the clients are")
    add("--install", action="store_true", help="install the clients from npm into DIR, and stop")
    add("--ckpt", type=Path, default=DEBUG_BUILD, metavar="BINARY", help="default: the debug build")
    add("--only", default="", metavar="WORD", help="only the scenarios with WORD in their name")
    add("--mode", choices=MODES, help="only the scenarios that run the clients in this way")
    args = parser.parse_args()
    if unknown := [name for name in args.hosts if name not in CLIENTS]:
        parser.error(f"unknown host {unknown[0]}; choose from {', '.join(CLIENTS)}")
    hosts = [CLIENTS[name] for name in args.hosts or CLIENTS]
    if args.install:
        for host in hosts:
            install(host, args.clients)
        return
    if not args.ckpt.is_file():
        parser.error(f"{args.ckpt} does not exist; run `cargo build`")
    modes = [args.mode] if args.mode else list(MODES)
    isolate()
    sys.exit(0 if run(hosts, args.clients.resolve(), args.ckpt, modes, args.only) else 1)


if __name__ == "__main__":
    main()
