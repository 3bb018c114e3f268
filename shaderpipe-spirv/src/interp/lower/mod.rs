//! Lowers an entry point to register code.
//!
//! SPIR-V has no recursion, so every value and local variable gets slots of its own, once. Lowering checks the size
//! of each operand, so that the code stays inside its slots whatever the module holds. An instruction that cannot be
//! lowered becomes a step that halts, and matters only if it is reached.

mod bits;
mod builtins;
mod entry;
mod flow;
mod globals;
mod linear;
mod pointers;
mod transient;
mod values;

use spirv::Op;

use super::code::{Halt, Map, Outcome, Program, Step, Val};
use super::number::Num;
use super::registers::{Registers, Slot};
use super::resources::Resources;
use super::row_forms::{RowFn, row_fn, row_form};
use super::scalar::{IDENTITY, Nums, ScalarFn, componentwise};
use super::survey::Survey;
use super::types::{MatrixLayout, Shape, Type, Types};
use crate::module::{EntryPoint, Id, Module};

/// The most scalars that an invocation may have, that a workgroup may share, and that loads and stores may list.
const MAX_SLOTS: u32 = 1 << 22;
/// How far to follow declarations in search of the one that is unsupported.
const MAX_BLAME_DEPTH: usize = 16;

/// What a program is lowered for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Settings {
    /// Spec constant ids with their bits, sorted. The others keep their defaults.
    pub spec_constants: Vec<(u32, u64)>,
    /// Makes each infinite or NaN result undefined.
    pub finite: bool,
}

/// What a program does besides running an entry point.
#[derive(Clone, Copy, Default)]
pub(crate) struct Purpose {
    /// Its entry is any function. `Program::parameters` takes the arguments, and the result is an output.
    pub is_call: bool,
    /// It tells its host each value that has a name.
    pub is_traced: bool,
    /// It will run for long enough to repay a pass that speeds it up.
    pub is_hot: bool,
}

pub(crate) fn lower(
    survey: &Survey,
    entry: &EntryPoint,
    settings: &Settings,
    resources: &mut Resources,
) -> Outcome<Program> {
    lower_for(survey, entry, settings, Purpose::default(), resources)
}

pub(crate) fn lower_for(
    survey: &Survey,
    entry: &EntryPoint,
    settings: &Settings,
    purpose: Purpose,
    resources: &mut Resources,
) -> Outcome<Program> {
    let module = survey.module;
    let program = Program {
        model: entry.model,
        local_size: [1; 3],
        instances: 1,
        may_output: false,
        has_fences: false,
        runnable: Vec::new(),
        types: Types::new(module.bound()),
        steps: Vec::with_capacity(module.insts.len()),
        origins: Vec::with_capacity(module.insts.len()),
        starts: vec![0; module.blocks.len()],
        prologue: 0,
        slots: Vec::new(),
        shared_cells: 0,
        shared_initializers: Vec::new(),
        fields: Vec::new(),
        cases: Vec::new(),
        specials: Vec::new(),
        halts: Vec::new(),
        parameters: Vec::new(),
        inputs: Vec::new(),
        outputs: Vec::new(),
        resources: Vec::new(),
    };
    let mut lowering = Lowering {
        module,
        survey,
        settings,
        purpose,
        traces_all: purpose.is_traced && entry::has_no_named_values(module),
        resources,
        program,
        constants: Registers::default(),
        evaluating: false,
        values: vec![Known::default(); module.bound() as usize],
        flow: flow::Flow::new(module),
        payloads: Vec::new(),
        variables: Vec::new(),
        used: Vec::new(),
    };
    lowering.constants.reset(&[Slot::constant(0)], 1);
    // The first step is where a branch to a block that was never lowered goes.
    lowering.halt(Halt::Invalid);
    lowering.program.prologue = lowering.new_block();
    lowering.globals(entry)?;
    lowering.functions(entry.function)?;
    let mut program = Program {
        slots: lowering.constants.slots,
        ..lowering.program
    };
    if purpose.is_hot {
        transient::mark(&mut program, &lowering.variables);
    }
    Ok(program)
}

/// What an id has been lowered to.
#[derive(Clone, Copy, Default)]
struct Known {
    /// Its type is zero until the id has a value.
    val: Val,
    /// For a pointer into a buffer.
    layout: MatrixLayout,
}

struct Lowering<'a> {
    module: &'a Module,
    survey: &'a Survey<'a>,
    settings: &'a Settings,
    purpose: Purpose,
    /// Whether a trace has every result, for lack of names.
    traces_all: bool,
    resources: &'a mut Resources,
    program: Program,
    /// The slots as a run finds them.
    constants: Registers,
    /// Whether steps run at once on `constants`, instead of joining the program.
    evaluating: bool,
    values: Vec<Known>,
    flow: flow::Flow,
    /// The slots that pointers reach.
    variables: Vec<Val>,
    /// For each id, whether an instruction reads it. Empty until that is asked.
    used: Vec<bool>,
    /// Each outgoing payload's storage class and location, and the pointer to it.
    payloads: Vec<(spirv::StorageClass, u32, Id)>,
}

