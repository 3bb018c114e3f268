//! Texel formats, and the conversions between their bytes and what a shader sees.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use spirv::ImageFormat;

use crate::error::{Error, ErrorKind, did_you_mean};
use crate::interp::Num;

/// What a channel's bits stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    Unorm,
    Snorm,
    /// Unorm with the sRGB curve, apart from alpha.
    Srgb,
    Float,
    Uint,
    Sint,
}

macro_rules! formats {
    ($($name:ident $text:literal $encoding:ident $bits:tt $($spirv:ident)?;)*) => {
        /// How an image stores its texels. It prints and parses as GLSL's layout qualifier.
        ///
        /// These are all of SPIR-V's formats, and sRGB. Depth is `R32f` or `R16`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Format {
            $(#[doc = concat!("`", $text, "`")] $name,)*
        }

        const ALL: &[(Format, &str)] = &[$((Format::$name, $text),)*];

        impl Format {
            /// Its encoding, and the bits of each channel from the lowest.
            #[inline(always)]
            pub(super) fn parts(self) -> (Encoding, &'static [u32]) {
                match self {
                    $(Self::$name => (Encoding::$encoding, &$bits),)*
                }
            }

            pub(super) fn declared(word: u32) -> Option<Self> {
                match ImageFormat::from_u32(word)? {
                    $($(ImageFormat::$spirv => Some(Self::$name),)?)*
                    ImageFormat::Unknown => None,
                }
            }
        }
    };
}

formats! {
    Rgba8 "rgba8" Unorm [8, 8, 8, 8] Rgba8;
    Rgba8Srgb "rgba8_srgb" Srgb [8, 8, 8, 8];
    Rg8 "rg8" Unorm [8, 8] Rg8;
    R8 "r8" Unorm [8] R8;
    Rgba16 "rgba16" Unorm [16, 16, 16, 16] Rgba16;
    Rg16 "rg16" Unorm [16, 16] Rg16;
    R16 "r16" Unorm [16] R16;
    Rgb10A2 "rgb10_a2" Unorm [10, 10, 10, 2] Rgb10A2;
    Rgba8Snorm "rgba8_snorm" Snorm [8, 8, 8, 8] Rgba8Snorm;
    Rg8Snorm "rg8_snorm" Snorm [8, 8] Rg8Snorm;
    R8Snorm "r8_snorm" Snorm [8] R8Snorm;
    Rgba16Snorm "rgba16_snorm" Snorm [16, 16, 16, 16] Rgba16Snorm;
    Rg16Snorm "rg16_snorm" Snorm [16, 16] Rg16Snorm;
    R16Snorm "r16_snorm" Snorm [16] R16Snorm;
    Rgba32f "rgba32f" Float [32, 32, 32, 32] Rgba32f;
    Rg32f "rg32f" Float [32, 32] Rg32f;
    R32f "r32f" Float [32] R32f;
    Rgba16f "rgba16f" Float [16, 16, 16, 16] Rgba16f;
    Rg16f "rg16f" Float [16, 16] Rg16f;
    R16f "r16f" Float [16] R16f;
    R11fG11fB10f "r11f_g11f_b10f" Float [11, 11, 10] R11fG11fB10f;
    Rgba32ui "rgba32ui" Uint [32, 32, 32, 32] Rgba32ui;
    Rg32ui "rg32ui" Uint [32, 32] Rg32ui;
    R32ui "r32ui" Uint [32] R32ui;
    Rgba16ui "rgba16ui" Uint [16, 16, 16, 16] Rgba16ui;
    Rg16ui "rg16ui" Uint [16, 16] Rg16ui;
    R16ui "r16ui" Uint [16] R16ui;
    Rgba8ui "rgba8ui" Uint [8, 8, 8, 8] Rgba8ui;
    Rg8ui "rg8ui" Uint [8, 8] Rg8ui;
    R8ui "r8ui" Uint [8] R8ui;
    Rgb10A2ui "rgb10_a2ui" Uint [10, 10, 10, 2] Rgb10a2ui;
    R64ui "r64ui" Uint [64] R64ui;
    Rgba32i "rgba32i" Sint [32, 32, 32, 32] Rgba32i;
    Rg32i "rg32i" Sint [32, 32] Rg32i;
    R32i "r32i" Sint [32] R32i;
    Rgba16i "rgba16i" Sint [16, 16, 16, 16] Rgba16i;
    Rg16i "rg16i" Sint [16, 16] Rg16i;
    R16i "r16i" Sint [16] R16i;
    Rgba8i "rgba8i" Sint [8, 8, 8, 8] Rgba8i;
    Rg8i "rg8i" Sint [8, 8] Rg8i;
    R8i "r8i" Sint [8] R8i;
    R64i "r64i" Sint [64] R64i;
}

