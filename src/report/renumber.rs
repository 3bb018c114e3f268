//! Gives a module the ids that another uses for the same things, so that their listings differ only where they do.

use std::collections::{HashMap, VecDeque};

use spirv::Op;

use crate::compare::align;
use crate::grammar;
use crate::module::{Id, Inst, Module};

/// The words of `new`, with each id that has a counterpart in `old` numbered like it, and the rest numbered apart.
pub(super) fn like(old: &Module, new: &Module) -> Vec<u32> {
    let (old_keys, new_keys) = (keys(old), keys(new));
    let (old_globals, new_globals) = (old.globals().len(), new.globals().len());
    let mut ids = vec![0; new.bound() as usize];

    // The order of declarations means nothing, so they pair up by what they are.
    let mut declared = HashMap::<u64, VecDeque<Id>>::new();
    for (inst, key) in old
        .globals()
        .iter()
        .zip(&old_keys)
        .filter(|(inst, _)| inst.id != 0)
    {
        declared.entry(*key).or_default().push_back(inst.id);
    }
    for (inst, key) in new
        .globals()
        .iter()
        .zip(&new_keys)
        .filter(|(inst, _)| inst.id != 0)
    {
        ids[inst.id as usize] = declared
            .get_mut(key)
            .and_then(VecDeque::pop_front)
            .unwrap_or(0);
    }

    // Code pairs up by position. An instruction that changed in place keeps its id, or its users would change too.
    let (old_code, new_code) = (&old.insts[old_globals..], &new.insts[new_globals..]);
    let mut from = (0, 0);
    let pairs = align(&old_keys[old_globals..], &new_keys[new_globals..]);
    for (old_at, new_at) in pairs.into_iter().chain([(old_code.len(), new_code.len())]) {
        let changed = old_code[from.0..old_at]
            .iter()
            .rev()
            .zip(new_code[from.1..new_at].iter().rev());
        let changed: Vec<_> = changed
            .take_while(|(was, is)| ids.get(is.ty as usize) == Some(&was.ty))
            .collect();
        for (was, is) in changed
            .into_iter()
            .chain(old_code.get(old_at).zip(new_code.get(new_at)))
        {
            if is.id != 0 {
                ids[is.id as usize] = was.id;
            }
        }
        from = (old_at + 1, new_at + 1);
    }

    let mut bound = old.bound();
    for id in ids.iter_mut().skip(1).filter(|id| **id == 0) {
        (*id, bound) = (bound, bound + 1);
    }
    let mut words = new.words.clone();
    words[3] = bound;
    for inst in &new.insts {
        let mut renumber =
            |at: usize| words[at] = ids.get(words[at] as usize).copied().unwrap_or(0);
        (inst.offset() + 1..inst.start as usize).for_each(&mut renumber);
        id_operands(new, inst, &mut |at| renumber(inst.start as usize + at));
    }
    words
}

fn id_operands(module: &Module, inst: &Inst, visit: &mut dyn FnMut(usize)) {
    if inst.op == Op::EntryPoint {
        module.walk(inst, &mut |kind, first, _| {
            if grammar::is_id(kind) {
                visit(first)
            }
        });
    } else {
        (0..inst.len as usize)
            .filter(|&at| inst.ids.has(at))
            .for_each(visit);
    }
}

fn mix(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(23) ^ word)
        .wrapping_add(1)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// For each instruction, a hash of what it is that no id number goes into. A use of a declaration counts by what that
/// is, and a use of anything else only by its name, so that one change does not spread down a function.
fn keys(module: &Module) -> Vec<u64> {
    let mut identity = vec![0u64; module.bound() as usize];
    let info = module.info();
    let hash_of = |words: &[u32]| words.iter().fold(0, |hash, &word| mix(hash, word as u64));
    let decorations = |id: Id| {
        info.all_of(info.decorated(id)).fold(0, |all, one| {
            all ^ mix(hash_of(one.parameters), one.number.into())
        })
    };
    for inst in module.insts.iter().filter(|inst| inst.id != 0) {
        let name = info.name(inst.id).unwrap_or_default();
        identity[inst.id as usize] = name.bytes().fold(0, |hash, byte| mix(hash, byte.into()));
    }
    let (globals, mut operands) = (module.globals().len(), Vec::new());
    let mut keys = Vec::with_capacity(module.insts.len());
    for (place, inst) in module.insts.iter().enumerate() {
        let (name, is_global) = (identity[inst.id as usize], place < globals && inst.id != 0);
        operands.clear();
        operands.extend(module.operands(inst).iter().map(|&word| word as u64));
        id_operands(module, inst, &mut |at| {
            operands[at] = identity.get(operands[at] as usize).copied().unwrap_or(0)
        });
        let key = if is_global && name != 0 {
            mix(inst.opcode as u64, name)
        } else {
            let head = [
                identity[inst.ty as usize],
                name,
                if is_global { decorations(inst.id) } else { 0 },
            ];
            head.iter()
                .chain(&operands)
                .fold(inst.opcode as u64, |hash, &word| mix(hash, word))
        };
        if is_global {
            identity[inst.id as usize] = key;
        }
        keys.push(key);
    }
    keys
}
