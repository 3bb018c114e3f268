//! Finds data races, by keeping the latest accesses to each scalar.
//!
//! Two accesses race if they come from different invocations, one writes, they are not both atomic, and nothing orders
//! them. A control barrier orders all memory within its scope. Two things that the memory model forbids are let pass,
//! since shaders rely on them and they are rarely faults: writes that agree on the value, and accesses after an atomic
//! read in a program that has fences, which may be a lock or a flag.

use std::collections::HashMap;

use crate::interp::code::Program;

const PAGE: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Touch {
    #[default]
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Touch {
    #[inline(always)]
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }

    #[inline(always)]
    pub fn is_atomic(self) -> bool {
        matches!(self, Self::AtomicRead | Self::AtomicWrite)
    }
}

/// One access.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Stamp {
    /// Zero if there was none.
    pub time: u32,
    pub step: u32,
    pub invocation: u16,
    pub touch: Touch,
}

/// What is known of one scalar.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shadow {
    write: Stamp,
    /// Reads by two different invocations are enough: a later write is by at most one of them.
    reads: [Stamp; 2],
    /// The low bits of what was written, with the high ones folded in.
    value: u32,
    /// Whether several invocations wrote that value.
    agreed: bool,
    /// If the value is undefined, the step that made it so. Otherwise zero.
    pub blame: u32,
}

/// What orders accesses, as of now.
#[derive(Clone, Copy, Default)]
struct Order {
    now: u32,
    group_start: u32,
    phase_start: u32,
    /// When the running subgroup last met at a barrier, and its invocations.
    subgroup_start: u32,
    subgroup: (u16, u16),
    /// Whether the workgroup may have synchronized through an atomic: since the last barrier, and at all.
    acquired: [bool; 2],
}

#[derive(Default)]
pub(crate) struct Races {
    order: Order,
    has_fences: bool,
    /// When each workgroup started, and its number.
    groups: Vec<(u32, u32)>,
    cells: Vec<Shadow>,
    pages: Vec<[Shadow; PAGE]>,
    page_numbers: HashMap<u64, usize, crate::interp::memory::AddressHashing>,
    /// The page used last, and its key.
    latest: Option<(u64, usize)>,
}

impl Races {
    /// Forgets the workgroups that have run.
    pub fn clear(&mut self) {
        (self.order, self.latest) = (Order::default(), None);
        self.groups.clear();
        self.pages.clear();
        self.page_numbers.clear();
    }

    pub fn start_group(&mut self, number: u32, program: &Program) {
        self.barrier();
        (self.order.group_start, self.order.acquired) = (self.order.now, [false; 2]);
        self.groups.push((self.order.now, number));
        self.has_fences = program.has_fences;
        self.cells.clear();
        self.cells
            .resize(program.shared_cells as usize, Shadow::default());
    }

    pub fn barrier(&mut self) {
        self.order.phase_start = self.tick();
        self.order.acquired[0] = false;
    }

    /// Moves the clock on, and gives the new time.
    pub fn tick(&mut self) -> u32 {
        self.order.now = self.order.now.saturating_add(1);
        self.order.now
    }

    /// Says which invocations are running, and when they last met at a subgroup barrier.
    pub fn set_subgroup(&mut self, first: u32, last: u32, met_at: u32) {
        (self.order.subgroup, self.order.subgroup_start) = ((first as u16, last as u16), met_at);
    }

    /// Notes that an atomic gave a value that the shader uses.
    pub fn acquire(&mut self) {
        self.order.acquired = [self.has_fences; 2];
    }

    /// Whether the workgroup may have waited for another one.
    #[cfg(feature = "run")]
    pub fn has_acquired(&self) -> bool {
        self.order.acquired[1]
    }

    /// The workgroup that made an access, unless it is the one running.
    pub fn other_group(&self, stamp: &Stamp) -> Option<u32> {
        let later = self.groups.partition_point(|group| group.0 <= stamp.time);
        (later < self.groups.len()).then(|| self.groups[later.saturating_sub(1)].1)
    }

    #[inline(always)]
    pub fn shadow(&mut self, spot: Spot) -> &mut Shadow {
        let address = match spot {
            Spot::Cell(cell) => return &mut self.cells[cell as usize],
            Spot::Address(address) => address,
        };
        // Scalars that do not start a word lie in pages of their own.
        let key = address & !(4 * PAGE as u64 - 4);
        let page = match self.latest {
            Some((latest, page)) if latest == key => page,
            _ => self.find_page(key),
        };
        &mut self.pages[page][(address >> 2) as usize % PAGE]
    }

