//! Respells what naga reads wrongly or not at all. The round trip is compared with the module from before this.

use spirv::{GlslStd450Op as Glsl, Op};

use super::writer::{Scalar, Shape, Writer};
use crate::compile::wgsl::queries::all;
use crate::edit::{Editor, Instruction, Place};
use crate::error::Result;
use crate::module::is_terminator;

pub(super) fn for_naga(words: &[u32]) -> Result<Vec<u32>> {
    let mut editor = Editor::new(words)?;
    put_signs_in_types(&mut editor)?;
    take_modulo_in_integers(&mut editor)?;
    take_remainders_by_division(&mut editor)?;
    order_comparisons(&mut editor)?;
    drop_cases_of_default(&mut editor)?;
    drop_lines_outside_blocks(&mut editor)?;
    declare_coordinates(&mut editor)?;
    super::varyings::split(&mut editor)?;
    super::prepare::mark_integers_flat(&mut editor)?;
    editor.into_words()
}

/// In SPIR-V the opcode says whether an integer is signed. In WGSL the type does, and naga keeps the types.
fn put_signs_in_types(editor: &mut Editor) -> Result<()> {
    let found = editor
        .instructions()
        .filter_map(|(place, inst)| Some((place, inst.clone(), signs_of(editor, inst)?)));
    for (place, mut inst, (operands, sign)) in Vec::from_iter(found) {
        let (mut writer, op) = (Writer { editor, place }, inst.op().unwrap_or(Op::Nop));
        for at in operands {
            inst.operands_mut()[at] = writer.cast(inst.operands()[at], sign)?;
        }
        let result = inst.result().and_then(|id| Shape::of(writer.editor, id));
        match result.filter(|it| ![sign, Scalar::Float].contains(&it.scalar)) {
            Some(result) => {
                let ty = result.with(sign).declare(writer.editor)?;
                let value = writer.add(op, ty, inst.operands())?;
                writer.finish(&inst, Op::Bitcast, &[value])?;
            }
            None => writer.finish(&inst, op, inst.operands())?,
        }
    }
    Ok(())
}

/// The operands that WGSL needs to have the sign of an integer result, and that sign.
fn signs_of(editor: &Editor, inst: &Instruction) -> Option<(std::ops::Range<usize>, Scalar)> {
    use Scalar::{Signed, Unsigned};
    let operands = inst.operands();
    let sign_of = |at: usize| Some(Shape::of(editor, *operands.get(at)?)?.scalar);
    let found = match inst.op()? {
        Op::SDiv | Op::SRem | Op::SMod => (0..2, Signed),
        Op::SNegate
        | Op::ShiftRightArithmetic
        | Op::BitFieldSExtract
        | Op::ConvertSToF
        | Op::SConvert => (0..1, Signed),
        Op::ShiftRightLogical | Op::BitFieldUExtract | Op::ConvertUToF | Op::UConvert => {
            (0..1, Unsigned)
        }
        Op::ShiftLeftLogical | Op::BitCount => (0..1, sign_of(0)?),
        Op::ConvertFToS => (0..0, Signed),
        Op::GroupNonUniformSMin | Op::GroupNonUniformSMax => (2..3, Signed),
        Op::GroupNonUniformUMin | Op::GroupNonUniformUMax => (2..3, Unsigned),
        Op::ExtInst if editor.definition(operands[0])?.string(0) == "GLSL.std.450" => {
            let sign = match Glsl::from_u32(operands[1])? {
                Glsl::SAbs
                | Glsl::SSign
                | Glsl::SMin
                | Glsl::SMax
                | Glsl::SClamp
                | Glsl::FindSMsb => Signed,
                Glsl::UMin | Glsl::UMax | Glsl::UClamp | Glsl::FindUMsb => Unsigned,
                Glsl::FindILsb => sign_of(2)?,
                _ => return None,
            };
            (2..operands.len(), sign)
        }
        _ => return None,
    };
    (found.0.end <= operands.len()).then_some(found)
}

/// naga would divide in floats, which hold only 24 bits. The modulo is the remainder, plus the divisor if the remainder
/// is not zero and has the other sign.
fn take_modulo_in_integers(editor: &mut Editor) -> Result<()> {
    for (place, inst) in all(editor, &[Op::SMod]) {
        let (&[value, divisor], Some(ty)) = (inst.operands(), inst.result_type()) else {
            continue;
        };
        let Some(shape) = Shape::of(editor, value) else {
            continue;
        };
        let mut writer = Writer { editor, place };
        let rest = writer.add(Op::SRem, ty, &[value, divisor])?;
        // The next two answer in their sign bits, which leaves the round trip no condition that inputs cannot turn.
        let negated = writer.add(Op::SNegate, ty, &[rest])?;
        let is_some = writer.add(Op::BitwiseOr, ty, &[rest, negated])?;
        let differs = writer.add(Op::BitwiseXor, ty, &[rest, divisor])?;
        let both = writer.add(Op::BitwiseAnd, ty, &[is_some, differs])?;
        let top = writer.splat(shape.lanes, shape.bits.saturating_sub(1))?;
        let mask = writer.add(Op::ShiftRightArithmetic, ty, &[both, top])?;
        let added = writer.add(Op::BitwiseAnd, ty, &[divisor, mask])?;
        writer.finish(&inst, Op::IAdd, &[rest, added])?;
    }
    Ok(())
}

