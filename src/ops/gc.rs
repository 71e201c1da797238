use crate::bucket;
use crate::error::Result;
use crate::project::Project;
use crate::turn::{Access, GcOptions, GcReport, open, upkeep};

pub fn gc(project: &Project, options: &GcOptions) -> Result<GcReport> {
    let mut report = upkeep::gc(project, open::if_any(project, Access::Write), options)?;
    match expire_buckets(project) {
        Ok(freed) => report.bytes_freed += freed,
        Err(error) => report.errors.push(error),
    }
    Ok(report)
}

/// Broken settings expire nothing.
pub(super) fn expire_buckets(project: &Project) -> Result<u64> {
    let Ok(settings) = project.settings() else { return Ok(0) };
    bucket::expire_journal_buckets(project, settings.turns.max_age.0)
}
