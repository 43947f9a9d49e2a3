//! The user's client configuration: what it means to the scheduler, and which settings the scheduler
//! overrides.

use super::options::Options;
use super::{Edge, Error, ErrorKind, Role};

/// One cluster's client settings, under librdkafka's names.
pub type Config = Vec<(String, String)>;

/// librdkafka's default wait, which brokers before 3.8 also allow a read from tiered storage.
const PATIENT_FETCH_MS: u64 = 500;
/// The time that is kept before a deadline of the group's, for the last commit or handler.
const MARGIN_MS: i64 = 1000;

/// What a cluster's readers have been found to need.
#[derive(Clone, Copy)]
pub(super) struct Tuning {
    /// Fetches use the longer wait, `PATIENT_FETCH_MS`.
    pub patient: bool,
    /// The records to fetch ahead.
    pub prefetch: u64,
}

pub(super) struct Settings {
    given: Config,
    /// Where a group with no offsets starts. `None` makes that an error.
    pub reset: Option<Edge>,
}

impl Tuning {
    pub fn new(options: &Options) -> Self {
        Self {
            patient: false,
            prefetch: (options.max_buffered as u64).clamp(100, 10_000_000),
        }
    }
}

/// Why a boolean setting must be false, if it must.
fn harm(name: &str) -> Option<&'static str> {
    Some(match name {
        "enable.auto.commit" | "auto.commit.enable" | "autoCommit" => {
            "it commits records that are still queued or running, and a crash then loses them"
        }
        "enable.auto.offset.store" | "eachBatchAutoResolve" => {
            "it marks records as finished when they are read, and a crash then loses them"
        }
        "go.events.channel.enable" => {
            "the channel delivers records from before a rebalance or seek as if they were new"
        }
        _ => return None,
    })
}

impl Settings {
    /// Refuses a configuration that would break the guarantee.
    pub fn new(given: Config) -> Result<Self, Error> {
        let refuse = |text: String| Err(ErrorKind::UnsafeSetting.because(text));
        for (name, value) in &given {
            let off = ["false", "f", "0"].contains(&value.trim().to_lowercase().as_str());
            if let Some(harm) = harm(name).filter(|_| !off) {
                return refuse(format!("{name}={value} is refused: {harm}. Leave it unset"));
            }
        }
        let mut settings = Self { given, reset: None };
        if settings.get("group.id").is_none() {
            return refuse(
                "group.id is missing: every cluster needs one, to store its offsets".into(),
            );
        }
        // Without servers, librdkafka waits for ever and reports nothing.
        if settings.servers().is_empty() {
            return refuse("bootstrap.servers is missing".into());
        }
        let reset = settings.get("auto.offset.reset").unwrap_or("latest");
        settings.reset = match reset.to_lowercase().as_str() {
            "smallest" | "earliest" | "beginning" => Some(Edge::Start),
            "largest" | "latest" | "end" => Some(Edge::End),
            "error" => None,
            _ => {
                let wanted = "auto.offset.reset must be earliest, latest or error";
                return refuse(format!("{wanted}, not {reset:?}"));
            }
        };
        Ok(settings)
    }

    fn get(&self, wanted: &str) -> Option<&str> {
        // librdkafka also takes a topic's settings with this prefix.
        let is_wanted = |name: &str| name == wanted || name.strip_prefix("topic.") == Some(wanted);
        let mut given = self.given.iter().rev();
        let (_, value) = given.find(|(name, value)| is_wanted(name) && !value.is_empty())?;
        Some(value.trim())
    }

    pub fn servers(&self) -> &str {
        let servers = self.get("bootstrap.servers");
        servers.or(self.get("metadata.broker.list")).unwrap_or("")
    }

    pub fn committed_only(&self) -> bool {
        self.get("isolation.level")
            .is_none_or(|level| !level.eq_ignore_ascii_case("read_uncommitted"))
    }

    /// How long handlers may take in a rebalance.
    pub fn drain_ms(&self) -> i64 {
        self.safely_within("max.poll.interval.ms", 300_000)
    }

    /// How long a member is sure to stay one after the group last heard from it. Under KIP-848 the broker
    /// sets the timeout, and has the same default.
    pub fn lease_ms(&self) -> i64 {
        self.safely_within("session.timeout.ms", 45_000)
    }

    /// The group may have started its clock up to a heartbeat before the member did.
    fn safely_within(&self, timeout: &str, default: i64) -> i64 {
        let millis = |name, default| {
            let given = self.get(name).and_then(|text| text.parse::<u32>().ok());
            given.map_or(default, i64::from)
        };
        let group_waits = millis(timeout, default);
        let margin = millis("heartbeat.interval.ms", 5000) + MARGIN_MS;
        group_waits - margin.min(group_waits / 2)
    }

