//! One stage's result, and its form in a file.

use super::Digest;
use super::wire::{self, Reader};

pub(super) const MAGIC: &[u8; 8] = b"SHPCACH1";
/// The largest entry that is stored or read: the largest module, and room for what is said about it.
pub(super) const MAX_ENTRY_BYTES: u64 = crate::binary::MAX_MODULE_BYTES as u64 + (16 << 20);

/// A module and what is known about it, such as counts, verdicts and warnings. The stage decides what the numbers
/// and texts mean; since the key names the exact code, their order needs no version.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Entry {
    pub bytes: Vec<u8>,
    pub numbers: Vec<u32>,
    pub texts: Vec<String>,
}

impl Entry {
    /// The file holds its own key, so that one stored or served under a wrong name is refused.
    pub(super) fn encode(&self, key: &Digest) -> Vec<u8> {
        let mut file = Vec::with_capacity(self.bytes.len() + 4 * self.numbers.len() + 256);
        file.extend_from_slice(MAGIC);
        file.extend_from_slice(&key.0);
        wire::put_bytes(&mut file, &self.bytes);
        wire::put_number(&mut file, self.numbers.len() as u32);
        for &number in &self.numbers {
            wire::put_number(&mut file, number);
        }
        for text in &self.texts {
            wire::put_bytes(&mut file, text.as_bytes());
        }
        wire::seal(&mut file);
        file
    }

    pub(super) fn decode(file: &[u8], key: &Digest) -> Option<Self> {
        let mut reader = Reader(wire::unseal(file)?);
        if reader.take(MAGIC.len())? != MAGIC || reader.take(32)? != key.0 {
            return None;
        }
        let bytes = reader.bytes()?.to_vec();
        let count = reader.number()? as usize;
        let mut numbers = Vec::with_capacity(count.min(reader.0.len() / 4));
        while numbers.len() < count {
            numbers.push(reader.number()?);
        }
        let mut texts = Vec::new();
        while !reader.0.is_empty() {
            texts.push(reader.text()?.to_owned());
        }
        Some(Self {
            bytes,
            numbers,
            texts,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_flipped_bit_cut_or_other_key_is_refused() {
        let entry = Entry {
            bytes: (0..41).collect(),
            numbers: vec![0, 7, u32::MAX],
            texts: vec!["".into(), "é".into()],
        };
        let key = Digest::of(b"key");
        let file = entry.encode(&key);
        assert_eq!(Entry::decode(&file, &key), Some(entry));
        assert_eq!(Entry::decode(&file, &Digest::of(b"other")), None);
        for bit in 0..8 * file.len() {
            let mut damaged = file.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(Entry::decode(&damaged, &key), None, "bit {bit}");
        }
        for length in 0..file.len() {
            assert_eq!(
                Entry::decode(&file[..length], &key),
                None,
                "cut to {length}"
            );
            assert_eq!(
                Entry::decode(&vec![0; length], &key),
                None,
                "{length} zeros"
            );
        }
    }
}
