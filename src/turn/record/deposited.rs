//! Storing the deposits and the dumps that a hook has left, and putting their content into the checkpoints that were
//! taken without it.

use std::collections::HashMap;
use std::io;

use super::dumps::{conclude, is_saved};
use super::targets::with_saved;
use crate::clock::SECOND;
use crate::disk::RelPath;
use crate::error::Result;
use crate::project::guard::Skip;
use crate::tree::{self, Checkpoint, Objects, Overlay, Stamp, State};
use crate::turn::model::{Call, Record, Timeline};
use crate::turn::store::databases::Reload;
use crate::turn::store::deposits::{self, Waiting};
use crate::turn::store::spools::Spool;
use crate::turn::store::{Reader, Storing, Transaction, Workshop};

/// By path, each with the key of the file that it was read from.
type Contents = Vec<(RelPath, String, State)>;

/// Whether deposits, dumps or reloads are waiting for a command that is not a hook.
pub fn is_anything_waiting(store: &Reader) -> bool {
    deposits::are_any(store) || Spool::are_any(&store.dir) || !Reload::all(store).is_empty()
}

/// With a `workshop`, other commands get at the store while the files are read.
pub fn store_deposits(store: &mut Transaction, workshop: Option<&Workshop>) -> Result<()> {
    let (project, dir) = (store.project, store.dir.clone());
    let (waiting, spools) = (Waiting::of(store).storing(project)?, Spool::all(&dir));
    let Some(since) = waiting
        .iter()
        .map(|waiting| waiting.since)
        .chain(spools.iter().map(|spool| spool.began))
        .min()
    else {
        return Spool::tidy(&dir).storing(project);
    };
    let read_all = |objects: &mut Objects| {
        let vouched = Vec::from_iter(spools.iter().map(|spool| spool.vouch(&dir)));
        let files =
            waiting.as_ref().map_or(Ok(Contents::new()), |waiting| read(waiting, objects))?;
        let mut dumps = Vec::new();
        for (spool, vouched) in spools.iter().zip(vouched) {
            dumps.push(vouched.and_then(|()| spool.store(&dir, objects, None)));
        }
        io::Result::Ok((files, dumps))
    };
    let read = match workshop {
        Some(workshop) => {
            let mut beside = Objects::beside(&dir, &workshop.dir).storing(project)?;
            let read = store.unlocked(|_| read_all(&mut beside))?;
            read.and_then(|read| store.objects_mut().take_over(beside).map(|_| read))
        }
        None => read_all(store.objects_mut()),
    };
    let (mut contents, dumps) = read.storing(project)?;
    // Another command may have seen to some of them meanwhile.
    let left = Vec::from_iter(Spool::all(&dir).iter().map(|spool| spool.began));
    for (spool, stored) in spools.iter().zip(dumps).filter(|(spool, _)| left.contains(&spool.began))
    {
        contents.push((spool.name(), deposits::key(spool.stamp()), conclude(store, spool, stored)));
    }
    store.load_whole()?;
    // Only a repair may write a damaged timeline anew.
    if store.is_damaged() {
        return Ok(());
    }
    let (mut timeline, mut filled) = (Timeline::default(), HashMap::new());
    let since = since / SECOND - 1;
    for mut record in store.timeline.transactions().flatten() {
        let turn = record.turn().and_then(|id| store.timeline.turns.get(&id));
        let is_older = turn.is_some_and(|turn| turn.active < since && !turn.is_open())
            || matches!(&record, Record::Undo(undo) if undo.time < since);
        for checkpoint in record.checkpoints_mut().into_iter().filter(|_| !is_older) {
            if !filled.contains_key(checkpoint) {
                filled.insert(
                    *checkpoint,
                    fill(&store.objects, *checkpoint, &contents).unwrap_or(*checkpoint),
                );
            }
            *checkpoint = filled[checkpoint];
        }
        if let Record::Call(call) = &mut record {
            bring_within_reach(&store.objects, call);
        }
        timeline.apply(record);
    }
    store.objects_mut().seal().storing(project)?;
    store.replace_timeline(timeline)?;
    spools
        .iter()
        .try_for_each(|spool| spool.remove(&dir))
        .and_then(|()| Spool::tidy(&dir))
        .storing(project)?;
    waiting.map_or(Ok(()), |waiting| waiting.remove(store)).storing(project)
}

fn bring_within_reach(objects: &Objects, Call { reading, before, .. }: &mut Call) {
    let is_stored = |url: &String| {
        objects.servers(*before).is_ok_and(|states| is_saved(states.get(&RelPath::of_server(url))))
    };
    if !reading.awaited.is_empty() && reading.awaited.iter().all(is_stored) {
        reading.beyond = None;
        reading.awaited.clear();
    }
}

fn read(waiting: &Waiting, objects: &mut Objects) -> io::Result<Contents> {
    let mut contents = Contents::new();
    for deposit in &waiting.deposits {
        let Some(link) = RelPath::new(deposit.key.as_bytes()) else { continue };
        let is_unchanged = || matches!(waiting.dir.stat_path(&link), Ok(Some(stat)) if deposits::key(Stamp::from(&stat)) == deposit.key);
        let state = if is_unchanged() {
            tree::probe(&waiting.dir, objects, &link, u64::MAX)?
        } else {
            State::Absent
        };
        if let (State::File { id, size, .. }, Some(mode), true) =
            (state, deposit.mode, is_unchanged())
        {
            let state = State::File { id, size, mode };
            contents.push((deposit.path(), deposit.key.clone(), state));
        }
    }
    objects.seal().map(|_| contents)
}

fn fill(objects: &Objects, checkpoint: Checkpoint, contents: &Contents) -> io::Result<Checkpoint> {
    let (view, mut states) = (objects.view(checkpoint), Overlay::new());
    for (path, key, content) in contents {
        if matches!(view.state(path)?, State::Skipped { why: Skip::NotYetSaved, stamp: Some(stamp) } if deposits::key(stamp) == *key)
        {
            states.insert(path.clone(), content.clone());
        }
    }
    with_saved(objects, checkpoint, states)
}
