//! Options, and the checks of a client's configuration.

use std::ffi::{CString, c_char, c_void};
use std::sync::Mutex;

use kpart::order::{self, Options, Role};

use super::{c_string, lock, refused, unknown_constant};
use crate::arguments;
use crate::status::{Failure, KPART_ERROR_OPTION, KPART_OK, Outcome, guard, guard_pointer};

/// The client whose group decides the assignment.
pub const KPART_ROLE_HOME: i32 = 0;
/// The client of another cluster.
pub const KPART_ROLE_FOLLOWER: i32 = 1;
/// The client that reads parked keys again.
pub const KPART_ROLE_REREADER: i32 = 2;

/// One property of a librdkafka configuration.
#[repr(C)]
pub struct kpart_setting {
    pub name: *const c_char,
    pub value: *const c_char,
}

/// The options of a scheduler or resequencer, which copies them.
pub struct kpart_options(Mutex<State>);

#[derive(Default)]
struct State {
    options: Options,
    // What the caller's pointers lead to.
    value: CString,
    setting_texts: Vec<[CString; 2]>,
    settings: Vec<kpart_setting>,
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

/// Refuses a configuration that would break the guarantee, or returns how many settings to lay over it for a
/// KPART_ROLE_. `*out` points at them until the next such call on `options`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_options_librdkafka_settings(
    options: *mut kpart_options,
    role: i32,
    config: *const kpart_setting,
    count: usize,
    out: *mut *const kpart_setting,
) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe {
        let role = match role {
            KPART_ROLE_HOME => Role::Home,
            KPART_ROLE_FOLLOWER => Role::Follower,
            KPART_ROLE_REREADER => Role::Rereader,
            _ => return Err(unknown_constant(role, "KPART_ROLE_")),
        };
        let mut texts = Vec::new();
        for setting in arguments::input(config, count, "config")? {
            let name = arguments::text(setting.name, "config[].name")?;
            texts.push((name, arguments::text(setting.value, "config[].value")?));
        }
        let config: Vec<_> = texts.iter().map(|(n, v)| (&**n, &**v)).collect();
        let out = arguments::output(out, 1, "out")?;

        let state = &mut *lock(options, "options")?;
        state.setting_texts = order::librdkafka_settings(&state.options, role, &config)
            .map_err(refused)?
            .into_iter()
            .map(|(name, value)| [name, value].map(c_string))
            .collect();
        let view = |[name, value]: &[CString; 2]| kpart_setting {
            name: name.as_ptr(),
            value: value.as_ptr(),
        };
        state.settings = state.setting_texts.iter().map(view).collect();
        out[0] = state.settings.as_ptr();
        Ok(state.settings.len() as i32)
    })
}

/// Frees options. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_options_free(options: *mut kpart_options) {
    // SAFETY: the pointer is NULL or came from `kpart_options_new`.
    guard(|| unsafe { arguments::destroy(options) });
}

/// Refuses a topic whose partition counts differ between clusters. The home cluster's comes first, and a
/// negative count is unknown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_check_partition_counts(
    topic: *const c_char,
    counts: *const i32,
    clusters: usize,
) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe {
        let counts = arguments::input(counts, clusters, "counts")?;
        order::check_partition_counts(&arguments::text(topic, "topic")?, counts)
            .map_err(refused)?;
        Ok(KPART_OK)
    })
}
