//! Names for ids, by spirv-dis's conventions, so that listings from either look alike.

use std::borrow::Cow;
use std::collections::HashMap;

use spirv::{Decoration, Op};

use super::facts::Facts;
use super::spelling::enumerant_name;
use super::words::{Parts, instructions};
use crate::binary;
use crate::grammar::OperandKind as Kind;
use crate::module::Id;

/// A type's name holds those of its parts, so deep nesting would make names, and the listing, grow quadratically.
const LONGEST_NAME: usize = 256;

/// The names of a module's ids. The default has none, and shows numbers.
#[derive(Default)]
pub(super) struct Names {
    by_id: HashMap<Id, String>,
    /// Each name in use, with the next suffix to try when it is wanted again.
    taken: HashMap<String, u32>,
}

impl Names {
    /// Names the module's ids, and tells `facts` of every instruction.
    pub fn of(module: &[u32], facts: &mut Facts) -> Self {
        let mut names = Self::default();
        for inst in instructions(module).filter_map(Parts::of) {
            facts.observe(&inst);
            match (inst.info.op, inst.operands) {
                (Op::Name, &[id, ref name @ ..]) => names.give(id, &binary::read_string(name).0),
                (Op::Decorate, &[id, decoration, built_in])
                    if decoration == Decoration::BuiltIn as u32 =>
                {
                    built_in_name(built_in)
                        .into_iter()
                        .for_each(|name| names.give(id, &name));
                }
                _ => names
                    .derive(&inst, facts)
                    .into_iter()
                    .for_each(|name| names.give(inst.id, &name)),
            }
        }
        names
    }

    pub fn get(&self, id: Id) -> Cow<'_, str> {
        self.by_id
            .get(&id)
            .map_or_else(|| id.to_string().into(), |name| name.as_str().into())
    }

    fn give(&mut self, id: Id, wanted: &str) {
        if wanted.len() > LONGEST_NAME || self.by_id.contains_key(&id) {
            return;
        }
        let mut base: String = wanted
            .bytes()
            .map(|b| {
                if b.is_ascii_alphanumeric() {
                    b as char
                } else {
                    '_'
                }
            })
            .collect();
        // A name of digits alone would be taken for an id's number.
        if base.bytes().all(|byte| byte.is_ascii_digit()) {
            base.insert(0, '_');
        }
        let mut name = base.clone();
        while self.taken.contains_key(&name) {
            let suffix = self.taken.entry(base.clone()).or_default();
            name = format!("{base}_{suffix}");
            *suffix += 1;
        }
        self.taken.insert(name.clone(), 0);
        self.by_id.insert(id, name);
    }

    /// A name that says what a type or a constant is.
    fn derive(&self, inst: &Parts, facts: &Facts) -> Option<String> {
        let class = |value: u32| enumerant_name(Kind::StorageClass, value);
        Some(match (inst.info.op, inst.operands) {
            (Op::TypeVoid, _) => "void".into(),
            (Op::TypeBool, _) => "bool".into(),
            (Op::TypeInt, &[width, signed]) => int_name(width, signed != 0),
            (Op::TypeFloat, &[16]) => "half".into(),
            (Op::TypeFloat, &[32]) => "float".into(),
            (Op::TypeFloat, &[64]) => "double".into(),
            (Op::TypeFloat, &[16, _]) => "bfloat16".into(),
            (Op::TypeFloat, &[8, encoding])
                if encoding == spirv::FPEncoding::Float8E4M3EXT as u32 =>
            {
                "fp8e4m3".into()
            }
            (Op::TypeFloat, &[8, encoding])
                if encoding == spirv::FPEncoding::Float8E5M2EXT as u32 =>
            {
                "fp8e5m2".into()
            }
            (Op::TypeFloat, &[width, ..]) => format!("fp{width}"),
            (Op::TypeVector, &[part, count]) => format!("v{count}{}", self.get(part)),
            (Op::TypeMatrix, &[column, count]) => format!("mat{count}{}", self.get(column)),
            (Op::TypeArray, &[part, length]) => {
                format!("_arr_{}_{}", self.get(part), self.get(length))
            }
            (Op::TypeRuntimeArray, &[part]) => format!("_runtimearr_{}", self.get(part)),
            (Op::TypePointer, &[storage, pointee]) => {
                format!("_ptr_{}_{}", class(storage)?, self.get(pointee))
            }
            (Op::TypeUntypedPointerKHR, &[storage]) => format!("_ptr_{}", class(storage)?),
            (Op::TypeStruct, _) => format!("_struct_{}", inst.id),
            (Op::ConstantTrue, _) => "true".into(),
            (Op::ConstantFalse, _) => "false".into(),
            (Op::Constant, words) => {
                format!(
                    "{}_{}",
                    self.get(inst.ty),
                    facts.number(inst.ty)?.show(words)?.replace('-', "n")
                )
            }
            _ => return None,
        })
    }
}

fn int_name(width: u32, signed: bool) -> String {
    let sign = if signed { "" } else { "u" };
    match width {
        8 => format!("{sign}char"),
        16 => format!("{sign}short"),
        32 => format!("{sign}int"),
        64 => format!("{sign}long"),
        _ => format!("{}{width}", if signed { "i" } else { "u" }),
    }
}

/// GLSL's name for one of the built-ins of SPIR-V 1.0's shaders.
fn built_in_name(value: u32) -> Option<String> {
    use spirv::BuiltIn;
    let name = enumerant_name(Kind::BuiltIn, value)?;
    let is_shader = value <= BuiltIn::LocalInvocationIndex as u32
        || [
            BuiltIn::VertexIndex,
            BuiltIn::InstanceIndex,
            BuiltIn::BaseInstance,
        ]
        .iter()
        .any(|&one| one as u32 == value);
    is_shader.then(|| {
        format!(
            "gl_{}",
            name.replace("Id", "ID").replace("Workgroup", "WorkGroup")
        )
    })
}
