//! Recording turns, going back, collecting, and guarded runs.

use super::probes::{removal, turns};
use super::search::Scenario;
use crate::support::{Node, tree};

const FIRST: Scenario = Scenario {
    start: "echo old >a",
    killed: None,
    steps: &["ckpt turn begin"],
    probe: |sandbox, facts| turns(sandbox, facts, &["--before 1"]),
    shows: &["restored"],
    spare: &[],
};

const UNDO: Scenario = Scenario {
    start: "mkdir -m 750 d; echo old | tee a d/f; chmod 755 a; ln -s a link; ckpt turn begin
            echo new | tee a made; rm -r d; ln -sf made link; ckpt turn end
            echo notes >REVISION_LOG.md",
    steps: &["ckpt undo"],
    probe: |sandbox, facts| turns(sandbox, facts, &["--before u1"]),
    shows: &["undone [1]", "restored", "new"],
    ..FIRST
};

/// With a log, because starting one syncs the project's folder, and would hide a missing sync.
const ONE_TURN: &str =
    "echo notes >REVISION_LOG.md; echo old >a; ckpt turn begin; echo new >a; ckpt turn end";

const GC: Scenario = Scenario {
    start: "echo SECRET >a; echo same >b
            for n in 1 2; do ckpt turn begin; echo turn$n >a; ckpt turn end; done
            printf '[turns]\nkeep = 1' >.ckpt.toml",
    steps: &["ckpt gc"],
    probe: |sandbox, facts| {
        turns(sandbox, facts, &["--before 2"])?;
        sandbox.write(".ckpt.toml", "[turns]\nkeep = 1");
        removal(sandbox, facts, "gc")
    },
    shows: &["gone", "turn1"],
    ..FIRST
};

/// These guard what comes before or after: a timeline that a killed command renamed into place,
/// and lines that are added to the compacted one. A pack's name in the workshop need not last.
const SPARE_IN_GC: &[&str] = &["turn store 1", "workshop 1", "tip 1", "turn store 3"];

#[test]
fn the_first_turn() {
    // The way to the store is synced twice: as it is made, and in case a killed command made it.
    Scenario { spare: &["top 1", "store 1", "store 2", "top 2"], ..FIRST }.check();
}

#[test]
fn a_bisect() {
    Scenario {
        start: "echo old | tee a b; ckpt turn begin; echo new | tee a made; rm b; ckpt turn end",
        steps: &["CKPT_TEST_BISECT_AT_ONCE=1 ckpt bisect -- grep -q old a"],
        probe: |sandbox, facts| {
            // Until the next command, the files may be as the bisect has put them.
            facts.retain(|fact, _| !fact.ends_with("as found"));
            turns(sandbox, facts, &["--before 1"])
        },
        shows: &["undone []", "restored", "new"],
        // Only the way back has to last: it puts back each file that moved, whatever that holds.
        spare: &[
            "a 1",
            ".ckpt-aside-10e5cf3d3c8a4f9f.tmp 1",
            "drive 1",
            "project 1",
            "drive 2",
            "drive 3",
            ".ckpt-aside-10e5cf3d3c8a4f9f.tmp 2",
            "drive 5",
            "project 3",
            "drive 6",
            "drive 7",
        ],
        ..FIRST
    }
    .check();
}

#[test]
fn a_step_and_an_end() {
    Scenario {
        start: "echo old >a; ckpt turn begin",
        steps: &["edit a half", "ckpt turn step", "edit a new", "ckpt turn end"],
        probe: |sandbox, facts| turns(sandbox, facts, &["--after 1 --step 1", "--after 1"]),
        shows: &["half", "new"],
        ..FIRST
    }
    .check();
}

