//! Draws one triangle with one texture, and reads the picture back.

use std::{ptr, slice};

use ash::prelude::VkResult;
use ash::vk::{self, ImageLayout as Layout, ImageUsageFlags as Usage};

use super::Device;
use super::dispatch::{Resources, barrier};

/// A square RGBA texture with 8 bits a channel. Six layers make a cube, and any other number but one an array.
pub struct Texture {
    pub side: u32,
    pub layers: u32,
    pub is_srgb: bool,
    pub levels: Vec<Vec<u8>>,
}

#[derive(Clone, Copy)]
pub struct Sampling {
    /// Between texels and between levels.
    pub is_linear: bool,
    pub address: vk::SamplerAddressMode,
}

/// Destroys what it has been told of, latest first.
struct Cleanup<'a>(Vec<Box<dyn FnOnce() + 'a>>);

impl Drop for Cleanup<'_> {
    fn drop(&mut self) {
        self.0.drain(..).rev().for_each(|destroy| destroy());
    }
}

impl<'a> Cleanup<'a> {
    fn keep<T: Copy + 'a>(
        &mut self,
        made: VkResult<T>,
        destroy: impl FnOnce(T) + 'a,
    ) -> VkResult<T> {
        let made = made?;
        self.0.push(Box::new(move || destroy(made)));
        Ok(made)
    }

    /// An image with its memory, and a view of all of it.
    unsafe fn image(
        &mut self,
        raw: &'a ash::Device,
        info: &vk::ImageCreateInfo,
    ) -> VkResult<(vk::Image, vk::ImageView)> {
        unsafe {
            let image = self.keep(raw.create_image(info, None), |it| {
                raw.destroy_image(it, None)
            })?;
            let needs = raw.get_image_memory_requirements(image);
            let allocation = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(needs.memory_type_bits.trailing_zeros());
            let memory = self.keep(raw.allocate_memory(&allocation, None), |it| {
                raw.free_memory(it, None)
            })?;
            raw.bind_image_memory(image, memory, 0)?;
            let kind = match info.array_layers {
                1 => vk::ImageViewType::TYPE_2D,
                6 => vk::ImageViewType::CUBE,
                _ => vk::ImageViewType::TYPE_2D_ARRAY,
            };
            let view = vk::ImageViewCreateInfo::default()
                .image(image)
                .view_type(kind)
                .format(info.format)
                .subresource_range(WHOLE);
            Ok((
                image,
                self.keep(raw.create_image_view(&view, None), |it| {
                    raw.destroy_image_view(it, None)
                })?,
            ))
        }
    }

    unsafe fn pipeline(
        &mut self,
        raw: &'a ash::Device,
        modules: [&[u32]; 2],
        layout: vk::PipelineLayout,
        area: vk::Rect2D,
    ) -> VkResult<vk::Pipeline> {
        let mut stages = Vec::new();
        for (words, stage) in modules
            .into_iter()
            .zip([vk::ShaderStageFlags::VERTEX, vk::ShaderStageFlags::FRAGMENT])
        {
            let made = unsafe {
                raw.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None)
            };
            let module = self.keep(made, |it| unsafe { raw.destroy_shader_module(it, None) })?;
            stages.push(
                vk::PipelineShaderStageCreateInfo::default()
                    .stage(stage)
                    .module(module)
                    .name(c"main"),
            );
        }
        let viewport = vk::Viewport::default()
            .width(area.extent.width as f32)
            .height(area.extent.height as f32)
            .max_depth(1.0);
        let viewports = vk::PipelineViewportStateCreateInfo::default()
            .viewports(slice::from_ref(&viewport))
            .scissors(slice::from_ref(&area));
        let vertices = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let writes = [vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&writes);
        let mut formats =
            vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[UNORM]);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&vertices)
            .input_assembly_state(&assembly)
            .viewport_state(&viewports)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .color_blend_state(&blend)
            .layout(layout)
            .push_next(&mut formats);
        let made =
            unsafe { raw.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
        self.keep(
            made.map(|all| all[0]).map_err(|failure| failure.1),
            |it| unsafe { raw.destroy_pipeline(it, None) },
        )
    }

    /// A set whose binding 0 is a combined image sampler, and a pipeline layout for it.
    unsafe fn set(
        &mut self,
        raw: &'a ash::Device,
        view: vk::ImageView,
        sampling: Sampling,
    ) -> VkResult<(vk::DescriptorSet, vk::PipelineLayout)> {
        let (filter, mipmaps) = match sampling.is_linear {
            true => (vk::Filter::LINEAR, vk::SamplerMipmapMode::LINEAR),
            false => (vk::Filter::NEAREST, vk::SamplerMipmapMode::NEAREST),
        };
        let sampler = vk::SamplerCreateInfo::default()
            .mag_filter(filter)
            .min_filter(filter)
            .mipmap_mode(mipmaps)
            .address_mode_u(sampling.address)
            .address_mode_v(sampling.address)
            .max_lod(vk::LOD_CLAMP_NONE);
        let ty = vk::DescriptorType::COMBINED_IMAGE_SAMPLER;
        let bindings = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(ty)
            .descriptor_count(1)
            .stage_flags(vk::ShaderStageFlags::FRAGMENT)];
        let sizes = [vk::DescriptorPoolSize::default().ty(ty).descriptor_count(1)];
        unsafe {
            let sampler = self.keep(raw.create_sampler(&sampler, None), |it| {
                raw.destroy_sampler(it, None)
            })?;
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let layouts = [
                self.keep(raw.create_descriptor_set_layout(&info, None), |it| {
                    raw.destroy_descriptor_set_layout(it, None)
                })?,
            ];
            let info = vk::DescriptorPoolCreateInfo::default()
                .max_sets(1)
                .pool_sizes(&sizes);
            let pool = self.keep(raw.create_descriptor_pool(&info, None), |it| {
                raw.destroy_descriptor_pool(it, None)
            })?;
            let set = raw.allocate_descriptor_sets(
                &vk::DescriptorSetAllocateInfo::default()
                    .descriptor_pool(pool)
                    .set_layouts(&layouts),
            )?[0];
            let image = [vk::DescriptorImageInfo::default()
                .sampler(sampler)
                .image_view(view)
                .image_layout(Layout::GENERAL)];
            raw.update_descriptor_sets(
                &[vk::WriteDescriptorSet::default()
                    .dst_set(set)
                    .descriptor_type(ty)
                    .image_info(&image)],
                &[],
            );
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts);
            Ok((
                set,
                self.keep(raw.create_pipeline_layout(&info, None), |it| {
                    raw.destroy_pipeline_layout(it, None)
                })?,
            ))
        }
    }
}

