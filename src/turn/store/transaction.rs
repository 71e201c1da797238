//! Changing a store: records are applied in memory, and reach the disk together at a commit.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::time::Duration;
use std::{io, mem};

use super::file::{self, Access, TimelineFile};
use super::folder::{self, NAME, Storing};
use super::reader::{EnclosingRun, Reader};
use super::relocate::follow_moves;
use super::torn::warn_of_torn_copies;
use super::upgrade;
use super::workshop::Workshop;
use crate::bucket;
use crate::disk::{Dir, Lock, Staged};
use crate::error::{Context, Error, Result};
use crate::project::format::{self, Format};
use crate::project::log::{self, LogRow};
use crate::project::{Project, Warning, identity};
use crate::text::count;
use crate::tracer::Trace;
use crate::tree::{Checkpoint, Objects, ScanAccount};
use crate::turn::model::{
    FORMAT, Head, OwedRows, Paths, Record, Run, Timeline, Tracing, Turn, Upkeep,
};

pub struct Transaction<'a> {
    reader: Reader<'a>,
    /// Applied to the timeline, and not yet in its file.
    uncommitted: Vec<Record>,
    committed_head: Head,
    /// Whether the format file may still have a number that an older ckpt would accept.
    has_older_format: bool,
    failure: Option<Error>,
    /// The interrupted undo that this command has finished on its way in.
    pub resumed: Option<u64>,
    /// An audit adds to it what it did not look into.
    pub last_scan: ScanAccount,
}

impl<'a> Deref for Transaction<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        &self.reader
    }
}

impl<'a> Transaction<'a> {
    /// Creates the store if there is none.
    pub fn create(project: &'a Project, access: Access) -> Result<Self> {
        follow_moves(project)?;
        Self::load_own(project, folder::create(project)?, access)
    }

    /// `None` if no turn was ever recorded here.
    pub fn open(project: &'a Project, access: Access) -> Result<Option<Self>> {
        if access != Access::Rehearse {
            follow_moves(project)?;
        }
        folder::find(project)?.map(|dir| Self::load_own(project, dir, access)).transpose()
    }

    /// A rehearsal that may have no more than the `count` newest turns.
    pub fn open_newest(project: &'a Project, count: usize) -> Result<Option<Self>> {
        let load = |dir| Self::load(project, dir, Access::Rehearse, Some(count));
        folder::find(project)?.map(load).transpose()
    }

    /// The store of a place that the project was in, held still for as long as it is taken over.
    pub fn of_former_root(project: &'a Project, dir: Dir) -> Result<Self> {
        Self::load(project, dir, Access::Write, None)
    }

    fn load_own(project: &'a Project, dir: Dir, access: Access) -> Result<Self> {
        let store = Self::load(project, dir, access, None)?;
        if access != Access::Rehearse {
            // Without it, a project that moves only has to adopt its turns.
            let _ = identity::note(&store.dir, project.root());
        }
        Ok(store)
    }

    fn load(project: &'a Project, dir: Dir, access: Access, newest: Option<usize>) -> Result<Self> {
        format::check(&dir, NAME, FORMAT)?;
        let lock = match access {
            Access::Rehearse if !Lock::exists(&dir) => None,
            Access::Rehearse => Some(project.lock(NAME, |wait| Lock::shared(&dir, wait))),
            _ => Some(project.lock(NAME, |wait| Lock::exclusive_private(&dir, wait))),
        };
        let _lock = lock.transpose().map_err(|error| project.mention_store(error))?;
        let objects = open_objects(project, &dir, access)?;
        let has_packs = objects.pack_count() > 0;
        if access != Access::Rehearse {
            Staged::sweep(&dir).storing(project)?;
            folder::prepare(project, &dir, has_packs)?;
        }
        let (file, timeline) = match newest.and_then(|most| TimelineFile::load_newest(&dir, most)) {
            Some(loaded) => loaded,
            None => TimelineFile::load(&dir, has_packs, access).storing(project)?,
        };
        if !file.damaged.is_empty() {
            let verify = project.command("verify");
            project.warn(format!("part of the timeline is damaged; see `{verify}`"));
        }
        // A command that was killed may have raised the number, and not synced that.
        let has_older_format = timeline.head.format < FORMAT && timeline.head.checkpoint.is_some()
            || format::check(&dir, NAME, FORMAT)? == Format::Older;
        let (committed_head, enclosing_run) = (timeline.head.clone(), None);
        let mut store = Self {
            reader: Reader { project, dir, objects, timeline, file, enclosing_run, access, _lock },
            uncommitted: Vec::new(),
            committed_head,
            has_older_format,
            failure: None,
            resumed: None,
            last_scan: ScanAccount::default(),
        };
        store.bring_up_to_date();
        Ok(store)
    }

