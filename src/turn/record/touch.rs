//! Claiming paths for a turn before they are edited.

use std::path::Path;

use serde::Serialize;

use super::limits::recording_limits;
use super::turns::no_open_turn;
use crate::clock;
use crate::disk::{RelPath, StoredPath};
use crate::error::{Context, Error, ErrorCode, Report, Result};
use crate::project::Project;
use crate::project::guard::Skip;
use crate::project::rebuildable::is_in_rebuildable;
use crate::tree::{self, Overlay};
use crate::turn::model::Paths;
use crate::turn::store::{NAME, Storing, Transaction};

/// A path that a turn has claimed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Touched {
    /// The path.
    pub path: RelPath,
    /// Whether this call stored it, because the checkpoint did not cover it.
    pub saved: bool,
}

/// Claims `paths` until the turn's next step, and saves those that the checkpoint does not cover.
pub fn touch(
    store: &mut Transaction,
    turn: u64,
    paths: &[impl AsRef<Path>],
) -> Result<Report<Touched>> {
    let project = store.project;
    let head = store.timeline.head.checkpoint.ok_or_else(|| no_open_turn(project))?;
    let (mut touched, mut saved, mut report) = (Paths::new(), Overlay::new(), Report::default());
    for argument in paths {
        let path = match touchable(project, argument.as_ref()) {
            Ok(path) => path,
            Err(error) => {
                report.errors.push(error);
                continue;
            }
        };
        let mut state = store.objects.lookup(head, &path).doing("read it", NAME)?;
        if state.is_excluded() || state.is_in_cloud() {
            let probed = tree::probe(
                &project.dir,
                &store.objects,
                &path,
                recording_limits(store).max_file_size,
            );
            let probed = probed.storing(project)?;
            // Saving a folder without its files would let an undo claim to have brought it back.
            if let Some(why) = state.skip().filter(|_| probed.is_folder()) {
                report.errors.push(not_protected(&path, why).hint("or touch the files in it"));
                continue;
            }
            state = probed;
            saved.insert(path.clone(), state.clone());
        }
        touched.insert(StoredPath(path.clone()));
        report.push(match state.skip() {
            Some(why) => Err(not_protected(&path, why)),
            None => Ok(Touched { saved: saved.contains_key(&path), path }),
        });
    }
    // Their state was unknown until now, so this corrects the checkpoint and is no change.
    let head = store.objects.amended(head, saved).storing(project)?;
    store.move_head(head);
    store.update_turn(turn, |turn| {
        turn.touched.extend(touched);
        turn.active = clock::now().timestamp();
    });
    Ok(report)
}

fn touchable(project: &Project, argument: &Path) -> Result<RelPath> {
    match project.locate(argument)? {
        path if project.is_reserved(&path) => Err(project.excluded(&path, Skip::Reserved)),
        path if path.is_root() => Err(Error::usage("the root cannot be touched")
            .hint("name the files or folders about to be edited")),
        path => Ok(path),
    }
}

pub fn not_protected(path: &RelPath, why: Skip) -> Error {
    Error::at(ErrorCode::NotSaved, path, format!("not protected ({why}), so it cannot go back"))
        .hint(match why {
            Skip::ExceedsSizeLimit => "for later turns, raise max_file_size in .ckpt.toml",
            Skip::Unreadable => "for later turns, make it readable",
            Skip::OverBudget if path.is_server() => "for later turns, raise max_data_size in .ckpt.toml",
            Skip::OverBudget if path.is_outside() => {
                "for later turns, raise max_data_size in .ckpt.toml, unless `ckpt doctor` says that time ran out"
            }
            _ if path.is_server() => "`ckpt doctor` says whether it can be saved now",
            Skip::Database if path.parent().is_root() => {
                "for later turns, keep the database in a folder of its own, within max_data_size"
            }
            Skip::Gitignore if is_in_rebuildable(path) => {
                "logs and build output are left out; for later turns, add a `!pattern` for it to .ckptignore"
            }
            Skip::OverBudget
            | Skip::Reserved
            | Skip::Model
            | Skip::Archive
            | Skip::Gitignore
            | Skip::Database => "for later turns, raise max_data_size under [turns] in .ckpt.toml",
            Skip::NotYetSaved => "`ckpt doctor` says what is still to be saved",
            Skip::Torn => "that copy may not open; an earlier turn may have one that does",
            Skip::InCloud => "look in the cloud's own bin and versions; for later turns, have it keep the project on this device",
            Skip::Ckptignore => "for later turns, take it out of .ckptignore",
            Skip::Purged => "`ckpt purge` has deleted its copies for good",
            Skip::Special => "ckpt cannot store a socket, a pipe or a device; the program that made it can make it again",
            _ => "for later turns, add a `!pattern` for it to .ckptignore",
        })
}
