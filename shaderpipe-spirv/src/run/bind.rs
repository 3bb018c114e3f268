//! Matches what is given with the module's bindings, and says what is missing or does not fit.

use std::collections::BTreeMap;
use std::sync::Arc;

use spirv::{Decoration, Dim, Op, StorageClass};

use super::execute::Target;
use super::format::Encoding;
use super::layout::Layout;
use super::memory::check_size;
use super::shader::{Content, Given, PUSH_CONSTANTS};
use super::{Format, Image, Sampler, Shader, bad_input, unknown};
use crate::error::Result;
use crate::interp::Resource;
use crate::interp::resources::MAX_DESCRIPTORS;
use crate::module::{Id, Type, kind, mark};

/// One descriptor, the push constants, or a buffer at a device address.
pub(super) struct Bound {
    pub address: u64,
    /// What it answers to: its place, such as `0:1`, and then its names.
    pub keys: Vec<String>,
    pub is_writable: bool,
    pub buffer: Option<Buffer>,
    pub image: Option<Image>,
    pub sampler: Sampler,
}

pub(super) struct Buffer {
    pub bytes: Arc<[u8]>,
    /// None at a device address.
    pub layout: Option<Layout>,
    /// The bytes of its narrowest scalar.
    pub granule: u32,
}

/// The variables that share a binding. Those that the shader uses come first.
struct Binding<'a> {
    address: u64,
    keys: Vec<String>,
    variables: Vec<Variable<'a>>,
    /// Whether it is a descriptor array, and its length if it has one.
    array: Option<Option<u64>>,
}

#[derive(Clone, Copy)]
struct Variable<'a> {
    id: Id,
    /// The type of one descriptor.
    ty: &'a Type,
    is_used: bool,
}

/// What was given for one descriptor.
#[derive(Default)]
struct Gift<'a> {
    buffer: Option<&'a Content>,
    image: Option<&'a Image>,
    sampler: Sampler,
}

/// `name (0:1)`, from the keys of a binding.
pub(super) fn label(keys: &[String]) -> String {
    match keys {
        [place, name, ..] if place != PUSH_CONSTANTS => format!("`{name}` ({place})"),
        [place, ..] if place == PUSH_CONSTANTS => "the push constant block".into(),
        _ => format!("binding {}", keys[0]),
    }
}

pub(super) fn bind(shader: &Shader, target: &Target) -> Result<Vec<Bound>> {
    let bindings = bindings(target);
    let mut gifts: BTreeMap<(usize, u64), Gift> = BTreeMap::new();
    let mut addressed = BTreeMap::new();
    for (key, given) in &shader.bindings {
        if let (Some(address), Given::Buffer(content)) = (key.strip_prefix('@'), given) {
            addressed.insert(device_address(address)?, (key, content));
            continue;
        }
        let gift = gifts.entry(find(&bindings, key)?).or_default();
        match given {
            Given::Buffer(content) => gift.buffer = Some(content),
            Given::Image(image) => gift.image = Some(image),
            Given::Sampler(sampler) => gift.sampler = *sampler,
        }
    }
    for (at, binding) in bindings.iter().enumerate() {
        let has_any = gifts.range((at, 0)..(at + 1, 0)).next().is_some();
        if binding.variables[0].is_used && !has_any {
            gifts.insert((at, 0), Gift::default());
        }
    }
    let (mut bound, mut faults) = (Vec::new(), Vec::new());
    for ((at, element), gift) in gifts {
        match descriptor(shader, target, &bindings[at], element, gift) {
            Ok(descriptor) => bound.push(descriptor),
            Err(fault) => faults.push(fault),
        }
    }
    if faults.len() > 1 {
        let all: Vec<_> = faults.iter().map(|fault| fault.message()).collect();
        return Err(bad_input(all.join("\n")));
    }
    faults.pop().map_or(Ok(()), Err)?;

    let mut end = 0;
    for (address, (key, content)) in addressed {
        let Content::Bytes(bytes) = content else {
            return Err(bad_input(format!(
                "{key} has no declared type, so it takes only bytes"
            )));
        };
        check_size(bytes.len() as u64, key)?;
        if std::mem::replace(&mut end, address + bytes.len() as u64) > address {
            return Err(bad_input(format!("{key} overlaps the buffer before it")));
        }
        bound.push(Bound {
            address,
            keys: vec![key.clone()],
            is_writable: true,
            buffer: Some(Buffer {
                bytes: bytes.clone(),
                layout: None,
                granule: narrowest_access(target),
            }),
            image: None,
            sampler: Sampler::new(),
        });
    }
    Ok(bound)
}

