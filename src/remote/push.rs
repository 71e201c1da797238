//! Uploading what a remote lacks. No lock that a hook or another command needs is held meanwhile.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use serde::Serialize;

use super::catalog::{CATALOGS, Catalog, History, PACKS, Rank, folder_of, fresh_name, id_in};
use super::link::Link;
use super::receipt::{Receipt, SentPack};
use super::vault::Vault;
use crate::clock;
use crate::error::{Context, ErrorCode, Result};
use crate::project::Project;
use crate::text::{shell_word, some_of};
use crate::tree::{Id, Outgoing};
use crate::turn::transfer::{self, Export};
use crate::turn::{Access, Reader, STORE_NAME, Workshop, open, record};

/// How often to go again when a prune has taken packs away during the push.
const ATTEMPTS: usize = 3;
/// A prune merges the packs below this size, once there are this many.
const SMALL_PACK: u64 = 256 << 10;
const SMALL_PACKS_DUE: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// Someone waits for it.
    Asked,
    /// Nobody does, so it outwaits other work in the background.
    Unasked,
}

/// What the history on the remote is to let go of.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trim {
    Nothing,
    /// The turns that the store has dropped, and the packs that are mostly of no use without them.
    Expired,
    /// Every object that the store has no use for.
    Strictly,
}

#[derive(Serialize)]
pub struct Pushed {
    #[serde(flatten)]
    pub history: History,
    pub bytes_sent: u64,
    /// How many turns the history had on the remote alone, and has lost to a prune or a purge.
    #[serde(skip)]
    pub turns_dropped: usize,
}

/// Sends what is on record. It takes no checkpoint.
pub fn push(project: &Project, link: &Link, occasion: Occasion) -> Result<Pushed> {
    let vault = connect(link)?;
    Push { project, link, vault: &vault, occasion }.run(Trim::Nothing)
}

pub(super) fn connect(link: &Link) -> Result<Vault<'_>> {
    let vault = Vault::connect(&link.destination, !Receipt::exists(&link.dir));
    vault.inspect_err(|error| link.note_failure(error.to_string()))
}

struct Prepared {
    export: Export,
    packs: Vec<Outgoing>,
    idle_since: Option<Rank>,
}

pub(super) struct Push<'a> {
    pub project: &'a Project,
    pub link: &'a Link,
    pub vault: &'a Vault<'a>,
    pub occasion: Occasion,
}

