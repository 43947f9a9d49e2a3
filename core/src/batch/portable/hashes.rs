//! murmur2 and fnv1a, cut into steps that can be interleaved. None branches on a key's length.

use std::hint::select_unpredictable;

use crate::hash::{FNV_OFFSET_BASIS, fnv1a, fnv1a_step, murmur, murmur2};

/// `start`, `word` for each four bytes and `finish` give the same as `whole`.
pub(super) trait WordHash {
    fn whole(key: &[u8]) -> u32;
    fn start(length: usize) -> u32;
    fn word(state: u32, word: &[u8; 4]) -> u32;
    /// `tail` has the key's last `tail_bytes` (0 to 3), and zeros above them.
    fn finish(state: u32, tail: u32, tail_bytes: usize) -> u32;
}

pub(super) struct Murmur2;

impl WordHash for Murmur2 {
    fn whole(key: &[u8]) -> u32 {
        murmur2(key)
    }

    #[inline(always)]
    fn start(length: usize) -> u32 {
        murmur::SEED ^ length as u32
    }

    #[inline(always)]
    fn word(state: u32, word: &[u8; 4]) -> u32 {
        murmur::mix(state, u32::from_le_bytes(*word), murmur::multiply)
    }

    #[inline(always)]
    fn finish(state: u32, tail: u32, tail_bytes: usize) -> u32 {
        let state = select_unpredictable(tail_bytes > 0, murmur::multiply(state ^ tail), state);
        murmur::finish(state, None, murmur::multiply)
    }
}

pub(super) struct Fnv1a;

impl WordHash for Fnv1a {
    fn whole(key: &[u8]) -> u32 {
        fnv1a(key)
    }

    #[inline(always)]
    fn start(_: usize) -> u32 {
        FNV_OFFSET_BASIS
    }

    #[inline(always)]
    fn word(state: u32, word: &[u8; 4]) -> u32 {
        word.iter().copied().fold(state, fnv1a_step)
    }

    #[inline(always)]
    fn finish(mut state: u32, tail: u32, tail_bytes: usize) -> u32 {
        for at in 0..3 {
            let next = fnv1a_step(state, (tail >> (8 * at)) as u8);
            state = select_unpredictable(at < tail_bytes, next, state);
        }
        state
    }
}
