#[cfg(feature = "watch")]
pub use crate::pipeline::watch::{Update, Watcher};
