//! The passes, and the one table that names them, orders them, and says what runs them.

mod array_copies;
mod dead_code;
pub(super) mod finish;
mod if_conversion;
pub(super) mod inline;
mod inout_copies;
mod interface;
mod legalize;
mod mem2reg;
pub(super) mod merge_returns;
mod parameters;
mod private_to_local;
mod reduce_loads;
mod repair;
mod scalar_replacement;
mod set;
mod simplify;
mod simplify_cfg;
mod split_descriptors;
mod trim_interfaces;
mod unroll;
mod wrap_kill;

use super::analysis::Analysis::{Cfg, Variables};
use interface::Pipeline::{Freezing, Legalization, Light, Performance, Size};
use interface::function;
pub(super) use interface::{Context, FunctionPass, Outcome, Phase, Pipeline, Row, Run};
pub(super) use set::PassSet;

macro_rules! passes {
    ($($pass:ident $name:literal: $run:expr, flags $flags:tt, presets $presets:tt, keeps $keeps:tt;)*) => {
        /// A pass, by its place in `TABLE`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(in crate::opt) enum Pass {
            $($pass),*
        }

        pub(in crate::opt) const TABLE: &[Row] = &[
            $(Row { pass: Pass::$pass, name: $name, run: $run, flags: &$flags, presets: &$presets, keeps: &$keeps }),*
        ];
    };
}

