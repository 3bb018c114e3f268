//! Each rule of the verifier, broken on purpose.

use spirv::Op;

use super::verify;
use crate::module::Module;
use crate::opt::Stage;
use crate::opt::analysis::Cfg;
use crate::opt::ir::views::Phi;
use crate::opt::ir::{Block, Cursor, Form, Shader, Terminator, Type, Value, read};
use crate::opt::passes::PassSet;

/// The reader keeps a module's numbers as its ids.
const TEXT: &str = r#"
    OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450
    %1 = OpTypeInt 32 0 %bool = OpTypeBool %2 = OpTypeStruct %1 %1 %3 = OpConstant %1 1
    %pointer = OpTypePointer Function %1 %signature = OpTypeFunction %1 %bool
    %4 = OpFunction %1 None %signature %5 = OpFunctionParameter %bool
    %6 = OpLabel OpReturnValue %3
    OpFunctionEnd
    %10 = OpFunction %1 None %signature %11 = OpFunctionParameter %bool
    %20 = OpLabel
        %12 = OpVariable %pointer Function %13 = OpLoad %1 %12 %14 = OpIAdd %1 %13 %3
        OpSelectionMerge %23 None OpBranchConditional %11 %21 %22
    %21 = OpLabel %15 = OpIMul %1 %14 %14 OpBranch %23
    %22 = OpLabel OpBranch %23
    %23 = OpLabel %16 = OpPhi %1 %15 %21 %13 %22 %17 = OpISub %1 %16 %13 OpReturnValue %17
    OpFunctionEnd
"#;
const UINT: Type = Type(1);
const PAIR: Type = Type(2);
const ONE: Value = Value(3);
const CALLEE: Value = Value(4);
const CALLEE_PARAMETER: Value = Value(5);
const FUNCTION: Value = Value(10);
const CONDITION: Value = Value(11);
const LOCAL: Value = Value(12);
const LOAD: Value = Value(13);
const SUM: Value = Value(14);
const PRODUCT: Value = Value(15);
const PHI: Value = Value(16);
const DIFFERENCE: Value = Value(17);
const ENTRY: Block = Block(20);
const THEN: Block = Block(21);
const ELSE: Block = Block(22);
const MERGE: Block = Block(23);

fn verified(checks_types: bool, damage: impl Fn(&mut Shader)) -> Result<(), String> {
    let module = Module::parse(crate::assemble(TEXT).unwrap()).unwrap();
    let mut s = Shader::default();
    read(
        &mut s,
        &module,
        &Stage::new("test", PassSet::default()),
        &[],
    )
    .unwrap();
    let function = s.function_of(FUNCTION);
    Cfg::default().refresh(&mut s, function);
    assert_eq!(verify(&mut s, function, true), Ok(()));
    damage(&mut s);
    verify(&mut s, function, checks_types)
}

#[track_caller]
fn assert_broken(phrase: &str, damage: impl Fn(&mut Shader)) {
    let fault = verified(true, damage).unwrap_err();
    assert!(fault.contains(phrase), "{fault}");
}

#[test]
fn a_cycle_has_one_entry() {
    assert_broken("more than one entry", |s| {
        s.clear_construct(ENTRY);
        s.set_branch(THEN, ELSE);
        s.set_branch(ELSE, THEN);
    });
}

#[test]
fn a_block_is_a_whole_ring_of_live_instructions() {
    assert_broken("belongs to another function", |s| {
        s.block_mut(THEN).function = s.function_of(CALLEE)
    });
    assert_broken("has no terminator", |s| {
        s.set_terminator(MERGE, Terminator::Bare(Op::EmitVertex))
    });
    assert_broken("has a broken link", |s| s[SUM].previous = PRODUCT);
    assert_broken("an instruction that was removed", |s| s[SUM].opcode = 0);
    assert_broken("shares an instruction", |s| {
        let function = s.function_of(FUNCTION);
        s[function].locals.push(PRODUCT);
    });
    assert_broken("a phi after another", |s| {
        Cursor::bottom(MERGE).place(s, PHI)
    });
}

#[test]
fn a_phi_has_one_value_for_each_predecessor() {
    assert_broken("names a block twice", |s| Phi(PHI).push(s, ONE, THEN));
    assert_broken("no predecessor", |s| Phi(PHI).push(s, ONE, ENTRY));
    assert_broken("lacks a value", |s| {
        Phi(PHI).retain(s, |parent| parent == THEN)
    });
    assert_broken("does not dominate", |s| {
        s.rewrite(PHI, Form::Phi(&[(ONE, THEN), (PRODUCT, ELSE)]))
    });
}

#[test]
fn a_definition_reaches_each_use() {
    assert_broken("which was removed", |s| s.remove(SUM));
    assert_broken("not in this function", |s| {
        s.set(s.uses(SUM).at(0), CALLEE_PARAMETER)
    });
    assert_broken("does not dominate", |s| {
        s.set(s.uses(DIFFERENCE).at(0), PRODUCT)
    });
    assert_broken("does not dominate", |s| {
        Cursor::bottom(ENTRY).place(s, LOAD)
    });
}

#[test]
fn types_agree_once_the_code_is_legal() {
    fn add(s: &mut Shader, ty: Type, form: Form) {
        Cursor::bottom(MERGE).insert(s, ty, form);
    }
    let damages: [fn(&mut Shader); 8] = [
        |s| s.rewrite(PHI, Form::Phi(&[(ONE, THEN), (CONDITION, ELSE)])),
        |s| {
            add(
                s,
                UINT,
                Form::Select {
                    condition: CONDITION,
                    yes: ONE,
                    no: CONDITION,
                },
            )
        },
        |s| add(s, UINT, Form::Unary(Op::CopyObject, CONDITION)),
        |s| add(s, PAIR, Form::Load { pointer: LOCAL }),
        |s| add(s, PAIR, Form::Construct(&[ONE, CONDITION])),
        |s| {
            let callee = s.function_of(CALLEE);
            add(
                s,
                UINT,
                Form::Call {
                    callee,
                    arguments: &[ONE],
                },
            )
        },
        |s| {
            s.set_terminator(
                ENTRY,
                Terminator::Conditional {
                    condition: ONE,
                    yes: THEN,
                    no: ELSE,
                },
            )
        },
        |s| s.set_terminator(MERGE, Terminator::ReturnValue(CONDITION)),
    ];
    for damage in damages {
        assert_broken("wrong type", damage);
        assert_eq!(verified(false, damage), Ok(()));
    }
}
