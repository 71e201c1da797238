//! Checking the turn store, and mending it.

use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::format::{self, Format};
use crate::text::count;
use crate::tree::IntegrityCheck;
use crate::turn::model::Diagnostic;
use crate::turn::record::stand_in_for_lost_findings;
use crate::turn::run::{damaged_diagnostics, export_due};
use crate::turn::store::{FORMAT, NAME, ROOT_FILE, Transaction, initialise};

#[derive(Default)]
pub struct Checked {
    pub turns: usize,
    pub repaired: Vec<String>,
    pub problems: Vec<Error>,
}

pub fn verify(store: &mut Transaction, repair: bool) -> Result<Checked> {
    let packs = store.objects.check_packs();
    let bad_format =
        matches!(format::check(&store.dir, NAME, FORMAT)?, Format::Missing | Format::Damaged);
    let root = store.dir.read(ROOT_FILE).doing("read it", NAME)?;
    let bad_root = root.as_deref() != Some(store.project.root().as_os_str().as_encoded_bytes());
    let diffs = damaged_diagnostics(store);
    let mut faults: Vec<_> = (bad_format.then(|| "the format file is damaged".to_owned()))
        .into_iter()
        .chain(bad_root.then(|| "the root file is missing or damaged".to_owned()))
        .chain(store.faults())
        .chain(packs.damaged.iter().map(|name| format!("packs/{name} is damaged")))
        .chain(packs.missing.iter().map(|name| format!("packs/{name} is missing")))
        .chain(diffs.iter().map(|(_, fault)| fault.clone()))
        .collect();

    let mut integrity = IntegrityCheck::new(&store.objects, &packs.intact);
    let timeline = &store.timeline;
    let broken: Vec<_> =
        timeline.checkpoints().into_iter().filter(|&it| !integrity.is_whole(it)).collect();
    if packs.damaged.is_empty() && packs.missing.is_empty() && !integrity.missing.is_empty() {
        let objects = count(integrity.missing.len(), "object");
        faults.push(format!("no pack has {objects}, and neither `purged` nor `lost` says why"));
    }
    let turns = timeline.turns.values().filter(|turn| {
        timeline.all_spans(turn).is_err()
            || timeline.checkpoints_of(turn).iter().any(|checkpoint| broken.contains(checkpoint))
    });
    let undos = timeline.undos.values();
    let undos = undos.filter(|undo| broken.contains(&undo.from) || broken.contains(&undo.to));
    let losses = turns.map(|turn| format!("turn {}", turn.id));
    let losses = losses.chain(undos.map(|undo| format!("u{}", undo.id))).map(|what| {
        Error::new(ErrorCode::Damaged, format!("{what} cannot be restored in full"))
            .hint("its other files can still be restored by name, until retention drops it")
    });
    let mut checked =
        Checked { turns: timeline.turns.len(), repaired: Vec::new(), problems: losses.collect() };

    if !repair {
        let hint = format!("`{}` keeps what is intact", store.project.command("verify --repair"));
        let problem =
            |fault| Error::new(ErrorCode::Damaged, format!("{NAME}: {fault}")).hint(&hint);
        checked.problems.splice(..0, faults.into_iter().map(problem));
        return Ok(checked);
    }
    let missing = integrity.missing;
    store.objects_mut().salvage(&packs).doing("repair it", NAME)?;
    store.objects_mut().give_up_on(missing).doing("repair it", NAME)?;
    if bad_format || bad_root {
        initialise(&store.dir, store.project.root()).doing("repair it", NAME)?;
    }
    if store.is_damaged() {
        stand_in_for_lost_findings(store)?;
        store.compact()?;
    }
    for (id, _) in diffs {
        store.update_run(id, |run| run.diagnostic = Some(Diagnostic::Due));
    }
    export_due(store);
    Ok(Checked { repaired: faults, ..checked })
}
