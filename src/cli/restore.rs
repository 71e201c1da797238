use std::path::PathBuf;
use std::time::Duration;

use super::going_back::Flags;
use super::ui::Ui;
use crate::bucket::{self, Version};
use crate::error::{Error, Result};
use crate::project::{Project, units};
use crate::text::shell_word;
use crate::turn::Moment;

/// Put files back exactly as a checkpoint holds them
///
/// Nothing is merged and nothing is removed. With only paths, each comes from the newest checkpoint
/// in which it exists and differs from now. `--missing` brings back what was deleted and overwrites
/// nothing; with `--root`, it recreates a project folder that is gone.
#[derive(clap::Args)]
pub struct Args {
    /// Files or folders [default: all]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// As they were before turn N, or before the undo uN
    #[arg(long, value_name = "N", group = "moment")]
    before: Option<String>,
    /// As they were after turn N, or after the undo uN
    #[arg(long, value_name = "N", group = "moment")]
    after: Option<String>,
    /// As they were at step K of that turn; with --before, when that step began
    #[arg(long, value_name = "K", requires = "moment", value_parser = clap::value_parser!(u32).range(1..))]
    step: Option<u32>,
    /// The paths of the latest deletion, whoever made it, as they last were
    #[arg(long, conflicts_with_all = ["moment", "step", "force"])]
    pub missing: bool,
    /// With --missing: all that was deleted in this time, such as 30m, 2h or 3d
    #[arg(long, value_name = "TIME", requires = "missing", conflicts_with = "moment", value_parser = units::time_limit)]
    since: Option<Duration>,
    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        if self.missing {
            return self.flags.run("restore", self.paths, project, ui, |options, _| {
                project.restore_missing(self.since, options)
            });
        }
        if let [_, .., last] = self.paths.as_slice()
            && last.to_string_lossy().parse::<Version>().is_ok()
            && !bucket::knows(project, last)
        {
            let words: Vec<_> =
                self.paths.iter().map(|it| shell_word(it.as_os_str().as_encoded_bytes())).collect();
            return Err(Error::usage("restore works on turns; versions belong to rollback").hint(
                format!("try: {}", project.command(&format!("rollback {}", words.join(" ")))),
            ));
        }
        let moment = self.moment()?;
        self.flags
            .run("restore", self.paths, project, ui, |options, _| project.restore(moment, options))
    }

    fn moment(&self) -> Result<Option<Moment>> {
        let Some(word) = self.before.as_ref().or(self.after.as_ref()) else { return Ok(None) };
        let undo = word.strip_prefix(['u', 'U']).and_then(|number| number.parse().ok());
        Ok(Some(match (undo, self.step, self.before.is_some()) {
            (Some(_), Some(_), _) => {
                return Err(Error::usage("only a turn has steps").hint("leave --step out"));
            }
            (Some(id), None, true) => Moment::BeforeUndo(id),
            (Some(id), None, false) => Moment::AfterUndo(id),
            (None, None | Some(1), true) => Moment::Before(word.parse()?),
            (None, None, false) => Moment::After(word.parse()?),
            (None, Some(step), is_before) => {
                Moment::Step(word.parse()?, step - u32::from(is_before))
            }
        }))
    }
}
