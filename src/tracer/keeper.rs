//! What the tracer does before it lets a call through.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::{fs, mem};

use xxhash_rust::xxh3::xxh3_64;

use super::care::{Care, Rules};
use super::log::{Entry, Kept, frame, next_frame};
use super::settling::Unsettled;
use super::shelf::{Shelf, writes_in_place};
use super::trace::{Baseline, CUTS, FOLDER, LOG, SHELF, Trace};
use crate::clock;
use crate::disk::{Dir, Kind, RelPath, Stat, Writer};
use crate::process::Table;
use crate::project::{Project, stores};
use crate::sys::{self, Act, Attempt, Renaming, Request};
use crate::text::size;
use crate::tree::max_data_files;

/// These have a daemon do their work, which is no descendant of the command.
const DELEGATES: [&str; 10] = [
    "bazel",
    "docker",
    "docker-compose",
    "gradle",
    "gradlew",
    "mvnd",
    "screen",
    "systemd-run",
    "tmux",
    "vagrant",
];
const MOST_GAPS: usize = 100;

pub struct Keeper {
    project: Project,
    trace: Trace,
    /// Where the trace's list of cuts is.
    cuts_path: PathBuf,
    /// How many bytes of that list have been read.
    cuts_read: u64,
    log: Writer,
    rules: Rules,
    shelf: Shelf,
    unsettled: Unsettled,
    since_cut: SinceCut,
    /// By inode, the names of each file that the command has given a hard link. A write to one changes them all.
    aliases: HashMap<u64, Vec<PathBuf>>,
    /// The processes that are ckpt's own.
    excused: Vec<u32>,
    /// What could not be logged yet.
    unlogged: Vec<Entry>,
    /// Whether anything has been logged that a capture should take in.
    pub has_news: bool,
}

#[derive(Default)]
struct SinceCut {
    baseline: Option<Baseline>,
    /// By the hash of each path that has been touched or named: whether it was absent at first.
    touched: HashMap<u64, bool>,
    gaps: HashSet<String>,
    has_refused: bool,
    has_delegated: bool,
}

/// One request, while it is dealt with.
struct Occasion<'a> {
    request: Request,
    is_at_work: &'a mut dyn FnMut(),
}

impl Keeper {
    /// `store` is the real path of the turn store that `trace` is in.
    pub fn new(project: Project, store: &Path, trace: Trace) -> io::Result<Self> {
        Ok(Self {
            cuts_path: store.join(FOLDER).join(trace.id.to_string()).join(CUTS),
            cuts_read: 0,
            log: trace.dir.appender(LOG)?,
            rules: Rules::new(&project, Dir::open(store)?),
            shelf: Shelf::new(trace.dir.child(SHELF)?.ok_or(io::ErrorKind::NotFound)?),
            unsettled: Unsettled::default(),
            since_cut: SinceCut::default(),
            aliases: HashMap::new(),
            excused: Vec::new(),
            unlogged: Vec::new(),
            has_news: false,
            project,
            trace,
        })
    }

    /// Says whether the call may go through. Whatever fails in saving, it may.
    pub fn hear(&mut self, request: Request, is_at_work: &mut dyn FnMut()) -> bool {
        let attempt = match self.attempt_of(&request) {
            Ok(None) => return true,
            Ok(Some(attempt)) => attempt,
            Err(error) => {
                let program = request.process().and_then(|id| Table::new().program_of(id));
                let program = program.unwrap_or_else(|| "a process".to_owned());
                self.note_gap(format!("what {program} changed could not be seen: {error}"));
                return true;
            }
        };
        self.follow_cuts();
        let occasion = &mut Occasion { request, is_at_work };
        match attempt {
            Attempt::Change(_, path) if path == self.cuts_path => {
                self.settle(true);
                self.excused.extend(request.process().filter(|id| !self.excused.contains(id)));
                true
            }
            _ if self.excused.iter().any(|&process| request.is_from(process)) => true,
            Attempt::Change(act, path) => {
                let aliases =
                    if writes_in_place(act) { self.aliases_of(&path) } else { Vec::new() };
                aliases.iter().chain([&path]).all(|path| self.change(occasion, path, act))
            }
            Attempt::Link { from, to } => {
                from.into_iter().for_each(|from| self.note_link(from, &to));
                self.change(occasion, &to, Act::Create { is_folder: false })
            }
            Attempt::Rename { from, to, how } => self.rename(occasion, [&from, &to], how),
            Attempt::Miss(name) => self.expect_failure(request, &name),
            Attempt::Run(program) => {
                let is_delegate = DELEGATES.iter().any(|known| known.as_bytes() == program);
                if is_delegate && !mem::replace(&mut self.since_cut.has_delegated, true) {
                    self.write(Entry::Delegated);
                }
                true
            }
        }
    }