#[test]
fn a_file_in_chunks_and_its_next_version() {
    Scenario {
        start: "seq -s ' ' 999 >a; CKPT_TEST_SMALL_CHUNKS=1 ckpt turn begin",
        steps: &[r#"edit a "$(seq -s ' ' 999) more""#, "CKPT_TEST_SMALL_CHUNKS=1 ckpt turn end"],
        probe: |sandbox, facts| turns(sandbox, facts, &["--before 1", "--after 1"]),
        shows: &["restored", "more"],
        ..FIRST
    }
    .check();
}

#[test]
fn a_collection_of_chunks() {
    Scenario {
        start: "export CKPT_TEST_SMALL_CHUNKS=1; (echo SECRET; seq 999) >a
                for n in 1 2; do ckpt turn begin; (echo turn$n; seq 999) >a; ckpt turn end; done
                printf '[turns]\nkeep = 1' >.ckpt.toml",
        spare: SPARE_IN_GC,
        ..GC
    }
    .check();
}

#[test]
fn data_that_a_hook_has_left() {
    Scenario {
        start: r#"echo old >a; ckpt turn begin; ckpt turn end; echo weights >m.pt
            workshop=$(echo $CKPT_HOME/project*)/workshop; mkdir -p $workshop
            echo '{"hook_event_name":"UserPromptSubmit","session_id":"s"}' |
                CKPT_TEST_HOOK_DATA=0 flock $workshop/lock ckpt hook claude"#,
        steps: &["ckpt gc --background"],
        probe: |sandbox, facts| turns(sandbox, facts, &["--before 1"]),
        // The capture that follows syncs the folder of packs again, unless its trees are stored.
        spare: &["workshop 1", "packs 1"],
        ..FIRST
    }
    .check();
}

#[test]
fn an_edits_two_hooks() {
    Scenario {
        start: r#"echo old >a; for event in UserPromptSubmit PreToolUse PostToolUse; do
                echo '{"hook_event_name":"'$event'","session_id":"s","tool_name":"Edit",
                       "tool_input":{"file_path":"a"}}' >../home/$event
            done; ckpt hook claude <../home/UserPromptSubmit"#,
        steps: &[
            "edit a mine",
            "ckpt hook claude <../home/PreToolUse",
            "edit a new",
            "ckpt hook claude <../home/PostToolUse",
        ],
        probe: |sandbox, facts| turns(sandbox, facts, &["--after 1 --step 1"]),
        shows: &["restored", "new"],
        ..FIRST
    }
    .check();
}

#[test]
fn the_hook_before_an_edit_outside() {
    Scenario {
        start: r#"echo old >a; echo mine >../home/rc; for event in UserPromptSubmit PreToolUse; do
                echo '{"hook_event_name":"'$event'","session_id":"s","tool_name":"Edit",
                       "tool_input":{"file_path":"../home/rc"}}' >../home/$event
            done; ckpt hook claude <../home/UserPromptSubmit"#,
        steps: &["ckpt hook claude <../home/PreToolUse"],
        probe: |sandbox, facts| {
            turns(sandbox, facts, &[])?;
            let stored = sandbox.ckpt("purge ../home/rc --dry-run").stdout;
            facts.insert("outside".into(), stored.contains("(1 copy)").to_string());
            Ok(())
        },
        shows: &["true"],
        ..FIRST
    }
    .check();
}

#[test]
fn a_change_after_lines_that_were_not_synced() {
    Scenario {
        start: ONE_TURN,
        steps: &["ckpt turn begin; ckpt turn step; edit a newer; ckpt turn end"],
        probe: |sandbox, facts| turns(sandbox, facts, &["--before 2"]),
        shows: &["restored", "newer"],
        ..FIRST
    }
    .check();
}

#[test]
fn an_undo() {
    // Once the files' stats have settled, the scan is sure to write its cache. That names the first
    // pack, whose sync would otherwise be needed in some runs and spare in others.
    Scenario { steps: &["sleep 0.1; ckpt undo"], ..UNDO }.check();
}

#[test]
fn an_undo_that_brings_back_a_bucket_and_the_log() {
    Scenario {
        start: "echo old >a; ckpt snap a; echo new >a; rm .snapshots/{.ignore,*.*}
                ckpt turn begin; rm -r .snapshots/a REVISION_LOG.md; ckpt turn end
                echo notes >REVISION_LOG.md",
        steps: &["ckpt undo"],
        probe: |sandbox, facts| {
            turns(sandbox, facts, &[])?;
            let has_manifest = sandbox.exists(".snapshots/a/manifest.json");
            facts.insert("manifest".into(), has_manifest.to_string());
            facts.insert("copy".into(), sandbox.ckpt("show a v1.0.0").stdout);
            Ok(())
        },
        shows: &["undone [1]", "PATCH", "old"],
        // What is lost of the bucket is written again by the next command, or made again from its twin.
        spare: &["a 1", "drive 2", "a 2", "drive 4"],
        ..FIRST
    }
    .check();
}

#[test]
fn an_undo_and_then_a_redo() {
    Scenario {
        start: ONE_TURN,
        steps: &["ckpt undo", "ckpt redo"],
        probe: |sandbox, facts| turns(sandbox, facts, &["--before u2"]),
        shows: &["undone []", "old"],
        ..FIRST
    }
    .check();
}

