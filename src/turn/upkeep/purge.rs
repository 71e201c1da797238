//! Removing everything that a path ever held from the turn store.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;

use super::collect::require_whole_timeline;
use super::purge_git::{Blobs, BlobsOfContent, GitFiles};
use crate::bucket::{GONE, hash_in_twin};
use crate::disk::RelPath;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::git_index::blob_ids;
use crate::project::guard::Skip;
use crate::project::privacy::is_template;
use crate::project::{file_of_bucket, gitignore};
use crate::tree::{Delta, Id};
use crate::turn::effects::paths_changed_by;
use crate::turn::model::{Call, CallKind, Record};
use crate::turn::run::{diagnostics_showing, export_due, withdraw_diagnostics_of};
use crate::turn::store::{NAME, Reader, Transaction};

/// Stands for a prompt or a command line that is gone.
pub const PURGED: &str = "(purged)";
/// A larger file is looked for in git only under its own name.
const MAX_BLOB_SIZE: u64 = 16 << 20;

/// What each argument may mean. The first that turns know is taken, so a symlink put in a file's
/// place never redirects a purge.
type Meanings = [Vec<RelPath>];

/// What a purge removes under any name. It is gathered from every place before anything goes.
#[derive(Default)]
pub struct Doomed {
    content: HashSet<Id>,
    /// What a template such as `.env.example` has had. A file that began as a copy of one does not make
    /// that a secret.
    public: HashSet<Id>,
    /// What git has had under the names.
    tracked: Blobs,
    blobs_of_content: BlobsOfContent,
}

#[derive(Default)]
pub struct PurgedFiles {
    /// Each file that turns know, with how many versions of it were stored.
    pub copies: BTreeMap<RelPath, usize>,
    /// Other files that had the same bytes, and so lose that version too.
    pub shared: BTreeSet<RelPath>,
}

#[derive(Default)]
pub struct PurgedTurns {
    pub inside: PurgedFiles,
    /// Their paths start from the top of the file system.
    pub outside: PurgedFiles,
    pub git_objects: usize,
    /// What may have the content still.
    pub unreached: Vec<Error>,
}

impl Doomed {
    pub fn has(&self, content: &Id) -> bool {
        self.content.contains(content) && !self.public.contains(content)
    }

    pub fn add(&mut self, content: impl IntoIterator<Item = Id>) {
        self.content.extend(content);
    }

    /// Adds all that the files `named`, in the project and outside it, ever had in `store`.
    pub fn gather(&mut self, store: &Reader, named: [&Meanings; 2]) -> Result<()> {
        let mut gather = || {
            let [inside, outside] = versions_in(store, named)?;
            let content: HashSet<_> = inside.values().chain(outside.values()).flatten().collect();
            let stored = content.iter().filter_map(|id| read_if_small(store, **id));
            let is_known = |path: &&RelPath| inside.keys().any(|file| file.is_within(path));
            let meant =
                named[0].iter().map(|meanings| meanings.iter().find(is_known).or(meanings.first()));
            let paths: Vec<_> = meant.flatten().collect();
            let working = paths.iter().filter(|_| !store.project.is_gone()).filter_map(|path| {
                let file = store.project.dir.reader_at(path).ok()??;
                (1..=MAX_BLOB_SIZE).contains(&file.stat.size).then(|| file.read_all().ok())?
            });
            stored.for_each(|bytes| self.blobs_of_content.add(&bytes));
            working.for_each(|bytes| self.tracked.extend(blob_ids(&bytes)));
            self.blobs_of_content.extend(BlobsOfContent::read(store));
            self.tracked.extend(GitFiles::of(store)?.tracked_at(store, &paths));
            self.content.extend(content);
            each_file(store, false, &mut |path, id| {
                self.public
                    .extend((is_template(&path) && !inside.contains_key(&path)).then_some(id));
            })
        };
        gather().doing("read it", NAME)
    }

    pub fn takes_git_objects(&self, store: &Reader) -> Result<bool> {
        let files = GitFiles::of(store).doing("purge it", NAME)?;
        Ok(!files.doomed(store, &self.blobs()).content.is_empty())
    }

    fn blobs(&self) -> Blobs {
        let public: Blobs = self.blobs_of_content.of(|id| self.public.contains(id)).collect();
        let mut blobs = &self.tracked - &public;
        blobs.extend(self.blobs_of_content.of(|id| self.has(id)));
        blobs
    }
}

