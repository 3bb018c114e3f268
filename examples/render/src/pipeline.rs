//! A graphics pipeline. Its layout, stages and vertex format all come from the generated description of the shader.

use std::ffi::CString;

use ash::vk;

use crate::Result;
use crate::gpu::Gpu;
use crate::shaders::{Binding, BindingKind, Scalar, Shader, Stage, VertexInput};

/// The stages that see the bindings and the push constants.
pub const STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::ALL_GRAPHICS;

pub struct Pipeline {
    pub handle: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    set_layout: vk::DescriptorSetLayout,
}

impl Pipeline {
    pub fn new(gpu: &Gpu, shader: &Shader, pass: vk::RenderPass, area: vk::Rect2D) -> Result<Self> {
        let (set_layout, layout) = layouts(gpu, shader)?;
        // SAFETY: shaderpipe validated the module when it built it.
        let module = unsafe {
            gpu.device.create_shader_module(
                &vk::ShaderModuleCreateInfo::default().code(shader.words),
                None,
            )
        }?;
        let names = shader
            .entry_points
            .iter()
            .map(|entry| CString::new(entry.name))
            .collect::<Result<Vec<_>, _>>()?;
        let (mut stages, mut attributes, mut stride) = (Vec::new(), Vec::new(), 0);
        for (entry, name) in shader.entry_points.iter().zip(&names) {
            let stage = match entry.stage {
                Stage::Vertex => vk::ShaderStageFlags::VERTEX,
                Stage::Fragment => vk::ShaderStageFlags::FRAGMENT,
                other => {
                    return Err(format!("this example has no use for a {other:?} shader").into());
                }
            };
            stages.push(
                vk::PipelineShaderStageCreateInfo::default()
                    .stage(stage)
                    .module(module)
                    .name(name),
            );
            for input in entry.vertex_inputs {
                let attribute =
                    vk::VertexInputAttributeDescription::default().location(input.location);
                attributes.push(attribute.format(format(input)?).offset(stride));
                stride += 4 * input.components;
            }
        }

        let buffers = [vk::VertexInputBindingDescription::default().stride(stride)];
        let vertices = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&buffers)
            .vertex_attribute_descriptions(&attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let viewports = [vk::Viewport::default()
            .width(area.extent.width as f32)
            .height(area.extent.height as f32)
            .max_depth(1.0)];
        let scissors = [area];
        let viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewports(&viewports)
            .scissors(&scissors);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(true)
            .depth_write_enable(true)
            .depth_compare_op(vk::CompareOp::LESS);
        let targets = [vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&targets);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&vertices)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .layout(layout)
            .render_pass(pass);
        // SAFETY: the layout and the vertex format were made from the module's own interface.
        let made = unsafe {
            gpu.device
                .create_graphics_pipelines(vk::PipelineCache::null(), &[info], None)
        };
        Ok(Self {
            handle: made.map_err(|failed| failed.1)?[0],
            layout,
            set_layout,
        })
    }

    /// A descriptor set that holds each of `contents` in a new buffer.
    pub fn bind(&self, gpu: &Gpu, contents: &[(Binding, &[u8])]) -> Result<vk::DescriptorSet> {
        let size = |(binding, _): &(Binding, _)| {
            Ok(vk::DescriptorPoolSize {
                ty: descriptor(binding)?.0,
                descriptor_count: 1,
            })
        };
        let sizes = contents.iter().map(size).collect::<Result<Vec<_>>>()?;
        // SAFETY: the pool has room for this one set, and each write matches the set's layout.
        unsafe {
            let pool = vk::DescriptorPoolCreateInfo::default()
                .max_sets(1)
                .pool_sizes(&sizes);
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(gpu.device.create_descriptor_pool(&pool, None)?);
            let set = gpu
                .device
                .allocate_descriptor_sets(&info.set_layouts(&[self.set_layout]))?[0];
            for (binding, bytes) in contents {
                let (kind, usage) = descriptor(binding)?;
                let buffer = [vk::DescriptorBufferInfo::default()
                    .buffer(gpu.buffer(usage, bytes)?.handle)
                    .range(vk::WHOLE_SIZE)];
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(set)
                    .dst_binding(binding.binding);
                gpu.device.update_descriptor_sets(
                    &[write.descriptor_type(kind).buffer_info(&buffer)],
                    &[],
                );
            }
            Ok(set)
        }
    }
}

fn layouts(gpu: &Gpu, shader: &Shader) -> Result<(vk::DescriptorSetLayout, vk::PipelineLayout)> {
    let slot = |binding: &Binding| {
        let slot = vk::DescriptorSetLayoutBinding::default()
            .binding(binding.binding)
            .stage_flags(STAGES);
        Ok(slot
            .descriptor_type(descriptor(binding)?.0)
            .descriptor_count(1))
    };
    let slots = shader
        .bindings
        .iter()
        .map(slot)
        .collect::<Result<Vec<_>>>()?;
    let ranges = shader.push_constants.map(|range| vk::PushConstantRange {
        stage_flags: STAGES,
        offset: range.offset,
        size: range.size,
    });
    // SAFETY: both descriptions outlive the calls.
    unsafe {
        let set = [gpu.device.create_descriptor_set_layout(
            &vk::DescriptorSetLayoutCreateInfo::default().bindings(&slots),
            None,
        )?];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&set)
            .push_constant_ranges(ranges.as_slice());
        Ok((set[0], gpu.device.create_pipeline_layout(&info, None)?))
    }
}

fn descriptor(binding: &Binding) -> Result<(vk::DescriptorType, vk::BufferUsageFlags)> {
    match (binding.set, binding.count, binding.kind) {
        (0, Some(1), BindingKind::UniformBuffer) => Ok((
            vk::DescriptorType::UNIFORM_BUFFER,
            vk::BufferUsageFlags::UNIFORM_BUFFER,
        )),
        (0, Some(1), BindingKind::StorageBuffer) => Ok((
            vk::DescriptorType::STORAGE_BUFFER,
            vk::BufferUsageFlags::STORAGE_BUFFER,
        )),
        _ => Err(format!(
            "`{}`: this example binds only single buffers in set 0",
            binding.name
        )
        .into()),
    }
}

fn format(input: &VertexInput) -> Result<vk::Format> {
    match (input.scalar, input.components) {
        (Scalar::F32, 2) => Ok(vk::Format::R32G32_SFLOAT),
        (Scalar::F32, 3) => Ok(vk::Format::R32G32B32_SFLOAT),
        (Scalar::F32, 4) => Ok(vk::Format::R32G32B32A32_SFLOAT),
        _ => Err(format!(
            "`{}`: this example feeds only vectors of floats",
            input.name
        )
        .into()),
    }
}
