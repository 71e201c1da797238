//! A root's turn store, locked.

use std::path::{Path, PathBuf};
use std::{io, mem};

use super::journal::{self, Journal};
use super::reversal::Reverted;
use super::run::EnclosingRun;
use super::timeline::{Head, Record, Reversal, Timeline, Turn, TurnRef};
use crate::disk::{Dir, Lock, RelPath, Staged};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::format::{self, Format};
use crate::project::{Project, root, stores};
use crate::tree::Objects;

pub const NAME: &str = "the turn store";
pub const ROOT_FILE: &str = "root";
pub const FORMAT: u32 = 1;

pub struct TurnStore<'a> {
    pub project: &'a Project,
    pub dir: Dir,
    pub objects: Objects,
    pub journal: Journal,
    pub timeline: Timeline,
    /// An interrupted step that was finished on the way in.
    pub resumed: Option<(Reversal, Reverted)>,
    pub enclosing_run: Option<EnclosingRun>,
    /// What the last capture, and an audit after it, did not look into.
    pub unseen: Vec<RelPath>,
    /// Applied to the timeline, and not yet in its file.
    uncommitted: Vec<Record>,
    committed_head: Head,
    _lock: Lock,
}

impl<'a> TurnStore<'a> {
    /// Creates the store if there is none.
    pub fn create(project: &'a Project) -> Result<Self> {
        if root::is_too_wide(project.root()) {
            let why = format!(
                "{}: turns do not capture the home folder, or one above it",
                project.root().display()
            );
            return Err(Error::new(ErrorCode::TreeTooLarge, why)
                .hint("run ckpt in a project's folder, or add `--root DIR`"));
        }
        let folder = folder(project)?;
        let dir = Dir::open_or_create(&folder, 0o700).storing(project)?;
        Self::load(project, dir)?.catch_up()
    }

    /// `None` if no turn was ever recorded here.
    pub fn open(project: &'a Project) -> Result<Option<Self>> {
        Self::open_as_it_is(project)?.map(Self::catch_up).transpose()
    }

    pub fn open_existing(project: &'a Project) -> Result<Self> {
        Self::open(project)?.ok_or_else(|| {
            let error = Error::new(ErrorCode::NoSuchTurn, "no turn has been recorded here");
            let begin = project.command("turn begin");
            project
                .mention_history_above(error)
                .hint(format!("`{begin}` starts one; {FOR_ONE_FILE}"))
        })
    }

    /// Leaves the project alone: nothing interrupted is finished, and no idle turn is closed.
    pub fn open_as_it_is(project: &'a Project) -> Result<Option<Self>> {
        let Some(folder) = stores::folder_for(project.root()) else { return Ok(None) };
        match Dir::open(&folder) {
            Ok(dir) => Self::load(project, dir).map(Some),
            Err(cause)
                if matches!(
                    cause.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) =>
            {
                Ok(None)
            }
            Err(cause) => Err(cause).storing(project),
        }
    }

    fn load(project: &'a Project, dir: Dir) -> Result<Self> {
        format::check(&dir, NAME, FORMAT)?;
        let lock = project.lock(NAME, |wait| Lock::exclusive_private(&dir, wait));
        let _lock = lock.map_err(|error| project.mention_store(error))?;
        Staged::sweep(&dir).storing(project)?;
        let objects = Objects::open(&dir).storing(project)?;
        if format::check(&dir, NAME, FORMAT)? == Format::Missing {
            sync_way_to(&folder(project)?);
            if objects.pack_count() == 0 {
                Journal::start(&dir).storing(project)?;
            }
            initialise(&dir, project.root()).storing(project)?;
            if objects.pack_count() > 0 {
                project.warn(format!("{NAME}: its format file was missing, and is written again"));
            }
        } else if dir.stat(journal::FILE).storing(project)?.is_none() {
            // The command that wrote the format may have been killed before its sync.
            dir.sync().storing(project)?;
        }
        let (journal, timeline) = Journal::load(&dir, objects.pack_count() > 0).storing(project)?;
        if !journal.damaged.is_empty() {
            project.warn(format!(
                "part of the timeline is damaged; see `{}`",
                project.command("verify")
            ));
        }
        let mut store = Self {
            project,
            dir,
            objects,
            journal,
            committed_head: timeline.head.clone(),
            timeline,
            resumed: None,
            enclosing_run: None,
            unseen: Vec::new(),
            uncommitted: Vec::new(),
            _lock,
        };
        store.take_up_settings();
        Ok(store)
    }

    fn take_up_settings(&mut self) {
        let head = &mut self.timeline.head;
        match self.project.settings() {
            Ok(settings) => (head.policy, head.limits) = (settings.run.policy(), settings.into()),
            Err(error) => self.project.warn(format!("{error}; turns use the last valid settings")),
        }
    }

