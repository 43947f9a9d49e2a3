//! From a hash to a partition. Clients that share a hash differ here, over its sign bit.

use crate::PartitionCount;
use crate::hash::Digest;

/// How a scheme turns a hash `h` into one of `n` partitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// `(h & 0x7fffffff) % n`.
    Mask,
    /// `h % n`, with `h` unsigned.
    Unsigned,
    /// `|h| % n`, with `h` signed. 0x80000000 counts as 2^31.
    Abs,
    /// As [`Abs`](Self::Abs), but 0x80000000 counts as 0.
    AbsOrZero,
    /// `h` modulo `n`, with `h` signed and the result never negative, as Python's `%` gives it.
    Floor,
}

impl Reduction {
    /// The partition for a hash.
    #[inline]
    pub fn apply(self, digest: Digest, partitions: PartitionCount) -> i32 {
        let divisor = partitions.divisor();
        let partition = match digest {
            Digest::Word(hash) => match self.dividend(hash) {
                Some(dividend) => dividend % divisor,
                None => (hash as i32).rem_euclid(partitions.get()) as u32,
            },
            Digest::Wide(words) => words.iter().fold(0, |rest, &word| {
                (((u64::from(rest) << 32) | u64::from(word)) % u64::from(divisor.get())) as u32
            }),
        };
        partition as i32
    }

    /// The name that the manual uses.
    pub fn name(self) -> &'static str {
        match self {
            Self::Mask => "mask",
            Self::Unsigned => "unsigned",
            Self::Abs => "abs",
            Self::AbsOrZero => "abs-or-zero",
            Self::Floor => "floor",
        }
    }

    /// The number whose remainder by any count is the partition, if there is one.
    #[inline]
    pub(crate) fn dividend(self, hash: u32) -> Option<u32> {
        match self {
            Self::Mask => Some(hash & 0x7fff_ffff),
            Self::Unsigned => Some(hash),
            Self::Abs => Some((hash as i32).unsigned_abs()),
            Self::AbsOrZero => Some((hash as i32).unsigned_abs() & 0x7fff_ffff),
            Self::Floor => None,
        }
    }
}
