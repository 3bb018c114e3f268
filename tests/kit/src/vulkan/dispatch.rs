//! Uploads a job's buffers, dispatches a pipeline, and reads the buffers back.

use std::time::Duration;
use std::{ptr, slice};

use ash::vk::{self, BufferUsageFlags as Usage, MemoryPropertyFlags as Memory};

use super::images::Texture;
use super::pipeline::descriptors;
use super::{Device, Job, Output, Pipeline, failed};
use crate::tools::to_bytes;

/// What one submission owns.
pub(super) struct Resources<'a> {
    device: &'a Device,
    buffers: Vec<vk::Buffer>,
    memories: Vec<vk::DeviceMemory>,
    descriptors: vk::DescriptorPool,
    commands: vk::CommandPool,
    timestamps: vk::QueryPool,
}

/// A buffer in the device's memory, and its mapped twin that the host fills and reads.
#[derive(Clone, Copy)]
pub(super) struct Staged {
    buffer: vk::Buffer,
    pub twin: vk::Buffer,
    pub mapped: *mut u8,
    size: usize,
}

impl<'a> Resources<'a> {
    pub fn new(device: &'a Device) -> Self {
        Self {
            device,
            buffers: Vec::new(),
            memories: Vec::new(),
            descriptors: vk::DescriptorPool::null(),
            commands: vk::CommandPool::null(),
            timestamps: vk::QueryPool::null(),
        }
    }

    unsafe fn buffer(
        &mut self,
        size: usize,
        wanted: Memory,
    ) -> Result<(vk::Buffer, vk::DeviceMemory), String> {
        let (raw, types) = (&self.device.raw, self.device.memory.memory_types_as_slice());
        let usage = Usage::STORAGE_BUFFER
            | Usage::UNIFORM_BUFFER
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST;
        unsafe {
            let info = vk::BufferCreateInfo::default()
                .size(size as u64)
                .usage(usage);
            let buffer = raw
                .create_buffer(&info, None)
                .map_err(failed("vkCreateBuffer"))?;
            self.buffers.push(buffer);
            let needs = raw.get_buffer_memory_requirements(buffer);
            let index = (0..types.len())
                .filter(|&index| needs.memory_type_bits >> index & 1 != 0)
                .filter(|&index| types[index].property_flags.contains(wanted))
                .min_by_key(|&index| !types[index].property_flags.contains(Memory::HOST_CACHED))
                .ok_or("no memory type fits")?;
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(index as u32);
            let memory = raw
                .allocate_memory(&info, None)
                .map_err(failed("vkAllocateMemory"))?;
            self.memories.push(memory);
            raw.bind_buffer_memory(buffer, memory, 0)
                .map_err(failed("vkBindBufferMemory"))?;
            Ok((buffer, memory))
        }
    }

    pub unsafe fn stage(&mut self, bytes: &[u8]) -> Result<Staged, String> {
        if bytes.is_empty() {
            return Err("Vulkan has no empty buffers".into());
        }
        unsafe {
            let (buffer, _) = self.buffer(bytes.len(), Memory::DEVICE_LOCAL)?;
            let (twin, memory) =
                self.buffer(bytes.len(), Memory::HOST_VISIBLE | Memory::HOST_COHERENT)?;
            let mapped =
                self.device
                    .raw
                    .map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty());
            let mapped = mapped.map_err(failed("vkMapMemory"))?.cast();
            ptr::copy_nonoverlapping(bytes.as_ptr(), mapped, bytes.len());
            Ok(Staged {
                buffer,
                twin,
                mapped,
                size: bytes.len(),
            })
        }
    }

    unsafe fn sets(
        &mut self,
        pipeline: &Pipeline,
        job: &Job,
        staged: &[Staged],
        textures: &[Texture],
    ) -> Result<Vec<vk::DescriptorSet>, String> {
        let all = descriptors(job);
        if all.is_empty() {
            return Ok(Vec::new());
        }
        let raw = &self.device.raw;
        let sizes = Vec::from_iter(all.iter().map(|&(.., ty)| vk::DescriptorPoolSize {
            ty,
            descriptor_count: 1,
        }));
        let info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(pipeline.set_layouts.len() as u32)
            .pool_sizes(&sizes);
        unsafe {
            self.descriptors = raw
                .create_descriptor_pool(&info, None)
                .map_err(failed("vkCreateDescriptorPool"))?;
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(self.descriptors)
                .set_layouts(&pipeline.set_layouts);
            let sets = raw
                .allocate_descriptor_sets(&info)
                .map_err(failed("vkAllocateDescriptorSets"))?;
            for (at, &(set, binding, ty)) in all.iter().enumerate() {
                let element = all[..at].iter().filter(|&other| *other == all[at]).count();
                let whole = [vk::DescriptorBufferInfo {
                    buffer: staged[at].buffer,
                    offset: 0,
                    range: vk::WHOLE_SIZE,
                }];
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(sets[set as usize])
                    .dst_binding(binding)
                    .dst_array_element(element as u32)
                    .descriptor_type(ty);
                let write = match at.checked_sub(job.buffers.len()) {
                    Some(image) => write.image_info(slice::from_ref(&textures[image].descriptor)),
                    None => write.buffer_info(&whole),
                };
                raw.update_descriptor_sets(&[write], &[]);
            }
            Ok(sets)
        }
    }
}

impl Drop for Resources<'_> {
    fn drop(&mut self) {
        let raw = &self.device.raw;
        // SAFETY: the queue has gone idle, and destroying a null handle does nothing.
        unsafe {
            raw.destroy_command_pool(self.commands, None);
            raw.destroy_query_pool(self.timestamps, None);
            raw.destroy_descriptor_pool(self.descriptors, None);
            self.buffers
                .iter()
                .for_each(|&buffer| raw.destroy_buffer(buffer, None));
            self.memories
                .iter()
                .for_each(|&memory| raw.free_memory(memory, None));
        }
    }
}

