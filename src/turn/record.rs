//! Recording a turn: begin, touch, step, end.

use std::path::Path;

use serde::Serialize;

use super::capture::is_excluded;
use super::store::{NAME, Storing, TurnStore};
use super::timeline::{Activity, Paths, Phase, Record, Turn, TurnRef};
use crate::clock;
use crate::disk::{RelPath, StoredPath};
use crate::error::{Context, Error, ErrorCode, Report, Result};
use crate::project::Project;
use crate::project::guard::Skip;
use crate::project::policy::Policy;
use crate::tree::{self, Checkpoint, Overlay};

const DEFAULT_SESSION: &str = "default";
const MAX_LABEL_CHARS: usize = 2000;

/// How to begin a turn.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BeginOptions {
    /// The user's prompt. It stays in the owner-only store.
    pub label: String,
    /// Makes the call safe to repeat: the same key gives the same turn.
    pub key: Option<String>,
}

impl BeginOptions {
    pub(super) fn check(&self) -> Result<()> {
        if self.label.chars().count() > MAX_LABEL_CHARS {
            return Err(Error::usage(format!("the label is over {MAX_LABEL_CHARS} characters"))
                .hint("shorten the text after -m"));
        }
        Ok(())
    }
}

/// Where a turn has got to.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct TurnMark {
    /// Its number.
    pub turn: u64,
    /// How many steps it has had.
    pub step: u32,
    /// Whether it belongs to a `ckpt run`, which alone ends it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) in_run: bool,
}

/// A path that a turn has claimed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Touched {
    /// The path.
    pub path: RelPath,
    /// Whether this call stored it, because the checkpoint did not cover it.
    pub saved: bool,
}

impl Project {
    /// Takes a checkpoint and opens a turn, after ending the session's open one.
    pub fn begin_turn(&self, options: &BeginOptions) -> Result<TurnMark> {
        options.check()?;
        let mut store = TurnStore::create(self)?;
        if let Some(turn) = store.joined_run() {
            return Ok(store.turn(TurnRef::Number(turn))?.mark());
        }
        let session = store.own_session();
        if let Some(same) =
            store.timeline.turns.values().find(|it| it.key.is_some() && it.key == options.key)
        {
            if same.session != session || same.label != options.label {
                let why = format!("that id began turn {}, with another label or session", same.id);
                return Err(
                    Error::new(ErrorCode::KeyReused, why).hint("give each turn an --id of its own")
                );
            }
            return Ok(same.mark());
        }
        let earlier = store.own_open_turn();
        let turn = store.begin(options)?;
        if earlier.is_some() { store.commit_and_tidy() } else { store.commit() }?;
        Ok(TurnMark { turn, step: 0, in_run: false })
    }

    /// Claims paths for the session's open turn until its next step, and saves those that its
    /// checkpoint does not cover. It never scans the project.
    pub fn touch(&self, paths: &[impl AsRef<Path>]) -> Result<Report<Touched>> {
        let (mut store, turn) = self.store_with_open_turn()?;
        let report = store.touch(turn, paths)?;
        store.commit().map(|()| report)
    }

    /// Takes a checkpoint inside the session's open turn.
    pub fn step_turn(&self) -> Result<TurnMark> {
        let (mut store, turn) = self.store_with_open_turn()?;
        store.capture()?;
        store.update_turn(turn, Turn::step);
        store.commit()?;
        Ok(store.turn(TurnRef::Number(turn))?.mark())
    }

    /// Takes a checkpoint and closes the session's open turn. `None` if it has none.
    pub fn end_turn(&self) -> Result<Option<TurnMark>> {
        let Some((mut store, turn)) = self.open_turn_if_any()? else { return Ok(None) };
        let mark = store.turn(TurnRef::Number(turn))?.mark();
        if !mark.in_run {
            store.capture()?;
            store.close(turn, Phase::Done);
            store.commit_and_tidy()?;
        }
        Ok(Some(mark))
    }

    /// Keeps a turn past retention, or stops doing so. Returns its number.
    pub fn pin(&self, turn: TurnRef, pinned: bool) -> Result<u64> {
        let mut store = TurnStore::open_existing(self)?;
        let id = store.turn(turn)?.id;
        store.update_turn(id, |turn| turn.pinned = pinned);
        store.commit_durably().map(|()| id)
    }

    fn store_with_open_turn(&self) -> Result<(TurnStore<'_>, u64)> {
        self.open_turn_if_any()?.ok_or_else(|| self.no_open_turn())
    }

    pub(super) fn open_turn_if_any(&self) -> Result<Option<(TurnStore<'_>, u64)>> {
        Ok(TurnStore::open(self)?.and_then(|store| store.own_open_turn().map(|turn| (store, turn))))
    }

    fn no_open_turn(&self) -> Error {
        let session = self.session.as_deref().unwrap_or(DEFAULT_SESSION);
        Error::new(ErrorCode::NoOpenTurn, format!("the session `{session}` has no open turn"))
            .hint(format!("`{}` starts one", self.command("turn begin")))
    }
}

