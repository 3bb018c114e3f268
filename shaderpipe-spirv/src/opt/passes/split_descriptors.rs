//! Gives each element of an array of descriptors, and each member of a struct of them, a variable and a binding of
//! its own. They are numbered on from the old binding, and only those in use are made.

use std::collections::BTreeMap;

use spirv::{Decoration, Op, StorageClass};

use super::{Context, Pass};
use crate::error::{Error, ErrorKind, Result};
use crate::opt::ir::views::{Access, Chain};
use crate::opt::ir::{Cursor, Form, Shader, Type, Value};

/// The most members of an aggregate of descriptors that is loaded whole.
const MAX_LOADED: u32 = 1024;

/// The new variables of each old one, by member.
type Pieces = BTreeMap<Value, BTreeMap<u32, Value>>;

pub(super) fn run(cx: &mut Context) -> Result<()> {
    let (arrays, structs, s) = (
        cx.runs(Pass::SplitDescriptorArrays),
        cx.runs(Pass::SplitDescriptorStructs),
        &mut cx.s,
    );
    loop {
        let is_split = |&id: &Value| {
            s.is(id, Op::Variable)
                && matches!(
                    s.class_of(id),
                    StorageClass::UniformConstant
                        | StorageClass::Uniform
                        | StorageClass::StorageBuffer
                )
                && s.decoration(id, Decoration::Binding).is_some()
                && holds_descriptors(s, s.pointee(id))
                && if s.is_array(s.pointee(id)) {
                    arrays
                } else {
                    structs
                }
        };
        let mut pieces: Pieces = s
            .globals
            .iter()
            .filter(is_split)
            .map(|variable| (variable, BTreeMap::new()))
            .collect();
        if pieces.is_empty() {
            return Ok(());
        }
        let mut outcome = Ok(());
        for function in s.functions() {
            s.for_each_inst(function, |s, inst| {
                let used = s
                    .operands(inst)
                    .find(|operand| pieces.contains_key(operand));
                if let Some(variable) = used.filter(|_| outcome.is_ok() && !s[inst].is_debug()) {
                    outcome = rewrite_use(s, &mut pieces, variable, inst)
                        .ok_or_else(|| refusal(s, variable));
                }
            });
        }
        outcome?;
        for (variable, members) in pieces {
            s.replace_in_interfaces(variable, &members.into_values().collect::<Vec<_>>());
            s.remove(variable);
        }
    }
}

/// Whether `ty` is an array of known length, or a struct that is no buffer.
fn holds_descriptors(s: &Shader, ty: Type) -> bool {
    let is_buffer = [Decoration::Block, Decoration::BufferBlock]
        .iter()
        .any(|&decoration| s.decoration(ty, decoration).is_some());
    s.is_aggregate(ty) && s.member_count(ty).is_some() && !is_buffer
}

/// How many bindings the first `count` members of `ty` take.
fn bindings_before(s: &Shader, ty: Type, count: u32) -> Option<u32> {
    let of = |ty: Type| {
        if holds_descriptors(s, ty) {
            bindings_before(s, ty, s.member_count(ty)?)
        } else {
            Some(1)
        }
    };
    match s.is_array(ty) {
        true => of(s.member_type(ty, 0))?.checked_mul(count),
        false => (0..count).try_fold(0u32, |sum, index| {
            sum.checked_add(of(s.member_type(ty, index))?)
        }),
    }
}

fn rewrite_use(s: &mut Shader, pieces: &mut Pieces, variable: Value, inst: Value) -> Option<()> {
    let count = s.member_count(s.pointee(variable))?;
    if s[inst].is_chain() {
        let mut indices = Chain(inst).indices(s);
        let index = s
            .index_value(s.get(indices.next()?))
            .filter(|&index| index < count)?;
        let piece = piece(s, pieces, variable, index)?;
        if indices.is_empty() {
            s.replace(inst, piece)
        } else {
            Chain(inst).skip_index(s, piece)
        }
    } else if s.is(inst, Op::Load) && !Access(inst).has_memory_operands(s) && count <= MAX_LOADED {
        let mut load = |index: u32| {
            let pointer = piece(s, pieces, variable, index)?;
            Some(Cursor::before(inst).insert(s, s.pointee(pointer), Form::Load { pointer }))
        };
        let parts: Vec<Value> = (0..count).map(&mut load).collect::<Option<_>>()?;
        s.rewrite(inst, Form::Construct(&parts));
    } else {
        return None;
    }
    Some(())
}

fn piece(s: &mut Shader, pieces: &mut Pieces, variable: Value, index: u32) -> Option<Value> {
    if let Some(&piece) = pieces[&variable].get(&index) {
        return Some(piece);
    }
    let ty = s.pointee(variable);
    let binding = s.decoration(variable, Decoration::Binding)?[0]
        .checked_add(bindings_before(s, ty, index)?)?;
    let piece = s.make_global_like(variable, s.member_type(ty, index));
    s.redecorate(piece, Decoration::Binding, &[binding]);
    if let Some(name) = s.name(variable) {
        let member = s
            .member_name(ty, index)
            .unwrap_or_else(|| index.to_string());
        s.set_name(
            piece,
            &if s.is_array(ty) {
                format!("{name}[{index}]")
            } else {
                format!("{name}.{member}")
            },
        );
    }
    pieces.get_mut(&variable)?.insert(index, piece);
    Some(piece)
}

fn refusal(s: &Shader, variable: Value) -> Error {
    let binding = s
        .decoration(variable, Decoration::Binding)
        .map_or(0, |words| words[0]);
    let name = s
        .name(variable)
        .map_or_else(String::new, |name| format!(" `{name}`"));
    let message = format!(
        "the descriptors{name} at binding {binding} cannot be split: each use must pick one by a constant index in range; inline and unroll first, as -O does"
    );
    Error::new(ErrorKind::Settings, message)
}