fn read_if_small(store: &Reader, id: Id) -> Option<Vec<u8>> {
    let mut bytes = vec![0; MAX_BLOB_SIZE as usize];
    let mut room = &mut bytes[..];
    store.objects.copy_to(id, &mut room).ok()?;
    let length = MAX_BLOB_SIZE as usize - room.len();
    bytes.truncate(length);
    Some(bytes)
}

/// `announce` is called before anything goes, and the store stays locked from then on.
pub fn purge(
    store: &mut Transaction,
    [named, named_outside]: [&Meanings; 2],
    doomed: &Doomed,
    dry_run: bool,
    announce: impl FnOnce(&Reader) -> Result<()>,
) -> Result<PurgedTurns> {
    let _workshop = (!dry_run).then(|| store.wait_for_workshop()).transpose()?;
    require_whole_timeline(store)?;
    if !dry_run {
        announce(store)?;
    }
    let purged = purge_content(store, [named, named_outside], doomed, dry_run);
    let mut purged = purged.doing("purge it", NAME)?;
    purged.unreached.extend(set_aside(store));
    // A saved diff outlives its turn, and may be all that is left of a file.
    for path in named.iter().filter_map(|meanings| meanings.first()) {
        if !purged.inside.copies.keys().any(|file| file.is_within(path)) {
            let diffs = diagnostics_showing(store, path)?;
            if diffs > 0 {
                purged.inside.copies.insert(path.clone(), diffs);
            }
        }
    }
    if !dry_run {
        let paths: Vec<_> = named.iter().flatten().chain(&purged.inside.shared).collect();
        withdraw_diagnostics_of(store, &paths)?;
        withdraw_command_lines(store, &paths, &purged.outside)?;
        export_due(store);
    }
    Ok(purged)
}

/// Erases the prompts and the command lines of `turns`, and nothing that an undo needs. `announce` is as
/// for [`purge`].
pub fn purge_prompts(
    store: &mut Transaction,
    turns: &[u64],
    announce: impl FnOnce(&Reader) -> Result<()>,
) -> Result<()> {
    let _workshop = store.wait_for_workshop()?;
    require_whole_timeline(store)?;
    announce(store)?;
    let calls = turns.iter().flat_map(|&turn| store.timeline.calls(turn));
    let commands = calls.filter(|call| call.kind == CallKind::Command).cloned().collect();
    for &turn in turns {
        store.update_turn(turn, |turn| turn.label = PURGED.to_owned());
    }
    erase_command_lines(store, commands)?;
    // A store that was pulled has the records that it was made from among its garbage.
    let live = store.objects.mark_all(&store.timeline.checkpoints());
    live.and_then(|live| store.objects_mut().purge(&HashSet::new(), live)).doing("purge it", NAME)
}

/// The error for the damaged files that a repair has kept, if there are any.
pub fn set_aside(store: &Reader) -> Option<Error> {
    let folder = store.set_aside()?;
    let why = format!(
        "{}: a repair has set damaged files aside there, which cannot be purged",
        folder.display()
    );
    Some(Error::new(ErrorCode::NotPurged, why).hint("remove that folder"))
}

/// The command that wrote a file may have its content in its own text.
fn withdraw_command_lines(
    store: &mut Transaction,
    paths: &[&RelPath],
    outside: &PurgedFiles,
) -> Result<()> {
    let calls = store.timeline.turns.keys().flat_map(|&turn| store.timeline.calls(turn));
    let is_telling = |call: &&Call| {
        let is_purged = |changed: &RelPath| match changed.outside() {
            Some(path) if outside.copies.contains_key(&path) || outside.shared.contains(&path) => {
                true
            }
            _ => paths.iter().any(|path| changed.is_within(path)),
        };
        let is_purged_outside = |delta: &Delta| is_purged(&delta.path);
        let [before, after] = call.checkpoints();
        let differences = || store.objects.view(before).diff_outside(after);
        call.kind == CallKind::Command
            && (paths_changed_by(store, call).map_or(true, |changed| changed.iter().any(is_purged))
                || differences().map_or(true, |found| found.iter().any(is_purged_outside)))
    };
    let telling: Vec<_> = calls.filter(is_telling).cloned().collect();
    if telling.is_empty() { Ok(()) } else { erase_command_lines(store, telling) }
}

