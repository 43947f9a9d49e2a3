//! librdkafka's settings: which of the user's conflict with a scheme, and which kpart adds.

use super::protocol::{Options, Settings, Setup};
use crate::error::excerpt;
use crate::{Client, ClientKind, Error, Rule};

const DEFAULT_MODE: &str = "consistent_random";
/// librdkafka's limit for an idempotent producer.
const MAX_IN_FLIGHT: i64 = 5;
/// Records that stay queued for longer are waiting for a broker, and must not hold up the count.
const FLUSH_MS: u32 = 1000;
/// These would make the lookup client a second producer, or are not librdkafka's own.
const PRODUCER_ONLY: [&str; 7] = [
    "transactional.id",
    "enable.idempotence",
    "enable.gapless.guarantee",
    "statistics.interval.ms",
    "delivery.report.",
    "debug",
    "go.",
];

/// The client's own limits, which also bind the records that wait for a count.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub records: u64,
    pub bytes: u64,
    pub record_bytes: u64,
    /// `None` is for ever.
    pub delivery_ms: Option<i64>,
    /// How long news of a topic may take to reach every broker.
    pub propagation_ms: i64,
}

impl Limits {
    pub fn of(settings: &Settings) -> Self {
        let or = |names: &[&str], default| number(settings, names).unwrap_or(default).max(0);
        let records = or(&["queue.buffering.max.messages"], 100_000) as u64;
        let delivery_ms = or(&["message.timeout.ms", "delivery.timeout.ms"], 300_000);
        Self {
            records: if records == 0 { u64::MAX } else { records },
            bytes: or(&["queue.buffering.max.kbytes"], 1 << 20) as u64 * 1024,
            record_bytes: or(&["message.max.bytes"], 1_000_000) as u64,
            delivery_ms: (delivery_ms > 0).then_some(delivery_ms),
            propagation_ms: or(&["topic.metadata.propagation.max.ms"], 30_000),
        }
    }
}

/// The rule of librdkafka's `partitioner` setting `mode`, unless it would put keys elsewhere than `rule`.
pub fn check_partitioner(rule: Rule, mode: &str) -> Result<Rule, Error> {
    let found = modes().find(|it| it.name == mode && it.rule.scheme() == rule.scheme());
    found.map(|it| it.rule).ok_or_else(|| {
        let ours = rule.scheme().map(|it| format!("the scheme {it}"));
        Error::InvalidOption(format!(
            "the setting partitioner={:?} conflicts with {}: remove the setting",
            excerpt(mode),
            ours.as_deref().unwrap_or("kpart's partitioner")
        ))
    })
}

/// Also gives the rule that the producer follows for a record without a partition.
pub(super) fn setup(rule: Rule, options: &Options) -> Result<(Setup, Rule), Error> {
    let given = &options.settings;
    let mut added = Settings::new();
    let mode = match get(given, &["partitioner"]) {
        Some(mode) => check_partitioner(rule, mode)?,
        None if options.builds => {
            let mode = closest_mode(rule);
            added.insert("partitioner".into(), mode.name.into());
            mode.rule
        }
        None => Rule::from_client(DEFAULT_MODE)?,
    };
    if options.builds && leaves_room_for_idempotence(given) {
        added.insert("enable.idempotence".into(), "true".into());
    }
    if options.builds && rule.hashes_null() {
        // Otherwise a callback never sees a null key.
        added.insert("sticky.partitioning.linger.ms".into(), "0".into());
    }
    let setup = Setup {
        settings: added,
        exact: options.builds && mode == rule && options.pinned.is_empty(),
        lookup: lookup_settings(given),
        flush_ms: options.flushes_before_asking.then_some(FLUSH_MS),
    };
    Ok((setup, mode))
}

fn modes() -> impl Iterator<Item = &'static Client> {
    Client::ALL.iter().filter(|it| it.kind == ClientKind::Mode)
}

/// The rule's own mode, or one with its hash that spreads null keys, or else `random`.
fn closest_mode(rule: Rule) -> &'static Client {
    let shares_hash = |it: Rule| it.scheme() == rule.scheme() && !it.hashes_null();
    let rank = |it: Rule| (it == rule, shares_hash(it), it.scheme().is_none());
    let closest = modes().max_by_key(|it| rank(it.rule));
    closest.expect("the table has librdkafka's modes")
}

/// librdkafka refuses idempotence beside any of these, so setting one counts as turning it off.
fn leaves_room_for_idempotence(given: &Settings) -> bool {
    let acks = get(given, &["acks", "request.required.acks"]);
    let retries = number(given, &["retries", "message.send.max.retries"]);
    let in_flight = number(
        given,
        &["max.in.flight", "max.in.flight.requests.per.connection"],
    );
    get(given, &["enable.idempotence"]).is_none()
        && acks.is_none_or(|it| it == "-1" || it.eq_ignore_ascii_case("all"))
        && retries.is_none_or(|it| it > 0)
        && in_flight.is_none_or(|it| it <= MAX_IN_FLIGHT)
        && number(given, &["queue.buffering.backpressure.threshold"]).is_none_or(|it| it <= 1)
        && !is(given, &["queuing.strategy"], "lifo")
}

fn lookup_settings(given: &Settings) -> Option<Settings> {
    let gets_tokens_from_the_user =
        is(given, &["sasl.mechanism", "sasl.mechanisms"], "OAUTHBEARER")
            && !is(given, &["sasl.oauthbearer.method"], "oidc");
    let is_its_own_cluster = number(given, &["test.mock.num.brokers"]).is_some_and(|it| it > 0);
    if gets_tokens_from_the_user || is_its_own_cluster {
        return None;
    }
    let mut settings = given.clone();
    settings.retain(|name, _| !PRODUCER_ONLY.iter().any(|it| name.starts_with(it)));
    settings.insert("allow.auto.create.topics".into(), "false".into());
    // Its failures are announced as failed refreshes.
    settings.insert("log_level".into(), "0".into());
    Some(settings)
}

/// librdkafka also takes a topic's setting with `topic.` before its name.
fn get<'a>(settings: &'a Settings, names: &[&str]) -> Option<&'a str> {
    let value = |name| {
        settings
            .get(name)
            .or(settings.get(&format!("topic.{name}")))
    };
    names
        .iter()
        .find_map(|&name| value(name))
        .map(|it| it.trim())
}

fn is(settings: &Settings, names: &[&str], value: &str) -> bool {
    get(settings, names).is_some_and(|it| it.eq_ignore_ascii_case(value))
}

fn number(settings: &Settings, names: &[&str]) -> Option<i64> {
    get(settings, names)?.parse::<i32>().ok().map(i64::from)
}
