//! Compares what an entry point declares to the pipeline around it: execution modes, and the qualifiers of its inputs,
//! outputs and resources.

use std::collections::BTreeMap;

use spirv::{
    BuiltIn, Decoration as Dec, Dim, ExecutionMode as Mode, ExecutionModel, ImageFormat, Op,
    StorageClass as Class,
};

use crate::module::{Decorated, EntryPoint, Id, Module, Type, kind};

/// A mode or a qualifier that differs.
pub(super) struct Mismatch {
    pub subject: String,
    pub sides: [String; 2],
    /// Whether it changes what this stage does. If not, it may still matter to the next one.
    pub is_certain: bool,
}

/// Which changes to a qualifier are a difference.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rule {
    Any,
    Loss,
    Gain,
    /// Any, though only a fragment shader's inputs are interpolated.
    Interpolation,
}

const QUALIFIERS: [(Dec, Rule); 19] = [
    (Dec::Flat, Rule::Interpolation),
    (Dec::NoPerspective, Rule::Interpolation),
    (Dec::Centroid, Rule::Interpolation),
    (Dec::Sample, Rule::Interpolation),
    (Dec::PerVertexKHR, Rule::Any),
    (Dec::PerPrimitiveEXT, Rule::Any),
    (Dec::PerViewNV, Rule::Any),
    (Dec::Stream, Rule::Any),
    (Dec::XfbBuffer, Rule::Any),
    (Dec::XfbStride, Rule::Any),
    (Dec::Offset, Rule::Any),
    (Dec::InputAttachmentIndex, Rule::Any),
    (Dec::PassthroughNV, Rule::Any),
    (Dec::ViewportRelativeNV, Rule::Any),
    (Dec::Invariant, Rule::Loss),
    (Dec::Coherent, Rule::Loss),
    (Dec::Volatile, Rule::Loss),
    (Dec::Aliased, Rule::Loss),
    (Dec::RelaxedPrecision, Rule::Gain),
];

/// The certain mismatches come first.
pub(super) fn mismatches(modules: [&Module; 2], entries: [&EntryPoint; 2]) -> Vec<Mismatch> {
    let mut found = Vec::new();
    let [old, new] = [0, 1].map(|at| modes(modules[at], entries[at]));
    if old != new {
        let only = |own: &[String], other: &[String]| {
            let modes: Vec<_> = own
                .iter()
                .filter(|mode| !other.contains(mode))
                .cloned()
                .collect();
            if modes.is_empty() {
                "absent".into()
            } else {
                modes.join(", ")
            }
        };
        found.push(Mismatch {
            subject: "an execution mode".into(),
            sides: [only(&old, &new), only(&new, &old)],
            is_certain: true,
        });
    }
    let [old, new] = [0, 1].map(|at| slots(modules[at], entries[at]));
    for (key, old) in &old {
        let Some(new) = new.get(key) else { continue };
        let is_interpolated = entries[0].model == ExecutionModel::Fragment
            && matches!(key, Key::Stage { is_input: true, .. });
        let between = |old: &Slot, new: &Slot| slot_mismatches(key, [old, new], is_interpolated);
        // Several variables may share a binding, so each is held to the one that it is most like. One that is no
        // longer used has no partner.
        let by_new = new
            .lacking_in(old)
            .map(|new| closest(old.kinds.iter().map(|old| between(old, new))));
        let by_old = old.lacking_in(new).filter(|_| new.count >= old.count);
        let by_old = by_old.map(|old| closest(new.kinds.iter().map(|new| between(old, new))));
        found.extend(
            by_new
                .chain(by_old)
                .find(|it| !it.is_empty())
                .unwrap_or_default(),
        );
    }
    found.sort_by_key(|mismatch| !mismatch.is_certain);
    found
}

fn closest(candidates: impl Iterator<Item = Vec<Mismatch>>) -> Vec<Mismatch> {
    candidates.min_by_key(Vec::len).unwrap_or_default()
}

fn slot_mismatches(key: &Key, [old, new]: [&Slot; 2], is_interpolated: bool) -> Vec<Mismatch> {
    let mut found = Vec::new();
    let mut differ = |what: &str, sides, is_certain| {
        found.push(Mismatch {
            subject: format!("the {what} of {}", key.name(&old.name)),
            sides,
            is_certain,
        });
    };
    for (at, &(decoration, rule)) in QUALIFIERS.iter().enumerate() {
        let values = [old.qualifiers[at], new.qualifiers[at]];
        let differs = match rule {
            Rule::Any | Rule::Interpolation => values[0] != values[1],
            Rule::Loss => values[0].is_some() && values[1].is_none(),
            Rule::Gain => values[0].is_none() && values[1].is_some(),
        };
        if differs {
            let sides = values.map(|value| match value {
                None => format!("not {decoration:?}"),
                Some(0) => format!("{decoration:?}"),
                Some(value) => format!("{decoration:?} {value}"),
            });
            differ(
                "qualifier",
                sides,
                rule != Rule::Interpolation || is_interpolated,
            );
        }
    }
    if let (Some(was), Some(is)) = (old.image, new.image) {
        // An image without a format takes any, so it does all that one with a format does.
        let format = if is.format == ImageFormat::Unknown {
            was.format
        } else {
            is.format
        };
        if was != (Image { format, ..is }) {
            differ("type", [was.name(), is.name()], true);
        }
    }
    found
}

