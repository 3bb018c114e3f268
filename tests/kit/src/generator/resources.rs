//! Statements on descriptor arrays, aliased buffers and images, and subgroup operations in divergent loops.
//!
//! Each sets a trap: a value that is only right if it is computed where it stands.

use super::INVOCATIONS;
use super::template::optional;
use super::types::UINT;
use super::writer::{Cost, Writer};
use crate::random::Rng;
use crate::tools::to_bytes;
use crate::vulkan::{Buffer, Image, ImageUse, Job};

pub(super) const EXTENSIONS: [&str; 5] = [
    "KHR_shader_subgroup_ballot",
    "EXT_nonuniform_qualifier",
    "EXT_spirv_intrinsics",
    "EXT_samplerless_texture_functions",
    "EXT_maximal_reconvergence",
];

/// `stores`, `twins` and `views` are the same memory. Decoration 20 is `Aliased`, for which GLSL has no word.
const BUFFERS: &str = "\
layout(binding = 4) uniform Tables { uvec4 rows[4]; } tables[N];
layout(binding = 5) buffer Own { uint words[2]; } own[N];
spirv_decorate(20) layout(binding = 6) buffer Stores { uvec4 rows[N][2]; } stores[2];
spirv_decorate(20) layout(binding = 7) buffer Twins { uvec4 rows[N][2]; } twins[2];
spirv_decorate(20) layout(binding = 8) uniform Views { uvec4 rows[N][2]; } views[2];
";

/// Each invocation has one column of `canvas`.
const IMAGES: &str = "\
layout(binding = 9, r32ui) uniform uimage2D canvas;
layout(binding = 10) uniform usampler2D pictures[N];
layout(binding = 11) uniform utexture2D sheet;
layout(binding = 12) uniform sampler nearest;
";

const BUFFER_HELPERS: [&str; 2] = [
    "uvec4 row_of(uint table, uint row) {\nreturn tables[nonuniformEXT(table)].rows[row & 3u];\n}\n",
    "uint gather(uint value, uint trips) {\nfor (uint trip = 0u; trip < 3u; trip++) {\nuint sum = subgroupAdd(value);\n\
     if (trip == trips) return sum;\n}\nreturn 0u;\n}\n",
];

const IMAGE_HELPER: &str = "\
uint texel_of(usampler2D picture, uint x, bool twice) {
uint texel = texelFetch(picture, ivec2(x % N, 0), 0).x;
if (twice) texel += texelFetch(picture, ivec2(x % N, 1), 0).x;
return texel;
}
";

/// Which of these a program has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resources {
    None,
    Buffers,
    /// Those, and reads through the uniform buffers that alias them.
    BuffersAndViews,
    BuffersAndImages,
}

impl Resources {
    pub(super) fn declarations(self) -> String {
        let buffers = || BUFFERS.to_owned() + &BUFFER_HELPERS.map(optional).concat();
        match self {
            Self::None => String::new(),
            Self::Buffers | Self::BuffersAndViews => buffers(),
            Self::BuffersAndImages => buffers() + IMAGES + &optional(IMAGE_HELPER),
        }
    }

    /// Binds them. No two words are likely to be equal, so a read from the wrong element shows.
    pub(super) fn bind(self, job: &mut Job, rng: &mut Rng) {
        if self == Self::None {
            return;
        }
        let mut words = |count: usize| Vec::from_iter((0..count).map(|_| rng.bits() as u32));
        for _ in 0..INVOCATIONS {
            job.buffers
                .push(Buffer::uniform(0, 4, to_bytes(&words(16))));
            job.buffers.push(Buffer::storage(0, 5, to_bytes(&words(2))));
        }
        for _ in 0..2 {
            let (bytes, alias_of) = (to_bytes(&words(INVOCATIONS * 8)), Some(job.buffers.len()));
            job.buffers.extend([
                Buffer::storage(0, 6, bytes.clone()),
                Buffer {
                    alias_of,
                    ..Buffer::storage(0, 7, bytes.clone())
                },
                Buffer {
                    alias_of,
                    ..Buffer::uniform(0, 8, bytes)
                },
            ]);
        }
        if self == Self::BuffersAndImages {
            let uses = [
                (9, ImageUse::Storage),
                (11, ImageUse::Sampled),
                (12, ImageUse::Sampler),
            ];
            for (binding, usage) in uses
                .into_iter()
                .chain([(10, ImageUse::Combined); INVOCATIONS])
            {
                let (width, texels) = (INVOCATIONS as u32, words(INVOCATIONS * 2));
                job.images.push(Image {
                    binding,
                    usage,
                    width,
                    texels,
                });
            }
        }
    }
}

