//! Keeps each buffer's layout. naga writes a struct's members without their offsets, so WGSL would pack them its own way.

use std::collections::BTreeMap;

use naga::{AddressSpace, GlobalVariable, Handle, Module, StructMember, Type, TypeInner};

use crate::compile::tokens::text_at;
use crate::compile::wgsl::outline::Outline;
use crate::compile::wgsl::text;

/// The two modules' structs, side by side.
pub(super) struct Layouts<'a> {
    old: &'a Module,
    new: &'a Module,
    /// By a struct's name in the text: where its members must start, and then where it must end if that matters.
    wanted: BTreeMap<&'a str, Vec<u32>>,
    /// The first difference.
    pub mismatch: Option<String>,
}

impl<'a> Layouts<'a> {
    /// `new` is the WGSL that was written for `old`, parsed.
    pub fn of(old: &'a Module, new: &'a Module) -> Self {
        let mut layouts = Self {
            old,
            new,
            wanted: BTreeMap::new(),
            mismatch: None,
        };
        let buffers = |module: &'a Module| {
            let is_buffer = |it: &&GlobalVariable| {
                matches!(
                    it.space,
                    AddressSpace::Uniform | AddressSpace::Storage { .. } | AddressSpace::Immediate
                )
            };
            module
                .global_variables
                .iter()
                .map(|it| it.1)
                .filter(is_buffer)
        };
        // Both have them in the order of the text.
        for (old, new) in buffers(old).zip(buffers(new)) {
            layouts.walk(
                old.ty,
                new.ty,
                new.name.as_deref().unwrap_or_default(),
                None,
            );
        }
        layouts
    }

    /// `stride` is that of the array that holds the type.
    fn walk(&mut self, old: Handle<Type>, new: Handle<Type>, name: &str, stride: Option<u32>) {
        let new = &self.new.types[new];
        match (&self.old.types[old].inner, &new.inner) {
            (
                &TypeInner::BindingArray { base: old, .. },
                &TypeInner::BindingArray { base: new, .. },
            ) => {
                self.walk(old, new, name, None);
            }
            (
                &TypeInner::Array {
                    base: old, stride, ..
                },
                &TypeInner::Array {
                    base: new,
                    stride: now,
                    ..
                },
            ) => {
                if stride != now {
                    self.mismatch.get_or_insert(format!(
                        "`{name}` has a stride of {stride}, and in WGSL of {now}"
                    ));
                }
                self.walk(old, new, name, Some(stride));
            }
            (TypeInner::Struct { members: old, .. }, TypeInner::Struct { members, .. }) => {
                // The first may be padding of ours.
                let members = &members[members.len().saturating_sub(old.len())..];
                let offsets = old
                    .iter()
                    .map(|member| member.offset)
                    .chain(stride)
                    .collect();
                let known = self
                    .wanted
                    .entry(new.name.as_deref().unwrap_or_default())
                    .or_default();
                if known.len() <= old.len() {
                    *known = offsets;
                }
                old.iter()
                    .zip(members)
                    .for_each(|(old, new)| self.member(old, new));
            }
            _ => {}
        }
    }

    fn member(&mut self, old: &StructMember, new: &StructMember) {
        let (name, offset, now) = (
            new.name.as_deref().unwrap_or_default(),
            old.offset,
            new.offset,
        );
        if offset != now {
            self.mismatch.get_or_insert(format!(
                "`{name}` is at offset {offset}, and in WGSL at {now}"
            ));
        }
        self.walk(old.ty, new.ty, name, None);
    }

    /// The text with a `@size` on each member of a buffer's structs, and padding before a first member that needs it.
    pub fn pad(&self, written: &str) -> String {
        let (outline, mut edits) = (Outline::of(written), Vec::new());
        for item in outline.items.iter().filter(|item| item.keyword == "struct") {
            let Some(offsets) = self.wanted.get(item.name) else {
                continue;
            };
            let names = item
                .tokens
                .clone()
                .filter(|&at| text_at(&outline.tokens, at + 1) == ":");
            for (index, name) in names.map(|at| outline.tokens[at].start).enumerate() {
                let mut prefix = match offsets.first() {
                    Some(start @ 1..) if index == 0 => {
                        format!("@size({start}) _padding: u32,\n    ")
                    }
                    _ => String::new(),
                };
                if let Some(&[start, end]) = offsets.get(index..index + 2) {
                    prefix += &format!("@size({}) ", end.saturating_sub(start));
                }
                edits.push((name..name, prefix));
            }
        }
        text::replace(written, edits)
    }
}
