//! One event, from the host's bytes to the projects that it is about.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::hold::{self, Consent};
use super::{chat, place, reach, reply};
use crate::agents::conversation;
use crate::agents::mcp;
use crate::clock;
use crate::error::{Context, Result};
use crate::hosts::{
    self, Delivery, Event, Hooks, Host, Kind, Moment, Reply, Then, ToolCall, Transcript,
};
use crate::ops::{background, gaps, hooked};
use crate::project::notes::{self, Caller, Root, Session};
use crate::project::{Project, Warning, root};
use crate::shell::Reach;
use crate::text::{digest, kept_of_prompt, printable};
use crate::turn::record::{CallEvent, News, Sender};
use crate::turn::{BeginOptions, CallState, Witness, notices};

/// Hooks are installed with a time-out of 30 seconds.
pub const PATIENCE: Duration = Duration::from_secs(25);
/// While a capture is known to be too slow, a hook does not stall the agent for it.
const PATIENCE_WHILE_SLOW: Duration = Duration::from_secs(2);
/// The part of its time in which a hook reads files. It needs the rest to finish those that it has
/// begun, and to make them durable.
const READING_SHARE: f64 = 0.6;

/// Runs the words after `ckpt`.
pub type Runner = fn(Result<Project>, Vec<String>) -> mcp::Transcript;

/// An event that calls for work.
pub struct Hook {
    /// The host that the hook was installed for. Another may be running it.
    installed_for: &'static Host,
    /// The host that has sent the event.
    host: &'static Host,
    hooks: &'static Hooks,
    event: Event,
    /// The session as it is on record, if it is.
    noted: Option<Session>,
    session: Session,
    /// The project that the session was started in.
    pub home: Project,
    /// The root of the project that the event is about: the home, or where the session has moved.
    pub here: PathBuf,
    reach: Reach,
    /// Why the call is held.
    reason: Option<String>,
    /// The reply that holds the call for a person. It stands whatever becomes of the recording.
    pub hold: Option<String>,
    /// The command line that the user has typed for a prompt.
    command: Option<Vec<String>>,
    started: Instant,
    /// How long it may take, well short of when the host would kill it.
    pub patience: Duration,
}

impl Hook {
    /// Writes nothing, but to save a database that a command would reset. `None` if there is nothing to do, as for a tool that only reads.
    pub fn read(
        installed_for: &'static Host,
        payload: &[u8],
        root: Option<&Path>,
    ) -> Result<Option<Self>> {
        let started = Instant::now();
        let Some(Delivery { host, hooks, event }) = hosts::read(installed_for.name, payload)?
        else {
            return Ok(None);
        };
        let id = match &event.kind {
            Kind::Subagent { parent: Some(parent) } => parent,
            _ => &event.session,
        };
        let known = notes::recall::<Session>(id);
        let owner = known.as_ref().map_or(id, |session| &session.owner).clone();
        let noted = if owner == *id { known } else { notes::recall(&owner).or(known) };
        let kept = noted.as_ref().map(|session| session.home.path());
        let kept = kept.filter(|home| place::is_still_home(hooks, &event, home));
        let home = match root.or(kept.as_deref()) {
            Some(root) => Project::open(root)?,
            None => Project::discover(place::starting_folder(hooks, &event))?,
        };

        let mut here = home.root().to_owned();
        if let Some(cwd) = event.cwd.as_ref().filter(|_| root.is_none()) {
            here = place::of_folder(home.root(), cwd);
            if let Kind::BeforeTool { call, .. } | Kind::AfterTool { call, .. } = &event.kind
                && let Some(file) = call.paths.first()
            {
                here = place::of_edit(home.root(), &here, &cwd.join(file));
            }
        }
        let (visited, label, prompt) = match noted.clone() {
            Some(Session { visited, label, prompt, .. }) => (visited, label, prompt),
            None => (Vec::new(), None, None),
        };
        let session = Session { owner, home: Root::new(home.root()), visited, label, prompt };
        let patience = patience(hooks, &event, background::is_slow(&here));
        let home = prepared(home, &session.owner, started, patience);
        let mut reach = reach::of(hooks, &event, home.root(), &here);
        let is_allowed = |reason: &str| {
            consent(&event, &home, &session).is_some_and(|consent| consent.is_given(reason))
        };
        let reason = hold::reason(&mut reach, &home).filter(|reason| !is_allowed(reason));
        let hold = reason.as_ref().and_then(|reason| reply::to_hold(hooks, reason));
        let mut hook = Self {
            installed_for,
            host,
            hooks,
            event,
            noted,
            session,
            home,
            here,
            reach,
            reason,
            hold,
            command: None,
            started,
            patience,
        };
        if let Some(command) = hook.typed_command() {
            (hook.command, hook.patience) = (Some(command), PATIENCE);
        }
        Ok(Some(hook))
    }

