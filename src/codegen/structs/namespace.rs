//! Names structs and writes them into one Rust module, each once.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::math;
use super::model::{RustStruct, RustType};
use super::wrappers::layout_name;
use crate::codegen::Options;
use crate::codegen::code::{Code, emit};
use crate::codegen::names::Scope;

/// No type of a math crate is aligned to more.
const MAX_ALIGN: u64 = 16;

/// The structs of one Rust module.
#[derive(Default)]
pub(in crate::codegen) struct Namespace {
    pub code: Code,
    pub scope: Scope,
    /// The name that each struct got, by its `Identity` and its unpadded size.
    named: HashMap<(Identity, u64), String>,
    /// The first name that each `Identity` got.
    alike: HashMap<Identity, String>,
    /// The fields of each struct, apart from padding, with its unpadded size. Each of these takes a number.
    numbered: HashSet<(String, String, u64)>,
    /// Each struct's wanted name and real name, with the kind and the name of a block that holds it.
    pub(super) uses: BTreeSet<[String; 4]>,
}

/// What makes two structs the same: their imported file, their wanted name, their fields, and their size.
type Identity = (String, String, String, u64);

/// Where structs that several shaders use are declared.
pub(super) struct Pool<'a> {
    pub namespace: &'a mut Namespace,
    /// Whether every struct with a name is shared, whatever its file.
    pub takes_all: bool,
}

/// How a struct comes to be asked for.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub options: &'a Options,
    /// The kind of block that holds it, as in `Uniform`, and that block's name.
    pub block: [&'a str; 2],
    /// Whether any struct with the same fields will do.
    pub takes_any_alike: bool,
    /// Whether a shared struct holds it.
    pub is_shared: bool,
}

struct SpelledField {
    name: String,
    doc: String,
    offset: u64,
    text: String,
    zero: String,
}

/// The greatest alignment that a value at `offset` has, in something that is aligned to `outer`.
fn alignment_at(offset: u64, outer: u64) -> u64 {
    1 << (offset | outer).trailing_zeros()
}

impl Namespace {
    pub fn new(scope: Scope) -> Self {
        Self {
            scope,
            ..Self::default()
        }
    }

    /// Declares a block's struct and those in it, and gives its name.
    pub(super) fn add(&mut self, made: &RustStruct, request: Request, pool: &mut Pool) -> String {
        self.structure(made, MAX_ALIGN, request, &mut Some(pool))
    }

    /// A type's text and its zero. `align` is the alignment that its place has.
    fn spell(
        &mut self,
        ty: &RustType,
        align: u64,
        request: Request,
        pool: &mut Option<&mut Pool>,
    ) -> (String, String) {
        if let Some(spelling) = math::spelling(request.options.math_types, ty, align) {
            return spelling;
        }
        let array = |(text, zero): (String, String), length: u64| {
            (format!("[{text}; {length}]"), format!("[{zero}; {length}]"))
        };
        match *ty {
            RustType::Number(number) => (number.text(), number.zero().into()),
            RustType::Vector(number, length) => {
                array((number.text(), number.zero().into()), length)
            }
            RustType::Matrix {
                number,
                vectors,
                stride,
                ..
            } => array(
                array((number.text(), number.zero().into()), stride),
                vectors,
            ),
            RustType::Array(ref element, length) => {
                let align = alignment_at(element.size(), align);
                array(self.spell(element, align, request, pool), length)
            }
            RustType::Struct(ref made) => {
                let name = self.structure(made, align, request, pool);
                (name.clone(), format!("{name}::ZERO"))
            }
        }
    }

