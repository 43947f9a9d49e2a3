//! The id behind a key's bytes. *Twins* are keys that spell one id differently.

mod chance;
mod form;
mod frames;
mod readings;
mod twins;

pub(super) use form::{Form, Frame};
pub(super) use frames::{Frames, unframed};
pub(super) use readings::{Id, canonical_json, is_unlikely, readings, sample_rank};
pub(super) use twins::{KeyRef, Twins, find_twins};
