//! Splits combined image samplers, which WGSL does not have, into textures and samplers.

use std::collections::{HashMap, HashSet};

use spirv::{Decoration, Dim, Op, StorageClass};

use super::{Editor, Id, Instruction, Place, Type, refused};
use crate::error::Result;

/// How far a sampler's binding lies past its texture's. A fixed distance gives each stage of a pipeline the same one.
const SAMPLER_DISTANCE: u32 = 100;

/// Makes each combined image sampler a texture, which keeps its name and binding, and a sampler `NAME_sampler`.
///
/// The sampler's binding is the texture's plus 100, or the next free one after that. A sampler that shares its
/// binding with a texture, as HLSL's `s1` does with `t1`, moves in the same way. The module must be valid, so
/// legalize HLSL first.
pub fn split_combined_image_samplers(words: &[u32]) -> Result<Vec<u32>> {
    let mut split = Split {
        editor: Editor::new(words)?,
        types: HashMap::new(),
        samplers: HashMap::new(),
    };
    let old_types = split.declare_types()?;
    if !old_types.is_empty() {
        split.variables()?;
        split.functions()?;
        for (place, ty) in old_types {
            if ty.op() != Some(Op::TypeSampledImage) {
                split.editor.remove(place)?;
            }
        }
    }
    move_samplers(&mut split.editor)?;
    split.editor.into_words()
}

struct Split {
    editor: Editor,
    /// For each sampled image type, array of them or pointer to either, its like with images and with samplers.
    types: HashMap<Id, (Id, Id)>,
    /// Each value of such a type now holds the images. This gives the value with the samplers, and the old type.
    samplers: HashMap<Id, (Id, Id)>,
}

fn all(editor: &Editor, wanted: impl Fn(&Instruction) -> bool) -> Vec<(Place, Instruction)> {
    let found = editor.instructions().filter(|(_, inst)| wanted(inst));
    found.map(|(place, inst)| (place, inst.clone())).collect()
}

impl Split {
    /// Gives the types that are replaced.
    fn declare_types(&mut self) -> Result<Vec<(Place, Instruction)>> {
        let (mut old, mut sampler) = (Vec::new(), None);
        let kinds = [
            Op::TypeSampledImage,
            Op::TypeArray,
            Op::TypeRuntimeArray,
            Op::TypePointer,
        ]
        .map(Some);
        for (place, ty) in all(&self.editor, |inst| kinds.contains(&inst.op())) {
            let at = usize::from(ty.op() == Some(Op::TypePointer));
            let inner = ty.operands()[at];
            let halves = if ty.op() == Some(Op::TypeSampledImage) {
                // A texel buffer has no sampler, whatever its type says.
                let dim = self
                    .editor
                    .definition(inner)
                    .and_then(|image| image.operands().get(1));
                if dim == Some(&(Dim::DimBuffer as u32)) {
                    continue;
                }
                let known = sampler.map_or_else(|| self.sampler_type(place), Ok)?;
                (inner, *sampler.insert(known))
            } else if let Some(&(image, sampler)) = self.types.get(&inner) {
                let mut declare = |inner: Id| {
                    let (id, mut half) = (self.editor.new_id(), ty.clone());
                    half.operands_mut()[at] = inner;
                    self.editor
                        .insert_after(place, half.with_result(id))
                        .map(|_| id)
                };
                (declare(image)?, declare(sampler)?)
            } else {
                continue;
            };
            self.types.extend(ty.result().map(|id| (id, halves)));
            old.push((place, ty));
        }
        Ok(old)
    }

    /// The one sampler type, declared no later than `place`.
    fn sampler_type(&mut self, place: Place) -> Result<Id> {
        let is_sampler = |inst: &Instruction| inst.op() == Some(Op::TypeSampler);
        let is_earlier = self
            .editor
            .instructions()
            .take_while(|it| it.0 != place)
            .any(|it| is_sampler(it.1));
        let declared = all(&self.editor, is_sampler).pop();
        let id = declared
            .as_ref()
            .and_then(|it| it.1.result())
            .unwrap_or_else(|| self.editor.new_id());
        if !is_earlier {
            declared.map(|it| self.editor.remove(it.0)).transpose()?;
            self.editor
                .insert_before(place, Instruction::new(Op::TypeSampler, []).with_result(id))?;
        }
        Ok(id)
    }

