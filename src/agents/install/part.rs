//! What ckpt puts into a host's files, as edits of their text. `None` is a file that is not there.

use super::block::{HASH, MARKDOWN};
use super::edit::Edit;
use super::{json, own_file, toml};
use crate::disk::Stat;
use crate::hosts::{ServerFormat, Settings};
use crate::project::{SNAPSHOTS, log};

const INSTRUCTIONS: &str = include_str!("instructions.md");
const HOOKED_INSTRUCTIONS: &str = include_str!("instructions-hooked.md");
const POINTER: &str = "This project's own instructions are in CLAUDE.md. Read that file first.\n";
const SKILL: &str = include_str!("skill.md");
const HOOKED_SKILL: &str = include_str!("skill-hooked.md");
const SKILLS: [&str; 2] = [SKILL, HOOKED_SKILL];
const BOM: &str = "\u{feff}";

#[derive(Clone, Copy)]
pub enum Part {
    Hooks(&'static Settings),
    /// The text of a plugin, a script or a list of hooks that is all ckpt's.
    HookFile(&'static str),
    Server(ServerFormat),
    /// A new file starts with `heading`.
    Instructions {
        heading: &'static str,
        /// Hooks record the reader's edits, so it is not asked to snap.
        hooked: bool,
        points_to_claude: bool,
    },
    Skill {
        hooked: bool,
    },
    IgnoreRule {
        buckets: bool,
        log: bool,
    },
    /// Keeps the settings file of this name, which is for one person, out of git.
    IgnoredSettings(&'static str),
    /// Has git keep the rows of both sides when it merges the log.
    MergeRule,
}

impl Part {
    /// A host passes over a script that it may not run.
    pub fn cannot_run(self, stat: Option<Stat>) -> bool {
        matches!(self, Self::HookFile(text) if text.starts_with("#!"))
            && stat.is_some_and(|stat| stat.mode & 0o100 == 0)
    }

    /// Enough to remove any instructions from a file that needs no heading.
    pub const PLAIN_INSTRUCTIONS: Self =
        Self::Instructions { heading: "", hooked: false, points_to_claude: false };

    pub fn name(self) -> &'static str {
        match self {
            Self::Hooks(_) | Self::HookFile(_) => "hooks",
            Self::Server(_) => "mcp",
            Self::Instructions { .. } => "instructions",
            Self::Skill { .. } => "skill",
            Self::IgnoreRule { .. } | Self::IgnoredSettings(_) => "ignore",
            Self::MergeRule => "merge",
        }
    }

    pub fn add(self, file: Option<&str>) -> Edit<Option<String>> {
        let (bom, text) = file.map(split_bom).unzip();
        let added = match (self, text) {
            (Self::Hooks(settings), _) => json::add_hooks(text, settings)?,
            (Self::Server(ServerFormat::Toml), _) => toml::add_server(text)?,
            (Self::Server(format), _) => json::add_server(text, format)?,
            (Self::Instructions { heading, hooked, points_to_claude }, _) => {
                let pointer = if points_to_claude { POINTER } else { "" };
                let body = if hooked { HOOKED_INSTRUCTIONS } else { INSTRUCTIONS };
                let heading = if text.is_none() { heading } else { "" };
                heading.to_owned() + &MARKDOWN.add(text, &[pointer, body].concat())?
            }
            (Self::HookFile(ours), _) => own_file::updated(text, ours, &[ours]),
            (Self::Skill { hooked }, _) => {
                own_file::updated(text, if hooked { HOOKED_SKILL } else { SKILL }, &SKILLS)
            }
            (Self::IgnoreRule { buckets, log }, _) => {
                let buckets = if buckets { format!("{SNAPSHOTS}/\n") } else { String::new() };
                let log = if log { format!("/{}\n", log::FILE) } else { String::new() };
                HASH.add(text, &(buckets + &log))?
            }
            (Self::IgnoredSettings(name), _) => HASH.add(text, &format!("/{name}\n"))?,
            (Self::MergeRule, _) => HASH.add(text, &format!("/{} merge=union\n", log::FILE))?,
        };
        Ok(Some(bom.unwrap_or_default().to_owned() + &added))
    }

    /// Whether `file` has all of this part that ckpt cannot do without.
    pub fn is_in(self, file: &str) -> Edit<bool> {
        match self {
            Self::Hooks(settings) => json::has_needed_hooks(split_bom(file).1, settings),
            // An earlier or an edited file still records turns.
            Self::HookFile(_) => Ok(file.contains("ckpt")),
            _ => Ok(self.add(Some(file))?.as_deref() == Some(file)),
        }
    }

    /// Whether `file` passes for ckpt's own, though nothing shows that nobody has edited it.
    pub fn may_hide_edits(self, file: &str) -> bool {
        matches!(self, Self::HookFile(ours) if own_file::may_hide_edits(split_bom(file).1, ours))
    }

    /// Whether an edited copy outlived [`Self::remove`].
    pub fn lingers_in(self, rest: &str) -> bool {
        match self {
            Self::Hooks(settings) => rest.contains(&json::call(settings)),
            Self::HookFile(_) | Self::Skill { .. } => true,
            _ => false,
        }
    }

    pub fn remove(self, file: &str) -> Edit<Option<String>> {
        let (bom, text) = split_bom(file);
        let rest = match self {
            Self::Hooks(settings) => json::remove_hooks(text, settings)?,
            Self::Server(ServerFormat::Toml) => toml::remove_server(text)?,
            Self::Server(format) => json::remove_server(text, format)?,
            Self::Instructions { heading, .. } => MARKDOWN.remove(text, heading)?,
            Self::HookFile(ours) => (!own_file::is_ours(text, &[ours])).then(|| text.to_owned()),
            Self::Skill { .. } => (!own_file::is_ours(text, &SKILLS)).then(|| text.to_owned()),
            Self::IgnoreRule { .. } | Self::IgnoredSettings(_) | Self::MergeRule => {
                HASH.remove(text, "")?
            }
        };
        Ok(rest.map(|rest| bom.to_owned() + &rest))
    }
}

fn split_bom(file: &str) -> (&str, &str) {
    file.strip_prefix(BOM).map_or(("", file), |text| (BOM, text))
}

/// Whether `file` holds ckpt's instructions and nothing else.
pub fn is_only_instructions(file: &str) -> bool {
    MARKDOWN.remove(split_bom(file).1, "") == Ok(None)
}

/// The user's own lines in one of git's files.
pub fn without_block(file: &str) -> String {
    let text = split_bom(file).1;
    HASH.remove(text, "").map_or_else(|_| text.to_owned(), Option::unwrap_or_default)
}
