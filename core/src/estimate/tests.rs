//! The model against the launches that `fixtures/timing` has measured.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::Read;
use std::sync::LazyLock;

use rayon::prelude::*;
use serde::Deserialize;

use super::*;
use crate::arch::{self, Gpu};

#[derive(Debug, Deserialize)]
struct Measured {
    kernel: String,
    cubin: String,
    grid: String,
    block: String,
    smem_dynamic: u32,
    args: String,
    microseconds: f64,
    instructions: Option<f64>,
    load_sectors: Option<f64>,
    store_sectors: Option<f64>,
}

fn open(name: &str) -> File {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/timing/measured");
    File::open(format!("{folder}/{name}")).unwrap()
}

static CUBINS: LazyLock<HashMap<String, Vec<u8>>> = LazyLock::new(|| {
    let mut archive = tar::Archive::new(lzma_rust2::XzReader::new(open("cubins.tar.xz"), false));
    let members = archive.entries().unwrap().map(|member| {
        let (mut member, mut bytes) = (member.unwrap(), Vec::new());
        member.read_to_end(&mut bytes).unwrap();
        (member.path().unwrap().display().to_string(), bytes)
    });
    members.collect()
});

impl Measured {
    fn estimate(&self, gpu: &str) -> Estimate {
        let cubin = Cubin::parse(CUBINS[&self.cubin].clone().into()).unwrap();
        let name = |it: &Function| cubin.elf.symbol_name(&cubin.elf.symbols[it.symbol]);
        let function = cubin
            .functions
            .iter()
            .find(|it| name(it) == self.kernel)
            .unwrap();
        let launch = Launch {
            grid: self.grid.parse().unwrap(),
            block: self.block.parse().unwrap(),
            cluster: Dim3([1; 3]),
            smem_dynamic: self.smem_dynamic,
            stack: function.stack.unwrap(),
            has_carveout: false,
            mends: &Mends::new(),
            arguments: &Argument::list(&self.args).unwrap(),
        };
        let machine = Machine::of(Gpu::named(gpu).unwrap()).unwrap();
        let needs = arch::Launch {
            regs: function.regs.unwrap(),
            threads: launch.block.count(),
            smem_total: function.smem.unwrap() as u32 + self.smem_dynamic,
            barriers: function.barriers,
            ..Default::default()
        };
        let gpu = (machine, arch::occupancy(machine.limits, needs));
        let analysis = Analysis::of(&cubin, function).unwrap();
        estimate((&cubin, function), &analysis, &launch, Ok(gpu))
            .unwrap_or_else(|why| panic!("{self:?}: {why:?}"))
    }

    fn assert_counts(&self, counts: &[Count]) {
        let sectors = |direction| {
            let own = counts.iter().filter(|it| it.direction == Some(direction));
            own.map(|it| it.sectors.actual).sum()
        };
        for (found, truth) in [
            (
                counts.iter().map(|it| it.executed).sum::<f64>(),
                self.instructions,
            ),
            (sectors(Direction::Load), self.load_sectors),
            (sectors(Direction::Store), self.store_sectors),
        ] {
            let truth = truth.unwrap();
            assert!(
                (found - truth).abs() <= 0.03 * truth,
                "{found} for {truth} in {self:?}"
            );
        }
    }
}

fn estimated(set: &str, gpu: &str) -> Vec<(Measured, Estimate)> {
    let table = csv::Reader::from_reader(open(&format!("{set}.{gpu}.csv")));
    let mut launches: Vec<Measured> = table.into_deserialize().map(Result::unwrap).collect();
    // It waits on the clock, and so has no estimate.
    launches.retain(|it| it.kernel != "fetch");
    let estimates: Vec<_> = launches.par_iter().map(|it| it.estimate(gpu)).collect();
    launches.into_iter().zip(estimates).collect()
}

/// By kernel, each launch's estimated and measured time.
fn times(launches: &[(Measured, Estimate)]) -> BTreeMap<&str, Vec<[f64; 2]>> {
    let mut kernels = BTreeMap::<_, Vec<_>>::new();
    for (measured, estimate) in launches {
        let time = estimate
            .time
            .as_ref()
            .unwrap_or_else(|| panic!("{measured:?}"));
        let own = kernels.entry(&*measured.kernel).or_default();
        own.push([time.microseconds, measured.microseconds]);
    }
    kernels
}

fn median_error(times: &[[f64; 2]]) -> f64 {
    let mut errors = Vec::from_iter(
        times
            .iter()
            .map(|[found, truth]| (found / truth - 1.0).abs()),
    );
    errors.sort_by(f64::total_cmp);
    errors[errors.len() / 2]
}

fn spearman(times: &[[f64; 2]]) -> f64 {
    let rank =
        |own: &[f64; 2], side: usize| times.iter().filter(|it| it[side] < own[side]).count() as f64;
    let squares: f64 = times
        .iter()
        .map(|it| (rank(it, 0) - rank(it, 1)).powi(2))
        .sum();
    let count = times.len() as f64;
    1.0 - 6.0 * squares / (count.powi(3) - count)
}

#[test]
fn each_family_is_counted_ranked_and_timed() {
    let launches = estimated("spaces", "H200");
    for (measured, estimate) in &launches {
        measured.assert_counts(estimate.counts.as_ref().unwrap());
    }
    let families = times(&launches);
    assert_eq!(families.len(), 18);
    for (family, mut times) in families {
        let (correlation, error) = (spearman(&times), median_error(&times));
        assert!(
            correlation >= 0.85 && error <= 0.2,
            "{family}: {correlation}, {error}"
        );
        times.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let fastest = |times: &[[f64; 2]]| times.iter().map(|it| it[1]).fold(f64::MAX, f64::min);
        assert!(fastest(&times[..5]) <= 1.1 * fastest(&times), "{family}");
    }
}

#[test]
fn each_microbenchmark_is_reproduced() {
    let launches = estimated("benchmarks", "H100");
    let mut kernels = times(&launches);
    assert!(kernels.len() > 10);
    // Its long loops wrap around rings, and one that does not fit L2 must not pass for one that does.
    assert!(
        kernels["steps"]
            .iter()
            .all(|[found, truth]| found / truth > 0.65)
    );
    // Stores that overflow L1's buffer for them are a known miss.
    let most = |kernel: &str| {
        if kernel.starts_with("runs_of") {
            0.35
        } else {
            0.15
        }
    };
    kernels.retain(|kernel, times| median_error(times) > most(kernel));
    assert!(kernels.is_empty(), "{kernels:?}");
}

#[test]
fn control_flow_and_addresses_are_counted_as_by_ncu() {
    let launches = estimated("control", "H200");
    assert_eq!(launches.len(), 20);
    for (measured, estimate) in &launches {
        measured.assert_counts(estimate.counts.as_ref().unwrap());
    }
}
