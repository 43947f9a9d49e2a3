//! All of the crate's `unsafe`, for two reasons.
//!
//! 1. An instruction may run only on a CPU that has it. Only `detect` makes the first [`Avx2`] or
//!    [`Avx512`], and every other value is made from one, so `self` is the proof.
//! 2. Lanes read sixteen bytes at a time, past their own key. [`Window`] checks once a group that
//!    all of those reads stay inside the caller's buffer.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::Lanes;
use crate::Error;
use crate::batch::Job;

const CACHE_LINE: usize = 64;
/// How far ahead of the keys being hashed to prefetch.
const BYTES_AHEAD: usize = 4096;

/// A place in one buffer for each lane, from each of which `rows` times sixteen bytes can be read.
pub(super) struct Window<'a, V: Lanes> {
    bytes: &'a [u8],
    starts: V::Array,
    last_start: usize,
    rows: u32,
}

impl<'a, V: Lanes> Window<'a, V> {
    #[inline(always)]
    pub(super) fn new(bytes: &'a [u8], starts: V, rows: u32) -> Option<Self> {
        let last_start = starts.largest() as usize;
        if last_start + rows as usize * 16 > bytes.len() {
            return None;
        }
        Some(Self {
            bytes,
            starts: starts.store(),
            last_start,
            rows,
        })
    }

    #[inline(always)]
    pub(super) fn rows(&self) -> u32 {
        self.rows
    }

    #[inline(always)]
    pub(super) fn row(&self, cpu: V, row: u32) -> [V; 4] {
        assert!(row < self.rows);
        let skipped = row as usize * 16;
        let ahead = self.last_start + BYTES_AHEAD + skipped * V::COUNT;
        prefetch(self.bytes, ahead, 16 * V::COUNT);
        cpu.transpose(|lane| {
            let at = self.starts.as_ref()[lane] as usize + skipped;
            // SAFETY: `new` saw that the largest start plus `rows * 16` is within `bytes`.
            unsafe { &*self.bytes.as_ptr().add(at).cast() }
        })
    }
}

/// Asks for `count` items from `first` on. They need not exist.
#[inline(always)]
pub(super) fn prefetch<T>(items: &[T], first: usize, count: usize) {
    let start = items.as_ptr().wrapping_add(first).cast::<i8>();
    for line in 0..count * size_of::<T>() / CACHE_LINE {
        // SAFETY: every x86-64 CPU has this instruction, and it never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(line * CACHE_LINE)) }
    }
}

/// Declares a vector type for a CPU feature, and its operations.
macro_rules! lanes {
    ($name:ident($registers:ty), $feature:tt, $(fn $method:ident $(<$life:lifetime>)? ($($argument:tt)*) -> $result:ty $body:block)*) => {
        #[derive(Clone, Copy, Debug)]
        pub(in crate::batch) struct $name($registers);

        impl $name {
            pub(in crate::batch) fn detect() -> Option<Self> {
                // SAFETY: all bits zero is a valid vector.
                is_x86_feature_detected!($feature).then(|| Self(unsafe { std::mem::zeroed() }))
            }

            pub(in crate::batch) fn run(self, job: &Job<'_>, out: &mut [i32]) -> Result<(), Error> {
                #[target_feature(enable = $feature)]
                fn compiled(cpu: $name, job: &Job<'_>, out: &mut [i32]) -> Result<(), Error> {
                    super::run(cpu, job, out)
                }
                // SAFETY: `self` proves the feature.
                unsafe { compiled(self, job, out) }
            }
        }

        impl Lanes for $name {
            const COUNT: usize = size_of::<$registers>() / 4;
            type Array = [u32; Self::COUNT];

            #[inline(always)]
            fn load(self, values: &Self::Array) -> Self {
                // SAFETY: both have one size, and any bits are valid in each.
                Self(unsafe { transmute::<Self::Array, $registers>(*values) })
            }

            #[inline(always)]
            fn store(self) -> Self::Array {
                // SAFETY: as in `load`.
                unsafe { transmute::<$registers, Self::Array>(self.0) }
            }

            $(
                #[inline(always)]
                fn $method $(<$life>)? ($($argument)*) -> $result {
                    // SAFETY: `self` proves the feature, and each load is of a whole borrowed array.
                    unsafe { $body }
                }
            )*
        }
    };
}

