//! A throwaway project, and the real binary run in it from an empty environment.

#[cfg(debug_assertions)]
pub mod faults;
pub mod host;
pub mod sample;
pub mod terminal;
pub mod turns;
pub mod wine;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use bstr::ByteSlice;
use serde_json::Value;
use sysinfo::{ProcessRefreshKind, RefreshKind, System, UpdateKind};
use tempfile::TempDir;

const NOBODY: u32 = 65534;
const MEMORY: &str = "/dev/shm";

pub const GIT_USER: &str = "git config --global user.name t; git config --global user.email t@t";
pub const DAY: Duration = Duration::from_secs(24 * 3600);

pub struct Sandbox {
    /// Holds `project/`, `home/` and `store/`. Anything else in it is outside the project.
    pub base: PathBuf,
    pub root: PathBuf,
    binary: PathBuf,
    /// Under root, for a test of permissions: where the binary is, for `nobody` to run it.
    for_nobody: Option<TempDir>,
    /// When time was let pass, since the epoch, and how much.
    leap: OnceLock<[Duration; 2]>,
    /// Up to how many milliseconds a command owns all that changes.
    pub short_run_ms: OnceLock<u64>,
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

    /// For sweeps, whose faults do not depend on what a sync does. A disk would be slow over them.
    pub fn in_memory() -> Self {
        // Wine shows a mount point as a link, which ckpt does not follow.
        let can = Path::new(MEMORY).is_dir() && wine::launcher().is_none();
        if can { Self::within(MEMORY) } else { Self::new() }
    }

    pub fn within(parent: impl AsRef<Path>) -> Self {
        let folder = tempfile::tempdir_in(parent).unwrap();
        let base = folder.path().canonicalize().unwrap();
        let root = base.join("project");
        for folder in [&root, &base.join("home")] {
            fs::create_dir(folder).unwrap();
        }
        let binary = wine::launcher().unwrap_or_else(|| env!("CARGO_BIN_EXE_ckpt").into());
        Self {
            base,
            root,
            binary,
            for_nobody: None,
            leap: OnceLock::new(),
            short_run_ms: OnceLock::new(),
            _folder: folder,
        }
    }

    /// A project that `script` has filled.
    pub fn with(script: &str) -> Self {
        let sandbox = Self::new();
        sandbox.sh(script).ok();
        sandbox
    }

    /// The same, with all of it in a first commit.
    pub fn committed(script: &str) -> Self {
        Self::with(&format!(
            "{GIT_USER}\n{script}\ngit init -qb main; git add -A; git commit -q --allow-empty -m one"
        ))
    }

