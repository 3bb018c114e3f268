//! Names what WGSL lacks, where naga would leave it out or refuse it in its own terms.

use spirv::{Decoration, ExecutionMode, ImageOperands, Op};

use super::prepare::{SAMPLING, workgroup_size_constants};
use super::row_major::RowMajor;
use crate::compile::translate::Whereabouts;
use crate::compile::wgsl::queries::all;
use crate::edit::{Editor, Id, Instruction};
use crate::grammar::compares_depth;

/// What keeps naga from reading the module.
pub(super) fn unreadable(editor: &Editor) -> Option<(String, Whereabouts)> {
    let of_mode = || {
        all(editor, &[Op::ExecutionModeId])
            .iter()
            .find_map(|(_, inst)| match *inst.operands() {
                [_, mode, x, y, z] if mode == ExecutionMode::LocalSizeId as u32 => Some([x, y, z]),
                _ => None,
            })
    };
    let is_open = |&id: &Id| editor.definition(id).and_then(Instruction::op) != Some(Op::Constant);
    let axis = workgroup_size_constants(editor)
        .or_else(of_mode)?
        .iter()
        .position(is_open)?;
    let name = format!("local_size_{}_id", ["x", "y", "z"][axis]);
    Some((
        format!(
            "it takes no workgroup size from a specialization constant (`{name}`); fix the size with `freeze` or `variants`"
        ),
        Whereabouts::Name(name),
    ))
}

/// What naga would leave out without a word. A comparison finds that only if its inputs reach the place.
pub(super) fn left_out(editor: &Editor) -> Option<(String, Whereabouts)> {
    let row_major = RowMajor::of(editor);
    let mut found = editor
        .instructions()
        .filter_map(|(_, inst)| match inst.op()? {
            op if SAMPLING.contains(&op) => in_sampling(editor, inst),
            _ if row_major.is_read_wrongly(inst) => {
                Some("load of a `row_major` matrix as part of a struct")
            }
            Op::Store | Op::CopyMemory => row_major
                .is_stored_wrongly(inst)
                .then_some("store into a `row_major` matrix"),
            Op::AtomicSMin | Op::AtomicSMax | Op::AtomicUMin | Op::AtomicUMax => {
                let is_signed = editor.definition(inst.result_type()?)?.operands().get(1)? == &1;
                (is_signed != matches!(inst.op()?, Op::AtomicSMin | Op::AtomicSMax))
                    .then_some("atomic minimum or maximum of another sign than its variable")
            }
            Op::Decorate => {
                matches!(*inst.operands(), [_, it, 1..=3] if it == Decoration::Component as u32)
                    .then_some("input or output with a `component`")
            }
            _ => None,
        });
    Some((
        format!("it can write no {}", found.next()?),
        Whereabouts::Unknown,
    ))
}

fn in_sampling(editor: &Editor, inst: &Instruction) -> Option<&'static str> {
    let op = inst.op()?;
    let compares = compares_depth(op);
    let first = 2 + usize::from(compares || op == Op::ImageGather);
    let (&mask, values) = inst.operands().get(first..)?.split_first()?;
    let has = |bits| ImageOperands::from_bits_retain(mask).intersects(bits);
    let levels = usize::from(has(ImageOperands::BIAS | ImageOperands::LOD))
        + 2 * usize::from(has(ImageOperands::GRAD));
    if has(ImageOperands::OFFSET | ImageOperands::CONST_OFFSETS) {
        Some(
            "texture offset that is not one constant, as in `textureGatherOffset` or `textureGatherOffsets`",
        )
    } else if has(ImageOperands::MIN_LOD) {
        Some("clamp on a texture's level")
    } else if compares && !values.iter().take(levels).all(|&id| is_zero(editor, id)) {
        Some("depth comparison with a bias, a level or a gradient that is not zero")
    } else {
        None
    }
}

fn is_zero(editor: &Editor, value: Id) -> bool {
    editor.definition(value).is_some_and(|it| match it.op() {
        Some(Op::ConstantNull) => true,
        Some(Op::Constant) => it.operands().iter().all(|&word| word == 0),
        Some(Op::ConstantComposite) => it.operands().iter().all(|&part| is_zero(editor, part)),
        _ => false,
    })
}