    fn bring_up_to_date(&mut self) {
        if self.timeline.head.format < 2 {
            upgrade::from_format_1(&self.timeline)
                .into_iter()
                .for_each(|record| self.record(record));
        }
        if self.timeline.head.format < FORMAT {
            let records = upgrade::from_format_2(&self.timeline, &self.objects);
            records.into_iter().for_each(|record| self.record(record));
        }
        if !self.project.is_gone() {
            self.take_up_settings();
        }
    }

    fn take_up_settings(&mut self) {
        let project = self.project;
        match project.settings() {
            Ok(settings) => {
                self.head().policy = settings.run.policy();
                self.head().limits = settings.into();
            }
            Err(error) => project.warn(Warning::StaleSettings(error.to_string())),
        }
    }

    /// For a failure in storing where no error can be returned. A pack may be half written.
    pub fn fail_next_commit(&mut self, error: Error) {
        self.failure.get_or_insert(error);
    }

    /// After a failure that may have left a pack half written.
    pub fn forget_uncommitted(&mut self) -> Result<()> {
        self.reopen_objects()?;
        self.failure = None;
        self.reload()
    }

    fn reopen_objects(&mut self) -> Result<()> {
        open_objects(self.project, &self.dir, self.access)
            .map(|objects| self.reader.objects = objects)
    }

    /// Commits, and loads the part of the timeline that a hook has left out.
    pub fn load_whole(&mut self) -> Result<()> {
        if self.is_whole() { Ok(()) } else { self.commit().and_then(|()| self.reload()) }
    }

    /// Loads what a hook has left out of a long turn, and of the others of its run. If that fails, the
    /// next commit does.
    pub fn load_all_of(&mut self, id: u64) {
        if self.is_whole() {
            return;
        }
        let turns = self.timeline.turns.get(&id).into_iter().chain(self.timeline.turns_of_run(id));
        let turns: Vec<_> = turns.filter(|turn| !self.timeline.has_all_of(turn)).cloned().collect();
        for turn in turns {
            let mut whole = match self.file.read_turn(turn.id).storing(self.project) {
                Ok(whole) => whole,
                Err(error) => return self.fail_next_commit(error),
            };
            let uncommitted =
                self.uncommitted.iter().filter(|record| record.turn() == Some(turn.id));
            uncommitted.for_each(|record| whole.apply(record.clone()));
            let Reader { timeline, file, .. } = &mut self.reader;
            let known = timeline.record_count();
            timeline.apply(Record::DropTurn(turn.id));
            whole.records_of(&turn).into_iter().for_each(|record| timeline.apply(record));
            if let Some(left_out) = &mut file.left_out {
                left_out.records =
                    (left_out.records + known).saturating_sub(timeline.record_count());
            }
        }
    }

    /// Commits, and lets other commands at the store while `work` reads it as it is now. Then it
    /// takes up what they have done. Packs may go meanwhile, unless the caller has the [`Workshop`].
    pub fn unlocked<T>(&mut self, work: impl FnOnce(&Reader) -> T) -> Result<T> {
        self.commit()?;
        // Should the lock not come back, commits must go nowhere.
        let access = mem::replace(&mut self.reader.access, Access::Rehearse);
        let stat = |dir: &Dir| dir.stat(file::NAME).ok().flatten();
        let as_left = stat(&self.dir).filter(|_| self.is_whole() && !self.is_damaged());
        self.reader._lock = None;
        let outcome = work(&self.reader);
        let lock = self.project.lock(NAME, |wait| Lock::exclusive_private(&self.dir, wait))?;
        format::check(&self.dir, NAME, FORMAT)?;
        (self.reader._lock, self.reader.access) = (Some(lock), access);
        // A collection lets go once for each batch, and a long timeline takes longer to read than that does.
        let caught_up = match as_left.is_some() && as_left == stat(&self.dir) {
            true => self.reopen_objects(),
            false => self.forget_uncommitted(),
        };
        caught_up.inspect_err(|_| self.reader.access = Access::Rehearse)?;
        Ok(outcome)
    }

    /// Lets go of the store's lock if it has to wait.
    pub fn wait_for_workshop(&mut self) -> Result<Workshop> {
        match Workshop::enter(&self.dir, Duration::ZERO).storing(self.project)? {
            Some(workshop) => Ok(workshop),
            None => self.unlocked(|store| {
                store.project.lock(NAME, |wait| Workshop::enter(&store.dir, wait))
            })?,
        }
    }

