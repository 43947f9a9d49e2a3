//! The C API. cbindgen turns these declarations and their comments into include/kpart.h.
//!
//! Every entry runs inside one of the guards in [`status`], so no panic reaches the caller.
#![allow(
    clippy::missing_safety_doc,
    reason = "cbindgen.toml states the pointer rules once, at the top of the header"
)]
#![expect(non_camel_case_types, reason = "types are named as C sees them")]

mod arguments;

// The header keeps this order.
mod status;

mod names;

mod placement;

mod batch;

mod encoders;

mod order;

mod router;
