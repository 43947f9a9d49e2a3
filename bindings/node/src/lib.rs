//! The addon under kpart's Node package. Only `lib/` calls it, and `lib/native.ts` has its types.
//!
//! Every export has `catch_unwind`, because a panic that reaches Node aborts the process.

pub mod catalog;
pub mod encoders;
mod error;
pub mod placement;
pub mod router;
pub mod scheduler;
mod value;