pub fn not_protected(path: &RelPath, why: Skip) -> Error {
    Error::at(ErrorCode::NotSaved, path, format!("not protected ({why}), so it cannot go back"))
        .hint(match why {
            Skip::ExceedsSizeLimit => "for later turns, raise max_file_size in .ckpt.toml",
            Skip::Unreadable => "for later turns, make it readable",
            Skip::Purged | Skip::Special => "see to it by hand",
            _ => "for later turns, add a `!pattern` for it to .ckptignore",
        })
}

impl Turn {
    pub(super) fn step(&mut self) {
        (self.steps, self.active) = (self.steps + 1, clock::now().timestamp());
        self.touched.clear();
    }

    fn mark(&self) -> TurnMark {
        TurnMark { turn: self.id, step: self.steps, in_run: self.run.is_some() }
    }
}

impl TurnStore<'_> {
    /// Takes a checkpoint and opens a turn, after ending the session's open one.
    pub(super) fn begin(&mut self, options: &BeginOptions) -> Result<u64> {
        let before = self.make_way(&Policy::default())?;
        Ok(self.open_turn(self.own_session(), options, before))
    }

    /// Ends the session's open turn, and returns the checkpoint for a new one under `policy`.
    pub(super) fn make_way(&mut self, policy: &Policy) -> Result<Checkpoint> {
        let scope = self.scope(policy);
        let now = self.capture_with(&scope, &[])?;
        if let Some(earlier) = self.own_open_turn() {
            self.close(earlier, Phase::Done);
        }
        self.baseline(now, &scope, policy)
    }

    pub(super) fn touch(
        &mut self,
        turn: u64,
        paths: &[impl AsRef<Path>],
    ) -> Result<Report<Touched>> {
        let project = self.project;
        let Some(head) = self.timeline.head.checkpoint else { return Err(project.no_open_turn()) };
        let (mut touched, mut saved, mut report) =
            (Paths::new(), Overlay::new(), Report::default());
        for argument in paths {
            let path = match project.locate(argument.as_ref()) {
                Ok(path) if project.is_reserved(&path) => {
                    Err(project.excluded(&path, Skip::Reserved))
                }
                Ok(path) if path.is_root() => Err(Error::usage("the root cannot be touched")
                    .hint("name the files or folders about to be edited")),
                located => located,
            };
            let Ok(path) = path.map_err(|error| report.errors.push(error)) else { continue };
            let mut state = self.objects.lookup(head, &path).doing("read it", NAME)?;
            if is_excluded(&state) {
                let probed =
                    tree::probe(&project.dir, &self.objects, &path, self.recording_limit());
                let probed = probed.storing(project)?;
                // Saving a folder without its files would let an undo claim to have brought it back.
                if let Some(why) = state.skip().filter(|_| probed.is_folder()) {
                    report.errors.push(not_protected(&path, why).hint("or touch the files in it"));
                    continue;
                }
                state = probed;
                saved.insert(path.clone(), state.clone());
            }
            touched.insert(StoredPath(path.clone()));
            report.push(match state.skip() {
                Some(why) => Err(not_protected(&path, why)),
                None => Ok(Touched { saved: saved.contains_key(&path), path }),
            });
        }
        // Their state was unknown until now, so this corrects the checkpoint and is no change.
        let head = self.objects.amended(head, saved).storing(project)?;
        self.timeline.head.checkpoint = Some(head);
        self.update_turn(turn, |turn| {
            turn.touched.extend(touched);
            turn.active = clock::now().timestamp();
        });
        Ok(report)
    }

    pub(super) fn own_session(&self) -> String {
        self.session().unwrap_or(DEFAULT_SESSION).to_owned()
    }

    /// A run's turn is only its own command's, whoever else shares the session.
    pub(super) fn own_open_turn(&self) -> Option<u64> {
        let session = self.own_session();
        let is_own = |turn: &&Turn| turn.run.is_none() && turn.session == session;
        self.joined_run().or_else(|| Some(self.timeline.open_turns().find(is_own)?.id))
    }

    pub fn open_turn(
        &mut self,
        session: String,
        options: &BeginOptions,
        before: Checkpoint,
    ) -> u64 {
        let policy = Some(&self.timeline.head.policy).filter(|policy| !policy.is_empty());
        let terms = policy.map(|policy| self.project.terms(policy.clone()));
        let (now, tick) = (clock::now().timestamp(), self.next_tick());
        self.timeline.head.last_turn += 1;
        let id = self.timeline.head.last_turn;
        self.record(Record::Turn(Turn {
            id,
            session,
            label: options.label.clone(),
            key: options.key.clone(),
            began: now,
            active: now,
            tick,
            before,
            limits: self.timeline.head.limits,
            phase: Phase::Open,
            steps: 0,
            spans: 0,
            touched: Paths::new(),
            changed: false,
            undone: false,
            pinned: false,
            origin: None,
            activity: Activity::default(),
            terms,
            run: None,
            findings: Vec::new(),
        }));
        id
    }
}
