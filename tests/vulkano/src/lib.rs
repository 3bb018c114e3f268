//! A use of each item that is generated for vulkano. The generated code checks its own sizes and offsets as it compiles.

#![forbid(unsafe_code)]

pub mod shaders {
    include!("../generated/glam.rs");
}
pub mod with_mint {
    include!("../generated/mint.rs");
}

use std::error::Error;
use std::sync::Arc;

use vulkano::buffer::BufferContents;
use vulkano::device::Device;
use vulkano::pipeline::compute::ComputePipelineCreateInfo;
use vulkano::pipeline::graphics::vertex_input::{VertexInputRate, VertexInputState};
use vulkano::pipeline::{ComputePipeline, PipelineShaderStageCreateInfo};
use vulkano::shader::ShaderModule;

use shaders::{Layout, mesh_wgsl as mesh, scale_spvasm as scale};

pub fn compute(
    device: &Arc<Device>,
    module: &Arc<ShaderModule>,
) -> Result<Arc<ComputePipeline>, Box<dyn Error>> {
    let values = scale::Specialization {
        gain: 2.0,
        ..Default::default()
    };
    let entry = module
        .specialize(values.constants())?
        .entry_point(scale::ENTRY_POINT)
        .ok_or("no entry point")?;
    let layout = Layout::of(&[&scale::SHADER])?.create(device)?;
    let info =
        ComputePipelineCreateInfo::stage_layout(PipelineShaderStageCreateInfo::new(entry), layout);
    Ok(ComputePipeline::new(device.clone(), None, info)?)
}

pub fn vertices() -> VertexInputState {
    shaders::vertex_input_state(&[
        (mesh::vertex::CORNER, VertexInputRate::Vertex),
        (
            mesh::vertex::VERTEX,
            VertexInputRate::Instance { divisor: 1 },
        ),
    ])
}

pub fn glam_object() -> impl BufferContents {
    mesh::Object {
        model: glam::Mat4::IDENTITY,
        normals: glam::Mat3A::IDENTITY,
        turn: glam::Mat2::IDENTITY,
        tint: glam::Vec3::ONE,
        cells: glam::UVec2::ONE,
        // glam has no matrix of this shape.
        slant: [[0.0; 2]; 3],
        ..mesh::Object::ZERO
    }
}

pub fn mint_object() -> with_mint::mesh_wgsl::Object {
    with_mint::mesh_wgsl::Object {
        model: mint::ColumnMatrix4::from([0.0; 16]),
        // mint has no matrix with padded columns.
        normals: [[0.0; 4]; 3],
        tint: mint::Vector3::from([1.0; 3]),
        slant: mint::ColumnMatrix2x3::from([0.0; 6]),
        ..Default::default()
    }
}

/// A vertex is packed, which puts `bones` where glam can have it and would not do for a `Vec4`.
pub fn corner() -> mesh::Corner {
    mesh::Corner {
        position: glam::Vec3::X,
        bones: glam::UVec4::ONE,
    }
}
