use std::path::Path;

use serde::Serialize;

use super::gaps::{self, Gap};
use super::look::{self, TurnFilter};
use crate::bucket::{self, FileStatus};
use crate::error::{Error, Result};
use crate::project::Project;
use crate::turn::{Access, FindingInfo, TurnInfo, open};

/// Where a project stands.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The tracked files.
    pub files: Vec<FileStatus>,
    /// The newest turn, if there is one and no path was named.
    pub turn: Option<TurnInfo>,
    /// What hooks failed to record, if no path was named.
    pub(crate) gaps: Vec<Gap>,
    /// None if the turn store was not looked at.
    pub(crate) needs_human: Option<bool>,
    /// The open ones, if no path was named.
    pub(crate) findings: Vec<FindingInfo>,
    /// What could not be looked at.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

pub fn status(project: &Project, paths: &[impl AsRef<Path>]) -> Result<Status> {
    project.settings()?;
    let turns = paths.is_empty().then(|| turn_status(project));
    // The buckets must stay usable in a sandbox that cannot reach the turn store.
    let turns = turns.and_then(|it| it.inspect_err(|error| project.warn(error.to_string())).ok());
    let needs_human = turns.as_ref().map(|(_, findings)| !findings.is_empty());
    let (turn, findings) = turns.unwrap_or_default();
    let buckets = bucket::bucket_status(project, paths)?;
    let gaps = if paths.is_empty() { gaps::recent(project) } else { Vec::new() };
    let (files, errors) = (buckets.files, buckets.errors);
    Ok(Status { files, turn, gaps, needs_human, findings, errors })
}

/// The newest turn, and the open findings of all.
fn turn_status(project: &Project) -> Result<(Option<TurnInfo>, Vec<FindingInfo>)> {
    let Some(mut store) = open::if_any(project, Access::Rehearse)? else {
        return Ok(Default::default());
    };
    // What keeps a project from being captured is often what the finding is about.
    let newest =
        look::list_turns(&mut store, &TurnFilter { most: Some(1), ..TurnFilter::default() });
    let newest = newest.inspect_err(|error| project.warn(error.to_string()));
    Ok((newest.unwrap_or_default().pop(), store.timeline.open_findings().collect()))
}
