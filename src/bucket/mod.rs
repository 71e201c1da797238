//! Buckets: a few labelled copies of each file, in `.snapshots/`.
//!
//! Why nothing is lost: each copy has a sealed twin, from which it is mended, and which is durable before
//! any entry names it. A snap's twin also carries its manifest and its row, so it alone commits the snap. Any
//! other change is committed by its manifest, in one rename. A working file is replaced only after a copy of it
//! is durable, and a copy is pruned only after a committed change has stopped naming it. So a kill can leave a
//! copy that no entry names, which is adopted, but never an entry whose copy is missing.
//! `docs/format.md` has the invariants in full.

mod amend;
mod commit;
mod compare;
mod copies;
mod erase;
mod expiry;
#[cfg(fuzzing)]
pub mod fuzzing;
mod guest;
mod hiding;
mod history;
mod intent;
mod last_snap;
mod ledger;
mod manifest;
mod markers;
mod new_copy;
mod newest_snap;
mod past;
mod purge;
mod record;
mod redo_log;
mod replay;
mod rollback;
mod seal;
mod snap;
mod staleness;
mod status;
mod store;
mod verify;
mod version;
mod window;

pub(crate) use amend::amend;
pub use amend::{AmendOptions, Amended};
pub use compare::DiffOptions;
pub(crate) use compare::diff;
pub(crate) use erase::erase_buckets;
pub(crate) use expiry::{GONE, expire_journal_buckets, is_expiry_due, is_only_journalled};
pub(crate) use guest::{shield_buckets, tools_to_tell};
pub use history::{FileVersion, History};
pub(crate) use history::{history, show};
pub(crate) use ledger::hold_log;
pub(crate) use manifest::FILE as MANIFEST;
pub(crate) use newest_snap::NewestSnap;
pub(crate) use past::{
    PastEdit, PastFile, finish_interrupted_snaps, preview_rollback, record_past_edit,
    record_past_edits, record_row, withdraw_unnamed_copies,
};
pub use purge::Purged;
pub(crate) use purge::{content_of_buckets, purge_buckets, purge_same_content};
pub(crate) use rollback::rollback;
pub use rollback::{RollbackOptions, RolledBack};
pub(crate) use seal::hash_in_twin;
pub use snap::{SnapOptions, SnapOutcome, SnapReport, Snapped};
pub(crate) use snap::{knows, snap};
pub(crate) use status::bucket_status;
pub use status::{FileState, FileStatus};
pub(crate) use store::hold_buckets;
pub(crate) use verify::verify_buckets;
pub use version::{Revision, Version};