    fn typed_command(&self) -> Option<Vec<String>> {
        let Kind::Prompt { text, .. } = &self.event.kind else { return None };
        let cwd = self.event.cwd.as_ref().unwrap_or(&self.here);
        let is_users = self.agent().is_none() && self.hooks.can_answer;
        chat::command_in(text, |word| cwd.join(word).exists()).filter(|_| is_users)
    }

    /// What to print for the host if the hook does not get to its end. The model must not be handed
    /// a command that may have been carried out.
    pub fn last_resort(&self) -> Option<String> {
        let answer =
            "ckpt could not finish that here; `ckpt verify` in a terminal finishes what it began";
        self.command.as_ref().and_then(|_| (self.hooks.word)(Reply::Answer(answer)))
    }

    fn answer(&self, command: &[String], run: Runner) -> Option<String> {
        let from_cwd = self.event.cwd.as_ref().and_then(|cwd| Project::discover(cwd).ok());
        let project = from_cwd.filter(|project| project.root() == self.here);
        let project = project.map_or_else(|| Project::open(&self.here), Ok).and_then(|project| {
            let mut project = project.with_session(&self.session.owner);
            project.wait_for_locks_at_most(self.patience / 2);
            if command[0] == "undo" && self.is_new_prompt() {
                hooked::before_undo_from_chat(&project)?;
            }
            Ok(project)
        });
        (self.hooks.word)(Reply::Answer(&chat::answer(&run(project, command.to_vec()))))
    }

    /// Whether the agent's work may go to no turn if this event is not recorded.
    pub fn brings_work(&self) -> bool {
        self.command.is_none()
            && !matches!(self.event.kind, Kind::Stop { .. } | Kind::Interrupt | Kind::SessionEnd)
    }

    /// Returns what to print for the host. A failure becomes a gap.
    pub fn run(&self, run: Runner) -> Option<String> {
        if let Some(command) = &self.command {
            return self.answer(command, run);
        }
        let noted = self.take_notes().doing("write to them", "the hooks' notes");
        let taken_back = self.record();
        // What keeps a turn from being recorded most likely keeps the notes from being written too.
        if let Err(error) = taken_back.as_ref().and(noted.as_ref()) {
            let is_lost = taken_back.is_err() && self.brings_work();
            gaps::record(&self.home, self.host.name, &error.to_string(), is_lost);
        }
        let failure =
            taken_back.as_ref().err().and_then(|error| reply::out_of_reach(error, &self.home));
        let news = taken_back.ok().flatten().map(|paths| reply::news_of_undo(&paths, &self.event));
        let (context, message) = (self.context_for_model(news), self.message_for_user(failure));
        (self.hooks.word)(Reply::News { context, message })
    }

