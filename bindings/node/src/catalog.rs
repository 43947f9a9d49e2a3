//! Schemes and clients by name.

use kpart::{Client, Rule, Scheme};
use napi_derive::napi;

use crate::error::{Result, bad_argument, thrown};
use crate::value::Value;

#[napi(object, object_from_js = false, use_nullable = true)]
pub struct ClientRow {
    pub name: &'static str,
    pub kind: &'static str,
    pub version: Option<&'static str>,
    pub evidence: &'static str,
    pub scheme: Option<&'static str>,
    pub hashes_null: bool,
    pub hashes_empty: bool,
    pub fix: Option<String>,
    pub traps: Vec<&'static str>,
    pub rule: i32,
}

fn name_in(value: Value) -> Result<String> {
    let refusal = || {
        format!(
            "expected a scheme's or a client's name, not {}",
            value.describe()
        )
    };
    value.string().ok_or_else(|| bad_argument(refusal()))
}

#[napi(catch_unwind)]
pub fn rule_id(name: Value) -> Result<i32> {
    Ok(Rule::from_name(&name_in(name)?).map_err(thrown)?.id())
}

/// The name in the table for a client's name or alias.
#[napi(catch_unwind)]
pub fn client_name(name: Value) -> Result<&'static str> {
    Ok(Client::from_name(&name_in(name)?).map_err(thrown)?.name)
}

#[napi(catch_unwind)]
pub fn schemes() -> Vec<&'static str> {
    Scheme::ALL.iter().map(|scheme| scheme.name()).collect()
}

#[napi(catch_unwind)]
pub fn clients() -> Vec<ClientRow> {
    let row = |client: &Client| ClientRow {
        name: client.name,
        kind: client.kind.name(),
        version: client.version,
        evidence: client.evidence.name(),
        scheme: client.rule.scheme().map(Scheme::name),
        hashes_null: client.rule.hashes_null(),
        hashes_empty: client.rule.hashes_empty(),
        fix: client.fix.advice(),
        traps: client.traps.to_vec(),
        rule: client.rule.id(),
    };
    Client::ALL.iter().map(row).collect()
}
