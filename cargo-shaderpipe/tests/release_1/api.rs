//! Each public item of release 1's library, with its signature and its traits.

#![allow(clippy::type_complexity, reason = "the types are the test")]

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use shaderpipe::edit::spirv::{Capability, Decoration, ExecutionModel, Op, StorageClass};
use shaderpipe::edit::*;
use shaderpipe::*;

use crate::support::{Project, SCALE};

/// Asserts that each type has the traits.
macro_rules! have {
    ([$($traits:tt)+] $($types:ty),+) => {{
        fn check<T: $($traits)+>() {}
        $(check::<$types>();)+
    }};
}

/// Asserts each function's signature.
macro_rules! signatures {
    ($($function:expr => $signature:ty;)+) => { $(let _: $signature = $function;)+ };
}

#[test]
fn types_keep_their_traits() {
    have!([Clone + Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe]
        Error, Output, BuiltModule, Report, ShaderReport, Diagnostic, Update, Editor, Comparison, CompareOptions);
    have!([Clone + Debug + Default + Send + Sync]
        Builder, Settings, Output, Report, AssembleOptions, DisassembleOptions, CompareOptions);
    have!([Debug + Send + Sync] Watcher);
    have!([Copy + Debug + Eq + Hash]
        ErrorKind, TargetEnv, Preset, Verdict, Status, Severity, Measure, ReportFormat, Place, Remap, WrapperMode);
    have!([Copy + Debug + Default + Eq] ValidateOptions, WrapperOptions, Stats, Preset, WrapperMode);
    have!([Clone + Debug + Eq] Comparison, Counterexample, Diagnostic, EntryPoint, NewFunction, Instruction);
    have!([Copy + Debug + Eq] Type);
    have!([Copy + Debug + PartialEq] Constant);
    have!([PartialEq] CompareOptions);
    have!([Hash] Instruction);
    have!([Display] Verdict, Status, Counterexample);
    have!([Display + FromStr<Err = Error>] TargetEnv, Preset, Remap, WrapperMode);
    have!([std::error::Error] Error);
}

