//! Input that no ckpt and no well-behaved host would write. `fuzz/` looks for more of it.

#[path = "../support/mod.rs"]
mod support;

mod events;
mod manifests;
mod store;
