//! Finds the code in which two modules differ, by lining their instructions up.

use spirv::Op;

use super::align::align;
use crate::interp::{mix, tag};
use crate::module::{Id, Inst, Module};

/// A change is an edit, and no rewrite, if it leaves all but this many instructions or all but a third.
const SMALL_EDIT: usize = 60;

/// For each instruction of each module, whether it is `CHANGED` or `REWIRED`.
pub(super) struct Changes {
    pub tags: [Vec<u16>; 2],
    /// Whether the changes are few enough that each can be followed to an output.
    pub is_edit: bool,
}

impl Changes {
    pub fn between(modules: [&Module; 2]) -> Self {
        let sides = modules.map(Listing::new);
        let mut tags = modules.map(|module| vec![0; module.insts.len()]);
        for (tags, side) in tags.iter_mut().zip(&sides) {
            side.places
                .iter()
                .for_each(|&place| tags[place] = tag::CHANGED);
        }
        let pairs: Vec<[usize; 2]> = align(&sides[0].shapes, &sides[1].shapes)
            .into_iter()
            .map(|(old, new)| [sides[0].places[old], sides[1].places[new]])
            .collect();
        let mut partners = Partners(modules.map(|module| vec![0; module.bound() as usize]));
        for &[old, new] in &pairs {
            partners.join([modules[0].insts[old].id, modules[1].insts[new].id]);
        }
        for &places in &pairs {
            let [old, new] =
                [0, 1].map(|at| sides[at].local_operands(&modules[at].insts[places[at]]));
            let mut is_wired_alike = true;
            for (old, new) in old.zip(new) {
                // Variables are declared in any order, so they are paired by their first use.
                let is_variable = |at: usize, id| {
                    modules[at]
                        .def(id)
                        .is_some_and(|def| def.op == Op::Variable)
                };
                if is_variable(0, old)
                    && is_variable(1, new)
                    && partners.0[0][old as usize] == 0
                    && partners.0[1][new as usize] == 0
                {
                    partners.join([old, new]);
                }
                is_wired_alike &= partners.0[0][old as usize] == new;
            }
            for at in 0..2 {
                tags[at][places[at]] = if is_wired_alike { 0 } else { tag::REWIRED };
            }
        }
        let longest = sides[0].places.len().max(sides[1].places.len());
        Self {
            tags,
            is_edit: longest - pairs.len() <= SMALL_EDIT.max(longest / 3),
        }
    }

    /// For modules that have no instruction in common that could be told by its looks.
    pub fn unknown(modules: [&Module; 2]) -> Self {
        Self {
            tags: modules.map(|module| vec![0; module.insts.len()]),
            is_edit: false,
        }
    }

    /// Adds the results that a proof could not match.
    pub fn add(&mut self, side: usize, module: &Module, unmatched: &[Id]) {
        for &id in unmatched {
            if module.def(id).is_some_and(|def| def.ty != 0) {
                let tags = &mut self.tags[side][module.defs[id as usize] as usize];
                *tags |= if self.is_edit && *tags != tag::CHANGED {
                    tag::REWIRED
                } else {
                    tag::CHANGED
                };
            }
        }
    }
}

/// For each id of each module, the other module's that takes its place, or zero.
struct Partners([Vec<Id>; 2]);

impl Partners {
    fn join(&mut self, [old, new]: [Id; 2]) {
        if old != 0 && new != 0 {
            (self.0[0][old as usize], self.0[1][new as usize]) = (new, old);
        }
    }
}

/// The instructions of a module's functions, each with a hash of all but the local ids that it names.
struct Listing<'m> {
    module: &'m Module,
    /// For a declaration, a hash of all of it. For a local variable, of its type and initializer.
    hashes: Vec<u64>,
    places: Vec<usize>,
    shapes: Vec<u64>,
}

impl<'m> Listing<'m> {
    fn new(module: &'m Module) -> Self {
        let mut listing = Self {
            module,
            hashes: vec![0; module.bound() as usize],
            places: Vec::new(),
            shapes: Vec::new(),
        };
        let globals = module.globals().len();
        for (place, inst) in module.insts.iter().enumerate() {
            if place < globals || inst.op == Op::Variable {
                listing.hashes[inst.id as usize] =
                    if inst.id == 0 { 0 } else { listing.shape(inst) };
            } else if !is_debug(module, inst) {
                listing.places.push(place);
                listing.shapes.push(listing.shape(inst));
            }
        }
        listing
    }

    fn shape(&self, inst: &Inst) -> u64 {
        let info = self.module.info();
        let mut hash = mix(inst.opcode as u64, self.hashes[inst.ty as usize]);
        for (at, &word) in self.module.operands(inst).iter().enumerate() {
            let is_id = inst.ids.has(at);
            hash = mix(
                hash,
                if is_id {
                    self.hashes.get(word as usize).copied().unwrap_or(0)
                } else {
                    word as u64
                },
            );
        }
        let decorated = info.decorated(inst.id);
        let members = if inst.op == Op::TypeStruct {
            inst.len as usize
        } else {
            0
        };
        let members = (0..members).map(|member| info.member_decorated(decorated, member));
        for decorated in members.chain([decorated]) {
            let each = info.all_of(decorated).map(|it| {
                it.parameters
                    .iter()
                    .fold(mix(it.number as u64, 1), |sum, &word| mix(sum, word as u64))
            });
            hash = mix(hash, each.fold(0, u64::wrapping_add));
        }
        hash
    }

    /// The operands that name a function or something inside one, and zero for each other operand.
    fn local_operands(&self, inst: &'m Inst) -> impl Iterator<Item = Id> + use<'m> {
        let (module, globals) = (self.module, self.module.globals().len() as u32);
        let is_local =
            move |id: Id| module.def(id).is_some() && module.defs[id as usize] >= globals;
        let operands = module.operands(inst).iter().enumerate();
        operands.map(move |(at, &id)| {
            if inst.ids.has(at) && is_local(id) {
                id
            } else {
                0
            }
        })
    }
}

fn is_debug(module: &Module, inst: &Inst) -> bool {
    match inst.op {
        Op::Line | Op::NoLine => true,
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR => module
            .ext_set(module.operands(inst)[0])
            .is_some_and(|set| set.is_debug_info()),
        _ => false,
    }
}
