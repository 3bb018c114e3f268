//! Whole programs: the interface, globals, functions and `main`.

use super::template::{Template, optional};
use super::types::{FLOAT, INT, Scalar, Type, UINT};
use super::writer::{Cost, Function, Passing, Position, Writer};
use super::{Form, INVOCATIONS, Program, Resources, Stage, resources};
use crate::random::Rng;

/// The inputs of both stages. `Program::job` fills the same bindings.
const COMMON: &str = "\
struct Pair { uint m0; int m1; };
struct Cell { uint m0[4]; ivec4 m1; uvec2 m2[2]; Pair m3[2]; };
layout(binding = 3) uniform Uniforms { uvec4 table[2]; ivec4 offsets; };
layout(push_constant) uniform Push { uvec2 pushed; };
";

const SPEC_CONSTANTS: &str = "\
layout(constant_id = 0) const uint SPEC_U = 2u;
layout(constant_id = 1) const int SPEC_I = 2;
layout(constant_id = 2) const bool SPEC_B = true;
const uvec2 SPEC_V = uvec2(SPEC_U, 5u);
const int SPEC_D = SPEC_B ? SPEC_I * 3 - 1 : int(SPEC_V.x >> 1);
";

/// `cells` and `words` are the same memory.
const COMPUTE: &str = "\
layout(local_size_x = N) in;
#define me gl_LocalInvocationIndex
layout(binding = 0) coherent buffer Cells { Cell cells[N]; };
layout(binding = 0) coherent buffer Words { uint words[N * 16]; };
layout(binding = 1) buffer Results { uint results[N]; uint totals[4]; };
shared uint slots[N][2];
shared uint tile[N];
";

const ROTATE: &str = "\
uint rotate(uint value) {
tile[me] = value;
barrier();
value = tile[(me + 1u) % N];
barrier();
return value;
}
";

const NARROW: &str = "\
struct Narrow { uint16_t shorts[4]; uint8_t bytes[4]; };
layout(binding = 2) buffer Narrows { Narrow narrow[N]; };
";

const FRAGMENT: &str = "\
layout(location = 0) flat in ivec4 given;
layout(location = 1) in vec2 uv;
layout(location = 0) out uvec4 result;
layout(location = 1) out vec4 colour;
layout(binding = 4) uniform sampler2D picture;
Cell cell;
";

/// A Private variable that one function alone uses, and that must outlive each call all the same.
const TICK: &str = "\
uint ticks;
uint tick(bool reset) {
if (reset) ticks = 0u;
return ++ticks;
}
uint next() {
return tick(false);
}
";

pub(super) fn generate(seed: u64, resources: Resources) -> Program {
    let mut rng = Rng::new(seed);
    let stage = if rng.percent(12) && resources == Resources::None {
        Stage::Fragment
    } else {
        Stage::Compute
    };
    let form = rng.weighted(&[
        (80, Form::Plain),
        (8, Form::Lines),
        (4, Form::DebugInfo),
        // spirv-opt moves reads out of waterfall loops.
        (
            8 * usize::from(resources == Resources::None),
            Form::Preoptimized,
        ),
    ]);
    let spirv_minor = rng.weighted(&[(2, 0), (2, 3), (1, 4), (3, 5), (2, 6)]);
    let spirv_minor = spirv_minor.max(if resources == Resources::None { 0 } else { 3 });
    let mut writer = Writer {
        resources,
        stage,
        spirv_minor,
        scalars: vec![UINT, UINT, UINT, UINT, INT, INT, INT, Scalar::Bool],
        favourites: Vec::new(),
        variables: Vec::new(),
        functions: Vec::new(),
        hash: if stage == Stage::Compute && rng.percent(25) {
            "results[me]"
        } else {
            "hash"
        },
        narrow_buffer: stage == Stage::Compute && spirv_minor >= 3 && rng.percent(15),
        literals: rng.pick(&[10, 20, 20, 35, 60]),
        at: Position::START,
        cost: Cost::default(),
        statements_left: 0,
        names: 0,
        rng,
    };
    let mut text = writer.extensions() + &writer.interface() + &writer.types() + &writer.globals();
    let ticks = writer.rng.percent(15);
    if ticks {
        text += TICK;
        let cost = Cost { steps: 5, size: 5 };
        writer.functions.push(Function {
            name: "next".into(),
            parameters: Vec::new(),
            result: Some(UINT.one()),
            cost,
        });
    }
    for _ in 0..writer.rng.between(0, 4) {
        text += &optional(&writer.helper());
    }
    text += &writer.main(ticks);
    Program {
        seed,
        stage,
        form,
        spirv_minor,
        resources,
        template: Template::new(text),
    }
}

