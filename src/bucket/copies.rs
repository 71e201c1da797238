//! One file's bucket: its entries, its copies, and which of them a request means.

use std::io;

use blake3::Hash;
use bstr::ByteSlice;

use super::manifest::{self, Entry, Event, Snapshot};
use super::version::{Revision, Version};
use crate::diff::Impact;
use crate::disk::{Dir, Kind, Reader, RelPath};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::{Project, SNAPSHOTS};

/// No manifest comes near this; a file that does is something else.
const MAX_MANIFEST_SIZE: u64 = 16 << 20;

/// A bucket as it stands on disk. A file that has none has an empty one.
pub struct Bucket<'a> {
    pub project: &'a Project,
    pub path: RelPath,
    pub dir: Option<Dir>,
    pub listing: Vec<(Vec<u8>, Kind)>,
    /// The manifest as it was read, and its mode.
    pub manifest: Option<(Vec<u8>, u32)>,
    pub entries: Vec<Entry>,
}

/// A copy that has been opened and checked against its entry.
pub struct Verified {
    pub snapshot: Snapshot,
    pub file: Reader,
    pub hash: Hash,
}

impl Verified {
    /// A copy made by hand has no mode on record: the working file keeps its own, if it exists.
    pub fn mode(&self, working: Option<&Reader>) -> u32 {
        let own = self.file.stat.mode & 0o777 | 0o200;
        self.snapshot.mode.or(working.map(|file| file.stat.mode)).unwrap_or(own)
    }
}

impl<'a> Bucket<'a> {
    /// Lists the bucket and reads its manifest, without parsing it.
    pub fn unparsed(project: &'a Project, snapshots: Option<&Dir>, path: &RelPath) -> Result<Self> {
        let read = || -> io::Result<Self> {
            let dir = snapshots.map(|it| it.descend(path)).transpose()?.flatten();
            let listing = dir.as_ref().map(Dir::list).transpose()?.unwrap_or_default();
            let (path, entries) = (path.clone(), Vec::new());
            let mut bucket = Self { project, path, dir, listing, manifest: None, entries };
            // A folder of that name is the bucket of a project file called `manifest.json`.
            if bucket.kind_of(manifest::FILE).is_some_and(|kind| kind != Kind::Folder)
                && let Some(file) = bucket.open(manifest::FILE)?
            {
                bucket.manifest = Some((file.read_range(0, MAX_MANIFEST_SIZE)?, file.stat.mode));
            }
            Ok(bucket)
        };
        read().doing_to("read its bucket", path)
    }

    pub fn parse(&mut self) -> Result<()> {
        let Some((bytes, _)) = &self.manifest else { return Ok(()) };
        self.entries = manifest::parse(bytes).map_err(|why| self.bad_manifest(&why))?;
        self.misnamed().map_or(Ok(()), |(_, copy)| {
            Err(self.bad_manifest(&format!("the name of {} is damaged in it", copy.name)))
        })
    }

    fn bad_manifest(&self, why: &str) -> Error {
        let file = self.location(manifest::FILE);
        Error::at(ErrorCode::BadManifest, &self.path, format!("cannot parse {file}: {why}"))
            .hint(format!("correct it, or run `{}`", self.project.command("verify --repair")))
    }

    /// An entry whose checksum fits a copy that nothing names, one bit away from the name that it
    /// has, and that copy. Adopting it would lose its mode.
    pub fn misnamed(&self) -> Option<(usize, Snapshot)> {
        let is_named = |copy: &Snapshot| self.entries.iter().any(|entry| entry.names(&copy.name));
        let mut strays = listed_copies(&self.path, &self.listing).filter(|copy| !is_named(copy));
        strays.find_map(|Snapshot { name, version, .. }| {
            self.entries.iter().enumerate().find_map(|(at, entry)| {
                let named = entry.snapshot.as_ref().filter(|it| it.b3.is_some())?;
                let meant =
                    Snapshot { name: name.clone(), version: version.clone(), ..named.clone() };
                let is_meant = manifest::is_flipped(&named.name, &name)
                    && self.verify(named.clone(), false).is_err()
                    && self.verify(meant.clone(), false).is_ok();
                is_meant.then_some((at, meant))
            })
        })
    }

