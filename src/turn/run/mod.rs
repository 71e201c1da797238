//! Guarded runs, and the audit that any turn with terms gets when it closes.

mod audit;
mod diagnostics;
mod findings;
mod lifecycle;
mod liveness;

pub use audit::audit;
pub use diagnostics::{
    damaged_diagnostics, diagnostics_showing, export_due, trim_diagnostics, withdraw_diagnostics_of,
};
pub use findings::{acknowledge, add_findings, needs_human};
pub use lifecycle::{Begun, RunRecord, Start, begin, catch_up, end};
pub use liveness::{SignOfLife, VARIABLE, is_any_going};
