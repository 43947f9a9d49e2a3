//! `kpart compare`

use std::ffi::OsString;
use std::io::{self, Write};

use anyhow::{Result, bail};
use kpart::analysis::{Encoding, Observation, encodings_of};
use kpart::key::KeyType;
use kpart::words::{counted, shown};
use kpart::{Client, ClientKind, PartitionCount, Scheme};
use kpart_dumps::encode_key;
use serde::Serialize;

use crate::input::key_args::KeyArgs;
use crate::output::{KeyJson, Output};

#[derive(clap::Args)]
pub struct Args {
    /// The key
    #[arg(allow_negative_numbers = true)]
    key: OsString,
    /// The topic's partition count
    #[arg(short = 'n', long, value_name = "N", allow_negative_numbers = true)]
    partitions: PartitionCount,
    /// The partition in which the key was seen: find what would put it there
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    observed: Option<i32>,
    #[command(flatten)]
    format: KeyArgs,
}

/// The clients that give one result.
struct Group {
    partition: Option<i32>,
    is_javas: bool,
    clients: Vec<&'static Client>,
}

pub fn run(args: Args, out: &mut Output) -> Result<()> {
    let typed = args.key.as_encoded_bytes();
    let key = encode_key(args.format.get(), typed)?;
    let groups = group_clients(&key, args.partitions);
    let observed = match args.observed {
        Some(partition) => Some((partition, observe(&args, &key, partition)?)),
        None => None,
    };

    if out.wants_json() {
        return Ok(out.json(&ComparisonJson {
            key: KeyJson::new(Some(typed), Some(&key)),
            partitions: args.partitions,
            groups: groups.iter().map(group_json).collect(),
            observed: observed
                .as_ref()
                .map(|(at, found)| observation_json(*at, found)),
        })?);
    }
    let size = counted(key.len() as u64, "byte");
    let partitions = counted(args.partitions.get() as u64, "partition");
    writeln!(out, "Key {} ({size}), {partitions}", shown(&key))?;
    for group in &groups {
        print_group(group, out)?;
    }
    if let Some((partition, observation)) = &observed {
        print_observation(*partition, observation, args.partitions, out)?;
    }
    Ok(())
}

fn products() -> impl Iterator<Item = &'static Client> {
    Client::ALL.iter().filter(|c| c.kind != ClientKind::Mode)
}

/// Java's group comes first and the unkeyed last.
fn group_clients(key: &[u8], partitions: PartitionCount) -> Vec<Group> {
    let javas = Some(Scheme::Murmur2.partition(key, partitions));
    let mut groups: Vec<Group> = Vec::new();
    for client in products() {
        let partition = client.rule.partition(Some(key), partitions);
        match groups.iter_mut().find(|g| g.partition == partition) {
            Some(group) => group.clients.push(client),
            None => groups.push(Group {
                partition,
                is_javas: partition == javas,
                clients: vec![client],
            }),
        }
    }
    groups.sort_by_key(|group| (!group.is_javas, group.partition.is_none()));
    groups
}

fn observe(args: &Args, key: &[u8], partition: i32) -> Result<Observation> {
    let count = args.partitions.get();
    if !(0..count).contains(&partition) {
        let last = count - 1;
        bail!("--observed {partition} is outside the topic, whose partitions are 0 to {last}");
    }
    let text = match args.format.key_type {
        Some(KeyType::Hex | KeyType::Base64) => str::from_utf8(key).ok(),
        _ => args.key.to_str(),
    };
    let others = text.map(|text| {
        encodings_of(
            text,
            &serde_json::Value::from(text).to_string(),
            args.format.schema_id,
        )
    });
    let others = others.unwrap_or_default();
    Ok(Observation::new(key, others, partition, args.partitions))
}

fn clients_placing(encoding: &Encoding, scheme: Scheme) -> Vec<&'static str> {
    products()
        .filter(|client| client.rule.scheme() == Some(scheme))
        .filter(|client| client.rule.hashes_empty() || !encoding.bytes.is_empty())
        .map(|client| client.name)
        .collect()
}