    /// Retypes the instruction to give images, and adds one after it that gives samplers from `operands`.
    fn halve(&mut self, place: Place, inst: &Instruction, operands: Vec<u32>) -> Result<Id> {
        let (id, ty) = (inst.result().unwrap_or(0), inst.result_type().unwrap_or(0));
        let ((images, samplers), twin) = (self.types[&ty], self.editor.new_id());
        let mut half = inst.clone().with_type(samplers).with_result(twin);
        *half.operands_mut() = operands;
        self.editor.replace(place, inst.clone().with_type(images))?;
        self.editor.insert_after(place, half)?;
        self.samplers.insert(id, (twin, ty));
        self.copy_decorations(id, twin, &[Decoration::NonUniform])?;
        if let Some(name) = self.editor.name(id).filter(|name| !name.is_empty()) {
            self.editor.set_name(twin, &format!("{name}_sampler"))?;
        }
        Ok(twin)
    }

    fn copy_decorations(&mut self, from: Id, to: Id, decorations: &[Decoration]) -> Result<()> {
        for &decoration in decorations {
            if let Some(operands) = self
                .editor
                .decoration(from, decoration)
                .map(<[u32]>::to_vec)
            {
                self.editor.decorate(to, decoration, &operands)?;
            }
        }
        Ok(())
    }

    fn is_combined(&self, inst: &Instruction) -> bool {
        inst.result_type()
            .is_some_and(|ty| self.types.contains_key(&ty))
    }

    fn variables(&mut self) -> Result<()> {
        for (place, variable) in all(&self.editor, |it| {
            it.op() == Some(Op::Variable) && self.is_combined(it)
        }) {
            if variable.operands() != [StorageClass::UniformConstant as u32] {
                return Err(self.cannot(&variable));
            }
            let twin = self.halve(place, &variable, variable.operands().to_vec())?;
            let slot = [Decoration::DescriptorSet, Decoration::Binding];
            self.copy_decorations(variable.result().unwrap_or(0), twin, &slot)?;
        }
        Ok(())
    }

    fn functions(&mut self) -> Result<()> {
        let takes_one = |ty: &Instruction| {
            ty.op() == Some(Op::TypeFunction)
                && ty.operands().iter().any(|it| self.types.contains_key(it))
        };
        let signatures = all(&self.editor, takes_one);
        for function in self.editor.functions() {
            let body = self
                .editor
                .body(function)?
                .map(|(place, inst)| (place, inst.clone()));
            for (place, inst) in body.collect::<Vec<_>>() {
                self.instruction(place, inst)?;
            }
        }
        signatures
            .into_iter()
            .try_for_each(|(place, _)| self.editor.remove(place).map(drop))
    }

    fn instruction(&mut self, place: Place, mut inst: Instruction) -> Result<()> {
        let first = inst
            .operands()
            .first()
            .and_then(|id| self.samplers.get(id))
            .copied();
        match (inst.op(), first) {
            (Some(Op::FunctionParameter), _) if self.is_combined(&inst) => {
                _ = self.halve(place, &inst, Vec::new())?
            }
            (
                Some(
                    Op::AccessChain
                    | Op::InBoundsAccessChain
                    | Op::Load
                    | Op::CopyObject
                    | Op::CompositeExtract,
                ),
                Some((sampler, _)),
            ) if self.is_combined(&inst) => {
                self.halve(place, &inst, [&[sampler], &inst.operands()[1..]].concat())?;
            }
            // What the module combines itself stays as it is.
            (Some(Op::SampledImage), _) | (Some(Op::CopyObject), None) => {}
            _ if self.is_combined(&inst) => return Err(self.cannot(&inst)),
            (Some(Op::Function), _) => {
                let old = self
                    .editor
                    .definition(inst.operands()[1])
                    .map_or(&[][..], Instruction::operands);
                let halves = |&ty: &Id| self.types.get(&ty).map_or(vec![ty], |it| vec![it.0, it.1]);
                let new: Vec<Id> = old.iter().flat_map(halves).collect();
                if new.len() > old.len() {
                    inst.operands_mut()[1] =
                        self.editor.declare(Type::Function(new[0], &new[1..]))?;
                    self.editor.replace(place, inst)?;
                }
            }
            (Some(Op::FunctionCall), _) => {
                let halves =
                    |&id: &Id| self.samplers.get(&id).map_or(vec![id], |it| vec![id, it.0]);
                *inst.operands_mut() = inst.operands().iter().flat_map(halves).collect();
                self.editor.replace(place, inst)?;
            }
            (Some(Op::Image), Some(_)) => {
                let (ty, id) = (inst.result_type().unwrap_or(0), inst.result().unwrap_or(0));
                let copy = Instruction::new(Op::CopyObject, [inst.operands()[0]]);
                self.editor
                    .replace(place, copy.with_type(ty).with_result(id))?;
            }
            _ => self.recombine(place, inst)?,
        }
        Ok(())
    }

