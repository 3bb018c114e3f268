//! Which of a module's capabilities and extensions its code needs. In doubt, one is needed.

use std::collections::HashSet;
use std::sync::LazyLock;

use spirv::{Capability as C, Op, StorageClass};

use crate::grammar::{self, Enumerant, OperandKind as Kind};
use crate::module::{Inst, Module};

/// A use of something that the grammar ties to no capability, or not to all that bear on it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Feature {
    Int(u32),
    Float(u32),
    LongVector,
    Atomic,
    Image,
    FormatlessRead,
    FormatlessWrite,
    DescriptorArray,
    PointerValue,
}

/// Capabilities that are needed where a module has all of these features.
#[rustfmt::skip]
const BY_FEATURE: &[(&[Feature], &[C])] = {
    use Feature::*;
    const STORAGE_16: &[C] = &[
        C::StorageBuffer16BitAccess, C::UniformAndStorageBuffer16BitAccess, C::StoragePushConstant16,
        C::StorageInputOutput16, C::WorkgroupMemoryExplicitLayout16BitAccessKHR,
    ];
    &[
        (&[Int(8)], &[
            C::Int8, C::StorageBuffer8BitAccess, C::UniformAndStorageBuffer8BitAccess, C::StoragePushConstant8,
            C::WorkgroupMemoryExplicitLayout8BitAccessKHR,
        ]),
        (&[Int(16)], &[C::Int16]),
        (&[Int(16)], STORAGE_16),
        (&[Int(64)], &[C::Int64]),
        (&[Int(64), Atomic], &[C::Int64Atomics]),
        (&[Int(64), Image], &[C::Int64ImageEXT]),
        (&[Float(16)], &[C::Float16, C::Float16Buffer]),
        (&[Float(16)], STORAGE_16),
        (&[Float(16), Atomic], &[C::AtomicFloat16VectorNV]),
        (&[Float(64)], &[C::Float64]),
        (&[LongVector], &[C::Vector16, C::LongVectorEXT]),
        (&[Image], &[
            C::Image1D, C::ImageBuffer, C::ImageRect, C::ImageCubeArray, C::SampledCubeArray, C::ImageMSArray,
            C::StorageImageMultisample,
        ]),
        (&[FormatlessRead], &[C::StorageImageReadWithoutFormat]),
        (&[FormatlessWrite], &[C::StorageImageWriteWithoutFormat]),
        (&[DescriptorArray], &[
            C::RuntimeDescriptorArray, C::UniformBufferArrayDynamicIndexing, C::SampledImageArrayDynamicIndexing,
            C::StorageBufferArrayDynamicIndexing, C::StorageImageArrayDynamicIndexing,
            C::InputAttachmentArrayDynamicIndexing, C::UniformTexelBufferArrayDynamicIndexing,
            C::StorageTexelBufferArrayDynamicIndexing, C::UniformBufferArrayNonUniformIndexing,
            C::SampledImageArrayNonUniformIndexing, C::StorageBufferArrayNonUniformIndexing,
            C::StorageImageArrayNonUniformIndexing, C::InputAttachmentArrayNonUniformIndexing,
            C::UniformTexelBufferArrayNonUniformIndexing, C::StorageTexelBufferArrayNonUniformIndexing,
        ]),
        (&[PointerValue], &[C::VariablePointers, C::VariablePointersStorageBuffer]),
    ]
};

/// Capabilities that some instructions list, but that also lift rules on others.
const ALWAYS: [C; 9] = [
    C::Shader,
    C::Linkage,
    C::Kernel,
    C::Addresses,
    C::UntypedPointersKHR,
    C::BindlessTextureNV,
    C::RayTraversalPrimitiveCullingKHR,
    C::FloatControls2,
    C::CooperativeMatrixConversionsNV,
];

/// Capabilities that stand among an instruction's choices, but that something else asks for by name whenever they
/// matter: an execution mode, a group operation or a ray query. dxc declares them all, and few devices have them all.
const NAMED_ELSEWHERE: [C; 5] = [
    C::FragmentShaderSampleInterlockEXT,
    C::FragmentShaderPixelInterlockEXT,
    C::FragmentShaderShadingRateInterlockEXT,
    C::GroupNonUniformPartitionedEXT,
    C::RayQueryKHR,
];

