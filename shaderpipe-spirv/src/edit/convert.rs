//! To and from rspirv's `dr::Module`.

use rspirv::binary::{Assemble, Consumer, ParseAction};
use rspirv::dr;
use spirv::Op;

use super::list::Section;
use super::{Editor, refused};
use crate::binary::MAGIC;
use crate::error::Result;

impl Editor {
    /// Opens a module of rspirv's. Its id bound is raised if need be, and one with no header is SPIR-V 1.0.
    pub fn from_rspirv(module: &dr::Module) -> Result<Self> {
        let mut words = module.assemble();
        if module.header.is_none() {
            words.splice(..0, [MAGIC, 0x0001_0000, 0, 1, 0]);
        }
        let most = module
            .all_inst_iter()
            .filter_map(|inst| inst.result_id)
            .max()
            .unwrap_or(0);
        words[3] = words[3].max(most.saturating_add(1));
        Self::new(&words)
    }

    /// The module as rspirv has it. This takes the global instructions that rspirv's own loader refuses, but not
    /// what is newer than its grammar. It drops an `OpLine` outside a block, for which rspirv has no place.
    ///
    /// ```
    /// # use shaderpipe_spirv::edit::Editor;
    /// # let mut editor = Editor::new(&shaderpipe_spirv::assemble("OpCapability Shader OpCapability Int64")?)?;
    /// let mut module = editor.to_rspirv()?;
    /// module.capabilities.pop();
    /// editor = Editor::from_rspirv(&module)?;
    /// assert_eq!(editor.instructions().count(), 1);
    /// # Ok::<(), shaderpipe_spirv::Error>(())
    /// ```
    pub fn to_rspirv(&self) -> Result<dr::Module> {
        let words = self.clone().into_words()?;
        let mut loader = Loader::default();
        let parsed = rspirv::binary::parse_words(&words, &mut loader);
        match (loader.homeless, parsed) {
            (Some(op), _) => Err(refused(format!(
                "rspirv has no place for this module's Op{op:?}"
            ))),
            (None, Err(cause)) => Err(refused(format!("rspirv cannot read the module: {cause}"))),
            (None, Ok(())) => Ok(loader.module),
        }
    }
}

#[derive(Default)]
struct Loader {
    module: dr::Module,
    homeless: Option<Op>,
}

impl Loader {
    /// Gives `None` if a `dr::Module` cannot hold the instruction where it is.
    fn place(&mut self, inst: dr::Instruction) -> Option<()> {
        let (module, op) = (&mut self.module, inst.class.opcode);
        if op == Op::Function {
            module.functions.push(dr::Function {
                def: Some(inst),
                ..Default::default()
            });
        } else if let Some(function) = module.functions.last_mut() {
            let has_ended = |block: &dr::Block| {
                block
                    .instructions
                    .last()
                    .is_some_and(|last| crate::module::is_terminator(last.class.opcode))
            };
            match (
                op,
                function.blocks.last_mut().filter(|block| !has_ended(block)),
            ) {
                (_, Some(block)) => block.instructions.push(inst),
                (Op::FunctionParameter, _) => function.parameters.push(inst),
                (Op::Label, _) => function.blocks.push(dr::Block {
                    label: Some(inst),
                    instructions: Vec::new(),
                }),
                (Op::FunctionEnd, _) => function.end = Some(inst),
                (Op::Line | Op::NoLine, _) => {}
                _ => return None,
            }
        } else {
            match Section::of(op) {
                Section::Capabilities => module.capabilities.push(inst),
                Section::Extensions => module.extensions.push(inst),
                Section::Imports => module.ext_inst_imports.push(inst),
                Section::MemoryModel => module.memory_model = Some(inst),
                Section::AddressingMode | Section::EntryPoints => module.entry_points.push(inst),
                Section::ExecutionModes => module.execution_modes.push(inst),
                Section::Sources => module.debug_string_source.push(inst),
                Section::Names => module.debug_names.push(inst),
                Section::Processes => module.debug_module_processed.push(inst),
                Section::Decorations => module.annotations.push(inst),
                Section::Graphs => return None,
                Section::Declarations | Section::Functions => module.types_global_values.push(inst),
            }
        }
        Some(())
    }
}

impl Consumer for Loader {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, header: dr::ModuleHeader) -> ParseAction {
        self.module.header = Some(header);
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, inst: dr::Instruction) -> ParseAction {
        let op = inst.class.opcode;
        self.homeless = self.place(inst).is_none().then_some(op);
        if self.homeless.is_some() {
            ParseAction::Stop
        } else {
            ParseAction::Continue
        }
    }
}
