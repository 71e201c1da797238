//! Turns that a host's hooks drive. Any event may be missing, or come twice.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::record::BeginOptions;
use super::reversal::listed;
use super::store::TurnStore;
use super::timeline::{Bookmark, Origin, Phase, Record, Reversal, Turn, Verb};
use crate::clock;
use crate::disk::RelPath;
use crate::error::Result;
use crate::project::Project;

/// A repeat follows its original closely, and each of these is stored again with every step.
const DELIVERIES_KEPT: usize = 8;
const UNPROMPTED: &str = "(no prompt was seen)";

/// One event of a tool that can write.
pub struct ToolEvent<'a> {
    pub host: &'a str,
    /// The same before and after the tool.
    pub call: &'a str,
    /// The same only if this very event comes again.
    pub delivery: Option<&'a str>,
}

impl Project {
    /// Opens a turn for a prompt. Returns the paths that went back since the session's last one.
    pub(crate) fn on_prompt(
        &self,
        host: &str,
        options: &BeginOptions,
        bookmark: Option<Bookmark>,
    ) -> Result<BTreeSet<RelPath>> {
        let mut store = TurnStore::create(self)?;
        store.catch_up_on_journal();
        if let Some(turn) = store.joined_run() {
            let taken_back = store.taken_back();
            if store.timeline.turns.get(&turn).is_some_and(|turn| turn.origin.is_none()) {
                store.set_origin(turn, host, bookmark);
            }
            store.update_turn(turn, |turn| turn.activity.prompted = true);
            return store.commit().map(|()| taken_back);
        }
        if options.key.is_some() && store.own_turns().any(|turn| turn.key == options.key) {
            return Ok(BTreeSet::new());
        }
        if let Some(earlier) = store.own_open_turn() {
            store.interrupt(earlier)?;
            // Its rows go in first, or they would pass for the new turn's own snaps.
            if let Err(error) = store.finish(earlier) {
                self.record_gap(host, &error.to_string());
            }
            store = TurnStore::create(self)?;
        }
        let taken_back = store.taken_back();
        let turn = store.begin_hooked(host, options, bookmark)?;
        store.update_turn(turn, |turn| turn.activity.prompted = true);
        store.commit().map(|()| taken_back)
    }

    /// `paths` are those that the tool is known to edit. Only a turn's beginning scans the project.
    pub(crate) fn before_tool(&self, event: &ToolEvent, paths: &[PathBuf]) -> Result<()> {
        let mut store = TurnStore::create(self)?;
        if store.has_seen(event) {
            return Ok(());
        }
        let turn = match store.own_open_turn() {
            Some(turn) => turn,
            None => store.begin_hooked(event.host, &unprompted(), None)?,
        };
        // A path outside the project is not ckpt's concern, and the turn lists one that is skipped.
        store.touch(turn, paths)?;
        store.update_turn(turn, |turn| {
            turn.note(event);
            // An edit that fails may never be reported, so it only counts until the next step.
            turn.activity.running.extend(paths.is_empty().then(|| event.call.to_owned()));
        });
        store.commit()
    }

    pub(crate) fn after_tool(&self, event: &ToolEvent) -> Result<()> {
        let mut store = TurnStore::create(self)?;
        if store.has_seen(event) {
            return Ok(());
        }
        let turn = match (store.own_open_turn(), store.timeline.head.checkpoint) {
            (Some(turn), _) => store.capture().map(|_| turn)?,
            // The tool has run, so the turn starts from the last checkpoint. Others may have been
            // at work since then, too.
            (None, Some(last)) => {
                let turn = store.open_turn(store.own_session(), &unprompted(), last);
                store.set_origin(turn, event.host, None);
                store.capture_doubting(&[turn]).map(|_| turn)?
            }
            (None, None) => store.begin_hooked(event.host, &unprompted(), None)?,
        };
        store.update_turn(turn, |turn| {
            turn.step();
            turn.note(event);
            turn.activity.running.remove(event.call);
        });
        store.commit()
    }

    pub(crate) fn on_stop(&self) -> Result<()> {
        let Some((mut store, turn)) = self.turn_to_end()? else { return Ok(()) };
        store.capture()?;
        store.close(turn, Phase::Done);
        store.finish(turn)
    }

    pub(crate) fn on_session_end(&self) -> Result<()> {
        let Some((mut store, turn)) = self.turn_to_end()? else { return Ok(()) };
        store.interrupt(turn)?;
        store.finish(turn)
    }

    /// A run's turn outlasts the prompts and sessions in it.
    fn turn_to_end(&self) -> Result<Option<(TurnStore<'_>, u64)>> {
        let Some(store) = TurnStore::open(self)? else { return Ok(None) };
        store.catch_up_on_journal();
        let turn = store.own_open_turn().filter(|_| store.joined_run().is_none());
        Ok(turn.map(|turn| (store, turn)))
    }
}

