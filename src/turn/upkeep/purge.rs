//! Removing everything that a path ever held from the turn store.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;

use super::collect::require_whole_timeline;
use crate::bucket::GONE;
use crate::disk::RelPath;
use crate::error::{Context, Result};
use crate::project::guard::Skip;
use crate::project::{file_of_bucket, gitignore};
use crate::tree::{Delta, Id};
use crate::turn::model::{Call, CallKind, Record};
use crate::turn::query::paths_changed_by;
use crate::turn::run::{diagnostics_showing, export_due, withdraw_diagnostics_of};
use crate::turn::store::{NAME, Reader, Transaction};

/// What each argument may mean. The first that turns know is taken, so a symlink put in a file's
/// place never redirects a purge.
type Meanings = [Vec<RelPath>];

#[derive(Default)]
pub struct PurgedContent {
    /// Each file that turns know, with how many versions of it were stored.
    pub copies: BTreeMap<RelPath, usize>,
    /// Other files that had the same bytes, and so lose that version too.
    pub shared: BTreeSet<RelPath>,
}

/// Returns what went of the project's files, and of those outside. The paths of these start from
/// the top of the file system. `announce` is called before anything goes, and the store stays locked
/// from then on.
pub fn purge(
    store: &mut Transaction,
    [named, named_outside]: [&Meanings; 2],
    dry_run: bool,
    announce: impl FnOnce(&Reader) -> Result<()>,
) -> Result<[PurgedContent; 2]> {
    let _workshop = (!dry_run).then(|| store.wait_for_workshop()).transpose()?;
    require_whole_timeline(store)?;
    if !dry_run {
        announce(store)?;
    }
    if let Some(folder) = store.set_aside() {
        let folder = folder.display();
        store.project.warn(format!(
            "a repair has set damaged files aside, which cannot be purged; to be sure, remove {folder}"
        ));
    }
    let [mut purged, outside] =
        purge_content(store, [named, named_outside], dry_run).doing("purge it", NAME)?;
    // A saved diff outlives its turn, and may be all that is left of a file.
    for path in named.iter().filter_map(|meanings| meanings.first()) {
        if !purged.copies.keys().any(|file| file.is_within(path)) {
            let diffs = diagnostics_showing(store, path)?;
            if diffs > 0 {
                purged.copies.insert(path.clone(), diffs);
            }
        }
    }
    if !dry_run {
        let paths: Vec<_> = named.iter().flatten().chain(&purged.shared).collect();
        withdraw_diagnostics_of(store, &paths)?;
        withdraw_command_lines(store, &paths, &outside)?;
        export_due(store);
    }
    Ok([purged, outside])
}

/// The command that wrote a file may have its content in its own text.
fn withdraw_command_lines(
    store: &mut Transaction,
    paths: &[&RelPath],
    outside: &PurgedContent,
) -> Result<()> {
    const PURGED: &str = "(purged)";
    let calls = store.timeline.turns.keys().flat_map(|&turn| store.timeline.calls(turn));
    let is_telling = |call: &&Call| {
        let is_purged = |changed: &RelPath| paths.iter().any(|path| changed.is_within(path));
        let is_purged_outside = |Delta { path, .. }: &Delta| {
            path.outside()
                .is_some_and(|it| outside.copies.contains_key(&it) || outside.shared.contains(&it))
        };
        call.kind == CallKind::Command
            && (paths_changed_by(store, call).map_or(true, |changed| changed.iter().any(is_purged))
                || store
                    .objects
                    .diff_outside(call.before, call.after.unwrap_or(call.before))
                    .map_or(true, |deltas| deltas.iter().any(is_purged_outside)))
    };
    let telling: Vec<_> = calls.filter(is_telling).cloned().collect();
    if telling.is_empty() {
        return Ok(());
    }
    for call in telling {
        store.record(Record::Call(Call { detail: PURGED.to_owned(), ..call }));
    }
    store.commit()?;
    store.compact()
}