    /// `news` comes with a prompt, and waits where the host takes none then.
    fn context_for_model(&self, news: Option<String>) -> Option<String> {
        let note = format!("news for {}", self.session.owner);
        match (self.hooks.takes_context?, &self.event.kind) {
            (Moment::Prompt, _) => news,
            // Through another host's hooks, the reply would be read as that host's.
            (Moment::AfterTool, Kind::AfterTool { .. }) if self.host == self.installed_for => {
                notes::recall(&note).filter(|_| notes::forget(&note).is_ok())
            }
            (Moment::AfterTool, _) => notes::remember(&note, &news?).ok().and(None),
        }
    }

    fn message_for_user(&self, failure: Option<String>) -> Option<String> {
        let is_shown = match self.event.kind {
            Kind::Prompt { .. } => self.hooks.shows_message_at_prompt,
            Kind::Stop { .. } => self.hooks.shows_message_at_stop,
            _ => false,
        };
        if self.agent().is_some() || !is_shown {
            return None;
        }
        let mut messages = notices::take_unshown(&self.home);
        messages.extend(failure);
        for project in self.roots().skip(1).filter_map(|root| Project::open(root).ok()) {
            let (root, unshown) = (project.root().display(), notices::take_unshown(&project));
            messages.extend(unshown.iter().map(|message| format!("in {root}: {message}")));
        }
        let lines: Vec<_> =
            messages.iter().map(|message| format!("ckpt: {}", printable(message))).collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    fn take_notes(&self) -> io::Result<()> {
        let mut session = self.session.clone();
        if let Kind::Prompt { text, .. } = &self.event.kind
            && self.is_new_prompt()
        {
            (session.label, session.prompt) = (Some(kept_of_prompt(text)), self.event.id.clone());
            session.visited.clear();
        }
        let here = Root::new(&self.here);
        if here != session.home && !session.visited.contains(&here) {
            session.visited.push(here.clone());
        }
        if self.noted.as_ref() != Some(&session) {
            notes::remember(&session.owner, &session)?;
        }
        if let Kind::Subagent { parent: Some(_) } = self.event.kind {
            notes::remember(&self.event.session, &session)?;
        }
        if let Kind::BeforeTool { call, .. } | Kind::AfterTool { call, .. } = &self.event.kind
            && let Some(tool) = reach::own_tool(call)
        {
            let caller = Caller { session: session.owner, root: here };
            for name in [Caller::by_id(&call.id), Caller::by_tool(self.home.root(), tool)] {
                match self.event.kind {
                    Kind::BeforeTool { .. } => notes::remember(&name, &caller)?,
                    _ => notes::forget(&name)?,
                }
            }
        }
        match consent(&self.event, &self.home, &self.session).filter(|_| (self.hooks.can_ask)()) {
            Some(consent) if let Some(reason) = &self.reason => consent.ask(reason),
            Some(consent) if matches!(self.event.kind, Kind::AfterTool { .. }) => {
                consent.note_run()
            }
            _ => {}
        }
        gaps::note_hook(&self.home, self.installed_for.name)
    }

    /// A subagent's prompt falls inside its parent's turn, and so does one that the user sends
    /// while the agent works, which has the id of the one before.
    fn is_new_prompt(&self) -> bool {
        self.agent().is_none() && (self.event.id.is_none() || self.event.id != self.session.prompt)
    }

    fn agent(&self) -> Option<&str> {
        let has_own_session = self.event.session != self.session.owner;
        self.event.agent.as_deref().or(has_own_session.then_some(&self.event.session))
    }

    /// Returns the paths that the agent has to be told went back.
    fn record(&self) -> Result<News> {
        let (here, sender) = (self.here.as_path(), self.sender());
        match (&self.event.kind, self.agent()) {
            // A call that is refused never runs, and no event would say that it is over.
            _ if self.hold.is_some() && !(self.hooks.can_ask)() => {}
            (Kind::BeforeTool { call, transcript }, _) => self.before_tool(call, transcript)?,
            (Kind::AfterTool { call, then }, _) => self.after_tool(call, then)?,
            (Kind::Prompt { .. } | Kind::Subagent { .. }, Some(agent)) => {
                self.within(here, |project| hooked::on_subagent(project, agent))?
            }
            (Kind::Subagent { .. }, None) | (_, Some(_)) => {}
            // The project that it has moved into since does not know this prompt for a repeat.
            (Kind::Prompt { .. }, None) if self.has_moved() && !self.is_new_prompt() => {}
            (Kind::Prompt { text, transcript }, None) => {
                let key = self.delivery(&self.event.session);
                let options = BeginOptions { label: kept_of_prompt(text), key };
                let bookmark = transcript.as_deref().and_then(conversation::bookmark);
                let left = self.roots().filter(|root| root != here);
                let has_left = self.within_each(left, hooked::on_leaving);
                let begin = |project: &_| hooked::on_prompt(project, sender, &options, bookmark);
                return self.within(here, begin).and_then(|news| has_left.map(|()| news));
            }
            (Kind::TaskEnded { task }, None) => {
                return self
                    .within(here, |project| hooked::on_task_end(project, sender, task.as_deref()));
            }
            (Kind::Stop { tasks }, None) => self
                .within_each(self.roots(), |project| hooked::on_stop(project, tasks.as_deref()))?,
            (Kind::Interrupt, None) => self.within_each(self.roots(), hooked::on_interrupt)?,
            (Kind::SessionEnd, None) => self.within_each(self.roots(), hooked::on_leaving)?,
        }
        Ok(None)
    }

    /// A call that works elsewhere may reach back, and an undo at home has to say where the work
    /// went. So the home project records it too.
    fn before_tool(&self, call: &ToolCall, transcript: &Option<Transcript>) -> Result<()> {
        let mut event = self.call_event(call, "before");
        event.witness = transcript.as_ref().and_then(|Transcript { path, commands_run_on }| {
            // A host makes the file only when it first writes a row, which may be after this.
            let length = path.metadata().ok().map(|found| found.len());
            let (path, id) = (path.to_str()?.to_owned(), call.id.clone());
            let runs_on = *commands_run_on && length.is_some();
            Some(Witness {
                host: self.host.name.to_owned(),
                path,
                offset: length.unwrap_or(0),
                id,
                runs_on,
            })
        });
        let mut roots = vec![self.here.clone()];
        if self.here != self.home.root() {
            roots.insert(0, self.home.root().to_owned());
        }
        self.within_each(roots.into_iter(), |project| hooked::before_call(project, &event))
    }

    /// The call may have moved the session. It ends wherever it was announced, and where it has led.
    fn after_tool(&self, call: &ToolCall, then: &Then) -> Result<()> {
        let event = self.call_event(call, "after");
        let then = match then {
            Then::Done => CallState::Done { at: clock::nanoseconds() },
            Then::RunsInBackground { task } => CallState::Background { task: task.clone() },
        };
        let others = self.roots().filter(|root| *root != self.here);
        let others =
            self.within_each(others, |project| hooked::after_expected_call(project, &event, &then));
        // A project that is first entered now has no earlier state to compare with.
        if self.here != self.home.root() && !root::has_turns(&self.here) {
            return others;
        }
        self.within(&self.here, |project| hooked::after_call(project, &event, &then)).and(others)
    }

    fn call_event<'a>(&'a self, call: &'a ToolCall, stage: &str) -> CallEvent<'a> {
        let cwd = self.event.cwd.as_deref().unwrap_or(self.home.root());
        CallEvent {
            sender: self.sender(),
            key: digest(&call.id),
            may_key_change: call.is_id_made_up,
            delivery: self.delivery(stage),
            agent: self.agent(),
            tool: &call.tool,
            paths: call.paths.iter().map(|path| cwd.join(path)).collect(),
            command: &call.command,
            reach: &self.reach,
            root: &self.here,
            witness: None,
        }
    }

    fn sender(&self) -> Sender<'_> {
        let label = self.session.label.as_deref().filter(|_| self.has_moved());
        Sender { host: self.host.name, label }
    }