impl Writer {
    /// Chooses the scalar types, and enables what they and the other features need.
    fn extensions(&mut self) -> String {
        let mut names = vec!["EXT_control_flow_attributes".to_owned()];
        if self.rng.percent(50) {
            self.scalars.extend([FLOAT; 3]);
        }
        if self.rng.percent(40) {
            names.push("EXT_shader_explicit_arithmetic_types".into());
            for bits in [8, 16, 64] {
                if self.rng.percent(60) {
                    self.scalars
                        .extend([true, false].map(|signed| Scalar::Int { bits, signed }));
                }
                if bits > 8 && self.rng.percent(25) {
                    self.scalars.push(Scalar::Float { bits });
                }
            }
        }
        if self.narrow_buffer {
            names.extend([
                "EXT_shader_8bit_storage".into(),
                "EXT_shader_16bit_storage".into(),
            ]);
        }
        if self.resources != Resources::None {
            names.extend(resources::EXTENSIONS.map(Into::into));
        }
        match self.stage {
            Stage::Fragment => names.extend([
                "EXT_demote_to_helper_invocation".into(),
                "EXT_terminate_invocation".into(),
            ]),
            Stage::Compute if self.spirv_minor >= 3 => {
                names.push("KHR_shader_subgroup_arithmetic".into())
            }
            Stage::Compute => {}
        }
        names.iter().fold("#version 460\n".into(), |text, name| {
            text + "#extension GL_" + name + " : require\n"
        })
    }

    fn interface(&mut self) -> String {
        let pair = Type::Struct("Pair".into(), [UINT.one(), INT.one()].into());
        let members = [
            UINT.one().array(4),
            INT.times(4),
            UINT.times(2).array(2),
            pair.clone().array(2),
        ];
        let cell = Type::Struct("Cell".into(), members.into());
        let mut text = COMMON.to_owned();
        self.declare("table", &UINT.times(4).array(2), false);
        self.declare("offsets", &INT.times(4), false);
        self.declare("pushed", &UINT.times(2), false);
        // Before SPIR-V 1.4, a spec constant cannot be converted to another width.
        let one_width = self
            .scalars
            .iter()
            .all(|scalar| [UINT, INT, FLOAT, Scalar::Bool].contains(scalar));
        if (one_width || self.spirv_minor >= 4) && self.rng.percent(35) {
            text += &optional(SPEC_CONSTANTS);
            self.declare("SPEC_U", &UINT.one(), false);
            self.declare("SPEC_B", &Scalar::Bool.one(), false);
            self.declare("SPEC_V.y", &UINT.one(), false);
            self.declare("SPEC_D", &INT.one(), false);
        }
        if self.stage == Stage::Compute {
            let qualifier = self
                .rng
                .weighted(&[(8, ""), (2, "coherent "), (1, "volatile ")]);
            text += &format!(
                "#define N {INVOCATIONS}\n{}{}",
                COMPUTE.replace("coherent ", qualifier),
                optional(ROTATE)
            );
            text += &optional(if self.narrow_buffer { NARROW } else { "" });
            text += &self.resources.declarations();
            self.declare("slots[me]", &UINT.one().array(2), true);
            self.declare("me", &UINT.one(), false);
            self.declare("cells[me]", &cell, true);
        } else {
            text += FRAGMENT;
            self.declare("given", &INT.times(4), false);
            self.declare("cell", &cell, true);
        }
        let shared = self.rng.pick(&[
            pair.clone(),
            pair.array(2),
            UINT.one().array(4),
            INT.times(4),
            cell,
        ]);
        self.favourites.push(shared);
        text
    }

    /// Chooses the program's vectors, matrices, arrays and structs.
    fn types(&mut self) -> String {
        let mut text = String::new();
        for _ in 0..self.rng.between(1, 4) {
            let ty = match self.rng.below(8) {
                0 if self.scalars.contains(&FLOAT) => {
                    Type::Matrix(self.rng.between(2, 3), self.rng.between(2, 4))
                }
                0..2 => self.any_scalar().times(self.rng.between(2, 4)),
                2..5 => self.any_type().array(self.rng.between(1, 4)),
                _ => Type::Struct(
                    self.name("S").into(),
                    (0..self.rng.between(1, 3))
                        .map(|_| self.any_type())
                        .collect(),
                ),
            };
            if ty.scalars() > 12 {
                continue;
            }
            if let Type::Struct(name, members) = &ty {
                let members: String = members
                    .iter()
                    .enumerate()
                    .map(|(at, ty)| format!("{ty} m{at}; "))
                    .collect();
                text += &optional(&format!("struct {name} {{ {members}}};\n"));
            }
            self.favourites.push(ty);
        }
        text
    }