/// The timeline is rewritten, because its file has every earlier record of a call too.
fn erase_command_lines(store: &mut Transaction, calls: Vec<Call>) -> Result<()> {
    for call in calls {
        store.record(Record::Call(Call { detail: PURGED.to_owned(), ..call }));
    }
    store.commit()?;
    store.compact()
}

/// Every content that each file ever had.
type Versions = BTreeMap<RelPath, HashSet<Id>>;

fn each_file(
    store: &Reader,
    is_outside: bool,
    visit: &mut dyn FnMut(RelPath, Id),
) -> io::Result<()> {
    let checkpoints = store.timeline.checkpoints();
    match is_outside {
        false => store.objects.each_file(&checkpoints, visit),
        true => store.objects.each_outside_file(&checkpoints, visit),
    }
}

fn versions_in(store: &Reader, [inside, outside]: [&Meanings; 2]) -> io::Result<[Versions; 2]> {
    Ok([versions_of(store, inside, false)?, versions_of(store, outside, true)?])
}

fn purge_content(
    store: &mut Transaction,
    named: [&Meanings; 2],
    doomed: &Doomed,
    dry_run: bool,
) -> io::Result<PurgedTurns> {
    let ([inside, outside], objects) = (versions_in(store, named)?, &store.objects);
    // A turn may have stored more since the doomed content was gathered.
    let mut wanted = doomed.content.clone();
    wanted.extend(inside.values().chain(outside.values()).flatten());
    wanted.retain(|id| !doomed.public.contains(id));
    let mut content = HashSet::new();
    let mut report = |versions: Versions, is_outside| {
        let mut others = BTreeSet::new();
        each_file(store, is_outside, &mut |path, id| {
            let sealed =
                || hash_in_twin(path.name(), || objects.read(id).ok().map(io::Cursor::new));
            if wanted.contains(&id) || sealed().is_some_and(|hash| wanted.contains(&hash.into())) {
                content.insert(id);
                others.extend((!versions.contains_key(&path)).then_some(path));
            }
        })?;
        let mut copies = BTreeMap::new();
        for (path, ids) in versions {
            let file = subject_of(&path);
            let stored = ids
                .into_iter()
                .filter(|id| file == path && wanted.contains(id) && objects.has(*id))
                .count();
            *copies.entry(file).or_default() += stored;
        }
        let shared = others.iter().map(subject_of).collect();
        io::Result::Ok((PurgedFiles { copies, shared }, others))
    };
    let ((inside, others), (outside, _)) = (report(inside, false)?, report(outside, true)?);
    let git = GitFiles::of(store)?.doomed(store, &doomed.blobs());
    let git_objects = git.content.iter().filter(|id| objects.has(**id)).count();
    if !dry_run {
        if !git.still_in.is_empty() {
            doomed.blobs_of_content.save(store)?;
        }
        content.extend(git.content);
        let live = store.objects.mark_all(&store.timeline.checkpoints())?;
        store.sync()?;
        store.objects_mut().purge(&content, live)?;
        warn_of_working_files(store, inside.copies.keys().chain(&others), &wanted);
    }
    let unreached = git.still_in.iter().map(|folder| still_in_git(store, folder)).collect();
    Ok(PurgedTurns { inside, outside, git_objects, unreached })
}

fn still_in_git(store: &Reader, folder: &RelPath) -> Error {
    let why = "git still has a version of it, and the turns hold a copy of git";
    let everything = store.project.command("init --remove --purge");
    Error::at(ErrorCode::NotPurged, folder, why)
        .hint("if that version has the secret, take it out of git's commits and index, run `git reflog expire --expire=now --all` and `git gc --prune=now`, then purge again")
        .hint(format!("or delete all of the turns: {everything}"))
}

fn versions_of(store: &Reader, named: &Meanings, is_outside: bool) -> io::Result<Versions> {
    let (mut versions, empty) = (Versions::new(), Id::of(b""));
    each_file(store, is_outside, &mut |file, id| {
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
    for file in files.filter(|file| !project.is_gone() && !is_kept_out(*file)) {
        if let Ok(Some(reader)) = project.dir.reader_at(file)
            && reader.hash().is_ok_and(|hash| content.contains(&hash.into()))
        {
            project.warn(format!(
                "{file} still holds purged content, and the next turn will store it again"
            ));
        }
    }
}
