//! Checks against a real Vulkan driver.

mod runner;
