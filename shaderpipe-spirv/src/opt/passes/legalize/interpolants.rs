//! HLSL interpolates a value, and SPIR-V the input that it came from. This finds that input.

use spirv::{GlslStd450Op as Glsl, Op, StorageClass};

use crate::opt::analysis::alias;
use crate::opt::ir::views::{Access, ExtInst, Extract, Shuffle};
use crate::opt::ir::{Cursor, Form, Func, Shader, Value, flag};
use crate::opt::passes::{Context, FunctionPass, Outcome, Pass};

#[derive(Debug, Default)]
pub(in crate::opt::passes) struct FixInterpolants;

impl FunctionPass for FixInterpolants {
    fn run(&mut self, cx: &mut Context, function: Func) -> Outcome {
        let (promotes, mut outcome) = (cx.runs(Pass::Mem2Reg), Outcome::Unchanged);
        cx.s.for_each_inst(function, |s, inst| {
            let (
                Some(
                    Glsl::InterpolateAtCentroid
                    | Glsl::InterpolateAtSample
                    | Glsl::InterpolateAtOffset,
                ),
                at,
            ) = (ExtInst(inst).glsl(s), Cursor::before(inst))
            else {
                return;
            };
            let interpolant = ExtInst(inst).argument(s);
            if matches!(
                s.op(interpolant),
                Op::VectorShuffle | Op::CompositeConstruct
            ) {
                interpolate_parts(s, inst, interpolant);
                outcome = Outcome::Again;
                return;
            }
            let better = if s.is_local_pointer(interpolant) {
                // As a value it no longer keeps its variable from being promoted, and then its origin shows.
                promotes.then(|| {
                    at.insert(
                        s,
                        s.pointee(interpolant),
                        Form::Load {
                            pointer: interpolant,
                        },
                    )
                })
            } else {
                origin(s, at, interpolant)
            };
            if let Some(better) = better {
                ExtInst(inst).set_argument(s, better);
                outcome = Outcome::Again;
            }
        });
        outcome
    }
}

/// No pointer leads to a swizzle. So this interpolates what `vector` is made of, and makes it of the results.
fn interpolate_parts(s: &mut Shader, inst: Value, vector: Value) {
    let (old, mut new): (Vec<Value>, Vec<Value>) = (s.operands(vector).collect(), Vec::new());
    for (at, &part) in old.iter().enumerate() {
        new.push(match old[..at].iter().position(|&other| other == part) {
            Some(earlier) => new[earlier],
            // A constant is the same everywhere.
            None if s.has(part, flag::GLOBAL) => part,
            None => {
                let copy = s.duplicate(inst);
                s[copy].ty = s.ty(part);
                ExtInst(copy).set_argument(s, part);
                Cursor::before(inst).place(s, copy);
                copy
            }
        });
    }
    if s.is(vector, Op::VectorShuffle) {
        let picks = &Shuffle(vector).picks(s).to_vec();
        s.rewrite(
            inst,
            Form::Shuffle {
                first: new[0],
                second: new[1],
                picks,
            },
        );
    } else {
        s.rewrite(inst, Form::Construct(&new));
    }
}

/// A pointer to the input that `value` was read from.
fn origin(s: &mut Shader, at: Cursor, value: Value) -> Option<Value> {
    match s.op(value) {
        Op::Load => Some(Access(value).pointer(s))
            .filter(|&pointer| s.points_into(alias::root(s, pointer), StorageClass::Input)),
        Op::CompositeExtract => {
            let base = origin(s, at, Extract(value).composite(s))?;
            let path = Extract(value).path(s).to_vec();
            let indices: Vec<Value> = path
                .into_iter()
                .map(|index| s.index_constant(index))
                .collect();
            let ty = s.pointer_type(StorageClass::Input, s.ty(value));
            Some(at.insert(
                s,
                ty,
                Form::Chain {
                    base,
                    indices: &indices,
                },
            ))
        }
        _ => None,
    }
}
