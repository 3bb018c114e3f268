//! A shader with its inputs.

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::sync::Arc;

use bytemuck::NoUninit;
use spirv::ExecutionModel;

use super::execute::{Action, execute};
use super::{FindingKind, Image, Results, Sampler, Value};
use crate::error::Result;
use crate::module::Module;
use crate::validate::{ValidateOptions, Validator};

/// The content of a buffer: bytes from plain data such as the generated structs, or a [`Value`] by member name.
#[derive(Clone, Debug)]
pub struct Data(pub(super) Content);

#[derive(Clone, Debug)]
pub(super) enum Content {
    Bytes(Arc<[u8]>),
    Value(Value),
}

impl<T: NoUninit> From<&[T]> for Data {
    fn from(items: &[T]) -> Self {
        Self(Content::Bytes(bytemuck::cast_slice(items).into()))
    }
}

impl<T: NoUninit> From<&T> for Data {
    fn from(item: &T) -> Self {
        std::slice::from_ref(item).into()
    }
}

impl<T: NoUninit> From<Vec<T>> for Data {
    fn from(items: Vec<T>) -> Self {
        items.as_slice().into()
    }
}

impl From<Value> for Data {
    fn from(value: Value) -> Self {
        Self(Content::Value(value))
    }
}

#[derive(Clone)]
pub(super) enum Given {
    Buffer(Content),
    Image(Image),
    Sampler(Sampler),
}

pub(super) type Progress = dyn Fn(u64, u64) + Send + Sync;

/// A module, the inputs to run it on, and how to run it. It can be run many times, each from the same inputs.
///
/// A binding is named by whatever prints as `SET:BINDING`, as the generated `binding::NAME` does, or as the name of its
/// variable or block. `NAME[2]` is an element of a descriptor array. An input given twice has its later value. Inputs
/// are checked when the shader runs: each that it uses must be there, apart from samplers.
#[derive(Clone)]
#[must_use]
pub struct Shader {
    pub(super) module: Arc<Module>,
    pub(super) source_folder: PathBuf,
    pub(super) entry_point: Option<String>,
    pub(super) bindings: Vec<(String, Given)>,
    pub(super) spec_constants: Vec<(String, Value)>,
    pub(super) inputs: Vec<(String, Value)>,
    pub(super) blank_size: Option<[u32; 2]>,
    pub(super) allowed: Vec<FindingKind>,
    pub(super) traced: Option<[u32; 3]>,
    pub(super) subgroup_size: u32,
    pub(super) steps: u64,
    pub(super) threads: usize,
    pub(super) progress: Option<Arc<Progress>>,
}

/// What push constants are bound as.
pub(super) const PUSH_CONSTANTS: &str = "push constants";

impl Shader {
    /// Fails if the module is not valid SPIR-V.
    pub fn new(words: &[u32]) -> Result<Self> {
        let module = Module::parse(words.to_vec())?;
        let options = ValidateOptions {
            scalar_block_layout: true,
            workgroup_scalar_block_layout: true,
            relax_struct_store: true,
            allow_offset_texture_operand: true,
            vulkan_rules_warn: true,
            ..ValidateOptions::default()
        };
        Validator::default().check(&module, &options)?;
        Ok(Self {
            module: Arc::new(module),
            source_folder: PathBuf::new(),
            entry_point: None,
            bindings: Vec::new(),
            spec_constants: Vec::new(),
            inputs: Vec::new(),
            blank_size: None,
            allowed: Vec::new(),
            traced: None,
            subgroup_size: 32,
            steps: 500_000_000,
            threads: 0,
            progress: None,
        })
    }

    /// The name and stage of each entry point.
    pub fn entry_points(&self) -> Vec<(String, ExecutionModel)> {
        let entries = self.module.entry_points();
        entries.map(|entry| (entry.name, entry.model)).collect()
    }

    /// Chooses the entry point, where several would do.
    pub fn entry_point(mut self, name: impl Into<String>) -> Self {
        self.entry_point = Some(name.into());
        self
    }

