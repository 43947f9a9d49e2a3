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
        "42\r\r\né\r\r\n".into(),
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
    let run = kpart("partition -n 1", " a \nA\n\"a\"\n#a\nnull\n1.0\n");
    assert_eq!(
        run.text(),
        " a \t0\nA\t0\n\"a\"\t0\n#a\t0\nnull\t0\n1.0\t0\n"
    );
    for note in [
        "part of the key: found on 1 key",
        "taken as the key: found on 2 keys",
    ] {
        assert!(run.stderr.contains(note), "{}", run.stderr);
    }
}

#[test]
fn what_is_not_utf8_text_is_refused_unless_it_is_said_to_be_raw_bytes() {
    for (key, cause) in [
        (&b"caf\xe9"[..], "is not UTF-8"),
        (b"4\x002\x00", "UTF-16 without a byte order mark"),
        (b"\xef\xbb\xbf42", "where two files were joined"),
        (b"4\r2", "carriage returns"),
    ] {
        let file = [b"42\n", key, b"\n"].concat();
        let refused = kpart(LINES, &file);
        for words in ["line 2", cause, "--raw-bytes"] {
            refused.assert_refused(words);
        }
        let raw = kpart(&format!("{LINES} --raw-bytes --json"), &file).json();
        assert_eq!(raw["results"][1]["key_hex"], hex::encode(key));
    }
    kpart(COLUMN, b"order_id,city\ncaf\xe9,1\n").assert_refused("line 2");
    assert_eq!(
        kpart(COLUMN, b"order_id,city\n42,K\xf6ln\n").text(),
        "42\t4\n"
    );
    kpart(COLUMN, &utf16("order_id\n42\n", u16::to_le_bytes)[2..]).assert_refused("UTF-16");
}

#[test]
fn an_archive_is_refused_by_every_command() {
    let tar = [&[b'a'; 100][..], &[0; 157], b"ustar\0"].concat();
    for command in [
        LINES,
        COLUMN,
        "spread --keys - -n 12 --raw-bytes",
        "moves --keys - --from crc32:12 --to murmur2:12",
    ] {
        kpart(command, b"PK\x03\x04\x14\x00keys\n").assert_refused("save the sheet as CSV");
        kpart(command, b"\xd0\xcf\x11\xe0\xa1\xb1").assert_refused("old Excel workbook");
        kpart(command, &tar).assert_refused("tar archive");
    }
}

#[test]
fn a_mangled_column_is_refused_unless_it_is_said_to_be_text() {
    for (cell, cause) in [
        ("42.0", "Int64"),
        ("1.23457E+15", "digits are lost"),
        ("1E+15", "digits are lost"),
        ("NULL", "missing value"),
        ("\\N", "missing value"),
    ] {
        let file = format!("order_id,total\n7,1\n{cell},2\n");
        let refused = kpart(COLUMN, &file);
        for words in ["line 3", cause, "--key-type text"] {
            refused.assert_refused(words);
        }
        let as_text = kpart(&format!("{COLUMN} --key-type text"), &file);
        assert!(as_text.text().contains(&format!("\n{cell}\t")));
    }
    kpart(LINES, "1.23457E+15\n").assert_refused("digits are lost");
    let as_int = kpart(&format!("{COLUMN} --key-type int32"), "order_id\n42.0\n");
    assert_eq!(as_int.text(), "42.0\t0\n");
}

#[test]
fn a_table_drawn_for_the_screen_is_refused() {
    for drawn in [
        " order_id | total \n----------+-------\n 42       |     1\n(1 row)\n",
        " order_id \n----------\n 42\n(1 row)\n",
        "+----------+\n| order_id |\n+----------+\n|       42 |\n+----------+\n",
    ] {
        kpart(COLUMN, drawn).assert_refused("psql --csv");
        kpart(LINES, drawn).assert_refused("psql --csv");
    }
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
        "total,order_id\r\r\n1,42\r\r\n",
        "Grouped by:,Order ID,\norder_id,total,city\n42,1,x\n",
        "Order ID\n\ntotal,order_id\n1,42\n",
        "order_id,\nMay,\ntotal,order_id\n1,42\n",
        "Order ID\norder_id\n42\n",
        "kind,order_id,total\norder_id,42,1\n",
        "\u{feff}\"total\",order_id\n1,42\n\u{feff}\"total\",order_id\n",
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
    kpart(COLUMN, "Grouped by,order_id\norder_id,total\n42,1\n")
        .assert_refused("lines 1 and 2 could each");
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