const UNORM: vk::Format = vk::Format::R8G8B8A8_UNORM;
const WHOLE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: vk::REMAINING_MIP_LEVELS,
    base_array_layer: 0,
    layer_count: vk::REMAINING_ARRAY_LAYERS,
};

fn image_info([width, height]: [u32; 2], usage: Usage) -> vk::ImageCreateInfo<'static> {
    vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(UNORM)
        .extent(vk::Extent2D { width, height }.into())
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(usage)
}

fn region([width, height]: [u32; 2], level: u32, layers: u32) -> [vk::BufferImageCopy; 1] {
    let part = vk::ImageSubresourceLayers::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .mip_level(level)
        .layer_count(layers);
    [vk::BufferImageCopy::default()
        .image_subresource(part)
        .image_extent(vk::Extent2D { width, height }.into())]
}

impl Device {
    /// Draws three vertices with a vertex and a fragment module, over zeros, and gives RGBA pixels of 8 bits a channel.
    /// The device's queue must take graphics, as the first of lavapipe and of desktop GPUs does.
    pub fn draw(
        &self,
        modules: [&[u32]; 2],
        size: [u32; 2],
        texture: &Texture,
        sampling: Sampling,
    ) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
        let (raw, mut cleanup, mut buffers) =
            (&self.raw, Cleanup(Vec::new()), Resources::new(self));
        let area: vk::Rect2D = vk::Extent2D::default()
            .width(size[0])
            .height(size[1])
            .into();
        let mut info = image_info([texture.side; 2], Usage::SAMPLED | Usage::TRANSFER_DST)
            .mip_levels(texture.levels.len() as u32)
            .array_layers(texture.layers)
            .format(if texture.is_srgb {
                vk::Format::R8G8B8A8_SRGB
            } else {
                UNORM
            });
        if texture.layers == 6 {
            info.flags = vk::ImageCreateFlags::CUBE_COMPATIBLE;
        }
        // SAFETY: every structure handed to the driver outlives its call, `cleanup` and `buffers` free what was made, and
        // mapped memory is read only once the queue is idle.
        unsafe {
            let (map, map_view) = cleanup.image(raw, &info)?;
            let (target, view) = cleanup.image(
                raw,
                &image_info(size, Usage::COLOR_ATTACHMENT | Usage::TRANSFER_SRC),
            )?;
            let (set, layout) = cleanup.set(raw, map_view, sampling)?;
            let pipeline = cleanup.pipeline(raw, modules, layout, area)?;
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(self.family);
            let pool = cleanup.keep(raw.create_command_pool(&info, None), |it| {
                raw.destroy_command_pool(it, None)
            })?;
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .command_buffer_count(1);
            let commands = raw.allocate_command_buffers(&info)?[0];

            raw.begin_command_buffer(commands, &Default::default())?;
            let transitions = [map, target].map(|image| {
                let access = vk::AccessFlags::MEMORY_WRITE;
                vk::ImageMemoryBarrier::default()
                    .image(image)
                    .subresource_range(WHOLE)
                    .new_layout(Layout::GENERAL)
                    .dst_access_mask(access)
            });
            let all = vk::PipelineStageFlags::ALL_COMMANDS;
            raw.cmd_pipeline_barrier(
                commands,
                all,
                all,
                Default::default(),
                &[],
                &[],
                &transitions,
            );
            for (level, bytes) in (0..).zip(&texture.levels) {
                let whole = region([texture.side >> level; 2], level, texture.layers);
                raw.cmd_copy_buffer_to_image(
                    commands,
                    buffers.stage(bytes)?.twin,
                    map,
                    Layout::GENERAL,
                    &whole,
                );
            }
            barrier(raw, commands);
            let attachment = vk::RenderingAttachmentInfo::default()
                .image_view(view)
                .image_layout(Layout::GENERAL)
                .load_op(vk::AttachmentLoadOp::CLEAR);
            let info = vk::RenderingInfo::default()
                .render_area(area)
                .layer_count(1)
                .color_attachments(slice::from_ref(&attachment));
            raw.cmd_begin_rendering(commands, &info);
            raw.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
            raw.cmd_bind_descriptor_sets(
                commands,
                vk::PipelineBindPoint::GRAPHICS,
                layout,
                0,
                &[set],
                &[],
            );
            raw.cmd_draw(commands, 3, 1, 0, 0);
            raw.cmd_end_rendering(commands);
            barrier(raw, commands);
            let mut pixels = vec![0; 4 * size[0] as usize * size[1] as usize];
            let staged = buffers.stage(&pixels)?;
            raw.cmd_copy_image_to_buffer(
                commands,
                target,
                Layout::GENERAL,
                staged.twin,
                &region(size, 0, 1),
            );
            barrier(raw, commands);
            raw.end_command_buffer(commands)?;

            let queue = self
                .queue
                .lock()
                .unwrap_or_else(|poisoned| poisoned.into_inner());
            let submit = vk::SubmitInfo::default().command_buffers(slice::from_ref(&commands));
            raw.queue_submit(*queue, &[submit], vk::Fence::null())?;
            raw.queue_wait_idle(*queue)?;
            ptr::copy_nonoverlapping(staged.mapped, pixels.as_mut_ptr(), pixels.len());
            Ok(pixels)
        }
    }
}
