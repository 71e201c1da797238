//! Erasing a turn's prompt and command lines, wherever they were recorded.
//!
//! A conversation that moves into a worktree has a turn for the same prompt in each store.

use serde::Serialize;

use super::pushing;
use crate::error::{Context, Error, Result};
use crate::project::Project;
use crate::project::notes;
use crate::remote;
use crate::server::are_same_but_for_passwords;
use crate::turn::upkeep::{self, Other, PURGED};
use crate::turn::{self, Access, Turn, TurnRef, open};

#[derive(Serialize)]
pub struct PurgedPrompt {
    pub turn: u64,
    /// The other projects in which the same prompt had a turn.
    pub also_in: Vec<String>,
    /// Whether nothing of it is left on any remote. None if the project was never pushed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote_purged: Option<bool>,
    /// What may have it still.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

pub fn purge_turn(project: &Project, which: TurnRef, dry_run: bool) -> Result<PurgedPrompt> {
    if let TurnRef::Call(turn, _) = which {
        return Err(Error::usage(format!(
            "{which} is a call, and only a whole turn can be purged"
        ))
        .hint(format!("try: {}", project.command(&format!("purge --turn {turn}")))));
    }
    let store = open::existing(project, Access::Rehearse)?;
    let turn = store.turn(which)?.clone();
    // An undo inside a run goes on in a new turn, with the same label.
    let is_same = |other: &&Turn| {
        other.id == turn.id || turn.run.is_some() && other.run_token() == turn.run_token()
    };
    let own: Vec<_> = store.timeline.turns.values().filter(is_same).map(|turn| turn.id).collect();
    drop(store);

    let mut purged = PurgedPrompt {
        turn: turn.id,
        also_in: Vec::new(),
        remote_purged: None,
        errors: Vec::new(),
    };
    // The turn itself goes last, because the others are found by its prompt.
    for (other, turns) in same_prompts_elsewhere(project, std::slice::from_ref(&turn))? {
        purged.also_in.push(other.root().display().to_string());
        if !dry_run {
            let errors =
                purge_in(&other, &turns).map_or_else(|error| vec![error], |(_, errors)| errors);
            purged.errors.extend(errors.into_iter().map(|error| within(&other, error)));
        }
    }
    if !dry_run {
        let is_its = |label: &String| are_same_but_for_passwords(label, &turn.label);
        notes::forget_prompts(|session| session.label.as_ref().is_some_and(is_its))
            .doing("write to them", "the hooks' notes")?;
        let (remote_purged, errors) = purge_in(project, &own)?;
        purged.remote_purged = remote_purged;
        purged.errors.extend(errors);
    }
    Ok(purged)
}

/// Erases every prompt of the project's from the stores of other projects.
pub fn purge_all_elsewhere(project: &Project) -> Result<()> {
    let Some(store) = turn::find_store(project)? else { return Ok(()) };
    // A store that cannot be read any more has to be deleted all the same.
    let turns: Vec<_> = turn::glance(&store).unwrap_or_default().turns.into_values().collect();
    for (other, turns) in same_prompts_elsewhere(project, &turns)? {
        let (_, errors) = purge_in(&other, &turns).map_err(|error| within(&other, error))?;
        errors.into_iter().for_each(|error| project.warn(within(&other, error).to_string()));
    }
    Ok(())
}

fn same_prompts_elsewhere(project: &Project, turns: &[Turn]) -> Result<Vec<(Project, Vec<u64>)>> {
    let is_same = |theirs: &&Turn| {
        turns.iter().any(|own| {
            own.origin.is_some()
                && own.session == theirs.session
                // An erasure that was cut short may have reached either one, or its newest record only.
                && (are_same_but_for_passwords(&own.label, &theirs.label) || own.label == PURGED || theirs.label == PURGED)
                && theirs.began <= own.active
                && own.began <= theirs.active
        })
    };
    let find = |other: Other| {
        let timeline = other.timeline().ok()?;
        let same: Vec<_> = timeline.turns.values().filter(is_same).map(|turn| turn.id).collect();
        other.project.filter(|_| !same.is_empty()).map(|project| (project, same))
    };
    Ok(upkeep::others(project)?.into_iter().flatten().filter_map(find).collect())
}

/// Says whether the remote was purged, if there is one, and what was out of reach.
fn purge_in(project: &Project, turns: &[u64]) -> Result<(Option<bool>, Vec<Error>)> {
    let (mut store, mut remotes) = (open::existing(project, Access::Write)?, Vec::new());
    upkeep::purge_prompts(&mut store, turns, |store| {
        remote::note_purge(project, &store.dir).map(|used| remotes = used)
    })?;
    let mut errors = Vec::from_iter(upkeep::set_aside(&store));
    drop(store);
    Ok((pushing::after_purge(project, &remotes, &mut errors), errors))
}

fn within(project: &Project, error: Error) -> Error {
    error.explained(format!("in {}", project.root().display()))
}
