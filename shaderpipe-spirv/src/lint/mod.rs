//! Finds faults in a shader itself. Each finding has a witness, which is a run that shows it, or a static argument.

mod control;
mod dependence;
mod divergence;
mod paths;
mod unwritten;
mod witness;

use crate::compare::{Specializations, covering_cases};
use crate::interp::{Lines, Survey};
use crate::module::Module;
use dependence::Dependence;
use witness::Witnesses;

pub use crate::interp::{Finding, FindingKind, Location};

/// The kinds of finding that are lints. The others depend too much on inputs to be held against a shader.
pub const LINTS: [FindingKind; 7] = [
    FindingKind::Race,
    FindingKind::OutOfBounds,
    FindingKind::Uninitialized,
    FindingKind::DivergentBarrier,
    FindingKind::DivergentDerivative,
    FindingKind::DivergentIndex,
    FindingKind::UnwrittenOutput,
];

/// The faults of each entry point of a valid module, by line.
pub fn lint(module: &Module) -> Vec<Finding> {
    let (survey, lines, mut findings) = (
        Survey::new(module),
        Lines::new(module),
        Vec::<Finding>::new(),
    );
    let is_unspecialized = !Specializations::new([&survey; 2]).usual().is_empty();
    let cases = covering_cases(module);
    for (entry, cases) in module.entry_points().zip(cases) {
        let Some(root) = module.info().function(entry.function) else {
            continue;
        };
        let dependence = Dependence::of(module, root, entry.model, is_unspecialized);
        let witnesses = Witnesses::find(&survey, &entry, &cases, &dependence, &lines);
        let mut found = divergence::findings(module, &entry, &dependence, &witnesses, &lines);
        found.extend(unwritten::findings(
            module,
            &entry,
            &dependence,
            &witnesses,
            &lines,
        ));
        for new in found.into_iter().chain(witnesses.findings) {
            let repeats = |old: &Finding| {
                let (here, there) = ((&new.location, &new.related), (&old.location, &old.related));
                let is_placed = new.location.is_some() && new.kind != FindingKind::UnwrittenOutput;
                old.kind == new.kind
                    && (old.message == new.message && here == there
                        || is_placed && (here.0 == there.0 || (here.1, here.0) == there))
            };
            if !findings.iter().any(repeats) {
                findings.push(new);
            }
        }
    }
    findings.sort_by_key(|finding| {
        finding
            .location
            .as_ref()
            .map(|at| (at.file.clone(), at.line))
    });
    findings
}

/// What a variable is called in the source.
fn name_of(module: &Module, variable: u32) -> String {
    use spirv::{BuiltIn, Decoration};
    let info = module.info();
    let decoration = |decoration| info.decoration(variable, decoration);
    match (
        info.name(variable).filter(|name| !name.is_empty()),
        decoration(Decoration::BuiltIn).and_then(BuiltIn::from_u32),
    ) {
        (Some(name), _) => format!("`{}`", name.replace(char::is_control, "?")),
        (None, Some(built_in)) => format!("the built-in {built_in:?}"),
        _ => match (
            decoration(Decoration::Location),
            decoration(Decoration::Binding),
        ) {
            (Some(location), _) => format!("location {location}"),
            (_, Some(binding)) => format!(
                "set {}, binding {binding}",
                decoration(Decoration::DescriptorSet).unwrap_or(0)
            ),
            _ => match module.def(variable) {
                Some(inst) if inst.op != spirv::Op::Variable => {
                    format!("the result of Op{}", inst.info().name)
                }
                _ => "the block of built-ins".into(),
            },
        },
    }
}
