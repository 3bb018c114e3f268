//! What an instruction promises beyond its value: precision, coherence, aliasing and a descriptor's uniformity. No run
//! shows these, so they are compared between the terms and accesses that two traces have in common.

use std::collections::{HashMap, HashSet};

use spirv::{Decoration, MemoryAccess, Op, StorageClass};

use crate::interp::{Kind, Target, Touch, Trace, mix, tag};
use crate::module::{Id, Inst, Module, holds, kind};

/// How far to follow a pointer or a descriptor back to its variable.
const MAX_CHAIN: usize = 16;
const ACCESS_QUALIFIERS: u16 =
    tag::NON_UNIFORM | tag::COHERENT | tag::VOLATILE | tag::ALIASED | tag::ATOMIC;

/// Adds each instruction's qualifiers to its tags.
pub(super) fn add_tags(module: &Module, tags: &mut [u16]) {
    let (info, globals) = (module.info(), module.globals().len());
    for (inst, tags) in module.insts.iter().zip(tags).skip(globals) {
        let mut own = access_tags(module, inst);
        if inst.ty != 0 && info.decorated(inst.id).marks != 0 {
            let only_moves = matches!(
                inst.op,
                Op::Variable
                    | Op::Phi
                    | Op::Select
                    | Op::FunctionCall
                    | Op::CompositeConstruct
                    | Op::CompositeInsert
                    | Op::VectorShuffle
            );
            if info.has(inst.id, Decoration::RelaxedPrecision)
                && !only_moves
                && info.ty(inst.ty).is(kind::NUMBERS | kind::MATRIX)
            {
                own |= tag::RELAXED;
            }
            if info.has(inst.id, Decoration::NoContraction) {
                own |= tag::NO_CONTRACTION;
            }
        }
        *tags |= own;
    }
}

fn access_tags(module: &Module, inst: &Inst) -> u16 {
    let operands = module.operands(inst);
    let memory_operands = |at: usize| {
        let mask = MemoryAccess::from_bits_truncate(operands.get(at).copied().unwrap_or(0));
        let is_coherent = mask
            .intersects(MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE);
        (is_coherent as u16 * tag::COHERENT)
            | (mask.contains(MemoryAccess::VOLATILE) as u16 * tag::VOLATILE)
    };
    let own = match inst.op {
        Op::Load => memory_operands(1),
        Op::Store => memory_operands(2),
        op if updates_atomically(op) => tag::ATOMIC,
        _ => 0,
    };
    let Some(path) = Path::of_access(module, inst) else {
        return own;
    };
    let uniformity = match path.descriptor_index {
        Some(index) if module.info().constant(index).is_none() => {
            if path.is_non_uniform {
                tag::NON_UNIFORM
            } else {
                tag::UNIFORM
            }
        }
        _ => 0,
    };
    let is_aliased = module.info().has(path.variable, Decoration::Aliased);
    own | uniformity | (is_aliased as u16 * tag::ALIASED)
}

fn updates_atomically(op: Op) -> bool {
    (Op::AtomicExchange as u32..=Op::AtomicXor as u32).contains(&(op as u32))
        || matches!(
            op,
            Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT
        )
}

/// How a pointer or a descriptor comes from a resource variable.
pub(crate) struct Path {
    pub variable: Id,
    /// What chooses the element, if the variable is an array of descriptors.
    pub descriptor_index: Option<Id>,
    /// Compilers differ in which id on the way they mark, so any one will do.
    pub is_non_uniform: bool,
}

impl Path {
    /// The way to what `inst` reads, writes or queries. Loading a descriptor is no access yet.
    pub fn of_access(module: &Module, inst: &Inst) -> Option<Self> {
        let is_access = match inst.op {
            Op::Load => !module
                .info()
                .ty(inst.ty)
                .holds(holds::TEXTURE | holds::ACCELERATION_STRUCTURE),
            Op::Store | Op::AtomicLoad | Op::AtomicStore => true,
            Op::Image => false,
            op => {
                updates_atomically(op)
                    || (Op::ImageSampleImplicitLod as u32..=Op::ImageQuerySamples as u32)
                        .contains(&(op as u32))
            }
        };
        Self::to(
            module,
            *module.operands(inst).first().filter(|_| is_access)?,
        )
    }

