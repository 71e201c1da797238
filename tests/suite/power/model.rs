//! A file system that promises as little as a real one may.
//!
//! A file's bytes and mode are durable once that file is synced, and a name once its folder is. A flush
//! does the same, but only when a barrier has followed. A
//! rename is atomic, and goes with the folder that it leads to. Until then any change may be lost,
//! whatever becomes of the others, and a write may be torn.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::support::{Node, Tree, tree};

/// A line of `CKPT_TEST_TRACE`.
#[derive(Deserialize)]
pub enum Event {
    Open { folder: u64, name: Vec<u8>, inode: u64, mode: u32 },
    Mkdir { folder: u64, name: Vec<u8>, inode: u64, mode: u32 },
    Symlink { folder: u64, name: Vec<u8>, target: Vec<u8> },
    Rename { folder: u64, name: Vec<u8>, new_folder: u64, new_name: Vec<u8> },
    Exchange { folder: u64, name: Vec<u8>, new_folder: u64, new_name: Vec<u8> },
    Remove { folder: u64, name: Vec<u8> },
    Write { inode: u64, end: usize, bytes: Vec<u8> },
    Truncate { inode: u64, length: usize },
    Chmod { inode: u64, mode: u32 },
    Sync { inode: u64 },
    Flush { inode: u64 },
    Barrier,
    // Not ckpt's: a scenario gave a working file a new line, durably.
    Edit { file: PathBuf, line: String },
}

/// Unlike an inode's number, it is never used again.
type Id = usize;
/// A name in a folder.
type Place = (Id, OsString);

const TOP: Id = 0;

enum Operation {
    Link {
        node: Id,
        from: Option<Place>,
        to: Place,
    },
    /// Each place, with the node that it gets.
    Exchange([(Place, Id); 2]),
    Unlink(Place),
    Write {
        node: Id,
        at: usize,
        bytes: Vec<u8>,
    },
    Truncate(Id, usize),
    Chmod(Id, u32),
    Sync(Id),
    Flush(Id),
    Barrier,
    Edit(Id, String),
}

/// What a power cut makes of a change that was not synced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Kept,
    Lost,
    /// Only the first half is there.
    Cut,
    /// The file has grown, but none of the bytes are there.
    Zeroed,
    /// The file has grown, and only the second half is there.
    Headless,
}

#[derive(Clone, Default)]
struct Disk {
    nodes: Vec<Node>,
    names: BTreeMap<Place, Id>,
}

/// A disk with everything on it durable, and what was done to it since.
pub struct History {
    start: Disk,
    now: Disk,
    operations: Vec<Operation>,
    inodes: HashMap<u64, Id>,
    /// The last that each node had.
    paths: Vec<PathBuf>,
}

impl History {
    pub fn starting_from(top: &Path) -> Self {
        let (start, now, operations, inodes, paths) = Default::default();
        let mut history = Self { start, now, operations, inodes, paths };
        for (path, node) in [(PathBuf::new(), Node::Folder(0))].into_iter().chain(tree(top)) {
            let id = history.add(node, Some(top.join(&path).symlink_metadata().unwrap().ino()));
            if let (Some(parent), Some(name)) = (path.parent(), path.file_name()) {
                history.now.names.insert((history.find(parent), name.into()), id);
            }
            history.paths[id] = path;
        }
        history.start = history.now.clone();
        history
    }

    pub fn len(&self) -> usize {
        self.operations.len()
    }

    pub fn push(&mut self, event: Event) {
        let Some(operation) = self.interpret(event) else { return };
        if let Operation::Link { node, to: (folder, name), .. } = &operation {
            self.paths[*node] = self.paths[*folder].join(name);
        }
        if let Operation::Exchange([_, ((folder, name), node)]) = &operation {
            self.paths[*node] = self.paths[*folder].join(name);
        }
        self.now.apply(&operation, Fate::Kept);
        self.operations.push(operation);
    }