fn unprompted() -> BeginOptions {
    BeginOptions { label: UNPROMPTED.to_owned(), key: None }
}

impl Turn {
    fn note(&mut self, event: &ToolEvent) {
        let seen = &mut self.activity.seen;
        seen.extend(event.delivery.map(str::to_owned));
        seen.drain(..seen.len().saturating_sub(DELIVERIES_KEPT));
        self.active = clock::now().timestamp();
    }

    /// Whether the user may have stopped the agent and edited on, so that what changed since the
    /// last step is not the turn's. Without a step, nothing shows that tools are reported at all.
    pub(super) fn is_paused(&self) -> bool {
        self.phase == Phase::Open && self.steps > 0 && self.is_between_tools()
    }

    /// Whether hooks drive it, and by their account no tool is at work.
    pub(super) fn is_between_tools(&self) -> bool {
        let is_hooked = self.origin.is_some() && self.run.is_none();
        is_hooked && self.activity.running.is_empty() && self.touched.is_empty()
    }
}

impl TurnStore<'_> {
    /// Newest first.
    fn own_turns(&self) -> impl Iterator<Item = &Turn> {
        let session = self.own_session();
        self.timeline.newest_first(None).filter(move |turn| turn.session == session)
    }

    fn has_seen(&self, event: &ToolEvent) -> bool {
        let mut seen = self.own_turns().take(2).flat_map(|turn| &turn.activity.seen);
        seen.any(|it| Some(it.as_str()) == event.delivery)
    }

    fn begin_hooked(
        &mut self,
        host: &str,
        options: &BeginOptions,
        bookmark: Option<Bookmark>,
    ) -> Result<u64> {
        let turn = self.begin(options)?;
        self.set_origin(turn, host, bookmark);
        Ok(turn)
    }

    pub(super) fn set_origin(&mut self, turn: u64, host: &str, bookmark: Option<Bookmark>) {
        let log_length = self.project.log_length();
        let session = self.project.session.clone().filter(|_| self.enclosing_run.is_some());
        let origin = Origin { host: host.to_owned(), bookmark, log_length, session };
        self.update_turn(turn, |turn| turn.origin = Some(origin));
    }

    /// Closes a turn that had no stop event. What changed since its last step is its own only if
    /// a tool was still running.
    pub(super) fn interrupt(&mut self, id: u64) -> Result<()> {
        match self.timeline.turns.get(&id).filter(|turn| turn.is_between_tools()) {
            Some(turn) => self.disown_since_last_step(turn.clone()),
            None => drop(self.capture()?),
        }
        self.close(id, Phase::Interrupted);
        Ok(())
    }

    /// A command that looked at the open turn has credited it with all that had changed by then.
    pub(super) fn disown_since_last_step(&mut self, turn: Turn) {
        let mut spans = self.timeline.spans(turn.id).to_vec();
        let disowned = spans.extract_if(.., |span| span.step > turn.steps).count();
        if disowned > 0 {
            self.record(Record::DropTurn(turn.id));
            spans.into_iter().for_each(|span| self.record(Record::Span(span)));
            self.record(Record::Turn(Turn { spans: turn.spans.saturating_sub(disowned), ..turn }));
        }
    }

    /// Commits a turn that was just closed, and journals it.
    pub(super) fn finish(mut self, turn: u64) -> Result<()> {
        let is_due = self.timeline.turns.get(&turn).is_some_and(Turn::is_to_be_journalled);
        if is_due {
            self.note_journal_due(turn);
        }
        self.commit_and_tidy()?;
        let project = self.project;
        drop(self);
        if is_due { TurnStore::open_existing(project)?.journal_turn(turn) } else { Ok(()) }
    }

    /// What undos and rewinds of the session's turns changed since its last prompt, unless redone.
    fn taken_back(&self) -> BTreeSet<RelPath> {
        let since = self.own_turns().find(|turn| turn.activity.prompted).map_or(0, |it| it.tick);
        let recent = || self.timeline.reversals.values().filter(|it| it.tick > since);
        let is_news = |reversal: &&Reversal| {
            matches!(reversal.verb, Verb::Undo | Verb::Rewind)
                && self.own_turns().any(|turn| reversal.turns.contains(&turn.id))
                && !recent().any(|redo| redo.clears == Some(reversal.id))
        };
        recent()
            .filter(is_news)
            .filter_map(|it| self.objects.diff(Some(it.from), it.to, &RelPath::ROOT).ok())
            .flat_map(|deltas| listed(&deltas, |_| false))
            .map(|file| file.path)
            .collect()
    }
}
