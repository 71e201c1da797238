//! Telling that a unit is in use. For a database, that goes by what any user can ask on any Unix: its locks and its
//! process file.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::way::{Case, Way};
use crate::disk::engines::Engine;
use crate::disk::{RelPath, real_path};
use crate::process::Table;
use crate::project::Project;
use crate::sys;
use crate::text::printable;

/// Windows neither replaces nor removes a file that another program has open, nor the folder that a shell is in.
/// To find that out while writing would leave a unit half way back.
pub fn bar_pinned(project: &Project, mut cases: Vec<Case>) -> Vec<Case> {
    for case in &mut cases {
        let Way::Open(route) = &mut case.way else { continue };
        let is_pinned = |path: &&RelPath| {
            !path.is_server() && project.dir_for(path).is_ok_and(|top| top.is_pinned(path))
        };
        let mut replaced =
            route.writes.iter().filter(|(_, state)| !state.is_folder()).map(|(path, _)| path);
        if sys::PINS_OPEN_FILES
            && let Some(path) = replaced.find(is_pinned)
        {
            route.bar.get_or_insert(format!("another program has {path} open; first close that"));
        }
    }
    cases
}

/// What to stop, if anything. `files` stand right in `folder`, or may. A server outlives the removal of its
/// folder, and `former_pid_file` is what that had.
pub fn hindrance(
    project: &Project,
    engine: &Engine,
    folder: &RelPath,
    files: &[RelPath],
    former_pid_file: &[u8],
) -> Option<String> {
    let (top, mut processes) = (project.dir_for(folder).ok()?, Table::new());
    let stop = |processes: &mut Table, id: Option<u32>| {
        let known = id.and_then(|id| {
            Some(format!("{} (process {id})", printable(&processes.program_of(id)?)))
        });
        let what = known
            .unwrap_or_else(|| format!("whatever uses it, such as a server of {}'s", engine.name));
        format!("another process has this database open; first stop {what}")
    };
    let is_server = |processes: &mut Table, id| {
        processes.program_of(id).is_some_and(|name| engine.programs.contains(&&*name))
    };
    let (place, mut owner) = (project.absolute_of(folder), None);
    for path in files {
        let Ok(Some(file)) = top.reader_at(path) else { continue };
        owner = Some(file.stat.owner.0);
        if engine.is_pid_file(path.name()) {
            let text = file.read_range(0, 4096).unwrap_or_default();
            match pid_in(&text) {
                Some(id) if is_server(&mut processes, id) => {
                    return Some(stop(&mut processes, Some(id)));
                }
                Some(id) if id == 1 || names_another_folder(&text, &place) => {
                    let what = format!("{} seems to run on it in a container", engine.name);
                    return Some(format!(
                        "{what}; first stop that, or remove {path} if nothing does"
                    ));
                }
                _ => {}
            }
        }
        if let Some(id) = file.locker().or(file.is_open_for_writing().then_some(None)) {
            return Some(stop(&mut processes, id));
        }
    }
    let server = match engine.has_pid_file() || engine.programs.is_empty() {
        true => pid_in(former_pid_file).filter(|&id| is_server(&mut processes, id)),
        false => {
            // Redis works in the folder of its dump, and keeps its log in one below that.
            let is_log = files.iter().any(|path| path.name().ends_with(b".manifest"));
            processes.working_in(
                engine.programs,
                if is_log { place.parent()? } else { &place },
                owner,
            )
        }
    };
    server.map(|id| stop(&mut processes, Some(id)))
}

fn pid_in(file: &[u8]) -> Option<u32> {
    file.lines().next()?.trim_ascii().to_str().ok()?.parse().ok()
}

/// PostgreSQL writes its folder below its id. If it knows that by another path, its id is of no use here either.
fn names_another_folder(pid_file: &[u8], folder: &Path) -> bool {
    let named = pid_file.lines().nth(1).map(|line| PathBuf::from(line.to_path_lossy()));
    named.is_some_and(|named| real_path(&named).ok().is_none_or(|named| named != folder))
}
