//! Random programs beside a user who edits. An undo leaves a plain copy, with the user's edits.

use std::path::{Path, PathBuf};
use std::process::Command;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::{Node, Run, Sandbox, sample};

const GIVEN: &str =
    "mkdir -p d/e ../out/d/e mine ../out/mine ../mnt; ln -s ../out/d far; ln -s $PWD/d ../out/near
    for f in a b d/a d/e/b mine/a; do echo $f >$f; echo out $f >../out/$f; done";
/// From `../out` or from the project. They never lead into `mine`.
const PATHS: [&str; 14] = [
    "a",
    "b",
    "n",
    "d",
    "d/a",
    "d/e",
    "d/e/b",
    "d/n",
    "../out/a",
    "../out/d",
    "../project/b",
    "../project/far/a",
    "../out/near/a",
    "d/../n",
];
const VERBS: [&str; 10] = [
    "write", "append", "truncate", "remove", "chmod", "mkdir", "rename", "exchange", "link",
    "symlink",
];

struct Dice(TestRng);

impl Dice {
    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.0.next_u32() as usize % all.len()]
    }

    /// A verb, a path, and a second path or a text.
    fn act(&mut self) -> [String; 3] {
        let verb = self.pick(&VERBS);
        let path = if verb == "symlink" { self.pick(&["a", "b", "d"]) } else { self.pick(&PATHS) };
        let other = match verb {
            "write" | "append" => self.0.next_u32().to_string(),
            _ => self.pick(&PATHS).to_owned(),
        };
        [verb.to_owned(), path.to_owned(), other]
    }

    fn shell(&mut self) -> String {
        let [verb, path, other] = self.act();
        match &*verb {
            "write" => format!("echo {other} >{path}"),
            "append" => format!("echo {other} >>{path}"),
            "truncate" => format!("truncate -s 2 {path}"),
            "remove" => format!("rm -r {path}"),
            "chmod" => format!("chmod -R g+w {path}"),
            "mkdir" => format!("mkdir -p {path}"),
            "rename" => format!("mv {path} {other}"),
            "exchange" => format!("cp -a {path} {other}"),
            "link" => format!("ln -f {path} {other}"),
            _ => format!("ln -sf {path} {other}"),
        }
    }

    fn python(&mut self) -> String {
        let [verb, path, other] = self.act();
        let code = match &*verb {
            "write" => format!("open({path:?}, \"w\").write({other:?})"),
            "append" => format!("open({path:?}, \"r+\").write({other:?})"),
            "truncate" => format!("os.ftruncate(os.open({path:?}, os.O_RDWR), 2)"),
            "remove" => format!("shutil.rmtree({path:?})"),
            "chmod" => format!("os.fchmod(os.open({path:?}, os.O_RDONLY), 0o700)"),
            "mkdir" => format!("os.makedirs({path:?} + \"/x/y\")"),
            "rename" => format!("os.replace({path:?}, {other:?})"),
            "exchange" => format!("shutil.copy2({path:?}, {other:?})"),
            _ => format!("os.{verb}({path:?}, {other:?})"),
        };
        format!(
            "python3 -B -c 'import os, shutil, threading; threading.Thread(target=lambda: {code}).start()'"
        )
    }

    fn step(&mut self) -> String {
        let folder = self.pick(&["project", "out"]);
        let program = match self.pick(&["shell", "shell", "python", "c", "c", "sandboxed", "user"])
        {
            "shell" => self.shell(),
            "python" => self.python(),
            "c" => format!("../actor {}", [self.act(), self.act(), self.act()].concat().join(" ")),
            "sandboxed" => {
                format!("unshare -rm sh -c 'mount --bind . ../mnt; cd ../mnt; {}'", self.shell())
            }
            _ => {
                let (file, text) = (self.pick(&["a", "b"]), self.0.next_u32());
                return format!("user 'echo {text} >>$BASE/{folder}/mine/{file}'");
            }
        };
        format!("(cd $BASE/{folder}; {program}) 2>/dev/null || true")
    }
}

fn build_actor(place: &Path) {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/traced/actor.c");
    Command::new("cc").args(["-static", "-pthread", source, "-o"]).arg(place).run().ok();
}

fn play(sandbox_for: fn() -> Sandbox, first_seed: u32) {
    let built = tempfile::tempdir().unwrap();
    let actor = built.path().join("actor");
    build_actor(&actor);
    for seed in first_seed..first_seed + sample::histories(24) {
        let mut dice = Dice(TestRng::from_seed(
            RngAlgorithm::ChaCha,
            blake3::hash(&seed.to_le_bytes()).as_bytes(),
        ));
        let script = Vec::from_iter((0..16).map(|_| dice.step())).join("\n");
        let sandbox = sandbox_for();
        Command::new("cp").arg(&actor).arg(&sandbox.base).run().ok();
        sandbox.sh(GIVEN).ok();
        let mut expected = sandbox.everything();
        sandbox.watched(&script);
        for (then, now) in expected.iter_mut().zip(sandbox.everything()) {
            then.extend(
                now.into_iter().filter(|(path, _): &(PathBuf, Node)| path.starts_with("mine")),
            );
        }
        let undo = sandbox.ckpt("undo --full");
        assert_eq!(
            (undo.code, sandbox.everything()),
            (Some(0), expected),
            "seed {seed}:\n{script}\n{undo:?}"
        );
    }
}

#[test]
#[ignore = "needs Python, user namespaces and a static C library"]
fn as_whoever_runs_the_tests() {
    play(Sandbox::new, 0);
}

#[test]
#[ignore = "needs Python, user namespaces and a static C library"]
fn as_an_ordinary_user() {
    play(Sandbox::unprivileged, 1000);
}

#[test]
#[ignore = "needs a static C library"]
fn threads_that_race_for_a_name_lose_nothing() {
    let sandbox = Sandbox::with(
        "for n in $(seq 60); do echo $n | tee link$n ../rename$n >../symlink$n; done",
    );
    build_actor(&sandbox.base.join("actor"));
    let all = || (sandbox.files(), sandbox.sh("cat ../rename* ../symlink*").stdout);
    let before = all();
    sandbox.watched(
        "export RACE=1; for n in $(seq 60); do ../actor link link$n a$n write a$n x; ../actor rename ../rename$n b$n write b$n x
         ../actor symlink ../symlink$n c$n write c$n x; done",
    );
    sandbox.ckpt("undo --full").ok().omits("torn");
    assert_eq!(all(), before);
}

#[test]
#[ignore = "needs a static C library"]
fn a_call_that_races_for_its_folder_or_its_source_is_seen() {
    let sandbox = Sandbox::with("mkdir ../out; for n in $(seq 100); do echo $n >../out/b$n; done");
    build_actor(&sandbox.base.join("actor"));
    let before = sandbox.everything();
    sandbox.watched(
        "export RACE=1; for n in $(seq 100); do ../actor mkdir c$n - write c$n/f x write d$n/f x mkdir d$n -
         ../actor rename a$n ../out/b$n write a$n x; done",
    );
    sandbox.ckpt("undo --full").ok();
    assert_eq!(sandbox.everything(), before);
}
