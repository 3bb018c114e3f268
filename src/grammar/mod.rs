//! What SPIR-V's instructions look like: rspirv's tables, indexed for speed, plus what is newer than they are.

mod effects;
mod enumerants;
mod ext;
mod newer;
mod ops;
mod walk;

pub(crate) use effects::{Effect, effect, ext_effect};
pub(crate) use enumerants::{Enumerant, enumerants};
pub(crate) use ext::ExtSet;
pub(crate) use newer::{NEWER_ENUMERANTS, SUCCESSORS, opcode as newer_opcode};
pub(crate) use ops::{NEWER_OP, OpInfo, Shape, ops};
pub(crate) use rspirv::grammar::{LogicalOperand, OperandKind, OperandQuantifier};
pub(crate) use walk::{Context, Fault, ends_string, is_id, walk};
