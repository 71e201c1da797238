//! A command that destroys what ckpt cannot save waits for a person.

use std::path::{Path, PathBuf};

use crate::disk::real_home;
use crate::ops::hooked::{self, Capacity};
use crate::project::{Project, leads_to, notes, stores};
use crate::server::without_passwords;
use crate::shell::{
    Aim, Effect, Harm, OutOfSight, Reach, Target, is_top_of_drive, is_windows_home,
};
use crate::sys;
use crate::text::{digest, printable, size, some_of};
use crate::tree::outside::first_too_large;
use crate::turn::record::hook_allowance;

/// Why a command is to be held, in a session at home in `project`. What it would destroy there is added to `reach`,
/// even if holding is turned off.
pub fn reason(reach: &mut Reach, project: &Project) -> Option<String> {
    let goes = |target: &&Target| matches!(target.effect, Effect::Delete | Effect::Empty);
    let doomed: Vec<_> = reach.targets.iter().filter(goes).collect();
    let at_stake = &reach.at_stake;
    if doomed.is_empty()
        && at_stake.is_empty()
        && reach.beyond.iter().all(|deed| deed.harm == Harm::Changes)
    {
        return None;
    }
    let deleted = doomed.iter().filter(|target| target.effect == Effect::Delete);
    let going: Vec<_> =
        deleted.map(|target| &*target.path).chain(at_stake.iter().map(|path| &**path)).collect();
    let capacity = hooked::capacity(project, &going);
    let loss = loss_among(&doomed, at_stake, project.root(), &capacity);
    for deed in
        reach.beyond.iter_mut().filter(|deed| deed.harm == Harm::InFile && capacity.budget == 0)
    {
        deed.harm = Harm::Destroys;
    }
    let reason = match loss {
        Some(loss) => {
            reach.beyond.push(OutOfSight {
                what: "delete what could not be saved",
                harm: Harm::Destroys,
                typed: String::new(),
                aim: Aim::Unknown,
            });
            format!("this would {loss}")
        }
        None => {
            let destroying = || reach.beyond.iter().filter(|deed| deed.harm == Harm::Destroys);
            let is_at_database = destroying().any(|deed| !matches!(deed.aim, Aim::Unknown));
            let (named, saved) = is_at_database
                .then(|| hooked::save_databases(project))
                .flatten()
                .unwrap_or_default();
            let is_saved = |deed: &OutOfSight| {
                deed.aim
                    .among(&named)
                    .is_some_and(|names| names.iter().all(|name| saved.contains(name)))
            };
            let OutOfSight { what, typed, aim, .. } = destroying().find(|deed| !is_saved(deed))?;
            let unsaved = aim
                .among(&named)
                .map(|names| format!(", and {} is not saved as it is now", some_of(names)));
            format!(
                "`{}` would {what}{}",
                without_passwords(typed, &named),
                unsaved.unwrap_or_default()
            )
        }
    };
    capacity.may_hold.then(|| format!("ckpt: {}. No undo can bring that back.", printable(&reason)))
}

/// All paths have their symlinks resolved.
fn loss_among(
    doomed: &[&Target],
    at_stake: &[PathBuf],
    root: &Path,
    capacity: &Capacity,
) -> Option<String> {
    let (home, store) = (real_home(), stores::folder_for(root).and_then(|store| leads_to(&store)));
    let worded = |path: &Path, effect, what: &str| {
        format!(
            "{} {}, {what}",
            if effect == Effect::Empty { "empty" } else { "delete" },
            path.display()
        )
    };
    for Target { path, effect } in doomed {
        // The entries of a folder that is emptied are targets too, and hidden ones may be spared.
        let takes =
            |kept: &Path| kept == path || *effect == Effect::Delete && kept.starts_with(path);
        let what = match () {
            () if home.as_ref() == Some(path) || is_windows_home(path) => "the home folder",
            () if is_top_of_drive(path) && path != root => "a whole drive",
            () if home.as_deref().is_some_and(takes) => "a folder above the home folder",
            () if root.ancestors().skip(1).any(takes) => "a folder above the project",
            () if store.as_deref().is_some_and(|store| takes(store) || path.starts_with(store)) => {
                "where the project's turns are kept"
            }
            () => continue,
        };
        return Some(worded(path, *effect, what));
    }
    let outside = || {
        doomed
            .iter()
            .filter(|target| target.effect == Effect::Delete && !target.path.starts_with(root))
            .map(|target| &*target.path)
    };
    // In a folder outside, it is not known which files would go.
    let files = at_stake
        .iter()
        .map(|path| &**path)
        .filter(|path| !path.starts_with(root) && path.is_file());
    let too_large = capacity.first_over_budget.as_deref();
    if let Some(path) =
        too_large.or_else(|| first_too_large(outside().chain(files), capacity.budget))
    {
        let verb =
            if at_stake.iter().any(|top| path.starts_with(top)) { "destroy" } else { "delete" };
        let (path, budget) = (path.display(), size(capacity.budget));
        return Some(format!(
            "{verb} {path}, which is too large to save: max_data_size is {budget}"
        ));
    }
    let cannot_be_linked =
        |path: &&Path| store.as_ref().is_some_and(|store| !sys::is_same_disk(path, store));
    let path = first_too_large(outside().filter(cannot_be_linked), hook_allowance())?;
    Some(worded(path, Effect::Delete, "which is on another disk, and too large to copy first"))
}

/// What the user has said to one command line, in one project and one conversation.
pub struct Consent(String);

impl Consent {
    pub fn to(command: &str, folder: &Path, session: &str) -> Self {
        Self(format!("consent {}", digest(format!("{session}\0{}\0{command}", folder.display()))))
    }

    /// A script that has come to do something else is asked about again.
    pub fn is_given(&self, reason: &str) -> bool {
        notes::recall(&self.0) == Some((digest(reason), true))
    }

    /// If a note cannot be written, the user is only asked again.
    pub fn ask(&self, reason: &str) {
        let _ = notes::remember(&self.0, &(digest(reason), false));
    }

    /// A command that the user was asked about has run, so the answer was yes.
    pub fn note_run(&self) {
        if let Some((reason, false)) = notes::recall::<(String, bool)>(&self.0) {
            let _ = notes::remember(&self.0, &(reason, true));
        }
    }
}
