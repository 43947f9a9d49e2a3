//! Options and client settings that are refused, and why.

use kpart::order::{
    Client, Error, ErrorKind, HeaderFormat, Options, Request, Resequencer, Role, Scheduler,
};

use crate::world::{Settings, World, config, options};

fn new(settings: Settings<'_>, given: Settings<'_>, clusters: usize) -> Result<Scheduler, Error> {
    Scheduler::new(
        options(settings),
        &["t".to_owned()],
        vec![config(given); clusters],
    )
}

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
    refused(options.set("hot_keys", "skip"), "one of auto, park, pause");
    refused(options.set("threads", "4"), "the options are workers");
    refused(
        Resequencer::new(options),
        "order=timestamp or order=sequence",
    );
}

#[test]
fn options_that_do_not_go_together_are_refused() {
    let parking = ("hot_keys", "park");
    refused(
        new(&[parking, ("order", "sequence")], &[], 1),
        "needs one cluster and no resequencing",
    );
    refused(
        new(&[("metadata_bytes", "0")], &[], 2),
        "metadata_bytes must be at least",
    );
    refused(
        new(&[("max_per_key", "10000")], &[], 1),
        "below max_buffered",
    );
    refused(new(&[], &[], 0), "clusters must be");
    refused(
        Scheduler::new(Options::default(), &[], vec![config(&[])]),
        "one or more names",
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
        assert_eq!(
            new(&[], &[(name, "True")], 1).err().unwrap().kind,
            ErrorKind::UnsafeSetting
        );
        assert!(new(&[], &[(name, "False")], 1).is_ok());
    }
    refused(
        new(&[], &[("auto.offset.reset", "first")], 1),
        "earliest, latest or error",
    );
    for (place, name) in [(0, "group.id"), (1, "bootstrap.servers")] {
        let mut config = config(&[]);
        config.remove(place);
        refused(
            Scheduler::new(Options::default(), &["t".to_owned()], vec![config]),
            name,
        );
    }
}

#[test]
fn fetches_follow_the_buffer_and_the_users_tuning_is_kept() {
    let value = |settings, given, wanted: &str| {
        let reader = Client {
            role: Role::Reader,
            cluster: 0,
        };
        let Some(Request::Connect { settings }) =
            new(settings, given, 1).unwrap().next_request(reader, 1)
        else {
            panic!("a client connects first");
        };
        settings
            .into_iter()
            .find(|(name, _)| name == wanted)
            .map(|(_, value)| value)
    };
    let fetch = "max.partition.fetch.bytes";
    assert_eq!(value(&[], &[], fetch).unwrap(), "131072");
    assert_eq!(
        value(&[("max_buffered_bytes", "16777216")], &[], fetch).unwrap(),
        "32768"
    );
    assert_eq!(value(&[], &[("fetch.message.max.bytes", "9")], fetch), None);
    assert_eq!(
        value(&[], &[("auto.offset.reset", "latest")], "auto.offset.reset").unwrap(),
        "error"
    );
}

#[test]
fn a_topics_setting_may_have_its_prefix() {
    let mut world = World::new(1, &[]);
    world.config = config(&[("topic.auto.offset.reset", "smallest")]);
    world.write(0, [1]);
    world.start();
    world.finish(200, 0..1);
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
