//! Lets a record keep the timestamp 0, which librdkafka takes to mean the present time.
//!
//! No call of librdkafka's writes it. An interceptor is given the record before it is queued, and
//! the timestamp lies at a known place behind the public fields.

use std::ffi::{c_char, c_int, c_void};
use std::ptr;

use rdkafka::bindings as native;
use rdkafka::config::NativeClientConfig;

use crate::kafka::admin::FINE;

/// The start of librdkafka's private `rd_kafka_msg_t`.
#[repr(C)]
struct PrivateMessage {
    public: native::rd_kafka_message_t,
    links: [*mut c_void; 2],
    flags: c_int,
    timestamp_type: c_int,
    timestamp: i64,
}

/// From now on, a record whose opaque is not null gets the timestamp 0. The opaque must point to
/// a `bool`, which becomes true if that worked.
pub fn allow(config: &NativeClientConfig) {
    let add = native::rd_kafka_conf_interceptor_add_on_new;
    // SAFETY: the configuration is alive, and copies the name.
    unsafe {
        add(
            config.ptr(),
            c"kpart".as_ptr(),
            Some(on_new),
            ptr::null_mut(),
        )
    };
}

unsafe extern "C" fn on_new(
    client: *mut native::rd_kafka_t,
    _: *const native::rd_kafka_conf_t,
    _: *mut c_void,
    _: *mut c_char,
    _: usize,
) -> native::rd_kafka_resp_err_t {
    let add = native::rd_kafka_interceptor_add_on_send;
    // SAFETY: this is where librdkafka takes interceptors.
    unsafe { add(client, c"kpart".as_ptr(), Some(on_send), ptr::null_mut()) }
}

unsafe extern "C" fn on_send(
    _: *mut native::rd_kafka_t,
    message: *mut native::rd_kafka_message_t,
    _: *mut c_void,
) -> native::rd_kafka_resp_err_t {
    // SAFETY: the message is the start of a larger private one, which no other thread has yet. The
    // field is written only if it holds what librdkafka itself reports as the timestamp. This runs
    // within the call that sends the record, so the opaque's `bool` is alive.
    unsafe {
        let has_worked = ptr::replace(&raw mut (*message)._private, ptr::null_mut()).cast::<bool>();
        let reported = || native::rd_kafka_message_timestamp(message, ptr::null_mut());
        let field = &raw mut (*message.cast::<PrivateMessage>()).timestamp;
        if !has_worked.is_null() && *field == reported() {
            *field = 0;
            *has_worked = reported() == 0;
        }
    }
    FINE
}
