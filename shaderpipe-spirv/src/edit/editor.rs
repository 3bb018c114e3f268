//! The editor: reading a module, and inserting, replacing and removing instructions.

use std::fmt;

use spirv::{ExecutionModel, Op};

use super::list::{List, Section};
use super::{Id, Instruction, Place, refused};
use crate::binary::{self, HEADER_WORDS, MAX_ID_BOUND};
use crate::error::Result;
use crate::grammar::{self, Context, ExtSet, Fault};
use crate::module::Module;

/// A module that is being edited. See the [module's example](super).
///
/// An instruction that is refused changes nothing. Ids keep their numbers throughout.
#[derive(Clone)]
pub struct Editor {
    pub(super) header: [u32; HEADER_WORDS],
    pub(super) list: List,
}

/// An entry point.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntryPoint {
    /// Its name.
    pub name: String,
    /// Its stage.
    pub model: ExecutionModel,
    /// Its function.
    pub function: Id,
    /// The variables that it lists. [`Editor::into_words`] adds those that edits have made it use.
    pub interface: Vec<Id>,
}

impl fmt::Debug for Editor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Editor")
            .field("version", &self.version())
            .field("bound", &self.bound())
            .finish_non_exhaustive()
    }
}

impl Editor {
    /// Opens a module, in either byte order. Decoration groups become plain decorations.
    pub fn new(words: &[u32]) -> Result<Self> {
        Self::of(&Module::parse(words.to_vec())?)
    }

    pub(super) fn of(module: &Module) -> Result<Self> {
        let mut editor = Self {
            header: [0; HEADER_WORDS],
            list: List::new(),
        };
        editor.header.copy_from_slice(&module.words[..HEADER_WORDS]);
        // A line just before the first function is that function's.
        let globals = module
            .globals()
            .iter()
            .rposition(|inst| inst.op != Op::Line)
            .map_or(0, |last| last + 1);
        for (index, inst) in module.insts.iter().enumerate() {
            let section = if index < globals {
                Section::of(inst.op)
            } else if index >= module.graphs_start {
                Section::Graphs
            } else {
                Section::Functions
            };
            let operands = module.operands(inst).to_vec();
            editor.list.insert_before(
                section.end(),
                Instruction {
                    opcode: inst.opcode,
                    ty: inst.ty,
                    id: inst.id,
                    operands,
                },
            );
        }
        editor.flatten_groups().map(|()| editor)
    }

    /// The SPIR-V version, as in `(1, 5)`.
    pub fn version(&self) -> (u8, u8) {
        let [_, major, minor, _] = self.header[1].to_be_bytes();
        (major, minor)
    }

    pub(super) fn bound(&self) -> Id {
        self.header[3]
    }

    /// An id that nothing uses yet.
    pub fn new_id(&mut self) -> Id {
        let id = self.bound().max(1);
        self.header[3] = id.saturating_add(1);
        id
    }

    /// The entry points, in the module's order.
    pub fn entry_points(&self) -> Vec<EntryPoint> {
        let entries = self
            .list
            .in_section(Section::EntryPoints)
            .filter(|(_, inst)| inst.is(Op::EntryPoint));
        let entry = |(_, inst): (Place, &Instruction)| {
            let (name, count) = binary::read_string(&inst.operands[2..]);
            let (model, function) = (
                ExecutionModel::from_u32(inst.operands[0])?,
                inst.operands[1],
            );
            Some(EntryPoint {
                name,
                model,
                function,
                interface: inst.operands[2 + count..].to_vec(),
            })
        };
        entries.filter_map(entry).collect()
    }

    /// Every instruction, in the module's order.
    pub fn instructions(&self) -> impl Iterator<Item = (Place, &Instruction)> {
        self.list.all()
    }

    /// The instruction at `place`, unless it has been removed.
    pub fn get(&self, place: Place) -> Option<&Instruction> {
        self.list.get(place)
    }

    /// Where `id` is defined.
    pub fn find(&self, id: Id) -> Option<Place> {
        self.list.find(id)
    }

    /// The instruction that defines `id`.
    pub fn definition(&self, id: Id) -> Option<&Instruction> {
        self.get(self.find(id)?)
    }

    /// Adds an instruction that belongs outside functions, such as an execution mode or an image type, at the end
    /// of its section.
    pub fn add(&mut self, instruction: Instruction) -> Result<Place> {
        self.insert(Section::of(instruction.info().op).end(), instruction)
    }

    /// Inserts an instruction just before `place`.
    pub fn insert_before(&mut self, place: Place, instruction: Instruction) -> Result<Place> {
        self.existing(place)?;
        self.insert(place, instruction)
    }

    /// Inserts an instruction just after `place`.
    pub fn insert_after(&mut self, place: Place, instruction: Instruction) -> Result<Place> {
        self.existing(place)?;
        self.insert(self.list.after(place), instruction)
    }

    /// Puts an instruction in place of another. It may have the same result.
    pub fn replace(&mut self, place: Place, instruction: Instruction) -> Result<()> {
        self.existing(place)?;
        self.check(&instruction, self.list.section(place), Some(place))?;
        self.list.replace(place, instruction);
        Ok(())
    }

    /// Removes an instruction and gives it back. Unless its result is defined again, that result's names and
    /// decorations go too, as does its mention in an entry point.
    pub fn remove(&mut self, place: Place) -> Result<Instruction> {
        self.list.remove(place).ok_or_else(|| refused(GONE))
    }

