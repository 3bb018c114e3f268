//! The generated Rust of whole builds, compiled and run, and what the lock keeps of the same shaders.

mod judges;
mod layouts;
mod lock;
mod pipelines;
mod sharing;
mod support;