    /// With no `pool`, this namespace is the pool.
    fn structure(
        &mut self,
        made: &RustStruct,
        align: u64,
        request: Request,
        pool: &mut Option<&mut Pool>,
    ) -> String {
        let takes_all = pool.as_ref().is_some_and(|pool| pool.takes_all);
        let is_shared =
            request.is_shared || made.file.is_some() || takes_all && !made.source_name.is_empty();
        let request = Request {
            is_shared,
            ..request
        };
        let pooled = match pool {
            Some(pool) if is_shared => {
                let request = Request {
                    takes_any_alike: true,
                    ..request
                };
                let name = pool.namespace.structure(made, align, request, &mut None);
                Some(format!("self::_s::_shared::{name}"))
            }
            _ => None,
        };
        let element = made.tail.as_ref().map(|(offset, element)| {
            let align = alignment_at(offset | element.size(), align);
            self.spell(element, align, request, pool).0
        });
        let inner = if made.is_packed {
            1
        } else {
            alignment_at(made.size, align)
        };
        let mut fields = Vec::new();
        for field in &made.fields {
            let (text, zero) =
                self.spell(&field.ty, alignment_at(field.offset, inner), request, pool);
            let (name, doc, offset) = (field.name.clone(), field.doc.clone(), field.offset);
            fields.push(SpelledField {
                name,
                doc,
                offset,
                text,
                zero,
            });
        }
        let mut body: String = fields
            .iter()
            .map(|field| format!("{} {} {},", field.name, field.offset, field.text))
            .collect();
        body.extend(element.clone());
        let identity = (
            made.file.clone().unwrap_or_default(),
            made.wanted.clone(),
            body.clone(),
            made.size,
        );
        let takes_any_alike = request.takes_any_alike || made.file.is_some();
        let key = (identity, made.unpadded_size);
        let known = self
            .named
            .get(&key)
            .or(self.alike.get(&key.0).filter(|_| takes_any_alike));
        let label = layout_name(&made.source_name).unwrap_or_else(|| request.block[0].into());
        let name = known.cloned().unwrap_or_else(|| {
            let is_numbered = pool.is_none()
                || self
                    .numbered
                    .insert((made.wanted.clone(), body, made.unpadded_size));
            let name = self.scope.claim(if is_numbered {
                made.wanted.clone()
            } else {
                format!("{}{label}", made.wanted)
            });
            match &pooled {
                Some(path) => emit!(self.code, "\npub use {path} as {name};"),
                None => declare(
                    &mut self.code,
                    &name,
                    made,
                    fields,
                    request.options.bytemuck,
                ),
            }
            if let (Some(element), Some(_)) = (&element, &pool) {
                self.element_alias(&name, element, made);
            }
            self.alike
                .entry(key.0.clone())
                .or_insert_with(|| name.clone());
            self.named.insert(key, name.clone());
            name
        });
        if pool.is_some() && !made.source_name.is_empty() {
            self.uses.insert([
                made.wanted.clone(),
                name.clone(),
                label,
                request.block[1].into(),
            ]);
        }
        name
    }

    fn element_alias(&mut self, block: &str, element: &str, made: &RustStruct) {
        let alias = self.scope.claim(format!("{block}Element"));
        let stride = made.tail.as_ref().map_or(0, |tail| tail.1.size());
        emit!(
            self.code,
            "/// An element of the array that follows `{block}` in its buffer.\npub type {alias} = {element};"
        );
        emit!(
            self.code,
            "const _: () = ::core::assert!(::core::mem::size_of::<{alias}>() == {stride});"
        );
    }

    /// Where one struct of the source has several layouts, gives each a name that says where it is used.
    pub(super) fn name_layouts(&mut self) {
        let uses = Vec::from_iter(std::mem::take(&mut self.uses));
        for group in uses.chunk_by(|a, b| a[0] == b[0]) {
            let shape = |name: &String| {
                self.named
                    .iter()
                    .find(|pair| pair.1 == name)
                    .map(|pair| &pair.0.0)
            };
            if group
                .iter()
                .all(|one| one[1] == group[0][1] || shape(&one[1]) == shape(&group[0][1]))
            {
                continue;
            }
            let mut aliases = BTreeSet::new();
            for one @ [wanted, name, kind, block] in group {
                let tells_apart = |at: usize| {
                    group
                        .iter()
                        .all(|other| other[at] != one[at] || other[1] == *name)
                };
                if tells_apart(2) {
                    aliases.insert((format!("{wanted}{kind}"), name));
                } else if tells_apart(3) {
                    aliases.insert((format!("{wanted}In{block}"), name));
                }
            }
            for (alias, name) in aliases.into_iter().filter(|(alias, name)| alias != *name) {
                let alias = self.scope.claim(alias);
                emit!(
                    self.code,
                    "/// `{name}`, named for the layout that it has.\npub type {alias} = {name};"
                );
            }
        }
    }
}

