//! Turns: recording them, looking at them, and going back.

use std::path::Path;
use std::time::Duration;

use crate::diff::{Detail, FileDiff};
use crate::error::{Error, Report, Result};
use crate::ops::gaps;
use crate::ops::look::{self, TurnFilter};
use crate::project::Project;
use crate::turn::{
    Access, BeginOptions, Forked, Moment, Reverted, Touched, Transaction, TurnInfo, TurnMark,
    TurnRef, UndoOptions, Undone, open, query, record, undo, upkeep,
};

impl Project {
    /// Takes a checkpoint and opens a turn, after ending the session's open one.
    pub fn begin_turn(&self, options: &BeginOptions) -> Result<TurnMark> {
        options.check()?;
        let mut store = open::or_create(self, Access::Write)?;
        let (earlier, mark) = (store.own_open_turn(), record::begin_turn(&mut store, options)?);
        let has_ended_one = earlier.is_some_and(|earlier| earlier != mark.turn);
        if has_ended_one { upkeep::commit_and_tidy(&mut store).map(drop) } else { store.commit() }?;
        Ok(mark)
    }

    /// Claims paths for the session's open turn until its next step, and saves those that its
    /// checkpoint does not cover. It never scans the project.
    pub fn touch(&self, paths: &[impl AsRef<Path>]) -> Result<Report<Touched>> {
        let (mut store, turn) = own_open_turn(self)?.ok_or_else(|| record::no_open_turn(self))?;
        let report = record::touch(&mut store, turn, paths)?;
        store.commit().map(|()| report)
    }

    /// Takes a checkpoint inside the session's open turn.
    pub fn step_turn(&self) -> Result<TurnMark> {
        let (mut store, turn) = own_open_turn(self)?.ok_or_else(|| record::no_open_turn(self))?;
        record::step_turn(&mut store, turn)
    }

    /// Takes a checkpoint and closes the session's open turn. `None` if it has none.
    pub fn end_turn(&self) -> Result<Option<TurnMark>> {
        let Some((mut store, turn)) = own_open_turn(self)? else { return Ok(None) };
        let mark = record::end_turn(&mut store, turn)?;
        if !mark.in_run {
            upkeep::commit_and_tidy(&mut store)?;
        }
        Ok(Some(mark))
    }

    /// Keeps a turn past retention, or stops doing so. Returns its number.
    pub fn pin(&self, turn: TurnRef, pinned: bool) -> Result<u64> {
        record::pin(&mut open::existing(self, Access::Write)?, turn, pinned)
    }

    /// The retained turns of one session, or of all, newest first.
    pub fn turns(&self, session: Option<&str>) -> Result<Vec<TurnInfo>> {
        look::turns(self, &TurnFilter { session, ..TurnFilter::default() })
    }

    /// A turn's changes to `paths`, or to all, with `context` unchanged lines around each.
    pub fn diff_turn(
        &self,
        turn: TurnRef,
        paths: &[impl AsRef<Path>],
        context: usize,
    ) -> Result<Report<FileDiff>> {
        look::diff_turns(self, [turn; 2], paths, Detail::Lines { context })
    }

    /// Takes back one turn, and keeps what was done since. By default, the newest turn that changed
    /// something and is not undone: of the session, where one is known.
    pub fn undo(&self, turn: Option<TurnRef>, options: &UndoOptions) -> Result<Reverted> {
        let mut store = for_going_back(self, options)?;
        let report = undo::undo(&mut store, turn, gaps::last_lost_event(self), options)?;
        if report.files.is_empty() {
            undo::point_to_missing(&store);
        }
        Ok(report)
    }

    /// Takes back a turn and every later one of its session, and keeps the user's edits in between.
    pub fn rewind(&self, turn: TurnRef, options: &UndoOptions) -> Result<Reverted> {
        undo::rewind(&mut for_going_back(self, options)?, turn, options)
    }

    /// Takes back the latest undo, rewind or restore: of the session, where one is known.
    pub fn redo(&self, options: &UndoOptions) -> Result<Reverted> {
        let store = open::if_any(self, Access::unless_dry_run(options.dry_run))?;
        undo::redo(&mut store.ok_or_else(undo::nothing_to_redo)?, None, options)
    }

    /// Brings back what was taken back, and keeps what was done since.
    pub fn bring_back(&self, undone: Undone, options: &UndoOptions) -> Result<Reverted> {
        undo::redo(&mut for_going_back(self, options)?, Some(undone), options)
    }

    /// Puts the paths in `options.only`, or all, back as they were at `moment`, and removes nothing.
    /// With no moment, each comes from the newest checkpoint in which it exists and differs from now.
    pub fn restore(&self, moment: Option<Moment>, options: &UndoOptions) -> Result<Reverted> {
        if moment.is_none() && options.only.is_empty() {
            return Err(Error::usage("nothing to restore")
                .hint("name a path, or a turn with --before N or --after N")
                .hint("to bring back what was deleted last, add --missing"));
        }
        let selected = query::locate_all(self, &options.only).map_err(|error| match moment {
            Some(Moment::BeforeUndo(id)) => error
                .hint(format!("if u{id} wrote there: {}", self.command(&format!("redo u{id}")))),
            _ => error,
        })?;
        let mut store = for_going_back(self, options)?;
        undo::restore(&mut store, moment, &selected, options)
    }

    /// Brings back the paths of the latest deletion, whoever made it, or of all deletions in the time
    /// `since`. `options.only` narrows that. It overwrites nothing, whatever `options.force` says.
    pub fn restore_missing(
        &self,
        since: Option<Duration>,
        options: &UndoOptions,
    ) -> Result<Reverted> {
        let selected = query::locate_anywhere(self, &options.only)?;
        if !self.is_gone() {
            let mut store = for_going_back(self, options)?;
            return undo::restore_missing(&mut store, since, &selected, options);
        }
        let store = open::existing(self, Access::Rehearse)?;
        if options.dry_run {
            return undo::preview_missing_root(&store, &selected);
        }
        let mode = store.timeline.head.root_mode();
        drop(store);
        let project = self.recreated(mode)?;
        let report = project.restore_missing(since, options);
        project.take_warnings().into_iter().for_each(|warning| self.warn(warning));
        report
    }

    /// Writes the project as it was before `turn` into `folder`, which is new or empty and lies
    /// outside the project. A dry run only counts. One that was cut short can be repeated.
    pub fn fork(&self, turn: TurnRef, folder: impl AsRef<Path>, dry_run: bool) -> Result<Forked> {
        self.fork_at(Moment::Before(turn), folder.as_ref(), dry_run)
    }

    pub(crate) fn fork_at(&self, moment: Moment, folder: &Path, dry_run: bool) -> Result<Forked> {
        undo::require_outside(self, folder)?;
        let mut store = open::existing(self, Access::unless_dry_run(dry_run))?;
        if !matches!(moment, Moment::Before(_)) && moment.may_be_now(&store) {
            record::capture(&mut store)?;
            store.commit()?;
        }
        undo::fork(&store, moment, folder, dry_run)
    }
}

fn for_going_back<'a>(project: &'a Project, options: &UndoOptions) -> Result<Transaction<'a>> {
    open::existing(project, Access::unless_dry_run(options.dry_run))
}

fn own_open_turn(project: &Project) -> Result<Option<(Transaction<'_>, u64)>> {
    Ok(open::if_any(project, Access::Write)?
        .and_then(|store| store.own_open_turn().map(|turn| (store, turn))))
}
