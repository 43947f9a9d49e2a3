//! The client table.

use ext_php_rs::flags::ClassFlags;
use ext_php_rs::prelude::*;
use kpart::{Rule, Scheme};

use crate::arguments::Bytes;
use crate::error::refused;

pub fn register(module: ModuleBuilder) -> ModuleBuilder {
    module
        .class::<Client>()
        .function(wrap_function!(client))
        .function(wrap_function!(clients))
}

#[php_class]
#[php(name = "Kpart\\Client", flags = ClassFlags::Final)]
pub struct Client(&'static kpart::Client);

impl Client {
    pub fn rule(&self) -> Rule {
        self.0.rule
    }
}

#[php_impl]
impl Client {
    #[php(getter)]
    pub fn get_name(&self) -> String {
        self.0.name.into()
    }

    #[php(getter)]
    pub fn get_kind(&self) -> String {
        self.0.kind.name().into()
    }

    #[php(getter)]
    pub fn get_version(&self) -> Option<String> {
        self.0.version.map(Into::into)
    }

    #[php(getter)]
    pub fn get_evidence(&self) -> String {
        self.0.evidence.name().into()
    }

    #[php(getter)]
    pub fn get_scheme(&self) -> Option<String> {
        self.0.rule.scheme().map(Scheme::name).map(Into::into)
    }

    #[php(getter)]
    pub fn get_hashes_null(&self) -> bool {
        self.0.rule.hashes_null()
    }

    #[php(getter)]
    pub fn get_hashes_empty(&self) -> bool {
        self.0.rule.hashes_empty()
    }

    #[php(getter)]
    pub fn get_java_fix(&self) -> Option<String> {
        self.0.fix.advice()
    }

    #[php(getter)]
    pub fn get_traps(&self) -> Vec<String> {
        self.0.traps.iter().map(|&trap| trap.into()).collect()
    }
}

#[php_function]
#[php(name = "Kpart\\client")]
fn client(name: Bytes) -> PhpResult<Client> {
    let name = String::from_utf8_lossy(name.get("name")?);
    kpart::Client::from_name(&name).map(Client).map_err(refused)
}

#[php_function]
#[php(name = "Kpart\\clients")]
fn clients() -> Vec<Client> {
    kpart::Client::ALL.iter().map(Client).collect()
}
