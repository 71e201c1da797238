//! The first command that writes to a store of format 1, and so upgrades it.

use crate::probes::{Facts, turns};
use crate::search::Scenario;
use crate::support::Sandbox;

/// A turn that was left open between two tools, with hand edits since. It is long idle by now.
const WAITING: Scenario = Scenario {
    start: concat!(
        concat!("'", env!("CARGO_MANIFEST_DIR"), "/fixtures/frozen/thaw.sh' format-1-waiting\n"),
        "rm -r ../expected"
    ),
    killed: None,
    steps: &["ckpt pin 1"],
    probe: upgraded,
    shows: &["pinned true", "restored", "user"],
    spare: &[],
};

fn upgraded(sandbox: &Sandbox, facts: &mut Facts) -> Result<(), String> {
    // Only the `format` file keeps an older ckpt from misreading the new records.
    let marked = r#"cd ../store/project_*; ! grep -aq '"format":2' timeline || grep -qx 2 format"#;
    if sandbox.sh(marked).code != Some(0) {
        return Err("the timeline is of format 2, and the store does not say so".into());
    }
    let listed = sandbox.ckpt("turns --json").json();
    let turn = &listed["turns"][0];
    facts.insert("turn".into(), format!("pinned {}, with {}", turn["pinned"], turn["changes"]));
    turns(sandbox, facts, &["--before 1"])
}

#[test]
fn an_upgrade() {
    WAITING.check();
}

#[test]
fn an_upgrade_after_a_killed_one() {
    Scenario { killed: Some("ckpt pin 1"), ..WAITING }.check();
}
