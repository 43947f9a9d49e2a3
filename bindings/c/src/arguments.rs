//! Turns C arguments into Rust values, refusing whatever can be seen to be wrong.
//!
//! The `unsafe` functions here share one condition, the header's: a pointer is NULL or valid for its
//! length while the call lasts, and an output overlaps nothing else.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_void};
use std::slice;
use std::sync::{Mutex, MutexGuard};

use kpart::key::KeyFormat;
use kpart::{PartitionCount, Rule};

use crate::status::{Failure, KPART_ERROR_PANIC, KPART_ERROR_UNKNOWN_SCHEME, KPART_OK, Outcome};

/// In place of a schema's id, for a key without Schema Registry's framing.
pub const KPART_NO_SCHEMA_ID: i64 = -1;

#[inline]
fn check_array<T>(pointer: *const T, len: usize, name: &'static str) -> Outcome<()> {
    if pointer.is_null() {
        Err(bad_pointer(name, "is NULL"))
    } else if !pointer.is_aligned() {
        Err(bad_pointer(name, "is not aligned for its type"))
    } else if len > isize::MAX as usize / size_of::<T>() {
        Err(bad_pointer(name, "has a length that no memory could hold"))
    } else {
        Ok(())
    }
}

#[cold]
fn bad_pointer(name: &str, problem: &str) -> Failure {
    Failure::argument(format_args!("`{name}` {problem}"))
}

/// An array, which may be NULL if it is empty.
#[inline]
pub(crate) unsafe fn input<'a, T>(
    pointer: *const T,
    len: usize,
    name: &'static str,
) -> Outcome<&'a [T]> {
    if len == 0 {
        return Ok(&[]);
    }
    check_array(pointer, len, name)?;
    // SAFETY: the pointer is aligned and not NULL; the caller vouches for the rest.
    Ok(unsafe { slice::from_raw_parts(pointer, len) })
}

/// An array to fill, which may be NULL if it is empty.
#[inline]
pub(crate) unsafe fn output<'a, T>(
    pointer: *mut T,
    len: usize,
    name: &'static str,
) -> Outcome<&'a mut [T]> {
    if len == 0 {
        return Ok(&mut []);
    }
    check_array(pointer, len, name)?;
    // SAFETY: as in `input`.
    Ok(unsafe { slice::from_raw_parts_mut(pointer, len) })
}

/// A key, where NULL is the null key.
#[inline(always)]
pub(crate) unsafe fn key<'a>(key: *const c_void, len: usize) -> Outcome<Option<&'a [u8]>> {
    if key.is_null() && len == 0 {
        return Ok(None);
    }
    check_array(key.cast::<u8>(), len, "key")?;
    // SAFETY: as in `input`.
    Ok(Some(unsafe { slice::from_raw_parts(key.cast(), len) }))
}

/// A string that ends in NUL.
pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &'static str) -> Outcome<Cow<'a, str>> {
    check_array(pointer, 1, name)?;
    // SAFETY: the pointer is not NULL, and the caller vouches for the NUL.
    Ok(unsafe { CStr::from_ptr(pointer) }.to_string_lossy())
}

/// A string that ends in NUL, or NULL.
pub(crate) unsafe fn optional_text<'a>(pointer: *const c_char) -> Option<Cow<'a, str>> {
    // SAFETY: the pointer is not NULL, and the caller vouches for the NUL.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy())
}

/// One value, such as an object made by `create`.
#[inline]
pub(crate) unsafe fn shared<'a, T>(pointer: *const T, name: &'static str) -> Outcome<&'a T> {
    check_array(pointer, 1, name)?;
    // SAFETY: as in `input`.
    Ok(unsafe { &*pointer })
}

/// Hands a new object to the caller. `*out` is NULL after a failure.
pub(crate) unsafe fn create<T>(
    out: *mut *mut T,
    make: impl FnOnce() -> Outcome<T>,
) -> Outcome<i32> {
    check_array(out, 1, "out")?;
    // SAFETY: as in `input`.
    unsafe {
        out.write(std::ptr::null_mut());
        out.write(Box::into_raw(Box::new(make()?)));
    }
    Ok(KPART_OK)
}

/// Drops an object made by `create`, which the caller must not use again.
pub(crate) unsafe fn destroy<T>(object: *mut T) -> Outcome<i32> {
    if !object.is_null() {
        // SAFETY: the pointer came from `Box::into_raw` in `create`.
        drop(unsafe { Box::from_raw(object) });
    }
    Ok(KPART_OK)
}

/// Locks an object made by `create`. A panic may have left it half changed, and a scheduler in
/// that state could commit past unfinished records, so it then refuses every call.
pub(crate) unsafe fn lock<'a, Object: AsRef<Mutex<State>> + 'a, State>(
    object: *const Object,
    name: &'static str,
) -> Outcome<MutexGuard<'a, State>> {
    // SAFETY: the header's pointer rules.
    let mutex = unsafe { shared(object, name) }?.as_ref();
    mutex.lock().map_err(|_| {
        let message = format!("`{name}` is unusable after an earlier internal error: free it");
        Failure::new(KPART_ERROR_PANIC, message)
    })
}

pub(crate) fn c_string(text: impl Into<Vec<u8>>) -> CString {
    CString::new(text).unwrap_or_else(|error| {
        let escaped = String::from_utf8_lossy(&error.into_vec()).replace('\0', "\\0");
        CString::new(escaped).expect("every NUL was replaced")
    })
}

/// A key type's name or NULL, and a schema's id or `KPART_NO_SCHEMA_ID`.
pub(crate) unsafe fn key_format(key_type: *const c_char, schema_id: i64) -> Outcome<KeyFormat> {
    // SAFETY: the caller vouches for the NUL.
    let key_type = unsafe { optional_text(key_type) };
    let schema_id = (schema_id != KPART_NO_SCHEMA_ID).then_some(schema_id);
    Ok(KeyFormat::new(key_type.as_deref(), schema_id)?)
}

#[inline]
pub(crate) fn rule(scheme: i32) -> Outcome<Rule> {
    Rule::from_id(scheme).ok_or_else(|| {
        let message = format!("{scheme} is not a scheme: get one from kpart_scheme_from_name");
        Failure::new(KPART_ERROR_UNKNOWN_SCHEME, message)
    })
}

#[inline(always)]
pub(crate) fn partition_count(partitions: i32) -> Outcome<PartitionCount> {
    Ok(PartitionCount::new(partitions.into())?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::status::guard;

    #[test]
    fn an_object_refuses_calls_after_a_panic() {
        let object = Box::new(Mutex::new(7));
        // SAFETY: the pointer comes from a reference.
        let state = || unsafe { lock::<_, i32>(&raw const object, "object") };
        assert_eq!(guard(|| Ok(*state()?)), 7);
        guard::<i32>(|| state().map(|_held| panic!("in the middle of a change")));
        assert_eq!(guard(|| Ok(*state()?)), KPART_ERROR_PANIC);
    }
}
