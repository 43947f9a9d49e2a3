//! The raw hashes, before any reduction to a partition.

mod event_hubs;
pub(crate) mod murmur;
mod phash2;
mod text;

use sha1::{Digest as _, Sha1};

pub use murmur::murmur2;

pub(crate) const FNV_OFFSET_BASIS: u32 = 0x811c_9dc5;
pub(crate) const FNV_PRIME: u32 = 0x0100_0193;

/// CRC-32, as zlib and librdkafka compute it.
#[inline]
pub fn crc32(key: &[u8]) -> u32 {
    crc32fast::hash(key)
}

/// 32-bit FNV-1a.
#[inline]
pub fn fnv1a(key: &[u8]) -> u32 {
    key.iter().copied().fold(FNV_OFFSET_BASIS, fnv1a_step)
}

#[inline]
pub(crate) fn fnv1a_step(hash: u32, byte: u8) -> u32 {
    (hash ^ u32::from(byte)).wrapping_mul(FNV_PRIME)
}

/// A key's hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Digest {
    /// 32 bits, as every hash but SHA-1 gives.
    Word(u32),
    /// 160 bits, the most significant word first. It is always reduced as an unsigned number.
    Wide([u32; 5]),
}

/// The hash half of a scheme.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum HashFunction {
    /// MurmurHash2 with Kafka's seed.
    Murmur2,
    /// zlib's CRC-32.
    Crc32,
    /// 32-bit FNV-1a.
    Fnv1a,
    /// MurmurHash2 with floating-point multiplication, and the tail mixed twice.
    Murmur2Float,
    /// MurmurHash2 with the tail's bytes taken as signed.
    Murmur2SignedTail,
    /// MurmurHash2 of as many bytes as the key has characters.
    Murmur2CharLength,
    /// CRC-32 of as many bytes as the key has characters.
    Crc32CharLength,
    /// CRC-32 of the low byte of each UTF-16 unit.
    Crc32Utf16,
    /// Java's `String.hashCode`.
    JavaString,
    /// Java's `String.hashCode` in 31 bits, with 1 in place of 0.
    JavaStringPositive,
    /// SHA-1.
    Sha1,
    /// XXH32 with seed 0.
    Xxh32,
    /// Erlang's `phash2` of a binary.
    Phash2,
    /// MurmurHash3's 32-bit form, with seed 0.
    Murmur3,
    /// Jenkins' lookup3, folded to 16 bits and extended with its sign.
    EventHubs,
    /// The same with the tail's bytes taken as signed.
    EventHubsSignedTail,
    /// The same of the key's characters, in place of its bytes.
    EventHubsCharacters,
}

impl HashFunction {
    /// Hashes one key. Nothing is allocated.
    #[inline]
    pub fn digest(self, key: &[u8]) -> Digest {
        Digest::Word(match self {
            Self::Murmur2 => murmur2(key),
            Self::Crc32 => crc32(key),
            Self::Fnv1a => fnv1a(key),
            Self::Murmur2Float => murmur::murmur2_float(key),
            Self::Murmur2SignedTail => murmur::murmur2_signed_tail(key),
            Self::Murmur2CharLength => murmur2(text::cut_to_char_count(key)),
            Self::Crc32CharLength => crc32(text::cut_to_char_count(key)),
            Self::Crc32Utf16 => text::crc32_of_low_bytes(key),
            Self::JavaString => text::java_string(key),
            Self::JavaStringPositive => (text::java_string(key) & 0x7fff_ffff).max(1),
            Self::Xxh32 => xxhash_rust::xxh32::xxh32(key, 0),
            Self::Phash2 => phash2::phash2(key),
            Self::Murmur3 => mur3::murmurhash3_x86_32(key, 0),
            Self::EventHubs => event_hubs::of_bytes(key),
            Self::EventHubsSignedTail => event_hubs::of_signed_tail(key),
            Self::EventHubsCharacters => event_hubs::of_characters(key),
            Self::Sha1 => return Digest::Wide(sha1_words(key)),
        })
    }
}

fn sha1_words(key: &[u8]) -> [u32; 5] {
    let digest = Sha1::digest(key);
    let (words, _) = digest.as_chunks();
    std::array::from_fn(|index| u32::from_be_bytes(words[index]))
}
