//! The bytes of a buffer or storage image, which all threads share.
//!
//! The result of a dispatch is that of running its workgroups one after another. Threads run them in any order, and
//! keep for each scalar a record of how it was accessed. If two workgroups meet at one in a way that makes their order
//! matter, the dispatch starts again on one thread. The same record finds races between workgroups.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use spirv::Op;

use crate::error::{Error, ErrorKind, Result};
use crate::interp::check::Touch;

/// The most bytes in a buffer or an image.
const MAX_BYTES: u64 = 1 << 30;

// A record's bits, from the lowest: four flags, how it was updated atomically, two more flags, a step and a workgroup.
const READ: u64 = 1;
const WRITTEN: u64 = 1 << 1;
const READ_ATOMICALLY: u64 = 1 << 2;
/// By more than one workgroup.
const SHARED: u64 = 1 << 3;
/// Zero for no atomic update, the number of one commutative operation, or `ORDERED`.
const UPDATES: u64 = 0xF << 4;
const ORDERED: u64 = UPDATES;
const RACED: u64 = 1 << 8;
const UNDEFINED: u64 = 1 << 9;
const ACCESSES: u64 = READ | WRITTEN | READ_ATOMICALLY | UPDATES;
const STEP_SHIFT: u32 = 10;
const STEP_MASK: u64 = ((1 << 24) - 1) << STEP_SHIFT;
const GROUP_SHIFT: u32 = 34;
/// How many workgroups a record tells apart.
pub(super) const MAX_GROUPS: u64 = 1 << (64 - GROUP_SHIFT);

pub(super) fn check_size(bytes: u64, name: &str) -> Result<()> {
    if bytes <= MAX_BYTES {
        return Ok(());
    }
    let message = format!("{name} would take {bytes} bytes, and the limit is {MAX_BYTES}");
    Err(Error::new(ErrorKind::Limit, message))
}

/// One access, as a record holds it.
#[derive(Clone, Copy)]
pub(super) struct Visit(u64);

impl Visit {
    #[inline(always)]
    pub fn new(touch: Touch, group: u32, step: u32) -> Self {
        let how = match touch {
            Touch::Read => READ,
            Touch::Write => WRITTEN,
            Touch::AtomicRead => READ_ATOMICALLY,
            Touch::AtomicWrite => ORDERED,
        };
        let step = (step as u64) << STEP_SHIFT;
        Self(how | if step <= STEP_MASK { step } else { 0 } | (group as u64) << GROUP_SHIFT)
    }

    /// The same update, where nothing uses its result. The order of many such does not matter if they commute.
    pub fn blind(self, op: Op) -> Self {
        let class = match op {
            Op::AtomicIAdd | Op::AtomicISub | Op::AtomicIIncrement | Op::AtomicIDecrement => 1,
            Op::AtomicAnd => 2,
            Op::AtomicOr => 3,
            Op::AtomicXor => 4,
            Op::AtomicSMin => 5,
            Op::AtomicUMin => 6,
            Op::AtomicSMax => 7,
            Op::AtomicUMax => 8,
            _ => return self,
        };
        Self(self.0 & !UPDATES | class << 4)
    }
}

/// An access by another workgroup, whose order with this one matters.
#[derive(Clone, Copy)]
pub(super) struct Meeting {
    pub group: u32,
    pub step: u32,
    /// What the other did, if the two race and that has not been said.
    pub race: Option<Touch>,
}

pub(super) enum Memory {
    Constant(Arc<[u8]>),
    Mutable(Mutable),
}

impl Memory {
    pub fn len(&self) -> u64 {
        match self {
            Self::Constant(bytes) => bytes.len() as u64,
            Self::Mutable(memory) => memory.len,
        }
    }
}

/// A scalar of `size` bytes, if it lies within `bytes`.
#[inline(always)]
pub(super) fn scalar_at(bytes: &[u8], at: usize, size: u32) -> Option<u64> {
    let rest = bytes.get(at..)?;
    Some(match size {
        4 => u32::from_le_bytes(*rest.first_chunk()?).into(),
        2 => u16::from_le_bytes(*rest.first_chunk()?).into(),
        1 => (*rest.first()?).into(),
        _ => u64::from_le_bytes(*rest.first_chunk()?),
    })
}

pub(super) struct Mutable {
    pub len: u64,
    words: Vec<AtomicU32>,
    records: Vec<AtomicU64>,
    /// A record stands for two to this many bytes.
    granule: u32,
    is_concurrent: bool,
}

impl Mutable {
    /// `granule` is the size of the smallest access, a power of two.
    pub fn new(bytes: &[u8], granule: u32, is_concurrent: bool) -> Self {
        let (whole, rest) = bytes.as_chunks::<4>();
        let mut last = [0; 4];
        last[..rest.len()].copy_from_slice(rest);
        let words = whole.iter().chain([&last]);
        let records = 0..bytes.len().div_ceil(granule as usize);
        Self {
            len: bytes.len() as u64,
            words: words.map(|word| u32::from_le_bytes(*word).into()).collect(),
            records: records.map(|_| AtomicU64::new(0)).collect(),
            granule: granule.ilog2(),
            is_concurrent,
        }
    }

    #[inline(always)]
    fn records(&self, at: usize, size: u32) -> &[AtomicU64] {
        &self.records[at >> self.granule..((at + size as usize - 1) >> self.granule) + 1]
    }