    /// Nothing for any other variable, or if the way leads through a call or a phi.
    fn to(module: &Module, mut id: Id) -> Option<Self> {
        let info = module.info();
        let (mut first_index, mut is_non_uniform) = (None, false);
        for _ in 0..MAX_CHAIN {
            let inst = module.def(id)?;
            let operands = module.operands(inst);
            is_non_uniform |= info.has(id, Decoration::NonUniform);
            match inst.op {
                Op::Variable => {
                    use StorageClass::{StorageBuffer, Uniform, UniformConstant};
                    let pointer = info.ty(inst.ty);
                    matches!(pointer.class()?, Uniform | UniformConstant | StorageBuffer)
                        .then_some(())?;
                    let descriptor_index =
                        first_index.filter(|_| info.element(pointer).is(kind::ARRAYS));
                    is_non_uniform |=
                        descriptor_index.is_some_and(|index| is_marked(module, index));
                    return Some(Self {
                        variable: id,
                        descriptor_index,
                        is_non_uniform,
                    });
                }
                Op::AccessChain | Op::InBoundsAccessChain => {
                    first_index = operands.get(1).copied().or(first_index)
                }
                Op::Load if info.ty(inst.ty).is(kind::POINTER) => return None,
                Op::Load
                | Op::CopyObject
                | Op::SampledImage
                | Op::Image
                | Op::ImageTexelPointer => {}
                _ => return None,
            }
            id = *operands.first()?;
        }
        None
    }
}

/// Whether an index is `NonUniform`, or comes by a conversion or a sum from one that is.
fn is_marked(module: &Module, index: Id) -> bool {
    let is_marked = |&id: &Id| module.info().has(id, Decoration::NonUniform);
    let passes_on = |inst: &&Inst| {
        matches!(
            inst.op,
            Op::Bitcast | Op::CopyObject | Op::IAdd | Op::UConvert | Op::SConvert
        )
    };
    is_marked(&index)
        || module
            .def(index)
            .filter(passes_on)
            .is_some_and(|inst| module.operands(inst).iter().any(is_marked))
}