    pub fn group(&self) -> &str {
        self.get("group.id").unwrap_or("")
    }

    /// The setting that chooses the group's assignor.
    fn assignor(&self) -> &'static str {
        match self.get("group.protocol") {
            Some(name) if name.eq_ignore_ascii_case("consumer") => "group.remote.assignor",
            _ => "partition.assignment.strategy",
        }
    }

    /// Only the range assignor gives the same partition of each topic to one member.
    pub fn check_keeps_topics_together(&self) -> Result<(), Error> {
        match (self.assignor(), self.get(self.assignor())) {
            (name, Some(value)) if value != "range" => Err(ErrorKind::UnsafeSetting.because(format!(
                "{name}={value} is refused with across_topics: it may give one key's partitions to \
                 different members. Leave it unset, or make it range"
            ))),
            _ => Ok(()),
        }
    }

    /// Whether the user has left a setting to the scheduler.
    pub fn leaves(&self, name: &str) -> bool {
        self.get(name).is_none()
    }

    /// The settings that override the user's.
    pub fn overlay(&self, options: &Options, role: Role, tuning: Tuning) -> Config {
        let mut fixed = vec![
            ("enable.auto.commit", "false"),
            ("enable.auto.offset.store", "false"),
        ];
        let mut defaults = Vec::new();
        if role == Role::Group && options.across_topics {
            fixed.push((self.assignor(), "range"));
        }
        if matches!(role, Role::Rereader | Role::Probe) {
            fixed.push(("statistics.interval.ms", "0"));
        }
        match role {
            Role::App => {}
            // The group's client reads no records, but must notice new partitions sooner than the default
            // five minutes.
            Role::Group => defaults.push(("topic.metadata.refresh.interval.ms", 10_000)),
            Role::Probe => {
                // The other clients log the same connection errors.
                fixed.push(("log_level", "0"));
                // As an admin client, it would otherwise create a topic by asking for it.
                if self.get("allow.auto.create.topics").is_none() {
                    fixed.push(("allow.auto.create.topics", "false"));
                }
            }
            Role::Reader | Role::Rereader => {
                // Where to go on after records were deleted is the scheduler's decision.
                fixed.push(("auto.offset.reset", "error"));
                // That event steps over a trailing transaction marker.
                fixed.push(("enable.partition.eof", "true"));
                defaults = fetch_defaults(options, role, tuning);
            }
        }
        defaults.retain(|(name, _)| match *name {
            "max.partition.fetch.bytes" if self.get("fetch.message.max.bytes").is_some() => false,
            name => self.get(name).is_none(),
        });
        let fixed = fixed.into_iter().map(|(name, to)| (name, to.to_owned()));
        let defaults = defaults.iter().map(|(name, to)| (*name, to.to_string()));
        let all = fixed.chain(defaults);
        all.map(|(name, to)| (name.to_owned(), to)).collect()
    }
}

fn fetch_defaults(options: &Options, role: Role, tuning: Tuning) -> Vec<(&'static str, u64)> {
    // The re-reader takes a little at a time, so a deep prefetch would only bring the backlog into memory.
    let part = if role == Role::Rereader { 8 } else { 1 };
    let (records, bytes) = (options.max_buffered as u64, options.max_buffered_bytes);
    let prompt =
        role == Role::Rereader || options.merges() || options.across_topics || records < 1000;
    vec![
        // A quiet partition's record waits behind all that was fetched before it.
        ("queued.min.messages", tuning.prefetch.div_ceil(part)),
        // librdkafka lowers fetch.max.bytes to this by itself.
        (
            "queued.max.messages.kbytes",
            (bytes / part / 4096).clamp(256, 2_097_151),
        ),
        // It counts compressed bytes, and a fetch is unpacked all at once.
        (
            "max.partition.fetch.bytes",
            (bytes / 512).min(records * 32).clamp(16 << 10, 1 << 20),
        ),
        // With a full prefetch queue, librdkafka by default fetches nothing for a second.
        ("fetch.queue.backoff.ms", 10),
        // A partition that starts or resumes waits for the fetch in flight.
        (
            "fetch.wait.max.ms",
            match (tuning.patient, prompt) {
                (true, _) => PATIENT_FETCH_MS,
                (false, true) => 10,
                (false, false) => 100,
            },
        ),
    ]
}
