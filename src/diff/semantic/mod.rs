//! What changed in terms of definitions, for a reader who pays per token.

mod change;
mod code;
mod compare;
mod documents;
mod fallback;
mod languages;
mod outline;
mod review;

use std::time::{Duration, Instant};

use crate::disk::RelPath;
use crate::text;
use change::Change;
pub use fallback::Fallback;
pub use review::Review;

const MAX_SIZE: usize = 2 << 20;
/// A longer line is a minifier's.
const MAX_LINE: usize = 10_000;
const DEADLINE: Duration = Duration::from_secs(1);

/// The old and the new content; an absent file is an empty one.
pub fn changes(path: &RelPath, contents: [&[u8]; 2]) -> Result<Vec<Change>, Fallback> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let (language, document) =
        (languages::for_extension(&extension), documents::for_extension(&extension));
    if language.is_none() && document.is_none() {
        return Err(Fallback::Unsupported);
    }
    let is_minified =
        |bytes: &[u8]| bytes.split(|&it| it == b'\n').any(|line| line.len() > MAX_LINE);
    if contents.iter().any(|bytes| bytes.len() > MAX_SIZE || is_minified(bytes)) {
        return Err(Fallback::TooComplex);
    }
    let [old, new] = contents.map(|bytes| {
        text::decode(bytes).map(|it| it.replace("\r\n", "\n")).map_err(|_| Fallback::Unparsed)
    });
    let (old, new) = (old?, new?);
    let [old, new] = match (language, document) {
        (Some(language), _) => language.outlines([&old, &new], Instant::now() + DEADLINE)?,
        (None, Some(outline)) => [outline(&old)?, outline(&new)?],
        (None, None) => return Err(Fallback::Unsupported),
    };
    Ok(compare::compare(&old, &new))
}