    fn reload(&mut self) -> Result<()> {
        let access = if self.is_rehearsal() { Access::Rehearse } else { Access::Write };
        let loaded = TimelineFile::load(&self.dir, self.objects.pack_count() > 0, access);
        (self.reader.file, self.reader.timeline) = loaded.storing(self.project)?;
        self.uncommitted.clear();
        self.committed_head = self.timeline.head.clone();
        self.bring_up_to_date();
        Ok(())
    }

    pub fn objects_mut(&mut self) -> &mut Objects {
        &mut self.reader.objects
    }

    pub fn enter_run(&mut self, run: EnclosingRun) {
        self.reader.enclosing_run = Some(run);
    }

    fn head(&mut self) -> &mut Head {
        &mut self.reader.timeline.head
    }

    /// Says that the project is now as `checkpoint` has it. The next capture is compared with this,
    /// so whatever differs from the old head is nobody's change unless the caller records a span.
    pub fn move_head(&mut self, checkpoint: Checkpoint) {
        self.head().checkpoint = Some(checkpoint.without_outside());
    }

    pub fn next_tick(&mut self) -> u64 {
        self.head().tick += 1;
        self.head().tick
    }

    pub fn next_turn_id(&mut self) -> u64 {
        self.head().last_turn += 1;
        self.head().last_turn
    }

    pub fn next_undo_id(&mut self) -> u64 {
        self.head().last_undo += 1;
        self.head().last_undo
    }

    /// From now on, the turns of `host` own only what their calls do.
    pub fn note_calls_from(&mut self, host: &str) {
        self.head().hosts_with_calls.insert(host.to_owned());
    }

    /// Returns the mount points that have come or gone since the last call.
    pub fn note_mounts(&mut self, now: Paths) -> Paths {
        let before = mem::replace(&mut self.head().mounts, now);
        before.symmetric_difference(&self.timeline.head.mounts).cloned().collect()
    }

    pub fn traces_mut(&mut self) -> &mut BTreeMap<u64, Tracing> {
        &mut self.head().traces
    }

    pub fn upkeep_mut(&mut self) -> &mut Upkeep {
        &mut self.head().upkeep
    }

    /// How many open findings went with damaged lines. The caller records one in their place.
    pub fn take_lost_findings(&mut self) -> usize {
        mem::take(&mut self.reader.file.lost_findings)
    }

    pub fn record(&mut self, record: Record) {
        let is_superseded = |earlier: &Record| match (earlier, &record) {
            (Record::Turn(old), Record::Turn(new)) => old.id == new.id,
            (Record::Call(old), Record::Call(new)) => {
                (old.turn, old.number) == (new.turn, new.number)
            }
            _ => false,
        };
        if matches!(record, Record::Turn(_) | Record::Call(_)) {
            self.uncommitted.retain(|earlier| !is_superseded(earlier));
        }
        // Every commit ends with the head.
        if !matches!(record, Record::Head(_)) {
            self.uncommitted.push(record.clone());
        }
        self.reader.timeline.apply(record);
    }

    pub fn update_turn(&mut self, id: u64, change: impl FnOnce(&mut Turn)) {
        if let Some(mut turn) = self.timeline.turns.get(&id).cloned() {
            change(&mut turn);
            self.record(Record::Turn(turn));
        }
    }

    pub fn update_run(&mut self, turn: u64, change: impl FnOnce(&mut Run)) {
        self.update_turn(turn, |turn| turn.run.as_mut().map_or((), change));
    }

    /// The rows go into the next commit's line, and from there to the log.
    pub fn owe_rows(&mut self, rows: impl IntoIterator<Item = LogRow>) {
        let project = self.project;
        let none_yet = || OwedRows { since: project.log_length(), rows: Vec::new() };
        self.head().owed.get_or_insert_with(none_yet).rows.extend(rows);
    }

    /// Rows wait as long as a finding is open, and then get one more try: a log that stays
    /// unwritable must not slow every command for good.
    pub fn catch_up_on_rows(&mut self) -> Result<()> {
        if self.timeline.head.owed.is_some()
            && !self.is_rehearsal()
            && (self.write_owed_rows() || self.timeline.open_findings().next().is_none())
        {
            self.head().owed = None;
            self.commit()?;
        }
        Ok(())
    }

