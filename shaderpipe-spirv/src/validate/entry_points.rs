//! Entry points, and the calls that they make.

use spirv::{Capability, Op};

use super::annotations::mark;
use super::checker::{Checker, home};
use super::execution_modes::modes;
use super::fault::{Check, NOWHERE};
use super::stages::{stage, stage_of};
use super::types::kind;
use crate::binary;
use crate::grammar::OperandKind;
use crate::module::Id;

/// Each entry point costs a walk of all that it calls.
const MAX_ENTRY_POINTS: u32 = 4096;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub at: usize,
    pub function: Id,
    pub stages: u32,
    pub modes: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Reach {
    pub stages: u32,
    /// Twice the number of the last entry point whose walk came here, plus one once it has left.
    visit: u32,
}

#[derive(Default)]
pub(super) struct Entries {
    pub list: Vec<Entry>,
    /// Places in `list`, sorted by stage and name, and by function.
    by_name: Vec<u32>,
    pub by_function: Vec<(Id, u32)>,
    /// The stages of all entry points together.
    pub stages: u32,
    /// The constant that is the built-in `WorkgroupSize`, or zero.
    pub workgroup_size: Id,
    /// The most vertices and primitives that any entry point declares.
    pub most_outputs: [Option<u32>; 2],
    /// Function by function, the functions that it calls and the global variables that it uses.
    pub uses: Vec<Id>,
    use_ends: Vec<u32>,
    pub reached_by: Vec<Reach>,
    /// Each mode's function, number, and the parameter that lets it repeat, then its place.
    pub given_modes: Vec<([u32; 3], usize)>,
    stack: Vec<(u32, u32)>,
    /// For each location, four bits of components in each of several spaces.
    pub locations: Vec<u64>,
    pub built_ins: Vec<u32>,
}

impl Entries {
    pub fn clear(&mut self) {
        self.list.clear();
        self.by_name.clear();
        self.by_function.clear();
        self.uses.clear();
        self.use_ends.clear();
        self.use_ends.push(0);
        self.given_modes.clear();
        (self.stages, self.most_outputs, self.workgroup_size) = (0, [None; 2], 0);
    }

    pub fn close_function(&mut self) {
        self.use_ends.push(self.uses.len() as u32);
    }
}

