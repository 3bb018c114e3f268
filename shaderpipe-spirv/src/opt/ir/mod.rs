//! The optimizer's mutable form of a module.
//!
//! Every instruction is a fixed-size node in one table, found by its id; one that has no result is given an id all
//! the same. A block's nodes form a singly linked list that starts at its label. There are no use lists: a value is
//! replaced by aliasing it, and each pass resolves the operands that it meets.

mod blocks;
mod cfg;
mod clone;
mod constants;
pub(super) mod debug;
mod node;
mod pointers;
mod shader;
mod table;
mod types;

pub(super) use cfg::{Cfg, Place};
pub(super) use clone::Cloner;
pub(super) use node::{Block, Construct, Function, Node, Note, flag};
pub(super) use shader::{Features, Shader};
pub(super) use table::{HashIndex, Marks, Table, mix};
pub(super) use types::{Class, Scalar};
