//! What has been chosen so far, and the steps from one question to the next.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::ticks::{self, Item, Ticks};
use crate::agents::conversation;
use crate::cli::turns::stands;
use crate::diff::FileDiff;
use crate::disk::RelPath;
use crate::error::{Report, Result};
use crate::ops::look;
use crate::project::Project;
use crate::turn::query::CallInfo;
use crate::turn::undo::{CONTEXT, GoingBack, Picked, Preview};
use crate::turn::{TurnInfo, TurnRef, UndoOptions};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Code,
    Conversation,
    Both,
    Undo,
    Fork,
}

impl Mode {
    pub const ALL: [Self; 5] = [Self::Code, Self::Conversation, Self::Both, Self::Undo, Self::Fork];

    /// What it does to the project's files, if anything.
    pub fn going_back(self, turn: TurnRef) -> Option<GoingBack> {
        match self {
            Self::Code | Self::Both => Some(GoingBack::Rewind(turn)),
            Self::Undo => Some(GoingBack::Undo(turn)),
            Self::Conversation | Self::Fork => None,
        }
    }

    pub fn needs_conversation(self) -> bool {
        matches!(self, Self::Conversation | Self::Both)
    }

    pub fn verb(self) -> &'static str {
        if self == Self::Undo { "undo" } else { "rewind" }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Turns,
    Search,
    Modes,
    /// Whether to take back what only `--full` does.
    Full,
    Files,
    Folder,
    Confirm,
}

pub struct Choice {
    pub turn: TurnRef,
    pub mode: Mode,
    /// As for `--only`: empty when every file is ticked.
    pub only: Vec<PathBuf>,
    pub picked: Picked,
    pub full: bool,
    /// Where a fork goes.
    pub folder: PathBuf,
    pub has_conversation: bool,
}

/// A line of the list of turns: a turn, or one of its calls.
pub type Entry<'a> = (&'a TurnInfo, Option<&'a CallInfo>);

pub struct Picker<'a> {
    project: &'a Project,
    pub options: UndoOptions,
    turns: &'a [TurnInfo],
    pub unfolded: BTreeSet<u64>,
    /// What a turn or a call did, with which one that was.
    diffs: Option<(TurnRef, Result<Report<FileDiff>>)>,
    preview: Option<(GoingBack, Result<Preview>)>,
    /// Why the chosen turn has no conversation to go back in.
    pub no_conversation: Option<String>,
    pub step: Step,
    pub query: String,
    pub folder: String,
    pub turn_row: usize,
    pub mode_row: usize,
    /// Among the files of the turn's diff, or later among the items of the plan.
    pub file_row: usize,
    pub ticks: Ticks,
    /// The preview's first line on the screen, and how many fit.
    pub scroll: usize,
    pub page: usize,
    pub shows_help: bool,
    /// Why the last key did nothing.
    pub notice: Option<String>,
}

impl<'a> Picker<'a> {
    pub fn new(project: &'a Project, turns: &'a [TurnInfo], options: UndoOptions) -> Self {
        Self {
            project,
            options,
            turns,
            unfolded: BTreeSet::new(),
            diffs: None,
            preview: None,
            no_conversation: None,
            step: Step::Turns,
            query: String::new(),
            folder: String::new(),
            turn_row: turns.iter().position(stands).unwrap_or(0),
            mode_row: 0,
            file_row: 0,
            ticks: Ticks::default(),
            scroll: 0,
            page: 0,
            shows_help: false,
            notice: None,
        }
    }

    fn is_sought(&self, text: &str) -> bool {
        self.query.is_empty() || text.to_lowercase().contains(&self.query.to_lowercase())
    }

