//! What can be known of a module before its constants are: who uses each id, and which instructions may fold.

use std::ops::Range;

use spirv::{Decoration, Op};

use crate::analysis::{Graph, NONE};
use crate::error::Result;
use crate::module::{Id, Inst, Module, Section};
use crate::opt::analysis::Cfg;
use crate::opt::ir::{self, Construct, Key, Position, Scalar, Shader, Type, Value, flag};
use crate::opt::passes::PassSet;
use crate::opt::plan::Stage;
use crate::opt::semantics::{Effect, Rewrites};

/// What is known of an id.
#[derive(Clone, Copy, Default)]
pub(super) struct Slot {
    /// How many operands name it. Names and decorations do not count, but for `SpecId`, which keeps its constant.
    pub uses: u32,
    /// Its value, if it is a scalar constant.
    pub bits: Option<u64>,
}

/// How an instruction may fold.
#[derive(Clone, Copy)]
pub(super) enum Rule {
    /// An operation on scalars, whose first operand has the type `from`.
    Compute {
        op: Op,
        from: Scalar,
        to: Scalar,
    },
    Select,
    /// An extraction from a composite of constants. Its part is the word at this offset.
    Part(usize),
    /// An `OpSpecConstantComposite`.
    Composite,
    /// A phi, and whether another value may stand for it.
    Phi {
        can_go: bool,
    },
}

#[derive(Clone)]
pub(super) struct Step {
    /// Its place in `Module::insts`.
    pub inst: usize,
    /// The offsets of its operands, past the opcode that an `OpSpecConstantOp` wraps.
    pub operands: Range<usize>,
    pub rule: Rule,
}

/// A block. Others are named by their places in `Module::blocks`, or `NONE`.
#[derive(Clone)]
pub(super) struct BlockPlan {
    pub steps: Range<usize>,
    pub kind: Construct,
    pub merge: u32,
    pub continue_target: u32,
    /// Whether only its header names it, in the module as it was read.
    pub is_stub: bool,
    /// False wherever folding could cost a loop its back edge, or a branch its structure.
    pub can_fold: bool,
    /// Whether its arms reach its merge block only by running off their ends, so that one arm needs no construct.
    pub can_dissolve: bool,
}

/// A scalar specialization constant, and its `SpecId` decoration, as places in `Module::insts`.
pub(super) struct Constant {
    pub spec_id: u32,
    pub inst: usize,
    pub decoration: usize,
    /// `None` for a type that is not computed with.
    pub scalar: Option<Scalar>,
}

pub(super) struct Template {
    pub module: Module,
    pub constants: Vec<Constant>,
    pub slots: Vec<Slot>,
    /// For each instruction, how many words it has, and whether it may go once nothing uses it.
    pub lengths: Vec<u16>,
    pub is_removable: Vec<bool>,
    /// For each id, the offsets of the operands that name it; and the places of its names and decorations.
    pub mentions: Graph,
    pub annotations: Graph,
    /// Those before `global_steps` are outside functions.
    pub steps: Vec<Step>,
    pub global_steps: usize,
    /// One for each block, or none if the module's code is to be left alone.
    pub blocks: Vec<BlockPlan>,
    /// The indices of access chains that may turn out negative: each chain's place, the index's offset and its type.
    pub signed_indices: Vec<(usize, usize, Scalar)>,
}

impl Template {
    /// `module` is one that the optimizer wrote, so its blocks are in structured order and no id repeats another.
    pub fn new(module: Module) -> Result<Self> {
        let mut s = Shader::default();
        ir::read(
            &mut s,
            &module,
            &Stage::new("specialize", PassSet::default()),
            &[],
        )?;
        let mut template = Self {
            constants: Vec::new(),
            slots: vec![Slot::default(); module.defs.len()],
            lengths: module
                .insts
                .iter()
                .map(|inst| (module.words[inst.offset()] >> 16) as u16)
                .collect(),
            is_removable: module
                .insts
                .iter()
                .map(|inst| is_removable(&s, inst))
                .collect(),
            mentions: Graph::default(),
            annotations: Graph::default(),
            steps: Vec::new(),
            global_steps: 0,
            blocks: Vec::new(),
            signed_indices: Vec::new(),
            module,
        };
        template.index_uses(&s);
        template.find_signed_indices(&s);
        if s.allows(Rewrites::CODE) {
            template.global_steps = template
                .find_steps(&s, 0..template.module.globals().len())
                .end;
            if s.features.structured {
                template.plan_blocks(&mut s);
            }
        }
        Ok(template)
    }

