//! Finding a key for each lane in a column, and feeding them to a hash word by word.

use super::Lanes;
use super::hashes::LaneHash;
use super::x86::{Window, prefetch};
use crate::batch::keys::INLINE_BYTES;

const ROW_BYTES: u32 = 16;
/// Every lane runs as long as the longest key. Up to this length that always pays.
const ALWAYS_WORTH_BYTES: u32 = 128;
/// Past that, the keys must fill at least one part in this many of the lanes' time.
const LEAST_FILL: u64 = 4;
/// How far ahead of a column's offsets or views to prefetch, in keys.
const KEYS_AHEAD: usize = 256;

pub(super) trait Column {
    /// Keys `first..first + V::COUNT`, or `None` where they must go one at a time.
    fn group<V: Lanes>(&self, cpu: V, first: usize) -> Option<Group<'_, V>>;
}

pub(super) struct Group<'a, V: Lanes> {
    pub(super) lengths: V,
    longest: u32,
    window: Window<'a, V>,
    /// The words of keys that sit in their views. Those lanes' places in `window` mean nothing.
    inline: Option<[V; 3]>,
}

pub(super) struct Offsets<'a, T>(pub(super) &'a [u8], pub(super) &'a [T]);

impl<T: Copy + Into<i64>> Column for Offsets<'_, T> {
    #[inline(always)]
    fn group<V: Lanes>(&self, cpu: V, first: usize) -> Option<Group<'_, V>> {
        let &Self(bytes, offsets) = self;
        let at = offsets.get(first..)?.get(..=V::COUNT)?;
        prefetch(offsets, first + KEYS_AHEAD, V::COUNT);
        let base: i64 = at[0].into();
        i32::try_from(at[V::COUNT].into() - base).ok()?;

        // Within 2 GiB of the base, the offsets' low halves are enough.
        let (mut starts, mut ends) = (V::Array::default(), V::Array::default());
        for lane in 0..V::COUNT {
            starts.as_mut()[lane] = at[lane].into() as u32;
            ends.as_mut()[lane] = at[lane + 1].into() as u32;
        }
        let lengths = cpu.load(&ends).sub(cpu.load(&starts));
        let starts = cpu.load(&starts).sub(cpu.splat(base as u32));
        Group::new(bytes.get(base as usize..)?, starts, lengths, None)
    }
}

pub(super) struct Views<'a>(pub(super) &'a [[u8; 16]], pub(super) &'a [&'a [u8]]);

impl Column for Views<'_> {
    #[inline(always)]
    fn group<V: Lanes>(&self, cpu: V, first: usize) -> Option<Group<'_, V>> {
        let &Self(views, buffers) = self;
        let rows = views.get(first..)?.get(..V::COUNT)?;
        prefetch(views, first + KEYS_AHEAD, V::COUNT);
        let [lengths, prefixes, buffer_ids, starts] = cpu.transpose(|lane| &rows[lane]);
        let inline = Some([prefixes, buffer_ids, starts]);
        let (zero, inline_limit) = (cpu.splat(0), cpu.splat(INLINE_BYTES as u32));
        if lengths.largest() <= INLINE_BYTES as u32 {
            return Group::new(rows.as_flattened(), zero, lengths, inline);
        }

        let buffer = lengths.if_greater(inline_limit, buffer_ids, zero).largest();
        let strays = buffer_ids.xor(cpu.splat(buffer));
        if lengths.if_greater(inline_limit, strays, zero).largest() != 0 {
            return None;
        }
        let starts = lengths.if_greater(inline_limit, starts, zero);
        Group::new(buffers.get(buffer as usize)?, starts, lengths, inline)
    }
}

impl<'a, V: Lanes> Group<'a, V> {
    #[inline(always)]
    fn new(bytes: &'a [u8], starts: V, lengths: V, inline: Option<[V; 3]>) -> Option<Self> {
        let longest = lengths.largest();
        if longest > ALWAYS_WORTH_BYTES && !fills_lanes(lengths.store().as_ref(), longest) {
            return None;
        }
        Some(Self {
            lengths,
            longest,
            window: Window::new(bytes, starts, longest.div_ceil(ROW_BYTES))?,
            inline,
        })
    }

    #[inline(always)]
    pub(super) fn hash(&self, hash: impl LaneHash) -> V {
        let lengths = self.lengths;
        let mut progress = Progress {
            state: hash.start(lengths),
            tail: lengths.splat(0),
            bytes_left: lengths,
        };
        let mut words_left = self.longest.div_ceil(4);
        for row in 0..self.window.rows() {
            let mut words = self.window.row(lengths, row);
            if let (0, Some(inline)) = (row, self.inline) {
                let inline_limit = lengths.splat(INLINE_BYTES as u32);
                for (word, inline_word) in words.iter_mut().zip(inline) {
                    *word = lengths.if_greater(inline_limit, *word, inline_word);
                }
            }
            progress.take(hash, words[0]);
            if words_left > 1 {
                progress.take(hash, words[1]);
            }
            if words_left > 2 {
                progress.take(hash, words[2]);
            }
            if words_left > 3 {
                progress.take(hash, words[3]);
            }
            words_left = words_left.saturating_sub(4);
        }
        let tail_bits = lengths.and(lengths.splat(3)).shift_left(lengths.splat(3));
        hash.finish(progress.state, progress.tail, tail_bits)
    }
}

struct Progress<V> {
    state: V,
    /// The last word that held any of the key's bytes.
    tail: V,
    /// Negative in lanes whose key has ended.
    bytes_left: V,
}

impl<V: Lanes> Progress<V> {
    #[inline(always)]
    fn take(&mut self, hash: impl LaneHash, word: V) {
        let left = self.bytes_left;
        self.state = left.if_greater(word.splat(3), hash.word(self.state, word), self.state);
        self.tail = left.if_greater(word.splat(0), word, self.tail);
        self.bytes_left = left.sub(word.splat(4));
    }
}

#[cold]
fn fills_lanes(lengths: &[u32], longest: u32) -> bool {
    let total: u64 = lengths.iter().copied().map(u64::from).sum();
    i32::try_from(longest).is_ok()
        && total * LEAST_FILL >= u64::from(longest) * lengths.len() as u64
}
