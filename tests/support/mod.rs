//! A throwaway project, and the real binary run in it from an empty environment.

#![allow(dead_code, reason = "each test binary uses its own part")]

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use sysinfo::{ProcessRefreshKind, RefreshKind, System, UpdateKind};
use tempfile::TempDir;

const NOBODY: u32 = 65534;

pub struct Sandbox {
    /// Holds `project/`, `home/` and `store/`. Anything else in it is outside the project.
    pub base: PathBuf,
    pub root: PathBuf,
    binary: PathBuf,
    drops_root: bool,
    _folder: TempDir,
}

/// What stands at a path, for comparing whole trees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    File(bstr::BString, u32),
    Folder(u32),
    Symlink(PathBuf),
    Special,
}

pub type Tree = BTreeMap<PathBuf, Node>;

impl Sandbox {
    pub fn new() -> Self {
        Self::within(tempfile::env::temp_dir())
    }

    pub fn within(parent: impl AsRef<Path>) -> Self {
        let folder = tempfile::tempdir_in(parent).unwrap();
        let base = folder.path().canonicalize().unwrap();
        let root = base.join("project");
        for folder in [&root, &base.join("home")] {
            fs::create_dir(folder).unwrap();
        }
        let binary = env!("CARGO_BIN_EXE_ckpt").into();
        Self { base, root, binary, drops_root: false, _folder: folder }
    }

    /// A project that `script` has filled.
    pub fn with(script: &str) -> Self {
        let sandbox = Self::new();
        sandbox.sh(script).ok();
        sandbox
    }

