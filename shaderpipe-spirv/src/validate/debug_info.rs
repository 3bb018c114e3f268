//! `NonSemantic.Shader.DebugInfo`: each operand names the right kind of thing.

use spirv::Op;

use super::checker::Checker;
use super::fault::Check;
use super::types::Want;
use crate::grammar::ExtSet;
use crate::module::Id;

/// The numbers of the instructions that some rule names.
pub(super) mod number {
    pub const NONE: u32 = 0;
    pub const COMPILATION_UNIT: u32 = 1;
    pub const TYPE_BASIC: u32 = 2;
    pub const TYPE_POINTER: u32 = 3;
    pub const TYPE_QUALIFIER: u32 = 4;
    pub const TYPE_ARRAY: u32 = 5;
    pub const TYPE_VECTOR: u32 = 6;
    pub const TYPE_FUNCTION: u32 = 8;
    pub const TYPE_COMPOSITE: u32 = 10;
    pub const TYPE_MEMBER: u32 = 11;
    pub const TYPE_INHERITANCE: u32 = 12;
    pub const LAST_TYPE: u32 = 17;
    pub const GLOBAL_VARIABLE: u32 = 18;
    pub const FUNCTION: u32 = 20;
    pub const LEXICAL_BLOCK: u32 = 21;
    pub const SCOPE: u32 = 23;
    pub const NO_SCOPE: u32 = 24;
    pub const INLINED_AT: u32 = 25;
    pub const LOCAL_VARIABLE: u32 = 26;
    pub const DECLARE: u32 = 28;
    pub const VALUE: u32 = 29;
    pub const OPERATION: u32 = 30;
    pub const EXPRESSION: u32 = 31;
    pub const SOURCE: u32 = 35;
    pub const FUNCTION_DEFINITION: u32 = 101;
    pub const SOURCE_CONTINUED: u32 = 102;
    pub const LINE: u32 = 103;
    pub const NO_LINE: u32 = 104;
    pub const ENTRY_POINT: u32 = 107;
    pub const TYPE_MATRIX: u32 = 108;
}

/// What an operand must be.
#[derive(Clone, Copy)]
enum Part {
    Anything,
    Text,
    /// An unsigned 32-bit `OpConstant`.
    Number,
    Constant,
    /// A constant, or `DebugInfoNone`.
    Size,
    /// A debug instruction with this number.
    One(u32),
    Type,
    Scope,
    /// A variable or a parameter.
    Memory,
    /// A global variable, a constant, or `DebugInfoNone`.
    Global,
}

/// The parts of an instruction, and how many of them it must have.
fn parts(instruction: u32) -> (&'static [Part], usize) {
    use Part::*;
    use number::*;
    const FILE: Part = One(SOURCE);
    match instruction {
        COMPILATION_UNIT => (&[Number, Number, FILE, Number], 4),
        SOURCE => (&[Text, Text], 1),
        SOURCE_CONTINUED => (&[Text], 1),
        TYPE_BASIC => (&[Text, Constant, Number, Number], 4),
        TYPE_POINTER => (&[Type, Number, Number], 3),
        TYPE_QUALIFIER => (&[Type, Number], 2),
        TYPE_ARRAY => (&[Type], 1),
        TYPE_VECTOR => (&[One(TYPE_BASIC), Number], 2),
        TYPE_MATRIX => (&[One(TYPE_VECTOR), Number], 3),
        TYPE_FUNCTION => (&[Number], 2),
        TYPE_COMPOSITE => (
            &[
                Text, Anything, FILE, Number, Number, Scope, Text, Size, Number,
            ],
            9,
        ),
        TYPE_MEMBER => (
            &[Text, Type, FILE, Number, Number, Constant, Constant, Number],
            8,
        ),
        GLOBAL_VARIABLE => (&[Text, Type, FILE, Number, Number, Scope, Text, Global], 9),
        FUNCTION => (
            &[
                Text,
                One(TYPE_FUNCTION),
                FILE,
                Number,
                Number,
                Scope,
                Text,
                Number,
                Number,
            ],
            9,
        ),
        LEXICAL_BLOCK => (&[FILE, Number, Number, Scope, Text], 4),
        SCOPE => (&[Scope, One(INLINED_AT)], 1),
        INLINED_AT => (&[Number, Scope, One(INLINED_AT)], 2),
        LOCAL_VARIABLE => (
            &[Text, Type, FILE, Number, Number, Scope, Number, Number],
            7,
        ),
        DECLARE => (&[One(LOCAL_VARIABLE), Memory, One(EXPRESSION)], 3),
        VALUE => (&[One(LOCAL_VARIABLE), Anything, One(EXPRESSION)], 3),
        OPERATION => (&[Number, Number, Number], 1),
        EXPRESSION => (&[One(OPERATION), One(OPERATION)], 0),
        FUNCTION_DEFINITION => (&[One(FUNCTION)], 2),
        LINE => (&[FILE, Number, Number, Number, Number], 5),
        ENTRY_POINT => (&[One(FUNCTION), One(COMPILATION_UNIT), Text, Text], 4),
        _ => (&[], 0),
    }
}

