use kpart::copy::Survey;

use crate::topic::{Copy, NOW, Record, Topic, layout, limits};

const DAY: i64 = 86_400_000;
const WEEK: (&str, &str) = ("retention.ms", "604800000");

fn way_out(
    settings: &[(&str, &str)],
    key: Option<u32>,
    time: i64,
    newest: Option<i64>,
) -> Option<String> {
    let record = Record {
        offset: 0,
        key,
        value: Some(0),
        time,
    };
    let admitted = limits(settings).admit(&record.outline(&layout(1), 0), newest, NOW);
    admitted.err().map(|it| it.setting)
}

#[test]
fn an_old_record_is_refused_only_where_retention_could_reach_it() {
    let old = NOW - 8 * DAY;
    for newest in [None, Some(old), Some(-1)] {
        assert_eq!(
            way_out(&[WEEK], Some(1), old, newest).unwrap(),
            "retention.ms=-1"
        );
    }
    assert_eq!(
        way_out(&[WEEK], Some(1), 0, None).unwrap(),
        "retention.ms=-1"
    );
    assert_eq!(way_out(&[WEEK], Some(1), old, Some(NOW - DAY)), None);
    assert_eq!(way_out(&[WEEK], Some(1), -1, None), None);
    assert_eq!(way_out(&[("retention.ms", "-1")], Some(1), old, None), None);
    assert_eq!(
        way_out(&[WEEK, ("cleanup.policy", "compact")], Some(1), old, None),
        None
    );
}

#[test]
fn a_timestamp_limit_is_named_as_the_brokers_have_it() {
    for (name, time) in [
        ("before", -DAY),
        ("after", DAY),
        ("difference", -DAY),
        ("difference", DAY),
    ] {
        let name = format!("message.timestamp.{name}.max.ms");
        let settings = [(name.as_str(), "3600000")];
        let refused = way_out(&settings, Some(1), NOW + time, None);
        assert_eq!(refused.unwrap(), format!("{name}={}", i64::MAX));
        assert_eq!(way_out(&settings, Some(1), NOW + time / 100, None), None);
    }
}

#[test]
fn a_compacted_topic_takes_no_record_without_a_key() {
    let refused = way_out(&[("cleanup.policy", "compact")], None, NOW, None);
    assert_eq!(refused.unwrap(), "cleanup.policy=delete");
}

#[test]
fn a_partition_may_not_outgrow_its_retention() {
    let (copy, limits) = (
        Copy::begin(Topic::new(1), 1),
        limits(&[("retention.bytes", "1000")]),
    );
    let mut survey = Survey::new(&copy.progress, &limits, &[]);
    let refusal = (0..100).find_map(|offset| {
        let record = Record {
            offset,
            key: Some(1),
            value: Some(1),
            time: NOW,
        };
        survey.add(&record.outline(&copy.layout, 0), NOW).err()
    });
    assert_eq!(refusal.unwrap().setting, "retention.bytes=-1");
}
