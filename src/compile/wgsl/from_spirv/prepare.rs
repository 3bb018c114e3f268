//! Spells out what Vulkan implies and naga does not, and respells what WGSL lacks, before naga reads a module.

use spirv::{BuiltIn, Decoration, ExecutionModel, GlslStd450Op, Op, StorageClass};

use crate::compile::wgsl::repair::{all, pointee};
use crate::edit::{self, Constant, Editor, Id, Instruction, Type};
use crate::error::Result;

pub(super) fn for_naga(words: &[u32]) -> Result<Vec<u32>> {
    let mut editor = Editor::new(&edit::split_combined_image_samplers(words)?)?;
    round_layers(&mut editor)?;
    allow_reading_buffers(&mut editor);
    classify_by_bits(&mut editor)?;
    super::varyings::split(&mut editor)?;
    mark_integers_flat(&mut editor)?;
    mark_facing_flat(&mut editor)?;
    editor.into_words()
}

/// Vulkan samples the nearest layer of an array. naga would cut the fraction off.
fn round_layers(editor: &mut Editor) -> Result<()> {
    let sampling = [
        Op::ImageSampleImplicitLod,
        Op::ImageSampleExplicitLod,
        Op::ImageSampleDrefImplicitLod,
        Op::ImageSampleDrefExplicitLod,
        Op::ImageGather,
        Op::ImageDrefGather,
    ];
    for (place, mut sample) in all(editor, &sampling) {
        let Some((vector, scalar, lane)) = layer_of(editor, &sample) else {
            continue;
        };
        let (coordinate, set) = (sample.operands()[1], editor.import("GLSL.std.450")?);
        let [layer, rounded, whole] = [(); 3].map(|()| editor.new_id());
        for (op, operands, ty, id) in [
            (Op::CompositeExtract, vec![coordinate, lane], scalar, layer),
            (
                Op::ExtInst,
                vec![set, GlslStd450Op::RoundEven as u32, layer],
                scalar,
                rounded,
            ),
            (
                Op::CompositeInsert,
                vec![rounded, coordinate, lane],
                vector,
                whole,
            ),
        ] {
            editor.insert_before(
                place,
                Instruction::new(op, operands).with_type(ty).with_result(id),
            )?;
        }
        sample.operands_mut()[1] = whole;
        editor.replace(place, sample)?;
    }
    Ok(())
}

/// The type of the coordinate, that of its components, and the layer's place in it, if the image is an array.
fn layer_of(editor: &Editor, sample: &Instruction) -> Option<(Id, Id, u32)> {
    let type_of = |value: Id| editor.definition(editor.definition(value)?.result_type()?);
    let image = editor.definition(*type_of(sample.operands()[0])?.operands().first()?)?;
    let lane = match *image.operands() {
        // A cube's coordinate has three components before the layer.
        [_, dim, _, 1, ..] => dim.min(2) + 1,
        _ => return None,
    };
    let vector = type_of(sample.operands()[1]).filter(|ty| ty.op() == Some(Op::TypeVector))?;
    Some((vector.result()?, vector.operands()[0], lane))
}

/// WGSL has no buffer that is only written.
fn allow_reading_buffers(editor: &mut Editor) {
    let is_image = |editor: &Editor, variable: Id| {
        let class = editor
            .definition(variable)
            .and_then(|it| it.operands().first());
        class == Some(&(StorageClass::UniformConstant as u32))
    };
    for (_, decoration) in all(editor, &[Op::Decorate, Op::MemberDecorate]) {
        const WRITE_ONLY: u32 = Decoration::NonReadable as u32;
        match (decoration.op(), decoration.operands()) {
            (Some(Op::Decorate), &[variable, WRITE_ONLY]) if !is_image(editor, variable) => {
                editor.remove_decoration(variable, Decoration::NonReadable);
            }
            (Some(Op::MemberDecorate), &[block, member, WRITE_ONLY]) => {
                editor.remove_member_decoration(block, member, Decoration::NonReadable);
            }
            _ => {}
        }
    }
}

/// WGSL has neither `isnan` nor `isinf`, and its compilers may fold `x != x`.
fn classify_by_bits(editor: &mut Editor) -> Result<()> {
    for (place, test) in all(editor, &[Op::IsNan, Op::IsInf]) {
        let (value, float) = (test.operands()[0], editor.declare(Type::Float(32))?);
        let ty = editor.definition(value).and_then(Instruction::result_type);
        let lanes = match ty
            .and_then(|ty| editor.definition(ty))
            .map(Instruction::operands)
        {
            _ if ty == Some(float) => 1,
            Some(&[scalar, lanes]) if scalar == float => lanes,
            _ => continue,
        };
        let mut unsigned = editor.declare(Type::Uint(32))?;
        if lanes > 1 {
            unsigned = editor.declare(Type::Vector(unsigned, lanes))?;
        }
        let mut splat = |bits: u32| match editor.constant(Constant::U32(bits))? {
            scalar if lanes == 1 => Ok(scalar),
            scalar => editor.constant(Constant::Composite(unsigned, &vec![scalar; lanes as usize])),
        };
        let (no_sign, infinity) = (splat(u32::MAX >> 1)?, splat(f32::INFINITY.to_bits())?);
        let [bits, magnitude] = [(); 2].map(|()| editor.new_id());
        for (step, id) in [
            (Instruction::new(Op::Bitcast, [value]), bits),
            (Instruction::new(Op::BitwiseAnd, [bits, no_sign]), magnitude),
        ] {
            editor.insert_before(place, step.with_type(unsigned).with_result(id))?;
        }
        let op = if test.op() == Some(Op::IsNan) {
            Op::UGreaterThan
        } else {
            Op::IEqual
        };
        let (ty, id) = (test.result_type().unwrap_or(0), test.result().unwrap_or(0));
        editor.replace(
            place,
            Instruction::new(op, [magnitude, infinity])
                .with_type(ty)
                .with_result(id),
        )?;
    }
    Ok(())
}

/// Vulkan reads the interpolation from the fragment stage alone. WGSL wants it on both.
fn mark_integers_flat(editor: &mut Editor) -> Result<()> {
    if !editor
        .entry_points()
        .iter()
        .all(|entry| entry.model == ExecutionModel::Vertex)
    {
        return Ok(());
    }
    let is_integer = |editor: &Editor, variable: Id| {
        let mut ty = editor.definition(pointee(editor, variable)?)?;
        if ty.op() == Some(Op::TypeVector) {
            ty = editor.definition(ty.operands()[0])?;
        }
        Some(ty.op() == Some(Op::TypeInt))
    };
    for (_, variable) in all(editor, &[Op::Variable]) {
        let id = variable.result().unwrap_or(0);
        let is_output = variable.operands()[0] == StorageClass::Output as u32;
        if is_output
            && editor.decoration(id, Decoration::Location).is_some()
            && is_integer(editor, id) == Some(true)
        {
            editor.decorate(id, Decoration::Flat, &[])?;
        }
    }
    Ok(())
}

/// It is flat by nature, and naga says so, which would count as a change.
fn mark_facing_flat(editor: &mut Editor) -> Result<()> {
    for id in all(editor, &[Op::Variable])
        .iter()
        .filter_map(|it| it.1.result())
    {
        if editor.decoration(id, Decoration::BuiltIn) == Some(&[BuiltIn::FrontFacing as u32]) {
            editor.decorate(id, Decoration::Flat, &[])?;
        }
    }
    Ok(())
}
