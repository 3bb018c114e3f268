//! Finds the buffers that naga and a browser lay out differently. In WGSL, a member's `@align` also aligns its struct
//! wherever that is put. naga forgets it there, and wgpu and the generated structs follow naga.

use std::collections::HashMap;

use naga::{
    AddressSpace, ArraySize, Expression, Handle, Literal, Module, StructMember, Type, TypeInner,
};

use super::features::Checked;
use super::linked::Linked;
use super::outline::Outline;
use super::text;
use crate::compile::lint_codes::NESTED_ALIGN;
use crate::compile::tokens::text_at;
use crate::compile::{Message, Settings, Target};

/// A member whose type asks for an alignment that it, or the size of its struct, does not have.
#[derive(Clone, Copy)]
struct Misaligned<'a> {
    holder: &'a Type,
    member: &'a StructMember,
    alignment: u32,
}

/// A type as a browser lays it out.
#[derive(Clone, Copy)]
struct Layout<'a> {
    /// The most that an attribute in it asks for.
    alignment: u32,
    /// Of a struct, or of one element of an array of them.
    size: u64,
    /// The first cause of an offset or a stride that is not naga's. All that follows it moves too.
    moved: Option<Misaligned<'a>>,
    /// The cause of a size that is greater than naga's.
    padded: Option<Misaligned<'a>>,
}

/// An error where a browser would read other bytes than the program wrote, and otherwise a lint. `checked` is parsed
/// from `text`.
pub(super) fn check(
    linked: &Linked,
    checked: &Checked,
    text: &str,
    settings: &Settings,
) -> Result<Option<Message>, Message> {
    let is_for_web = settings.targets.contains(&Target::WebGpu);
    let is_asked = is_for_web || settings.emit.wgsl && settings.targets.is_empty();
    let Some(own) = (is_asked && text.contains("align"))
        .then(|| own_alignments(text))
        .flatten()
    else {
        return Ok(None);
    };
    let (module, layouts) = (&checked.module, layouts(&checked.module, &own));
    let buffers = module.global_variables.iter().filter(|(handle, global)| {
        let is_shared = matches!(
            global.space,
            AddressSpace::Uniform | AddressSpace::Storage { .. } | AddressSpace::Immediate
        );
        is_shared
            && (0..module.entry_points.len())
                .any(|at| !checked.info.get_entry_point(at)[*handle].is_empty())
    });
    let buffers: Vec<&Layout> = buffers.map(|it| &layouts[it.1.ty.index()]).collect();
    let moved = buffers.iter().find_map(|it| it.moved);
    let Some(fault) = moved.or_else(|| buffers.iter().find_map(|it| it.padded)) else {
        return Ok(None);
    };
    let [holder, member] =
        [&fault.holder.name, &fault.member.name].map(|it| it.as_deref().unwrap_or_default());
    let name = linked.written_name(holder);
    let text = match moved {
        Some(_) => format!(
            "a browser lays `{name}` out differently from native wgpu and the generated struct"
        ),
        None => format!(
            "a browser pads `{name}`, and so wants a larger buffer than native wgpu and the generated struct do"
        ),
    };
    let note = format!(
        "naga overlooks the `@align` inside the type of `{member}`; give `{member}` an `@align({})` as well",
        fault.alignment
    );
    let place = |it: Message| {
        linked.place(
            it.with_note(note),
            linked.span_of(holder).unwrap_or_default(),
        )
    };
    match is_for_web && moved.is_some() {
        true => Err(place(Message::error(format!(
            "on the target webgpu, {text}"
        )))),
        false => Ok(Some(place(Message::lint(NESTED_ALIGN, &text)))),
    }
}

/// One for each type. A type comes after its parts.
fn layouts<'a>(module: &'a Module, own: &HashMap<String, u32>) -> Vec<Layout<'a>> {
    let mut found: Vec<Layout> = Vec::new();
    for (_, ty) in module.types.iter() {
        let of = |part: Handle<Type>| found[part.index()];
        let mut layout = Layout {
            alignment: 1,
            size: 0,
            moved: None,
            padded: None,
        };
        match ty.inner {
            TypeInner::BindingArray { base, .. } => layout = of(base),
            TypeInner::Array { base, size, .. } => {
                layout = of(base);
                if !matches!(size, ArraySize::Constant(count) if count.get() == 1) {
                    layout.moved = layout.moved.or(layout.padded);
                }
            }
            TypeInner::Struct { ref members, span } => {
                layout.alignment = ty
                    .name
                    .as_ref()
                    .and_then(|name| own.get(name))
                    .map_or(1, |&it| it);
                layout.size = span.into();
                for (at, member) in members.iter().enumerate() {
                    let inner = of(member.ty);
                    let alignment = inner.alignment;
                    let unless_aligned = |bytes: u32| {
                        (!bytes.is_multiple_of(alignment)).then_some(Misaligned {
                            holder: ty,
                            member,
                            alignment,
                        })
                    };
                    let end = u64::from(member.offset) + inner.size;
                    let overlaps = members
                        .get(at + 1)
                        .is_some_and(|next| end > next.offset.into());
                    let pushes = inner.padded.filter(|_| overlaps);
                    layout.moved = layout
                        .moved
                        .or(inner.moved)
                        .or(unless_aligned(member.offset))
                        .or(pushes);
                    layout.padded = layout.padded.or(unless_aligned(span));
                    layout.alignment = layout.alignment.max(alignment);
                }
                layout.size = layout.size.next_multiple_of(layout.alignment.into());
            }
            _ => {}
        }
        found.push(layout);
    }
    found
}

/// The largest `@align` in each struct that has one. naga keeps none, so each is read from a variable that it initializes.
fn own_alignments(text: &str) -> Option<HashMap<String, u32>> {
    let (outline, mut holders, mut probes) = (Outline::of(text), Vec::new(), String::new());
    let tokens = &outline.tokens;
    let prefix = (0u64..)
        .map(|at| format!("probe{at}_"))
        .find(|it| !text.contains(it))?;
    for item in outline.items.iter().filter(|item| item.keyword == "struct") {
        for at in item
            .tokens
            .clone()
            .filter(|&at| tokens[at].text == "@" && text_at(tokens, at + 1) == "align")
        {
            let end = text::arguments(tokens, at + 2).last()?.end;
            let value = &text[tokens[at + 2].end()..tokens[end].start];
            // The shader may hide any predeclared name, so this has none.
            probes += &format!("\nvar<private> {prefix}{} = ({value}) + 0;", holders.len());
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
            .and_then(|name| name.strip_prefix(&prefix)?.parse::<usize>().ok());
        let value = probe
            .init
            .and_then(|init| match module.global_expressions[init] {
                Expression::Literal(Literal::U32(value)) => Some(value),
                Expression::Literal(Literal::I32(value)) => value.try_into().ok(),
                _ => None,
            });
        if let (Some(holder), Some(value)) = (at.and_then(|at| holders.get(at)), value) {
            let most = alignments.entry(holder.to_string()).or_insert(1);
            *most = value.max(*most);
        }
    }
    Some(alignments)
}
