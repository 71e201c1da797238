//! The database engines that ckpt knows by their files. A new one is one more row.

use bstr::ByteSlice;

use super::Dir;

pub struct Engine {
    pub name: &'static str,
    layout: Layout,
    /// The names that it writes at the top of its folder.
    files: &'static [&'static str],
    /// Its folder is only a part of a database that lies elsewhere.
    pub is_fragment: bool,
    /// What stands in its folder only for the sake of a running server. These are no part of the data, so
    /// they are neither compared nor put back.
    passing: &'static [&'static str],
    /// The one of those that has the server's process id.
    pid_file: Option<&'static str>,
    /// What its server's process may be called. One with no `pid_file` is known by its working folder.
    pub programs: &'static [&'static str],
}

enum Layout {
    /// One file of whole pages, with any of its companions. It has `magic` at an offset, or one of `names`.
    Pages { magic: Option<(usize, &'static [u8])>, names: &'static [&'static str] },
    /// One file of any size, with one of these names.
    File(&'static [&'static str]),
    /// A folder that has all of these, with whatever else is in it.
    Folder(&'static [&'static str]),
}

const LIBRARY: Engine = Engine {
    name: "",
    layout: Layout::File(&[]),
    files: &["*"],
    is_fragment: false,
    passing: &[],
    pid_file: None,
    programs: &[],
};
const REDIS: Engine = Engine {
    name: "Redis",
    programs: &["redis-server", "valkey-server", "keydb-server"],
    ..LIBRARY
};
const SQLITE_HEADER: &[u8] = b"SQLite format 3\0";
const LMDB_NAMES: [&str; 2] = ["*.mdb", "*.lmdb"];
const MANIFEST: &str = "MANIFEST-*";
const SMALLEST_PAGE: u64 = 512;

/// The first row that fits is taken. A `*` at either end of a name stands for anything.
static ENGINES: [Engine; 12] = [
    Engine {
        name: "SQLite",
        layout: Layout::Pages { magic: Some((0, SQLITE_HEADER)), names: &[] },
        ..LIBRARY
    },
    Engine {
        name: "DuckDB",
        layout: Layout::Pages { magic: Some((8, b"DUCK")), names: &["*.duckdb"] },
        ..LIBRARY
    },
    Engine { layout: Layout::File(&["*.rdb", "*.aof"]), ..REDIS },
    Engine { layout: Layout::Folder(&["*.aof.manifest"]), ..REDIS },
    Engine {
        name: "LevelDB or RocksDB",
        layout: Layout::Folder(&["CURRENT", MANIFEST]),
        files: &["CURRENT", MANIFEST, "OPTIONS-*", "IDENTITY", "LOCK", "00*", "*.ldb", "*.sst"],
        passing: &["LOG", "LOG.old*"],
        ..LIBRARY
    },
    Engine { name: "LMDB", layout: Layout::File(&LMDB_NAMES), ..LIBRARY },
    Engine {
        name: "LMDB",
        layout: Layout::Pages { magic: Some((16, &[0xde, 0xc0, 0xef, 0xbe])), names: &[] },
        ..LIBRARY
    },
    Engine {
        name: "PostgreSQL",
        layout: Layout::Folder(&["PG_VERSION", "global"]),
        passing: &["postmaster.pid", "postmaster.opts", ".s.PGSQL.*"],
        pid_file: Some("postmaster.pid"),
        programs: &["postgres", "postmaster"],
        ..LIBRARY
    },
    Engine { name: "PostgreSQL", layout: Layout::Folder(&["PG_1*"]), is_fragment: true, ..LIBRARY },
    Engine {
        name: "MySQL",
        layout: Layout::Folder(&["ibdata1"]),
        passing: &["*.pid", "*.err", "*.sock", "*.sock.lock", "ibtmp1"],
        pid_file: Some("*.pid"),
        programs: &["mysqld", "mariadbd"],
        ..LIBRARY
    },
    Engine {
        name: "MongoDB",
        layout: Layout::Folder(&["WiredTiger", "WiredTiger.wt"]),
        passing: &["mongod.lock", "diagnostic.data"],
        pid_file: Some("mongod.lock"),
        programs: &["mongod"],
        ..LIBRARY
    },
    // It has no header to go by. So this row is also for any other file that has a companion.
    Engine {
        name: "SQLCipher",
        layout: Layout::Pages { magic: None, names: &["*.db", "*.sqlite", "*.sqlite3"] },
        ..LIBRARY
    },
];

/// How much of a file's start [`Engine::of_file`] needs.
pub const START: usize = 20;

impl Engine {
    /// Most files can be told from a database without being opened.
    pub fn could_have(name: &[u8], size: u64) -> bool {
        is_in_pages(size) || Self::of_file(name, size, &[], false).is_some()
    }

