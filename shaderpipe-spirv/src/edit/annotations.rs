//! Names, decorations, capabilities and extensions.

use std::collections::HashSet;

use spirv::{Capability, Decoration, Op};

use super::list::Section;
use super::{Editor, Id, Instruction, Place, refused};
use crate::error::{Error, ErrorKind, Result};
use crate::grammar::{self, OperandKind};

/// The most decorations that a module's decoration groups may stand for.
const MAX_GROUPED: usize = 1 << 20;

impl Editor {
    /// The name of `id`.
    pub fn name(&self, id: Id) -> Option<String> {
        self.list
            .annotations(id)
            .find(|(_, inst)| inst.is(Op::Name))
            .map(|(_, inst)| inst.string(1))
    }

    /// Names `id`, in place of any name that it has.
    pub fn set_name(&mut self, id: Id, name: &str) -> Result<()> {
        self.defined(id)?;
        self.annotate(Instruction::new(Op::Name, [id]).with_string(name), |old| {
            old.is(Op::Name)
        })
    }

    /// Names a member of a struct type, in place of any name that it has.
    pub fn set_member_name(&mut self, ty: Id, member: u32, name: &str) -> Result<()> {
        self.check_member(ty, member)?;
        let new = Instruction::new(Op::MemberName, [ty, member]).with_string(name);
        self.annotate(new, |old| {
            old.is(Op::MemberName) && old.operands[1] == member
        })
    }

    /// The operands of a decoration of `id`, or `None` if it lacks that decoration.
    pub fn decoration(&self, id: Id, decoration: Decoration) -> Option<&[u32]> {
        self.list
            .annotations(id)
            .find_map(|(_, inst)| operands_of(inst, None, decoration))
    }

    /// [`decoration`](Self::decoration), for a member of a struct type.
    pub fn member_decoration(&self, ty: Id, member: u32, decoration: Decoration) -> Option<&[u32]> {
        self.list
            .annotations(ty)
            .find_map(|(_, inst)| operands_of(inst, Some(member), decoration))
    }

