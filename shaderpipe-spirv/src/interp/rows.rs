//! Rows: one scalar in each lane of a wave.
//!
//! A row keeps its values' low words side by side, so that loops over it vectorize. Nearly all rows have one high word
//! for all lanes: zero, or the resource of an address. Slots share rows, so that a copy moves nothing.

use super::registers::{MAX_LANES, each_lane};

/// Loops run over at most this many lanes at once, so that a set of them is as wide as a value.
pub(super) const HALF: usize = MAX_LANES / 2;

/// Each lane's bit in its half of a set.
pub(super) static LANE_BITS: [u32; MAX_LANES] = {
    let (mut bits, mut lane) = ([0; MAX_LANES], 0);
    while lane < MAX_LANES {
        bits[lane] = 1 << (lane % HALF);
        lane += 1;
    }
    bits
};

/// A row's number. Zero is none.
pub(super) type Row = u32;

/// Runs a block for the part of each half of a wave that holds lanes of a set. The parts are rounded out to whole
/// vectors.
macro_rules! each_span {
    ($start:ident..$end:ident in $lanes:expr, $width:expr => $body:block) => {{
        let (lanes, width, mut base): (u64, usize, usize) = ($lanes, $width, 0);
        while base < width {
            let half = (lanes >> base) as u32;
            if half != 0 {
                let $start = base + (half.trailing_zeros() as usize & !7);
                let $end = base + HALF - (half.leading_zeros() as usize & !7);
                let $end = if $end < width { $end } else { width };
                $body
            }
            base += HALF;
        }
    }};
}
pub(super) use each_span;

#[derive(Clone, Copy)]
pub(super) struct Header {
    users: u32,
    /// The high word of every lane, unless the row is wide.
    pub high: u32,
    pub is_wide: bool,
}

#[derive(Default)]
pub(super) struct Rows {
    pub width: usize,
    /// For each row, its low words and then room for its high words.
    words: Vec<u32>,
    headers: Vec<Header>,
    free: Vec<Row>,
}

impl Rows {
    pub fn reset(&mut self, width: usize) {
        self.width = width;
        self.headers.clear();
        self.free.clear();
        self.take(0);
    }

    #[inline(always)]
    fn start(&self, row: Row) -> usize {
        2 * self.width * row as usize
    }

    #[inline(always)]
    pub fn header(&self, row: Row) -> Header {
        let headers: &[Header] = &self.headers;
        headers[row as usize]
    }

    #[inline(always)]
    fn header_mut(&mut self, row: Row) -> &mut Header {
        let headers: &mut [Header] = &mut self.headers;
        &mut headers[row as usize]
    }

    /// A new row with one user, whose low words are arbitrary.
    #[inline(always)]
    pub fn take(&mut self, high: u32) -> Row {
        let header = Header {
            users: 1,
            high,
            is_wide: false,
        };
        match self.free.pop() {
            Some(row) => {
                *self.header_mut(row) = header;
                row
            }
            None => self.grow(header),
        }
    }

    #[inline(never)]
    fn grow(&mut self, header: Header) -> Row {
        self.headers.push(header);
        let end = self.start(self.headers.len() as Row);
        if self.words.len() < end {
            self.words.resize(end + 64 * MAX_LANES, 0);
        }
        self.headers.len() as Row - 1
    }

    #[inline(always)]
    pub fn share(&mut self, row: Row) {
        self.header_mut(row).users += 1;
    }

    #[inline(always)]
    pub fn release(&mut self, row: Row) {
        if row != 0 {
            let header = self.header_mut(row);
            header.users -= 1;
            if header.users == 0 {
                self.free.push(row);
            }
        }
    }

    /// Trades one use of `row` for a row with the same values that may be written.
    #[inline(always)]
    pub fn own(&mut self, row: Row) -> Row {
        if self.header(row).users == 1 {
            row
        } else {
            self.duplicate(row)
        }
    }

    fn duplicate(&mut self, row: Row) -> Row {
        let header = self.header(row);
        let (copy, from) = (self.take(header.high), self.start(row));
        let (to, words) = (self.start(copy), self.width << header.is_wide as u32);
        self.words.copy_within(from..from + words, to);
        self.header_mut(copy).is_wide = header.is_wide;
        self.release(row);
        copy
    }

    #[inline(always)]
    pub fn get(&self, row: Row, lane: usize) -> u64 {
        let (words, at, header): (&[u32], _, _) =
            (&self.words, self.start(row) + lane, self.header(row));
        let high = if header.is_wide {
            words[at + self.width]
        } else {
            header.high
        };
        (high as u64) << 32 | words[at] as u64
    }

