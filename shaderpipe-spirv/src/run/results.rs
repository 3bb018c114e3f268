//! What a run leaves.

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::sync::Arc;

use bytemuck::Pod;

use super::bind::{Bound, label};
use super::host::MAX_MESSAGES;
use super::layout::Layout;
use super::memory::{Memory, scalar_at};
use super::outputs::{Named, Outputs};
use super::schedule::Harvest;
use super::{Coverage, Finding, Image, Location, Shader, Value, bad_input, unknown};
use crate::error::Result;
use crate::interp::{Lines, Num};
use crate::module::Module;

/// A line from debug printf or from a trace. It prints as `FILE:LINE: TEXT`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// Where it came from, if the module has source lines.
    pub location: Option<Location>,
    /// The global invocation id, or the pixel.
    pub invocation: [u32; 3],
    /// What was printed, or `NAME = VALUE`.
    pub text: String,
}

impl Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.location {
            Some(location) => write!(f, "{location}: {}", self.text),
            None => f.write_str(&self.text),
        }
    }
}

/// A buffer or an image, as a run left it.
///
/// It prints by member name, a line for each member and for each element of an array. A precision, as in `{:.16}`,
/// limits the elements shown.
pub struct Resource {
    keys: Vec<String>,
    is_writable: bool,
    bytes: Arc<[u8]>,
    /// Sorted ranges of bytes.
    undefined: Vec<[u64; 2]>,
    layout: Layout,
    image: Option<Image>,
}

impl Resource {
    fn new(bound: Bound, memory: Memory) -> Self {
        let (bytes, undefined) = match memory {
            Memory::Constant(bytes) => (bytes, Vec::new()),
            Memory::Mutable(memory) => {
                let (bytes, undefined) = memory.finish();
                (bytes.into(), undefined)
            }
        };
        let image = bound.image.map(|mut image| {
            let size = image.format.size();
            let mut channels = vec![
                0;
                if undefined.is_empty() {
                    0
                } else {
                    bytes.len() / size
                }
            ];
            for &[start, end] in &undefined {
                channels[start as usize / size..end as usize / size].fill(0xF);
            }
            (image.levels[0], image.undefined) = (bytes.clone(), channels.into());
            image
        });
        let words = || Layout::List {
            element: Box::new(Layout::Scalar(Num::U32)),
            count: None,
            stride: 4,
        };
        Self {
            keys: bound.keys,
            is_writable: bound.is_writable,
            layout: bound
                .buffer
                .and_then(|buffer| buffer.layout)
                .unwrap_or_else(words),
            bytes,
            undefined,
            image,
        }
    }

    /// `SET:BINDING`, with `[ELEMENT]` in a descriptor array, or `@ADDRESS`.
    pub fn binding(&self) -> &str {
        &self.keys[0]
    }

    /// The name of its variable or else of its block. Without either, its binding.
    pub fn name(&self) -> &str {
        self.keys.get(1).unwrap_or(&self.keys[0])
    }

    /// Whether the shader may write it.
    pub fn is_writable(&self) -> bool {
        self.is_writable
    }

    /// Its content. Undefined bytes are zeros here.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The image, if it is one.
    pub fn image(&self) -> Option<&Image> {
        self.image.as_ref()
    }

    /// Its content by member name. What has no declared type comes as 32-bit words.
    pub fn value(&self) -> Value {
        self.read(&self.layout, 0)
    }

    /// Says how much of it is undefined and what comes first, if anything is.
    pub fn undefined(&self) -> Option<String> {
        let (name, &[first, _]) = (label(&self.keys), self.undefined.first()?);
        if let Some(image) = &self.image {
            return Some(format!("in {name}, {}", image.undefined()?));
        }
        let count: u64 = self.undefined.iter().map(|[start, end]| end - start).sum();
        let mut path = self.name().to_owned();
        self.layout.describe(first, &mut path);
        Some(format!(
            "in {name}, {count} bytes are undefined, from `{path}` on"
        ))
    }

