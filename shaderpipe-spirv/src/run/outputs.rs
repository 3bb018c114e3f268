//! A stage's outputs: as values by name, or as the pixels of a screen.

use std::collections::BTreeMap;

use spirv::{BuiltIn, ExecutionModel, Op, StorageClass};

use super::execute::Target;
use super::host::Grid;
use super::image::byte_count;
use super::layout::scalar;
use super::{Format, Image, Value, stage};
use crate::error::Result;
use crate::interp::{Num, Place, Record};
use crate::module::Id;

/// Values, each with the keys that it answers to.
pub(super) type Named<T> = Vec<(Vec<String>, T)>;

/// What the first invocation or workgroup gave out.
#[derive(Default)]
pub(super) struct Outputs {
    pub values: Named<Value>,
    pub returned: Option<Value>,
    pub commands: Vec<(String, Value)>,
    pub is_discarded: bool,
}

pub(super) fn collect(target: &Target, records: &[Record], grid: Grid) -> Result<Outputs> {
    let (mut outputs, mut last) = (Outputs::default(), Vec::new());
    let has_all = target.program.model == ExecutionModel::Geometry;
    let mut events: BTreeMap<(u32, u32), Vec<&Record>> = BTreeMap::new();
    for record in records
        .iter()
        .filter(|it| has_all || matches!(it.invocation, 0 | Record::GROUP))
    {
        match (record.event, record.leaf.place) {
            (Record::END, Place::Command) => outputs.is_discarded = true,
            (Record::END, _) => last.push(record),
            (event, _) => events
                .entry((record.invocation, event))
                .or_default()
                .push(record),
        }
    }
    for (id, keys, value) in variables(target, &last)? {
        match target.survey.info.function(id) {
            Some(_) if matches!(grid, Grid::Single) => outputs.returned = Some(value),
            _ => outputs.values.push((keys, value)),
        }
    }
    for records in events.values() {
        let op = records[0].value.and_then(|op| Op::from_u32(op as u32));
        let operands = records
            .iter()
            .filter(|it| matches!(it.leaf.place, Place::Operand { .. }));
        let operands = Value::List(operands.map(|it| scalar(it.leaf.num, it.value)).collect());
        outputs.commands.push(match op.unwrap_or(Op::Nop) {
            Op::EmitStreamVertex => {
                let named = variables(target, records)?.into_iter();
                let members = named.map(|(_, mut keys, value)| (keys.swap_remove(0), value));
                ("EmitVertex".into(), Value::Struct(members.collect()))
            }
            Op::EndStreamPrimitive => ("EndPrimitive".into(), operands),
            op => (format!("{op:?}"), operands),
        });
    }
    Ok(outputs)
}

/// The variables that `records` hold. The members of a block of built-ins stand alone, where they are written.
fn variables(target: &Target, records: &[&Record]) -> Result<Vec<(Id, Vec<String>, Value)>> {
    let mut found = Vec::new();
    for own in records.chunk_by(|a, b| a.leaf.variable == b.leaf.variable) {
        let leaf = &own[0].leaf;
        if leaf.variable == 0 {
            continue;
        }
        let source = |at: u64, _| own.get(at as usize)?.value;
        match (
            target.layouts().in_slots(leaf.ty)?.read(0, 0, &source),
            leaf.place,
        ) {
            (Value::Struct(members), Place::BuiltIn { .. }) => {
                for (index, (name, value)) in (0..).zip(members).filter(|it| !it.1.1.is_blank()) {
                    let built_in = target.survey.info.member_decoration(
                        leaf.ty,
                        index,
                        spirv::Decoration::BuiltIn,
                    );
                    let built_in = built_in
                        .and_then(BuiltIn::from_u32)
                        .map(|it| format!("{it:?}"));
                    let name = Some(name).filter(|name| *name != index.to_string());
                    found.push((
                        leaf.variable,
                        name.into_iter().chain(built_in).collect(),
                        value,
                    ));
                }
            }
            (value, _) => found.push((leaf.variable, stage::keys(target, leaf), value)),
        }
    }
    found.retain(|variable: &(Id, Vec<String>, Value)| !variable.1.is_empty());
    Ok(found)
}

