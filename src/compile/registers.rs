//! HLSL's registers. Direct3D numbers `b`, `t`, `s` and `u` apart, and Vulkan has one row of bindings for them all.

use std::collections::BTreeMap;

use spirv::{Decoration, Op};

use super::includes::Closure;
use super::scan::Resource;
use super::{Message, Tool, scan};
use crate::edit::{Editor, Id};

/// The letters of the kinds of register.
pub(crate) const REGISTER_KINDS: [&str; 4] = ["b", "t", "s", "u"];

/// What to add to the registers of each of `REGISTER_KINDS`.
pub(crate) type RegisterShifts = [u32; 4];

/// glslang keeps a binding in 16 bits.
pub(crate) const MAX_REGISTER_SHIFT: u32 = 60_000;

pub(super) fn shift_arguments(tool: Tool, shifts: RegisterShifts) -> Vec<String> {
    let mut arguments = Vec::new();
    for (kind, shift) in shifts.into_iter().enumerate().filter(|it| it.1 > 0) {
        let word = ["cbuffer", "texture", "sampler", "uav"][kind];
        let flag = match tool {
            Tool::Glslc => format!("-f{word}-binding-base"),
            Tool::GlslangValidator => format!("--shift-{word}-binding"),
            _ => format!("-fvk-{}-shift", REGISTER_KINDS[kind]),
        };
        arguments.extend([flag, shift.to_string()]);
        arguments.extend((!tool.is_glslang()).then(|| "all".to_owned()));
    }
    arguments
}

/// A module's resources, beside their declarations.
pub(super) struct Registers<'a> {
    closure: &'a Closure,
    editor: Editor,
    bound: Vec<Bound>,
}

struct Bound {
    variable: Id,
    name: String,
    /// The opcode of its type, or of its elements' type.
    kind: Option<Op>,
    /// Its declaration, and the index of that file.
    declared: Option<(usize, Resource)>,
}

impl<'a> Registers<'a> {
    /// `None` for a module that cannot be read, which a later stage reports.
    pub fn of(words: &[u32], closure: &'a Closure) -> Option<Self> {
        let editor = Editor::new(words).ok()?;
        let mut declared = BTreeMap::new();
        for (index, file) in closure.files.iter().enumerate() {
            for resource in scan::resources(file.text.code()) {
                declared
                    .entry(resource.name.clone())
                    .or_insert((index, resource));
            }
        }
        let describe = |variable: Id| {
            editor.decoration(variable, Decoration::Binding)?;
            let pointer = editor.definition(editor.definition(variable)?.result_type()?)?;
            let mut ty = editor.definition(*pointer.operands().get(1)?)?;
            if matches!(ty.op(), Some(Op::TypeArray | Op::TypeRuntimeArray)) {
                ty = editor.definition(ty.operands()[0])?;
            }
            // glslang gives a cbuffer's name to its type alone.
            let name = editor.name(variable).filter(|name| !name.is_empty());
            let name = name
                .or_else(|| editor.name(ty.result()?))
                .unwrap_or_default();
            Some(Bound {
                variable,
                kind: ty.op(),
                declared: declared.get(&name).cloned(),
                name,
            })
        };
        let variables = editor
            .instructions()
            .filter(|it| it.1.op() == Some(Op::Variable));
        let bound = variables
            .filter_map(|it| describe(it.1.result()?))
            .collect();
        Some(Self {
            closure,
            editor,
            bound,
        })
    }

    fn number(&self, bound: &Bound, decoration: Decoration) -> u32 {
        let operands = self.editor.decoration(bound.variable, decoration);
        operands.and_then(<[u32]>::first).copied().unwrap_or(0)
    }

    /// glslang shifts a `[[vk::binding]]` too, which dxc leaves as it is written. Gives the module if that changed it.
    pub fn unshift_explicit(&mut self, shifts: RegisterShifts) -> Option<Vec<u32>> {
        let unshifted = |bound: &Bound| {
            let resource = &bound.declared.as_ref()?.1;
            let shift = Some(shifts[resource.kind]).filter(|&shift| shift > 0)?;
            let binding = self.number(bound, Decoration::Binding).checked_sub(shift)?;
            // Another number shows that the attribute is in a branch that was not taken.
            let is_written = resource.binding?.is_none_or(|written| written == binding);
            is_written.then_some((bound.variable, binding))
        };
        let changes: Vec<_> = self.bound.iter().filter_map(unshifted).collect();
        for &(variable, binding) in &changes {
            self.editor
                .decorate(variable, Decoration::Binding, &[binding])
                .ok()?;
        }
        (!changes.is_empty()).then(|| self.editor.clone().into_words().ok())?
    }

    /// A warning for each binding that several resources share. One texture with one sampler is a combined image
    /// sampler, and resources that all say `[[vk::binding]]` alias on purpose.
    pub fn collisions(&self) -> Vec<Message> {
        let mut slots: BTreeMap<(u32, u32), Vec<&Bound>> = BTreeMap::new();
        for bound in &self.bound {
            let slot =
                [Decoration::DescriptorSet, Decoration::Binding].map(|it| self.number(bound, it));
            slots.entry(slot.into()).or_default().push(bound);
        }
        let is_explicit = |it: &&Bound| {
            it.declared
                .as_ref()
                .is_some_and(|it| it.1.binding.is_some())
        };
        let has = |sharers: &[&Bound], op| sharers.iter().any(|it| it.kind == Some(op));
        slots.retain(|_, sharers| {
            let is_combined =
                sharers.len() == 2 && has(sharers, Op::TypeImage) && has(sharers, Op::TypeSampler);
            sharers.len() > 1 && !is_combined && !sharers.iter().all(is_explicit)
        });
        let warning = |((set, binding), mut sharers): (_, Vec<&Bound>)| {
            sharers.sort_by_key(|it| it.declared.as_ref().map(|(file, it)| (*file, it.start)));
            let mut names: Vec<String> =
                sharers.iter().map(|it| format!("`{}`", it.name)).collect();
            let last = names.pop().unwrap_or_default();
            let text = format!(
                "{} and {last} collide on binding {binding} of set {set}",
                names.join(", ")
            );
            let mut message = Message::warning(text).with_note(
                "Vulkan numbers all kinds of register together; move them apart with \
                 `register-shifts = { t = 16, s = 32, u = 48 }`, or with `[[vk::binding(N)]]`",
            );
            if let Some((file, resource)) = sharers.last().and_then(|it| it.declared.as_ref()) {
                let span = resource.start..resource.start + resource.name.len();
                message = message.at(*file, &self.closure.files[*file].text.text, span);
            }
            message
        };
        slots.into_iter().map(warning).collect()
    }
}
