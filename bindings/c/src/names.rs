//! Schemes and clients, by name.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};
use std::sync::{Mutex, PoisonError};

use kpart::{Client, Rule, Scheme};

use crate::arguments;
use crate::status::{guard, guard_text};

/// A C copy of one of kpart's own strings, made once and kept for good. Never pass it a caller's text.
pub(crate) fn intern(text: &str) -> &'static CStr {
    static COPIES: Mutex<BTreeMap<String, &'static CStr>> = Mutex::new(BTreeMap::new());
    let mut copies = COPIES.lock().unwrap_or_else(PoisonError::into_inner);
    copies.entry(text.to_owned()).or_insert_with(|| {
        let copy = CString::new(text).expect("kpart's own strings have no NUL");
        Box::leak(copy.into_boxed_c_str())
    })
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn kpart_version() -> *const c_char {
    guard_text(|| Ok(Some(intern(env!("CARGO_PKG_VERSION")))))
}

/// The number of the scheme with this name or, failing that, of the client or librdkafka mode. A client's
/// number also carries what it does with null and empty keys. Numbers stay the same in every release.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheme_from_name(name: *const c_char) -> i32 {
    guard(|| {
        // SAFETY: the header's pointer rules.
        let name = unsafe { arguments::text(name, "name") }?;
        Ok(Rule::from_name(&name)?.id())
    })
}

/// The same for clients and librdkafka modes alone. Here "murmur2" and "fnv1a" are librdkafka's modes, which
/// hash a null key as empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheme_from_client(name: *const c_char) -> i32 {
    guard(|| {
        // SAFETY: the header's pointer rules.
        let name = unsafe { arguments::text(name, "name") }?;
        Ok(Rule::from_client(&name)?.id())
    })
}

/// The name of a number's scheme: "crc32" for the client "librdkafka". NULL for an unknown number, and for a
/// client that ignores the key.
#[unsafe(no_mangle)]
pub extern "C" fn kpart_scheme_name(scheme: i32) -> *const c_char {
    guard_text(|| {
        let scheme = arguments::rule(scheme)?.scheme();
        Ok(scheme.map(|scheme| intern(scheme.name())))
    })
}

/// The schemes' names, the most widely used first. NULL past the last.
#[unsafe(no_mangle)]
pub extern "C" fn kpart_list_schemes(index: usize) -> *const c_char {
    guard_text(|| Ok(Scheme::ALL.get(index).map(|scheme| intern(scheme.name()))))
}

/// The names of the clients, tools and librdkafka modes. NULL past the last.
#[unsafe(no_mangle)]
pub extern "C" fn kpart_list_clients(index: usize) -> *const c_char {
    guard_text(|| Ok(Client::ALL.get(index).map(|client| intern(client.name))))
}

/// How to make a client place keys as Java does, in one line. "" if it already does; NULL if it is unknown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_client_fix(name: *const c_char) -> *const c_char {
    guard_text(|| {
        // SAFETY: the header's pointer rules.
        let client = Client::from_name(&unsafe { arguments::text(name, "name") }?)?;
        Ok(Some(intern(&client.fix.advice().unwrap_or_default())))
    })
}
