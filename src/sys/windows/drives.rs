//! Windows has no top that all paths start from, so the top of the project's drive stands in for one. In it, each
//! drive goes by a name that no file can have: `C:\Users` is `C|/Users`.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf, Prefix};

/// The way from `top` to the absolute `path`. `None` if that is on a network share, and `top` is not.
pub fn way_from_top(top: &Path, path: &Path) -> Option<PathBuf> {
    let mut parts = path.components();
    let Component::Prefix(prefix) = parts.next()? else { return None };
    match prefix.kind() {
        Prefix::Disk(letter) | Prefix::VerbatimDisk(letter) => {
            let drive = PathBuf::from(format!("{}|", char::from(letter)));
            Some(drive.join(parts.skip(1).collect::<PathBuf>()))
        }
        _ => path.strip_prefix(top).ok().map(Path::to_owned),
    }
}

/// A way from the top with `/` before it, as other programs spell that.
pub fn spelled_for_others(path: &[u8]) -> Cow<'_, [u8]> {
    match path {
        [b'/', letter, b'|'] => vec![*letter, b':', b'/'].into(),
        [b'/', letter, b'|', rest @ ..] => [&[*letter, b':'], rest].concat().into(),
        _ => path.into(),
    }
}

/// The top folder of the drive that `name` stands for.
pub fn named(name: &str) -> Option<PathBuf> {
    let letter = name.strip_suffix('|').filter(|letter| letter.len() == 1)?;
    Some(format!(r"{letter}:\").into())
}
