//! Which functions can only become legal inside their callers, and so are inlined even against `DontInline`.

use std::collections::BTreeSet;

use spirv::{GlslStd450Op as Glsl, Op, StorageClass};

use crate::opt::ir::views::{ExtInst, Imaging};
use crate::opt::ir::{Func, Shader, Value, flag};

/// How many functions are looked through. A function that reaches more is taken to need its caller.
const MAX_CALLEES: usize = 256;

pub(in crate::opt::passes) fn needs_its_caller(s: &Shader, function: Func) -> bool {
    // This is how raw HLSL passes and returns a buffer.
    let holds_pointer = |parameter: Value| {
        s.is_typed_pointer(parameter) && s.is_logical_pointer(s.pointee(parameter))
    };
    if s[function].parameters.iter().any(holds_pointer)
        || s.is_logical_pointer(s.return_type(function))
    {
        return true;
    }
    let (mut pending, mut seen) = (vec![function], BTreeSet::from([function]));
    while let Some(function) = pending.pop() {
        let mut insts = s[function].order.iter().flat_map(|block| s.insts(block));
        if seen.len() > MAX_CALLEES || insts.any(|inst| is_unsettled(s, inst)) {
            return true;
        }
        pending.extend(
            s[function]
                .callees
                .iter()
                .filter(|&callee| seen.insert(callee)),
        );
    }
    false
}

/// Whether an instruction must end up in the entry point, or with an operand that a caller may supply.
fn is_unsettled(s: &Shader, inst: Value) -> bool {
    use Op::*;
    match s.op(inst) {
        BeginInvocationInterlockEXT | EndInvocationInterlockEXT => true,
        // A static variable that holds a resource can only become a value in the entry point.
        _ if s
            .operands(inst)
            .any(|operand| is_static_resource(s, operand)) =>
        {
            true
        }
        ImageGather | ImageDrefGather | ImageSparseGather | ImageSparseDrefGather => false,
        _ if let Some(offset) = Imaging(inst).offset(s) => !s.has(offset, flag::CONSTANT),
        _ => matches!(
            self::ExtInst(inst).glsl(s),
            Some(
                Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset
            )
        ),
    }
}

fn is_static_resource(s: &Shader, id: Value) -> bool {
    s.is(id, Op::Variable)
        && s.points_into(id, StorageClass::Private)
        && (s.has(s.pointee(id), flag::OPAQUE) || s.is_logical_pointer(s.pointee(id)))
}
