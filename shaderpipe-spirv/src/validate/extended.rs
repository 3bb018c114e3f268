//! Extended instructions, and the types of those in GLSL.std.450.

use spirv::{Capability, GlslStd450Op as Glsl, Op, StorageClass as Class};

use super::checker::{Checker, home};
use super::debug_info;
use super::fault::Check;
use super::sections::Section;
use super::stages::stage;
use super::types::{Type, Want, any, kind};
use crate::grammar::ExtSet;
use crate::module::{Id, Inst};

const FLOATS: Want = any(kind::FLOATS);

fn operand_count(op: Glsl) -> usize {
    use Glsl::*;
    match op {
        Atan2 | Pow | Modf | Frexp | Ldexp | Step | Distance | Cross | Reflect => 2,
        FMin | UMin | SMin | NMin | FMax | UMax | SMax | NMax | InterpolateAtSample
        | InterpolateAtOffset => 2,
        FClamp | UClamp | SClamp | NClamp | FMix | IMix | SmoothStep | Fma | FaceForward
        | Refract => 3,
        _ => 1,
    }
}

impl Checker<'_> {
    /// The set of an extended instruction, if its import came in its proper place.
    #[inline(always)]
    pub(super) fn set_of(&self, inst: &Inst) -> Option<ExtSet> {
        let slot = &self.slots[self.module.operands(inst)[0] as usize];
        if slot.home == home::IMPORT {
            Some(self.module.imports[slot.data as usize].1)
        } else {
            None
        }
    }

    pub(super) fn imported_set(&self, inst: &Inst) -> Check<ExtSet> {
        let set = self
            .set_of(inst)
            .ok_or_else(|| self.fault(format_args!("the set is not imported")))?;
        if matches!(inst.op, Op::ExtInstWithForwardRefsKHR) {
            self.op_enabled(inst)?;
            ensure!(
                self,
                set.is_non_semantic(),
                "only a non-semantic instruction may refer forward"
            );
        }
        Ok(set)
    }

    pub(super) fn extended_outside_block(&mut self, inst: &Inst, section: Section) -> Check {
        let (set, ops, result) = (
            self.imported_set(inst)?,
            self.module.operands(inst),
            self.ty(inst.ty)?.place,
        );
        let in_function = section == Section::Functions && {
            let function = &self.module.functions[self.function];
            (function.first as usize..function.last as usize).contains(&self.at)
        };
        let allowed = match set.is_debug_info() {
            true if debug_info::is_local(set, ops[1]) => in_function,
            true => section == Section::Declarations,
            false => set.is_non_semantic() && !in_function,
        };
        ensure!(
            self,
            allowed,
            "this extended instruction cannot lie here, outside a block"
        );
        self.describing(inst, set, result, ops, false)?;
        self.define(inst.id, home::OTHER, 0, 0);
        Ok(())
    }

    pub(super) fn extended(&mut self, inst: &Inst, result: u32, ops: &[u32]) -> Check {
        let set = self.imported_set(inst)?;
        if set.is_non_semantic() || set.is_debug_info() {
            let local = !set.is_debug_info() || debug_info::is_local(set, ops[1]);
            ensure!(
                self,
                local,
                "this debug instruction belongs before the functions"
            );
            self.describing(inst, set, result, ops, true)?;
            self.define(inst.id, home::OTHER, 0, 0);
            return Ok(());
        }
        for (at, &id) in ops.iter().enumerate().skip(2) {
            if inst.ids.has(at) {
                self.operand(inst, id)?;
            }
        }
        if !matches!(set, ExtSet::Glsl) {
            self.optional(self.takes_its_operands(inst))?;
        } else if let Err(fault) = self.glsl(ops[1], &self.types[result as usize], &ops[2..]) {
            self.broken_operation(inst, Err(fault))?;
        }
        self.define_local(inst, &self.types[result as usize])
    }

    /// An instruction that only describes, and so may name types, strings and functions as well as values.
    fn describing(
        &mut self,
        inst: &Inst,
        set: ExtSet,
        result: u32,
        ops: &[u32],
        in_block: bool,
    ) -> Check {
        let looks_ahead = matches!(inst.op, Op::ExtInstWithForwardRefsKHR);
        let mut looked_ahead = false;
        for (at, &id) in ops.iter().enumerate().skip(2) {
            match if inst.ids.has(at) {
                self.home(id)
            } else {
                home::OTHER
            } {
                home::NONE if looks_ahead || set.has_literals() => {
                    looked_ahead = self.defined_anywhere(id).map(|_| true)?
                }
                home::NONE => self.defined_before(id)?,
                home::VARIABLE if in_block => self.operand(inst, id)?,
                found @ home::FIRST_BLOCK..home::RESTRICTED if in_block => {
                    self.dominates_here(id, found)?
                }
                home::RESTRICTED.. => self.operand(inst, id)?,
                _ => {}
            }
        }
        ensure!(
            self,
            looked_ahead || !looks_ahead,
            "nothing here is defined later, so this must be a plain OpExtInst"
        );
        if set.is_debug_info() {
            self.gives(&self.types[result as usize], any(kind::VOID))?;
        }
        match set {
            ExtSet::ShaderDebugInfo => self.debug_info(ops[1], &ops[2..]),
            ExtSet::NonSemantic => self.optional(self.other_non_semantic(ops)),
            _ => Ok(()),
        }
    }

    fn glsl(&self, number: u32, result: &Type, ops: &[Id]) -> Check {
        use Glsl::*;
        let Some(op) = Glsl::from_u32(number).filter(|op| !matches!(op, IMix)) else {
            return Err(self.fault(format_args!("GLSL.std.450 has no instruction {number}")));
        };
        let count = operand_count(op);
        ensure!(
            self,
            ops.len() == count,
            "{op:?} takes {count} operands, not {}",
            ops.len()
        );
        let (gives, takes) = match op {
            _ if (Radians as u32..=Log2 as u32).contains(&number) => {
                ensure!(self, result.bits != 64, "{op:?} has no 64-bit form");
                return self.uniformly(result, ops, kind::FLOATS);
            }
            SAbs | SSign | UMin | SMin | UMax | SMax | UClamp | SClamp | FindILsb => {
                return self.int_arithmetic(result, ops, kind::INTS);
            }
            FindSMsb | FindUMsb => (
                any(kind::INTS).bits(32),
                any(kind::INTS).bits(32).lanes(result.lanes),
            ),
            PackSnorm4x8 | PackUnorm4x8 => (Want::INT32, Want::vec(4)),
            PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16 => (Want::INT32, Want::vec(2)),
            PackDouble2x32 => (any(kind::FLOAT).bits(64), Want::ivec(2)),
            UnpackSnorm4x8 | UnpackUnorm4x8 => (Want::vec(4), Want::INT32),
            UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 => (Want::vec(2), Want::INT32),
            UnpackDouble2x32 => (Want::ivec(2), any(kind::FLOAT).bits(64)),
            Determinant | MatrixInverse => {
                let matrix = self.is(ops[0], any(kind::MATRIX))?;
                ensure!(
                    self,
                    matrix.lanes == matrix.count,
                    "the matrix must be square"
                );
                return self.gives_type(
                    result,
                    if matches!(op, Determinant) {
                        self.scalar(matrix)
                    } else {
                        matrix
                    },
                );
            }
            Length | Distance => {
                let point = self.is(ops[0], FLOATS)?;
                self.have_type(&ops[1..], point)?;
                return self.gives_type(result, self.scalar(point));
            }
            Cross => {
                return self
                    .gives(result, FLOATS.lanes(3))
                    .and_then(|()| self.have_type(ops, result));
            }
            Refract | Ldexp => {
                self.uniformly(result, &ops[..count - 1], kind::FLOATS)?;
                let last = if matches!(op, Refract) {
                    any(kind::FLOAT)
                } else {
                    any(kind::INTS).lanes(result.lanes)
                };
                return self.is(ops[count - 1], last).map(drop);
            }
            Modf | Frexp | ModfStruct | FrexpStruct => return self.split_float(op, result, ops),
            InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset => {
                return self.interpolate(op, result, ops);
            }
            _ => return self.uniformly(result, ops, kind::FLOATS),
        };
        self.signature(result, gives, ops, &[takes])
    }

    fn split_float(&self, op: Glsl, result: &Type, ops: &[Id]) -> Check {
        let (first, second) = match ops.get(1) {
            Some(&pointer) => (
                result,
                self.element(self.is(pointer, any(kind::TYPED_POINTER))?),
            ),
            None => self.pair(result)?,
        };
        self.uniformly(first, &ops[..1], kind::FLOATS)?;
        if matches!(op, Glsl::Modf | Glsl::ModfStruct) {
            ensure!(
                self,
                second.place == first.place,
                "the whole part must have the type of the fraction"
            );
        } else {
            let bits = if second.bits == 16 && self.has_extension("SPV_AMD_gpu_shader_int16") {
                16
            } else {
                32
            };
            let fits = second.fits(any(kind::INTS).bits(bits).lanes(first.lanes));
            ensure!(
                self,
                fits,
                "the exponent must have a 32-bit integer for each component"
            );
        }
        Ok(())
    }

    fn interpolate(&self, op: Glsl, result: &Type, ops: &[Id]) -> Check {
        self.needs(
            Capability::InterpolationFunction,
            "interpolation at a place",
        )?;
        let width = |ty: &Type| {
            if ty.bits == 16 && self.has_extension("SPV_AMD_gpu_shader_half_float") {
                16
            } else {
                32
            }
        };
        self.gives(result, FLOATS.bits(width(result)))?;
        // HLSL passes the value or a copy of it, and legalization finds its pointer.
        let is_value = self.options.before_legalization && std::ptr::eq(self.of(ops[0]), result);
        let classes = [Class::Input, Class::Function];
        let classes = &classes[..1 + self.options.before_legalization as usize];
        if !is_value {
            self.gives_type(result, self.element(self.pointer_into(ops[0], classes)?))?;
        }
        match op {
            Glsl::InterpolateAtSample => _ = self.is(ops[1], Want::INT32)?,
            Glsl::InterpolateAtOffset => {
                _ = self.is(ops[1], Want::vec(2).bits(width(self.of(ops[1]))))?
            }
            _ => {}
        }
        self.only_in(stage::FRAGMENT)
    }
}
