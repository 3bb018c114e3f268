//! What each value and each block depends on: the invocation, which makes it divergent, or the application's data.
//!
//! Blocks inherit from the branches that they are control dependent on. A discard is no way out of a function, so the
//! code after one is not divergent on that account. A variable depends on all that is ever stored to it, and a
//! parameter on all its arguments.

use spirv::{BuiltIn, Decoration, ExecutionModel, GroupOperation, Op, StorageClass as Class};

use super::control;
use crate::module::{Id, Inst, Module, kind};

/// Sets only grow, so few modules need more than a few passes. Stopping early loses warnings and adds none.
const MAX_PASSES: usize = 64;

pub(super) mod on {
    /// It may differ within a quad, and within a workgroup or a draw.
    pub const FRAGMENT: u8 = 1;
    pub const INVOCATION: u8 = 1 << 1;
    /// Buffers, push constants, textures, vertices and the size of the dispatch.
    pub const DATA: u8 = 1 << 2;
    /// It is computed from an id within the workgroup, or from the workgroup's, other than by way of memory.
    pub const LOCAL_ID: u8 = 1 << 3;
    pub const WORKGROUP_ID: u8 = 1 << 4;
    /// Data that each invocation has for itself.
    pub const OWN_DATA: u8 = 1 << 5;
    /// For a block: data decides how many of the workgroup's invocations come there.
    pub const COUNT: u8 = 1 << 6;

    pub const DIVERGENT: u8 = FRAGMENT | INVOCATION;
}

/// Bits from `on`, and for a divergent one, the input that makes it so.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Taint {
    pub bits: u8,
    pub source: Id,
    /// For a block, the place of the branch.
    pub branch: u32,
}

impl Taint {
    pub fn has(self, bits: u8) -> bool {
        self.bits & bits != 0
    }

    fn only(self, bits: u8) -> Self {
        Self {
            bits: self.bits & bits,
            ..self
        }
    }

    fn or(self, other: Self) -> Self {
        let is_wider = other.bits & !self.bits & on::DIVERGENT != 0;
        Self {
            bits: self.bits | other.bits,
            ..if is_wider { other } else { self }
        }
    }
}

pub(super) struct Dependence<'m> {
    module: &'m Module,
    model: ExecutionModel,
    /// The functions that the entry point reaches.
    pub functions: Vec<usize>,
    /// For a pointer, what its address depends on.
    values: Vec<Taint>,
    /// For a variable or a pointer parameter: what is stored in it, and under what control. For a function, its result.
    contents: Vec<[Taint; 2]>,
    /// For a pointer, its variable or parameter.
    roots: Vec<Id>,
    pub control: Vec<Taint>,
    /// For each block, whether data decides at once that it runs.
    is_steered: Vec<bool>,
    /// For each block, those that are control dependent on it.
    dependents: Vec<Vec<u32>>,
    /// For each block, the header of the innermost loop whose construct holds it, or else its function's first block.
    /// The block that breaks out of a loop runs once for each trip that some lanes leave on.
    heads: Vec<usize>,
    has_changed: bool,
}

impl<'m> Dependence<'m> {
    /// With `is_unspecialized`, the defaults of spec constants are placeholders, and they count as data.
    pub fn of(
        module: &'m Module,
        root: usize,
        model: ExecutionModel,
        is_unspecialized: bool,
    ) -> Self {
        let (ids, blocks) = (module.bound() as usize, module.blocks.len());
        let mut functions = module.info().reachable_functions(root);
        functions.retain(|&function| !module.functions[function].blocks.is_empty());
        let mut own = Self {
            module,
            model,
            functions: functions.clone(),
            values: vec![Taint::default(); ids],
            contents: vec![Default::default(); ids],
            roots: (0..ids as Id).collect(),
            control: vec![Taint::default(); blocks],
            is_steered: vec![false; blocks],
            dependents: vec![Vec::new(); blocks],
            heads: vec![0; blocks],
            has_changed: true,
        };
        let is_spec_constant = |inst: &&Inst| {
            matches!(
                inst.op,
                Op::SpecConstant | Op::SpecConstantOp | Op::SpecConstantComposite
            )
        };
        for inst in module.globals().iter().filter(is_spec_constant) {
            own.values[inst.id as usize].bits = if is_unspecialized { on::DATA } else { 0 };
        }
        for &function in &functions {
            control::find_dependents(module, function, &mut own.dependents);
            control::find_heads(module, function, &mut own.heads);
        }
        for _ in 0..MAX_PASSES {
            if !std::mem::take(&mut own.has_changed) {
                break;
            }
            for &function in &functions {
                module.functions[function]
                    .blocks
                    .clone()
                    .for_each(|block| own.visit(function, block));
            }
        }
        own
    }

