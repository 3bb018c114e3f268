//! What a build makes of a shader, and where that must run.

use std::fmt;
use std::str::FromStr;

use super::settings::unknown;
use crate::error::Error;

/// Declares a public enum whose variants have names in the settings.
macro_rules! choices {
    ($(#[$meta:meta])* $name:ident, $what:literal { $($(#[$doc:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* $variant,)+
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                match text.trim().to_ascii_lowercase().as_str() {
                    $($text => Ok(Self::$variant),)+
                    _ => Err(unknown($what, text, &[$($text),+])),
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$variant => $text,)+ })
            }
        }
    };
}

choices! {
    /// A form in which a shader is written out. See [`Settings::emit`](crate::Settings::emit).
    Emit, "form of output" {
        /// An optimized SPIR-V module.
        Spirv = "spirv",
        /// One WGSL file, with its imports linked in.
        Wgsl = "wgsl",
    }
}

choices! {
    /// An API that a shader must run on. See [`Settings::targets`](crate::Settings::targets).
    Target, "target" {
        /// A browser's WebGPU.
        WebGpu = "webgpu",
        /// WebGL 2, through wgpu.
        WebGl2 = "webgl2",
        /// Metal, through wgpu.
        Metal = "metal",
        /// Direct3D 12, through wgpu.
        Dx12 = "dx12",
        /// Vulkan.
        Vulkan = "vulkan",
    }
}

choices! {
    /// What an access out of bounds does in SPIR-V that is compiled from WGSL.
    #[derive(Default)]
    BoundsChecks, "kind of bounds check" {
        /// Whatever the device does.
        #[default]
        Off = "off",
        /// It goes to the last element.
        Clamp = "clamp",
        /// A read gives zero, and a write is skipped.
        Zero = "zero",
    }
}

/// The `emit` setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Emitted {
    pub spirv: bool,
    pub wgsl: bool,
}

impl Default for Emitted {
    fn default() -> Self {
        Self {
            spirv: true,
            wgsl: false,
        }
    }
}