    /// Makes every instruction that uses `old` use `new`, except the one that defines `new`. Names and decorations
    /// stay with `old`. This reads the whole module.
    pub fn replace_uses(&mut self, old: Id, new: Id) -> Result<()> {
        self.defined(new)?;
        let users = self
            .list
            .all()
            .filter(|(_, inst)| inst.id != new && (inst.ty == old || inst.operands.contains(&old)));
        let users: Vec<_> = users.map(|(place, inst)| (place, inst.clone())).collect();
        for (place, mut inst) in users {
            // `into_words` sees to the interface lists.
            let kept = |at: usize| {
                (at == 0 && inst.annotated().is_some()) || (at > 1 && inst.is(Op::EntryPoint))
            };
            let uses: Vec<_> = self
                .id_operands(&inst)?
                .into_iter()
                .filter(|&at| inst.operands[at] == old && !kept(at))
                .collect();
            uses.into_iter().for_each(|at| inst.operands[at] = new);
            inst.ty = if inst.ty == old && old != 0 {
                new
            } else {
                inst.ty
            };
            self.list.replace(place, inst);
        }
        Ok(())
    }

    fn existing(&self, place: Place) -> Result<&Instruction> {
        self.get(place).ok_or_else(|| refused(GONE))
    }

    pub(super) fn defined(&self, id: Id) -> Result<&Instruction> {
        self.definition(id)
            .ok_or_else(|| refused(format!("nothing defines %{id}")))
    }

    pub(super) fn insert(&mut self, next: Place, instruction: Instruction) -> Result<Place> {
        self.check(&instruction, self.list.section(next), None)?;
        Ok(self.list.insert_before(next, instruction))
    }

    /// Refuses what cannot be right, whatever edits follow.
    fn check(&self, inst: &Instruction, section: Section, replaced: Option<Place>) -> Result<()> {
        let info = inst.info();
        let home = Section::of(info.op);
        let is_declaration = ["Type", "Constant", "SpecConstant"]
            .iter()
            .any(|start| info.name.starts_with(start));
        let fits = match section {
            Section::Graphs => {
                home == section || matches!(info.op, Op::ExtInst | Op::CompositeExtract)
            }
            Section::Functions => home == Section::Declarations && !is_declaration,
            Section::Declarations => {
                home == section
                    && (is_declaration
                        || may_be_global(info.op)
                        || info.opcode == grammar::newer_opcode::POISON)
            }
            _ => home == section,
        };
        let mut ids = self
            .id_operands(inst)?
            .into_iter()
            .map(|at| inst.operands[at])
            .chain(inst.result_type())
            .chain(inst.result());
        let fault = if matches!(
            info.op,
            Op::DecorationGroup | Op::GroupDecorate | Op::GroupMemberDecorate
        ) {
            "is deprecated: decorate each id".into()
        } else if !fits && section == Section::Declarations && home == section {
            "belongs in a function".into()
        } else if !fits {
            "does not belong there: `add` puts it in its own section".into()
        } else if info.has_type != (inst.ty != 0) {
            if info.has_type {
                "needs a result type"
            } else {
                "has no result type"
            }
            .into()
        } else if info.has_result != (inst.id != 0) {
            if info.has_result {
                "needs a result"
            } else {
                "has no result"
            }
            .into()
        } else if inst.word_count() > usize::from(u16::MAX) {
            "is past SPIR-V's limit of 65535 words".into()
        } else if self.bound() > MAX_ID_BOUND {
            format!("would put the id bound past the limit of {MAX_ID_BOUND}")
        } else if let Some(id) = ids.find(|&id| id == 0 || id >= self.bound()) {
            format!("has the id {id}, which is neither the module's nor from `new_id`")
        } else if self
            .find(inst.id)
            .is_some_and(|other| Some(other) != replaced)
        {
            format!("would define %{} a second time", inst.id)
        } else {
            return Ok(());
        };
        Err(refused(format!("Op{} {fault}", info.name)))
    }

    /// Which of the instruction's operand words are ids.
    pub(super) fn id_operands(&self, inst: &Instruction) -> Result<Vec<usize>> {
        let (info, first) = (
            inst.info(),
            inst.operands.first().and_then(|&id| self.definition(id)),
        );
        let context = match (info.op, first) {
            (Op::Switch, Some(selector)) => {
                let ty = self.definition(selector.ty).filter(|ty| ty.is(Op::TypeInt));
                Context {
                    wide_selector: ty.is_some_and(|ty| ty.operands[0] > 32),
                    set: None,
                }
            }
            (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, Some(import)) => Context {
                wide_selector: false,
                set: ExtSet::from_name(&import.string(0)),
            },
            _ => Context::default(),
        };
        let mut ids = Vec::new();
        let mut visit = |kind, at, _| ids.extend(grammar::is_id(kind).then_some(at));
        let fault = match grammar::walk(info, &inst.operands, context, &mut visit) {
            Ok(()) => return Ok(ids),
            Err(Fault::Missing(kind)) => format!("lacks an operand ({kind:?})"),
            Err(Fault::Extra) => "has more operands than it takes".into(),
            Err(Fault::UnterminatedString) => "has a string with no end".into(),
            Err(Fault::UnknownValue(kind, value)) => format!("has {value}, which is no {kind:?}"),
        };
        Err(refused(format!("Op{} {fault}", info.name)))
    }
}

const GONE: &str = "the instruction at that place has been removed";

/// Whether `op` may stand among the types and constants.
fn may_be_global(op: Op) -> bool {
    matches!(
        op,
        Op::Variable
            | Op::UntypedVariableKHR
            | Op::Undef
            | Op::Line
            | Op::NoLine
            | Op::ExtInst
            | Op::ExtInstWithForwardRefsKHR
    )
}
