//! Sends librdkafka's admin requests. rdkafka wraps few of them, and those only for async code.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use anyhow::{Error, Result};
use rdkafka::bindings as native;
use rdkafka::consumer::Consumer;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::Cluster;

pub const FINE: native::rd_kafka_resp_err_t =
    native::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR;
const WAIT_MS: i32 = 5000;

/// What each of librdkafka's admin calls takes.
pub struct Request {
    pub client: *mut native::rd_kafka_t,
    pub options: *mut native::rd_kafka_AdminOptions_t,
    pub queue: *mut native::rd_kafka_queue_t,
}

impl Cluster {
    /// Sends one request, and reads its answer if that comes in time and is no error.
    pub(super) fn ask<T>(
        &self,
        send: impl FnOnce(&Request),
        read: impl FnOnce(*mut native::rd_kafka_event_t) -> Result<T>,
    ) -> Result<T> {
        let client = self.consumer.client().native_ptr();
        let any = native::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_ANY;
        // SAFETY: the client is alive. The options, the queue and the event are released once, after
        // their last use, and librdkafka drops an answer that comes later.
        unsafe {
            let request = Request {
                client,
                options: native::rd_kafka_AdminOptions_new(client, any),
                queue: native::rd_kafka_queue_new(client),
            };
            let options = request.options;
            native::rd_kafka_AdminOptions_set_request_timeout(options, WAIT_MS, ptr::null_mut(), 0);
            send(&request);
            let event = native::rd_kafka_queue_poll(request.queue, 2 * WAIT_MS);
            let answer = match event.is_null() {
                true => Err(self.refusal(Code::OperationTimedOut, "")),
                false => self
                    .unless_refused(
                        native::rd_kafka_event_error(event),
                        native::rd_kafka_event_error_string(event),
                    )
                    .and_then(|()| read(event)),
            };
            native::rd_kafka_event_destroy(event);
            native::rd_kafka_queue_destroy(request.queue);
            native::rd_kafka_AdminOptions_destroy(options);
            answer
        }
    }

    /// # Safety
    ///
    /// `reason` must be null or a C string.
    pub(super) unsafe fn unless_refused(
        &self,
        code: native::rd_kafka_resp_err_t,
        reason: *const c_char,
    ) -> Result<()> {
        match code {
            FINE => Ok(()),
            // SAFETY: the caller's promise.
            _ => Err(self.refusal(code.into(), &unsafe { text(reason) }.unwrap_or_default())),
        }
    }

    /// # Safety
    ///
    /// `error` must be null or alive.
    pub(super) unsafe fn unless_error(&self, error: *const native::rd_kafka_error_t) -> Result<()> {
        if error.is_null() {
            return Ok(());
        }
        // SAFETY: the caller's promise, and the error owns its string.
        unsafe {
            let code = native::rd_kafka_error_code(error);
            self.unless_refused(code, native::rd_kafka_error_string(error))
        }
    }

    pub(super) fn refusal(&self, code: Code, reason: &str) -> Error {
        self.settings.failure(code, reason).into()
    }
}

/// # Safety
///
/// `pointer` must be null or a C string.
pub unsafe fn text(pointer: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise.
    let string = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) });
    string.map(|it| it.to_string_lossy().into_owned())
}

/// # Safety
///
/// `list` must return null, or as many items as it has counted, which live for `'a`.
pub unsafe fn listed<'a, T>(list: impl FnOnce(*mut usize) -> *mut *const T) -> &'a [*const T] {
    let mut count = 0;
    let items = list(&mut count);
    if items.is_null() {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(items, count) }
}

/// The answer for the one topic or group that was asked about.
///
/// # Safety
///
/// As for [`listed`].
pub unsafe fn only<T>(list: impl FnOnce(*mut usize) -> *mut *const T) -> Result<*const T> {
    // SAFETY: the caller's promise.
    let first = unsafe { listed(list) }.first().copied();
    first.ok_or_else(|| Error::msg("the brokers gave an empty answer"))
}

/// # Safety
///
/// `start` must be null, or point to `length` bytes that live for `'a`.
pub unsafe fn bytes<'a>(start: *const c_void, length: usize) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start.cast(), length) })
}
