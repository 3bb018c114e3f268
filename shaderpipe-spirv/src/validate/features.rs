//! Capabilities, extensions and versions: what a module declares, and what each opcode and operand needs.

use spirv::{Capability, Op};

use super::checker::Checker;
use super::fault::Check;
use super::versions;
use crate::grammar::{self, Enumerant, NEVER, OperandKind as Kind};
use crate::module::Inst;
use crate::text;

const CAPABILITY_WORDS: usize = 8192 / 64;

/// What the module declares.
pub(super) struct Features {
    capabilities: [u64; CAPABILITY_WORDS],
    /// The names of the extensions, end to end, and where each ends.
    extension_names: Vec<u8>,
    extension_ends: Vec<usize>,
    /// The storage classes and decorations below 64 that were already found to be enabled.
    pub storage_classes: u64,
    pub decorations: u64,
    pub addressing: spirv::AddressingModel,
    pub memory_model: spirv::MemoryModel,
}

impl Default for Features {
    fn default() -> Self {
        Self {
            capabilities: [0; CAPABILITY_WORDS],
            extension_names: Vec::new(),
            extension_ends: Vec::new(),
            storage_classes: 0,
            decorations: 0,
            addressing: spirv::AddressingModel::Logical,
            memory_model: spirv::MemoryModel::Simple,
        }
    }
}

impl Features {
    pub fn clear(&mut self) {
        self.capabilities = [0; CAPABILITY_WORDS];
        self.extension_names.clear();
        self.extension_ends.clear();
        (self.storage_classes, self.decorations) = (0, 0);
    }

    #[inline(always)]
    pub fn has(&self, capability: u32) -> bool {
        self.capabilities[capability as usize / 64 % CAPABILITY_WORDS] >> (capability % 64) & 1 != 0
    }

    #[inline(always)]
    fn has_one_if_any(&self, capabilities: &[u32]) -> bool {
        let mut rest = capabilities;
        while let [capability, others @ ..] = rest {
            if self.has(*capability) {
                return true;
            }
            rest = others;
        }
        matches!(capabilities, [])
    }

    /// Adds a capability and those that it implies.
    pub fn declare(&mut self, capability: u32) {
        if !self.has(capability) {
            self.capabilities[capability as usize / 64 % CAPABILITY_WORDS] |=
                1 << (capability % 64);
            for &implied in
                find(Kind::Capability, capability).map_or(&[][..], |found| found.capabilities)
            {
                self.declare(implied);
            }
        }
    }

    /// Adds every capability, but leaves `kept` as they are.
    pub fn declare_all_but(&mut self, kept: &[Capability]) {
        let declared = std::mem::replace(&mut self.capabilities, [!0; CAPABILITY_WORDS]);
        for &capability in kept {
            let word = capability as usize / 64;
            self.capabilities[word] &= declared[word] | !(1 << (capability as u32 % 64));
        }
    }

    fn has_extension(&self, name: &str) -> bool {
        let mut start = 0;
        self.extension_ends.iter().any(|&end| {
            let declared = &self.extension_names[std::mem::replace(&mut start, end)..end];
            declared == name.as_bytes()
        })
    }
}

#[inline(always)]
fn find(kind: Kind, value: u32) -> Option<&'static Enumerant> {
    match grammar::enumerants(kind) {
        Some(table) => table.get(value),
        None => None,
    }
}

/// An enumerant's name.
pub(super) fn name(kind: Kind, value: u32) -> String {
    text::enumerant_name(kind, value).map_or_else(|| value.to_string(), String::from)
}

fn capability_names(capabilities: impl Iterator<Item = u32>) -> String {
    capabilities
        .map(|capability| name(Kind::Capability, capability))
        .collect::<Vec<_>>()
        .join(" or ")
}

/// As in "SPIR-V 1.3 or the extension SPV_KHR_multiview".
fn ways_to_enable(since: u32, extensions: &[&str]) -> String {
    let version = (since != NEVER).then(|| format!("SPIR-V 1.{since}"));
    let extensions = extensions
        .iter()
        .map(|name| format!("the extension {name}"));
    version
        .into_iter()
        .chain(extensions)
        .collect::<Vec<_>>()
        .join(" or ")
}

/// Far more than exist. Each look-up passes them all.
const MAX_EXTENSIONS: u32 = 1024;

