//! The hosts that can be connected, and where each keeps what.

use std::path::Path;
use std::{env, fmt};

use serde::Serialize;

use super::part::Part;
use crate::agents::host::Host;
use crate::sys;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Cursor,
    Copilot,
    Windsurf,
    Cline,
    Generic,
}

/// Whose settings: the project's, below its root, or the user's, below the home folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Project,
    User,
}

impl Scope {
    fn pick<T>(self, project: T, user: T) -> T {
        if self == Self::Project { project } else { user }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.pick("project", "user"))
    }
}

impl Agent {
    /// `None` if it has no hooks.
    pub fn host(self) -> Option<Host> {
        Host::named(&self.to_string())
    }

    /// Its own folder of settings.
    fn folder(self, scope: Scope) -> Option<&'static str> {
        Some(match self {
            Self::Claude => ".claude",
            Self::Codex => ".codex",
            Self::Gemini => ".gemini",
            Self::Opencode => scope.pick(".opencode", ".config/opencode"),
            Self::Cursor => ".cursor",
            Self::Copilot => scope.pick(".github", ".copilot"),
            Self::Windsurf => scope.pick(".windsurf", ".codeium/windsurf"),
            Self::Cline => ".cline",
            Self::Generic => return None,
        })
    }

    /// Whether it has left a trace below `top`.
    pub fn is_used(self, scope: Scope, top: &Path) -> bool {
        let folder = self.folder(scope);
        let signs: &[&str] = match (self, scope) {
            // `.github` itself says nothing about Copilot.
            (Self::Copilot, Scope::Project) => {
                return top.join(".github/copilot-instructions.md").exists();
            }
            (_, Scope::User) | (Self::Codex, _) => &[],
            (Self::Claude, _) => &["CLAUDE.md"],
            (Self::Gemini, _) => &["GEMINI.md"],
            (Self::Opencode, _) => &["opencode.json", "opencode.jsonc"],
            (Self::Cursor, _) => &[".cursorrules"],
            (Self::Windsurf, _) => &[".windsurfrules"],
            (Self::Cline, _) => &[".clinerules"],
            (Self::Generic, _) => &["AGENTS.md"],
        };
        signs.iter().chain(&folder).any(|sign| top.join(sign).exists())
    }

    pub(super) fn hooks(self, scope: Scope) -> Option<(String, Part)> {
        let (name, part) = match self.host()? {
            Host::Opencode => ("plugins/ckpt.js", Part::Plugin),
            host @ Host::Codex => ("hooks.json", Part::Hooks(host)),
            host => ("settings.json", Part::Hooks(host)),
        };
        Some((format!("{}/{name}", self.folder(scope)?), part))
    }

    pub(super) fn server(self, scope: Scope, top: &Path) -> Option<(String, Part)> {
        let host = self.host()?;
        let path = match host {
            Host::Claude => scope.pick(".mcp.json", ".claude.json").to_owned(),
            Host::Codex => ".codex/config.toml".to_owned(),
            Host::Gemini => ".gemini/settings.json".to_owned(),
            Host::Opencode => {
                let plain = scope.pick("opencode.json", ".config/opencode/opencode.json");
                let commented = format!("{plain}c");
                if top.join(&commented).exists() { commented } else { plain.to_owned() }
            }
        };
        Some((path, Part::Server(host)))
    }

    /// Its usual file of instructions, and what a new one has to start with.
    pub(super) fn instructions(self, scope: Scope, top: &Path) -> Option<(String, &'static str)> {
        let (path, heading) = match (self, scope) {
            (Self::Claude, _) => (scope.pick("CLAUDE.md", ".claude/CLAUDE.md"), ""),
            (Self::Codex, _) => (scope.pick("AGENTS.md", ".codex/AGENTS.md"), ""),
            (Self::Gemini, _) => (scope.pick("GEMINI.md", ".gemini/GEMINI.md"), ""),
            (Self::Opencode, _) => (scope.pick("AGENTS.md", ".config/opencode/AGENTS.md"), ""),
            (Self::Cursor | Self::Generic, Scope::User) => return None,
            (Self::Cursor, _) => (".cursor/rules/ckpt.mdc", "---\nalwaysApply: true\n---\n"),
            (Self::Copilot, Scope::User) => (".copilot/copilot-instructions.md", ""),
            (Self::Copilot, _) => (".github/copilot-instructions.md", ""),
            (Self::Windsurf, Scope::User) => (".codeium/windsurf/memories/global_rules.md", ""),
            (Self::Windsurf, _) => (".windsurf/rules/ckpt.md", "---\ntrigger: always_on\n---\n"),
            (Self::Cline, Scope::User) => ("Documents/Cline/Rules/ckpt.md", ""),
            (Self::Cline, _) if top.join(".clinerules").is_file() => (".clinerules", ""),
            (Self::Cline, _) => (".clinerules/ckpt.md", ""),
            (Self::Generic, _) => ("AGENTS.md", ""),
        };
        Some((path.to_owned(), heading))
    }

    pub(super) fn skill(self, scope: Scope) -> Option<(String, Part)> {
        let folder = if self == Self::Codex { ".agents" } else { self.folder(scope)? };
        Some((
            format!("{folder}/skills/ckpt/SKILL.md"),
            Part::Skill { hooked: self.host().is_some() },
        ))
    }

    /// A warning, if a variable sends the host to other user settings than those in `home`.
    pub(super) fn moved_settings(self, home: &Path) -> Option<String> {
        let (variable, usual) = match self.host()? {
            Host::Claude => ("CLAUDE_CONFIG_DIR", ".claude"),
            Host::Codex => ("CODEX_HOME", ".codex"),
            Host::Gemini => ("GEMINI_CLI_HOME", ""),
            Host::Opencode => ("XDG_CONFIG_HOME", ".config"),
        };
        let folder = env::var_os(variable).filter(|it| !it.is_empty())?;
        (home.join(usual) != Path::new(&folder)).then(|| {
            format!("{variable} is set, so {self} may not read these files; run `ckpt init` in each project")
        })
    }

    /// What only the user can do.
    pub fn steps_left(self, scope: Scope) -> &'static [&'static str] {
        match (self, scope) {
            (Self::Codex, _) => &[
                "start codex in the project, and trust the folder when it asks",
                "in codex, run /hooks and trust each ckpt hook; until then it skips them silently",
            ],
            (Self::Gemini, _) => {
                &["start gemini in the project, and trust the folder; --skip-trust skips the hooks"]
            }
            (Self::Cursor | Self::Generic, Scope::User) => &[
                "cursor and generic have no user-wide instructions: run `ckpt init` in each project",
            ],
            _ => &[],
        }
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

pub fn is_on_path(program: &str) -> bool {
    sys::program_on_path(program.as_ref()).is_some()
}
