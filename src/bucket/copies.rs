//! One file's bucket: its entries, its copies, and which of them a request means.

use std::io::{self, BufReader};

use blake3::Hash;
use bstr::ByteSlice;

use super::manifest::{self, Entry, Event, Snapshot};
use super::seal::{Label, copy_of, twin_of, unseal};
use super::version::{Revision, Version};
use crate::diff::Impact;
use crate::disk::{Dir, Kind, Reader, RelPath, Staged, Writer};
use crate::error::{Context, Error, ErrorCode, Result};
use crate::project::{OWN, Project, SNAPSHOTS, displaced_bucket, is_displaced, name_behind};

/// No manifest comes near this; a file that does is something else.
const MAX_MANIFEST_SIZE: u64 = 16 << 20;

/// A bucket as it stands on disk. A file that has none has an empty one.
pub struct Bucket<'a> {
    pub project: &'a Project,
    pub path: RelPath,
    /// Where it is, or is going to be, in `.snapshots/`.
    pub folder: RelPath,
    pub dir: Option<Dir>,
    pub listing: Vec<(Vec<u8>, Kind)>,
    /// The manifest as it was read, and its mode.
    pub manifest: Option<(Vec<u8>, u32)>,
    pub entries: Vec<Entry>,
    /// Whether a copy that is altered or missing is written again, and not only read from its twin.
    pub mends: bool,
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
            let folder = folder_of(snapshots, path);
            let dir = snapshots.map(|it| it.descend(&folder)).transpose()?.flatten();
            let listing = dir.as_ref().map(Dir::list).transpose()?.unwrap_or_default();
            let (path, entries) = (path.clone(), Vec::new());
            let mut bucket =
                Self { project, path, folder, dir, listing, manifest: None, entries, mends: false };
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
        let mut strays =
            listed_copies(&self.path, &self.listing).filter(|copy| !self.is_named(&copy.name));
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
        RelPath::ROOT.join(SNAPSHOTS).join(self.folder.as_bytes()).join(name)
    }

    pub fn kind_of(&self, name: &str) -> Option<Kind> {
        self.listing.iter().find(|entry| entry.0 == name.as_bytes()).map(|entry| entry.1)
    }

    /// Whether the copy `name` is there, plain or sealed.
    pub fn holds(&self, name: &str) -> bool {
        [name, &twin_of(name)].iter().any(|name| self.kind_of(name) == Some(Kind::File))
    }

    /// Whether an entry has the copy `name`.
    pub fn is_named(&self, name: &str) -> bool {
        self.entries.iter().any(|entry| entry.names(name))
    }

    /// Whether the manifest that was read has the copy `name` in it, whatever has become of the entries since.
    pub fn was_named(&self, name: &str) -> bool {
        self.manifest.as_ref().is_some_and(|(bytes, _)| match manifest::parse(bytes) {
            Ok(entries) => entries.iter().any(|entry| entry.names(name)),
            Err(_) => bytes.contains_str(name),
        })
    }

    /// What the manifest that was read says of the copy `name`.
    pub fn former_checksum(&self, name: &str) -> Option<String> {
        let entries = manifest::parse(&self.manifest.as_ref()?.0).ok()?;
        entries.into_iter().rfind(|entry| entry.names(name))?.snapshot?.b3
    }

    pub fn is_name_of_copy(&self, name: &str) -> bool {
        as_copy(&self.path, name).is_some()
    }

    /// Whether `name` is a copy that is there, and that no entry names.
    pub fn is_unnamed_copy(&self, name: &str) -> bool {
        self.holds(name) && self.is_name_of_copy(name) && !self.is_named(name)
    }

    /// The copies that the folder has. A twin that is alone and that a manifest does not name is
    /// none: someone has taken its copy out by hand.
    fn listed(&self) -> Vec<Snapshot> {
        let mut copies: Vec<_> = listed_copies(&self.path, &self.listing).collect();
        if self.manifest.is_none() {
            copies.extend(self.lone_twins());
        }
        copies
    }

    /// The copies that have a twin.
    pub fn twins(&self) -> impl Iterator<Item = Snapshot> {
        listed_twins(&self.path, &self.listing)
    }

    /// The copies that are there only sealed.
    pub fn lone_twins(&self) -> impl Iterator<Item = Snapshot> {
        self.twins().filter(|copy| self.kind_of(&copy.name).is_none())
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
        for copy in self.listed() {
            if !self.is_named(&copy.name) {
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
        copies.retain(|copy| self.holds(&copy.name));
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

    /// A copy that is altered or missing is read from its twin, if that has what the entry says.
    pub fn verify(&self, snapshot: Snapshot, accept_altered: bool) -> Result<Verified> {
        let (path, location) = (&self.path, self.location(&snapshot.name));
        let action = format!("read {location}");
        let file = self.open(&snapshot.name).doing_to(&action, path)?;
        let plain = match file {
            Some(file) => Some(Verified {
                hash: file.hash().doing_to(&action, path)?,
                file,
                snapshot: snapshot.clone(),
            }),
            None => None,
        };
        let is_intact = plain.as_ref().is_some_and(|plain| !snapshot.is_altered(&plain.hash));
        if !is_intact && let Some(unsealed) = self.unsealed(&snapshot) {
            return Ok(self.fall_back_on_twin(&snapshot, unsealed, plain));
        }
        match plain {
            Some(plain) if is_intact || accept_altered => Ok(plain),
            Some(_) => {
                let why = format!("{location} was altered after it was saved");
                let accept = format!("{} --force", snapshot.version);
                let accept = self.project.command_on("rollback", path, &accept);
                Err(Error::at(ErrorCode::AlteredCopy, path, why)
                    .hint(format!("to restore it as it is now: {accept}")))
            }
            None if self.holds(&snapshot.name) => {
                let twin = self.location(&twin_of(&snapshot.name));
                Err(Error::at(ErrorCode::AlteredCopy, path, format!("{twin} is damaged")))
            }
            None => Err(Error::at(ErrorCode::MissingCopy, path, format!("{location} is missing"))),
        }
    }

    /// The content of the twin of `copy`, unless that is missing, damaged, or another than the entry's.
    pub fn unsealed(&self, copy: &Snapshot) -> Option<(Reader, Label)> {
        let twin = self.open(&twin_of(&copy.name)).ok()??.into_file_at(0).ok()?;
        let (file, label) = Reader::anonymous(|sink| unseal(BufReader::new(twin), sink)).ok()?;
        (!copy.is_altered(&label.hash)).then_some((file, label))
    }

    fn fall_back_on_twin(
        &self,
        copy: &Snapshot,
        (file, label): (Reader, Label),
        altered: Option<Verified>,
    ) -> Verified {
        // It is closed here, since not all of Windows's disks replace a file that is open.
        let is_altered = altered.map(drop).is_some();
        if is_altered || label.has_plain_copy {
            let (location, fault) =
                (self.location(&copy.name), if is_altered { "altered" } else { "missing" });
            let is_mended =
                self.mends && self.write_plain_copy(&copy.name, &file, label.mode).is_ok();
            let outcome = if is_mended {
                "it is mended from its sealed twin"
            } else {
                "its sealed twin is used"
            };
            self.project.warn(format!("{location} was {fault}; {outcome}"));
        }
        let snapshot = Snapshot { mode: copy.mode.or(Some(label.mode)), ..copy.clone() };
        Verified { snapshot, file, hash: label.hash }
    }

    /// Writes the copy `name` of a file that had `mode`. It is as private as its twin.
    pub fn write_plain_copy(&self, name: &str, content: &Reader, mode: u32) -> io::Result<()> {
        let twin = self.open(&twin_of(name))?.ok_or(io::ErrorKind::NotFound)?.stat;
        self.write_beside(name, copy_mode(mode, twin.mode & 0o044 == 0), twin.owner, |sink| {
            content.copy_to(sink).map(drop)
        })
    }

    /// Replaces one file of the bucket. Readers may do so too, since each would write the same.
    pub fn write_beside(
        &self,
        name: &str,
        mode: u32,
        owner: (u32, u32),
        write: impl FnOnce(&mut Writer) -> io::Result<()>,
    ) -> io::Result<()> {
        let dir = self.dir.as_ref().ok_or(io::ErrorKind::NotFound)?;
        // The next writer sweeps ckpt's own folder. Buckets that were cloned come without one.
        let own = self.project.dir.descend(&RelPath::ROOT.join(SNAPSHOTS).join(OWN))?;
        let mut staged = Staged::new(own.as_ref().unwrap_or(dir))?;
        write(&mut staged.file)?;
        staged.file.try_set_owner(owner);
        staged.file.set_mode(mode)?;
        staged.publish(dir, name)
    }

    /// `copy`, if it is intact and has the bytes and the mode of `file`.
    pub fn same_as(&self, copy: &Snapshot, file: &Reader) -> Option<Snapshot> {
        let mode = file.stat.mode;
        if copy.mode.is_some_and(|it| it != mode) {
            return None;
        }
        let hash = file.hash().ok().filter(|hash| !copy.is_altered(hash))?;
        (self.verify(copy.clone(), false).ok()?.hash == hash)
            .then(|| copy.clone().holding(&hash, mode))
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

/// Where in `snapshots` the bucket of `file` is. One that has to give way to a `.gitignore` is
/// found in its first place until it has.
pub fn folder_of(snapshots: Option<&Dir>, file: &RelPath) -> RelPath {
    let mut names = file.names();
    let Some(top) = names.next().filter(|top| is_displaced(top)) else { return file.clone() };
    let in_first_place = snapshots.and_then(|snapshots| snapshots.stat(top).ok()?);
    if name_behind(top) == top && in_first_place.is_some_and(|stat| stat.kind == Kind::Folder) {
        return file.clone();
    }
    names.fold(RelPath::ROOT.join(displaced_bucket(top)), |folder, name| folder.join(name))
}

/// Whether a folder in `.snapshots/` is `file`'s bucket, and not just on the way to others.
pub fn is_bucket(file: &RelPath, listing: &[(Vec<u8>, Kind)]) -> bool {
    let is_manifest =
        |(name, kind): &(Vec<u8>, Kind)| name == manifest::FILE.as_bytes() && *kind != Kind::Folder;
    listing.iter().any(is_manifest)
        || listed_copies(file, listing).chain(listed_twins(file, listing)).next().is_some()
}

fn names_of_files(listing: &[(Vec<u8>, Kind)]) -> impl Iterator<Item = &str> {
    listing
        .iter()
        .filter(|(_, kind)| *kind == Kind::File)
        .filter_map(|(name, _)| name.to_str().ok())
}

fn listed_copies(file: &RelPath, listing: &[(Vec<u8>, Kind)]) -> impl Iterator<Item = Snapshot> {
    names_of_files(listing).filter_map(|name| as_copy(file, name))
}

/// The copies that have a twin.
fn listed_twins(file: &RelPath, listing: &[(Vec<u8>, Kind)]) -> impl Iterator<Item = Snapshot> {
    names_of_files(listing).filter_map(|name| as_copy(file, copy_of(name)?))
}

/// `None` unless `name` is as those of `file`'s copies are. An editor's `v1.0.0.py.bak` is not.
fn as_copy(file: &RelPath, name: &str) -> Option<Snapshot> {
    Snapshot::unverified(name).filter(|copy| {
        copy.version.copy_name(file)[1..].eq_ignore_ascii_case(name.trim_start_matches(['v', 'V']))
    })
}

/// The mode of a copy of a file that has `mode`. A twin's is the same, less the right to run it.
pub fn copy_mode(mode: u32, is_private: bool) -> u32 {
    mode & if is_private { 0o500 } else { 0o555 } | 0o400
}

/// The twin goes first, so that what a kill leaves is a copy like any other.
pub fn remove_copy(dir: &Dir, name: &str) -> io::Result<()> {
    dir.remove(twin_of(name))?;
    dir.remove(name)
}
