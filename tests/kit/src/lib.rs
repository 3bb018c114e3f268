//! What the tests and benchmarks share.

pub mod generator;
pub mod random;
pub mod tools;
pub mod vulkan;
