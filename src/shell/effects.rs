//! Which of its arguments each program deletes or writes.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::arguments::Arguments;
use super::place::Place;
use super::target::Effect::{Delete, Empty, Vacate, Write};
use super::target::Link::{Follows, Replaces};
use super::target::{Fate, Targets, names_contents};
use super::word::Word;

/// A folder with more entries is a target as a whole.
const MAX_ENTRIES: usize = 10_000;

/// A program's arguments, and where it runs.
pub struct Invocation<'a> {
    pub arguments: Arguments<'a>,
    pub place: &'a Place,
}

impl Invocation<'_> {
    fn has(&self, options: &str) -> bool {
        self.arguments.has(options)
    }

    fn paths<'w>(&self, words: impl IntoIterator<Item = &'w Word>) -> Vec<PathBuf> {
        words.into_iter().filter_map(|word| word.path(self.place)).collect()
    }

    fn operands(&self) -> Vec<PathBuf> {
        self.paths(&self.arguments.operands)
    }
}

pub fn rm(run: &Invocation, targets: &mut Targets) {
    let (is_recursive, takes_folders) = (run.has("-r -R --recursive"), run.has("-d --dir"));
    for word in &run.arguments.operands {
        match word.path(run.place) {
            Some(path) if is_recursive => delete_tree(word, &path, targets),
            Some(path) if takes_folders && path.is_dir() => targets.add(&path, Replaces, Vacate),
            Some(path) => targets.add_file(&path, Replaces, Delete),
            None => {}
        }
    }
}

fn delete_tree(word: &Word, path: &Path, targets: &mut Targets) {
    targets.add(path, Replaces, Delete);
    if let Some(folder) = path.parent().filter(|_| word.is_one_of_all) {
        targets.add(folder, Follows, Empty);
    }
}

pub fn rmdir(run: &Invocation, targets: &mut Targets) {
    run.operands().iter().for_each(|folder| targets.add(folder, Replaces, Vacate));
}

pub fn shred(run: &Invocation, targets: &mut Targets) {
    writes_operands(run, targets);
    if run.has("-u --remove") {
        run.operands().iter().for_each(|file| targets.add_file(file, Replaces, Delete));
    }
}

pub fn writes_operands(run: &Invocation, targets: &mut Targets) {
    run.operands().iter().for_each(|file| targets.add_file(file, Follows, Write));
}

pub fn writes_output(run: &Invocation, targets: &mut Targets) {
    let files = run.arguments.values("-o -O --output --output-document").filter(|it| !it.is("-"));
    run.paths(files).iter().for_each(|file| targets.add_file(file, Follows, Write));
}

