//! Control flow that is valid, but that no front end writes. A structured function is drawn, and then its edges are moved
//! at random for as long as it stays valid.

use std::fmt::Write;

use shaderpipe_spirv::{CompareOptions, ValidateOptions, Verdict, assemble, compare, validate};
use shaderpipe_testkit::random::Rng;

use crate::{PRESERVE, PRESETS, optimize};

/// Unless `SHADERPIPE_GRAPHS` asks for more.
const GRAPHS: u64 = 160;
const MOVES: usize = 10;

const HEAD: &str = r#"OpCapability Shader; OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %data; OpExecutionMode %main LocalSize 1 1 1
    OpDecorate %Data Block; OpMemberDecorate %Data 0 Offset 0; OpMemberDecorate %Data 1 Offset 4
    OpDecorate %data DescriptorSet 0; OpDecorate %data Binding 0
    %void = OpTypeVoid; %bool = OpTypeBool; %uint = OpTypeInt 32 0; %Data = OpTypeStruct %uint %uint
    %to_Data = OpTypePointer StorageBuffer %Data; %to_word = OpTypePointer StorageBuffer %uint
    %to_local = OpTypePointer Function %uint; %data = OpVariable %to_Data StorageBuffer
    %action = OpTypeFunction %void; %map = OpTypeFunction %uint %uint
    %true = OpConstantTrue %bool; %false = OpConstantFalse %bool;"#;

#[derive(Clone, Default)]
struct Block {
    body: String,
    /// The merge block, and for a loop the continue target.
    construct: Option<(usize, Option<usize>)>,
    /// With none it returns, and with more than two it switches.
    targets: Vec<usize>,
    condition: String,
    hint: &'static str,
}

struct Graph {
    rng: Rng,
    blocks: Vec<Block>,
}

impl Graph {
    fn push(&mut self) -> usize {
        let at = self.blocks.len();
        let variable = self.rng.pick(&["", "", "%sum", "%sum", "%out"]);
        let mut body = format!(
            "%shifted{at} = OpShiftRightLogical %uint %x %k{}; %key{at} = OpBitwiseAnd %uint %shifted{at} %k3
            %test{at} = OpULessThan %bool %key{at} %k2;",
            self.rng.below(12)
        );
        if !variable.is_empty() {
            body += &format!(
                "%old{at} = OpLoad %uint {variable}; %thrice{at} = OpIMul %uint %old{at} %k3
                %new{at} = OpIAdd %uint %thrice{at} %k{}; OpStore {variable} %new{at};",
                at % 12
            );
        }
        let condition = match self.rng.weighted(&[(6, ""), (1, "%true"), (1, "%false")]) {
            "" => format!("%test{at}"),
            constant => constant.into(),
        };
        self.blocks.push(Block {
            body,
            condition,
            hint: self.rng.pick(&["None", "Unroll"]),
            ..Block::default()
        });
        at
    }

    fn push_after(&mut self, from: usize) -> usize {
        let next = self.push();
        self.blocks[from].targets.push(next);
        next
    }

    /// Adds a few constructs after the block `last`, and gives the block that they end in.
    fn statements(&mut self, mut last: usize, depth: usize) -> usize {
        for _ in 0..self.rng.between(depth / 2, depth.min(2)) {
            last = match self.rng.below(5) {
                0 => self.push_after(last),
                1 => self.repeat(last, depth - 1),
                _ => self.choose(last, depth - 1),
            };
        }
        last
    }

    fn choose(&mut self, header: usize, depth: usize) -> usize {
        let mut ends = Vec::new();
        for _ in 0..self.rng.pick(&[1, 2, 2, 3]) {
            let arm = self.push_after(header);
            let end = self.statements(arm, depth);
            let end = if self.rng.percent(50) {
                self.push_after(end)
            } else {
                end
            };
            ends.push(end);
        }
        if ends.len() == 1 || self.rng.percent(10) {
            ends.push(header);
        }
        let merge = self.push();
        for end in ends {
            self.blocks[end].targets.push(merge);
        }
        self.blocks[header].construct = Some((merge, None));
        merge
    }

    /// Every loop draws on one count, which gives the first of them known trips.
    fn repeat(&mut self, before: usize, depth: usize) -> usize {
        let is_merge = |block: &Block| block.construct == Some((before, None));
        let header = match self.blocks.iter().any(is_merge) {
            true => before,
            false => self.push_after(before),
        };
        let start = self.push_after(header);
        let end = self.statements(start, depth);
        let continuing = self.push_after(end);
        let latch = self.statements(continuing, depth.min(1));
        let exit = self.rng.pick(&[header, latch]);
        self.blocks[latch].targets.push(header);
        let merge = self.push_after(exit);
        let trips = self.rng.below(5);
        let exit = &mut self.blocks[exit];
        exit.condition = format!("%more{header}");
        self.blocks[header].body += &format!(
            "%trip{header} = OpLoad %uint %trips; %more{header} = OpULessThan %bool %trip{header} %k{trips}
            %next{header} = OpIAdd %uint %trip{header} %k1; OpStore %trips %next{header};"
        );
        self.blocks[header].construct = Some((merge, Some(continuing)));
        merge
    }