    /// Gives an instruction that samples a sampled image of its own, since one cannot leave its block.
    fn recombine(&mut self, place: Place, mut inst: Instruction) -> Result<()> {
        // Debug information may as well describe the image.
        if inst.op() == Some(Op::ExtInst) {
            return Ok(());
        }
        for at in self.editor.id_operands(&inst)? {
            let image = inst.operands()[at];
            let Some(&(sampler, ty)) = self.samplers.get(&image) else {
                continue;
            };
            if self.editor.definition(ty).and_then(Instruction::op) != Some(Op::TypeSampledImage) {
                return Err(self.cannot(&inst));
            }
            let id = self.editor.new_id();
            let combined = Instruction::new(Op::SampledImage, [image, sampler]);
            self.editor
                .insert_before(place, combined.with_type(ty).with_result(id))?;
            self.copy_decorations(
                image,
                id,
                &[Decoration::NonUniform, Decoration::RelaxedPrecision],
            )?;
            inst.operands_mut()[at] = id;
            self.editor.replace(place, inst.clone())?;
        }
        Ok(())
    }

    fn cannot(&self, inst: &Instruction) -> crate::Error {
        let name = inst.result().and_then(|id| self.editor.name(id));
        let name = name.map(|name| format!(" (`{name}`)")).unwrap_or_default();
        refused(format!(
            "cannot split a combined image sampler that goes through Op{}{name}; legalize the module first",
            inst.info().name
        ))
    }
}

/// Moves each sampler that shares its binding with an image.
fn move_samplers(editor: &mut Editor) -> Result<()> {
    let describe = |variable: &Instruction| {
        let number = |decoration| {
            editor
                .decoration(variable.result()?, decoration)?
                .first()
                .copied()
        };
        let mut ty = editor.definition(
            *editor
                .definition(variable.result_type()?)?
                .operands()
                .get(1)?,
        )?;
        while matches!(ty.op(), Some(Op::TypeArray | Op::TypeRuntimeArray)) {
            ty = editor.definition(ty.operands()[0])?;
        }
        let slot = (
            number(Decoration::DescriptorSet).unwrap_or(0),
            number(Decoration::Binding)?,
        );
        Some((slot, variable.result()?, ty.op()?))
    };
    let variables = editor
        .instructions()
        .filter(|it| it.1.op() == Some(Op::Variable));
    let mut bound: Vec<_> = variables.filter_map(|it| describe(it.1)).collect();
    bound.sort_by_key(|it| it.0);
    let mut taken: HashSet<(u32, u32)> = bound.iter().map(|it| it.0).collect();
    for sharers in bound.chunk_by(|a, b| a.0 == b.0) {
        let of_kind = |op: Op| sharers.iter().filter(move |it| it.2 == op);
        if of_kind(Op::TypeImage).count() == 0 || of_kind(Op::TypeSampler).count() == 0 {
            continue;
        }
        let (set, binding) = sharers[0].0;
        let free = (binding.saturating_add(SAMPLER_DISTANCE)..=u32::MAX)
            .find(|&it| taken.insert((set, it)));
        let free = free
            .ok_or_else(|| refused(format!("no binding is free after {binding} in set {set}")))?;
        of_kind(Op::TypeSampler)
            .try_for_each(|it| editor.decorate(it.1, Decoration::Binding, &[free]))?;
    }
    Ok(())
}
