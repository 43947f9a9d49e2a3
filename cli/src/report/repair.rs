//! The commands that a report advises, ready to paste into a shell.

use kpart::audit::{Finding, Repair};

use crate::input::names::{MAX_TOPIC_NAME, parse_topic};
use crate::input::{ClusterArgs, is_secret};
use crate::output::is_active;
use crate::topic::{Origin, ReadArgs};

const SUFFIX: &str = "-repaired";
/// These are no secrets, but they name an account.
const ACCOUNT_WORDS: [&str; 2] = ["username", "oauthbearer"];

/// `origins` has one entry for each topic that the findings are about.
pub fn add_commands(findings: &mut [Finding], origins: &[Origin], read: &ReadArgs) {
    for finding in findings {
        if let Some(repair) = &mut finding.copy {
            let origin = &origins[repair.topic.or(finding.topic).unwrap_or(0)];
            let cluster = (!origin.is_dump() && !read.redact).then_some(&read.cluster);
            repair.command = Some(command(repair, origin, cluster));
        }
    }
}

/// Without `cluster`, it says nothing of the brokers, so that it can be shared.
pub fn command(repair: &Repair, origin: &Origin, cluster: Option<&ClusterArgs>) -> String {
    let mut words = vec!["kpart copy".to_owned()];
    words.extend(connection(cluster));
    // A dump may give any text as its topic's name.
    match origin.topic.as_deref().and_then(|it| parse_topic(it).ok()) {
        Some(topic) => {
            let stem = &topic[..topic.len().min(MAX_TOPIC_NAME - SUFFIX.len())];
            words.push(option("-t", &topic, "TOPIC"));
            words.push(option("--to", &format!("{stem}{SUFFIX}"), "NEW_TOPIC"));
        }
        None => words.push(format!(r#"-t "$TOPIC" --to "$TOPIC{SUFFIX}""#)),
    }
    words.push(format!(
        "-n {} --scheme {}",
        repair.partitions, repair.scheme
    ));
    words.join(" ")
}

/// The audit of a topic that was scanned or watched. If it `is_shared`, it says nothing of the brokers.
#[cfg(feature = "live")]
pub fn audit_command(topic: &str, read: &ReadArgs, is_shared: bool) -> String {
    let mut words = vec!["kpart audit".to_owned()];
    words.extend(connection(
        (!is_shared && !read.redact).then_some(&read.cluster),
    ));
    words.push(option("-t", topic, "TOPIC"));
    words.extend((read.routing.iter()).map(|it| option("--routing", &it.to_string(), "ROUTING")));
    words.extend((read.by_header.iter()).map(|it| option("--by-header", it, "HEADER")));
    words.join(" ")
}

fn connection(cluster: Option<&ClusterArgs>) -> Vec<String> {
    let Some(cluster) = cluster else {
        return vec![r#"-b "$BROKERS""#.to_owned()];
    };
    let brokers = cluster.brokers.iter().map(|it| option("-b", it, "BROKERS"));
    let file = (cluster.settings_file.iter()).map(|it| option("-F", &it.to_string_lossy(), "FILE"));
    let settings = cluster.settings.iter().map(|setting| {
        let name = setting.split('=').next().unwrap_or_default().trim();
        let is_private = is_secret(name) || ACCOUNT_WORDS.iter().any(|it| name.contains(it));
        match quoted(setting).filter(|_| !is_private) {
            Some(setting) => format!("-X {setting}"),
            None => format!(r#"-X {name}="${}""#, name.to_uppercase().replace('.', "_")),
        }
    });
    brokers.chain(file).chain(settings).collect()
}

/// A value that cannot be shown becomes the shell's `variable`.
fn option(flag: &str, value: &str, variable: &str) -> String {
    let separator = if value.starts_with('-') { '=' } else { ' ' };
    let value = quoted(value).unwrap_or_else(|| format!(r#""${variable}""#));
    format!("{flag}{separator}{value}")
}

/// No quotes keep a terminal from acting on a control character.
fn quoted(word: &str) -> Option<String> {
    let is_inert = !word.contains(|it| is_active(it) || it == '\n');
    Some(
        shlex::try_quote(word)
            .ok()
            .filter(|_| is_inert)?
            .into_owned(),
    )
}