    /// `None` for one that changes nothing here.
    fn interpret(&mut self, event: Event) -> Option<Operation> {
        let place = |folder, name| (self.inodes[&folder], OsString::from_vec(name));
        let (to, node, inode) = match event {
            Event::Open { folder, name, inode, mode } => {
                (place(folder, name), Node::File("".into(), mode), Some(inode))
            }
            Event::Mkdir { folder, name, inode, mode } => {
                (place(folder, name), Node::Folder(mode), Some(inode))
            }
            Event::Symlink { folder, name, target } => {
                (place(folder, name), Node::Symlink(OsString::from_vec(target).into()), None)
            }
            Event::Rename { folder, name, new_folder, new_name } => {
                let (from, to) = (place(folder, name), place(new_folder, new_name));
                return Some(Operation::Link { node: self.now.names[&from], from: Some(from), to });
            }
            Event::Exchange { folder, name, new_folder, new_name } => {
                let (one, other) = (place(folder, name), place(new_folder, new_name));
                let (first, second) = (self.now.names[&one], self.now.names[&other]);
                return Some(Operation::Exchange([(one, second), (other, first)]));
            }
            Event::Remove { folder, name } => {
                let place = place(folder, name);
                return self.now.names.contains_key(&place).then_some(Operation::Unlink(place));
            }
            Event::Write { inode, end, bytes } => {
                let (node, at) = (self.inodes[&inode], end - bytes.len());
                return Some(Operation::Write { node, at, bytes });
            }
            Event::Truncate { inode, length } => {
                return Some(Operation::Truncate(self.inodes[&inode], length));
            }
            Event::Chmod { inode, mode } => {
                return Some(Operation::Chmod(self.inodes[&inode], mode));
            }
            // A folder above the top is unknown, and durable as it is.
            Event::Sync { inode } => return self.inodes.get(&inode).copied().map(Operation::Sync),
            Event::Flush { inode } => {
                return self.inodes.get(&inode).copied().map(Operation::Flush);
            }
            Event::Barrier => return Some(Operation::Barrier),
            Event::Edit { file, line } => return Some(Operation::Edit(self.find(&file), line)),
        };
        let is_new = !self.now.names.contains_key(&to);
        is_new.then(|| Operation::Link { node: self.add(node, inode), from: None, to })
    }

    fn add(&mut self, node: Node, inode: Option<u64>) -> Id {
        let id = self.now.nodes.len();
        self.inodes.extend(inode.map(|inode| (inode, id)));
        self.start.nodes.push(node.clone());
        self.now.nodes.push(node);
        self.paths.push(PathBuf::new());
        id
    }

    fn find(&self, path: &Path) -> Id {
        path.iter().fold(TOP, |folder, name| self.now.names[&(folder, name.into())])
    }

    /// What the operation at `index` syncs, if it is a sync.
    pub fn synced_by(&self, index: usize) -> Option<&Path> {
        match self.operations[index] {
            Operation::Sync(node) | Operation::Flush(node) => Some(&self.paths[node]),
            Operation::Barrier => Some(Path::new("drive")),
            _ => None,
        }
    }

    /// The operations before `point` that are not durable, if the sync at `omitted` is not made.
    pub fn pending(&self, point: usize, omitted: Option<usize>) -> Vec<usize> {
        let (mut pending, mut flushed) = (Vec::new(), Vec::new());
        for (index, operation) in self.operations[..point].iter().enumerate() {
            match *operation {
                _ if Some(index) == omitted => {}
                Operation::Flush(node) => {
                    flushed.extend(
                        pending
                            .iter()
                            .filter(|&&at: &&usize| self.operations[at].subject() == node),
                    );
                }
                Operation::Barrier => pending.retain(|at| !flushed.contains(at)),
                Operation::Sync(node) | Operation::Edit(node, _) => {
                    pending.retain(|&it: &usize| self.operations[it].subject() != node);
                }
                _ => pending.push(index),
            }
        }
        pending
    }