/// Every content that each file ever had.
type Versions = BTreeMap<RelPath, HashSet<Id>>;

fn purge_content(
    store: &mut Transaction,
    named: [&Meanings; 2],
    dry_run: bool,
) -> io::Result<[PurgedContent; 2]> {
    let (checkpoints, objects) = (store.timeline.checkpoints(), &store.objects);
    let each_file = |is_outside, visit: &mut dyn FnMut(RelPath, Id)| match is_outside {
        false => objects.each_file(&checkpoints, visit),
        true => objects.each_outside_file(&checkpoints, visit),
    };
    let inside = versions_of(named[0], |visit| each_file(false, visit))?;
    let outside = versions_of(named[1], |visit| each_file(true, visit))?;
    let content: HashSet<_> = inside.values().chain(outside.values()).flatten().copied().collect();
    let report = |versions: Versions, is_outside| {
        let mut others = BTreeSet::new();
        each_file(is_outside, &mut |path, id| {
            if content.contains(&id) && !versions.contains_key(&path) {
                others.insert(path);
            }
        })?;
        let mut copies = BTreeMap::new();
        for (path, ids) in versions {
            let file = subject_of(&path);
            let stored = ids.into_iter().filter(|&id| file == path && objects.has(id)).count();
            *copies.entry(file).or_default() += stored;
        }
        let shared = others.iter().map(subject_of).collect();
        io::Result::Ok((PurgedContent { copies, shared }, others))
    };
    let ((inside, others), (outside, _)) = (report(inside, false)?, report(outside, true)?);
    if !dry_run {
        let live = store.objects.mark_all(&checkpoints)?;
        store.sync()?;
        store.objects_mut().purge(&content, live)?;
        warn_of_working_files(store, inside.copies.keys().chain(&others), &content);
    }
    Ok([inside, outside])
}

fn versions_of(
    named: &Meanings,
    each_file: impl FnOnce(&mut dyn FnMut(RelPath, Id)) -> io::Result<()>,
) -> io::Result<Versions> {
    let (mut versions, empty) = (Versions::new(), Id::of(b""));
    each_file(&mut |file, id| {
        let subject = subject_of(&file);
        if named.iter().flatten().any(|path| subject.is_within(path)) {
            // Every empty file shares one object, which gives nothing away.
            versions.entry(file).or_default().extend((id != empty).then_some(id));
        }
    })?;
    let is_known = |path: &&RelPath| versions.keys().any(|file| subject_of(file).is_within(path));
    let paths: Vec<_> =
        named.iter().filter_map(|meanings| meanings.iter().find(is_known)).collect();
    versions.retain(|file, _| paths.iter().any(|path| subject_of(file).is_within(path)));
    Ok(versions)
}

/// The file that `path` is a copy, a twin or the manifest of, or else `path` itself. What else a
/// bucket has is the same in many, and tells nothing.
fn subject_of(path: &RelPath) -> RelPath {
    let is_telling = ![GONE, gitignore::FILE].iter().any(|name| path.name() == name.as_bytes());
    let file = file_of_bucket(&path.parent()).filter(|file| is_telling && !file.is_root());
    file.unwrap_or_else(|| path.clone())
}

fn warn_of_working_files<'p>(
    store: &Reader,
    files: impl Iterator<Item = &'p RelPath>,
    content: &HashSet<Id>,
) {
    let project = store.project;
    let guards = project.settings().and_then(|settings| project.guards(&settings));
    let is_kept_out = |file| {
        let why =
            guards.as_ref().map(|guards| guards.exclusion_of_named(&project.dir, file, false));
        matches!(why, Ok(Some(Skip::Ckptignore)))
    };
    for file in files.filter(|file| !is_kept_out(*file)) {
        if let Ok(Some(reader)) = project.dir.reader_at(file)
            && reader.hash().is_ok_and(|hash| content.contains(&hash.into()))
        {
            project.warn(format!(
                "{file} still holds purged content, and the next turn will store it again"
            ));
        }
    }
}
