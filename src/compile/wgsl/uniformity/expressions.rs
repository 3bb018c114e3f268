//! The rules for values, and for what pointers lead to.

use naga::{
    AddressSpace, DerivativeAxis, Expression, Handle, ImageClass, ImageQuery, SampleLevel,
    StorageAccess, TypeInner,
};

use super::graph::{Cause, Node};
use super::{Analysis, Rule};

pub(super) type Value = Handle<Expression>;

impl Analysis<'_> {
    pub(super) fn node(&self, value: Value) -> Node {
        self.expressions[value.index()]
    }

    /// Gives a value its node. A pointer's node stands for the address alone.
    pub(super) fn define(&mut self, value: Value, operands: &[Option<Value>]) -> Node {
        let node = self.graph.add(&[self.flow]);
        for &operand in operands.iter().flatten() {
            self.graph.depend(node, self.node(operand));
        }
        self.expressions[value.index()] = node;
        node
    }

    /// For what WGSL's rules distrust, though all invocations may well get one value for the same `operand`.
    pub(super) fn define_doubtful(
        &mut self,
        value: Value,
        operand: Option<Value>,
        source: &'static str,
    ) {
        match self.known {
            Some(_) => _ = self.define(value, &[operand]),
            None => self.define_non_uniform(value, source),
        }
    }

    pub(super) fn define_non_uniform(&mut self, value: Value, source: &'static str) {
        let (node, span) = (
            self.define(value, &[]),
            self.function.expressions.get_span(value),
        );
        self.graph.mark(node, Cause::new(source, span));
    }

    pub(super) fn evaluate(&mut self, value: Value) {
        use Expression as E;
        match self
            .known
            .and_then(|it| it.id_differs(self.module, self.function, value))
        {
            Some(true) => return self.define_non_uniform(value, "an input"),
            Some(false) => {
                self.define(value, &[]);
                return;
            }
            None => {}
        }
        let operands: &[Option<Value>] = match self.function.expressions[value] {
            E::Load { pointer } => return self.load(value, pointer),
            E::Compose { ref components, .. } => {
                &Vec::from_iter(components.iter().copied().map(Some))
            }
            E::Derivative { axis, .. } => {
                let name = match axis {
                    DerivativeAxis::X => "`dpdx`",
                    DerivativeAxis::Y => "`dpdy`",
                    DerivativeAxis::Width => "`fwidth`",
                };
                return self.differentiate(value, name);
            }
            E::ImageSample {
                image,
                sampler,
                coordinate,
                array_index,
                level,
                depth_ref,
                gather,
                ..
            } => {
                let [x, y] = match (level, depth_ref) {
                    _ if gather.is_some() => [None; 2],
                    (SampleLevel::Auto, None) => {
                        return self.differentiate(value, "`textureSample`");
                    }
                    (SampleLevel::Auto, _) => {
                        return self.differentiate(value, "`textureSampleCompare`");
                    }
                    (SampleLevel::Bias(_), _) => {
                        return self.differentiate(value, "`textureSampleBias`");
                    }
                    (SampleLevel::Zero, _) => [None; 2],
                    (SampleLevel::Exact(level), _) => [Some(level), None],
                    (SampleLevel::Gradient { x, y }, _) => [Some(x), Some(y)],
                };
                &[
                    Some(image),
                    Some(sampler),
                    Some(coordinate),
                    array_index,
                    depth_ref,
                    x,
                    y,
                ]
            }
            E::ImageLoad {
                image,
                coordinate,
                array_index,
                sample,
                level,
            } => match self.type_of(image) {
                TypeInner::Image {
                    class: ImageClass::Storage { access, .. },
                    ..
                } if access.contains(StorageAccess::STORE) => {
                    return self.define_doubtful(
                        value,
                        Some(coordinate),
                        "a read of a `read_write` texture",
                    );
                }
                _ => &[Some(image), Some(coordinate), array_index, sample, level],
            },
            E::ImageQuery {
                image,
                query: ImageQuery::Size { level },
            } => &[Some(image), level],
            E::Math {
                arg,
                arg1,
                arg2,
                arg3,
                ..
            } => &[Some(arg), arg1, arg2, arg3],
            E::Select {
                condition,
                accept,
                reject,
            } => &[Some(condition), Some(accept), Some(reject)],
            E::Access {
                base: left,
                index: right,
            }
            | E::Binary { left, right, .. } => &[Some(left), Some(right)],
            E::AccessIndex { base: expr, .. }
            | E::Splat { value: expr, .. }
            | E::Swizzle { vector: expr, .. }
            | E::ImageQuery { image: expr, .. }
            | E::Unary { expr, .. }
            | E::Relational { argument: expr, .. }
            | E::As { expr, .. }
            | E::Bitcast { expr, .. }
            | E::ArrayLength(expr) => &[Some(expr)],
            // The rest are constant, are defined by a statement, or need a feature that no browser has.
            _ => return,
        };
        self.define(value, operands);
    }

    fn differentiate(&mut self, value: Value, name: &'static str) {
        let span = self.function.expressions.get_span(value);
        self.need(Rule::Derivative, name, span, None);
        self.define_non_uniform(value, name);
    }

    fn load(&mut self, value: Value, pointer: Value) {
        let source = match self.type_of(pointer).pointer_space() {
            Some(AddressSpace::Private) => "a read of a `private` variable",
            Some(AddressSpace::WorkGroup) => "a read of a `workgroup` variable",
            Some(AddressSpace::Storage { access }) if access.contains(StorageAccess::STORE) => {
                "a read of a `read_write` buffer"
            }
            _ => {
                let node = self.define(value, &[Some(pointer)]);
                if let Some(variable) = self.variable_behind(pointer) {
                    self.graph.depend(node, self.variables[variable]);
                }
                return;
            }
        };
        self.define_doubtful(value, Some(pointer), source);
    }

    /// Stores what `node` stands for. A part of a variable leaves the rest as it was.
    pub(super) fn assign(&mut self, pointer: Value, node: Node) {
        let Some(variable) = self.variable_behind(pointer) else {
            return;
        };
        let stored = self.graph.add(&[self.flow, node, self.node(pointer)]);
        if self.base_of(pointer).is_some() {
            self.graph.depend(stored, self.variables[variable]);
        }
        self.variables[variable] = stored;
    }

    /// The index in `variables` of what a pointer points into, if that is in a function's own memory.
    pub(super) fn variable_behind(&self, mut pointer: Value) -> Option<usize> {
        if self.type_of(pointer).pointer_space() != Some(AddressSpace::Function) {
            return None;
        }
        while let Some(base) = self.base_of(pointer) {
            pointer = base;
        }
        match self.function.expressions[pointer] {
            Expression::FunctionArgument(index) => Some(index as usize),
            Expression::LocalVariable(local) => Some(self.function.arguments.len() + local.index()),
            _ => None,
        }
    }

    fn base_of(&self, pointer: Value) -> Option<Value> {
        match self.function.expressions[pointer] {
            Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => Some(base),
            _ => None,
        }
    }

    fn type_of(&self, value: Value) -> &TypeInner {
        self.info[value].ty.inner_with(&self.module.types)
    }
}
