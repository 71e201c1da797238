//! What can be asked of a store without changing it.

use std::path::PathBuf;

use super::file::{Access, TimelineFile};
use super::folder;
use crate::disk::{Dir, Lock};
use crate::error::{Error, ErrorCode, Result};
use crate::project::Project;
use crate::project::privacy::Audience;
use crate::text;
use crate::text::count;
use crate::tree::{DAMAGED, Objects};
use crate::turn::model::{Call, CallKind, Timeline, Turn, TurnRef, Undo};

pub const DEFAULT_SESSION: &str = "default";
const ANOTHER_CONVERSATION: &str = "(another conversation)";

/// A store, held still by its lock. Code outside this module only ever gets a shared reference.
pub struct Reader<'a> {
    pub project: &'a Project,
    pub dir: Dir,
    pub objects: Objects,
    pub timeline: Timeline,
    pub(super) file: TimelineFile,
    pub enclosing_run: Option<EnclosingRun>,
    pub(super) access: Access,
    /// A rehearsal has none if the store has no lock file, which it cannot make.
    pub(super) _lock: Option<Lock>,
}

/// The run that this process is under. Whatever it records or takes back is that run's doing.
pub struct EnclosingRun {
    pub token: String,
    pub session: String,
}

impl Reader<'_> {
    /// The session that the caller acts for, if it is known.
    pub fn session(&self) -> Option<&str> {
        self.enclosing_run.as_ref().map(|run| &*run.session).or(self.project.session.as_deref())
    }

    /// The session that a turn of the caller's is recorded under.
    pub fn own_session(&self) -> &str {
        self.session().unwrap_or(DEFAULT_SESSION)
    }

    /// The open turn of the run that this process is under.
    pub fn joined_run(&self) -> Option<u64> {
        self.timeline.open_turn_of_run(&self.enclosing_run.as_ref()?.token)
    }

    /// A run's turn is only its own command's, whoever else shares the session.
    pub fn own_open_turn(&self) -> Option<u64> {
        let is_own = |turn: &&Turn| turn.run.is_none() && turn.session == self.own_session();
        self.joined_run().or_else(|| Some(self.timeline.open_turns().find(is_own)?.id))
    }

    /// The turn's prompt, as the caller may see it.
    pub fn prompt_of<'t>(&self, turn: &'t Turn) -> &'t str {
        if turn.label.is_empty() || self.may_quote(turn) {
            &turn.label
        } else {
            ANOTHER_CONVERSATION
        }
    }

    /// The prompt as the caller may see it, cut to its start if a hook has recorded it.
    pub fn label_of(&self, turn: &Turn) -> String {
        let prompt = self.prompt_of(turn);
        if turn.origin.is_some() { text::label(prompt) } else { prompt.to_owned() }
    }

    /// The call's paths or its command line, as the caller may see them.
    pub fn detail_of<'c>(&self, call: &'c Call) -> &'c str {
        let turn = self.timeline.turns.get(&call.turn);
        let may_quote =
            call.kind == CallKind::Edit || turn.is_some_and(|turn| self.may_quote(turn));
        if may_quote { &call.detail } else { ANOTHER_CONVERSATION }
    }

    /// People paste keys into prompts, and a model is given only those that it has seen already.
    fn may_quote(&self, turn: &Turn) -> bool {
        let is_own = match (&self.enclosing_run, &self.project.audience) {
            (Some(own), _) if own.session == DEFAULT_SESSION => {
                turn.run_token() == Some(&own.token)
            }
            (Some(own), _) => turn.session == own.session,
            (None, Audience::Person) => true,
            (None, Audience::Shell { session } | Audience::Mcp { session }) => {
                session.as_ref() == Some(&turn.session)
            }
        };
        is_own || turn.is_burst
    }

    pub fn turn(&self, which: TurnRef) -> Result<&Turn> {
        match which {
            TurnRef::Last => {
                let newest = self.timeline.newest_first(self.session()).next();
                newest.ok_or_else(|| self.no_such_turn("there is no turn yet".to_owned()))
            }
            TurnRef::Number(id) if (1..=self.timeline.head.last_turn).contains(&id) => {
                let turn = self.timeline.turns.get(&id);
                turn.ok_or_else(|| {
                    let next = self.timeline.turns.range(id..).next();
                    let next =
                        next.map(|(next, _)| format!("; the oldest after it is turn {next}"));
                    self.no_such_turn(format!(
                        "turn {id} is no longer retained{}",
                        next.unwrap_or_default()
                    ))
                })
            }
            TurnRef::Number(id) => Err(self.no_such_turn(format!("there is no turn {id}"))),
            TurnRef::Call(id, number) => {
                self.call(id, number).and_then(|_| self.turn(TurnRef::Number(id)))
            }
        }
    }

    pub fn call(&self, turn: u64, number: u32) -> Result<&Call> {
        let calls = count(self.turn(TurnRef::Number(turn))?.calls as usize, "call");
        self.timeline.call(turn, number).ok_or_else(|| {
            let why = format!("there is no call {turn}.{number}; turn {turn} has {calls}");
            let list = self.project.command("turns --calls");
            Error::new(ErrorCode::NoSuchTurn, why).hint(format!("`{list}` lists the calls"))
        })
    }

    pub fn undo(&self, id: u64) -> Result<&Undo> {
        let unknown =
            || self.no_such_turn(format!("there is no u{id}, or it is no longer retained"));
        self.timeline.undos.get(&id).ok_or_else(unknown)
    }

    pub fn no_such_turn(&self, why: String) -> Error {
        let turns = self.project.command("turns");
        Error::new(ErrorCode::NoSuchTurn, why).hint(format!("`{turns}` lists the turns"))
    }

    /// Whether nothing may be written, here or in the project.
    pub fn is_rehearsal(&self) -> bool {
        self.access == Access::Rehearse
    }

    /// Whether an agent is waiting for this command.
    pub fn is_for_hook(&self) -> bool {
        self.access == Access::Hook
    }

    /// The folder of what repairs have set aside, if there is one.
    pub fn set_aside(&self) -> Option<PathBuf> {
        Some(folder::folder(self.project).ok()?.join(DAMAGED)).filter(|folder| folder.is_dir())
    }

    /// Whether the timeline has all turns, and not only those that a hook can need.
    pub fn is_whole(&self) -> bool {
        self.file.left_out.is_none()
    }

    /// How many turns are retained, whether they were loaded or not.
    pub fn turn_count(&self) -> usize {
        self.timeline.turns.len() + self.file.left_out.unwrap_or_default().turns
    }

    /// Whether any line of the timeline could not be read.
    pub fn is_damaged(&self) -> bool {
        !self.file.damaged.is_empty()
    }

    /// What is wrong with the timeline's file.
    pub fn faults(&self) -> impl Iterator<Item = String> {
        self.file.faults()
    }

    pub fn is_worth_compacting(&self) -> bool {
        self.file.is_worth_rewriting(&self.timeline)
    }
}