    fn read(&self, layout: &Layout, at: u64) -> Value {
        let source = |at: u64, num: Num| {
            let next = self.undefined.partition_point(|range| range[1] <= at);
            let is_defined = self
                .undefined
                .get(next)
                .is_none_or(|range| range[0] >= at + num.bytes() as u64);
            scalar_at(&self.bytes, at as usize, num.bytes()).filter(|_| is_defined)
        };
        layout.read(at, self.bytes.len() as u64, &source)
    }

    fn show(
        &self,
        f: &mut fmt::Formatter<'_>,
        layout: &Layout,
        at: u64,
        path: &str,
    ) -> fmt::Result {
        let (length, most) = (
            layout.length(at, self.bytes.len() as u64),
            f.precision().unwrap_or(usize::MAX),
        );
        match layout {
            Layout::Struct(members) => members.iter().try_for_each(|member| {
                self.show(
                    f,
                    &member.layout,
                    at + member.offset,
                    &format!("{path}.{}", member.name),
                )
            }),
            Layout::List {
                element,
                count,
                stride,
            } if count.is_none_or(|count| count > 4) => {
                let shown = length.min(most as u64);
                let items =
                    (0..shown).map(|index| (index, self.read(element, at + index * stride)));
                if matches!(**element, Layout::Scalar(_)) || shown == 0 {
                    writeln!(
                        f,
                        "{path} = {:?}",
                        Value::List(items.map(|item| item.1).collect())
                    )?;
                } else {
                    items
                        .into_iter()
                        .try_for_each(|(index, item)| writeln!(f, "{path}[{index}] = {item:?}"))?;
                }
                match length - shown {
                    0 => Ok(()),
                    rest => writeln!(f, "... and {rest} more in {path}"),
                }
            }
            _ => writeln!(f, "{path} = {:?}", self.read(layout, at)),
        }
    }
}

impl Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.image {
            Some(image) => writeln!(f, "{} = a {image:?} image", self.name()),
            None => self.show(f, &self.layout, 0, self.name()),
        }
    }
}

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:.16}")
    }
}

/// What a run left, and what it met on the way. Bindings are named as they are for a [`Shader`].
pub struct Results {
    module: Arc<Module>,
    source_folder: PathBuf,
    resources: Vec<Resource>,
    outputs: Outputs,
    pictures: Named<Image>,
    findings: Vec<Finding>,
    printed: Vec<Message>,
    trace: Vec<Message>,
    entries: Vec<u64>,
}

fn named<T>(all: &Named<T>, key: impl Display) -> Result<&T> {
    let key = key.to_string();
    match all.iter().find(|it| it.0.contains(&key)) {
        Some(found) => Ok(&found.1),
        None => Err(unknown(
            "output",
            &key,
            all.iter().map(|it| it.0[0].as_str()),
        )),
    }
}

impl Results {
    pub(super) fn new(
        shader: &Shader,
        bound: Vec<Bound>,
        memories: Vec<Option<Memory>>,
        outputs: Outputs,
        findings: Vec<Finding>,
        harvest: Harvest,
    ) -> Self {
        let messages = |messages: Vec<(u32, Message)>| {
            let mut messages: Vec<_> = messages.into_iter().map(|message| message.1).collect();
            if let Some(last) = messages.get_mut(MAX_MESSAGES) {
                last.text = format!("(the rest is left out, after {MAX_MESSAGES} lines)");
            }
            messages
        };
        let resources = bound.into_iter().zip(memories);
        Self {
            module: shader.module.clone(),
            source_folder: shader.source_folder.clone(),
            resources: resources
                .filter_map(|(bound, memory)| Some(Resource::new(bound, memory?)))
                .collect(),
            outputs,
            pictures: harvest
                .screen
                .map(|screen| screen.finish())
                .unwrap_or_default(),
            findings,
            printed: messages(harvest.printed),
            trace: messages(harvest.trace),
            entries: harvest.entries,
        }
    }

    /// Every buffer and image, by binding.
    pub fn resources(&self) -> &[Resource] {
        &self.resources
    }

