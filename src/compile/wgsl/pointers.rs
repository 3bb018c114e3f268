//! Lets naga's SPIR-V writer take a call that passes a pointer to a member or an element, on which it panics.
//!
//! SPIR-V can pass only a whole variable. So the value is copied to a new one for the call, and copied back. The callee
//! cannot tell, because WGSL forbids it a second way to memory that it writes through a parameter.

use naga::{
    AddressSpace, Arena, Block, Expression, Function, GlobalVariable, Handle, LocalVariable,
    Module, Range, Span, Statement, Type, TypeInner,
};

/// What each parameter of each function points to, if it is a pointer.
type Pointees = Vec<Vec<Option<(Handle<Type>, AddressSpace)>>>;

/// The module with such calls rewritten, if it has any.
pub(super) fn pass_whole_variables(module: &Module) -> Option<Module> {
    let pointee = |ty: Handle<Type>| match module.types[ty].inner {
        TypeInner::Pointer { base, space } => Some((base, space)),
        _ => None,
    };
    let of_function =
        |function: &Function| function.arguments.iter().map(|it| pointee(it.ty)).collect();
    let pointees: Pointees = module
        .functions
        .iter()
        .map(|it| of_function(it.1))
        .collect();
    pointees.iter().flatten().flatten().next()?;

    let (mut module, mut is_changed) = (module.clone(), false);
    let entry_points = module
        .entry_points
        .iter_mut()
        .map(|entry| &mut entry.function);
    for function in module
        .functions
        .iter_mut()
        .map(|it| it.1)
        .chain(entry_points)
    {
        let mut rewrite = Rewrite {
            pointees: &pointees,
            globals: &mut module.global_variables,
            locals: &mut function.local_variables,
            expressions: &mut function.expressions,
            is_changed: &mut is_changed,
        };
        rewrite.block(&mut function.body);
    }
    is_changed.then_some(module)
}

struct Rewrite<'a> {
    pointees: &'a Pointees,
    globals: &'a mut Arena<GlobalVariable>,
    locals: &'a mut Arena<LocalVariable>,
    expressions: &'a mut Arena<Expression>,
    is_changed: &'a mut bool,
}

impl Rewrite<'_> {
    fn block(&mut self, block: &mut Block) {
        for (mut statement, span) in std::mem::take(block).span_into_iter() {
            let mut copies = Vec::new();
            match &mut statement {
                Statement::Block(inner) => self.block(inner),
                Statement::If {
                    accept: first,
                    reject: second,
                    ..
                }
                | Statement::Loop {
                    body: first,
                    continuing: second,
                    ..
                } => {
                    self.block(first);
                    self.block(second);
                }
                Statement::Switch { cases, .. } => {
                    cases.iter_mut().for_each(|it| self.block(&mut it.body))
                }
                Statement::Call {
                    function,
                    arguments,
                    ..
                } => {
                    for (argument, &pointee) in
                        arguments.iter_mut().zip(&self.pointees[function.index()])
                    {
                        let is_part = matches!(
                            self.expressions[*argument],
                            Expression::Access { .. } | Expression::AccessIndex { .. }
                        );
                        if let Some(whole) = pointee
                            .filter(|_| is_part)
                            .and_then(|it| self.variable(it, span))
                        {
                            self.copy(*argument, whole, block, span);
                            copies.push((whole, std::mem::replace(argument, whole)));
                        }
                    }
                }
                _ => {}
            }
            block.push(statement, span);
            for (whole, part) in copies {
                self.copy(whole, part, block, span);
            }
        }
    }

    fn variable(
        &mut self,
        (ty, space): (Handle<Type>, AddressSpace),
        span: Span,
    ) -> Option<Handle<Expression>> {
        let (name, init) = (None, None);
        let pointer = match space {
            AddressSpace::Function => Expression::LocalVariable(
                self.locals.append(LocalVariable { name, ty, init }, span),
            ),
            AddressSpace::Private => {
                let variable = GlobalVariable {
                    name,
                    space,
                    binding: None,
                    ty,
                    init,
                    memory_decorations: naga::MemoryDecorations::empty(),
                };
                Expression::GlobalVariable(self.globals.append(variable, span))
            }
            _ => return None,
        };
        *self.is_changed = true;
        Some(self.expressions.append(pointer, span))
    }

    fn copy(
        &mut self,
        from: Handle<Expression>,
        pointer: Handle<Expression>,
        block: &mut Block,
        span: Span,
    ) {
        let value = self
            .expressions
            .append(Expression::Load { pointer: from }, span);
        block.push(Statement::Emit(Range::new_from_bounds(value, value)), span);
        block.push(Statement::Store { pointer, value }, span);
    }
}
