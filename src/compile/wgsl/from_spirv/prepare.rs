//! Spells out what Vulkan implies and naga does not. A comparison would take each of these for a change, so the round
//! trip is compared with their result, and only tests of their own hold them to the source.

use std::collections::HashSet;

use spirv::{
    BuiltIn, Decoration, ExecutionMode, ExecutionModel, GlslStd450Op, ImageOperands, Op,
    StorageClass,
};

use super::writer::{Scalar, Shape, Writer};
use crate::compile::wgsl::queries::{all, pointee};
use crate::edit::{self, Constant, Editor, Id, Instruction};
use crate::error::Result;

/// The instructions that take a sampler.
pub(super) const SAMPLING: [Op; 10] = [
    Op::ImageSampleImplicitLod,
    Op::ImageSampleExplicitLod,
    Op::ImageSampleDrefImplicitLod,
    Op::ImageSampleDrefExplicitLod,
    Op::ImageSampleProjImplicitLod,
    Op::ImageSampleProjExplicitLod,
    Op::ImageSampleProjDrefImplicitLod,
    Op::ImageSampleProjDrefExplicitLod,
    Op::ImageGather,
    Op::ImageDrefGather,
];

/// `ships` says whether the result becomes the WGSL, or only shows what wgpu will make of the module.
pub(super) fn spell_out(words: &[u32], ships: bool) -> Result<Vec<u32>> {
    let mut editor = Editor::new(&edit::split_combined_image_samplers(words)?)?;
    round_layers(&mut editor)?;
    add_offsets_to_fetches(&mut editor)?;
    classify_by_bits(&mut editor)?;
    allow_reading_buffers(&mut editor);
    if ships {
        qualify_whole_buffers(&mut editor)?;
    }
    state_workgroup_size(&mut editor)?;
    mark_integers_flat(&mut editor)?;
    mark_facing_flat(&mut editor)?;
    editor.into_words()
}

