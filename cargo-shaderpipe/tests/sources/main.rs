//! From sources to modules, through the real compilers.

mod arguments;
mod cases;
mod compilers;
mod glsl;
mod hlsl;
mod imports;
mod includes;
mod init;
mod linked;
mod lints;
mod naga_accepts;
mod project;
mod slang;
#[cfg(feature = "translate")]
mod targets;
#[cfg(feature = "translate")]
mod translated;
#[cfg(feature = "translate")]
mod uniformity;
mod variants;
mod watch;
#[cfg(feature = "wesl")]
mod wesl;
mod wgsl;