fn narrowest_access(target: &Target) -> u32 {
    let fields = target.program.fields.iter();
    fields.fold(4, |least, field| least.min(field.1.bytes()))
}

fn device_address(text: &str) -> Result<u64> {
    let address = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    let usable = |address: &u64| address.is_multiple_of(16) && (1..1 << 62).contains(address);
    address.ok().filter(usable).ok_or_else(|| {
        bad_input(format!(
            "@{text} is no device address: it must be a multiple of 16, above 0 and below 2^62"
        ))
    })
}

fn bindings<'a>(target: &Target<'a>) -> Vec<Binding<'a>> {
    let (info, types) = (&target.survey.info, &target.program.types);
    let mut by_address: BTreeMap<u64, Binding> = BTreeMap::new();
    let mut variables = target.program.resources.clone();
    variables.sort_by_key(|variable| !target.used[variable.0 as usize]);
    for (id, address, held) in variables {
        let place = match target.resources.resource(address) {
            Resource::Binding { set, binding } => format!("{set}:{binding}"),
            Resource::PushConstants => PUSH_CONSTANTS.into(),
            Resource::ShaderRecord => "shader-record".into(),
            _ => continue,
        };
        let (ty, outer) = (info.innermost(info.ty(held)), types.get(held));
        let length = if ty.is(kind::STRUCT) {
            outer.blocks
        } else {
            outer.slots
        };
        let binding = by_address.entry(address).or_insert_with(|| Binding {
            address,
            keys: vec![place],
            variables: Vec::new(),
            array: (ty.id != held).then_some((length != 0).then_some(length.into())),
        });
        binding
            .keys
            .extend([id, ty.id].into_iter().filter_map(|id| {
                target
                    .names
                    .id(id)
                    .filter(|_| id != ty.id || ty.is(kind::STRUCT))
            }));
        let is_used = target.used[id as usize];
        binding.variables.push(Variable { id, ty, is_used });
    }
    let mut bindings: Vec<_> = by_address.into_values().collect();
    bindings.sort_by_key(|binding| match target.resources.resource(binding.address) {
        Resource::Binding { set, binding } => (set, binding),
        _ => (u32::MAX, u32::MAX),
    });
    bindings
}

/// The binding that a key names, and the element.
fn find(bindings: &[Binding], key: &str) -> Result<(usize, u64)> {
    let indexed = key.strip_suffix(']').and_then(|key| key.rsplit_once('['));
    let indexed = indexed.and_then(|(name, index)| Some((name, index.parse().ok()?)));
    let (name, element) = indexed.unwrap_or((key, 0));
    let answers = |at: &usize| bindings[*at].keys.iter().any(|key| key == name);
    let at = match (0..bindings.len()).filter(answers).collect::<Vec<_>>()[..] {
        [at] => at,
        [] if key == PUSH_CONSTANTS => return Err(bad_input("the shader has no push constants")),
        [] => {
            let labels: Vec<_> = bindings
                .iter()
                .map(|binding| label(&binding.keys))
                .collect();
            return Err(unknown("binding", key, labels.iter().map(String::as_str)));
        }
        _ => {
            return Err(bad_input(format!(
                "several bindings are called `{name}`; use SET:BINDING"
            )));
        }
    };
    let length = bindings[at]
        .array
        .map_or(1, |length| length.unwrap_or(MAX_DESCRIPTORS));
    if element >= length.min(MAX_DESCRIPTORS) {
        let label = label(&bindings[at].keys);
        return Err(bad_input(format!(
            "{label} has no element {element}; its last is {}",
            length - 1
        )));
    }
    Ok((at, element))
}

