//! Lets a barrier depend on the workgroup's id.
//!
//! naga's entry point copies its inputs to private variables and then calls the shader's own function. WGSL takes every
//! private variable to differ between invocations. So that function gets parameters that hide those two.

use naga::{Binding, BuiltIn, Expression, Module, Statement};

use crate::compile::wgsl::outline::{Outline, Role};
use crate::compile::wgsl::text;

/// `module` is parsed from `written`.
pub(super) fn pass_as_parameters(written: &str, module: &Module) -> String {
    let (outline, mut edits) = (Outline::of(written), Vec::new());
    for entry in &module.entry_points {
        let (function, mut names, mut callee) = (&entry.function, Vec::new(), None);
        for statement in function.body.iter() {
            match *statement {
                Statement::Call { function, .. } => {
                    callee = module.functions[function].name.as_deref()
                }
                Statement::Store { pointer, value } => {
                    if let (&Expression::GlobalVariable(copy), &Expression::FunctionArgument(index)) =
                        (&function.expressions[pointer], &function.expressions[value])
                        && let input = &function.arguments[index as usize]
                        && let Some(Binding::BuiltIn(BuiltIn::WorkGroupId | BuiltIn::NumWorkGroups)) =
                            input.binding
                    {
                        names.extend(
                            module.global_variables[copy]
                                .name
                                .as_deref()
                                .zip(input.name.as_deref()),
                        );
                    }
                }
                _ => {}
            }
        }
        let callee = outline
            .items
            .iter()
            .position(|item| Some(item.name) == callee);
        let mentions = (0..outline.roles.len())
            .filter(|&at| Some(outline.roles[at]) == callee.map(Role::Global));
        // Its declaration, and this call.
        if let [declared, called] = Vec::from_iter(mentions)[..] {
            let inside =
                |name: usize| outline.tokens[name + 1].end()..outline.tokens[name + 1].end();
            for (copy, input) in names {
                edits.push((inside(declared), format!("{copy}: vec3<u32>, ")));
                edits.push((inside(called), format!("{input}, ")));
            }
        }
    }
    edits.sort_by_key(|edit| edit.0.start);
    text::replace(written, edits)
}