    /// The turns whose prompt, agent, calls or paths match the search, and the unfolded calls.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'a>> {
        let matches = self.turns.iter().filter(|turn| {
            let texts = [&turn.prompt, &turn.session].into_iter().chain(&turn.host);
            texts.chain(turn.calls.iter().map(|call| &call.detail)).any(|it| self.is_sought(it))
                || turn.paths().any(|path| self.is_sought(&path.to_string()))
        });
        matches.flat_map(|turn| {
            let calls = if self.unfolded.contains(&turn.id) { &turn.calls[..] } else { &[] };
            [None].into_iter().chain(calls.iter().map(Some)).map(move |call| (turn, call))
        })
    }

    pub fn turn(&self) -> Option<TurnRef> {
        let (turn, call) = self.entries().nth(self.turn_row)?;
        Some(TurnRef::new(turn.id, call.map(|call| call.number)))
    }

    pub fn turn_in_words(&self) -> String {
        self.turn().map(TurnRef::in_words).unwrap_or_default()
    }

    pub fn mode(&self) -> Mode {
        Mode::ALL[self.mode_row]
    }

    pub fn is_browsing(&self) -> bool {
        matches!(self.step, Step::Turns | Step::Search)
    }

    pub fn going_back(&self) -> Option<GoingBack> {
        self.mode().going_back(self.turn()?)
    }

    pub fn diffs(&self) -> Option<&Result<Report<FileDiff>>> {
        self.diffs.as_ref().filter(|(turn, _)| Some(*turn) == self.turn()).map(|(_, it)| it)
    }

    fn changed_files(&self) -> &[FileDiff] {
        self.diffs().and_then(|it| it.as_ref().ok()).map_or(&[], |report| &report.files)
    }

    pub fn preview(&self) -> Option<&Result<Preview>> {
        self.preview.as_ref().filter(|(of, _)| Some(*of) == self.going_back()).map(|(_, it)| it)
    }

    pub fn plan(&self) -> Option<&Preview> {
        self.preview()?.as_ref().ok()
    }

    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        self.plan().into_iter().flat_map(ticks::items)
    }

    pub fn ticked(&self) -> impl Iterator<Item = &RelPath> {
        self.plan().into_iter().flat_map(|plan| self.ticks.files(plan))
    }

    pub fn needs_loading(&self) -> bool {
        match self.is_browsing() {
            true => self.turn().is_some() && self.diffs().is_none(),
            false => self.going_back().is_some() && self.preview().is_none(),
        }
    }

    /// Reads what the right-hand pane is to show.
    pub fn load(&mut self) {
        let Some(turn) = self.turn().filter(|_| self.needs_loading()) else { return };
        if self.is_browsing() {
            let diffs = look::diff_turns(self.project, [turn; 2], &[] as &[&Path], CONTEXT.into());
            self.diffs = Some((turn, diffs));
            // The next plan would show these warnings as its own.
            self.project.take_warnings();
            self.show_sought_file();
        } else if let Some(what) = self.going_back() {
            self.preview = Some((what, look::preview(self.project, what, &self.options)));
            self.tick_anew();
        }
    }

    fn tick_anew(&mut self) {
        (self.ticks, self.file_row) = (self.plan().map(Ticks::of).unwrap_or_default(), 0);
    }

    fn set_full(&mut self, full: bool) {
        if std::mem::replace(&mut self.options.full, full) != full {
            self.preview = None;
        }
    }

    pub fn answer_full(&mut self, full: bool) {
        self.set_full(full);
        self.forward();
        if self.step == Step::Full {
            self.set_full(false);
        }
    }

    fn show_sought_file(&mut self) {
        let mut paths = self.changed_files().iter().map(|diff| diff.path.to_string());
        (self.file_row, self.scroll) = (paths.position(|it| self.is_sought(&it)).unwrap_or(0), 0);
    }

    pub fn move_by(&mut self, rows: isize) {
        let (count, row) = match self.step {
            Step::Turns | Step::Search => (self.entries().count(), &mut self.turn_row),
            Step::Modes => (Mode::ALL.len(), &mut self.mode_row),
            Step::Files => (self.items().count(), &mut self.file_row),
            Step::Full | Step::Folder | Step::Confirm => return,
        };
        *row = row.saturating_add_signed(rows).min(count.saturating_sub(1));
        self.scroll = 0;
    }

    /// Goes round the files of the turn's diff.
    pub fn turn_to_file(&mut self, files: isize) {
        self.load();
        let count = self.changed_files().len().max(1) as isize;
        self.file_row = (self.file_row as isize + files).rem_euclid(count) as usize;
        self.scroll = 0;
    }

    pub fn fold_or_unfold(&mut self) {
        let Some((turn, _)) = self.entries().nth(self.turn_row) else { return };
        if turn.calls.is_empty() {
            self.notice = Some(format!("No call is recorded for turn {}.", turn.id));
        } else if !self.unfolded.remove(&turn.id) {
            self.unfolded.insert(turn.id);
        }
        let row = self.entries().position(|(other, _)| other.id == turn.id);
        self.turn_row = row.unwrap_or(0);
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut String)) {
        if self.step == Step::Folder {
            change(&mut self.folder);
        } else {
            change(&mut self.query);
            self.turn_row = 0;
            self.show_sought_file();
        }
    }

    pub fn toggle(&mut self) {
        if let Some((_, Ok(plan))) = &self.preview
            && let Some(item) = ticks::items(plan).nth(self.file_row)
        {
            self.ticks.toggle(plan, item);
        }
    }

    pub fn toggle_all(&mut self) {
        if let Some((_, Ok(plan))) = &self.preview {
            self.ticks.toggle_all(plan);
        }
    }

    pub fn forward(&mut self) {
        match self.next_step() {
            Ok(step) => (self.step, self.scroll) = (step, 0),
            Err(why) => self.notice = Some(why),
        }
    }

    /// Chooses the turn, and answers the question of what to do with it.
    pub fn forward_to_undo(&mut self) {
        self.forward();
        if self.step == Step::Modes {
            self.mode_row = Mode::ALL.iter().position(|&it| it == Mode::Undo).unwrap_or(0);
            self.forward();
        }
    }

    fn next_step(&mut self) -> Result<Step, String> {
        let mode = self.mode();
        if matches!(self.step, Step::Modes | Step::Full) {
            self.load();
        }
        Ok(match self.step {
            Step::Search => Step::Turns,
            Step::Turns => {
                self.choose_turn(self.turn().ok_or("No turn matches.")?);
                Step::Modes
            }
            Step::Modes => match &self.no_conversation {
                Some(why) if mode.needs_conversation() => return Err(why.clone()),
                _ if mode == Mode::Fork => Step::Folder,
                _ if mode == Mode::Conversation => Step::Confirm,
                _ if self.plan().is_some_and(|plan| !plan.report.needs_full.is_empty()) => {
                    Step::Full
                }
                _ => self.to_files()?,
            },
            Step::Full => self.to_files()?,
            Step::Files if self.ticked().next().is_none() => {
                return Err("Tick at least one file.".into());
            }
            Step::Folder if self.folder.is_empty() => return Err("Name a folder.".into()),
            Step::Files | Step::Folder | Step::Confirm => Step::Confirm,
        })
    }

    fn to_files(&self) -> Result<Step, String> {
        self.items().next().map(|_| Step::Files).ok_or_else(|| "No file can go back.".into())
    }

    fn choose_turn(&mut self, turn: TurnRef) {
        let cut = conversation::cut(self.project, turn);
        self.no_conversation = cut.err().map(|error| error.to_string());
        self.folder = format!("{}-before-{turn}", self.project.root().display());
        (self.mode_row, self.file_row) = (0, 0);
    }

    pub fn back(&mut self) {
        self.step = match (self.step, self.mode()) {
            (Step::Turns | Step::Search, _) => {
                self.edit(String::clear);
                Step::Turns
            }
            (Step::Modes, _) => Step::Turns,
            (Step::Confirm, Mode::Code | Mode::Both | Mode::Undo) => Step::Files,
            (Step::Confirm, Mode::Fork) => Step::Folder,
            (Step::Full | Step::Files | Step::Folder | Step::Confirm, _) => {
                self.set_full(false);
                self.tick_anew();
                Step::Modes
            }
        };
    }

    pub fn choice(&self) -> Option<Choice> {
        let argument = |path: &RelPath| match path.is_server() {
            true => path.to_string().into(),
            false => self.project.root().join(path.to_path_buf()),
        };
        let mut only: Vec<_> = self.ticked().map(argument).collect();
        if self.going_back().is_some() && only.is_empty() {
            // To `--only`, no path means every path.
            return None;
        }
        let (left, clean_of): (BTreeSet<_>, BTreeSet<_>) = self
            .plan()
            .into_iter()
            .flat_map(Preview::in_conflict)
            .cloned()
            .partition(|path| self.ticks.spared_files.contains(path));
        if self.ticks.spared_files == left {
            only.clear();
        }
        let spared_hunks = self.ticks.spared_hunks.clone();
        Some(Choice {
            turn: self.turn()?,
            mode: self.mode(),
            only,
            picked: Picked { spared_hunks, clean_of: Vec::from_iter(clean_of) },
            full: self.options.full,
            folder: self.folder.clone().into(),
            has_conversation: self.no_conversation.is_none(),
        })
    }
}
