//! Where the systems' own rules could get in the way.

use std::fs::{self, File};

use crate::{Ran, Sandbox};

#[test]
fn read_only_files_are_replaced_and_removed() {
    let sandbox = Sandbox::with(&[("locked", "1")]);
    let is_read_only = |path| sandbox.path(path).metadata().unwrap().permissions().readonly();
    let lock = |path| {
        let mut permissions = sandbox.path(path).metadata().unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(sandbox.path(path), permissions).unwrap();
    };
    sandbox.turn(|| {
        sandbox.write("locked", "2");
        sandbox.write("new", "3");
        ["locked", "new"].into_iter().for_each(lock);
    });
    // Not every file system keeps the attribute.
    let was_read_only = is_read_only("locked");
    sandbox.ok("undo");
    sandbox.holds(&[("locked", "1")]);
    assert!(!is_read_only("locked"));
    sandbox.ok("redo");
    sandbox.holds(&[("locked", "2"), ("new", "3")]);
    assert_eq!(is_read_only("locked"), was_read_only);
}

#[test]
fn a_path_may_be_absolute_or_in_the_systems_own_style() {
    let sandbox = Sandbox::with(&[("src/a", "1")]);
    let native = ["src", "a"].iter().collect();
    let absolute = sandbox.root.join(&native);
    for path in [native, absolute.canonicalize().unwrap(), absolute] {
        Ran::of(sandbox.command("snap").arg::<std::path::PathBuf>(path)).exits(0).says("src/a");
    }
    sandbox.ckpt("snap ../home").exits(3).says("outside the project");
}

#[test]
fn a_held_lock_keeps_ckpt_out() {
    let sandbox = Sandbox::with(&[("a", "1")]);
    sandbox.ok("snap a");
    let lock = File::open(sandbox.path(".snapshots/.ckpt/lock")).unwrap();
    lock.lock().unwrap();
    Ran::of(sandbox.command("snap a").env("CKPT_TEST_LOCK_WAIT_MS", "50")).exits(1).says("locked");
    drop(lock);
    sandbox.ok("snap a");
}

#[test]
#[cfg(unix)]
fn a_low_limit_on_open_files_binds_the_command_and_not_ckpt() {
    let deep = "d/".repeat(80) + "file";
    let sandbox = Sandbox::with(&[(&deep, "1")]);
    let agent = sandbox.script(&["ulimit -Sn", &format!("echo 2 > {deep}"), "exit 7"]);
    let mut shell = sandbox.program("sh", "-c");
    shell.arg(format!("ulimit -Sn 64 && exec \"$0\" run --undo-on-failure -- {agent}"));
    assert_eq!(Ran::of(shell.arg(env!("CARGO_BIN_EXE_ckpt"))).exits(7).out, "64\n");
    sandbox.holds(&[(&deep, "1")]);
}

#[test]
#[cfg(windows)]
fn names_that_windows_reads_otherwise_are_refused() {
    let sandbox = Sandbox::with(&[(".git/config", "1"), ("a", "2")]);
    for name in ["a:stream", ".git./config", "nul", "COM1.txt", "trailing."] {
        let ran = sandbox.ckpt(&format!("snap --new {name}"));
        assert_ne!(ran.code, 0, "{name}: {ran:#?}");
    }
    // A volume can have short names switched off.
    let code = if sandbox.path("GIT~1").exists() { 3 } else { 1 };
    sandbox.ckpt("snap --force GIT~1/config").exits(code);
}

#[test]
#[cfg(windows)]
fn a_wildcard_that_the_shell_has_left_is_named_as_the_cause() {
    let sandbox = Sandbox::with(&[("a.txt", "1")]);
    sandbox.ckpt("snap *.txt").exits(2).says("has not expanded that wildcard");
}

#[test]
#[cfg(windows)]
fn a_junction_is_not_followed() {
    let sandbox = Sandbox::with(&[("../home/outside", "1")]);
    sandbox
        .turn(|| drop(Ran::of(&mut sandbox.program("cmd", r"/c mklink /j link ..\home")).exits(0)));
    assert!(sandbox.path("link/outside").exists());
    sandbox.ok("undo");
    sandbox.holds(&[]);
    assert!(sandbox.top.join("home/outside").exists());
}

