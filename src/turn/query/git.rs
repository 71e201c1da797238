//! What happened to a repository, as git's user sees it.
//!
//! Git rewrites its files all the time without changing what they say. So the bytes that differ are
//! first turned into what that means: a ref is one delta wherever git keeps it, with its value as
//! the target of a link.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use bstr::{BString, ByteSlice};

use crate::disk::RelPath;
use crate::project::git;
use crate::project::git_files::{self, HEAD, PACKED_REFS, Part};
use crate::tree::{Checkpoint, Delta, Objects, State};

/// A git folder as one checkpoint has it.
#[derive(Clone, Copy)]
pub struct GitFolder<'a> {
    pub objects: &'a Objects,
    pub checkpoint: Checkpoint,
    pub path: &'a RelPath,
}

impl GitFolder<'_> {
    pub fn state(&self, name: impl AsRef<[u8]>) -> io::Result<State> {
        self.objects.lookup_with_data(self.checkpoint, &self.path.join(name))
    }

    /// What is not held reads as empty.
    pub fn read(&self, name: impl AsRef<[u8]>) -> io::Result<Vec<u8>> {
        let content = self.objects.unless_purged(self.state(name)?).content();
        content.map_or(Ok(Vec::new()), |id| self.objects.read(id))
    }

    pub fn packed_refs(&self) -> io::Result<PackedRefs> {
        let file = self.read(PACKED_REFS)?;
        Ok(git_files::packed_refs(&file).map(|(name, id)| (name.into(), id.into())).collect())
    }

    /// An id, or `ref: ` and the name of another ref.
    pub fn value(&self, name: &[u8], packed: &PackedRefs) -> io::Result<State> {
        let link = |target: &[u8]| State::Symlink { target: target.into() };
        Ok(match self.objects.unless_purged(self.state(name)?) {
            State::File { id, .. } => link(self.objects.read(id)?.trim_ascii()),
            State::Symlink { target } => link(&[b"ref: ", &target[..]].concat()),
            skipped @ State::Skipped { .. } => skipped,
            _ => packed.get(name.as_bstr()).map_or(State::Absent, |id| link(id)),
        })
    }

    /// The commit that is checked out, if there is one.
    pub fn commit(&self) -> io::Result<Option<BString>> {
        let packed = self.packed_refs()?;
        let head = self.value(HEAD.as_bytes(), &packed)?;
        let branch = value_of(&head).and_then(|head| RelPath::new(head.strip_prefix(b"ref: ")?));
        let tip = branch.map(|name| self.value(name.as_bytes(), &packed)).transpose()?;
        Ok(value_of(&tip.unwrap_or(head)).map(BString::from))
    }

    /// Everything at or below `name`, and in the way to it.
    pub fn all_in(&self, name: &str) -> io::Result<Vec<(RelPath, State)>> {
        let Some(data) = self.checkpoint.data_area() else { return Ok(Vec::new()) };
        let within = if name.is_empty() { self.path.clone() } else { self.path.join(name) };
        let deltas = self.objects.diff(None, data, &within)?;
        Ok(deltas.into_iter().map(|delta| (delta.path, delta.after)).collect())
    }

    /// What is committed in a linked worktree is that project's work.
    fn branches_of_worktrees(&self) -> io::Result<BTreeSet<Vec<u8>>> {
        let mut branches = BTreeSet::new();
        for (path, _) in self.all_in("worktrees")? {
            let name = path.below(self.path);
            if path.name() == HEAD.as_bytes() && name.find_iter("/").count() == 2 {
                branches
                    .extend(self.read(name)?.trim_ascii().strip_prefix(b"ref: ").map(Vec::from));
            }
        }
        Ok(branches)
    }
}

pub type PackedRefs = BTreeMap<BString, BString>;

pub fn value_of(state: &State) -> Option<&[u8]> {
    if let State::Symlink { target } = state { Some(target) } else { None }
}

/// The git folder that `path` belongs to. A submodule has its own, inside the outer one's.
pub fn git_folder_of(
    objects: &Objects,
    checkpoints: [Checkpoint; 2],
    path: &RelPath,
) -> io::Result<RelPath> {
    let mut folder = git::folder_around(path).unwrap_or_default();
    for step in path.ancestors().chain([path.clone()]) {
        if step.is_within(&folder.join("modules")) {
            for checkpoint in checkpoints {
                if objects.lookup_with_data(checkpoint, &step.join(HEAD))?.size() > 0 {
                    folder = step.clone();
                }
            }
        }
    }
    Ok(folder)
}

/// What `bytes`, the deltas of the files in one git folder, mean.
pub fn meaning([old, new]: [GitFolder; 2], bytes: Vec<Delta>) -> io::Result<Vec<Delta>> {
    let folder = old.path;
    let is_pack = |delta: &Delta| delta.path.extension() == Some("pack");
    let was_repacked = bytes.iter().any(|delta| is_pack(delta) && delta.before == State::Absent);
    let (mut deltas, mut refs, mut has_new_packing) = (Vec::new(), BTreeSet::new(), false);
    let mut has_lost_objects = false;
    for delta in bytes {
        let name = delta.path.below(folder);
        let is_change = match Part::of(name) {
            _ if name.is_empty() => !delta.before.is_folder() || !delta.after.is_folder(),
            Part::Ref => {
                refs.insert(BString::from(name));
                false
            }
            Part::PackedRefs => {
                has_new_packing = delta.before.skip().or(delta.after.skip()).is_none();
                false
            }
            // One object stands for all that went.
            Part::Object if delta.after == State::Absent && delta.before.size() > 0 => {
                let is_lost = !was_repacked && name.starts_with(b"objects/");
                is_lost && !std::mem::replace(&mut has_lost_objects, true)
            }
            Part::Index => !git_files::stage_the_same(&old.read(name)?, &new.read(name)?),
            Part::Object | Part::Other => false,
            Part::Reftable | Part::StashLog | Part::Setting | Part::Operation => true,
        };
        deltas.extend(is_change.then_some(delta));
    }
    if refs.is_empty() && !has_new_packing {
        return Ok(deltas);
    }

    let packed = [old.packed_refs()?, new.packed_refs()?];
    if has_new_packing {
        let names = packed.iter().flat_map(BTreeMap::keys);
        refs.extend(names.filter(|name| packed[0].get(*name) != packed[1].get(*name)).cloned());
    }
    let has_fetched = old.state("FETCH_HEAD")? != new.state("FETCH_HEAD")?;
    let elsewhere = new.branches_of_worktrees()?;
    for name in refs {
        let is_own = Part::of(&name) == Part::Ref && !elsewhere.contains(&name[..]);
        if !is_own || RelPath::new(&name[..]).is_none() {
            continue;
        }
        let (before, after) = (old.value(&name, &packed[0])?, new.value(&name, &packed[1])?);
        let is_fetched = has_fetched && before == State::Absent && name.starts_with(b"refs/tags/");
        if before != after && !is_fetched {
            deltas.push(Delta { path: folder.join(name), before, after });
        }
    }
    Ok(deltas)
}

/// What differs in the git folder `folder`, leaving out those of its submodules.
pub fn git_deltas(
    objects: &Objects,
    checkpoints: [Checkpoint; 2],
    folder: &RelPath,
) -> io::Result<Vec<Delta>> {
    let bytes = objects.diff_with_data(checkpoints[0], checkpoints[1], folder)?;
    meaning(checkpoints.map(|checkpoint| GitFolder { objects, checkpoint, path: folder }), bytes)
}