fn declare(
    code: &mut Code,
    name: &str,
    made: &RustStruct,
    fields: Vec<SpelledField>,
    bytemuck: bool,
) {
    let (size, fields) = (made.size, padded(fields, made));
    let packed = if made.is_packed {
        format!(", packed({})", made.align)
    } else {
        String::new()
    };
    let pod = if bytemuck {
        ", ::bytemuck::Pod, ::bytemuck::Zeroable"
    } else {
        ""
    };
    emit!(
        code,
        "\n/// {size} bytes, laid out as the shader has them.\n#[repr(C{packed})]"
    );
    emit!(code, "#[derive(Clone, Copy, Debug, PartialEq{pod})]");
    code.block(&format!("pub struct {name}"), |code| {
        for field in &fields {
            emit!(
                code,
                "/// {}\npub {}: {},",
                field.doc,
                field.name,
                field.text
            );
        }
    });
    let zeros: Vec<_> = fields
        .iter()
        .map(|field| format!("{}: {}", field.name, field.zero))
        .collect();
    code.block(&format!("impl {name}"), |code| {
        emit!(code, "/// All bytes zero.\npub const ZERO: Self = Self {{ {} }};", zeros.join(", "));
        if let Some((offset, element)) = &made.tail {
            emit!(code, "/// Where the array that follows it starts.\npub const ARRAY_OFFSET: usize = {offset};");
            emit!(code, "/// The size of each element of that array.\npub const ARRAY_STRIDE: usize = {};", element.size());
        }
    });
    code.block(
        &format!("impl ::core::default::Default for {name}"),
        |code| {
            code.block("fn default() -> Self", |code| emit!(code, "Self::ZERO"));
        },
    );
    // Some 32-bit targets align a 64-bit number to 4 bytes, and so add nothing.
    let relation = if ends_implicitly(made) { "<=" } else { "==" };
    emit!(
        code,
        "const _: () = ::core::assert!(::core::mem::size_of::<{name}>() {relation} {size});"
    );
    for SpelledField {
        name: field,
        offset,
        ..
    } in &fields
    {
        if !field.starts_with("_pad") {
            emit!(
                code,
                "const _: () = ::core::assert!(::core::mem::offset_of!({name}, {field}) == {offset});"
            );
        }
    }
}

fn ends_implicitly(made: &RustStruct) -> bool {
    let last = made.fields.last().map(|last| &last.ty);
    made.implicit_padding > 0
        || matches!(last, Some(RustType::Struct(inner)) if ends_implicitly(inner))
}

/// Fills each gap, and the rest of the struct, with a field of bytes.
fn padded(spelled: Vec<SpelledField>, made: &RustStruct) -> Vec<SpelledField> {
    let (mut fields, mut end, mut count) = (Vec::new(), 0, 0);
    for field in spelled
        .into_iter()
        .zip(&made.fields)
        .map(Some)
        .chain([None])
    {
        let next = field
            .as_ref()
            .map_or(made.size - made.implicit_padding, |field| field.1.offset);
        if next > end {
            fields.push(SpelledField {
                name: format!("_pad{count}"),
                doc: "Padding.".into(),
                offset: end,
                text: format!("[u8; {}]", next - end),
                zero: format!("[0; {}]", next - end),
            });
            count += 1;
        }
        end = next + field.as_ref().map_or(0, |field| field.1.ty.size());
        fields.extend(field.map(|field| field.0));
    }
    fields
}
