//! The instructions that passes make.

use spirv::{Op, StorageClass};

use super::{Block, Func, Node, Shader, Type, Value, flag};

/// An instruction's opcode and operands.
#[derive(Clone, Copy, Debug)]
pub(in crate::opt) enum Form<'a> {
    Unary(Op, Value),
    Binary(Op, Value, Value),
    Select {
        condition: Value,
        yes: Value,
        no: Value,
    },
    Variable(StorageClass),
    Load {
        pointer: Value,
    },
    Store {
        pointer: Value,
        object: Value,
    },
    Chain {
        base: Value,
        indices: &'a [Value],
    },
    Extract {
        composite: Value,
        path: &'a [u32],
    },
    Insert {
        object: Value,
        composite: Value,
        path: &'a [u32],
    },
    ExtractDynamic {
        vector: Value,
        index: Value,
    },
    InsertDynamic {
        vector: Value,
        object: Value,
        index: Value,
    },
    Shuffle {
        first: Value,
        second: Value,
        picks: &'a [u32],
    },
    Construct(&'a [Value]),
    Phi(&'a [(Value, Block)]),
    Call {
        callee: Func,
        arguments: &'a [Value],
    },
    /// An instruction with no operands.
    Bare(Op),
}

impl Shader {
    /// Makes an instruction that is in no block yet. It has a result unless `ty` is `NONE`.
    #[inline]
    pub fn make(&mut self, ty: Type, form: Form) -> Value {
        let inst = self.push_node(Node {
            ty,
            flags: if ty.is_none() { 0 } else { flag::RESULT },
            ..Node::EMPTY
        });
        self.rewrite(inst, form);
        inst
    }

    /// Turns an instruction into another with the same type, result and decorations.
    pub fn rewrite(&mut self, inst: Value, form: Form) {
        const ALL: u32 = !0;
        let start = self.pool.len();
        let (op, ids) = match form {
            Form::Unary(op, operand) => self.encode(op, &[operand], &[], ALL),
            Form::Binary(op, left, right) => self.encode(op, &[left, right], &[], ALL),
            Form::Select { condition, yes, no } => {
                self.encode(Op::Select, &[condition, yes, no], &[], ALL)
            }
            Form::Variable(class) => self.encode(Op::Variable, &[], &[class as u32], 2),
            Form::Load { pointer } => self.encode(Op::Load, &[pointer], &[], ALL),
            Form::Store { pointer, object } => self.encode(Op::Store, &[pointer, object], &[], ALL),
            Form::Chain { base, indices } => {
                self.pool.push(base.0);
                self.encode(Op::AccessChain, indices, &[], ALL)
            }
            Form::Extract { composite, path } => {
                self.encode(Op::CompositeExtract, &[composite], path, 1)
            }
            Form::Insert {
                object,
                composite,
                path,
            } => self.encode(Op::CompositeInsert, &[object, composite], path, 3),
            Form::ExtractDynamic { vector, index } => {
                self.encode(Op::VectorExtractDynamic, &[vector, index], &[], ALL)
            }
            Form::InsertDynamic {
                vector,
                object,
                index,
            } => self.encode(Op::VectorInsertDynamic, &[vector, object, index], &[], ALL),
            Form::Shuffle {
                first,
                second,
                picks,
            } => self.encode(Op::VectorShuffle, &[first, second], picks, 3),
            Form::Construct(parts) => self.encode(Op::CompositeConstruct, parts, &[], ALL),
            Form::Phi(mut incoming) => {
                while let [(value, parent), rest @ ..] = incoming {
                    self.pool.push(value.0);
                    self.pool.push(parent.0);
                    incoming = rest;
                }
                (Op::Phi, ALL)
            }
            Form::Call { callee, arguments } => {
                self.pool.push(self[callee].definition.0);
                self.encode(Op::FunctionCall, arguments, &[], ALL)
            }
            Form::Bare(op) => (op, ALL),
        };
        self.set_op(inst, op);
        self.take_words(inst, start, ids);
    }

    #[inline]
    fn encode(
        &mut self,
        op: Op,
        mut values: &[Value],
        mut literals: &[u32],
        ids: u32,
    ) -> (Op, u32) {
        while let [value, rest @ ..] = values {
            self.pool.push(value.0);
            values = rest;
        }
        while let [literal, rest @ ..] = literals {
            self.pool.push(*literal);
            literals = rest;
        }
        (op, ids)
    }
}
