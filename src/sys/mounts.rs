//! What is mounted inside a folder. Only Linux has the table that is read here.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

/// A line of the table.
struct Mount<'a> {
    id: &'a [u8],
    device: &'a [u8],
    /// The folder or file of the device that is shown, from the device's own top.
    source: PathBuf,
    point: PathBuf,
}

/// The mount points below `root`, relative to it.
pub fn mount_points_below(root: &Path) -> Vec<PathBuf> {
    if !cfg!(target_os = "linux") {
        return Vec::new();
    }
    mount_points_in(&fs::read("/proc/self/mountinfo").unwrap_or_default(), root)
}

/// Whether a path means the same to the process with `id` as to this one. In a container, it does not.
pub fn has_our_mounts(id: u32) -> bool {
    let namespace = |process: &str| fs::read_link(format!("/proc/{process}/ns/mnt")).ok();
    !cfg!(target_os = "linux") || namespace(&id.to_string()) == namespace("self")
}

/// Sandboxes mount a folder on itself to make it read-only. That shows nothing new, and is left out.
pub fn mount_points_in(table: &[u8], root: &Path) -> Vec<PathBuf> {
    let mounts: Vec<_> = table.lines().filter_map(Mount::parse).collect();
    let shows_itself = |mount: &Mount| {
        mounts.iter().any(|outer| {
            let inside = mount.point.strip_prefix(&outer.point);
            outer.point != mount.point
                && outer.device == mount.device
                && inside.is_ok_and(|inside| outer.source.join(inside) == mount.source)
        })
    };
    let below = mounts.iter().filter(|mount| mount.point != root && mount.point.starts_with(root));
    let below = below.filter(|mount| !shows_itself(mount));
    below.filter_map(|mount| Some(mount.point.strip_prefix(root).ok()?.to_owned())).collect()
}

/// Where the second of two tables shows what lies at `path` in the first, on the mount `id`.
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "nothing is traced there"))]
pub fn same_places(tables: [&[u8]; 2], id: u64, path: &Path) -> Vec<PathBuf> {
    let [mut theirs, ours] = tables.map(|table| table.lines().filter_map(Mount::parse));
    let Some(their) = theirs.find(|mount| mount.id == id.to_string().as_bytes()) else {
        return Vec::new();
    };
    let on_device = path.strip_prefix(&their.point).map(|inside| their.source.join(inside));
    let place = |our: Mount| {
        let inside = on_device.as_ref().ok()?.strip_prefix(&our.source).ok()?;
        Some(our.point.join(inside).components().collect())
    };
    ours.filter(|mount| mount.device == their.device).filter_map(place).collect()
}

impl<'a> Mount<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        let mut fields = line.split_str(" ");
        let (id, device) = (fields.next()?, fields.nth(1)?);
        let (source, point) = (fields.next()?, fields.next()?);
        Some(Self { id, device, source: unescaped(source), point: unescaped(point) })
    }
}

fn unescaped(field: &[u8]) -> PathBuf {
    let escapes = [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\134", r"\")];
    let bytes = escapes.iter().fold(field.to_vec(), |bytes, (code, it)| bytes.replace(code, it));
    bytes.to_path_lossy().into_owned()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_what_shows_other_files_below_the_root_counts() {
        let around = "1 0 8:1 / / rw - ext4 a rw\n2 1 8:2 /me /home rw - ext4 b rw\n";
        for (line, expected) in [
            ("3 2 0:9 / /home/p/data rw - tmpfs t rw", Some("data")),
            (r"3 2 0:9 / /home/p/my\040data rw - tmpfs t rw", Some("my data")),
            (r"3 2 0:9 / /home/p/a\134040 rw - tmpfs t rw", Some(r"a\040")),
            ("3 2 8:2 /me/other/src /home/p/src rw - ext4 b rw", Some("src")),
            ("3 2 8:2 /me/p/src /home/p/src ro - ext4 b rw", None),
            ("3 2 0:9 / /home/p rw - tmpfs t rw", None),
            ("3 2 0:9 / /home/p2/data rw - tmpfs t rw", None),
            ("3 2", None),
        ] {
            let found = mount_points_in(format!("{around}{line}").as_bytes(), Path::new("/home/p"));
            assert_eq!(found, Vec::from_iter(expected.map(PathBuf::from)), "{line}");
        }
    }
}
