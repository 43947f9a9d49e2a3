//! The batch path for any processor: several keys at a time, in ordinary registers.
//!
//! Each step of a hash waits for the multiplication before it, so the steps of several keys are
//! interleaved. Those keys have the same number of four-byte words, so that the processor can predict
//! where their loop ends.

mod hashes;

use std::array::from_fn;
use std::marker::PhantomData;
use std::ops::Sub;

use super::keys::Layout;
use super::{Job, Keys, Placement};
use crate::hash::HashFunction;
use crate::{Error, Reduction};
use hashes::{Fnv1a, Murmur2, WordHash};

/// Keys are looked at this many at a time, to see whether they all have one length.
/// A smaller batch is not worth the queues.
pub(super) const BLOCK: usize = 240;
/// Other keys wait until there are this many with the same number of words.
const QUEUE: usize = 24;
/// A key with this many words, or more, is hashed alone.
const MOST_WORDS: usize = 32;

pub(super) fn run(job: &Job<'_>, out: &mut [i32]) -> Result<(), Error> {
    let hashes_every_key = job.placement.is_none_or(|to| to.hashes_empty);
    match job.hash {
        _ if out.len() < BLOCK || !hashes_every_key => return job.run_scalar(0, out),
        HashFunction::Murmur2 => Hasher::<Murmur2, 4>::new(out).hash_all(job.keys)?,
        // More keys, because fnv1a waits for a multiplication at every byte.
        HashFunction::Fnv1a => Hasher::<Fnv1a, 6>::new(out).hash_all(job.keys)?,
        _ => return job.run_scalar(0, out),
    }
    if let Some(placement) = job.placement {
        place(placement, out);
    }
    Ok(())
}

