//! The public editor.

use std::collections::BTreeSet;

use shaderpipe_spirv::assemble;
use shaderpipe_spirv::edit::spirv::{
    Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass,
};
use shaderpipe_spirv::edit::{Constant, Editor, Id, Instruction, Type, rspirv};
use shaderpipe_testkit::random::Rng;

use super::{assert_refused, plain_text, valid_text};

/// Two fragment shaders, with no names or decorations. Only `%1` calls `%3`.
fn bare(version: &str) -> Editor {
    let text = r#"
        OpCapability Shader OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %1 "first" OpEntryPoint Fragment %2 "second"
        OpExecutionMode %1 OriginUpperLeft OpExecutionMode %2 OriginUpperLeft
        %void = OpTypeVoid %fn = OpTypeFunction %void
        %1 = OpFunction %void None %fn %a = OpLabel %call = OpFunctionCall %void %3 OpReturn OpFunctionEnd
        %2 = OpFunction %void None %fn %b = OpLabel OpReturn OpFunctionEnd
        %3 = OpFunction %void None %fn %c = OpLabel OpReturn OpFunctionEnd"#;
    Editor::new(&assemble(&format!("; Version: {version}{text}")).unwrap()).unwrap()
}

fn with_globals(text: &str) -> Editor {
    Editor::new(
        &assemble(&format!(
            "OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450 {text}"
        ))
        .unwrap(),
    )
    .unwrap()
}

fn stored_in(editor: &mut Editor, function: Id, class: StorageClass) -> Id {
    let (float, one) = (
        editor.declare(Type::Float(32)).unwrap(),
        editor.constant(Constant::F32(1.0)).unwrap(),
    );
    let variable = editor.add_variable(class, float).unwrap();
    editor
        .insert_before(
            editor.start_of(function).unwrap(),
            Instruction::new(Op::Store, [variable, one]),
        )
        .unwrap();
    variable
}

#[test]
fn no_edit_changes_no_word() {
    let words = assemble(include_str!("library.spvasm")).unwrap();
    let editor = Editor::new(&Vec::from_iter(words.iter().map(|word| word.swap_bytes()))).unwrap();
    assert_eq!(
        Editor::from_rspirv(&editor.to_rspirv().unwrap())
            .unwrap()
            .into_words()
            .unwrap()[3..],
        words[3..]
    );
    assert_eq!(editor.into_words().unwrap(), words);
}

#[test]
fn additions_land_in_their_sections_in_any_order() {
    let mut editor = bare("1.3");
    let output = stored_in(&mut editor, 2, StorageClass::Output);
    editor.decorate(output, Decoration::Location, &[1]).unwrap();
    editor.decorate(output, Decoration::Location, &[2]).unwrap();
    editor
        .add(Instruction::new(Op::ModuleProcessed, []).with_string("edited"))
        .unwrap();
    editor.set_name(output, "old").unwrap();
    editor.set_name(output, "color").unwrap();
    editor
        .add(Instruction::new(Op::SourceExtension, []).with_string("x"))
        .unwrap();
    editor
        .add(Instruction::new(
            Op::ExecutionMode,
            [2, ExecutionMode::EarlyFragmentTests as u32],
        ))
        .unwrap();
    assert_eq!(
        editor.import("NonSemantic.DebugPrintf").unwrap(),
        editor.import("NonSemantic.DebugPrintf").unwrap()
    );
    editor.add_capability(Capability::Shader);
    editor.add_capability(Capability::ImageQuery);
    assert_eq!(
        (
            editor.name(output).unwrap().as_str(),
            editor.decoration(output, Decoration::Location)
        ),
        ("color", Some(&[2][..]))
    );

    let text = valid_text(&editor.clone().into_words().unwrap());
    let count = |word: &str| text.matches(word).count();
    assert_eq!(
        [
            "OpName",
            "OpDecorate",
            "OpCapability",
            "OpExtension",
            "OpExtInstImport"
        ]
        .map(count),
        [1, 1, 2, 1, 1]
    );
    assert!(
        editor.remove_capability(Capability::ImageQuery)
            && !editor.remove_capability(Capability::ImageQuery)
    );
    assert!(
        editor.remove_extension("SPV_KHR_non_semantic_info")
            && editor.remove_decoration(output, Decoration::Location)
    );
    let text = plain_text(&editor.into_words().unwrap());
    assert!(
        !text.contains("ImageQuery") && !text.contains("OpExtension") && !text.contains("Location")
    );
}

