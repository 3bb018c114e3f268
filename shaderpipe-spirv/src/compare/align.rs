//! Lines up two sequences, in time close to linear however much they differ.
//!
//! Items that occur once on each side anchor the two. Between anchors, Myers's greedy search finds a shortest edit,
//! or settles for its best partial one after a fixed number of edits.

use std::collections::HashMap;
use std::ops::Range;

/// How many edits one search looks ahead.
const MAX_EDITS: usize = 200;

/// The places of the items that stay, as (old, new), rising on both sides.
pub fn align(old: &[u64], new: &[u64]) -> Vec<(usize, usize)> {
    let (mut pairs, mut from) = (Vec::new(), (0, 0));
    for anchor in anchors(old, new) {
        fill(old, new, from.0..anchor.0, from.1..anchor.1, &mut pairs);
        pairs.push(anchor);
        from = (anchor.0 + 1, anchor.1 + 1);
    }
    fill(old, new, from.0..old.len(), from.1..new.len(), &mut pairs);
    pairs
}

/// The longest rising run among the items that each side has once.
fn anchors(old: &[u64], new: &[u64]) -> Vec<(usize, usize)> {
    let places = |items: &[u64]| {
        let mut places = HashMap::<u64, Option<usize>>::with_capacity(items.len());
        for (at, &item) in items.iter().enumerate() {
            places
                .entry(item)
                .and_modify(|place| *place = None)
                .or_insert(Some(at));
        }
        places
    };
    let (in_old, in_new) = (places(old), places(new));
    let unique: Vec<_> = old
        .iter()
        .filter_map(|item| Some((in_old[item]?, (*in_new.get(item)?)?)))
        .collect();
    // `ends[n]` ends the best run of length n + 1.
    let (mut ends, mut previous) = (Vec::<usize>::new(), Vec::with_capacity(unique.len()));
    for (at, pair) in unique.iter().enumerate() {
        let length = ends.partition_point(|&end| unique[end].1 < pair.1);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        if length == ends.len() {
            ends.push(at)
        } else {
            ends[length] = at
        }
    }
    let mut run: Vec<_> = std::iter::successors(ends.last().copied(), |&at| previous[at])
        .map(|at| unique[at])
        .collect();
    run.reverse();
    run
}

fn fill(
    old: &[u64],
    new: &[u64],
    mut left: Range<usize>,
    mut right: Range<usize>,
    pairs: &mut Vec<(usize, usize)>,
) {
    let backwards = old[left.clone()]
        .iter()
        .rev()
        .zip(new[right.clone()].iter().rev());
    let common_end = backwards.take_while(|(a, b)| a == b).count();
    (left.end, right.end) = (left.end - common_end, right.end - common_end);
    while !left.is_empty() && !right.is_empty() {
        let first = pairs.len();
        let reached = search(&old[left.clone()], &new[right.clone()], pairs);
        pairs[first..].reverse();
        pairs[first..]
            .iter_mut()
            .for_each(|pair| *pair = (pair.0 + left.start, pair.1 + right.start));
        (left.start, right.start) = (left.start + reached.0, right.start + reached.1);
    }
    pairs.extend((0..common_end).map(|at| (left.end + at, right.end + at)));
}

/// Appends, last first, the pairs on a shortest path toward the ends of the sequences, and says how far it got.
fn search(old: &[u64], new: &[u64], pairs: &mut Vec<(usize, usize)>) -> (usize, usize) {
    // `rows[edits][deletions]`: how far into `old` a path with that many edits, so many of them deletions, gets.
    let mut rows: Vec<Vec<usize>> = Vec::new();
    let in_new = |x: usize, edits: usize, deletions: usize| x + edits - 2 * deletions;
    // Where a path's last run of equal items starts, and how many deletions it had before its last edit.
    let step = |rows: &[Vec<usize>], edits: usize, deletions: usize| match edits
        .checked_sub(1)
        .map(|last| &rows[last])
    {
        None => (0, 0),
        Some(row) if deletions == 0 || deletions < edits && row[deletions - 1] < row[deletions] => {
            (row[deletions], deletions)
        }
        Some(row) => (row[deletions - 1] + 1, deletions - 1),
    };
    let (mut edits, mut deletions, reached) = loop {
        let edits = rows.len();
        let slide = |deletions| {
            let x = step(&rows, edits, deletions).0;
            let (old, new) = (
                old.get(x..).unwrap_or_default(),
                new.get(in_new(x, edits, deletions)..).unwrap_or_default(),
            );
            x + old.iter().zip(new).take_while(|(a, b)| a == b).count()
        };
        let row: Vec<usize> = (0..=edits).map(slide).collect();
        // A path may run off the end of one sequence before it finishes the other.
        let end = |deletions: usize| {
            (
                row[deletions].min(old.len()),
                in_new(row[deletions], edits, deletions).min(new.len()),
            )
        };
        let best = (0..=edits)
            .max_by_key(|&deletions| end(deletions).0 + end(deletions).1)
            .unwrap_or(0);
        let reached = end(best);
        rows.push(row);
        if edits == MAX_EDITS || reached == (old.len(), new.len()) {
            break (edits, best, reached);
        }
    };
    loop {
        let (start, before) = step(&rows, edits, deletions);
        pairs.extend(
            (start..rows[edits][deletions])
                .rev()
                .map(|x| (x, in_new(x, edits, deletions))),
        );
        if edits == 0 {
            return reached;
        }
        (edits, deletions) = (edits - 1, before);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn checked(old: &[u64], new: &[u64]) -> usize {
        let pairs = align(old, new);
        assert!(pairs.iter().all(|&(a, b)| old[a] == new[b]));
        assert!(
            pairs
                .windows(2)
                .all(|two| two[0].0 < two[1].0 && two[0].1 < two[1].1)
        );
        pairs.len()
    }

    #[test]
    fn keeps_all_that_deletions_leave() {
        let mut state = 1u64;
        let mut random = |below: u64| {
            state = state
                .wrapping_mul(6364136223846793005)
                .wrapping_add(1442695040888963407);
            (state >> 33) % below
        };
        for round in 0..300 {
            let old: Vec<u64> = (0..random(120)).map(|_| random(2 + round % 40)).collect();
            let new: Vec<u64> = old.iter().copied().filter(|_| random(8) != 0).collect();
            assert_eq!(checked(&old, &new), new.len(), "{old:?} to {new:?}");
            assert_eq!(checked(&new, &old), new.len(), "{new:?} to {old:?}");
            checked(
                &old,
                &(0..random(900)).map(|_| random(50)).collect::<Vec<_>>(),
            );
        }
    }

    #[test]
    fn finds_its_way_past_an_insertion_longer_than_a_search() {
        let old: Vec<u64> = (0..1000).collect();
        let new = [&old[..500], &[5000; 10 * MAX_EDITS], &old[500..], &[5000]].concat();
        assert_eq!(checked(&old, &new), 1000);
        assert_eq!(checked(&[1; 3000], &[2; 3000]), 0);
    }
}
