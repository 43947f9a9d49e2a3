//! Prints docs/compatibility.md from the client table. `make compatibility-page` writes it.

use kpart::{Client, ClientKind, JavaFix};

const INTRODUCTION: &str = "\
# Client compatibility

<!-- Generated from core/src/clients/table.rs by `make compatibility-page`. -->

What each client does with a key when nobody has configured it. `kpart clients` prints the same table, and
every name here can stand for a [scheme](schemes.md). \"Ran\" means that the client's own code was run, and
\"read\" that only its source was read. An unkeyed record goes wherever the client likes.";

fn main() {
    println!("{INTRODUCTION}");
    for (kind, title) in [
        (ClientKind::Library, "Libraries"),
        (ClientKind::Tool, "Tools"),
        (ClientKind::Mode, "Values of librdkafka's `partitioner`"),
    ] {
        println!("\n## {title}\n");
        println!("| Name | Checked | Scheme | Null key | Empty key | To agree with Java | Traps |");
        println!("|---|---|---|---|---|---|---|");
        for client in Client::ALL.iter().filter(|client| client.kind == kind) {
            println!("| {} |", cells(client).join(" | "));
        }
    }
}

fn cells(client: &Client) -> [String; 7] {
    let treatment = |is_hashed| if is_hashed { "hashed" } else { "unkeyed" }.to_owned();
    let evidence = client.evidence.name();
    let scheme = client.rule.scheme();
    [
        format!("`{}`", client.name),
        client
            .version
            .map_or(evidence.into(), |version| format!("{evidence} {version}")),
        scheme.map_or("ignores the key".into(), |scheme| format!("`{scheme}`")),
        treatment(client.rule.hashes_null()),
        treatment(client.rule.hashes_empty()),
        match client.fix {
            JavaFix::Setting(setting) => format!("`{setting}`"),
            other => other.advice().unwrap_or_default(),
        },
        client.traps.join(" "),
    ]
}