#[test]
fn entry_points_list_what_their_version_demands() {
    for (version, lists_private) in [("1.3", false), ("1.4", true)] {
        let mut editor = bare(version);
        let (private, output) = (
            stored_in(&mut editor, 3, StorageClass::Private),
            stored_in(&mut editor, 3, StorageClass::Output),
        );
        let words = editor.into_words().unwrap();
        valid_text(&words);
        let entries = Editor::new(&words).unwrap().entry_points();
        assert_eq!(
            (entries[0].name.as_str(), entries[0].model),
            ("first", ExecutionModel::Fragment)
        );
        assert_eq!(
            entries[0].interface,
            if lists_private {
                vec![output, private]
            } else {
                vec![output]
            }
        );
        assert!(entries[1].interface.is_empty());
    }
}

#[test]
fn removing_an_id_takes_all_mention_of_it() {
    let mut editor = bare("1.5");
    let output = stored_in(&mut editor, 1, StorageClass::Output);
    editor.set_name(output, "color").unwrap();
    editor.decorate(output, Decoration::Location, &[0]).unwrap();
    editor = Editor::new(&editor.into_words().unwrap()).unwrap();
    editor.remove(editor.find(output).unwrap()).unwrap();
    assert_refused(
        editor.clone().into_words(),
        &format!("OpStore in function %1 uses %{output}, which nothing defines"),
    );
    let store = editor.start_of(1).unwrap();
    assert_eq!(editor.remove(store).unwrap().op(), Some(Op::Store));
    assert_refused(editor.remove(store), "has been removed");
    editor.remove_function(2).unwrap();
    let text = valid_text(&editor.into_words().unwrap());
    assert!(
        !text.contains("color")
            && !text.contains("Location")
            && !text.contains("second")
            && text.contains("\"first\"\n")
    );
}

#[test]
fn equal_declarations_are_reused_and_no_others() {
    let mut editor = with_globals(
        "OpDecorate %5 ArrayStride 16 OpDecorate %6 SpecId 0
        %1 = OpTypeFloat 32 %2 = OpTypeInt 32 1 %3 = OpConstant %2 4 %4 = OpTypeVector %1 4 %5 = OpTypeArray %1 %3
        %6 = OpSpecConstant %2 7 %7 = OpTypeMatrix %4 4 %8 = OpTypePointer Private %7 %9 = OpTypeFunction %1 %8
        %10 = OpTypeStruct %1 %11 = OpConstant %1 0 %12 = OpConstantComposite %4 %11 %11 %11 %11",
    );
    let array = |stride| Type::Array {
        element: 1,
        length: Some(4),
        stride,
    };
    let known = [
        Type::Float(32),
        Type::Int(32),
        Type::Vector(1, 4),
        array(Some(16)),
        Type::Matrix(4, 4),
        Type::Pointer(StorageClass::Private, 7),
        Type::Function(1, &[8]),
    ];
    assert_eq!(
        known.map(|ty| editor.declare(ty).unwrap()),
        [1, 2, 4, 5, 7, 8, 9]
    );
    let known = [
        Constant::I32(4),
        Constant::Bits(2, 4),
        Constant::F32(0.0),
        Constant::Composite(4, &[11; 4]),
    ];
    assert_eq!(
        known.map(|constant| editor.constant(constant).unwrap()),
        [3, 3, 11, 12]
    );

    let new = [
        array(None),
        array(Some(4)),
        Type::Array {
            element: 1,
            length: None,
            stride: Some(4),
        },
        Type::Uint(32),
        Type::Float(64),
        Type::Int(16),
    ];
    let ids = new.map(|ty| editor.declare(ty).unwrap());
    assert_eq!(
        ids.iter()
            .filter(|&&id| id > 12)
            .collect::<BTreeSet<_>>()
            .len(),
        ids.len()
    );
    assert_eq!(new.map(|ty| editor.declare(ty).unwrap()), ids);
    assert!(editor.declare(Type::Struct(&[1])).unwrap() > 12);
    for new in [
        Constant::I32(7),
        Constant::F32(-0.0),
        Constant::Bool(true),
        Constant::Null(10),
        Constant::Bits(ids[5], 0xFFFF),
    ] {
        assert!(editor.constant(new).unwrap() > 12);
    }
    assert!(valid_text(&editor.into_words().unwrap()).contains("OpConstant %short -1"));
}

