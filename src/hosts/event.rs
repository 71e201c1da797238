//! What hosts report and what they are told, in ckpt's own terms.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use crate::shell::native_path;

/// The tools that hand their `command` to a shell on this machine, in each host and editor.
const SHELLS: [&str; 10] = [
    "Bash",
    "Monitor",
    "PowerShell",
    "powershell",
    "Shell",
    "bash",
    "execute_command",
    "run_commands",
    "run_in_terminal",
    "run_shell_command",
];

pub struct Event {
    pub session: String,
    /// The subagent that it is about, where that shares its parent's session.
    pub agent: Option<String>,
    /// What the tool's relative paths start from.
    pub cwd: Option<PathBuf>,
    /// What tells this event from others of its kind in the session, if the host gives anything.
    pub id: Option<String>,
    pub kind: Kind,
}

pub enum Kind {
    Prompt {
        text: String,
        transcript: Option<PathBuf>,
    },
    /// The host tells the agent that a background task has ended. No user is behind that.
    TaskEnded {
        task: Option<String>,
    },
    /// Only of a tool that can write.
    BeforeTool {
        call: ToolCall,
        /// Where the host will say what became of the call, if it does.
        transcript: Option<Transcript>,
    },
    AfterTool {
        call: ToolCall,
        then: Then,
    },
    Stop {
        /// What is still going on, if the host says.
        tasks: Option<Vec<Task>>,
    },
    /// The user has stopped the agent, and no stop event will come.
    Interrupt,
    SessionEnd,
    /// A subagent has started. If it has a session of its own, that is a part of `parent`.
    Subagent {
        parent: Option<String>,
    },
}

pub struct ToolCall {
    /// The same before and after the tool.
    pub id: String,
    /// The host gives none, so it is made of the input, which another hook may rewrite on the way.
    pub is_id_made_up: bool,
    pub tool: String,
    /// The paths that it is known to edit. With none, it may write anything.
    pub paths: Vec<PathBuf>,
    pub command: String,
    /// Where the command starts, if that is not the event's folder.
    pub folder: Option<PathBuf>,
}

pub struct Transcript {
    pub path: PathBuf,
    /// Whether the host lets a command run on after the agent has stopped or been interrupted.
    pub commands_run_on: bool,
}

/// Work that a host says is still going on when the agent stops.
pub struct Task {
    pub id: String,
    pub is_command: bool,
}

/// What becomes of a call once the agent has its result.
pub enum Then {
    Done,
    RunsInBackground { task: Option<String> },
}

/// What a hook has to say.
pub enum Reply<'a> {
    /// To a prompt or a stop: `context` is for the model, and `message` for the user alone.
    News {
        context: Option<String>,
        message: Option<String>,
    },
    /// The user is to decide about the call.
    Ask {
        reason: &'a str,
    },
    Deny {
        reason: &'a str,
    },
    /// The prompt is not to reach the model, and the user is to be shown this.
    Answer(&'a str),
}

impl Reply<'_> {
    /// In the form that Claude Code introduced, and other hosts took over. `prompt_event` is the
    /// host's name for a prompt.
    pub fn in_common_form(&self, prompt_event: &str) -> Option<Value> {
        let verdict = |decision: &str, reason: &str| {
            json!({ "hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": decision,
                "permissionDecisionReason": reason,
            }})
        };
        match self {
            Self::News { context, message } => {
                let mut reply = Map::new();
                if let Some(context) = context {
                    let output =
                        json!({ "hookEventName": prompt_event, "additionalContext": context });
                    reply.insert("hookSpecificOutput".to_owned(), output);
                }
                if let Some(message) = message {
                    reply.insert("systemMessage".to_owned(), json!(message));
                }
                (!reply.is_empty()).then_some(Value::Object(reply))
            }
            Self::Ask { reason } => Some(verdict("ask", reason)),
            Self::Deny { reason } => Some(verdict("deny", reason)),
            Self::Answer(answer) => Some(json!({ "decision": "block", "reason": answer })),
        }
    }
}

/// What to print for a host that takes each reply just as Claude Code does.
pub fn common_word(reply: Reply) -> Option<String> {
    Some(reply.in_common_form("UserPromptSubmit")?.to_string())
}

/// `Ok(None)` is an event that needs nothing done. An error is the field that is missing.
pub type Parsed = Result<Option<Event>, &'static str>;

/// The first of the fields `names` that holds any text.
pub fn text<'a>(object: &'a Value, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| object[name].as_str().filter(|text| !text.is_empty()))
}

pub fn owned<T: for<'a> From<&'a str>>(object: &Value, names: &[&str]) -> Option<T> {
    text(object, names).map(T::from)
}

impl ToolCall {
    /// `input` is the tool's arguments.
    pub fn new(id: &str, tool: &str, input: &Value, paths: Vec<PathBuf>) -> Self {
        let command = owned(input, &["command", "cmd"]).unwrap_or_default();
        let folder = owned(input, &["workdir", "dir_path", "working_directory"]);
        Self {
            id: id.to_owned(),
            is_id_made_up: false,
            tool: tool.to_owned(),
            paths: paths
                .iter()
                .map(|path| native_path(path.as_os_str().as_encoded_bytes()))
                .collect(),
            command,
            folder,
        }
    }

    pub fn is_shell(&self) -> bool {
        SHELLS.contains(&&*self.tool)
    }
}

impl Kind {
    pub fn prompt(payload: &Value) -> Self {
        let text = owned(payload, &["prompt"]).unwrap_or_default();
        Self::Prompt { text, transcript: owned(payload, &["transcript_path"]) }
    }
}

impl Event {
    /// From the fields that Claude Code introduced, and other hosts took over.
    pub fn from_common_fields(payload: &Value, id: Option<String>, kind: Kind) -> Parsed {
        let session = owned(payload, &["session_id"]).ok_or("session_id")?;
        let (agent, cwd) = (owned(payload, &["agent_id"]), owned(payload, &["cwd"]));
        Ok(Some(Self { session, agent, cwd, id, kind }))
    }
}