impl Push<'_> {
    pub fn run(&self, trim: Trim) -> Result<Pushed> {
        self.try_run(trim).inspect_err(|error| self.link.note_failure(error.to_string()))
    }

    fn try_run(&self, trim: Trim) -> Result<Pushed> {
        let (mut receipt, mut bytes_sent) = (self.link.receipt()?, 0);
        self.take_stock(&mut receipt)?;
        let turns_before: BTreeSet<_> = receipt.sent.turns().collect();
        for _ in 0..ATTEMPTS {
            let Prepared { export, packs, idle_since } = self.prepare(&mut receipt, trim)?;
            let turns_dropped = turns_before.difference(&export.sent.turns().collect()).count();
            let is_news = !receipt.is_confirmed || export.sent != receipt.sent;
            if is_news {
                bytes_sent += packs.iter().map(|pack| pack.file.stat.size).sum::<u64>();
                self.send_packs(&mut receipt, packs)?;
            }
            let catalog = self.catalog(&receipt, &export, idle_since);
            if is_news && !self.publish(&mut receipt, &catalog, &export)? {
                continue;
            }
            self.remove_replaced(&mut receipt)?;
            self.link.note_success(catalog.pushed, export.progress);
            return Ok(Pushed { history: catalog.describe(&[]), bytes_sent, turns_dropped });
        }
        Err(self.vault.kept_changing())
    }

    /// Finds out whether the remote is still as the receipt says. Anyone may have removed objects there,
    /// such as a bucket's own rule for old ones.
    fn take_stock(&self, receipt: &mut Receipt) -> Result<()> {
        let mut listed = Vec::new();
        if let Some(last) = receipt.catalogs.last() {
            listed = self.vault.list_catalogs(&self.own_folder(CATALOGS, receipt))?;
            let found = listed.iter().find(|catalog| catalog.name == *last);
            receipt.is_confirmed &= found.is_some();
            let rank =
                found.map_or_else(|| Rank::by_name(last), |found| Rank::of(last, found.written));
            receipt.lineage.rank.get_or_insert(rank);
        }
        if listed.iter().any(|catalog| !receipt.catalogs.contains(&catalog.name)) {
            // The store was copied, as with a sandbox's snapshot, and the other copy has pushed.
            receipt.branch_off();
        }
        // Packs that are still there were sent with this key, so the remote is known to take it.
        if self.retire_missing(receipt, &HashSet::new())? || receipt.packs.is_empty() {
            self.vault.claim()?;
        }
        if receipt.catalogs.is_empty() && receipt.lineage.ancestors.is_empty() {
            self.warn_of_namesakes(receipt)?;
        }
        Ok(())
    }

    fn warn_of_namesakes(&self, receipt: &Receipt) -> Result<()> {
        let listed = self.vault.list_catalogs(&self.vault.folder(CATALOGS))?;
        let ids = listed.iter().map(|catalog| id_in(&catalog.name)).filter(|id| *id != receipt.id);
        let ids = some_of(ids.collect::<BTreeSet<_>>());
        if !ids.is_empty() {
            let destination = &self.link.destination;
            let set =
                format!("remote set {} --name NAME", shell_word(destination.address.to_type()));
            self.project.warn(format!(
                "another project has pushed under the name {} ({ids}), and a pull takes the newest; `{}` gives this one its own",
                destination.name,
                self.project.command(&set)
            ));
        }
        Ok(())
    }

    fn own_folder(&self, kind: &str, receipt: &Receipt) -> String {
        format!("{}/{}", self.vault.folder(kind), receipt.id)
    }

    /// Says whether any pack was missing or `doomed`.
    fn retire_missing(&self, receipt: &mut Receipt, doomed: &HashSet<String>) -> Result<bool> {
        let folders: BTreeSet<_> = receipt.packs.iter().map(|pack| folder_of(&pack.name)).collect();
        let mut there = HashSet::new();
        for folder in folders {
            there.extend(self.vault.storage.list(folder)?.into_iter().map(|pack| pack.name));
        }
        Ok(receipt.retire(|pack| !there.contains(&pack.name) || doomed.contains(&pack.name)))
    }

    /// Gathers what is to be sent into files that stay readable whatever becomes of the store.
    fn prepare(&self, receipt: &mut Receipt, trim: Trim) -> Result<Prepared> {
        let (mut store, workshop) = loop {
            let entered = open::existing(self.project, Access::Hook)
                .and_then(|mut store| Ok((store.wait_for_workshop()?, store)));
            match entered {
                Ok((workshop, store)) => break (store, workshop),
                Err(error)
                    if error.code() == ErrorCode::Locked && self.occasion == Occasion::Unasked => {}
                Err(error) => return Err(error),
            }
        };
        if trim == Trim::Nothing {
            record::capture_rest(&mut store, &workshop)?;
        }
        // This reads the whole timeline, without the lock that hooks need for longer than that takes.
        store.load_whole()?;
        store.unlocked(|store| gather(store, &workshop, receipt, trim))?
    }

    fn send_packs(&self, receipt: &mut Receipt, packs: Vec<Outgoing>) -> Result<()> {
        let (folder, vault, link) = (self.own_folder(PACKS, receipt), self.vault, self.link);
        receipt.is_confirmed = false;
        // From here on, a purge knows that the remote may have something.
        link.save(receipt)?;
        let receipt = Mutex::new(receipt);
        let send = |Outgoing { file, objects }| {
            let name = format!("{folder}/{}", fresh_name());
            vault.send(&name, |sink| file.copy_to(sink).map(drop))?;
            let mut receipt = receipt.lock().unwrap_or_else(PoisonError::into_inner);
            receipt.packs.push(SentPack { name, size: file.stat.size, objects });
            link.save(&receipt)
        };
        vault.side_by_side(|| packs.into_par_iter().with_max_len(1).try_for_each(send))
    }

    fn catalog(&self, receipt: &Receipt, export: &Export, idle_since: Option<Rank>) -> Catalog {
        Catalog {
            object: format!("{}/{}", self.own_folder(CATALOGS, receipt), fresh_name()),
            replaces: receipt.catalogs.clone(),
            name: self.link.destination.name.clone(),
            id: receipt.id.clone(),
            machine: sysinfo::System::host_name().unwrap_or_default(),
            pushed: clock::now().timestamp(),
            last_turn: export.progress.last_turn,
            is_kept: export.is_kept,
            size: receipt.size(),
            packs: receipt.packs.iter().map(|pack| pack.name.clone()).collect(),
            contents: export.contents.clone(),
            ancestors: receipt.lineage.ancestors.clone(),
            idle_since,
        }
    }

    /// Returns false if a prune may have taken a pack that `catalog` names.
    fn publish(&self, receipt: &mut Receipt, catalog: &Catalog, export: &Export) -> Result<bool> {
        receipt.catalogs.push(catalog.object.clone());
        receipt.sent = export.sent.clone();
        receipt.lineage.checkpoint = export.checkpoint;
        receipt.lineage.rank.clone_from(&catalog.idle_since);
        self.link.save(receipt)?;
        self.vault.write(&catalog.object, catalog)?;

        let lists = self.vault.lists_of_doomed()?;
        if !lists.is_subset(&receipt.heeded) {
            let mut doomed = HashSet::new();
            for list in lists.difference(&receipt.heeded) {
                doomed.extend(self.vault.doomed_by(list)?);
            }
            let is_hit = self.retire_missing(receipt, &doomed)?;
            receipt.heeded = lists;
            if is_hit {
                return self.vault.storage.remove([&catalog.object]).map(|()| false);
            }
        }
        receipt.is_confirmed = true;
        Ok(true)
    }

    fn remove_replaced(&self, receipt: &mut Receipt) -> Result<()> {
        let replaced: Vec<_> =
            receipt.catalogs.drain(..receipt.catalogs.len().saturating_sub(1)).collect();
        self.vault.storage.remove(&replaced)?;
        self.link.save(receipt)
    }
}

