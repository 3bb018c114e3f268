//! Amends the module that naga has read, where no SPIR-V would have led it to the right one.

use naga::{
    BinaryOperator, Binding, Expression, Interpolation, Module, Sampling, ShaderStage, TypeInner,
};
use spirv::{Decoration, ExecutionModel};

use crate::reflect::{Reflection, StageVariable};

/// WGSL's `||` and `&&` branch, and take no vectors. Its `|` and `&` do what SPIR-V's operators do.
pub(super) fn avoid_short_circuits(module: &mut Module) {
    let helpers = module.functions.iter_mut().map(|it| it.1);
    for function in helpers.chain(module.entry_points.iter_mut().map(|it| &mut it.function)) {
        for (_, expression) in function.expressions.iter_mut() {
            if let Expression::Binary { op, .. } = expression {
                *op = match *op {
                    BinaryOperator::LogicalOr => BinaryOperator::InclusiveOr,
                    BinaryOperator::LogicalAnd => BinaryOperator::And,
                    other => other,
                };
            }
        }
    }
}

/// naga forgets `centroid` and `sample` unless they are `noperspective` too. `reflection` is of what it read.
pub(super) fn restore_sampling(module: &mut Module, reflection: &Reflection) {
    for entry in &mut module.entry_points {
        let model = match entry.stage {
            ShaderStage::Vertex => ExecutionModel::Vertex,
            _ => ExecutionModel::Fragment,
        };
        let mut entries = reflection.entry_points.iter();
        let Some(own) = entries.find(|it| it.name == entry.name && it.model == model) else {
            continue;
        };
        for argument in &mut entry.function.arguments {
            set(&mut argument.binding, &own.inputs);
        }
        // A vertex shader's outputs are a struct, as the position is among them.
        let Some(result) = &entry.function.result else {
            continue;
        };
        let mut ty = module.types[result.ty].clone();
        if let TypeInner::Struct { members, .. } = &mut ty.inner {
            members
                .iter_mut()
                .for_each(|it| set(&mut it.binding, &own.outputs));
        }
        if module.types.get(&ty).is_none() {
            module.types.replace(result.ty, ty);
        }
    }
}

fn set(binding: &mut Option<Binding>, variables: &[StageVariable]) {
    let Some(Binding::Location {
        location,
        interpolation: Some(Interpolation::Perspective),
        sampling,
        ..
    }) = binding
    else {
        return;
    };
    let own = variables.iter().filter(|it| it.location == *location);
    for qualifier in own.flat_map(|it| &it.qualifiers) {
        match qualifier.0 {
            Decoration::Centroid => *sampling = Some(Sampling::Centroid),
            Decoration::Sample => *sampling = Some(Sampling::Sample),
            _ => {}
        }
    }
}