    /// Decorates `id`, in place of any decoration of the same kind. For one with a string, use [`add`](Self::add).
    ///
    /// ```
    /// use shaderpipe_spirv::edit::spirv::{Decoration, StorageClass};
    /// use shaderpipe_spirv::edit::{Editor, Type};
    /// # let words = shaderpipe_spirv::assemble("OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450")?;
    /// let mut editor = Editor::new(&words)?;
    /// let float = editor.declare(Type::Float(32))?;
    /// let input = editor.add_variable(StorageClass::Input, float)?;
    /// editor.decorate(input, Decoration::Location, &[1])?;
    /// editor.decorate(input, Decoration::Location, &[2])?;
    /// assert_eq!(editor.decoration(input, Decoration::Location), Some(&[2][..]));
    /// # Ok::<(), shaderpipe_spirv::Error>(())
    /// ```
    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) -> Result<()> {
        self.defined(id)?;
        let op = if takes_ids(decoration) {
            Op::DecorateId
        } else {
            Op::Decorate
        };
        let new =
            Instruction::new(op, [id, decoration as u32]).with_operands(operands.iter().copied());
        self.annotate(new, |old| operands_of(old, None, decoration).is_some())
    }

    /// [`decorate`](Self::decorate), for a member of a struct type.
    pub fn decorate_member(
        &mut self,
        ty: Id,
        member: u32,
        decoration: Decoration,
        operands: &[u32],
    ) -> Result<()> {
        self.check_member(ty, member)?;
        let op = if takes_ids(decoration) {
            Op::MemberDecorateIdEXT
        } else {
            Op::MemberDecorate
        };
        let new = Instruction::new(op, [ty, member, decoration as u32])
            .with_operands(operands.iter().copied());
        self.annotate(new, |old| {
            operands_of(old, Some(member), decoration).is_some()
        })
    }

    /// Removes a decoration from `id`, and says whether it was there.
    pub fn remove_decoration(&mut self, id: Id, decoration: Decoration) -> bool {
        self.remove_all(
            self.annotations_where(id, |old| operands_of(old, None, decoration).is_some()),
        )
    }

    /// [`remove_decoration`](Self::remove_decoration), for a member of a struct type.
    pub fn remove_member_decoration(
        &mut self,
        ty: Id,
        member: u32,
        decoration: Decoration,
    ) -> bool {
        self.remove_all(self.annotations_where(ty, |old| {
            operands_of(old, Some(member), decoration).is_some()
        }))
    }

    /// Declares a capability, unless the module does.
    pub fn add_capability(&mut self, capability: Capability) {
        let new = Instruction::new(Op::Capability, [capability as u32]);
        if self.copies(&new).is_empty() {
            self.list.insert_before(Section::Capabilities.end(), new);
        }
    }

    /// Removes a capability, and says whether it was declared.
    pub fn remove_capability(&mut self, capability: Capability) -> bool {
        self.remove_all(self.copies(&Instruction::new(Op::Capability, [capability as u32])))
    }

    /// Declares an extension, unless the module does.
    pub fn add_extension(&mut self, name: &str) -> Result<()> {
        let new = Instruction::new(Op::Extension, []).with_string(name);
        if self.copies(&new).is_empty() {
            self.add(new).map(drop)
        } else {
            Ok(())
        }
    }

    /// Removes an extension, and says whether it was declared.
    pub fn remove_extension(&mut self, name: &str) -> bool {
        self.remove_all(self.copies(&Instruction::new(Op::Extension, []).with_string(name)))
    }

    /// The id of an extended instruction set such as `GLSL.std.450`, which is imported if need be.
    pub fn import(&mut self, name: &str) -> Result<Id> {
        if let Some((_, known)) = self
            .list
            .in_section(Section::Imports)
            .find(|(_, inst)| inst.string(0) == name)
        {
            return Ok(known.id);
        }
        let set = grammar::ExtSet::from_name(name)
            .ok_or_else(|| refused(format!("unknown instruction set {name:?}")))?;
        if name.starts_with("SPV_") {
            self.add_extension(name)?;
        } else if set.is_non_semantic() && self.version() < (1, 6) {
            self.add_extension("SPV_KHR_non_semantic_info")?;
        }
        self.define(Instruction::new(Op::ExtInstImport, []).with_string(name))
    }

    fn check_member(&self, ty: Id, member: u32) -> Result<()> {
        match self.defined(ty)? {
            found if found.is(Op::TypeStruct) && (member as usize) < found.operands.len() => Ok(()),
            _ => Err(refused(format!(
                "%{ty} is not a struct type with a member {member}"
            ))),
        }
    }

    fn annotations_where(&self, id: Id, wanted: impl Fn(&Instruction) -> bool) -> Vec<Place> {
        self.list
            .annotations(id)
            .filter(|(_, inst)| wanted(inst))
            .map(|(place, _)| place)
            .collect()
    }

    /// Adds a name or a decoration where the first one that it `replaces` was.
    fn annotate(
        &mut self,
        new: Instruction,
        replaces: impl Fn(&Instruction) -> bool,
    ) -> Result<()> {
        let old = self.annotations_where(new.operands[0], replaces);
        self.insert(
            old.first()
                .copied()
                .unwrap_or(Section::of(new.info().op).end()),
            new,
        )?;
        self.remove_all(old);
        Ok(())
    }

    fn copies(&self, wanted: &Instruction) -> Vec<Place> {
        let all = self.list.in_section(Section::of(wanted.info().op));
        all.filter(|(_, inst)| *inst == wanted)
            .map(|(place, _)| place)
            .collect()
    }

    pub(super) fn remove_all(&mut self, places: Vec<Place>) -> bool {
        places.iter().for_each(|&place| _ = self.list.remove(place));
        !places.is_empty()
    }

    /// Gives each id its group's decorations, so that one id's can change without the others'.
    pub(super) fn flatten_groups(&mut self) -> Result<()> {
        let (mut added, mut groups) = (Vec::new(), Vec::new());
        for (place, inst) in self.list.in_section(Section::Decorations) {
            let width = match inst.info().op {
                Op::GroupDecorate => 1,
                Op::GroupMemberDecorate => 2,
                Op::DecorationGroup => {
                    groups.extend(
                        self.annotations_where(inst.id, |_| true)
                            .into_iter()
                            .chain([place]),
                    );
                    continue;
                }
                _ => continue,
            };
            groups.push(place);
            for (_, shared) in self.list.annotations(inst.operands[0]) {
                let Some((None, words)) = shared.decoration() else {
                    continue;
                };
                let op = match (width, shared.info().op) {
                    (1, op) => op,
                    (_, Op::DecorateString) => Op::MemberDecorateString,
                    _ => Op::MemberDecorate,
                };
                added.extend(
                    inst.operands[1..]
                        .chunks(width)
                        .map(|target| Instruction::new(op, [target, words].concat())),
                );
                if added.len() > MAX_GROUPED {
                    let message = format!(
                        "the decoration groups stand for more than {MAX_GROUPED} decorations"
                    );
                    return Err(Error::new(ErrorKind::Limit, message));
                }
            }
        }
        self.remove_all(groups);
        if added.is_empty() {
            return Ok(());
        }
        // Groups may give an id what it already has, which a plain decoration may not.
        let mut known: HashSet<_> = self
            .list
            .in_section(Section::Decorations)
            .map(|(_, inst)| inst.clone())
            .collect();
        added
            .into_iter()
            .filter(|inst| known.insert(inst.clone()))
            .try_for_each(|inst| self.add(inst).map(drop))
    }
}

fn operands_of(inst: &Instruction, member: Option<u32>, decoration: Decoration) -> Option<&[u32]> {
    let (_, words) = inst.decoration().filter(|found| found.0 == member)?;
    words.strip_prefix(&[decoration as u32])
}

fn takes_ids(decoration: Decoration) -> bool {
    let known =
        grammar::enumerants(OperandKind::Decoration).and_then(|table| table.get(decoration as u32));
    known.is_some_and(|known| {
        known
            .parameters
            .iter()
            .any(|parameter| grammar::is_id(parameter.kind))
    })
}
