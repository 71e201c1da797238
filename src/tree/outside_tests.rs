//! What is saved outside a project, and what two such states say has changed.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::outside::{REBUILDABLE_FILES, Room, UNSEEN, diff, first_too_large, save, save_again};
use super::{Objects, Overlay, State};
use crate::disk::{Dir, real_path};
use crate::project::Project;

const ROOM: u64 = 1 << 20;

struct Scene {
    base: PathBuf,
    project: Project,
    objects: Objects,
    _folder: tempfile::TempDir,
}

impl Scene {
    fn with(files: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let base = real_path(folder.path()).unwrap();
        let store = Dir::open_or_create(&base.join("store"), 0o700).unwrap();
        fs::create_dir_all(base.join("up/project")).unwrap();
        let project = Project::open(base.join("up/project")).unwrap();
        let scene =
            Self { base, project, objects: Objects::open(&store).unwrap(), _folder: folder };
        files.iter().for_each(|file| scene.write(file, file));
        scene
    }

    fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.base.join(file).parent().unwrap()).unwrap();
        fs::write(self.base.join(file), content).unwrap();
    }

    fn save(&self, targets: &[&str]) -> Overlay {
        let paths = targets.iter().map(|it| self.project.below_top(&self.base.join(it)).unwrap());
        save(&self.project, &self.objects, &paths.collect::<Vec<_>>(), Room::of(ROOM)).unwrap()
    }

    fn changes_since(&self, before: &Overlay) -> Vec<String> {
        let after = save_again(&self.project, &self.objects, before, ROOM).unwrap();
        let kind = |state: &State| match state {
            State::Absent => "absent".to_owned(),
            State::File { .. } => "file".to_owned(),
            State::Symlink { .. } => "link".to_owned(),
            State::Folder { .. } => "folder".to_owned(),
            State::Skipped { why, .. } => format!("{why:?}"),
        };
        let deltas = diff(before, &after).into_iter().map(|delta| {
            let path = Path::new("/").join(delta.path.to_path_buf());
            let path = path.strip_prefix(&self.base).unwrap().display();
            format!("{path}: {} to {}", kind(&delta.before), kind(&delta.after))
        });
        deltas.collect()
    }
}

#[test]
fn only_what_changed_at_or_below_a_target_differs() {
    let scene = Scene::with(&["n/same", "n/edited", "n/sub/gone", "unnamed"]);
    symlink("../unnamed", scene.base.join("n/link")).unwrap();
    let before = scene.save(&["n", "new/deep/file", "never"]);
    assert!(scene.changes_since(&before).is_empty());

    ["n/edited", "n/added", "new/deep/file", "unnamed"]
        .iter()
        .for_each(|file| scene.write(file, "agent"));
    fs::remove_dir_all(scene.base.join("n/sub")).unwrap();
    fs::remove_file(scene.base.join("n/link")).unwrap();
    let expected = [
        "n/added: absent to file",
        "n/edited: file to file",
        "n/link: link to absent",
        "n/sub: folder to absent",
        "n/sub/gone: file to absent",
        "new: absent to folder",
        "new/deep: absent to folder",
        "new/deep/file: absent to file",
    ];
    assert_eq!(scene.changes_since(&before), expected);
}

#[test]
fn nothing_is_read_through_a_symlink_that_took_a_folders_place() {
    let scene = Scene::with(&["n/f", "other/f"]);
    let before = scene.save(&["n"]);
    fs::remove_dir_all(scene.base.join("n")).unwrap();
    symlink("other", scene.base.join("n")).unwrap();
    assert_eq!(scene.changes_since(&before), ["n: folder to link", "n/f: file to absent"]);
}

#[test]
fn the_project_and_the_systems_folders_are_left_out() {
    let scene = Scene::with(&["up/project/own", "up/beside"]);
    let saved = scene.save(&["up", "/dev/null", "/proc/version", "/sys/missing/file"]);
    let names: Vec<_> = saved.keys().map(|path| path.name()).collect();
    assert_eq!(names, [&b"up"[..], b"beside"]);
}

#[test]
fn what_is_too_large_is_named_when_it_changes() {
    let scene = Scene::with(&["n/small"]);
    let is_too_large = || first_too_large([&*scene.base.join("n")], ROOM).is_some();
    assert!(!is_too_large());
    File::create(scene.base.join("n/large")).unwrap().set_len(ROOM + 1).unwrap();
    assert!(is_too_large());
    let before = scene.save(&["n"]);
    assert!(scene.changes_since(&before).is_empty());

    ["n/large", "n/small"].iter().for_each(|file| scene.write(file, ""));
    let expected = ["n/large: OverBudget to OverBudget", "n/small: file to file"];
    assert_eq!(scene.changes_since(&before), expected);
}

#[test]
fn of_what_there_was_no_time_to_look_at_only_a_loss_is_a_change() {
    let mut scene = Scene::with(&["n/saved", "n/stays", "n/goes"]);
    let mut before = scene.save(&["n"]);
    for (_, state) in
        before.iter_mut().filter(|(path, _)| matches!(path.name(), b"stays" | b"goes"))
    {
        *state = UNSEEN;
    }
    fs::remove_file(scene.base.join("n/goes")).unwrap();
    assert_eq!(scene.changes_since(&before), ["n/goes: OverBudget to absent"]);

    // Out of time, it still reads what it holds, and takes the rest from the listings.
    scene.project.deadline = Some(Instant::now());
    scene.write("n/saved", "agent");
    symlink("saved", scene.base.join("n/new")).unwrap();
    assert_eq!(
        scene.changes_since(&before),
        ["n/new: absent to OverBudget", "n/saved: file to file"]
    );
    fs::remove_dir_all(scene.base.join("n")).unwrap();
    assert_eq!(scene.changes_since(&before).len(), before.len());
}

#[test]
fn packages_are_the_first_not_to_fit_and_what_fitted_fits_again() {
    let scene = Scene::with(&["n/src/deep/down/work"]);
    (0..=REBUILDABLE_FILES).for_each(|number| scene.write(&format!("n/node_modules/{number}"), ""));
    let before = scene.save(&["n"]);
    assert_eq!(before.values().filter_map(State::content).count(), REBUILDABLE_FILES + 1);

    fs::remove_file(scene.base.join("n/src/deep/down/work")).unwrap();
    fs::remove_file(scene.base.join("n/node_modules/9999")).unwrap();
    scene.write("n/first", "");
    let expected = [
        "n/first: absent to file",
        "n/node_modules/9999: OverBudget to absent",
        "n/src/deep/down/work: file to absent",
    ];
    assert_eq!(scene.changes_since(&before), expected);
}

#[test]
fn a_database_goes_with_its_logs_whichever_is_named() {
    for named in ["app.db", "app.db-wal", "app.db-shm"] {
        let scene = Scene::with(&["app.db-wal", "app.db-shm"]);
        scene.write("app.db", [&b"SQLite format 3\0"[..], &[0; 496]].concat());
        scene.write("app.db-journal", "");
        let before = scene.save(&[named]);
        ["app.db", "app.db-wal"]
            .iter()
            .for_each(|file| fs::remove_file(scene.base.join(file)).unwrap());
        let expected = ["app.db: file to absent", "app.db-wal: file to absent"];
        assert_eq!(scene.changes_since(&before), expected);
    }
}
