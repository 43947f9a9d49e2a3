//! What the producer adapters need of core.

use std::ffi::{CString, c_char};
use std::sync::Mutex;

use kpart::produce::{Router, check_partitioner};

use crate::arguments::{self, c_string, lock};
use crate::status::{KPART_OK, guard};

/// KPART_OK, or KPART_ERROR_OPTION if librdkafka's setting `partitioner=mode` conflicts with the scheme.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_check_partitioner(scheme: i32, mode: *const c_char) -> i32 {
    guard(|| {
        // SAFETY: the header's pointer rules.
        let mode = unsafe { arguments::text(mode, "mode") }?;
        check_partitioner(arguments::rule(scheme)?, &mode)?;
        Ok(KPART_OK)
    })
}

/// Keeps a producer's partition counts. It serves kpart's Go package, and may change in any release.
pub struct kpart_router(Mutex<(Router, CString)>);

impl AsRef<Mutex<(Router, CString)>> for kpart_router {
    fn as_ref(&self) -> &Mutex<(Router, CString)> {
        &self.0
    }
}

/// `options` is JSON.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_router_new(
    scheme: i32,
    options: *const c_char,
    out: *mut *mut kpart_router,
) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe {
        arguments::create(out, || {
            let options = arguments::text(options, "options")?;
            let router = Router::from_json(arguments::rule(scheme)?, &options)?;
            Ok(kpart_router(Mutex::new((router, CString::default()))))
        })
    })
}

/// Makes a call that is given as JSON. `*out` becomes its result, which lasts until the next such call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_router_call(
    router: *const kpart_router,
    call: *const c_char,
    now: i64,
    out: *mut *const c_char,
) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe {
        let out = arguments::output(out, 1, "out")?;
        let (router, result) = &mut *lock(router, "router")?;
        *result = c_string(router.call_json(&arguments::text(call, "call")?, now)?);
        out[0] = result.as_ptr();
        Ok(KPART_OK)
    })
}

/// Notes a keyed send to a topic. Returns 1 if the router then has a step to take, and otherwise 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_router_watch(
    router: *const kpart_router,
    topic: *const u8,
    len: usize,
    now: i64,
) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe {
        let topic = String::from_utf8_lossy(arguments::input(topic, len, "topic")?);
        Ok(i32::from(lock(router, "router")?.0.watch(&topic, now)))
    })
}

/// Frees a router. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_router_free(router: *mut kpart_router) {
    // SAFETY: the header's pointer rules.
    guard::<i32>(|| unsafe { arguments::destroy(router) });
}