    pub fn exists(&self) -> bool {
        is_bucket(&self.path, &self.listing)
    }

    /// Where a file of this bucket lies, from the root.
    pub fn location(&self, name: &str) -> RelPath {
        RelPath::ROOT.join(SNAPSHOTS).join(self.path.as_bytes()).join(name)
    }

    pub fn kind_of(&self, name: &str) -> Option<Kind> {
        self.listing.iter().find(|entry| entry.0 == name.as_bytes()).map(|entry| entry.1)
    }

    pub fn open(&self, name: &str) -> io::Result<Option<Reader>> {
        self.dir.as_ref().map_or(Ok(None), |dir| dir.reader(name))
    }

    /// Every copy that an entry names or the folder holds, oldest first. A copy is as old as the
    /// newest entry that names it; one that none names goes by its version.
    pub fn copies(&self) -> Vec<Snapshot> {
        let mut aged: Vec<(usize, Snapshot)> = Vec::new();
        for (at, entry) in self.entries.iter().enumerate() {
            if let Some(snapshot) = &entry.snapshot {
                aged.retain(|(_, older)| older.name != snapshot.name);
                aged.push((2 * at + 1, snapshot.clone()));
            }
        }
        for copy in listed_copies(&self.path, &self.listing) {
            if !self.entries.iter().any(|entry| entry.names(&copy.name)) {
                let earlier = self.entries.partition_point(|entry| entry.version <= copy.version);
                aged.push((2 * earlier, copy));
            }
        }
        aged.sort_by(|a, b| (a.0, &a.1.version).cmp(&(b.0, &b.1.version)));
        aged.into_iter().map(|(_, copy)| copy).collect()
    }

    /// The copies that are really there, oldest first.
    pub fn retained(&self) -> Vec<Snapshot> {
        let mut copies = self.copies();
        copies.retain(|copy| self.kind_of(&copy.name) == Some(Kind::File));
        copies
    }

    /// The version of the working file.
    pub fn version(&self) -> Version {
        match self.entries.last() {
            Some(entry) => entry.version.clone(),
            None => self.copies().pop().map_or(Version::FIRST, |it| it.version.bump(Impact::Patch)),
        }
    }

    /// `version`, or the next one up that no copy has and whose name is free.
    pub fn free_version(&self, mut version: Version) -> Version {
        let copies = self.copies();
        while copies.iter().any(|copy| copy.version == version)
            || self.kind_of(&version.copy_name(&self.path)).is_some()
        {
            version = version.bump(Impact::Patch);
        }
        version
    }

    /// What the newest entry recorded.
    pub fn base(&self) -> Result<Revision> {
        let refuse = |code, why: &str| Err(self.with_choices(Error::at(code, &self.path, why)));
        let Some(entry) = self.entries.last() else {
            return refuse(
                ErrorCode::NoBase,
                "its copies have no manifest entry, so it has no base",
            );
        };
        match (&entry.restored, &entry.snapshot) {
            (Some(restored), _) => Ok(restored.clone()),
            _ if entry.event == Event::Rollback => {
                refuse(ErrorCode::NoBase, "its last rollback does not say what it restored")
            }
            (None, Some(snapshot)) => Ok(Revision::Version(snapshot.version.clone())),
            (None, None) if entry.found_no_file() => Ok(Revision::Absent),
            (None, None) => {
                let reason = entry.reason.as_deref().unwrap_or("no reason on record");
                refuse(ErrorCode::NotSaved, &format!("its base was not saved ({reason})"))
            }
        }
    }

    pub fn or_base(&self, revision: Option<&Revision>) -> Result<Revision> {
        revision.cloned().map_or_else(|| self.base(), Ok)
    }

