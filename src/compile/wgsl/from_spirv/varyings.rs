//! Splits the inputs and outputs that are matrices, arrays or blocks, since WGSL has only scalars and vectors there.
//!
//! The code gets a private copy of the variable. Each location becomes a variable of its own, which the entry point
//! reads as it starts or writes as it returns.

use std::collections::HashSet;

use spirv::{Decoration, ExecutionModel, Op, StorageClass};

use crate::compile::wgsl::queries::{all, pointee};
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

/// What one location holds.
#[derive(Clone)]
struct Piece {
    ty: Id,
    /// The indices that lead to it.
    path: Vec<u32>,
    /// The struct and the member that it is in, whose decorations it has too.
    member: Option<(Id, u32)>,
    /// Its location, if it is the first of a member that has one.
    location: Option<u32>,
}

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
        let pieces = pointee(editor, id).and_then(|ty| Some((ty, pieces_of(editor, ty)?)));
        let (Some(class), Some((ty, pieces))) =
            (class, pieces.filter(|it| !it.1[0].path.is_empty()))
        else {
            continue;
        };
        // Built-ins have none.
        let own = editor
            .decoration(id, Decoration::Location)
            .and_then(|it| it.first().copied());
        let Some(mut location) = own.or(pieces[0].location) else {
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
        for (number, piece) in pieces.iter().enumerate() {
            let own = editor.add_variable(class, piece.ty)?;
            location = piece.location.unwrap_or(location);
            editor.decorate(own, Decoration::Location, &[location])?;
            location = location.saturating_add(1);
            editor.set_name(own, &format!("{name}_{number}"))?;
            for qualifier in QUALIFIERS {
                let of_member = piece
                    .member
                    .and_then(|it| editor.member_decoration(it.0, it.1, qualifier));
                if let Some(operands) = of_member
                    .or(editor.decoration(id, qualifier))
                    .map(<[u32]>::to_vec)
                {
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
                        .with_type(piece.ty)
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
    let whole = vec![Piece {
        ty,
        path: Vec::new(),
        member: None,
        location: None,
    }];
    let parts = match (declared.op()?, declared.operands()) {
        (Op::TypeInt | Op::TypeFloat, &[..=32, ..]) => return Some(whole),
        (Op::TypeVector, &[scalar, _]) => return pieces_of(editor, scalar).and(Some(whole)),
        (Op::TypeMatrix, &[column, count]) => vec![column; count as usize],
        (Op::TypeArray, &[element, length]) => {
            let length = editor
                .definition(length)
                .filter(|it| it.op() == Some(Op::Constant))?;
            vec![element; (length.operands()[0] as usize).min(MAX_LOCATIONS + 1)]
        }
        (Op::TypeStruct, members) => members.to_vec(),
        _ => return None,
    };
    let mut pieces = Vec::new();
    for (index, part) in (0..).zip(parts) {
        let location = editor.member_decoration(ty, index, Decoration::Location);
        let mut location = location.and_then(|it| it.first().copied());
        for mut piece in pieces_of(editor, part)? {
            piece.path.insert(0, index);
            piece.location = location.take().or(piece.location);
            if declared.op() == Some(Op::TypeStruct) {
                piece.member = Some((ty, index));
            }
            pieces.push(piece);
        }
        if pieces.len() > MAX_LOCATIONS {
            return None;
        }
    }
    (!pieces.is_empty()).then_some(pieces)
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

fn point_into(
    editor: &mut Editor,
    before: Place,
    copy: Id,
    Piece { ty, path, .. }: &Piece,
) -> Result<Id> {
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