fn descriptor(
    shader: &Shader,
    target: &Target,
    binding: &Binding,
    element: u64,
    gift: Gift,
) -> Result<Bound> {
    let (info, mut keys) = (&target.survey.info, binding.keys.clone());
    if binding.array.is_some() {
        keys.iter_mut()
            .for_each(|key| *key = format!("{key}[{element}]"));
    }
    let name = label(&keys);
    let counts = |variable: &&Variable| variable.is_used == binding.variables[0].is_used;
    let variables: Vec<&Variable> = binding.variables.iter().filter(counts).collect();
    let mut bound = Bound {
        address: binding.address + (element << 32),
        is_writable: variables
            .iter()
            .any(|variable| is_writable(target, variable)),
        buffer: None,
        image: None,
        sampler: gift.sampler,
        keys,
    };
    let image = variables
        .iter()
        .find(|it| it.ty.is(kind::IMAGE | kind::SAMPLED_IMAGE));
    if let Some(Variable { ty, .. }) = image {
        let ty = if ty.is(kind::IMAGE) {
            ty
        } else {
            info.element(ty)
        };
        bound.image = Some(self::image(shader, target, ty, &gift, &name)?);
    } else if variables[0]
        .ty
        .is(kind::TEXTURE | kind::ACCELERATION_STRUCTURE)
    {
        if gift.buffer.is_some() || gift.image.is_some() {
            return Err(bad_input(format!(
                "{name} takes neither a buffer nor an image"
            )));
        }
    } else {
        let path = bound.keys.get(1).unwrap_or(&bound.keys[0]);
        bound.buffer = Some(buffer(target, &variables, &gift, &name, path)?);
    }
    Ok(bound)
}

fn is_writable(target: &Target, Variable { id, ty, .. }: &Variable) -> bool {
    let info = &target.survey.info;
    let block = info.decorated(ty.id);
    let is_read_only =
        |member| info.member_decorated(block, member).marks & mark::NON_WRITABLE != 0;
    !info.has(*id, Decoration::NonWritable)
        && match ty.op {
            Op::TypeImage => {
                info.operands(ty)[5] == 2 && info.operands(ty)[1] != Dim::DimSubpassData as u32
            }
            _ => {
                (info.type_of(*id).points_into(StorageClass::StorageBuffer)
                    || block.marks & mark::BUFFER_BLOCK != 0)
                    && (ty.count == 0 || !(0..ty.count as usize).all(is_read_only))
            }
        }
}

fn buffer(
    target: &Target,
    variables: &[&Variable],
    gift: &Gift,
    name: &str,
    path: &str,
) -> Result<Buffer> {
    let layouts = variables
        .iter()
        .map(|variable| target.layouts().in_bytes(variable.ty.id));
    let mut layouts = layouts.collect::<Result<Vec<_>>>()?;
    let needed = layouts.iter().map(Layout::size).max().unwrap_or(0);
    let need = match layouts[0].runtime_array() {
        Some([0, stride, _]) if needed == 0 => format!("{stride} bytes for each element"),
        Some([_, stride, _]) => {
            format!("{needed} bytes, and {stride} for each element of its array")
        }
        None => format!("{needed} bytes"),
    };
    let bytes = match gift.buffer {
        _ if gift.image.is_some() => {
            return Err(bad_input(format!("{name} is a buffer, not an image")));
        }
        None => return Err(bad_input(format!("{name} is not given; it needs {need}"))),
        Some(Content::Bytes(bytes)) => bytes.clone(),
        Some(Content::Value(value)) => layouts[0].encode(value, path)?.into(),
    };
    check_size(bytes.len() as u64, name)?;
    if (bytes.len() as u64) < needed {
        return Err(bad_input(format!(
            "{name} has {} bytes, and needs {need}",
            bytes.len()
        )));
    }
    let is_typed = |it: &&Variable| target.survey.info.type_of(it.id).is(kind::TYPED_POINTER);
    Ok(Buffer {
        bytes,
        granule: match variables.iter().all(is_typed) {
            true => layouts.iter().map(Layout::granule).min().unwrap_or(4),
            false => narrowest_access(target),
        },
        layout: Some(layouts.swap_remove(0)),
    })
}

