//! The values of a stage's inputs and built-ins.

use spirv::{BuiltIn, ExecutionModel as Model};

use super::Run;
use crate::interp::interface::{Leaf, Place};
use crate::interp::launch::has_workgroups;
use crate::interp::number::{Num, fraction, mix};
use crate::interp::terms::Variable;

/// The widest framebuffer, and the widest grid of rays.
const MOST_PIXELS: u32 = 16_384;

/// What a stage's input is made from.
pub(super) enum Source {
    /// Nothing that a search can choose.
    Fixed,
    Uniform(Variable),
    /// Other invocations may have other values.
    Varying(Variable),
    /// The centre of the pixel that holds this position.
    Pixel(Variable),
    /// The invocation's index divided by `unit`, modulo `base`.
    Digit {
        unit: u32,
        base: u32,
    },
    /// An axis of the invocation's id in its workgroup, of its global id, of the workgroup's id or of their number.
    Local(usize),
    Global(usize),
    Workgroup(usize),
    Workgroups(usize),
}

/// The pixel that holds a position.
pub(super) fn pixel(position: f64) -> u64 {
    (position as u64).min(MOST_PIXELS as u64 - 1)
}

/// The values that a search may give a built-in which seeds keep smaller.
fn range_of(built_in: BuiltIn, component: u32) -> Option<(u32, u32)> {
    Some(match built_in {
        BuiltIn::ViewIndex => (0, 5),
        BuiltIn::SampleId => (0, 15),
        BuiltIn::PatchVertices => (1, 32),
        BuiltIn::HitKindKHR => (0, 255),
        BuiltIn::LaunchIdKHR if component < 2 => (0, MOST_PIXELS - 4),
        BuiltIn::LaunchSizeKHR if component < 2 => (4, MOST_PIXELS),
        _ => return None,
    })
}

