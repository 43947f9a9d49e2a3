//! MurmurHash2 as Kafka's Java client has it, and two ports of it that went wrong.

pub(crate) const SEED: u32 = 0x9747_b28c;
pub(crate) const MULTIPLIER: u32 = 0x5bd1_e995;

/// MurmurHash2 with Kafka's seed: the bits of Java's `Utils.murmur2`.
#[inline]
pub fn murmur2(key: &[u8]) -> u32 {
    let (hash, tail) = mix_blocks(key, SEED, multiply);
    finish(hash, tail_word(tail), multiply)
}

/// As general-purpose libraries have it, which is what a home-made partitioner often calls.
pub(crate) fn murmur2_unseeded(key: &[u8]) -> u32 {
    let (hash, tail) = mix_blocks(key, 0, multiply);
    finish(hash, tail_word(tail), multiply)
}

/// ruby-kafka's native extension reads the tail as `char`, which is signed on x86.
pub(super) fn murmur2_signed_tail(key: &[u8]) -> u32 {
    let (hash, tail) = mix_blocks(key, SEED, multiply);
    let word = (0..)
        .step_by(8)
        .zip(tail)
        .map(|(shift, &byte)| (byte as i8 as u32) << shift)
        .reduce(|word, byte| word ^ byte);
    finish(hash, word, multiply)
}

/// kafkajs 1 multiplies in doubles, which drops low bits, and runs its block loop over the tail too.
pub(super) fn murmur2_float(key: &[u8]) -> u32 {
    let multiply = |word: u32| (f64::from(word as i32) * f64::from(MULTIPLIER)) as i64 as u32;
    let (hash, tail) = mix_blocks(key, SEED, multiply);
    let tail = tail_word(tail);
    let hash = tail.map_or(hash, |word| mix(hash, word, multiply));
    finish(hash, tail, multiply)
}

#[inline]
pub(crate) fn multiply(word: u32) -> u32 {
    word.wrapping_mul(MULTIPLIER)
}

#[inline]
pub(crate) fn mix(hash: u32, word: u32, multiply: impl Fn(u32) -> u32) -> u32 {
    let word = multiply(word);
    multiply(hash) ^ multiply(word ^ (word >> 24))
}

#[inline]
fn mix_blocks(key: &[u8], seed: u32, multiply: impl Fn(u32) -> u32 + Copy) -> (u32, &[u8]) {
    let mut hash = seed ^ key.len() as u32;
    let mut rest = key;
    while let Some((block, after)) = rest.split_first_chunk() {
        hash = mix(hash, u32::from_le_bytes(*block), multiply);
        rest = after;
    }
    (hash, rest)
}

/// The first, middle and last byte cover a tail of any length, without a branch on that length.
#[inline]
fn tail_word(tail: &[u8]) -> Option<u32> {
    let last = tail.len().checked_sub(1)?;
    let byte = |at: usize| u32::from(tail[at]) << (8 * at);
    Some(byte(0) | byte(tail.len() / 2) | byte(last))
}

#[inline]
pub(crate) fn finish(hash: u32, tail: Option<u32>, multiply: impl Fn(u32) -> u32) -> u32 {
    let hash = tail.map_or(hash, |word| multiply(hash ^ word));
    let hash = multiply(hash ^ (hash >> 13));
    hash ^ (hash >> 15)
}