/// Makes all earlier work visible to all later work and to the host.
pub(super) unsafe fn barrier(raw: &ash::Device, commands: vk::CommandBuffer) {
    let barrier = vk::MemoryBarrier::default()
        .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
        .dst_access_mask(
            vk::AccessFlags::MEMORY_READ
                | vk::AccessFlags::MEMORY_WRITE
                | vk::AccessFlags::HOST_READ,
        );
    let all = vk::PipelineStageFlags::ALL_COMMANDS;
    let (after, none) = (
        all | vk::PipelineStageFlags::HOST,
        vk::DependencyFlags::empty(),
    );
    unsafe { raw.cmd_pipeline_barrier(commands, all, after, none, &[barrier], &[], &[]) }
}

impl Pipeline<'_> {
    /// Dispatches `repeats` times in a row on the same buffers. `job` has the bindings and the size of push constants
    /// that the pipeline was made for.
    pub fn dispatch(&self, job: &Job, repeats: u32) -> Result<Output, String> {
        let (device, raw) = (self.device, &self.device.raw);
        let mut owned = Resources::new(device);
        // SAFETY: every structure handed to the driver outlives its call, `owned` frees what was made, and mapped
        // memory is read only once the queue is idle.
        unsafe {
            let mut staged: Vec<Staged> = Vec::new();
            for buffer in &job.buffers {
                staged.push(match buffer.alias_of {
                    Some(earlier) => staged[earlier],
                    None => owned.stage(&buffer.bytes)?,
                });
            }
            let mut textures = Vec::new();
            for image in &job.images {
                staged.push(owned.stage(&to_bytes(&image.texels))?);
                textures.push(Texture::new(device, image)?);
            }
            let sets = owned.sets(self, job, &staged, &textures)?;
            let (buffers, texels) = staged.split_at(job.buffers.len());
            let info = vk::QueryPoolCreateInfo::default()
                .query_type(vk::QueryType::TIMESTAMP)
                .query_count(2 * repeats);
            owned.timestamps = raw
                .create_query_pool(&info, None)
                .map_err(failed("vkCreateQueryPool"))?;
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.family);
            owned.commands = raw
                .create_command_pool(&info, None)
                .map_err(failed("vkCreateCommandPool"))?;
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(owned.commands)
                .command_buffer_count(1);
            let commands = raw
                .allocate_command_buffers(&info)
                .map_err(failed("vkAllocateCommandBuffers"))?[0];

            raw.begin_command_buffer(commands, &Default::default())
                .map_err(failed("vkBeginCommandBuffer"))?;
            raw.cmd_reset_query_pool(commands, owned.timestamps, 0, 2 * repeats);
            let whole = |staged: &Staged| [vk::BufferCopy::default().size(staged.size as u64)];
            let distinct = || {
                buffers
                    .iter()
                    .zip(&job.buffers)
                    .filter(|it| it.1.alias_of.is_none())
            };
            for (each, _) in distinct() {
                raw.cmd_copy_buffer(commands, each.twin, each.buffer, &whole(each));
            }
            for (texture, each) in textures.iter().zip(texels) {
                texture.upload(commands, each.twin);
            }
            barrier(raw, commands);
            raw.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, self.raw);
            if !sets.is_empty() {
                raw.cmd_bind_descriptor_sets(
                    commands,
                    vk::PipelineBindPoint::COMPUTE,
                    self.layout,
                    0,
                    &sets,
                    &[],
                );
            }
            if !job.push_constants.is_empty() {
                raw.cmd_push_constants(
                    commands,
                    self.layout,
                    vk::ShaderStageFlags::COMPUTE,
                    0,
                    &job.push_constants,
                );
            }
            let ([x, y, z], done) = (job.workgroups, vk::PipelineStageFlags::BOTTOM_OF_PIPE);
            for repeat in 0..repeats {
                raw.cmd_write_timestamp(commands, done, owned.timestamps, 2 * repeat);
                raw.cmd_dispatch(commands, x, y, z);
                raw.cmd_write_timestamp(commands, done, owned.timestamps, 2 * repeat + 1);
                barrier(raw, commands);
            }
            for (each, _) in distinct() {
                raw.cmd_copy_buffer(commands, each.buffer, each.twin, &whole(each));
            }
            for (texture, each) in textures.iter().zip(texels) {
                texture.download(commands, each.twin);
            }
            barrier(raw, commands);
            raw.end_command_buffer(commands)
                .map_err(failed("vkEndCommandBuffer"))?;

            let queue = device
                .queue
                .lock()
                .unwrap_or_else(|poisoned| poisoned.into_inner());
            let submit = vk::SubmitInfo::default().command_buffers(slice::from_ref(&commands));
            raw.queue_submit(*queue, &[submit], vk::Fence::null())
                .map_err(failed("vkQueueSubmit"))?;
            raw.queue_wait_idle(*queue)
                .map_err(failed("vkQueueWaitIdle"))?;

            let mut ticks = vec![0u64; 2 * repeats as usize];
            let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
            raw.get_query_pool_results(owned.timestamps, 0, &mut ticks, flags)
                .map_err(failed("vkGetQueryPoolResults"))?;
            let time =
                |pair: &[u64]| pair[1].saturating_sub(pair[0]) as f64 * device.nanoseconds_per_tick;
            Ok(Output {
                buffers: staged
                    .iter()
                    .map(|each| slice::from_raw_parts(each.mapped, each.size).to_vec())
                    .collect(),
                times: ticks
                    .chunks(2)
                    .map(|pair| Duration::from_nanos(time(pair) as u64))
                    .collect(),
            })
        }
    }
}
