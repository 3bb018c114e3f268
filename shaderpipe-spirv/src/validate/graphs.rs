//! ARM's graphs, which follow a module's functions and compute on whole tensors.

use std::collections::{BTreeSet, HashSet};

use spirv::{Capability, Op, StorageClass as Class};

use super::checker::{Checker, home};
use super::fault::{Check, NOWHERE};
use super::sections::Section;
use super::types::{Type, Want, kind};
use crate::binary;
use crate::module::{Id, Inst};

/// The parts of a graph's definition, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Outside,
    Inputs,
    Body,
    Outputs,
}

/// The graph that is being defined.
#[derive(Default)]
struct Definition<'a> {
    first: u32,
    /// The types of its inputs, and of its outputs.
    ports: [&'a [Id]; 2],
    /// Each input and output met so far, with its element if it names one.
    met: BTreeSet<(bool, i64, Option<i64>)>,
}

impl<'a> Checker<'a> {
    pub(super) fn graph_type(&self, operands: &[u32]) -> Check {
        let (inputs, ports) = (operands[0] as usize, &operands[1..]);
        ensure!(
            self,
            inputs < ports.len(),
            "a graph with {inputs} inputs needs a type for each, and for at least one output"
        );
        for &port in ports {
            let is_tensor = self.unarrayed(self.ty(port)?).op == Op::TypeTensorARM;
            ensure!(
                self,
                is_tensor,
                "%{port} must be a tensor or an array of tensors"
            );
        }
        Ok(())
    }

    pub(super) fn graphs(&mut self) -> Check {
        let module = self.module;
        if self.has(Capability::GraphARM) && !self.skeleton_only {
            self.graph_constants()?;
            self.at = NOWHERE;
            let entered = module
                .graphs()
                .iter()
                .any(|inst| inst.op == Op::GraphEntryPointARM);
            ensure!(
                self,
                entered || self.has(Capability::Linkage),
                "a module with GraphARM needs a graph entry point, or Linkage"
            );
        }
        let (mut part, mut graph) = (Part::Outside, Definition::default());
        for at in module.graphs_start..module.insts.len() {
            self.at = at;
            part = self.graph_instruction(&module.insts[at], part, &mut graph)?;
        }
        ensure!(
            self,
            part == Part::Outside,
            "the module ends inside a graph"
        );
        Ok(())
    }

    fn graph_constants(&mut self) -> Check {
        let (module, mut numbers) = (self.module, HashSet::new());
        for (at, inst) in module.globals().iter().enumerate() {
            if let (Op::GraphConstantARM, &[number]) = (inst.op, module.operands(inst)) {
                self.at = at;
                ensure!(
                    self,
                    self.ty(inst.ty)?.op == Op::TypeTensorARM,
                    "a graph constant must be a tensor"
                );
                ensure!(
                    self,
                    numbers.insert(number),
                    "another graph constant has the number {number}"
                );
            }
        }
        Ok(())
    }

    /// Gives the part that is reached after `inst`.
    fn graph_instruction(
        &mut self,
        inst: &Inst,
        reached: Part,
        graph: &mut Definition<'a>,
    ) -> Check<Part> {
        let ops = self.module.operands(inst);
        let is_extended = matches!(inst.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR);
        if is_extended && self.imported_set(inst)?.is_non_semantic() {
            return self
                .extended_outside_block(inst, Section::Graphs)
                .map(|()| reached);
        }
        self.op_enabled(inst)?;
        let (follows, next) = match inst.op {
            Op::GraphEntryPointARM => (Part::Outside..=Part::Outside, Part::Outside),
            Op::GraphARM => (Part::Outside..=Part::Outside, Part::Inputs),
            Op::GraphInputARM => (Part::Inputs..=Part::Inputs, Part::Inputs),
            Op::ExtInst | Op::CompositeExtract => (Part::Inputs..=Part::Body, Part::Body),
            Op::GraphSetOutputARM => (Part::Inputs..=Part::Outputs, Part::Outputs),
            Op::GraphEndARM => (Part::Outputs..=Part::Outputs, Part::Outside),
            _ => {
                return Err(
                    self.fault(format_args!("this instruction cannot lie among the graphs"))
                );
            }
        };
        ensure!(
            self,
            follows.contains(&reached),
            "a graph is OpGraphARM, its inputs, its body, at least one output and OpGraphEndARM, in that order"
        );
        let result = if inst.ty == 0 {
            &self.types[0]
        } else {
            self.ty(inst.ty)?
        };
        if next != Part::Outside {
            for at in (is_extended as usize..ops.len()).filter(|&at| inst.ids.has(at)) {
                self.graph_operand(ops[at], graph)?;
            }
        }
        match inst.op {
            Op::GraphEntryPointARM => self.graph_entry_point(ops)?,
            Op::GraphARM => {
                *graph = Definition {
                    first: self.at as u32,
                    ports: self.ports_of(result.id)?,
                    met: BTreeSet::new(),
                }
            }
            Op::GraphInputARM => self.gives_type(result, self.port(graph, false, ops)?)?,
            Op::GraphSetOutputARM => self.has_type(ops[0], self.port(graph, true, &ops[1..])?)?,
            Op::CompositeExtract => self.extract(result, ops)?,
            Op::ExtInst => self.takes_its_operands(inst)?,
            _ => {}
        }
        if inst.id != 0 {
            self.define(inst.id, home::GLOBAL, result.place, 0);
        }
        Ok(next)
    }

