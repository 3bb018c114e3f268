//! Statements and blocks.

use super::places::Access;
use super::template::optional;
use super::types::{INT, Scalar, Type, UINT};
use super::values::convert;
use super::writer::{Cost, Function, Passing, Writer};
use super::{CELL_WORDS, INVOCATIONS, Resources, Stage};

const MAX_DEPTH: usize = 5;

type Rule = fn(&mut Writer) -> Option<String>;

impl Writer {
    /// Mixes some scalars of a value into the hash. The others stay dead.
    pub fn observe(&mut self, name: &str, ty: &Type) -> String {
        let mut text = String::new();
        for _ in 0..self.rng.between(1, ty.scalars().min(3)) {
            let (mut place, mut part) = (name.to_owned(), ty.clone());
            while let parts @ [_, ..] = part.parts().as_slice() {
                let at = self.rng.below(parts.len());
                place += &part.select(at);
                part = parts[at].clone();
            }
            let word = match part {
                Type::Vector(Scalar::Int { bits: 64, .. }, _) => {
                    format!("uint({place}) + uint({place} >> 32)")
                }
                Type::Vector(scalar, _) => convert(&place, scalar, UINT, 1),
                _ => unreachable!("only scalars have no parts"),
            };
            self.spend(Cost { steps: 2, size: 2 });
            text += &optional(&format!("{0} = {0} * 31u + {word};\n", self.hash));
        }
        text
    }

    /// Observes most of the variables declared from `first` on.
    pub fn observe_since(&mut self, first: usize) -> String {
        let mut text = String::new();
        for variable in self.variables.clone().split_off(first) {
            if self.rng.percent(80) {
                text += &self.observe(&variable.name, &variable.ty);
            }
        }
        text
    }

    /// Up to `count` statements, in the present scope.
    pub fn statements(&mut self, count: usize) -> String {
        let mut text = String::new();
        for _ in 0..count {
            if self.statements_left == 0 || !self.can_afford(Cost { steps: 4, size: 4 }) {
                break;
            }
            self.statements_left -= 1;
            text += &optional(&self.statement());
        }
        text
    }

    /// The inside of a pair of braces.
    pub fn block(&mut self) -> String {
        self.nested(|writer| {
            writer.at.depth += 1;
            let (first, count) = (
                writer.variables.len(),
                writer
                    .rng
                    .weighted(&[(1, 0), (6, 1), (6, 2), (4, 3), (1, 5)]),
            );
            let mut text = writer.statements(count) + &writer.observe_since(first);
            if text.is_empty() && count > 0 {
                text = optional(&format!(
                    "{} += {}u;\n",
                    writer.hash,
                    writer.rng.between(1, 999)
                ));
            }
            if writer.rng.percent(15)
                && let Some(jump) = writer.jump()
            {
                text += &optional(&jump);
            }
            text
        })
    }

    fn statement(&mut self) -> String {
        let nests = usize::from(
            self.at.depth < MAX_DEPTH
                && self.can_afford(Cost {
                    steps: 40,
                    size: 12,
                }),
        );
        let (uniform, compute) = (
            usize::from(self.at.uniform),
            usize::from(self.stage == Stage::Compute),
        );
        let affordable = self.can_afford(Cost {
            steps: 40,
            size: 20,
        });
        let buffers = usize::from(affordable && self.resources != Resources::None);
        let images = usize::from(affordable && self.resources == Resources::BuffersAndImages);
        let rules: [(usize, Rule); 23] = [
            (if self.at.depth == 0 { 16 } else { 8 }, |writer| {
                Some(writer.declaration())
            }),
            (3, |writer| Some(writer.late_declaration())),
            (16, |writer| Some(writer.assignment() + ";\n")),
            (8, |writer| Some(writer.effect()? + ";\n")),
            (4, Self::copy),
            (6, |writer| {
                writer
                    .function(|_| true)
                    .map(|function| writer.call_to(&function))
            }),
            (4, |writer| {
                let (place, ty) = writer.any_place(Access::Read, 0);
                Some(writer.observe(&place, &ty))
            }),
            (12, |writer| {
                writer
                    .jump()
                    .map(|jump| format!("if ({}) {{\n{jump}}}\n", writer.condition()))
            }),
            (12 * nests, |writer| Some(writer.branch())),
            (5 * nests, |writer| Some(writer.switch())),
            (11 * nests, |writer| Some(writer.any_loop())),
            (2 * nests, |writer| Some(writer.plain_do_loop())),
            (5 * nests * uniform, |writer| Some(writer.uniform_loop())),
            (16 * uniform, |writer| Some(writer.exchange())),
            (4 * compute, |writer| Some(writer.aliasing())),
            (compute, |writer| {
                Some(format!(
                    "atomicAdd(totals[{}], {});\n",
                    writer.rng.below(4),
                    writer.value(&UINT.one(), 1)
                ))
            }),
            (6 * usize::from(self.narrow_buffer), |writer| {
                Some(writer.narrow_access())
            }),
            (1, |writer| Some(writer.two_results())),
            (10 * buffers, |writer| Some(writer.waterfall())),
            (8 * buffers, |writer| Some(writer.non_uniform())),
            (10 * buffers, |writer| Some(writer.aliased_bindings())),
            (30 * buffers * uniform, |writer| {
                Some(writer.divergent_subgroups())
            }),
            (20 * images, |writer| Some(writer.image_access())),
        ];
        loop {
            if let Some(text) = self.rng.weighted(&rules)(self) {
                return text;
            }
        }
    }

