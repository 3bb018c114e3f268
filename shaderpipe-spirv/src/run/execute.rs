//! One run, from the choice of entry point to the results.

use spirv::{ExecutionModel as Model, Op};

use super::bind::bind;
use super::host::{Grid, Job};
use super::layout::{self, Layouts};
use super::results::Message;
use super::schedule::{self, Harvest};
use super::{Results, Shader, Value, bad_input, outputs, stage, unknown};
use crate::error::{Error, ErrorKind, Result};
use crate::interp::check::Describer;
use crate::interp::launch::has_workgroups;
use crate::interp::registers::Slot;
use crate::interp::{
    Halt, Launch, Lines, Names, Program, Purpose, Resources, Settings, Survey, lower_for,
};
use crate::module::{EntryPoint, Id, Module};

/// The most pixels of a screen along each side.
const MAX_SIDE: u32 = 8192;
/// How many of the last printed and traced lines an error quotes.
const QUOTED_LINES: usize = 20;

#[derive(Clone, Copy)]
pub(super) enum Action<'a> {
    Dispatch([u32; 3]),
    /// A dispatch that has at least these invocations.
    Cover([u32; 3]),
    Draw([u32; 2]),
    Shade,
    Call(&'a str, &'a [Value]),
}

/// What is to be run, lowered.
pub(super) struct Target<'a> {
    pub survey: &'a Survey<'a>,
    pub program: &'a Program,
    pub resources: &'a Resources,
    pub names: &'a Names<'a>,
    pub lines: &'a Lines,
    /// For each id, whether the code refers to it.
    pub used: &'a [bool],
}

impl Target<'_> {
    pub fn layouts(&self) -> Layouts<'_> {
        Layouts {
            types: &self.program.types,
            names: self.names,
        }
    }

    pub fn describer<'a>(&'a self, who: &'a dyn Fn(u32, Option<u32>) -> String) -> Describer<'a> {
        Describer {
            survey: self.survey,
            program: self.program,
            names: self.names,
            lines: self.lines,
            who,
        }
    }
}

pub(super) fn execute(shader: &Shader, action: Action) -> Result<Results> {
    let Action::Call(name, arguments) = action else {
        return run(shader, &entry_point(shader, action)?, action);
    };
    // Of several overloads, the one that the arguments fit.
    let (mut fitting, mut refusal) = (Vec::new(), None);
    for entry in functions(shader, name)? {
        let survey = Survey::new(&shader.module);
        match lowered(shader, &survey, &entry, Action::Call(name, arguments)) {
            Ok(_) => fitting.push(entry),
            Err(error) => refusal = refusal.or(Some(error)),
        }
    }
    match (&fitting[..], refusal) {
        ([entry], _) => run(shader, entry, action),
        ([], Some(refusal)) => Err(refusal),
        _ => {
            let names: Vec<_> = fitting
                .iter()
                .map(|entry| format!("`{}`", entry.name))
                .collect();
            Err(bad_input(format!(
                "the arguments fit several functions; call one of {}",
                names.join(", ")
            )))
        }
    }
}

fn entry_point<'a>(shader: &'a Shader, action: Action) -> Result<EntryPoint<'a>> {
    let mut entries: Vec<_> = shader.module.entry_points().collect();
    if let Some(name) = &shader.entry_point {
        if !entries.iter().any(|entry| entry.name == *name) {
            return Err(unknown(
                "entry point",
                name,
                entries.iter().map(|entry| entry.name.as_str()),
            ));
        }
        entries.retain(|entry| entry.name == *name);
    }
    let listed = |entries: &[EntryPoint]| {
        let shown = entries
            .iter()
            .map(|it| format!("`{}` ({:?})", it.name.escape_debug(), it.model));
        shown.collect::<Vec<_>>().join(", ")
    };
    let all = listed(&entries);
    let (wanted, fits): (_, fn(Model) -> bool) = match action {
        Action::Draw(_) => ("a fragment shader to draw", |model| {
            model == Model::Fragment
        }),
        Action::Shade => ("a stage without workgroups to shade", |model| {
            !has_workgroups(model)
        }),
        _ => ("a compute, task or mesh shader to dispatch", |model| {
            has_workgroups(model) && model != Model::Kernel
        }),
    };
    entries.retain(|entry| fits(entry.model));
    match entries.len() {
        1 => Ok(entries.remove(0)),
        0 if all.is_empty() => Err(bad_input("the module has no entry point")),
        0 => Err(bad_input(format!("expected {wanted}, and found {all}"))),
        _ => Err(bad_input(format!(
            "choose an entry point: {}",
            listed(&entries)
        ))),
    }
}

