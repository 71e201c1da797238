//! What is not printed unasked: the content of files that hold secrets, and others' prompts.

use std::collections::BTreeSet;

use super::gitignore::GitRules;
use super::guard::{Guards, Skip, is_local_setting};
use super::tracked::Tracked;
use crate::disk::{Dir, RelPath};

const TEMPLATES: [&str; 4] = ["example", "sample", "template", "dist"];
const BACKUPS: [&str; 5] = ["~", ".bak", ".backup", ".old", ".orig"];
const OTHER_KIN: [&str; 2] = [".flaskenv", ".dev.vars"];

/// Who reads what a command prints. A model sends it on to its provider, and may repeat it anywhere.
///
/// Its session is the one that its host has given it, which `--session` does not change.
#[derive(Clone, Default)]
pub enum Audience {
    #[default]
    Person,
    /// A model, through its shell.
    Shell { session: Option<String> },
    /// A model, through MCP. The host's rules for reading files do not see these calls.
    Mcp { session: Option<String> },
}

/// Decides whose content one command may print.
pub struct Privacy<'a> {
    pub(super) root: &'a Dir,
    pub(super) git_rules: GitRules<'a>,
    pub(super) tracked: Option<Tracked>,
    pub(super) guards: Option<Guards>,
    /// The files that were asked for by name. Naming a folder does not ask for the secrets in it.
    pub(super) named: Vec<RelPath>,
    /// The files that a rule ignored when the content at hand was saved. That rule may be gone.
    pub once_ignored: BTreeSet<RelPath>,
}

impl Privacy<'_> {
    pub fn withholds(&self, path: &RelPath) -> bool {
        !self.is_named(path) && (is_env_or_kin(path) || self.is_ignored(path))
    }

    pub fn is_named(&self, path: &RelPath) -> bool {
        self.named.contains(path)
    }

    fn is_ignored(&self, path: &RelPath) -> bool {
        let why = |guards: &Guards| guards.exclusion_of_named(self.root, path, false);
        self.guards.as_ref().and_then(why) == Some(Skip::Ckptignore)
            || (self.once_ignored.contains(path) || self.git_rules.ignore(path))
                && !self.tracked.iter().any(|index| index.has(path))
    }
}

/// These are private whether or not a rule ignores them, since a new project has no rules yet, and few
/// have one for a backup.
pub fn is_env_or_kin(path: &RelPath) -> bool {
    let name = path.name().to_ascii_lowercase();
    let mut endings = BACKUPS.iter();
    let name = endings.find_map(|ending| name.strip_suffix(ending.as_bytes())).unwrap_or(&name);
    let is_kin = name.starts_with(b".env") || name.ends_with(b".env") || is_local_setting(name);
    (is_kin || OTHER_KIN.iter().any(|kin| name.starts_with(kin.as_bytes()))) && !is_template(path)
}

/// Such a file stands beside a `.env` so that it can be shared.
pub fn is_template(path: &RelPath) -> bool {
    path.extension()
        .is_some_and(|ending| TEMPLATES.iter().any(|word| ending.eq_ignore_ascii_case(word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kin_of_env_are_known_by_name() {
        let table = [
            (".env", true),
            ("api/.ENV.production", true),
            (".envrc", true),
            ("prod.env", true),
            ("prod.env.bak", true),
            (".env~", true),
            (".env-prod", true),
            (".dev.vars.staging", true),
            ("settings.local.json", true),
            (".env.local.example", false),
            (".env.sample", false),
            ("environment.py", false),
            (".env/pyvenv.cfg", false),
        ];
        for (path, expected) in table {
            assert_eq!(is_env_or_kin(&RelPath::ROOT.join(path)), expected, "{path}");
        }
    }
}
