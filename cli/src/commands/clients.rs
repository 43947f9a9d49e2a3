//! `kpart clients`

use std::io::{self, Write};

use anyhow::Result;
use kpart::{Client, ClientKind, Scheme};
use serde::Serialize;

use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    /// A client to describe in full
    #[arg(value_name = "NAME", value_parser = Client::from_name)]
    client: Option<&'static Client>,
}

#[derive(Serialize)]
struct ClientJson {
    name: &'static str,
    kind: &'static str,
    version: Option<&'static str>,
    evidence: &'static str,
    scheme: Option<Scheme>,
    null_key: &'static str,
    empty_key: &'static str,
    fix: Option<String>,
    traps: &'static [&'static str],
}

#[derive(Serialize)]
struct SchemeJson {
    name: Scheme,
    used_by: &'static str,
}

#[derive(Serialize)]
struct Catalog {
    clients: Vec<ClientJson>,
    schemes: Vec<SchemeJson>,
}

pub fn run(args: Args, out: &mut Output) -> Result<()> {
    let scheme_json = |&name: &Scheme| SchemeJson {
        name,
        used_by: name.used_by(),
    };
    match (args.client, out.wants_json()) {
        (Some(client), true) => out.json(&client_json(client))?,
        (Some(client), false) => describe(client, out)?,
        (None, true) => out.json(&Catalog {
            clients: Client::ALL.iter().map(client_json).collect(),
            schemes: Scheme::ALL.iter().map(scheme_json).collect(),
        })?,
        (None, false) => list(out)?,
    }
    Ok(())
}

fn treatment(is_hashed: bool) -> &'static str {
    if is_hashed { "hashed" } else { "unkeyed" }
}

fn scheme_text(client: &Client) -> &'static str {
    client.rule.scheme().map_or("ignores the key", Scheme::name)
}

fn client_json(client: &Client) -> ClientJson {
    ClientJson {
        name: client.name,
        kind: client.kind.name(),
        version: client.version,
        evidence: client.evidence.name(),
        scheme: client.rule.scheme(),
        null_key: treatment(client.rule.hashes_null()),
        empty_key: treatment(client.rule.hashes_empty()),
        fix: client.fix.advice(),
        traps: client.traps,
    }
}

fn list(out: &mut Output) -> io::Result<()> {
    let mut rows: Vec<Vec<String>> = Vec::new();
    let mut add = |cells: &[&str]| rows.push(cells.iter().map(|&cell| cell.into()).collect());
    for (kind, title) in [
        (ClientKind::Library, "LIBRARY"),
        (ClientKind::Tool, "TOOL"),
        (ClientKind::Mode, "LIBRDKAFKA MODE"),
    ] {
        add(&[title, "SCHEME", "NULL", "EMPTY", "TO AGREE WITH JAVA"]);
        for client in Client::ALL.iter().filter(|client| client.kind == kind) {
            add(&[
                client.name,
                scheme_text(client),
                treatment(client.rule.hashes_null()),
                treatment(client.rule.hashes_empty()),
                &client.fix.advice().unwrap_or_default(),
            ]);
        }
        add(&[]);
    }
    out.table(&rows, &[])?;
    let schemes: Vec<&str> = Scheme::ALL.iter().map(|scheme| scheme.name()).collect();
    out.paragraph("Schemes: ", &schemes.join(", "))?;
    writeln!(out, "For versions and traps: kpart clients NAME")
}

fn describe(client: &Client, out: &mut Output) -> io::Result<()> {
    let version = client.version.unwrap_or("version not noted");
    let checked = format!("{} its code ({version})", client.evidence.name());
    let fix = client.fix.advice();
    writeln!(out, "{} ({})", client.name, client.kind.name())?;
    let facts = [
        ("Scheme", scheme_text(client)),
        ("Null key", treatment(client.rule.hashes_null())),
        ("Empty key", treatment(client.rule.hashes_empty())),
        ("Checked", &checked),
        (
            "To agree with Java",
            fix.as_deref().unwrap_or("nothing to do"),
        ),
    ];
    let traps = client.traps.iter().map(|&trap| ("Trap", trap));
    for (label, text) in facts.into_iter().chain(traps) {
        out.paragraph(&format!("  {label:<20}"), text)?;
    }
    Ok(())
}
