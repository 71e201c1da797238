//! Arguments that several commands share.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::{ArgMatches, Command, FromArgMatches};

use super::when::When;
use crate::bucket::{self, Revision};
use crate::diff::Impact;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::turn::{Moment, Undone};

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct ImpactFlags {
    /// The edit breaks an interface or the architecture
    #[arg(long)]
    major: bool,
    /// The edit adds something
    #[arg(long)]
    minor: bool,
    /// The edit fixes, tunes or refactors (the default for a snap)
    #[arg(long)]
    patch: bool,
}

impl ImpactFlags {
    pub fn chosen(&self) -> Option<Impact> {
        let flags =
            [(self.major, Impact::Major), (self.minor, Impact::Minor), (self.patch, Impact::Patch)];
        flags.into_iter().find_map(|(is_set, impact)| is_set.then_some(impact))
    }
}

#[derive(clap::Args)]
#[group(id = "moment")]
struct UnorderedMoments {
    /// As it was before turn N, the call 7.2, or the undo uN
    #[arg(long, value_name = "N")]
    before: Vec<Undone>,
    /// As it was after that
    #[arg(long, value_name = "N")]
    after: Vec<Undone>,
    /// As it was then: 1h, 14:30, yesterday, or a date and time
    #[arg(long, value_name = "WHEN")]
    at: Vec<When>,
}

/// Points on the timeline, in the order in which they were typed.
pub struct MomentFlags(pub Vec<Moment>);

impl clap::Args for MomentFlags {
    fn augment_args(command: Command) -> Command {
        UnorderedMoments::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for MomentFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let UnorderedMoments { before, after, at } = FromArgMatches::from_arg_matches(matches)?;
        let places = |flag| matches.indices_of(flag).into_iter().flatten();
        let before = before.into_iter().map(|named| match named {
            Undone::Work(work) => Moment::Before(work),
            Undone::ByUndo(id) => Moment::BeforeUndo(id),
        });
        let after = after.into_iter().map(|named| match named {
            Undone::Work(work) => Moment::After(work),
            Undone::ByUndo(id) => Moment::AfterUndo(id),
        });
        let mut moments = BTreeMap::from_iter(places("before").zip(before));
        moments.extend(places("after").zip(after));
        moments.extend(places("at").zip(at.into_iter().map(|when| Moment::At(when.end))));
        Ok(Self(moments.into_values().collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|moments| *self = moments)
    }
}

impl MomentFlags {
    /// The moment, for a command that takes at most one. `step` narrows a turn to one of its steps.
    pub fn chosen(&self, step: Option<u32>) -> Result<Option<Moment>> {
        Ok(Some(match (&self.0[..], step) {
            ([], _) => return Ok(None),
            ([_, _, ..], _) => {
                return Err(Error::usage("give only one of --before, --after and --at")
                    .hint("`ckpt diff` compares two"));
            }
            (&[moment], None) | (&[moment @ Moment::Before(_)], Some(1)) => moment,
            (&[Moment::Before(work)], Some(step)) => Moment::Step(work, step - 1),
            (&[Moment::After(work)], Some(step)) => Moment::Step(work, step),
            (_, Some(_)) => {
                return Err(Error::usage("only a turn has steps").hint("leave --step out"));
            }
        }))
    }
}

/// Takes up to `most` versions off the end of `paths`. The first argument is always a path.
pub fn split_versions(
    project: &Project,
    paths: &mut Vec<PathBuf>,
    most: usize,
) -> Result<Vec<Revision>> {
    let mut versions = Vec::new();
    while let [_, .., last] = paths.as_slice()
        && let Some(version) = last.to_str().and_then(|last| last.parse().ok())
    {
        versions.insert(0, version);
        paths.pop();
    }
    if versions.len() > most {
        return Err(Error::usage("too many versions").hint("a file of such a name is ./NAME"));
    }
    // Taken for a path, a mistyped version would leave the other files to go to their base.
    for (at, path) in paths.iter().enumerate() {
        let word = path.to_string_lossy();
        let number = word.trim_start_matches(['v', 'V']);
        let is_numeric =
            !number.is_empty() && number.chars().all(|c| c.is_ascii_digit() || c == '.');
        let is_copy = bucket::Version::of_copy(&word).is_some();
        let is_versionlike = is_numeric || is_copy || word == "absent" || word.starts_with("HEAD");
        if is_versionlike && !word.starts_with('.') && !bucket::knows(project, path) {
            let why = match word.parse::<Revision>() {
                Ok(_) if at == 0 => format!("name the file before the version {word}"),
                Ok(_) => format!("the version {word} must come after every path"),
                Err(_) => format!("`{word}` is neither a file nor a version such as v1.2.0"),
            };
            return Err(Error::usage(why).hint("`ckpt history FILE` lists a file's versions"));
        }
    }
    Ok(versions)
}
