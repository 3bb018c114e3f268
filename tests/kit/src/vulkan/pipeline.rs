//! Compiles a module into a compute pipeline.

use std::ffi::CString;
use std::time::{Duration, Instant};

use ash::vk;

use super::{Buffer, Device, Job, failed};

/// A compute pipeline, laid out for one job's bindings and push constants, with its spec constants.
pub struct Pipeline<'a> {
    pub(super) device: &'a Device,
    pub(super) set_layouts: Vec<vk::DescriptorSetLayout>,
    pub(super) layout: vk::PipelineLayout,
    pub(super) raw: vk::Pipeline,
    module: vk::ShaderModule,
    creation_time: Duration,
}

/// The set, binding and type of each of a job's buffers and then of its images.
pub(super) fn descriptors(job: &Job) -> Vec<(u32, u32, vk::DescriptorType)> {
    let buffers = job
        .buffers
        .iter()
        .map(|it| (it.set, it.binding, descriptor_type(it)));
    buffers
        .chain(
            job.images
                .iter()
                .map(|it| (0, it.binding, it.usage.descriptor_type())),
        )
        .collect()
}

fn descriptor_type(buffer: &Buffer) -> vk::DescriptorType {
    if buffer.uniform {
        vk::DescriptorType::UNIFORM_BUFFER
    } else {
        vk::DescriptorType::STORAGE_BUFFER
    }
}

fn bindings(job: &Job, set: u32) -> Vec<vk::DescriptorSetLayoutBinding<'static>> {
    let mut bindings: Vec<vk::DescriptorSetLayoutBinding> = Vec::new();
    for (_, binding, ty) in descriptors(job).into_iter().filter(|it| it.0 == set) {
        match bindings.iter_mut().find(|known| known.binding == binding) {
            Some(known) => known.descriptor_count += 1,
            None => bindings.push(
                vk::DescriptorSetLayoutBinding::default()
                    .binding(binding)
                    .descriptor_type(ty)
                    .descriptor_count(1)
                    .stage_flags(vk::ShaderStageFlags::COMPUTE),
            ),
        }
    }
    bindings
}

impl<'a> Pipeline<'a> {
    /// Compiles `words`, which must be valid and use no binding that `job` lacks: drivers do not check.
    pub fn new(device: &'a Device, words: &[u32], job: &Job) -> Result<Self, String> {
        let mut this = Self {
            device,
            set_layouts: Vec::new(),
            layout: vk::PipelineLayout::null(),
            raw: vk::Pipeline::null(),
            module: vk::ShaderModule::null(),
            creation_time: Duration::ZERO,
        };
        let name = CString::new(job.entry_point.as_str()).map_err(|error| error.to_string())?;
        let (mut entries, mut data) = (Vec::new(), Vec::new());
        for (id, bytes) in &job.spec_constants {
            entries.push(vk::SpecializationMapEntry {
                constant_id: *id,
                offset: data.len() as u32,
                size: bytes.len(),
            });
            data.extend_from_slice(bytes);
        }
        let size = job.push_constants.len() as u32;
        let ranges = [vk::PushConstantRange {
            stage_flags: vk::ShaderStageFlags::COMPUTE,
            offset: 0,
            size,
        }];

        // SAFETY: every structure handed to the driver outlives its call, and `this` frees what was made.
        unsafe {
            for set in 0..descriptors(job)
                .iter()
                .map(|it| it.0 + 1)
                .max()
                .unwrap_or(0)
            {
                let bindings = bindings(job, set);
                let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
                let layout = device.raw.create_descriptor_set_layout(&info, None);
                this.set_layouts
                    .push(layout.map_err(failed("vkCreateDescriptorSetLayout"))?);
            }
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&this.set_layouts)
                .push_constant_ranges(&ranges[..usize::from(size > 0)]);
            this.layout = device
                .raw
                .create_pipeline_layout(&info, None)
                .map_err(failed("vkCreatePipelineLayout"))?;

            let start = Instant::now();
            let info = vk::ShaderModuleCreateInfo::default().code(words);
            this.module = device
                .raw
                .create_shader_module(&info, None)
                .map_err(failed("vkCreateShaderModule"))?;
            let specialization = vk::SpecializationInfo::default()
                .map_entries(&entries)
                .data(&data);
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(this.module)
                .name(&name)
                .specialization_info(&specialization);
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(stage)
                .layout(this.layout);
            this.raw =
                (device
                    .raw
                    .create_compute_pipelines(vk::PipelineCache::null(), &[info], None))
                .map_err(|(_, code)| failed("vkCreateComputePipelines")(code))?[0];
            this.creation_time = start.elapsed();
        }
        Ok(this)
    }

    /// How long the driver took to make the shader module and the pipeline. It is cold only where the driver's own
    /// caches are off.
    pub fn creation_time(&self) -> Duration {
        self.creation_time
    }
}

impl Drop for Pipeline<'_> {
    fn drop(&mut self) {
        let device = &self.device.raw;
        // SAFETY: dispatches end before they return, and destroying a null handle does nothing.
        unsafe {
            device.destroy_pipeline(self.raw, None);
            device.destroy_shader_module(self.module, None);
            device.destroy_pipeline_layout(self.layout, None);
            for &layout in &self.set_layouts {
                device.destroy_descriptor_set_layout(layout, None);
            }
        }
    }
}