#[derive(Serialize)]
struct ComparisonJson<'a> {
    #[serde(flatten)]
    key: KeyJson<'a>,
    partitions: PartitionCount,
    groups: Vec<GroupJson>,
    observed: Option<ObservationJson>,
}

#[derive(Serialize)]
struct GroupJson {
    partition: Option<i32>,
    agrees_with_java: bool,
    clients: Vec<ClientJson>,
}

#[derive(Serialize)]
struct ClientJson {
    name: &'static str,
    scheme: Option<Scheme>,
    fix: Option<String>,
}

#[derive(Serialize)]
struct ObservationJson {
    partition: i32,
    matches: Vec<MatchJson>,
    candidates: usize,
    chance_each: f64,
    chance_any: f64,
}

#[derive(Serialize)]
struct MatchJson {
    encoding: &'static str,
    key_hex: String,
    scheme: Scheme,
    clients: Vec<&'static str>,
}

fn group_json(group: &Group) -> GroupJson {
    let client_json = |client: &&Client| ClientJson {
        name: client.name,
        scheme: client.rule.scheme(),
        fix: client.fix.advice(),
    };
    GroupJson {
        partition: group.partition,
        agrees_with_java: group.is_javas,
        clients: group.clients.iter().map(client_json).collect(),
    }
}

fn observation_json(partition: i32, observation: &Observation) -> ObservationJson {
    let match_json = |(encoding, scheme): &(Encoding, Scheme)| MatchJson {
        encoding: encoding.name,
        key_hex: hex::encode(&encoding.bytes),
        scheme: *scheme,
        clients: clients_placing(encoding, *scheme),
    };
    ObservationJson {
        partition,
        matches: observation.matches.iter().map(match_json).collect(),
        candidates: observation.candidates,
        chance_each: observation.chance_each,
        chance_any: observation.chance_any,
    }
}

fn print_group(group: &Group, out: &mut Output) -> io::Result<()> {
    let heading = match group.partition {
        Some(partition) if group.is_javas => format!("Partition {partition}: Java's"),
        Some(partition) => format!("Partition {partition}: disagrees with Java"),
        None => "Any partition: the key does not decide".to_owned(),
    };
    writeln!(out, "\n{heading}")?;

    let (mut sound, mut rows) = (Vec::new(), Vec::new());
    for client in &group.clients {
        match client.fix.advice() {
            None => sound.push(client.name),
            Some(fix) => rows.push(vec![client.name.to_owned(), format!("fix: {fix}")]),
        }
    }
    if !sound.is_empty() {
        out.paragraph("  ", &sound.join(", "))?;
    }
    if group.is_javas && !rows.is_empty() {
        writeln!(out, "  These agree on this key, but not on others:")?;
    }
    out.table(&rows, &[])
}

fn print_observation(
    partition: i32,
    observation: &Observation,
    count: PartitionCount,
    out: &mut Output,
) -> io::Result<()> {
    writeln!(out, "\nWhat would give partition {partition}")?;
    if observation.matches.is_empty() {
        return out.paragraph(
            "  ",
            "Nothing that was tried. The producer may ignore the key, choose partitions itself, \
             or have written when the topic had fewer partitions.",
        );
    }
    let mut rows = vec![
        ["Key encoding", "Scheme", "Used by"]
            .map(String::from)
            .into(),
    ];
    rows.extend(observation.matches.iter().map(|(encoding, scheme)| {
        let cells = [encoding.name, scheme.name(), scheme.used_by()];
        Vec::from(cells.map(String::from))
    }));
    out.table(&rows, &[])?;
    writeln!(out)?;
    let percent = observation.chance_any * 100.0;
    let odds = format!(
        "A wrong candidate matches 1 time in {count}. With {} tried, the odds of some match by \
         chance are {percent:.1}%. One key is a hint; `kpart audit` weighs a whole topic.",
        observation.candidates
    );
    out.paragraph("", &odds)
}