impl Writer {
    /// An index into a descriptor array, which mostly differs between invocations.
    fn descriptor_index(&mut self) -> String {
        match self.rng.below(3) {
            0 => "me".into(),
            1 => format!("((me + {}u) % N)", self.rng.between(1, 3)),
            _ => format!("((me ^ {}) % N)", self.word()),
        }
    }

    fn word(&mut self) -> String {
        self.value(&UINT.one(), 0)
    }

    /// An index below `length` that no optimizer knows.
    fn unknown_index(&mut self, length: usize) -> String {
        format!("(pushed.y + {}) % {length}u", self.word())
    }

    /// `text` leaves a `uint` in `name`, which is observed and stays in scope.
    fn giving(&mut self, name: &str, text: &str) -> String {
        self.spend(Cost {
            steps: 30,
            size: 15,
        });
        self.declare(name, &UINT.one(), true);
        format!(
            "uint {name} = 0u;\n{{\n{text}}}\n{}",
            self.observe(name, &UINT.one())
        )
    }

    /// A loop that serves one value of an index on each trip, so that the index is dynamically uniform inside it.
    pub fn waterfall(&mut self) -> String {
        let (name, index) = (self.name("v"), self.descriptor_index());
        let forms = if self.resources == Resources::BuffersAndImages {
            6
        } else {
            4
        };
        let (ty, read, after) = match self.rng.below(forms) {
            0 | 1 => (
                "uvec4[4]",
                "tables[first].rows".into(),
                format!("[{}].x", self.unknown_index(4)),
            ),
            2 => (
                "uvec4",
                format!("tables[first].rows{}", self.index(4)),
                ".z".into(),
            ),
            3 => (
                "uvec4[4]",
                "tables[first].rows".into(),
                format!("{}.y", self.index(4)),
            ),
            4 => (
                "uvec4",
                format!(
                    "texelFetch(pictures[first], ivec2({}, 1), 0)",
                    self.unknown_index(4)
                ),
                ".x".into(),
            ),
            _ => (
                "uint",
                format!(
                    "texel_of(pictures[first], {}, {})",
                    self.word(),
                    self.condition()
                ),
                String::new(),
            ),
        };
        let (head, exit) = self.rng.pick(&[
            ("for (;;)", "break;"),
            ("for (;;)", "break;"),
            ("while (!done)", "done = true;"),
        ]);
        let text = format!(
            "uint index = {index};\nbool done = false;\n{ty} found;\n{head} {{\nuint first = subgroupBroadcastFirst(index);\n\
             if (first == index) {{\nfound = {read};\n{exit}\n}}\n}}\n{name} = found{after};\n"
        );
        self.giving(&name, &text)
    }

    /// Accesses through an index that is marked as differing between invocations.
    pub fn non_uniform(&mut self) -> String {
        let (name, index) = (self.name("v"), self.descriptor_index());
        let table = format!("tables[nonuniformEXT({index})].rows");
        let forms = if self.resources == Resources::BuffersAndImages {
            6
        } else {
            5
        };
        let text = match self.rng.below(forms) {
            0 => format!("{name} = row_of({index}, {}).w;\n", self.word()),
            1 => format!(
                "uvec4 rows[4] = {table};\n{name} = rows[{}].y;\n",
                self.unknown_index(4)
            ),
            // Both arms compute the same index, but only one may drop the mark.
            2 => format!(
                "if ({}) {name} = {table}[1].x;\nelse {name} = {table}[1].x + tables[pushed.x % N].rows[1].x;\n",
                self.condition()
            ),
            3 => {
                let mut own = || format!("own[nonuniformEXT(me)].words{}", self.index(2));
                let (stored, loaded) = (own(), own());
                format!("{stored} = {};\n{name} = {loaded};\n", self.word())
            }
            4 => format!(
                "{name} = atomicAdd(own[nonuniformEXT(me)].words[0], {});\n",
                self.word()
            ),
            _ => format!(
                "{name} = texelFetch(pictures[nonuniformEXT({index})], ivec2(me, 0), 0).x;\n"
            ),
        };
        self.giving(&name, &text)
    }

