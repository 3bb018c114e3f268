//! The settings of the generated Rust.

/// What the settings say about `shaders.rs`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether blocks derive `Pod` and `Zeroable`.
    pub bytemuck: bool,
    /// The folder of the modules: absolute, or relative to `shaders.rs`.
    pub folder: String,
    /// The crate that pipelines are described for.
    pub api: Option<Api>,
    /// The types of vectors and matrices.
    pub math_types: MathTypes,
    /// See `shares_structs`.
    pub shared_structs: Option<bool>,
    /// By a binding's name. A later one wins.
    pub bindings: Vec<(String, BindingOptions)>,
    /// The sources of vertex and fragment shaders that go together.
    pub pairs: Vec<(String, String)>,
    /// Whether some of the package's shaders were left out of this build.
    pub is_partial: bool,
}

impl Options {
    /// Whether structs with one name and one layout are one Rust type even if they are not imported. That would
    /// break a program that implements a trait for each, so it comes only with `api` or on request.
    pub(super) fn shares_structs(&self) -> bool {
        self.shared_structs.unwrap_or(self.api.is_some())
    }
}

/// What a pipeline layout says of a binding that the shader cannot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BindingOptions {
    pub(crate) has_dynamic_offset: bool,
    pub(crate) filters: Option<bool>,
    pub(crate) count: Option<u32>,
}

impl BindingOptions {
    /// Says nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Binds a buffer with a dynamic offset.
    #[must_use]
    pub fn dynamic_offset(self, on: bool) -> Self {
        Self {
            has_dynamic_offset: on,
            ..self
        }
    }

    /// Whether a texture of floats or a sampler filters, for wgpu. Without this, it does if the shader samples with it.
    #[must_use]
    pub fn filter(self, on: bool) -> Self {
        Self {
            filters: Some(on),
            ..self
        }
    }

    /// The length of an array of descriptors that has none in the shader.
    #[must_use]
    pub fn count(self, count: u32) -> Self {
        Self {
            count: Some(count),
            ..self
        }
    }
}

/// A graphics crate that the generated Rust can describe pipelines for. The package depends on it, and we do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Api {
    /// wgpu 31.
    Wgpu,
    /// ash 0.38.
    Ash,
    /// vulkano 0.35.
    Vulkano,
}

/// The types that generated structs use for vectors and matrices, where their layout is the shader's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MathTypes {
    /// Arrays, as in `[f32; 3]`.
    #[default]
    Arrays,
    /// glam's, as in `Vec3`.
    Glam,
    /// mint's, as in `Vector3<f32>`.
    Mint,
}
