//! How a unit could go back, as plain data. It does not say whether it will: the planner decides that.

use std::io;

use crate::diff::Clash;
use crate::disk::RelPath;
use crate::project::guard::Skip;
use crate::tree::{Area, Id, Overlay, State, View};
use crate::turn::model::Rename;

/// One unit, as it has been found.
#[derive(Clone, Debug)]
pub struct Case {
    pub root: RelPath,
    /// The other paths that it stands for, if they are not below its root.
    pub parts: Vec<RelPath>,
    pub area: Area,
    pub way: Way,
}

#[derive(Clone, Debug)]
pub enum Way {
    /// It is as it should be.
    Arrived,
    /// What it should be, or what it is now, is not stored.
    NeverHeld(Skip),
    Open(Box<Route>),
}

#[derive(Clone, Debug, Default)]
pub struct Route {
    /// What each path is to become. Where that [`needs_full`] and does not have it, nothing has been read,
    /// and this is empty.
    pub writes: Overlay,
    pub rename: Option<Rename>,
    /// It replaces no content: it brings back what is missing, or a mode.
    pub is_refill: bool,
    /// What the turns did to it.
    pub deed: Deed,
    /// Why the writes would cost someone's work.
    pub obstacle: Option<String>,
    /// The lines that the obstacle is about, if it is an edit to a text.
    pub dispute: Option<Dispute>,
    /// The writes drop what a formatter has done since.
    pub drops_formatting: bool,
    /// Why they must not be made, even by force: another program would be left with files that it cannot use.
    pub bar: Option<String>,
    /// What is written in spite of an obstacle, because it replaces nothing and helps to recover by hand.
    pub additions: Overlay,
    /// The source changed with it, and makes no sense without it.
    pub binds_source: bool,
    /// It was moved here from this path, and goes only if that comes back.
    pub came_from: Option<RelPath>,
}

/// Lines that are to go back, and that were edited since.
#[derive(Clone, Debug)]
pub struct Dispute {
    pub contests: Vec<Contest>,
    /// The file with all else gone back, and both sides of each clash between markers.
    pub marked: Option<State>,
    /// The same with each clash as it is now, unless that is the file as it is.
    pub clean: Option<State>,
}

/// One clash, with the contents that it is between.
#[derive(Clone, Debug)]
pub struct Contest {
    /// Before the change, if the file existed.
    pub before: Option<Id>,
    pub after: Id,
    pub now: Id,
    pub clash: Clash,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Deed {
    pub summary: String,
    /// Whether it is more than an addition.
    pub is_loss: bool,
    /// Nobody needs to hear that it stays.
    pub is_routine: bool,
}

impl Deed {
    pub fn new(summary: impl Into<String>, is_loss: bool) -> Self {
        Self { summary: summary.into(), is_loss, is_routine: false }
    }
}

impl Case {
    pub fn new(root: &RelPath, area: Area, way: impl Into<Way>) -> Self {
        Self { root: root.clone(), parts: Vec::new(), area, way: way.into() }
    }

    /// For version control's folder `root`, which is missing. What was never held of it is named.
    pub fn bringing_back(then: View, root: &RelPath) -> io::Result<Vec<Self>> {
        let (held, lacking): (Overlay, Overlay) =
            then.all_in(root)?.into_iter().partition(|(_, state)| state.skip().is_none());
        let never_held = lacking.values().filter_map(State::skip).next_back().map(Way::NeverHeld);
        let deed = Deed::new("removed", true);
        let route = Route { is_refill: !root.is_outside(), deed, ..Route::refill(held) };
        Ok([route.into()]
            .into_iter()
            .chain(never_held)
            .map(|way: Way| Self::new(root, Area::Git, way))
            .collect())
    }
}

impl From<Route> for Way {
    fn from(route: Route) -> Self {
        Self::Open(Box::new(route))
    }
}

impl Route {
    pub fn refill(writes: Overlay) -> Self {
        Self { writes, is_refill: true, ..Self::default() }
    }

    /// For a folder that is to go with all that `now` has in it.
    pub fn removal(now: View, folder: &RelPath) -> io::Result<Result<Overlay, Skip>> {
        let all = now.all_in(folder)?;
        let never_held = all.values().find_map(State::skip);
        Ok(never_held
            .map_or_else(|| Ok(all.into_keys().map(|path| (path, State::Absent)).collect()), Err))
    }

    /// For what `--full` would take back from `after` to `before`.
    pub fn unexamined(before: &State, after: &State) -> Way {
        let (summary, is_loss) = match (before, after) {
            (State::Skipped { why, .. }, _) => return Way::NeverHeld(*why),
            (State::Absent, _) => ("added", false),
            (_, State::Absent) => ("removed", true),
            _ => ("changed", true),
        };
        Self { deed: Deed::new(summary, is_loss), ..Self::default() }.into()
    }
}

/// Without `--full`, source goes back, and whatever else is missing from the project comes back.
pub fn needs_full(area: Area, is_refill: bool) -> bool {
    area == Area::Outside || area != Area::Source && !is_refill
}