#[test]
fn functions_keep_their_signatures() {
    signatures! {
        build => fn();
        try_build => fn() -> Result<Output, Error>;
        assemble => fn(&str) -> Result<Vec<u32>>;
        assemble_with => fn(&str, &AssembleOptions) -> Result<Vec<u32>>;
        disassemble => fn(&[u32]) -> Result<String>;
        disassemble_with => fn(&[u32], &DisassembleOptions) -> Result<String>;
        validate => fn(&[u32], &ValidateOptions) -> Result<Vec<String>>;
        optimize => fn(&[u32], &[&str]) -> Result<Vec<u32>>;
        compare => fn(&[u32], &[u32], &CompareOptions) -> Result<Comparison>;
        compare_paths => fn(&'static str, &'static Path, &CompareOptions) -> Result<Report>;
        Builder::build => fn(&Builder) -> Output;
        Builder::try_build => fn(&Builder) -> Result<Output>;
        Builder::run => fn(&Builder) -> Result<Output>;
        Builder::check => fn(&Builder) -> Result<Output>;
        Builder::watch => fn(Builder) -> Watcher;
        Watcher::poll => fn(&mut Watcher) -> Result<Option<Update>>;
        Watcher::wait => fn(&mut Watcher) -> Result<Update>;
        Watcher::module => for<'a> fn(&'a Watcher, &str) -> Option<&'a BuiltModule>;
        Update::report => fn(&Update) -> &Report;
        Update::changed => fn(&Update) -> &[BuiltModule];
        Update::removed => fn(&Update) -> &[String];
        Update::interface_changes => for<'a> fn(&'a Update, &BuiltModule) -> &'a [String];
        Output::report => fn(&Output) -> &Report;
        Output::modules => fn(&Output) -> &[BuiltModule];
        Output::dependencies => fn(&Output) -> &[std::path::PathBuf];
        Output::out_dir => fn(&Output) -> Option<&Path>;
        Output::report_file => fn(&Output) -> Option<&Path>;
        BuiltModule::path => fn(&BuiltModule) -> &str;
        BuiltModule::output => fn(&BuiltModule) -> &str;
        BuiltModule::words => fn(&BuiltModule) -> &[u32];
        BuiltModule::sources => fn(&BuiltModule) -> &[std::path::PathBuf];
        Report::shaders => fn(&Report) -> &[ShaderReport];
        Report::diagnostics => fn(&Report) -> &[Diagnostic];
        Report::has_errors => fn(&Report) -> bool;
        Report::has_warnings => fn(&Report) -> bool;
        Report::headline => fn(&Report) -> String;
        Report::render => fn(&Report, ReportFormat) -> String;
        Report::write => fn(&Report, &'static str) -> Result<()>;
        ReportFormat::from_path => fn(&'static str) -> Result<ReportFormat>;
        ShaderReport::path => fn(&ShaderReport) -> &str;
        ShaderReport::output => fn(&ShaderReport) -> &str;
        ShaderReport::status => fn(&ShaderReport) -> Status;
        ShaderReport::is_cache_hit => fn(&ShaderReport) -> bool;
        ShaderReport::before => fn(&ShaderReport) -> Option<&Stats>;
        ShaderReport::after => fn(&ShaderReport) -> Option<&Stats>;
        ShaderReport::verification => fn(&ShaderReport) -> Option<&Comparison>;
        ShaderReport::diagnostics => fn(&ShaderReport) -> &[Diagnostic];
        Stats::get => fn(&Stats, Measure) -> u32;
        Diagnostic::from => fn(Error) -> Diagnostic;
        Diagnostic::severity => fn(&Diagnostic) -> Severity;
        Diagnostic::message => fn(&Diagnostic) -> &str;
        Diagnostic::file => fn(&Diagnostic) -> Option<&Path>;
        Diagnostic::line => fn(&Diagnostic) -> Option<u32>;
        Diagnostic::column => fn(&Diagnostic) -> Option<u32>;
        Error::in_file => fn(Error, &'static str) -> Error;
        Error::kind => fn(&Error) -> ErrorKind;
        Error::path => fn(&Error) -> Option<&Path>;
        Error::message => fn(&Error) -> &str;

        Editor::new => fn(&[u32]) -> Result<Editor>;
        Editor::into_words => fn(Editor) -> Result<Vec<u32>>;
        Editor::from_rspirv => fn(&rspirv::dr::Module) -> Result<Editor>;
        Editor::to_rspirv => fn(&Editor) -> Result<rspirv::dr::Module>;
        Editor::version => fn(&Editor) -> (u8, u8);
        Editor::new_id => fn(&mut Editor) -> u32;
        Editor::entry_points => fn(&Editor) -> Vec<EntryPoint>;
        Editor::get => fn(&Editor, Place) -> Option<&Instruction>;
        Editor::find => fn(&Editor, Id) -> Option<Place>;
        Editor::definition => fn(&Editor, Id) -> Option<&Instruction>;
        Editor::add => fn(&mut Editor, Instruction) -> Result<Place>;
        Editor::insert_before => fn(&mut Editor, Place, Instruction) -> Result<Place>;
        Editor::insert_after => fn(&mut Editor, Place, Instruction) -> Result<Place>;
        Editor::replace => fn(&mut Editor, Place, Instruction) -> Result<()>;
        Editor::remove => fn(&mut Editor, Place) -> Result<Instruction>;
        Editor::replace_uses => fn(&mut Editor, Id, Id) -> Result<()>;
        Editor::name => fn(&Editor, Id) -> Option<String>;
        Editor::set_name => fn(&mut Editor, Id, &str) -> Result<()>;
        Editor::set_member_name => fn(&mut Editor, Id, u32, &str) -> Result<()>;
        Editor::decoration => fn(&Editor, Id, Decoration) -> Option<&[u32]>;
        Editor::member_decoration => fn(&Editor, Id, u32, Decoration) -> Option<&[u32]>;
        Editor::decorate => fn(&mut Editor, Id, Decoration, &[u32]) -> Result<()>;
        Editor::decorate_member => fn(&mut Editor, Id, u32, Decoration, &[u32]) -> Result<()>;
        Editor::remove_decoration => fn(&mut Editor, Id, Decoration) -> bool;
        Editor::remove_member_decoration => fn(&mut Editor, Id, u32, Decoration) -> bool;
        Editor::add_capability => fn(&mut Editor, Capability);
        Editor::remove_capability => fn(&mut Editor, Capability) -> bool;
        Editor::add_extension => fn(&mut Editor, &str) -> Result<()>;
        Editor::remove_extension => fn(&mut Editor, &str) -> bool;
        Editor::import => fn(&mut Editor, &str) -> Result<Id>;
        Editor::declare => fn(&mut Editor, Type) -> Result<Id>;
        Editor::constant => fn(&mut Editor, Constant) -> Result<Id>;
        Editor::add_variable => fn(&mut Editor, StorageClass, Id) -> Result<Id>;
        Editor::functions => fn(&Editor) -> Vec<Id>;
        Editor::start_of => fn(&Editor, Id) -> Result<Place>;
        Editor::add_local_variable => fn(&mut Editor, Id, Id) -> Result<Id>;
        Editor::add_function => fn(&mut Editor, Id, &[Id]) -> Result<NewFunction>;
        Editor::remove_function => fn(&mut Editor, Id) -> Result<()>;
        Editor::remap_bindings => fn(&mut Editor, &[Remap]) -> Result<()>;
        Instruction::new => fn(Op, [u32; 2]) -> Instruction;
        Instruction::with_type => fn(Instruction, Id) -> Instruction;
        Instruction::with_result => fn(Instruction, Id) -> Instruction;
        Instruction::with_string => fn(Instruction, &str) -> Instruction;
        Instruction::with_operands => fn(Instruction, Vec<u32>) -> Instruction;
        Instruction::op => fn(&Instruction) -> Option<Op>;
        Instruction::opcode => fn(&Instruction) -> u16;
        Instruction::result_type => fn(&Instruction) -> Option<Id>;
        Instruction::result => fn(&Instruction) -> Option<Id>;
        Instruction::operands => fn(&Instruction) -> &[u32];
        Instruction::operands_mut => fn(&mut Instruction) -> &mut Vec<u32>;
        Instruction::string => fn(&Instruction, usize) -> String;
    }
}

#[test]
fn enums_keep_their_variants_and_names() {
    use {ErrorKind as E, Measure as M, Status as S, TargetEnv as T};
    let _ = [
        E::Io,
        E::Malformed,
        E::Unknown,
        E::Invalid,
        E::Settings,
        E::Compile,
        E::Edit,
        E::Limit,
        E::Build,
        E::Internal,
    ];
    let _ = [
        ReportFormat::Text,
        ReportFormat::Json,
        ReportFormat::Markdown,
        ReportFormat::Html,
    ];
    let vulkan = [
        T::Vulkan1_0,
        T::Vulkan1_1,
        T::Vulkan1_1Spv1_4,
        T::Vulkan1_2,
        T::Vulkan1_3,
        T::Vulkan1_4,
    ];
    let plain = [
        T::Spv1_0,
        T::Spv1_1,
        T::Spv1_2,
        T::Spv1_3,
        T::Spv1_4,
        T::Spv1_5,
        T::Spv1_6,
    ];
    let measures = [
        M::Bytes,
        M::Instructions,
        M::Arithmetic,
        M::Composite,
        M::Memory,
        M::Texture,
        M::Calls,
        M::Branches,
        M::Flow,
        M::Other,
    ];
    let names = [
        vulkan.map(|it| it.to_string()).join(" "),
        plain.map(|it| it.to_string()).join(" "),
        [
            Preset::None,
            Preset::Light,
            Preset::Performance,
            Preset::Size,
        ]
        .map(|it| it.to_string())
        .join(" "),
        [WrapperMode::Drop, WrapperMode::Export]
            .map(|it| it.to_string())
            .join(" "),
        [Verdict::Same, Verdict::Different, Verdict::Inconclusive]
            .map(Verdict::name)
            .join(" "),
        [Severity::Error, Severity::Warning]
            .map(Severity::name)
            .join(" "),
        [
            S::Optimized,
            S::Unchanged,
            S::PassedThrough,
            S::Reverted,
            S::Failed,
        ]
        .map(S::name)
        .join(" "),
        measures.map(M::name).join(" "),
    ];
    let expected = [
        "vulkan1.0 vulkan1.1 vulkan1.1spv1.4 vulkan1.2 vulkan1.3 vulkan1.4",
        "spv1.0 spv1.1 spv1.2 spv1.3 spv1.4 spv1.5 spv1.6",
        "none light performance size",
        "drop export",
        "same different inconclusive",
        "error warning",
        "optimized unchanged passed-through reverted failed",
        "bytes instructions arithmetic composite memory texture calls branches flow other",
    ];
    assert_eq!(names, expected);
}

#[test]
fn single_modules_are_edited_optimized_and_compared() -> Result<()> {
    let (mut assembling, mut printing) =
        (AssembleOptions::default(), DisassembleOptions::default());
    (assembling.target, assembling.renumber_ids) = (Some(TargetEnv::Vulkan1_2), true);
    (printing.raw_ids, printing.no_header, printing.no_indent) = (true, true, true);
    let words = assemble_with(SCALE, &assembling)?;
    assert!(disassemble_with(&words, &printing)?.starts_with("OpCapability"));

    let mut editor = Editor::new(&words)?;
    let EntryPoint {
        name,
        model,
        function,
        interface,
        ..
    } = editor.entry_points().remove(0);
    assert_eq!(
        (&*name, model, interface.len()),
        ("main", ExecutionModel::GLCompute, 0)
    );
    let [void, uint, float] =
        [Type::Void, Type::Uint(32), Type::Float(32)].map(|ty| editor.declare(ty).unwrap());
    let column = editor.declare(Type::Vector(float, 2))?;
    let array = Type::Array {
        element: uint,
        length: Some(2),
        stride: None,
    };
    let pointer = Type::Pointer(StorageClass::Private, uint);
    for ty in [
        Type::Bool,
        Type::Int(32),
        Type::Matrix(column, 2),
        array,
        Type::Struct(&[uint]),
        pointer,
        Type::Function(void, &[]),
    ] {
        editor.declare(ty)?;
    }
    let one = editor.constant(Constant::F32(1.0))?;
    for constant in [
        Constant::Bool(true),
        Constant::I32(-1),
        Constant::U32(1),
        Constant::Bits(uint, 9),
        Constant::Composite(column, &[one, one]),
        Constant::Null(uint),
    ] {
        editor.constant(constant)?;
    }
    let NewFunction {
        id,
        parameters,
        label,
        end,
        ..
    } = editor.add_function(void, &[uint])?;
    assert!(parameters.len() == 1 && editor.find(label).is_some() && editor.get(end).is_some());
    editor.remove_function(id)?;
    assert!(editor.body(function)?.count() < editor.instructions().count());
    let edited = editor.into_words()?;

    let mut rules = ValidateOptions::default();
    (
        rules.target,
        rules.scalar_block_layout,
        rules.workgroup_scalar_block_layout,
    ) = (None, true, true);
    (
        rules.relax_block_layout,
        rules.uniform_buffer_standard_layout,
        rules.relax_struct_store,
    ) = (true, true, true);
    (
        rules.allow_offset_texture_operand,
        rules.before_legalization,
        rules.vulkan_rules_warn,
    ) = (true, true, true);
    assert!(validate(&edited, &rules)?.is_empty());

    let mut options = CompareOptions::default();
    (options.seeds, options.replay, options.fast_math) = (4u32, None::<u64>, false);
    (options.tolerance, options.steps) = (
        CompareOptions::DEFAULT_TOLERANCE,
        CompareOptions::DEFAULT_STEPS,
    );
    assert_eq!(
        compare(&words, &optimize(&edited, &["-O"])?, &options)?.verdict,
        Verdict::Same
    );
    let other = assemble(&SCALE.replace("OpIMul", "OpIAdd"))?;
    let Comparison {
        verdict,
        blocks_run,
        blocks_total,
        seeds_compared,
        reasons,
        counterexample,
        ..
    } = compare(&words, &other, &options)?;
    let _: ([u32; 3], Vec<(String, u32)>) = ([blocks_run, blocks_total, seeds_compared], reasons);
    let Counterexample {
        seed,
        entry_point,
        output,
        old,
        new,
        inputs,
        ..
    } = counterexample.unwrap();
    let _: (u64, String, Vec<(String, String)>) = (seed, output, inputs);
    assert!(verdict == Verdict::Different && entry_point == "main" && old != new);
    Ok(())
}

/// Calls each method that both `Builder` and `Settings` have.
macro_rules! with_each_shader_setting {
    ($start:expr) => {
        $start
            .passes(["-O"])
            .preset(Preset::Size)
            .target_env(TargetEnv::Vulkan1_2)
            .verify(2)
            .strip_debug(true)
            .drop_unused_bindings(false)
            .drop_unused_interface(false)
            .inexact_floats(false)
            .legalize(false)
            .freeze_all(false)
            .spec_default("BIAS", true)
            .freeze("BIAS")
            .remap([Remap::set(3, 4), Remap::binding((0, 1), (0, 5))])
            .edit("1", |editor: &mut Editor| Ok(editor.remap_bindings(&[])?))
            .scalar_block_layout(true)
            .workgroup_scalar_block_layout(false)
            .relax_block_layout(true)
            .uniform_buffer_standard_layout(true)
            .relax_struct_store(true)
            .allow_offset_texture_operand(true)
            .vulkan_rules_warn(false)
            .spirv_val(false)
            .budget(5.0)
            .define("TILE", 16)
            .include_dir("common")
            .language("hlsl")
            .stage("compute")
            .compiler("dxc")
            .compiler_path("dxc", "tools/dxc")
            .compiler_args(["-WX"])
            .entry_points(["main:compute"])
            .profile("cs_6_0")
            .debug_info(false)
            .time_limit(Duration::from_secs(30))
            .vary_define("FOG", [false, true])
            .variant("low", &[("FOG", "1")], &[("FACTOR", "2")])
            .vary_constant("FACTOR", [1, 2])
    };
}

#[test]
fn a_builder_with_every_setting_builds() -> Result<()> {
    let project = Project::new();
    project
        .package(".", "game", "[workspace]")
        .write("shaders/a.spvasm", SCALE);
    let at = |path| project.path(path);
    let builder = with_each_shader_setting!(Builder::new())
        .manifest(at("Cargo.toml"))
        .input(at("shaders"))
        .include("*.spvasm")
        .exclude("drafts")
        .settings(Settings::new())
        .out_dir(at("out"))
        .code_file(at("shaders.rs"))
        .code(true)
        .bytemuck(true)
        .report(at("report.md"))
        .keep_modules(true)
        .jobs(2)
        .deny_warnings(true)
        .cache(true)
        .cache_dir(at("cache"))
        .cache_size(1 << 20)
        .remote_cache("off")
        .remote_read_only(true)
        .explain(true)
        .lock(at("shaders.lock"))
        .exact(true)
        .pair_by_name(true);
    let output = builder.run()?;
    assert_eq!(output.report().headline(), "2 shaders: 2 optimized");
    assert_eq!(output.modules()[1].output(), "a.spvasm.FACTOR-2.spv");
    assert!(disassemble(output.modules()[0].words())?.contains("Binding 5"));
    assert!(
        !builder.clone().bless(true).check()?.report().has_errors()
            && !builder.check()?.report().has_errors()
    );

    let options = WrapperOptions::new(WrapperMode::Export).strip_all(true);
    assert_eq!(
        (options.mode, options.strip_all),
        (WrapperMode::Export, true)
    );
    let other = with_each_shader_setting!(Settings::new()).wrappers("table.tsv", options);
    let part = builder.for_glob("*.hlsl", other).shard(1, 2);
    assert!(part.run()?.report().shaders()[0].is_cache_hit());
    assert!(
        part.pair("a.vert", "a.frag")
            .wrappers("missing.tsv", options)
            .check()?
            .report()
            .has_errors()
    );
    Ok(())
}
