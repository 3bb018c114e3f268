//! Which variables are sure to stay in memory as they are, so that the passes on variables need not look again.
//!
//! That holds for an aggregate that is indexed by a variable, or whose length is not known, and is either written in
//! parts or is a table unlike any other. `simplify` notes the accesses that show it, since it meets all that can still run.

use spirv::Op;

use crate::opt::analysis::alias;
use crate::opt::ir::views::{Access, Chain, Variable};
use crate::opt::ir::{Func, List, Shader, SparseMap, Value, flag};

/// The last accesses of each kind that one variable has, or `NONE`.
#[derive(Clone, Copy, Debug, Default)]
struct Witnesses {
    /// A load or store of a member that is only known at run time.
    dynamic: Value,
    partial_store: Value,
    is_stored: bool,
}

#[derive(Debug, Default)]
pub(in crate::opt) struct Settled {
    places: SparseMap<Value>,
    witnesses: List<Witnesses>,
}

impl Settled {
    pub fn reset(&mut self) {
        self.places.reset(0);
        self.witnesses.clear();
    }

    /// Takes in a load or a store, of memory that belongs to some variable.
    pub fn note(&mut self, s: &Shader, access: Value) {
        let pointer = Access(access).pointer(s);
        let variable = alias::root(s, pointer);
        if s.has(variable, flag::GLOBAL) {
            return;
        }
        let place = self.places.get(variable).unwrap_or_else(|| {
            self.places.set(variable, self.witnesses.len());
            self.witnesses.push(Witnesses::default())
        });
        let found = &mut self.witnesses[place];
        if is_dynamic(s, variable, pointer) {
            found.dynamic = access;
        }
        if s.is(access, Op::Store) {
            found.is_stored = true;
            if pointer != variable {
                found.partial_store = access;
            }
        }
    }

    /// Whether each variable that the function has left is settled.
    pub fn holds_for(&self, s: &Shader, function: Func) -> bool {
        let mut tables = Vec::new();
        for variable in s[function].locals.iter() {
            if s[variable].is_removed() {
                continue;
            }
            let Some(found) = self.places.get(variable).map(|place| self.witnesses[place]) else {
                return false;
            };
            if s[found.dynamic].is_removed()
                || !is_dynamic(s, variable, Access(found.dynamic).pointer(s))
                || (found.is_stored && s[found.partial_store].is_removed())
            {
                return false;
            }
            if !found.is_stored {
                tables.extend(Variable(variable).initializer(s));
            }
        }
        tables.sort_unstable();
        tables.windows(2).all(|pair| pair[0] != pair[1])
    }
}

fn is_dynamic(s: &Shader, variable: Value, pointer: Value) -> bool {
    let (chain, ty) = (Chain(pointer), s.pointee(variable));
    s[pointer].is_chain()
        && chain.base(s) == variable
        && !chain.indices(s).is_empty()
        && s.is_aggregate(ty)
        && (!s.has(s.get(chain.indices(s).at(0)), flag::CONSTANT) || s.member_count(ty).is_none())
}