    /// Whether the session has worked outside its home since its last prompt.
    fn has_moved(&self) -> bool {
        self.here != self.home.root() || !self.session.visited.is_empty()
    }

    fn delivery(&self, stage: &str) -> Option<String> {
        self.event.id.as_ref().map(|id| digest(format!("{stage} {id}")))
    }

    /// Every project in which the session may have a turn open. A worktree may be gone by now.
    fn roots(&self) -> impl Iterator<Item = PathBuf> {
        let visited = self.session.visited.iter().map(Root::path).filter(|root| root.is_dir());
        [self.home.root().to_owned()].into_iter().chain(visited)
    }

    fn within<T>(&self, root: &Path, work: impl FnOnce(&Project) -> Result<T>) -> Result<T> {
        let other;
        let project = if root == self.home.root() {
            &self.home
        } else {
            other =
                prepared(Project::open(root)?, &self.session.owner, self.started, self.patience);
            &other
        };
        let outcome = work(project);
        match &outcome {
            Err(error) if error.is_timeout() => background::take_over_capture(project),
            // A prompt always takes a checkpoint, which other events need not.
            Ok(_) if self.is_prompt_in(root) => background::note_quick_capture(project),
            _ => {}
        }
        self.pass_on_warnings(project);
        outcome
    }

