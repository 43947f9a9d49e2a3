//! Prints docs/compatibility.md from the client table. `make compatibility-page` writes it.

use kpart::{Client, ClientKind, JavaFix};

const INTRODUCTION: &str = r#"# Client compatibility: make your client agree with Java

<!-- Generated from core/src/clients/table.rs by `make compatibility-page`. -->

This page tells you where your Kafka client puts a key by default, and which setting makes it agree with Java's producer.
Often that one setting is all you need.

## Look up your client

Find it in [the tables below](#reference), or ask the command. Without a name, the command lists every client.

```console
$ kpart clients sarama
sarama (library)
  Scheme              fnv1a
  Null key            unkeyed
  Empty key           hashed
  Checked             ran its code (1.60.1)
  To agree with Java  config.Producer.Partitioner = sarama.NewMurmur2Partitioner
  Trap                NewMurmur2Partitioner needs 1.50 or later.
...
```

So sarama uses the [scheme](schemes.md) `fnv1a`, where Java uses `murmur2`. It hashes an empty key like any other. It
leaves a null key [unkeyed](schemes.md#what-happens-to-null-and-empty-keys), so that record may go to any partition.

## Change the setting safely

Read your client's traps first, because some settings are silently ignored in the wrong place. If your client has no
setting, [one of kpart's adapters](producers.md) or its partition function can place the keys.

A new scheme moves most keys to other partitions. For a topic that is in use, follow
[the runbook](runbook.md#4-switch-the-producers) to keep their order.

## Reference

You can give any name in these tables in place of a scheme's name. In the column "Checked", "ran" means that the client's
own code was run, and "read" means that only its source was read. A client with nothing under "To agree with Java"
already uses Java's scheme."#;

fn main() {
    println!("{INTRODUCTION}");
    for (kind, title) in [
        (ClientKind::Library, "Libraries"),
        (ClientKind::Tool, "Tools"),
        (ClientKind::Mode, "Values of librdkafka's `partitioner`"),
    ] {
        println!("\n### {title}\n");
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
