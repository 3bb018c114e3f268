//! Public names.
pub use crate::text::{AssembleOptions, DisassembleOptions, assemble, assemble_with, disassemble, disassemble_with};
