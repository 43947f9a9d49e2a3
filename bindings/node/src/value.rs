//! Reads JavaScript values without coercing them.
//!
//! napi's own conversions wrap 2**32+5 round to 5, and trying a string before a Buffer builds an
//! error object, which costs more than the hash. So this module calls Node-API itself.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::{ptr, slice};

use kpart::PartitionCount;
use napi::ValueType;
use napi::bindgen_prelude::FromNapiValue;
use napi::sys::{self, Status::napi_ok, TypedarrayType};

use crate::error::{Error, Result, thrown};

/// A string of up to about this many bytes is read onto the stack.
const STACK_BYTES: usize = 256;
const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// An argument of any type. Its handles are valid for the call that received it.
#[derive(Clone, Copy)]
pub struct Value<'call> {
    env: sys::napi_env,
    raw: sys::napi_value,
    call: PhantomData<&'call ()>,
}

impl FromNapiValue for Value<'_> {
    unsafe fn from_napi_value(env: sys::napi_env, raw: sys::napi_value) -> napi::Result<Self> {
        let call = PhantomData;
        Ok(Self { env, raw, call })
    }
}

/// The element types of the typed arrays that kpart reads.
pub trait Element {
    const ARRAY_TYPE: sys::napi_typedarray_type;
}

impl Element for u8 {
    const ARRAY_TYPE: sys::napi_typedarray_type = TypedarrayType::uint8_array;
}

impl Element for i32 {
    const ARRAY_TYPE: sys::napi_typedarray_type = TypedarrayType::int32_array;
}

impl Element for i64 {
    const ARRAY_TYPE: sys::napi_typedarray_type = TypedarrayType::bigint64_array;
}

impl<'call> Value<'call> {
    /// Lends `read` the bytes of a key, or `None` for null and undefined.
    #[inline]
    pub fn with_key<T>(self, read: impl FnOnce(Option<&[u8]>) -> T) -> Result<T> {
        if let Some(bytes) = self.typed_array() {
            return Ok(read(Some(bytes)));
        }
        let mut stack = [MaybeUninit::uninit(); STACK_BYTES];
        match self.copy_utf8(&mut stack) {
            // The copy stops before a character that does not fit, and ends with a NUL.
            Some(text) if text.len() + 5 <= STACK_BYTES => Ok(read(Some(text))),
            Some(_) => Ok(read(self.string().as_deref().map(str::as_bytes))),
            None if self.is_nullish() => Ok(read(None)),
            None => Err(self.not_a_key()),
        }
    }

    /// The same, where a null key has no meaning.
    pub fn with_bytes<T>(self, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        self.with_key(|key| key.map(read))?
            .ok_or_else(|| self.not_a_key())
    }

    #[inline]
    pub fn partition_count(self) -> Result<PartitionCount> {
        match self.safe_integer() {
            Some(count) => PartitionCount::new(count),
            None => Err(kpart::Error::InvalidPartitionCount(self.describe())),
        }
        .map_err(thrown)
    }

    /// A number that is whole and exact, or a BigInt that fits.
    pub fn integer(self) -> Option<i64> {
        let (mut integer, mut lossless) = (0, false);
        // SAFETY: the handles are live, and a value of another type only fails the call.
        let status = unsafe {
            sys::napi_get_value_bigint_int64(self.env, self.raw, &mut integer, &mut lossless)
        };
        (status == napi_ok && lossless)
            .then_some(integer)
            .or_else(|| self.safe_integer())
    }

    pub fn string(self) -> Option<String> {
        // For its error message napi would serialise any other value, however large.
        if self.value_type() != ValueType::String {
            return None;
        }
        // SAFETY: the handles are live.
        unsafe { String::from_napi_value(self.env, self.raw) }.ok()
    }

    /// The array's own memory. Run no JavaScript while holding it, as that could detach the array.
    #[inline]
    pub fn typed_array<T: Element>(self) -> Option<&'call [T]> {
        let (mut kind, mut length, mut data) = (0, 0, ptr::null_mut());
        // SAFETY: the handles are live, and Node-API skips the outputs that are null.
        let status = unsafe {
            let (buffer, offset) = (ptr::null_mut(), ptr::null_mut());
            sys::napi_get_typedarray_info(
                self.env,
                self.raw,
                &mut kind,
                &mut length,
                &mut data,
                buffer,
                offset,
            )
        };
        if status != napi_ok || kind != T::ARRAY_TYPE {
            return None;
        }
        if length == 0 {
            return Some(&[]); // `data` may be null.
        }
        // SAFETY: the array holds `length` aligned elements of T, and the handle keeps it alive.
        Some(unsafe { slice::from_raw_parts(data.cast(), length) })
    }

    /// A short description for an error message. It runs none of the value's own code.
    #[cold]
    pub fn describe(self) -> String {
        match (self.number(), self.value_type()) {
            (Some(number), _) if number.abs() >= 1e21 => format!("{number:e}"),
            (Some(number), _) => number.to_string(),
            (_, ValueType::Null) => "null".into(),
            (_, ValueType::Undefined) => "undefined".into(),
            (_, ValueType::Object) => "an object".into(),
            (_, other) => format!("a {}", other.to_string().to_lowercase()),
        }
    }

    pub fn is_numeric(self) -> bool {
        matches!(self.value_type(), ValueType::Number | ValueType::BigInt)
    }

    pub fn is_nullish(self) -> bool {
        matches!(self.value_type(), ValueType::Null | ValueType::Undefined)
    }

    #[inline]
    pub fn safe_integer(self) -> Option<i64> {
        let number = self.number()?;
        let whole = number as i64;
        (whole as f64 == number && number.abs() <= MAX_SAFE_INTEGER).then_some(whole)
    }

    #[inline]
    fn number(self) -> Option<f64> {
        let mut number = 0.0;
        // SAFETY: the handles are live, and a value of another type only fails the call.
        let status = unsafe { sys::napi_get_value_double(self.env, self.raw, &mut number) };
        (status == napi_ok).then_some(number)
    }

    #[inline]
    fn copy_utf8(self, target: &mut [MaybeUninit<u8>]) -> Option<&[u8]> {
        let (start, mut written) = (target.as_mut_ptr(), 0);
        // SAFETY: Node-API writes at most `target.len()` bytes, and says how many are text.
        unsafe {
            let (env, raw, room) = (self.env, self.raw, target.len());
            let status =
                sys::napi_get_value_string_utf8(env, raw, start.cast(), room, &mut written);
            (status == napi_ok).then(|| slice::from_raw_parts(start.cast(), written))
        }
    }

    fn value_type(self) -> ValueType {
        let mut kind = -1;
        // SAFETY: the handles are live.
        unsafe { sys::napi_typeof(self.env, self.raw, &mut kind) };
        kind.into()
    }

    #[cold]
    fn not_a_key(self) -> Error {
        let advice = match self.is_numeric() {
            true => {
                "; a number has many encodings, so choose one: String(id), a keyType, or a key \
                 encoder such as intKey(id) or longKey(id)"
            }
            false => "",
        };
        thrown(kpart::Error::InvalidKey(format!(
            "a key must be a string, a Buffer or a Uint8Array, not {}{advice}",
            self.describe()
        )))
    }
}
