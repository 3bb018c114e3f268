//! What the tests and benchmarks share.

pub mod tools;
pub mod vulkan;
