//! The ordered consumer's state machine, and the resequencer alone.

use crate::arguments::{c_string, lock};
use crate::status::{Failure, KPART_ERROR_OPTION, Outcome};

// The header keeps this order.
mod options;

mod scheduler;

mod records;

mod events;

mod requests;

mod reports;

mod resequencer;

fn refused(error: kpart::order::Error) -> Failure {
    Failure::new(KPART_ERROR_OPTION, error)
}

/// Keeps a key or text alive in `kept`. The empty key still gets an address that C may use.
fn keep(bytes: Option<Vec<u8>>, kept: &mut Vec<Vec<u8>>) -> (*const u8, usize) {
    match bytes {
        None => (std::ptr::null(), 0),
        Some(bytes) if bytes.is_empty() => (c"".as_ptr().cast(), 0),
        Some(bytes) => {
            let view = (bytes.as_ptr(), bytes.len());
            kept.push(bytes);
            view
        }
    }
}

/// A struct's key, which lies in the batch's one buffer of keys.
fn key_in(keys: &[u8], start: usize, len: i32, index: usize) -> Outcome<Option<&[u8]>> {
    if len == -1 {
        return Ok(None);
    }
    let key = usize::try_from(len)
        .ok()
        .and_then(|len| keys.get(start..)?.get(..len));
    key.map(Some).ok_or_else(|| {
        let total = keys.len();
        Failure::argument(format_args!(
            "record {index} has a key of {len} bytes at {start}, outside the {total} bytes of `keys`"
        ))
    })
}

fn unknown_constant(value: i32, family: &str) -> Failure {
    Failure::argument(format_args!("{value} is none of the {family} constants"))
}

/// Fills `out` from the front for as long as `next` has more, and returns how many it wrote.
fn fill<T>(out: &mut [T], next: impl FnMut() -> Option<T>) -> i32 {
    let slots = out.iter_mut().zip(1..=i32::MAX);
    let mut written = 0;
    for ((slot, count), item) in slots.zip(std::iter::from_fn(next)) {
        *slot = item;
        written = count;
    }
    written
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filling_takes_no_more_than_fits() {
        let mut source = 1..;
        assert_eq!(fill(&mut [0; 2], || source.next()), 2);
        assert_eq!(fill(&mut [], || source.next()), 0);
        assert_eq!(source.next(), Some(3));
    }
}
