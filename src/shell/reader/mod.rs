//! What simple commands reach, whichever language they were in.

mod builtins;
mod databases;
mod dispatch;
mod nested;
mod packages;

use std::mem;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tree_sitter::{Language, ParseOptions, Parser, Tree};

use super::aim::Aim;
use super::drives::is_disk;
use super::glob::Globber;
use super::place::{Place, without_dots};
use super::reach::{Certainty, Harm, OutOfSight, Reach};
use super::stream::Stream;
use super::target::{Effect, Fate, Link, Targets};
use super::word::Word;
use crate::project::rebuildable::is_log;

/// A longer command is not read.
const MAX_SIZE: usize = 1 << 20;
/// How deep statements, wrappers and scripts may lie within each other. Each `&&` is a level too.
const MAX_DEPTH: usize = 200;
/// How many scripts and functions are read. One that is run twice counts twice.
const MAX_SCRIPTS: usize = 100;
const MAX_COMMANDS: usize = 20_000;
const MAX_TIME: Duration = Duration::from_secs(3);
const MAX_TYPED_CHARS: usize = 100;

type ReadScript = fn(&mut Reader, &str, &mut Place);

/// Once a limit is reached, what has been found by then stands, and the reach is unknown.
pub struct Reader<'a> {
    root: &'a Path,
    read_script: ReadScript,
    reach: Reach,
    pub targets: Targets,
    pub globber: Globber,
    /// What the last command printed.
    pub output: Stream,
    /// Places outside the project, some of whose paths have gone into variables or arguments that are not known.
    searched: Vec<PathBuf>,
    /// The simple command at hand.
    pub typed: String,
    pub has_met_cmdlet: bool,
    depth: usize,
    scripts: usize,
    commands: usize,
    deadline: Instant,
}

impl<'a> Reader<'a> {
    pub fn new(root: &'a Path, read_script: ReadScript) -> Self {
        Self {
            root,
            read_script,
            reach: Reach { certainty: Certainty::OnlyReads, ..Reach::default() },
            targets: Targets::default(),
            globber: Globber::default(),
            output: Stream::Unknown,
            searched: Vec::new(),
            typed: String::new(),
            has_met_cmdlet: false,
            depth: 0,
            scripts: 0,
            commands: 0,
            deadline: Instant::now() + MAX_TIME,
        }
    }

    pub fn finish(mut self) -> Reach {
        if self.globber.is_exhausted() {
            self.give_up();
        }
        self.reach.at_stake = self.targets.take_at_stake();
        if self.targets.deletes_elsewhere {
            self.out_of_sight("delete on another machine whatever is not here", Harm::Destroys);
        } else if self.targets.writes_elsewhere {
            self.out_of_sight("copy files to another machine", Harm::Changes);
        }
        self.reach.discards_work = self.targets.uncommitted == Some(Fate::Discarded);
        for target in mem::take(&mut self.targets).finish() {
            if is_disk(&target.path) && target.effect == Effect::Write {
                self.typed = target.path.display().to_string();
                self.out_of_sight("overwrite a disk", Harm::Destroys);
            } else if !target.path.starts_with("/dev") || target.path.starts_with("/dev/shm") {
                self.raise(Certainty::Known);
                self.reach.targets.push(target);
            }
        }
        self.reach
    }

    /// The lines of `stream`, for a loop, a variable or a command's arguments.
    pub fn lines_of(&mut self, stream: &Stream, place: &Place) -> Option<Vec<Word>> {
        if let Stream::Among(among) | Stream::AtLeast { among, .. } = stream {
            let paths = among.iter().filter_map(|word| place.path(word));
            let is_outside =
                |path: &PathBuf| path.exists() && !without_dots(path).starts_with(self.root);
            self.searched.extend(paths.filter(is_outside));
        }
        stream.lines()
    }

    /// For what cannot be read.
    pub fn give_up(&mut self) {
        self.raise(Certainty::Unknown);
    }

    fn raise(&mut self, certainty: Certainty) {
        self.reach.certainty = self.reach.certainty.max(certainty);
    }

    fn out_of_sight(&mut self, what: &'static str, harm: Harm) {
        self.aimed(what, harm, Aim::Unknown);
    }

    fn aimed(&mut self, what: &'static str, harm: Harm, aim: Aim) {
        self.raise(Certainty::Known);
        let typed =
            self.typed.lines().next().unwrap_or_default().chars().take(MAX_TYPED_CHARS).collect();
        self.reach.beyond.push(OutOfSight { what, harm, typed, aim });
    }

    pub fn deeper(&mut self, read: impl FnOnce(&mut Self)) {
        if self.depth >= MAX_DEPTH
            || self.commands >= MAX_COMMANDS
            || Instant::now() >= self.deadline
        {
            return self.give_up();
        }
        self.depth += 1;
        read(self);
        self.depth -= 1;
    }

    /// A shell runs the lines before a mistake, and a grammar lacks some of what is valid. So whatever can be
    /// read of a script with errors counts.
    pub fn parse(&mut self, language: impl Into<Language>, source: &str) -> Option<Tree> {
        let (mut parser, deadline) = (Parser::new(), self.deadline);
        parser.set_language(&language.into()).ok()?;
        let mut progress = |_: &_| {
            if Instant::now() < deadline {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        let options = ParseOptions::new().progress_callback(&mut progress);
        let mut read = |offset: usize, _| source.as_bytes().get(offset..).unwrap_or_default();
        let tree = parser.parse_with_options(&mut read, None, Some(options));
        if tree.as_ref().is_none_or(|tree| tree.root_node().has_error()) {
            self.give_up();
        }
        tree
    }

    pub fn script(&mut self, source: &str, place: &mut Place) {
        self.scripts += 1;
        if source.len() > MAX_SIZE || self.scripts > MAX_SCRIPTS {
            return self.give_up();
        }
        self.deeper(|this| (this.read_script)(this, source, place));
    }

    fn script_in(&mut self, word: &Word, place: &mut Place) {
        if word.text().is_none() {
            self.give_up();
        }
        self.script(&word.outline(), place);
    }

    /// For a file that output is sent to.
    pub fn redirect(&mut self, file: &Word, place: &Place) {
        if let Some(path) = self.output_path(file, place) {
            self.targets.overwrite(&path, Link::Follows);
        }
    }

    /// The same, where the output goes to the file's end.
    pub fn append(&mut self, file: &Word, place: &Place) {
        let Some(path) = self.output_path(file, place) else { return };
        let is_a_log = file.is_certain()
            && is_log(path.file_name().unwrap_or_default().as_encoded_bytes())
            && !path.is_symlink();
        self.targets.add_file(
            &path,
            Link::Follows,
            if is_a_log { Effect::AddToLog } else { Effect::Write },
        );
    }

    fn output_path(&mut self, file: &Word, place: &Place) -> Option<PathBuf> {
        let path = place.path(file);
        if !file.is_certain() || path.is_none() {
            self.give_up();
        }
        path
    }
}