    /// The variable or the parameter that a pointer points into.
    pub fn root(&self, pointer: Id) -> Id {
        self.roots.get(pointer as usize).copied().unwrap_or(0)
    }

    pub fn block_of(&self, place: u32) -> usize {
        self.module
            .blocks
            .partition_point(|block| block.last < place)
            .min(self.module.blocks.len() - 1)
    }

    /// What `id` depends on where `block` uses it. Lanes that left a loop on different trips bring different values.
    pub fn used(&self, id: Id, block: usize) -> Taint {
        let Some(&own) = self.values.get(id as usize) else {
            return Taint::default();
        };
        let place = self.module.defs[id as usize];
        if (place as usize) < self.module.globals().len()
            || self.module.def(id).is_none_or(|def| def.op == Op::Variable)
        {
            return own;
        }
        own.or(self.left_behind(self.control[self.block_of(place)], block))
    }

    /// The divergence of `control` that has ended by `block`.
    fn left_behind(&self, control: Taint, block: usize) -> Taint {
        control.only(on::DIVERGENT & !self.control[block].bits)
    }

    fn grow(has_changed: &mut bool, taint: &mut Taint, more: Taint) {
        *has_changed |= more.bits & !taint.bits != 0;
        *taint = taint.or(more);
    }

    fn store(&mut self, root: Id, [value, control]: [Taint; 2]) {
        if let Some([held, under]) = self.contents.get_mut(root as usize) {
            Self::grow(&mut self.has_changed, held, value);
            Self::grow(&mut self.has_changed, under, control);
        }
    }

    fn visit(&mut self, function: usize, block: usize) {
        let (module, range) = (self.module, self.module.blocks[block]);
        let entry = self.control[self.heads[block]];
        Self::grow(&mut self.has_changed, &mut self.control[block], entry);
        for inst in &module.insts[range.first as usize + 1..=range.last as usize] {
            let operands = module.operands(inst);
            let taint = match inst.op {
                Op::Line
                | Op::NoLine
                | Op::SelectionMerge
                | Op::LoopMerge
                | Op::Variable
                | Op::Branch => continue,
                Op::BranchConditional | Op::Switch => return self.branch(block, operands[0]),
                Op::Load => self.load(operands[0], block),
                Op::Store | Op::CopyMemory => {
                    let mut value = if inst.op == Op::Store {
                        self.used(operands[1], block)
                    } else {
                        self.load(operands[1], block)
                    };
                    value.bits |= if self.is_steered[block] && self.counts(operands[0], operands[1])
                    {
                        on::DATA
                    } else {
                        0
                    };
                    self.store(
                        self.root(operands[0]),
                        [value.or(self.used(operands[0], block)), self.control[block]],
                    );
                    continue;
                }
                Op::ReturnValue => {
                    return self.store(
                        module.functions[function].id,
                        [self.used(operands[0], block), self.control[block]],
                    );
                }
                Op::FunctionCall => self.call(operands, block),
                Op::Phi => self.phi(operands, block),
                _ => self.operation(inst, block),
            };
            // A struct's members are not told apart, but an integer among a shader's inputs is flat.
            let taint = if self.takes_integer_member(inst) {
                taint.only(!on::FRAGMENT)
            } else {
                taint
            };
            if inst.id != 0 {
                Self::grow(
                    &mut self.has_changed,
                    &mut self.values[inst.id as usize],
                    taint,
                );
            }
        }
    }

    fn takes_integer_member(&self, inst: &Inst) -> bool {
        let info = self.module.info();
        let whole = match (inst.op, self.module.operands(inst)) {
            (Op::CompositeExtract, &[whole, ..]) => info.type_of(whole),
            (Op::Load, &[pointer, ..]) if info.type_of(pointer).points_into(Class::Function) => {
                info.element(info.type_of(self.root(pointer)))
            }
            _ => return false,
        };
        whole.is(kind::STRUCT) && info.ty(inst.ty).is(kind::INTS)
    }

    /// Whether `value` is what `pointer` held, stepped on.
    fn counts(&self, pointer: Id, value: Id) -> bool {
        let Some(step) = self.module.def(value).filter(|def| def.op != Op::Constant) else {
            return false;
        };
        let mut loads = self
            .module
            .operands(step)
            .iter()
            .filter_map(|&id| self.module.def(id));
        loads.any(|load| {
            load.op == Op::Load && self.root(self.module.operands(load)[0]) == self.root(pointer)
        })
    }

