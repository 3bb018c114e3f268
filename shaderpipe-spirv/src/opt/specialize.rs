//! Sets and freezes specialization constants, and folds the expressions over them.

use spirv::{Decoration, Op};

use super::fold;
use super::ir::{Shader, flag};
use super::plan::{SpecKey, Specialization};
use crate::binary;
use crate::error::{Error, ErrorKind, Result, did_you_mean};
use crate::module::{Id, Inst, Module};

/// A specialization constant, and what it can be called by.
struct Constant<'a> {
    inst: &'a Inst,
    spec_id: Option<u32>,
    name: Option<String>,
}

impl Constant<'_> {
    fn is(&self, key: &SpecKey) -> bool {
        match key {
            SpecKey::Id(id) => self.spec_id == Some(*id),
            SpecKey::Name(name) => self.name.as_ref() == Some(name),
        }
    }
}

/// Runs when the notes are read but the constants are not. A constant's new value is put in the pool, and its new
/// opcode in its node.
pub(super) fn apply(s: &mut Shader, module: &Module, wanted: &Specialization) -> Result<()> {
    if wanted.is_empty() {
        return Ok(());
    }
    let constants = find_constants(s, module);
    let keys = wanted
        .defaults
        .iter()
        .map(|(key, _)| key)
        .chain(&wanted.freeze);
    for key in keys.filter(|_| !wanted.ignore_missing) {
        if !constants.iter().any(|constant| constant.is(key)) {
            let names = constants
                .iter()
                .filter_map(|constant| constant.name.as_deref());
            let hint = if let SpecKey::Name(name) = key {
                did_you_mean(name, names)
            } else {
                String::new()
            };
            return Err(Error::new(
                ErrorKind::Settings,
                format!("the module has no specialization constant {key}{hint}"),
            ));
        }
    }
    // Constants that share a SpecId are one constant to the application, whichever name picks it.
    let picks = |key: &SpecKey, constant: &Constant| {
        constant.is(key)
            || constants.iter().any(|other| {
                other.is(key) && other.spec_id.is_some() && other.spec_id == constant.spec_id
            })
    };
    for constant in &constants {
        let (inst, mut op) = (constant.inst, constant.inst.op);
        for (key, text) in wanted
            .defaults
            .iter()
            .filter(|(key, _)| picks(key, constant))
        {
            op = set_default(s, module, inst, text).map_err(|wanted| {
                Error::new(
                    ErrorKind::Settings,
                    format!("the specialization constant {key} takes {wanted}, not `{text}`"),
                )
            })?;
        }
        if wanted.freeze_all || wanted.freeze.iter().any(|key| picks(key, constant)) {
            drop_spec_id(s, inst.id);
            op = match op {
                Op::SpecConstantTrue => Op::ConstantTrue,
                Op::SpecConstantFalse => Op::ConstantFalse,
                _ => Op::Constant,
            };
        }
        s.nodes[inst.id].op = op;
    }
    Ok(())
}

fn find_constants<'a>(s: &Shader, module: &'a Module) -> Vec<Constant<'a>> {
    let is_scalar = |inst: &&Inst| {
        matches!(
            inst.op,
            Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse
        )
    };
    let describe = |inst: &'a Inst| Constant {
        inst,
        spec_id: s
            .decoration(inst.id, Decoration::SpecId)
            .map(|args| args[0]),
        name: s
            .notes_of(inst.id)
            .find(|note| note.is_name())
            .map(|note| binary::read_string(s.note_args(note)).0),
    };
    module
        .globals()
        .iter()
        .filter(is_scalar)
        .map(describe)
        .collect()
}

/// Gives the constant's opcode, or what kind of value it takes.
fn set_default(s: &mut Shader, module: &Module, inst: &Inst, text: &str) -> Result<Op, String> {
    let Some(ty) = module
        .def(inst.ty)
        .filter(|ty| !matches!(ty.op, Op::TypeBool))
    else {
        return match text {
            "true" | "1" => Ok(Op::SpecConstantTrue),
            "false" | "0" => Ok(Op::SpecConstantFalse),
            _ => Err("true or false".into()),
        };
    };
    let words = crate::text::number_words(ty.op, module.operands(ty), text)?;
    for (word, at) in words
        .into_iter()
        .zip(inst.start..inst.start + inst.len as u32)
    {
        s.pool[at] = word;
    }
    Ok(inst.op)
}

fn drop_spec_id(s: &mut Shader, id: Id) {
    let is_spec_id =
        |op: Op, args: &[u32]| op == Op::Decorate && args[0] == Decoration::SpecId as u32;
    let kept: Vec<_> = s
        .notes_of(id)
        .filter(|note| !is_spec_id(note.op, s.note_args(note)))
        .copied()
        .collect();
    s.nodes[id].notes = 0;
    if kept.iter().all(|note| note.is_name()) {
        s.nodes[id].flags &= !flag::DECORATED;
    }
    for mut note in kept.into_iter().rev() {
        note.next = s.nodes[id].notes;
        s.nodes[id].notes = s.notes.add(note);
    }
}

/// Turns an `OpSpecConstantOp` or `OpSpecConstantComposite` into a constant, if its operands are all constants.
pub(super) fn fold(s: &mut Shader, id: Id) {
    let node = s.nodes[id];
    if (0..node.len as u32)
        .any(|at| node.ids.has(at as usize) && !s.has(s.arg(id, at), flag::CONSTANT))
    {
        return;
    }
    if matches!(node.op, Op::SpecConstantComposite) {
        return s.set_op(id, Op::ConstantComposite);
    }
    let args = s.args(id).to_vec();
    let op = Op::from_u32(args[0]).filter(|_| !node.has(flag::DECORATED));
    if let Some(constant) = op.and_then(|op| fold::constant(s, op, node.ty, &args[1..])) {
        s.replace(id, constant);
    }
}