pub fn dd(run: &Invocation, targets: &mut Targets) {
    let files: Vec<_> = run.arguments.operands.iter().filter_map(|it| it.after("of=")).collect();
    run.paths(&files).iter().for_each(|file| targets.add_file(file, Follows, Write));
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
        let (from, Some(to)) = (source.path(run.place), transfer.destination_of(source)) else {
            continue;
        };
        match from {
            // In a folder that is there, only what the source has is overwritten.
            Some(from) if is_recursive && source.name().is(".") => merge(&from, &to, targets),
            _ if is_recursive => targets.add(&to, link, Write),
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
}

impl<'a> Transfer<'a> {
    fn of(run: &'a Invocation) -> Option<Self> {
        let operands = &run.arguments.operands[..];
        let (to, sources) = match run.arguments.values("-t --target-directory").last() {
            Some(folder) => (folder, operands),
            None => operands.split_last()?,
        };
        // An empty path stands for a destination that cannot be read. The sources still count.
        let to = to.path(run.place).unwrap_or_default();
        Some(Self { sources, is_into: to.is_dir() && !run.has("-T --no-target-directory"), to })
    }

    fn destination_of(&self, source: &Word) -> Option<PathBuf> {
        if !self.is_into || source.name().is(". ..") {
            return Some(self.to.clone()).filter(|to| to.is_absolute());
        }
        Some(self.to.join(source.text()?.to_path_lossy().file_name()?))
    }

    fn write(&self, targets: &mut Targets) {
        let destinations = self.sources.iter().filter_map(|source| self.destination_of(source));
        destinations.for_each(|to| targets.add(&to, Replaces, Write));
    }
}

/// The entries of `from` are copied into `to`.
fn merge(from: &Path, to: &Path, targets: &mut Targets) {
    match entries(from).filter(|_| to.is_dir()) {
        Some(names) => names.iter().for_each(|name| targets.add(&to.join(name), Follows, Write)),
        None => targets.add(to, Follows, Write),
    }
}

fn entries(folder: &Path) -> Option<BTreeSet<OsString>> {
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
    for source in transfer.sources {
        let from = source.path(run.place).filter(|_| !is_remote(source));
        if let Some(from) = from.as_ref().filter(|_| run.has("--remove-source-files")) {
            targets.add(from, Replaces, Write);
        }
        if run.arguments.operands.last().is_some_and(is_remote) || !transfer.to.is_absolute() {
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

pub fn find(run: &Invocation, targets: &mut Targets) {
    let words = run.arguments.words;
    let (options, words) = words.split_at(words.iter().take_while(|it| it.is("-H -L -P")).count());
    let is_start = |word: &&Word| word.after("-").is_none() && !word.is("( !");
    let (starts, expression) = words.split_at(words.iter().take_while(is_start).count());
    let Some(action) = (0..expression.len()).find(|&at| match &expression[at..] {
        [action, program, ..] if action.is("-exec -execdir") => {
            program.name().is("rm shred unlink")
        }
        rest => rest[0].is("-delete"),
    }) else {
        return;
    };
    let (tests, action) = expression.split_at(action);
    let is_recursive = action.iter().any(|word| word.is("-r -R -rf -fr -Rf -fR --recursive"));
    let keeps_start = tests.iter().any(|test| test.is("-mindepth"));
    let follows = options.iter().any(|option| option.is("-H -L"));
    let here = [Word::literal(b".")];
    for start in if starts.is_empty() { &here } else { starts } {
        let Some(mut path) = start.path(run.place) else { continue };
        if follows {
            path.push("");
        }
        if !spares_nothing(tests, is_recursive) {
            targets.add(&path, Replaces, Write);
        } else if let Some(names) = entries(&path).filter(|_| keeps_start && !path.is_symlink()) {
            names.iter().for_each(|name| targets.add(&path.join(name), Replaces, Delete));
            targets.add(&path, Follows, Empty);
        } else {
            delete_tree(start, &path, targets);
        }
    }
}

/// Whether every file is deleted that `find` meets with these tests.
fn spares_nothing(tests: &[Word], is_recursive: bool) -> bool {
    let mut tests = tests.iter();
    while let Some(test) = tests.next() {
        let mut has_value = |values| tests.next().is_some_and(|value| value.is(values));
        let passes_all = match test.text().unwrap_or_default() {
            b"-depth" | b"-xdev" | b"-mount" | b"-print" => true,
            b"-mindepth" => has_value("0 1"),
            b"-maxdepth" => has_value("0 1") && is_recursive,
            b"-type" => has_value(if is_recursive { "f d" } else { "f" }),
            b"-name" => has_value("*"),
            _ => false,
        };
        if !passes_all {
            return false;
        }
    }
    true
}

pub fn git(run: &Invocation, targets: &mut Targets) {
    let Some((verb, paths)) = run.arguments.operands.split_first() else { return };
    let mut place = run.place.clone();
    run.arguments.values("-C").for_each(|folder| place.folder = folder.path(&place));
    let reverts = verb.is("checkout restore") && !run.has("-b -B --source")
        || verb.is("reset") && run.has("--hard");
    // An operand that is no path names another commit, whose files are no loss.
    let is_here = |word: &Word| word.is("HEAD") || word.path(&place).is_some_and(|it| it.exists());
    if verb.is("commit stash") {
        targets.uncommitted.get_or_insert(Fate::Kept);
    } else if reverts && paths.iter().all(is_here) {
        targets.uncommitted.get_or_insert(Fate::Discarded);
    } else if verb.is("clean") && !run.has("-n --dry-run") {
        targets.uncommitted.get_or_insert(Fate::Discarded);
        git_clean(paths, &place, targets);
    }
}

/// Of git's commands only this one has targets, since it deletes what git has no copy of.
fn git_clean(paths: &[Word], place: &Place, targets: &mut Targets) {
    // Git expands a pattern itself, at any depth.
    let is_pattern = |word: &Word| word.text().is_none_or(|it| it.find_byteset("*?[:").is_some());
    let here = [Word::literal(b".")];
    let paths = if paths.is_empty() || paths.iter().any(is_pattern) { &here } else { paths };
    for path in paths.iter().filter_map(|word| word.path(place)) {
        targets.add(&path, Replaces, Write);
    }
}