/// The functions of this name, each as an entry point in the stage that calls it.
fn functions<'a>(shader: &'a Shader, wanted: &str) -> Result<Vec<EntryPoint<'a>>> {
    let (module, info) = (&*shader.module, shader.module.info());
    // glslang appends the parameters' types.
    let plain = |name: &str| name.split('(').next().unwrap_or(name).to_owned();
    let named = module.functions.iter().enumerate();
    let named: Vec<_> = named
        .filter_map(|(at, it)| Some((at, info.name(it.id)?)))
        .collect();
    let mut found = Vec::new();
    for (at, name) in named
        .iter()
        .filter(|it| it.1 == wanted || plain(&it.1) == wanted)
    {
        let caller = module.entry_points().find(|entry| {
            shader
                .entry_point
                .as_ref()
                .is_none_or(|name| *name == entry.name)
                && info
                    .function(entry.function)
                    .is_some_and(|root| info.reachable_functions(root).contains(at))
        });
        found.push(EntryPoint {
            model: caller.as_ref().map_or(Model::Fragment, |entry| entry.model),
            function: module.functions[*at].id,
            name: name.clone(),
            interface: caller.map_or(&[], |entry| entry.interface),
        });
    }
    if found.is_empty() {
        let names: Vec<_> = named
            .iter()
            .map(|it| plain(&it.1).escape_debug().to_string())
            .collect();
        let error = unknown("function", wanted, names.iter().map(String::as_str));
        let advice =
            "a module keeps its functions under `preset = \"none\"`, without `strip-debug`";
        return Err(bad_input(format!("{}\n{advice}", error.message())));
    }
    Ok(found)
}

fn lowered(
    shader: &Shader,
    survey: &Survey,
    entry: &EntryPoint,
    action: Action,
) -> Result<(Program, Resources)> {
    let purpose = Purpose {
        is_call: matches!(action, Action::Call(..)),
        is_hot: true,
        is_traced: shader.traced.is_some(),
    };
    let settings = Settings {
        spec_constants: spec_constants(shader, survey)?,
        ..Settings::default()
    };
    let mut resources = Resources::default();
    let program = lower_for(survey, entry, &settings, purpose, &mut resources);
    let mut program = program.map_err(|halt| halted(&halt, shader))?;
    if let Action::Call(name, arguments) = action {
        let (wanted, given) = (program.parameters.len(), arguments.len());
        if wanted != given {
            return Err(bad_input(format!(
                "`{name}` takes {wanted} arguments, and has {given}"
            )));
        }
        let (names, mut values) = (Names::new(survey.module, &program, &resources), Vec::new());
        let layouts = Layouts {
            types: &program.types,
            names: &names,
        };
        for (at, (&(id, storage), argument)) in program.parameters.iter().zip(arguments).enumerate()
        {
            let mut path = names.id(id).unwrap_or_else(|| format!("argument {at}"));
            layouts.in_slots(storage.ty)?.write(
                argument,
                0,
                &mut path,
                &mut |at, _, bits, _| {
                    values.extend(bits.map(|bits| (storage.slot as usize + at as usize, bits)));
                    Ok(())
                },
            )?;
        }
        for (slot, bits) in values {
            program.slots[slot] = Slot::constant(bits);
        }
        program.local_size = [1; 3];
    }
    Ok((program, resources))
}

fn spec_constants(shader: &Shader, survey: &Survey) -> Result<Vec<(u32, u64)>> {
    let mut chosen = std::collections::BTreeMap::new();
    let names: Vec<[String; 2]> = (survey.spec_constants.iter())
        .map(|it| {
            [
                survey.info.name(it.id).unwrap_or_default(),
                it.spec_id.to_string(),
            ]
        })
        .collect();
    for (key, value) in &shader.spec_constants {
        let Some(at) = names
            .iter()
            .position(|names| !key.is_empty() && names.contains(key))
        else {
            let best = names
                .iter()
                .map(|[name, id]| if name.is_empty() { id } else { name });
            return Err(unknown(
                "specialization constant",
                key,
                best.map(String::as_str),
            ));
        };
        let constant = &survey.spec_constants[at];
        chosen.insert(constant.spec_id, layout::bits(constant.num, value, key)?);
    }
    Ok(chosen.into_iter().collect())
}

/// For each id, whether `function` or one that it calls refers to it.
fn used_ids(module: &Module, function: Id) -> Vec<bool> {
    let (info, mut used) = (module.info(), vec![false; module.bound() as usize]);
    for at in info
        .function(function)
        .map_or(Vec::new(), |root| info.reachable_functions(root))
    {
        let function = &module.functions[at];
        for inst in &module.insts[function.first as usize..function.last as usize] {
            let operands = module.operands(inst);
            let set = (inst.op == Op::ExtInst)
                .then(|| module.ext_set(operands[0]))
                .flatten();
            if !set.is_some_and(|set| set.is_debug_info()) {
                let ids = operands
                    .iter()
                    .enumerate()
                    .filter(|(at, _)| inst.ids.has(*at));
                ids.for_each(|(_, &id)| used[id as usize] = true);
            }
        }
    }
    used
}

