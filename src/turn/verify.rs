//! Checking the turn store, and mending it.

use super::evidence::Diagnostic;
use super::store::{self, FORMAT, NAME, ROOT_FILE, TurnStore};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::format::{self, Format};
use crate::text::count;
use crate::tree::IntegrityCheck;

#[derive(Default)]
pub struct Checked {
    pub turns: usize,
    pub repaired: Vec<String>,
    pub problems: Vec<Error>,
}

impl TurnStore<'_> {
    pub fn verify(&mut self, repair: bool) -> Result<Checked> {
        let packs = self.objects.check_packs();
        let bad_format = format::check(&self.dir, NAME, FORMAT)? != Format::Current;
        let root = self.dir.read(ROOT_FILE).doing("read it", NAME)?;
        let bad_root = root.as_deref() != Some(self.project.root().as_os_str().as_encoded_bytes());
        let diffs = self.damaged_diagnostics();
        let mut faults: Vec<_> = (bad_format.then(|| "the format file is damaged".to_owned()))
            .into_iter()
            .chain(bad_root.then(|| "the root file is missing or damaged".to_owned()))
            .chain(self.journal.faults())
            .chain(packs.damaged.iter().map(|name| format!("packs/{name} is damaged")))
            .chain(packs.missing.iter().map(|name| format!("packs/{name} is missing")))
            .chain(diffs.iter().map(|(_, fault)| fault.clone()))
            .collect();

        let mut audit = IntegrityCheck::new(&self.objects, &packs.intact);
        let timeline = &self.timeline;
        let broken: Vec<_> =
            timeline.checkpoints().into_iter().filter(|&it| !audit.is_whole(it)).collect();
        if packs.damaged.is_empty() && packs.missing.is_empty() && !audit.missing.is_empty() {
            let objects = count(audit.missing.len(), "object");
            faults.push(format!("no pack has {objects}, and neither `purged` nor `lost` says why"));
        }
        let turns = timeline.turns.values().filter(|turn| {
            timeline.all_spans(turn).is_err()
                || timeline.checkpoints_of(turn).iter().any(|it| broken.contains(it))
        });
        let reversals = timeline.reversals.values();
        let reversals = reversals.filter(|it| broken.contains(&it.from) || broken.contains(&it.to));
        let losses = turns.map(|turn| format!("turn {}", turn.id));
        let losses = losses.chain(reversals.map(|it| format!("u{}", it.id))).map(|what| {
            Error::new(ErrorCode::Damaged, format!("{what} cannot be restored in full"))
                .hint("its other files can still be restored by name, until retention drops it")
        });
        let mut checked = Checked {
            turns: timeline.turns.len(),
            repaired: Vec::new(),
            problems: losses.collect(),
        };

        if !repair {
            let hint =
                format!("`{}` keeps what is intact", self.project.command("verify --repair"));
            let problem = |it| Error::new(ErrorCode::Damaged, format!("{NAME}: {it}")).hint(&hint);
            checked.problems.splice(..0, faults.into_iter().map(problem));
            return Ok(checked);
        }
        let missing = audit.missing;
        self.objects.salvage(&packs).doing("repair it", NAME)?;
        self.objects.give_up_on(missing).doing("repair it", NAME)?;
        if bad_format || bad_root {
            store::initialise(&self.dir, self.project.root()).doing("repair it", NAME)?;
        }
        if !self.journal.damaged.is_empty() {
            self.stand_in_for_lost_findings()?;
            self.compact()?;
        }
        for (id, _) in diffs {
            self.update_run(id, |run| run.diagnostic = Some(Diagnostic::Due));
        }
        self.export_due();
        Ok(Checked { repaired: faults, ..checked })
    }
}
