//! Outlines of documents and data: headings, and key paths.

use super::Fallback;
use super::outline::Definition;

type Outliner = fn(&str) -> Result<Vec<Definition>, Fallback>;

pub fn for_extension(_extension: &str) -> Option<Outliner> {
    None
}