/// The extensions that each minor version of SPIR-V took in.
#[rustfmt::skip]
const CORE_SINCE: [(u32, &[&str]); 4] = [
    (3, &[
        "SPV_KHR_16bit_storage", "SPV_KHR_device_group", "SPV_KHR_multiview", "SPV_KHR_shader_draw_parameters",
        "SPV_KHR_storage_buffer_storage_class", "SPV_KHR_variable_pointers",
    ]),
    (4, &["SPV_KHR_float_controls", "SPV_KHR_no_integer_wrap_decoration", "SPV_GOOGLE_decorate_string", "SPV_GOOGLE_hlsl_functionality1"]),
    (5, &[
        "SPV_KHR_8bit_storage", "SPV_EXT_descriptor_indexing", "SPV_EXT_physical_storage_buffer",
        "SPV_KHR_physical_storage_buffer", "SPV_KHR_vulkan_memory_model",
    ]),
    (6, &["SPV_KHR_terminate_invocation", "SPV_EXT_demote_to_helper_invocation", "SPV_KHR_integer_dot_product", "SPV_KHR_non_semantic_info"]),
];

/// What a module needs of what it declares. `Shader` and `Linkage` always count as needed.
#[derive(Default)]
pub(crate) struct Needs {
    capabilities: HashSet<u32>,
    extensions: HashSet<String>,
}

impl Needs {
    pub fn of(module: &Module) -> Self {
        let mut uses = Uses::default();
        module
            .insts
            .iter()
            .filter(|inst| inst.op != Op::Capability)
            .for_each(|inst| uses.note(module, inst));
        let declared = module
            .globals()
            .iter()
            .filter(|inst| inst.op == Op::Capability);
        let declared: HashSet<u32> = declared.map(|inst| module.operands(inst)[0]).collect();

        let mut needs = Self::default();
        let is_certain = |capability: &u32| {
            ALWAYS.iter().any(|&one| one as u32 == *capability) || !is_traceable(*capability)
        };
        needs
            .capabilities
            .extend(declared.iter().copied().filter(is_certain));
        let given: HashSet<u32> = needs
            .capabilities
            .iter()
            .flat_map(|&capability| implied(capability))
            .collect();
        let mut last_resorts = Vec::new();
        for choices in uses.choices() {
            // Which of several will do can depend on operand types, so all that are declared stay.
            let listed: Vec<u32> = choices
                .iter()
                .copied()
                .filter(|choice| declared.contains(choice))
                .collect();
            if listed.is_empty() && !choices.iter().any(|choice| given.contains(choice)) {
                let implies_one = |capability: &&u32| {
                    implied(**capability)
                        .iter()
                        .any(|other| choices.contains(other))
                };
                needs
                    .capabilities
                    .extend(declared.iter().filter(implies_one));
            }
            let is_spare = |capability: &u32| {
                listed.len() > 1 && NAMED_ELSEWHERE.iter().any(|&one| one as u32 == *capability)
            };
            needs
                .capabilities
                .extend(listed.iter().filter(|capability| !is_spare(capability)));
            last_resorts.push(listed);
        }
        last_resorts.retain(|listed| !listed.iter().any(|&choice| needs.capability(choice)));
        needs.capabilities.extend(last_resorts.concat());

        let enabled = needs
            .capabilities
            .iter()
            .flat_map(|&capability| implied(capability));
        let known = enabled.filter_map(|capability| enumerant(Kind::Capability, capability));
        needs.extensions.extend(
            known
                .flat_map(|known| known.extensions)
                .map(|&name| name.to_owned()),
        );
        needs.extensions.extend(uses.extensions());
        let core = CORE_SINCE
            .iter()
            .filter(|row| module.version() >= 0x0001_0000 | row.0 << 8);
        core.flat_map(|row| row.1)
            .for_each(|name| _ = needs.extensions.remove(*name));
        needs
    }

