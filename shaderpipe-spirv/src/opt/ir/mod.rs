//! The optimizer's mutable form of a module.
//!
//! Every instruction is a fixed-size [`Node`] in one table; one that has no result is given an id all the same. There
//! are no use lists: a value is replaced by aliasing it, and reading an operand follows the alias.
//!
//! Operand words and list links are private to this module. Passes read operands through the views in [`views`], make
//! instructions from a [`Form`], and place them with a [`Cursor`].

mod annotations;
mod blocks;
mod clone;
mod constants;
mod cursor;
pub(super) mod debug;
mod form;
mod hash;
mod ids;
mod node;
mod operands;
mod preamble;
mod print;
mod read;
mod shader;
mod types;
mod verify;
pub(super) mod views;
mod write;

pub(super) use crate::table::{Items, Key, List, Marks, Span, Table, mix};
pub(super) use blocks::Terminator;
pub(super) use clone::Cloner;
pub(super) use cursor::{Cursor, Scan};
pub(super) use form::Form;
pub(super) use hash::{HashIndex, Slot, SparseMap};
pub(super) use ids::{Block, Func, Location, NodeId, Position, Type, Value};
pub(super) use node::{BlockData, Construct, Function, Node, flag};
pub(super) use operands::{Use, Uses};
pub(super) use print::print;
pub(super) use read::{frozen, read, read_default};
pub(super) use shader::{Features, Shader};
pub(super) use types::{Class, Scalar};
pub(super) use verify::verify;
pub(super) use write::Writer;