impl Checker<'_> {
    /// The words of an entry point's name, and its interface.
    pub(super) fn name_and_interface(&self, entry: &Entry) -> (&[u32], &[Id]) {
        let inst = &self.module.insts[entry.at];
        let rest = &self.module.operands(inst)[2 + !matches!(inst.op, Op::EntryPoint) as usize..];
        rest.split_at(binary::string_words(rest))
    }

    pub(super) fn note_entry_point(&mut self, operands: &[u32]) -> Check {
        self.enabled(OperandKind::ExecutionModel, operands[0])?;
        let entry = Entry {
            at: self.at,
            function: operands[1],
            stages: stage_of(operands[0]),
            modes: 0,
        };
        self.defined_anywhere(entry.function)?;
        ensure!(
            self,
            matches!(self.op_of(entry.function), Op::Function),
            "%{} is not a function",
            entry.function
        );
        let key = |entry: &Entry| (entry.stages, self.name_and_interface(entry).0);
        let Entries { list, by_name, .. } = &*self.entries;
        let found = by_name.binary_search_by_key(&key(&entry), |&at| key(&list[at as usize]));
        ensure!(
            self,
            found.is_err() || self.has(Capability::SpecConditionalINTEL),
            "another entry point has this name and stage"
        );
        let Entries {
            list,
            by_name,
            by_function,
            ..
        } = &mut *self.entries;
        let own = (entry.function, list.len() as u32);
        by_name.insert(found.unwrap_or_else(|place| place), own.1);
        by_function.insert(by_function.partition_point(|&other| other < own), own);
        self.entries.list.push(entry);
        self.within(self.entries.list.len(), MAX_ENTRY_POINTS, "entry points")
    }

    pub(super) fn entry_points(&mut self) -> Check {
        self.at = NOWHERE;
        let is_library = self.has(Capability::Linkage);
        ensure!(
            self,
            is_library || !self.entries.list.is_empty() || self.has(Capability::GraphARM),
            "a module needs an entry point, or Linkage"
        );
        let has = |stages: u32| self.entries.stages & stages != 0;
        let mixed = has(stage::TASK_NV | stage::MESH_NV) && has(stage::TASK_EXT | stage::MESH_EXT);
        ensure!(
            self,
            !mixed,
            "a module cannot mix the NV and EXT mesh stages"
        );
        self.mode_parameters()?;
        self.entries.reached_by.clear();
        self.entries
            .reached_by
            .resize(self.module.functions.len(), Reach::default());
        for number in 0..self.entries.list.len() {
            let entry = self.entries.list[number];
            self.at = entry.at;
            self.entry_function(&entry)?;
            // Functions stamp variables with their own numbers, so these come after.
            let stamp = (self.module.functions.len() + 1 + number) as u32;
            self.interface(&entry, stamp)?;
            self.walk_calls(&entry, number as u32 + 1, stamp)?;
        }
        self.entry_points_are_not_called()?;
        self.restrictions()
    }

    fn entry_function(&self, entry: &Entry) -> Check {
        let signature = self.ty(self.operands_of(entry.function)[1])?;
        ensure!(
            self,
            self.element(signature).is(kind::VOID),
            "an entry point must return void"
        );
        ensure!(
            self,
            signature.count == 0 || entry.stages & stage::KERNEL != 0,
            "a shader's entry point has no parameters"
        );
        ensure!(
            self,
            self.marks(entry.function) & mark::LINKAGE == 0,
            "an entry point cannot have linkage"
        );
        let (needed, words) = match entry.stages & stage::ALL {
            stage::FRAGMENT => (modes::ORIGIN, "OriginUpperLeft"),
            stage::GEOMETRY => (
                modes::INPUT_PRIMITIVE | modes::OUTPUT_PRIMITIVE,
                "an input and an output primitive",
            ),
            stage::MESH_EXT => {
                let all = modes::OUTPUT_PRIMITIVE | modes::VERTICES | modes::PRIMITIVES;
                (
                    all,
                    "an output primitive, OutputVertices and OutputPrimitivesEXT",
                )
            }
            _ => (0, ""),
        };
        ensure!(
            self,
            entry.modes & needed == needed,
            "this stage needs as its execution modes {words}"
        );
        let sized = entry.modes & modes::LOCAL_SIZE != 0
            || self.entries.workgroup_size != 0
            || self.has(Capability::SpecConditionalINTEL);
        if entry.modes & (modes::DERIVATIVES | modes::TILE_RATE) != 0 {
            self.workgroup_size_fits(entry)?;
        }
        vulkan!(
            self,
            sized || entry.stages & stage::WORKGROUPS == 0,
            "this stage needs a LocalSize or a WorkgroupSize"
        );
        Ok(())
    }

    /// Visits all that `entry` calls. The variables of its interface have `stamp`.
    fn walk_calls(&mut self, entry: &Entry, number: u32, stamp: u32) -> Check {
        let (open, root, mut push_constants) =
            (number * 2, self.slots[entry.function as usize].data, 0);
        self.entries.stack.clear();
        self.entries
            .stack
            .push((root, self.entries.use_ends[root as usize]));
        while let Some((function, mut next)) = self.entries.stack.pop() {
            let reach = &mut self.entries.reached_by[function as usize];
            (reach.stages, reach.visit) = (reach.stages | entry.stages, open);
            let (end, mut callee) = (self.entries.use_ends[function as usize + 1], None);
            while next < end && callee.is_none() {
                let id = self.entries.uses[next as usize];
                let slot = self.slots[id as usize];
                next += 1;
                if slot.home == home::FUNCTION {
                    let visit = self.entries.reached_by[slot.data as usize].visit;
                    vulkan!(
                        self,
                        visit != open,
                        "there is no recursion, but %{id} calls itself or a caller"
                    );
                    callee = Some(slot.data).filter(|_| visit < open);
                } else {
                    if slot.data != stamp {
                        self.may_be_unlisted(id)?;
                    }
                    if self.of(id).points_into(spirv::StorageClass::PushConstant) {
                        let alone = push_constants == 0
                            || push_constants == id
                            || self.has(Capability::PushConstantBanksNV);
                        vulkan!(
                            self,
                            alone,
                            "an entry point uses at most one block of push constants"
                        );
                        push_constants = id;
                    }
                }
            }
            match callee {
                Some(callee) => self.entries.stack.extend([
                    (function, next),
                    (callee, self.entries.use_ends[callee as usize]),
                ]),
                None => self.entries.reached_by[function as usize].visit = open + 1,
            }
        }
        Ok(())
    }

    fn entry_points_are_not_called(&mut self) -> Check {
        let Entries {
            list,
            uses,
            reached_by,
            ..
        } = &mut *self.entries;
        if reached_by.len() == 1 && self.vulkan.is_some() && !self.options.vulkan_rules_warn {
            return Ok(());
        }
        for &id in uses.iter() {
            let slot = &self.slots[id as usize];
            if slot.home == home::FUNCTION {
                reached_by[slot.data as usize].visit = u32::MAX;
            }
        }
        let is_called = |entry: &&Entry| {
            reached_by[self.slots[entry.function as usize].data as usize].visit == u32::MAX
        };
        let Some(&Entry { at, function, .. }) = list.iter().find(is_called) else {
            return Ok(());
        };
        self.at = at;
        Err(self.fault(format_args!(
            "%{function} is an entry point, so it cannot be called"
        )))
    }
}
