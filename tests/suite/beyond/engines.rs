//! Real database engines, stopped and running. After any undo, the engine opens its files and has the right
//! rows, or nothing was changed. `fixtures/engines.sh` drives them.

use crate::support::{Output, Sandbox, tree};

struct Database {
    sandbox: Sandbox,
    engine: &'static str,
}

impl Database {
    /// With two rows, in a folder that git ignores.
    fn new(engine: &'static str) -> Self {
        let database =
            Self { sandbox: Sandbox::new().with_repository("files", "data/", ""), engine };
        database.run("create; alone add 2").ok();
        database
    }

    fn script(&self, script: &str) -> String {
        format!(". '{}/fixtures/engines.sh' {}\n{script}", env!("CARGO_MANIFEST_DIR"), self.engine)
    }

    fn run(&self, script: &str) -> Output {
        self.sandbox.sh(&self.script(script))
    }

    /// Returns what its user is told.
    fn turn(&self, script: &str) -> String {
        self.sandbox.write("../task", self.script(script));
        self.sandbox.command_turn("bash -e ../task")
    }

    /// A copy is opened, since opening a database writes to it.
    #[track_caller]
    fn has(&self, rows: usize) {
        let count = self.run("cp -a data ../copy; data=$run/../copy; alone count; rm -r ../copy");
        count.ok().prints(&[&rows.to_string()]);
    }

    fn when_stopped(&self) {
        let s = &self.sandbox;
        self.turn("echo 1 >a; alone add 500");
        let files = tree(&s.path("data"));
        s.ckpt("undo").ok().complains("--full");
        assert!(tree(&s.path("data")) == files && s.text("a") == "0\n");
        s.ckpt("undo 1 --full").ok();
        self.has(2);
        s.ckpt("redo").ok();
        self.has(502);

        assert!(self.turn("rm -r data").contains("ckpt undo"));
        s.ckpt("undo").ok();
        self.has(502);
    }

    fn when_running(&self) {
        let s = &self.sandbox;
        self.turn("echo 1 >b; alone add 10; start");
        for flags in ["--full", "--full --force"] {
            s.ckpt(&format!("undo 3 {flags}")).exits(4).complains("first stop");
        }
        s.ckpt("restore data --before 3 --force").exits(4).complains("first stop");
        assert_eq!(s.text("b"), "1\n");
        self.run("stop").ok();
        self.has(512);
        s.ckpt("undo 3 --full --force").ok();
        self.has(502);
    }

    /// What is read from under a server may be torn, and is then not written back.
    fn when_saved_while_running(&self) {
        let s = &self.sandbox;
        self.run("start").ok();
        if self.run("$is_server").code == Some(0) {
            assert_eq!(self.turn("add 8"), "", "an everyday write raised an alarm");
        } else {
            self.run("stop; add 8; start").ok();
        }
        self.turn("rm -r data");
        let mut undo = s.ckpt("undo");
        if self.run("$is_server && is_running").code == Some(0) {
            assert!(matches!(undo.code, Some(3 | 4)) && !s.exists("data"), "{undo:?}");
        }
        self.run("halt").ok();
        if undo.code == Some(4) {
            undo = s.ckpt("undo");
        }
        if undo.code == Some(0) {
            self.has(510);
        } else {
            undo.exits(3).complains("while it was being copied");
            assert!(!s.exists("data"));
        }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        self.run("halt");
    }
}

macro_rules! engines {
    ($($name:ident: $engine:literal,)*) => {$(
        #[test]
        #[ignore = "needs the engine"]
        fn $name() {
            let database = Database::new($engine);
            database.when_stopped();
            database.when_running();
            database.when_saved_while_running();
        }
    )*};
}

engines! {
    sqlite: "sqlite3",
    sqlcipher: "sqlcipher",
    duckdb: "duckdb",
    leveldb: "leveldb",
    rocksdb: "rocksdb",
    lmdb: "lmdb",
    lmdb_in_one_file: "lmdb-file",
    redis: "redis",
    redis_with_a_log: "redis-with-log",
    postgresql: "postgresql",
    mariadb: "mariadb",
    mongodb: "mongodb",
}

#[test]
#[ignore = "needs the engine"]
fn redis_that_has_lost_another_projects_folder_is_no_conflict() {
    let (ours, theirs) = (Database::new("redis"), Database::new("redis"));
    theirs.run("start; rm -r data").ok();
    ours.turn("alone add 500");
    ours.sandbox.ckpt("undo --full").ok();
    ours.has(2);
}
