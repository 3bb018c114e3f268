//! A job's images and samplers.

use ash::vk::{self, ImageUsageFlags as Usage};

use super::{Device, Image, ImageUse, failed};

const FORMAT: vk::Format = vk::Format::R32_UINT;
const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;
const WHOLE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

impl ImageUse {
    pub(super) fn descriptor_type(self) -> vk::DescriptorType {
        match self {
            Self::Storage => vk::DescriptorType::STORAGE_IMAGE,
            Self::Sampled => vk::DescriptorType::SAMPLED_IMAGE,
            Self::Combined => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
            Self::Sampler => vk::DescriptorType::SAMPLER,
        }
    }
}

/// An image on the device, with a view and a sampler.
pub(super) struct Texture<'a> {
    device: &'a Device,
    raw: vk::Image,
    memory: vk::DeviceMemory,
    extent: vk::Extent3D,
    pub descriptor: vk::DescriptorImageInfo,
}

impl<'a> Texture<'a> {
    pub fn new(device: &'a Device, image: &Image) -> Result<Self, String> {
        let extent = vk::Extent3D {
            width: image.width,
            height: image.texels.len() as u32 / image.width,
            depth: 1,
        };
        let mut this = Self {
            device,
            raw: vk::Image::null(),
            memory: vk::DeviceMemory::null(),
            extent,
            descriptor: vk::DescriptorImageInfo::default().image_layout(LAYOUT),
        };
        let raw = &device.raw;
        // SAFETY: every structure handed to the driver outlives its call, and `this` frees what was made.
        unsafe {
            let info = vk::ImageCreateInfo::default()
                .image_type(vk::ImageType::TYPE_2D)
                .format(FORMAT)
                .extent(extent)
                .mip_levels(1)
                .array_layers(1)
                .samples(vk::SampleCountFlags::TYPE_1)
                .usage(Usage::STORAGE | Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
            this.raw = raw
                .create_image(&info, None)
                .map_err(failed("vkCreateImage"))?;
            let needs = raw.get_image_memory_requirements(this.raw);
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(needs.memory_type_bits.trailing_zeros());
            this.memory = raw
                .allocate_memory(&info, None)
                .map_err(failed("vkAllocateMemory"))?;
            raw.bind_image_memory(this.raw, this.memory, 0)
                .map_err(failed("vkBindImageMemory"))?;
            let info = vk::ImageViewCreateInfo::default()
                .image(this.raw)
                .view_type(vk::ImageViewType::TYPE_2D)
                .format(FORMAT)
                .subresource_range(WHOLE);
            this.descriptor.image_view = raw
                .create_image_view(&info, None)
                .map_err(failed("vkCreateImageView"))?;
            this.descriptor.sampler = raw
                .create_sampler(&Default::default(), None)
                .map_err(failed("vkCreateSampler"))?;
        }
        Ok(this)
    }

    fn region(&self) -> [vk::BufferImageCopy; 1] {
        let layers = vk::ImageSubresourceLayers::default()
            .aspect_mask(WHOLE.aspect_mask)
            .layer_count(1);
        [vk::BufferImageCopy::default()
            .image_subresource(layers)
            .image_extent(self.extent)]
    }

    pub unsafe fn upload(&self, commands: vk::CommandBuffer, from: vk::Buffer) {
        let barrier = vk::ImageMemoryBarrier::default()
            .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .new_layout(LAYOUT)
            .image(self.raw)
            .subresource_range(WHOLE);
        let (raw, all) = (&self.device.raw, vk::PipelineStageFlags::ALL_COMMANDS);
        unsafe {
            raw.cmd_pipeline_barrier(commands, all, all, Default::default(), &[], &[], &[barrier]);
            raw.cmd_copy_buffer_to_image(commands, from, self.raw, LAYOUT, &self.region());
        }
    }

    pub unsafe fn download(&self, commands: vk::CommandBuffer, to: vk::Buffer) {
        unsafe {
            self.device
                .raw
                .cmd_copy_image_to_buffer(commands, self.raw, LAYOUT, to, &self.region())
        }
    }
}

impl Drop for Texture<'_> {
    fn drop(&mut self) {
        let raw = &self.device.raw;
        // SAFETY: the queue has gone idle, and destroying a null handle does nothing.
        unsafe {
            raw.destroy_sampler(self.descriptor.sampler, None);
            raw.destroy_image_view(self.descriptor.image_view, None);
            raw.destroy_image(self.raw, None);
            raw.free_memory(self.memory, None);
        }
    }
}