/// The modes that no run shows, in words.
fn modes(module: &Module, entry: &EntryPoint) -> Vec<String> {
    let mut modes = Vec::new();
    for inst in module
        .globals()
        .iter()
        .filter(|inst| matches!(inst.op, Op::ExecutionMode | Op::ExecutionModeId))
    {
        let operands = module.operands(inst);
        let mode = Mode::from_u32(operands[1]);
        let is_run = matches!(
            mode,
            Some(Mode::LocalSize | Mode::LocalSizeId | Mode::Invocations | Mode::DepthReplacing)
        );
        if operands[0] != entry.function
            || is_run
            || matches!(mode, Some(Mode::LocalSizeHint | Mode::LocalSizeHintId))
        {
            continue;
        }
        let mut text = mode.map_or(format!("mode {}", operands[1]), |mode| format!("{mode:?}"));
        for &word in &operands[2..] {
            let info = module.info();
            let value = match inst.op {
                Op::ExecutionModeId => info
                    .default_value(word)
                    .unwrap_or(info.ty(word).bits as u64),
                _ => word as u64,
            };
            text += &format!(" {value}");
        }
        modes.push(text);
    }
    modes.sort_unstable();
    modes.dedup();
    modes
}

/// What pairs a variable or a member with the other module's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Stage {
        is_input: bool,
        built_in: Option<u32>,
        location: u32,
        component: u32,
        member: usize,
    },
    /// `offset` is a member's.
    Binding {
        set: u32,
        binding: u32,
        offset: Option<u32>,
    },
}