/// The constant in the first slot, which is zero in every kind.
const ZERO: Val = Val {
    slot: 0,
    count: 1,
    num: Num::U32,
    ty: 0,
};

impl Lowering<'_> {
    #[inline(always)]
    fn emit(&mut self, step: Step) {
        if self.evaluating {
            self.constants.compute(&step);
        } else {
            self.program.steps.push(step);
        }
    }

    fn halt(&mut self, halt: Halt) {
        self.program
            .steps
            .push(Step::Halt(self.program.halts.len() as u32));
        self.program.halts.push(halt);
    }

    /// Puts the steps emitted since the last call down to the instruction at `origin`.
    #[inline(always)]
    fn attribute(&mut self, origin: u32) {
        let Program { steps, origins, .. } = &mut self.program;
        while origins.len() < steps.len() {
            origins.push(origin);
        }
    }

    /// Starts a block that the module does not have, at the next step.
    fn new_block(&mut self) -> u32 {
        self.program.starts.push(self.program.steps.len() as u32);
        self.program.starts.len() as u32 - 1
    }

    /// New slots, which start undefined.
    #[inline]
    fn fresh(&mut self, num: Num, count: u32) -> Outcome<Val> {
        let slot = self.constants.slots.len() as u32;
        if count > MAX_SLOTS.saturating_sub(slot) {
            return Err(Halt::Limit("an invocation's variables and values"));
        }
        match count {
            1 => self.constants.slots.push(Slot::UNDEFINED),
            _ => self
                .constants
                .slots
                .resize((slot + count) as usize, Slot::UNDEFINED),
        }
        Ok(Val {
            slot,
            count,
            num,
            ty: 0,
        })
    }

    /// New slots for a value of type `ty`.
    fn allocate(&mut self, ty: Id) -> Outcome<Val> {
        let Type { num, slots, .. } = self.ty(ty)?;
        Ok(Val {
            ty,
            ..self.fresh(num, slots)?
        })
    }

    fn constant(&mut self, num: Num, bits: u64) -> Val {
        self.constants.slots.push(Slot::constant(bits));
        Val {
            slot: self.constants.slots.len() as u32 - 1,
            count: 1,
            num,
            ty: 0,
        }
    }

    fn number(&mut self, num: Num, value: f64) -> Val {
        self.constant(num, num.encode(value))
    }

    /// The bits of a scalar, if they are known before the run.
    #[inline(always)]
    fn known(&self, val: Val) -> Option<u64> {
        if val.count == 1 {
            self.constants.uniform(val.slot)
        } else {
            None
        }
    }

    #[inline(always)]
    fn ty(&self, id: Id) -> Outcome<Type> {
        let ty = *self.program.types.get(id);
        if matches!(ty.shape, Shape::Unknown) {
            Err(self.lack(id))
        } else {
            Ok(ty)
        }
    }

    #[inline(always)]
    fn value(&self, id: Id) -> Outcome<Val> {
        let values: &[Known] = &self.values;
        if id as usize >= values.len() || values[id as usize].val.ty == 0 {
            return Err(self.lack(id));
        }
        Ok(values[id as usize].val)
    }

    /// The operand at `index`, which must be there.
    #[inline(always)]
    fn operand(&self, operands: &[Id], index: usize) -> Outcome<Val> {
        if index < operands.len() {
            self.value(operands[index])
        } else {
            Err(Halt::Invalid)
        }
    }

    /// Why `id` has no value or is no type: the first declaration under it that was left out.
    #[cold]
    fn lack(&self, id: Id) -> Halt {
        let is_missing = |id: Id| {
            self.module.def(id).is_some()
                && self.values[id as usize].val.ty == 0
                && self.program.types.get(id).shape == Shape::Unknown
        };
        let Some(mut inst) = self.module.def(id) else {
            return Halt::Invalid;
        };
        for _ in 0..MAX_BLAME_DEPTH {
            let operands = self.module.operands(inst).iter().enumerate();
            let mut used = operands
                .filter(|(at, _)| inst.ids.has(*at))
                .map(|(_, &id)| id)
                .chain([inst.ty]);
            match used
                .find(|&id| is_missing(id))
                .and_then(|id| self.module.def(id))
            {
                Some(under)
                    if under.start < inst.start && !matches!(under.op, Op::ExtInstImport) =>
                {
                    inst = under
                }
                _ => break,
            }
        }
        Halt::unsupported(format_args!("Op{}", inst.info().name))
    }

    /// Makes `val` the value of `id`, which has type `ty`.
    #[inline]
    fn define(&mut self, id: Id, ty: Id, val: Val) -> Outcome {
        let Type { num, slots, .. } = self.ty(ty)?;
        if val.count != slots {
            return Err(Halt::Invalid);
        }
        self.values[id as usize].val = Val { num, ty, ..val };
        Ok(())
    }

    #[inline]
    fn copy(&mut self, to: Val, from: Val) -> Outcome {
        if to.count != from.count {
            return Err(Halt::Invalid);
        }
        self.emit(Step::Copy {
            to: to.slot,
            from: from.slot,
            count: to.count,
        });
        Ok(())
    }

    /// Fills `to` with `function` of each component of `args`. An operand with one scalar serves every component.
    fn map_into(&mut self, to: Val, function: ScalarFn, args: &[Val]) -> Outcome {
        if args.is_empty() || args.len() > 3 {
            return Err(Halt::Invalid);
        }
        let nums = Nums {
            from: args[0].num,
            to: to.num,
        };
        let mut map = Map {
            function,
            row_form: None,
            to: to.slot,
            count: to.count,
            args: [ZERO.slot; 3],
            strides: [0; 3],
            nums,
        };
        let mut index = 0;
        while index < args.len() {
            if args[index].count != to.count && args[index].count != 1 {
                return Err(Halt::Invalid);
            }
            (map.args[index], map.strides[index]) =
                (args[index].slot, (args[index].count > 1) as u8);
            index += 1;
        }
        self.emit(Step::Map(map));
        Ok(())
    }

    /// Gives the step just emitted, which applies the operation of `op`, its row form.
    fn quicken(&mut self, op: Op) {
        if let Some(Step::Map(map)) = self.program.steps.last() {
            self.quicken_with(row_form(op, map.nums.from, map.nums.to));
        }
    }

    /// Like `map`, with the operation of `op`, which must apply to each component.
    fn map_op(&mut self, op: Op, args: &[Val]) -> Outcome<Val> {
        let result = self.map(componentwise(op).ok_or(Halt::Invalid)?, args)?;
        self.quicken(op);
        Ok(result)
    }

    /// Gives the step just emitted a row form that takes 32-bit floats, if it takes those.
    fn quicken_floats(&mut self, row_form: RowFn) {
        if let Some(Step::Map(map)) = self.program.steps.last()
            && map.nums.from == Num::F32
            && map.nums.to.bits() == 32
        {
            self.quicken_with(Some(row_form));
        }
    }

    fn quicken_with(&mut self, row_form: Option<RowFn>) {
        if let (false, Some(Step::Map(map))) = (self.evaluating, self.program.steps.last_mut()) {
            map.row_form = row_form;
        }
    }

    /// Like `map_into`, with a new result of kind `num` that is as long as the longest operand.
    fn map_to(&mut self, num: Num, function: ScalarFn, args: &[Val]) -> Outcome<Val> {
        let mut count = 1;
        for arg in args {
            count = if arg.count > count { arg.count } else { count };
        }
        let result = self.fresh(num, count)?;
        self.map_into(result, function, args)?;
        Ok(result)
    }

    /// Like `map_to`, with the kind of the first operand.
    fn map(&mut self, function: ScalarFn, args: &[Val]) -> Outcome<Val> {
        self.map_to(args[0].num, function, args)
    }

    fn select(&mut self, condition: Val, yes: Val, no: Val) -> Outcome<Val> {
        if yes.count != no.count || (condition.count != 1 && condition.count != yes.count) {
            return Err(Halt::Invalid);
        }
        let result = self.fresh(yes.num, yes.count)?;
        let (to, count, stride) = (result.slot, result.count, (condition.count > 1) as u32);
        self.emit(Step::Select {
            to,
            count,
            condition: condition.slot,
            stride,
            yes: yes.slot,
            no: no.slot,
        });
        Ok(result)
    }

    /// `part` over and over, to fill `count` slots.
    fn repeat(&mut self, part: Val, count: u32) -> Outcome<Val> {
        let result = self.fresh(part.num, count)?;
        if part.count == 1 {
            self.map_into(result, IDENTITY, &[part])?;
            self.quicken_with((part.num.bits() <= 32).then_some(row_fn!(
                IDENTITY,
                Num::U32,
                Num::U32
            )));
            return Ok(result);
        }
        for start in (0..count).step_by(part.count.max(1) as usize) {
            self.copy(result.part(start, part.count)?, part)?;
        }
        Ok(result)
    }

    /// `parts`, one after another. Neighbours move together, and a single run does not move at all.
    fn join(&mut self, parts: &[Val]) -> Outcome<Val> {
        let (mut count, mut runs) = (0u32, 0);
        for at in 0..parts.len() {
            count = count.saturating_add(parts[at].count);
            runs += (at == 0 || parts[at].slot != parts[at - 1].slot + parts[at - 1].count) as u32;
        }
        let first = if parts.is_empty() { ZERO } else { parts[0] };
        if runs <= 1 {
            return Ok(Val {
                count,
                ty: 0,
                ..first
            });
        }
        let result = self.fresh(first.num, count)?;
        let (mut to, mut from, mut count) = (result.slot, first.slot, 0);
        for part in parts {
            if part.slot != from + count {
                self.emit(Step::Copy { to, from, count });
                (to, from, count) = (to + count, part.slot, 0);
            }
            count += part.count;
        }
        self.emit(Step::Copy { to, from, count });
        Ok(result)
    }
}