    fn branch(&mut self, block: usize, condition: Id) {
        let value = self.used(condition, block);
        let mut own = Taint {
            branch: self.module.blocks[block].last,
            ..value.only(on::DIVERGENT | on::OWN_DATA)
        };
        if value.bits & (on::DATA | on::LOCAL_ID | on::WORKGROUP_ID) == on::DATA | on::LOCAL_ID {
            own.bits |= on::COUNT;
        }
        let control = self.control[block].or(own);
        for &dependent in &self.dependents[block] {
            Self::grow(
                &mut self.has_changed,
                &mut self.control[dependent as usize],
                control,
            );
            self.has_changed |= value.has(on::DATA)
                && !std::mem::replace(&mut self.is_steered[dependent as usize], true);
        }
    }

    fn phi(&self, operands: &[Id], block: usize) -> Taint {
        operands
            .as_chunks()
            .0
            .iter()
            .fold(Taint::default(), |taint, &[value, label]| {
                let Some(parent) = self.module.info().block(label) else {
                    return taint;
                };
                let mut taint = taint
                    .or(self.used(value, parent))
                    .or(self.left_behind(self.control[parent], block));
                taint.bits |= if parent >= block && self.is_steered[parent] {
                    on::DATA
                } else {
                    0
                };
                taint
            })
    }

    fn call(&mut self, operands: &[Id], block: usize) -> Taint {
        let (module, info) = (self.module, self.module.info());
        let Some(callee) = info
            .function(operands[0])
            .map(|at| &module.functions[at])
            .filter(|it| !it.blocks.is_empty())
        else {
            return Taint {
                bits: on::DATA,
                ..Taint::default()
            };
        };
        let control = self.control[block];
        Self::grow(
            &mut self.has_changed,
            &mut self.control[callee.blocks.start],
            control,
        );
        let header =
            &module.insts[callee.first as usize..module.blocks[callee.blocks.start].first as usize];
        for (parameter, &argument) in header
            .iter()
            .filter(|inst| inst.op == Op::FunctionParameter)
            .zip(&operands[1..])
        {
            let value = self.used(argument, block);
            Self::grow(
                &mut self.has_changed,
                &mut self.values[parameter.id as usize],
                value,
            );
            if info.ty(parameter.ty).is(kind::POINTER) {
                self.store(parameter.id, [self.load(argument, block), Taint::default()]);
                self.store(
                    self.root(argument),
                    self.returned(parameter.id, callee.blocks.start),
                );
            }
        }
        self.returned(callee.id, callee.blocks.start)[0]
    }

    /// What a function that starts at `entry` leaves in a parameter or as its result.
    fn returned(&self, id: Id, entry: usize) -> [Taint; 2] {
        let [value, control] = self.contents[id as usize];
        [value.or(self.left_behind(control, entry)), Taint::default()]
    }

    fn load(&self, pointer: Id, block: usize) -> Taint {
        let (address, root) = (self.used(pointer, block), self.root(pointer));
        let [held, control] = self
            .contents
            .get(root as usize)
            .copied()
            .unwrap_or_default();
        match self.module.info().type_of(pointer).class() {
            Some(Class::Function | Class::Private | Class::Output) => {
                address.or(held).or(self.left_behind(control, block))
            }
            Some(Class::Input) => address.or(self.input(root)),
            // All invocations see the same there, whoever stored it.
            Some(Class::Workgroup) => address
                .only(on::DIVERGENT)
                .or(held.or(address).only(on::DATA | on::OWN_DATA)),
            Some(Class::UniformConstant) => address,
            Some(
                Class::RayPayloadKHR
                | Class::IncomingRayPayloadKHR
                | Class::HitAttributeKHR
                | Class::CallableDataKHR
                | Class::IncomingCallableDataKHR,
            ) => Taint {
                bits: on::INVOCATION | on::DATA | on::OWN_DATA,
                source: root,
                branch: 0,
            },
            _ => data_at(address),
        }
    }

