//! What a checkpoint would hold now, and what it would not. No content is read, and no store is needed.

use std::io;

use super::cache::Cache;
use super::data::{self, Totals};
use super::scan::thread_pool;
use super::scanner::{Found, Scanner};
use super::{Checkpoint, Delta, Objects, Scope, State};
use crate::disk::{Kind, RelPath};
use crate::project::Project;
use crate::project::guard::Skip;
use crate::watcher::Round;

pub struct Forecast {
    /// Each file, with its size.
    pub source: Vec<(RelPath, u64)>,
    /// Its list of what is not held includes what source cannot read.
    pub rest: Totals,
}

pub fn forecast(project: &Project, scope: &Scope) -> io::Result<Forecast> {
    let (objects, cache, pool) =
        (Objects::without_store(&project.dir), Cache::default(), thread_pool()?);
    let (update, round) = (cache.update(true), Round::default());
    let scanner = Scanner::new(project, &objects, scope, &cache, &update, &round).without_reading();
    let Found { root, mut edges, .. } = pool.install(|| scanner.run())?;
    edges.left_out.retain(|left_out| left_out.why != Skip::NotYetSaved);
    let mut rest = pool.install(|| data::forecast(project, edges, scope.data))?;

    let mut source = Vec::new();
    for Delta { path, after, .. } in
        objects.diff(None, Checkpoint::of_tree(root.tree), &RelPath::ROOT)?
    {
        match after {
            State::File { size, .. } => source.push((path, size)),
            State::Skipped { why: Skip::NotYetSaved, stamp } => {
                let stat = project.dir.stat_path(&path).ok().flatten();
                match project.dir.reader_at(&path) {
                    _ if stat.is_some_and(|stat| stat.kind == Kind::Symlink) => {}
                    Ok(_) => source.push((path, stamp.unwrap_or_default().size)),
                    Err(_) => rest.not_held.push((path, false, Skip::Unreadable)),
                }
            }
            State::Skipped { why, stamp } if !after.is_out_of_reach() => {
                rest.not_held.push((path, stamp.is_none(), why));
            }
            _ => {}
        }
    }
    Ok(Forecast { source, rest })
}
