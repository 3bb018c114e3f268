//! What takes the place of seeded inputs when a shader runs on given ones.

use super::Run;
use crate::interp::code::{Access, Outcome, Special};
use crate::interp::number::Num;
use crate::interp::resources::Resource;

/// Owns the buffers, images and stage inputs. A machine that has a host needs a checker, to which it reports.
pub(crate) trait Host {
    /// The lanes among these invocations that only help the others to their derivatives.
    fn helpers(&self, invocations: &[u32]) -> u64;

    /// Whether nothing can write the resource that an address lies in.
    fn is_constant(&self, address: u64) -> bool;

    fn load(&self, run: &mut Run, access: &Access) -> Outcome;

    fn store(&self, run: &mut Run, access: &Access) -> Outcome;

    fn load_inputs(&self, run: &mut Run, access: &Access);

    fn read(&self, run: &mut Run, address: u64, num: Num, lane: usize) -> Option<u64>;

    fn write(&self, run: &mut Run, address: u64, num: Num, lane: usize, value: Option<u64>);

    /// Runs an atomic on one scalar for a lane, and gives the old value.
    fn update(
        &self,
        run: &mut Run,
        special: &Special,
        scalar: (u64, Num, usize),
        change: &dyn Fn(Option<u64>) -> Option<u64>,
    ) -> Option<u64>;

    /// Runs an instruction if it is one that a host decides, and says whether it was.
    fn special(&self, run: &mut Run, special: &Special) -> Outcome<bool>;
}

impl<'a> Run<'a> {
    /// The host, if there is one and it owns this address. Shared memory stays with the machine.
    #[inline(always)]
    pub(super) fn host_of(&self, address: u64) -> Option<&'a dyn Host> {
        match self.setting.given {
            Some(host) if self.resources.resource(address) != Resource::Workgroup => Some(host),
            _ => None,
        }
    }

    /// The same for the active lanes' pointers.
    #[inline(always)]
    pub(super) fn host_for(&self, access: &Access) -> Option<&'a dyn Host> {
        self.setting.given?;
        let registers = &self.wave.registers;
        let lanes = registers.active & !registers.undefined(access.pointer);
        match lanes {
            0 => self.setting.given,
            _ => self.host_of(registers.get(access.pointer, lanes.trailing_zeros() as usize)?),
        }
    }
}
