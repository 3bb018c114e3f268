//! Puts faults into the words of the shader's author.

use std::fmt;

use spirv::{Decoration, Op};

use super::{Bounds, Cause, Checker, Fault, Sink, Touch, Trouble};
use crate::interp::code::Program;
use crate::interp::lines::{Lines, Location};
use crate::interp::names::Names;
use crate::interp::resources::Resources;
use crate::interp::survey::{Survey, literal};
use crate::module::{Id, Inst};

/// How far to follow a pointer or a descriptor back to its variable.
const MAX_CHAIN: usize = 32;

/// What kind of fault a [`Finding`] is. It prints as its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// `race`: two invocations access the same memory, one writes, and nothing orders them.
    Race,
    /// `out-of-bounds`: an access lies outside its array, buffer or image.
    OutOfBounds,
    /// `uninitialized`: a value that nothing wrote decides a branch, an address or a result.
    Uninitialized,
    /// `undefined`: the same, for the result of an operation such as a division by zero.
    Undefined,
    /// `divergent-barrier`: only some of a workgroup's invocations reach a barrier.
    DivergentBarrier,
    /// `divergent-derivative`: only some fragments of a quad reach a derivative or a sample that needs one.
    DivergentDerivative,
    /// `divergent-index`: invocations use different elements of a descriptor array, without `NonUniform`.
    DivergentIndex,
    /// `unwritten-output`: an invocation ends without writing an output.
    UnwrittenOutput,
}

impl FindingKind {
    /// Every kind.
    pub const ALL: &[Self] = &[
        Self::Race,
        Self::OutOfBounds,
        Self::Uninitialized,
        Self::Undefined,
        Self::DivergentBarrier,
        Self::DivergentDerivative,
        Self::DivergentIndex,
        Self::UnwrittenOutput,
    ];

    /// Its name in messages and flags, such as `out-of-bounds`.
    pub fn code(self) -> &'static str {
        match self {
            Self::Race => "race",
            Self::OutOfBounds => "out-of-bounds",
            Self::Uninitialized => "uninitialized",
            Self::Undefined => "undefined",
            Self::DivergentBarrier => "divergent-barrier",
            Self::DivergentDerivative => "divergent-derivative",
            Self::DivergentIndex => "divergent-index",
            Self::UnwrittenOutput => "unwritten-output",
        }
    }
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.code())
    }
}

/// A fault that a shader showed while it ran. It prints as `FILE:LINE: CODE: MESSAGE`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What kind of fault it is.
    pub kind: FindingKind,
    /// What happened, and in which invocation.
    pub message: String,
    /// Where it happened, if the module has source lines.
    pub location: Option<Location>,
    /// The other access of a race, or where an undefined value came to matter.
    pub related: Option<Location>,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{location}: ")?;
        }
        write!(f, "{}: {}", self.kind, self.message)
    }
}

impl Checker {
    /// The faults of the runs so far, which were all of `program`.
    #[allow(dead_code)]
    pub fn findings(
        &self,
        survey: &Survey,
        program: &Program,
        resources: &Resources,
    ) -> Vec<Finding> {
        if self.faults.is_empty() {
            return Vec::new();
        }
        let describer = Describer {
            survey,
            program,
            names: &Names::new(survey.module, program, resources),
            lines: &Lines::new(survey.module),
            who: &|_, invocation| match invocation {
                Some(invocation) => format!("invocation {invocation}"),
                None => "another workgroup".into(),
            },
        };
        describer.all(&self.faults)
    }
}

pub(crate) struct Describer<'a> {
    pub survey: &'a Survey<'a>,
    pub program: &'a Program,
    pub names: &'a Names<'a>,
    pub lines: &'a Lines,
    /// Names an invocation of a workgroup, or the workgroup.
    pub who: &'a dyn Fn(u32, Option<u32>) -> String,
}

