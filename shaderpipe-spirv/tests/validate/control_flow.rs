//! Random control-flow graphs, sound and nearly sound, on which we must agree with spirv-val both ways.
//!
//! `SHADERPIPE_GRAPHS` says how many.

use std::fmt::Write;

use shaderpipe_spirv::{TargetEnv, assemble};
use shaderpipe_testkit::random::Rng;
use shaderpipe_testkit::tools::require;

use crate::judge::{Tally, count_from};

const PREAMBLE: &str = r#"; Version: 1.3
OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint Vertex %main "main"
%void = OpTypeVoid %bool = OpTypeBool %int = OpTypeInt 32 0 %signature = OpTypeFunction %void
%true = OpConstantTrue %bool %one = OpConstant %int 1 %main = OpFunction %void None %signature
"#;

#[derive(Clone, Default)]
struct Block {
    /// The merge block, and then the continue target of a loop.
    merge: Vec<usize>,
    targets: Vec<usize>,
    is_switch: bool,
    /// The block whose value this one uses.
    uses: Option<usize>,
}

struct Graph {
    blocks: Vec<Block>,
    order: Vec<usize>,
    rng: Rng,
}

impl Graph {
    fn block(&mut self) -> usize {
        self.blocks.push(Block::default());
        self.blocks.len() - 1
    }

    /// Fills the block `at`, and what it needs, so that it goes on to `next` or to one of `exits`.
    fn fill(&mut self, at: usize, next: usize, exits: &[usize], depth: usize) {
        self.order.push(at);
        let choice = self.rng.below(if depth == 0 { 5 } else { 12 });
        if choice < 5 {
            let exit = if exits.is_empty() {
                next
            } else {
                self.rng.pick(exits)
            };
            self.blocks[at].targets =
                [vec![next], vec![next], vec![exit], vec![next, exit], vec![]][choice].clone();
            return;
        }
        let [merge, first, second] = [(); 3].map(|()| self.block());
        if choice < 8 {
            let both = self.rng.percent(60);
            self.blocks[at] = Block {
                merge: vec![merge],
                targets: vec![first, if both { second } else { merge }],
                ..Block::default()
            };
            self.fill(first, merge, exits, depth - 1);
            self.fill(second, merge, exits, depth - 1);
        } else if choice < 10 {
            let targets = self.rng.pick(&[vec![first], vec![first, merge]]);
            self.blocks[at] = Block {
                merge: vec![merge, second],
                targets,
                ..Block::default()
            };
            self.fill(first, second, &[merge, second], depth - 1);
            let latch = self.block();
            self.fill(second, latch, &[], depth - 1);
            self.order.push(latch);
            self.blocks[latch].targets = self.rng.pick(&[vec![at], vec![at, merge]]);
        } else {
            let cases = [first, second, self.block()];
            let default = self.rng.pick(&[merge, cases[0], cases[1], cases[2]]);
            let mut targets = vec![default];
            for (number, &case) in cases.iter().enumerate() {
                targets.extend(vec![case; self.rng.between((case != default) as usize, 2)]);
                let end = cases
                    .get(number + 1)
                    .copied()
                    .filter(|_| self.rng.percent(40))
                    .unwrap_or(merge);
                let loop_exits = if exits.len() < 2 { &[] } else { &exits[..2] };
                self.fill(case, end, &[loop_exits, &[merge]].concat(), depth - 1);
            }
            self.blocks[at] = Block {
                merge: vec![merge],
                targets,
                is_switch: true,
                uses: None,
            };
        }
        self.fill(merge, next, exits, depth - 1);
    }

    fn damage(&mut self) {
        let (at, other) = (
            self.rng.below(self.blocks.len()),
            self.rng.between(1, self.blocks.len() - 1),
        );
        let (block, slot) = (&mut self.blocks[at], self.rng.below(60));
        match (self.rng.below(10), block.targets.len(), block.merge.len()) {
            (0..4, count @ 1.., _) => block.targets[slot % count] = other,
            (4, _, count @ 1..) => block.merge[slot % count] = other,
            (5, ..) => block.merge.clear(),
            (6, ..) => self.order.swap(at.max(1), other),
            (7, ..) => block.uses = Some(other),
            (8, 2, _) => block.targets.truncate(1),
            (_, 0 | 1, _) => block.targets.push(other),
            _ => block.targets.reverse(),
        }
    }

    fn text(&self) -> String {
        let mut text = PREAMBLE.to_owned();
        for &at in &self.order {
            let Block {
                merge,
                targets,
                is_switch,
                uses,
            } = &self.blocks[at];
            let used = uses.map_or("%one".into(), |other| format!("%v{other}"));
            _ = write!(text, "%b{at} = OpLabel %v{at} = OpCopyObject %int {used} ");
            _ = match merge[..] {
                [merge] => write!(text, "OpSelectionMerge %b{merge} None "),
                [merge, next] => write!(text, "OpLoopMerge %b{merge} %b{next} None "),
                _ => Ok(()),
            };
            _ = match targets[..] {
                [default, ref cases @ ..] if *is_switch => {
                    let cases: String = cases
                        .iter()
                        .enumerate()
                        .map(|(value, case)| format!(" {value} %b{case}"))
                        .collect();
                    writeln!(text, "OpSwitch %one %b{default}{cases}")
                }
                [only] => writeln!(text, "OpBranch %b{only}"),
                [first, second] => writeln!(text, "OpBranchConditional %true %b{first} %b{second}"),
                _ => writeln!(text, "OpReturn"),
            };
        }
        text + "OpFunctionEnd"
    }
}

fn graph(seed: usize) -> String {
    let mut graph = Graph {
        blocks: Vec::new(),
        order: Vec::new(),
        rng: Rng::new(seed as u64),
    };
    let [entry, start, end] = [(); 3].map(|()| graph.block());
    graph.blocks[entry].targets = vec![start];
    graph.order.push(entry);
    graph.fill(start, end, &[], 1 + seed % 3);
    graph.order.push(end);
    (0..graph.rng.below(4)).for_each(|_| graph.damage());
    graph.text()
}

#[test]
fn random_graphs_get_the_verdicts_of_spirv_val() {
    if !require(&["spirv-val"]) {
        return;
    }
    let (count, mut tally) = (count_from("SHADERPIPE_GRAPHS", 4000), Tally::default());
    let modules: Vec<_> = (0..count)
        .map(|seed| assemble(&graph(seed)).unwrap())
        .collect();
    tally.add(&modules, TargetEnv::Vulkan1_1, |seed| {
        format!("graph {seed}\n{}\n", &graph(seed)[PREAMBLE.len()..])
    });
    let mut disagreements = [tally.wrongly_rejected, tally.missed].concat();
    disagreements.sort_by_key(String::len);
    println!(
        "spirv-val accepts {} graphs and rejects {}",
        tally.accepted, tally.rejected
    );
    let shortest = &disagreements[..disagreements.len().min(5)];
    assert!(
        shortest.is_empty(),
        "{} disagreements, such as:\n{}",
        disagreements.len(),
        shortest.join("\n\n")
    );
    assert!(
        tally.accepted.min(tally.rejected) > count / 5,
        "the graphs are too one-sided to show much"
    );
}
