//! Placing many keys in one call.

use std::ffi::c_char;
use std::ptr;

use kpart::{Backend, Error, Integers, Keys};

use crate::arguments;
use crate::status::{Failure, KPART_OK, Outcome, guard};

/// A batch as C passes it, with offsets of either width.
struct Column<Offset> {
    bytes: *const u8,
    bytes_len: usize,
    offsets: *const Offset,
    validity: *const u8,
    count: usize,
}

impl<Offset> Column<Offset> {
    unsafe fn place<'a>(
        self,
        backend: Backend,
        layout: fn(&'a [u8], &'a [Offset]) -> Result<Keys<'a>, Error>,
        scheme: i32,
        partitions: i32,
        out: *mut i32,
    ) -> Outcome<i32> {
        let rule = arguments::rule(scheme)?;
        let partitions = arguments::partition_count(partitions)?;
        if self.count == 0 {
            return Ok(KPART_OK);
        }
        // SAFETY: the header's pointer rules.
        unsafe {
            let out = arguments::output(out, self.count, "out")?;
            let mut keys = layout(
                arguments::input(self.bytes, self.bytes_len, "bytes")?,
                arguments::input(self.offsets, self.count + 1, "offsets")?,
            )?;
            if !self.validity.is_null() {
                let bitmap = arguments::input(self.validity, self.count.div_ceil(8), "validity")?;
                keys = keys.with_validity(bitmap, 0)?;
            }
            rule.partition_many_on(backend, &keys, partitions, out)?;
        }
        Ok(KPART_OK)
    }
}

/// Places `count` keys in Arrow's layout: key i runs from `bytes + offsets[i]` to `bytes + offsets[i + 1]`,
/// so there are `count + 1` offsets. `out[i]` becomes its partition or KPART_UNKEYED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_partition_many(
    scheme: i32,
    bytes: *const u8,
    bytes_len: usize,
    offsets: *const i32,
    count: usize,
    partitions: i32,
    out: *mut i32,
) -> i32 {
    let column = Column {
        bytes,
        bytes_len,
        offsets,
        validity: ptr::null(),
        count,
    };
    // SAFETY: the header's pointer rules.
    guard(|| unsafe {
        column.place(
            Backend::fastest(),
            Keys::from_offsets,
            scheme,
            partitions,
            out,
        )
    })
}

/// The same with Arrow's validity bitmap, or NULL: key i is null if bit `i % 8` of `validity[i / 8]` is clear.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_partition_many_nullable(
    scheme: i32,
    bytes: *const u8,
    bytes_len: usize,
    offsets: *const i32,
    validity: *const u8,
    count: usize,
    partitions: i32,
    out: *mut i32,
) -> i32 {
    let column = Column {
        bytes,
        bytes_len,
        offsets,
        validity,
        count,
    };
    // SAFETY: the header's pointer rules.
    guard(|| unsafe {
        column.place(
            Backend::fastest(),
            Keys::from_offsets,
            scheme,
            partitions,
            out,
        )
    })
}

/// As kpart_partition_many_nullable, with 64-bit offsets.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_partition_many_large(
    scheme: i32,
    bytes: *const u8,
    bytes_len: usize,
    offsets: *const i64,
    validity: *const u8,
    count: usize,
    partitions: i32,
    out: *mut i32,
) -> i32 {
    let column = Column {
        bytes,
        bytes_len,
        offsets,
        validity,
        count,
    };
    // SAFETY: the header's pointer rules.
    guard(|| unsafe {
        column.place(
            Backend::fastest(),
            Keys::from_large_offsets,
            scheme,
            partitions,
            out,
        )
    })
}

/// As kpart_partition_many, on the back end "avx512", "avx2" or "scalar". It is for tests and benchmarks:
/// the other calls choose the fastest that the CPU runs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_partition_many_on(
    backend: *const c_char,
    scheme: i32,
    bytes: *const u8,
    bytes_len: usize,
    offsets: *const i32,
    count: usize,
    partitions: i32,
    out: *mut i32,
) -> i32 {
    let column = Column {
        bytes,
        bytes_len,
        offsets,
        validity: ptr::null(),
        count,
    };
    // SAFETY: the header's pointer rules.
    guard(|| unsafe {
        let backend = Backend::from_name(&arguments::text(backend, "backend")?);
        column.place(
            backend.map_err(Failure::argument)?,
            Keys::from_offsets,
            scheme,
            partitions,
            out,
        )
    })
}

/// Places `count` numbers, each encoded as by kpart_key_encode. `key_type` is "int16", "int32", "int64" or
/// "text". `validity` is Arrow's bitmap, or NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_partition_many_int64(
    scheme: i32,
    key_type: *const c_char,
    schema_id: i64,
    values: *const i64,
    validity: *const u8,
    count: usize,
    partitions: i32,
    out: *mut i32,
) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe {
        let (rule, partitions) = (
            arguments::rule(scheme)?,
            arguments::partition_count(partitions)?,
        );
        let format = arguments::key_format(key_type, schema_id)?;
        let mut integers = Integers::new(arguments::input(values, count, "values")?);
        if !validity.is_null() {
            let bitmap = arguments::input(validity, count.div_ceil(8), "validity")?;
            integers = integers.with_validity(bitmap, 0)?;
        }
        let out = arguments::output(out, count, "out")?;
        rule.partition_integers(&integers, format, partitions, out)?;
        Ok(KPART_OK)
    })
}
