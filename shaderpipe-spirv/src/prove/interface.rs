//! What the outside sees of two modules without running them. It pairs their variables and the functions to prove.

use spirv::{Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

use super::Gap;
use super::declarations::{Declarations, Variable, mark};
use super::terms::{Floats, Kind, NONE, POINTER, Term, Terms};
use crate::binary;
use crate::grammar::{self, OperandKind};
use crate::module::{Id, Module};

/// A module and what it declares.
pub type Side<'a> = (&'a Module, &'a Declarations);

/// A global variable of either module or both.
#[derive(Clone, Copy)]
pub struct Global {
    /// Its id in the old module and in the new, or zero.
    pub ids: [Id; 2],
    pub class: Option<StorageClass>,
    pub key: Term,
    /// The type that it holds.
    pub ty: Term,
    pub initializer: Term,
    /// Its own marks, and those of its type.
    pub marks: u32,
}

/// A function that the outside can call.
pub struct Root {
    pub name: String,
    /// `None` for an exported function.
    pub model: Option<ExecutionModel>,
    pub functions: [Id; 2],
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
    let names = module.globals().iter().filter(|inst| inst.op == Op::Name);
    names
        .map(|inst| module.operands(inst))
        .find(|operands| operands[0] == id)
        .map_or(&[], |operands| &operands[1..])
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

/// The instructions before the names, which are all that these checks read.
fn preamble(module: &Module, op: Op) -> impl Iterator<Item = &[u32]> {
    use Op::*;
    let insts = module.globals().iter();
    insts
        .take_while(|inst| !matches!(inst.op, Name | MemberName | Decorate | TypeVoid | TypeInt))
        .filter(move |inst| inst.op == op)
        .map(|inst| module.operands(inst))
}

pub fn has_capability(module: &Module, capability: Capability) -> bool {
    preamble(module, Op::Capability).any(|words| words[0] == capability as u32)
}

/// The most that the module's execution modes and decorations let the float identities assume.
pub fn floats((module, declared): Side) -> Floats {
    use ExecutionMode::*;
    // Even a product by one may change what a driver fuses.
    if declared.all_marks & mark::INVARIANT != 0 {
        return Floats::Opaque;
    }
    let mut floats = Floats::Inexact;
    for words in preamble(module, Op::ExecutionMode).chain(preamble(module, Op::ExecutionModeId)) {
        match ExecutionMode::from_u32(words[1]) {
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

/// Checks that the new module keeps those.
pub fn compare_capabilities([old, new]: [Side; 2]) -> Result<(), Gap> {
    for words in preamble(old.0, Op::Capability) {
        if !preamble(new.0, Op::Capability).any(|other| other == words)
            && UNCHECKED_CAPABILITIES
                .iter()
                .any(|&it| it as u32 == words[0])
        {
            let name = enumerant(OperandKind::Capability, words[0]);
            let detail = format!("the new module lacks the capability {name}");
            return Err(gap("different interface", detail));
        }
    }
    Ok(())
}

/// Checks what holds of each module as a whole.
pub fn compare_modules([old, new]: [Side; 2]) -> Result<(), Gap> {
    let model = |module| preamble(module, Op::MemoryModel).next();
    if old.0.version() != new.0.version() || model(old.0) != model(new.0) {
        let detail = "the modules have different versions or memory models";
        return Err(gap("different interface", detail.into()));
    }
    for words in preamble(new.0, Op::Capability) {
        if !preamble(old.0, Op::Capability).any(|other| other == words) {
            let name = enumerant(OperandKind::Capability, words[0]);
            let detail = format!("only the new module needs the capability {name}");
            return Err(gap("different interface", detail));
        }
    }
    for words in preamble(new.0, Op::Extension) {
        if !preamble(old.0, Op::Extension).any(|other| other == words) {
            let name = binary::read_string(words).0;
            let detail = format!("only the new module needs the extension {name}");
            return Err(gap("different interface", detail));
        }
    }
    if new.1.all_marks & !old.1.all_marks & mark::RESTRICT != 0 {
        let detail = "only the new module promises that its pointers do not alias";
        return Err(gap("different aliasing", detail.into()));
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

/// Whether only the shader's own code can tell that a variable is there.
fn is_internal(global: &Global) -> bool {
    matches!(
        global.class,
        Some(StorageClass::Private | StorageClass::Workgroup)
    )
}

/// Pairs the variables, and gives each its term. Any pairing of equal declarations is sound, since it only renames.
pub fn pair_variables(
    terms: &mut Terms,
    modules: [&Module; 2],
    declared: &mut [Declarations; 2],
    globals: &mut Vec<Global>,
) {
    let describe = |declared: &Declarations, variable: &Variable, ids: [Id; 2]| {
        let pointee = declared.entry(variable.pointee);
        Global {
            ids,
            class: StorageClass::from_u32(variable.class),
            key: variable.key,
            ty: pointee.term,
            initializer: variable.initializer,
            marks: declared.entry(variable.id).marks | pointee.marks,
        }
    };
    globals.clear();
    for variable in &declared[0].variables {
        globals.push(describe(&declared[0], variable, [variable.id, 0]));
    }
    let count = globals.len();
    for variable in &declared[1].variables {
        terms.spend(count / 16);
        let is_free = |at: &usize| globals[*at].key == variable.key && globals[*at].ids[1] == 0;
        let mut free = (0..count).filter(is_free);
        let found = match (free.next(), free.clone().next()) {
            (Some(first), Some(_)) if !terms.has_failed() => {
                let name = name_words(modules[1], variable.id);
                let has_name = |at: &usize| {
                    terms.spend(modules[0].globals().len() / 64);
                    !terms.has_failed() && name_words(modules[0], globals[*at].ids[0]) == name
                };
                [first]
                    .into_iter()
                    .chain(free)
                    .find(has_name)
                    .or(Some(first))
            }
            (first, _) => first,
        };
        match found {
            Some(at) => globals[at].ids[1] = variable.id,
            None => globals.push(describe(&declared[1], variable, [0, variable.id])),
        }
    }
    for (global, number) in globals.iter().zip(0..) {
        let term = terms.leaf(Kind::Variable, number, 0, POINTER);
        for side in [0, 1].into_iter().filter(|&side| global.ids[side] != 0) {
            declared[side].set(global.ids[side], term);
        }
    }
}

/// Whether the variable `id` turns sample shading on, even if nothing reads it.
fn shades_samples((module, declared): Side, id: Id) -> bool {
    let pointee = super::declarations::pointee(module, module.type_of(id));
    (declared.entry(id).marks | declared.entry(pointee).marks) & mark::PER_SAMPLE != 0
        && super::declarations::class_of(module, id) == Some(StorageClass::Input)
}

/// Checks that the outside sees the same variables.
pub fn compare_variables(
    [old, new]: [Side; 2],
    globals: &[Global],
    may_drop: bool,
) -> Result<(), Gap> {
    let is_visible = |global: &&Global, (module, declared): Side, id: Id| {
        !is_internal(global) || (declared.find(module, id, Decoration::LinkageAttributes)).is_some()
    };
    let mut added = globals
        .iter()
        .filter(|global| global.ids[0] == 0 && is_visible(global, new, global.ids[1]));
    let mut dropped = globals
        .iter()
        .filter(|global| global.ids[1] == 0 && is_visible(global, old, global.ids[0]));
    // An initializer writes an output, and other modules may use what is exported.
    let is_needed = |it: &&Global| {
        !may_drop || it.initializer != NONE || is_internal(it) || shades_samples(old, it.ids[0])
    };
    let (added, dropped) = (
        added.next(),
        dropped.clone().find(is_needed).or(dropped.next()),
    );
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

/// The execution modes of `function` in one order, with its workgroup size however that is given.
fn modes(terms: &mut Terms, (module, declared): Side, function: Id) -> Vec<Vec<u32>> {
    const SIZE: u32 = ExecutionMode::LocalSize as u32;
    let mut modes = Vec::new();
    for op in [Op::ExecutionMode, Op::ExecutionModeId] {
        for words in preamble(module, op).filter(|words| words[0] == function) {
            let mut mode = words[1..].to_vec();
            for word in &mut mode[1..] {
                if op == Op::ExecutionModeId {
                    *word = declared.known(terms, *word).0;
                } else if words[1] == SIZE {
                    *word = terms.integer(*word).0;
                }
            }
            if mode[0] == ExecutionMode::LocalSizeId as u32 {
                mode[0] = SIZE;
            }
            modes.push(mode);
        }
    }
    let size = match declared.workgroup_size {
        0 => NONE,
        id => declared.known(terms, id),
    };
    if size != NONE && terms.ty(size) != POINTER {
        modes.retain(|mode| mode[0] != SIZE);
        let lanes = [0, 1, 2].map(|at| terms.part(size, at).0);
        modes.push([SIZE].into_iter().chain(lanes).collect());
    }
    modes.sort_unstable();
    modes.dedup();
    modes
}

/// The name and linkage type of each function that is exported.
fn exports((module, declared): Side) -> Vec<(Vec<u32>, Id)> {
    let defined = module.functions.iter().filter(|it| !it.blocks.is_empty());
    let linkage = |id: Id| declared.find(module, id, Decoration::LinkageAttributes);
    let mut exports: Vec<_> = defined
        .filter_map(|function| Some((linkage(function.id)?.to_vec(), function.id)))
        .collect();
    exports.sort_unstable();
    exports
}

/// Pairs the entry points and the exported functions.
pub fn pair_roots(
    terms: &mut Terms,
    [old, new]: [Side; 2],
    may_drop: bool,
) -> Result<Vec<Root>, Gap> {
    let unpaired = || {
        let detail = "the modules have different entry points or exported functions";
        gap("different interface", detail.into())
    };
    let (mut roots, mut others) = (Vec::new(), new.0.entry_points().collect::<Vec<_>>());
    for entry in old.0.entry_points() {
        terms.spend(others.len() + old.0.globals().len() / 16);
        let at = others
            .iter()
            .position(|other| other.model == entry.model && other.name == entry.name);
        let other = others.swap_remove(at.ok_or_else(unpaired)?);
        let differs = |cause, detail| Gap {
            entry: Some(entry.name.clone()),
            ..gap(cause, detail)
        };
        let (before, now) = (
            modes(terms, old, entry.function),
            modes(terms, new, other.function),
        );
        let mut all = before.iter().chain(&now);
        if let Some(mode) = all.find(|mode| before.contains(mode) != now.contains(mode)) {
            let name = enumerant(OperandKind::ExecutionMode, mode[0]);
            let detail = format!("the execution mode {name} differs");
            return Err(differs("different execution modes", detail));
        }
        let stage_variables = |(module, declared): Side, interface: &[Id]| {
            let is_staged = |id: &&Id| {
                let class = super::declarations::class_of(module, **id);
                matches!(class, Some(StorageClass::Input | StorageClass::Output))
            };
            let staged = interface.iter().filter(is_staged);
            let mut listed: Vec<Term> = staged.map(|&id| declared.term(id)).collect();
            listed.sort_unstable();
            listed.dedup();
            listed
        };
        let (before, now) = (
            stage_variables(old, entry.interface),
            stage_variables(new, other.interface),
        );
        let is_missed = |&id: &Id| shades_samples(old, id) && !now.contains(&old.1.term(id));
        let may_drop = may_drop && !entry.interface.iter().any(is_missed);
        if before != now && !(may_drop && now.iter().all(|it| before.binary_search(it).is_ok())) {
            let detail = "the entry point lists other inputs or outputs".into();
            return Err(differs("different interface", detail));
        }
        let is_added = |&id: &Id| {
            let class = super::declarations::class_of(new.0, id);
            !matches!(class, Some(StorageClass::Private | StorageClass::Workgroup))
                && !entry
                    .interface
                    .iter()
                    .any(|&it| old.1.term(it) == new.1.term(id))
        };
        if other.interface.iter().any(is_added) {
            let detail = "only the new entry point lists a resource".into();
            return Err(differs("different interface", detail));
        }
        roots.push(Root {
            name: entry.name,
            model: Some(entry.model),
            functions: [entry.function, other.function],
        });
        if terms.has_failed() {
            return Ok(roots);
        }
    }
    let (before, now) = (exports(old), exports(new));
    if !others.is_empty() || !before.iter().map(|it| &it.0).eq(now.iter().map(|it| &it.0)) {
        return Err(unpaired());
    }
    roots.extend(before.iter().zip(&now).map(|(before, now)| Root {
        name: binary::read_string(&before.0).0,
        model: None,
        functions: [before.1, now.1],
    }));
    Ok(roots)
}
