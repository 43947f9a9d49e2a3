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
}

impl Reduction {
    /// The partition for a hash.
    #[inline]
    pub fn apply(self, digest: Digest, partitions: PartitionCount) -> i32 {
        let divisor = partitions.divisor();
        let partition = match digest {
            Digest::Word(hash) => self.dividend(hash) % divisor,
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
        }
    }

    #[inline]
    pub(crate) fn dividend(self, hash: u32) -> u32 {
        match self {
            Self::Mask => hash & 0x7fff_ffff,
            Self::Unsigned => hash,
            Self::Abs => (hash as i32).unsigned_abs(),
            Self::AbsOrZero => (hash as i32).unsigned_abs() & 0x7fff_ffff,
        }
    }
}
