//! What a WGSL source says that its SPIR-V does not.

use super::needs::Needs;
use crate::cache::stored;

/// Empty for a module that has no WGSL form.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facts {
    /// The module-scope constants that hold only numbers and booleans, used or not.
    pub constants: Vec<Constant>,
    pub overrides: Vec<Override>,
    pub structs: Vec<StructOrigin>,
    /// The names of the `wgpu::Features` constants that the shader needs, sorted.
    pub features: Vec<String>,
    pub needs: Needs,
    /// Whether naga could not write the code as SPIR-V, so that the module has the interface alone.
    pub has_no_code: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    pub name: String,
    /// An abstract integer is the first of `i32`, `u32` and `i64` that holds it, and an abstract float is `f32`.
    pub scalar: Scalar,
    /// The lengths of its arrays, columns and vectors, outermost first. Empty for a scalar.
    pub shape: Vec<u32>,
    /// Each component as a Rust literal with no suffix, such as `true`, `-3` or `0.5`, in memory order.
    pub values: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Override {
    pub name: String,
    /// Where there is one, it is the key that wgpu wants, in decimal.
    pub id: Option<u16>,
    pub scalar: Scalar,
    /// Whether a pipeline may leave it out.
    pub has_default: bool,
    /// The default as a Rust literal, unless it depends on other overrides.
    pub default: Option<String>,
    /// A frozen one is a constant in the linked WGSL, so a pipeline cannot set it.
    pub is_frozen: bool,
}

/// Where a struct is declared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StructOrigin {
    /// Its name in the module. Linking changes a name only where two files declare it.
    pub name: String,
    pub written_name: String,
    /// The file's path from the shader folder, with forward slashes. It may start with `../`.
    pub file: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
}

impl Scalar {
    /// Its name in WGSL, which is also Rust's.
    pub fn name(self) -> &'static str {
        [
            "bool", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "f32", "f64",
        ][self as usize]
    }
}

impl Facts {
    /// Sets `needs`, and adds the features that its layout needs beyond those of the code.
    #[cfg(feature = "wgsl")]
    pub(super) fn set_needs(&mut self, needs: Needs) {
        self.features.extend(needs.features().map(String::from));
        self.features.sort();
        self.features.dedup();
        self.needs = needs;
    }
}

stored! { Facts { constants, overrides, structs, features, needs, has_no_code } }
stored! { Constant { name, scalar, shape, values } }
stored! { Override { name, id, scalar, has_default, default, is_frozen } }
stored! { StructOrigin { name, written_name, file } }
stored! {
    enum Scalar {
        0 => Bool {}, 1 => I16 {}, 2 => U16 {}, 3 => I32 {}, 4 => U32 {},
        5 => I64 {}, 6 => U64 {}, 7 => F16 {}, 8 => F32 {}, 9 => F64 {},
    }
}
