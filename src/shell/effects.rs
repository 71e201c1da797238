//! Which of its arguments each program deletes or writes.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::arguments::Invocation;
use super::target::Effect::{Delete, Empty, Vacate, Write};
use super::target::Link::{Follows, Replaces};
use super::target::{Fate, Targets, names_contents};
use super::word::Word;
use crate::project::git::Repository;
use crate::project::is_repository_name;

/// A folder with more entries is a target as a whole.
const MAX_ENTRIES: usize = 10_000;

pub fn rm(run: &Invocation, targets: &mut Targets) {
    let (is_recursive, takes_folders) = (run.has("-r -R --recursive"), run.has("-d --dir"));
    targets.deletes_trees |= is_recursive;
    for word in &run.arguments.operands {
        match run.place.path(word) {
            Some(path) if run.has("--some") => targets.add(&path, Replaces, Write),
            Some(path) if is_recursive => delete_tree(word, &path, targets),
            Some(path) if takes_folders && path.is_dir() => targets.add(&path, Replaces, Vacate),
            Some(path) => targets.add_file(&path, Replaces, Delete),
            None => {}
        }
    }
}

pub fn rimraf(run: &Invocation, targets: &mut Targets) {
    targets.deletes_trees = true;
    for word in &run.arguments.operands {
        run.place.path(word).iter().for_each(|path| delete_tree(word, path, targets));
    }
}

/// Given a folder, cmd's `del` takes the files in it.
pub fn del(run: &Invocation, targets: &mut Targets) {
    rm(run, targets);
    for name in run.operands().iter().filter(|path| !path.is_dir() && run.has("-r")) {
        targets.add(searched_for(name), Replaces, Write);
    }
    for folder in run.operands().iter().filter(|path| path.is_dir() && !run.has("-r")) {
        entries(folder)
            .iter()
            .flatten()
            .for_each(|name| targets.add_file(&folder.join(name), Replaces, Delete));
    }
}

/// The folder that is searched when a command of Windows is told to go into folders. It takes the last name of
/// anything but a folder for a pattern, which counts at any depth.
pub fn searched_for(path: &Path) -> &Path {
    path.parent().filter(|_| !path.is_dir()).unwrap_or(path)
}

pub fn delete_tree(word: &Word, path: &Path, targets: &mut Targets) {
    targets.add(path, Replaces, Delete);
    if let Some(folder) = path.parent().filter(|_| word.is_one_of_all) {
        targets.add(folder, Follows, Empty);
    }
}

pub fn rmdir(run: &Invocation, targets: &mut Targets) {
    if run.has("-r") {
        return rm(run, targets);
    }
    run.operands().iter().for_each(|folder| targets.add(folder, Replaces, Vacate));
}

pub fn shred(run: &Invocation, targets: &mut Targets) {
    writes_operands(run, targets);
    if run.has("-u --remove") {
        run.operands().iter().for_each(|file| targets.add_file(file, Replaces, Delete));
    }
}

pub fn writes_operands(run: &Invocation, targets: &mut Targets) {
    for file in run.operands() {
        match run.has("-a --append") {
            true => targets.add_file(&file, Follows, Write),
            false => targets.overwrite(&file, Follows),
        }
    }
}

/// Each file gives way to one whose name has gained or lost an ending.
pub fn compresses(run: &Invocation, targets: &mut Targets) {
    const ENDINGS: [&str; 4] = ["bz2", "gz", "xz", "zst"];
    for file in run.operands() {
        targets.add(&file, Replaces, Vacate);
        let made = match file.extension().and_then(|ending| ending.to_str()) {
            Some("tbz" | "tbz2" | "tgz" | "txz" | "tzst") => vec![file.with_extension("tar")],
            Some(ending) if ENDINGS.contains(&ending) => vec![file.with_extension("")],
            _ => ENDINGS.map(|ending| file.with_added_extension(ending)).into(),
        };
        made.iter().for_each(|file| targets.add_file(file, Replaces, Write));
    }
}

/// The rest of its operands are what it writes there, or a query.
pub fn writes_first(run: &Invocation, targets: &mut Targets) {
    let file = run.arguments.operands.first().filter(|word| !word.is(":memory:"));
    run.paths(file).iter().for_each(|file| targets.add_file(file, Follows, Write));
}

