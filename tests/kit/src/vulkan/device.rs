//! Opens a device with every shader feature that it has.

use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::Mutex;

use ash::vk::{self, StructureType as Type};

use super::{Job, Pipeline, failed};

/// Extensions that shaders can use, each with the type of its feature structure.
const EXTENSIONS: &[(&CStr, Option<Type>)] = &[
    (c"VK_AMD_gcn_shader", None),
    (c"VK_AMD_shader_trinary_minmax", None),
    (
        c"VK_EXT_shader_atomic_float",
        Some(Type::PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT),
    ),
    (
        c"VK_EXT_shader_atomic_float2",
        Some(Type::PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_2_FEATURES_EXT),
    ),
    (
        c"VK_KHR_cooperative_matrix",
        Some(Type::PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR),
    ),
    (
        c"VK_KHR_shader_expect_assume",
        Some(Type::PHYSICAL_DEVICE_SHADER_EXPECT_ASSUME_FEATURES_KHR),
    ),
    (
        c"VK_KHR_shader_float_controls2",
        Some(Type::PHYSICAL_DEVICE_SHADER_FLOAT_CONTROLS_2_FEATURES_KHR),
    ),
    (
        c"VK_KHR_shader_subgroup_rotate",
        Some(Type::PHYSICAL_DEVICE_SHADER_SUBGROUP_ROTATE_FEATURES_KHR),
    ),
    (
        c"VK_KHR_shader_maximal_reconvergence",
        Some(Type::PHYSICAL_DEVICE_SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR),
    ),
    (
        c"VK_KHR_shader_subgroup_uniform_control_flow",
        Some(Type::PHYSICAL_DEVICE_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR),
    ),
    (
        c"VK_KHR_workgroup_memory_explicit_layout",
        Some(Type::PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR),
    ),
    // These are newer than ash's headers.
    (c"VK_EXT_shader_float8", Some(Type::from_raw(1_000_567_000))),
    (
        c"VK_EXT_shader_replicated_composites",
        Some(Type::from_raw(1_000_564_000)),
    ),
    (
        c"VK_KHR_shader_bfloat16",
        Some(Type::from_raw(1_000_141_000)),
    ),
    (
        c"VK_KHR_shader_relaxed_extended_instruction",
        Some(Type::from_raw(1_000_558_000)),
    ),
    (
        c"VK_NV_cooperative_matrix2",
        Some(Type::from_raw(1_000_593_000)),
    ),
];

/// Any feature structure: each is a header and fewer than 64 flags.
#[repr(C)]
struct Features {
    kind: Type,
    next: *mut c_void,
    flags: [vk::Bool32; 64],
}

/// Whether buffer accesses are bounds-checked. Checks cost time, so benchmarks turn them off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bounds {
    Checked,
    Unchecked,
}

/// An open device. Threads may share it.
pub struct Device {
    pub(super) raw: ash::Device,
    pub(super) queue: Mutex<vk::Queue>,
    pub(super) family: u32,
    pub(super) memory: vk::PhysicalDeviceMemoryProperties,
    pub(super) nanoseconds_per_tick: f64,
    name: String,
    subgroup_size: u32,
    extensions: Vec<&'static CStr>,
    instance: ash::Instance,
    _loader: ash::Entry,
}

impl Device {
    /// Opens the first discrete GPU with Vulkan 1.3, or else any such device. `VK_DRIVER_FILES` narrows the choice.
    pub fn open(bounds: Bounds) -> Result<Self, String> {
        // SAFETY: every structure handed to the driver outlives its call, and the loader outlives the instance.
        unsafe {
            let loader = ash::Entry::load().map_err(|error| error.to_string())?;
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let info = vk::InstanceCreateInfo::default().application_info(&application);
            let instance = loader
                .create_instance(&info, None)
                .map_err(failed("vkCreateInstance"))?;
            let (physical, properties) = (instance.enumerate_physical_devices())
                .map_err(failed("vkEnumeratePhysicalDevices"))?
                .into_iter()
                .map(|physical| (physical, instance.get_physical_device_properties(physical)))
                .filter(|(_, properties)| properties.api_version >= vk::API_VERSION_1_3)
                .min_by_key(|(_, properties)| {
                    properties.device_type != vk::PhysicalDeviceType::DISCRETE_GPU
                })
                .ok_or("no device has Vulkan 1.3")?;
            let family = (instance
                .get_physical_device_queue_family_properties(physical)
                .iter())
            .position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE))
            .ok_or("the device has no compute queue")? as u32;

