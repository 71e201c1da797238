//! Arguments that several commands share.

use std::path::PathBuf;

use crate::bucket::{self, Revision};
use crate::diff::Impact;
use crate::error::{Error, Result};
use crate::project::Project;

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
        let is_copy = crate::bucket::Version::of_copy(&word).is_some();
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
