//! Which instruction set a batch runs on.

use std::sync::LazyLock;

use super::Job;
#[cfg(target_arch = "x86_64")]
use super::simd::{Avx2, Avx512};
use crate::Error;

/// Forces a back end, for benchmarks and to rule the kernels out when hunting a fault.
const OVERRIDE: &str = "KPART_BACKEND";

#[derive(Clone, Copy, Debug)]
pub(super) enum Backend {
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    Scalar,
}

impl Backend {
    /// The fastest first.
    pub(super) const NAMES: [&str; 3] = ["avx512", "avx2", "scalar"];

    pub(super) fn chosen() -> Result<Self, Error> {
        static CHOSEN: LazyLock<Result<Backend, Error>> =
            LazyLock::new(|| Backend::choose(&std::env::var(OVERRIDE).unwrap_or_default()));
        CHOSEN.clone()
    }

    /// The back end with this name, or the fastest for the empty name.
    pub(super) fn choose(name: &str) -> Result<Self, Error> {
        Self::NAMES
            .into_iter()
            .filter(|candidate| name.is_empty() || name == *candidate)
            .find_map(Self::detect)
            .ok_or_else(|| {
                let usable = Self::NAMES
                    .into_iter()
                    .filter(|n| Self::detect(n).is_some());
                let usable = usable.collect::<Vec<_>>().join(", ");
                Error::InvalidBatch(format!(
                    "{OVERRIDE} is {name:?}, but this CPU runs {usable}"
                ))
            })
    }

    fn detect(name: &str) -> Option<Self> {
        match name {
            #[cfg(target_arch = "x86_64")]
            "avx512" => Avx512::detect().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            "avx2" => Avx2::detect().map(Self::Avx2),
            "scalar" => Some(Self::Scalar),
            _ => None,
        }
    }

    pub(super) fn run(self, job: &Job<'_>, out: &mut [i32]) -> Result<(), Error> {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(cpu) => cpu.run(job, out),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(cpu) => cpu.run(job, out),
            Self::Scalar => job.run_scalar(0, out),
        }
    }
}
