//! A model of ray queries. The operands of a query add up to a phase, as a texture's do, and what it meets is a
//! function of that phase and of how far it has proceeded.

use spirv::Op;

use super::Run;
use super::image::contribution;
use crate::interp::code::{Halt, Outcome, Special, Val, slots_at};
use crate::interp::number::{Num, fraction, mix};
use crate::interp::registers::each_lane;
use crate::interp::types::RAY_QUERY_SLOTS;

// Where a query's state lies in its slots.
const PHASE: u32 = 0;
/// How many candidates it has yet to offer.
const REMAINING: u32 = 1;
/// The committed intersection's type.
const COMMITTED: u32 = 2;
/// What `REMAINING` was when that intersection was a candidate.
const COMMITTED_AT: u32 = 3;
/// The operands from the flags to the direction follow in order.
const FLAGS: u32 = 4;
const ORIGIN: u32 = 6;
const T_MIN: u32 = 9;
const DIRECTION: u32 = 10;

impl Run<'_> {
    pub(super) fn ray_query(&mut self, special: &Special) -> Outcome {
        self.wave
            .registers
            .forget(special.result.slot, special.result.count);
        each_lane!(lane in self.wave.registers.active => {
            let registers = &self.wave.registers;
            let address = registers.component(special.arg(0), 0, lane);
            let slot = address.and_then(|address| slots_at(address, RAY_QUERY_SLOTS, registers.slots.len()));
            let slot = slot.ok_or(Halt::Undefined("used an undefined ray query"))?;
            let query = Val { slot, count: RAY_QUERY_SLOTS, num: Num::F64, ty: 0 };
            match special.op {
                Op::RayQueryInitializeKHR => self.start_query(special, query, lane),
                _ => _ = self.use_query(special, query, lane),
            }
        });
        Ok(())
    }

    fn start_query(&mut self, special: &Special, query: Val, lane: usize) {
        let registers = &mut self.wave.registers;
        let scene = registers.component(special.arg(1), 0, lane);
        let mut phase = scene
            .map(|scene| 8.0 * fraction(self.setting.inputs.word(self.resources.key(scene).0)));
        let mut at = FLAGS;
        for &arg in &special.args[2..] {
            for index in 0..arg.count {
                let added = registers
                    .number(arg, index, lane)
                    .and_then(|value| contribution(at as u64, value.clamp(-1e30, 1e30)));
                phase = phase.zip(added).map(|(phase, added)| phase + added);
                registers.put(query, at, lane, registers.component(arg, index, lane));
                at += 1;
            }
        }
        let level = |turn: f64| phase.map(|phase| (1.5 + 1.49 * (phase + turn).sin()) as u64);
        registers.put(query, PHASE, lane, phase.map(f64::to_bits));
        registers.put(
            query,
            REMAINING,
            lane,
            level(0.0).map(|candidates| candidates + 1),
        );
        // An opaque triangle is committed without being offered.
        registers.put(query, COMMITTED, lane, level(2.0).map(|level| level % 2));
        registers.put(query, COMMITTED_AT, lane, Some(0));
    }

    /// Gives `None`, and leaves the result undefined, if the query is undefined.
    fn use_query(&mut self, special: &Special, query: Val, lane: usize) -> Option<()> {
        let (registers, result) = (&mut self.wave.registers, special.result);
        let (phase, remaining) = (
            registers.number(query, PHASE, lane)?,
            registers.component(query, REMAINING, lane)?,
        );
        let kept = match special.op {
            Op::RayQueryProceedKHR => {
                registers.put(query, REMAINING, lane, Some(remaining.saturating_sub(1)));
                registers.put(result, 0, lane, Some((remaining > 1) as u64));
                return Some(());
            }
            Op::RayQueryTerminateKHR => {
                registers.put(query, REMAINING, lane, Some(0));
                return Some(());
            }
            Op::RayQueryConfirmIntersectionKHR | Op::RayQueryGenerateIntersectionKHR => {
                let generated = special.op == Op::RayQueryGenerateIntersectionKHR;
                let distance = if generated {
                    registers.number(special.arg(1), 0, lane)
                } else {
                    Some(0.0)
                };
                let moved = distance.and_then(|distance| contribution(0, distance));
                registers.put(
                    query,
                    PHASE,
                    lane,
                    moved.map(|moved| (phase + moved).to_bits()),
                );
                registers.put(query, COMMITTED, lane, Some(1 + generated as u64));
                registers.put(query, COMMITTED_AT, lane, Some(remaining));
                return Some(());
            }
            Op::RayQueryGetRayFlagsKHR => Some(FLAGS),
            Op::RayQueryGetRayTMinKHR => Some(T_MIN),
            Op::RayQueryGetWorldRayOriginKHR => Some(ORIGIN),
            Op::RayQueryGetWorldRayDirectionKHR => Some(DIRECTION),
            _ => None,
        };
        let committed = registers.component(special.arg(1), 0, lane) == Some(1);
        let kept = kept.or(
            (committed && special.op == Op::RayQueryGetIntersectionTypeKHR).then_some(COMMITTED),
        );
        let hit = if committed {
            registers.component(query, COMMITTED_AT, lane)?
        } else {
            remaining
        };
        for index in 0..result.count {
            let word = self
                .setting
                .inputs
                .word(mix(mix(special.op as u64, hit), index as u64));
            let level = 0.5 + 0.499 * (phase + 8.0 * fraction(word)).sin();
            let range = match result.num {
                _ if special.op == Op::RayQueryGetIntersectionTypeKHR => 2.0,
                Num::Bool => 2.0,
                num if num.is_float() => 1.0,
                _ => 8.0,
            };
            let value = match kept {
                Some(first) => registers.component(query, first + index, lane),
                None => Some(result.num.encode(level * range)),
            };
            registers.put(result, index, lane, value);
        }
        Some(())
    }
}
