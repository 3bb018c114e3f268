//! What SPIR-V's instructions look like: rspirv's tables, indexed for speed, plus what is newer than they are.

mod effects;
mod enumerants;
mod ext;
mod newer;
mod ops;
mod walk;

pub use effects::{Effect, effect, ext_effect};
pub use enumerants::{Enumerant, enumerants};
pub use ext::ExtSet;
pub use newer::{NEWER_ENUMERANTS, SUCCESSORS, opcode as newer_opcode};
pub use ops::{NEWER_OP, OpInfo, Shape, ops};
pub use rspirv::grammar::{LogicalOperand, OperandKind, OperandQuantifier};
pub use walk::{Context, Fault, ends_string, is_id, walk};
