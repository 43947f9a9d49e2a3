//! Options and client settings that are refused, and why.

use kpart::order::{
    Error, HeaderFormat, Options, Resequencer, Role, Scheduler, check_partition_counts,
    check_setting, librdkafka_settings,
};

use crate::rig::options;

#[track_caller]
fn refused<T>(result: Result<T, Error>, cause: &str) {
    let message = result.err().expect("it is refused").to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn bad_options_name_the_cause() {
    let mut options = Options::default();
    refused(
        options.set("workers", "0"),
        "workers must be a whole number from 1",
    );
    refused(options.set("workers", "1.5"), "not \"1.5\"");
    refused(options.set("hot_keys", "skip"), "one of pause, park");
    refused(options.set("threads", "4"), "the options are workers");
    refused(
        Resequencer::new(options),
        "order=timestamp or order=sequence",
    );
}

#[test]
fn options_that_do_not_go_together_are_refused() {
    let new = |settings: &[_]| Scheduler::new(options(settings));
    refused(
        new(&[("hot_keys", "park"), ("order", "sequence")]),
        "needs one cluster and no resequencing",
    );
    refused(
        new(&[("clusters", "2"), ("metadata_bytes", "0")]),
        "metadata_bytes must be at least",
    );
    refused(
        new(&[("hot_keys", "park"), ("max_per_key", "10000")]),
        "below max_buffered",
    );
}

#[test]
fn settings_that_would_lose_records_are_refused() {
    for name in [
        "enable.auto.commit",
        "auto.commit.enable",
        "enable.auto.offset.store",
        "autoCommit",
    ] {
        refused(check_setting(name, "True"), "a crash then loses them");
        assert_eq!(check_setting(name, "False"), Ok(()));
    }
    refused(
        librdkafka_settings(&Options::default(), Role::Home, &[]),
        "group.id is missing",
    );
}

#[test]
fn a_configuration_without_brokers_is_refused() {
    refused(
        librdkafka_settings(&Options::default(), Role::Home, &[("group.id", "g")]),
        "bootstrap.servers is missing",
    );
}

#[test]
fn the_users_tuning_is_kept_and_the_rereader_never_skips() {
    let config = [
        ("group.id", "g"),
        ("bootstrap.servers", "b"),
        ("fetch.wait.max.ms", "250"),
    ];
    let settings = librdkafka_settings(&Options::default(), Role::Rereader, &config).unwrap();
    let value = |wanted| {
        settings
            .iter()
            .find(|(name, _)| name == wanted)
            .map(|(_, value)| value.as_str())
    };
    assert_eq!(value("enable.auto.commit"), Some("false"));
    assert_eq!(value("auto.offset.reset"), Some("error"));
    assert_eq!(value("fetch.wait.max.ms"), None);
}

#[test]
fn partition_counts_must_agree_where_they_are_known() {
    assert_eq!(check_partition_counts("t", &[6, -1, 6]), Ok(()));
    refused(
        check_partition_counts("t", &[-1, 6, 8]),
        "6 partitions in cluster 1 and 8 in cluster 2",
    );
}

#[test]
fn headers_are_read_in_the_chosen_format_alone() {
    assert_eq!(HeaderFormat::Decimal.parse(b"1234"), 1234);
    assert_eq!(HeaderFormat::Int32.parse(&[0, 0, 1, 2]), 258);
    assert_eq!(
        HeaderFormat::Int64.parse(&[0, 0, 0, 1, 0, 0, 0, 0]),
        1 << 32
    );
    for unreadable in [&b""[..], b"-5", b"1.5", b"\xff", b"99999999999999999999"] {
        assert_eq!(HeaderFormat::Decimal.parse(unreadable), -1);
    }
    assert_eq!(HeaderFormat::Int64.parse(&[0, 0, 1, 2]), -1);
}