    fn input(&self, variable: Id) -> Taint {
        use BuiltIn::*;
        let info = self.module.info();
        let own = on::INVOCATION | on::DATA | on::OWN_DATA;
        let bits = match info
            .decoration(variable, Decoration::BuiltIn)
            .and_then(BuiltIn::from_u32)
        {
            Some(WorkgroupSize | SubgroupSize | NumSubgroups) => 0,
            Some(WorkgroupId) => on::WORKGROUP_ID,
            Some(GlobalInvocationId) => on::DIVERGENT | on::LOCAL_ID | on::WORKGROUP_ID,
            Some(SubgroupId) => on::INVOCATION | on::LOCAL_ID,
            Some(
                LocalInvocationId | LocalInvocationIndex | SubgroupLocalInvocationId | InvocationId,
            ) => on::DIVERGENT | on::LOCAL_ID,
            Some(
                NumWorkgroups | DrawIndex | BaseVertex | BaseInstance | ViewIndex | DeviceIndex
                | PatchVertices | LaunchSizeKHR,
            ) => on::DATA,
            Some(FrontFacing | PrimitiveId | Layer | ViewportIndex | SampleId | ShadingRateKHR) => {
                own
            }
            // A patch's invocations all read the same vertices.
            _ if self.model == ExecutionModel::TessellationControl => on::DATA,
            _ if info.has(variable, Decoration::Flat)
                || !info
                    .scalar(info.element(info.type_of(variable)))
                    .is(kind::FLOAT)
                    && !self.holds_block(variable) =>
            {
                own
            }
            _ if info
                .decorated(info.element(info.type_of(variable)).id)
                .member_marks
                & crate::module::mark::FLAT
                != 0 =>
            {
                own
            }
            _ => own | on::FRAGMENT,
        };
        Taint {
            bits,
            source: variable,
            branch: 0,
        }
    }

    fn holds_block(&self, variable: Id) -> bool {
        let info = self.module.info();
        info.innermost(info.element(info.type_of(variable)))
            .is(kind::STRUCT)
    }

    fn operation(&mut self, inst: &Inst, block: usize) -> Taint {
        let (operands, opcode) = (self.module.operands(inst), inst.op as u32);
        let ids = operands
            .iter()
            .enumerate()
            .filter(|(at, _)| inst.ids.has(*at));
        let all = ids.fold(Taint::default(), |taint, (_, &id)| {
            taint.or(self.used(id, block))
        });
        let within = |first: Op, last: Op| (first as u32..=last as u32).contains(&opcode);
        let own = |bits| {
            all.or(Taint {
                bits: bits | on::DIVERGENT,
                source: inst.id,
                branch: 0,
            })
        };
        match inst.op {
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::CopyObject => {
                self.roots[inst.id as usize] = self.root(operands[0]);
                all
            }
            Op::GroupNonUniformElect => own(0),
            Op::GroupNonUniformAll
            | Op::GroupNonUniformAny
            | Op::GroupNonUniformAllEqual
            | Op::GroupNonUniformBroadcast
            | Op::GroupNonUniformBroadcastFirst
            | Op::GroupNonUniformBallot
            | Op::SubgroupBallotKHR
            | Op::SubgroupFirstInvocationKHR
            | Op::SubgroupAllKHR
            | Op::SubgroupAnyKHR
            | Op::SubgroupAllEqualKHR
            | Op::SubgroupReadInvocationKHR => all.only(!on::DIVERGENT),
            _ if within(Op::GroupNonUniformIAdd, Op::GroupNonUniformLogicalXor) => {
                match operands[1] == GroupOperation::Reduce as u32 {
                    true => all.only(!on::DIVERGENT),
                    false => own(0),
                }
            }
            Op::GroupNonUniformQuadBroadcast
            | Op::GroupNonUniformQuadAllKHR
            | Op::GroupNonUniformQuadAnyKHR
            | Op::DPdxCoarse
            | Op::DPdyCoarse => all.only(!on::FRAGMENT),
            Op::ArrayLength | Op::AtomicLoad => data_at(all),
            _ if within(Op::AtomicExchange, Op::AtomicXor) => own(on::DATA | on::OWN_DATA),
            _ if within(Op::ImageSampleImplicitLod, Op::ImageQuerySamples)
                && inst.op != Op::Image =>
            {
                data_at(all)
            }
            _ if within(Op::ImageSparseSampleImplicitLod, Op::ImageSparseRead)
                || operands
                    .first()
                    .is_some_and(|&id| inst.ids.has(0) && self.is_ray_query(id)) =>
            {
                data_at(all)
            }
            _ => all,
        }
    }

    fn is_ray_query(&self, pointer: Id) -> bool {
        let info = self.module.info();
        info.type_of(pointer).is(kind::POINTER)
            && info.element(info.type_of(pointer)).is(kind::RAY_QUERY)
    }
}

/// Data that is read from where `address` says.
fn data_at(address: Taint) -> Taint {
    let own = if address.has(on::INVOCATION) {
        on::OWN_DATA
    } else {
        0
    };
    Taint {
        bits: address.bits & on::DIVERGENT | on::DATA | own,
        ..address
    }
}