    pub fn capability(&self, capability: u32) -> bool {
        self.capabilities.contains(&capability)
    }

    pub fn extension(&self, name: &str) -> bool {
        self.extensions.contains(name)
    }
}

/// The distinct things that a module's instructions use.
#[derive(Default)]
struct Uses {
    opcodes: HashSet<u16>,
    enumerants: HashSet<(Kind, u32)>,
    /// Each set's id, and an instruction's number in it.
    extended: HashSet<(u32, u32)>,
    extended_choices: Vec<Vec<u32>>,
    features: HashSet<Feature>,
    imports: Vec<String>,
}

impl Uses {
    fn note(&mut self, module: &Module, inst: &Inst) {
        let operands = module.operands(inst);
        self.opcodes.insert(inst.opcode);
        module.walk(inst, &mut |kind, at, _| match grammar::enumerants(kind) {
            Some(table) if table.is_mask => {
                self.enumerants.extend(
                    table
                        .all
                        .iter()
                        .filter(|bit| operands[at] & bit.value != 0)
                        .map(|bit| (kind, bit.value)),
                );
            }
            Some(_) => _ = self.enumerants.insert((kind, operands[at])),
            None => {}
        });
        match inst.op {
            Op::ExtInstImport => self.imports.push(module.string(inst, 0)),
            Op::ExtInst if self.extended.insert((operands[0], operands[1])) => {
                let known = module
                    .ext_set(operands[0])
                    .and_then(|set| set.table()?.get(operands[1]));
                self.extended_choices
                    .extend(known.map(|known| known.capabilities.to_vec()));
            }
            _ => self.features.extend(feature(module, inst)),
        }
    }

    /// Lists of capabilities, from each of which the module needs one.
    fn choices(&self) -> Vec<Vec<u32>> {
        let mut choices = self.extended_choices.clone();
        let infos = self
            .opcodes
            .iter()
            .filter_map(|&opcode| grammar::ops().get(opcode));
        choices.extend(infos.map(|info| info.capabilities().collect()));
        choices.extend(
            self.known_enumerants()
                .map(|known| known.capabilities.to_vec()),
        );
        let present = BY_FEATURE
            .iter()
            .filter(|row| row.0.iter().all(|feature| self.features.contains(feature)));
        choices.extend(
            present
                .flat_map(|row| row.1)
                .map(|&capability| vec![capability as u32]),
        );
        choices
    }

    fn known_enumerants(&self) -> impl Iterator<Item = &'static Enumerant> {
        self.enumerants
            .iter()
            .filter_map(|&(kind, value)| enumerant(kind, value))
    }

    fn extensions(&self) -> Vec<String> {
        let infos = self
            .opcodes
            .iter()
            .filter_map(|&opcode| grammar::ops().get(opcode));
        let mut names: Vec<&str> = infos
            .flat_map(|info| info.row.extensions)
            .copied()
            .collect();
        names.extend(self.known_enumerants().flat_map(|known| known.extensions));
        for import in &self.imports {
            names.push(if import.starts_with("NonSemantic.") {
                "SPV_KHR_non_semantic_info"
            } else {
                import
            });
        }
        names.extend(
            self.features
                .contains(&Feature::Float(16))
                .then_some("SPV_AMD_gpu_shader_half_float"),
        );
        names.extend(
            self.features
                .contains(&Feature::Int(16))
                .then_some("SPV_AMD_gpu_shader_int16"),
        );
        // It also lets the core's group operations take new kinds of operand.
        names.extend(
            self.enumerants
                .iter()
                .any(|used| used.0 == Kind::GroupOperation)
                .then_some("SPV_AMD_shader_ballot"),
        );
        names.into_iter().map(String::from).collect()
    }
}

