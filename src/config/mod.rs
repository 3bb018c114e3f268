//! A build's settings: from Cargo.toml, from the builder and from the environment.
//!
//! Each source is a list of changes, and later changes win. `Builder::resolve` applies them in order.

mod builder;
mod document;
mod globs;
pub(crate) mod manifest;
mod options;
mod settings;
mod table;
mod workspace;

pub use builder::Builder;
pub(crate) use builder::DEFAULT_LOCK;
pub(crate) use globs::Glob;
pub(crate) use options::{CustomEdit, Options, ShaderOptions};
pub use settings::Settings;
pub(crate) use table::Recipes;
pub use table::{Flag, Setting};
