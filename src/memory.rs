//! Refusing an input that this process has no room to work on. An allocation that fails later would abort it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::binary::{HEADER_WORDS, MAGIC};
use crate::error::{Error, ErrorKind, Result};

/// An input below this size is not looked at.
const LARGE: usize = 1 << 20;

/// What a build may need, in bytes: for each byte of a module, for each instruction of one word, for each longer one
/// and for each id. They are about twice the most that was measured on modules made of one kind of instruction.
const PER_BYTE: usize = 8;
const PER_BARE_INSTRUCTION: usize = 48;
const PER_INSTRUCTION: usize = 256;
const PER_ID: usize = 768;
const PER_BYTE_OF_TEXT: usize = 24;

/// Whether work on these bytes should have the process to itself, and give its memory back afterwards.
pub(crate) fn is_large(bytes: &[u8]) -> bool {
    bytes.len() >= LARGE
}

/// A thread's right to work on a very large module, which it holds until it has given the memory back.
#[derive(Default)]
pub(crate) struct Turn(Option<MutexGuard<'static, ()>>);

impl Turn {
    /// Waits until no other thread has the turn, if `module` needs it.
    pub fn take_for(&mut self, module: &[u8]) {
        static TURN: Mutex<()> = Mutex::new(());
        // Smaller ones fit side by side, and are too common to take turns.
        if module.len() >= 8 * LARGE && !self.is_held() {
            self.0 = Some(TURN.lock().unwrap_or_else(PoisonError::into_inner));
        }
    }

    pub fn is_held(&self) -> bool {
        self.0.is_some()
    }
}

pub(crate) fn check_room_for_module(bytes: &[u8]) -> Result<()> {
    let words = bytes.as_chunks::<4>().0;
    let word: fn([u8; 4]) -> u32 = match words.first().filter(|_| is_large(bytes)) {
        Some(&first) if first == MAGIC.to_le_bytes() => u32::from_le_bytes,
        Some(&first) if first == MAGIC.to_be_bytes() => u32::from_be_bytes,
        _ => return Ok(()),
    };
    let (mut at, mut bare, mut longer) = (HEADER_WORDS, 0usize, 0usize);
    while at < words.len() {
        let length = word(words[at]) as usize >> 16;
        match length {
            0 => break,
            1 => bare += 1,
            _ => longer += 1,
        }
        at += length;
    }
    let ids = longer.min(word(words[3]) as usize);
    let parts = [
        (bytes.len(), PER_BYTE),
        (bare, PER_BARE_INSTRUCTION),
        (longer, PER_INSTRUCTION),
        (ids, PER_ID),
    ];
    let needed = parts.map(|(count, each)| count.saturating_mul(each));
    check_room(
        bytes.len(),
        needed.into_iter().fold(0, usize::saturating_add),
    )
}

pub(crate) fn check_room_for_text(bytes: &[u8]) -> Result<()> {
    match is_large(bytes) {
        true => check_room(bytes.len(), bytes.len().saturating_mul(PER_BYTE_OF_TEXT)),
        false => Ok(()),
    }
}

/// Asks for the address space and gives it back. No page of it is touched.
pub(crate) fn check_room(size: usize, needed: usize) -> Result<()> {
    let mut room = Vec::<u8>::new();
    let reserved = room.try_reserve_exact(needed);
    std::hint::black_box(&room);
    reserved.map_err(|_| {
        let message = format!(
            "its {} MiB may take {} MiB of memory to work on, which is past this process's limit",
            size >> 20,
            needed >> 20
        );
        Error::new(ErrorKind::Limit, message)
    })
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_turn_lasts_until_it_is_dropped() {
        let (module, mut turn) = (vec![0; 8 * LARGE], Turn::default());
        turn.take_for(&module[1..]);
        assert!(!turn.is_held());
        turn.take_for(&module);
        // Storing asks again, and must not wait for its own turn.
        turn.take_for(&module);
        let (sender, events) = mpsc::channel();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                Turn::default().take_for(&module);
                sender.send("taken").unwrap();
            });
            sender.send("given up").unwrap();
            drop(turn);
        });
        assert_eq!(events.try_iter().collect::<Vec<_>>(), ["given up", "taken"]);
    }
}
