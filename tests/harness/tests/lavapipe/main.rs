//! The interpreter against a real Vulkan driver.

mod families;
mod kernels;
mod mutants;
mod pictures;
mod runner;