/// Four rows, within each 128-bit part of the registers, become four columns.
macro_rules! transpose_parts {
    ($rows:expr, $low32:ident, $high32:ident, $low64:ident, $high64:ident) => {{
        let [a, b, c, d] = $rows;
        let (ab_low, cd_low) = ($low32(a, b), $low32(c, d));
        let (ab_high, cd_high) = ($high32(a, b), $high32(c, d));
        [
            $low64(ab_low, cd_low),
            $high64(ab_low, cd_low),
            $low64(ab_high, cd_high),
            $high64(ab_high, cd_high),
        ]
    }};
}

/// Evaluates an expression for each register of a vector, such as `self`.
macro_rules! each {
    ($vector:ident, $register:ident => $value:expr) => {{
        let mut result = $vector;
        for $register in 0..2 {
            result.0[$register] = $value;
        }
        result
    }};
}

// A vector has two registers, so that one's multiplication runs while the other's result is awaited.
lanes! {
    Avx512([__m512i; 2]), "avx512f",

    fn splat(self, value: u32) -> Self { Self([_mm512_set1_epi32(value as i32); 2]) }
    fn sub(self, other: Self) -> Self { each!(self, i => _mm512_sub_epi32(self.0[i], other.0[i])) }
    fn mul(self, other: Self) -> Self { each!(self, i => _mm512_mullo_epi32(self.0[i], other.0[i])) }
    fn and(self, other: Self) -> Self { each!(self, i => _mm512_and_si512(self.0[i], other.0[i])) }
    fn xor(self, other: Self) -> Self { each!(self, i => _mm512_xor_si512(self.0[i], other.0[i])) }
    fn min(self, other: Self) -> Self { each!(self, i => _mm512_min_epu32(self.0[i], other.0[i])) }
    fn abs(self) -> Self { each!(self, i => _mm512_abs_epi32(self.0[i])) }
    fn shift_left(self, bits: Self) -> Self { each!(self, i => _mm512_sllv_epi32(self.0[i], bits.0[i])) }
    fn shift_right(self, bits: Self) -> Self { each!(self, i => _mm512_srlv_epi32(self.0[i], bits.0[i])) }

    fn largest(self) -> u32 { _mm512_reduce_max_epu32(_mm512_max_epu32(self.0[0], self.0[1])) }

    fn mul_high(self, factor: u32) -> Self {
        let factor = _mm512_set1_epi32(factor as i32);
        each!(self, i => {
            let even = _mm512_srli_epi64::<32>(_mm512_mul_epu32(self.0[i], factor));
            let odd = _mm512_mul_epu32(_mm512_srli_epi64::<32>(self.0[i]), factor);
            _mm512_mask_blend_epi32(0xaaaa, even, odd)
        })
    }

    fn look_up(self, table: &[u32; 8]) -> Self {
        let twice = _mm512_broadcast_i64x4(_mm256_loadu_si256(table.as_ptr().cast()));
        each!(self, i => _mm512_permutexvar_epi32(self.0[i], twice))
    }

    fn if_greater(self, other: Self, then: Self, otherwise: Self) -> Self {
        each!(self, i => _mm512_mask_blend_epi32(_mm512_cmpgt_epi32_mask(self.0[i], other.0[i]), otherwise.0[i], then.0[i]))
    }

    fn transpose<'a>(self, row: impl Fn(usize) -> &'a [u8; 16]) -> [Self; 4] {
        let mut columns = [self; 4];
        for i in 0..2 {
            let mut rows = [self.0[0]; 4];
            for (lane, parts) in (i * 16..).zip(&mut rows) {
                *parts = _mm512_castsi128_si512(_mm_loadu_si128(row(lane).as_ptr().cast()));
                *parts = _mm512_inserti32x4::<1>(*parts, _mm_loadu_si128(row(lane + 4).as_ptr().cast()));
                *parts = _mm512_inserti32x4::<2>(*parts, _mm_loadu_si128(row(lane + 8).as_ptr().cast()));
                *parts = _mm512_inserti32x4::<3>(*parts, _mm_loadu_si128(row(lane + 12).as_ptr().cast()));
            }
            [columns[0].0[i], columns[1].0[i], columns[2].0[i], columns[3].0[i]] = transpose_parts!(
                rows, _mm512_unpacklo_epi32, _mm512_unpackhi_epi32, _mm512_unpacklo_epi64, _mm512_unpackhi_epi64
            );
        }
        columns
    }
}

