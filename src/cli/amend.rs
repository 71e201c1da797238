use std::path::PathBuf;

use super::arguments::ImpactFlags;
use super::guess;
use super::ui::Ui;
use crate::bucket::{AmendOptions, Amended};
use crate::error::{Error, Result};
use crate::project::Project;

/// Relabel a file's newest snap, now that the edit is known
///
/// The version is worked out again from the one before it, and the log gets a new row.
#[derive(clap::Args)]
pub struct Args {
    /// The file
    file: PathBuf,
    /// Accepted only to answer a guess at the flags.
    #[arg(hide = true)]
    strays: Vec<PathBuf>,
    #[command(flatten)]
    impact: ImpactFlags,
    /// Take the impact, and a summary if there is none, from `diff --semantic`
    #[arg(long, conflicts_with_all = ["major", "minor", "patch"])]
    auto: bool,
    /// What the edit was for
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true, alias = "summary")]
    message: Option<String>,
}

impl Args {
    pub fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        if !self.strays.is_empty() {
            return Err(self.refuse_strays(project));
        }
        let options =
            AmendOptions { impact: self.impact.chosen(), summary: self.message, auto: self.auto };
        if options.impact.is_none() && options.summary.is_none() && !options.auto {
            return Err(Error::usage("nothing to amend")
                .hint("add --auto, --major, --minor, --patch or -m TEXT"));
        }
        let amended = project.amend(&self.file, &options)?;
        ui.json(&amended);
        let Amended { path, changed, version, impact, .. } = amended;
        ui.line(format!("{path} {} {version} {impact}", if changed { "now" } else { "already" }));
        Ok(())
    }

    fn refuse_strays(self, project: &Project) -> Error {
        let arguments = [vec![self.file], self.strays].concat();
        let hint = match guess::as_flags(project, &arguments, |_| self.message.is_none()) {
            Some((_, mut words)) => {
                words.extend(guess::label_flags(self.impact.chosen(), self.message.as_deref()));
                words.extend(self.auto.then(|| "--auto".to_owned()));
                format!("try: {}", project.command(&format!("amend {}", words.join(" "))))
            }
            None => "run it once for each file".to_owned(),
        };
        Error::usage("amend takes one file, so nothing was changed").hint(hint)
    }
}
