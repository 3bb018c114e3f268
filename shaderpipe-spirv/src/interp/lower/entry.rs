//! What a program needs in order to be entered with arguments, and to be traced.

use spirv::{Op, StorageClass as Class};

use super::Lowering;
use super::values::literal;
use crate::interp::code::{Access, Family, Halt, Outcome, Output, Space, Step, Val};
use crate::interp::interface::leaves;
use crate::interp::number::Num;
use crate::interp::resources::Resource;
use crate::interp::types::Shape;
use crate::module::{Function, Id, Inst, holds, kind};

impl Lowering<'_> {
    /// Reads an OpenCL kernel's arguments as if they were push constants, each at an offset of its own.
    pub(super) fn kernel_arguments(&mut self, kernel: &Function) -> Outcome {
        for (index, parameter) in self.parameters(kernel).enumerate() {
            let value = self.value(parameter.id)?;
            if value.count == 1 {
                let block = self.resources.address(Resource::PushConstants, false)?;
                let pointer = self.constant(Num::Address, block + 8 * index as u64).slot;
                let fields = self.program.fields.len() as u32;
                self.program.fields.push((0, value.num));
                self.emit(Step::Load(Access {
                    space: Space::Buffers,
                    pointer,
                    value: value.slot,
                    count: 1,
                    fields,
                }));
            }
        }
        Ok(())
    }

    /// Gives each parameter slots for its argument. Those passed by pointer are outputs, as the result is.
    pub(super) fn call_arguments(&mut self, function: &Function, result: Val) -> Outcome {
        self.program.outputs.clear();
        for parameter in self.parameters(function) {
            let mut storage = self.value(parameter.id)?;
            let ty = self.ty(parameter.ty)?;
            if let Shape::Pointer(Class::Function | Class::Private) = ty.shape {
                storage = self.allocate(ty.element)?;
                let (pointer, address) = (self.value(parameter.id)?, self.address_of(storage));
                self.copy(pointer, address)?;
                self.give_out(parameter.id, storage);
            }
            let opaque = holds::TEXTURE
                | holds::ACCELERATION_STRUCTURE
                | holds::OTHER_POINTER
                | holds::STORAGE_BUFFER_POINTER
                | holds::WORKGROUP_POINTER;
            if self.survey.info.ty(storage.ty).holds(opaque) {
                return Err(Halt::unsupported(
                    "a function that takes a descriptor or a pointer to shared memory",
                ));
            }
            self.program.parameters.push((parameter.id, storage));
        }
        self.give_out(function.id, result);
        Ok(())
    }

    fn give_out(&mut self, id: Id, storage: Val) {
        let mut output = Output {
            class: Class::Function,
            space: Space::Registers,
            first: storage.slot,
            stream: 0,
            leaves: Vec::new(),
        };
        let (types, variable) = (&self.program.types, (id, Class::Function, storage.ty));
        leaves(
            self.survey,
            types,
            self.program.model,
            variable,
            &mut output.leaves,
        );
        self.program.outputs.push(output);
    }

    /// Tells the host what `inst` has stored, or its result if that has a name or comes from a call. In a module whose
    /// locals have been optimized away, that is every result.
    pub(super) fn mark(&mut self, inst: &Inst) {
        let (info, operands) = (self.survey.info, self.module.operands(inst));
        let (named, value) = match inst.op {
            Op::Store => (operands[0], operands[1]),
            Op::FunctionCall if info.name(inst.id).is_none() => (operands[0], inst.id),
            _ if info.name(inst.id).is_some() || self.traces_all => (inst.id, inst.id),
            _ => return,
        };
        let is_data = kind::SCALAR | kind::VECTOR | kind::MATRIX | kind::ARRAY | kind::STRUCT;
        let Some(value) = self
            .value(value)
            .ok()
            .filter(|_| info.type_of(value).is(is_data))
        else {
            return;
        };
        let (mut args, mut pointer) = (vec![literal(named), value], named);
        while let Some(chain) = self.module.def(pointer)
            && matches!(chain.op, Op::AccessChain | Op::InBoundsAccessChain)
        {
            let operands = self.module.operands(chain);
            for &index in &operands[1..] {
                args.extend(
                    self.value(index)
                        .into_iter()
                        .flat_map(|val| [literal(index), val]),
                );
            }
            pointer = operands[0];
        }
        self.push_special(Family::Stage, Op::Nop, Val::default(), args);
    }
}

/// Whether no local variable, parameter or value has a name.
pub(super) fn has_no_named_values(module: &crate::module::Module) -> bool {
    let (info, body) = (module.info(), &module.insts[module.globals().len()..]);
    !body
        .iter()
        .any(|inst| inst.ty != 0 && inst.op != Op::Function && info.name(inst.id).is_some())
}
