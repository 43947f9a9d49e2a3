//! Files of keys, as people save them.

use std::io::Write;

use crate::support::kpart;

const LINES: &str = "partition -n 12";
const COLUMN: &str = "partition -n 12 --column order_id";

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    marked.encode_utf16().flat_map(unit).collect()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

#[test]
fn lines_saved_any_way_give_the_clean_result() {
    let clean = kpart(LINES, "42\né\n");
    assert!(clean.text().starts_with("42\t4\né\t"));
    for saved in [
        "42\né".into(),
        "42\r\né\r\n".into(),
        "\u{feff}42\né\n".into(),
        "\n\r\n42\n\né\n\n".into(),
        utf16("42\r\né\r\n", u16::to_le_bytes),
        utf16("42\né\n", u16::to_be_bytes),
        gzip("42\r\né\r\n"),
    ] {
        let run = kpart(LINES, &saved);
        assert_eq!((run.text(), &*run.stderr), (clean.text(), ""), "{saved:?}");
    }
}

#[test]
fn nothing_else_about_a_key_is_altered() {
    let run = kpart("partition -n 1", b" a \nA\n\"a\"\n\xff\0\n#a\n");
    assert_eq!(run.stdout, b" a \t0\nA\t0\n\"a\"\t0\n\xff\0\t0\n#a\t0\n");
    assert!(run.stderr.contains("part of the key"), "{}", run.stderr);
}

#[test]
fn tables_saved_any_way_give_the_clean_result() {
    for saved in [
        "order_id,total\n42,1\n",
        "total,order_id\r\n1,42\r\n",
        "total;order_id\n1,5;42\n",
        "total\tORDER_ID\n1\t42\n",
        "\"total\"|\"Order ID\"\n\"a\nb\"|\"42\"\n",
        "Orders, May\n\norder_id,total\n,\n42,1\n\n,\n",
        "sep=;\norder_id;total;;\n42;1\n",
        "\u{feff}order_id\n42",
    ] {
        assert_eq!(kpart(COLUMN, saved).text(), "42\t4\n", "{saved:?}");
    }
}

#[test]
fn a_bare_field_is_null_and_a_quoted_one_is_empty() {
    assert_eq!(
        kpart(COLUMN, "order_id,total\n,1\n\"\",2\n").text(),
        "\t-\n\t9\n"
    );
}

#[test]
fn an_ambiguous_table_is_refused_with_its_line() {
    kpart(COLUMN, "id,total\n42,1\n")
        .assert_refused("no header row with a column named \"order_id\"");
    kpart(COLUMN, "order_id,order_id\n1,2\n").assert_refused("columns 1 and 2");
    kpart(COLUMN, "order_id,total\n42,1\n4,2,1\n").assert_refused("line 3 has 3 fields");
    kpart(COLUMN, "order_id,total\n42,1\n\"42,1\n43,1\n")
        .assert_refused("line 3: a field opens with a quote");
    kpart(LINES, "42\r43\r").assert_refused("carriage returns");
}

#[test]
fn keys_before_a_bad_line_are_still_answered() {
    let run = kpart("partition -n 12 --key-type int32", "42\n\nforty\x1b[2J\n");
    run.assert_refused(r#"line 3: "forty\x1b[2J" is not a whole number"#);
    assert_eq!(run.stdout, b"42\t0\n");
}

#[test]
fn keys_may_be_far_above_kafkas_default_but_have_a_limit() {
    let large = "k".repeat(8 << 20);
    assert_eq!(
        kpart("partition -n 1", &large).text(),
        format!("{large}\t0\n")
    );
    let too_large = format!("42\n{}", "k".repeat((64 << 20) + 1));
    kpart(LINES, too_large).assert_refused("line 2 is longer than the limit of 64 MiB");
}
