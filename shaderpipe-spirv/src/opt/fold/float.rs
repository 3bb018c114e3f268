//! Floats of every width by way of `f64`, which has enough spare bits that rounding twice does no harm to a sum,
//! product, quotient or square root.

/// The value of a float's bits, if it is zero or normal.
pub(in crate::opt) fn to_f64(bits: u64, width: u32) -> Option<f64> {
    let (value, least) = match width {
        16 if bits >> 10 & 31 == 31 || (bits >> 10 & 31 == 0 && bits & 0x3FF != 0) => return None,
        16 if bits & 0x7FFF == 0 => (f64::from_bits(bits << 48), 0.0),
        16 => (
            f64::from_bits((bits & 0x8000) << 48 | ((bits & 0x7FFF) + ((1023 - 15) << 10)) << 42),
            0.0,
        ),
        32 => (f32::from_bits(bits as u32) as f64, f32::MIN_POSITIVE as f64),
        _ => (f64::from_bits(bits), f64::MIN_POSITIVE),
    };
    (value == 0.0 || (value.is_finite() && value.abs() >= least)).then_some(value)
}

/// The bits of the nearest float, ties to even, if `value` is zero or that float is normal.
pub(in crate::opt) fn from_f64(value: f64, width: u32) -> Option<u64> {
    let bits = value.to_bits();
    match width {
        _ if value == 0.0 => Some(bits >> (64 - width)),
        16 => {
            let magnitude = bits << 1 >> 1;
            let rounded = (magnitude + (1 << 41) - 1 + (magnitude >> 42 & 1)) >> 42;
            let half = rounded
                .checked_sub((1023 - 15) << 10)
                .filter(|half| (0x400..0x7C00).contains(half))?;
            Some(bits >> 48 & 0x8000 | half)
        }
        32 => (value as f32)
            .is_normal()
            .then(|| (value as f32).to_bits() as u64),
        _ => value.is_normal().then_some(bits),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_normal_half_survives_the_round_trip() {
        let normals = (0..=0xFFFF).filter_map(|bits| Some((bits, to_f64(bits, 16)?)));
        assert_eq!(normals.clone().count(), 2 * (30 * 1024 + 1));
        normals.for_each(|(bits, value)| assert_eq!(from_f64(value, 16), Some(bits)));
    }

    #[test]
    fn halves_round_to_even_and_refuse_what_is_out_of_range() {
        assert_eq!(to_f64(0xC500, 16), Some(-5.0));
        assert_eq!(from_f64(2049.0, 16), from_f64(2048.0, 16));
        assert_eq!(from_f64(2051.0, 16), from_f64(2052.0, 16));
        assert_eq!(
            [65520.0, 1e-6, f64::NAN].map(|value| from_f64(value, 16)),
            [None; 3]
        );
    }
}