fn feature(module: &Module, inst: &Inst) -> Option<Feature> {
    let pointer = module
        .def(inst.ty)
        .filter(|ty| matches!(ty.op, Op::TypePointer | Op::TypeUntypedPointerKHR));
    let pointer = pointer.map(|ty| module.operands(ty));
    let is_array = |id: u32| {
        module
            .def(id)
            .is_some_and(|ty| matches!(ty.op, Op::TypeArray | Op::TypeRuntimeArray))
    };
    let descriptors = [
        StorageClass::UniformConstant,
        StorageClass::Uniform,
        StorageClass::StorageBuffer,
    ];
    Some(match (inst.op, module.operands(inst), pointer) {
        (Op::TypeInt, &[bits, _], _) => Feature::Int(bits),
        (Op::TypeFloat, &[bits, ..], _) => Feature::Float(bits),
        (Op::TypeVector, &[_, 5..=u32::MAX], _) => Feature::LongVector,
        (Op::TypeImage, ..) => Feature::Image,
        (Op::ImageRead | Op::ImageSparseRead, &[image, ..], _) if lacks_format(module, image) => {
            Feature::FormatlessRead
        }
        (Op::ImageWrite, &[image, ..], _) if lacks_format(module, image) => {
            Feature::FormatlessWrite
        }
        (Op::Variable, _, Some(&[class, ty])) | (Op::UntypedVariableKHR, &[class, ty, ..], _)
            if is_array(ty) && descriptors.iter().any(|&one| one as u32 == class) =>
        {
            Feature::DescriptorArray
        }
        (Op::TypePointer, &[_, pointee], _)
            if module
                .def(pointee)
                .is_some_and(|ty| ty.op == Op::TypePointer) =>
        {
            Feature::PointerValue
        }
        (Op::Variable | Op::AccessChain | Op::InBoundsAccessChain | Op::ImageTexelPointer, ..) => {
            return None;
        }
        // Every function takes pointers to its caller's variables.
        (Op::FunctionParameter, _, Some(&[class, ..]))
            if class == StorageClass::Function as u32 =>
        {
            return None;
        }
        (Op::PtrEqual | Op::PtrNotEqual, ..) | (_, _, Some(_)) => Feature::PointerValue,
        _ if inst.info().name.starts_with("Atomic") => Feature::Atomic,
        _ => return None,
    })
}

fn lacks_format(module: &Module, image: u32) -> bool {
    let ty = module
        .def(module.type_of(image))
        .map(|ty| module.operands(ty));
    !matches!(ty, Some(&[_, _, _, _, _, _, format, ..]) if format != spirv::ImageFormat::Unknown as u32)
}

fn enumerant(kind: Kind, value: u32) -> Option<&'static Enumerant> {
    grammar::enumerants(kind)?.get(value)
}

/// A capability and all that it implies.
fn implied(capability: u32) -> Vec<u32> {
    let (mut all, mut next) = (vec![capability], 0);
    while let Some(&one) = all.get(next) {
        all.extend(
            enumerant(Kind::Capability, one)
                .into_iter()
                .flat_map(|known| known.capabilities),
        );
        next += 1;
    }
    all
}

/// Whether every use of this capability would show in an instruction or in a `Feature`.
fn is_traceable(capability: u32) -> bool {
    static TRACEABLE: LazyLock<HashSet<u32>> = LazyLock::new(|| {
        let mut all: HashSet<u32> = grammar::ops()
            .all()
            .iter()
            .flat_map(|info| info.capabilities())
            .collect();
        let operands = grammar::ops()
            .all()
            .iter()
            .flat_map(|info| info.operands)
            .map(|operand| operand.kind);
        let kinds: HashSet<Kind> = operands
            .chain([Kind::BuiltIn])
            .filter(|&kind| kind != Kind::Capability)
            .collect();
        let tables = kinds.into_iter().filter_map(grammar::enumerants);
        all.extend(
            tables
                .flat_map(|table| table.all)
                .flat_map(|known| known.capabilities),
        );
        all.extend(
            BY_FEATURE
                .iter()
                .flat_map(|row| row.1)
                .map(|&capability| capability as u32),
        );
        all.insert(C::InterpolationFunction as u32);
        all
    });
    TRACEABLE.contains(&capability)
}