/// A folder that is there stays as it is.
pub fn makes(run: &Invocation, targets: &mut Targets) {
    run.operands().iter().for_each(|path| targets.add_file(path, Replaces, Write));
}

/// The first operand is a mode.
pub fn chmod(run: &Invocation, targets: &mut Targets) {
    let skipped = usize::from(run.arguments.operands.len() > 1);
    for path in run.paths(run.arguments.operands.iter().skip(skipped)) {
        if run.has("-R --recursive") {
            targets.add(&path, Follows, Write)
        } else {
            targets.add_file(&path, Follows, Write)
        }
    }
}

/// The new name is no path.
pub fn renames(run: &Invocation, targets: &mut Targets) {
    if let ([from, ..], [_, name]) = (&run.operands()[..], &run.arguments.operands[..]) {
        targets.add(from, Replaces, Vacate);
        name.text().iter().for_each(|name| {
            targets.add(&from.with_file_name(name.to_os_str_lossy()), Replaces, Write)
        });
    }
}

/// With `/MIR` or `/PURGE`, whatever the source lacks goes.
pub fn robocopy(run: &Invocation, targets: &mut Targets) {
    let [from, to, ..] = &run.operands()[..] else { return };
    merge(from, to, targets);
    if run.has("--delete") {
        delete_surplus(from, to, targets);
    }
    if run.has("--move") {
        targets.add(from, Replaces, Vacate);
    }
}

pub fn writes_output(run: &Invocation, targets: &mut Targets) {
    let files =
        run.arguments.values("-o -O -c -D --output --output-document --cookie-jar --dump-header");
    let files = files.filter(|file| !file.is("-"));
    run.paths(files).iter().for_each(|file| targets.add_file(file, Follows, Write));
}

pub fn dd(run: &Invocation, targets: &mut Targets) {
    let files: Vec<_> = run.arguments.operands.iter().filter_map(|it| it.after("of=")).collect();
    run.paths(&files).iter().for_each(|file| targets.overwrite(file, Follows));
}

pub fn edits_in_place(run: &Invocation, targets: &mut Targets) {
    if !run.has("-i --in-place") {
        return;
    }
    // BSD's `sed` is given `-i ''`.
    let operands = run.arguments.operands.iter().filter(|word| word.text() != Some(b""));
    let scripts = usize::from(run.arguments.values("-e -E -f --expression --file").count() == 0);
    let link = if run.has("--follow-symlinks") { Follows } else { Replaces };
    for file in run.paths(operands.skip(scripts)) {
        targets.add_file(&file, link, Write);
        for suffix in run.arguments.values("-i --in-place").filter_map(Word::text) {
            let mut backup = file.clone().into_os_string();
            backup.push(suffix.to_os_str_lossy());
            targets.add_file(backup.as_ref(), Replaces, Write);
        }
    }
}

pub fn mv(run: &Invocation, targets: &mut Targets) {
    let Some(transfer) = Transfer::of(run) else { return };
    run.paths(transfer.sources).iter().for_each(|source| targets.add(source, Replaces, Vacate));
    transfer.write(targets);
}

pub fn cp(run: &Invocation, targets: &mut Targets) {
    let Some(transfer) = Transfer::of(run) else { return };
    let link = if run.has("--remove-destination") { Replaces } else { Follows };
    let is_recursive = run.has("-r -R -a --recursive --archive");
    for source in transfer.sources {
        let (from, Some(to)) = (run.place.path(source), transfer.destination_of(source)) else {
            continue;
        };
        match from {
            // In a folder that is there, only what the source has is overwritten.
            Some(from) if is_recursive && source.name().is(".") => merge(&from, &to, targets),
            _ if is_recursive => targets.add(&to, link, Write),
            _ if transfer.may_overwrite => targets.overwrite(&to, link),
            _ => targets.add_file(&to, link, Write),
        }
    }
}

pub fn install(run: &Invocation, targets: &mut Targets) {
    if let Some(transfer) = Transfer::of(run).filter(|_| !run.has("-d --directory")) {
        transfer.write(targets);
    }
}

pub fn ln(run: &Invocation, targets: &mut Targets) {
    let Some(mut transfer) = Transfer::of(run) else { return };
    transfer.is_into &= !(run.has("-n -h --no-dereference") && transfer.to.is_symlink());
    transfer.write(targets);
}