    /// What can become of the operation at `index`, other than being kept.
    pub fn mishaps(&self, index: usize) -> &'static [Fate] {
        match self.operations[index] {
            Operation::Write { .. } => &[Fate::Lost, Fate::Cut, Fate::Zeroed, Fate::Headless],
            _ => &[Fate::Lost],
        }
    }

    /// The disk after a power cut at `point`. An operation that `fates` leaves out is kept.
    pub fn crash(&self, point: usize, fates: &BTreeMap<usize, Fate>) -> Tree {
        let (mut disk, mut tree) = (self.start.clone(), Tree::new());
        for (index, operation) in self.operations[..point].iter().enumerate() {
            disk.apply(operation, fates.get(&index).copied().unwrap_or(Fate::Kept));
        }
        disk.list(TOP, Path::new(""), &mut tree);
        tree
    }

    pub fn describe(&self, index: usize) -> String {
        let (verb, path) = match &self.operations[index] {
            Operation::Link { to: (folder, name), .. } => ("name", self.paths[*folder].join(name)),
            Operation::Exchange([_, ((folder, name), _)]) => {
                ("exchange", self.paths[*folder].join(name))
            }
            Operation::Unlink((folder, name)) => ("remove", self.paths[*folder].join(name)),
            Operation::Write { node, .. } => ("write", self.paths[*node].clone()),
            Operation::Truncate(node, _) => ("truncate", self.paths[*node].clone()),
            Operation::Chmod(node, _) => ("chmod", self.paths[*node].clone()),
            Operation::Sync(node) => ("sync", self.paths[*node].clone()),
            Operation::Flush(node) => ("flush", self.paths[*node].clone()),
            Operation::Barrier => ("wait for", "the drive".into()),
            Operation::Edit(node, _) => ("edit", self.paths[*node].clone()),
        };
        format!("#{index} {verb} {}", path.display())
    }
}

impl Operation {
    /// The node whose sync makes it durable.
    fn subject(&self) -> Id {
        match *self {
            Self::Link { to: (node, _), .. }
            | Self::Exchange([_, ((node, _), _)])
            | Self::Unlink((node, _))
            | Self::Write { node, .. }
            | Self::Truncate(node, _)
            | Self::Chmod(node, _)
            | Self::Sync(node)
            | Self::Flush(node)
            | Self::Edit(node, _) => node,
            Self::Barrier => TOP,
        }
    }
}

impl Disk {
    fn apply(&mut self, operation: &Operation, fate: Fate) {
        match (operation, &mut self.nodes[operation.subject()]) {
            _ if fate == Fate::Lost => {}
            (Operation::Sync(_) | Operation::Flush(_) | Operation::Barrier, _) => {}
            (Operation::Link { node, from, to }, _) => {
                from.as_ref().map(|from| self.names.remove(from));
                self.names.insert(to.clone(), *node);
            }
            (Operation::Exchange(places), _) => self.names.extend(places.clone()),
            (Operation::Unlink(place), _) => drop(self.names.remove(place)),
            (Operation::Write { at, bytes, .. }, Node::File(content, _)) => {
                let (half, all) = (bytes.len() / 2, bytes.len());
                let (start, end) = match fate {
                    Fate::Cut => (0, half),
                    Fate::Zeroed => (all, all),
                    Fate::Headless => (half, all),
                    _ => (0, all),
                };
                let length = content.len().max(at + end);
                content.resize(length, 0);
                content[at + start..at + end].copy_from_slice(&bytes[start..end]);
            }
            (Operation::Truncate(_, length), Node::File(content, _)) => content.resize(*length, 0),
            (Operation::Edit(_, line), Node::File(content, _)) => {
                *content = format!("{line}\n").into();
            }
            (Operation::Chmod(_, new), Node::File(_, mode) | Node::Folder(mode)) => *mode = *new,
            (_, node) => panic!("the trace treats {node:?} as a file"),
        }
    }

    fn list(&self, folder: Id, path: &Path, tree: &mut Tree) {
        let inside = (folder, OsString::new())..(folder + 1, OsString::new());
        for ((_, name), &id) in self.names.range(inside) {
            tree.insert(path.join(name), self.nodes[id].clone());
            self.list(id, &path.join(name), tree);
        }
    }
}
