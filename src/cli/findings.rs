use serde_json::json;

use super::ui::Ui;
use crate::error::Result;
use crate::ops::look;
use crate::project::Project;
use crate::turn::{FindingInfo, audit};

/// How many findings `status` and `run` list. `findings` lists them all.
const MOST_SHOWN: usize = 20;

/// List what audits found and nobody has acknowledged
///
/// Exits with 5 if there is anything.
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, project: &Project, ui: &mut Ui) -> Result<()> {
        let findings = look::open_findings(project)?;
        ui.json(&json!({ "findings": findings }));
        findings.iter().for_each(|finding| ui.line(finding));
        if !findings.is_empty() {
            return Err(audit::needs_human(project, findings.len()));
        }
        ui.line("no findings");
        Ok(())
    }
}

pub fn print_some(ui: &mut Ui, findings: &[FindingInfo]) {
    findings.iter().take(MOST_SHOWN).for_each(|finding| ui.line(format!("finding: {finding}")));
    if findings.len() > MOST_SHOWN {
        ui.line(format!("and {} more", findings.len() - MOST_SHOWN));
    }
}