    /// For tests of permissions, which root ignores: under root, ckpt runs as `nobody`.
    pub fn unprivileged() -> Self {
        let mut sandbox = Self::new();
        if sandbox.base.metadata().unwrap().uid() == 0 {
            // The checkout may be closed to `nobody`. A copy made by this process could still be
            // open in another thread's child when it is run, so `cp` makes it.
            let folder = tempfile::tempdir().unwrap();
            sandbox.chmod(folder.path(), 0o755);
            let copy = folder.path().join("ckpt");
            if fs::hard_link(&sandbox.binary, &copy).is_err() {
                Command::new("cp").args([&sandbox.binary, &copy]).run().ok();
            }
            (sandbox.binary, sandbox.for_nobody) = (copy, Some(folder));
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

    pub fn tree(&self) -> Tree {
        project_tree(&self.root)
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

    /// Any program, set up as ckpt is, with ckpt first on its `PATH`, and then `CKPT_TEST_TOOLS`.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut path = self.binary.parent().unwrap().as_os_str().to_owned();
        if let Some(tools) = std::env::var_os("CKPT_TEST_TOOLS") {
            path.extend([":".as_ref(), &*tools]);
        }
        path.push(":/usr/local/bin:/usr/bin:/bin");
        let mut command = Command::new(program);
        command.current_dir(&self.root).stdin(Stdio::null()).env_clear().env("PATH", path);
        command.env("HOME", self.base.join("home")).env("CKPT_HOME", self.base.join("store"));
        // On a busy machine, any command may take longer than three seconds.
        command.env(
            "CKPT_TEST_SHORT_RUN_MS",
            self.short_run_ms.get().unwrap_or(&(1 << 40)).to_string(),
        );
        command.envs(["CKPT_TEST_SERVER_MS", "CKPT_TEST_DUMP_MS"].map(|limit| (limit, "10000")));
        // Otherwise root's runs would be traced, and other users' not. The tests of tracing lift this.
        command.env("CKPT_TEST_UNTRACED", "1");
        if let Some([at, by]) = self.leap.get() {
            command.env("CKPT_TEST_LEAP", format!("{}:{}", at.as_nanos(), by.as_nanos()));
        }
        if self.for_nobody.is_some() {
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

    /// From now on, ckpt's clock and the times of files that change are `time` ahead. Once only.
    pub fn let_pass(&self, time: Duration) {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
        self.leap.set([now, time]).unwrap();
        // The clock that dates files lags.
        sleep(Duration::from_millis(50));
    }

    /// The present, with the time that was let pass.
    pub fn now(&self) -> Instant {
        Instant::now() + self.leap.get().map_or(Duration::ZERO, |[_, by]| *by)
    }

    /// Waits until the work that ckpt has left to another process is done.
    pub fn wait_for_background(&self) {
        let what = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
        let is_ours = |words: &[OsString]| {
            words.iter().any(|word| word == "--background" || word == "--guard")
                && words.iter().any(|word| {
                    Path::new(&wine::with_own_paths(&word.to_string_lossy()))
                        .starts_with(&self.base)
                })
        };
        loop {
            let system = System::new_with_specifics(RefreshKind::nothing().with_processes(what));
            if !system.unwrap().processes().values().any(|process| is_ours(process.cmd())) {
                return;
            }
            sleep(Duration::from_millis(20));
        }
    }

    /// The same as [`Self::sh`] where it may mount, and nobody else sees that.
    pub fn sh_with_mounts(&self, script: &str) -> Output {
        self.program("unshare").args(["-rm", "bash", "-ec", script]).run()
    }
}

pub fn tree(top: &Path) -> Tree {
    let (mut tree, mut folders) = (Tree::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let stat = path.symlink_metadata().unwrap();
            let node = if stat.is_dir() {
                folders.push(path.clone());
                Node::Folder(wine::kept_of_mode(&stat))
            } else if stat.is_file() {
                Node::File(fs::read(&path).unwrap().into(), wine::kept_of_mode(&stat))
            } else {
                path.read_link().map_or(Node::Special, Node::Symlink)
            };
            tree.insert(path.strip_prefix(top).unwrap().to_owned(), node);
        }
    }
    tree
}

/// Everything in a project, the buckets and the log included. It leaves out what opening the buckets for
/// writing makes: `.snapshots/.ckpt`, and the `.gitignore` beside it.
pub fn project_tree(root: &Path) -> Tree {
    let mut tree = tree(root);
    tree.retain(|path, node| match node {
        Node::File(..) if path == Path::new(".snapshots/.gitignore") => false,
        _ => !path.starts_with(".snapshots/.ckpt"),
    });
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
        wine::report_signal(output.status);
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| {
            let text = String::from_utf8_lossy(bytes);
            if wine::launcher().is_some() { wine::with_own_paths(&text) } else { text.into() }
        });
        Self { code: output.status.code(), stdout, stderr, bytes: output.stdout.into() }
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

    /// Neither stdout nor stderr has this.
    #[track_caller]
    pub fn omits(self, text: &str) -> Self {
        assert!(!self.stdout.contains(text) && !self.stderr.contains(text), "`{text}` in {self:?}");
        self
    }

    /// Stdout as one JSON value, and nothing else.
    #[track_caller]
    pub fn json(&self) -> Value {
        assert!(self.bytes.is_utf8(), "{self:?}");
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
