//! Reads entry points: their modes, inputs and outputs.

use std::collections::HashSet;

use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

use super::read::{Reader, Target};
use super::{EntryPoint, Length, Mode, StageVariable, Type};
use crate::error::Result;
use crate::module::{self, Id, Inst};

/// The decorations that say how a value gets from one stage to the next, and whether each has an operand.
const QUALIFIERS: [(Decoration, bool); 13] = [
    (Decoration::Flat, false),
    (Decoration::NoPerspective, false),
    (Decoration::ExplicitInterpAMD, false),
    (Decoration::Centroid, false),
    (Decoration::Sample, false),
    (Decoration::Patch, false),
    (Decoration::PerPrimitiveEXT, false),
    (Decoration::PerVertexKHR, false),
    (Decoration::Invariant, false),
    (Decoration::Stream, true),
    (Decoration::XfbBuffer, true),
    (Decoration::XfbStride, true),
    (Decoration::Offset, true),
];

impl Reader<'_> {
    pub fn mode(&self, inst: &Inst) -> Option<Mode> {
        let &[_, mode, ref operands @ ..] = self.module.operands(inst) else {
            return None;
        };
        let value = |&word: &u32| match inst.op {
            Op::ExecutionMode => Length::Fixed(word),
            _ => self
                .scalar(self.info.ty(word))
                .map_or_else(|| self.length(word), |scalar| Length::Fixed(scalar.bits)),
        };
        Some(Mode {
            mode: ExecutionMode::from_u32(mode)?,
            operands: operands.iter().map(value).collect(),
        })
    }

    /// `size_override` is the constant that is decorated `WorkgroupSize`, which wins over a mode.
    pub fn entry_point(
        &mut self,
        entry: module::EntryPoint,
        modes: &[Mode],
        size_override: Option<[Length; 3]>,
    ) -> Result<EntryPoint> {
        use ExecutionModel::{GLCompute, Kernel, MeshEXT, MeshNV, TaskEXT, TaskNV};
        let has_workgroups = matches!(
            entry.model,
            GLCompute | Kernel | MeshEXT | MeshNV | TaskEXT | TaskNV
        );
        modes.iter().try_for_each(|_| self.count_part())?;
        let (sizes, modes): (Vec<_>, Vec<_>) = modes.iter().cloned().partition(|one| {
            matches!(
                one.mode,
                ExecutionMode::LocalSize | ExecutionMode::LocalSizeId
            )
        });
        let size = sizes
            .last()
            .and_then(|size| size.operands[..].try_into().ok());
        Ok(EntryPoint {
            workgroup_size: size_override.or(size).filter(|_| has_workgroups),
            modes,
            has_invariant_position: entry
                .interface
                .iter()
                .any(|&id| self.is_invariant_position(id)),
            inputs: self.stage_variables(&entry, StorageClass::Input)?,
            outputs: self.stage_variables(&entry, StorageClass::Output)?,
            name: entry.name,
            model: entry.model,
        })
    }

    fn is_invariant_position(&self, variable: Id) -> bool {
        let Some((StorageClass::Output, held)) = self.variable(variable) else {
            return false;
        };
        let ty = self.info.innermost(held);
        let count = if ty.op == Op::TypeStruct { ty.count } else { 0 };
        let is_invariant = |target| self.has(target, Decoration::Invariant);
        let mut targets = (0..count)
            .map(|index| (ty.id, Some(index)))
            .chain([(variable, None)]);
        targets.any(|target| {
            self.decoration(target, Decoration::BuiltIn) == Some(BuiltIn::Position as u32)
                && (is_invariant(target) || is_invariant((variable, None)))
        })
    }

    fn stage_variables(
        &mut self,
        entry: &module::EntryPoint,
        wanted: StorageClass,
    ) -> Result<Vec<StageVariable>> {
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        for &id in entry.interface {
            let Some((_, ty)) = self
                .variable(id)
                .filter(|&(class, _)| class == wanted && seen.insert(id))
            else {
                continue;
            };
            let ty = match self.ty(ty, (id, None))? {
                Type::Array { element, .. }
                    if self.is_per_vertex(entry.model, wanted, id, &element) =>
                {
                    *element
                }
                ty => ty,
            };
            self.flatten(
                &ty,
                (id, None),
                self.name((id, None)),
                &[],
                &mut None,
                &mut found,
            )?;
        }
        found.sort_by_key(|variable| (variable.location, variable.component, variable.index));
        Ok(found)
    }

    /// Whether a variable's outer array is over vertices or primitives, and so takes no locations.
    fn is_per_vertex(
        &self,
        model: ExecutionModel,
        class: StorageClass,
        variable: Id,
        element: &Type,
    ) -> bool {
        let has = |decoration| {
            self.has((variable, None), decoration)
                || matches!(element, Type::Struct(block) if self.has((block.id, Some(0)), decoration))
        };
        match (model, class) {
            (ExecutionModel::TessellationControl, _)
            | (ExecutionModel::TessellationEvaluation, StorageClass::Input) => {
                !has(Decoration::Patch)
            }
            (ExecutionModel::Geometry, StorageClass::Input) => true,
            (ExecutionModel::MeshEXT | ExecutionModel::MeshNV, StorageClass::Output) => true,
            (ExecutionModel::Fragment, StorageClass::Input) => has(Decoration::PerVertexKHR),
            _ => false,
        }
    }

    /// Lists the parts of an input or output. One without a location of its own takes the `next`, and
    /// each has the qualifiers of what holds it.
    fn flatten(
        &mut self,
        ty: &Type,
        owner: Target,
        name: String,
        inherited: &[(Decoration, Option<u32>)],
        next: &mut Option<u32>,
        found: &mut Vec<StageVariable>,
    ) -> Result<()> {
        self.count_part()?;
        if self.has(owner, Decoration::BuiltIn) {
            return Ok(());
        }
        *next = self.decoration(owner, Decoration::Location).or(*next);
        let qualifier = |&(decoration, has_operand): &(Decoration, bool)| {
            let own = self
                .decoration(owner, decoration)
                .map(|operand| (decoration, has_operand.then_some(operand)));
            own.or_else(|| inherited.iter().copied().find(|one| one.0 == decoration))
        };
        let qualifiers: Vec<_> = QUALIFIERS.iter().filter_map(qualifier).collect();
        match (ty, *next) {
            (Type::Struct(layout), _) => {
                for (index, member) in (0..).zip(&layout.members) {
                    let is_nested = !name.is_empty() && !member.name.is_empty();
                    let name = if is_nested {
                        format!("{name}.{}", member.name)
                    } else {
                        member.name.clone()
                    };
                    self.flatten(
                        &member.ty,
                        (layout.id, Some(index)),
                        name,
                        &qualifiers,
                        next,
                        found,
                    )?;
                }
            }
            (
                Type::Array {
                    element, length, ..
                },
                _,
            ) if matches!(ty.peeled().0, Type::Struct(_)) => {
                for index in 0..length.value().unwrap_or(1) {
                    self.flatten(
                        element,
                        (0, None),
                        format!("{name}[{index}]"),
                        &qualifiers,
                        next,
                        found,
                    )?;
                }
            }
            (_, Some(location)) => {
                let component = self.decoration(owner, Decoration::Component).unwrap_or(0);
                let index = self.decoration(owner, Decoration::Index).unwrap_or(0);
                found.push(StageVariable {
                    name,
                    location,
                    component,
                    index,
                    ty: ty.clone(),
                    qualifiers,
                });
                *next = Some(location.saturating_add(ty.locations()));
            }
            (_, None) => {}
        }
        Ok(())
    }
}
