use super::ui::Ui;
use crate::error::Result;
use crate::ops::VerifyOptions;
use crate::project::Project;
use crate::text::count;

/// Check everything that is stored
///
/// Names each missing or altered copy, each manifest that cannot be read, each damaged part of the
/// turn store and each turn that cannot be restored, and exits with 1 if there is any.
#[derive(clap::Args)]
pub struct Args {
    /// Rebuild broken manifests from the copies, and keep what is intact of a damaged turn store
    #[arg(long)]
    repair: bool,
}

impl Args {
    pub fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        let found = project.verify(&VerifyOptions { repair: self.repair })?;
        ui.json(&found);
        for path in &found.repaired {
            let history = project.command_on("history", path, "");
            ui.line(format!("{path} manifest rebuilt; check its base with `{history}`"));
        }
        for fault in &found.mended {
            ui.line(format!("turn store repaired: {fault}"));
        }
        let mut checked =
            format!("{} in {}", count(found.copies, "copy"), count(found.buckets, "bucket"));
        if found.unchecked > 0 {
            checked += &format!(" ({} with no checksum)", found.unchecked);
        }
        if found.turns > 0 {
            checked += &format!(", {}", count(found.turns, "turn"));
        }
        match found.errors.len() {
            0 => ui.line(format!("{checked}: ok")),
            problems => ui.line(format!("{checked}: {}", count(problems, "problem"))),
        }
        ui.fail(found.errors);
        Ok(())
    }
}
