//! Making a project again from a history on a remote.
//!
//! The files are written to a folder inside the new root, and moved out of it only when all of them and
//! the turns are durable. So a pull that is cut off leaves no file half written, and can be repeated.

use std::io;
use std::path::Path;

use bstr::ByteSlice;
use rayon::prelude::*;
use serde::Serialize;

use super::catalog::{CATALOGS, Catalog, History, Rank, id_in};
use super::destination::{Choice, Destination};
use super::lineage::Lineage;
use super::link::Link;
use super::prune::is_place;
use super::receipt::{Receipt, SentPack};
use super::vault::{LISTINGS, Vault, list};
use crate::disk::Dir;
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::{Project, root};
use crate::text::{digest, shell_word, some_of};
use crate::turn::transfer::{self, Layout};
use crate::turn::{Access, LeftAlone, STORE_NAME, Transaction};

/// Has the files while they are being written. Anything in it can be thrown away.
const UNFINISHED: &str = ".ckpt-unfinished-pull";
/// The same folder once it is whole. Its name goes on with a hash of the catalog's.
const WHOLE: &str = ".ckpt-finishing-pull-";

#[derive(Serialize)]
pub struct Pulled {
    #[serde(flatten)]
    pub history: History,
    /// How many files and symlinks the project has. None for a dry run.
    pub written: Option<usize>,
    /// What the project had, and no checkpoint held.
    pub unprotected: Vec<LeftAlone>,
    #[serde(skip)]
    pub errors: Vec<Error>,
}

/// `destination` has the name to pull. `here` is only where the command runs.
pub fn pull(
    here: &Project,
    destination: &Destination,
    id: Option<&str>,
    folder: &Path,
    dry_run: bool,
) -> Result<Pulled> {
    let root = here.absolute(folder);
    let names = match Dir::open(&root).and_then(|dir| dir.list()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        names => {
            names.doing("open it", folder.display())?.into_iter().map(|(name, _)| name).collect()
        }
    };
    let whole = names.iter().find(|name| name.starts_with(WHOLE.as_bytes()));
    if whole.is_none() && names.iter().any(|name| name != UNFINISHED.as_bytes()) {
        return Err(refusal(folder, "it is not an empty folder"));
    }
    let vault = Vault::connect(destination, false)?;
    let Chosen { catalog, lineage } = choose(&vault, id)?;
    let mut pulled = Pulled {
        history: catalog.describe(&[]),
        written: None,
        unprotected: Vec::new(),
        errors: Vec::new(),
    };
    if dry_run {
        return Ok(pulled);
    }

    let dir = root::create(&root, None).doing("create it", folder.display())?;
    let project = Project::open(&root)?;
    let mut store = Transaction::create(&project, Access::Write)?;
    if names.is_empty() && store.timeline.head.checkpoint.is_some() {
        // The empty folder stays, and the command in the hint fills it.
        let restore = format!(
            "ckpt --root {} restore --missing",
            shell_word(project.root().as_os_str().as_encoded_bytes())
        );
        return Err(refusal(folder, "this machine has turns for that path")
            .hint(format!("to bring the project back from those: {restore}")));
    }
    let own_whole = format!("{WHOLE}{}", digest(&catalog.object));
    let layout = match whole {
        Some(whole) => {
            if whole != own_whole.as_bytes() {
                here.warn(
                    "finished the pull that was cut off here, which was of another push than this",
                );
            }
            Layout::of(&store)?
        }
        None => {
            let unfinished = dir.create_child_with_mode(UNFINISHED.as_bytes(), 0o700);
            let unfinished = unfinished
                .and_then(|it| it.remove_contents().and_then(|()| dir.sync()).map(|()| it));
            let unfinished = unfinished.doing("write in it", folder.display())?;
            pulled.errors = fetch(&vault, &catalog, lineage, &mut store)?;
            let layout = Layout::of(&store)?;
            layout.write(&store, &unfinished)?;
            let renamed = dir.rename(UNFINISHED.as_bytes(), &dir, own_whole.as_bytes());
            renamed.and_then(|()| dir.sync()).doing("write in it", folder.display())?;
            layout
        }
    };
    let whole = whole.map_or(own_whole.as_bytes(), Vec::as_slice);
    move_out(&dir, whole, &layout).doing("write in it", folder.display())?;
    project.take_warnings().into_iter().for_each(|warning| here.warn(warning));
    pulled.errors.extend(layout.damaged.iter().cloned());
    Ok(Pulled { written: Some(layout.file_count()), unprotected: layout.unprotected, ..pulled })
}

fn refusal(folder: &Path, why: &str) -> Error {
    Error::new(ErrorCode::Blocked, format!("{}: cannot pull there: {why}", folder.display()))
        .hint("name a new folder")
}

struct Chosen {
    catalog: Catalog,
    /// That of the history which goes on from it.
    lineage: Lineage,
}

