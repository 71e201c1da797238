//! The least that any checkpoint has to do: start a process, and stat every name.

use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use rayon::prelude::*;
use rustix::fs::{AtFlags, Mode, OFlags, open, statat};

use crate::workspace::Workspace;

/// Has the benchmark's own binary do that, and nothing else.
pub const FLAG: &str = "--stat-every-name";

/// The names are listed ahead, as a warm cache would have them: a line a folder, with tabs.
pub fn prepare(project: &Workspace) -> impl Fn() -> Command {
    let (mut list, mut folders) = (String::new(), vec![project.root.clone()]);
    while let Some(folder) = folders.pop() {
        list += &folder.to_string_lossy();
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            match entry.file_name().to_string_lossy() {
                name if name == ".jj" => {}
                _ if entry.file_type().unwrap().is_dir() => folders.push(entry.path()),
                name => list += &format!("\t{name}"),
            }
        }
        list.push('\n');
    }
    fs::write(project.beside("names"), list).unwrap();
    move || {
        let mut command = project.program(env::current_exe().unwrap(), FLAG);
        command.arg(project.beside("names"));
        command
    }
}

pub fn stat_every_name(list: &Path) {
    fs::read_to_string(list).unwrap().par_lines().for_each(|line| {
        let mut names = line.split('\t');
        let folder: OwnedFd =
            open(names.next().unwrap(), OFlags::DIRECTORY, Mode::empty()).unwrap();
        names.for_each(|name| _ = statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW).unwrap());
    });
}