#[test]
fn a_new_function_can_be_called_and_a_value_replaced() {
    let mut editor = bare("1.0");
    let output = stored_in(&mut editor, 1, StorageClass::Output);
    let (float, one) = (
        editor.declare(Type::Float(32)).unwrap(),
        editor.constant(Constant::F32(1.0)).unwrap(),
    );
    let double = editor.add_function(float, &[float]).unwrap();
    let (x, sum, call) = (double.parameters[0], editor.new_id(), editor.new_id());
    let add = editor
        .insert_before(
            double.end,
            Instruction::new(Op::FMul, [x, x])
                .with_type(float)
                .with_result(sum),
        )
        .unwrap();
    editor
        .insert_after(add, Instruction::new(Op::ReturnValue, [sum]))
        .unwrap();
    editor
        .replace(
            add,
            Instruction::new(Op::FAdd, [x, x])
                .with_type(float)
                .with_result(sum),
        )
        .unwrap();
    let local = editor.add_local_variable(1, float).unwrap();
    let called = Instruction::new(Op::FunctionCall, [double.id, one])
        .with_type(float)
        .with_result(call);
    editor
        .insert_before(editor.start_of(1).unwrap(), called)
        .unwrap();
    editor.replace_uses(one, call).unwrap();

    assert_eq!(editor.functions(), [1, 2, 3, double.id]);
    let body: Vec<_> = editor
        .body(1)
        .unwrap()
        .map(|(_, inst)| inst.clone())
        .collect();
    assert_eq!((body.len(), body[2].result()), (8, Some(local)));
    assert_eq!(
        (body[3].operands(), body[4].operands()),
        (&[double.id, one][..], &[output, call][..])
    );
    assert!(valid_text(&editor.into_words().unwrap()).contains("OpFAdd"));
}

#[test]
fn mistakes_are_refused_where_they_are_made() {
    let mut editor = bare("1.5");
    let (int, start, id) = (
        editor.declare(Type::Int(32)).unwrap(),
        editor.start_of(1).unwrap(),
        editor.new_id(),
    );
    let before = editor.clone().into_words().unwrap();
    for (instruction, phrase) in [
        (
            Instruction::new(Op::Undef, []).with_result(id),
            "OpUndef needs a result type",
        ),
        (
            Instruction::new(Op::Undef, []).with_type(int),
            "OpUndef needs a result",
        ),
        (
            Instruction::new(Op::Undef, [])
                .with_type(int)
                .with_result(1),
            "define %1 a second time",
        ),
        (Instruction::new(Op::Store, [1]), "lacks an operand"),
        (Instruction::new(Op::Store, [1, 999]), "the id 999"),
        (
            Instruction::new(Op::Store, [1, 1, 1 << 30]),
            "no MemoryAccess",
        ),
        (Instruction::new(Op::Return, [1]), "more operands"),
        (
            Instruction::new(Op::TypeBool, []).with_result(id),
            "does not belong there",
        ),
        (
            Instruction::new(Op::Name, [1]).with_string("x"),
            "does not belong there",
        ),
    ] {
        assert_refused(editor.insert_before(start, instruction), phrase);
    }
    assert_refused(
        editor.add(Instruction::new(Op::Return, [])),
        "belongs in a function",
    );
    assert_refused(editor.set_name(1, &"x".repeat(300_000)), "65535");
    assert_refused(editor.set_name(id, "x"), "nothing defines");
    assert_refused(
        editor.decorate(int, Decoration::Binding, &[]),
        "lacks an operand",
    );
    assert_refused(
        editor.decorate_member(int, 0, Decoration::Offset, &[0]),
        "not a struct",
    );
    assert_refused(editor.declare(Type::Vector(1, 2)), "not a scalar type");
    assert_refused(editor.declare(Type::Float(24)), "24 bits");
    assert_refused(
        editor.constant(Constant::Bits(int, 1 << 32)),
        "does not fit",
    );
    assert_refused(
        editor.add_variable(StorageClass::Function, int),
        "add_local_variable",
    );
    assert_refused(editor.start_of(int), "not a function");
    assert_eq!(editor.clone().into_words().unwrap(), before);
    editor.add_function(int, &[]).unwrap();
    assert_refused(editor.into_words(), "no terminator");
}

