//! `kpart._native`: converts Python's types and errors for core. pyo3 turns panics into exceptions.

mod arrow;
mod audit;
mod clients;
mod command;
mod convert;
mod encoders;
mod error;
mod order;
mod placement;
mod router;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use pyo3::prelude::*;
    use pyo3::types::PyTuple;

    #[pymodule_export]
    use crate::arrow::{PartitionArray, partition_arrow};
    #[pymodule_export]
    use crate::audit::PiecewiseAudit;
    #[pymodule_export]
    use crate::clients::{Client, client, clients};
    #[pymodule_export]
    use crate::command::run_command;
    #[pymodule_export]
    use crate::encoders::{
        encode_int, encode_long, encode_schema_registry, encode_short, encode_text, encode_uuid,
    };
    #[pymodule_export]
    use crate::error::KpartError;
    #[pymodule_export]
    use crate::order::Scheduler;
    #[pymodule_export]
    use crate::placement::{
        Partitioner, Rule, crc32_partition, fnv1a_partition, key_hash, murmur2_partition,
        partition, partition_iterable,
    };
    #[pymodule_export]
    use crate::router::Router;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        let names = kpart::Scheme::ALL.iter().map(|scheme| scheme.name());
        module.add("SCHEMES", PyTuple::new(module.py(), names)?)?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
