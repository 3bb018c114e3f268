//! What `OpName` and `OpMemberName` say. The last name given holds.

use std::collections::HashMap;

use spirv::Op;

use super::ModuleInfo;
use crate::module::{Id, Module};

/// The instructions that give names, as places in `Module::insts`.
#[derive(Clone, Debug)]
pub(super) struct Table {
    /// For each id, one more than the place, or zero.
    own: Vec<u32>,
    members: HashMap<(Id, u32), u32>,
}

impl Table {
    fn of(module: &Module) -> Self {
        let (mut own, mut members) = (vec![0; module.defs.len()], HashMap::new());
        for (at, inst) in module.globals().iter().enumerate() {
            match (inst.op, module.operands(inst)) {
                (Op::Name, &[id, ..]) => own[id as usize] = at as u32 + 1,
                (Op::MemberName, &[id, member, ..]) => _ = members.insert((id, member), at as u32),
                _ => {}
            }
        }
        Self { own, members }
    }
}

impl<'m> ModuleInfo<'m> {
    fn names(&self) -> &'m Table {
        self.tables.names.get_or_init(|| Table::of(self.module))
    }

    /// The name of `id`, which may be empty, and may hold any character.
    pub fn name(&self, id: Id) -> Option<String> {
        let at = self.names().own.get(id as usize)?.checked_sub(1)?;
        Some(self.module.string(&self.module.insts[at as usize], 1))
    }

    /// The same for a member of the struct `id`.
    pub fn member_name(&self, id: Id, member: u32) -> Option<String> {
        let at = *self.names().members.get(&(id, member))?;
        Some(self.module.string(&self.module.insts[at as usize], 2))
    }
}