    fn globals(&mut self) -> String {
        let mut text = String::from(if self.hash == "hash" {
            "uint hash = 1u;\n"
        } else {
            ""
        });
        for _ in 0..self.rng.between(0, 3) {
            let (name, ty, writable) = (self.name("g"), self.any_type(), self.rng.percent(75));
            text += &optional(&format!(
                "{}{ty} {name} = {};\n",
                if writable { "" } else { "const " },
                self.literal(&ty)
            ));
            self.declare(&name, &ty, writable);
        }
        text
    }

    fn helper(&mut self) -> String {
        let name = self.name("f");
        let result = self.rng.percent(75).then(|| self.any_type());
        let passings = [(5, Passing::In), (2, Passing::Out), (3, Passing::InOut)];
        let parameters: Vec<_> = (0..self.rng.below(4))
            .map(|_| (self.rng.weighted(&passings), self.any_type()))
            .collect();
        // Room is held back, so that callers can afford the function, in loops too.
        let held = self.rng.pick(&[0, 200, 280]);
        (self.cost, self.statements_left) = (
            Cost {
                steps: 7 * held,
                size: held,
            },
            self.rng.between(0, 8),
        );
        let (list, body) = self.nested(|writer| {
            let (mut list, mut body) = (Vec::new(), String::new());
            for (passing, ty) in &parameters {
                let name = writer.name("p");
                let qualifier = match passing {
                    Passing::In => writer.rng.pick(&["", "", "const "]),
                    Passing::Out => "out ",
                    Passing::InOut => "inout ",
                };
                if *passing == Passing::Out {
                    body += &format!("{name} = {};\n", writer.value(ty, 1));
                }
                list.push(format!("{qualifier}{ty} {name}"));
                writer.declare(&name, ty, qualifier != "const ");
            }
            writer.at.can_return = Some(result.clone());
            let first = writer.variables.len();
            body += &(writer.statements(5) + &writer.observe_since(first));
            if let Some(ty) = &result {
                body += &match writer.rng.below(5) {
                    0 => format!(
                        "if ({}) return {};\nelse return {};\n",
                        writer.condition(),
                        writer.value(ty, 1),
                        writer.value(ty, 0)
                    ),
                    _ => format!("return {};\n", writer.expression(ty)),
                };
            }
            (list.join(", "), body)
        });
        let head = result.as_ref().map_or("void".into(), Type::to_string);
        let text = format!("{head} {name}({list}) {{\n{body}}}\n");
        let cost = Cost {
            steps: self.cost.steps - 7 * held,
            size: self.cost.size - held,
        };
        self.functions.push(Function {
            name,
            parameters,
            result,
            cost,
        });
        text
    }

    fn main(&mut self, ticks: bool) -> String {
        (self.cost, self.statements_left) = (Cost::default(), self.rng.between(5, 24));
        self.at.in_main = true;
        self.at.uniform = self.stage == Stage::Compute
            && self.rng.percent(if self.resources == Resources::None {
                20
            } else {
                60
            });
        // No invocation may leave before a barrier that the others wait at.
        self.at.can_return = (!self.at.uniform).then_some(None);
        let mut body = match self.stage {
            Stage::Compute => "slots[me] = uint[2](me, 7u);\n".to_owned(),
            Stage::Fragment => "cell = Cell(uint[4](1u, 2u, 3u, uint(given.w)), given, uvec2[2](pushed, uvec2(9u)), \
                                Pair[2](Pair(4u, given.x), Pair(5u, -6)));\n\
                                colour = vec4(0.0);\nvec4 sampled = texture(picture, uv) + dFdx(uv.x * uv.y);\n"
                .to_owned(),
        };
        if ticks {
            body += "tick(true);\n";
        }
        let first = self
            .variables
            .iter()
            .position(|variable| variable.name.starts_with('g') && variable.writable);
        let first = first.unwrap_or(self.variables.len());
        body += &self.statements(self.statements_left);
        for function in self.functions.clone() {
            if !body.contains(&format!("{}(", function.name)) && self.rng.percent(85) {
                body += &optional(&self.call_to(&function));
            }
        }
        body += &self.observe_since(first);
        match self.stage {
            Stage::Compute => body += &self.observe("slots[me]", &UINT.one().array(2)),
            // The derivatives above must not sink into this branch.
            Stage::Fragment => {
                body += &optional(&format!("if ({}) colour = sampled;\n", self.condition()))
            }
        }
        let reconverges = self.resources != Resources::None && self.rng.percent(30);
        let attribute = if reconverges {
            "[[maximally_reconverges]] "
        } else {
            ""
        };
        format!("void main() {attribute}{{\n{body}{}}}\n", self.publish())
    }
}
