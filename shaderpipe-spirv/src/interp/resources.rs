//! Addresses of buffers, descriptors and texels, which mean the same in both modules of a comparison.
//!
//! From the top, an address has a set bit, 15 bits for the resource, 16 for the element of a descriptor array and 32
//! for the byte offset. A device address has the top bit clear. In the handle of a sampled image the low word is the
//! sampler's high word.

use std::collections::HashMap;

use super::code::{Halt, Outcome};
use super::number::mix;

const TAG: u64 = 1 << 63;
const MAX_RESOURCES: usize = 1 << 15;
/// How many elements a descriptor array has at most.
pub(crate) const MAX_DESCRIPTORS: u64 = 1 << 16;
/// How many texels of storage images the runs on one seed may touch.
const MAX_TEXELS: usize = 1 << 22;
/// Each of a texel's four channels has eight bytes.
const TEXEL_BYTES: u64 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Resource {
    /// Device memory, reached through addresses.
    Device,
    /// All storage images' texels, in the order of first use.
    Texels,
    PushConstants,
    ShaderRecord,
    /// Shared memory with an explicit layout.
    Workgroup,
    /// A descriptor heap, by its built-in.
    Heap(u32),
    Binding {
        set: u32,
        binding: u32,
    },
}

/// One texel of a storage image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Texel {
    pub image: u64,
    /// Three coordinates, then the sample or level.
    pub position: [i32; 4],
}

#[derive(Clone, Copy)]
struct Entry {
    resource: Resource,
    key: u64,
    /// Whether it is a storage buffer, which tends to hold data rather than parameters.
    bulk: bool,
}

/// The resources that either module names.
#[derive(Clone, Default)]
pub(crate) struct Resources {
    entries: Vec<Entry>,
    numbers: HashMap<Resource, u64>,
    texels: Vec<Texel>,
    texel_numbers: HashMap<Texel, u64>,
}

impl Resources {
    /// The address of a resource's first byte.
    pub(super) fn address(&mut self, resource: Resource, bulk: bool) -> Outcome<u64> {
        let next = self.entries.len() as u64;
        if self.entries.len() == MAX_RESOURCES {
            return Err(Halt::Limit("resources"));
        }
        let number = *self.numbers.entry(resource).or_insert(next);
        if number == next {
            let key = match resource {
                Resource::Binding { set, binding } => mix(16, (set as u64) << 32 | binding as u64),
                Resource::Heap(built_in) => mix(17, built_in as u64),
                Resource::ShaderRecord => mix(18, 0),
                _ => mix(19, 0),
            };
            self.entries.push(Entry {
                resource,
                key,
                bulk,
            });
        }
        Ok(TAG | number << 48)
    }

    #[inline(always)]
    fn entry(&self, address: u64) -> Entry {
        let (entries, number): (&[Entry], _) = (&self.entries, ((address ^ TAG) >> 48) as usize);
        if number < entries.len() {
            entries[number]
        } else {
            Entry {
                resource: Resource::Device,
                key: 0,
                bulk: false,
            }
        }
    }

    #[inline(always)]
    pub(crate) fn resource(&self, address: u64) -> Resource {
        self.entry(address).resource
    }

    /// What an address or handle contributes to an input's value, and whether it lies in bulk data.
    #[inline(always)]
    pub(crate) fn key(&self, address: u64) -> (u64, bool) {
        let entry = self.entry(address);
        match entry.resource {
            Resource::Device => (address, false),
            Resource::Texels => {
                let (Texel { image, position }, channel) = self.texel(address);
                let start = mix(self.entry(image).key ^ (image << 16 >> 16), channel);
                (
                    position
                        .iter()
                        .fold(start, |key, &coordinate| mix(key, coordinate as u64)),
                    true,
                )
            }
            _ => (entry.key ^ (address << 16 >> 16), entry.bulk),
        }
    }

    /// The address of a texel's first channel.
    pub(super) fn texel_address(&mut self, texel: Texel) -> Outcome<u64> {
        let next = self.texels.len() as u64;
        if self.texels.len() == MAX_TEXELS {
            return Err(Halt::Limit("texels"));
        }
        let number = *self.texel_numbers.entry(texel).or_insert(next);
        if number == next {
            self.texels.push(texel);
        }
        Ok(self.address(Resource::Texels, true)? + number * TEXEL_BYTES)
    }

    /// The texel and channel at an address in `Resource::Texels`.
    pub(super) fn texel(&self, address: u64) -> (Texel, u64) {
        let texel = self
            .texels
            .get((address as u32 as u64 / TEXEL_BYTES) as usize);
        (
            texel.copied().unwrap_or(Texel {
                image: 0,
                position: [0; 4],
            }),
            address % TEXEL_BYTES / 8,
        )
    }

    pub(crate) fn forget_texels(&mut self) {
        self.texels.clear();
        self.texel_numbers.clear();
    }
}

/// Which element of a descriptor array an address lies in.
pub(crate) fn element(address: u64) -> u64 {
    (address >> 32) % MAX_DESCRIPTORS
}

/// The number of the resource that an address lies in. A device address has none.
#[cfg(feature = "run")]
#[inline(always)]
pub(crate) fn number(address: u64) -> Option<usize> {
    (address & TAG != 0).then_some(((address ^ TAG) >> 48) as usize)
}