    fn graph_operand(&self, id: Id, graph: &Definition) -> Check {
        self.defined_before(id)?;
        let place = self.module.defs[id as usize];
        let in_reach = place > graph.first || (place as usize) < self.module.globals().len();
        ensure!(
            self,
            in_reach,
            "%{id} belongs to a function or to another graph"
        );
        Ok(())
    }

    /// The types of a graph type's inputs, and of its outputs.
    fn ports_of(&self, ty: Id) -> Check<[&'a [Id]; 2]> {
        ensure!(
            self,
            self.ty(ty)?.op == Op::TypeGraphARM,
            "%{ty} must be a graph type"
        );
        let operands = self.operands_of(ty);
        Ok(operands[1..].split_at(operands[0] as usize).into())
    }

    fn graph_entry_point(&self, ops: &[u32]) -> Check {
        let graph = self.defined_anywhere(ops[0])?;
        ensure!(
            self,
            graph.op == Op::GraphARM,
            "%{} is not a graph",
            graph.id
        );
        let (ports, interface) = (
            self.ports_of(graph.ty)?.concat(),
            &ops[1 + binary::string_words(&ops[1..])..],
        );
        let (count, listed) = (ports.len(), interface.len());
        ensure!(
            self,
            count == listed,
            "the graph has {count} inputs and outputs, but the interface lists {listed}"
        );
        for (&id, port) in interface.iter().zip(ports) {
            let pointer = self.variable_in(id, &[Class::UniformConstant])?;
            ensure!(
                self,
                self.element(pointer).id == port,
                "%{id} must hold the graph's %{port}"
            );
        }
        Ok(())
    }

    /// The type of the input or output, or of its element, that `indices` select.
    fn port(&self, graph: &mut Definition, is_output: bool, indices: &[Id]) -> Check<&'a Type> {
        for &id in indices {
            self.is(id, Want::INT32)?;
            vulkan!(
                self,
                self.is_constant(id),
                "the index %{id} must be a constant"
            );
        }
        let Some(index) = self.integer(indices[0]) else {
            // Specialization decides, so whatever the instruction has will do.
            let inst = &self.module.insts[self.at];
            return Ok(if is_output {
                self.of(self.module.operands(inst)[0])
            } else {
                self.ty(inst.ty)?
            });
        };
        let (name, ports) = (
            ["input", "output"][is_output as usize],
            graph.ports[is_output as usize],
        );
        ensure!(
            self,
            (index as u64) < ports.len() as u64,
            "the graph has no {name} {index}"
        );
        let (whole, element) = (
            self.ty(ports[index as usize])?,
            indices.get(1).map(|&id| self.integer(id)),
        );
        if element != Some(None) {
            let repeats = graph.met.contains(&(is_output, index, None))
                || !graph.met.insert((is_output, index, element.flatten()));
            ensure!(self, !repeats, "the graph has {name} {index} twice");
        }
        let Some(element) = element else {
            return Ok(whole);
        };
        let in_range =
            whole.count == 0 || element.is_none_or(|at| (at as u64) < whole.count as u64);
        ensure!(
            self,
            whole.is(kind::ARRAYS) && in_range,
            "{name} {index} has no such element"
        );
        Ok(self.element(whole))
    }
}
