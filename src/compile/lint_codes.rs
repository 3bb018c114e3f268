//! The codes of the lints about WGSL and wgpu.

pub(crate) const IFDEF_ZERO: &str = "ifdef-zero";
pub(crate) const NESTED_ALIGN: &str = "nested-align";
pub(crate) const ARRAY_BESIDE_UNIFORM: &str = "array-beside-uniform";
pub(crate) const UNLIKE_VARYING: &str = "unlike-varying";

pub(crate) const ALL: [&str; 4] = [
    IFDEF_ZERO,
    NESTED_ALIGN,
    ARRAY_BESIDE_UNIFORM,
    UNLIKE_VARYING,
];
