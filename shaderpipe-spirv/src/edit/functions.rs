//! Functions and their bodies.

use spirv::{Op, StorageClass};

use super::list::Section;
use super::{Editor, Id, Instruction, Place, Type, refused};
use crate::error::Result;

/// A function from [`Editor::add_function`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewFunction {
    /// The function.
    pub id: Id,
    /// Its parameters.
    pub parameters: Vec<Id>,
    /// The label of its first block.
    pub label: Id,
    /// Its `OpFunctionEnd`. Insert the body before this, and end it with a return.
    pub end: Place,
}

impl Editor {
    /// The functions, in the module's order.
    pub fn functions(&self) -> Vec<Id> {
        self.list
            .in_section(Section::Functions)
            .filter(|(_, inst)| inst.is(Op::Function))
            .map(|(_, inst)| inst.id)
            .collect()
    }

    /// A function's instructions, from its `OpFunction` to its `OpFunctionEnd`.
    pub fn body(&self, function: Id) -> Result<impl Iterator<Item = (Place, &Instruction)>> {
        self.expect(function, "a function", |found| found.is(Op::Function))?;
        let mut has_ended = false;
        let rest = self
            .find(function)
            .into_iter()
            .flat_map(|first| self.list.from(first));
        Ok(rest.take_while(move |(_, inst)| {
            !std::mem::replace(&mut has_ended, inst.is(Op::FunctionEnd))
        }))
    }

    /// The first instruction after a function's variables. What is inserted before it runs first.
    pub fn start_of(&self, function: Id) -> Result<Place> {
        let mut start = self.first_label(function)?;
        // Debug instructions may stand between the variables.
        for (place, inst) in self.list.from(self.list.after(start)) {
            match inst.info().op {
                Op::Variable | Op::UntypedVariableKHR => start = place,
                Op::Line | Op::NoLine | Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {}
                _ => break,
            }
        }
        Ok(self.list.after(start))
    }

    /// Adds a variable that holds a `ty` to a function.
    pub fn add_local_variable(&mut self, function: Id, ty: Id) -> Result<Id> {
        let (label, pointer) = (
            self.first_label(function)?,
            self.declare(Type::Pointer(StorageClass::Function, ty))?,
        );
        let id = self.new_id();
        let variable = Instruction::new(Op::Variable, [StorageClass::Function as u32])
            .with_type(pointer)
            .with_result(id);
        self.insert_after(label, variable).map(|_| id)
    }

    /// Adds a function with these return and parameter types, and an empty first block.
    ///
    /// ```
    /// use shaderpipe_spirv::edit::{Editor, Instruction, Type, spirv::Op};
    /// # let words = shaderpipe_spirv::assemble("OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450")?;
    /// let mut editor = Editor::new(&words)?;
    /// let float = editor.declare(Type::Float(32))?;
    /// let negate = editor.add_function(float, &[float])?;
    /// let negated = editor.new_id();
    /// let work = Instruction::new(Op::FNegate, [negate.parameters[0]]).with_type(float).with_result(negated);
    /// editor.insert_before(negate.end, work)?;
    /// editor.insert_before(negate.end, Instruction::new(Op::ReturnValue, [negated]))?;
    /// shaderpipe_spirv::validate(&editor.into_words()?, &Default::default())?;
    /// # Ok::<(), shaderpipe_spirv::Error>(())
    /// ```
    pub fn add_function(&mut self, result: Id, parameter_types: &[Id]) -> Result<NewFunction> {
        let signature = self.declare(Type::Function(result, parameter_types))?;
        let mut append = |instruction: Instruction| {
            let id = self.new_id();
            self.insert(Section::Functions.end(), instruction.with_result(id))
                .map(|_| id)
        };
        let id = append(Instruction::new(Op::Function, [0, signature]).with_type(result))?;
        let parameters = parameter_types
            .iter()
            .map(|&ty| append(Instruction::new(Op::FunctionParameter, []).with_type(ty)));
        let parameters = parameters.collect::<Result<_>>()?;
        let label = append(Instruction::new(Op::Label, []))?;
        let end = self.insert(
            Section::Functions.end(),
            Instruction::new(Op::FunctionEnd, []),
        )?;
        Ok(NewFunction {
            id,
            parameters,
            label,
            end,
        })
    }

    /// Removes a function, with the names and decorations of all that it defines, and any entry point that is it.
    pub fn remove_function(&mut self, function: Id) -> Result<()> {
        let mut places: Vec<_> = self.body(function)?.map(|(place, _)| place).collect();
        for (section, at) in [(Section::EntryPoints, 1), (Section::ExecutionModes, 0)] {
            places.extend(
                self.list
                    .in_section(section)
                    .filter(|(_, inst)| inst.operands[at] == function)
                    .map(|(place, _)| place),
            );
        }
        self.remove_all(places);
        Ok(())
    }

    fn first_label(&self, function: Id) -> Result<Place> {
        let label = self.body(function)?.find(|(_, inst)| inst.is(Op::Label));
        label
            .map(|(place, _)| place)
            .ok_or_else(|| refused(format!("function %{function} has no body")))
    }
}