lanes! {
    Avx2([__m256i; 2]), "avx2",

    fn splat(self, value: u32) -> Self { Self([_mm256_set1_epi32(value as i32); 2]) }
    fn sub(self, other: Self) -> Self { each!(self, i => _mm256_sub_epi32(self.0[i], other.0[i])) }
    fn mul(self, other: Self) -> Self { each!(self, i => _mm256_mullo_epi32(self.0[i], other.0[i])) }
    fn and(self, other: Self) -> Self { each!(self, i => _mm256_and_si256(self.0[i], other.0[i])) }
    fn xor(self, other: Self) -> Self { each!(self, i => _mm256_xor_si256(self.0[i], other.0[i])) }
    fn min(self, other: Self) -> Self { each!(self, i => _mm256_min_epu32(self.0[i], other.0[i])) }
    fn abs(self) -> Self { each!(self, i => _mm256_abs_epi32(self.0[i])) }
    fn shift_left(self, bits: Self) -> Self { each!(self, i => _mm256_sllv_epi32(self.0[i], bits.0[i])) }
    fn shift_right(self, bits: Self) -> Self { each!(self, i => _mm256_srlv_epi32(self.0[i], bits.0[i])) }

    fn largest(self) -> u32 {
        let eight = _mm256_max_epu32(self.0[0], self.0[1]);
        let four = _mm_max_epu32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256::<1>(eight));
        let two = _mm_max_epu32(four, _mm_srli_si128::<8>(four));
        _mm_cvtsi128_si32(_mm_max_epu32(two, _mm_srli_si128::<4>(two))) as u32
    }

    fn mul_high(self, factor: u32) -> Self {
        let factor = _mm256_set1_epi32(factor as i32);
        each!(self, i => {
            let even = _mm256_srli_epi64::<32>(_mm256_mul_epu32(self.0[i], factor));
            let odd = _mm256_mul_epu32(_mm256_srli_epi64::<32>(self.0[i]), factor);
            _mm256_blend_epi32::<0xaa>(even, odd)
        })
    }

    fn look_up(self, table: &[u32; 8]) -> Self {
        each!(self, i => _mm256_permutevar8x32_epi32(_mm256_loadu_si256(table.as_ptr().cast()), self.0[i]))
    }

    fn if_greater(self, other: Self, then: Self, otherwise: Self) -> Self {
        each!(self, i => _mm256_blendv_epi8(otherwise.0[i], then.0[i], _mm256_cmpgt_epi32(self.0[i], other.0[i])))
    }

    fn transpose<'a>(self, row: impl Fn(usize) -> &'a [u8; 16]) -> [Self; 4] {
        let mut columns = [self; 4];
        for i in 0..2 {
            let mut rows = [self.0[0]; 4];
            for (lane, parts) in (i * 8..).zip(&mut rows) {
                *parts = _mm256_loadu2_m128i(row(lane + 4).as_ptr().cast(), row(lane).as_ptr().cast());
            }
            [columns[0].0[i], columns[1].0[i], columns[2].0[i], columns[3].0[i]] = transpose_parts!(
                rows, _mm256_unpacklo_epi32, _mm256_unpackhi_epi32, _mm256_unpacklo_epi64, _mm256_unpackhi_epi64
            );
        }
        columns
    }
}
