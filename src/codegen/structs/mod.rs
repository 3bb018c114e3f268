//! `#[repr(C)]` structs with the layout of a shader's blocks.
//!
//! A struct whose name is taken gets a number, so the order of naming is part of what users' code depends on. Each
//! block's innermost struct is named first, as the compiler left it. The source's own wrappers and twins come second.

mod layout;
mod math;
mod model;
mod namespace;
mod wrappers;

use std::collections::HashMap;

use super::names;
use super::{Api, Options};
use crate::reflect::{BindingKind, Reflection, Struct, Type};
use layout::{Layouts, Room};
pub(super) use model::Number;
pub(super) use namespace::Namespace;
use namespace::{Pool, Request};

/// By a struct's name in its module, the imported file that declares it and its name there.
pub(super) type Origins<'a> = HashMap<&'a str, (&'a str, &'a str)>;

/// A block, and what it is used as.
struct Root {
    layout: Struct,
    kind: &'static str,
    /// The name of its variable, which a struct with no name takes.
    name: String,
    room: Room,
}

/// Writes the structs of one shader.
pub(super) struct Structs<'a> {
    pub namespace: Namespace,
    /// Where the push constants' struct ends.
    pub push_constants_end: u64,
    options: &'a Options,
    origins: &'a Origins<'a>,
    pool: Pool<'a>,
    layouts: Layouts,
}

impl<'a> Structs<'a> {
    /// `shared` is the namespace of the structs that several shaders use.
    pub fn new(
        namespace: Namespace,
        shared: &'a mut Namespace,
        origins: &'a Origins,
        options: &'a Options,
    ) -> Self {
        let mut layouts = Layouts::default();
        layouts.is_pod = options.bytemuck;
        Self {
            namespace,
            push_constants_end: 0,
            options,
            origins,
            pool: Pool {
                namespace: shared,
                takes_all: options.shares_structs(),
            },
            layouts,
        }
    }

    pub fn add_blocks(&mut self, found: &Reflection) {
        let mut roots = roots(found);
        for root in &mut roots {
            if self.options.api == Some(Api::Wgpu) {
                pad_as_wgsl(&mut root.layout);
            }
            self.adopt(&mut root.layout);
            root.layout
                .members
                .iter()
                .for_each(|member| self.layouts.note_strides(&member.ty));
        }
        for root in roots.iter().filter(|root| root.layout.id != 0) {
            let mut inner = &root.layout;
            while let Some(next) = wrappers::only_struct(inner) {
                inner = next;
            }
            self.layouts.made.clear();
            // The structs in a block that is too large to have one of its own are still of use.
            let made = match self.layouts.block(inner, &root.name, root.room) {
                Some(made) => vec![made],
                None => std::mem::take(&mut self.layouts.made),
            };
            for made in made {
                self.namespace
                    .add(&made, self.request(root, false), &mut self.pool);
            }
        }
        for root in &mut roots {
            wrappers::restore(&mut root.layout);
            self.adopt(&mut root.layout);
            // An address of anything but a struct needs one only for its padding.
            if root.layout.id == 0 && root.layout.size() == root.layout.unpadded_size() {
                continue;
            }
            if let Some(made) = self
                .layouts
                .wrapped_block(&root.layout, &root.name, root.room)
            {
                self.namespace
                    .add(&made, self.request(root, true), &mut self.pool);
                if root.kind == "PushConstants" {
                    self.push_constants_end = self.push_constants_end.max(made.size);
                }
            }
        }
        self.namespace.name_layouts();
    }

    /// Declares the struct of a vertex, `size` bytes long, and gives its name.
    pub fn add_vertex(&mut self, mut layout: Struct, size: u64) -> Option<String> {
        // Past any module's ids.
        layout.id = u32::MAX - self.layouts.files.len() as u32;
        self.adopt(&mut layout);
        let root = Root {
            layout,
            kind: "Vertex",
            name: "Vertex".into(),
            room: Room::exactly(size),
        };
        let made = self.layouts.block(&root.layout, &root.name, root.room)?;
        Some(
            self.namespace
                .add(&made, self.request(&root, true), &mut self.pool),
        )
    }

    fn request<'r>(&self, root: &'r Root, takes_any_alike: bool) -> Request<'r>
    where
        'a: 'r,
    {
        Request {
            options: self.options,
            block: [root.kind, &root.name],
            takes_any_alike,
            is_shared: false,
        }
    }

    /// Gives the imported structs in `layout` the names that their files have for them.
    fn adopt(&mut self, layout: &mut Struct) {
        for member in &mut layout.members {
            let mut ty = &mut member.ty;
            while let Type::Array { element, .. } = ty {
                ty = element;
            }
            if let Type::Struct(inner) = ty {
                self.adopt(inner);
            }
        }
        if self.layouts.files.contains_key(&layout.id) {
            return;
        }
        if let Some(&(file, written)) = self.origins.get(layout.name.as_str()) {
            self.layouts.files.insert(layout.id, file.into());
            layout.name = written.into();
        }
    }
}

fn roots(found: &Reflection) -> Vec<Root> {
    let root = |layout: &Struct, kind, name: &str, fallback: &str, room| Root {
        layout: layout.clone(),
        kind,
        name: names::camel(name, fallback),
        room,
    };
    let mut roots = Vec::new();
    for binding in &found.bindings {
        if let Type::Struct(layout) = &binding.ty {
            let (kind, room) = match binding.kind {
                BindingKind::UniformBuffer => ("Uniform", Room::for_uniforms(layout)),
                _ => ("Storage", Room::at_least(layout.unpadded_size())),
            };
            let fallback = format!("set{} binding{}", binding.set, binding.binding);
            roots.push(root(layout, kind, &binding.name, &fallback, room));
        }
    }
    for block in &found.push_constants {
        let room = Room::for_push_constants(&block.layout);
        roots.push(root(
            &block.layout,
            "PushConstants",
            &block.name,
            "push constants",
            room,
        ));
    }
    for (kind, blocks) in [
        ("Record", &found.shader_records),
        ("Addressed", &found.referenced),
    ] {
        for block in blocks {
            let fallback = match (block.layout.id, &block.layout.members[..]) {
                (0, [only]) => format!("padded {}", only.ty),
                _ => "block".into(),
            };
            roots.push(root(
                &block.layout,
                kind,
                &block.name,
                &fallback,
                Room::at_least(0),
            ));
        }
    }
    roots
}

/// wgpu holds a block in any language to WGSL's size.
pub(super) fn pad_as_wgsl(layout: &mut Struct) {
    match &mut layout.members[..] {
        [only] if only.offset == 0 && matches!(only.ty, Type::Struct(_)) => {
            if let Type::Struct(inner) = &mut only.ty {
                pad_as_wgsl(inner);
            }
        }
        // naga's block around a plain value.
        [only] if only.name.is_empty() => {}
        _ => layout.padded_size = layout.aligned_size(),
    }
}
