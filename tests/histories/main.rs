//! Whole histories of turns, edits and undos, held to plain copies of the tree.

#[path = "../support/mod.rs"]
mod support;

mod cases;
mod edit;
mod hooked;
mod player;
mod random;
