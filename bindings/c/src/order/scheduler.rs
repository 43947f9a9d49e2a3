//! Creating and freeing a scheduler, and the clients that it needs.

use std::collections::BTreeMap;
use std::ffi::{CString, c_char};
use std::sync::Mutex;

use kpart::order::{Client, Config, Role, Scheduler};

use super::options::{self, kpart_options};
use super::requests::Kept;
use super::{fill, lock, refused, unknown_constant};
use crate::arguments;
use crate::status::{Failure, Outcome, guard};

/// Not a Kafka client. It stands for the application, and gets notices and the end of the run.
pub const KPART_ROLE_APP: i32 = 0;
/// Fetches and commits offsets. In the home cluster it is the group's member. It reads no records.
pub const KPART_ROLE_GROUP: i32 = 1;
/// Reads the partitions that it is told to, and is in no group.
pub const KPART_ROLE_READER: i32 = 2;
/// A reader for the records of parked keys.
pub const KPART_ROLE_REREADER: i32 = 3;
/// Asks about topics and the ends of logs. Its requests run side by side.
pub const KPART_ROLE_PROBE: i32 = 4;

const ROLES: [(i32, Role); 5] = [
    (KPART_ROLE_APP, Role::App),
    (KPART_ROLE_GROUP, Role::Group),
    (KPART_ROLE_READER, Role::Reader),
    (KPART_ROLE_REREADER, Role::Rereader),
    (KPART_ROLE_PROBE, Role::Probe),
];

/// One of a driver's clients.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kpart_client {
    /// A KPART_ROLE_ constant.
    pub role: i32,
    /// The home cluster is 0.
    pub cluster: u32,
}

impl kpart_client {
    pub(super) fn read(self) -> Outcome<Client> {
        let found = ROLES.iter().find(|(number, _)| *number == self.role);
        let &(_, role) = found.ok_or_else(|| unknown_constant(self.role, "KPART_ROLE_"))?;
        let cluster = self.cluster;
        Ok(Client { role, cluster })
    }
}

/// One property of a cluster's librdkafka configuration.
#[repr(C)]
pub struct kpart_setting {
    pub cluster: u32,
    pub name: *const c_char,
    pub value: *const c_char,
}

/// The state machine of an ordered consumer. docs/scheduler.md says when to make each call. `now` is Unix
/// time in milliseconds, and an unknown offset or value is -1. Threads may share one.
pub struct kpart_scheduler(Mutex<State>);

pub(super) struct State {
    pub(super) scheduler: Scheduler,
    // What the caller's pointers lead to.
    pub(super) requests: BTreeMap<Client, Kept>,
    pub(super) report: CString,
}

impl AsRef<Mutex<State>> for kpart_scheduler {
    fn as_ref(&self) -> &Mutex<State> {
        &self.0
    }
}

/// Runs an entry under the panic guard and the scheduler's lock.
#[inline]
pub(super) unsafe fn enter(
    scheduler: *const kpart_scheduler,
    body: impl FnOnce(&mut Scheduler) -> Outcome<i32>,
) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| body(&mut unsafe { lock(scheduler, "scheduler") }?.scheduler))
}

/// Stores a new scheduler in `*out`. `settings` has the configuration of each of the option "clusters".
/// Options and settings that would break the guarantee are refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_new(
    options: *const kpart_options,
    topics: *const *const c_char,
    topic_count: usize,
    settings: *const kpart_setting,
    setting_count: usize,
    out: *mut *mut kpart_scheduler,
) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe {
        arguments::create(out, || {
            let options = options::copy(options)?;
            let text = |pointer, name| arguments::text(pointer, name).map(String::from);
            let topics = arguments::input(topics, topic_count, "topics")?.iter();
            let topics: Outcome<Vec<_>> = topics.map(|&topic| text(topic, "topics[]")).collect();
            let mut configs = vec![Config::new(); options.clusters()];
            for setting in arguments::input(settings, setting_count, "settings")? {
                let config = configs.get_mut(setting.cluster as usize);
                let config = config
                    .ok_or_else(|| Failure::argument("a setting's cluster does not exist"))?;
                config.push((
                    text(setting.name, "settings[].name")?,
                    text(setting.value, "settings[].value")?,
                ));
            }
            Ok(kpart_scheduler(Mutex::new(State {
                scheduler: Scheduler::new(options, &topics?, configs).map_err(refused)?,
                requests: BTreeMap::new(),
                report: CString::default(),
            })))
        })
    })
}

/// Frees a scheduler, once no thread uses it. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_free(scheduler: *mut kpart_scheduler) {
    // SAFETY: the pointer is NULL or came from `kpart_scheduler_new`.
    guard(|| unsafe { arguments::destroy(scheduler) });
}

/// Writes up to `capacity` of the Kafka clients to run a loop for, and returns how many. There are at most
/// three for each cluster, and one more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_clients(
    scheduler: *const kpart_scheduler,
    clients: *mut kpart_client,
    capacity: usize,
) -> i32 {
    let convert = |Client { role, cluster }| kpart_client {
        role: ROLES[role as usize].0,
        cluster,
    };
    // SAFETY: the header's pointer rules.
    unsafe {
        enter(scheduler, |scheduler| {
            let mut all = scheduler.clients().into_iter().map(convert);
            Ok(fill(
                arguments::output(clients, capacity, "clients")?,
                || all.next(),
            ))
        })
    }
}

/// Returns the most records that `client` may poll for now. At 0 the client only waits. The poll or the wait
/// must take no longer than `*wait_ms`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_next_poll(
    scheduler: *mut kpart_scheduler,
    client: kpart_client,
    now: i64,
    wait_ms: *mut i32,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe {
        enter(scheduler, |scheduler| {
            let poll = scheduler.next_poll(client.read()?, now);
            arguments::output(wait_ms, 1, "wait_ms")?[0] = poll.wait_ms as i32;
            Ok(poll.room as i32)
        })
    }
}