impl Key {
    fn name(&self, own: &str) -> String {
        let place = match *self {
            Self::Stage {
                built_in: Some(number),
                ..
            } => match BuiltIn::from_u32(number) {
                Some(built_in) => format!("built-in {built_in:?}"),
                None => format!("built-in {number}"),
            },
            Self::Stage { location, .. } => format!("location {location}"),
            Self::Binding { set, binding, .. } => format!("set {set}, binding {binding}"),
        };
        if own.is_empty() {
            place
        } else {
            format!("{own} ({place})")
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Image {
    dim: Dim,
    is_arrayed: bool,
    is_multisampled: bool,
    is_float: bool,
    format: ImageFormat,
}

impl Image {
    fn of(module: &Module, ty: &Type) -> Option<Self> {
        let info = module.info();
        let ty = if ty.is(kind::SAMPLED_IMAGE) {
            info.element(ty)
        } else {
            ty
        };
        let &[_, dim, _, arrayed, multisampled, _, format, ..] =
            ty.is(kind::IMAGE).then(|| info.operands(ty))?
        else {
            return None;
        };
        Some(Self {
            dim: Dim::from_u32(dim)?,
            is_arrayed: arrayed != 0,
            is_multisampled: multisampled != 0,
            is_float: info.element(ty).is(kind::FLOAT),
            format: ImageFormat::from_u32(format)?,
        })
    }

    fn name(self) -> String {
        let words = [
            (self.is_arrayed, "arrayed "),
            (self.is_multisampled, "multisampled "),
            (!self.is_float, "integer "),
        ];
        let traits: String = words
            .iter()
            .filter(|word| word.0)
            .map(|word| word.1)
            .collect();
        format!("{traits}{:?} with the format {:?}", self.dim, self.format)
    }
}

#[derive(Default)]
struct Slot {
    name: String,
    /// The operand of each of `QUALIFIERS` that it has.
    qualifiers: [Option<u32>; QUALIFIERS.len()],
    image: Option<Image>,
}

/// The variables or members that have one key.
#[derive(Default)]
struct Sharers {
    count: usize,
    /// The first of each kind.
    kinds: Vec<Slot>,
}

impl Sharers {
    fn has(&self, slot: &Slot) -> bool {
        let is_like = |own: &Slot| own.qualifiers == slot.qualifiers && own.image == slot.image;
        self.kinds.iter().any(is_like)
    }

    fn lacking_in<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Slot> {
        self.kinds.iter().filter(|slot| !other.has(slot))
    }
}

/// The variables that the entry point's code names, and the members of those that are blocks.
fn slots(module: &Module, entry: &EntryPoint) -> BTreeMap<Key, Sharers> {
    let (info, mut slots) = (module.info(), BTreeMap::<Key, Sharers>::new());
    for variable in used_variables(module, entry) {
        let (own, pointer) = (info.decorated(variable), info.type_of(variable));
        let ty = info.innermost(info.element(pointer));
        let is_stage = matches!(pointer.class(), Some(Class::Input | Class::Output));
        if !is_stage && !info.has(variable, Dec::Binding) {
            continue;
        }
        let key = |of: &Decorated, member: Option<usize>| match is_stage {
            true => Key::Stage {
                is_input: pointer.points_into(Class::Input),
                built_in: info.value_in(of, Dec::BuiltIn),
                location: info.value_in(of, Dec::Location).unwrap_or(own.location),
                component: of.component,
                member: member
                    .filter(|_| {
                        info.value_in(of, Dec::BuiltIn)
                            .or(info.value_in(of, Dec::Location))
                            .is_none()
                    })
                    .unwrap_or(0),
            },
            false => Key::Binding {
                set: own.set,
                binding: own.binding,
                offset: member.map(|_| of.offset),
            },
        };
        let members = (0..if ty.is(kind::STRUCT) {
            ty.count as usize
        } else {
            0
        })
            .map(|at| (info.member_decorated(info.decorated(ty.id), at), Some(at)));
        for (decorated, member) in members.chain((!ty.is(kind::STRUCT)).then_some((own, None))) {
            let mut slot = Slot::default();
            let name = member
                .and_then(|at| info.member_name(ty.id, at as u32))
                .or(info.name(variable));
            slot.name = name.unwrap_or_default().replace(char::is_control, "?");
            slot.image = Image::of(module, ty);
            for (value, (decoration, _)) in slot.qualifiers.iter_mut().zip(QUALIFIERS) {
                // A buffer's offsets are its layout, and its precision is that of each load.
                if is_stage
                    || !matches!(decoration, Dec::Offset)
                        && (member.is_none() || decoration != Dec::RelaxedPrecision)
                {
                    *value = info
                        .value_in(decorated, decoration)
                        .or(info.value_in(own, decoration));
                }
            }
            let sharers = slots.entry(key(decorated, member)).or_default();
            sharers.count += 1;
            if !sharers.has(&slot) {
                sharers.kinds.push(slot);
            }
        }
    }
    slots
}

/// The global variables that the functions of `entry` name, in the order of their declaration.
pub(super) fn used_variables(module: &Module, entry: &EntryPoint) -> Vec<Id> {
    let (info, mut is_used) = (module.info(), vec![false; module.bound() as usize]);
    let functions = info
        .function(entry.function)
        .map(|root| info.reachable_functions(root));
    for function in functions
        .into_iter()
        .flatten()
        .map(|at| &module.functions[at])
    {
        for inst in &module.insts[function.first as usize..function.last as usize] {
            let operands = module.operands(inst);
            let count = match inst.op {
                Op::Load | Op::Store | Op::AccessChain => operands.len().min(1),
                _ => operands.len(),
            };
            for at in (0..count).filter(|&at| inst.ids.has(at)) {
                if let Some(mark) = is_used.get_mut(operands[at] as usize) {
                    *mark = true;
                }
            }
        }
    }
    let variables = module
        .globals()
        .iter()
        .filter(|inst| inst.op == Op::Variable);
    variables
        .map(|inst| inst.id)
        .filter(|&id| is_used[id as usize])
        .collect()
}

/// Whether the new entry point reads a buffer as a type that the old one does not.
pub(super) fn is_retyped(modules: [&Module; 2], entries: [&EntryPoint; 2]) -> bool {
    let [old, new] = [0, 1].map(|at| {
        let (module, info) = (modules[at], modules[at].info());
        let mut hashes = vec![0; info.types.len()];
        for ty in info.types {
            let parts = (0..if ty.is(kind::STRUCT) { ty.count } else { 1 }).map(|index| {
                let part = if ty.is(kind::STRUCT) {
                    info.member(ty, index as usize)
                } else {
                    info.element(ty)
                };
                let offset = if ty.is(kind::STRUCT) {
                    info.member_decorated(info.decorated(ty.id), index as usize)
                        .offset
                } else {
                    0
                };
                crate::interp::mix(hashes[part.place as usize], offset as u64)
            });
            let own = (ty.kind as u64) << 32
                | (ty.bits as u64) << 16
                | info.decorated(ty.id).stride as u64;
            hashes[ty.place as usize] = parts.fold(own, crate::interp::mix);
        }
        let views = used_variables(module, entries[at])
            .into_iter()
            .filter_map(|id| {
                let (own, pointer) = (info.decorated(id), info.type_of(id));
                let held = info.element(pointer);
                let is_bytes = matches!(
                    pointer.class()?,
                    Class::Uniform
                        | Class::StorageBuffer
                        | Class::PushConstant
                        | Class::ShaderRecordBufferKHR
                );
                let is_integer_input = pointer.points_into(Class::Input) && held.is(kind::INTS);
                (is_bytes || is_integer_input).then(|| {
                    (
                        own.set,
                        own.binding,
                        own.location,
                        hashes[held.place as usize],
                    )
                })
            });
        views.collect::<Vec<_>>()
    });
    new.iter().any(|view| !old.contains(view))
}
