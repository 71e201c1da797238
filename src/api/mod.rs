//! The operations of [`Project`](crate::Project), as its users see them.
//!
//! Each method is its documentation and little else. The work is done by a function in a lower layer,
//! which other code has to import, so the test of imports sees who depends on what.

mod buckets;
mod turns;
mod upkeep;
