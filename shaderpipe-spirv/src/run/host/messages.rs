//! Debug printf, and the trace of one invocation.

use std::cell::RefCell;

use spirv::Op;

use super::Worker;
use crate::interp::Halt;
use crate::interp::code::{Outcome, Special, Val};
use crate::interp::exec::Run;
use crate::interp::registers::each_lane;
use crate::module::Inst;
use crate::run::results::Message;
use crate::run::{Value, printf};

/// The most lines that a run prints, and that it traces.
pub(in crate::run) const MAX_MESSAGES: usize = 100_000;
/// The most scalars of one value that a trace shows.
const MAX_TRACED_SCALARS: u32 = 256;
const MAX_PATH: usize = 32;

impl<'a> Worker<'a> {
    fn inst(&self, run: &Run) -> Option<&'a Inst> {
        let module = self.job.target.survey.module;
        module
            .insts
            .get(run.program.origins[run.step as usize] as usize)
    }

    fn value(&self, run: &Run, val: Val, lane: usize) -> Value {
        let source = |at: u64, _| run.wave.registers.component(val, at as u32, lane);
        let layout = self.job.target.layouts().in_slots(val.ty);
        layout.map_or(Value::Undefined, |layout| layout.read(0, 0, &source))
    }

    fn say(
        &self,
        run: &Run,
        lane: usize,
        list: &RefCell<Vec<(u32, Message)>>,
        text: impl FnOnce() -> String,
    ) {
        let (group, mut list, target) = (self.group.get(), list.borrow_mut(), self.job.target);
        // One more than the limit shows that some were left out.
        if list.len() <= MAX_MESSAGES {
            let origin = run.program.origins[run.step as usize];
            let message = Message {
                location: target.lines.near(target.survey.module, origin),
                invocation: self
                    .job
                    .grid
                    .id(group, run.invocation(lane), run.program.local_size),
                text: text(),
            };
            list.push((group, message));
        }
    }

    /// The first operand stands for the format.
    pub(super) fn print(&self, run: &mut Run, special: &Special) -> Outcome {
        let module = self.job.target.survey.module;
        let format = self
            .inst(run)
            .and_then(|inst| module.def(*module.operands(inst).get(2)?));
        let format = module.string(
            format
                .filter(|it| it.op == Op::String)
                .ok_or(Halt::Invalid)?,
            0,
        );
        each_lane!(lane in run.wave.registers.active & !run.wave.discarded => {
            self.say(run, lane, &self.printed, || {
                let arguments = special.args[1..].iter().map(|&val| (self.value(run, val, lane), val.num.bits()));
                let text = printf::format(&format, &arguments.collect::<Vec<_>>());
                text.trim_end_matches('\n').to_owned()
            });
        });
        Ok(())
    }

    /// The operands are an id and its value, or a pointer's id, what is stored there, and each index with its id.
    pub(super) fn mark(&self, run: &mut Run, special: &Special) {
        let Some((_, traced)) = self
            .job
            .traced
            .filter(|traced| traced.0 == self.group.get())
        else {
            return;
        };
        let (id, val, who) = (special.arg(0).slot, special.arg(1), |_, _| String::new());
        each_lane!(lane in run.wave.registers.active => {
            if run.invocation(lane) == traced {
                self.say(run, lane, &self.trace, || {
                    let index = |id| {
                        let found = special.args[2..].chunks_exact(2).find(|pair| pair[0].slot == id);
                        found.map(|pair| format!("{:?}", self.value(run, pair[1], lane))).unwrap_or_default()
                    };
                    let target = self.job.target;
                    let name = match self.inst(run).map(|inst| (inst.op, inst.id)) {
                        Some((Op::Store, _)) => target.describer(&who).path(id, MAX_PATH, &index).0,
                        Some((Op::FunctionCall, result)) if result != id => {
                            let name = target.names.id(id).unwrap_or_default();
                            format!("{}(...)", name.split('(').next().unwrap_or_default())
                        }
                        _ => target.names.id(id).unwrap_or_else(|| format!("%{id}")),
                    };
                    match val.count > MAX_TRACED_SCALARS {
                        true => format!("{name} = ({} scalars)", val.count),
                        false => format!("{name} = {:?}", self.value(run, val, lane)),
                    }
                });
            }
        });
    }
}