    /// Moves, adds or drops an edge, or has a selection merge elsewhere.
    fn disturb(&mut self) {
        let (rng, count) = (&mut self.rng, self.blocks.len());
        let from = rng.below(count - 1);
        // Few other targets would be valid than those that a header names.
        let headers = self.blocks[..=from]
            .iter()
            .filter(|it| it.construct.is_some());
        let named = headers.flat_map(|header| {
            let (merge, continuing) = header.construct.unwrap();
            header
                .targets
                .iter()
                .copied()
                .chain([merge])
                .chain(continuing)
        });
        let mut ahead: Vec<usize> = named.filter(|&to| to > from).collect();
        ahead.push(rng.between(from + 1, count - 1));
        let (to, block) = (rng.pick(&ahead), &mut self.blocks[from]);
        match (rng.below(8), block.targets.len()) {
            (0 | 7, 1) => block.targets.clear(),
            (1, _) if block.construct.is_some() => block.construct = Some((to, None)),
            (2..=4, 0 | 1) => block.targets.push(to),
            (_, 0) => {}
            (_, edges) => block.targets[rng.below(edges)] = to,
        }
    }

    fn module(&self, calls: usize) -> Vec<u32> {
        let mut text = HEAD.to_owned();
        (0..12).for_each(|k| write!(text, "%k{k} = OpConstant %uint {k};").unwrap());
        text += "%main = OpFunction %void None %action; %entry = OpLabel
            %first = OpAccessChain %to_word %data %k0; %value0 = OpLoad %uint %first;";
        for call in 0..calls {
            write!(
                text,
                "%value{} = OpFunctionCall %uint %f %value{call};",
                call + 1
            )
            .unwrap();
        }
        text += &format!(
            "OpStore %first %value{calls}; OpReturn; OpFunctionEnd
            %f = OpFunction %uint None %map; %x = OpFunctionParameter %uint; %start = OpLabel
            %sum = OpVariable %to_local Function %k1; %trips = OpVariable %to_local Function %k0
            %out = OpAccessChain %to_word %data %k1; OpBranch %b0;"
        );
        for (at, block) in self.blocks.iter().enumerate() {
            write!(text, "%b{at} = OpLabel; {}", block.body).unwrap();
            text += &match block.construct {
                Some((merge, Some(continuing))) => {
                    format!("OpLoopMerge %b{merge} %b{continuing} {};", block.hint)
                }
                Some((merge, None)) => format!("OpSelectionMerge %b{merge} None;"),
                None => String::new(),
            };
            text += &match block.targets[..] {
                [] => format!("%result{at} = OpLoad %uint %sum; OpReturnValue %result{at};"),
                [to] => format!("OpBranch %b{to};"),
                [yes, no] => format!("OpBranchConditional {} %b{yes} %b{no};", block.condition),
                [ref cases @ .., default] => {
                    let cases = cases.iter().enumerate();
                    let cases: String = cases.map(|(key, to)| format!(" {key} %b{to}")).collect();
                    let selector = match block.condition.as_str() {
                        "%true" => "%k1".into(),
                        _ => format!("%key{at}"),
                    };
                    format!("OpSwitch {selector} %b{default}{cases};")
                }
            };
        }
        assemble(&format!(
            "; Version: 1.5\n{}\nOpFunctionEnd",
            text.replace(';', "\n")
        ))
        .unwrap()
    }
}

/// A valid module, and how many of its edges were moved.
fn draw(seed: u64) -> (Vec<u32>, usize) {
    let mut graph = Graph {
        rng: Rng::new(seed),
        blocks: Vec::new(),
    };
    let first = graph.push();
    let second = graph.push_after(first);
    let depth = graph.rng.between(2, 3);
    graph.statements(second, depth);
    let (calls, mut moved) = (graph.rng.between(1, 3), 0);
    for _ in 0..MOVES {
        let before = graph.blocks.clone();
        graph.disturb();
        match validate(&graph.module(calls), &ValidateOptions::default()) {
            Ok(_) => moved += 1,
            Err(_) => graph.blocks = before,
        }
    }
    (graph.module(calls), moved)
}

fn fault(input: &[u32], preset: &str) -> Option<String> {
    let mut options = CompareOptions::default();
    options.seeds = 8;
    let compared = optimize(input, &[&PRESERVE[..], &[preset]].concat())
        .and_then(|output| compare(input, &output, &options));
    match compared {
        Ok(found) if found.verdict != Verdict::Different => None,
        other => Some(format!("{other:?}")),
    }
}

#[test]
fn any_valid_graph_keeps_its_behaviour() {
    let count = std::env::var("SHADERPIPE_GRAPHS").map_or(GRAPHS, |it| it.parse().unwrap());
    let (mut faults, mut moved) = (Vec::new(), 0);
    for seed in 0..count {
        let (input, moves) = draw(seed);
        moved += moves as u64;
        for preset in PRESETS {
            if let Some(fault) = fault(&input, preset) {
                let file = format!("{}/graph{seed}.spv", env!("CARGO_TARGET_TMPDIR"));
                std::fs::write(&file, bytemuck::cast_slice(&input)).unwrap();
                faults.push(format!("{file} {preset}: {fault}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(moved > count, "only {moved} edges were moved");
}
