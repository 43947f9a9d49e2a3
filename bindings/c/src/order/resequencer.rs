//! The resequencer alone.

use std::ffi::{CString, c_char, c_void};
use std::sync::Mutex;

use kpart::order::{Arrival, OutputKind, Resequencer};

use super::options::{self, kpart_options};
use super::{c_string, fill, keep, key_in, lock, refused};
use crate::arguments;
use crate::status::{Failure, KPART_OK, Outcome, guard, guard_pointer};

/// The record `id` is next.
pub const KPART_OUTPUT_IN_ORDER: i32 = 0;
/// The record `id` came too late for its place.
pub const KPART_OUTPUT_LATE: i32 = 1;
/// The record `id` repeats a sequence number.
pub const KPART_OUTPUT_DUPLICATE: i32 = 2;
/// The numbers of `key` from `from` up to, but without, `to` were given up.
pub const KPART_OUTPUT_GAP: i32 = 3;
/// Call kpart_resequencer_expect for `key`.
pub const KPART_OUTPUT_LOOKUP: i32 = 4;

/// A record for the resequencer. Fields without a comment are as in kpart_record.
#[repr(C)]
pub struct kpart_arrival {
    /// Any number of the caller's choice.
    pub id: u64,
    /// The source that the record came from: a number below the option "clusters".
    pub source: u32,
    pub key_len: i32,
    pub key_start: usize,
    pub size: usize,
    pub timestamp: i64,
    pub order: i64,
}

/// What the resequencer has decided. Each id comes out once.
#[repr(C)]
pub struct kpart_output {
    /// A KPART_OUTPUT_ constant, which says what the other fields mean.
    pub kind: i32,
    pub id: u64,
    pub from: i64,
    pub to: i64,
    /// It lasts until the next kpart_resequencer_pop.
    pub key: *const u8,
    pub key_len: usize,
}

/// Orders one stream that arrives from several sources, and tracks no offsets. Threads may share one.
pub struct kpart_resequencer(Mutex<State>);

struct State {
    resequencer: Resequencer,
    sources: usize,
    // What the caller's pointers lead to.
    keys: Vec<Vec<u8>>,
    stats: CString,
}

impl AsRef<Mutex<State>> for kpart_resequencer {
    fn as_ref(&self) -> &Mutex<State> {
        &self.0
    }
}

impl State {
    fn known(&self, source: u32) -> Outcome<u32> {
        let sources = self.sources;
        if source as usize >= sources {
            let message = format!("there is no source {source}: the option clusters is {sources}");
            return Err(Failure::argument(message));
        }
        Ok(source)
    }
}

/// Runs an entry under the panic guard and the resequencer's lock.
unsafe fn enter<T: From<i32>>(
    resequencer: *const kpart_resequencer,
    body: impl FnOnce(&mut State) -> Outcome<T>,
) -> T {
    // SAFETY: the header's pointer rules.
    guard(|| body(&mut *unsafe { lock(resequencer, "resequencer") }?))
}

/// Stores a new resequencer in `*out`. The option "order" must be set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_resequencer_new(
    options: *const kpart_options,
    out: *mut *mut kpart_resequencer,
) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe {
        arguments::create(out, || {
            let options = options::copy(options)?;
            Ok(kpart_resequencer(Mutex::new(State {
                sources: options.clusters(),
                resequencer: Resequencer::new(options).map_err(refused)?,
                keys: Vec::new(),
                stats: CString::default(),
            })))
        })
    })
}

/// Frees a resequencer, once no thread uses it. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_resequencer_free(resequencer: *mut kpart_resequencer) {
    // SAFETY: the pointer is NULL or came from `kpart_resequencer_new`.
    guard(|| unsafe { arguments::destroy(resequencer) });
}

/// Reports records as they arrive. A batch with a bad record is refused whole.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_resequencer_push(
    resequencer: *mut kpart_resequencer,
    arrivals: *const kpart_arrival,
    count: usize,
    keys: *const c_void,
    keys_len: usize,
    now: i64,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe {
        enter(resequencer, |state| {
            let arrivals = arguments::input(arrivals, count, "arrivals")?;
            let keys = arguments::input(keys.cast(), keys_len, "keys")?;
            for (index, arrival) in arrivals.iter().enumerate() {
                state.known(arrival.source)?;
                key_in(keys, arrival.key_start, arrival.key_len, index)?;
            }
            for (index, arrival) in arrivals.iter().enumerate() {
                let arrival = Arrival {
                    id: arrival.id,
                    source: arrival.source,
                    key: key_in(keys, arrival.key_start, arrival.key_len, index)?,
                    size: arrival.size,
                    timestamp: arrival.timestamp,
                    order: arrival.order,
                };
                let pushed = state.resequencer.push(&arrival, now);
                pushed.map_err(Failure::argument)?;
            }
            Ok(KPART_OK)
        })
    }
}