/// Vulkan samples the nearest layer of an array. naga would cut the fraction off.
fn round_layers(editor: &mut Editor) -> Result<()> {
    for (place, mut sample) in all(editor, &SAMPLING) {
        let Some((vector, scalar, lane)) = layer_of(editor, &sample) else {
            continue;
        };
        let (coordinate, set) = (sample.operands()[1], editor.import("GLSL.std.450")?);
        let mut writer = Writer { editor, place };
        let layer = writer.add(Op::CompositeExtract, scalar, &[coordinate, lane])?;
        let rounded = writer.add(
            Op::ExtInst,
            scalar,
            &[set, GlslStd450Op::RoundEven as u32, layer],
        )?;
        sample.operands_mut()[1] =
            writer.add(Op::CompositeInsert, vector, &[rounded, coordinate, lane])?;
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

/// naga reads these from a variable, and not from its members.
fn qualify_whole_buffers(editor: &mut Editor) -> Result<()> {
    for qualifier in [Decoration::Coherent, Decoration::Volatile] {
        let mut holders = HashSet::new();
        for (_, inst) in all(editor, &[Op::MemberDecorate]) {
            if let &[block, member, found] = inst.operands()
                && found == qualifier as u32
            {
                editor.remove_member_decoration(block, member, qualifier);
                holders.insert(block);
            }
        }
        // A type comes after its parts.
        for (_, ty) in all(
            editor,
            &[Op::TypeStruct, Op::TypeArray, Op::TypeRuntimeArray],
        ) {
            if ty.operands().iter().any(|part| holders.contains(part)) {
                holders.extend(ty.result());
            }
        }
        for (_, variable) in all(editor, &[Op::Variable]) {
            let id = variable.result().unwrap_or(0);
            if editor.decoration(id, Decoration::Binding).is_some()
                && pointee(editor, id).is_some_and(|ty| holders.contains(&ty))
            {
                editor.decorate(id, qualifier, &[])?;
            }
        }
    }
    Ok(())
}

/// naga reads only the mode `LocalSize`, which a constant that is the built-in overrules.
fn state_workgroup_size(editor: &mut Editor) -> Result<()> {
    let built_in = workgroup_size_constants(editor);
    for (place, inst) in all(editor, &[Op::ExecutionMode, Op::ExecutionModeId]) {
        let &[entry, mode, x, y, z] = inst.operands() else {
            continue;
        };
        let constants = match ExecutionMode::from_u32(mode) {
            Some(ExecutionMode::LocalSize) => built_in,
            Some(ExecutionMode::LocalSizeId) => built_in.or(Some([x, y, z])),
            _ => None,
        };
        let value = |id: Id| {
            let constant = editor
                .definition(id)
                .filter(|it| it.op() == Some(Op::Constant))?;
            constant.operands().first().copied()
        };
        if let Some([Some(x), Some(y), Some(z)]) = constants.map(|ids| ids.map(value)) {
            let operands = [entry, ExecutionMode::LocalSize as u32, x, y, z];
            editor.replace(place, Instruction::new(Op::ExecutionMode, operands))?;
        }
    }
    Ok(())
}

/// The components of the constant that is the built-in.
pub(super) fn workgroup_size_constants(editor: &Editor) -> Option<[Id; 3]> {
    let composites = all(editor, &[Op::ConstantComposite, Op::SpecConstantComposite]);
    composites.iter().find_map(|(_, constant)| {
        let built_in = editor.decoration(constant.result()?, Decoration::BuiltIn)?;
        let parts = constant.operands().as_array().copied();
        parts.filter(|_| built_in == [BuiltIn::WorkgroupSize as u32])
    })
}

/// WGSL's `textureLoad` takes no offset, and naga would leave it out.
fn add_offsets_to_fetches(editor: &mut Editor) -> Result<()> {
    let offsets = ImageOperands::CONST_OFFSET | ImageOperands::OFFSET;
    for (place, mut fetch) in all(editor, &[Op::ImageFetch]) {
        let mask = ImageOperands::from_bits_retain(fetch.operands().get(2).copied().unwrap_or(0));
        let at = 3 + usize::from(mask.contains(ImageOperands::LOD));
        let Some(&offset) = fetch
            .operands()
            .get(at)
            .filter(|_| mask.intersects(offsets))
        else {
            continue;
        };
        let coordinate = fetch.operands()[1];
        let (Some(whole), Some(part)) = (Shape::of(editor, coordinate), Shape::of(editor, offset))
        else {
            continue;
        };
        let (ty, mut writer) = (whole.declare(editor)?, Writer { editor, place });
        let mut offset = writer.cast(offset, whole.scalar)?;
        // The layer does not move.
        if part.lanes < whole.lanes {
            let zero = writer.splat(1, 0)?;
            let mut parts =
                vec![writer.cast(zero, whole.scalar)?; (whole.lanes - part.lanes) as usize];
            parts.insert(0, offset);
            offset = writer.add(Op::CompositeConstruct, ty, &parts)?;
        }
        let operands = fetch.operands_mut();
        operands[1] = writer.add(Op::IAdd, ty, &[coordinate, offset])?;
        operands[2] = mask.difference(offsets).bits();
        operands.remove(at);
        editor.replace(place, fetch)?;
    }
    Ok(())
}

/// WGSL has neither `isnan` nor `isinf`, and its compilers may fold `x != x`.
fn classify_by_bits(editor: &mut Editor) -> Result<()> {
    for (place, test) in all(editor, &[Op::IsNan, Op::IsInf]) {
        let mut value = test.operands()[0];
        let Some(own) = Shape::of(editor, value) else {
            continue;
        };
        let shape = Shape { bits: 32, ..own };
        let unsigned = shape.with(Scalar::Unsigned).declare(editor)?;
        let mut writer = Writer { editor, place };
        if own.bits == 64 {
            // So that no finite double is infinite as a float.
            let double = Shape { lanes: 1, ..own }.declare(writer.editor)?;
            let factor = writer
                .editor
                .constant(Constant::Bits(double, 2f64.powi(-900).to_bits()))?;
            let op = if own.lanes == 1 {
                Op::FMul
            } else {
                Op::VectorTimesScalar
            };
            let ty = own.declare(writer.editor)?;
            value = writer.add(op, ty, &[value, factor])?;
        }
        if own.bits != 32 {
            let ty = shape.declare(writer.editor)?;
            value = writer.add(Op::FConvert, ty, &[value])?;
        }
        let no_sign = writer.splat(shape.lanes, u32::MAX >> 1)?;
        let infinity = writer.splat(shape.lanes, f32::INFINITY.to_bits())?;
        let bits = writer.cast(value, Scalar::Unsigned)?;
        let magnitude = writer.add(Op::BitwiseAnd, unsigned, &[bits, no_sign])?;
        let op = match test.op() {
            Some(Op::IsNan) => Op::UGreaterThan,
            _ => Op::IEqual,
        };
        writer.finish(&test, op, &[magnitude, infinity])?;
    }
    Ok(())
}

/// Vulkan reads the interpolation from the fragment stage alone. WGSL wants it on both.
pub(super) fn mark_integers_flat(editor: &mut Editor) -> Result<()> {
    if !editor
        .entry_points()
        .iter()
        .all(|entry| entry.model == ExecutionModel::Vertex)
    {
        return Ok(());
    }
    for (_, variable) in all(editor, &[Op::Variable]) {
        let id = variable.result().unwrap_or(0);
        let is_varying = variable.operands()[0] == StorageClass::Output as u32
            && editor.decoration(id, Decoration::BuiltIn).is_none();
        let held = pointee(editor, id).and_then(|ty| innermost(editor, ty));
        let Some(held) = held.filter(|_| is_varying).cloned() else {
            continue;
        };
        if held.op() == Some(Op::TypeInt) {
            editor.decorate(id, Decoration::Flat, &[])?;
        }
        let block = held.result().unwrap_or(0);
        for (member, &ty) in (0..)
            .zip(held.operands())
            .filter(|_| held.op() == Some(Op::TypeStruct))
        {
            if innermost(editor, ty).and_then(Instruction::op) == Some(Op::TypeInt)
                && editor
                    .member_decoration(block, member, Decoration::BuiltIn)
                    .is_none()
            {
                editor.decorate_member(block, member, Decoration::Flat, &[])?;
            }
        }
    }
    Ok(())
}

/// What the arrays and vectors of a type come down to.
fn innermost(editor: &Editor, ty: Id) -> Option<&Instruction> {
    let mut ty = editor.definition(ty)?;
    while matches!(ty.op()?, Op::TypeArray | Op::TypeVector) {
        ty = editor.definition(ty.operands()[0])?;
    }
    Some(ty)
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