    /// Says which folder the module names its sources from, for messages and coverage. In a build that is the shader
    /// folder.
    pub fn source_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.source_folder = folder.into();
        self
    }

    fn bind(mut self, binding: impl Display, given: Given) -> Self {
        self.bindings.push((binding.to_string(), given));
        self
    }

    /// Gives a buffer its content, and with that its size. `@0x1000` names a buffer at that device address.
    pub fn buffer(self, binding: impl Display, data: impl Into<Data>) -> Self {
        self.bind(binding, Given::Buffer(data.into().0))
    }

    /// Sets the push constants, from offset 0.
    pub fn push_constants(self, data: impl Into<Data>) -> Self {
        self.buffer(PUSH_CONSTANTS, data)
    }

    /// Binds a texture, storage image, texel buffer or input attachment. It is [converted](Image::convert) to the
    /// format that the shader declares, if that declares one.
    pub fn image(self, binding: impl Display, image: Image) -> Self {
        self.bind(binding, Given::Image(image))
    }

    /// Binds a sampler, or gives one to a combined image sampler.
    pub fn sampler(self, binding: impl Display, sampler: Sampler) -> Self {
        self.bind(binding, Given::Sampler(sampler))
    }

    /// Makes each storage image that is not given start as zeros of this size.
    pub fn blank_images(mut self, width: u32, height: u32) -> Self {
        self.blank_size = Some([width, height]);
        self
    }

    /// Sets a specialization constant, by id or by name.
    pub fn spec_constant(mut self, constant: impl Display, value: impl Into<Value>) -> Self {
        self.spec_constants
            .push((constant.to_string(), value.into()));
        self
    }

    /// Sets a stage input for all invocations: by name, by location, or as a built-in such as `VertexIndex`.
    pub fn input(mut self, input: impl Display, value: impl Into<Value>) -> Self {
        self.inputs.push((input.to_string(), value.into()));
        self
    }

    /// Lists faults of this kind in [`Results::findings`], where otherwise they fail the run.
    pub fn allow(mut self, kind: FindingKind) -> Self {
        self.allowed.push(kind);
        self
    }

    /// Lists the values of one invocation in [`Results::trace`]: a global invocation id, or a pixel.
    pub fn trace(mut self, invocation: [u32; 3]) -> Self {
        self.traced = Some(invocation);
        self
    }

    /// Sets the subgroup size: a power of two up to 64. The default is 32.
    pub fn subgroup_size(mut self, size: u32) -> Self {
        self.subgroup_size = size;
        self
    }

    /// Sets about how many scalar operations a workgroup, or 64 pixels, may take. The default is 500 million.
    pub fn steps(mut self, steps: u64) -> Self {
        self.steps = steps;
        self
    }

    /// Sets the most threads to use, which changes no result. The default, 0, is one for each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// Has `progress` called, on any thread, with how many workgroups or tiles are done and how many there are.
    pub fn on_progress(mut self, progress: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        self.progress = Some(Arc::new(progress));
        self
    }

    /// Runs this many workgroups of a compute, task or mesh shader.
    pub fn dispatch(&self, workgroups: [u32; 3]) -> Result<Results> {
        execute(self, Action::Dispatch(workgroups))
    }

    /// Runs the fewest workgroups that have this many invocations along each axis.
    pub fn dispatch_invocations(&self, invocations: [u32; 3]) -> Result<Results> {
        execute(self, Action::Cover(invocations))
    }

    /// Runs a fragment shader on every pixel of a screen. If one `vec2` input is not set, it runs from (0, 0) at the
    /// top left to (1, 1) at the bottom right.
    pub fn draw(&self, width: u32, height: u32) -> Result<Results> {
        execute(self, Action::Draw([width, height]))
    }

    /// Runs one vertex, fragment, patch, primitive or ray.
    pub fn shade(&self) -> Result<Results> {
        execute(self, Action::Shade)
    }

    /// Calls a function, which the module has only if it is neither optimized nor stripped of names.
    ///
    /// [`Results::returned`] has its result, and [`Results::output`] what it left in `out` and `inout` parameters.
    pub fn call(&self, function: &str, arguments: &[Value]) -> Result<Results> {
        execute(self, Action::Call(function, arguments))
    }
}

impl fmt::Debug for Shader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shader = f.debug_struct("Shader");
        shader
            .field("entry_points", &self.entry_points())
            .finish_non_exhaustive()
    }
}