            let offered = (instance.enumerate_device_extension_properties(physical))
                .map_err(failed("vkEnumerateDeviceExtensionProperties"))?;
            let is_offered = |name| {
                offered
                    .iter()
                    .any(|offer| offer.extension_name_as_c_str() == Ok(name))
            };
            let chosen: Vec<_> = EXTENSIONS
                .iter()
                .filter(|extension| is_offered(extension.0))
                .collect();
            let core = [
                Type::PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                Type::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                Type::PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
            ];
            let kinds = core
                .into_iter()
                .chain(chosen.iter().filter_map(|extension| extension.1));
            let mut chain: Vec<_> = kinds
                .map(|kind| Features {
                    kind,
                    next: ptr::null_mut(),
                    flags: [0; 64],
                })
                .collect();
            let mut features = vk::PhysicalDeviceFeatures2::default();
            for link in &mut chain {
                link.next = features.p_next;
                features.p_next = ptr::from_mut(link).cast();
            }
            instance.get_physical_device_features2(physical, &mut features);
            if bounds == Bounds::Unchecked {
                features.features.robust_buffer_access = vk::FALSE;
                let matrices = Type::PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR;
                if let Some(link) = chain.iter_mut().find(|link| link.kind == matrices) {
                    // Its second flag, bounds checks on matrices, needs the one just cleared.
                    link.flags[1] = vk::FALSE;
                }
            }

            let extensions: Vec<_> = chosen.iter().map(|extension| extension.0).collect();
            let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
            let queues = [vk::DeviceQueueCreateInfo::default()
                .queue_family_index(family)
                .queue_priorities(&[1.0])];
            let mut info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&names);
            info.p_next = ptr::from_ref(&features).cast();
            let raw = instance
                .create_device(physical, &info, None)
                .map_err(failed("vkCreateDevice"))?;

            let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
            let mut driver = vk::PhysicalDeviceDriverProperties::default();
            let mut more = vk::PhysicalDeviceProperties2::default()
                .push_next(&mut subgroups)
                .push_next(&mut driver);
            instance.get_physical_device_properties2(physical, &mut more);
            let model = properties
                .device_name_as_c_str()
                .unwrap_or_default()
                .to_string_lossy();
            let version = driver
                .driver_info_as_c_str()
                .unwrap_or_default()
                .to_string_lossy();
            Ok(Self {
                queue: Mutex::new(raw.get_device_queue(family, 0)),
                raw,
                family,
                memory: instance.get_physical_device_memory_properties(physical),
                nanoseconds_per_tick: properties.limits.timestamp_period.into(),
                name: format!("{model}, driver {version}"),
                subgroup_size: subgroups.subgroup_size,
                extensions,
                instance,
                _loader: loader,
            })
        }
    }

    /// The model and the driver's version.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn subgroup_size(&self) -> u32 {
        self.subgroup_size
    }

    /// Whether the extension with this name, as in `VK_KHR_cooperative_matrix`, is on.
    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions
            .iter()
            .any(|extension| extension.to_bytes() == name.as_bytes())
    }

    /// Dispatches a valid module once, and gives the contents of the job's buffers afterwards.
    pub fn run(&self, words: &[u32], job: &Job) -> Result<Vec<Vec<u8>>, String> {
        Ok(Pipeline::new(self, words, job)?.dispatch(job, 1)?.buffers)
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: all that was made from the device borrows it, and so is gone.
        unsafe {
            self.raw.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}
