//! The environments that a module can be held to.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, ErrorKind, did_you_mean};

/// An environment that shaders are compiled for and validated against.
///
/// ```
/// use shaderpipe_spirv::TargetEnv;
/// assert_eq!("vulkan1.2".parse::<TargetEnv>().unwrap(), TargetEnv::Vulkan1_2);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TargetEnv {
    /// Vulkan 1.0, with SPIR-V 1.0.
    Vulkan1_0,
    /// Vulkan 1.1, with SPIR-V 1.3.
    Vulkan1_1,
    /// Vulkan 1.1, with SPIR-V 1.4.
    Vulkan1_1Spv1_4,
    /// Vulkan 1.2, with SPIR-V 1.5.
    Vulkan1_2,
    /// Vulkan 1.3, with SPIR-V 1.6.
    Vulkan1_3,
    /// Vulkan 1.4, with SPIR-V 1.6.
    Vulkan1_4,
    /// Plain SPIR-V 1.0.
    Spv1_0,
    /// Plain SPIR-V 1.1.
    Spv1_1,
    /// Plain SPIR-V 1.2.
    Spv1_2,
    /// Plain SPIR-V 1.3.
    Spv1_3,
    /// Plain SPIR-V 1.4.
    Spv1_4,
    /// Plain SPIR-V 1.5.
    Spv1_5,
    /// Plain SPIR-V 1.6.
    Spv1_6,
}

/// Each target, in the enum's order, with its name, its Vulkan minor version and its SPIR-V minor version.
const TARGETS: [(TargetEnv, &str, Option<u32>, u32); 13] = [
    (TargetEnv::Vulkan1_0, "vulkan1.0", Some(0), 0),
    (TargetEnv::Vulkan1_1, "vulkan1.1", Some(1), 3),
    (TargetEnv::Vulkan1_1Spv1_4, "vulkan1.1spv1.4", Some(1), 4),
    (TargetEnv::Vulkan1_2, "vulkan1.2", Some(2), 5),
    (TargetEnv::Vulkan1_3, "vulkan1.3", Some(3), 6),
    (TargetEnv::Vulkan1_4, "vulkan1.4", Some(4), 6),
    (TargetEnv::Spv1_0, "spv1.0", None, 0),
    (TargetEnv::Spv1_1, "spv1.1", None, 1),
    (TargetEnv::Spv1_2, "spv1.2", None, 2),
    (TargetEnv::Spv1_3, "spv1.3", None, 3),
    (TargetEnv::Spv1_4, "spv1.4", None, 4),
    (TargetEnv::Spv1_5, "spv1.5", None, 5),
    (TargetEnv::Spv1_6, "spv1.6", None, 6),
];

impl TargetEnv {
    /// The `x` of Vulkan 1.x, or `None` for plain SPIR-V.
    #[doc(hidden)]
    pub fn vulkan_minor(self) -> Option<u32> {
        TARGETS[self as usize].2
    }

    /// The newest SPIR-V that the target takes, as a header's version word.
    #[doc(hidden)]
    pub fn spirv_version(self) -> u32 {
        0x0001_0000 | TARGETS[self as usize].3 << 8
    }
}

impl fmt::Display for TargetEnv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(TARGETS[*self as usize].1)
    }
}

impl FromStr for TargetEnv {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        TARGETS
            .iter()
            .find(|row| row.1 == name)
            .map(|row| row.0)
            .ok_or_else(|| {
                let known = "vulkan1.0 to vulkan1.4, vulkan1.1spv1.4, spv1.0 to spv1.6";
                let hint = did_you_mean(name, TARGETS.iter().map(|row| row.1));
                Error::new(
                    ErrorKind::Settings,
                    format!("unknown target `{name}` (known: {known}){hint}"),
                )
            })
    }
}
