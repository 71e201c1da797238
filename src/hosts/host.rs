//! All that ckpt knows of one host.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::event::{Parsed, Reply};
use super::transcript::{Inquiry, Testimony};

/// Whose settings: the project's, below its root, or the user's, below the home folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Project,
    User,
}

pub struct Host {
    /// Also the name of its command.
    pub name: &'static str,
    pub project: Layout,
    pub user: Layout,
    /// A variable that sends it to other user settings, and the folder in home that this replaces.
    pub moved_by: Option<(&'static str, &'static str)>,
    pub server_format: ServerFormat,
    pub hooks: Option<Hooks>,
}

/// Where a host keeps what, in one scope. Where a list of files is given, the first that exists is
/// used, or else the last. With an empty list, ckpt installs no such thing.
pub struct Layout {
    /// Any of these paths shows that the host is used.
    pub signs: &'static [&'static str],
    pub instructions: &'static [&'static str],
    /// What a new file of instructions has to start with.
    pub heading: &'static str,
    /// The instructions that it reads as long as none of its own files exists.
    pub fallback: Option<&'static str>,
    /// The folder of its skills.
    pub skills: Option<&'static str>,
    /// The file that lists its MCP servers.
    pub servers: &'static [&'static str],
    /// The settings file that takes the hooks, or the folder that takes ckpt's own files.
    pub hooks: Option<&'static str>,
    /// The folder for a script whose name is taken in `hooks`. Only the host's CLI looks there.
    pub spare_hooks: Option<&'static str>,
    /// Untracked settings that a worktree which the host makes for itself reads as well.
    pub worktree_hooks: Option<&'static str>,
    /// What only the user can do.
    pub steps_left: &'static [&'static str],
}

#[derive(Clone, Copy)]
pub enum ServerFormat {
    /// JSON with the key `mcpServers`.
    Common,
    /// JSON with the key `mcp`, where a server has a type and its command is a list.
    Typed,
    Toml,
}

pub struct Hooks {
    pub setup: Setup,
    pub parse: fn(&Value) -> Parsed,
    /// What to print for it, if anything. It is given only the replies that it takes.
    pub word: fn(Reply) -> Option<String>,
    /// What its transcript says of a call.
    pub testify: fn(Inquiry) -> Testimony,
    /// When it hands a hook's reply to the model, if ever.
    pub takes_context: Option<Moment>,
    /// Whether it shows the user a message that is the reply to a prompt.
    pub shows_message_at_prompt: bool,
    pub shows_message_at_stop: bool,
    /// Whether it can put a call to the user. Otherwise a held call is denied.
    pub can_ask: fn() -> bool,
    /// Otherwise its shell there is PowerShell, whatever the tool is called.
    pub has_bash_on_windows: bool,
    /// Whether a hook can keep a prompt from the model, and show the user an answer instead.
    pub can_answer: bool,
    /// How long it waits for a session's last hook, if that is less than for the others.
    pub patience_at_exit: Option<Duration>,
    /// Set if it also runs the hooks in another host's settings.
    pub also_runs: Option<Guest>,
    /// Tells a hook where the session was started, if an event's folder does not.
    pub project_variable: Option<&'static str>,
    pub shell: &'static [Shell],
    /// Its settings files, for a project's root and the folder of its user settings. An earlier one
    /// overrides a later one.
    pub settings_files: fn(&Path, &Path) -> Vec<PathBuf>,
    /// Where an administrator's settings are on any system. They override all others.
    pub managed_files: &'static [&'static str],
    pub switches: &'static [Switch],
    pub conversations: Option<Conversations>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    Prompt,
    AfterTool,
}

pub enum Setup {
    /// Entries in a JSON file that holds the user's settings too.
    Settings(Settings),
    /// Files that are all ckpt's.
    OwnFiles { names: &'static [&'static str], extension: &'static str, text: &'static str },
}

