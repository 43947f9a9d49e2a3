//! Bad calls and bad dumps exit with 2 and name the cause.

use std::fs;

use crate::records::MIXED;
use crate::support::{command, kpart};

#[test]
fn bad_dumps() {
    let deep = format!("{{\"partition\":1,\"headers\":{}", "[".repeat(100_000));
    for (dump, cause) in [
        (
            &format!("{MIXED}oops\n")[..],
            "line 121: expected a JSON object, not \"oops\"",
        ),
        (&MIXED[..MIXED.len() - 9], "line 120: the dump is cut short"),
        ("[{\"partition\":1},", "cut short"),
        (
            "{\"partition\":1,\n\"key\" \"a\"}",
            "line 2: expected `:`, in the record from line 1",
        ),
        (
            "{\"partition\":1,\"key\":\"a\",\"Key\":\"b\"}",
            "duplicate field `key`",
        ),
        ("{\"key\":\"a\"}", "line 1: the record has no partition"),
        (
            "{\"partition\":1.5}",
            "the partition \"1.5\" is not a whole number",
        ),
        ("{\"partition\":-1}", "the partition is not between 0 and"),
        (
            "{\"partition\":4294967297}",
            "the partition is not between 0 and",
        ),
        (&deep, "cut short"),
        (
            "key,partition\na,1\nb,two\n",
            "line 3: the partition \"two\"",
        ),
        (
            "key,partition\na,1.000\n",
            "line 2: the partition \"1.000\"",
        ),
        ("key,partition\na,b,1\n", "line 2 has 3 fields"),
        ("PK\x03\x04\x14", "a zip archive or a workbook"),
        ("PAR1\x15\x04 and no more", "cannot be read as Parquet"),
        ("CreateTime:1\tuser-1\tvalue\n", "print.partition=true"),
    ] {
        kpart("audit -", dump).assert_refused(cause);
    }
    kpart("audit -", include_bytes!("dumps/edge.kcat-f.txt"))
        .assert_refused("kcat -C -b BROKERS -t TOPIC -e -J");
}

#[test]
fn bad_calls() {
    for (arguments, cause) in [
        (
            "- -n 6",
            "so the topic has more than 6 partitions: correct -n",
        ),
        ("- -n 0", "from 1 to 2147483647"),
        ("- --expect kafka-go", "ignores the key"),
        ("- --expect murmur", "did you mean \"murmur2\""),
        ("- --since 1798219119", "looks like seconds"),
        ("- --since 2026-12-25T10:00", "with its zone"),
        ("- --max-memory 1M", "the least is 64M"),
        ("- --since 1h --until 2h", "--until is before --since"),
        ("- --routing prefix", "expected before:TEXT"),
        ("- --require service=billing", "--expect"),
        (
            "- --expect java --require billing",
            "such as service=billing",
        ),
        ("- --since 1h --bookmark file", "cannot be used with"),
        ("- --format %p,%k", "must end in"),
        ("- --format %o,%k\\n", "must have %p and %k"),
        ("- --format %p%k\\n", "nothing between them"),
        ("- --format %p,%k\\n", "line 1: \"{"),
        ("- --last 5", "cannot be used with"),
        ("- -X debug=all -t orders", "cannot be used with"),
        ("-X debug=all", "--topic"),
        ("no-such-file", "cannot open it"),
    ] {
        kpart(&format!("audit {arguments}"), MIXED).assert_refused(cause);
    }
    kpart("audit - --since 2h", "key,partition\na,1\n").assert_refused(
        "line 2: the record has no timestamp to compare with the window: --since and --until need",
    );
}

#[test]
fn neither_the_dump_nor_the_report_is_lost_to_a_wrong_path() {
    let folder = tempfile::tempdir().unwrap();
    let dump = folder.path().join("dump.jsonl");
    fs::write(&dump, MIXED).unwrap();
    let (dump_name, folder_name) = (dump.display(), folder.path().display());
    kpart(
        &format!("audit {dump_name} --html {folder_name}/./dump.jsonl"),
        "",
    )
    .assert_refused("would be overwritten");
    assert_eq!(fs::read_to_string(&dump).unwrap(), MIXED);

    let run = kpart(
        &format!("audit {dump_name} --html {folder_name}/no/page.html"),
        "",
    );
    run.assert_refused("cannot write");
    assert!(run.stdout.starts_with(b"MIXED"));
}

#[cfg(feature = "live")]
#[test]
fn bad_settings_never_show_a_secret() {
    for (settings, cause) in [
        (
            "sasl.pasword=hunter2",
            "line 1: No such configuration property: \"sasl.pasword\"",
        ),
        (
            "# Note\nsasl.password hunter2",
            "line 2: expected property=value",
        ),
        (
            "sasl.password: hunter2=",
            "line 1: expected a librdkafka property's name",
        ),
        ("ssl.key.pem=-----BEGIN\nMIIhunter2==", "line 2"),
        (
            "sasl.jaas.config=Module required password=hunter2;",
            "has no username",
        ),
        (
            "sasl.password=hunter2\nsecurity.protocol=hunter2",
            "Invalid value \"[secret]\"",
        ),
        ("sasl.password=hunter2", "give the brokers with -b"),
        (
            "ssl.endpoint.identification.algorithm=\nkey.deserializer=a.B\nsasl.jaas.config=Module required \\\n  username = \"a\" \\\n  password=\"hunter2\";",
            "give the brokers with -b",
        ),
        (
            "security.protocol=SASL_SSL\nsasl.mechanism=AWS_MSK_IAM",
            "line 2: librdkafka has no AWS_MSK_IAM",
        ),
        (
            "sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;",
            "no AWS_MSK_IAM",
        ),
        ("ssl.truststore.password=hunter2", "as ssl.ca.location"),
    ] {
        let run = kpart("audit -t orders -F -", settings);
        run.assert_refused(cause);
        assert!(!run.stderr.contains("hunter2"), "{}", run.stderr);
    }
}

#[test]
fn the_environment_does_not_choose_the_back_end() {
    let run = command("partition 42 -n 12")
        .env("KPART_BACKEND", "mmx")
        .output()
        .unwrap();
    assert_eq!(run.stdout, b"4\n");
}