/// The operands of a program that is given sources and a destination.
struct Transfer<'a> {
    sources: &'a [Word],
    to: PathBuf,
    /// Whether each source goes into `to` under its own name.
    is_into: bool,
    may_overwrite: bool,
}

impl<'a> Transfer<'a> {
    fn of(run: &'a Invocation) -> Option<Self> {
        let operands = &run.arguments.operands[..];
        let (to, sources) = match run.arguments.values("-t --target-directory").last() {
            Some(folder) => (folder, operands),
            None => operands.split_last()?,
        };
        // An empty path stands for a destination that cannot be read. The sources still count.
        let to = run.place.path(to).unwrap_or_default();
        let is_into = to.is_dir() && !run.has("-T --no-target-directory");
        Some(Self { sources, to, is_into, may_overwrite: !run.has("-n --no-clobber -b --backup") })
    }

    fn destination_of(&self, source: &Word) -> Option<PathBuf> {
        if !self.is_into || source.name().is(". ..") {
            return Some(self.to.clone()).filter(|to| to.is_absolute());
        }
        Some(self.to.join(source.text()?.to_path_lossy().file_name()?))
    }

    fn write(&self, targets: &mut Targets) {
        let destinations = self.sources.iter().filter_map(|source| self.destination_of(source));
        for to in destinations {
            targets.add(&to, Replaces, Write);
            if self.may_overwrite {
                targets.overwrite(&to, Replaces);
            }
        }
    }
}

/// The entries of `from` are copied into `to`.
fn merge(from: &Path, to: &Path, targets: &mut Targets) {
    match entries(from).filter(|_| to.is_dir()) {
        Some(names) => names.iter().for_each(|name| targets.add(&to.join(name), Follows, Write)),
        None => targets.add(to, Follows, Write),
    }
}

pub fn entries(folder: &Path) -> Option<BTreeSet<OsString>> {
    let names = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.file_name());
    Some(names.take(MAX_ENTRIES + 1).collect::<BTreeSet<_>>()).filter(|it| it.len() <= MAX_ENTRIES)
}

pub fn rsync(run: &Invocation, targets: &mut Targets) {
    const DELETES: &str = "--del --delete --delete-before --delete-during --delete-delay \
        --delete-after --delete-excluded";
    const FILTERS: &str = "-f -F -C --filter --exclude --exclude-from --files-from";
    let is_remote = |word: &Word| {
        word.text().and_then(|text| text.split_str("/").next()).is_some_and(|it| it.contains(&b':'))
    };
    let Some(transfer) = Transfer::of(run).filter(|_| !run.has("-n --dry-run")) else { return };
    let is_upload = run.arguments.operands.last().is_some_and(is_remote);
    if is_upload {
        targets.writes_elsewhere = true;
        targets.deletes_elsewhere |= run.has(DELETES);
    }
    for source in transfer.sources {
        let from = run.place.path(source).filter(|_| !is_remote(source));
        if let Some(from) = from.as_ref().filter(|_| run.has("--remove-source-files")) {
            targets.add(from, Replaces, Write);
        }
        if is_upload || !transfer.to.is_absolute() {
            continue;
        }
        let is_contents = source.text().is_some_and(|it| names_contents(&it.to_path_lossy()));
        let to =
            if is_contents { Some(transfer.to.clone()) } else { transfer.destination_of(source) };
        let Some(to) = to else { continue };
        match &from {
            Some(from) => merge(from, &to, targets),
            None => targets.add(&to, Follows, Write),
        }
        if run.has(DELETES) {
            targets.add(&to, Follows, Write);
            if let Some(from) = from.filter(|_| transfer.sources.len() == 1 && !run.has(FILTERS)) {
                delete_surplus(&from, &to, targets);
            }
        }
    }
}

/// The entries of `to` go, except for those that `from` has.
fn delete_surplus(from: &Path, to: &Path, targets: &mut Targets) {
    let (Some(kept), Some(present)) = (entries(from), entries(to)) else { return };
    present.difference(&kept).for_each(|name| targets.add(&to.join(name), Replaces, Delete));
    if kept.is_disjoint(&present) {
        targets.add(to, Follows, Empty);
    }
}

