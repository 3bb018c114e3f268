//! What any offscreen wgpu program needs. Nothing here depends on the shaders.

use std::error::Error;

use bytemuck::Pod;
use wgpu::util::{BufferInitDescriptor, DeviceExt, TextureDataOrder};
use wgpu::{BufferUsages, TextureFormat, TextureUsages};

pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

impl Gpu {
    pub fn open(required_features: wgpu::Features) -> Result<Self, Box<dyn Error>> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
        let wanted = wgpu::DeviceDescriptor {
            required_features,
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&wanted))?;
        Ok(Self { device, queue })
    }

    pub fn buffer<T: Pod>(&self, usage: BufferUsages, contents: &[T]) -> wgpu::Buffer {
        self.device.create_buffer_init(&BufferInitDescriptor {
            label: None,
            contents: bytemuck::cast_slice(contents),
            usage: usage | BufferUsages::COPY_SRC,
        })
    }

    /// Two by two texels, bright and dim.
    pub fn chequers(&self) -> wgpu::TextureView {
        let shape = square(2, TextureFormat::R8Unorm, TextureUsages::TEXTURE_BINDING);
        let texture = self.device.create_texture_with_data(
            &self.queue,
            &shape,
            TextureDataOrder::default(),
            &[255, 153, 153, 255],
        );
        texture.create_view(&Default::default())
    }

    /// A picture to draw in. A row must be a multiple of 256 bytes to be read back.
    pub fn target(&self, side: u32) -> wgpu::Texture {
        let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC;
        self.device
            .create_texture(&square(side, TextureFormat::Rgba8Unorm, usage))
    }

    pub fn read<T: Pod>(&self, buffer: &wgpu::Buffer) -> Vec<T> {
        self.download(buffer.size(), |encoder, copy| {
            encoder.copy_buffer_to_buffer(buffer, 0, copy, 0, buffer.size())
        })
    }

    pub fn pixels(&self, texture: &wgpu::Texture) -> Vec<u8> {
        let layout = wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(4 * texture.width()),
            ..Default::default()
        };
        self.download(
            (4 * texture.width() * texture.height()).into(),
            |encoder, buffer| {
                encoder.copy_texture_to_buffer(
                    texture.as_image_copy(),
                    wgpu::TexelCopyBufferInfo { buffer, layout },
                    texture.size(),
                );
            },
        )
    }

    fn download<T: Pod>(
        &self,
        size: u64,
        fill: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    ) -> Vec<T> {
        let copy = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        fill(&mut encoder, &copy);
        self.queue.submit([encoder.finish()]);
        copy.map_async(wgpu::MapMode::Read, .., |mapped| {
            mapped.expect("the buffer maps")
        });
        self.device
            .poll(wgpu::PollType::wait_indefinitely())
            .expect("the device finishes");
        let bytes = copy.get_mapped_range(..).expect("the buffer is mapped");
        bytes
            .chunks(size_of::<T>())
            .map(bytemuck::pod_read_unaligned)
            .collect()
    }
}

pub fn square(
    side: u32,
    format: TextureFormat,
    usage: TextureUsages,
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d {
            width: side,
            height: side,
            depth_or_array_layers: 1,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

/// A pass that clears `target` to black.
pub fn begin_drawing<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    target: &wgpu::Texture,
) -> wgpu::RenderPass<'a> {
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view: &target.create_view(&Default::default()),
            depth_slice: None,
            resolve_target: None,
            ops: wgpu::Operations {
                load: wgpu::LoadOp::Clear(wgpu::Color::BLACK),
                store: wgpu::StoreOp::Store,
            },
        })],
        ..Default::default()
    })
}
