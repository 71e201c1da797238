//! Deciding what becomes of each unit. Nothing is read or written here.

use std::collections::{BTreeMap, BTreeSet};

use crate::disk::RelPath;
use crate::project::guard::Skip;
use crate::project::is_reserved_data;
use crate::tree::{Area, Delta, Overlay, State};
use crate::turn::model::{OutcomeKind, Rename};
use crate::turn::unit::{Case, Deed, Dispute, Route, Way, needs_full};

/// What was asked for.
#[derive(Default)]
pub struct Rules {
    pub is_full: bool,
    pub is_forced: bool,
    /// A text that is in conflict is written with markers.
    pub marks: bool,
    /// At or below these, the lines of such a text that are not in conflict go back.
    pub clean_of: Vec<RelPath>,
    /// Only what is at or below these.
    pub selected: Vec<RelPath>,
    /// The mount points that the changes were made under, and that are gone.
    pub unmounted: Vec<RelPath>,
}

impl Rules {
    /// For a command that has chosen its units itself.
    pub fn for_all(is_forced: bool) -> Self {
        Self { is_full: true, is_forced, selected: vec![RelPath::ROOT], ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// It is written, or was back already.
    Written,
    NeverHeld(Skip),
    NeedsFull(Area, Deed),
    /// Only some of its hunks are written.
    Partial,
    /// It could have gone back, and was not asked for.
    Kept,
    Conflict(String),
    /// It is in conflict, and is written with markers.
    Marked,
    /// It is in conflict, and only its other lines go back.
    CleanPart(String),
}

impl Outcome {
    fn kind(&self) -> OutcomeKind {
        match self {
            Self::Written | Self::Marked => OutcomeKind::Written,
            Self::NeverHeld(_) => OutcomeKind::NeverHeld,
            Self::NeedsFull(..) => OutcomeKind::NeedsFull,
            Self::Partial | Self::CleanPart(_) => OutcomeKind::Partial,
            Self::Kept => OutcomeKind::Kept,
            Self::Conflict(_) => OutcomeKind::Conflict,
        }
    }
}

#[derive(Default)]
pub struct Plan {
    pub writes: Overlay,
    pub renames: Vec<Rename>,
    /// Those of the writes that go to the data area, or to the git folder outside.
    pub data: BTreeSet<RelPath>,
    /// By each unit's root. One has several where only a part of it can go back.
    pub outcomes: BTreeMap<RelPath, Vec<Outcome>>,
    /// The roots of the units whose conflict no force lifts.
    pub barred: BTreeSet<RelPath>,
    pub disputes: BTreeMap<RelPath, Dispute>,
    /// The files that lose what a formatter has done since.
    pub reformatted: Vec<RelPath>,
    /// The root of each part that is not below it.
    roots: BTreeMap<RelPath, RelPath>,
}

pub fn plan(mut cases: Vec<Case>, rules: &Rules) -> Plan {
    cases.sort_by_key(|case| matches!(&case.way, Way::Open(route) if route.came_from.is_some()));
    let (mut plan, has_source) =
        (Plan::default(), cases.iter().any(|case| case.area == Area::Source));
    for case in cases {
        let is_selected = is_selected(&case, rules);
        let Case { root, parts, area, way } = case;
        plan.roots.extend(parts.into_iter().map(|part| (part, root.clone())));
        let route = match way {
            Way::NeverHeld(why) if is_selected => {
                plan.note(&root, Outcome::NeverHeld(why));
                continue;
            }
            Way::Arrived | Way::NeverHeld(_) => {
                plan.note(&root, Outcome::Written);
                continue;
            }
            Way::Open(route) => *route,
        };
        let outcome =
            match route.came_from.as_ref().and_then(|origin| plan.hindrance_at(origin, area)) {
                _ if !is_selected => Outcome::Kept,
                Some(hindrance) => hindrance,
                None => decide(&root, area, &route, rules),
            };
        if matches!(outcome, Outcome::NeedsFull(..))
            && route.binds_source
            && has_source
            && !rules.is_forced
        {
            let why = "the turn checked out another commit, which only --full takes back";
            plan.note(&root, Outcome::Conflict(why.into()));
        }
        let Route { writes, rename, additions, bar, dispute, drops_formatting, .. } = route;
        let partly = |pick: fn(&Dispute) -> &Option<State>| {
            Some((root.clone(), pick(dispute.as_ref()?).clone()?))
        };
        match outcome {
            Outcome::Conflict(_) if bar.is_some() => plan.barred.extend([root.clone()]),
            Outcome::Written => {
                plan.write(&root, area, additions.into_iter().chain(writes));
                plan.renames.extend(rename);
            }
            Outcome::Conflict(_) => plan.write(&root, area, additions),
            Outcome::Marked => plan.write(&root, area, partly(|dispute| &dispute.marked)),
            Outcome::CleanPart(_) => plan.write(&root, area, partly(|dispute| &dispute.clean)),
            _ => {}
        }
        if drops_formatting && matches!(outcome, Outcome::Written | Outcome::Marked) {
            plan.reformatted.push(root.clone());
        }
        plan.disputes.extend(dispute.map(|dispute| (root.clone(), dispute)));
        plan.note(&root, outcome);
    }
    plan
}

fn decide(root: &RelPath, area: Area, route: &Route, rules: &Rules) -> Outcome {
    let unmounted = rules.unmounted.iter().find(|point| root.is_within(point));
    let gone =
        unmounted.map(|point| format!("a volume was mounted at {point} then, and is not now"));
    match gone.or_else(|| route.obstacle.clone()) {
        _ if !rules.is_full && needs_full(area, route.is_refill) => {
            Outcome::NeedsFull(area, route.deed.clone())
        }
        _ if let Some(why) = &route.bar => Outcome::Conflict(why.clone()),
        Some(why) if !rules.is_forced => {
            match route.dispute.as_ref().filter(|_| unmounted.is_none()) {
                Some(Dispute { marked: Some(_), .. }) if rules.marks => Outcome::Marked,
                Some(Dispute { clean: Some(_), .. }) if root.is_within_any(&rules.clean_of) => {
                    Outcome::CleanPart(why)
                }
                _ => Outcome::Conflict(why),
            }
        }
        _ => Outcome::Written,
    }
}

/// Naming any part of a unit names all of it, and a folder that was made for what is named goes with that.
fn is_selected(case: &Case, rules: &Rules) -> bool {
    let is_removal = matches!(&case.way, Way::Open(route)
        if route.obstacle.is_none() && route.writes.get(&case.root) == Some(&State::Absent));
    let goes_with_content = is_removal || case.area == Area::Git;
    rules.selected.iter().any(|selected| {
        case.parts.iter().chain([&case.root]).any(|path| path.is_within(selected))
            || goes_with_content && selected.is_within(&case.root)
    })
}

impl Plan {
    /// For source that goes back whoever changed it.
    pub fn writing(writes: Overlay) -> Self {
        Self { writes, ..Self::default() }
    }

    fn write(
        &mut self,
        root: &RelPath,
        area: Area,
        writes: impl IntoIterator<Item = (RelPath, State)>,
    ) {
        for (path, state) in writes {
            match area {
                Area::Source | Area::Outside | Area::Server => {}
                // The folders that these need are made as any others are.
                Area::Buckets | Area::Git => self.data.extend(
                    path.ancestors()
                        .filter(|folder| folder.is_within(root) || is_reserved_data(folder))
                        .chain([path.clone()]),
                ),
                _ => drop(self.data.insert(path.clone())),
            }
            self.writes.insert(path, state);
        }
    }

    /// What becomes of a file in `area` that came from `origin`, unless that comes back.
    fn hindrance_at(&self, origin: &RelPath, area: Area) -> Option<Outcome> {
        let outcome = self
            .outcomes_at(origin, origin)
            .into_iter()
            .find(|outcome| **outcome != Outcome::Written)?;
        Some(match outcome {
            Outcome::NeedsFull(..) => {
                Outcome::NeedsFull(area, Deed::new(format!("moved here from {origin}"), false))
            }
            _ => Outcome::Conflict(format!(
                "it was moved here from {origin}, which does not come back"
            )),
        })
    }

    fn note(&mut self, root: &RelPath, outcome: Outcome) {
        let outcomes = self.outcomes.entry(root.clone()).or_default();
        if !outcomes.contains(&outcome) {
            outcomes.push(outcome);
        }
    }

    /// Takes back the decision to write `path`.
    pub fn leave(&mut self, path: &RelPath, outcome: Outcome) {
        self.writes.remove(path);
        self.note(path, outcome);
    }

    /// Leaves a folder that is not empty. What becomes of it then follows from what is in it.
    pub fn leave_folder(&mut self, folder: &RelPath) {
        self.writes.remove(folder);
        self.outcomes.remove(folder);
    }

    /// Makes a folder for what is written into it, whether or not that was asked for.
    pub fn provide_folder(&mut self, folder: RelPath, state: State) {
        if self.outcomes.get(&folder).is_some_and(|outcomes| outcomes[..] == [Outcome::Kept]) {
            self.outcomes.insert(folder.clone(), vec![Outcome::Written]);
        }
        self.writes.insert(folder, state);
    }

    pub fn is_marked(&self, path: &RelPath) -> bool {
        self.outcomes.get(path).is_some_and(|outcomes| outcomes[..] == [Outcome::Marked])
    }

    pub fn is_idle(&self) -> bool {
        self.writes.is_empty() && self.renames.is_empty()
    }

    pub fn each_outcome(&self) -> impl Iterator<Item = (&RelPath, &Outcome)> {
        self.outcomes.iter().flat_map(|(root, all)| all.iter().map(move |outcome| (root, outcome)))
    }

    /// What becomes of a change in `area` to the unit `root`. One that the plan says nothing of has been
    /// cancelled by a later change.
    pub fn outcome_for(
        &self,
        Delta { path, before, after }: &Delta,
        root: &RelPath,
        area: Area,
    ) -> OutcomeKind {
        let mut kinds: Vec<_> =
            self.outcomes_at(path, root).into_iter().map(Outcome::kind).collect();
        // A file may go back as source, and stay as data.
        if area == Area::Source
            && !before.is_folder()
            && !after.is_folder()
            && kinds.contains(&OutcomeKind::Written)
        {
            kinds.retain(|&kind| kind != OutcomeKind::NeedsFull);
        }
        kinds.into_iter().max().unwrap_or(OutcomeKind::Written)
    }

    /// A part goes by its unit, and a folder that is no case of its own by what is in it.
    fn outcomes_at<'p>(&'p self, path: &RelPath, root: &RelPath) -> Vec<&'p Outcome> {
        let of_part = |part: &RelPath| self.outcomes.get(self.roots.get(part)?);
        let mut found: Vec<_> =
            [self.outcomes.get(path), of_part(path)].into_iter().flatten().flatten().collect();
        if found.is_empty() {
            found.extend([self.outcomes.get(root), of_part(root)].into_iter().flatten().flatten());
        }
        if found.is_empty() {
            let from_here = self
                .outcomes
                .range(path..)
                .take_while(|(other, _)| other.as_bytes().starts_with(path.as_bytes()));
            found.extend(
                from_here.filter(|(other, _)| other.is_within(path)).flat_map(|(_, all)| all),
            );
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANYTHING: State = State::Folder { mode: 0o644 };

    fn path(text: &str) -> RelPath {
        RelPath::ROOT.join(text)
    }

    fn route(root: &str) -> Route {
        Route { writes: [(path(root), ANYTHING)].into(), ..Route::default() }
    }

    /// `flags` has any of `full`, `force`, `merge`, `clean=PATH`, `only=PATH` and `unmounted=PATH`.
    fn rules(flags: &str) -> Rules {
        let value = |name| flags.split(' ').find_map(|flag| flag.strip_prefix(name)).map(path);
        Rules {
            is_full: flags.contains("full"),
            is_forced: flags.contains("force"),
            marks: flags.contains("merge"),
            clean_of: value("clean=").into_iter().collect(),
            selected: vec![value("only=").unwrap_or(RelPath::ROOT)],
            unmounted: value("unmounted=").into_iter().collect(),
        }
    }

    /// Each outcome by its first word, and then the paths that are written.
    fn told(plan: &Plan) -> String {
        let word = |(_, outcome)| format!("{outcome:?}").split('(').next().map(String::from);
        let words =
            plan.each_outcome().filter_map(word).chain(plan.writes.keys().map(RelPath::to_string));
        words.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_unit_has_the_outcome_that_the_manual_gives_it() {
        use Area::{Data, Git, IgnoredData, Outside, Source};
        let plain = || Way::from(route("d/f"));
        let refill = || Way::from(Route { is_refill: true, ..route("d/f") });
        let blocked = || Route { obstacle: Some("changed".into()), ..route("d/f") };
        let with_objects =
            || Route { additions: [(path("d/f/object"), ANYTHING)].into(), ..blocked() };
        let removal =
            || Route { writes: [(path("d/f"), State::Absent)].into(), ..Route::default() };
        let disputed = |clean: Option<State>| {
            let dispute = Dispute { contests: Vec::new(), marked: Some(ANYTHING), clean };
            Way::from(Route { dispute: Some(dispute), ..blocked() })
        };
        #[rustfmt::skip]
        let table = [
            (Source, plain(), "", "Written d/f"),
            (Source, Way::Arrived, "", "Written"),
            (Source, Way::NeverHeld(Skip::Purged), "force", "NeverHeld"),
            (Source, blocked().into(), "full", "Conflict"),
            (Source, blocked().into(), "force", "Written d/f"),
            // A text in conflict.
            (Source, disputed(Some(ANYTHING)), "", "Conflict"),
            (Source, disputed(None), "merge", "Marked d/f"),
            (Source, disputed(None), "merge unmounted=d", "Conflict"),
            (Source, blocked().into(), "merge", "Conflict"),
            (Source, disputed(Some(ANYTHING)), "clean=d", "CleanPart d/f"),
            (Source, disputed(Some(ANYTHING)), "clean=other", "Conflict"),
            (Source, disputed(None), "clean=d", "Conflict"),
            // What only --full writes.
            (Data, plain(), "force", "NeedsFull"),
            (IgnoredData, plain(), "", "NeedsFull"),
            (IgnoredData, plain(), "full", "Written d/f"),
            (IgnoredData, refill(), "", "Written d/f"),
            (Git, refill(), "", "Written d/f"),
            (Outside, refill(), "", "NeedsFull"),
            (Outside, refill(), "full", "Written d/f"),
            (Git, with_objects().into(), "", "NeedsFull"),
            (Git, with_objects().into(), "full", "Conflict d/f/object"),
            (Git, with_objects().into(), "full force", "Written d/f d/f/object"),
            // Naming paths.
            (Source, plain(), "only=d", "Written d/f"),
            (Source, plain(), "only=other", "Kept"),
            (Source, blocked().into(), "only=other", "Kept"),
            (Data, plain(), "only=other", "Kept"),
            (Source, Way::NeverHeld(Skip::Purged), "only=other", "Written"),
            (Source, plain(), "only=d/f/inside", "Kept"),
            (Source, removal().into(), "only=d/f/inside", "Written d/f"),
            (Git, plain(), "full only=d/f/refs", "Written d/f"),
            (Source, plain(), "only=d/f-wal", "Written d/f"),
            // A volume that is gone.
            (Source, plain(), "unmounted=d", "Conflict"),
            (Source, plain(), "unmounted=d force", "Written d/f"),
            (Source, plain(), "unmounted=other", "Written d/f"),
        ];
        for (area, way, flags, expected) in table {
            let case = Case { parts: vec![path("d/f-wal")], ..Case::new(&path("d/f"), area, way) };
            assert_eq!(
                told(&plan(vec![case.clone()], &rules(flags))),
                expected,
                "{case:?} with `{flags}`"
            );
        }
    }

    #[test]
    fn source_that_came_with_a_checkout_does_not_go_back_without_it() {
        let git =
            Case::new(&path(".git"), Area::Git, Route { binds_source: true, ..route(".git") });
        let source = Case::new(&path("a"), Area::Source, route("a"));
        for (cases, flags, expected) in [
            (vec![git.clone()], "", "NeedsFull"),
            (vec![git.clone(), source.clone()], "", "Conflict NeedsFull Written a"),
            (vec![git.clone(), source.clone()], "force", "NeedsFull Written a"),
            (vec![git, source], "full", "Written Written .git a"),
        ] {
            assert_eq!(told(&plan(cases, &rules(flags))), expected, "{flags}");
        }
    }

    #[test]
    fn a_file_that_was_moved_in_goes_only_if_its_origin_comes_back() {
        let origin = path("home/f").marked_outside();
        let arrival = Case::new(
            &path("f"),
            Area::Source,
            Route { came_from: Some(origin.clone()), ..route("f") },
        );
        let refill = || Route::refill([(origin.clone(), ANYTHING)].into());
        for (way, flags, expected) in [
            (refill().into(), "force", "NeedsFull NeedsFull"),
            (refill().into(), "full", "Written Written /home/f f"),
            (refill().into(), "full only=f", "Kept Conflict"),
            (
                Route { obstacle: Some("taken".into()), ..refill() }.into(),
                "full",
                "Conflict Conflict",
            ),
            (Way::NeverHeld(Skip::OverBudget), "full force", "NeverHeld Conflict"),
            (Way::Arrived, "", "Written Written f"),
        ] {
            let cases = vec![arrival.clone(), Case::new(&origin, Area::Outside, way)];
            assert_eq!(told(&plan(cases, &rules(flags))), expected, "{flags}");
        }
    }

    #[test]
    fn a_part_goes_by_its_unit_and_a_folder_by_what_is_in_it() {
        let database = Case {
            parts: vec![path("d/db-wal")],
            ..Case::new(&path("d/db"), Area::Data, route("d/db"))
        };
        let plan = plan(
            vec![database, Case::new(&path("d.txt"), Area::Source, route("d.txt"))],
            &rules(""),
        );
        for (changed, needs_full) in
            [("d/db-wal", true), ("d", true), ("d.txt", false), ("other", false)]
        {
            let delta = Delta { path: path(changed), before: State::Absent, after: ANYTHING };
            let outcome = plan.outcome_for(&delta, &path(changed), Area::Data);
            assert_eq!(outcome == OutcomeKind::NeedsFull, needs_full, "{changed}");
        }
    }
}