passes! {
    SplitSamplers "split-samplers": Run::Words(crate::edit::split_combined_image_samplers),
        flags ["--split-combined-image-sampler"],
        presets [], keeps [];

    // Reading and writing a module merges equal types and constants, flattens decoration groups
    // and renumbers ids. It always happens.
    Rewrite "rewrite": Run::Reader,
        flags ["--compact-ids", "--flatten-decorations", "--unify-const"],
        presets [], keeps [];
    StripDebug "strip-debug": Run::Reader,
        flags ["--strip-debug"],
        presets [], keeps [];
    StripNonSemantic "strip-nonsemantic": Run::Reader,
        flags ["--strip-nonsemantic", "--strip-reflect"],
        presets [], keeps [];
    FoldSpecConstants "fold-spec-constants": Run::Reader,
        flags ["--fold-spec-const-op-composite", "--freeze-spec-const"],
        presets [Light, Performance, Size, Legalization, Freezing], keeps [];
    RemoveDuplicates "remove-duplicates": Run::Reader,
        flags ["--remove-duplicates"],
        presets [], keeps [];

    SplitDescriptorArrays "split-descriptor-arrays": Run::Module(split_descriptors::run),
        flags ["--descriptor-scalar-replacement", "--descriptor-array-scalar-replacement"],
        presets [], keeps [];
    SplitDescriptorStructs "split-descriptor-structs": Run::Module(split_descriptors::run),
        flags ["--descriptor-scalar-replacement", "--descriptor-composite-scalar-replacement"],
        presets [], keeps [];
    TrimInterfaces "trim-interfaces": Run::Module(trim_interfaces::run),
        flags ["--remove-unused-interface-variables"],
        presets [], keeps [];
    SpreadVolatile "spread-volatile": Run::Module(legalize::volatile::run),
        flags ["--spread-volatile-semantics"],
        presets [Legalization], keeps [];
    WrapKill "wrap-kill": Run::Module(wrap_kill::run),
        flags ["--wrap-opkill"],
        presets [Performance], keeps [];
    InoutCopies "inout-copies": Run::Module(inout_copies::run),
        flags ["--copy-propagate-arrays"],
        presets [Light, Performance, Size, Legalization], keeps [];
    Parameters "parameters-by-value": Run::Module(parameters::run),
        flags [],
        presets [Size], keeps [];

    // Inlining runs this on each function that needs it.
    MergeReturns "merge-returns": Run::CallGraph,
        flags ["--merge-return"],
        presets [], keeps [];
    InlineOpaque "inline-opaque": Run::CallGraph,
        flags ["--inline-entry-points-opaque"],
        presets [], keeps [];
    InlineShrinking "inline-shrinking": Run::CallGraph,
        flags [],
        presets [Size], keeps [];
    Inline "inline": Run::CallGraph,
        flags ["--inline-entry-points-exhaustive"],
        presets [Performance, Legalization], keeps [];

    PrivateToLocal "private-to-local": function::<private_to_local::PrivateToLocal>(Phase::Start),
        flags ["--private-to-local"],
        presets [Light, Performance, Size, Legalization], keeps [Cfg, Variables];

    ScalarReplacement "scalar-replacement":
        function::<scalar_replacement::ScalarReplacement>(Phase::Variables),
        flags ["--scalar-replacement", "--convert-local-access-chains"],
        presets [Light, Performance, Size, Legalization], keeps [Cfg, Variables];
    Mem2Reg "mem2reg": function::<mem2reg::Mem2Reg>(Phase::Variables),
        flags ["--ssa-rewrite", "--convert-local-access-chains", "--eliminate-local-multi-store",
            "--eliminate-local-single-block", "--eliminate-local-single-store", "--loop-unroll"],
        presets [Light, Performance, Size, Legalization], keeps [Cfg, Variables];
    ArrayCopies "array-copies": function::<array_copies::ArrayCopies>(Phase::Variables),
        flags ["--copy-propagate-arrays"],
        presets [Light, Performance, Size, Legalization], keeps [Cfg];
    FixStorageClasses "fix-storage-classes":
        function::<legalize::storage_classes::FixStorageClasses>(Phase::Variables),
        flags ["--fix-storage-class"],
        presets [Legalization], keeps [Cfg];
    FixInterpolants "fix-interpolants":
        function::<legalize::interpolants::FixInterpolants>(Phase::Variables),
        flags ["--interpolate-fixup"],
        presets [Legalization], keeps [Cfg];
    Legalize "legalize": function::<legalize::Legalize>(Phase::Variables),
        flags [],
        presets [Legalization], keeps [Cfg];

    EarlyUnroll "early-unroll": function::<unroll::EarlyUnroll>(Phase::Early),
        flags [],
        presets [Performance], keeps [];

    EarlyIfConversion "early-if-conversion":
        function::<if_conversion::EarlyIfConversion>(Phase::Values),
        flags [],
        presets [Performance, Size], keeps [];
    Simplify "simplify": function::<simplify::Simplify>(Phase::Values),
        flags ["--ccp", "--combine-access-chains", "--copy-propagate-arrays",
            "--eliminate-common-uniform", "--eliminate-dead-branches", "--eliminate-insert-extract",
            "--eliminate-local-single-block", "--local-redundancy-elimination", "--loop-unroll",
            "--redundancy-elimination", "--simplify-instructions", "--strength-reduction",
            "--descriptor-scalar-replacement", "--descriptor-array-scalar-replacement",
            "--descriptor-composite-scalar-replacement"],
        presets [Light, Performance, Size, Legalization, Freezing], keeps [];
    ReduceStrength "reduce-strength": Run::Within(Pass::Simplify),
        flags ["--strength-reduction"],
        presets [], keeps [];
    Hoist "hoist-repeats": Run::Within(Pass::Simplify),
        flags [],
        presets [Performance, Size], keeps [];
    DeadCode "dead-code": function::<dead_code::DeadCode>(Phase::Values),
        flags ["--eliminate-dead-code-aggressive", "--eliminate-dead-inserts", "--vector-dce",
            "--descriptor-scalar-replacement", "--descriptor-array-scalar-replacement",
            "--descriptor-composite-scalar-replacement"],
        presets [Light, Performance, Size, Legalization, Freezing], keeps [];
    DeadSharedStores "dead-shared-stores": Run::Within(Pass::DeadCode),
        flags ["--eliminate-dead-code-aggressive"],
        presets [Light, Performance, Size], keeps [];
    IfConversion "if-conversion": function::<if_conversion::IfConversion>(Phase::Values),
        flags ["--if-conversion"],
        presets [Performance, Size], keeps [];
    SimplifyCfg "simplify-cfg": function::<simplify_cfg::SimplifyCfg>(Phase::Values),
        flags ["--cfg-cleanup", "--merge-blocks", "--eliminate-dead-branches", "--loop-unroll"],
        presets [Light, Performance, Size, Legalization, Freezing], keeps [];
    Unroll "unroll": function::<unroll::Unroll>(Phase::Values),
        flags ["--eliminate-dead-branches", "--loop-unroll"],
        presets [Light, Performance, Size, Legalization, Freezing], keeps [];
    UnrollMarked "unroll-marked": Run::Within(Pass::Unroll),
        flags ["--loop-unroll"],
        presets [Performance, Legalization], keeps [];
    ReduceLoads "reduce-loads": function::<reduce_loads::ReduceLoads>(Phase::Values),
        flags ["--reduce-load-size"],
        presets [Performance], keeps [Cfg];

    MergeInterlocks "merge-interlocks":
        function::<legalize::interlocks::MergeInterlocks>(Phase::End),
        flags [],
        presets [Legalization], keeps [Cfg];

    DeadFunctions "dead-functions": Run::Writer,
        flags ["--eliminate-dead-functions", "--eliminate-dead-code-aggressive"],
        presets [Light, Performance, Size, Legalization, Freezing], keeps [];
    DeadVariables "dead-variables": Run::Writer,
        flags ["--eliminate-dead-variables", "--eliminate-dead-code-aggressive"],
        presets [Light, Performance, Size, Legalization], keeps [];
    DeadInterface "dead-interface": Run::Writer,
        flags ["--eliminate-dead-code-aggressive"],
        presets [Light, Performance, Size, Legalization], keeps [];
    DeadConstants "dead-constants": Run::Writer,
        flags ["--eliminate-dead-const", "--eliminate-dead-code-aggressive"],
        presets [Light, Performance, Size, Legalization, Freezing], keeps [];
    // It looks at what is left, so the module is read and written once more for it.
    TrimCapabilities "trim-capabilities": Run::Writer,
        flags ["--trim-capabilities"],
        presets [Legalization], keeps [];
}
