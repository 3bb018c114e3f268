//! Modules that are large in one way each, as assembly.

/// A name, the smaller size, and what makes the modules of a size.
type Shape = (&'static str, usize, fn(usize) -> Vec<String>);

pub const ALL: &[Shape] = &[
    ("inlined early returns", 1500, |count| {
        vec![early_returns(count)]
    }),
    ("locals", 1500, |count| vec![locals(count, false)]),
    ("locals across branches", 1500, |count| {
        vec![locals(count, true)]
    }),
    ("call depth", 1500, |depth| vec![call_chain(depth)]),
    ("switch cases", 1500, |count| vec![switch(count)]),
    ("constants", 1500, |count| vec![constants(count)]),
    ("debug-printf calls", 1500, |count| vec![printf(count)]),
    ("files", 1000, |count| (0..count).map(small).collect()),
    ("loops", 1500, |count| vec![loops(count, "None")]),
    ("unrolled loops", 500, |count| vec![loops(count, "Unroll")]),
    ("nested branches", 100, |depth| vec![nesting(depth)]),
    ("buffer stores", 1500, |count| vec![stores(count)]),
    ("entry points", 400, |count| vec![entry_points(count)]),
];

/// The parts of a compute module that differ between shapes. `%c0` to `%c{constants}` are declared, and `main` has a
/// local `%sum`, which starts as the value `%given` and is stored at the end.
#[derive(Default)]
struct Parts {
    constants: usize,
    strings: String,
    functions: String,
    locals: String,
    body: String,
}

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

impl Parts {
    fn module(self) -> String {
        let Self {
            strings,
            functions,
            locals,
            body,
            ..
        } = self;
        let constants = each(self.constants.max(4) + 1, |i| {
            format!("%c{i} = OpConstant %uint {i}\n")
        });
        format!(
            "; Version: 1.5
            OpCapability Shader
            OpExtension \"SPV_KHR_non_semantic_info\"
            %printf = OpExtInstImport \"NonSemantic.DebugPrintf\"
            OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main \"main\" %data
            OpExecutionMode %main LocalSize 1 1 1
            {strings}
            OpDecorate %array ArrayStride 4
            OpDecorate %block Block
            OpMemberDecorate %block 0 Offset 0
            OpDecorate %data DescriptorSet 0
            OpDecorate %data Binding 0
            %void = OpTypeVoid
            %bool = OpTypeBool
            %uint = OpTypeInt 32 0
            %action = OpTypeFunction %void
            %map = OpTypeFunction %uint %uint
            %array = OpTypeRuntimeArray %uint
            %block = OpTypeStruct %array
            %to_block = OpTypePointer StorageBuffer %block
            %to_word = OpTypePointer StorageBuffer %uint
            %to_local = OpTypePointer Function %uint
            %data = OpVariable %to_block StorageBuffer
            {constants}{functions}
            %main = OpFunction %void None %action
            %entry = OpLabel
            %sum = OpVariable %to_local Function
            {locals}
            %first = OpAccessChain %to_word %data %c0 %c0
            %given = OpLoad %uint %first
            OpStore %sum %given
            {body}
            %result = OpLoad %uint %sum
            OpStore %first %result
            OpReturn
            OpFunctionEnd\n"
        )
    }
}

/// `variable = variable * 3 + value`, with ids that end in `tag`.
fn mix(variable: &str, value: &str, tag: usize) -> String {
    format!(
        "%old{tag} = OpLoad %uint {variable}\n%scaled{tag} = OpIMul %uint %old{tag} %c3\n\
         %new{tag} = OpIAdd %uint %scaled{tag} {value}\nOpStore {variable} %new{tag}\n"
    )
}

/// Loads word `i` of the buffer as `%word{i}`.
fn load(i: usize) -> String {
    format!("%at{i} = OpAccessChain %to_word %data %c0 %c{i}\n%word{i} = OpLoad %uint %at{i}\n")
}

/// Opens `if (data[i] > 1) {`.
fn open_branch(i: usize) -> String {
    format!(
        "{}%test{i} = OpUGreaterThan %bool %word{i} %c1\nOpSelectionMerge %join{i} None\n\
         OpBranchConditional %test{i} %then{i} %join{i}\n%then{i} = OpLabel\n",
        load(i)
    )
}

fn close_branch(i: usize) -> String {
    format!("OpBranch %join{i}\n%join{i} = OpLabel\n")
}

fn early_returns(count: usize) -> String {
    let functions = "%step = OpFunction %uint None %map\n%x = OpFunctionParameter %uint\n%start = OpLabel
        %low = OpBitwiseAnd %uint %x %c1\n%even = OpIEqual %bool %low %c0
        OpSelectionMerge %odd None\nOpBranchConditional %even %halve %odd
        %halve = OpLabel\n%half = OpShiftRightLogical %uint %x %c1\nOpReturnValue %half
        %odd = OpLabel\n%one = OpIEqual %bool %x %c1
        OpSelectionMerge %grow None\nOpBranchConditional %one %stop %grow
        %stop = OpLabel\nOpReturnValue %c4
        %grow = OpLabel\n%triple = OpIMul %uint %x %c3\n%next = OpIAdd %uint %triple %c1\nOpReturnValue %next
        OpFunctionEnd\n";
    let call = |i| {
        format!(
            "%in{i} = OpLoad %uint %sum\n%out{i} = OpFunctionCall %uint %step %in{i}\nOpStore %sum %out{i}\n"
        )
    };
    let body = each(count, |i| open_branch(i) + &call(i) + &close_branch(i));
    Parts {
        constants: count,
        functions: functions.into(),
        body,
        ..Parts::default()
    }
    .module()
}

/// Every local is live from the start to the end.
fn locals(count: usize, branches: bool) -> String {
    let update = |i| match mix(&format!("%local{i}"), &format!("%word{i}"), i) {
        update if branches => open_branch(i) + &update + &close_branch(i),
        update => load(i) + &update,
    };
    let gather = |i| {
        format!("%last{i} = OpLoad %uint %local{i}\n")
            + &mix("%sum", &format!("%last{i}"), count + i)
    };
    Parts {
        constants: count,
        locals: each(count, |i| {
            format!("%local{i} = OpVariable %to_local Function\n")
        }),
        body: each(count, |i| format!("OpStore %local{i} %given\n"))
            + &each(count, update)
            + &each(count, gather),
        ..Parts::default()
    }
    .module()
}

fn call_chain(depth: usize) -> String {
    let function = |i| {
        let inner = if i == 0 {
            "OpCopyObject %uint".into()
        } else {
            format!("OpFunctionCall %uint %f{}", i - 1)
        };
        format!(
            "%f{i} = OpFunction %uint None %map\n%x{i} = OpFunctionParameter %uint\n%start{i} = OpLabel\n\
             %y{i} = OpIMul %uint %x{i} %c3\n%z{i} = {inner} %y{i}\n%w{i} = OpBitwiseXor %uint %z{i} %x{i}\n\
             OpReturnValue %w{i}\nOpFunctionEnd\n"
        )
    };
    let body = format!(
        "%out = OpFunctionCall %uint %f{} %given\nOpStore %sum %out\n",
        depth - 1
    );
    Parts {
        functions: each(depth, function),
        body,
        ..Parts::default()
    }
    .module()
}

fn switch(count: usize) -> String {
    let targets = each(count, |i| format!(" {i} %case{i}"));
    let cases = each(count, |i| {
        format!(
            "%case{i} = OpLabel\n{}OpBranch %end\n",
            mix("%sum", &format!("%c{i}"), i)
        )
    });
    let body = format!(
        "OpSelectionMerge %end None\nOpSwitch %given %end{targets}\n{cases}%end = OpLabel\n"
    );
    Parts {
        constants: count,
        body,
        ..Parts::default()
    }
    .module()
}

/// Each constant folds into one that the module lacks.
fn constants(count: usize) -> String {
    let body = each(count, |i| {
        format!("%square{i} = OpIMul %uint %c{i} %c{i}\n") + &mix("%sum", &format!("%square{i}"), i)
    });
    Parts {
        constants: count,
        body,
        ..Parts::default()
    }
    .module()
}

fn printf(count: usize) -> String {
    let strings = each(count, |i| {
        format!("%format{i} = OpString \"step {i}: %u\"\n")
    });
    let body = each(count, |i| {
        mix("%sum", "%given", i)
            + &format!("%call{i} = OpExtInst %void %printf 1 %format{i} %new{i}\n")
    });
    Parts {
        strings,
        body,
        ..Parts::default()
    }
    .module()
}

/// A small module, unlike any other number's.
fn small(number: usize) -> String {
    let body = open_branch(1) + &mix("%sum", "%own", 0) + &close_branch(1);
    Parts {
        functions: format!("%own = OpConstant %uint {}", number + 5),
        body,
        ..Parts::default()
    }
    .module()
}

fn loops(count: usize, control: &str) -> String {
    let one = |i| {
        format!(
            "OpStore %counter %c0\nOpBranch %head{i}\n%head{i} = OpLabel\n%trip{i} = OpLoad %uint %counter\n\
             %more{i} = OpULessThan %bool %trip{i} %c3\nOpLoopMerge %done{i} %latch{i} {control}\n\
             OpBranchConditional %more{i} %work{i} %done{i}\n%work{i} = OpLabel\n{}OpBranch %latch{i}\n\
             %latch{i} = OpLabel\n%next{i} = OpIAdd %uint %trip{i} %c1\nOpStore %counter %next{i}\nOpBranch %head{i}\n\
             %done{i} = OpLabel\n",
            mix("%sum", "%given", i)
        )
    };
    Parts {
        locals: "%counter = OpVariable %to_local Function".into(),
        body: each(count, one),
        ..Parts::default()
    }
    .module()
}

fn nesting(depth: usize) -> String {
    let body = each(depth, |i| open_branch(i) + &mix("%sum", "%given", i))
        + &each(depth, |i| close_branch(depth - 1 - i));
    Parts {
        constants: depth,
        body,
        ..Parts::default()
    }
    .module()
}

/// Each store leaves all the earlier ones known.
fn stores(count: usize) -> String {
    let body = each(count, |i| {
        load(i) + &mix("%sum", &format!("%word{i}"), i) + &format!("OpStore %at{i} %new{i}\n")
    });
    Parts {
        constants: count,
        body,
        ..Parts::default()
    }
    .module()
}

/// Each entry point adds a constant of its own to a buffer of its own.
fn entry_points(count: usize) -> String {
    let entries = each(count, |i| {
        format!("OpEntryPoint GLCompute %main{i} \"main{i}\" %data{i}\n")
    });
    let modes = each(count, |i| {
        format!("OpExecutionMode %main{i} LocalSize 1 1 1\n")
    });
    let bindings = each(count, |i| {
        format!("OpDecorate %data{i} DescriptorSet 0\nOpDecorate %data{i} Binding {i}\n")
    });
    let globals = each(count, |i| {
        format!("%c{i} = OpConstant %uint {i}\n%data{i} = OpVariable %to_block StorageBuffer\n")
    });
    let functions = each(count, |i| {
        format!(
            "%main{i} = OpFunction %void None %action
            %entry{i} = OpLabel
            %at{i} = OpAccessChain %to_word %data{i} %c0
            %old{i} = OpLoad %uint %at{i}
            %same{i} = OpIAdd %uint %old{i} %c0
            %new{i} = OpIAdd %uint %same{i} %c{i}
            OpStore %at{i} %new{i}
            OpReturn
            OpFunctionEnd\n"
        )
    });
    format!(
        "; Version: 1.5
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        {entries}{modes}{bindings}
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        %void = OpTypeVoid
        %uint = OpTypeInt 32 0
        %action = OpTypeFunction %void
        %block = OpTypeStruct %uint
        %to_block = OpTypePointer StorageBuffer %block
        %to_word = OpTypePointer StorageBuffer %uint
        {globals}{functions}"
    )
}
