//! Runs a compute module on given bytes, as a driver would.

use crate::error::{Error, ErrorKind, Result};

/// A uniform or storage buffer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BoundBuffer {
    /// Its descriptor set.
    pub set: u32,
    /// Its binding.
    pub binding: u32,
    /// Its content, which also gives its size.
    pub bytes: Vec<u8>,
    /// In a result, for each byte: whether SPIR-V leaves its value undefined. Ignored in an input.
    pub undefined: Vec<bool>,
}

/// What to run a module's first compute entry point on.
#[derive(Clone, Debug, Default)]
pub struct Dispatch {
    /// The buffers.
    pub buffers: Vec<BoundBuffer>,
    /// The push constants.
    pub push_constants: Vec<u8>,
    /// Spec constant ids, with the bits of their values.
    pub spec_constants: Vec<(u32, u64)>,
    /// How many workgroups to run.
    pub workgroups: [u32; 3],
    /// A power of two, at most 64.
    pub subgroup_size: u32,
}

/// Runs the module, and gives the buffers as it left them, in the order given.
pub fn run_compute(_words: &[u32], _dispatch: &Dispatch) -> Result<Vec<BoundBuffer>> {
    Err(Error::new(ErrorKind::Unknown, "no interpreter"))
}
