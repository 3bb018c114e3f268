//! The variables that an entry point lists, and the locations that they take.

use spirv::{Capability, StorageClass as Class};

use super::annotations::{Decorated, mark};
use super::built_ins;
use super::checker::{Checker, home};
use super::entry_points::Entry;
use super::fault::Check;
use super::stages::stage;
use super::types::{Type, kind};
use crate::module::Id;

/// Overlaps are looked for below this location, which is far past any device's last.
const LOCATIONS: u64 = 4096;

/// Sets of locations that do not clash with each other. Each output stream of a geometry shader has one too.
mod space {
    pub const INPUT: u32 = 0;
    pub const PATCH: u32 = 1;
    pub const SECOND_COLOR: u32 = 2;
    pub const OUTPUT: u32 = 3;
    pub const COUNT: u32 = 16;
}

/// An entry point lists at most one variable of each.
const SINGLE: [Class; 5] = [
    Class::PushConstant,
    Class::IncomingRayPayloadKHR,
    Class::HitAttributeKHR,
    Class::IncomingCallableDataKHR,
    Class::TaskPayloadWorkgroupEXT,
];

impl Checker<'_> {
    /// Checks the variables that `entry` lists, and gives each of them `stamp`.
    pub(super) fn interface(&mut self, entry: &Entry, stamp: u32) -> Check {
        let all = self.module.operands(&self.module.insts[entry.at]);
        let listed = &all[all.len() - self.name_and_interface(entry).1.len()..];
        self.entries.locations.clear();
        self.entries.built_ins.clear();
        let mut singles = [false; SINGLE.len()];
        // Workgroup variables in all, those that are blocks, and those that are aliased blocks.
        let (mut shared, mut built_in_blocks, mut tiles) = ([0; 3], [false; 2], Vec::new());
        for &id in listed {
            ensure!(
                self,
                self.home(id) == home::VARIABLE,
                "the interface lists %{id}, which is not a global variable"
            );
            if std::mem::replace(&mut self.slots[id as usize].data, stamp) == stamp {
                ensure!(self, self.version < 4, "the interface lists %{id} twice");
                continue;
            }
            let pointer = self.of(id);
            if pointer.points_into(Class::Input) || pointer.points_into(Class::Output) {
                let is_input = pointer.points_into(Class::Input);
                if self.decorated(self.element(pointer).id).member_marks & mark::BUILT_IN != 0 {
                    let alone = !std::mem::replace(&mut built_in_blocks[is_input as usize], true);
                    ensure!(
                        self,
                        alone,
                        "an entry point has one block of built-in inputs, and one of outputs"
                    );
                }
                self.input_or_output(entry, id)?;
                continue;
            }
            ensure!(
                self,
                self.version >= 4,
                "before SPIR-V 1.4 the interface lists only inputs and outputs, not %{id}"
            );
            if pointer.points_into(Class::Workgroup) {
                let is_block = self.marks(self.data_of(id).id) & mark::BLOCK != 0;
                let is_loose =
                    !is_block && pointer.is(kind::UNTYPED_POINTER) && self.has(Capability::Shader);
                ensure!(
                    self,
                    !is_loose || self.vulkan.is_some(),
                    "the untyped variable %{id} in Workgroup must hold a Block"
                );
                shared[0] += 1;
                shared[1] += is_block as u32;
                shared[2] += (is_block && self.marks(id) & mark::ALIASED != 0) as u32;
            } else if pointer.points_into(Class::TileImageEXT) {
                let location = self.decorated(id).location;
                if tiles.contains(&location) {
                    vulkan!(
                        self,
                        false,
                        "%{id} overlaps another tile image at Location {location}"
                    );
                } else if location < LOCATIONS as u32 {
                    tiles.push(location);
                }
            } else if let Some(place) = SINGLE.iter().position(|&class| pointer.points_into(class))
            {
                let alone = !std::mem::replace(&mut singles[place], true)
                    || self.has(Capability::PushConstantBanksNV);
                ensure!(
                    self,
                    alone || SINGLE[place] != Class::TaskPayloadWorkgroupEXT,
                    "an entry point has at most one task payload"
                );
                vulkan!(
                    self,
                    alone,
                    "an entry point has at most one variable in {:?}",
                    SINGLE[place]
                );
            }
        }
        if shared[1] > 0 {
            self.needs(
                Capability::WorkgroupMemoryExplicitLayoutKHR,
                "a block in Workgroup",
            )?;
            let overlaid = shared[0] == 1
                || shared[0] == shared[2]
                || self.has(Capability::UntypedPointersKHR);
            ensure!(
                self,
                overlaid,
                "if one of several Workgroup variables is a block, all must be Aliased blocks"
            );
        }
        Ok(())
    }

    /// An entry point uses the variable `id` without listing it.
    pub(super) fn may_be_unlisted(&self, id: Id) -> Check {
        let pointer = self.of(id);
        let exempt = self.version < 4
            && !pointer.points_into(Class::Input)
            && !pointer.points_into(Class::Output);
        ensure!(
            self,
            exempt,
            "the entry point uses %{id}, so its interface must list it"
        );
        Ok(())
    }

    fn input_or_output(&mut self, entry: &Entry, id: Id) -> Check {
        let stages = entry.stages;
        let (own, is_input) = (*self.decorated(id), self.of(id).points_into(Class::Input));
        let whole = self.element(self.of(id));
        let has = |marks: u64| own.marks & marks != 0;
        if stages & stage::MESH_EXT != 0 && !is_input && !has(mark::BUILT_IN) {
            ensure!(
                self,
                whole.is(kind::ARRAY),
                "the mesh output %{id} must be an array"
            );
        }
        let per_primitive_here = if is_input {
            stage::MESH_EXT
        } else {
            stage::FRAGMENT
        };
        let backward = has(mark::PER_PRIMITIVE) && stages & per_primitive_here != 0;
        ensure!(
            self,
            !backward,
            "only a mesh output or a fragment input is PerPrimitiveEXT, not %{id}"
        );
        let block = *self.decorated(whole.id);
        let loose = block.member_marks & mark::BUILT_IN != 0 && block.marks & mark::BLOCK == 0;
        ensure!(
            self,
            !loose,
            "%{} has built-in members, so it must be a Block",
            whole.id
        );
        if self.vulkan.is_none() {
            return Ok(());
        }

        let is_fragment = stages & stage::FRAGMENT != 0;
        let outermost = stages
            & if is_input {
                stage::VERTEX
            } else {
                stage::FRAGMENT
            }
            != 0;
        vulkan!(
            self,
            !(outermost && has(mark::INTERPOLATION)),
            "%{id} is not interpolated, so it cannot say how"
        );
        let exact = whole.is(kind::INTS) || whole.is(kind::FLOAT) && whole.bits == 64;
        vulkan!(
            self,
            !(is_fragment && is_input && exact) || has(mark::FLAT),
            "the fragment input %{id} must be Flat"
        );
        vulkan!(
            self,
            is_fragment || !has(mark::INDEX | mark::PER_VERTEX),
            "%{id} is decorated as only fragments are"
        );
        vulkan!(
            self,
            !has(mark::PER_VERTEX) || whole.is(kind::ARRAYS),
            "the per-vertex input %{id} must be an array"
        );
        let arrayed = match stages & stage::ALL {
            stage::CONTROL => !has(mark::PATCH),
            stage::EVALUATION => is_input && !has(mark::PATCH),
            stage::GEOMETRY => is_input,
            _ => has(mark::PER_VERTEX),
        };
        let data = *if arrayed {
            self.unarrayed(whole)
        } else {
            whole
        };
        if has(mark::BUILT_IN) || self.decorated(data.id).member_marks & mark::BUILT_IN != 0 {
            vulkan!(
                self,
                !has(mark::LOCATION | mark::COMPONENT),
                "the built-in %{id} cannot have a Location"
            );
            if has(mark::BUILT_IN) {
                self.built_in_once(own.built_in, is_input)?;
                if stages & stage::MESH_EXT != 0 {
                    self.fits_primitives(entry.function, own.built_in, whole)?;
                }
            }
            for index in 0..if block.member_marks & mark::BUILT_IN != 0 {
                data.count
            } else {
                0
            } {
                self.built_in_once(
                    self.info.member_decorated(&block, index as usize).built_in,
                    is_input,
                )?;
            }
            return Ok(());
        }
        if stages & (stage::VERTEX | stage::TESSELLATION | stage::GEOMETRY | stage::FRAGMENT) == 0 {
            return Ok(());
        }
        let space = match is_input {
            _ if has(mark::PATCH) => space::PATCH,
            true => space::INPUT,
            false if own.index == 1 => space::SECOND_COLOR,
            false => space::OUTPUT.saturating_add(own.stream),
        };
        self.locations(id, &own, &data, space)
    }

    fn built_in_once(&mut self, built_in: u32, is_input: bool) -> Check {
        let key = built_in << 1 | is_input as u32;
        if self.entries.built_ins.contains(&key) {
            vulkan!(
                self,
                false,
                "the interface has the built-in {} twice",
                built_ins::name(built_in)
            );
        } else {
            self.entries.built_ins.push(key);
        }
        Ok(())
    }

    fn locations(&mut self, id: Id, own: &Decorated, data: &Type, space: u32) -> Check {
        let block = *self.decorated(data.id);
        if own.marks & mark::LOCATION != 0 {
            let inner = self.decorated(self.unarrayed(data).id).member_marks & mark::LOCATION != 0;
            vulkan!(self, !inner, "%{id} has a Location, so its members cannot");
            return self.take(id, own, data, space);
        }
        if block.marks & mark::BLOCK == 0 || !data.is(kind::STRUCT) {
            vulkan!(self, false, "%{id} needs a Location");
            return Ok(());
        }
        for index in 0..data.count as usize {
            let (member, ty) = (
                *self.info.member_decorated(&block, index),
                *self.member(data, index),
            );
            if member.marks & mark::LOCATION == 0 {
                vulkan!(
                    self,
                    false,
                    "%{id} needs a Location, or else its member {index} does"
                );
                break;
            }
            let is_nested =
                self.decorated(self.info.innermost(&ty).id).member_marks & mark::LOCATION != 0;
            vulkan!(
                self,
                !is_nested,
                "member {index} of %{id} has a Location, so its own members cannot"
            );
            if member.marks & mark::COMPONENT != 0 {
                self.component(&ty, member.component)?;
            }
            self.take(id, &member, &ty, space)?;
        }
        Ok(())
    }

    /// Claims the components that a value of the type `ty` covers from its location on.
    fn take(&mut self, id: Id, at: &Decorated, ty: &Type, space: u32) -> Check {
        vulkan!(
            self,
            ty.locations > 0 || ty.is(kind::STRUCT) && ty.count == 0,
            "the type of %{id} has no locations"
        );
        let leaf = self.info.innermost(ty);
        // The components of one element, which may spill into a second location.
        let (components, period) = match leaf.is(kind::NUMBERS) {
            true => (
                ((1u64 << (leaf.lanes.min(4) * leaf.bits.div_ceil(32).min(2))) - 1)
                    << at.component.min(3),
                leaf.locations,
            ),
            false => (0xf, 1),
        };
        let first = at.location as u64;
        for location in first..(first + ty.locations as u64).min(LOCATIONS) {
            let covered = components >> (4 * ((location - first) % period.max(1) as u64)) & 0xf;
            let claim = if space < space::COUNT {
                covered << (4 * space)
            } else {
                0
            };
            let taken = &mut self.entries.locations;
            if taken.len() <= location as usize {
                taken.resize(location as usize + 8, 0);
            }
            if taken[location as usize] & claim != 0 {
                vulkan!(
                    self,
                    false,
                    "%{id} overlaps another variable at Location {location}"
                );
                break;
            }
            taken[location as usize] |= claim;
        }
        Ok(())
    }
}