impl Run<'_> {
    pub(super) fn source_of(&self, leaf: &Leaf) -> Source {
        use BuiltIn::*;
        let (key, model, subgroup) = (
            leaf.place.key(),
            self.program.model,
            self.setting.launch.subgroup_size,
        );
        let (free, is_grouped) = (
            Variable::free(key, leaf.num),
            has_workgroups(model) || model == Model::TessellationControl,
        );
        let Place::BuiltIn {
            built_in,
            component,
            ..
        } = leaf.place
        else {
            return if has_workgroups(model) {
                Source::Uniform(free)
            } else {
                Source::Varying(free)
            };
        };
        let (axis, index) = (
            component as usize % 3,
            Variable::within(key, 0, i32::MAX as u32),
        );
        let Some(built_in) = BuiltIn::from_u32(built_in) else {
            return Source::Fixed;
        };
        if let Some((least, most)) = range_of(built_in, component) {
            let variable = Variable::within(key, least, most);
            return if matches!(built_in, LaunchIdKHR | HitKindKHR) {
                Source::Varying(variable)
            } else {
                Source::Uniform(variable)
            };
        }
        match built_in {
            LocalInvocationId => Source::Local(axis),
            GlobalInvocationId => Source::Global(axis),
            WorkgroupId => Source::Workgroup(axis),
            NumWorkgroups => Source::Workgroups(axis),
            LocalInvocationIndex | InvocationId if is_grouped => Source::Digit {
                unit: 1,
                base: u32::MAX,
            },
            SubgroupLocalInvocationId if is_grouped => Source::Digit {
                unit: 1,
                base: subgroup,
            },
            SubgroupId if is_grouped => Source::Digit {
                unit: subgroup,
                base: u32::MAX,
            },
            InvocationId => Source::Varying(Variable::within(key, 0, self.program.instances - 1)),
            FragCoord if component < 2 => Source::Pixel(free),
            TessCoord | BaryCoordKHR | BaryCoordNoPerspKHR if component == 2 => Source::Fixed,
            _ if self.integer_built_in(built_in, component, 0).is_some() => Source::Fixed,
            DrawIndex | BaseVertex | BaseInstance => Source::Uniform(index),
            _ if self.is_index(leaf) => Source::Varying(index),
            _ => Source::Varying(free),
        }
    }

    /// Whether its top bit is clear. No built-in is negative, and a module that declares one unsigned must see the same
    /// values as one that does not.
    fn is_index(&self, leaf: &Leaf) -> bool {
        match leaf.place {
            Place::BuiltIn { built_in, .. } => {
                leaf.num.is_signed() || self.setting.inputs.is_signed(built_in)
            }
            _ => false,
        }
    }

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
        let value = inputs.value(key, leaf.num, false);
        if self.is_index(leaf) && value & leaf.num.sign_bit() != 0 {
            return !value & leaf.num.mask();
        }
        if model != Model::Fragment || leaf.flat || !leaf.num.is_float() {
            return value;
        }
        let across = self.across_quad(key, invocation);
        // On some seeds each way of interpolating gives a value of its own. On the others, exact values stay exact.
        let moved = across
            + if inputs.base % 4 == 1 && inputs.pinned(key).is_none() {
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

    /// How far an interpolated input is from its value in the quad's first fragment or, if it is pinned, in the traced
    /// one. The term in `x * y` tells fine derivatives from coarse ones.
    fn across_quad(&self, key: u64, invocation: u32) -> f64 {
        let inputs = self.setting.inputs;
        let origin = if inputs.pinned(key).is_some() {
            self.setting.launch.focused()
        } else {
            0
        };
        if invocation == origin {
            return 0.0;
        }
        let slope = |axis| fraction(inputs.word(mix(key, axis))) - 0.5;
        let at = |invocation: u32| {
            let (x, y) = ((invocation & 1) as f64, (invocation >> 1 & 1) as f64);
            x * slope(1) + y * slope(2) + x * y * slope(3) / 2.0
        };
        inputs.slope() * (at(invocation) - at(origin))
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
        let pinned = |component| {
            let bits = self.setting.inputs.pinned(key(component))?;
            Some(Num::F32.decode(bits)).filter(|value| value.is_finite())
        };
        let unit = |component| {
            let start = pinned(component)
                .unwrap_or_else(|| fraction(self.setting.inputs.word(key(component))));
            (start + self.across_quad(key(component), invocation)).clamp(0.0, 1.0)
        };
        Some(match built_in {
            BuiltIn::FragCoord if component < 2 => {
                let seeded = word % [8, 128, 2048, 8192][(word >> 32) as usize % 4];
                let first = pinned(component).map_or(seeded, pixel);
                let corner = if self.setting.launch.invocations.len() > 1 {
                    first & !1
                } else {
                    first
                };
                (corner + (invocation >> component & 1) as u64) as f64 + 0.5
            }
            BuiltIn::FragCoord if component == 3 => {
                pinned(3).filter(|&w| w > 0.0).unwrap_or(0.125 + unit(3))
            }
            BuiltIn::FragCoord | BuiltIn::PointCoord | BuiltIn::SamplePosition => unit(component),
            BuiltIn::TessCoord | BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR => {
                let (first, rest) = (unit(0), 1.0 - unit(0));
                let second = if pinned(1).is_some() {
                    unit(1).min(rest)
                } else {
                    unit(1) * rest
                };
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
        let key = |built_in| {
            Place::BuiltIn {
                built_in: built_in as u32,
                vertex: 0,
                component,
            }
            .key()
        };
        let word = |built_in| self.setting.inputs.word(key(built_in));
        let or_pinned =
            |built_in, seeded| self.setting.inputs.pinned(key(built_in)).unwrap_or(seeded);
        let own_bit = 1u64 << (index % subgroup);
        let lanes = |set: u64| {
            (set & !0 >> (64 - subgroup))
                .checked_shr(32 * component.min(2))
                .unwrap_or(0)
        };
        let first_ray = || or_pinned(BuiltIn::LaunchIdKHR, word(BuiltIn::LaunchIdKHR) % 64);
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
            BuiltIn::InvocationId => {
                or_pinned(built_in, word(built_in)) % self.program.instances as u64
            }
            BuiltIn::PatchVertices => or_pinned(built_in, 3 + word(built_in) % 2),
            BuiltIn::ViewIndex => or_pinned(built_in, word(built_in) % 2),
            BuiltIn::SampleId => or_pinned(built_in, word(built_in) % 4),
            BuiltIn::ShadingRateKHR => [0, 1, 4, 5, 6, 9, 10, 0][word(built_in) as usize % 8],
            BuiltIn::HitKindKHR => {
                or_pinned(built_in, [0xFE, 0xFF, 0, 1][word(built_in) as usize % 4])
            }
            BuiltIn::LaunchIdKHR if axis == 2 => 0,
            BuiltIn::LaunchIdKHR => first_ray() + index,
            BuiltIn::LaunchSizeKHR if axis == 2 => 1,
            BuiltIn::LaunchSizeKHR => {
                or_pinned(built_in, 68 + word(built_in) % 64).max(first_ray() + 4)
            }
            _ => return None,
        })
    }
}
