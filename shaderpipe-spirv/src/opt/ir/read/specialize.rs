//! Sets and freezes specialization constants, and folds the expressions over them.

use spirv::{Decoration, Op};

use crate::error::{Error, ErrorKind, Result, did_you_mean};
use crate::module::{Inst, Module};
use crate::opt::fold;
use crate::opt::ir::{Shader, Value, flag};
use crate::opt::plan::{SpecKey, Specialization};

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

/// Runs when the annotations are read but the constants are not. A constant's new value is put in the pool, and its new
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
            let literal;
            (op, literal) = read_default(module, inst, key, text)?;
            for (word, at) in literal
                .into_iter()
                .zip(inst.start..inst.start + inst.len as u32)
            {
                s.pool[at] = word;
            }
        }
        if wanted.freeze_all || wanted.freeze.iter().any(|key| picks(key, constant)) {
            s.undecorate(Value(inst.id), Decoration::SpecId);
            op = frozen(op);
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
            .decoration(Value(inst.id), Decoration::SpecId)
            .map(|args| args[0]),
        name: s.name(Value(inst.id)),
    };
    module
        .globals()
        .iter()
        .filter(is_scalar)
        .map(describe)
        .collect()
}

/// The opcode and the literal that make `text` the default of the constant `inst`, which the caller knows as `key`.
pub(in crate::opt) fn read_default(
    module: &Module,
    inst: &Inst,
    key: &SpecKey,
    text: &str,
) -> Result<(Op, Vec<u32>)> {
    let found = match (module.def(inst.ty), text) {
        (Some(ty), _) if !matches!(ty.op, Op::TypeBool) => {
            crate::text::number_words(ty.op, module.operands(ty), text)
                .map(|literal| (inst.op, literal))
        }
        (_, "true" | "1") => Ok((Op::SpecConstantTrue, Vec::new())),
        (_, "false" | "0") => Ok((Op::SpecConstantFalse, Vec::new())),
        _ => Err("true or false".into()),
    };
    found.map_err(|wanted| {
        let message = format!("the specialization constant {key} takes {wanted}, not `{text}`");
        Error::new(ErrorKind::Settings, message)
    })
}

/// The plain form of a scalar specialization constant's opcode.
pub(in crate::opt) fn frozen(op: Op) -> Op {
    match op {
        Op::SpecConstantTrue => Op::ConstantTrue,
        Op::SpecConstantFalse => Op::ConstantFalse,
        _ => Op::Constant,
    }
}

/// Turns an `OpSpecConstantOp` or `OpSpecConstantComposite` into a constant, if its operands are all constants.
pub(super) fn fold(s: &mut Shader, id: Value) {
    if s.operands(id)
        .any(|operand| !s.has(operand, flag::CONSTANT))
    {
        return;
    }
    if s.is(id, Op::SpecConstantComposite) {
        return s.set_op(id, Op::ConstantComposite);
    }
    let node = s[id];
    let is_foreign = s
        .operands(id)
        .chain([id])
        .any(|value| s.has(s.ty(value), flag::FOREIGN));
    let Some(op) = Op::from_u32(s.word(id, 0)).filter(|_| !node.has(flag::SEALED) && !is_foreign)
    else {
        return;
    };
    // For a moment it is the instruction that it wraps.
    s.set_op(id, op);
    (s[id].start, s[id].len, s[id].ids.0) = (
        node.start + 1,
        node.len - 1,
        (node.ids.0 as i32 >> 1) as u32,
    );
    let constant = fold::instruction(s, id);
    s[id] = node;
    if let Some(constant) = constant {
        s.replace(id, constant);
    }
}
