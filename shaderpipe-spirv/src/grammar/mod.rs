//! What SPIR-V's instructions look like: Khronos's grammar, indexed for speed.

mod enumerants;
mod ext;
mod newer;
mod ops;
mod tables;
mod walk;

pub use enumerants::{Enumerant, enumerants};
pub use ext::{ExtSet, ExtTable};
pub use newer::{enumerant as newer_enumerant, opcode as newer_opcode};
pub use ops::{NEWER_OP, OpInfo, Shape, compares_depth, ops};
pub use tables::{LogicalOperand, NEVER, OperandKind, OperandQuantifier, Row};
pub use walk::{Context, Fault, ends_string, is_id, walk};
