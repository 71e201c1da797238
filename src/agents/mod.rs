//! Agent hosts: their hooks, their settings and their conversations. Nothing below this module
//! knows a host's name.

pub mod conversation;
pub mod coverage;
pub mod doctor;
pub mod hooks;
pub mod hosts;
pub mod install;
pub mod mcp;
pub mod session;