    /// Does what killed commands left undone.
    fn catch_up(mut self) -> Result<Self> {
        // Rows wait as long as a finding is open, and then get one more try: a log that stays
        // unwritable must not slow every command for good.
        if self.timeline.head.owed.is_some()
            && (self.write_owed_rows() || self.open_findings().is_empty())
        {
            self.timeline.head.owed = None;
            self.commit()?;
        }
        self.resume()?;
        self.stand_in_for_lost_findings()?;
        self.catch_up_on_runs()?;
        self.close_idle_turns()?;
        Ok(self)
    }

    /// After a failure that may have left a pack half written.
    pub fn forget_uncommitted(&mut self) -> Result<()> {
        self.objects = Objects::open(&self.dir).storing(self.project)?;
        (self.journal, self.timeline) =
            Journal::load(&self.dir, self.objects.pack_count() > 0).storing(self.project)?;
        self.uncommitted.clear();
        self.take_up_settings();
        Ok(())
    }

    pub fn record(&mut self, record: Record) {
        if let Record::Turn(turn) = &record {
            self.uncommitted
                .retain(|it| !matches!(it, Record::Turn(earlier) if earlier.id == turn.id));
        }
        self.uncommitted.push(record.clone());
        self.timeline.apply(record);
    }

    pub fn update_turn(&mut self, id: u64, change: impl FnOnce(&mut Turn)) {
        if let Some(mut turn) = self.timeline.turns.get(&id).cloned() {
            change(&mut turn);
            self.record(Record::Turn(turn));
        }
    }

    /// Appends what was recorded, as one transaction. It is synced only if it names a new
    /// checkpoint: when nothing changed, no bytes depend on it.
    pub fn commit(&mut self) -> Result<()> {
        self.append(self.timeline.head.checkpoint != self.committed_head.checkpoint)
    }

    pub fn commit_durably(&mut self) -> Result<()> {
        self.append(true)
    }

    fn append(&mut self, durably: bool) -> Result<()> {
        let has_new_pack = self.objects.seal().storing(self.project)?;
        let mut records = mem::take(&mut self.uncommitted);
        if records.is_empty() && self.timeline.head == self.committed_head {
            return Ok(());
        }
        let head = &self.timeline.head;
        let owes_rows = head.owed.is_some() && head.owed != self.committed_head.owed;
        let durably = durably || has_new_pack || owes_rows;
        self.timeline.head.tick += u64::from(durably);
        let head = &self.timeline.head;
        records.push(Record::Head(head.clone()));
        if let Err(error) = self.journal.append(&records, &self.timeline, durably) {
            records.pop();
            self.uncommitted = records;
            return Err(error).storing(self.project);
        }
        self.committed_head = head.clone();
        if owes_rows && self.write_owed_rows() {
            self.timeline.head.owed = None;
            // If this line is lost, the next command finds the rows in the log.
            let _ = self.append(false);
        }
        Ok(())
    }

    pub fn session(&self) -> Option<&str> {
        self.enclosing_run.as_ref().map(|run| &*run.session).or(self.project.session.as_deref())
    }

    pub fn turn(&self, which: TurnRef) -> Result<Turn> {
        let (turn, why) = match which {
            TurnRef::Last => (
                self.timeline.newest_first(self.session()).next(),
                "there is no turn yet".to_owned(),
            ),
            TurnRef::Number(id) if (1..=self.timeline.head.last_turn).contains(&id) => {
                (self.timeline.turns.get(&id), format!("turn {id} is no longer retained"))
            }
            TurnRef::Number(id) => (None, format!("there is no turn {id}")),
        };
        turn.cloned().ok_or_else(|| self.no_such_turn(why))
    }

    pub fn no_such_turn(&self, why: String) -> Error {
        let turns = self.project.command("turns");
        Error::new(ErrorCode::NoSuchTurn, why).hint(format!("`{turns}` lists the turns"))
    }
}

const FOR_ONE_FILE: &str = "a file that was snapped goes back with `ckpt rollback FILE`";

/// A killed command may have made any of these folders. One that refuses a sync is not among those.
fn sync_way_to(folder: &Path) {
    for above in folder.ancestors().skip(1) {
        let _ = Dir::open(above).and_then(|dir| dir.sync());
    }
}

/// The format number goes last, and vouches for the rest.
pub fn initialise(dir: &Dir, root: &Path) -> io::Result<()> {
    Staged::holding(dir, root.as_os_str().as_encoded_bytes(), 0o600)?.publish(dir, ROOT_FILE)?;
    dir.sync()?;
    format::write(dir, FORMAT, 0o600)
}

pub fn folder(project: &Project) -> Result<PathBuf> {
    stores::folder_for(project.root()).ok_or_else(|| {
        Error::new(ErrorCode::Io, "there is no home folder to keep turns in")
            .hint("set CKPT_HOME to a folder outside the project")
    })
}

pub trait Storing<T> {
    /// For a write to the store. If that fails, the user needs to know where it is.
    fn storing(self, project: &Project) -> Result<T>;
}

impl<T> Storing<T> for io::Result<T> {
    fn storing(self, project: &Project) -> Result<T> {
        self.doing("write to it", NAME).map_err(|error| project.mention_store(error))
    }
}