fn halted(halt: &Halt, shader: &Shader) -> Error {
    let (kind, message) = match halt {
        Halt::Unsupported(what) => (ErrorKind::Unknown, format!("cannot run {what}")),
        Halt::OutOfSteps => (
            ErrorKind::Limit,
            format!(
                "the shader has not ended after {} steps; if its loop is not endless, allow more",
                shader.steps
            ),
        ),
        Halt::Limit(_) => (ErrorKind::Limit, format!("the shader {halt}")),
        Halt::Undefined(_) | Halt::Invalid => (ErrorKind::Run, format!("the shader {halt}")),
    };
    Error::new(kind, message)
}

fn grid(action: Action, program: &Program) -> Result<Grid> {
    let grid = match action {
        Action::Dispatch(counts) => Grid::Workgroups(counts),
        Action::Cover(size) => Grid::Workgroups(
            [0, 1, 2].map(|axis| size[axis].div_ceil(program.local_size[axis].max(1))),
        ),
        Action::Draw(size) if size.iter().all(|side| (1..=MAX_SIDE).contains(side)) => {
            Grid::Screen(size)
        }
        Action::Draw([width, height]) => {
            let message =
                format!("cannot draw {width}x{height}: each side must be from 1 to {MAX_SIDE}");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Action::Shade | Action::Call(..) => Grid::Single,
    };
    if grid.count() > super::memory::MAX_GROUPS {
        let message = format!(
            "a dispatch has at most {} workgroups",
            super::memory::MAX_GROUPS
        );
        return Err(Error::new(ErrorKind::Limit, message));
    }
    Ok(grid)
}

fn run(shader: &Shader, entry: &EntryPoint, action: Action) -> Result<Results> {
    if !shader.subgroup_size.is_power_of_two() || shader.subgroup_size > 64 {
        let message = "the subgroup size must be a power of two, at most 64";
        return Err(Error::new(ErrorKind::Settings, message));
    }
    let (module, survey) = (&*shader.module, Survey::new(&shader.module));
    let (program, resources) = lowered(shader, &survey, entry, action)?;
    let target = Target {
        survey: &survey,
        program: &program,
        resources: &resources,
        names: &Names::new(module, &program, &resources),
        lines: &Lines::new(module).under(&shader.source_folder),
        used: &used_ids(module, entry.function),
    };
    let grid = grid(action, &program)?;
    let (bound, sources) = match (
        bind(shader, &target),
        stage::sources(shader, &target, matches!(grid, Grid::Screen(_))),
    ) {
        (Err(first), Err(second)) => {
            return Err(bad_input(format!(
                "{}\n{}",
                first.message(),
                second.message()
            )));
        }
        (bound, sources) => (bound?, sources?),
    };
    Launch::whole(&program, survey.interactions, shader.subgroup_size, [1; 3])
        .map_err(|halt| halted(&halt, shader))?;
    let job = Job {
        shader,
        target: &target,
        grid,
        bound: &bound,
        sources: &sources,
        traced: shader
            .traced
            .map(|id| grid.find(id, program.local_size))
            .transpose()?,
    };
    let mut harvest = schedule::run(&job)?;
    let who = |group, invocation| job.who(group, invocation);
    let findings = target.describer(&who).all(&harvest.faults);
    let denied: Vec<String> = findings
        .iter()
        .filter(|it| harvest.halt.is_some() || !shader.allowed.contains(&it.kind))
        .map(|it| it.to_string())
        .collect();
    if harvest.halt.is_some() || !denied.is_empty() {
        return Err(failure(&job, &harvest, denied));
    }
    let outputs = outputs::collect(&target, &harvest.records, grid)?;
    let memories = std::mem::take(&mut harvest.memories);
    Ok(Results::new(
        shader, bound, memories, outputs, findings, harvest,
    ))
}

/// Says why a run failed, with what led up to that.
fn failure(job: &Job, harvest: &Harvest, mut lines: Vec<String>) -> Error {
    let mut kind = ErrorKind::Run;
    if let Some((group, step, halt)) = &harvest.halt {
        let (error, who) = (halted(halt, job.shader), |group, invocation| {
            job.who(group, invocation)
        });
        let location = job.target.describer(&who).location(*step);
        let location = location
            .map(|location| format!("{location}: "))
            .unwrap_or_default();
        let group = match job.grid.count() {
            1 => String::new(),
            _ => format!("in {}, ", job.who(*group, None)),
        };
        lines.insert(0, format!("{location}{group}{}", error.message()));
        kind = error.kind();
    }
    for (what, messages) in [("printed", &harvest.printed), ("traced", &harvest.trace)] {
        let last: &[(u32, Message)] = &messages[messages.len().saturating_sub(QUOTED_LINES)..];
        lines.extend(last.first().map(|_| format!("last {what}:")));
        lines.extend(last.iter().map(|(_, message)| format!("  {message}")));
    }
    Error::new(kind, lines.join("\n"))
}