/// It writes into the folder after `-C` or `-d`, or else where it runs.
pub fn unpacks(run: &Invocation, targets: &mut Targets) {
    let here = Word::literal(".");
    let folder = run.arguments.values("-C -d --directory").last().unwrap_or(&here);
    run.paths([folder]).iter().for_each(|folder| targets.add(folder, Follows, Write));
}

pub fn packs(run: &Invocation, targets: &mut Targets) {
    let archive = run.arguments.values("-f --file").chain(&run.arguments.operands).next();
    run.paths(archive).iter().for_each(|file| targets.add_file(file, Follows, Write));
    if run.has("--remove-files") {
        run.operands().iter().for_each(|path| targets.add(path, Replaces, Delete));
    }
}

/// A checkout, a restore or a hard reset.
pub fn git_reverts(run: &Invocation, targets: &mut Targets) {
    let paths = run.arguments.operands.get(1..).unwrap_or_default();
    let is_there = |word: &&Word| run.place.path(word).is_some_and(|path| path.exists());
    // An operand that is no path names another commit, whose files are no loss.
    if paths.iter().all(|word| word.is("HEAD") || is_there(&word)) && !run.has("--source") {
        targets.uncommitted.get_or_insert(Fate::Discarded);
    }
    let (here, named) = (Word::literal("."), paths.iter().filter(is_there).collect::<Vec<_>>());
    let written = if named.is_empty() { vec![&here] } else { named };
    run.paths(written).iter().for_each(|path| targets.add(path, Replaces, Write));
}

pub fn git_keeps(_: &Invocation, targets: &mut Targets) {
    targets.uncommitted.get_or_insert(Fate::Kept);
}

/// Git takes a path, or the last names in one.
pub fn git_removes_worktree(run: &Invocation, targets: &mut Targets) {
    let named = run.arguments.operands.last();
    let by_ending = || {
        let (repository, ending) =
            (Repository::around(run.place.folder.as_ref()?)?, named?.text()?.to_path().ok()?);
        let mut found = repository.working_trees();
        found.retain(|top| top.ends_with(ending));
        Some(found).filter(|found| found.len() == 1)
    };
    by_ending()
        .unwrap_or_else(|| run.paths(named))
        .iter()
        .for_each(|path| targets.add(path, Replaces, Delete));
}

/// What git does not track stays in a folder.
pub fn git_rm(run: &Invocation, targets: &mut Targets) {
    run.paths(run.arguments.operands.iter().skip(1))
        .iter()
        .for_each(|path| targets.add(path, Replaces, Write));
}

pub fn git_mv(run: &Invocation, targets: &mut Targets) {
    let mut arguments = run.arguments.clone();
    arguments.operands.remove(0);
    mv(&Invocation { arguments, place: run.place }, targets);
}

/// It deletes what git has no copy of.
pub fn git_clean(run: &Invocation, targets: &mut Targets) {
    targets.uncommitted.get_or_insert(Fate::Discarded);
    // Git expands a pattern itself, at any depth.
    let is_pattern =
        |word: &Word| word.text().is_none_or(|text| text.find_byteset("*?[:").is_some());
    let (here, paths) = ([Word::literal(".")], run.arguments.operands.get(1..).unwrap_or_default());
    let paths = if paths.is_empty() || paths.iter().any(is_pattern) { &here } else { paths };
    let takes_ignored = run.has("-x -X")
        && !run.has("-e --exclude")
        && !run.arguments.operands.iter().any(is_pattern);
    for path in run.paths(paths) {
        targets.add(&path, Replaces, Write);
        let names = entries(&path).filter(|_| takes_ignored).into_iter().flatten();
        for name in names.filter(|name| !is_repository_name(name.as_encoded_bytes())) {
            targets.put_at_stake(&path.join(name), Replaces);
        }
    }
}

/// It rewrites the paths that it is given, or else all where it runs.
pub fn formats(run: &Invocation, targets: &mut Targets) {
    let mut paths: Vec<_> = run.operands().into_iter().filter(|path| path.exists()).collect();
    // A pattern or a package is none of those.
    if paths.is_empty()
        || paths.len() + 1 < run.arguments.operands.len()
        || run.arguments.operands.iter().any(|word| word.outline().contains('*'))
    {
        paths.extend(run.paths([&Word::literal(".")]));
    }
    paths.iter().for_each(|path| targets.add(path, Follows, Write));
}
