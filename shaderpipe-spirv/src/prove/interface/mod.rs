//! What the outside sees of two modules without running them. It pairs their variables and the functions to prove.

mod roots;

use spirv::{Capability, Decoration, ExecutionMode, Op, StorageClass};

pub use roots::Root;

use super::Gap;
use super::declarations::{Declarations, Variable, mark};
use super::terms::{Floats, Kind, NONE, POINTER, Term, Terms, tag};
use crate::binary;
use crate::grammar::{self, OperandKind};
use crate::module::{Id, Module};
use crate::table::{List, Marks, Span};

/// A module and what it declares.
pub type Side<'a> = (&'a Module, &'a Declarations);

/// A global variable of either module or both.
#[derive(Clone, Copy)]
pub struct Global {
    /// Its id in the old module and in the new, or zero.
    pub ids: [Id; 2],
    pub class: Option<StorageClass>,
    /// The next variable of the old module that is declared alike, or `LAST`.
    next_alike: u32,
    /// Its term, and what it holds as an invocation starts.
    pub pointer: Term,
    pub contents: Term,
    /// The type that it holds.
    pub ty: Term,
    pub initializer: Term,
    /// Its own marks, and those of its type.
    pub marks: u32,
}

const LAST: u32 = u32::MAX;

/// What has been paired, and the memory that pairing keeps for the next time.
#[derive(Default)]
pub struct Pairing {
    pub globals: List<Global>,
    pub roots: List<Root>,
    /// For a key, the first variable of the old module that has it and may lack a partner.
    first_alike: Marks<Term>,
    /// The entry points of the new module that have a partner.
    taken: Marks<u32>,
    /// Something of each module to compare as sets.
    sets: [List<Term>; 2],
    seen: Marks<Term>,
}

/// The first of `wanted` that is not among `had` and `matters`.
fn find_missing(
    seen: &mut Marks<Term>,
    [had, wanted]: [&List<Term>; 2],
    matters: impl Fn(Term) -> bool,
) -> Option<Term> {
    seen.clear();
    for term in had.iter() {
        seen.set(term, 0);
    }
    let mut missing = None;
    for term in wanted.iter().rev() {
        if !seen.has(term) && matters(term) {
            missing = Some(term);
        }
    }
    missing
}

fn gap(cause: &'static str, detail: String) -> Gap {
    Gap {
        cause,
        detail,
        ..Gap::default()
    }
}

/// The words of the `OpName` of `id`, or none.
fn name_words(module: &Module, id: Id) -> &[u32] {
    let (insts, words, mut at) = (module.globals(), &*module.words, 0);
    while at < insts.len() && insts[at].ty == 0 {
        if matches!(insts[at].op, Op::Name) && words[insts[at].start as usize] == id {
            return &module.operands(&insts[at])[1..];
        }
        at += 1;
    }
    &[]
}

/// The name of `id` in backticks, or else its number.
pub fn shown(module: &Module, id: Id) -> String {
    let words = name_words(module, id);
    match words.first() {
        Some(first) if first & 0xFF != 0 => format!("`{}`", binary::read_string(words).0),
        _ => format!("%{id}"),
    }
}

fn enumerant(kind: OperandKind, value: u32) -> String {
    grammar::enumerants(kind)
        .and_then(|table| table.get(value))
        .map_or_else(|| value.to_string(), |found| found.name.to_string())
}

/// The most that the module's execution modes and decorations let the float identities assume.
pub fn floats((module, declared): Side) -> Floats {
    use ExecutionMode::*;
    // Even a product by one may change what a driver fuses.
    if declared.all_marks & mark::INVARIANT != 0 {
        return Floats::Opaque;
    }
    let mut floats = Floats::Inexact;
    for at in declared.modes.iter() {
        match ExecutionMode::from_u32(module.operands(&module.insts[at as usize])[1]) {
            Some(
                DenormFlushToZero
                | RoundingModeRTZ
                | RoundingModeRTPINTEL
                | RoundingModeRTNINTEL
                | FloatingPointModeALTINTEL,
            )
            | None => return Floats::Opaque,
            Some(SignedZeroInfNanPreserve | FPFastMathDefault | ContractionOff) => {
                floats = Floats::Exact;
            }
            _ => {}
        }
    }
    floats
}

/// The capabilities that a module needs for what its operands hold at run time, so that no validator misses them.
#[rustfmt::skip]
const UNCHECKED_CAPABILITIES: &[Capability] = {
    use Capability::*;
    &[
        UniformBufferArrayDynamicIndexing, SampledImageArrayDynamicIndexing, StorageBufferArrayDynamicIndexing,
        StorageImageArrayDynamicIndexing, InputAttachmentArrayDynamicIndexing, UniformTexelBufferArrayDynamicIndexing,
        StorageTexelBufferArrayDynamicIndexing, StorageTensorArrayDynamicIndexingARM,
        UniformBufferArrayNonUniformIndexing, SampledImageArrayNonUniformIndexing, StorageBufferArrayNonUniformIndexing,
        StorageImageArrayNonUniformIndexing, InputAttachmentArrayNonUniformIndexing,
        UniformTexelBufferArrayNonUniformIndexing, StorageTexelBufferArrayNonUniformIndexing,
        StorageTensorArrayNonUniformIndexingARM, RayTraversalPrimitiveCullingKHR, RayTracingOpacityMicromapEXT,
    ]
};