impl Describer<'_> {
    /// One finding for each kind and pair of lines.
    pub fn all(&self, faults: &[Fault]) -> Vec<Finding> {
        // A read that races with a later write also finds nothing written, which is the same fault.
        let races_at = |step| {
            faults.iter().any(|fault| {
                matches!(fault.trouble, Trouble::Race { other, .. } if step == other.step || step == fault.step)
            })
        };
        let mut findings: Vec<Finding> = Vec::new();
        for fault in faults {
            if matches!(fault.trouble, Trouble::Undefined { source, .. } if races_at(source)) {
                continue;
            }
            let Some(new) = self.finding(fault) else {
                continue;
            };
            let repeats = |old: &Finding| {
                let (here, there) = ((&new.location, &new.related), (&old.location, &old.related));
                let has_place =
                    new.location.is_some() && (here == there || (here.1, here.0) == there);
                old.kind == new.kind && (has_place || old.message == new.message)
            };
            if !findings.iter().any(repeats) {
                findings.push(new);
            }
        }
        findings
    }

    pub fn location(&self, step: u32) -> Option<Location> {
        let inst = *self.program.origins.get(step as usize)?;
        self.lines.near(self.survey.module, inst)
    }

    fn inst(&self, step: u32) -> Option<&Inst> {
        let inst = *self.program.origins.get(step as usize)?;
        self.survey.module.insts.get(inst as usize)
    }

    /// Nothing, if a closer look shows that it is no fault.
    pub fn finding(&self, fault: &Fault) -> Option<Finding> {
        let who = (self.who)(fault.group, Some(fault.invocation));
        let at = |location: &Option<Location>| match location {
            Some(location) => format!(" at {location}"),
            None => String::new(),
        };
        let (mut location, mut related) = (self.location(fault.step), None);
        let target = self.target(fault.step);
        let (kind, message) = match fault.trouble {
            Trouble::Race {
                touch,
                other,
                other_group,
            } => {
                related = self.location(other.step);
                let (rival, advice) = match other_group {
                    Some(group) => ((self.who)(group, None), "and nothing orders the two"),
                    None => (
                        (self.who)(fault.group, Some(other.invocation as u32)),
                        "with no barrier between",
                    ),
                };
                let (does, did, there) = (verb(touch), verb(other.touch), at(&related));
                let message =
                    format!("{who} {does} {target} where {rival} {did} it{there}, {advice}");
                (FindingKind::Race, message)
            }
            Trouble::OutOfBounds(bounds) => {
                let does = match self.inst(fault.step).is_some_and(|inst| inst.id == 0) {
                    true => "writes",
                    false => "accesses",
                };
                let message = format!("{who} {does} {target} {}", outside(bounds, self.names));
                (FindingKind::OutOfBounds, message)
            }
            Trouble::Undefined {
                source,
                cause,
                sink,
            } => {
                let (kind, value) = self.cause(source, cause)?;
                let effect = match sink {
                    Sink::Branch => "decides a branch".into(),
                    Sink::Address => format!("decides where {target} is accessed"),
                    Sink::Memory => format!("is stored to {target}"),
                    Sink::Command => "is given to the pipeline".into(),
                    Sink::Output(leaf) => {
                        location = None;
                        format!("reaches {}", self.names.leaf(&leaf))
                    }
                };
                (related, location) = (location, self.location(source));
                let there = at(&related.clone().filter(|_| related != location));
                (
                    kind,
                    format!("in {who}, {value}, and the value {effect}{there}"),
                )
            }
            Trouble::Unwritten(leaf) => (
                FindingKind::UnwrittenOutput,
                format!("{who} leaves {} unwritten", self.names.leaf(&leaf)),
            ),
            Trouble::Barrier { arrived } => {
                let size: u32 = self.program.local_size.iter().product();
                let message = format!(
                    "only {arrived} of {size} invocations reach this barrier, among them {who}"
                );
                (FindingKind::DivergentBarrier, message)
            }
            Trouble::Derivative => (
                FindingKind::DivergentDerivative,
                format!("{who} needs a derivative, and the rest of its quad did not come this way"),
            ),
            Trouble::Index => {
                let operand = *self
                    .survey
                    .module
                    .operands(self.inst(fault.step)?)
                    .first()?;
                if self.is_non_uniform(operand, MAX_CHAIN / 4) {
                    return None;
                }
                let message = format!(
                    "{who} and its neighbours use different elements of {target}, and the index is not marked NonUniform"
                );
                (FindingKind::DivergentIndex, message)
            }
        };
        Some(Finding {
            kind,
            message,
            location,
            related,
        })
    }

    fn cause(&self, source: u32, cause: Cause) -> Option<(FindingKind, String)> {
        Some(match cause {
            Cause::Uninitialized => {
                let variable = match self.inst(source) {
                    Some(inst) if inst.op == Op::Load => self.target(source),
                    _ => "a variable".into(),
                };
                let value = format!("{variable} is read before it is written");
                (FindingKind::Uninitialized, value)
            }
            Cause::Index { index, length } => (
                FindingKind::OutOfBounds,
                format!(
                    "an access is {}",
                    outside(Bounds::Array { index, length }, self.names)
                ),
            ),
            #[cfg(feature = "run")]
            Cause::Outside(bounds) => (
                FindingKind::OutOfBounds,
                format!(
                    "{} is read outside its texels (as {})",
                    self.target(source),
                    outside(bounds, self.names)
                ),
            ),
            Cause::Operation => (FindingKind::Undefined, self.operation(source)),
            Cause::Discard => (
                FindingKind::DivergentDerivative,
                "a derivative needs a fragment that was discarded".into(),
            ),
            Cause::Reported => return None,
        })
    }

    /// Says why an operation has no defined result.
    fn operation(&self, step: u32) -> String {
        use spirv::GlslStd450Op as Glsl;
        let Some(inst) = self.inst(step) else {
            return "a constant is undefined".into();
        };
        let number = self.survey.module.operands(inst).get(1).copied();
        let extended = number.filter(|_| inst.op == Op::ExtInst);
        match (inst.op, extended.and_then(Glsl::from_u32)) {
            (Op::UDiv | Op::UMod | Op::FRem | Op::FMod, _) => "a division is by zero".into(),
            (Op::SDiv | Op::SRem | Op::SMod, _) => "a division is by zero or overflows".into(),
            (Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic, _) => {
                "a shift is by the whole width or more".into()
            }
            (Op::ConvertFToS | Op::ConvertFToU, _) => {
                "a float does not fit the integer that it is converted to".into()
            }
            (Op::Bitcast, _) => "the bits of a NaN are taken".into(),
            (_, Some(Glsl::Round)) => "`round` gets a half, which may go either way".into(),
            (_, Some(Glsl::FMin | Glsl::FMax)) => "`min` or `max` gets a NaN".into(),
            (_, Some(Glsl::FClamp | Glsl::NClamp | Glsl::SClamp | Glsl::UClamp)) => {
                "`clamp` gets crossed bounds or a NaN".into()
            }
            (_, Some(op)) => {
                let name = format!("{op:?}").to_lowercase();
                format!("`{name}` gets an argument outside its domain")
            }
            _ => format!("Op{} has no defined result", inst.info().name),
        }
    }

    /// The variable, with its members, that the step's instruction reaches through its first operand.
    fn target(&self, step: u32) -> String {
        let inst = self.inst(step);
        let operand = inst.and_then(|inst| self.survey.module.operands(inst).first());
        match operand.map(|&id| self.path(id, MAX_CHAIN, &|_| String::new())) {
            Some((path, _)) if !path.is_empty() => format!("`{}`", path.trim_end_matches("[]")),
            _ => "memory".into(),
        }
    }

    /// What a pointer or descriptor is called, and the type that it leads to. `index` shows an array's index.
    pub fn path(&self, id: Id, depth: usize, index: &dyn Fn(Id) -> String) -> (String, Id) {
        let module = self.survey.module;
        let Some(inst) = module.def(id).filter(|_| depth > 0) else {
            return (String::new(), 0);
        };
        let (types, operands) = (&self.program.types, module.operands(inst));
        match inst.op {
            Op::AccessChain | Op::InBoundsAccessChain => {
                let (mut path, mut ty) = self.path(operands[0], depth - 1, index);
                for &operand in &operands[1..] {
                    let known = module
                        .def(operand)
                        .and_then(|def| literal(&self.survey.info, def));
                    let known = known.map(|(_, bits)| bits as u32);
                    ty = self.names.step(&mut path, ty, known, &|| index(operand));
                }
                (path, ty)
            }
            Op::Load | Op::CopyObject | Op::SampledImage | Op::Image | Op::ImageTexelPointer => {
                let path = self.path(operands[0], depth - 1, index).0;
                (path, types.get(inst.ty).element)
            }
            _ => {
                let ty = types.get(inst.ty).element;
                let name = match self.names.id(id) {
                    Some(name) => name,
                    // The members of a block without a name are in scope by themselves.
                    None if self.names.member(ty, 0).is_some() => String::new(),
                    None => match self.survey.info.decoration(id, Decoration::Binding) {
                        Some(binding) => {
                            let set = self.survey.info.decoration(id, Decoration::DescriptorSet);
                            format!("{}:{binding}", set.unwrap_or(0))
                        }
                        None => format!("%{id}"),
                    },
                };
                (name, ty)
            }
        }
    }

    /// Compilers differ in which of the ids that lead to a descriptor they mark, so any one will do.
    fn is_non_uniform(&self, id: Id, depth: usize) -> bool {
        let module = self.survey.module;
        let Some(inst) = module.def(id) else {
            return false;
        };
        let mut operands = module.operands(inst).iter().enumerate();
        match inst.op {
            _ if self
                .survey
                .info
                .decoration(id, Decoration::NonUniform)
                .is_some() =>
            {
                true
            }
            // The callers' marks are out of sight.
            Op::FunctionParameter => true,
            Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::UntypedAccessChainKHR
            | Op::Load
            | Op::CopyObject
            | Op::SampledImage
            | Op::Image
            | Op::ImageTexelPointer => {
                depth > 0
                    && operands
                        .any(|(at, &id)| inst.ids.has(at) && self.is_non_uniform(id, depth - 1))
            }
            _ => false,
        }
    }
}