fn image(shader: &Shader, target: &Target, ty: &Type, gift: &Gift, name: &str) -> Result<Image> {
    let info = &target.survey.info;
    let (operands, texel) = (info.operands(ty), info.element(ty));
    let (dim, is_arrayed) = (Dim::from_u32(operands[1]), operands[3] != 0);
    let is_storage = operands[5] == 2 && dim != Some(Dim::DimSubpassData);
    let declared = Format::declared(operands[6]);
    let widest = match texel.kind {
        kind::UINT => Format::Rgba32ui,
        kind::SINT => Format::Rgba32i,
        _ => Format::Rgba32f,
    };
    let faces = if dim == Some(Dim::DimCube) { 6 } else { 1 };
    let mut image = match (gift.image, gift.buffer, shader.blank_size) {
        (Some(image), None, _) => image.clone(),
        (None, Some(Content::Bytes(bytes)), _) if dim == Some(Dim::DimBuffer) => {
            let format = declared.ok_or_else(|| {
                bad_input(format!(
                    "{name} declares no format, so it takes an image of one row"
                ))
            })?;
            Image::new::<u8>(format, (bytes.len() / format.size()) as u32, 1, bytes)?
        }
        (_, Some(_), _) => return Err(bad_input(format!("{name} is an image, not a buffer"))),
        (None, None, Some([width, height])) if is_storage => Image::blank(
            declared.unwrap_or(widest),
            width,
            height.saturating_mul(faces),
        )?,
        _ => {
            let what = if is_storage {
                "a storage image"
            } else {
                "a texture"
            };
            let format = declared
                .map(|format| format!(" in {format}"))
                .unwrap_or_default();
            return Err(bad_input(format!(
                "{name} is not given; it needs {what}{format}"
            )));
        }
    };
    match (declared, image.format.parts().0) {
        (Some(format), _) => image = image.convert(format)?,
        (None, Encoding::Unorm) if widest.is_integer() => image = image.convert(widest)?,
        _ if image.format.is_integer() == widest.is_integer() => {}
        _ => {
            let wanted = if widest.is_integer() {
                "integers"
            } else {
                "floats"
            };
            return Err(bad_input(format!(
                "{name} reads {wanted}, and its image is {}",
                image.format
            )));
        }
    }
    let ([width, height, depth], had_mipmaps) = (image.size, image.levels.len() > 1);
    if faces == 6 && depth == 1 && height.is_multiple_of(width) {
        image = image.into_layers(height / width)?;
    } else if dim == Some(Dim::Dim3D) && !image.is_volume {
        image = image.into_slices(depth)?;
    }
    if is_storage {
        image.levels.truncate(1);
    } else if had_mipmaps && image.levels.len() == 1 {
        image = image.with_mipmaps();
    }
    let [width, height, depth] = image.size;
    let shape = match dim {
        Some(Dim::Dim1D | Dim::DimBuffer) if height != 1 => "an image of one row",
        Some(Dim::DimCube) if width != height || depth % 6 != 0 => {
            "six square faces, one below the other"
        }
        Some(Dim::Dim3D) => return Ok(image),
        _ if image.is_volume || depth != faces && !is_arrayed => {
            "an image without layers or slices"
        }
        _ => return Ok(image),
    };
    Err(bad_input(format!(
        "{name} needs {shape}, and has {image:?}"
    )))
}
