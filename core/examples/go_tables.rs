//! Prints bindings/go/tables.go from the core's tables. `make go-tables` writes it.

use kpart::key::KeyType;
use kpart::{Client, Rule, Scheme};

fn main() {
    println!("// Code generated from the core's tables by `make go-tables`. DO NOT EDIT.\n");
    println!("package kpart\n\n// The ids of the schemes that have functions of their own.");
    for scheme in [Scheme::Murmur2, Scheme::Crc32, Scheme::Fnv1a] {
        println!("const id{scheme:?} = {}", Rule::from(scheme).id());
    }
    table(
        "definitions has each scheme at the index of its id.",
        "definition",
        (0..).map_while(Rule::from_id).map(definition),
    );
    table(
        "schemes has the most widely used first.",
        "named",
        Scheme::ALL.iter().map(|&it| named(it.name(), it.into())),
    );
    table(
        "clients has libraries, then tools, then librdkafka's modes.",
        "named",
        Client::ALL.iter().map(|it| named(it.name, it.rule)),
    );
    table(
        "clientAliases has the other names of clients, such as those of their packages.",
        "named",
        Client::ALL
            .iter()
            .flat_map(|client| client.aliases.iter().map(|name| named(name, client.rule))),
    );
    table(
        "keyTypes has each type's name, and then its other names.",
        "namedKeyType",
        KeyType::ALL.into_iter().map(|it| {
            let names = Vec::from_iter(it.names().iter().map(|name| format!("{name:?}")));
            format!("type{it:?}, []string{{{}}}", names.join(", "))
        }),
    );
}

/// The comment's first word names the table, as is usual in Go.
fn table(comment: &str, row_type: &str, rows: impl Iterator<Item = String>) {
    let (name, _) = comment.split_once(' ').expect("a sentence");
    println!("\n// {comment}\nvar {name} = [...]{row_type}{{");
    rows.for_each(|row| println!("\t{{{row}}},"));
    println!("}}");
}

/// A hash or a reduction that Go lacks becomes an undefined name there, so the package stops compiling.
fn definition(rule: Rule) -> String {
    let scheme = rule.scheme().expect("the lowest ids are schemes");
    let (hash, reduction) = (scheme.hash_function(), scheme.reduction());
    format!("{:?}, hash{hash:?}, reduce{reduction:?}", scheme.name())
}

fn named(name: &str, rule: Rule) -> String {
    format!("{name:?}, {:#x}", rule.id())
}
