//! When a project is pushed: on request, in the background after a turn, and after a run or a purge.

use super::background;
use crate::error::{Error, ErrorCode, Result};
use crate::project::{Project, Topic};
use crate::remote::{self, Destination, Link, Occasion, Pruned, Pushed, Reach, Used};
use crate::sys;
use crate::text::{count, some_of};
use crate::turn::{self, Access, Transaction, notices, open, record, run};

/// Takes a checkpoint, and uploads what the remote lacks.
pub fn push(project: &Project) -> Result<Pushed> {
    let destination = Destination::required(project)?;
    let mut store = open::or_create(project, Access::Write)?;
    record::capture(&mut store)?;
    store.commit()?;
    let dir = store.dir.clone();
    drop(store);
    send(project, &Link::enter(project, &dir, destination)?, Occasion::Asked)
}

/// A purge that has not reached the remote goes first.
fn send(project: &Project, link: &Link, occasion: Occasion) -> Result<Pushed> {
    if let Some(pruned) = remote::purge(project, link, occasion)?
        && let Err(error) = account_for_purge(project, &pruned)
    {
        project.warn(format!("{error}; {}", error.hints().join("; ")));
    }
    remote::push(project, link, occasion)
}

pub fn prune(project: &Project, reach: Reach, dry_run: bool) -> Result<Pruned> {
    let destination = Destination::required(project)?;
    let store = Transaction::create(project, Access::Write)?.dir.clone();
    remote::prune(project, &Link::enter(project, &store, destination)?, reach, dry_run)
}

/// Starts a push if there is a remote. Under a run, the run pushes when it ends.
pub fn after_turn(project: &Project) {
    let Ok(Some(store)) = turn::find_store(project) else { return };
    if remote::is_set(&store) && sys::variable(run::VARIABLE).is_none() {
        let started = background::spawn(project, &["remote", "push", "--background"]);
        if started.map(background::forget).is_err() {
            post_failure(project);
        }
    }
}

/// `ckpt remote push --background`. Nobody sees its output, so all that it has to say becomes a notice.
pub fn push_in_background(project: &Project) {
    if send_recorded(project, Occasion::Unasked).is_err() {
        post_failure(project);
    }
    project.take_warnings().iter().for_each(|warning| notices::post(project, warning));
}

/// The words are always the same, so they are shown only once a day.
fn post_failure(project: &Project) {
    notices::advise(
        project,
        Topic::Remote,
        "turns are not reaching the remote; `ckpt status` says why",
    );
}

/// A sandbox may be recycled as soon as the run exits, so this waits. It cannot fail the run.
pub fn after_run(project: &Project) {
    if let Err(error) = send_recorded(project, Occasion::Asked) {
        let push = project.command("remote push");
        project.warn(format!("the run was not pushed: {error}; `{push}` tries again"));
    }
}

fn send_recorded(project: &Project, occasion: Occasion) -> Result<()> {
    let Some((destination, store)) = Destination::of(project)?.zip(turn::find_store(project)?)
    else {
        return Ok(());
    };
    let link = match occasion {
        Occasion::Asked => Some(Link::enter(project, &store, destination)?),
        Occasion::Unasked => Link::queue(project, &store, destination)?,
    };
    link.map_or(Ok(()), |link| send(project, &link, occasion).map(drop))
}

/// Purges the project's remote too, and adds to `errors` what is out of reach. Says whether nothing of
/// what was purged is left on any of `remotes`, if there are any.
pub fn after_purge(project: &Project, remotes: &[Used], errors: &mut Vec<Error>) -> Option<bool> {
    let purge = |remote: &Used| {
        if remote.is_current {
            return purge_current(project);
        }
        let why = format!(
            "the remote {} was not purged, because it is not set, or has another key or name now",
            remote.url
        );
        Err(Error::new(ErrorCode::NotPurged, why).hint("the next push to it as it was does that"))
    };
    let before = errors.len();
    errors.extend(remotes.iter().filter_map(|remote| purge(remote).err()));
    (!remotes.is_empty()).then_some(errors.len() == before)
}

fn purge_current(project: &Project) -> Result<()> {
    let purge = || {
        let store = open::existing(project, Access::Rehearse)?.dir.clone();
        let link = Link::enter(project, &store, Destination::required(project)?)?;
        remote::purge(project, &link, Occasion::Asked)
    };
    let pruned = purge().map_err(|error| {
        Error::new(ErrorCode::NotPurged, format!("the remote was not purged: {error}"))
            .hint(format!("`{}` tries again", project.command("remote push")))
    })?;
    // With nothing owed, a push in the background has got there first, and has left notices.
    pruned.map_or(Ok(()), |pruned| account_for_purge(project, &pruned))
}

/// Fails if other histories may have what was purged.
fn account_for_purge(project: &Project, pruned: &Pruned) -> Result<()> {
    if pruned.turns_dropped > 0 {
        let turns = count(pruned.turns_dropped, "turn");
        project.warn(format!("the purge took {turns} from the remote that had expired here"));
    }
    if pruned.others.is_empty() {
        return Ok(());
    }
    let ids = some_of(pruned.others.iter().map(|history| &history.id));
    let prune = project.command("remote prune --id ID");
    let why = format!("other histories on the remote were not purged, and may hold it too: {ids}");
    let list = project.command("remote list");
    Err(Error::new(ErrorCode::NotPurged, why)
        .hint(format!(
            "one may be another project's only backup; `{list}` shows where each is from"
        ))
        .hint(format!("`{prune}` removes one that is this project's")))
}