pub struct Settings {
    pub events: &'static [&'static str],
    /// An installation from before ckpt asked for these events still protects the project.
    pub optional_events: &'static [&'static str],
    /// It has to work in `sh` and in PowerShell, and to exit with 0 where ckpt is not installed.
    pub command: &'static str,
    /// The time-out for an event, in the host's own unit.
    pub timeout: fn(&str) -> u32,
    /// The variables that an event's hook has to ask for, where the host may keep them from it.
    pub variables: fn(&str) -> Vec<&'static str>,
    /// Whether an event lists its commands itself, and the file has a version. Otherwise an event
    /// lists groups of commands.
    pub is_flat: bool,
}

pub struct Guest {
    /// The name of the host whose hooks it runs.
    pub of: &'static str,
    /// Whether an event that has come through those hooks is the guest's.
    pub has_sent: fn(&Value) -> bool,
}

/// What a command that the agent runs can learn from its environment.
pub enum Shell {
    /// This variable has the session's id.
    Session(&'static str),
    /// This variable is set, and says no more than whose shell it is.
    Marked(&'static str),
}

/// A setting that keeps installed hooks from running. Keys are JSON pointers.
pub enum Switch {
    /// The first settings file that has one of `keys` decides.
    Flag { keys: &'static [&'static str], is_off_when: bool },
    /// The same for a flag that counts only in an administrator's settings.
    Managed { key: &'static str },
    /// A list of the commands that are not to be run.
    List { key: &'static str },
}

pub struct Conversations {
    /// Whether a session's transcript has anything to resume; `None` if the rows are not what the
    /// host is known to write. There is at least one row.
    pub has_messages: fn(&str, &[Value]) -> Option<bool>,
    /// For a new conversation's id, the original's folder, and the project's copy if it is for one.
    pub resume: fn(&str, &Path, Option<&Path>) -> Resumption,
}

pub struct Resumption {
    /// Where the host will look for the transcript.
    pub file: PathBuf,
    /// What follows the host's name in the command.
    pub arguments: String,
}

impl Host {
    pub fn layout(&self, scope: Scope) -> &Layout {
        if scope == Scope::Project { &self.project } else { &self.user }
    }

    /// Whether it has left a trace below `top`.
    pub fn is_used(&self, scope: Scope, top: &Path) -> bool {
        self.layout(scope).signs.iter().any(|sign| top.join(sign).exists())
    }
}

impl Layout {
    pub const EMPTY: Self = Self {
        signs: &[],
        instructions: &[],
        heading: "",
        fallback: None,
        skills: None,
        servers: &[],
        hooks: None,
        spare_hooks: None,
        worktree_hooks: None,
        steps_left: &[],
    };

    pub fn instructions_file(&self, top: &Path) -> Option<&'static str> {
        first_that_exists(self.instructions, top)
    }

    pub fn servers_file(&self, top: &Path) -> Option<&'static str> {
        first_that_exists(self.servers, top)
    }
}

fn first_that_exists(files: &[&'static str], top: &Path) -> Option<&'static str> {
    files.iter().find(|file| top.join(file).is_file()).or(files.last()).copied()
}

impl Hooks {
    /// Of a host that reports events, and can do nothing else.
    pub const fn plain(
        setup: Setup,
        parse: fn(&Value) -> Parsed,
        word: fn(Reply) -> Option<String>,
    ) -> Self {
        Self {
            setup,
            parse,
            word,
            testify: |_| Testimony::default(),
            takes_context: None,
            shows_message_at_prompt: false,
            shows_message_at_stop: false,
            can_ask: || false,
            has_bash_on_windows: false,
            can_answer: false,
            patience_at_exit: None,
            also_runs: None,
            project_variable: None,
            shell: &[],
            settings_files: |_, _| Vec::new(),
            managed_files: &[],
            switches: &[],
            conversations: None,
        }
    }
}

impl PartialEq for Host {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

impl Serialize for Host {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Project { "project" } else { "user" })
    }
}
