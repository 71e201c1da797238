//! When each change was made, as far as the file system tells.

use super::ownership::{CLOCK_SLACK, When};
use crate::disk::{Dir, Kind};
use crate::tree::{Delta, State};

/// A time for each of `deltas`. No call that could have made one began before `since`.
pub fn date(root: &Dir, deltas: &[Delta], since: i64) -> Vec<When> {
    let mut times: Vec<_> = deltas.iter().map(|delta| when(root, delta, since)).collect();
    let writes = times.iter().filter(|when| matches!(when, When::At(_)));
    let last_write = writes.filter_map(|when| when.latest()).max();
    for when in &mut times {
        if let When::NoLaterThan(time) = *when
            && last_write < Some(time.saturating_sub(CLOCK_SLACK))
        {
            *when = When::ProbablyAt(time);
        }
    }
    times
}

/// When `delta` happened, by ctimes, which nobody can set back. What is moved here inside a folder
/// keeps its own times, which may be from before `since`, and came when that folder did.
fn when(root: &Dir, delta: &Delta, since: i64) -> When {
    let (mut nearest, mut moved) = (None, None);
    for path in delta.path.ancestors().chain([delta.path.clone()]) {
        let Ok(Some(stat)) = root.stat_path(&path) else { break };
        if stat.ctime.saturating_add(CLOCK_SLACK) >= since {
            nearest = Some(stat.ctime);
            // A change in a folder moves both of its times, and a rename only its ctime.
            if stat.kind == Kind::Folder && stat.ctime > stat.mtime && !path.is_root() {
                moved = moved.max(nearest);
            }
        }
    }
    match nearest.max(moved) {
        None => When::Unknown,
        Some(time) if delta.after == State::Absent => When::NoLaterThan(time),
        Some(time) => When::At(time),
    }
}
