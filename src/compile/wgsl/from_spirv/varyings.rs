//! Splits the inputs and outputs that are matrices or arrays, since WGSL has only scalars and vectors there.
//!
//! The code gets a private copy of the variable. Each location becomes a variable of its own, which the entry point
//! reads as it starts or writes as it returns.

use std::collections::HashSet;

use spirv::{Decoration, ExecutionModel, Op, StorageClass};

use crate::compile::wgsl::repair::{all, pointee};
use crate::edit::{Constant, Editor, Id, Instruction, Place, Type};
use crate::error::Result;

/// More than any device has. A larger variable is left for naga to refuse.
const MAX_LOCATIONS: usize = 128;
const QUALIFIERS: [Decoration; 6] = [
    Decoration::Flat,
    Decoration::NoPerspective,
    Decoration::Centroid,
    Decoration::Sample,
    Decoration::Component,
    Decoration::Invariant,
];

/// What one location holds: its type, and the indices that lead to it.
type Piece = (Id, Vec<u32>);

pub(super) fn split(editor: &mut Editor) -> Result<()> {
    let entries = editor.entry_points();
    // In the other stages, an array may be over the vertices.
    if !entries
        .iter()
        .all(|it| matches!(it.model, ExecutionModel::Vertex | ExecutionModel::Fragment))
    {
        return Ok(());
    }
    for (place, variable) in all(editor, &[Op::Variable]) {
        let (id, class) = (variable.result().unwrap_or(0), variable.operands()[0]);
        let class = [StorageClass::Input, StorageClass::Output]
            .into_iter()
            .find(|&it| it as u32 == class);
        let (Some(class), Some(&[location]), Some(ty)) = (
            class,
            editor.decoration(id, Decoration::Location),
            pointee(editor, id),
        ) else {
            continue;
        };
        let Some(pieces) = pieces_of(editor, ty).filter(|pieces| !pieces[0].1.is_empty()) else {
            continue;
        };
        let (copy, name) = (
            make_private(editor, id, ty)?,
            editor.name(id).unwrap_or_default(),
        );
        let mut ends = Vec::new();
        for entry in entries.iter().filter(|entry| entry.interface.contains(&id)) {
            let returns = editor
                .body(entry.function)?
                .filter(|it| it.1.op() == Some(Op::Return));
            match class {
                StorageClass::Input => ends.push(editor.start_of(entry.function)?),
                _ => ends.extend(returns.map(|it| it.0)),
            }
        }
        for (piece, number) in pieces.iter().zip(0..) {
            let own = editor.add_variable(class, piece.0)?;
            editor.decorate(
                own,
                Decoration::Location,
                &[location.saturating_add(number)],
            )?;
            editor.set_name(own, &format!("{name}_{number}"))?;
            for qualifier in QUALIFIERS {
                if let Some(operands) = editor.decoration(id, qualifier).map(<[u32]>::to_vec) {
                    editor.decorate(own, qualifier, &operands)?;
                }
            }
            for &end in &ends {
                let part = point_into(editor, end, copy, piece)?;
                let (from, to) = if class == StorageClass::Input {
                    (own, part)
                } else {
                    (part, own)
                };
                let value = editor.new_id();
                editor.insert_before(
                    end,
                    Instruction::new(Op::Load, [from])
                        .with_type(piece.0)
                        .with_result(value),
                )?;
                editor.insert_before(end, Instruction::new(Op::Store, [to, value]))?;
            }
        }
        editor.remove(place)?;
    }
    Ok(())
}

/// None for a type that does not come to one scalar or vector for each location.
fn pieces_of(editor: &Editor, ty: Id) -> Option<Vec<Piece>> {
    let declared = editor.definition(ty)?;
    let (inner, count) = match (declared.op()?, declared.operands()) {
        (Op::TypeInt | Op::TypeFloat, &[..=32, ..]) => return Some(vec![(ty, Vec::new())]),
        (Op::TypeVector, &[scalar, _]) => {
            return pieces_of(editor, scalar).map(|_| vec![(ty, Vec::new())]);
        }
        (Op::TypeMatrix, &[column, count]) => (column, count),
        (Op::TypeArray, &[element, length]) => {
            let length = editor
                .definition(length)
                .filter(|it| it.op() == Some(Op::Constant))?;
            (element, length.operands()[0])
        }
        _ => return None,
    };
    let (inner, mut pieces) = (pieces_of(editor, inner)?, Vec::new());
    if !(1..=MAX_LOCATIONS / inner.len()).contains(&(count as usize)) {
        return None;
    }
    for index in 0..count {
        pieces.extend(
            inner
                .iter()
                .map(|(ty, path)| (*ty, [&[index], &path[..]].concat())),
        );
    }
    Some(pieces)
}

/// Has the code use a new private variable in place of this one.
fn make_private(editor: &mut Editor, variable: Id, ty: Id) -> Result<Id> {
    let (copy, mut pointers) = (
        editor.add_variable(StorageClass::Private, ty)?,
        HashSet::from([variable]),
    );
    let derives = [Op::AccessChain, Op::InBoundsAccessChain, Op::CopyObject];
    for (place, mut user) in all(editor, &[&derives[..], &[Op::Load, Op::Store]].concat()) {
        if !pointers.contains(&user.operands()[0]) {
            continue;
        }
        if user.operands()[0] == variable {
            user.operands_mut()[0] = copy;
        }
        if let Some(result) = user.result().filter(|_| user.op() != Some(Op::Load)) {
            let held = pointee(editor, result).unwrap_or(ty);
            user = user.with_type(editor.declare(Type::Pointer(StorageClass::Private, held))?);
            pointers.insert(result);
        }
        editor.replace(place, user)?;
    }
    Ok(copy)
}

fn point_into(editor: &mut Editor, before: Place, copy: Id, (ty, path): &Piece) -> Result<Id> {
    let mut operands = vec![copy];
    for &index in path {
        operands.push(editor.constant(Constant::U32(index))?);
    }
    let (pointer, id) = (
        editor.declare(Type::Pointer(StorageClass::Private, *ty))?,
        editor.new_id(),
    );
    let chain = Instruction::new(Op::AccessChain, operands)
        .with_type(pointer)
        .with_result(id);
    editor.insert_before(before, chain).map(|_| id)
}
