//! The pieces that the cache's files are made of: little-endian numbers, counted bytes and a checksum.

pub(super) fn put_number(out: &mut Vec<u8>, number: u32) {
    out.extend_from_slice(&number.to_le_bytes());
}

pub(super) fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_number(out, bytes.len() as u32);
    out.extend_from_slice(bytes);
}

/// The bytes not yet read.
pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        let (taken, rest) = self.0.split_at_checked(count)?;
        self.0 = rest;
        Some(taken)
    }

    pub fn number(&mut self) -> Option<u32> {
        let [a, b, c, d, rest @ ..] = self.0 else {
            return None;
        };
        self.0 = rest;
        Some(*a as u32 | (*b as u32) << 8 | (*c as u32) << 16 | (*d as u32) << 24)
    }

    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let count = self.number()?;
        self.take(count as usize)
    }

    pub fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }
}

/// Ends a file with the checksum of all before it.
pub(super) fn seal(file: &mut Vec<u8>) {
    let sum = checksum(file);
    file.extend_from_slice(&sum.to_le_bytes());
}

/// A sealed file's content, if it is whole.
pub(super) fn unseal(file: &[u8]) -> Option<&[u8]> {
    let (content, sum) = file.split_last_chunk()?;
    (checksum(content) == u64::from_le_bytes(*sum)).then_some(content)
}

/// Guards against accidents, not forgery. Each step is a bijection, so damage within one group of eight bytes always
/// shows, and other damage all but always. Library hashes are many times slower when, as in a build
/// script, they are compiled without optimization.
pub(crate) fn checksum(bytes: &[u8]) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let (groups, rest) = bytes.as_chunks::<8>();
    let mut last = [0; 8];
    last[..rest.len()].copy_from_slice(rest);
    let mut sum = (bytes.len() as u64).wrapping_mul(ODD);
    let (mut at, count) = (0, groups.len());
    while at <= count {
        sum = (sum ^ u64::from_le_bytes(if at < count { groups[at] } else { last }))
            .wrapping_mul(ODD);
        sum ^= sum >> 29;
        at += 1;
    }
    sum
}