    /// Every lane's value.
    #[inline(always)]
    pub fn get_all(&self, row: Row, values: &mut [u64; MAX_LANES]) {
        let (header, width) = (self.header(row), self.width);
        let (low, high) = self.words[self.start(row)..][..2 * width].split_at(width);
        let (values, mut lane) = (&mut values[..width], 0);
        while lane < width {
            let high = if header.is_wide {
                high[lane]
            } else {
                header.high
            };
            values[lane] = (high as u64) << 32 | low[lane] as u64;
            lane += 1;
        }
    }

    /// Writes a row that has one user.
    #[inline(always)]
    pub fn set(&mut self, row: Row, lane: usize, value: u64) {
        let (at, header, high) = (
            self.start(row) + lane,
            self.header(row),
            (value >> 32) as u32,
        );
        if header.is_wide || header.high != high {
            self.widen(row);
            self.words[at + self.width] = high;
        }
        let words: &mut [u32] = &mut self.words;
        words[at] = value as u32;
    }

    /// Writes one lane of a new row, which `seal` then completes.
    #[inline(always)]
    pub fn put(&mut self, row: Row, lane: usize, value: u64) {
        let (at, width) = (self.start(row) + lane, self.width);
        let words: &mut [u32] = &mut self.words;
        (words[at], words[at + width]) = (value as u32, (value >> 32) as u32);
    }

    #[inline(always)]
    pub fn seal(&mut self, row: Row, high: u32, is_wide: bool) {
        let header = self.header_mut(row);
        (header.high, header.is_wide) = (high, is_wide);
    }

    fn widen(&mut self, row: Row) {
        let (header, start) = (self.header(row), self.start(row) + self.width);
        if !header.is_wide {
            self.words[start..start + self.width].fill(header.high);
            self.header_mut(row).is_wide = true;
        }
    }

    /// A new row that holds `value` in every lane.
    pub fn filled(&mut self, value: u64) -> Row {
        let row = self.take((value >> 32) as u32);
        let start = self.start(row);
        self.words[start..start + self.width].fill(value as u32);
        row
    }

    /// The low words of a row that has one user, from `start` to `end`, with those of rows that are not it.
    #[inline(always)]
    pub fn split(
        &mut self,
        row: Row,
        others: [Row; 3],
        start: usize,
        end: usize,
    ) -> (&mut [u32], [&[u32]; 3]) {
        let (own, stride, length) = (self.start(row), 2 * self.width, end - start);
        let (before, rest) = self.words.split_at_mut(own);
        let (words, after) = rest.split_at_mut(stride);
        let (before, after): (&[u32], &[u32]) = (before, after);
        macro_rules! other {
            ($at:literal) => {{
                let at = others[$at] as usize * stride + start;
                let (part, at) = if at < own {
                    (before, at)
                } else {
                    (after, at - own - stride)
                };
                &part[at..at + length]
            }};
        }
        (&mut words[start..end], [other!(0), other!(1), other!(2)])
    }

    /// Copies `lanes` from another row into one that has one user.
    pub fn blend(&mut self, row: Row, from: Row, lanes: u64) {
        let (own, other) = (self.header(row), self.header(from));
        let is_sparse = lanes & lanes.wrapping_sub(1) == 0;
        if is_sparse || own.is_wide || other.is_wide || own.high != other.high {
            each_lane!(lane in lanes => { self.set(row, lane, self.get(from, lane)) });
            return;
        }
        each_span!(start..end in lanes, self.width => {
            let (half, bits) = ((lanes >> (start & HALF)) as u32, &LANE_BITS[start..end]);
            let ((to, [from, ..]), mut lane) = (self.split(row, [from; 3], start, end), 0);
            while lane < to.len() {
                let chosen = if half & bits[lane] != 0 { !0 } else { 0 };
                to[lane] = from[lane] & chosen | to[lane] & !chosen;
                lane += 1;
            }
        });
    }

    /// Those of `lanes` whose low word is not `value`.
    pub fn unequal(&self, row: Row, lanes: u64, value: u32) -> u64 {
        let (first, mut found) = (self.start(row), 0);
        each_span!(start..end in lanes, self.width => {
            let (words, bits) = (&self.words[first + start..first + end], &LANE_BITS[start..end]);
            let (mut half, mut lane) = (0, 0);
            while lane < words.len() {
                half |= bits[lane] & if words[lane] != value { !0 } else { 0 };
                lane += 1;
            }
            found |= (half as u64) << (start & HALF);
        });
        found & lanes
    }
}