    fn find_page(&mut self, key: u64) -> usize {
        let page = *self.page_numbers.entry(key).or_insert(self.pages.len());
        if page == self.pages.len() {
            self.pages.push([Shadow::default(); PAGE]);
        }
        self.latest = Some((key, page));
        page
    }

    /// Notes an access, and gives an earlier one that it races with. A write comes with its value or its blame.
    #[inline(always)]
    pub fn access(
        &mut self,
        spot: Spot,
        mut stamp: Stamp,
        written: Result<u64, u32>,
    ) -> Option<Stamp> {
        let Order {
            now, phase_start, ..
        } = self.order;
        let is_first_group = matches!(spot, Spot::Cell(_)) || self.groups.len() == 1;
        let shadow = self.shadow(spot);
        stamp.time = now;
        // Most accesses are the first to their scalar since the last barrier.
        if is_first_group && shadow.write.time < phase_start {
            let first = &shadow.reads[0];
            if !stamp.touch.writes() {
                let is_second = first.invocation != stamp.invocation && first.time >= phase_start;
                shadow.reads[is_second as usize] = stamp;
                return None;
            }
            if (first.time < phase_start || first.invocation == stamp.invocation)
                && shadow.reads[1].time < phase_start
            {
                (shadow.write, shadow.agreed) = (stamp, false);
                (shadow.value, shadow.blame) = digest(written);
                return None;
            }
        }
        self.access_again(spot, stamp, written)
    }

    #[inline(never)]
    fn access_again(
        &mut self,
        spot: Spot,
        stamp: Stamp,
        written: Result<u64, u32>,
    ) -> Option<Stamp> {
        let order = self.order;
        let shadow = self.shadow(spot);
        let after_write = order.races(&shadow.write, &stamp);
        if !stamp.touch.writes() {
            let first = shadow.reads[0];
            let is_second = first.invocation != stamp.invocation && first.time >= order.phase_start;
            shadow.reads[is_second as usize] = stamp;
            return (after_write && !shadow.agreed).then_some(shadow.write);
        }
        let (value, blame) = digest(written);
        let agrees = (value, blame) == (shadow.value, shadow.blame)
            && stamp.touch == Touch::Write
            && shadow.write.touch == Touch::Write;
        if agrees && (after_write || shadow.agreed && shadow.write.time >= order.phase_start) {
            shadow.agreed = true;
            return None;
        }
        let earlier = if after_write {
            Some(shadow.write)
        } else {
            shadow
                .reads
                .into_iter()
                .find(|read| order.races(read, &stamp))
        };
        // An invocation's own atomic does not order its plain write before the others' atomics.
        let is_own =
            shadow.write.invocation == stamp.invocation && shadow.write.time >= order.phase_start;
        if !(is_own && stamp.touch.is_atomic()) {
            (shadow.write, shadow.agreed) = (stamp, false);
        }
        (shadow.value, shadow.blame) = (value, blame);
        earlier
    }
}

/// A write's `Shadow::value` and `Shadow::blame`.
#[inline(always)]
fn digest(written: Result<u64, u32>) -> (u32, u32) {
    match written {
        Ok(bits) => ((bits ^ bits >> 32) as u32, 0),
        Err(blame) => (0, blame),
    }
}

impl Shadow {
    /// Whether anything has written the scalar.
    pub fn is_written(&self) -> bool {
        self.write.time != 0
    }
}

/// A scalar that invocations share.
#[derive(Clone, Copy)]
pub(crate) enum Spot {
    Cell(u32),
    Address(u64),
}

impl Order {
    /// Whether two accesses, of which one writes, race.
    #[inline(always)]
    fn races(&self, earlier: &Stamp, later: &Stamp) -> bool {
        if earlier.time < self.phase_start {
            return earlier.time != 0
                && earlier.time < self.group_start
                && !self.acquired[1]
                && !(earlier.touch.is_atomic() && later.touch.is_atomic());
        }
        let met = earlier.time < self.subgroup_start
            && (self.subgroup.0..=self.subgroup.1).contains(&earlier.invocation);
        earlier.invocation != later.invocation
            && !(met || self.acquired[0] || earlier.touch.is_atomic() && later.touch.is_atomic())
    }
}