    /// What `request` is about to do, once no other thread's call can change that.
    fn attempt_of(&self, request: &Request) -> io::Result<Option<Attempt>> {
        let attempt = request.attempt()?;
        let (paths, changes_name) = match &attempt {
            Some(Attempt::Change(act, path)) => ([Some(path), None], !writes_in_place(*act)),
            Some(Attempt::Link { from, to }) => ([from.as_ref(), Some(to)], true),
            Some(Attempt::Rename { from, to, .. }) => ([Some(from), Some(to)], true),
            Some(Attempt::Miss(name)) => ([Some(name), None], false),
            Some(Attempt::Run(_)) | None => return Ok(attempt),
        };
        let mut has_rival = false;
        for path in paths.into_iter().flatten().filter_map(|path| self.name_of(path)) {
            if !matches!(attempt, Some(Attempt::Miss(_))) {
                self.unsettled.wait_for_misses(
                    request,
                    &path,
                    matches!(attempt, Some(Attempt::Rename { .. })),
                );
            }
            has_rival |=
                self.unsettled.wait_for_rivals(&self.project, request, &path, changes_name);
        }
        if has_rival { request.attempt() } else { Ok(attempt) }
    }

    /// The call goes through, and the kernel refuses it.
    fn expect_failure(&mut self, request: Request, missing: &Path) -> bool {
        if let Some(missing) = self.name_of(missing) {
            self.unsettled.add_miss(missing, request);
        }
        true
    }

    fn change(&mut self, occasion: &mut Occasion, absolute: &Path, act: Act) -> bool {
        let stat = sys::stat_at(absolute).ok();
        let is_futile = match (act, stat.map(|stat| stat.kind)) {
            (Act::Create { .. }, Some(_)) | (Act::Remove | Act::SetMode | Act::SetTimes, None) => {
                true
            }
            (Act::Append | Act::Write | Act::Truncate(_), Some(kind)) => kind != Kind::File,
            _ => false,
        };
        let Some(path) = self.name_of(absolute).filter(|_| !is_futile) else { return true };
        let care = self.rules.care_for(&self.project, &path, stat, act);
        if !self.may_do(act, &path, stat, &care) {
            return false;
        }
        if let Some(stat) = stat.filter(|_| writes_in_place(act))
            && let Err(error) = self.shelf.part_from(&stat, occasion.is_at_work)
        {
            self.note_gap(format!("{path} could not be saved: {error}"));
        }
        // New times are no change, and matter only so that they do not pass for someone else's.
        if act != Act::SetTimes || self.has_touched(&path) {
            self.touch(occasion, path, stat, act, care);
        }
        true
    }

    fn note_link(&mut self, from: PathBuf, to: &Path) {
        if let Ok(stat) = sys::stat_at(&from)
            && self.aliases.len() < max_data_files()
        {
            self.aliases.entry(stat.inode).or_default().extend([from, to.to_owned()]);
        }
    }

    fn aliases_of(&self, path: &Path) -> Vec<PathBuf> {
        let inode = |path: &Path| Some(sys::stat_at(path).ok()?.inode);
        let own = if self.aliases.is_empty() { None } else { inode(path) };
        let known = own.and_then(|own| self.aliases.get(&own)).into_iter().flatten();
        known.filter(|alias| *alias != path && inode(alias) == own).cloned().collect()
    }

    fn rename(
        &mut self,
        occasion: &mut Occasion,
        ends @ [from, to]: [&Path; 2],
        how: Renaming,
    ) -> bool {
        let [moved, replaced] = ends.map(|end| sys::stat_at(end).ok());
        if moved.is_none() {
            return self.expect_failure(occasion.request, from);
        }
        if from == to || how == Renaming::UnlessTaken && replaced.is_some() {
            return true;
        }
        if how == Renaming::Exchanging {
            self.move_all(occasion, [to, from]);
        } else if replaced.is_some() && !self.change(occasion, to, Act::Remove) {
            return false;
        }
        self.move_all(occasion, ends);
        true
    }