fn verb(touch: Touch) -> &'static str {
    match touch {
        Touch::Read => "reads",
        Touch::Write => "writes",
        Touch::AtomicRead => "atomically reads",
        Touch::AtomicWrite => "atomically updates",
    }
}

#[cfg_attr(not(feature = "run"), allow(unused_variables))]
fn outside(bounds: Bounds, names: &Names) -> String {
    match bounds {
        Bounds::Array { index, length: 0 } => format!("at index {index}"),
        Bounds::Array { index, length } => format!("at index {index}, and its length is {length}"),
        #[cfg(feature = "run")]
        Bounds::Buffer {
            address,
            size,
            needed,
        } => format!(
            "at byte {}; the buffer ({}) has {size} bytes, and needs {needed}",
            address as u32,
            names.binding(address)
        ),
        #[cfg(feature = "run")]
        Bounds::DeviceAddress(address) => format!("at address {address:#x}, where no buffer lies"),
        #[cfg(feature = "run")]
        Bounds::Descriptor(index) => format!("at element {index}, where nothing is bound"),
        #[cfg(feature = "run")]
        Bounds::Image { position, size } => {
            let ([x, y, z, level], [width, height, depth, levels]) = (position, size);
            match (z, level, depth) {
                (0, 0, 1) => format!("at texel ({x}, {y}), and the image is {width}x{height}"),
                (_, 0, _) => {
                    format!("at texel ({x}, {y}, {z}), and the image is {width}x{height}x{depth}")
                }
                _ => format!(
                    "at texel ({x}, {y}, {z}) of level {level}, and the image is {width}x{height}x{depth} with {levels} levels"
                ),
            }
        }
    }
}
