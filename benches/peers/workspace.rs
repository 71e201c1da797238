//! A project with a shadow git repository beside it: a separate git dir, as agent hosts keep.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use crate::measure::time;

pub struct Workspace {
    pub root: PathBuf,
    /// The ckpt that is measured: this checkout's, unless `CKPT_BENCH_BINARY` names another.
    pub binary: PathBuf,
    base: TempDir,
}

impl Workspace {
    pub fn new() -> Self {
        // Not in `/tmp`, where a sync may cost nothing, nor in `target`, where git's rules make every file private.
        let folder = env::var_os("CKPT_BENCH_FOLDER").unwrap_or("/var/tmp".into());
        let base = tempfile::tempdir_in(folder).unwrap();
        let binary = env::var_os("CKPT_BENCH_BINARY").unwrap_or(env!("CARGO_BIN_EXE_ckpt").into());
        let workspace = Self { root: base.path().join("project"), binary: binary.into(), base };
        workspace.write(".ckpt.toml", "");
        workspace.init_git();
        workspace
    }

    pub fn init_git(&self) {
        time([self.git("init -q")]);
        fs::write(self.beside("git/info/exclude"), ".snapshots/\n.jj/\nREVISION_LOG.md\n").unwrap();
    }

    pub fn beside(&self, name: &str) -> PathBuf {
        self.base.path().join(name)
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn program(&self, program: impl AsRef<OsStr>, words: &str) -> Command {
        let mut command = Command::new(program);
        command.args(words.split_whitespace()).current_dir(&self.root).env_clear();
        command.env("PATH", env::var_os("PATH").unwrap()).env("HOME", self.beside("home"));
        command.env("CKPT_HOME", self.beside("store")).env("WATCHMAN_SOCK", self.beside("socket"));
        command
    }

    pub fn ckpt(&self, words: &str) -> Command {
        self.program(&self.binary, words)
    }

    pub fn git(&self, words: &str) -> Command {
        let git = installed("git").expect("the benchmark needs git");
        let mut git =
            self.program(git, &format!("-c user.name=a -c user.email=a@example.com {words}"));
        git.env("GIT_DIR", self.beside("git")).env("GIT_WORK_TREE", &self.root);
        git
    }

    /// Of what is [`Self::beside`] the project, in KiB.
    pub fn disk_use(&self, name: &str) -> f64 {
        let output = self.program("du", "-sk").arg(self.beside(name)).output().unwrap();
        String::from_utf8_lossy(&output.stdout).split('\t').next().unwrap().parse().unwrap()
    }

    /// Writes out what setting up left in memory, which the first syncs would otherwise pay for.
    pub fn settle(&self) {
        time([self.program("sync", "")]);
    }
}

/// Looked up ahead, so that no contender is timed searching `PATH`.
pub fn installed(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|it| it.join(program)).find(|it| it.is_file())
}
