//! The two modules of a comparison, with what tests need to know of each.

use std::rc::Rc;

use super::changes::Changes;
use super::{Options, qualifiers};
use crate::interp::Survey;
use crate::module::Module;
use crate::prove::Gap;

pub(super) struct Subject<'a> {
    pub survey: Survey<'a>,
    /// For each instruction, bits from `tag`.
    pub tags: Rc<[u16]>,
}

pub(super) struct Subjects<'a> {
    pub sides: [Subject<'a>; 2],
    /// See `Changes::is_edit`.
    pub is_edit: bool,
}

impl<'a> Subjects<'a> {
    pub fn new(modules: [&'a Module; 2], gap: &Gap, options: &Options) -> Self {
        // An optimizer leaves too little in place for it to be worth looking.
        let mut changes = if options.is_build {
            Changes::unknown(modules)
        } else {
            Changes::between(modules)
        };
        changes.add(0, modules[0], &gap.old);
        changes.add(1, modules[1], &gap.new);
        let Changes {
            tags: [old, new],
            is_edit,
        } = changes;
        let subject = |module, mut tags: Vec<u16>| {
            qualifiers::add_tags(module, &mut tags);
            Subject {
                survey: Survey::new(module),
                tags: tags.into(),
            }
        };
        Self {
            sides: [subject(modules[0], old), subject(modules[1], new)],
            is_edit,
        }
    }

    pub fn modules(&self) -> [&'a Module; 2] {
        self.sides.each_ref().map(|side| side.survey.module)
    }
}