/// The render targets of a draw.
pub(super) struct Screen {
    size: [u32; 2],
    attachments: Vec<Attachment>,
}

struct Attachment {
    /// The place of its first channel.
    place: Place,
    keys: Vec<String>,
    format: Format,
    /// A bit for each channel that the shader has.
    channels: u8,
    texels: Vec<[u32; 4]>,
    undefined: Vec<u8>,
}

/// The attachment that a scalar goes to, and its channel there.
fn channel_of(place: Place) -> Option<(Place, usize)> {
    match place {
        Place::Location {
            layer,
            location,
            component,
            ..
        } => {
            let first = Place::Location {
                layer,
                location,
                vertex: 0,
                component: 0,
            };
            Some((first, component as usize % 4))
        }
        Place::BuiltIn { built_in, .. } if built_in == BuiltIn::FragDepth as u32 => {
            Some((place, 0))
        }
        _ => None,
    }
}

impl Screen {
    pub fn new(target: &Target, size: [u32; 2]) -> Result<Self> {
        let pixels = byte_count(Format::Rgba32f, [size[0], size[1], 1])? / Format::Rgba32f.size();
        let mut attachments: Vec<Attachment> = Vec::new();
        let outputs = target
            .program
            .outputs
            .iter()
            .filter(|it| it.class == StorageClass::Output);
        for leaf in outputs.flat_map(|output| &output.leaves) {
            let Some((place, channel)) = channel_of(leaf.place) else {
                continue;
            };
            match attachments
                .iter_mut()
                .find(|attachment| attachment.place == place)
            {
                Some(attachment) => attachment.channels |= 1 << channel,
                None => attachments.push(Attachment {
                    place,
                    keys: stage::keys(target, leaf),
                    format: match leaf.num {
                        num if num.is_float() => Format::Rgba32f,
                        num if num.is_signed() => Format::Rgba32i,
                        _ => Format::Rgba32ui,
                    },
                    channels: 1 << channel,
                    texels: Vec::new(),
                    undefined: Vec::new(),
                }),
            }
        }
        for attachment in &mut attachments {
            let one = if attachment.format.is_integer() {
                1
            } else {
                1f32.to_bits()
            };
            attachment.texels = vec![[0, 0, 0, one]; pixels];
            attachment.undefined = vec![attachment.channels; pixels];
        }
        attachments.sort_by_key(|attachment| {
            (
                !matches!(attachment.place, Place::Location { .. }),
                attachment.place,
            )
        });
        Ok(Self { size, attachments })
    }

    /// A discarded fragment leaves zeros.
    pub fn paint(&mut self, grid: Grid, tile: u32, records: &[Record]) {
        for own in records.chunk_by(|a, b| a.invocation == b.invocation) {
            let [x, y] = grid.pixel(tile, own[0].invocation);
            if x >= self.size[0] || y >= self.size[1] {
                continue;
            }
            let pixel = y as usize * self.size[0] as usize + x as usize;
            for Record { leaf, value, .. } in own {
                for attachment in &mut self.attachments {
                    match (channel_of(leaf.place), value) {
                        (Some((place, channel)), &Some(bits)) if place == attachment.place => {
                            attachment.texels[pixel][channel] = match leaf.num {
                                num if num.is_float() => Num::F32.encode(num.decode(bits)) as u32,
                                num if num.is_signed() => num.signed(bits) as u32,
                                _ => bits as u32,
                            };
                            attachment.undefined[pixel] &= !(1 << channel);
                        }
                        _ if leaf.place == Place::Command => {
                            (attachment.texels[pixel], attachment.undefined[pixel]) = ([0; 4], 0);
                        }
                        _ => {}
                    }
                }
            }
        }
    }

    pub fn finish(self) -> Named<Image> {
        let [width, height] = self.size;
        let image = |attachment: Attachment| {
            let image = Image {
                format: attachment.format,
                size: [width, height, 1],
                is_volume: false,
                levels: vec![bytemuck::cast_slice(&attachment.texels).into()],
                undefined: attachment.undefined.into(),
            };
            (attachment.keys, image)
        };
        self.attachments.into_iter().map(image).collect()
    }
}
