//! Where a stage's inputs get their values.

use std::ops::Range;

use spirv::BuiltIn;

use super::execute::Target;
use super::{Shader, bad_input, unknown};
use crate::error::Result;
use crate::interp::interface::Leaf;
use crate::interp::{Num, Place};

/// What gives one scalar of the inputs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Undefined,
    Fixed(u64),
    /// The pixel's centre along this axis: in pixels, or as a share of the screen.
    Pixel(usize),
    Screen(usize),
    /// It follows from which invocation is running.
    Launch,
}

/// What a variable answers to, best first: its name, and its location or built-in.
pub(super) fn keys(target: &Target, leaf: &Leaf) -> Vec<String> {
    let info = &target.survey.info;
    let is_block = info
        .decorated(info.innermost(info.ty(leaf.ty)).id)
        .member_marks
        != 0;
    let place = match leaf.place {
        Place::Location {
            location, layer, ..
        } if layer & 1 == 0 => Some(location.to_string()),
        Place::BuiltIn { built_in, .. } if !is_block => {
            BuiltIn::from_u32(built_in).map(|it| format!("{it:?}"))
        }
        _ => None,
    };
    let block = target.names.id(leaf.ty).filter(|_| is_block);
    let names = [target.names.id(leaf.variable), place, block];
    let keys: Vec<String> = names.into_iter().flatten().collect();
    if keys.is_empty() {
        vec![format!("%{}", leaf.variable)]
    } else {
        keys
    }
}

/// A source for each of `Program::inputs`.
pub(super) fn sources(shader: &Shader, target: &Target, is_drawn: bool) -> Result<Vec<Source>> {
    let leaves = &target.program.inputs;
    let mut variables: Vec<(Range<usize>, Vec<String>)> = Vec::new();
    for own in leaves.chunk_by(|a, b| a.variable == b.variable) {
        let start = variables.last().map_or(0, |last| last.0.end);
        variables.push((start..start + own.len(), keys(target, &own[0])));
    }
    let mut sources: Vec<Source> = leaves.iter().map(built_in).collect();
    for (key, value) in &shader.inputs {
        let Some((range, _)) = variables.iter().find(|it| it.1.contains(key)) else {
            return Err(unknown(
                "input",
                key,
                variables.iter().map(|it| it.1[0].as_str()),
            ));
        };
        let layout = target.layouts().in_slots(leaves[range.start].ty)?;
        layout.write(value, 0, &mut key.clone(), &mut |at, _, bits, _| {
            if let Some(source) = sources[range.clone()].get_mut(at as usize) {
                *source = bits.map_or(Source::Undefined, Source::Fixed);
            }
            Ok(())
        })?;
    }
    variables.retain(|(range, _)| {
        target.used[leaves[range.start].variable as usize]
            && sources[range.clone()]
                .iter()
                .all(|&source| source == Source::Undefined)
    });
    let is_pair = |it: &(Range<usize>, _)| it.0.len() == 2 && leaves[it.0.start].num.is_float();
    if is_drawn
        && variables.iter().filter(|it| is_pair(it)).count() == 1
        && let Some(at) = variables.iter().position(is_pair)
    {
        sources[variables.remove(at).0].copy_from_slice(&[Source::Screen(0), Source::Screen(1)]);
    }
    let missing = variables.iter().map(|(range, keys)| {
        let name = match (&keys[..], leaves[range.start].place) {
            ([_, ..], Place::Location { location, .. }) if keys[0] == location.to_string() => {
                format!("at location {location}")
            }
            (_, Place::Location { location, .. }) => format!("`{}` (location {location})", keys[0]),
            _ => format!("`{}`", keys[0]),
        };
        let plural = if range.len() == 1 { "" } else { "s" };
        format!(
            "the input {name} is not given; it needs {} value{plural}",
            range.len()
        )
    });
    match missing.collect::<Vec<_>>() {
        missing if missing.is_empty() => Ok(sources),
        missing => Err(bad_input(missing.join("\n"))),
    }
}

/// Those that are not given have the values of the first vertex, or of a front-facing fragment with one sample.
fn built_in(leaf: &Leaf) -> Source {
    use BuiltIn::*;
    let Place::BuiltIn {
        built_in,
        component,
        ..
    } = leaf.place
    else {
        return Source::Undefined;
    };
    let number = match BuiltIn::from_u32(built_in) {
        Some(
            LocalInvocationIndex
            | LocalInvocationId
            | GlobalInvocationId
            | WorkgroupId
            | NumWorkgroups
            | WorkgroupSize
            | SubgroupSize
            | SubgroupId
            | SubgroupLocalInvocationId
            | NumSubgroups
            | SubgroupEqMask
            | SubgroupLtMask
            | SubgroupLeMask
            | SubgroupGtMask
            | SubgroupGeMask
            | HelperInvocation
            | InvocationId,
        ) => return Source::Launch,
        Some(FragCoord) if component < 2 => return Source::Pixel(component as usize),
        Some(FragCoord) => f64::from(component - 2),
        Some(FrontFacing | SampleMask) => 1.0,
        Some(SamplePosition) => 0.5,
        Some(
            VertexIndex | InstanceIndex | BaseVertex | BaseInstance | DrawIndex | PrimitiveId
            | SampleId | ViewIndex | Layer | ViewportIndex | DeviceIndex | ShadingRateKHR,
        ) => 0.0,
        _ => return Source::Undefined,
    };
    Source::Fixed(Num::encode(leaf.num, number))
}
