//! Result codes, error messages and the panic guard.

use std::any::Any;
use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use kpart::Error;

/// Success.
pub const KPART_OK: i32 = 0;
/// The key does not decide the partition. The same number as librdkafka's `RD_KAFKA_PARTITION_UA`.
pub const KPART_UNKEYED: i32 = -1;
/// A partition count is below 1.
pub const KPART_ERROR_PARTITION_COUNT: i32 = -2;
/// No scheme or client has this name or number.
pub const KPART_ERROR_UNKNOWN_SCHEME: i32 = -3;
/// No client has this name.
pub const KPART_ERROR_UNKNOWN_CLIENT: i32 = -4;
/// A batch's offsets decrease or lie outside its bytes.
pub const KPART_ERROR_OFFSETS: i32 = -5;
/// A value cannot be encoded as the requested kind of key.
pub const KPART_ERROR_KEY: i32 = -6;
/// Another argument is wrong: a NULL pointer, too small a buffer, a value out of range.
pub const KPART_ERROR_ARGUMENT: i32 = -7;
/// A fault in kpart, caught before it reached the caller.
pub const KPART_ERROR_PANIC: i32 = -8;
/// An option, a key type or a client's configuration is refused.
pub const KPART_ERROR_OPTION: i32 = -9;

const MESSAGE_CAPACITY: usize = 512;

thread_local! {
    // A plain array needs no destructor, so it works while a thread ends and after `dlclose`.
    static LAST_ERROR: Cell<[u8; MESSAGE_CAPACITY]> = const { Cell::new([0; MESSAGE_CAPACITY]) };
}

/// An error code whose message has been stored for `kpart_last_error`.
#[derive(Debug)]
pub(crate) struct Failure(i32);

pub(crate) type Outcome<T> = Result<T, Failure>;

impl Failure {
    #[cold]
    #[inline(never)]
    pub(crate) fn new(code: i32, message: impl Display) -> Self {
        let message = message.to_string().replace('\0', "\\0");
        let mut stored = [0; MESSAGE_CAPACITY];
        let mut len = message.len().min(MESSAGE_CAPACITY - 1);
        while !message.is_char_boundary(len) {
            len -= 1;
        }
        stored[..len].copy_from_slice(&message.as_bytes()[..len]);
        LAST_ERROR.set(stored);
        Self(code)
    }

    pub(crate) fn argument(message: impl Display) -> Self {
        Self::new(KPART_ERROR_ARGUMENT, message)
    }

    #[cold]
    fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let cause = formatted.or(payload.downcast_ref::<&str>().copied());
        let message = format!("internal error in kpart: {}", cause.unwrap_or("a panic"));
        Self::new(KPART_ERROR_PANIC, message)
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        let code = match error {
            Error::InvalidPartitionCount(_) => KPART_ERROR_PARTITION_COUNT,
            Error::UnknownScheme { .. } => KPART_ERROR_UNKNOWN_SCHEME,
            Error::UnknownClient { .. } => KPART_ERROR_UNKNOWN_CLIENT,
            Error::InvalidBatch(_) => KPART_ERROR_OFFSETS,
            Error::InvalidKey(_) => KPART_ERROR_KEY,
            Error::InvalidOption(_) => KPART_ERROR_OPTION,
            _ => KPART_ERROR_ARGUMENT,
        };
        Self::new(code, error)
    }
}

#[inline(always)]
fn catch<T>(body: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| Err(Failure::from_panic(panic)))
}

/// Runs an entry that returns a number. A failure or a panic becomes its error code.
#[inline(always)]
pub(crate) fn guard<T: From<i32>>(body: impl FnOnce() -> Outcome<T>) -> T {
    catch(body).unwrap_or_else(|Failure(code)| code.into())
}

/// Runs an entry that returns a string. No string, a failure or a panic becomes NULL.
pub(crate) fn guard_text(body: impl FnOnce() -> Outcome<Option<&'static CStr>>) -> *const c_char {
    guard_pointer(|| Ok(body()?.map_or(ptr::null(), CStr::as_ptr)))
}

/// The same for a string that an object owns.
pub(crate) fn guard_pointer(body: impl FnOnce() -> Outcome<*const c_char>) -> *const c_char {
    catch(body).unwrap_or(ptr::null())
}

/// What a result code means, in general. Never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn kpart_error_message(result: i32) -> *const c_char {
    guard_text(|| {
        Ok(Some(match result {
            KPART_OK.. => c"no error",
            KPART_UNKEYED => c"the key does not decide the partition",
            KPART_ERROR_PARTITION_COUNT => c"the partition count must be from 1 to 2147483647",
            KPART_ERROR_UNKNOWN_SCHEME => c"unknown scheme",
            KPART_ERROR_UNKNOWN_CLIENT => c"unknown client",
            KPART_ERROR_OFFSETS => c"a batch's offsets decrease or lie outside its bytes",
            KPART_ERROR_KEY => c"the value cannot be encoded as this kind of key",
            KPART_ERROR_ARGUMENT => c"invalid argument",
            KPART_ERROR_PANIC => c"internal error in kpart",
            KPART_ERROR_OPTION => c"an option or a client's configuration is refused",
            _ => c"unknown error",
        }))
    })
}

/// The cause of this thread's last error, or "" before the first. The string lasts until the thread's next
/// error or its end.
#[unsafe(no_mangle)]
pub extern "C" fn kpart_last_error() -> *const c_char {
    // Nothing here can panic.
    LAST_ERROR.with(|message| message.as_ptr().cast_const().cast())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_error() -> String {
        // SAFETY: the message ends in NUL and lasts as long as this thread.
        let message = unsafe { CStr::from_ptr(kpart_last_error()) };
        message.to_str().unwrap().to_owned()
    }

    #[test]
    fn a_panic_becomes_an_error_with_its_cause() {
        assert_eq!(guard::<i32>(|| panic!("fixed")), KPART_ERROR_PANIC);
        assert_eq!(last_error(), "internal error in kpart: fixed");
        let line = line!();
        assert!(guard_text(|| panic!("line {line}")).is_null());
        assert!(last_error().ends_with(&format!("line {line}")));
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        Failure::argument("é".repeat(MESSAGE_CAPACITY));
        assert_eq!(last_error(), "é".repeat(MESSAGE_CAPACITY / 2 - 1));
    }
}
