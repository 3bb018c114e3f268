//! Draws the scene offscreen and reads the pixels back.

use ash::vk;
use bytemuck::{bytes_of, cast_slice};

use crate::Result;
use crate::gpu::Gpu;
use crate::pipeline::Pipeline;
use crate::scene::{BACKGROUND, HEIGHT, Scene, WIDTH};
use crate::shaders::Shader;
use crate::shaders::scene_wgsl::binding;

const COLOR: vk::Format = vk::Format::R8G8B8A8_SRGB;
const DEPTH: vk::Format = vk::Format::D16_UNORM;

/// The picture, as rows of RGBA bytes.
pub fn draw(gpu: &Gpu, shader: &Shader, scene: &Scene) -> Result<Vec<u8>> {
    let (device, extent) = (
        &gpu.device,
        vk::Extent2D {
            width: WIDTH,
            height: HEIGHT,
        },
    );
    let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
    let (image, color) = gpu.image(extent, COLOR, usage, vk::ImageAspectFlags::COLOR)?;
    let (_, depth) = gpu.image(
        extent,
        DEPTH,
        vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT,
        vk::ImageAspectFlags::DEPTH,
    )?;
    let (pass, views) = (render_pass(gpu)?, [color, depth]);
    let info = vk::FramebufferCreateInfo::default()
        .render_pass(pass)
        .attachments(&views)
        .width(WIDTH)
        .height(HEIGHT);
    // SAFETY: the views have the formats and the size that the pass expects.
    let framebuffer = unsafe { device.create_framebuffer(&info.layers(1), None) }?;

    let pipeline = Pipeline::new(gpu, shader, pass, extent.into())?;
    let set = pipeline.bind(
        gpu,
        &[
            (binding::CAMERA, bytes_of(&scene.camera)),
            (binding::BALLS, cast_slice(&scene.balls)),
        ],
    )?;
    let vertices = gpu.buffer(
        vk::BufferUsageFlags::VERTEX_BUFFER,
        cast_slice(&scene.vertices),
    )?;
    let pixels = gpu.buffer(
        vk::BufferUsageFlags::TRANSFER_DST,
        &vec![0; (4 * WIDTH * HEIGHT) as usize],
    )?;

    let clear = [
        vk::ClearValue {
            color: vk::ClearColorValue {
                float32: BACKGROUND,
            },
        },
        vk::ClearValue {
            depth_stencil: vk::ClearDepthStencilValue {
                depth: 1.0,
                stencil: 0,
            },
        },
    ];
    let begin = vk::RenderPassBeginInfo::default()
        .render_pass(pass)
        .framebuffer(framebuffer)
        .render_area(extent.into());
    let layers = vk::ImageSubresourceLayers::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .layer_count(1);
    let copy = vk::BufferImageCopy::default()
        .image_subresource(layers)
        .image_extent(extent.into());
    let to_host = vk::MemoryBarrier::default()
        .src_access_mask(vk::AccessFlags::TRANSFER_WRITE)
        .dst_access_mask(vk::AccessFlags::HOST_READ);
    // SAFETY: every handle is alive, and the draws stay within the vertex buffer.
    gpu.run(|commands| unsafe {
        device.cmd_begin_render_pass(
            commands,
            &begin.clear_values(&clear),
            vk::SubpassContents::INLINE,
        );
        device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline.handle);
        device.cmd_bind_descriptor_sets(
            commands,
            vk::PipelineBindPoint::GRAPHICS,
            pipeline.layout,
            0,
            &[set],
            &[],
        );
        device.cmd_bind_vertex_buffers(commands, 0, &[vertices.handle], &[0]);
        for (constants, range) in &scene.draws {
            device.cmd_push_constants(
                commands,
                pipeline.layout,
                pipeline.push_stages,
                0,
                bytes_of(constants),
            );
            device.cmd_draw(commands, range.end - range.start, 1, range.start, 0);
        }
        device.cmd_end_render_pass(commands);
        device.cmd_copy_image_to_buffer(
            commands,
            image,
            vk::ImageLayout::TRANSFER_SRC_OPTIMAL,
            pixels.handle,
            &[copy],
        );
        let (transfer, host) = (
            vk::PipelineStageFlags::TRANSFER,
            vk::PipelineStageFlags::HOST,
        );
        device.cmd_pipeline_barrier(
            commands,
            transfer,
            host,
            vk::DependencyFlags::empty(),
            &[to_host],
            &[],
            &[],
        );
    })?;
    Ok(pixels.read())
}

/// One subpass, which leaves the colour image ready to be copied.
fn render_pass(gpu: &Gpu) -> Result<vk::RenderPass> {
    let cleared = vk::AttachmentDescription::default()
        .samples(vk::SampleCountFlags::TYPE_1)
        .load_op(vk::AttachmentLoadOp::CLEAR);
    let depth = vk::AttachmentReference {
        attachment: 1,
        layout: vk::ImageLayout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
    };
    let color = [vk::AttachmentReference {
        attachment: 0,
        layout: vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL,
    }];
    let attachments = [
        cleared
            .format(COLOR)
            .final_layout(vk::ImageLayout::TRANSFER_SRC_OPTIMAL),
        cleared.format(DEPTH).final_layout(depth.layout),
    ];
    let subpasses = [vk::SubpassDescription::default()
        .color_attachments(&color)
        .depth_stencil_attachment(&depth)];
    let before_copy = [vk::SubpassDependency::default()
        .dst_subpass(vk::SUBPASS_EXTERNAL)
        .src_stage_mask(vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT)
        .src_access_mask(vk::AccessFlags::COLOR_ATTACHMENT_WRITE)
        .dst_stage_mask(vk::PipelineStageFlags::TRANSFER)
        .dst_access_mask(vk::AccessFlags::TRANSFER_READ)];
    let info = vk::RenderPassCreateInfo::default()
        .attachments(&attachments)
        .subpasses(&subpasses)
        .dependencies(&before_copy);
    // SAFETY: the description outlives the call.
    Ok(unsafe { gpu.device.create_render_pass(&info, None) }?)
}