    fn is_prompt_in(&self, root: &Path) -> bool {
        matches!(self.event.kind, Kind::Prompt { .. }) && self.is_new_prompt() && root == self.here
    }

    /// Broken settings are a gap, since the turn is not recorded as the user meant it to be.
    fn pass_on_warnings(&self, project: &Project) {
        for warning in project.take_typed_warnings() {
            match warning {
                Warning::BrokenSettings(cause) | Warning::StaleSettings(cause) => {
                    gaps::record(project, self.host.name, &cause, false)
                }
                Warning::Advice(topic, text) => notices::advise(project, topic, &text),
                Warning::Other(text) => notices::post(project, &text),
            }
        }
    }

    /// A failure in one project does not keep the others from being recorded.
    fn within_each(
        &self,
        roots: impl Iterator<Item = PathBuf>,
        work: impl Fn(&Project) -> Result<()>,
    ) -> Result<()> {
        let outcomes: Vec<_> = roots.map(|root| self.within(&root, &work)).collect();
        outcomes.into_iter().collect()
    }
}

/// The session and the root of the conversation that calls ckpt's MCP tool `tool`. The server's
/// own environment is that of the conversation which started it, and may be long out of date.
pub fn mcp_caller(call: Option<&str>, home: &Path, tool: &str) -> Option<(String, PathBuf)> {
    let by_id = call.and_then(|call| notes::recall::<Caller>(&Caller::by_id(call)));
    let caller = by_id.or_else(|| notes::recall(&Caller::by_tool(home, tool)))?;
    Some((caller.session, caller.root.path()))
}

fn consent(event: &Event, home: &Project, session: &Session) -> Option<Consent> {
    let (Kind::BeforeTool { call, .. } | Kind::AfterTool { call, .. }) = &event.kind else {
        return None;
    };
    call.is_shell().then(|| Consent::to(&call.command, home.root(), &session.owner))
}

fn patience(hooks: &Hooks, event: &Event, is_capture_slow: bool) -> Duration {
    match (&event.kind, hooks.patience_at_exit) {
        _ if is_capture_slow => PATIENCE_WHILE_SLOW,
        (Kind::SessionEnd | Kind::Interrupt, Some(shorter)) => shorter,
        _ => PATIENCE,
    }
}

fn prepared(project: Project, session: &str, started: Instant, patience: Duration) -> Project {
    let mut project = project.with_session(session);
    project.wait_for_locks_at_most(patience / 2);
    project.deadline = Some(started + patience.mul_f64(READING_SHARE));
    project
}
