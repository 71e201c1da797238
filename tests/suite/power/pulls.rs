//! A pull into a new folder. What a push writes belongs to the remote's own storage engine.

use super::probes::Facts;
use super::search::Scenario;
use crate::support::{Sandbox, tree};

const PULL: &str = r#"CKPT_REMOTE="file://$PWD/../remote" CKPT_KEY="$(cat ../key)" ckpt remote pull project ../new"#;

fn pulled(sandbox: &Sandbox, facts: &mut Facts) -> Result<(), String> {
    let new = sandbox.base.join("new");
    let found = || if new.exists() { tree(&new) } else { Default::default() };
    let (before, expected) = (found(), sandbox.tree());
    let is_set_aside = |path: &std::path::Path| path.to_string_lossy().starts_with(".ckpt-");
    if before.iter().any(|(path, node)| !is_set_aside(path) && expected.get(path) != Some(node)) {
        return Err(format!("a file is not whole: {before:?}"));
    }
    facts.insert("pull".into(), if before == expected { "done" } else { "not done" }.into());
    let again = (before != expected).then(|| sandbox.sh(PULL));
    let turns = sandbox.sh("cd ../new; ckpt verify; ckpt turns; ckpt status --json");
    if found() != expected || !turns.stdout.contains("Edit") || !turns.stderr.is_empty() {
        return Err(format!("{again:?} left {:?}, with {turns:?}", found()));
    }
    Ok(())
}

#[test]
fn a_pull() {
    Scenario {
        start: r#"mkdir d; echo 1 > d/a; ckpt turn begin -m Edit; echo 2 > b; ckpt turn end
            ckpt remote keygen > ../key
            CKPT_REMOTE="file://$PWD/../remote" CKPT_KEY="$(cat ../key)" ckpt remote push"#,
        killed: None,
        steps: &[PULL],
        probe: pulled,
        shows: &["\"done\""],
        // The check runs the pull again, which makes these anew.
        spare: &[
            "top 1",
            "store 1",
            "store 2",
            "top 2",
            "turn store 2",
            "tip 1",
            "turn store 3",
            "remote.json 1",
            "turn store 4",
            "turn store 5",
            "remotes 1",
            "receipt 1",
            "remote 1",
        ],
    }
    .check();
}
