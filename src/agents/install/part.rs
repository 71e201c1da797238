//! What ckpt puts into a host's files, as edits of their text. `None` is a file that is not there.

use super::edit::Edit;
use super::{block, json, toml};
use crate::agents::hosts::{ServerFormat, Settings};
use crate::project::{SNAPSHOTS, log};
use crate::text;

const INSTRUCTIONS: &str = include_str!("instructions.md");
const HOOKED_INSTRUCTIONS: &str = include_str!("instructions-hooked.md");
const POINTER: &str = "This project's own instructions are in CLAUDE.md. Read that file first.\n";
const SKILL: &str = include_str!("skill.md");
const HOOKED_SKILL: &str = include_str!("skill-hooked.md");
/// The digests of the hook files and skills that earlier versions wrote. Add one whenever a text changes.
const EARLIER_TEXTS: [&str; 2] = ["c72063e6338c4a69", "df8c38293471f64c"];
const BOM: &str = "\u{feff}";

const MARKDOWN: block::Marks =
    block::Marks { begin: "<!-- ckpt:begin -->", end: "<!-- ckpt:end -->" };
const GIT: block::Marks = block::Marks { begin: "# ckpt:begin", end: "# ckpt:end" };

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
            (Self::HookFile(ours), _) => whole_file(text, ours),
            (Self::Skill { hooked }, _) => {
                whole_file(text, if hooked { HOOKED_SKILL } else { SKILL })
            }
            (Self::IgnoreRule { buckets, log }, _) => {
                let buckets = if buckets { format!("{SNAPSHOTS}/\n") } else { String::new() };
                let log = if log { format!("/{}\n", log::FILE) } else { String::new() };
                GIT.add(text, &(buckets + &log))?
            }
            (Self::IgnoredSettings(name), _) => GIT.add(text, &format!("/{name}\n"))?,
            (Self::MergeRule, _) => GIT.add(text, &format!("/{} merge=union\n", log::FILE))?,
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
            Self::HookFile(ours) => (!is_unedited(text, ours)).then(|| text.to_owned()),
            Self::Skill { .. } => (!is_unedited(text, SKILL)).then(|| text.to_owned()),
            Self::IgnoreRule { .. } | Self::IgnoredSettings(_) | Self::MergeRule => {
                GIT.remove(text, "")?
            }
        };
        Ok(rest.map(|rest| bom.to_owned() + &rest))
    }
}

fn split_bom(file: &str) -> (&str, &str) {
    file.strip_prefix(BOM).map_or(("", file), |text| (BOM, text))
}

/// `ours`, unless the file has that already in other line ends, or is the user's own work.
fn whole_file(file: Option<&str>, ours: &str) -> String {
    let stays = |text: &&str| text.lines().eq(ours.lines()) || !is_unedited(text, ours);
    file.filter(stays).unwrap_or(ours).to_owned()
}

/// Whether `file` is `ours` or a skill, as this version or an earlier one wrote it.
fn is_unedited(file: &str, ours: &str) -> bool {
    [ours, SKILL, HOOKED_SKILL].iter().any(|ours| file.lines().eq(ours.lines()))
        || EARLIER_TEXTS.contains(&&*text::digest(file.replace("\r\n", "\n")))
}

/// Whether `file` holds ckpt's instructions and nothing else.
pub fn is_only_instructions(file: &str) -> bool {
    MARKDOWN.remove(split_bom(file).1, "") == Ok(None)
}

/// The user's own lines in one of git's files.
pub fn without_block(file: &str) -> String {
    let text = split_bom(file).1;
    GIT.remove(text, "").map_or_else(|_| text.to_owned(), Option::unwrap_or_default)
}
