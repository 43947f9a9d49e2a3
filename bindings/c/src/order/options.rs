//! The options of a scheduler or resequencer.

use std::ffi::{CString, c_char, c_void};
use std::sync::Mutex;

use kpart::order::Options;

use super::{c_string, lock, refused};
use crate::arguments;
use crate::status::{Failure, KPART_ERROR_OPTION, KPART_OK, Outcome, guard, guard_pointer};

/// The options of a scheduler or resequencer, which copies them.
pub struct kpart_options(Mutex<State>);

#[derive(Default)]
struct State {
    options: Options,
    // What the caller's pointers lead to.
    value: CString,
}

impl AsRef<Mutex<State>> for kpart_options {
    fn as_ref(&self) -> &Mutex<State> {
        &self.0
    }
}

pub(super) unsafe fn copy(options: *const kpart_options) -> Outcome<Options> {
    // SAFETY: the header's pointer rules.
    Ok(unsafe { lock(options, "options") }?.options.clone())
}

/// Stores the default options in `*out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_options_new(out: *mut *mut kpart_options) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe { arguments::create(out, || Ok(kpart_options(Mutex::default()))) })
}

/// Sets one option from text, such as "workers" to "16". docs/ordering.md lists them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_options_set(
    options: *mut kpart_options,
    name: *const c_char,
    value: *const c_char,
) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe {
        let name = arguments::text(name, "name")?;
        let value = arguments::text(value, "value")?;
        let options = &mut lock(options, "options")?.options;
        options.set(&name, &value).map_err(refused)?;
        Ok(KPART_OK)
    })
}

/// An option's value as text, which lasts until the next such call on `options`. NULL after an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_options_get(
    options: *mut kpart_options,
    name: *const c_char,
) -> *const c_char {
    // SAFETY: the header's pointer rules.
    guard_pointer(|| unsafe {
        let name = arguments::text(name, "name")?;
        let mut state = lock(options, "options")?;
        let unknown = || Failure::new(KPART_ERROR_OPTION, format_args!("unknown option {name:?}"));
        state.value = c_string(state.options.get(&name).ok_or_else(unknown)?);
        Ok(state.value.as_ptr())
    })
}

/// The sequence number or timestamp in a header's value, by the option "header_format". -1 if it is unreadable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_options_parse_header(
    options: *const kpart_options,
    bytes: *const c_void,
    len: usize,
) -> i64 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe {
        let format = lock(options, "options")?.options.header_format;
        Ok(format.parse(arguments::input(bytes.cast(), len, "bytes")?))
    })
}

/// Frees options. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_options_free(options: *mut kpart_options) {
    // SAFETY: the pointer is NULL or came from `kpart_options_new`.
    guard(|| unsafe { arguments::destroy(options) });
}
