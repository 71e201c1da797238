//! A name that is taken by the wrong kind of thing.

use std::{fmt, io};

use super::Kind;
use crate::text;

/// Something of the wrong kind stands in the way. It travels inside an [`io::Error`].
#[derive(Debug)]
pub struct Obstacle {
    name: String,
    pub kind: Kind,
}

impl Obstacle {
    pub fn error(name: &[u8], kind: Kind) -> io::Error {
        io::Error::other(Self { name: text::from_bytes(name), kind })
    }

    pub fn behind(error: &io::Error) -> Option<&Self> {
        error.get_ref()?.downcast_ref()
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` is {}", self.name, self.kind)
    }
}

impl std::error::Error for Obstacle {}