impl Checker<'_> {
    #[inline(always)]
    pub(super) fn has(&self, capability: Capability) -> bool {
        self.features.has(capability as u32)
    }

    pub(super) fn has_any(&self, capabilities: &[Capability]) -> bool {
        capabilities.iter().any(|&capability| self.has(capability))
    }

    pub(super) fn has_extension(&self, name: &str) -> bool {
        self.skeleton_only || self.features.has_extension(name)
    }

    #[inline(always)]
    pub(super) fn needs(&self, capability: Capability, what: &str) -> Check {
        ensure!(
            self,
            self.has(capability),
            "{what} needs the capability {capability:?}"
        );
        Ok(())
    }

    pub(super) fn extension(&mut self, name: &[u32]) -> Check {
        let Features {
            extension_names: names,
            extension_ends: ends,
            ..
        } = &mut *self.features;
        let start = names.len();
        for word in name {
            names.extend_from_slice(&word.to_le_bytes());
        }
        while names.len() > start && names.last() == Some(&0) {
            names.pop();
        }
        ends.push(names.len());
        let since = versions::extension_since(&names[start..]);
        ensure!(
            self,
            self.version >= since,
            "this extension needs SPIR-V 1.{since}"
        );
        self.within(
            self.features.extension_ends.len(),
            MAX_EXTENSIONS,
            "extensions",
        )
    }

    /// Checks an `OpCapability`, once the extensions are known.
    pub(super) fn capability(&self, value: u32) -> Check {
        let Some(found) = find(Kind::Capability, value) else {
            return Ok(());
        };
        self.is_in_version(found)?;
        let in_core = versions::vulkan_since(value).is_some_and(|since| Some(since) <= self.vulkan);
        vulkan!(
            self,
            in_core || found.extensions.iter().any(|name| self.has_extension(name)),
            "the capability {} is not available in version 1.{}",
            name(Kind::Capability, value),
            self.vulkan.unwrap_or(0)
        );
        if value == Capability::CooperativeMatrixKHR as u32 && self.has(Capability::Shader) {
            self.needs(
                Capability::VulkanMemoryModel,
                "a shader with cooperative matrices",
            )?;
        }
        Ok(())
    }

    #[inline]
    fn is_in_version(&self, found: &Enumerant) -> Check {
        let since = found.since;
        let in_core = self.version >= since || since == NEVER && found.extensions.is_empty();
        ensure!(
            self,
            self.version <= found.until,
            "{} was removed after SPIR-V 1.{}",
            found.name,
            found.until
        );
        ensure!(
            self,
            in_core || found.extensions.iter().any(|name| self.has_extension(name)),
            "{} needs {}",
            found.name,
            ways_to_enable(since, found.extensions)
        );
        Ok(())
    }

    /// The module may use this value of an enum, or this one bit of a mask.
    pub(super) fn enabled(&self, kind: Kind, value: u32) -> Check {
        let Some(found) = find(kind, value) else {
            return Ok(());
        };
        let capable = self.features.has_one_if_any(found.capabilities);
        if capable && found.since <= self.version && self.version <= found.until {
            return Ok(());
        }
        ensure!(
            self,
            capable || self.is_exempt(kind, value),
            "{} needs the capability {}",
            name(kind, value),
            capability_names(found.capabilities.iter().copied())
        );
        self.is_in_version(found)
    }

    fn is_exempt(&self, kind: Kind, value: u32) -> bool {
        use spirv::BuiltIn::{ClipDistance, CullDistance, PointSize};
        match kind {
            // Compilers declare these in gl_PerVertex whether the shader uses them or not.
            Kind::BuiltIn => {
                [PointSize as u32, ClipDistance as u32, CullDistance as u32].contains(&value)
            }
            Kind::GroupOperation => value <= 2 && self.has_extension("SPV_AMD_shader_ballot"),
            _ => false,
        }
    }

    pub(super) fn mask_enabled(&self, kind: Kind, mut mask: u32) -> Check {
        while mask != 0 {
            self.enabled(kind, mask & mask.wrapping_neg())?;
            mask &= mask - 1;
        }
        Ok(())
    }

    /// The module may use this opcode.
    pub(super) fn op_enabled(&self, inst: &Inst) -> Check {
        let row = inst.info().row;
        let by_extension = || row.extensions.iter().any(|name| self.has_extension(name));
        if row.capabilities.is_empty() {
            let (name, since) = (row.name, row.since);
            ensure!(
                self,
                self.version >= since || by_extension(),
                "Op{name} needs {}",
                ways_to_enable(since, row.extensions)
            );
        } else if !self.features.has_one_if_any(row.capabilities) {
            let amd_groups = Op::GroupIAddNonUniformAMD as u16..=Op::GroupSMaxNonUniformAMD as u16;
            ensure!(
                self,
                amd_groups.contains(&inst.opcode) && by_extension(),
                "Op{} needs the capability {}",
                row.name,
                capability_names(row.capabilities.iter().copied())
            );
        }
        ensure!(
            self,
            self.version <= row.until,
            "Op{} was removed after SPIR-V 1.{}",
            row.name,
            row.until
        );
        Ok(())
    }

    /// The module may use the opcode and each enumerant of `inst`. It walks the grammar, so it is for rare opcodes.
    pub(super) fn all_enabled(&self, inst: &Inst) -> Check {
        self.op_enabled(inst)?;
        let (operands, mut outcome) = (self.module.operands(inst), Ok(()));
        if operands.iter().enumerate().all(|(at, _)| inst.ids.has(at)) {
            return outcome;
        }
        self.module.walk(inst, &mut |kind, first, _| {
            if let (Ok(()), Some(table)) = (&outcome, grammar::enumerants(kind)) {
                let value = operands[first];
                outcome = if table.is_mask {
                    self.mask_enabled(kind, value)
                } else {
                    self.enabled(kind, value)
                };
            }
        });
        outcome
    }
}
