//! Sends a fetched record on, exactly as it is.

use std::ptr;
use std::time::Duration;

use anyhow::{Result, ensure};
use rdkafka::bindings::{
    self as native, rd_kafka_vtype_t as Field, rd_kafka_vu_s__bindgen_ty_1 as Value,
    rd_kafka_vu_s__bindgen_ty_1__bindgen_ty_1 as Bytes,
};
use rdkafka::error::RDKafkaErrorCode as Code;

use super::Writer;
use crate::kafka::Message;

const FULL_QUEUE_WAIT: Duration = Duration::from_millis(1);

impl Writer {
    /// Begins a transaction if none is open.
    pub fn send(&mut self, message: Message, partition: usize) -> Result<()> {
        self.begin()?;
        let timestamp = message.timestamp();
        let mut has_zero_time = false;
        let mut headers = ptr::null_mut();
        // SAFETY: the message is alive. Its headers are ours from here, and stay null if it has none.
        let raw = unsafe {
            native::rd_kafka_message_detach_headers(message.ptr(), &mut headers);
            &*message.ptr()
        };
        let bytes = |ptr, size| Value {
            mem: Bytes { ptr, size },
        };
        let (rkt, i32_, i) = (
            self.topic.as_ptr(),
            partition as i32,
            native::RD_KAFKA_MSG_F_COPY,
        );
        let mark = match timestamp {
            0 => (&raw mut has_zero_time).cast(),
            _ => ptr::null_mut(),
        };
        let fields = [
            (Field::RD_KAFKA_VTYPE_RKT, Value { rkt }),
            (Field::RD_KAFKA_VTYPE_PARTITION, Value { i32_ }),
            (Field::RD_KAFKA_VTYPE_MSGFLAGS, Value { i }),
            (Field::RD_KAFKA_VTYPE_KEY, bytes(raw.key, raw.key_len)),
            (Field::RD_KAFKA_VTYPE_VALUE, bytes(raw.payload, raw.len)),
            (Field::RD_KAFKA_VTYPE_TIMESTAMP, Value { i64_: timestamp }),
            (Field::RD_KAFKA_VTYPE_OPAQUE, Value { ptr: mark }),
            (Field::RD_KAFKA_VTYPE_HEADERS, Value { headers }),
        ]
        .map(|(vtype, u)| native::rd_kafka_vu_t { vtype, u });
        loop {
            // SAFETY: each field has the value of its type. A success copies the bytes and takes the
            // headers, and a failure leaves the headers to us.
            let sent = unsafe {
                let client = self.client.native_ptr();
                self.outcome(native::rd_kafka_produceva(
                    client,
                    fields.as_ptr(),
                    fields.len(),
                ))
            };
            let Err(refusal) = sent else { break };
            if refusal.failure.code == Code::QueueFull {
                std::thread::sleep(FULL_QUEUE_WAIT);
                continue;
            }
            if !headers.is_null() {
                // SAFETY: they are still ours.
                unsafe { native::rd_kafka_headers_destroy(headers) };
            }
            return Err(self.transaction_fault().unwrap_or(refusal).into());
        }
        ensure!(
            timestamp != 0 || has_zero_time,
            "this build of librdkafka cannot write the timestamp 0"
        );
        Ok(())
    }
}
