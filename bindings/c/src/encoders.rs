//! Key encoders: a value's bytes as Java's serializers write them.

use std::ffi::{c_char, c_void};

use kpart::key;

use crate::arguments;
use crate::status::{Failure, Outcome, guard};

unsafe fn deliver(key: &[u8], out: *mut u8, capacity: usize) -> Outcome<i32> {
    let needed = key.len();
    if needed > capacity {
        let message = format!("the key takes {needed} bytes, but `out` holds {capacity}");
        return Err(Failure::argument(message));
    }
    let len = i32::try_from(needed).map_err(|_| Failure::argument("a key must be under 2 GiB"))?;
    // SAFETY: the header's pointer rules, and `needed` is within the capacity.
    unsafe { arguments::output(out, needed, "out") }?.copy_from_slice(key);
    Ok(len)
}

/// Writes a key as Java's ShortSerializer does, and returns its length, 2. A value that does not fit is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_key_int16(value: i64, out: *mut u8, capacity: usize) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe { deliver(&key::short(value)?, out, capacity) })
}

/// The same as IntegerSerializer: 4 bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_key_int32(value: i64, out: *mut u8, capacity: usize) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe { deliver(&key::int(value)?, out, capacity) })
}

/// The same as LongSerializer: 8 bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_key_int64(value: i64, out: *mut u8, capacity: usize) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe { deliver(&key::long(value), out, capacity) })
}

/// The same as UUIDSerializer: 36 lower-case characters and no NUL, however `text` spells the UUID.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_key_uuid(
    text: *const c_char,
    len: usize,
    out: *mut u8,
    capacity: usize,
) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe {
        let text = String::from_utf8_lossy(arguments::input(text.cast(), len, "text")?);
        deliver(&key::uuid(&text)?, out, capacity)
    })
}

/// The same as Schema Registry's serializers: a zero, the schema's id, then the payload, in `5 + len` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_key_schema_registry(
    schema_id: i64,
    payload: *const c_void,
    len: usize,
    out: *mut u8,
    capacity: usize,
) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe {
        let payload = arguments::input(payload.cast(), len, "payload")?;
        deliver(&key::schema_registry(schema_id, payload)?, out, capacity)
    })
}

/// Writes the key that a producer makes of a value, as `kpart partition --key-type --schema-id` does, and
/// returns its length, which is at most `len + 13`. `key_type` is "text", "hex", "base64", "int16", "int32",
/// "int64" or "uuid", and NULL means "text". `schema_id` may be KPART_NO_SCHEMA_ID.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_key_encode(
    key_type: *const c_char,
    schema_id: i64,
    value: *const c_void,
    len: usize,
    out: *mut u8,
    capacity: usize,
) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe {
        let format = arguments::key_format(key_type, schema_id)?;
        let value = arguments::input(value.cast(), len, "value")?;
        deliver(&format.encode(value)?, out, capacity)
    })
}
