//! Phis and selections of handles, which Vulkan does not allow.

use spirv::Op;

use crate::opt::ir::views::{Access, Chain, Phi, Select};
use crate::opt::ir::{Block, Cursor, Form, Shader, Value, flag};
use crate::opt::passes::repair::reads_descriptor;

/// The most members of an aggregate of handles that is chosen member by member.
const MAX_MEMBERS: u32 = 1024;

/// Takes a step towards removing a phi or a selection that holds a handle. Says whether it did.
pub(super) fn resolve_choice(s: &mut Shader, block: Block, choice: Value) -> bool {
    let (ty, is_phi) = (s.ty(choice), s.is(choice, Op::Phi));
    let at = if is_phi {
        Cursor::after_phis(s, block)
    } else {
        Cursor::before(choice)
    };
    let same = if s.is_aggregate(ty) {
        let Some(count) = s.member_count(ty).filter(|&count| count <= MAX_MEMBERS) else {
            return false;
        };
        let parts: Vec<Value> = (0..count)
            .map(|index| choose_member(s, block, choice, index))
            .collect();
        at.insert(s, ty, Form::Construct(&parts))
    } else {
        let Some(load) = sole_descriptor(s, choice) else {
            return false;
        };
        load_again(s, at, load)
    };
    s.inherit(same, choice, flag::NON_UNIFORM);
    s.replace(choice, same);
    true
}

/// The same choice between one member of each aggregate, which is often no choice at all.
fn choose_member(s: &mut Shader, block: Block, choice: Value, index: u32) -> Value {
    let ty = s.member_type(s.ty(choice), index);
    let member = |s: &mut Shader, at: Cursor, composite: Value| {
        at.insert(
            s,
            ty,
            Form::Extract {
                composite,
                path: &[index],
            },
        )
    };
    if s.is(choice, Op::Phi) {
        let mut pairs: Vec<(Value, Block)> = Phi(choice).pairs(s).collect();
        pairs
            .iter_mut()
            .for_each(|(value, parent)| *value = member(s, Cursor::bottom(*parent), *value));
        return Cursor::top(s, block).insert(s, ty, Form::Phi(&pairs));
    }
    let (select, at) = (Select(choice), Cursor::before(choice));
    let (yes, no) = (member(s, at, select.yes(s)), member(s, at, select.no(s)));
    at.insert(
        s,
        ty,
        Form::Select {
            condition: select.condition(s),
            yes,
            no,
        },
    )
}

/// One of the loads that `choice` chooses between, if they all read the same descriptor.
fn sole_descriptor(s: &Shader, choice: Value) -> Option<Value> {
    let is_handle = |&value: &Value| {
        s.has(s.ty(value), flag::OPAQUE) && value != choice && !s.is(value, Op::Undef)
    };
    let mut loads = s.operands(choice).filter(is_handle);
    let first = loads.next()?;
    let path = descriptor_path(s, first)?;
    // An index dominates the choice only if it is used on every way there.
    let is_in_reach = path.iter().all(|&step| s.has(step, flag::GLOBAL))
        || !s.operands(choice).any(|value| s.is(value, Op::Undef));
    (is_in_reach && loads.all(|load| descriptor_path(s, load).as_ref() == Some(&path)))
        .then_some(first)
}

/// The variable and the indices that a handle is loaded from.
fn descriptor_path(s: &Shader, load: Value) -> Option<Vec<Value>> {
    let pointer = reads_descriptor(s, load).then(|| Access(load).pointer(s))?;
    Some(if s[pointer].is_chain() {
        s.operands(pointer).collect()
    } else {
        vec![pointer]
    })
}

fn load_again(s: &mut Shader, at: Cursor, load: Value) -> Value {
    let mut pointer = Access(load).pointer(s);
    if s[pointer].is_chain() {
        let indices: Vec<Value> = Chain(pointer).indices(s).values(s).collect();
        pointer = at.insert(
            s,
            s.ty(pointer),
            Form::Chain {
                base: Chain(pointer).base(s),
                indices: &indices,
            },
        );
        s.inherit(pointer, Access(load).pointer(s), flag::NON_UNIFORM);
    }
    let again = at.insert(s, s.ty(load), Form::Load { pointer });
    s.inherit(again, load, flag::NON_UNIFORM);
    again
}
