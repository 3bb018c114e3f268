//! The extended instruction sets.

use spirv::{
    GlslStd450Op as Glsl, Op, SpvAmdGcnShaderOp as Gcn, SpvAmdShaderTrinaryMinmaxOp as Trinary,
};

use super::values::literal;
use super::{Lowering, ZERO};
use crate::grammar::ExtSet;
use crate::interp::code::{Family, Halt, Outcome, Val};
use crate::interp::extended::{
    self, CUBE, FREXP, LDEXP, MODF, PACK_SNORM, PACK_UNORM, SQRT, UNPACK_SNORM, UNPACK_UNORM,
};
use crate::interp::number::{Num, mix};
use crate::interp::row_forms::glsl_row_form;
use crate::interp::scalar::{F_CONVERT, F_LESS, SIGN_EXTEND, ScalarFn, float};
use crate::module::{Id, Inst};

impl Lowering<'_> {
    /// Gives no value for an instruction that has none.
    pub(super) fn extended(&mut self, inst: &Inst, operands: &[u32]) -> Outcome<Option<Val>> {
        let (set, number, args) = (
            self.module.ext_set(operands[0]).ok_or(Halt::Invalid)?,
            operands[1],
            &operands[2..],
        );
        let unsupported =
            || Halt::unsupported(format_args!("instruction {number} of the set {set:?}"));
        let result = match set {
            ExtSet::Glsl => self.glsl(
                Glsl::from_u32(number).ok_or_else(unsupported)?,
                inst.ty,
                args,
            )?,
            ExtSet::AmdTrinaryMinMax => self.apply(
                extended::trinary(Trinary::from_u32(number).ok_or_else(unsupported)?),
                inst.ty,
                args,
            )?,
            ExtSet::AmdGcn => self.gcn(
                Gcn::from_u32(number).ok_or_else(unsupported)?,
                inst.ty,
                args,
            )?,
            ExtSet::AmdExplicitVertex => self
                .glsl(Glsl::InterpolateAtSample, inst.ty, args)
                .and_then(|at_sample| {
                    let scale = self.number(at_sample.num, 0.75);
                    self.map_op(Op::FMul, &[at_sample, scale])
                })?,
            ExtSet::AmdBallot => {
                self.extended_special(Family::Swizzle, inst.ty, literal(number), args)?
            }
            ExtSet::DebugPrintf => {
                let format = args
                    .first()
                    .and_then(|&id| self.module.def(id))
                    .ok_or(Halt::Invalid)?;
                let digest = self
                    .module
                    .operands(format)
                    .iter()
                    .fold(0, |digest, &word| mix(digest, word as u64));
                let digest = self.constant(Num::Address, digest);
                self.extended_special(Family::Stage, inst.ty, digest, &args[1..])?;
                return Ok(None);
            }
            _ if set.is_non_semantic() || set.is_debug_info() => return Ok(None),
            _ => return Err(unsupported()),
        };
        Ok(Some(result))
    }

    fn extended_special(
        &mut self,
        family: Family,
        ty: Id,
        first: Val,
        rest: &[Id],
    ) -> Outcome<Val> {
        let args = [Ok(first)]
            .into_iter()
            .chain(rest.iter().map(|&id| self.value(id)))
            .collect::<Outcome<_>>()?;
        let result = self.allocate(ty)?;
        self.push_special(family, Op::ExtInst, result, args);
        Ok(result)
    }

    fn gcn(&mut self, op: Gcn, ty: Id, args: &[Id]) -> Outcome<Val> {
        if op == Gcn::TimeAMD {
            let result = self.allocate(ty)?;
            self.push_special(Family::Stage, Op::ReadClockKHR, result, Vec::new());
            return Ok(result);
        }
        let direction = self.operand(args, 0)?;
        let axes = [direction.at(0)?, direction.at(1)?, direction.at(2)?];
        if op == Gcn::CubeFaceIndexAMD {
            return self.map(CUBE[0], &axes);
        }
        let coordinates = [self.map(CUBE[1], &axes)?, self.map(CUBE[2], &axes)?];
        self.join(&coordinates)
    }

    fn glsl(&mut self, op: Glsl, ty: Id, args: &[Id]) -> Outcome<Val> {
        if let Some(function) = extended::glsl(op) {
            let result = self.apply(function, ty, args)?;
            self.quicken_with(glsl_row_form(op, self.operand(args, 0)?.num, result.num));
            return Ok(result);
        }
        let (x, y, z) = (
            self.operand(args, 0)?,
            self.operand(args, 1),
            self.operand(args, 2),
        );
        match op {
            Glsl::Length => self.length(x),
            Glsl::Distance => self
                .map_op(Op::FSub, &[x, y?])
                .and_then(|difference| self.length(difference)),
            Glsl::Normalize => self
                .length(x)
                .and_then(|length| self.map_op(Op::FDiv, &[x, length])),
            Glsl::Cross => self.cross(x, y?),
            Glsl::FaceForward => {
                let (facing, flipped) = (self.dot(z?, y?)?, self.map_op(Op::FNegate, &[x])?);
                let faces_away = self.map_to(Num::Bool, F_LESS, &[facing, ZERO])?;
                self.select(faces_away, x, flipped)
            }
            Glsl::Reflect => {
                let normal = y?;
                let along = self.dot(normal, x)?;
                let twice = self.map_op(Op::FAdd, &[along, along])?;
                self.map_op(Op::FMul, &[twice, normal])
                    .and_then(|change| self.map_op(Op::FSub, &[x, change]))
            }
            Glsl::Refract => self.refract(x, y?, z?),
            Glsl::Determinant => self.determinant(self.matrix(x)?),
            Glsl::MatrixInverse => self.inverse(self.matrix(x)?),
            Glsl::Ldexp => self
                .map_to(Num::I64, SIGN_EXTEND, &[y?])
                .and_then(|exponent| self.map(LDEXP, &[x, exponent])),
            Glsl::Modf | Glsl::Frexp => {
                let functions = if op == Glsl::Modf { MODF } else { FREXP };
                let second = self.allocate(self.pointer(y?)?.1.element)?;
                self.map_into(second, functions[1], &[x])?;
                self.store(args[1], second)?;
                self.map(functions[0], &[x])
            }
            Glsl::ModfStruct | Glsl::FrexpStruct => {
                let functions = if op == Glsl::ModfStruct { MODF } else { FREXP };
                let second = self
                    .program
                    .types
                    .part(&self.ty(ty)?, 1, Default::default())?
                    .ty;
                let parts = [
                    self.map(functions[0], &[x])?,
                    self.map_to(self.ty(second)?.num, functions[1], &[x])?,
                ];
                // Marked as bits, so that the pair is not taken for floats alone.
                Ok(self.join(&parts)?.read_as(Num::U64))
            }
            Glsl::PackSnorm4x8 => self.pack(x, PACK_SNORM, Num::I8),
            Glsl::PackUnorm4x8 => self.pack(x, PACK_UNORM, Num::U8),
            Glsl::PackSnorm2x16 => self.pack(x, PACK_SNORM, Num::I16),
            Glsl::PackUnorm2x16 => self.pack(x, PACK_UNORM, Num::U16),
            Glsl::PackHalf2x16 => self.pack(x, F_CONVERT, Num::F16),
            Glsl::PackDouble2x32 => self.bitcast(x, Num::F64),
            Glsl::UnpackSnorm4x8 => self.unpack(x, UNPACK_SNORM, Num::I8),
            Glsl::UnpackUnorm4x8 => self.unpack(x, UNPACK_UNORM, Num::U8),
            Glsl::UnpackSnorm2x16 => self.unpack(x, UNPACK_SNORM, Num::I16),
            Glsl::UnpackUnorm2x16 => self.unpack(x, UNPACK_UNORM, Num::U16),
            Glsl::UnpackHalf2x16 => self.unpack(x, F_CONVERT, Num::F16),
            Glsl::UnpackDouble2x32 => self.bitcast(x, Num::U32),
            // Each moves the input a little, by an amount that its operand decides.
            Glsl::InterpolateAtCentroid => {
                self.interpolate(ty, args[0], float!(|v| v * 1.03125 + 0.015625), &[])
            }
            Glsl::InterpolateAtSample => {
                let sample = self.map_to(
                    self.ty(ty)?.num,
                    |n, a, _, _| Some(n.to.encode(a as f64)),
                    &[y?],
                )?;
                self.interpolate(
                    ty,
                    args[0],
                    float!(|v, sample| v + (sample + 1.0) / 32.0),
                    &[sample],
                )
            }
            Glsl::InterpolateAtOffset => {
                let offset = self.map_to(self.ty(ty)?.num, F_CONVERT, &[y?])?;
                self.interpolate(
                    ty,
                    args[0],
                    float!(|v, x, y| v + x / 8.0 - y / 13.0),
                    &[offset.at(0)?, offset.at(1)?],
                )
            }
            _ => Err(Halt::unsupported(format_args!("GLSL.std.450 {op:?}"))),
        }
    }

    fn length(&mut self, vector: Val) -> Outcome<Val> {
        if vector.count == 1 {
            return self.map(float!(|x| x.abs()), &[vector]);
        }
        let squared = self.dot(vector, vector)?;
        let length = self.map(SQRT, &[squared])?;
        self.quicken_with(glsl_row_form(Glsl::Sqrt, squared.num, length.num));
        Ok(length)
    }

    fn refract(&mut self, incident: Val, normal: Val, eta: Val) -> Outcome<Val> {
        let (cosine, eta) = (
            self.dot(normal, incident)?,
            self.map_to(incident.num, F_CONVERT, &[eta])?,
        );
        let k = self.map(
            float!(|cosine, eta| 1.0 - eta * eta * (1.0 - cosine * cosine)),
            &[cosine, eta],
        )?;
        let bend = self.map(
            float!(|cosine, eta, k| eta * cosine + k.sqrt()),
            &[cosine, eta, k],
        )?;
        let parts = [
            self.map_op(Op::FMul, &[eta, incident])?,
            self.map_op(Op::FMul, &[bend, normal])?,
        ];
        let (refracted, zeros) = (
            self.map_op(Op::FSub, &parts)?,
            self.repeat(ZERO.read_as(k.num), incident.count)?,
        );
        let is_reflected = self.map_to(Num::Bool, F_LESS, &[k, ZERO])?;
        self.select(is_reflected, zeros, refracted)
    }

    fn pack(&mut self, vector: Val, narrow: ScalarFn, via: Num) -> Outcome<Val> {
        let fields = self.map_to(via, narrow, &[vector])?;
        self.bitcast(fields, Num::U32)
    }

    fn unpack(&mut self, word: Val, widen: ScalarFn, via: Num) -> Outcome<Val> {
        let fields = self.bitcast(word, via)?;
        self.map_to(Num::F32, widen, &[fields])
    }

    fn interpolate(
        &mut self,
        ty: Id,
        input: Id,
        shift: ScalarFn,
        operands: &[Val],
    ) -> Outcome<Val> {
        let value = self.load(ty, input)?;
        self.map(shift, &[&[value], operands].concat())
    }
}
