//! The values of a stage's inputs and built-ins.

use spirv::{BuiltIn, ExecutionModel as Model};

use super::Run;
use crate::interp::interface::{Leaf, Place};
use crate::interp::launch::has_workgroups;
use crate::interp::number::{fraction, mix};

impl Run<'_> {
    pub(crate) fn stage_input(&self, leaf: &Leaf, lane: usize) -> u64 {
        let (model, inputs, invocation) = (
            self.program.model,
            self.setting.inputs,
            self.invocation(lane),
        );
        let mut key = leaf.place.key();
        if let Place::BuiltIn {
            built_in,
            component,
            ..
        } = leaf.place
            && let Some(built_in) = BuiltIn::from_u32(built_in)
        {
            if let Some(value) = self.float_built_in(built_in, component, invocation) {
                return leaf.num.encode(value);
            }
            if let Some(value) = self.integer_built_in(built_in, component, lane) {
                return value & leaf.num.mask();
            }
        }
        // The invocations of a quad, a patch or a workgroup share their primitive.
        if invocation != 0
            && !matches!(model, Model::Fragment | Model::TessellationControl)
            && !has_workgroups(model)
        {
            key = mix(key, invocation as u64);
        }
        // No built-in integer is negative.
        let is_index = leaf.num.is_signed() && matches!(leaf.place, Place::BuiltIn { .. });
        let value = inputs.value(key, leaf.num, false);
        if is_index && value & leaf.num.sign_bit() != 0 {
            return !value & leaf.num.mask();
        }
        if model != Model::Fragment || leaf.flat || !leaf.num.is_float() {
            return value;
        }
        let across = if invocation == 0 {
            0.0
        } else {
            self.across_quad(key, invocation)
        };
        // On some seeds each way of interpolating gives a value of its own. On the others, exact values stay exact.
        let moved = across
            + if inputs.base % 4 == 1 {
                (1 + leaf.sampling) as f64 / 256.0
            } else {
                0.0
            };
        if moved == 0.0 {
            value
        } else {
            leaf.num.encode(leaf.num.decode(value) + moved)
        }
    }

    /// How far an interpolated input is from its value in the quad's first fragment. The term in `x * y` tells fine
    /// derivatives from coarse ones.
    fn across_quad(&self, key: u64, invocation: u32) -> f64 {
        let (inputs, x, y) = (
            self.setting.inputs,
            (invocation & 1) as f64,
            (invocation >> 1 & 1) as f64,
        );
        let slope = |axis| fraction(inputs.word(mix(key, axis))) - 0.5;
        inputs.slope() * (x * slope(1) + y * slope(2) + x * y * slope(3) / 2.0)
    }

    fn float_built_in(&self, built_in: BuiltIn, component: u32, invocation: u32) -> Option<f64> {
        let key = |component| {
            Place::BuiltIn {
                built_in: built_in as u32,
                vertex: 0,
                component,
            }
            .key()
        };
        let word = self.setting.inputs.word(key(component));
        let unit = |component| {
            let start = fraction(self.setting.inputs.word(key(component)));
            (start + self.across_quad(key(component), invocation)).clamp(0.0, 1.0)
        };
        Some(match built_in {
            BuiltIn::FragCoord if component < 2 => {
                let corner = word % [4, 64, 1024][(word >> 32) as usize % 3] * 2;
                (corner + (invocation >> component & 1) as u64) as f64 + 0.5
            }
            BuiltIn::FragCoord if component == 3 => 0.125 + unit(3),
            BuiltIn::FragCoord | BuiltIn::PointCoord | BuiltIn::SamplePosition => unit(component),
            BuiltIn::TessCoord | BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR => {
                let (first, second) = (unit(0), unit(1) * (1.0 - unit(0)));
                [first, second, 1.0 - first - second][component as usize % 3]
            }
            _ => return None,
        })
    }

    fn integer_built_in(&self, built_in: BuiltIn, component: u32, lane: usize) -> Option<u64> {
        let (launch, size, axis) = (
            self.setting.launch,
            self.program.local_size,
            component as usize % 3,
        );
        let (index, subgroup) = (self.invocation(lane) as u64, launch.subgroup_size as u64);
        let local = index
            / size[..axis]
                .iter()
                .map(|&side| side as u64)
                .product::<u64>()
            % size[axis] as u64;
        let word = |built_in| {
            self.setting.inputs.word(
                Place::BuiltIn {
                    built_in: built_in as u32,
                    vertex: 0,
                    component,
                }
                .key(),
            )
        };
        let own_bit = 1u64 << (index % subgroup);
        let lanes = |set: u64| {
            (set & !0 >> (64 - subgroup))
                .checked_shr(32 * component.min(2))
                .unwrap_or(0)
        };
        let launch_id = || {
            if axis == 2 {
                0
            } else {
                word(BuiltIn::LaunchIdKHR) % 64 + index
            }
        };
        Some(match built_in {
            BuiltIn::LocalInvocationIndex => index,
            BuiltIn::LocalInvocationId => local,
            BuiltIn::GlobalInvocationId => {
                launch.workgroup[axis] as u64 * size[axis] as u64 + local
            }
            BuiltIn::WorkgroupId => launch.workgroup[axis] as u64,
            BuiltIn::NumWorkgroups => launch.workgroups[axis] as u64,
            BuiltIn::WorkgroupSize => size[axis] as u64,
            BuiltIn::SubgroupSize => subgroup,
            BuiltIn::SubgroupId => index / subgroup,
            BuiltIn::SubgroupLocalInvocationId => index % subgroup,
            BuiltIn::NumSubgroups => (size.iter().product::<u32>() as u64).div_ceil(subgroup),
            BuiltIn::SubgroupEqMask => lanes(own_bit),
            BuiltIn::SubgroupLtMask => lanes(own_bit - 1),
            BuiltIn::SubgroupLeMask => lanes(own_bit | (own_bit - 1)),
            BuiltIn::SubgroupGtMask => lanes(!(own_bit | (own_bit - 1))),
            BuiltIn::SubgroupGeMask => lanes(!(own_bit - 1)),
            BuiltIn::HelperInvocation => self.wave.discarded >> lane & 1,
            BuiltIn::InvocationId if self.program.model == Model::TessellationControl => index,
            BuiltIn::InvocationId => word(built_in) % self.program.instances as u64,
            BuiltIn::PatchVertices => 3 + word(built_in) % 2,
            BuiltIn::ViewIndex => word(built_in) % 2,
            BuiltIn::SampleId => word(built_in) % 4,
            BuiltIn::ShadingRateKHR => [0, 1, 4, 5, 6, 9, 10, 0][word(built_in) as usize % 8],
            BuiltIn::HitKindKHR => [0xFE, 0xFF, 0, 1][word(built_in) as usize % 4],
            BuiltIn::LaunchIdKHR => launch_id(),
            BuiltIn::LaunchSizeKHR if axis == 2 => 1,
            BuiltIn::LaunchSizeKHR => 68 + word(built_in) % 64,
            _ => return None,
        })
    }
}
