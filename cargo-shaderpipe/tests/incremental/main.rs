//! The cache, the lock and the reports, through the binary.

mod base;
mod cache;
#[cfg(unix)]
mod faults;
mod formats;
mod lock;
mod page;
mod remote;
mod support;
