//! A Java client's properties, as librdkafka's. Errors cite nothing that might be part of a secret.

use anyhow::{Context, Result, bail};

const CONSOLE_CONSUMER: &str =
    "Pipe in kafka-console-consumer with print.partition=true and print.key=true";
/// These properties are about Java's classes, buffers or other services, and mean nothing to a
/// reader of bytes.
const IGNORED_PREFIXES: [&str; 18] = [
    "application.id",
    "basic.auth.",
    "buffer.memory",
    "default.api.timeout.ms",
    "fetch.max.wait.ms",
    "interceptor.classes",
    "key.",
    "max.block.ms",
    "max.poll.records",
    "max.request.size",
    "partition.assignment.strategy",
    "partitioner.class",
    "sasl.client.callback.handler.class",
    "schema.registry.",
    "specific.avro.",
    "ssl.enabled.protocols",
    "ssl.protocol",
    "value.",
];

/// Each setting with the number of its first line. Other backslashes stay, as they do for kcat.
pub fn logical_lines(text: &str) -> Vec<(String, usize)> {
    let mut lines = text.lines().map(str::trim).zip(1..);
    let mut settings = Vec::new();
    while let Some((line, number)) = lines.next() {
        if line.is_empty() || line.starts_with(['#', '!']) {
            continue;
        }
        let mut setting = line.to_owned();
        // In kcat's files a password may end in a backslash.
        let is_password = line
            .split('=')
            .next()
            .is_some_and(|name| name.contains("password"));
        while setting.ends_with('\\') && !is_password {
            setting.pop();
            setting += lines.next().map_or("", |next| next.0);
        }
        settings.push((setting.replace("\\:", ":").replace("\\=", "="), number));
    }
    settings
}

/// A property that librdkafka shares with Java comes back as it is.
pub fn translate<'a>(name: &'a str, value: &'a str) -> Result<Vec<(&'a str, &'a str)>> {
    Ok(match name {
        "sasl.mechanism" | "sasl.jaas.config"
            if value.contains("AWS_MSK_IAM") || value.contains("IAMLoginModule") =>
        {
            bail!(
                "librdkafka has no AWS_MSK_IAM mechanism. Use the cluster's SCRAM or TLS listener. \
                 Or: {CONSOLE_CONSUMER}"
            )
        }
        "sasl.jaas.config"
            if value.contains("Krb5LoginModule") || value.contains("OAuthBearerLoginModule") =>
        {
            bail!("Kerberos and OAuth are not built in. {CONSOLE_CONSUMER}, or kcat -C -e -J")
        }
        "sasl.jaas.config" => {
            let field = |field| {
                jaas_field(value, field).with_context(|| format!("{name} has no {field} in quotes"))
            };
            vec![
                ("sasl.username", field("username")?),
                ("sasl.password", field("password")?),
            ]
        }
        "ssl.endpoint.identification.algorithm" if value.trim_matches('"').is_empty() => {
            vec![(name, "none")]
        }
        "ssl.truststore.location" if [".pem", ".crt"].iter().any(|it| value.ends_with(it)) => {
            vec![("ssl.ca.location", value)]
        }
        "ssl.truststore.type" if value == "PEM" => Vec::new(),
        _ if name.starts_with("ssl.truststore.") => {
            bail!(
                "librdkafka reads no Java truststore. Export its certificates as PEM, and give that file as ssl.ca.location"
            )
        }
        _ if IGNORED_PREFIXES.iter().any(|it| name.starts_with(it)) => Vec::new(),
        _ => vec![(name, value)],
    })
}

fn jaas_field<'a>(jaas: &'a str, field: &str) -> Option<&'a str> {
    jaas.match_indices(field).find_map(|(at, _)| {
        let rest = jaas[at + field.len()..]
            .trim_start()
            .strip_prefix('=')?
            .trim_start();
        let quote = rest.chars().next().filter(|first| "\"'".contains(*first))?;
        Some(rest[1..].split_once(quote)?.0)
    })
}
