//! What has been chosen so far, and the steps from one question to the next.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::agents::conversation;
use crate::disk::RelPath;
use crate::error::Result;
use crate::ops::look;
use crate::project::Project;
use crate::turn::undo::Preview;
use crate::turn::{RevertedFile, TurnInfo, TurnRef};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Code,
    Conversation,
    Both,
    Fork,
}

impl Mode {
    pub const ALL: [Self; 4] = [Self::Code, Self::Conversation, Self::Both, Self::Fork];

    pub fn changes_files(self) -> bool {
        matches!(self, Self::Code | Self::Both)
    }

    pub fn needs_conversation(self) -> bool {
        matches!(self, Self::Conversation | Self::Both)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Turns,
    Search,
    Modes,
    Files,
    Folder,
    Confirm,
}

pub struct Choice {
    pub turn: u64,
    pub mode: Mode,
    /// As for `--only`: empty when every file is ticked.
    pub only: Vec<PathBuf>,
    /// Where a fork goes.
    pub folder: PathBuf,
    pub has_conversation: bool,
}

pub struct Picker<'a> {
    project: &'a Project,
    force: bool,
    turns: Vec<TurnInfo>,
    hosts: BTreeMap<u64, String>,
    /// With the turn that it is of.
    preview: Option<(u64, Result<Preview>)>,
    /// Why the chosen turn has no conversation to go back in.
    pub no_conversation: Option<String>,
    pub step: Step,
    pub query: String,
    pub folder: String,
    pub turn_row: usize,
    pub mode_row: usize,
    pub file_row: usize,
    pub unticked: BTreeSet<RelPath>,
    /// The preview's first line on the screen, and how many fit.
    pub scroll: usize,
    pub page: usize,
    pub shows_help: bool,
    /// Why the last key did nothing.
    pub notice: Option<String>,
}

impl<'a> Picker<'a> {
    pub fn new(project: &'a Project, turns: Vec<TurnInfo>, force: bool) -> Result<Self> {
        Ok(Self {
            project,
            force,
            turns,
            hosts: look::hosts_by_turn(project)?,
            preview: None,
            no_conversation: None,
            step: Step::Turns,
            query: String::new(),
            folder: String::new(),
            turn_row: 0,
            mode_row: 0,
            file_row: 0,
            unticked: BTreeSet::new(),
            scroll: 0,
            page: 0,
            shows_help: false,
            notice: None,
        })
    }

    /// The host whose hook began the turn, or else its session.
    pub fn agent<'t>(&'t self, turn: &'t TurnInfo) -> &'t str {
        self.hosts.get(&turn.id).unwrap_or(&turn.session)
    }

    /// The turns whose prompt, agent or paths match the search.
    pub fn matches(&self) -> impl Iterator<Item = &TurnInfo> {
        let query = self.query.to_lowercase();
        self.turns.iter().filter(move |turn| {
            let has = |text: &str| text.to_lowercase().contains(&query);
            has(&turn.label)
                || has(self.agent(turn))
                || turn.changes.iter().any(|change| has(&change.path.to_string()))
        })
    }

    pub fn turn(&self) -> Option<u64> {
        self.matches().nth(self.turn_row).map(|turn| turn.id)
    }

    pub fn mode(&self) -> Mode {
        Mode::ALL[self.mode_row]
    }

    pub fn preview(&self) -> Option<&Result<Preview>> {
        self.preview.as_ref().filter(|(turn, _)| Some(*turn) == self.turn()).map(|(_, it)| it)
    }

    pub fn plan(&self) -> Option<&Preview> {
        self.preview()?.as_ref().ok()
    }

    pub fn files(&self) -> &[RevertedFile] {
        self.plan().map_or(&[], |plan| &plan.report.files)
    }

    pub fn ticked(&self) -> impl Iterator<Item = &RelPath> {
        self.files().iter().map(|file| &file.path).filter(|path| !self.unticked.contains(path))
    }

    pub fn needs_preview(&self) -> bool {
        self.turn().is_some() && self.preview().is_none()
    }

    pub fn load_preview(&mut self) {
        if let Some(turn) = self.turn().filter(|_| self.needs_preview()) {
            let preview = look::preview_rewind(self.project, TurnRef::Number(turn), self.force);
            self.preview = Some((turn, preview));
        }
    }

    pub fn move_by(&mut self, rows: isize) {
        let (count, row) = match self.step {
            Step::Turns | Step::Search => (self.matches().count(), &mut self.turn_row),
            Step::Modes => (Mode::ALL.len(), &mut self.mode_row),
            Step::Files => (self.files().len(), &mut self.file_row),
            Step::Folder | Step::Confirm => return,
        };
        *row = row.saturating_add_signed(rows).min(count.saturating_sub(1));
        self.scroll = 0;
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut String)) {
        if self.step == Step::Folder {
            change(&mut self.folder);
        } else {
            change(&mut self.query);
            (self.turn_row, self.scroll) = (0, 0);
        }
    }

    /// `--only` takes a folder with all that is in it, so the ticks have to agree with that.
    pub fn toggle(&mut self) {
        let Some(path) = self.files().get(self.file_row).map(|it| it.path.clone()) else { return };
        if self.unticked.contains(&path) {
            self.unticked.retain(|other| !other.is_within(&path));
        } else {
            let above: Vec<_> = self.ticked().filter(|it| path.is_within(it)).cloned().collect();
            self.unticked.extend(above);
        }
    }

    pub fn toggle_all(&mut self) {
        self.unticked = if self.unticked.is_empty() {
            self.ticked().cloned().collect()
        } else {
            BTreeSet::new()
        };
    }

    pub fn forward(&mut self) {
        match self.next_step() {
            Ok(step) => (self.step, self.scroll) = (step, 0),
            Err(why) => self.notice = Some(why),
        }
    }

    fn next_step(&mut self) -> Result<Step, String> {
        let mode = self.mode();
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
                _ if self.files().is_empty() => return Err("No file can go back.".into()),
                _ => Step::Files,
            },
            Step::Files if self.ticked().next().is_none() => {
                return Err("Tick at least one file.".into());
            }
            Step::Folder if self.folder.is_empty() => return Err("Name a folder.".into()),
            Step::Files | Step::Folder | Step::Confirm => Step::Confirm,
        })
    }

    fn choose_turn(&mut self, turn: u64) {
        self.load_preview();
        let cut = conversation::cut(self.project, TurnRef::Number(turn));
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
            (Step::Confirm, Mode::Code | Mode::Both) => Step::Files,
            (Step::Confirm, Mode::Fork) => Step::Folder,
            (Step::Files | Step::Folder | Step::Confirm, _) => {
                self.unticked.clear();
                Step::Modes
            }
        };
    }

    pub fn choice(&self) -> Option<Choice> {
        let mut only: Vec<_> =
            self.ticked().map(|path| self.project.root().join(path.to_path_buf())).collect();
        if self.mode().changes_files() && only.is_empty() {
            // To `--only`, no path means every path.
            return None;
        }
        if self.unticked.is_empty() {
            only.clear();
        }
        Some(Choice {
            turn: self.turn()?,
            mode: self.mode(),
            only,
            folder: self.folder.clone().into(),
            has_conversation: self.no_conversation.is_none(),
        })
    }
}