    /// Notes an access, and says whether the bytes were defined. `defines` says whether they are now, if it changes them.
    #[inline(always)]
    pub fn visit(
        &self,
        at: usize,
        size: u32,
        Visit(visit): Visit,
        defines: Option<bool>,
        meeting: &mut Option<Meeting>,
    ) -> bool {
        let mut flags = 0;
        for record in self.records(at, size) {
            let mut old = record.load(Relaxed);
            loop {
                let mut new = if old & ACCESSES == 0 {
                    visit
                } else {
                    join(old, visit, meeting)
                };
                if let Some(is_defined) = defines {
                    new = new & !UNDEFINED | if is_defined { 0 } else { UNDEFINED };
                }
                if !self.is_concurrent {
                    record.store(new, Relaxed);
                } else if new != old
                    && let Err(changed) = record.compare_exchange(old, new, Relaxed, Relaxed)
                {
                    old = changed;
                    continue;
                }
                break;
            }
            flags |= old;
        }
        flags & UNDEFINED == 0
    }

    pub fn set_defined(&self, at: usize, size: u32, is_defined: bool) {
        for record in self.records(at, size) {
            match is_defined {
                true => record.fetch_and(!UNDEFINED, Relaxed),
                false => record.fetch_or(UNDEFINED, Relaxed),
            };
        }
    }

    /// An aligned scalar within bounds.
    #[inline(always)]
    pub fn get(&self, at: usize, size: u32) -> u64 {
        let low = self.words[at / 4].load(Relaxed) as u64;
        match size {
            4 => low,
            8 => low | (self.words[at / 4 + 1].load(Relaxed) as u64) << 32,
            _ => low >> (at % 4 * 8) & ((1 << (8 * size)) - 1),
        }
    }

    #[inline(always)]
    pub fn set(&self, at: usize, size: u32, bits: u64) {
        if size < 4 {
            self.update(at, size, &|_| bits);
            return;
        }
        self.words[at / 4].store(bits as u32, Relaxed);
        if size == 8 {
            self.words[at / 4 + 1].store((bits >> 32) as u32, Relaxed);
        }
    }

    /// Gives the old value. Only an update within one word is atomic among threads.
    pub fn update(&self, at: usize, size: u32, change: &dyn Fn(u64) -> u64) -> u64 {
        if size == 8 {
            let old = self.get(at, size);
            self.set(at, size, change(old));
            return old;
        }
        let (shift, mask) = (at % 4 * 8, !0u32 >> (32 - 8 * size));
        let merge = |word: u32| {
            let new = change((word >> shift & mask).into()) as u32 & mask;
            Some(word & !(mask << shift) | new << shift)
        };
        let (Ok(old) | Err(old)) = self.words[at / 4].fetch_update(Relaxed, Relaxed, merge);
        (old >> shift & mask).into()
    }

    /// The bytes, with zeros for those that are undefined, and the ranges of those in order.
    pub fn finish(self) -> (Vec<u8>, Vec<[u64; 2]>) {
        let words = self
            .words
            .into_iter()
            .map(|word| word.into_inner().to_le_bytes());
        let mut bytes = words.collect::<Vec<_>>().into_flattened();
        bytes.truncate(self.len as usize);
        let mut undefined: Vec<[u64; 2]> = Vec::new();
        for (at, record) in (0..).zip(self.records) {
            if record.into_inner() & UNDEFINED != 0 {
                let (start, end) = (at << self.granule, ((at + 1) << self.granule).min(self.len));
                bytes[start as usize..end as usize].fill(0);
                match undefined.last_mut() {
                    Some(last) if last[1] == start => last[1] = end,
                    _ => undefined.push([start, end]),
                }
            }
        }
        (bytes, undefined)
    }
}

/// A record after one more access. It keeps its first workgroup, and the step of its first access or first write.
#[inline(always)]
fn join(old: u64, visit: u64, meeting: &mut Option<Meeting>) -> u64 {
    let mut new = old | visit & ACCESSES;
    if old & UPDATES != 0 && visit & UPDATES != 0 && (old ^ visit) & UPDATES != 0 {
        new |= ORDERED;
    }
    if (old ^ visit) >> GROUP_SHIFT != 0 {
        new |= SHARED;
    }
    if new & SHARED == 0 {
        if visit & !old & WRITTEN != 0 {
            new = new & !STEP_MASK | visit & STEP_MASK;
        }
        return new;
    }
    let only_reads = new & (WRITTEN | UPDATES) == 0;
    let commutes = new & ACCESSES & !UPDATES == 0 && new & UPDATES != ORDERED;
    if only_reads || commutes {
        return new;
    }
    let race = match old {
        _ if old & RACED != 0 => None,
        _ if old & WRITTEN != 0 => Some(Touch::Write),
        _ if old & READ != 0 && visit & (WRITTEN | UPDATES) != 0 => Some(Touch::Read),
        _ if old & UPDATES != 0 && visit & (READ | WRITTEN) != 0 => Some(Touch::AtomicWrite),
        _ if visit & WRITTEN != 0 => Some(Touch::AtomicRead),
        _ => None,
    };
    *meeting = Some(Meeting {
        group: (old >> GROUP_SHIFT) as u32,
        step: ((old & STEP_MASK) >> STEP_SHIFT) as u32,
        race: race.or(meeting.and_then(|earlier| earlier.race)),
    });
    new | if race.is_some() { RACED } else { 0 }
}
