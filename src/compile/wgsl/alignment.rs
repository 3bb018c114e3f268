//! Finds the buffers that naga and a browser lay out differently. In WGSL, a member's `@align` also aligns its struct
//! wherever that is put. naga forgets it there, and wgpu and the generated structs follow naga.

use std::collections::HashMap;

use naga::{AddressSpace, Expression, Literal, Module, TypeInner};

use super::outline::Outline;
use super::text;
use crate::compile::tokens::text_at;

/// A member whose type asks for an alignment that it, or the size of its struct, does not have.
pub(super) struct Misaligned<'a> {
    pub holder: &'a str,
    pub member: &'a str,
    pub alignment: u32,
}

/// `module` is parsed from `text`. Only the first is found, since all that follows it moves.
pub(super) fn first_fault<'a>(module: &'a Module, text: &str) -> Option<Misaligned<'a>> {
    text.find("align")?;
    let own = own_alignments(text)?;
    // For each type, the most that an attribute in it asks for, and its first fault. A type comes after its parts.
    let mut found: Vec<(u32, Option<(usize, usize)>)> = Vec::new();
    for (handle, ty) in module.types.iter() {
        found.push(match &ty.inner {
            TypeInner::Array { base, .. } | TypeInner::BindingArray { base, .. } => {
                found[base.index()]
            }
            TypeInner::Struct { members, span } => {
                let asked = ty.name.as_ref().and_then(|name| own.get(name));
                let (mut most, mut fault) = (asked.copied().unwrap_or(1), None);
                for (at, member) in members.iter().enumerate() {
                    let (alignment, inner) = found[member.ty.index()];
                    let fits =
                        member.offset.is_multiple_of(alignment) && span.is_multiple_of(alignment);
                    fault = fault.or(inner).or((!fits).then_some((handle.index(), at)));
                    most = most.max(alignment);
                }
                (most, fault)
            }
            _ => (1, None),
        });
    }
    let (holder, member) =
        module
            .global_variables
            .iter()
            .find_map(|(_, global)| match global.space {
                AddressSpace::Uniform | AddressSpace::Storage { .. } | AddressSpace::Immediate => {
                    found[global.ty.index()].1
                }
                _ => None,
            })?;
    let holder = module.types.iter().nth(holder)?.1;
    let TypeInner::Struct { members, .. } = &holder.inner else {
        return None;
    };
    Some(Misaligned {
        holder: holder.name.as_deref()?,
        member: members[member].name.as_deref()?,
        alignment: found[members[member].ty.index()].0,
    })
}

/// The largest `@align` in each struct that has one. naga keeps none, so each is read from a variable that it initializes.
fn own_alignments(text: &str) -> Option<HashMap<String, u32>> {
    let (outline, mut holders, mut probes) = (Outline::of(text), Vec::new(), String::new());
    let tokens = &outline.tokens;
    for item in outline.items.iter().filter(|item| item.keyword == "struct") {
        for at in item
            .tokens
            .clone()
            .filter(|&at| tokens[at].text == "@" && text_at(tokens, at + 1) == "align")
        {
            let end = text::arguments(tokens, at + 2).last()?.end;
            let value = &text[tokens[at + 2].end()..tokens[end].start];
            probes += &format!(
                "\nvar<private> probe__{} = u32({value}) + 0u;",
                holders.len()
            );
            holders.push(item.name);
        }
    }
    holders.first()?;
    let module = naga::front::wgsl::parse_str(&format!("{text}{probes}")).ok()?;
    let mut alignments = HashMap::new();
    for (_, probe) in module.global_variables.iter() {
        let at = probe
            .name
            .as_ref()
            .and_then(|name| name.strip_prefix("probe__")?.parse::<usize>().ok());
        if let (Some(holder), Some(init)) = (at.and_then(|at| holders.get(at)), probe.init)
            && let Expression::Literal(Literal::U32(value)) = module.global_expressions[init]
        {
            let most = alignments.entry(holder.to_string()).or_insert(1);
            *most = value.max(*most);
        }
    }
    Some(alignments)
}