/// Writes each key's hash to `out`, and hashes `WAYS` keys together.
struct Hasher<'a, H, const WAYS: usize> {
    out: &'a mut [i32],
    /// For each number of words, the keys that wait, with their places in `out`.
    queues: [[(usize, &'a [u8]); QUEUE]; MOST_WORDS],
    waiting: [usize; MOST_WORDS],
    hash: PhantomData<H>,
}

impl<'a, H: WordHash, const WAYS: usize> Hasher<'a, H, WAYS> {
    fn new(out: &'a mut [i32]) -> Self {
        const { assert!(BLOCK.is_multiple_of(WAYS) && QUEUE.is_multiple_of(WAYS)) };
        Self {
            out,
            queues: [[(0, &[]); QUEUE]; MOST_WORDS],
            waiting: [0; MOST_WORDS],
            hash: PhantomData,
        }
    }

    fn hash_all(&mut self, keys: &Keys<'a>) -> Result<(), Error> {
        match keys.layout {
            Layout::Offsets(bytes, offsets) => self.add_between(bytes, offsets),
            Layout::LargeOffsets(bytes, offsets) => self.add_between(bytes, offsets),
            Layout::Views(..) => {
                for index in 0..self.out.len() {
                    self.add(index, keys.bytes(index)?);
                }
            }
        }
        for (queue, waiting) in self.queues.iter().zip(self.waiting) {
            for &(index, key) in &queue[..waiting] {
                self.out[index] = H::whole(key) as i32;
            }
        }
        Ok(())
    }

    fn add_between<T>(&mut self, bytes: &'a [u8], offsets: &[T])
    where
        T: Copy + Eq + Sub<Output = T> + Into<i64>,
    {
        let size = |offset: T| offset.into() as usize;
        for first in (0..self.out.len()).step_by(BLOCK) {
            let at = &offsets[first..offsets.len().min(first + BLOCK + 1)];
            let (length, pairs) = (at[1] - at[0], at.iter().zip(&at[1..]));
            // No early exit, so that the compiler vectorises it.
            let is_even = pairs
                .clone()
                .fold(true, |even, (&a, &b)| even & (b - a == length));
            if is_even && pairs.len() == BLOCK && size(length) >= 4 {
                self.hash_even(first, &bytes[size(at[0])..], size(length));
                continue;
            }
            for (index, (&start, &end)) in (first..).zip(pairs) {
                self.add(index, &bytes[size(start)..size(end)]);
            }
        }
    }

    /// A whole block of keys of one length, which lie end to end.
    #[inline(never)]
    fn hash_even(&mut self, first: usize, bytes: &[u8], length: usize) {
        let slots = self.out[first..first + BLOCK].as_chunks_mut::<WAYS>().0;
        // The commonest ids each get an unrolled loop: a Long, a UUID's bytes and a UUID's text.
        match length {
            8 => end_to_end::<H, WAYS>(bytes, 8, slots),
            16 => end_to_end::<H, WAYS>(bytes, 16, slots),
            36 => end_to_end::<H, WAYS>(bytes, 36, slots),
            _ => end_to_end::<H, WAYS>(bytes, length, slots),
        }
    }

    #[inline(always)]
    fn add(&mut self, index: usize, key: &'a [u8]) {
        let words = key.len() / 4;
        if !(1..MOST_WORDS).contains(&words) {
            self.out[index] = H::whole(key) as i32;
            return;
        }
        self.queues[words][self.waiting[words]] = (index, key);
        self.waiting[words] += 1;
        if self.waiting[words] == QUEUE {
            self.hash_queue(words);
        }
    }

    #[inline(never)]
    fn hash_queue(&mut self, words: usize) {
        for group in self.queues[words].as_chunks::<WAYS>().0 {
            let hashes = together::<H, WAYS>(from_fn(|way| group[way].1));
            for (&(index, _), hash) in group.iter().zip(hashes) {
                self.out[index] = hash;
            }
        }
        self.waiting[words] = 0;
    }
}

#[inline(always)]
fn end_to_end<H: WordHash, const WAYS: usize>(
    bytes: &[u8],
    length: usize,
    slots: &mut [[i32; WAYS]],
) {
    for (slots, group) in slots.iter_mut().zip(bytes.chunks_exact(WAYS * length)) {
        *slots = together::<H, WAYS>(from_fn(|way| &group[way * length..][..length]));
    }
}

/// The keys have the same number of words, and at least one.
#[inline(always)]
fn together<H: WordHash, const WAYS: usize>(keys: [&[u8]; WAYS]) -> [i32; WAYS] {
    let count = keys[0].len() / 4;
    let words: [_; WAYS] = from_fn(|way| &keys[way].as_chunks::<4>().0[..count]);
    let mut states: [_; WAYS] = from_fn(|way| H::start(keys[way].len()));
    for at in 0..count {
        for (state, words) in states.iter_mut().zip(words) {
            *state = H::word(*state, &words[at]);
        }
    }
    let mut hashes = [0; WAYS];
    for way in 0..WAYS {
        let tail_bytes = keys[way].len() % 4;
        let last = u32::from_le_bytes(*keys[way].last_chunk().expect("it has a word"));
        let tail = (u64::from(last) >> (32 - 8 * tail_bytes)) as u32;
        hashes[way] = H::finish(states[way], tail, tail_bytes) as i32;
    }
    hashes
}

/// Turns hashes into partitions.
fn place(placement: Placement, slots: &mut [i32]) {
    let count = placement.partitions.divisor().get();
    // The common reductions each get a loop that they are inlined in.
    match placement.reduction {
        Reduction::Mask => reduce(Reduction::Mask, count, slots),
        Reduction::Abs => reduce(Reduction::Abs, count, slots),
        other => reduce(other, count, slots),
    }
}

/// Multiplying by the reciprocal is quicker than dividing, and gives a quotient that is exact or one too small.
#[inline(always)]
fn reduce(reduction: Reduction, count: u32, slots: &mut [i32]) {
    let reciprocal = u64::from(u32::MAX / count);
    for slot in slots {
        let dividend = reduction.dividend(*slot as u32);
        let dividend = dividend.expect("no scheme with these hashes has a signed remainder");
        let rest = dividend - ((u64::from(dividend) * reciprocal) >> 32) as u32 * count;
        *slot = rest.min(rest.wrapping_sub(count)) as i32;
    }
}