/// naga compiles a signed `%` to just this, but behind checks on the divisor that no defined input turns, which would leave
/// the round trip inconclusive.
fn take_remainders_by_division(editor: &mut Editor) -> Result<()> {
    for (place, inst) in all(editor, &[Op::SRem]) {
        if let (&[value, divisor], Some(ty)) = (inst.operands(), inst.result_type()) {
            let mut writer = Writer { editor, place };
            let quotient = writer.add(Op::SDiv, ty, &[value, divisor])?;
            let multiple = writer.add(Op::IMul, ty, &[quotient, divisor])?;
            writer.finish(&inst, Op::ISub, &[value, multiple])?;
        }
    }
    Ok(())
}

/// naga drops what a comparison says of NaN. Its back ends agree that `<`, `>`, `<=`, `>=` and `==` are false for one,
/// and disagree on `!=`.
fn order_comparisons(editor: &mut Editor) -> Result<()> {
    for (unordered, opposite) in [
        (Op::FUnordLessThan, Op::FOrdGreaterThanEqual),
        (Op::FUnordLessThanEqual, Op::FOrdGreaterThan),
        (Op::FUnordGreaterThan, Op::FOrdLessThanEqual),
        (Op::FUnordGreaterThanEqual, Op::FOrdLessThan),
        (Op::FUnordNotEqual, Op::FOrdEqual),
        (Op::FUnordEqual, Op::FOrdNotEqual),
    ] {
        for (place, inst) in all(editor, &[unordered]) {
            let mut writer = Writer { editor, place };
            let value = writer.add(opposite, inst.result_type().unwrap_or(0), inst.operands())?;
            writer.finish(&inst, Op::LogicalNot, &[value])?;
        }
    }
    for (place, inst) in all(editor, &[Op::FOrdNotEqual]) {
        let (mut writer, ty) = (Writer { editor, place }, inst.result_type().unwrap_or(0));
        let less = writer.add(Op::FOrdLessThan, ty, inst.operands())?;
        let greater = writer.add(Op::FOrdGreaterThan, ty, inst.operands())?;
        // WGSL's `||` takes no vectors.
        writer.finish(&inst, Op::LogicalNotEqual, &[less, greater])?;
    }
    Ok(())
}

/// naga gives their block to the default alone, and lets each such case fall into the next.
fn drop_cases_of_default(editor: &mut Editor) -> Result<()> {
    for (place, inst) in all(editor, &[Op::Switch]) {
        if let &[selector, default, ref cases @ ..] = inst.operands()
            && Shape::of(editor, selector).is_some_and(|it| it.bits <= 32)
        {
            let kept = cases.chunks_exact(2).filter(|case| case[1] != default);
            let new = Instruction::new(Op::Switch, [selector, default]);
            editor.replace(place, new.with_operands(kept.flatten().copied()))?;
        }
    }
    Ok(())
}

/// naga takes a line's number only inside a block, and a source's text only in one piece.
fn drop_lines_outside_blocks(editor: &mut Editor) -> Result<()> {
    let mut is_in_block = false;
    let is_stray = |(_, inst): &(Place, &Instruction)| {
        let op = inst.op().unwrap_or(Op::Nop);
        is_in_block = op == Op::Label || is_in_block && !is_terminator(op);
        !is_in_block && matches!(op, Op::Line | Op::NoLine | Op::SourceContinued)
    };
    let stray: Vec<_> = editor
        .instructions()
        .filter(is_stray)
        .map(|it| it.0)
        .collect();
    stray
        .into_iter()
        .try_for_each(|place| editor.remove(place).map(drop))
}

/// naga parts a texel's place from its layer, and panics unless the module has a type for the place.
fn declare_coordinates(editor: &mut Editor) -> Result<()> {
    for (_, access) in all(editor, &[Op::ImageFetch, Op::ImageRead, Op::ImageWrite]) {
        if let Some(shape) = Shape::of(editor, access.operands()[1]) {
            (2..shape.lanes)
                .try_for_each(|lanes| Shape { lanes, ..shape }.declare(editor).map(drop))?;
        }
    }
    Ok(())
}
