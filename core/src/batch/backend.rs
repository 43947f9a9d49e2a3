//! Which instruction set a batch runs on.

#[cfg(target_arch = "x86_64")]
use super::simd::{Avx2, Avx512};
use super::{Job, portable};
use crate::Error;

/// The instruction set that a batch runs on. Batches use the fastest, unless a test or benchmark names one.
#[derive(Clone, Copy, Debug)]
pub struct Backend(Kind);

#[derive(Clone, Copy, Debug)]
enum Kind {
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    Scalar,
}

impl Backend {
    /// The fastest first.
    pub const NAMES: [&str; 3] = ["avx512", "avx2", "scalar"];

    /// The fastest that this CPU runs.
    pub fn fastest() -> Self {
        let detected = Self::NAMES.into_iter().find_map(Self::detect);
        Self(detected.unwrap_or(Kind::Scalar))
    }

    /// The back end with this name, if this CPU runs it.
    pub fn from_name(name: &str) -> Result<Self, Error> {
        Self::detect(name).map(Self).ok_or_else(|| {
            let usable = Self::NAMES
                .into_iter()
                .filter(|name| Self::detect(name).is_some());
            let usable = usable.collect::<Vec<_>>().join(", ");
            Error::InvalidBatch(format!(
                "the back end is {name:?}, but this CPU runs {usable}"
            ))
        })
    }

    fn detect(name: &str) -> Option<Kind> {
        match name {
            #[cfg(target_arch = "x86_64")]
            "avx512" => Avx512::detect().map(Kind::Avx512),
            #[cfg(target_arch = "x86_64")]
            "avx2" => Avx2::detect().map(Kind::Avx2),
            "scalar" => Some(Kind::Scalar),
            _ => None,
        }
    }

    pub(super) fn run(self, job: &Job<'_>, out: &mut [i32]) -> Result<(), Error> {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512(cpu) => cpu.run(job, out),
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2(cpu) => cpu.run(job, out),
            Kind::Scalar => portable::run(job, out),
        }
    }
}
