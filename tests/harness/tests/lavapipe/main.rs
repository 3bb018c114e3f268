//! The interpreter against a real Vulkan driver.

mod families;
mod mutants;
mod runner;