    fn declaration(&mut self) -> String {
        let (name, ty) = (self.name("v"), self.any_type());
        let value = if self.rng.percent(self.literals) {
            self.literal(&ty)
        } else {
            self.expression(&ty)
        };
        let precise = if matches!(ty, Type::Vector(Scalar::Float { .. }, _)) && self.rng.percent(15)
        {
            "precise "
        } else {
            ""
        };
        // A variable that is never stored to again is what some passes look for.
        let writable = self.rng.percent(85);
        self.declare(&name, &ty, writable);
        format!("{precise}{ty} {name} = {value};\n")
    }

    /// A variable that starts undefined and is filled before it is read.
    fn late_declaration(&mut self) -> String {
        let (name, ty) = (self.name("v"), self.any_type());
        let fill = match (self.rng.below(4), &ty) {
            (0, _) => {
                let flag = self.name("set");
                let first = format!(
                    "bool {flag} = {};\nif ({flag}) {name} = {};\n",
                    self.condition(),
                    self.value(&ty, 1)
                );
                let between = self.nested(|writer| writer.statements(1));
                format!(
                    "{first}{{\n{between}}}\nif (!{flag}) {name} = {};\n",
                    self.value(&ty, 0)
                )
            }
            (1 | 2, Type::Array(element, length)) => {
                let (i, hint) = (self.name("trip"), self.rng.pick(&["", "[[unroll]] "]));
                let value = self.nested(|writer| {
                    writer.at.rate = Cost {
                        steps: writer.at.rate.steps * length,
                        size: writer.at.rate.size * length,
                    };
                    writer.declare(&i, &INT.one(), false);
                    writer.value(element, 1)
                });
                format!("{hint}for (int {i} = 0; {i} < {length}; {i}++) {name}[{i}] = {value};\n")
            }
            (1 | 2, _) if ty.scalars() > 1 => {
                let mut parts: Vec<_> = ty.parts().into_iter().enumerate().collect();
                self.rng.shuffle(&mut parts);
                parts
                    .iter()
                    .map(|(at, part)| {
                        format!("{name}{} = {};\n", ty.select(*at), self.value(part, 0))
                    })
                    .collect()
            }
            _ => format!(
                "if ({}) {name} = {};\nelse {name} = {};\n",
                self.condition(),
                self.value(&ty, 1),
                self.value(&ty, 0)
            ),
        };
        self.declare(&name, &ty, true);
        format!("{ty} {name};\n{fill}")
    }

    fn assignment(&mut self) -> String {
        let (place, ty) = self.any_place(Access::Write, 25);
        format!("{place} = {}", self.expression(&ty))
    }

    /// An expression that is there for what it writes.
    pub fn effect(&mut self) -> Option<String> {
        match self.rng.below(8) {
            0..3 => self
                .function(|_| true)
                .and_then(|function| self.call(&function)),
            3 => Some(self.assignment()),
            _ => {
                let (scalar, count) = (self.any_integer(), self.rng.pick(&[1, 1, 1, 2, 3]));
                self.update(scalar, count, 1)
            }
        }
    }