/// A promise that the old module's trace keeps and the new one's does not.
#[derive(Clone, Copy, Debug)]
pub(super) struct Breach {
    /// The new module's instruction.
    pub origin: u32,
    /// What it accesses, if anything.
    pub address: Option<u64>,
    /// What holds in the old module and in the new.
    pub sides: [&'static str; 2],
}

/// `live` says which terms of each trace reach an output.
pub(super) fn first_breach(traces: [&Trace; 2], live: [&[bool]; 2]) -> Option<Breach> {
    if traces[0].is_cut {
        return None;
    }
    in_terms(traces, live)
        .or_else(|| in_accesses(traces))
        .or_else(|| in_descriptors(traces))
}

/// The tags that any of some twins has, and that all have.
type Shared = (u16, u16);

fn share<K: std::hash::Hash + Eq>(items: impl Iterator<Item = (K, u16)>) -> HashMap<K, Shared> {
    let mut shared = HashMap::new();
    for (key, tags) in items {
        let (any, all) = shared.entry(key).or_insert((0, !0));
        (*any, *all) = (*any | tags, *all & tags);
    }
    shared
}

/// The targets to which `trace` gave an undefined value, of those that its run keeps no record of.
pub(super) fn undefined_targets(trace: &Trace) -> HashSet<Target> {
    let sinks = trace.sinks.iter().filter(|sink| {
        matches!(sink.target, Target::Operand(_) | Target::Shared)
            && trace.term(sink.value).value.is_none()
    });
    sinks.map(|sink| sink.target).collect()
}

/// For each term, a hash in which a selection is the arm that it took, if the other arm is undefined or the same. The
/// other module then need not have the selection.
fn hashes_as_chosen(trace: &Trace) -> Vec<u64> {
    let mut hashes: Vec<u64> = Vec::with_capacity(trace.terms.len());
    for term in &trace.terms {
        let of = |arg: usize| hashes[term.args[arg] as usize];
        hashes.push(match (term.kind, trace.term(term.args[0]).value) {
            _ if !term.has(tag::VARIABLE) => term.hash,
            (Kind::Select, Some(holds))
                if of(1) == of(2)
                    || trace
                        .term(term.args[1 + (holds != 0) as usize])
                        .value
                        .is_none() =>
            {
                of(if holds != 0 { 1 } else { 2 })
            }
            (Kind::Copy, _) => of(0),
            (Kind::Apply(function, _), _) => {
                (0..3).fold(function as usize as u64, |hash, arg| mix(hash, of(arg)))
            }
            _ => term.hash,
        });
    }
    hashes
}

fn in_terms([old, new]: [&Trace; 2], live: [&[bool]; 2]) -> Option<Breach> {
    let has = |trace: &Trace, tags| trace.terms.iter().any(|term| term.has(tags));
    if !has(new, tag::RELAXED) && !has(old, tag::NO_CONTRACTION) {
        return None;
    }
    let relaxed = share(old.terms.iter().map(|term| (term.hash, term.tags)));
    let computed = old
        .terms
        .iter()
        .zip(live[0])
        .filter(|(term, live)| **live && matches!(term.kind, Kind::Apply(..)));
    let precise = share(computed.map(|(term, _)| (term.hash, term.tags)));
    let old_choices = old.terms.iter().zip(hashes_as_chosen(old));
    let relaxed_choices: HashSet<u64> = old_choices
        .filter_map(|(term, hash)| term.has(tag::RELAXED).then_some(hash))
        .collect();
    let mut wanted = (new.terms.iter().zip(hashes_as_chosen(new)))
        .zip(live[1])
        .filter(|((term, _), live)| **live && term.has(tag::VARIABLE));
    wanted.find_map(|((term, choice), _)| {
        let was_full = !relaxed_choices.contains(&choice)
            && relaxed
                .get(&term.hash)
                .is_some_and(|twins| twins.0 & tag::RELAXED == 0);
        let was_precise = precise
            .get(&term.hash)
            .is_some_and(|twins| twins.1 & tag::NO_CONTRACTION != 0);
        let sides = if was_full && term.has(tag::RELAXED) {
            ["of full precision", "RelaxedPrecision"]
        } else if was_precise
            && !term.has(tag::NO_CONTRACTION)
            && matches!(term.kind, Kind::Apply(..))
        {
            ["NoContraction", "free to be fused"]
        } else {
            return None;
        };
        Some(Breach {
            origin: term.origin,
            address: None,
            sides,
        })
    })
}

fn in_accesses([old, new]: [&Trace; 2]) -> Option<Breach> {
    let is_marked = |touch: &Touch| touch.tags & ACCESS_QUALIFIERS != 0;
    old.touches.iter().find(|touch| is_marked(touch))?;
    let twins = share(
        old.touches
            .iter()
            .map(|touch| ((touch.address, touch.is_write), touch.tags)),
    );
    let orders = share(
        old.touches
            .iter()
            .filter(|touch| !touch.is_write)
            .map(|touch| ((touch.address, touch.after), 0)),
    );
    new.touches.iter().find_map(|touch| {
        let kept = twins.get(&(touch.address, touch.is_write))?.1;
        let (lost, has) = (kept & !touch.tags, |tags| touch.tags & tags != 0);
        let sides = if lost & tag::NON_UNIFORM != 0 && has(tag::UNIFORM) && has(tag::VARYING) {
            ["NonUniform", "not marked NonUniform"]
        } else if lost & tag::VOLATILE != 0 {
            ["volatile", "not volatile"]
        } else if lost & tag::COHERENT != 0 && !has(tag::ATOMIC) {
            ["coherent", "not coherent"]
        } else if lost & tag::ATOMIC != 0 && !has(tag::BY_WORKGROUP) {
            ["atomic", "a plain store that other workgroups race with"]
        } else if kept & touch.tags & tag::ALIASED != 0
            && !touch.is_write
            && !orders.contains_key(&(touch.address, touch.after))
        {
            [
                "on one side of a store that may alias it",
                "on the other side",
            ]
        } else {
            return None;
        };
        Some(Breach {
            origin: touch.origin,
            address: Some(touch.address),
            sides,
        })
    })
}

fn in_descriptors([old, new]: [&Trace; 2]) -> Option<Breach> {
    let is_new = |found: &&(u64, u32)| {
        old.scattered
            .iter()
            .all(|known| known.0 >> 48 != found.0 >> 48)
    };
    let &(address, origin) = new.scattered.iter().find(is_new)?;
    let sides = [
        "dynamically uniform or NonUniform",
        "different between invocations without NonUniform",
    ];
    Some(Breach {
        origin,
        address: Some(address),
        sides,
    })
}
