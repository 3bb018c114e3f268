//! A module's instructions as a linked list, divided into SPIR-V's sections and indexed by id.

use std::collections::HashMap;

use super::{Id, Instruction};
pub(super) use crate::module::Section;

/// Where an instruction is in its [`Editor`](super::Editor). No other edit disturbs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place(usize);

const SECTIONS: usize = Section::ALL.len();

impl Section {
    /// The mark that follows the section's last instruction.
    pub(super) fn end(self) -> Place {
        Place(self as usize)
    }
}

#[derive(Clone)]
struct Node {
    /// `None` for the end of a section, and for what has been removed.
    instruction: Option<Instruction>,
    section: Section,
    previous: usize,
    next: usize,
}

/// A ring whose first nodes are the sections' ends.
#[derive(Clone)]
pub(super) struct List {
    nodes: Vec<Node>,
    definitions: HashMap<Id, Place>,
    /// The names and decorations of each id.
    annotations: HashMap<Id, Vec<Place>>,
    /// Types and constants, without their results.
    declarations: HashMap<Instruction, Vec<Place>>,
}

impl List {
    pub fn new() -> Self {
        let end = |section: Section| {
            let at = section as usize;
            Node {
                instruction: None,
                section,
                previous: (at + SECTIONS - 1) % SECTIONS,
                next: (at + 1) % SECTIONS,
            }
        };
        let (definitions, annotations, declarations) = Default::default();
        Self {
            nodes: Section::ALL.map(end).into(),
            definitions,
            annotations,
            declarations,
        }
    }

    pub fn get(&self, place: Place) -> Option<&Instruction> {
        self.nodes.get(place.0)?.instruction.as_ref()
    }

    pub fn section(&self, place: Place) -> Section {
        self.nodes[place.0].section
    }

    pub fn after(&self, place: Place) -> Place {
        Place(self.nodes[place.0].next)
    }

    pub fn find(&self, id: Id) -> Option<Place> {
        self.definitions.get(&id).copied()
    }

    pub fn annotations(&self, id: Id) -> impl Iterator<Item = (Place, &Instruction)> {
        self.annotations
            .get(&id)
            .into_iter()
            .flatten()
            .filter_map(|&place| Some((place, self.get(place)?)))
    }

    /// The results of the declarations that equal `wanted`, which has no result.
    pub fn equals(&self, wanted: &Instruction) -> impl Iterator<Item = Id> {
        self.declarations
            .get(wanted)
            .into_iter()
            .flatten()
            .filter_map(|&place| Some(self.get(place)?.id))
    }

    /// The instructions from `first` to the end of its section.
    pub fn from(&self, first: Place) -> impl Iterator<Item = (Place, &Instruction)> {
        std::iter::successors(Some(first), |&place| Some(self.after(place)))
            .map_while(|place| Some((place, self.get(place)?)))
    }

    /// The first instruction of a section, or its end if it has none.
    pub fn start(&self, section: Section) -> Place {
        self.after(Place((section as usize + SECTIONS - 1) % SECTIONS))
    }

    pub fn in_section(&self, section: Section) -> impl Iterator<Item = (Place, &Instruction)> {
        self.from(self.start(section))
    }

    pub fn all(&self) -> impl Iterator<Item = (Place, &Instruction)> {
        self.nodes[..SECTIONS]
            .iter()
            .flat_map(|end| self.in_section(end.section))
    }

    pub fn insert_before(&mut self, next: Place, instruction: Instruction) -> Place {
        let (place, previous) = (Place(self.nodes.len()), self.nodes[next.0].previous);
        self.nodes.push(Node {
            instruction: None,
            section: self.section(next),
            previous,
            next: next.0,
        });
        (self.nodes[previous].next, self.nodes[next.0].previous) = (place.0, place.0);
        self.fill(place, instruction);
        place
    }

    pub fn replace(&mut self, place: Place, instruction: Instruction) {
        self.empty(place);
        self.fill(place, instruction);
    }

    pub fn remove(&mut self, place: Place) -> Option<Instruction> {
        let removed = self.empty(place)?;
        let Node { previous, next, .. } = self.nodes[place.0];
        (self.nodes[previous].next, self.nodes[next].previous) = (next, previous);
        Some(removed)
    }

    fn fill(&mut self, place: Place, instruction: Instruction) {
        self.definitions
            .extend(instruction.result().map(|id| (id, place)));
        if let Some(id) = instruction.annotated() {
            self.annotations.entry(id).or_default().push(place);
        } else if self.section(place) == Section::Declarations {
            self.declarations
                .entry(instruction.clone().with_result(0))
                .or_default()
                .push(place);
        }
        self.nodes[place.0].instruction = Some(instruction);
    }

    fn empty(&mut self, place: Place) -> Option<Instruction> {
        let old = self.nodes.get_mut(place.0)?.instruction.take()?;
        self.definitions.remove(&old.id);
        let index = match old.annotated() {
            Some(id) => self.annotations.get_mut(&id),
            None => self.declarations.get_mut(&old.clone().with_result(0)),
        };
        index
            .into_iter()
            .for_each(|places| places.retain(|&other| other != place));
        Some(old)
    }
}
