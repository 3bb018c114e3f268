//! From sources to modules, through the real compilers.

mod compilers;
mod glsl;
mod hlsl;
mod includes;
mod init;
mod naga_accepts;
mod project;
mod slang;
mod variants;
mod watch;
mod wgsl;