    /// For tests of permissions, which root ignores: under root, ckpt runs as `nobody`.
    pub fn unprivileged() -> Self {
        let mut sandbox = Self::new();
        sandbox.drops_root = sandbox.base.metadata().unwrap().uid() == 0;
        if sandbox.drops_root {
            // The checkout may be closed to `nobody`. A copy made by this process could still be
            // open in another thread's child when it is run, so `cp` makes it.
            let copy = sandbox.base.join("ckpt");
            assert!(Command::new("cp").args([&sandbox.binary, &copy]).status().unwrap().success());
            sandbox.binary = copy;
        }
        sandbox
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    /// Creates missing folders. A new file gets mode 644, whatever the umask.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        let is_new = !path.exists();
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        if is_new {
            self.chmod(path, 0o644);
        }
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.path(path)).unwrap()
    }

    #[track_caller]
    pub fn text(&self, path: impl AsRef<Path>) -> String {
        String::from_utf8(self.read(path)).unwrap()
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    pub fn remove(&self, path: impl AsRef<Path>) {
        let path = self.path(path);
        let is_folder = path.symlink_metadata().unwrap().is_dir();
        if is_folder { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
    }

    pub fn symlink(&self, target: impl AsRef<Path>, link: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.path(link)).unwrap();
    }

    pub fn mode(&self, path: impl AsRef<Path>) -> u32 {
        self.path(path).metadata().unwrap().mode() & 0o7777
    }

    pub fn chmod(&self, path: impl AsRef<Path>, mode: u32) {
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(mode)).unwrap();
    }

    /// Everything in the project, the buckets and the log included, but not `.snapshots/.ckpt`.
    pub fn tree(&self) -> Tree {
        let mut tree = tree(&self.root);
        tree.retain(|path, _| !path.starts_with(".snapshots/.ckpt"));
        tree
    }

    pub fn manifest(&self, file: impl AsRef<Path>) -> Vec<Value> {
        let path = Path::new(".snapshots").join(file).join("manifest.json");
        serde_json::from_slice(&self.read(path)).unwrap()
    }

    /// The names of a bucket's copies, sorted as text.
    pub fn copies(&self, file: impl AsRef<Path>) -> Vec<String> {
        let entries = fs::read_dir(self.path(".snapshots").join(file)).unwrap();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().display().to_string()).collect();
        names.retain(|name| name.starts_with('v'));
        names.sort();
        names
    }

    /// The names of the copies that have a twin in a bucket, sorted as text.
    pub fn twins(&self, file: impl AsRef<Path>) -> Vec<String> {
        let names = tree(&self.path(".snapshots").join(file)).into_keys();
        let copy =
            |name: PathBuf| Some(name.to_str()?.strip_prefix('.')?.strip_suffix(".sealed")?.into());
        names.filter_map(copy).collect()
    }

    /// The log's rows as written, less their timestamps.
    pub fn rows(&self) -> Vec<String> {
        let log = fs::read_to_string(self.path("REVISION_LOG.md")).unwrap_or_default();
        let rows = log.lines().filter(|line| line.starts_with("| 2"));
        rows.map(|row| row.split_once(" | ").unwrap().1.strip_suffix(" |").unwrap().into())
            .collect()
    }

    /// Any program, set up as ckpt is, with ckpt first on its `PATH`.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut path = self.binary.parent().unwrap().as_os_str().to_owned();
        path.push(":/usr/local/bin:/usr/bin:/bin");
        let mut command = Command::new(program);
        command.current_dir(&self.root).stdin(Stdio::null()).env_clear().env("PATH", path);
        command.env("HOME", self.base.join("home")).env("CKPT_HOME", self.base.join("store"));
        if self.drops_root {
            for path in tree(&self.base).into_keys().chain([PathBuf::new()]) {
                lchown(self.base.join(path), Some(NOBODY), Some(NOBODY)).unwrap();
            }
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    /// ckpt with no arguments yet. Finish with [`Run::run`].
    pub fn command(&self) -> Command {
        self.program(&self.binary)
    }

    /// Runs ckpt with `words`, split at spaces.
    pub fn ckpt(&self, words: &str) -> Output {
        self.command().args(words.split_whitespace()).run()
    }

    /// Runs a shell script in the project.
    pub fn sh(&self, script: &str) -> Output {
        self.program("bash").args(["-ec", script]).run()
    }

    /// Waits until the work that ckpt has left to another process is done.
    pub fn wait_for_background(&self) {
        let what = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
        let is_ours = |words: &[OsString]| {
            words.iter().any(|word| word == "--background" || word == "--guard")
                && words.iter().any(|word| *word == self.root)
        };
        loop {
            let system = System::new_with_specifics(RefreshKind::nothing().with_processes(what));
            if !system.unwrap().processes().values().any(|process| is_ours(process.cmd())) {
                return;
            }
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }

    /// The same as [`Self::sh`] where it may mount, and nobody else sees that. `None` if the system forbids it.
    pub fn sh_with_mounts(&self, script: &str) -> Option<Output> {
        let run = |script| self.program("unshare").args(["-rm", "bash", "-ec", script]).output();
        if !run("mount --bind . .").is_ok_and(|output| output.status.success()) {
            eprintln!("NOT RUN: this test needs a mount namespace of its own");
            return None;
        }
        Some(run(script).unwrap().into())
    }
}

pub fn tree(top: &Path) -> Tree {
    let (mut tree, mut folders) = (Tree::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let stat = path.symlink_metadata().unwrap();
            let node = if stat.is_dir() {
                folders.push(path.clone());
                Node::Folder(stat.mode() & 0o7777)
            } else if stat.is_file() {
                Node::File(fs::read(&path).unwrap().into(), stat.mode() & 0o7777)
            } else {
                path.read_link().map_or(Node::Special, Node::Symlink)
            };
            tree.insert(path.strip_prefix(top).unwrap().to_owned(), node);
        }
    }
    tree
}

pub trait Run {
    fn run(&mut self) -> Output;
}

impl Run for Command {
    fn run(&mut self) -> Output {
        self.output().unwrap().into()
    }
}

#[derive(Debug)]
pub struct Output {
    /// `None` if a signal ended the process.
    pub code: Option<i32>,
    pub bytes: bstr::BString,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
            bytes: output.stdout.into(),
        }
    }
}

impl Output {
    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout: {}\nstderr: {}", self.stdout, self.stderr);
        self
    }

    /// Stdout is exactly these lines.
    #[track_caller]
    pub fn prints(self, lines: &[&str]) -> Self {
        assert_eq!(self.stdout.lines().collect::<Vec<_>>(), lines, "stderr: {}", self.stderr);
        self
    }

    /// Stdout has this somewhere.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no `{text}` in stdout: {}", self.stdout);
        self
    }

    /// Stderr has this somewhere.
    #[track_caller]
    pub fn complains(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no `{text}` in stderr: {}", self.stderr);
        self
    }

    /// Stdout as one JSON value, and nothing else.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.bytes).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
