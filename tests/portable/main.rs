//! What has to hold on Linux, macOS and Windows, whether or not the file system ignores case.
//!
//! Projects are made in `CKPT_TEST_FOLDER`, or else in the folder for temporary files.

mod hosts;
mod renames;
mod spellings;
mod systems;
mod tour;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The text of each file by its path as listed. An empty folder is a path that ends in `/`.
type Tree = BTreeMap<String, String>;

fn tree(files: &[(&str, &str)]) -> Tree {
    files.iter().map(|&(path, text)| (path.into(), text.into())).collect()
}

struct Sandbox {
    top: PathBuf,
    root: PathBuf,
    ignores_case: bool,
}

#[derive(Debug)]
struct Ran {
    code: i32,
    out: String,
    err: String,
}

impl Ran {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
        Self { code: output.status.code().unwrap(), out, err }
    }

    #[track_caller]
    fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:#?}");
        self
    }

    #[track_caller]
    fn says(self, text: &str) -> Self {
        assert!(self.out.contains(text) || self.err.contains(text), "no `{text}` in {self:#?}");
        self
    }
}

impl Sandbox {
    fn with(files: &[(&str, &str)]) -> Self {
        let scratch = env::var_os("CKPT_TEST_FOLDER").map_or_else(env::temp_dir, PathBuf::from);
        let top = tempfile::TempDir::with_prefix_in("ckpt-portable-", scratch).unwrap().keep();
        let root = top.join("Project");
        for folder in [&root, &top.join("home"), &top.join("bin")] {
            fs::create_dir_all(folder).unwrap();
        }
        let sandbox = Self { ignores_case: top.join("HOME").exists(), top, root };
        assert!(sandbox.ignores_case || env::var_os("CKPT_TEST_IGNORES_CASE").is_none());
        files.iter().for_each(|(path, text)| sandbox.write(path, text));
        sandbox
    }

    /// `line` is split at spaces.
    fn command(&self, line: &str) -> Command {
        let under_wine = env::var("CKPT_TEST_WINE").ok();
        self.program(under_wine.as_deref().unwrap_or(env!("CARGO_BIN_EXE_ckpt")), line)
    }

    fn program(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        let (home, path) = (self.top.join("home"), env::var_os("PATH").unwrap());
        let path = [self.top.join("bin")].into_iter().chain(env::split_paths(&path));
        command.args(line.split_whitespace()).current_dir(&self.root).env_clear();
        command.envs(env::var_os("SystemRoot").map(|it| ("SystemRoot", it)));
        command.envs([("HOME", &home), ("USERPROFILE", &home), ("CKPT_ROOT", &self.root)]);
        command.env("CKPT_HOME", self.top.join("stores"));
        command.env("PATH", env::join_paths(path).unwrap());
        command
    }

    fn ckpt(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    #[track_caller]
    fn ok(&self, line: &str) -> Ran {
        self.ckpt(line).exits(0)
    }

    #[track_caller]
    fn turn(&self, work: impl FnOnce()) {
        self.ok("turn begin");
        work();
        self.ok("turn end");
    }

    /// The words that run `lines` in the system's shell. On Windows, a `.cmd` file such as npm's.
    fn script(&self, lines: &[&str]) -> &'static str {
        if cfg!(windows) {
            let text = format!("@echo off\r\n{}\r\n", lines.join("\r\n"));
            fs::write(self.top.join("bin/agent.cmd"), text).unwrap();
            fs::write(self.top.join("bin/agent"), "#!/bin/sh\n").unwrap();
            "agent"
        } else {
            fs::write(self.top.join("bin/agent"), lines.join("\n")).unwrap();
            "sh ../bin/agent"
        }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    fn remove(&self, path: &str) {
        fs::remove_file(self.path(path)).unwrap();
    }

    /// By way of a third name: some file systems take a rename to another case for none.
    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path("between")).unwrap();
        fs::rename(self.path("between"), self.path(to)).unwrap();
    }

    /// The project without ckpt's own files.
    fn tree(&self) -> Tree {
        fn add(folder: &Path, prefix: &str, tree: &mut Tree) {
            let names = names_in(folder);
            tree.extend(
                (names.is_empty() && !prefix.is_empty()).then(|| (prefix.into(), "".into())),
            );
            for name in names {
                let (path, shown) = (folder.join(&name), format!("{prefix}{name}"));
                match &*name.to_lowercase() {
                    ".snapshots" | "revision_log.md" => {}
                    _ if path.is_dir() => add(&path, &(shown + "/"), tree),
                    _ => drop(tree.insert(shown, fs::read_to_string(path).unwrap())),
                }
            }
        }
        let mut tree = Tree::new();
        add(&self.root, "", &mut tree);
        tree
    }

    #[track_caller]
    fn holds(&self, files: &[(&str, &str)]) {
        assert_eq!(self.tree(), tree(files));
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.top);
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}