/// Whether an instruction of a debug set belongs in a function.
pub(super) fn is_local(set: ExtSet, instruction: u32) -> bool {
    use number::*;
    matches!(instruction, SCOPE | NO_SCOPE | DECLARE | VALUE)
        || set == ExtSet::ShaderDebugInfo
            && matches!(instruction, FUNCTION_DEFINITION | LINE | NO_LINE)
}

impl Checker<'_> {
    /// The number of the debug instruction that defines `id`.
    fn debug_number(&self, id: Id) -> Option<u32> {
        let inst = self
            .module
            .def(id)
            .filter(|inst| matches!(inst.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR))?;
        (self.set_of(inst)? == ExtSet::ShaderDebugInfo).then(|| self.module.operands(inst)[1])
    }

    pub(super) fn debug_info(&self, instruction: u32, ops: &[Id]) -> Check {
        use number::*;
        let (parts, least) = parts(instruction);
        ensure!(
            self,
            ops.len() >= least,
            "this debug instruction takes at least {least} operands"
        );
        for (&id, &part) in ops.iter().zip(parts) {
            let (op, number) = (self.op_of(id), self.debug_number(id));
            let (fits, wanted) = match part {
                Part::Anything => continue,
                Part::Text => (matches!(op, Op::String), "an OpString"),
                Part::Number => {
                    let typed = self
                        .ty(self.module.type_of(id))
                        .is_ok_and(|ty| ty.fits(Want::UINT32));
                    (
                        typed && matches!(op, Op::Constant),
                        "an unsigned 32-bit OpConstant",
                    )
                }
                Part::Constant => (matches!(op, Op::Constant), "an OpConstant"),
                Part::Size => (
                    matches!(op, Op::Constant) || number == Some(NONE),
                    "an OpConstant or DebugInfoNone",
                ),
                Part::One(wanted) => (number == Some(wanted), "another kind of debug instruction"),
                Part::Type => (
                    matches!(number, Some(NONE | TYPE_BASIC..=LAST_TYPE | TYPE_MATRIX..)),
                    "a debug type",
                ),
                Part::Scope => (
                    matches!(
                        number,
                        Some(COMPILATION_UNIT | FUNCTION | LEXICAL_BLOCK | TYPE_COMPOSITE)
                    ),
                    "a debug scope",
                ),
                Part::Memory => (
                    matches!(
                        op,
                        Op::Variable | Op::UntypedVariableKHR | Op::FunctionParameter
                    ),
                    "a variable or a parameter",
                ),
                Part::Global => {
                    let defines =
                        matches!(op, Op::Variable | Op::UntypedVariableKHR) || self.is_constant(id);
                    (
                        defines || matches!(number, Some(NONE | EXPRESSION)),
                        "a variable, a constant or DebugInfoNone",
                    )
                }
            };
            ensure!(self, fits, "%{id} must be {wanted}");
        }
        match instruction {
            FUNCTION_DEFINITION => {
                let own = ops[1] == self.module.functions[self.function].id
                    && self.block == self.entry_block;
                ensure!(
                    self,
                    own,
                    "DebugFunctionDefinition belongs in the first block of the function that it names"
                );
            }
            TYPE_COMPOSITE => {
                for &id in &ops[least..] {
                    let is_member = matches!(
                        self.debug_number(id),
                        Some(TYPE_MEMBER | TYPE_INHERITANCE | FUNCTION)
                    );
                    ensure!(
                        self,
                        is_member,
                        "%{id} must be a debug member, base or function"
                    );
                }
            }
            LINE => {
                let [first, last, from, to] = [1, 2, 3, 4].map(|at| self.integer(ops[at]));
                ensure!(
                    self,
                    first != Some(0) && (first, from) <= (last, to),
                    "lines start at 1, and a range runs forward"
                );
            }
            _ => {}
        }
        Ok(())
    }
}
