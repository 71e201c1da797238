//! Removing things from a remote. Only a prune or a purge ever takes a turn or a pack away.

use std::collections::HashSet;

use serde::Serialize;

use super::catalog::{CATALOGS, Catalog, DOOMED, History, PACKS, fresh_name, place_of};
use super::link::Link;
use super::push::{Occasion, Push, Trim, connect};
use super::receipt::Receipt;
use super::vault::{Vault, is_own_work, split_off_replaced};
use crate::clock::{self, DAY_SECONDS};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::Project;
use crate::turn::STORE_NAME;

/// No push or prune is taken to last longer than this.
const LONGEST_SECONDS: i64 = DAY_SECONDS;

#[derive(Default, Serialize)]
pub struct Pruned {
    pub removed: Vec<History>,
    /// From this project's own history.
    pub turns_dropped: usize,
    pub bytes_freed: u64,
    /// Those that have expired, and stay because this project does not descend from them.
    pub spared: Vec<History>,
    /// The other histories of the name that stay.
    #[serde(skip)]
    pub others: Vec<History>,
}

/// Which histories of the project's name a prune may remove.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach<'a> {
    /// The expired ones that the project descends from. Any folder with the same name has its name.
    Kin,
    /// All that have expired.
    All,
    /// The one with this id, whatever its age.
    One(&'a str),
}

/// Holds the project's history to its retention, and removes others. A dry run only names those.
pub fn prune(project: &Project, link: &Link, reach: Reach, dry_run: bool) -> Result<Pruned> {
    let id = if let Reach::One(id) = reach { Some(id) } else { None };
    let max_age = i64::try_from(project.settings()?.turns.max_age.0).unwrap_or(i64::MAX);
    let vault = Vault::connect(&link.destination, false)?;
    vault.check()?;
    let mut pruned = Pruned::default();
    if id.is_none() && !dry_run && Receipt::exists(&link.dir) {
        let push = Push { project, link, vault: &vault, occasion: Occasion::Asked };
        pruned.turns_dropped = push.run(Trim::Expired)?.turns_dropped;
    }
    let (catalogs, damaged) = vault.catalogs(&vault.folder(CATALOGS))?;
    let ((current, mut leaving), receipt) = (split_off_replaced(catalogs), link.receipt()?);
    let is_named = |object: &str| id.is_some_and(|id| is_place(object, id));
    let is_expired = |catalog: &Catalog| {
        let is_old = clock::now().timestamp().saturating_sub(catalog.pushed) > max_age;
        id.is_none() && is_old && !catalog.is_kept && catalog.id != receipt.id
    };
    let histories: Vec<_> = current.iter().map(|catalog| catalog.describe(&current)).collect();
    for (place, (catalog, history)) in current.into_iter().zip(histories).enumerate() {
        // The newest is what a pull brings back, however old it is.
        let is_due = place > 0 && is_expired(&catalog);
        if is_named(&catalog.object)
            || is_due && (reach == Reach::All || receipt.is_kin(&catalog.id))
        {
            pruned.removed.push(history);
            leaving.push(catalog);
        } else if is_due {
            pruned.spared.push(history);
        }
    }
    let damaged: Vec<_> = damaged.into_iter().filter(|object| is_named(object)).collect();
    if let Some(id) = id.filter(|_| pruned.removed.is_empty() && damaged.is_empty()) {
        let why = format!("{} has no history with the id {id}", link.destination.name);
        return Err(Error::new(ErrorCode::NotFound, why).hint("`ckpt remote list` has the ids"));
    }
    if dry_run {
        return Ok(pruned);
    }
    // What was replaced goes first, or a prune that is cut off would bring it back to light.
    vault.storage.remove(leaving.iter().map(|catalog| &catalog.object).chain(&damaged))?;
    sweep(&vault, link, leaving.into_iter().flat_map(|catalog| catalog.packs).collect(), pruned)
}

/// Whether the catalog `object` is what `id` names, as a listing shows it.
pub(super) fn is_place(object: &str, id: &str) -> bool {
    let place = place_of(object);
    place == id || place.split_once('/').is_some_and(|(own, _)| own == id)
}

/// Takes from this project's history on the remote all that the store has no use for, and so all that
/// was purged. `None` if no purge is owed.
pub fn purge(project: &Project, link: &Link, occasion: Occasion) -> Result<Option<Pruned>> {
    let due = link.purges_due()?;
    if due.is_empty() {
        return Ok(None);
    }
    let vault = connect(link)?;
    let turns_dropped =
        Push { project, link, vault: &vault, occasion }.run(Trim::Strictly)?.turns_dropped;
    let pruned =
        sweep(&vault, link, HashSet::new(), Pruned { turns_dropped, ..Pruned::default() })?;
    due.iter().try_for_each(|name| link.dir.remove(name)).doing("write to it", STORE_NAME)?;
    Ok(Some(pruned))
}

/// Removes the packs that no catalog names. One that a push may still be about to name is spared, unless
/// it is among the `released`.
fn sweep(
    vault: &Vault,
    link: &Link,
    released: HashSet<String>,
    mut pruned: Pruned,
) -> Result<Pruned> {
    let (mut receipt, now) = (link.receipt()?, clock::now().timestamp());
    let own_packs = format!("{}/{}/", vault.folder(PACKS), receipt.id);
    let mut doomed = vault.storage.list(&vault.folder(PACKS))?;
    doomed.retain(|pack| {
        is_own_work(&pack.name)
            && (released.contains(&pack.name)
                || receipt.retired.contains(&pack.name)
                || pack.name.starts_with(&own_packs)
                || now - pack.written > LONGEST_SECONDS)
    });
    let spare_named = |doomed: &mut Vec<super::storage::Listed>| {
        let (catalogs, damaged) = vault.catalogs(&vault.folder(CATALOGS))?;
        if let Some(object) = damaged.first() {
            let id = place_of(object);
            return Err(vault
                .damaged(object)
                .explained("so no pack was removed")
                .hint(format!("to give that history up: ckpt remote prune --id {id}")));
        }
        let named: HashSet<_> = catalogs.iter().flat_map(|catalog| &catalog.packs).collect();
        doomed.retain(|pack| !named.contains(&pack.name));
        Ok(split_off_replaced(catalogs).0)
    };
    let mut current = spare_named(&mut doomed)?;
    if !doomed.is_empty() {
        let mut old_lists = vault.storage.list(&vault.folder(DOOMED))?;
        old_lists.retain(|list| is_own_work(&list.name) && now - list.written > LONGEST_SECONDS);
        let list = format!("{}/{}", vault.folder(DOOMED), fresh_name());
        vault.write(&list, &doomed.iter().map(|pack| &pack.name).collect::<Vec<_>>())?;
        current = spare_named(&mut doomed)?;
        vault.storage.remove(doomed.iter().chain(&old_lists).map(|object| &object.name))?;
    }
    if !receipt.retired.is_empty() {
        receipt.retired.clear();
        link.save(&receipt)?;
    }
    pruned.bytes_freed = doomed.iter().map(|pack| pack.size).sum();
    let others = current.iter().filter(|catalog| !receipt.catalogs.contains(&catalog.object));
    pruned.others = others.map(|catalog| catalog.describe(&current)).collect();
    Ok(pruned)
}
