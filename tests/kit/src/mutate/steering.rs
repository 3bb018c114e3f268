//! Hands a module's decisions to new specialization constants.

use std::collections::HashMap;

use spirv::{Decoration, Op};

use super::{BOUND, instructions, opcode};
use crate::random::Rng;

/// Above the ids that test shaders use.
const FIRST_SPEC_ID: u32 = 1000;

/// Makes about half of the conditions, selectors and loop bounds specialization constants. Gives the module, and a
/// value for each new constant by its id: 0 or 1 for a boolean, and a small number otherwise.
pub fn steer_by_constants(words: &[u32], random: &mut Rng) -> (Vec<u32>, Vec<(u32, u32)>) {
    let (mut words, mut values) = (words.to_vec(), Vec::new());
    let (mut decorations, mut constants): (Vec<u32>, Vec<u32>) = Default::default();
    // Whether each usable type is the boolean, and the type of each value of such a type.
    let (mut types, mut type_of) = (HashMap::<u32, bool>::new(), HashMap::<u32, u32>::new());
    let (mut first_type, mut first_function) = (None, None);
    for range in instructions(&words) {
        let (start, op) = (range.start, opcode(words[range.start]));
        let operand = match (op, &words[range][1..]) {
            (Some(Op::TypeBool), &[id]) | (Some(Op::TypeInt), &[id, 32, _]) => {
                types.insert(id, op == Some(Op::TypeBool));
                None
            }
            (Some(Op::BranchConditional | Op::Switch), _) => Some(start + 1),
            (Some(Op::Select), _) => Some(start + 3),
            (Some(Op::ULessThan | Op::SLessThan | Op::LogicalAnd | Op::LogicalOr), _) => {
                Some(start + 4)
            }
            _ => None,
        };
        let code = words[start] & 0xffff;
        if (Op::TypeVoid as u32..=Op::TypeForwardPointer as u32).contains(&code) {
            first_type.get_or_insert(start);
        } else if op == Some(Op::Function) {
            first_function.get_or_insert(start);
        } else if words[start] >> 16 > 2 && types.contains_key(&words[start + 1]) {
            type_of.insert(words[start + 2], words[start + 1]);
        }
        if let Some(at) = operand
            && let Some(&ty) = type_of.get(&words[at])
            && random.percent(50)
        {
            let (id, spec_id) = (words[BOUND], FIRST_SPEC_ID + values.len() as u32);
            (words[BOUND], words[at]) = (id + 1, id);
            decorations.extend([
                4 << 16 | Op::Decorate as u32,
                id,
                Decoration::SpecId as u32,
                spec_id,
            ]);
            match types[&ty] {
                true => constants.extend([3 << 16 | Op::SpecConstantTrue as u32, ty, id]),
                false => constants.extend([4 << 16 | Op::SpecConstant as u32, ty, id, 1]),
            }
            values.push((spec_id, random.below(if types[&ty] { 2 } else { 4 }) as u32));
        }
    }
    if let (Some(first_type), Some(first_function)) = (first_type, first_function) {
        words.splice(first_function..first_function, constants);
        words.splice(first_type..first_type, decorations);
    }
    (words, values)
}
