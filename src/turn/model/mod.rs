//! What is known of a project's turns, as plain data. These types are the stored format.

mod call;
mod finding;
mod head;
mod join;
mod limits;
mod run;
mod span;
mod timeline;
mod turn;
mod undo;

pub use call::{Call, CallKind, CallState, Witness};
pub use finding::{Finding, FindingInfo, FindingKind};
pub use head::{Head, OwedRows, Upkeep, Weighing};
pub use join::{at_rest, join};
pub use limits::Limits;
pub use run::{Diagnostic, Run, Terms};
pub use span::{Owner, Owners, Paths, Span};
pub use timeline::{Record, Timeline};
pub use turn::{Activity, Bookmark, Origin, Phase, Turn, TurnRef};
pub use undo::{Rename, Stage, Undo, Verb};