impl Pairing {
    /// Checks that the new module keeps the capabilities that no validator misses.
    pub fn compare_capabilities(
        &mut self,
        terms: &Terms,
        [old, new]: [Side; 2],
    ) -> Result<(), Gap> {
        let is_unchecked = |need: Term| {
            let [opcode, number, _] = terms.first_args(need);
            opcode.0 == Op::Capability as u32
                && UNCHECKED_CAPABILITIES
                    .iter()
                    .any(|&it| it as u32 == number.0)
        };
        let Some(need) = find_missing(&mut self.seen, [&new.1.needs, &old.1.needs], is_unchecked)
        else {
            return Ok(());
        };
        let name = enumerant(OperandKind::Capability, terms.arg(need, 1).0);
        Err(gap(
            "different interface",
            format!("the new module lacks the capability {name}"),
        ))
    }

    /// Checks what holds of each module as a whole.
    pub fn compare_modules(&mut self, terms: &Terms, [old, new]: [Side; 2]) -> Result<(), Gap> {
        let added = find_missing(&mut self.seen, [&old.1.needs, &new.1.needs], |_| true);
        if added.is_some() || old.0.version() != new.0.version() {
            let added = added.filter(|_| old.0.version() == new.0.version());
            let detail = match *terms.spelling(added.unwrap_or(NONE)) {
                [opcode, number] if opcode == Op::Capability as u32 => {
                    let name = enumerant(OperandKind::Capability, number);
                    format!("only the new module needs the capability {name}")
                }
                [opcode, ref name @ ..] if opcode == Op::Extension as u32 => {
                    format!(
                        "only the new module needs the extension {}",
                        binary::read_string(name).0
                    )
                }
                _ => "the modules have different versions or memory models".into(),
            };
            return Err(gap("different interface", detail));
        }
        if new.1.all_marks & !old.1.all_marks & mark::RESTRICT != 0 {
            let detail = "only the new module promises that its pointers do not alias";
            return Err(gap("different aliasing", detail.into()));
        }
        if new.1.defaults.is_empty() {
            return Ok(());
        }
        let mut defaults = old.1.defaults.clone();
        defaults.sort_unstable();
        for constant in &new.1.defaults {
            let is_declared = defaults
                .binary_search_by_key(&constant.0, |it| it.0)
                .is_ok();
            if is_declared && defaults.binary_search(constant).is_err() {
                let detail = "a specialization constant has another default";
                return Err(gap("different interface", detail.into()));
            }
        }
        Ok(())
    }

    /// Pairs the variables, and gives each its term. Any pairing of equal declarations is sound, since it only renames.
    pub fn pair_variables(
        &mut self,
        terms: &mut Terms,
        modules: [&Module; 2],
        declared: &mut [Declarations; 2],
    ) {
        self.globals.clear();
        self.first_alike.clear();
        for variable in declared[0].variables.iter() {
            self.declare(terms, &declared[0], &variable, [variable.id, 0]);
        }
        for number in self.globals.keys().rev() {
            let key = declared[0].variables[number].key;
            self.globals[number].next_alike = self.first_alike.get_or(key, LAST);
            self.first_alike.set(key, number);
        }
        for variable in declared[1].variables.iter() {
            match self.partner(terms, modules, &variable) {
                LAST => self.declare(terms, &declared[1], &variable, [0, variable.id]),
                number => self.globals[number].ids[1] = variable.id,
            }
        }
        for global in self.globals.iter() {
            for side in Span::new(0, 2) {
                if global.ids[side as usize] != 0 {
                    declared[side as usize].set(global.ids[side as usize], global.pointer);
                }
            }
        }
    }

    fn declare(
        &mut self,
        terms: &mut Terms,
        declared: &Declarations,
        variable: &Variable,
        ids: [Id; 2],
    ) {
        let pointee = declared.entry(variable.pointee);
        let pointer = terms.leaf(Kind::Variable, self.globals.len(), 0, POINTER);
        self.globals.push(Global {
            ids,
            class: StorageClass::from_u32(variable.class),
            next_alike: LAST,
            pointer,
            contents: terms.value(Kind::Op, tag::CONTENTS, pointee.term, &[pointer]),
            ty: pointee.term,
            initializer: variable.initializer,
            marks: declared.entry(variable.id).marks | pointee.marks,
        });
    }