/// Writes up to `capacity` outputs, and returns how many. Call again until it returns 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_resequencer_pop(
    resequencer: *mut kpart_resequencer,
    now: i64,
    outputs: *mut kpart_output,
    capacity: usize,
) -> i32 {
    let next = |state: &mut State| {
        let output = state.resequencer.pop(now)?;
        let (key, key_len) = keep(output.key, &mut state.keys);
        Some(kpart_output {
            kind: match output.kind {
                OutputKind::InOrder => KPART_OUTPUT_IN_ORDER,
                OutputKind::Late => KPART_OUTPUT_LATE,
                OutputKind::Duplicate => KPART_OUTPUT_DUPLICATE,
                OutputKind::Gap => KPART_OUTPUT_GAP,
                OutputKind::Lookup => KPART_OUTPUT_LOOKUP,
            },
            id: output.id,
            from: output.from,
            to: output.to,
            key,
            key_len,
        })
    };
    // SAFETY: the header's pointer rules.
    unsafe {
        enter(resequencer, |state| {
            let outputs = arguments::output(outputs, capacity, "outputs")?;
            // The keys that were handed out stay valid until here.
            state.keys.clear();
            Ok(fill(outputs, || next(state)))
        })
    }
}

/// The answer to KPART_OUTPUT_LOOKUP: the key's next sequence number, or -1 if it is unknown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_resequencer_expect(
    resequencer: *mut kpart_resequencer,
    key: *const c_void,
    len: usize,
    next: i64,
    now: i64,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe {
        enter(resequencer, |state| {
            let key = arguments::input(key.cast(), len, "key")?;
            state.resequencer.expect(key, next, now);
            Ok(KPART_OK)
        })
    }
}

/// A source is connected, not paused, and has nothing more to read. Repeat it while that holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_resequencer_idle(
    resequencer: *mut kpart_resequencer,
    source: u32,
    now: i64,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe {
        enter(resequencer, |state| {
            state.resequencer.idle(state.known(source)?, now);
            Ok(KPART_OK)
        })
    }
}

/// A source is unreachable (1), or back (0).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_resequencer_set_down(
    resequencer: *mut kpart_resequencer,
    source: u32,
    down: u8,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe {
        enter(resequencer, |state| {
            state.resequencer.set_down(state.known(source)?, down != 0);
            Ok(KPART_OK)
        })
    }
}

/// 1 if a source runs ahead, else 0. Memory is bounded only if the caller then stops reading it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_resequencer_should_pause(
    resequencer: *const kpart_resequencer,
    source: u32,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe {
        enter(resequencer, |state| {
            Ok(state.resequencer.should_pause(state.known(source)?).into())
        })
    }
}

/// When to call kpart_resequencer_idle and kpart_resequencer_pop again, or -1 if nothing waits on time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_resequencer_deadline(resequencer: *const kpart_resequencer) -> i64 {
    // SAFETY: the header's pointer rules.
    unsafe {
        enter(resequencer, |state| {
            Ok(state.resequencer.deadline().map_or(-1, |time| time.max(0)))
        })
    }
}

/// Gives up waiting for all that is held, which kpart_resequencer_pop then hands out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_resequencer_flush(resequencer: *mut kpart_resequencer) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe {
        enter(resequencer, |state| {
            state.resequencer.flush();
            Ok(KPART_OK)
        })
    }
}

/// Statistics as JSON, which lasts until the next such call on `resequencer`. NULL after an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_resequencer_stats(
    resequencer: *mut kpart_resequencer,
) -> *const c_char {
    guard_pointer(|| {
        // SAFETY: the header's pointer rules.
        let mut state = unsafe { lock(resequencer, "resequencer") }?;
        state.stats = c_string(state.resequencer.stats().to_json());
        Ok(state.stats.as_ptr())
    })
}