    pub fn of_file(
        name: &[u8],
        size: u64,
        start: &[u8],
        has_companion: bool,
    ) -> Option<&'static Self> {
        ENGINES.iter().find(|engine| match engine.layout {
            Layout::Pages { magic, names } => {
                let has_magic = |(at, magic)| {
                    start.get(at..).is_some_and(|rest: &[u8]| rest.starts_with(magic))
                };
                is_in_pages(size) && (magic.map_or(has_companion, has_magic) || is_any(names, name))
            }
            Layout::File(names) => is_any(names, name),
            Layout::Folder(_) => false,
        })
    }

    /// `has` says whether the folder has such a name in it.
    pub fn of_folder(has: impl Fn(Sign) -> bool) -> Option<&'static Self> {
        ENGINES.iter().find(|engine| matches!(engine.layout, Layout::Folder(signs) if signs.iter().all(|sign| has(Sign(sign)))))
    }

    /// The same for a folder on the disk. Only a small one is listed.
    pub fn of_dir(dir: &Dir) -> Option<&'static Self> {
        const SMALL: u64 = 4096;
        Self::of_folder(|sign| match sign.0.contains('*') {
            false => matches!(dir.stat(sign.0), Ok(Some(_))),
            true if sign.0 != MANIFEST && dir.stat_self().is_ok_and(|stat| stat.size > SMALL) => {
                false
            }
            true => dir.list().is_ok_and(|names| sign.is_among(&names, |(name, _)| name)),
        })
    }

    /// Whether `name` is one of its own files, in a folder that has others too.
    pub fn owns(&self, name: &[u8]) -> bool {
        !self.is_passing(name) && is_any(self.files, name)
    }

    /// `path` is from its folder on.
    pub fn is_passing(&self, path: &[u8]) -> bool {
        is_any(self.passing, path.split_once_str("/").map_or(path, |(top, _)| top))
    }

    pub fn is_pid_file(&self, name: &[u8]) -> bool {
        is_any(self.pid_file.as_slice(), name)
    }

    pub fn has_pid_file(&self) -> bool {
        self.pid_file.is_some()
    }
}

pub fn is_in_pages(size: u64) -> bool {
    size > 0 && size.is_multiple_of(SMALLEST_PAGE)
}

pub fn is_named_as_lmdb(name: &[u8]) -> bool {
    is_any(&LMDB_NAMES, name)
}

pub fn is_sqlite(start: &[u8]) -> bool {
    start.starts_with(SQLITE_HEADER)
}

/// A name by which a folder is known.
#[derive(Clone, Copy)]
pub struct Sign(pub &'static str);

impl Sign {
    /// The least name that could be it.
    pub fn stem(self) -> &'static [u8] {
        self.0.split('*').next().unwrap_or_default().as_bytes()
    }

    /// `names` are in order, from its stem on. A folder that is known by an ending has few files.
    pub fn is_in<'n>(self, names: impl Iterator<Item = &'n [u8]>) -> bool {
        names.take(if self.stem().is_empty() { 16 } else { 1 }).any(|name| is_any(&[self.0], name))
    }

    pub fn is_among<T>(self, sorted: &[T], name: impl Fn(&T) -> &[u8]) -> bool {
        let at = sorted.partition_point(|entry| name(entry) < self.stem());
        self.is_in(sorted[at..].iter().map(name))
    }
}

fn is_any(patterns: &[&str], name: &[u8]) -> bool {
    patterns.iter().any(|pattern| match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(end), _) => name.ends_with_str(end),
        (_, Some(start)) => name.starts_with_str(start),
        _ => name == pattern.as_bytes(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_known_by_its_header_its_name_or_its_companion() {
        for (name, size, start, has_companion, expected) in [
            ("app", 4096, "SQLite format 3\0", false, Some("SQLite")),
            ("app.db", 4096, "12345678DUCK", true, Some("DuckDB")),
            ("app.db", 4096, "noise", false, Some("SQLCipher")),
            ("vault", 4096, "noise", true, Some("SQLCipher")),
            ("dump.rdb", 89, "REDIS", false, Some("Redis")),
            ("image", 4096, "noise", false, None),
            ("Thumbs.db", 100, "noise", false, None),
            ("dream", 12, "text", true, None),
        ] {
            let engine = Engine::of_file(name.as_bytes(), size, start.as_bytes(), has_companion);
            assert_eq!(engine.map(|engine| engine.name), expected, "{name}");
        }
    }

    #[test]
    fn a_folder_is_known_by_all_of_its_signs() {
        for (names, expected) in [
            ("000003.log CURRENT MANIFEST-000002", Some("LevelDB or RocksDB")),
            ("CURRENT MANIFEST README", None),
            ("PG_VERSION base global", Some("PostgreSQL")),
            ("1259 PG_VERSION", None),
            ("app.aof.1.base.rdb app.aof.manifest", Some("Redis")),
        ] {
            let names: Vec<_> = names.split(' ').collect();
            let engine = Engine::of_folder(|sign| sign.is_among(&names, |name| name.as_bytes()));
            assert_eq!(engine.map(|engine| engine.name), expected, "{names:?}");
        }
    }
}