static LINEAR: LazyLock<[f64; 256]> = LazyLock::new(|| {
    std::array::from_fn(|step| match step as f64 / 255.0 {
        x if x <= 0.04045 => x / 12.92,
        x => ((x + 0.055) / 1.055).powf(2.4),
    })
});

impl Format {
    /// The bytes of a texel.
    pub fn size(self) -> usize {
        self.parts().1.iter().sum::<u32>() as usize / 8
    }

    pub(super) fn is_integer(self) -> bool {
        matches!(self.parts().0, Encoding::Uint | Encoding::Sint)
    }

    /// The numbers that a texel's bits stand for. Absent channels are 0, and absent alpha is 1.
    #[inline(always)]
    pub(super) fn decode(self, mut texel: u128) -> [f64; 4] {
        if self == Self::Rgba8 {
            return (texel as u32)
                .to_le_bytes()
                .map(|byte| byte as f64 * (1.0 / 255.0));
        }
        let ((encoding, widths), mut channels) = (self.parts(), [0.0, 0.0, 0.0, 1.0]);
        for (at, &width) in widths.iter().enumerate() {
            let most = !0 >> (64 - width);
            let bits = texel as u64 & most;
            let signed = (bits << (64 - width)) as i64 >> (64 - width);
            channels[at] = match (encoding, width) {
                (Encoding::Srgb, _) if at < 3 => LINEAR[bits as usize],
                (Encoding::Unorm | Encoding::Srgb, _) => bits as f64 / most as f64,
                (Encoding::Snorm, _) => (signed as f64 / (most >> 1) as f64).max(-1.0),
                (Encoding::Float, 32) => Num::F32.decode(bits),
                (Encoding::Float, 16) => Num::F16.decode(bits),
                // A half without its sign and its last bits.
                (Encoding::Float, _) => Num::F16.decode(bits << (15 - width)),
                (Encoding::Uint, _) => bits as f64,
                (Encoding::Sint, _) => signed as f64,
            };
            texel >>= width;
        }
        channels
    }

    /// The nearest texel. What is out of range is clamped.
    pub(super) fn encode(self, channels: [f64; 4]) -> u128 {
        let ((encoding, widths), mut texel, mut shift) = (self.parts(), 0, 0);
        for (at, (&width, x)) in widths.iter().zip(channels).enumerate() {
            let most: u64 = !0 >> (64 - width);
            let steps = |x: f64, low: f64, steps: u64| {
                (x.clamp(low, 1.0) * steps as f64).round() as i64 as u64
            };
            let bits = match (encoding, width) {
                (Encoding::Srgb, _) if at < 3 && x <= 0.0031308 => steps(x * 12.92, 0.0, most),
                (Encoding::Srgb, _) if at < 3 => {
                    steps(1.055 * x.powf(1.0 / 2.4) - 0.055, 0.0, most)
                }
                (Encoding::Unorm | Encoding::Srgb, _) => steps(x, 0.0, most),
                (Encoding::Snorm, _) => steps(x, -1.0, most >> 1),
                (Encoding::Float, 32) => Num::F32.encode(x),
                (Encoding::Float, 16) => Num::F16.encode(x),
                (Encoding::Float, _) => small_float(x, 15 - width),
                (Encoding::Uint, _) => (x as u64).min(most),
                (Encoding::Sint, _) => {
                    (x as i64).clamp(!(most >> 1) as i64, (most >> 1) as i64) as u64
                }
            };
            texel |= ((bits & most) as u128) << shift;
            shift += width;
        }
        texel
    }
}

/// The nearest unsigned float that has `dropped` bits less than a half.
fn small_float(x: f64, dropped: u32) -> u64 {
    const INFINITY: u64 = 0x7C00;
    match x {
        _ if x.is_nan() => !0,
        _ if x <= 0.0 => 0,
        f64::INFINITY => INFINITY >> dropped,
        _ => (Num::F16.encode(x) + (1 << (dropped - 1))).min(INFINITY - 1) >> dropped,
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(ALL[*self as usize].1)
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let found = ALL.iter().find(|row| row.1 == text);
        found.map(|row| row.0).ok_or_else(|| {
            let hint = did_you_mean(text, ALL.iter().map(|row| row.1));
            Error::new(ErrorKind::Settings, format!("`{text}` is no format{hint}"))
        })
    }
}