    /// Copies or swaps whole values. A copy must keep its value when its source is overwritten.
    fn copy(&mut self) -> Option<String> {
        let ((source, ty), name) = (self.any_place(Access::Write, 70), self.name("v"));
        let rest = match self.rng.below(3) {
            0 => format!(
                "{source} = {0};\n{0} = {name};\n",
                self.place(&ty, Access::Write)?
            ),
            1 => {
                let part = self.part_type(&ty, 0);
                // Swizzles do not nest on the left of an assignment.
                let path = if matches!(ty, Type::Vector(..)) {
                    return None;
                } else {
                    self.path(&ty, &part)
                };
                format!("{source}{path} = {};\n", self.value(&part, 0))
            }
            _ => String::new(),
        };
        let writable = self.rng.percent(50);
        self.declare(&name, &ty, writable);
        Some(format!("{ty} {name} = {source};\n{}", optional(&rest)))
    }

    /// A call, with variables for its results.
    pub fn call_to(&mut self, function: &Function) -> String {
        let mut text = String::new();
        for (_, ty) in function
            .parameters
            .iter()
            .filter(|parameter| parameter.0 != Passing::In)
        {
            if !self
                .variables
                .iter()
                .any(|variable| variable.writable && variable.ty.holds(ty))
            {
                let name = self.name("v");
                text += &format!("{ty} {name} = {};\n", self.value(ty, 0));
                self.declare(&name, ty, true);
            }
        }
        let call = self
            .call(function)
            .expect("every parameter now has a place");
        let Some(ty) = &function.result else {
            return format!("{text}{call};\n");
        };
        let name = self.name("v");
        self.declare(&name, ty, true);
        format!("{text}{ty} {name} = {call};\n")
    }

    /// A way out of here, if there is one.
    fn jump(&mut self) -> Option<String> {
        let weights = [
            (4 * usize::from(self.at.can_break), "break"),
            (4 * usize::from(self.at.can_continue), "continue"),
            (
                if self.at.in_main { 1 } else { 4 } * usize::from(self.at.can_return.is_some()),
                "return",
            ),
            (usize::from(self.stage == Stage::Fragment), "discard"),
            (1, ""),
        ];
        match self.rng.weighted(&weights) {
            "" => None,
            "return" => Some(match self.at.can_return.clone()? {
                Some(ty) => format!("return {};\n", self.value(&ty, 1)),
                None if self.at.in_main => format!("{}return;\n", self.publish()),
                None => "return;\n".into(),
            }),
            "discard" => Some(format!(
                "{};\n",
                self.rng
                    .pick(&["discard", "discard", "demote", "terminateInvocation"])
            )),
            jump => Some(format!("{jump};\n")),
        }
    }

    /// Stores the hash where it can be seen.
    pub fn publish(&self) -> String {
        match self.stage {
            Stage::Compute if self.hash == "results[me]" => String::new(),
            Stage::Compute => format!("results[me] = {};\n", self.hash),
            Stage::Fragment => format!(
                "result = uvec4({}, cell.m0[0], cell.m1.x, cell.m2[1].y);\n",
                self.hash
            ),
        }
    }

    fn branch(&mut self) -> String {
        let hint = self
            .rng
            .weighted(&[(10, ""), (1, "[[flatten]] "), (1, "[[branch]] ")]);
        let condition = self.condition();
        self.nested(|writer| {
            writer.at.uniform = false;
            let head = optional(&format!("{hint}if ({condition}) "));
            let then = writer.block();
            match writer.rng.below(8) {
                0..3 => format!("{head}{{\n{then}}}\n"),
                // The same test again, whose outcome the first one decides.
                3 => {
                    format!(
                        "{head}{{\n{then}}}\n{}",
                        optional(&format!("if ({condition}) {{\n{}}}\n", writer.block()))
                    )
                }
                _ => format!(
                    "{head}{{\n{then}}}{}\n",
                    optional(&format!(" else {{\n{}}}", writer.block()))
                ),
            }
        })
    }

    fn switch(&mut self) -> String {
        let (scalar, suffix) = self.rng.pick(&[(INT, ""), (UINT, "u")]);
        let selector = self.value(&scalar.one(), 1);
        let mask = optional(&format!(" & {}{suffix}", self.rng.pick(&[1, 3, 3, 3, 7])));
        let mut labels: Vec<_> = (0..5)
            .map(|value| format!("case {value}{suffix}:\n"))
            .collect();
        self.rng.shuffle(&mut labels);
        labels.truncate(self.rng.between(0, 4));
        if labels.is_empty() || self.rng.percent(70) {
            labels.insert(self.rng.below(labels.len() + 1), "default:\n".into());
        }
        let cases: String = self.nested(|writer| {
            (writer.at.can_break, writer.at.uniform) = (true, false);
            let (last, hash) = (labels.len() - 1, writer.hash);
            let case = |(at, label): (usize, &String)| match writer.rng.below(10) {
                0 | 1 if at < last => optional(label),
                2..5 => optional(&format!(
                    "{label}{hash} ^= {at}u;\n{{\n{}}}\n",
                    writer.block()
                )),
                _ => optional(&format!("{label}{{\n{}}}\nbreak;\n", writer.block())),
            };
            labels.iter().enumerate().map(case).collect()
        });
        format!("switch ({selector}{mask}) {{\n{cases}}}\n")
    }

