//! Types, constants, global variables and execution modes.

use spirv::{
    BuiltIn, Decoration, ExecutionMode, ExecutionModel as Model, Op, StorageClass as Class,
};

use super::{Lowering, MAX_SLOTS, ZERO};
use crate::interp::code::{Access, Halt, Outcome, Output, Space, Step, Val, variable_address};
use crate::interp::interface::leaves;
use crate::interp::launch::has_workgroups;
use crate::interp::number::Num;
use crate::interp::resources::Resource;
use crate::interp::survey::literal;
use crate::module::{EntryPoint, Id, Inst};

/// What `OpConstantSizeOfEXT` gives for every kind of descriptor.
const DESCRIPTOR_BYTES: u64 = 32;

impl Lowering<'_> {
    /// A declaration that cannot be lowered is left out, and halts whatever uses it.
    pub(super) fn globals(&mut self, entry: &EntryPoint) -> Outcome {
        let mut interface = entry.interface.to_vec();
        interface.sort_unstable();
        let mut size_override = None;
        for inst in self.module.globals() {
            let lowered = match inst.op {
                Op::Variable | Op::UntypedVariableKHR => self.global_variable(inst, &interface),
                _ if inst.ty != 0 => {
                    if matches!(inst.op, Op::ConstantComposite | Op::SpecConstantComposite)
                        && self.survey.is_workgroup_size(inst.id)
                    {
                        size_override = Some(inst.id);
                    }
                    self.evaluating = true;
                    let lowered = self.global_constant(inst);
                    self.evaluating = false;
                    lowered
                }
                Op::TypeArray
                    if self
                        .value(self.module.operands(inst)[1])
                        .is_ok_and(|size| self.known(size).is_none()) =>
                {
                    return Err(Halt::Undefined("has an array of undefined size"));
                }
                _ if inst.id != 0 || matches!(inst.op, Op::TypeForwardPointer) => {
                    let (values, constants) = (&self.values, &self.constants);
                    let size = |id: Id| {
                        let val = Some(values[id as usize].val).filter(|val| val.count == 1)?;
                        Some(constants.uniform(val.slot)?.min(u32::MAX as u64) as u32)
                    };
                    let id = match inst.op {
                        Op::TypeForwardPointer => self.module.operands(inst)[0],
                        _ => inst.id,
                    };
                    self.program.types.declare(&self.survey.info, id, &size);
                    Ok(())
                }
                _ => Ok(()),
            };
            if let Err(limit @ Halt::Limit(_)) = lowered {
                return Err(limit);
            }
        }
        self.execution_modes(entry.function, size_override)
    }

    fn global_constant(&mut self, inst: &Inst) -> Outcome {
        let operands = self.module.operands(inst);
        let val = match inst.op {
            Op::Constant | Op::ConstantTrue | Op::ConstantFalse => {
                let (num, bits) = literal(&self.survey.info, inst).ok_or(Halt::Invalid)?;
                self.constant(num, bits)
            }
            Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                let (num, default) = literal(&self.survey.info, inst).ok_or(Halt::Invalid)?;
                let chosen = &self.settings.spec_constants;
                let spec_id = self.survey.info.decoration(inst.id, Decoration::SpecId);
                let bits = match spec_id
                    .and_then(|id| chosen.binary_search_by_key(&id, |pair| pair.0).ok())
                {
                    Some(at) if num == Num::Bool => (chosen[at].1 != 0) as u64,
                    Some(at) => chosen[at].1 & num.mask(),
                    None => default,
                };
                self.constant(num, bits)
            }
            Op::ConstantNull => self.repeat(ZERO, self.ty(inst.ty)?.slots)?,
            Op::ConstantSizeOfEXT => self.constant(Num::U32, DESCRIPTOR_BYTES),
            Op::ConstantComposite | Op::SpecConstantComposite => {
                self.pure(Op::CompositeConstruct, inst, operands)?
            }
            Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
                self.pure(Op::CompositeConstructReplicateEXT, inst, operands)?
            }
            Op::SpecConstantOp => self.pure(
                Op::from_u32(operands[0]).ok_or(Halt::Invalid)?,
                inst,
                &operands[1..],
            )?,
            Op::Undef => self.allocate(inst.ty)?,
            _ => return Ok(()),
        };
        self.define(inst.id, inst.ty, val)
    }

    fn global_variable(&mut self, inst: &Inst, interface: &[Id]) -> Outcome {
        let operands = self.module.operands(inst);
        let class = Class::from_u32(operands[0]).ok_or(Halt::Invalid)?;
        // The other entry points' variables may share locations with this one's.
        if matches!(class, Class::Input | Class::Output)
            && interface.binary_search(&inst.id).is_err()
        {
            return Ok(());
        }
        let (space, pointee) = (self.space(class)?, self.ty(inst.ty)?.element);
        let address = match space {
            Space::Buffers | Space::Handles | Space::Device => {
                let held = if pointee != 0 {
                    pointee
                } else {
                    operands.get(1).copied().unwrap_or(0)
                };
                self.resource_variable(inst.id, class, held)?
            }
            _ => {
                let initializer = operands.get(1).map(|&id| self.value(id)).transpose()?;
                self.slot_variable((inst.id, class, pointee), space, initializer)?
            }
        };
        let pointer = self.constant(Num::Address, address);
        self.define(inst.id, inst.ty, pointer)
    }

    fn resource_variable(&mut self, id: Id, class: Class, held: Id) -> Outcome<u64> {
        let decoration = |decoration| self.survey.info.decoration(id, decoration);
        let resource = match (
            class,
            decoration(Decoration::Binding),
            decoration(Decoration::BuiltIn),
        ) {
            (Class::PushConstant, ..) => Resource::PushConstants,
            (Class::ShaderRecordBufferKHR, ..) => Resource::ShaderRecord,
            (Class::Workgroup, ..) => Resource::Workgroup,
            (_, Some(binding), _) => Resource::Binding {
                set: decoration(Decoration::DescriptorSet).unwrap_or(0),
                binding,
            },
            (_, _, Some(built_in)) if built_in != BuiltIn::WorkgroupSize as u32 => {
                Resource::Heap(built_in)
            }
            _ => return Err(Halt::Invalid),
        };
        let bulk = class == Class::StorageBuffer
            || self
                .survey
                .info
                .decoration(held, Decoration::BufferBlock)
                .is_some();
        let address = self.resources.address(resource, bulk)?;
        self.program.resources.push((id, address, held));
        Ok(address)
    }

    /// Lays out a variable that lives in slots or cells, and gives its address.
    fn slot_variable(
        &mut self,
        variable: (Id, Class, Id),
        space: Space,
        initializer: Option<Val>,
    ) -> Outcome<u64> {
        let (id, class, pointee) = variable;
        let count = self.ty(pointee)?.slots;
        if initializer.is_some_and(|initializer| initializer.count != count) {
            return Err(Halt::Invalid);
        }
        let first = match space {
            Space::Inputs => return self.input_variable(variable, count),
            Space::Shared => {
                let first = self.program.shared_cells;
                if count > MAX_SLOTS - first {
                    return Err(Halt::Limit("shared memory"));
                }
                self.program.shared_cells += count;
                self.program
                    .shared_initializers
                    .extend(initializer.map(|value| (first, value)));
                first
            }
            _ => {
                let storage = self.allocate(pointee)?;
                self.variables.push(storage);
                initializer
                    .map(|value| self.copy(storage, value))
                    .transpose()?;
                storage.slot
            }
        };
        match class {
            Class::Private | Class::Workgroup => return Ok(variable_address(first, count)),
            Class::RayPayloadKHR | Class::CallableDataKHR => {
                self.payloads.extend(
                    self.survey
                        .info
                        .decoration(id, Decoration::Location)
                        .map(|at| (class, at, id)),
                );
                return Ok(variable_address(first, count));
            }
            Class::IncomingRayPayloadKHR | Class::IncomingCallableDataKHR => {
                let incoming = self.input_variable(variable, count)?;
                let pointer = self.constant(Num::Address, incoming).slot;
                self.emit(Step::Load(Access {
                    space: Space::Inputs,
                    pointer,
                    value: first,
                    count,
                    fields: 0,
                }));
            }
            _ => {}
        }
        let stream = self
            .survey
            .info
            .decoration(id, Decoration::Stream)
            .unwrap_or(0);
        let mut output = Output {
            class,
            space,
            first,
            stream,
            leaves: Vec::new(),
        };
        leaves(
            self.survey,
            &self.program.types,
            self.program.model,
            variable,
            &mut output.leaves,
        );
        self.program.outputs.push(output);
        Ok(variable_address(first, count))
    }

    fn input_variable(&mut self, variable: (Id, Class, Id), count: u32) -> Outcome<u64> {
        let first = self.program.inputs.len() as u32;
        if count > MAX_SLOTS - first {
            return Err(Halt::Limit("inputs"));
        }
        leaves(
            self.survey,
            &self.program.types,
            self.program.model,
            variable,
            &mut self.program.inputs,
        );
        Ok(variable_address(first, count))
    }

    /// Where the variables of a storage class live in this stage.
    pub(super) fn space(&self, class: Class) -> Outcome<Space> {
        let model = self.program.model;
        Ok(match class {
            Class::Function | Class::Private => Space::Registers,
            Class::Input => Space::Inputs,
            Class::Output
                if matches!(
                    model,
                    Model::TessellationControl | Model::MeshEXT | Model::MeshNV
                ) =>
            {
                Space::Shared
            }
            Class::Workgroup if self.survey.overlays_shared_memory => Space::Buffers,
            Class::Workgroup => Space::Shared,
            Class::TaskPayloadWorkgroupEXT if model == Model::TaskEXT => Space::Shared,
            Class::TaskPayloadWorkgroupEXT => Space::Inputs,
            Class::HitAttributeKHR if model != Model::IntersectionKHR => Space::Inputs,
            Class::Output
            | Class::HitAttributeKHR
            | Class::RayPayloadKHR
            | Class::IncomingRayPayloadKHR
            | Class::CallableDataKHR
            | Class::IncomingCallableDataKHR => Space::Registers,
            Class::Uniform
            | Class::StorageBuffer
            | Class::PushConstant
            | Class::ShaderRecordBufferKHR
            | Class::Image => Space::Buffers,
            Class::PhysicalStorageBuffer | Class::CrossWorkgroup => Space::Device,
            Class::UniformConstant => Space::Handles,
            _ => return Err(Halt::unsupported(format_args!("storage class {class:?}"))),
        })
    }

    fn execution_modes(&mut self, function: Id, size_override: Option<Id>) -> Outcome {
        for inst in self.module.globals() {
            if !matches!(inst.op, Op::ExecutionMode | Op::ExecutionModeId) {
                continue;
            }
            let operands = self.module.operands(inst);
            match (ExecutionMode::from_u32(operands[1]), &operands[2..]) {
                _ if operands[0] != function => {}
                (Some(ExecutionMode::LocalSize), &[x, y, z]) => self.program.local_size = [x, y, z],
                (Some(ExecutionMode::LocalSizeId), &[x, y, z]) => {
                    self.set_local_size([self.value(x)?, self.value(y)?, self.value(z)?])?;
                }
                (Some(ExecutionMode::OutputVertices), &[count])
                    if self.program.model == Model::TessellationControl =>
                {
                    self.program.local_size = [count, 1, 1];
                }
                (Some(ExecutionMode::Invocations), &[count]) => {
                    self.program.instances = count.max(1)
                }
                _ => {}
            }
        }
        match size_override.filter(|_| has_workgroups(self.program.model)) {
            Some(id) => {
                let size = self.value(id)?;
                self.set_local_size([size.at(0)?, size.at(1)?, size.at(2)?])
            }
            None => Ok(()),
        }
    }

    fn set_local_size(&mut self, size: [Val; 3]) -> Outcome {
        for (axis, val) in size.into_iter().enumerate() {
            let size = self
                .known(val)
                .ok_or(Halt::Undefined("has an undefined workgroup size"))?;
            self.program.local_size[axis] = size as u32;
        }
        Ok(())
    }
}
