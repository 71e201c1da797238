//! Which objects a repository has lost, and which it has only packed anew.

use std::collections::BTreeSet;
use std::io;

use bstr::ByteSlice;
use gix_index::hash::{Kind, ObjectId};
use gix_pack::index::File as PackIndex;

use super::folder::GitFolder;
use crate::disk::RelPath;
use crate::project::git_files::{Part, SHALLOW};
use crate::project::git_history::loose_id;
use crate::tree::{Delta, Overlay, State};

const PACKS: &str = "objects/pack";

/// The objects of one git folder.
struct Stock<'a> {
    folder: &'a GitFolder<'a>,
    packs: Vec<PackIndex<Vec<u8>>>,
    has_unread_pack: bool,
}

impl<'a> Stock<'a> {
    fn of(folder: &'a GitFolder) -> io::Result<Self> {
        let mut stock = Self { folder, packs: Vec::new(), has_unread_pack: false };
        for path in folder.all_in(PACKS)?.keys().filter(|path| path.extension() == Some("pack")) {
            stock.has_unread_pack |=
                folder.view.state(&path.with_extension("idx"))?.skip().is_some();
            stock.packs.extend(index_of(folder, path)?);
        }
        Ok(stock)
    }

    fn has(&self, id: &ObjectId) -> bool {
        let hex = id.to_string();
        let loose = || self.folder.state(format!("objects/{}/{}", &hex[..2], &hex[2..]));
        self.packs.iter().any(|pack| pack.lookup(id).is_some())
            || loose().is_ok_and(|state| state != State::Absent)
    }
}

/// The commits that `old` had with their parents, and at which history ends in `new`.
pub fn cut_off(old: &GitFolder, new: &GitFolder) -> io::Result<Vec<Vec<u8>>> {
    let (stock, before, after) = (Stock::of(old)?, old.read(SHALLOW)?, new.read(SHALLOW)?);
    let was_whole = |id: &&[u8]| {
        !before.contains_str(id) && ObjectId::from_hex(id).is_ok_and(|id| stock.has(&id))
    };
    Ok(after.lines().filter(was_whole).map(Vec::from).collect())
}

/// Those of the files that are `gone` on the way from `old` to `new` which have something that `new` has not.
pub fn lost<'d>(
    old: &GitFolder,
    new: &GitFolder,
    gone: impl Iterator<Item = &'d RelPath>,
) -> io::Result<Vec<&'d RelPath>> {
    let gone: Vec<_> = gone.collect();
    if gone.is_empty() {
        return Ok(gone);
    }
    let stock = Stock::of(new)?;
    let (mut lost, mut lost_packs, mut kept_packs) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    for path in gone {
        let name = path.below(&old.path);
        let is_lost = match loose_id(path) {
            _ if !name.starts_with(b"objects/") => true,
            // It cannot be told, and a repository that is too large to hold is repacked like any other.
            _ if stock.has_unread_pack => false,
            Some(id) => !stock.has(&id),
            None if !name.starts_with_str(PACKS) => true,
            None => {
                let pack = path.with_extension("pack");
                if !lost_packs.contains(&pack) && !kept_packs.contains(&pack) {
                    let is_kept = match index_of(old, &pack)? {
                        Some(index) => index.iter().all(|entry| stock.has(&entry.oid)),
                        None => !stock.packs.is_empty(),
                    };
                    if is_kept { &mut kept_packs } else { &mut lost_packs }.insert(pack.clone());
                }
                lost_packs.contains(&pack)
            }
        };
        lost.extend(is_lost.then_some(path));
    }
    Ok(lost)
}

/// The files that have to be added to `now`, so that it has every object that it had `then`.
pub fn lacking(then: &GitFolder, now: &GitFolder) -> io::Result<Overlay> {
    let mut gone = Overlay::new();
    for (_, Delta { path, before, after }) in then.view.diff(now.view.checkpoint, &then.path)? {
        let name = path.below(&then.path);
        if after == State::Absent
            && Part::of(name) == Part::Object
            && (!before.is_folder() || name == b"objects")
        {
            gone.insert(path, before);
        }
    }
    let lost = lost(then, now, gone.keys())?;
    Ok(lost.into_iter().map(|path| (path.clone(), gone[path].clone())).collect())
}

/// A pack's name ends in a hash of the repository's kind.
fn index_of(folder: &GitFolder, pack: &RelPath) -> io::Result<Option<PackIndex<Vec<u8>>>> {
    let path = pack.with_extension("idx");
    let Some(content) = folder.view.state(&path)?.content() else { return Ok(None) };
    let hash = path
        .name()
        .rsplit_once_str("-")
        .and_then(|(_, end)| Kind::from_hex_len(end.len().checked_sub(".idx".len())?));
    Ok(PackIndex::from_data(
        folder.view.objects.read(content)?,
        path.to_path_buf(),
        hash.unwrap_or_default(),
    )
    .ok())
}
