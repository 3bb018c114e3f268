//! How closely the interpreter and a driver must agree on the kernels in `benches/gpu`.

use shaderpipe_testkit::tools::to_words;

/// How far a float may be from the driver's: absolute up to 1, relative above. Vulkan allows `sin` and `cos` this error,
/// and every float kernel uses them, `exp` or `pow`.
const TOLERANCE: f32 = 1.0 / 2048.0;
/// A ray that grazes a surface hits or misses on its last bit, and a normal is a difference of near distances. So one
/// word in this many of a marched picture may be further off.
const GRAZING_RAYS: usize = 200;

/// Says how the buffers that the kernel `name` left differ, if by more than rounding.
pub fn difference(name: &str, expected: &[Vec<u8>], found: &[Vec<u8>]) -> Option<String> {
    if name == "sorting" {
        return crate::interpreter::difference(expected, found);
    }
    let (mut far, mut unequal) = (Vec::new(), 0);
    for (expected, found) in expected.iter().zip(found).filter(|pair| pair.0 != pair.1) {
        let pairs = to_words(expected)
            .into_iter()
            .zip(to_words(found))
            .enumerate();
        for (at, (x, y)) in pairs.filter(|(_, (x, y))| x != y) {
            let (x, y) = (f32::from_bits(x), f32::from_bits(y));
            let is_near = (x - y).abs() <= TOLERANCE * x.abs().max(1.0);
            unequal += 1;
            far.extend((!is_near).then_some((at, x, y)));
        }
    }
    let allowed = if name == "raymarch" {
        unequal / GRAZING_RAYS
    } else {
        0
    };
    let &(at, x, y) = far.first().filter(|_| far.len() > allowed)?;
    Some(format!(
        "{} of {unequal} unequal words are far apart; word {at} is {y}, not {x}",
        far.len()
    ))
}