    /// To a checkpoint, each thing in a folder that is renamed goes from one path and comes to another.
    fn move_all(&mut self, occasion: &mut Occasion, ends: [&Path; 2]) {
        let mut pending = vec![ends.map(Path::to_owned)];
        while let Some([from, to]) = pending.pop() {
            let (Some(old), Some(new)) = (self.name_of(&from), self.name_of(&to)) else { continue };
            let [moved, replaced] = [&from, &to].map(|end| sys::stat_at(end).ok());
            let is_folder = moved.is_some_and(|stat| stat.kind == Kind::Folder);
            let of_old = self.rules.care_for(&self.project, &old, moved, Act::Move);
            let mut of_new =
                self.rules.care_for(&self.project, &new, replaced, Act::Create { is_folder });
            // It cannot come back under its old name, so an undo must not take it from its new one.
            if matches!(of_old, Care::Name(_) | Care::None)
                && of_new == Care::Keep
                && new.is_outside()
                && replaced.is_none()
            {
                of_new = Care::Name(new.clone());
            }
            if is_folder
                && [&of_old, &of_new].iter().any(|care| matches!(care, Care::Keep | Care::Witness))
            {
                let names = fs::read_dir(&from)
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|entry| entry.file_name());
                pending.extend(names.map(|name| [from.join(&name), to.join(&name)]));
            }
            if let Some(aliases) = moved.and_then(|stat| self.aliases.get_mut(&stat.inode)) {
                aliases.push(to);
            }
            let may_be_open = self.unsettled.has(&old);
            self.touch(occasion, old, moved, Act::Move, of_old);
            let act = if may_be_open && replaced.is_none() { Act::Write } else { Act::Move };
            self.touch(occasion, new, replaced, act, of_new);
            (occasion.is_at_work)();
        }
    }

    /// A call fails that would destroy what cannot be kept, and from then on each one that has anything to keep.
    fn may_do(&mut self, act: Act, path: &RelPath, stat: Option<Stat>, care: &Care) -> bool {
        let (Some(stat), Some(baseline)) = (stat, self.since_cut.baseline) else { return true };
        let destroys =
            act == Act::Remove || matches!(act, Act::Truncate(length) if length < stat.size);
        if !destroys || !baseline.may_refuse || baseline.budget == 0 || stat.kind != Kind::File {
            return true;
        }
        let has_no_room = self.since_cut.has_refused || !self.shelf.has_room_for(&stat);
        if !(self.shelf.lacks(&stat)
            || *care == Care::Keep && !self.has_touched(path) && has_no_room)
        {
            return true;
        }
        if !mem::replace(&mut self.since_cut.has_refused, true) {
            let (budget, files) = (size(baseline.budget), max_data_files());
            self.write(Entry::Refusal(format!(
                "destroying {path} and more failed with EPERM, since a call can have only {budget} \
                 (max_data_size) or {files} files saved; `hold = false` under [turns] allows it"
            )));
        }
        false
    }

    fn touch(
        &mut self,
        occasion: &mut Occasion,
        path: RelPath,
        stat: Option<Stat>,
        act: Act,
        care: Care,
    ) {
        match care {
            Care::None | Care::Scratch => return,
            Care::Name(top) => return self.name(top),
            Care::Witness | Care::Keep => {}
        }
        let is_first = !self.has_touched(&path);
        self.since_cut.touched.entry(hash(&path)).or_insert(stat.is_none());
        let kept = (is_first && care == Care::Keep).then(|| self.keep(occasion, &path, stat, act));
        if is_first || !self.unsettled.has(&path) {
            self.write(Entry::Touch { path: path.clone(), stat, kept, time: clock::nanoseconds() });
        }
        self.unsettled.add(path, occasion.request, stat, act);
    }

    fn keep(
        &mut self,
        occasion: &mut Occasion,
        path: &RelPath,
        stat: Option<Stat>,
        act: Act,
    ) -> Kept {
        let Some(stat) = stat else { return Kept::Stat };
        let (absolute, name) = (self.project.absolute_of(path), self.log.length());
        self.shelf.keep(&absolute, &stat, act, name, occasion.is_at_work).unwrap_or_else(|error| {
            self.note_gap(format!("{path} could not be saved: {error}"));
            Kept::Unreadable
        })
    }

    fn name(&mut self, top: RelPath) {
        // Python leaves one wherever it imports from, and that matters only in a folder that an undo removes.
        let is_litter =
            top.is_outside() && top.name() == b"__pycache__" && !self.has_touched(&top.parent());
        if !is_litter && self.since_cut.touched.insert(!hash(&top), false).is_none() {
            self.write(Entry::Named(top));
        }
    }

    fn has_touched(&self, path: &RelPath) -> bool {
        self.since_cut.touched.contains_key(&hash(path))
    }

    fn name_of(&self, absolute: &Path) -> Option<RelPath> {
        match absolute.strip_prefix(self.project.root()) {
            Ok(inside) => RelPath::from_path(inside),
            Err(_) => self
                .project
                .below_top(absolute)
                .filter(|path| !path.is_root())
                .map(|path| path.marked_outside()),
        }
    }

    fn follow_cuts(&mut self) {
        let length = self.trace.dir.stat(CUTS).ok().flatten().map_or(0, |stat| stat.size);
        if length <= self.cuts_read {
            return;
        }
        let Ok(Some(Ok(file))) =
            self.trace.dir.reader(CUTS).map(|file| Some(file?.into_file_at(self.cuts_read)))
        else {
            return;
        };
        let (mut file, mut newest) = (BufReader::new(file), None);
        while let Some((baseline, length)) = next_frame::<Baseline>(&mut file) {
            newest = Some(baseline);
            self.cuts_read += length;
        }
        let Some(baseline) = newest else { return };
        self.since_cut = SinceCut { baseline: newest, ..SinceCut::default() };
        self.rules.start_over(baseline);
        self.shelf.start_over(baseline.budget.min(stores::room(self.project.root())));
        // Otherwise each capture would read the log from the moment that a server opened its files.
        let (had_news, time) = (self.has_news, clock::nanoseconds());
        for path in Vec::from_iter(self.unsettled.paths().cloned()) {
            self.write(Entry::Touch { path, stat: None, kept: None, time });
        }
        self.has_news = had_news;
    }

    /// Whether [`Self::settle`] has anything to do soon.
    pub fn is_waiting(&self) -> bool {
        !self.unsettled.is_empty() || !self.excused.is_empty()
    }

    pub fn settle(&mut self, is_thorough: bool) {
        self.follow_cuts();
        self.excused.retain(|process| Path::new(&format!("/proc/{process}")).exists());
        let mut entries = mem::take(&mut self.unlogged);
        for (path, stat) in self.unsettled.take_settled(&self.project, is_thorough) {
            // A temporary file's name is free again, for the user too.
            if stat.is_none() && self.since_cut.touched.get(&hash(&path)) == Some(&true) {
                self.since_cut.touched.remove(&hash(&path));
            }
            entries.push(Entry::Settled { path, stat });
        }
        let frames: io::Result<Vec<_>> = entries.iter().map(frame).collect();
        if !entries.is_empty()
            && frames.and_then(|frames| self.log.append_whole(&frames.concat())).is_err()
        {
            entries.retain(|entry| !matches!(entry, Entry::Settled { .. }));
            self.unlogged = entries;
        }
    }

    pub fn note_gap(&mut self, why: String) {
        if self.since_cut.gaps.len() < MOST_GAPS && self.since_cut.gaps.insert(why.clone()) {
            self.write(Entry::Gap(why));
        }
    }

    pub fn end(&mut self) {
        self.settle(true);
        if self.unlogged.is_empty() {
            self.write(Entry::End);
        }
    }

    fn write(&mut self, entry: Entry) {
        self.has_news = true;
        match (frame(&entry).and_then(|bytes| self.log.append_whole(&bytes)), entry) {
            (Ok(()), _) => {}
            (Err(_), gap @ Entry::Gap(_)) => self.unlogged.push(gap),
            (Err(error), _) => {
                // The next entry is going to have this one's offset, and must not pass for its file's.
                self.shelf.give_up(self.log.length());
                self.note_gap(format!("the tracer could not write its log: {error}"));
            }
        }
    }
}

fn hash(path: &RelPath) -> u64 {
    xxh3_64(path.as_bytes())
}