    /// A read through one binding, and a store through another that names the same memory.
    pub fn aliased_bindings(&mut self) -> String {
        let (name, element) = (self.name("v"), self.rng.below(2));
        let pairs = [
            ("twins", "stores"),
            ("stores", "twins"),
            ("views", "stores"),
            ("views", "twins"),
        ];
        let first = if self.resources == Resources::BuffersAndViews {
            2
        } else {
            0
        };
        let (reader, writer) = self.rng.pick(&pairs[first..first + 2]);
        let (read, written) = (
            format!("{reader}[{element}].rows[me]"),
            format!("{writer}[{element}].rows[me]"),
        );
        let store = format!(
            "{written}[0].x = {};\n{}",
            self.word(),
            optional(&format!("{written}[1].x ^= 5u;\n"))
        );
        let text = match self.rng.below(4) {
            0 | 1 => format!(
                "uvec4 rows[2] = {read};\n{store}{name} = rows[{}].x;\n",
                self.unknown_index(2)
            ),
            2 => format!("{name} = {read}[0].x;\n{store}{name} += {read}[0].x * 3u;\n"),
            _ => format!(
                "uint before = {read}[0].x;\n{store}if ({}) {name} = before;\n",
                self.condition()
            ),
        };
        self.giving(&name, &text)
    }

    /// A subgroup operation whose operand is the same on each trip, in a loop that invocations leave on different trips.
    pub fn divergent_subgroups(&mut self) -> String {
        let name = self.name("v");
        let operation = self.rng.pick(&[
            "subgroupAdd(value)",
            "subgroupExclusiveAdd(value)",
            "subgroupMax(value)",
            "subgroupBroadcastFirst(value)",
            "subgroupBallot(value != 0u).x",
            "uint(subgroupElect())",
        ]);
        let (hint, add) = (
            self.rng.pick(&["", "[[unroll]] "]),
            format!("{name} = {name} * 5u + {operation};\n"),
        );
        let counted = format!("{hint}for (uint trip = 0u; trip < 3u; trip++) {{\n");
        let body = match self.rng.below(6) {
            0 => format!("{add}for (uint trip = 0u; trip < trips; trip++) {{\n{add}}}\n"),
            1 => format!("{counted}if (trip == trips) {{\n{add}break;\n}}\n}}\n"),
            2 => format!("{counted}{name} = {operation};\nif (trip == trips) break;\n}}\n"),
            3 => format!("{counted}if (trip == trips) continue;\n{add}}}\n"),
            4 => format!(
                "uint trip = 0u;\ndo {{\n{name} = {operation};\n}} while (trip++ < trips);\n"
            ),
            _ => format!("{name} = gather(value, trips);\n"),
        };
        let start = format!(
            "uint value = me + {}, trips = (me ^ {}) % 3u;\nbarrier();\n",
            self.word(),
            self.word()
        );
        self.giving(
            &name,
            &format!("{start}{body}{}", optional(&format!("barrier();\n{add}"))),
        )
    }

    pub fn image_access(&mut self) -> String {
        let name = self.name("v");
        let mut texel = || format!("canvas, ivec2(me, {} & 1u)", self.word());
        let (first, second) = (texel(), texel());
        let at = format!("vec2(float({} % N) + 0.5, 0.5) / vec2(N, 2)", self.word());
        let text = match self.rng.below(6) {
            0 | 1 => format!(
                "{name} = imageLoad({first}).x;\nimageStore({second}, uvec4({}));\n{name} += imageLoad({first}).x * 3u;\n",
                self.word()
            ),
            2 => format!(
                "uint before = imageLoad({first}).x;\nimageAtomicAdd({second}, {});\nif ({}) {name} = before;\n",
                self.word(),
                self.condition()
            ),
            // The same handles are loaded in several blocks, each of which must keep its own.
            3 => {
                let sample = format!("textureLod(usampler2D(sheet, nearest), {at}, 0.0).x");
                format!(
                    "{name} = {sample};\nif ({}) {name} += {sample} + texelFetch(sheet, ivec2(me, 1), 0).x;\n",
                    self.condition()
                )
            }
            4 => format!(
                "{name} = texel_of(pictures[{}], {}, {});\n",
                self.rng.below(INVOCATIONS),
                self.word(),
                self.condition()
            ),
            _ => format!(
                "{name} = textureLod(pictures[pushed.x % N], {at}, 0.0).x + uint(imageSize(canvas).y);\n"
            ),
        };
        self.giving(&name, &text)
    }
}
