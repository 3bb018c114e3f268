//! What the tests and benchmarks share.

pub mod corpus;
pub mod example;
pub mod generator;
pub mod memory;
pub mod mutate;
pub mod random;
pub mod tools;
pub mod vulkan;
