//! SQLite databases, with real connections.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use crate::support::Sandbox;

/// A connection that stays open, as a dev server's does.
struct Server(Child);

impl Server {
    fn start(s: &Sandbox) -> Self {
        let mut sqlite = s.program("sqlite3");
        let mut server = Self(
            sqlite.arg("app.db").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap(),
        );
        server.run("pragma journal_mode=wal; create table t(x); insert into t values (1), (2);");
        server
    }

    fn run(&mut self, sql: &str) {
        writeln!(self.0.stdin.as_ref().unwrap(), "{sql} select 'done';").unwrap();
        let mut lines = BufReader::new(self.0.stdout.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap() == "done"));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        self.0.wait().unwrap();
    }
}

fn rows(s: &Sandbox) -> String {
    let answer = s.output_of("sqlite3 app.db 'pragma integrity_check; select count(*) from t'");
    answer.strip_prefix("ok\n").unwrap().to_owned()
}

#[test]
#[ignore = "needs sqlite3"]
fn an_open_database_is_a_conflict_and_goes_back_once_its_server_has_stopped() {
    for (ignored, undo) in [("x", "undo"), ("'*.db'", "undo --full"), ("'*-wal'", "undo")] {
        let s = Sandbox::repository(ignored, "");
        let server = Server::start(&s);
        s.turn("sqlite3 app.db 'delete from t; insert into t select value from generate_series(1, 5000)'");
        if cfg!(target_os = "linux") {
            s.ckpt(undo)
                .exits(4)
                .complains("app.db: conflict: another process has this database open");
        }
        drop(server);
        s.ckpt(undo).ok();
        assert_eq!(rows(&s), "2");
        s.ckpt("redo").ok();
        assert_eq!(rows(&s), "5000");
    }
}

#[test]
#[ignore = "needs sqlite3"]
fn a_write_since_to_any_part_is_a_conflict_for_all_of_it() {
    let s = Sandbox::repository("x", "");
    let mut server = Server::start(&s);
    s.turn("sqlite3 app.db 'delete from t'");
    server.run("insert into t values (7);");
    drop(server);
    s.ckpt("undo").exits(4).complains("this database was changed since");
    assert_eq!(rows(&s), "1");
    s.ckpt("undo --force").ok();
    assert_eq!(rows(&s), "2");
}

#[test]
#[ignore = "needs sqlite3"]
fn a_log_never_comes_back_without_its_database() {
    for given in ["", "printf '[turns]\nmax_data_size = 0' >.ckpt.toml"] {
        for back in ["undo 1", "undo 1 --force", "restore --before 1", "restore --missing"] {
            let s = Sandbox::repository("'*.db'", given);
            let mut server = Server::start(&s);
            s.ckpt("turn begin").ok();
            server.run("insert into t select value from generate_series(1, 500);");
            drop(server);
            s.ckpt("turn end").ok();
            s.ckpt(back);
            assert!(!s.exists("app.db-wal"), "{back}");
            assert_eq!(rows(&s), "502");
        }
    }
}

#[test]
#[ignore = "needs sqlite3"]
fn a_database_that_was_removed_comes_back_with_its_log() {
    for back in
        ["undo", "undo --only app.db", "restore app.db", "restore --before 1", "restore --missing"]
    {
        let s = Sandbox::repository("'*.db*'", "");
        let server = Server::start(&s);
        s.turn("rm app.db*");
        drop(server);
        s.ckpt(back).ok();
        assert_eq!(rows(&s), "2", "{back}");
    }
}

#[test]
#[ignore = "needs sqlite3"]
fn restoring_a_database_takes_a_newer_log_away() {
    let s = Sandbox::repository(
        "'*.db*'",
        "sqlite3 app.db 'pragma journal_mode=wal; create table t(x)'",
    );
    s.turn("sqlite3 app.db '.dbconfig no_ckpt_on_close on' 'insert into t values (1)'");
    assert!(s.exists("app.db-wal"));
    s.ckpt("restore app.db --before 1").ok();
    assert_eq!(rows(&s), "0");
    s.ckpt("redo").ok();
    assert_eq!(rows(&s), "1");
}

#[test]
#[ignore = "needs sqlite3"]
fn the_index_of_a_removed_database_is_not_taken_for_a_file_that_was_moved_in() {
    let s = Sandbox::with(
        "sqlite3 app.db '.dbconfig no_ckpt_on_close on' 'pragma journal_mode=wal; create table t(x)'
        sleep 0.1",
    );
    s.turn("rm app.db");
    assert_eq!(s.ckpt("undo").ok().says("app.db recreated").stderr, "");
}