    fn index_uses(&mut self, s: &Shader) {
        let module = &self.module;
        let mut mentions = vec![Vec::new(); module.defs.len()];
        let mut annotations = mentions.clone();
        for (place, inst) in module.insts.iter().enumerate() {
            let operands = module.operands(inst);
            let is_annotation = inst.id == 0
                && matches!(Section::of(inst.op), Section::Names | Section::Decorations);
            if is_annotation {
                annotations[operands[0] as usize].push(place as u32);
            }
            if let (Op::Decorate, &[target, decoration, spec_id]) = (inst.op, operands)
                && decoration == Decoration::SpecId as u32
                && module.def(target).is_some_and(is_scalar_spec_constant)
            {
                self.slots[target as usize].uses += 1;
                let (inst, decoration) = (module.defs[target as usize] as usize, place);
                let scalar = s.scalar(s.ty(Value::from_raw(target)));
                self.constants.push(Constant {
                    spec_id,
                    inst,
                    decoration,
                    scalar,
                });
            }
            for at in (is_annotation as usize..operands.len()).filter(|&at| inst.ids.has(at)) {
                self.slots[operands[at] as usize].uses += 1;
                mentions[operands[at] as usize].push(inst.start + at as u32);
            }
            self.slots[inst.ty as usize].uses += 1;
            let value = Value::from_raw(inst.id);
            if inst.id != 0 && scalar_of(s, s.ty(value)).is_some() {
                self.slots[inst.id as usize].bits = s.constant_bits(value, 0);
            }
        }
        for (graph, lists) in [
            (&mut self.mentions, mentions),
            (&mut self.annotations, annotations),
        ] {
            for list in lists {
                list.into_iter().for_each(|entry| graph.push_edge(entry));
                graph.close_node();
            }
        }
    }

    fn find_signed_indices(&mut self, s: &Shader) {
        for (place, inst) in self.module.insts.iter().enumerate() {
            if inst.id == 0 || !s[Value::from_raw(inst.id)].is_chain() {
                continue;
            }
            for (&index, offset) in self.module.operands(inst).iter().zip(inst.start as usize..) {
                if self.slots[index as usize].bits.is_none()
                    && let Some(scalar) = s.scalar(s.ty(Value::from_raw(index)))
                    && scalar.signed
                {
                    self.signed_indices.push((place, offset, scalar));
                }
            }
        }
    }

    /// Whether a type that may be declared only once has `id` as an operand. With another id there, it could repeat one.
    fn shapes_unique_type(&self, id: Id) -> bool {
        self.mentions.edges(id).iter().any(|&offset| {
            let insts = &self.module.insts;
            let user = &insts[insts.partition_point(|inst| inst.start <= offset) - 1];
            user.is_type() && user.op != Op::TypeArray
        })
    }

    /// Adds the steps for some instructions, and gives their places.
    fn find_steps(&mut self, s: &Shader, insts: Range<usize>) -> Range<usize> {
        let first = self.steps.len();
        for step in insts.filter_map(|place| step_for(s, &self.module, place)) {
            let keeps_id = match step.rule {
                Rule::Compute { op, .. } => !matches!(op, Op::LogicalAnd | Op::LogicalOr),
                rule => matches!(rule, Rule::Composite),
            };
            if keeps_id || !self.shapes_unique_type(self.module.insts[step.inst].id) {
                self.steps.push(step);
            }
        }
        first..self.steps.len()
    }

    fn plan_blocks(&mut self, s: &mut Shader) {
        let mut cfg = Cfg::default();
        for (function, number) in s.functions().zip(0..) {
            let blocks = self.module.functions[number].blocks.clone();
            if !blocks.is_empty() {
                cfg.forget();
                cfg.refresh(s, function);
            }
            for at in blocks {
                let block = self.module.blocks[at];
                let steps = self.find_steps(s, block.first as usize..block.last as usize);
                let position = s.position(ir::Block::from_raw(block.label));
                self.blocks.push(self.plan_block(s, &cfg, position, steps));
            }
        }
    }