    /// It can be repeated. Says whether the log has them now.
    fn write_owed_rows(&self) -> bool {
        let Some(OwedRows { since, rows }) = &self.timeline.head.owed else { return true };
        let _buckets = bucket::hold_log(self.project);
        let written = self.project.append_rows(rows, *since).doing("append", log::FILE);
        if let Err(error) = &written {
            self.project.warn(format!("{error}; it lacks {}", count(rows.len(), "row")));
        }
        written.is_ok()
    }

    /// Appends what was recorded, as one line. It is synced only if it names a new checkpoint:
    /// when nothing changed, no bytes depend on it.
    pub fn commit(&mut self) -> Result<()> {
        self.append(self.timeline.head.checkpoint != self.committed_head.checkpoint)
    }

    pub fn commit_durably(&mut self) -> Result<()> {
        self.append(true)
    }

    fn append(&mut self, durably: bool) -> Result<()> {
        if self.is_rehearsal() {
            return Ok(());
        }
        self.failure.take().map_or(Ok(()), Err)?;
        let has_new_pack = self.reader.objects.seal().storing(self.project)?;
        warn_of_torn_copies(self);
        if self.uncommitted.is_empty() && self.timeline.head == self.committed_head {
            return Ok(());
        }
        self.raise_format()?;
        let owed = &self.timeline.head.owed;
        let owes_rows = owed.is_some() && *owed != self.committed_head.owed;
        let has_read_traces = self.timeline.head.traces != self.committed_head.traces;
        let durably = durably || has_new_pack || owes_rows || has_read_traces;
        self.head().tick += u64::from(durably);
        let Reader { file, timeline, project, .. } = &mut self.reader;
        self.uncommitted.push(Record::Head(timeline.head.clone()));
        if let Err(error) = file.append(&self.uncommitted, timeline, durably) {
            self.uncommitted.pop();
            return Err(error).storing(project);
        }
        self.uncommitted.clear();
        self.committed_head = timeline.head.clone();
        self.prepare_for_next_hook();
        if has_read_traces {
            self.tidy_traces();
        }
        if owes_rows && self.write_owed_rows() {
            self.head().owed = None;
            // If this line is lost, the next command finds the rows in the log.
            let _ = self.append(false);
        }
        Ok(())
    }

    /// What stays is removed after the next capture that reads a trace.
    fn tidy_traces(&self) {
        let read = |id| Some(self.committed_head.traces.get(&id)?.cursor.read);
        let _ = Trace::tidy_all(&self.dir, read);
    }

    /// An older ckpt would take the new records for damage, so it is shut out before there are any.
    fn raise_format(&mut self) -> Result<()> {
        if self.has_older_format {
            format::write(&self.dir, FORMAT, 0o600).storing(self.project)?;
            self.has_older_format = false;
        }
        Ok(())
    }

    /// Makes every committed line durable, whichever process wrote it.
    pub fn sync(&mut self) -> io::Result<()> {
        self.reader.file.sync()
    }

    /// Rewrites the timeline's file without what is superseded or damaged.
    pub fn compact(&mut self) -> Result<()> {
        if !self.is_whole() {
            self.load_whole()?;
            // Only a repair may drop damaged lines, and a repair has seen them.
            if self.is_damaged() {
                return Ok(());
            }
        }
        self.raise_format()?;
        self.reader.file.rewrite(&self.reader.timeline).doing("rewrite its timeline", NAME)?;
        // They are in the new file, and a span that was appended again would count twice.
        self.uncommitted.clear();
        self.prepare_for_next_hook();
        Ok(())
    }

    /// Puts `timeline` in the place of all that is on record, in one step. Whatever its head says, it may
    /// have older records: a remote keeps the turns that have expired at home as they were sent.
    pub fn replace_timeline(&mut self, mut timeline: Timeline) -> Result<()> {
        self.load_whole()?;
        upgrade::from_format_2(&timeline, &self.objects)
            .into_iter()
            .for_each(|record| timeline.apply(record));
        self.reader.timeline = timeline;
        self.compact()?;
        self.forget_uncommitted()
    }

    /// Other commands do not pay for this, and the first hook after one reads the whole timeline.
    fn prepare_for_next_hook(&self) {
        if self.is_for_hook() {
            self.file.note_recent(&self.timeline);
        }
    }
}

fn open_objects(project: &Project, dir: &Dir, access: Access) -> Result<Objects> {
    match access {
        Access::Rehearse => Objects::rehearsing(dir, &project.dir).doing("read it", NAME),
        _ => Objects::open(dir).storing(project),
    }
}