    /// Passes values between invocations.
    fn exchange(&mut self) -> String {
        let (name, value) = (self.name("v"), self.value(&UINT.one(), 1));
        let other = format!("(me + {}u) % {INVOCATIONS}u", self.rng.below(INVOCATIONS));
        let text = match self.rng.below(6) {
            0 => format!("uint {name} = rotate({value});\n"),
            1 => {
                let fence = "memoryBarrierBuffer();\nbarrier();\n";
                format!(
                    "cells[me].m0[0] = {value};\n{fence}uint {name} = cells[{other}].m0[0];\n{fence}"
                )
            }
            2 if self.spirv_minor >= 3 => {
                // The arms look alike, but each sums over other invocations.
                let (condition, input) = (self.condition(), self.name("v"));
                let sum = format!("{name} = subgroupAdd({input});\n");
                format!(
                    "uint {input} = {value}, {name};\nbarrier();\nif ({condition}) {sum}else {sum}"
                )
            }
            // The same load on both sides of a barrier gives two values.
            3 => format!(
                "tile[me] = 1u;\nbarrier();\nuint {name} = tile[{other}];\nbarrier();\n\
                 tile[me] = {value};\nbarrier();\n{name} += tile[{other}];\nbarrier();\n"
            ),
            _ => format!(
                "tile[me] = {value};\nbarrier();\nuint {name} = tile[{other}];\nbarrier();\n"
            ),
        };
        self.declare(&name, &UINT.one(), true);
        text
    }

    /// Stores and loads through two names for the same memory.
    fn aliasing(&mut self) -> String {
        let mut names = [
            format!("cells[me].m0{}", self.index(2)),
            format!(
                "words[me * {CELL_WORDS}u + ({} & 1u)]",
                self.value(&UINT.one(), 0)
            ),
            format!("cells[me].m0{}", self.index(2)),
        ];
        self.rng.shuffle(&mut names);
        let [first, second, _] = names;
        let before = match self.rng.below(2) {
            0 => format!("{first} = {};\n", self.value(&UINT.one(), 0)),
            _ => self.observe(&first, &UINT.one()),
        };
        format!(
            "{before}{second} = {};\n{}",
            self.value(&UINT.one(), 1),
            self.observe(&first, &UINT.one())
        )
    }

    /// Uses the narrow buffer in the ways that are allowed without arithmetic on its types.
    fn narrow_access(&mut self) -> String {
        let (member, ty) = self
            .rng
            .pick(&[("shorts", "uint16_t"), ("bytes", "uint8_t")]);
        let mut place = || format!("narrow[me].{member}{}", self.index(4));
        let (first, second) = (place(), place());
        let store = format!("{first} = {ty}({});\n", self.value(&UINT.one(), 1));
        let text = match self.rng.below(3) {
            0 => format!(
                "if ({}) {first} = {second};\nelse {store}",
                self.condition()
            ),
            1 => format!("{store}{second} = {first};\n"),
            _ => store,
        };
        text + &self.observe(&format!("uint({first})"), &UINT.one())
    }

    /// Built-in functions that write through a pointer or give a struct.
    fn two_results(&mut self) -> String {
        let (low, high, ty) = (
            self.name("v"),
            self.name("v"),
            UINT.times(self.rng.between(1, 2)),
        );
        let (a, b) = (self.value(&ty, 0), self.value(&ty, 0));
        let work = match self.rng.below(4) {
            0 => format!("{low} = uaddCarry({a}, {b}, {high});\n"),
            1 => format!("{low} = usubBorrow({a}, {b}, {high});\n"),
            2 => format!("umulExtended({a}, {b}, {high}, {low});\n"),
            _ => {
                let whole = self.name("whole");
                let split = format!("modf(float({a}.x & 63u) * 0.25, {whole})");
                format!(
                    "float {whole} = 0.0;\n{low} = {ty}({split} * 4.0);\n{high} = {ty}({whole});\n"
                )
            }
        };
        self.declare(&low, &ty, true);
        self.declare(&high, &ty, true);
        format!("{ty} {low}, {high};\n{work}")
    }
}
