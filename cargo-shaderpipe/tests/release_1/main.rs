//! What was written for release 1, or by it, keeps working. These tests pass against that release too.
//!
//! Never edit them to fit a change, and never write `project/` anew: release 1 made its cache, its outputs, its lock,
//! its generated Rust and its JSON.

mod api;
mod stored;
#[allow(dead_code, reason = "shared with other tests")]
#[path = "../pipeline/support.rs"]
mod support;
