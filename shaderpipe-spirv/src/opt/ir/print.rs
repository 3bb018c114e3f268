//! The IR as text, for `--print-after` and for the verifier's messages. Ids are the optimizer's own.

use std::fmt::Write;

use spirv::Op;

use super::{Block, Construct, Func, Shader, Span, Type, Value, flag};
use crate::grammar;

const FLAGS: [(u32, &str); 5] = [
    (flag::RELAXED, "relaxed"),
    (flag::NO_CONTRACTION, "no-contraction"),
    (flag::NON_UNIFORM, "non-uniform"),
    (flag::SEALED, "sealed"),
    (flag::VOLATILE, "volatile"),
];

/// A function, with its blocks in the order that the last analysis found.
pub(in crate::opt) fn print(s: &Shader, function: Func) -> String {
    let found = &s[function];
    let parameters: Vec<_> = found
        .parameters
        .iter()
        .map(|id| format!("{}: {}", operand(s, id), ty(s, s.ty(id))))
        .collect();
    let mut text = format!(
        "function {}({}) -> {}\n",
        operand(s, found.definition),
        parameters.join(", "),
        ty(s, s.return_type(function))
    );
    for local in found.locals.iter().filter(|&local| !s[local].is_removed()) {
        _ = writeln!(text, "    {}", instruction(s, local));
    }
    for block in found.order.iter() {
        _ = writeln!(text, "  block{}:{}", block.0, construct(s, block));
        for inst in s.insts(block).chain([s.terminator(block)]) {
            _ = writeln!(text, "    {}", instruction(s, inst));
        }
    }
    text
}

fn construct(s: &Shader, block: Block) -> String {
    let data = s.block(block);
    match data.kind {
        Construct::None => String::new(),
        Construct::Loop => format!(
            " loop, merge block{}, continue block{}",
            data.merge.0, data.continue_target.0
        ),
        Construct::Selection | Construct::Switch => {
            format!(" selection, merge block{}", data.merge.0)
        }
    }
}

pub(super) fn instruction(s: &Shader, inst: Value) -> String {
    let node = &s[inst];
    let mut text = if node.ty.is_some() {
        format!("{}: {} = ", operand(s, inst), ty(s, node.ty))
    } else {
        String::new()
    };
    text += op_name(s, inst);
    for at in Span::new(0, node.len as u32) {
        let word = s.word(inst, at);
        _ = write!(
            text,
            " {}",
            if node.ids.has(at as usize) {
                operand(s, s.resolve(Value(word)))
            } else {
                word.to_string()
            }
        );
    }
    for (_, name) in FLAGS.iter().filter(|row| node.has(row.0)) {
        _ = write!(text, " [{name}]");
    }
    text
}

fn op_name(s: &Shader, id: Value) -> &'static str {
    grammar::ops()
        .get(s[id].opcode)
        .map_or("?", |info| info.name)
}

pub(super) fn operand(s: &Shader, id: Value) -> String {
    let scalar = s.scalar(s.ty(id)).filter(|_| !s.is_vector(s.ty(id)));
    match (s.op(id), scalar.zip(s.constant_bits(id, 0)), s.name(id)) {
        (Op::Label, ..) => format!("block{}", id.0),
        (Op::Undef, ..) => "undef".into(),
        (_, Some((scalar, bits)), _) if scalar.is_float() && scalar.width == 32 => {
            format!("{:?}", f32::from_bits(bits as u32))
        }
        (_, Some((scalar, bits)), _) if scalar.is_float() => format!("{bits:#x}"),
        (_, Some((scalar, bits)), _) if scalar.signed => scalar.extend(bits).to_string(),
        (_, Some((scalar, bits)), _) if scalar.is_int() => format!("{bits}u"),
        (_, Some((_, bits)), _) => (bits != 0).to_string(),
        (_, _, Some(name)) if !name.is_empty() => format!("%{}.{}", id.0, name.escape_debug()),
        _ => format!("%{}", id.0),
    }
}

fn ty(s: &Shader, id: Type) -> String {
    match (s.op(id), s.words(id)) {
        (Op::TypeVoid, _) => "void".into(),
        (Op::TypeBool, _) => "bool".into(),
        (Op::TypeInt, &[width, signed]) => {
            format!("{}{width}", if signed == 0 { 'u' } else { 'i' })
        }
        (Op::TypeFloat, &[width]) => format!("f{width}"),
        (Op::TypeVector | Op::TypeMatrix, &[part, count]) => {
            format!("{}x{count}", ty(s, Type(part)))
        }
        // Only one level, because pointers can form cycles.
        (Op::TypePointer, &[_, pointee]) if !s.is(Type(pointee), Op::TypePointer) => {
            format!("*{}", ty(s, s.resolve(Type(pointee))))
        }
        _ => format!(
            "{}{}",
            op_name(s, Value(id.0))
                .trim_start_matches("Type")
                .to_lowercase(),
            operand(s, Value(id.0))
        ),
    }
}
