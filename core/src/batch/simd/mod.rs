//! Hashing many keys at once, one in each lane of a vector.
//!
//! `x86` wraps the instructions and holds all of this crate's `unsafe`. The rest is written once,
//! over [`Lanes`], and is inlined into a function that is compiled for one instruction set.

mod group;
mod hashes;
#[allow(unsafe_code)]
mod x86;

pub(super) use x86::{Avx2, Avx512};

use super::keys::Layout;
use super::{Job, Placement};
use crate::hash::HashFunction;
use crate::{Error, Reduction, UNKEYED};
use group::{Column, Offsets, Views};
use hashes::{Crc32, Fnv1a, LaneHash, Murmur2};

/// `COUNT` 32-bit numbers. Arithmetic wraps. Holding a value proves that the CPU can work on it.
trait Lanes: Copy {
    const COUNT: usize;
    type Array: Default + AsRef<[u32]> + AsMut<[u32]>;

    fn splat(self, value: u32) -> Self;
    fn load(self, values: &Self::Array) -> Self;
    fn store(self) -> Self::Array;

    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    /// The upper half of each 64-bit product with `factor`.
    fn mul_high(self, factor: u32) -> Self;
    fn and(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn min(self, other: Self) -> Self;
    /// Of the lanes taken as signed.
    fn abs(self) -> Self;
    /// A shift by 32 or more gives 0.
    fn shift_left(self, bits: Self) -> Self;
    fn shift_right(self, bits: Self) -> Self;
    /// The entry that each lane's lowest three bits choose.
    fn look_up(self, table: &[u32; 8]) -> Self;
    /// `then` where `self` is greater than `other`, as signed numbers, and `otherwise` elsewhere.
    fn if_greater(self, other: Self, then: Self, otherwise: Self) -> Self;
    fn largest(self) -> u32;

    /// Turns `COUNT` rows of four little-endian words into four vectors, a row in each lane.
    fn transpose<'a>(self, row: impl Fn(usize) -> &'a [u8; 16]) -> [Self; 4];

    #[inline(always)]
    fn shr(self, bits: u32) -> Self {
        self.shift_right(self.splat(bits))
    }
}

#[inline(always)]
fn run(cpu: impl Lanes, job: &Job<'_>, out: &mut [i32]) -> Result<(), Error> {
    match job.hash {
        HashFunction::Murmur2 => run_hash(cpu, Murmur2, job, out),
        HashFunction::Fnv1a => run_hash(cpu, Fnv1a, job, out),
        HashFunction::Crc32 => run_hash(cpu, Crc32, job, out),
        _ => job.run_scalar(0, out),
    }
}

#[inline(always)]
fn run_hash(
    cpu: impl Lanes,
    hash: impl LaneHash,
    job: &Job<'_>,
    out: &mut [i32],
) -> Result<(), Error> {
    match job.keys.layout {
        Layout::Offsets(bytes, at) => run_column(cpu, hash, Offsets(bytes, at), job, out),
        Layout::LargeOffsets(bytes, at) => run_column(cpu, hash, Offsets(bytes, at), job, out),
        Layout::Views(views, buffers) => run_column(cpu, hash, Views(views, buffers), job, out),
    }
}

#[inline(always)]
fn run_column<V: Lanes>(
    cpu: V,
    hash: impl LaneHash,
    column: impl Column,
    job: &Job<'_>,
    out: &mut [i32],
) -> Result<(), Error> {
    let reciprocal = job
        .placement
        .map_or(0, |to| u32::MAX / to.partitions.divisor());
    let (groups, rest) = out.split_at_mut(out.len() - out.len() % V::COUNT);
    for (first, slots) in (0..)
        .step_by(V::COUNT)
        .zip(groups.chunks_exact_mut(V::COUNT))
    {
        let Some(group) = column.group(cpu, first) else {
            job.run_scalar(first, slots)?;
            continue;
        };
        let mut results = group.hash(hash);
        if let Some(placement) = job.placement {
            results = place(results, group.lengths, placement, reciprocal);
        }
        for (slot, result) in slots.iter_mut().zip(results.store().as_ref()) {
            *slot = result.cast_signed();
        }
    }
    job.run_scalar(groups.len(), rest)
}

/// `reciprocal` is `u32::MAX / partitions`, which gives a quotient that is exact or one too small.
#[inline(always)]
fn place<V: Lanes>(hashes: V, lengths: V, placement: Placement, reciprocal: u32) -> V {
    let low_bits = hashes.splat(0x7fff_ffff);
    let dividends = match placement.reduction {
        Reduction::Mask => hashes.and(low_bits),
        Reduction::Unsigned => hashes,
        Reduction::Abs => hashes.abs(),
        Reduction::AbsOrZero => hashes.abs().and(low_bits),
        Reduction::Floor => unreachable!("no vectorised hash has it"),
    };
    let count = hashes.splat(placement.partitions.divisor().get());
    let rests = dividends.sub(dividends.mul_high(reciprocal).mul(count));
    let partitions = rests.min(rests.sub(count));
    if placement.hashes_empty {
        return partitions;
    }
    lengths.if_greater(hashes.splat(0), partitions, hashes.splat(UNKEYED as u32))
}