    /// The variable of the old module that is declared as `variable` is and has no partner yet, or `LAST`. Of several,
    /// that is the one of the same name.
    fn partner(&mut self, terms: &mut Terms, modules: [&Module; 2], variable: &Variable) -> u32 {
        let mut first = self.first_alike.get_or(variable.key, LAST);
        while first != LAST && self.globals[first].ids[1] != 0 {
            first = self.globals[first].next_alike;
        }
        self.first_alike.set(variable.key, first);
        if first == LAST || self.globals[first].next_alike == LAST || terms.has_failed() {
            return first;
        }
        let (name, mut number) = (name_words(modules[1], variable.id), first);
        while number != LAST && !terms.has_failed() {
            let global = &self.globals[number];
            terms.spend(1 + modules[0].globals().len() / 64);
            if global.ids[1] == 0 && name_words(modules[0], global.ids[0]) == name {
                return number;
            }
            number = global.next_alike;
        }
        first
    }
}

/// Whether only the shader's own code can tell that a variable is there.
fn is_internal(global: &Global) -> bool {
    matches!(
        global.class,
        Some(StorageClass::Private | StorageClass::Workgroup)
    )
}

/// Whether the variable `id` is an input that has an effect even if nothing reads it.
fn acts_unread((module, declared): Side, id: Id) -> bool {
    let pointee = super::declarations::pointee(module, module.type_of(id));
    (declared.entry(id).marks | declared.entry(pointee).marks) & mark::ACTS_UNREAD != 0
        && super::declarations::class_of(module, id) == Some(StorageClass::Input)
}

/// Checks that the outside sees the same variables.
pub fn compare_variables(
    [old, new]: [Side; 2],
    globals: &List<Global>,
    may_drop: bool,
) -> Result<(), Gap> {
    let (mut added, mut dropped) = (None, None);
    // An initializer writes an output, and other modules may use what is exported.
    let is_needed = |it: &Global| {
        !may_drop || it.initializer != NONE || is_internal(it) || acts_unread(old, it.ids[0])
    };
    for global in globals.iter().rev() {
        // Workgroup blocks share their memory, so one's initializer clears the others too.
        let clears_others = global.initializer != NONE && global.marks & mark::ALIASED != 0;
        if is_internal(&global) && global.marks & mark::LINKED == 0 && !clears_others {
            continue;
        } else if global.ids[0] == 0 {
            added = Some(global);
        } else if global.ids[1] == 0
            && (is_needed(&global) || !dropped.is_some_and(|it| is_needed(&it)))
        {
            dropped = Some(global);
        }
    }
    let detail = match (added, dropped) {
        (Some(added), _) => {
            let name = shown(new.0, added.ids[1]);
            format!("the old module does not declare {name} as the new one does")
        }
        (_, Some(dropped)) if is_needed(&dropped) => {
            format!("the new module lacks {}", shown(old.0, dropped.ids[0]))
        }
        _ => return Ok(()),
    };
    Err(Gap {
        old: dropped.iter().map(|global| global.ids[0]).collect(),
        new: added.iter().map(|global| global.ids[1]).collect(),
        ..gap("different interface", detail)
    })
}

/// A decoration that a resource, input or output has lost, although it is otherwise declared as it was.
pub fn lost_decoration([old, new]: [Side; 2], globals: &[Global]) -> Option<Gap> {
    use Decoration::*;
    const NEEDED: [Decoration; 4] = [Invariant, Volatile, Coherent, Aliased];
    // The decorations of a variable, and of the members of the block that it holds.
    fn all<'a>((module, declared): Side<'a>, id: Id) -> Vec<(u32, &'a [u32])> {
        let mut ty = super::declarations::pointee(module, module.type_of(id));
        while let Some(def) = module.def(ty)
            && matches!(def.op, Op::TypeArray | Op::TypeRuntimeArray)
        {
            ty = module.operands(def)[0];
        }
        let own = declared.decorations(module, id);
        own.chain(declared.decorations(module, ty)).collect()
    }
    let added = globals
        .iter()
        .find(|it| it.ids[0] == 0 && !is_internal(it))?;
    let now = all(new, added.ids[1]);
    let is_like = |it: &&Global| it.ids[1] == 0 && it.class == added.class && it.ty == added.ty;
    globals.iter().filter(is_like).find_map(|dropped| {
        let before = all(old, dropped.ids[0]);
        let is_needed = |words: &[u32]| NEEDED.iter().any(|&it| it as u32 == words[0]);
        let mut lost = before.iter().filter(|it| !now.contains(it));
        let is_only_loss =
            now.iter().all(|it| before.contains(it)) && lost.clone().all(|it| is_needed(it.1));
        let name = enumerant(OperandKind::Decoration, lost.next()?.1[0]);
        let variable = shown(old.0, dropped.ids[0]);
        is_only_loss.then(|| Gap {
            old: vec![dropped.ids[0]],
            new: vec![added.ids[1]],
            ..gap("lost decoration", format!("{variable} is no longer {name}"))
        })
    })
}
