//! Types, constants and global variables.

use spirv::{Capability, Decoration, Op, StorageClass};

use super::{Editor, Id, Instruction, refused};
use crate::error::Result;

/// A type to [declare](Editor::declare).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type<'a> {
    /// No value.
    Void,
    /// A boolean.
    Bool,
    /// A signed integer of this many bits.
    Int(u32),
    /// An unsigned integer of this many bits.
    Uint(u32),
    /// A float of this many bits.
    Float(u32),
    /// A scalar type, and the number of components.
    Vector(Id, u32),
    /// A vector type, and the number of columns.
    Matrix(Id, u32),
    /// An array.
    Array {
        /// The type of its elements.
        element: Id,
        /// Its length, or `None` for a runtime array.
        length: Option<u32>,
        /// The bytes from one element to the next. An array in a block needs it.
        stride: Option<u32>,
    },
    /// The members' types. A struct is always new, since decorations and names tell structs apart.
    Struct(&'a [Id]),
    /// A storage class, and the type pointed to.
    Pointer(StorageClass, Id),
    /// The return type, and the parameters' types.
    Function(Id, &'a [Id]),
}

/// A [constant](Editor::constant) to declare.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Constant<'a> {
    /// A boolean.
    Bool(bool),
    /// A signed 32-bit integer.
    I32(i32),
    /// An unsigned 32-bit integer.
    U32(u32),
    /// A 32-bit float.
    F32(f32),
    /// Any integer or float type, and the value's bits.
    Bits(Id, u64),
    /// A vector, matrix, array or struct type, and its constituents.
    Composite(Id, &'a [Id]),
    /// The zero of a type.
    Null(Id),
}

impl Editor {
    /// The id of a type, which is declared unless an equal one exists. A new number type brings its capability.
    ///
    /// ```
    /// use shaderpipe_spirv::edit::{Editor, Type};
    /// # let words = shaderpipe_spirv::assemble("OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450")?;
    /// let mut editor = Editor::new(&words)?;
    /// let float = editor.declare(Type::Float(32))?;
    /// let vec4 = editor.declare(Type::Vector(float, 4))?;
    /// assert_eq!(editor.declare(Type::Vector(float, 4))?, vec4);
    /// # Ok::<(), shaderpipe_spirv::Error>(())
    /// ```
    pub fn declare(&mut self, ty: Type<'_>) -> Result<Id> {
        let (op, operands, stride) = match ty {
            Type::Void => (Op::TypeVoid, vec![], None),
            Type::Bool => (Op::TypeBool, vec![], None),
            Type::Int(bits) => return self.number(Op::TypeInt, &[bits, 1]),
            Type::Uint(bits) => return self.number(Op::TypeInt, &[bits, 0]),
            Type::Float(bits) => return self.number(Op::TypeFloat, &[bits]),
            Type::Vector(_, count) | Type::Matrix(_, count) if !(2..=4).contains(&count) => {
                return Err(refused(format!(
                    "a vector or matrix has 2, 3 or 4 parts, not {count}"
                )));
            }
            Type::Vector(part, count) => {
                self.expect(part, "a scalar type", |found| {
                    [Op::TypeBool, Op::TypeInt, Op::TypeFloat]
                        .iter()
                        .any(|&op| found.is(op))
                })?;
                (Op::TypeVector, vec![part, count], None)
            }
            Type::Matrix(column, count) => {
                self.expect(column, "a vector type", |found| found.is(Op::TypeVector))?;
                (Op::TypeMatrix, vec![column, count], None)
            }
            Type::Array {
                length: Some(0), ..
            } => return Err(refused("an array cannot have a length of zero")),
            Type::Array {
                element,
                length: Some(length),
                stride,
            } => {
                let element = self.a_type(element)?;
                // The module may give the same length as a signed constant.
                let signed = self
                    .list
                    .equals(&Instruction::new(Op::TypeInt, [32, 1]))
                    .next();
                let signed = signed.and_then(|int| {
                    self.equal(
                        &Instruction::new(Op::Constant, [length]).with_type(int),
                        None,
                    )
                });
                let known = signed.and_then(|length| {
                    self.equal(&Instruction::new(Op::TypeArray, [element, length]), stride)
                });
                if let Some(known) = known {
                    return Ok(known);
                }
                (
                    Op::TypeArray,
                    vec![element, self.constant(Constant::U32(length))?],
                    stride,
                )
            }
            Type::Array {
                element,
                length: None,
                stride,
            } => (Op::TypeRuntimeArray, vec![self.a_type(element)?], stride),
            Type::Struct(members) => {
                return self.define(Instruction::new(Op::TypeStruct, self.types(members)?));
            }
            Type::Pointer(class, pointee) => {
                let pointee = self.a_type(pointee)?;
                if class == StorageClass::StorageBuffer && self.version() < (1, 3) {
                    self.add_extension("SPV_KHR_storage_buffer_storage_class")?;
                }
                (Op::TypePointer, vec![class as u32, pointee], None)
            }
            Type::Function(result, parameters) => (
                Op::TypeFunction,
                self.types(&[&[result], parameters].concat())?,
                None,
            ),
        };
        self.reuse(Instruction::new(op, operands), stride)
    }

    /// The id of a constant, which is declared unless an equal one exists. A spec constant never counts as equal.
    ///
    /// ```
    /// use shaderpipe_spirv::edit::{Constant, Editor, Type};
    /// # let words = shaderpipe_spirv::assemble("OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450")?;
    /// let mut editor = Editor::new(&words)?;
    /// let (float, half) = (editor.declare(Type::Float(32))?, editor.constant(Constant::F32(0.5))?);
    /// let vec2 = editor.declare(Type::Vector(float, 2))?;
    /// let center = editor.constant(Constant::Composite(vec2, &[half, half]))?;
    /// assert_eq!(editor.definition(center).unwrap().operands(), [half, half]);
    /// # Ok::<(), shaderpipe_spirv::Error>(())
    /// ```
    pub fn constant(&mut self, constant: Constant<'_>) -> Result<Id> {
        let (op, ty, operands) = match constant {
            Constant::Bool(value) => (
                if value {
                    Op::ConstantTrue
                } else {
                    Op::ConstantFalse
                },
                self.declare(Type::Bool)?,
                vec![],
            ),
            Constant::I32(value) => (
                Op::Constant,
                self.declare(Type::Int(32))?,
                vec![value as u32],
            ),
            Constant::U32(value) => (Op::Constant, self.declare(Type::Uint(32))?, vec![value]),
            Constant::F32(value) => (
                Op::Constant,
                self.declare(Type::Float(32))?,
                vec![value.to_bits()],
            ),
            Constant::Bits(ty, bits) => (Op::Constant, ty, self.literal(ty, bits)?),
            Constant::Composite(ty, parts) => {
                let is_constant = |found: &Instruction| {
                    found.info().name.starts_with("Constant") || found.is(Op::Undef)
                };
                parts
                    .iter()
                    .try_for_each(|&part| self.expect(part, "a constant", is_constant).map(drop))?;
                (Op::ConstantComposite, self.a_type(ty)?, parts.to_vec())
            }
            Constant::Null(ty) => (Op::ConstantNull, self.a_type(ty)?, vec![]),
        };
        self.reuse(Instruction::new(op, operands).with_type(ty), None)
    }

    /// Adds a global variable that holds a `ty`. Each entry point that comes to use it will list it, where the
    /// SPIR-V version asks for that.
    pub fn add_variable(&mut self, class: StorageClass, ty: Id) -> Result<Id> {
        if class == StorageClass::Function {
            return Err(refused(
                "a variable of a function comes from `add_local_variable`",
            ));
        }
        let pointer = self.declare(Type::Pointer(class, ty))?;
        self.define(Instruction::new(Op::Variable, [class as u32]).with_type(pointer))
    }

    fn number(&mut self, op: Op, operands: &[u32]) -> Result<Id> {
        let wanted = Instruction::new(op, operands.iter().copied());
        if let Some(known) = self.equal(&wanted, None) {
            return Ok(known);
        }
        match (op, operands[0]) {
            (_, 32) => {}
            (Op::TypeInt, 8) => self.add_capability(Capability::Int8),
            (Op::TypeInt, 16) => self.add_capability(Capability::Int16),
            (Op::TypeInt, 64) => self.add_capability(Capability::Int64),
            (Op::TypeFloat, 16) => self.add_capability(Capability::Float16),
            (Op::TypeFloat, 64) => self.add_capability(Capability::Float64),
            (_, bits) => return Err(refused(format!("Op{op:?} cannot have {bits} bits"))),
        }
        self.define(wanted)
    }

    /// The words of a number of type `ty`, where a signed one fills its word with its sign.
    fn literal(&self, ty: Id, bits: u64) -> Result<Vec<u32>> {
        let found = self.expect(ty, "a number type", |found| {
            found.is(Op::TypeInt) || found.is(Op::TypeFloat)
        })?;
        let (width, is_signed) = (
            found.operands[0].clamp(1, 64),
            found.is(Op::TypeInt) && found.operands[1] != 0,
        );
        let top = bits << (64 - width);
        let extended = if is_signed {
            (top as i64 >> (64 - width)) as u64
        } else {
            top >> (64 - width)
        };
        if bits != extended && bits != top >> (64 - width) {
            return Err(refused(format!("{bits:#x} does not fit {width} bits")));
        }
        Ok([extended as u32, (extended >> 32) as u32][..width.div_ceil(32) as usize].to_vec())
    }

    pub(super) fn expect(
        &self,
        id: Id,
        what: &str,
        test: impl Fn(&Instruction) -> bool,
    ) -> Result<&Instruction> {
        Some(self.defined(id)?)
            .filter(|found| test(found))
            .ok_or_else(|| refused(format!("%{id} is not {what}")))
    }

    fn a_type(&self, id: Id) -> Result<Id> {
        self.expect(id, "a type", |found| found.info().name.starts_with("Type"))
            .map(|_| id)
    }

    fn types(&self, ids: &[Id]) -> Result<Vec<Id>> {
        ids.iter().map(|&id| self.a_type(id)).collect()
    }

    /// An equal declaration that has this stride and no other decoration.
    fn equal(&self, wanted: &Instruction, stride: Option<u32>) -> Option<Id> {
        // SPIR-V allows only one of each other type, however it is decorated.
        let may_repeat = wanted.ty != 0
            || [Op::TypeArray, Op::TypeRuntimeArray, Op::TypePointer]
                .iter()
                .any(|&op| wanted.is(op));
        let stride = stride.map(|stride| [Decoration::ArrayStride as u32, stride]);
        self.list.equals(wanted).find(|&id| {
            let decorations = self
                .list
                .annotations(id)
                .filter_map(|(_, inst)| Some(inst.decoration()?.1));
            !may_repeat || decorations.eq(stride.as_ref().map(|words| &words[..]))
        })
    }

    fn reuse(&mut self, wanted: Instruction, stride: Option<u32>) -> Result<Id> {
        if let Some(known) = self.equal(&wanted, stride) {
            return Ok(known);
        }
        let id = self.define(wanted)?;
        stride
            .map_or(Ok(()), |stride| {
                self.decorate(id, Decoration::ArrayStride, &[stride])
            })
            .map(|()| id)
    }

    /// Adds an instruction with a new result.
    pub(super) fn define(&mut self, instruction: Instruction) -> Result<Id> {
        let id = self.new_id();
        self.add(instruction.with_result(id)).map(|_| id)
    }
}
