//! The versions that the grammar leaves out: those that extensions need, and those of Vulkan.

/// The version that an extension is written against.
pub(super) fn extension_since(name: &[u8]) -> u32 {
    match name {
        b"SPV_KHR_vulkan_memory_model" | b"SPV_QCOM_cooperative_matrix_conversion" => 3,
        b"SPV_KHR_workgroup_memory_explicit_layout"
        | b"SPV_KHR_opacity_micromap"
        | b"SPV_EXT_mesh_shader"
        | b"SPV_EXT_shader_invocation_reorder"
        | b"SPV_NV_shader_invocation_reorder"
        | b"SPV_NV_cluster_acceleration_structure"
        | b"SPV_NV_linear_swept_spheres"
        | b"SPV_QCOM_image_processing"
        | b"SPV_QCOM_image_processing2" => 4,
        _ => 0,
    }
}

/// The `x` of the Vulkan 1.x that first takes this capability without an extension.
pub(super) fn vulkan_since(capability: u32) -> Option<u32> {
    Some(match capability {
        0..=3 | 9..=12 | 22..=25 | 27..=35 | 39..=57 => 0,
        // Number formats, and banks of push constants.
        4212 | 4228..=4232 | 5116 | 5423 => 0,
        61..=68 | 4427 | 4433..=4437 | 4439 | 4441 | 4442 => 1,
        69 | 70 | 4448..=4450 | 4464..=4468 | 5301..=5312 | 5345..=5347 => 2,
        5379 | 6016..=6019 => 3,
        6029 => 4,
        _ => return None,
    })
}
