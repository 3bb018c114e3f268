//! What the `shaderpipe` crate and the tests need beyond the public API.

use crate::binary::{self, ByteOrder};
use crate::error::Result;
use crate::module::Module;
use crate::reflect::reflect;

pub use crate::edit::wrappers;
pub use crate::opt::flag_help;
pub use crate::reflect::Interface;

/// The `opt-level` that Cargo compiled this crate with.
pub const OPT_LEVEL: &str = env!("SHADERPIPE_OPT_LEVEL");

/// Names this exact code, for cache keys.
pub const SOURCE_HASH: &str = env!("SHADERPIPE_SOURCE_HASH");

/// A module's words from a file's bytes, in either byte order, and whether that is big-endian.
pub fn decode_module(bytes: &[u8]) -> Result<(Vec<u32>, bool)> {
    binary::decode(bytes).map(|(words, order)| (words, order == ByteOrder::Big))
}

/// A file's bytes from a module's words.
pub fn encode_module(words: &[u32], big_endian: bool) -> Vec<u8> {
    binary::encode(
        words,
        if big_endian {
            ByteOrder::Big
        } else {
            ByteOrder::Little
        },
    )
}

/// Parses a file's bytes, without validating them, and gives the module's words.
pub fn parse_module(bytes: &[u8]) -> Result<Vec<u32>> {
    Ok(Module::parse(binary::decode(bytes)?.0)?.words)
}

/// Takes a file's bytes into the optimizer's IR and out again, with no pass between. Both ends are validated.
pub fn read_and_write(bytes: &[u8]) -> Result<Vec<u8>> {
    let (words, order) = binary::decode(bytes)?;
    let written = crate::optimize(&words, &["--passes=rewrite", "--scalar-block-layout"])?;
    Ok(binary::encode(&written, order))
}

/// A module's interface, in the form that is stored and compared.
pub fn interface_of(words: &[u32]) -> Result<Interface> {
    Ok(Interface::of(&reflect(words)?))
}
