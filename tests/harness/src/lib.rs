//! Holds the optimizer and the interpreter to outside judges. Tests make short runs, and the benchmarks long ones.

pub mod hostile;
pub mod interpreter;
pub mod kernels;
pub mod mutants;
pub mod proofs;
pub mod stress;
