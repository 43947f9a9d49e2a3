//! Each hash as steps over four-byte words. `crate::hash` is the reference that they must equal.

use super::Lanes;
use crate::hash::murmur::{MULTIPLIER, SEED};
use crate::hash::{FNV_OFFSET_BASIS, FNV_PRIME};

pub(super) trait LaneHash: Copy {
    fn start<V: Lanes>(self, lengths: V) -> V;
    fn word<V: Lanes>(self, state: V, word: V) -> V;
    /// The lowest `tail_bits` of `tail` (0, 8, 16 or 24) are the key's last. The others are arbitrary.
    fn finish<V: Lanes>(self, state: V, tail: V, tail_bits: V) -> V;
}

#[derive(Clone, Copy)]
pub(super) struct Murmur2;

impl LaneHash for Murmur2 {
    #[inline(always)]
    fn start<V: Lanes>(self, lengths: V) -> V {
        lengths.xor(lengths.splat(SEED))
    }

    #[inline(always)]
    fn word<V: Lanes>(self, state: V, word: V) -> V {
        let multiplier = state.splat(MULTIPLIER);
        let word = word.mul(multiplier);
        let word = word.xor(word.shr(24)).mul(multiplier);
        state.mul(multiplier).xor(word)
    }

    #[inline(always)]
    fn finish<V: Lanes>(self, state: V, tail: V, tail_bits: V) -> V {
        let multiplier = state.splat(MULTIPLIER);
        let tail_mask = state.splat(1).shift_left(tail_bits).sub(state.splat(1));
        let with_tail = state.xor(tail.and(tail_mask)).mul(multiplier);
        let state = tail_bits.if_greater(state.splat(0), with_tail, state);
        let state = state.xor(state.shr(13)).mul(multiplier);
        state.xor(state.shr(15))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Fnv1a;

impl Fnv1a {
    #[inline(always)]
    fn byte<V: Lanes>(state: V, word: V, shift: u32) -> V {
        let byte = word.shr(shift).and(state.splat(0xff));
        state.xor(byte).mul(state.splat(FNV_PRIME))
    }
}

impl LaneHash for Fnv1a {
    #[inline(always)]
    fn start<V: Lanes>(self, lengths: V) -> V {
        lengths.splat(FNV_OFFSET_BASIS)
    }

    #[inline(always)]
    fn word<V: Lanes>(self, mut state: V, word: V) -> V {
        for shift in [0, 8, 16, 24] {
            state = Self::byte(state, word, shift);
        }
        state
    }

    #[inline(always)]
    fn finish<V: Lanes>(self, mut state: V, tail: V, tail_bits: V) -> V {
        for shift in [0, 8, 16] {
            let next = Self::byte(state, tail, shift);
            state = tail_bits.if_greater(state.splat(shift), next, state);
        }
        state
    }
}

#[derive(Clone, Copy)]
pub(super) struct Crc32;

impl Crc32 {
    const POLYNOMIAL: u32 = 0xedb8_8320;

    /// Moving the register on by 32 bits is linear, so it is the XOR of what each three bits give.
    const TABLES: [[u32; 8]; 11] = {
        let mut tables = [[0; 8]; 11];
        let mut entry = 0;
        while entry < 88 {
            let mut register = (entry as u32 % 8) << (entry / 8 * 3);
            let mut step = 0;
            while step < 32 {
                register = (register >> 1) ^ ((register & 1) * Self::POLYNOMIAL);
                step += 1;
            }
            tables[entry / 8][entry % 8] = register;
            entry += 1;
        }
        tables
    };

    #[inline(always)]
    fn advance<V: Lanes>(register: V) -> V {
        let mut advanced = register.splat(0);
        for (shift, table) in (0..).step_by(3).zip(&Self::TABLES) {
            advanced = advanced.xor(register.shr(shift).look_up(table));
        }
        advanced
    }
}

impl LaneHash for Crc32 {
    #[inline(always)]
    fn start<V: Lanes>(self, lengths: V) -> V {
        lengths.splat(u32::MAX)
    }

    #[inline(always)]
    fn word<V: Lanes>(self, state: V, word: V) -> V {
        Self::advance(state.xor(word))
    }

    #[inline(always)]
    fn finish<V: Lanes>(self, state: V, tail: V, tail_bits: V) -> V {
        // Leading zeros leave an empty register empty, so a tail is a word padded in front.
        let padded = state.xor(tail).shift_left(state.splat(32).sub(tail_bits));
        let state = state.shift_right(tail_bits).xor(Self::advance(padded));
        state.xor(state.splat(u32::MAX))
    }
}
