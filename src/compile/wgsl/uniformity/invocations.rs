//! What is known to differ within a workgroup, in a module that naga read from SPIR-V. WGSL's own rules also distrust
//! all memory that could be written.

use std::collections::HashMap;

use naga::{
    Binding, BuiltIn, Expression, Function, GlobalVariable, Handle, Literal, Module, Statement,
};

use super::expressions::Value;

pub(super) struct Invocations {
    /// The variables into which naga copies an invocation's ids, and whether each component differs.
    ids: HashMap<Handle<GlobalVariable>, [bool; 3]>,
    /// Whether any workgroup has more than one.
    pub are_several: bool,
}

impl Invocations {
    pub fn of(module: &Module) -> Self {
        let (mut ids, mut are_several) = (HashMap::new(), false);
        for entry in &module.entry_points {
            let (function, axes) = (&entry.function, entry.workgroup_size.map(|size| size > 1));
            if !axes.contains(&true) {
                continue;
            }
            are_several = true;
            for statement in function.body.iter() {
                if let Statement::Store { pointer, value } = *statement
                    && let Expression::GlobalVariable(copy) = function.expressions[pointer]
                    && let Expression::FunctionArgument(index) = function.expressions[value]
                    && let Some(Binding::BuiltIn(built_in)) =
                        function.arguments[index as usize].binding
                {
                    use BuiltIn::*;
                    ids.extend(match built_in {
                        LocalInvocationId | GlobalInvocationId => Some((copy, axes)),
                        LocalInvocationIndex | SubgroupId | SubgroupInvocationId => {
                            Some((copy, [true; 3]))
                        }
                        _ => None,
                    });
                }
            }
        }
        Self { ids, are_several }
    }

    /// Whether `value` differs, if it is an id or a component of one.
    pub fn id_differs(
        &self,
        module: &Module,
        function: &Function,
        mut value: Value,
    ) -> Option<bool> {
        let (mut axis, mut is_loaded) = (None, false);
        loop {
            match function.expressions[value] {
                Expression::Load { pointer } => (value, is_loaded) = (pointer, true),
                Expression::AccessIndex { base, index } => (value, axis) = (base, Some(index)),
                Expression::Access { base, index } => {
                    (value, axis) = (base, constant(module, &function.expressions[index]))
                }
                Expression::GlobalVariable(global) => {
                    let axes = self.ids.get(&global).filter(|_| is_loaded)?;
                    return Some(axis.is_none_or(|it| axes.get(it as usize) == Some(&true)));
                }
                _ => return None,
            }
        }
    }
}

fn constant(module: &Module, expression: &Expression) -> Option<u32> {
    match *expression {
        Expression::Constant(it) => constant(
            module,
            &module.global_expressions[module.constants[it].init],
        ),
        Expression::Literal(Literal::U32(value)) => Some(value),
        Expression::Literal(Literal::I32(value)) => value.try_into().ok(),
        _ => None,
    }
}