    pub fn find(&self, version: &Version) -> Option<Snapshot> {
        self.copies().into_iter().rfind(|copy| copy.version == *version)
    }

    /// The copy that `revision` names; `None` for "absent".
    pub fn load(&self, revision: &Revision, accept_altered: bool) -> Result<Option<Verified>> {
        let Revision::Version(version) = revision else { return Ok(None) };
        let Some(snapshot) = self.find(version) else {
            let why = match *version == self.version() {
                true => format!("{version} is the working file, which has no copy yet"),
                false => format!("{version} is not retained"),
            };
            return Err(self.with_choices(Error::at(ErrorCode::NoSuchVersion, &self.path, why)));
        };
        self.verify(snapshot, accept_altered).map(Some).map_err(|error| self.with_choices(error))
    }

    pub fn verify(&self, snapshot: Snapshot, accept_altered: bool) -> Result<Verified> {
        let (path, location) = (&self.path, self.location(&snapshot.name));
        let action = format!("read {location}");
        let Some(file) = self.open(&snapshot.name).doing_to(&action, path)? else {
            return Err(Error::at(ErrorCode::MissingCopy, path, format!("{location} is missing")));
        };
        let hash = file.hash().doing_to(&action, path)?;
        if snapshot.is_altered(&hash) && !accept_altered {
            let why = format!("{location} was altered after it was saved");
            let accept = format!("{} --force", snapshot.version);
            let accept = self.project.command_on("rollback", path, &accept);
            return Err(Error::at(ErrorCode::AlteredCopy, path, why)
                .hint(format!("to restore it as it is now: {accept}")));
        }
        Ok(Verified { snapshot, file, hash })
    }

    /// `copy`, if it is intact and has the bytes and the mode of `file`.
    pub fn same_as(&self, copy: &Snapshot, file: &Reader) -> Option<Snapshot> {
        let mode = file.stat.mode;
        let stored = self.open(&copy.name).ok()??;
        if stored.stat.size != file.stat.size || copy.mode.is_some_and(|it| it != mode) {
            return None;
        }
        let hash = file.hash().ok()?;
        let is_same = !copy.is_altered(&hash) && stored.hash().ok()? == hash;
        is_same.then(|| copy.clone().holding(&hash, mode))
    }

    fn with_choices(&self, error: Error) -> Error {
        let mut versions: Vec<_> = self.retained().into_iter().map(|copy| copy.version).collect();
        if versions.is_empty() {
            let snap = self.project.command_on("snap", &self.path, "--force");
            return error.hint(format!("no copy is retained; to save the file as it is: {snap}"));
        }
        versions.sort();
        let versions: Vec<_> = versions.iter().map(Version::to_string).collect();
        let history = self.project.command_on("history", &self.path, "");
        error.hint(format!("name one that is retained: {} (see `{history}`)", versions.join(", ")))
    }
}

/// Whether a folder in `.snapshots/` is `file`'s bucket, and not just on the way to others.
pub fn is_bucket(file: &RelPath, listing: &[(Vec<u8>, Kind)]) -> bool {
    let is_manifest =
        |(name, kind): &(Vec<u8>, Kind)| name == manifest::FILE.as_bytes() && *kind != Kind::Folder;
    listing.iter().any(is_manifest) || listed_copies(file, listing).next().is_some()
}

/// The files named as `file`'s copies are. An editor's `v1.0.0.py.bak` is not one.
fn listed_copies(file: &RelPath, listing: &[(Vec<u8>, Kind)]) -> impl Iterator<Item = Snapshot> {
    let files = listing.iter().filter(|(_, kind)| *kind == Kind::File);
    files.filter_map(|(name, _)| Snapshot::unverified(name.to_str().ok()?)).filter(|copy| {
        copy.version.copy_name(file)[1..]
            .eq_ignore_ascii_case(copy.name.trim_start_matches(['v', 'V']))
    })
}