#[test]
fn a_restore_over_an_edit_that_no_turn_holds() {
    Scenario {
        start: ONE_TURN,
        steps: &["edit a mine", "ckpt restore a --before 1 --force"],
        shows: &["mine"],
        ..UNDO
    }
    .check();
}

#[test]
fn a_restore_of_what_is_missing() {
    Scenario {
        start: "echo notes >REVISION_LOG.md; mkdir d; echo old | tee a d/f; ckpt turn begin
                ckpt turn end; rm -r a d",
        steps: &["ckpt restore --missing"],
        shows: &["d/f", "old"],
        probe: |sandbox, facts| turns(sandbox, facts, &[]),
        ..FIRST
    }
    .check();
}

#[test]
fn an_adoption_after_new_turns() {
    Scenario {
        start: "mkdir ../old; cd ../old; echo old >a; ckpt turn begin; echo new >a; ckpt turn end
                cd ../project; mv ../old/a .; rmdir ../old
                ckpt turn begin; echo newer >a; ckpt turn end",
        steps: &["ckpt gc --adopt ../old"],
        probe: |sandbox, facts| {
            let is_left = sandbox.ckpt("gc --all").stdout.contains("is gone");
            facts.insert("the old store is left".into(), is_left.to_string());
            sandbox.ckpt("gc --adopt ../old");
            turns(sandbox, facts, &["--before 1", "--after 2", "--after 3"])
        },
        shows: &["old", "newer"],
        // The timeline's rewrite has made it durable. These are for a repeat after a kill.
        spare: &["tip 1", "timeline 2", "turn store 2"],
        killed: None,
    }
    .check();
}

#[test]
fn a_collection_that_repacks() {
    Scenario { spare: SPARE_IN_GC, ..GC }.check();
}

#[test]
fn a_purge() {
    Scenario {
        start: "echo old >a; echo SECRET >key; ckpt turn begin; rm key; echo new >a; ckpt turn end",
        steps: &["ckpt purge key --yes"],
        probe: |sandbox, facts| {
            turns(sandbox, facts, &["a --before 1"])?;
            removal(sandbox, facts, "purge key --yes")
        },
        shows: &["gone", "old"],
        // The timeline is durable already, and each sync of the store's folder covers for another.
        spare: &["timeline 1", "turn store 1", "turn store 2", "turn store 3", "turn store 4"],
        ..FIRST
    }
    .check();
}

#[test]
fn a_repair_of_a_pack() {
    Scenario {
        start: "echo old >a; ckpt turn begin; pack=$(ls ../store/*/packs/*); rm a; ckpt turn end
                sed -i s/ckptpack$/junk/ $pack; printf junk | cat - $pack >../p; rm $pack
                mv ../p ${pack%/*}/$(printf %032d 0).pack",
        steps: &["ckpt verify --repair"],
        probe: |sandbox, facts| {
            let mut files = tree(&sandbox.base.join("store")).into_values();
            let is_kept =
                files.any(|it| matches!(it, Node::File(bytes, _) if bytes.starts_with(b"junk")));
            facts.insert("the damaged pack is kept".into(), is_kept.to_string());
            sandbox.ckpt("verify --repair");
            turns(sandbox, facts, &["--before 1"])
        },
        shows: &["true", "restored"],
        // A later sync of the same folder covers the first. Without the others, the pack is only set
        // aside by the next repair.
        spare: &["turn store 1", "damaged 1", "packs 2"],
        ..FIRST
    }
    .check();
}

#[test]
fn a_run_with_a_finding() {
    Scenario {
        start: "echo old >a; ckpt turn begin; ckpt turn end",
        steps: &["ckpt run --protect a -- bash -c 'edit a stray' || test $? = 5"],
        probe: |sandbox, facts| turns(sandbox, facts, &["--before 2"]),
        shows: &["protected", "FINDING", "old"],
        ..FIRST
    }
    .check();
}

#[test]
fn an_ack() {
    Scenario {
        start: "echo old >a; ckpt run --protect a -- sh -c 'echo stray >a' || test $? = 5",
        steps: &["ckpt ack --yes"],
        shows: &["ACK"],
        ..FIRST
    }
    .check();
}

#[test]
fn a_turn_after_a_killed_first_one() {
    Scenario { killed: Some("ckpt turn begin"), ..FIRST }.check();
}

#[test]
fn an_undo_after_a_killed_one() {
    Scenario { start: ONE_TURN, killed: Some("ckpt undo"), ..UNDO }.check();
}

#[test]
fn a_collection_after_a_killed_one() {
    Scenario { killed: Some("ckpt gc"), ..GC }.check();
}
