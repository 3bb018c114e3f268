//! The passes, one to a file. Each keeps its scratch memory from one function to the next.

pub(super) mod arguments;
pub(super) mod blocks;
pub(super) mod dead_code;
pub(super) mod indices;
pub(super) mod inline;
pub(super) mod kills;
pub(super) mod legalize;
pub(super) mod loads;
pub(super) mod locals;
pub(super) mod parameters;
pub(super) mod private;
pub(super) mod repair;
pub(super) mod returns;
pub(super) mod seal;
pub(super) mod selects;
pub(super) mod simplify;
pub(super) mod trips;
pub(super) mod unroll;
