//! Stopping ckpt at each write, sync, rename and removal in turn. Debug builds only.

use std::fs;
use std::process::Command;

use crate::support::{Node, Output, Run, Sandbox, tree};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Kill,
    /// One operation fails as on a full disk.
    Error,
}

impl Fault {
    pub const ALL: [Self; 2] = [Self::Kill, Self::Error];

    /// Runs `command` in a fresh copy of `start` for each boundary that it passes, with the fault
    /// there, and gives `check` what is left.
    pub fn at_every_boundary(
        self,
        start: &Sandbox,
        command: impl Fn(&Sandbox) -> Command,
        mut check: impl FnMut(&Sandbox, Output),
    ) {
        let kind = format!("{self:?}").to_lowercase();
        for boundary in 1.. {
            let (sandbox, fault) = (copy_of(start), format!("{kind}:{boundary}"));
            let output = command(&sandbox).env("CKPT_TEST_FAULT", &fault).run();
            if !output.stderr.contains("injected fault") {
                assert!(boundary > 1, "the command passed no boundary: {output:?}");
                return;
            }
            // Shown only if the test fails, where the last one is the culprit.
            println!("{fault}: {}", output.stderr.trim_end());
            assert!(!output.stderr.contains("panicked"));
            check(&sandbox, output);
        }
    }
}

/// The same files at another path, which is much quicker than running the set-up again.
pub fn copy_of(original: &Sandbox) -> Sandbox {
    let copy = Sandbox::new();
    for (path, node) in tree(&original.base) {
        let path = copy.base.join(path);
        match node {
            Node::File(bytes, mode) => fs::write(&path, bytes).map(|()| copy.chmod(&path, mode)),
            Node::Folder(mode) => fs::create_dir_all(&path).map(|()| copy.chmod(&path, mode)),
            Node::Symlink(target) => std::os::unix::fs::symlink(target, path),
            Node::Special => panic!("cannot copy {}", path.display()),
        }
        .unwrap();
    }
    copy
}

#[track_caller]
pub fn assert_no_temporary_file(sandbox: &Sandbox) {
    let mut paths: Vec<_> = tree(&sandbox.base).into_keys().collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "tmp"));
    assert!(paths.is_empty(), "left behind: {paths:?}");
}
