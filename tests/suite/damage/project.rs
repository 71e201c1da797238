//! A project that has used everything, and what each way of going back does there when all is well.

use std::fs;
use std::path::Path;

use crate::support::{Node, Sandbox, Tree, tree};

const HISTORY: &str = r#"
    umask 022
    export CKPT_TEST_SMALL_CHUNKS=1
    hook() {
        printf '{"session_id":"s","cwd":"%s","hook_event_name":"%s","prompt":"Go"%s}' \
            "$PWD" "$1" "$2" | ckpt hook claude
    }
    printf 'keep = 3\n[turns]\njournal = false\n' >.ckpt.toml
    mkdir src; echo one | tee src/a src/b src/c >gone; echo hunter2 >secret
    seq 999 >src/large; seq 2 999 >weights.pt
    ckpt turn begin; echo two >src/a; rm secret; ckpt turn end
    ckpt purge secret --yes; ckpt gc
    call=',"tool_name":"Bash","tool_input":{"command":"echo outside >~/rc"}'
    hook UserPromptSubmit; hook PreToolUse "$call"; echo outside >~/rc
    echo hooked >src/b; chmod 700 src/b; rm gone; hook PostToolUse "$call"; hook Stop; rm ~/rc
    echo '{' | ckpt hook claude
    ckpt turn begin; echo three >src/c; ckpt turn step; echo made | tee -a src/large >made; ckpt turn end
    ckpt run --allow 'src/**' -- sh -c 'echo stray >stray; exit 1' || test $? = 5
    ckpt undo 1 --only src/a

    echo 1 >tool; chmod 755 tool; ckpt snap tool
    echo 2 >tool; chmod 644 tool; ckpt snap tool
    echo 3 >tool; chmod 600 tool; ckpt rollback tool v1.0.0
    echo 4 >tool; chmod 640 tool
    ckpt snap --new new; echo 1 >new
    echo 1 >quick; ckpt snap quick; ckpt amend quick -m listed
    echo 1 >late; ckpt --session s snap late; echo 2 >late
    ckpt pin 2
    for boundary in $(seq 99); do
        CKPT_TEST_FAULT=kill:$boundary ckpt rollback late || true
        grep -q 2 late || break
        ckpt history late
    done
    rm .ckpt-aside-*
    test -s .snapshots/.ckpt/intent
"#;

/// Each with the folder that it depends on. Where the damage is elsewhere, the first of each
/// store stands for the rest.
const WAYS_BACK: [(&str, &str); 17] = [
    ("project/.snapshots/tool", "rollback tool"),
    ("project/.snapshots/tool", "rollback tool v1.0.1"),
    ("project/.snapshots/tool", "rollback tool v1.0.2"),
    ("project/.snapshots/tool", "show tool v1.0.0"),
    ("project/.snapshots/new", "rollback new"),
    ("project/.snapshots/late", "show late"),
    ("project/.snapshots/.ckpt", "show late"),
    ("project/.snapshots/.ckpt", "rollback --dry-run"),
    ("project/.snapshots/.ckpt", "--session s rollback --dry-run"),
    ("store", "undo 3"),
    ("store", "rewind 2"),
    ("store", "redo"),
    ("store", "restore --before 1"),
    ("store", "restore src --after 1"),
    ("store", "restore src --before u1"),
    ("store", "fork 1 ../fork"),
    ("store", "fork 4 ../fork"),
];

pub struct Rich {
    pub sandbox: Sandbox,
    saved: Tree,
    pub ways_back: Vec<WayBack>,
}

pub struct WayBack {
    pub folder: &'static str,
    pub words: &'static str,
    pub right: Effect,
}

#[derive(Debug, PartialEq)]
pub struct Effect {
    pub code: Option<i32>,
    /// Of a command that only shows something.
    pub shown: String,
    pub files: Tree,
    pub forked: Tree,
}

impl Rich {
    pub fn new() -> Self {
        let sandbox = Sandbox::in_memory();
        sandbox.sh(HISTORY).ok();
        let mut rich = Self { saved: tree(&sandbox.base), sandbox, ways_back: Vec::new() };
        for (folder, words) in WAYS_BACK {
            rich.reset();
            let (before, right) = (rich.files(), rich.effect_of(words));
            let is_idle =
                right.files == before && right.shown.is_empty() && right.forked.is_empty();
            assert!(matches!(right.code, Some(0 | 3)) && !is_idle, "{words}: {right:?}");
            rich.ways_back.push(WayBack { folder, words, right });
        }
        rich
    }

    /// Whatever ckpt wrote, by its path from the sandbox's base.
    pub fn stored_files(&self) -> impl Iterator<Item = (&Path, &[u8])> {
        self.saved.iter().filter_map(|(path, node)| {
            let is_stored = path.strip_prefix("project").map_or(true, is_stored);
            let Node::File(bytes, _) = node else { return None };
            is_stored.then_some((path.as_path(), bytes.as_slice()))
        })
    }

    /// In place, because a turn store belongs to its root's path.
    pub fn reset(&self) {
        let (sandbox, now) = (&self.sandbox, tree(&self.sandbox.base));
        for (path, node) in now.iter().rev() {
            if self.saved.get(path) != Some(node) {
                sandbox.remove(sandbox.base.join(path));
            }
        }
        for (path, node) in &self.saved {
            let path = sandbox.base.join(path);
            match node {
                _ if path.exists() => Ok(()),
                Node::File(bytes, mode) => {
                    fs::write(&path, bytes).map(|()| sandbox.chmod(&path, *mode))
                }
                Node::Folder(mode) => fs::create_dir(&path).map(|()| sandbox.chmod(&path, *mode)),
                _ => unreachable!("the project has only files and folders"),
            }
            .unwrap();
        }
    }

    /// The working files.
    pub fn files(&self) -> Tree {
        let mut files = tree(&self.sandbox.root);
        files.retain(|path, _| !is_stored(path));
        files
    }

    pub fn effect_of(&self, words: &str) -> Effect {
        let (output, fork) = (self.sandbox.ckpt(words), self.sandbox.base.join("fork"));
        assert!(!output.stderr.contains("panicked"), "{words}: {output:?}");
        let shown = match words {
            _ if words.starts_with("show") => output.stdout,
            // Which file it means.
            _ if words.ends_with("--dry-run") => output.stdout.split(' ').take(1).collect(),
            _ => String::new(),
        };
        let forked = if fork.exists() { tree(&fork) } else { Tree::new() };
        Effect { code: output.code, shown, files: self.files(), forked }
    }
}

fn is_stored(path: &Path) -> bool {
    path.starts_with(".snapshots") || path == Path::new("REVISION_LOG.md")
}
