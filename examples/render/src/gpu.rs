//! A Vulkan device, with its memory and a way to run commands.
//!
//! The program draws one picture and exits, so nothing here is destroyed: it all goes with the process.

use ash::{Device, Entry, Instance, vk};

use crate::Result;

pub struct Gpu {
    pub device: Device,
    pub name: String,
    memory: vk::PhysicalDeviceMemoryProperties,
    queue_family: u32,
}

/// A buffer that stays mapped.
pub struct Buffer {
    pub handle: vk::Buffer,
    mapped: *const u8,
    size: usize,
}

impl Buffer {
    /// The contents. No command may be running, which holds whenever `Gpu::run` has returned.
    pub fn read(&self) -> Vec<u8> {
        // SAFETY: the mapping is coherent, `size` bytes long and never released.
        unsafe { std::slice::from_raw_parts(self.mapped, self.size) }.to_vec()
    }
}

impl Gpu {
    /// Opens the best device that can draw: a real GPU if there is one.
    pub fn open() -> Result<Self> {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
        // SAFETY: the loader is leaked so that it outlives every handle, and each call follows Vulkan's rules.
        unsafe {
            let entry = Box::leak(Box::new(Entry::load()?));
            let instance = entry.create_instance(
                &vk::InstanceCreateInfo::default().application_info(&application),
                None,
            )?;
            let devices = instance.enumerate_physical_devices()?.into_iter();
            let (physical, queue_family) = devices
                .filter_map(|physical| Some((physical, drawing_queue(&instance, physical)?)))
                .min_by_key(|found| {
                    instance.get_physical_device_properties(found.0).device_type
                        == vk::PhysicalDeviceType::CPU
                })
                .ok_or("no Vulkan 1.2 device can draw")?;
            let queues = [vk::DeviceQueueCreateInfo::default()
                .queue_family_index(queue_family)
                .queue_priorities(&[1.0])];
            Ok(Self {
                device: instance.create_device(
                    physical,
                    &vk::DeviceCreateInfo::default().queue_create_infos(&queues),
                    None,
                )?,
                name: instance
                    .get_physical_device_properties(physical)
                    .device_name_as_c_str()?
                    .to_string_lossy()
                    .into(),
                memory: instance.get_physical_device_memory_properties(physical),
                queue_family,
            })
        }
    }

    pub fn buffer(&self, usage: vk::BufferUsageFlags, contents: &[u8]) -> Result<Buffer> {
        let (device, size) = (&self.device, contents.len());
        let visible =
            vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        // SAFETY: the memory is new, and at least as long as `contents`.
        unsafe {
            let handle = device.create_buffer(
                &vk::BufferCreateInfo::default()
                    .size(size as u64)
                    .usage(usage),
                None,
            )?;
            let memory = self.allocate(device.get_buffer_memory_requirements(handle), visible)?;
            device.bind_buffer_memory(handle, memory, 0)?;
            let mapped = device
                .map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?
                .cast::<u8>();
            mapped.copy_from_nonoverlapping(contents.as_ptr(), size);
            Ok(Buffer {
                handle,
                mapped,
                size,
            })
        }
    }

    pub fn image(
        &self,
        extent: vk::Extent2D,
        format: vk::Format,
        usage: vk::ImageUsageFlags,
        aspect: vk::ImageAspectFlags,
    ) -> Result<(vk::Image, vk::ImageView)> {
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(extent.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage);
        let whole = vk::ImageSubresourceRange::default()
            .aspect_mask(aspect)
            .level_count(1)
            .layer_count(1);
        let view = vk::ImageViewCreateInfo::default()
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(format);
        // SAFETY: the image has its memory before the view is made.
        unsafe {
            let image = self.device.create_image(&info, None)?;
            let needs = self.device.get_image_memory_requirements(image);
            self.device.bind_image_memory(
                image,
                self.allocate(needs, vk::MemoryPropertyFlags::DEVICE_LOCAL)?,
                0,
            )?;
            Ok((
                image,
                self.device
                    .create_image_view(&view.image(image).subresource_range(whole), None)?,
            ))
        }
    }

    /// Runs the commands that `record` gives, and waits for them.
    pub fn run(&self, record: impl FnOnce(vk::CommandBuffer)) -> Result<()> {
        let device = &self.device;
        // SAFETY: the pool and the queue are used by this thread alone.
        unsafe {
            let pool = vk::CommandPoolCreateInfo::default().queue_family_index(self.queue_family);
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(device.create_command_pool(&pool, None)?);
            let commands = device.allocate_command_buffers(&info.command_buffer_count(1))?;
            device.begin_command_buffer(commands[0], &vk::CommandBufferBeginInfo::default())?;
            record(commands[0]);
            device.end_command_buffer(commands[0])?;
            let queue = device.get_device_queue(self.queue_family, 0);
            device.queue_submit(
                queue,
                &[vk::SubmitInfo::default().command_buffers(&commands)],
                vk::Fence::null(),
            )?;
            Ok(device.queue_wait_idle(queue)?)
        }
    }

    fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> Result<vk::DeviceMemory> {
        let mut kinds = self.memory.memory_types_as_slice().iter().zip(0..);
        let (_, index) = kinds
            .find(|(kind, index)| {
                needs.memory_type_bits >> index & 1 != 0 && kind.property_flags.contains(flags)
            })
            .ok_or("the device has no suitable memory")?;
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(index);
        // SAFETY: the index is one of the device's own.
        Ok(unsafe { self.device.allocate_memory(&info, None) }?)
    }
}

fn drawing_queue(instance: &Instance, physical: vk::PhysicalDevice) -> Option<u32> {
    // SAFETY: the device is one of this instance's.
    let (properties, families) = unsafe {
        (
            instance.get_physical_device_properties(physical),
            instance.get_physical_device_queue_family_properties(physical),
        )
    };
    let family = families
        .iter()
        .position(|family| family.queue_flags.contains(vk::QueueFlags::GRAPHICS))?;
    (properties.api_version >= vk::API_VERSION_1_2).then_some(family as u32)
}