    fn plan_block(
        &self,
        s: &Shader,
        cfg: &Cfg,
        position: Position,
        steps: Range<usize>,
    ) -> BlockPlan {
        let info = &cfg[position];
        let place = |position: Position| {
            let label = position.expand().map(|position| cfg.block(position).raw());
            label
                .and_then(|label| self.module.info().block(label))
                .map_or(NONE, |place| place as u32)
        };
        let runs_off_the_end = |from: Position| {
            from == position
                || cfg[from].parent == position
                    && cfg[from].kind.is_none()
                    && s.is(s.terminator(cfg.block(from)), Op::Branch)
        };
        BlockPlan {
            steps,
            kind: info.kind,
            merge: place(info.merge),
            continue_target: place(info.continue_target),
            is_stub: !info.is_reachable,
            can_fold: !info.in_continue && !cfg.arm_may_fall_through(position),
            can_dissolve: matches!(info.kind, Construct::Selection | Construct::Switch)
                && cfg.predecessors(info.merge).all(runs_off_the_end),
        }
    }
}

fn is_scalar_spec_constant(inst: &Inst) -> bool {
    matches!(
        inst.op,
        Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse
    )
}

fn scalar_of(s: &Shader, ty: Type) -> Option<Scalar> {
    s.scalar(ty).filter(|_| !s.is_vector(ty))
}

fn is_removable(s: &Shader, inst: &Inst) -> bool {
    let node = &s[Value::from_raw(inst.id)];
    let has_no_effect = match node.effect {
        _ if node.has(flag::GLOBAL) => inst.is_type() || inst.is_constant() || inst.op == Op::Undef,
        Effect::Store | Effect::Debug | Effect::Reports | Effect::Opaque => false,
        _ => true,
    };
    inst.id != 0
        && has_no_effect
        && !node.has(flag::BUILT_IN | flag::EXPORTED)
        && s.allows(Rewrites::CODE)
}

fn step_for(s: &Shader, module: &Module, place: usize) -> Option<Step> {
    let inst = &module.insts[place];
    let is_wrapped = inst.op == Op::SpecConstantOp;
    let operands =
        inst.start as usize + is_wrapped as usize..inst.start as usize + inst.len as usize;
    let op = if is_wrapped {
        Op::from_u32(module.words[inst.start as usize])?
    } else {
        inst.op
    };
    let node = &s[Value::from_raw(inst.id)];
    let can_go = !node.has(flag::SEALED | flag::NON_UNIFORM);
    let scalar = |id: u32| scalar_of(s, s.ty(Value::from_raw(id)));
    let rule = match (op, &module.words[operands.clone()]) {
        (Op::Phi, _) => Rule::Phi { can_go },
        (Op::SpecConstantComposite, _) => Rule::Composite,
        _ if inst.id == 0 || !can_go => return None,
        (Op::Select, _) => Rule::Select,
        (Op::CompositeExtract, &[composite, index]) => {
            let whole = module
                .def(composite)
                .filter(|whole| whole.op == Op::SpecConstantComposite)?;
            let part = *module.operands(whole).get(index as usize)?;
            (module.type_of(part) == inst.ty)
                .then_some(Rule::Part((whole.start + index) as usize))?
        }
        (_, ids @ &[first, ..]) if ids.len() <= 3 => {
            let is_pure = is_wrapped || matches!(node.effect, Effect::Cheap | Effect::Pure);
            let are_scalars = |(at, &id): (usize, &u32)| {
                inst.ids.has(at + is_wrapped as usize) && scalar(id).is_some()
            };
            if !is_pure || !ids.iter().enumerate().all(are_scalars) {
                return None;
            }
            let (from, to) = (scalar(first)?, scalar(inst.id)?);
            (s.allows(Rewrites::FLOATS) || !from.is_float() && !to.is_float())
                .then_some(Rule::Compute { op, from, to })?
        }
        _ => return None,
    };
    Some(Step {
        inst: place,
        operands,
        rule,
    })
}