    /// One of them.
    pub fn resource(&self, binding: impl Display) -> Result<&Resource> {
        let (key, all) = (binding.to_string(), self.resources.iter());
        let keys = [format!("{key}[0]"), key];
        let found = all
            .clone()
            .find(|it| keys.iter().any(|key| it.keys.contains(key)));
        found.ok_or_else(|| unknown("buffer or image", &keys[1], all.map(Resource::name)))
    }

    /// A buffer's content. Fails if any of it is undefined, or if it is no whole number of `T`s.
    pub fn buffer<T: Pod>(&self, binding: impl Display) -> Result<Vec<T>> {
        let resource = self.resource(binding)?;
        resource
            .undefined()
            .map_or(Ok(()), |undefined| Err(bad_input(undefined)))?;
        let (bytes, size) = (resource.bytes(), size_of::<T>());
        if size == 0 || !bytes.len().is_multiple_of(size) {
            let (name, count, ty) = (
                label(&resource.keys),
                bytes.len(),
                std::any::type_name::<T>(),
            );
            return Err(bad_input(format!(
                "{name} has {count} bytes, and a `{ty}` takes {size}"
            )));
        }
        Ok(bytes
            .chunks_exact(size)
            .map(bytemuck::pod_read_unaligned)
            .collect())
    }

    /// A buffer's content by member name.
    pub fn value(&self, binding: impl Display) -> Result<Value> {
        self.resource(binding).map(Resource::value)
    }

    /// A storage image.
    pub fn image(&self, binding: impl Display) -> Result<&Image> {
        let resource = self.resource(binding)?;
        resource
            .image()
            .ok_or_else(|| bad_input(format!("{} is no image", label(&resource.keys))))
    }

    /// What a draw gave at an output, named or by location, with 32 bits a channel. Discarded pixels are zeros.
    pub fn picture(&self, output: impl Display) -> Result<&Image> {
        named(&self.pictures, output)
    }

    /// Each picture of a draw with its output's name, by location.
    pub fn pictures(&self) -> impl Iterator<Item = (&str, &Image)> {
        self.pictures
            .iter()
            .map(|(keys, image)| (keys[0].as_str(), image))
    }

    /// A stage output by name, by location or as a built-in such as `Position`, or a parameter after a call. After a
    /// dispatch of a task or mesh shader, it is the first workgroup's.
    pub fn output(&self, output: impl Display) -> Result<&Value> {
        if self.outputs.is_discarded {
            return Err(bad_input("the fragment was discarded, and has no outputs"));
        }
        named(&self.outputs.values, output)
    }

    /// Each of those, with its name.
    pub fn outputs(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.outputs
            .values
            .iter()
            .map(|(keys, value)| (keys[0].as_str(), value))
    }

    /// The result of a call. It is undefined if the function has none.
    pub fn returned(&self) -> &Value {
        self.outputs.returned.as_ref().unwrap_or(&Value::Undefined)
    }

    /// Whether the fragment that was shaded was discarded.
    pub fn is_discarded(&self) -> bool {
        self.outputs.is_discarded
    }

    /// What the shader told the pipeline, in order: `EmitVertex` with the outputs by name, or another instruction such
    /// as `SetMeshOutputsEXT` with its operands.
    pub fn commands(&self) -> &[(String, Value)] {
        &self.outputs.commands
    }

    /// The faults met, all of kinds that were [allowed](Shader::allow).
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// What debug printf printed, workgroup by workgroup.
    pub fn printed(&self) -> &[Message] {
        &self.printed
    }

    /// The values of the [traced](Shader::trace) invocation, in order.
    pub fn trace(&self) -> &[Message] {
        &self.trace
    }

    /// How many invocations ran each source line.
    pub fn coverage(&self) -> Coverage {
        let lines = Lines::new(&self.module).under(&self.source_folder);
        Coverage::new(&self.module, &lines, &self.entries)
    }
}

impl fmt::Debug for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Results")
            .field("resources", &self.resources)
            .field("outputs", &self.outputs.values)
            .field("findings", &self.findings)
            .finish_non_exhaustive()
    }
}
