//! What is held together or not at all: a file, with its logs if it is a database, or an engine's folder.

use std::collections::BTreeMap;
use std::io;

use super::listing::Node;
use crate::disk::engines::Engine;
use crate::disk::{Dir, Kind, RelPath, Stat};
use crate::project::Project;
use crate::project::guard::Skip;
use crate::tree::intake::{Intake, Stored};
use crate::tree::state::{Overlay, Stamp, State};
use crate::tree::{Objects, torn};

/// A server that is idle still writes now and then, and a second pass has only that to read.
const PASSES: usize = 3;

pub struct Item<'n, 'a> {
    /// Where the folder that it stands in is, in a list of the caller's.
    pub folder: usize,
    pub main: &'n mut Node<'a>,
    logs: Vec<&'n mut Node<'a>>,
    pub size: u64,
    /// The size of its largest file, other than a log.
    pub largest: u64,
    /// How much of it is still to be read, if any file is.
    pub unread: Option<u64>,
}

impl<'n, 'a> Item<'n, 'a> {
    pub fn new(folder: usize, main: &'n mut Node<'a>) -> Self {
        let (mut size, mut largest, mut unread) = (0, 0, None);
        each_file(main, None, &mut |_, file| {
            count(file, &mut size, &mut unread);
            largest = largest.max(file.size().unwrap_or(0));
        });
        Self { folder, main, logs: Vec::new(), size, largest, unread }
    }

    pub fn add_log(&mut self, log: &'n mut Node<'a>) {
        count(log, &mut self.size, &mut self.unread);
        self.logs.push(log);
    }

    /// Returns false, since it is not to be read. What is only put off keeps the files that are stored.
    pub fn leave_out(&mut self, project: &Project, folders: &[RelPath], why: Skip) -> bool {
        self.forget(project, folders, why, |file| {
            why != Skip::NotYetSaved || !file.state.is_held()
        });
        false
    }

    pub fn forget(
        &mut self,
        project: &Project,
        folders: &[RelPath],
        why: Skip,
        is_meant: impl Fn(&Node) -> bool,
    ) {
        let folder = &folders[self.folder];
        for node in self.nodes() {
            each_file(node, Some(folder), &mut |path, file| {
                let stat = || project.dir_for(path?).ok()?.stat_path(path?).ok()?;
                if is_meant(file) {
                    let stamp =
                        file.state.stamp().or(file.stamp).or_else(|| Some(Stamp::from(&stat()?)));
                    // With its stamp, the next survey leaves it as it is. It is still read once there is room.
                    file.set(State::Skipped { why, stamp }, stamp);
                }
            });
        }
    }

    fn nodes(&mut self) -> impl Iterator<Item = &mut Node<'a>> {
        [&mut *self.main].into_iter().chain(self.logs.iter_mut().map(|log| &mut **log))
    }

    /// `dir` is the `folder` that it stands in.
    pub fn read(
        &mut self,
        project: &Project,
        objects: &Objects,
        dir: &Dir,
        folder: &RelPath,
        started: i64,
    ) -> io::Result<()> {
        let path = &folder.join(&self.main.name);
        match self.main.engine() {
            Some(engine) => read_folder(&project.dir, objects, engine, path, self.main, started),
            None => read_file(objects, dir, path, self.main, &mut self.logs, started).map(drop),
        }
    }
}

fn count(file: &Node, size: &mut u64, unread: &mut Option<u64>) {
    let own = file.size().unwrap_or(0);
    *size = size.saturating_add(own);
    if !file.state.is_held() {
        *unread = Some(unread.unwrap_or(0).saturating_add(own));
    }
}

/// Visits `node` if it is a file, and each file below it. With the `folder` that it is in, each has its path.
fn each_file(
    node: &mut Node,
    folder: Option<&RelPath>,
    visit: &mut impl FnMut(Option<&RelPath>, &mut Node),
) {
    let path = folder.map(|folder| folder.join(&node.name));
    if node.size().is_some() && !node.is_only_listed() {
        visit(path.as_ref(), node);
    }
    node.children.iter_mut().for_each(|child| each_file(child, path.as_ref(), visit));
}

/// Returns the stat that the file had just before.
fn read_file(
    objects: &Objects,
    dir: &Dir,
    path: &RelPath,
    file: &mut Node,
    logs: &mut [&mut Node],
    started: i64,
) -> io::Result<Option<Stat>> {
    let stat = dir.stat(path.name()).ok().flatten().filter(|stat| stat.kind == Kind::File);
    let known = file.stamp.filter(|_| file.state.is_held()).map(|stamp| (stamp, &file.state));
    let names: Vec<_> = logs.iter().map(|log| &*log.name).collect();
    let intake = Intake { objects, dir, path, max_size: u64::MAX, known };
    let stored = stat.map(|stat| intake.store(stat, &names)).transpose()?;
    let mut stored = stored.into_iter().flat_map(|(file, logs)| [file].into_iter().chain(logs));
    let mut set = |node: &mut Node| {
        let Stored { state, stat } =
            stored.next().unwrap_or(Stored { state: State::Absent, stat: None });
        let stat = stat.filter(|stat| state.is_held() && stat.is_settled_at(started));
        node.set(state, stat.as_ref().map(Stamp::from));
    };
    set(file);
    logs.iter_mut().for_each(|log| set(log));
    Ok(stat)
}

/// If no file has changed since it was read, the copy is what a crash would have left, and the engine
/// recovers from that. Otherwise it is marked.
fn read_folder(
    top: &Dir,
    objects: &Objects,
    engine: &Engine,
    root: &RelPath,
    folder: &mut Node,
    started: i64,
) -> io::Result<()> {
    let (mut as_read, mut now) = (BTreeMap::new(), None::<BTreeMap<_, _>>);
    for _ in 0..PASSES {
        let mut outcome = Ok(());
        each_file(folder, Some(&root.parent()), &mut |path, file| {
            let Some(path) = path.filter(|_| outcome.is_ok()) else { return };
            let known = as_read.remove(path).or(file.stamp);
            let is_due = !file.state.is_held()
                || now.as_ref().is_some_and(|now| now.get(path) != known.as_ref());
            let read = |file: &mut Node| match top.descend(&path.parent()) {
                Ok(Some(dir)) => read_file(objects, &dir, path, file, &mut [], started),
                _ => Ok(None),
            };
            let stamp = match is_due.then(|| read(file)).transpose() {
                Ok(stat) => stat.map_or(known, |stat| stat.as_ref().map(Stamp::from)),
                Err(error) => return outcome = Err(error),
            };
            if let Some(stamp) =
                stamp.filter(|stamp| torn::has_data(engine, root, path, stamp.size))
            {
                as_read.insert(path.clone(), stamp);
            }
        });
        outcome?;
        if *now.insert(torn::stamps(top, engine, root)) == as_read {
            return Ok(());
        }
    }
    let mut parts = Overlay::new();
    each_file(folder, Some(&root.parent()), &mut |path, file| {
        let path = path.filter(|path| !engine.is_passing(path.below(root)));
        parts.extend(path.map(|path| (path.clone(), file.state.clone())));
    });
    objects.mark_torn_apart(root, &parts)
}