/// No catalog ranks above the time at which it was written, so usually only one has to be read.
fn choose(vault: &Vault, id: Option<&str>) -> Result<Chosen> {
    vault.check()?;
    // A push may replace a catalog between the listing and the reading.
    'listing: for _ in 0..LISTINGS {
        let listed = vault.list_catalogs(&vault.folder(CATALOGS))?;
        let mut newest: Option<(Rank, Catalog)> = None;
        for object in listed.iter().filter(|object| id.is_none_or(|id| is_place(&object.name, id)))
        {
            let to_beat = newest.as_ref().map(|(rank, _)| rank);
            if to_beat >= Some(&Rank::of(&object.name, object.written)) {
                break;
            }
            let read = vault.catalog(&object.name).map_err(|error| match error.code() {
                ErrorCode::Damaged => error.hint("`ckpt remote list` shows the others, for `--id`"),
                _ => error,
            });
            let Some(catalog) = read? else { continue 'listing };
            let rank = catalog.rank(object.written);
            if to_beat < Some(&rank) {
                newest = Some((rank, catalog));
            }
        }
        let (rank, catalog) = newest.ok_or_else(|| no_such_history(vault.destination, id))?;
        // Only those that are still there, or the list would grow with every pull.
        let ids = listed.iter().map(|object| id_in(&object.name).to_owned());
        let ancestors =
            ids.filter(|id| *id == catalog.id || catalog.ancestors.contains(id)).collect();
        let lineage = Lineage { ancestors, checkpoint: None, rank: Some(rank) };
        return Ok(Chosen { catalog, lineage });
    }
    Err(vault.kept_changing())
}

fn no_such_history(destination: &Destination, id: Option<&str>) -> Error {
    let Destination { address, name, .. } = destination;
    let with_id = id.map(|id| format!(" with the id {id}")).unwrap_or_default();
    let error =
        Error::new(ErrorCode::NotFound, format!("{address}: it has no history of {name}{with_id}"));
    let histories = list(destination).map(|report| report.files).unwrap_or_default();
    let names: std::collections::BTreeSet<_> =
        histories.into_iter().map(|history| history.name).collect();
    error.hint(match names.is_empty() {
        true => "nothing has been pushed there; check the URL".to_owned(),
        false => format!("it has {}; see `ckpt remote list`", some_of(names)),
    })
}

/// Fills `store` with the history. Returns the damage that it has met, which leaves the rest usable.
fn fetch(
    vault: &Vault,
    catalog: &Catalog,
    lineage: Lineage,
    store: &mut Transaction,
) -> Result<Vec<Error>> {
    let objects = &store.objects;
    let download = |name: &String| {
        let received = vault.receive(name, |plain| objects.receive(plain))?;
        let (size, objects) = received.ok_or_else(|| vault.damaged(name))?;
        Ok(SentPack { name: name.clone(), size, objects })
    };
    let downloads = catalog.packs.par_iter().with_max_len(1).map(|name| match download(name) {
        Err(error) if Error::code(&error) != ErrorCode::Damaged => Err(error),
        outcome => Ok(outcome),
    });
    let (mut receipt, mut errors) = (Receipt::fresh(), Vec::new());
    for outcome in vault.side_by_side(|| downloads.collect::<Result<Vec<_>>>())? {
        match outcome {
            Ok(pack) => receipt.packs.push(pack),
            Err(error) => errors.push(error),
        }
    }
    store.objects.sync_packs().doing("write to it", STORE_NAME)?;
    store.forget_uncommitted()?;
    let imported =
        transfer::import(store, &catalog.contents).map_err(|error| match errors.first() {
            Some(cause) => cause.clone().explained("the project cannot be made without it"),
            None => error,
        })?;
    receipt.sent = imported.sent;
    receipt.lineage = Lineage { checkpoint: store.timeline.head.checkpoint, ..lineage };
    let root = store.project.root();
    root::create(root, imported.root_mode).doing("set its mode", root.display())?;
    if !errors.is_empty() {
        receipt.sent.forget_entries();
        store.project.warn("the turns that need what is damaged cannot be undone; run `ckpt verify --repair` there");
    }

    // The project goes on under the same name, as a history of its own that shares these packs.
    let destination = vault.destination;
    Choice { url: destination.chosen_url.clone(), name: Some(destination.name.clone()) }
        .save(&store.dir)?;
    let link = Link::enter(store.project, &store.dir, destination.clone())?;
    link.save(&receipt)?;
    match errors.first() {
        None => link.note_success(catalog.pushed, imported.progress),
        Some(damage) => link.note_failure(damage.to_string()),
    }
    Ok(errors)
}

/// Nothing is replaced: a name that is taken has been made by someone since the pull began.
fn move_out(root: &Dir, whole: &[u8], layout: &Layout) -> io::Result<()> {
    let from = root.child(whole)?.ok_or(io::ErrorKind::NotFound)?;
    for (name, _) in from.list()? {
        if root.stat(&name)?.is_some() {
            let why = format!("{} is in the way", name.to_str_lossy());
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, why));
        }
        from.rename(&name, root, &name)?;
    }
    layout.close_folders(root)?;
    root.sync()?;
    root.remove_if_empty(whole)?;
    root.sync()
}
