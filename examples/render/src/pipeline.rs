//! A graphics pipeline. Its layout, stages and vertex format all come from the generated description of the shader.

use ash::vk;

use crate::Result;
use crate::gpu::Gpu;
use crate::shaders::scene_wgsl::vertex;
use crate::shaders::{Binding, Layout, Shader, VertexLayout};

pub struct Pipeline {
    pub handle: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    /// The stages that see the push constants.
    pub push_stages: vk::ShaderStageFlags,
    described: Layout,
    set_layout: vk::DescriptorSetLayout,
}

impl Pipeline {
    pub fn new(gpu: &Gpu, shader: &Shader, pass: vk::RenderPass, area: vk::Rect2D) -> Result<Self> {
        let described = Layout::of(&[shader])?;
        let (sets, ranges) = (described.set_bindings(), described.push_constant_ranges());
        // SAFETY: shaderpipe validated the module when it built it, and the descriptions outlive the calls.
        let (module, set_layout, layout) = unsafe {
            let module = vk::ShaderModuleCreateInfo::default().code(shader.words);
            let module = gpu.device.create_shader_module(&module, None)?;
            let set = vk::DescriptorSetLayoutCreateInfo::default().bindings(&sets[0]);
            let set = [gpu.device.create_descriptor_set_layout(&set, None)?];
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&set)
                .push_constant_ranges(&ranges);
            (
                module,
                set[0],
                gpu.device.create_pipeline_layout(&info, None)?,
            )
        };
        let stages: Vec<_> = shader
            .stages()
            .iter()
            .map(|stage| stage.stage_info(module))
            .collect();
        let buffers = VertexLayout::of(&[(vertex::VERTEX, vk::VertexInputRate::VERTEX)]);
        let vertices = buffers.info();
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
            push_stages: ranges[0].stage_flags,
            described,
            set_layout,
        })
    }

    /// A descriptor set that holds each of `contents` in a new buffer.
    pub fn bind(&self, gpu: &Gpu, contents: &[(Binding, &[u8])]) -> Result<vk::DescriptorSet> {
        let sizes = self.described.pool_sizes(1);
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
                let kind = vk::DescriptorType::from_raw(binding.kind as i32);
                let usage =
                    vk::BufferUsageFlags::UNIFORM_BUFFER | vk::BufferUsageFlags::STORAGE_BUFFER;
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