#[test]
fn one_id_of_a_decoration_group_changes_alone() {
    let mut editor = with_globals(
        "OpDecorate %9 RelaxedPrecision %9 = OpDecorationGroup OpGroupDecorate %9 %1 %2 %2 OpGroupMemberDecorate %9 %3 1
        %float = OpTypeFloat 32 %3 = OpTypeStruct %float %float %p = OpTypePointer Private %float
        %1 = OpVariable %p Private %2 = OpVariable %p Private",
    );
    let relaxed = Decoration::RelaxedPrecision;
    assert!(editor.remove_decoration(1, relaxed) && editor.decoration(2, relaxed).is_some());
    assert!(
        editor.member_decoration(3, 1, relaxed).is_some()
            && !editor.remove_member_decoration(3, 0, relaxed)
    );
    assert_eq!(
        valid_text(&editor.into_words().unwrap())
            .matches("RelaxedPrecision")
            .count(),
        2
    );
}

#[test]
fn rspirv_gets_what_its_own_loader_refuses() {
    let words = assemble(
        r#"OpCapability Shader %set = OpExtInstImport "NonSemantic.Note" OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" OpExecutionModeId %main LocalSizeId %one %one %one
        %void = OpTypeVoid %fn = OpTypeFunction %void %int = OpTypeInt 32 0 %one = OpConstant %int 1
        %note = OpExtInst %void %set 1 %one
        %main = OpFunction %void None %fn %entry = OpLabel OpReturn OpFunctionEnd"#,
    );
    let mut builder = rspirv::dr::Builder::new_from_module(
        Editor::new(&words.unwrap()).unwrap().to_rspirv().unwrap(),
    );
    builder.type_bool();
    let text = valid_text(
        &Editor::from_rspirv(builder.module_ref())
            .unwrap()
            .into_words()
            .unwrap(),
    );
    assert!(
        text.contains("OpTypeBool")
            && text.contains("LocalSizeId")
            && text.contains("OpExtInst %void")
    );
    assert_refused(
        with_globals("OpCapability DotProductFloat16AccFloat32VALVE").to_rspirv(),
        "rspirv cannot read",
    );
}

#[test]
fn damaged_modules_never_panic() {
    let (original, mut random) = (
        assemble(include_str!("../text/forms.spvasm")).unwrap(),
        Rng::new(1),
    );
    let mut opened = 0;
    for _ in 0..800 {
        let mut words = original.clone();
        let at = 5 + random.below(words.len() - 5);
        words[at] = random.below(90) as u32;
        let Ok(mut editor) = Editor::new(&words) else {
            continue;
        };
        opened += 1;
        _ = (
            editor.entry_points(),
            editor.replace_uses(22, 36),
            editor.start_of(60),
            editor.remap_bindings(&[]),
        );
        _ = (editor.constant(Constant::Bits(12, 1)), editor.to_rspirv());
    }
    assert!(opened > 200);
}