fn gather(
    store: &Reader,
    workshop: &Workshop,
    receipt: &mut Receipt,
    trim: Trim,
) -> Result<Prepared> {
    if !receipt.sent.is_continued_by(store) {
        // The turns have other numbers than they had.
        receipt.branch_off();
        receipt.catalogs.clear();
        receipt.sent = transfer::Sent::default();
    }
    let trim = if trim == Trim::Expired && store.objects.has_lost_any() {
        store.project.warn("this history was not pruned: the remote may have what was lost here");
        Trim::Nothing
    } else {
        trim
    };
    let idle_since = receipt.lineage.idle_since(store, receipt.sent.last_turn);
    let export = transfer::export(store, &receipt.sent, trim != Trim::Nothing)?;
    let is_needed = |id: &&Id| export.objects.contains(id);
    let is_small = |pack: &SentPack| pack.size < SMALL_PACK;
    let merges = receipt.packs.iter().filter(|pack| is_small(pack)).count() >= SMALL_PACKS_DUE;
    receipt.retire(|pack| {
        let (all, needed) = (pack.objects.len(), || pack.objects.iter().filter(is_needed).count());
        match trim {
            Trim::Nothing => false,
            Trim::Expired => needed() * 2 < all || merges && is_small(pack),
            Trim::Strictly => needed() < all,
        }
    });
    let wanted = &export.objects - &receipt.objects();
    let packs = store.objects.outgoing(wanted, &export.records, &workshop.dir);
    Ok(Prepared { export, packs: packs.doing("read it", STORE_NAME)?, idle_since })
}
