//! Placing one key, and the raw hashes.

use std::ffi::c_void;

use kpart::{Partitioner, Rule, Scheme, hash};

use crate::arguments;
use crate::status::{KPART_UNKEYED, Outcome, guard};

#[inline(always)]
unsafe fn place(rule: Rule, key: *const c_void, len: usize, partitions: i32) -> Outcome<i32> {
    let partitions = arguments::partition_count(partitions)?;
    // SAFETY: the header's pointer rules.
    let key = unsafe { arguments::key(key, len) }?;
    Ok(rule.partition(key, partitions).unwrap_or(KPART_UNKEYED))
}

/// `place` for one fixed scheme. Whatever could fail takes a call of its own, so the usual key needs no stack
/// frame and the compiler drops the checks that it has passed here.
#[inline(always)]
unsafe fn place_by(scheme: Scheme, key: *const c_void, len: usize, partitions: i32) -> i32 {
    let rule = Rule::from(scheme);
    // SAFETY: the header's pointer rules.
    unsafe {
        if partitions > 0 && !key.is_null() && len as isize > 0 {
            guard(|| place(rule, key, len, partitions))
        } else {
            place_by_number(rule.id(), key, len, partitions)
        }
    }
}

// It is `extern "C"`, and so cannot unwind, so that its callers may jump to it.
#[inline(never)]
unsafe extern "C" fn place_by_number(
    scheme: i32,
    key: *const c_void,
    len: usize,
    partitions: i32,
) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe { place(arguments::rule(scheme)?, key, len, partitions) })
}

/// A key's partition as Java places it, or KPART_UNKEYED for the null key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_murmur2_partition(
    key: *const c_void,
    len: usize,
    partitions: i32,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe { place_by(Scheme::Murmur2, key, len, partitions) }
}

/// A key's partition under "crc32", librdkafka's default hash, or KPART_UNKEYED for the null key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_crc32_partition(
    key: *const c_void,
    len: usize,
    partitions: i32,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe { place_by(Scheme::Crc32, key, len, partitions) }
}

/// A key's partition as sarama places it, or KPART_UNKEYED for the null key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_fnv1a_partition(
    key: *const c_void,
    len: usize,
    partitions: i32,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe { place_by(Scheme::Fnv1a, key, len, partitions) }
}

/// A key's partition under a number from kpart_scheme_from_name, or KPART_UNKEYED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_partition(
    scheme: i32,
    key: *const c_void,
    len: usize,
    partitions: i32,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe {
        if scheme == Rule::from(Scheme::Murmur2).id() {
            place_by(Scheme::Murmur2, key, len, partitions)
        } else {
            place_by_number(scheme, key, len, partitions)
        }
    }
}

/// MurmurHash2 with Kafka's seed, from 0 to 2^32-1, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_murmur2(bytes: *const c_void, len: usize) -> i64 {
    // SAFETY: the header's pointer rules.
    guard(|| Ok(hash::murmur2(unsafe { arguments::input(bytes.cast(), len, "bytes") }?).into()))
}

/// zlib's CRC-32, from 0 to 2^32-1, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_crc32(bytes: *const c_void, len: usize) -> i64 {
    // SAFETY: the header's pointer rules.
    guard(|| Ok(hash::crc32(unsafe { arguments::input(bytes.cast(), len, "bytes") }?).into()))
}

/// 32-bit FNV-1a, from 0 to 2^32-1, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_fnv1a(bytes: *const c_void, len: usize) -> i64 {
    // SAFETY: the header's pointer rules.
    guard(|| Ok(hash::fnv1a(unsafe { arguments::input(bytes.cast(), len, "bytes") }?).into()))
}

/// Places keyed records by a scheme, and deals unkeyed ones round-robin. Threads may share one.
pub struct kpart_partitioner(Partitioner);

/// Stores a new partitioner in `*out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_partitioner_new(
    scheme: i32,
    out: *mut *mut kpart_partitioner,
) -> i32 {
    let make = || {
        Ok(kpart_partitioner(Partitioner::new(arguments::rule(
            scheme,
        )?)))
    };
    // SAFETY: the header's pointer rules.
    guard(|| unsafe { arguments::create(out, make) })
}

/// A record's partition, never KPART_UNKEYED. Unkeyed records go to the `available` partitions, or to all if
/// none is given. A key keeps its partition whether that is available or not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_partitioner_partition(
    partitioner: *const kpart_partitioner,
    key: *const c_void,
    len: usize,
    partitions: i32,
    available: *const i32,
    available_count: usize,
) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe {
        Ok(arguments::shared(partitioner, "partitioner")?.0.partition(
            arguments::key(key, len)?,
            arguments::partition_count(partitions)?,
            arguments::input(available, available_count, "available")?,
        )?)
    })
}

/// Frees a partitioner. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_partitioner_free(partitioner: *mut kpart_partitioner) {
    // SAFETY: the pointer is NULL or came from `kpart_partitioner_new`.
    guard(|| unsafe { arguments::destroy(partitioner) });
}