#[test]
#[cfg(windows)]
fn a_file_that_another_program_has_open_is_a_conflict_before_anything_is_written() {
    use std::os::windows::fs::OpenOptionsExt;
    const READ_AND_WRITE: u32 = 3;

    let sandbox = Sandbox::with(&[("a", "1"), ("b", "1")]);
    sandbox.ok("snap b");
    sandbox.turn(|| ["a", "b"].into_iter().for_each(|path| sandbox.write(path, "2")));
    let open =
        File::options().read(true).share_mode(READ_AND_WRITE).open(sandbox.path("b")).unwrap();
    for command in ["undo", "undo --force", "restore b --before 1", "rollback b"] {
        sandbox.ckpt(command).exits(4).says("another program has");
        sandbox.holds(&[("a", "2"), ("b", "2")]);
    }
    drop(open);
    sandbox.ok("undo");
    sandbox.holds(&[("a", "1"), ("b", "1")]);
}

/// Runs a copy of the system's shell, which waits for its input.
#[cfg(windows)]
fn start_shell_copy(program: &std::path::Path) -> std::process::Child {
    use std::io::Read;
    use std::process::{Command, Stdio};

    let mut command = Command::new(program);
    let mut running = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    running.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    running
}

#[test]
#[cfg(windows)]
fn so_is_a_program_or_a_library_that_is_loaded() {
    let shell = fs::read(std::env::var_os("ComSpec").unwrap()).unwrap();
    for name in ["tool.exe", "TOOL.EXE", "tool.dll"] {
        let sandbox = Sandbox::with(&[("a", "1")]);
        sandbox.turn(|| {
            sandbox.write("a", "2");
            fs::write(sandbox.path(name), &shell).unwrap();
        });
        // Windows maps a program as it maps a library, whatever its name.
        let mut running = start_shell_copy(&sandbox.path(name));
        sandbox.ckpt("undo").exits(4).says(&format!("another program has {name} open"));
        assert_eq!(fs::read(sandbox.path("a")).unwrap(), b"2");
        running.kill().unwrap();
        running.wait().unwrap();
        sandbox.ok("undo");
        sandbox.holds(&[("a", "1")]);
    }
}

#[test]
#[cfg(windows)]
fn so_is_a_server_that_has_outlived_its_database() {
    let database = [("data/WiredTiger", "1"), ("data/WiredTiger.wt", "2")];
    let sandbox = Sandbox::with(&database);
    let program = sandbox.top.join("bin/mongod.exe");
    fs::write(&program, fs::read(std::env::var_os("ComSpec").unwrap()).unwrap()).unwrap();
    let mut server = start_shell_copy(&program);
    sandbox.write("data/mongod.lock", &format!("{}\r\n", server.id()));
    sandbox.turn(|| fs::remove_dir_all(sandbox.path("data")).unwrap());
    sandbox.ckpt("undo").exits(4).says(&format!("first stop mongod (process {})", server.id()));
    sandbox.holds(&[]);
    server.kill().unwrap();
    server.wait().unwrap();
    sandbox.ok("undo");
    sandbox.holds(&database);
}

#[test]
fn a_hint_is_quoted_for_the_shell_in_use() {
    let sandbox = Sandbox::with(&[("my notes", "1")]);
    let run = |verb, shell| Ran::of(sandbox.command(verb).arg("my notes").env("MSYSTEM", shell));
    let own = if cfg!(windows) { r#""my notes""# } else { "'my notes'" };
    for (shell, word) in [("", own), ("MINGW64", "'my notes'")] {
        run("snap", shell).exits(0);
        sandbox.write("my notes", "2");
        run("rollback", shell).exits(0).says(&format!("ckpt rollback {word} v"));
    }
}

#[test]
#[cfg(windows)]
fn a_file_with_a_devices_name_or_a_last_dot_is_not_taken_for_absent_or_for_another() {
    let sandbox = Sandbox::with(&[("x", "mine")]);
    let literally = sandbox.root.canonicalize().unwrap();
    sandbox.turn(|| {
        ["aux.c", "x."].iter().for_each(|name| fs::write(literally.join(name), "1").unwrap())
    });
    sandbox.ok("undo").says("aux.c removed").says("x. removed");
    sandbox.holds(&[("x", "mine")]);
}
