//! What ckpt puts into a host's files, as edits of their text. `None` is a file that is not there.

use super::edit::Edit;
use super::{block, json, toml};
use crate::agents::host::Host;
use crate::project::gitignore::Rules;

const INSTRUCTIONS: &str = include_str!("instructions.md");
const SKILL: &str = include_str!("skill.md");
const PLUGIN: &str = include_str!("opencode-plugin.js");
const BOM: &str = "\u{feff}";

const MARKDOWN: block::Marks =
    block::Marks { begin: "<!-- ckpt:begin -->", end: "<!-- ckpt:end -->" };
const GITIGNORE: block::Marks = block::Marks { begin: "# ckpt:begin", end: "# ckpt:end" };

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Hooks(Host),
    Plugin,
    Server(Host),
    /// A new file starts with `heading`.
    Instructions {
        heading: &'static str,
    },
    Skill,
    IgnoreRule,
}

impl Part {
    pub fn name(self) -> &'static str {
        match self {
            Self::Hooks(_) | Self::Plugin => "hooks",
            Self::Server(_) => "mcp",
            Self::Instructions { .. } => "instructions",
            Self::Skill => "skill",
            Self::IgnoreRule => "ignore",
        }
    }

    pub fn add(self, file: Option<&str>) -> Edit<Option<String>> {
        let (bom, text) = file.map(split_bom).unzip();
        let added = match (self, text) {
            (Self::Hooks(host), _) => json::add_hooks(text, host)?,
            (Self::Server(Host::Codex), _) => toml::add_server(text)?,
            (Self::Server(host), _) => json::add_server(text, host)?,
            (Self::Instructions { heading }, None) => {
                heading.to_owned() + &MARKDOWN.add(None, INSTRUCTIONS)?
            }
            (Self::Instructions { .. }, _) => MARKDOWN.add(text, INSTRUCTIONS)?,
            (Self::Plugin, None) => PLUGIN.to_owned(),
            (Self::Skill, None) => SKILL.to_owned(),
            (Self::IgnoreRule, None) => return Ok(None),
            (Self::IgnoreRule, Some(text)) if !mentions_snapshots(text) => {
                GITIGNORE.add(Some(text), ".snapshots/\n")?
            }
            // What is there may be the user's own work.
            (Self::Plugin | Self::Skill | Self::IgnoreRule, Some(text)) => text.to_owned(),
        };
        Ok(Some(bom.unwrap_or_default().to_owned() + &added))
    }

    /// Whether `file` has all of this part that ckpt cannot do without.
    pub fn is_in(self, file: &str) -> Edit<bool> {
        match self {
            Self::Hooks(host) => json::has_needed_hooks(split_bom(file).1, host),
            _ => Ok(self.add(Some(file))?.as_deref() == Some(file)),
        }
    }

    /// Whether an edited copy outlived [`Self::remove`].
    pub fn lingers_in(self, rest: &str) -> bool {
        match self {
            Self::Hooks(host) => rest.contains(&format!("ckpt hook {host}")),
            Self::Plugin | Self::Skill => true,
            _ => false,
        }
    }

    pub fn remove(self, file: &str) -> Edit<Option<String>> {
        let (bom, text) = split_bom(file);
        let unless_it_is = |ours: &str| (!text.lines().eq(ours.lines())).then(|| text.to_owned());
        let rest = match self {
            Self::Hooks(host) => json::remove_hooks(text, host)?,
            Self::Server(Host::Codex) => toml::remove_server(text)?,
            Self::Server(host) => json::remove_server(text, host)?,
            Self::Instructions { heading } => MARKDOWN.remove(text, heading)?,
            Self::Plugin => unless_it_is(PLUGIN),
            Self::Skill => unless_it_is(SKILL),
            Self::IgnoreRule => GITIGNORE.remove(text, "")?,
        };
        Ok(rest.map(|rest| bom.to_owned() + &rest))
    }
}

fn split_bom(file: &str) -> (&str, &str) {
    file.strip_prefix(BOM).map_or(("", file), |text| (BOM, text))
}

/// A `!` rule counts too: the user has decided.
fn mentions_snapshots(gitignore: &str) -> bool {
    Rules::new(gitignore.lines()).verdict(crate::project::SNAPSHOTS.as_bytes(), true).is_some()
}
