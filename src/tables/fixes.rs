//! The `fixes` table.

use std::sync::Arc;

use super::estimates::rounded;
use super::launched::Launched;
use super::{Of, Rows, Table, source};
use crate::arch::Device;
use crate::estimate::{Estimate, Fix, Flaw, Time};

pub(super) static TABLE: Table = Table::Functions {
    of: Of::Kernels,
    bytes_per_row: 1,
    rows: &Rows::<Launched, Row> {
        rows,
        columns: columns! { |f, row|
            device: row.device.to_string(),
            bottleneck: row.flaw.map(Flaw::name),
            pc: row.pc,
            source_file: row.pc.and_then(|pc| source::source_file(f, pc)),
            line: row.pc.and_then(|pc| source::line(f, pc)),
            time_us: row.time(f, &row.fix).map(rounded),
            speedup: row.times(f, &Fix::default(), &row.fix).map(|(now, then)| rounded(now / then)),
            saved_us: row.times(f, &Fix::default(), &row.fix).map(|(now, then)| rounded(now - then)),
            saved_last_us: row.saved_last(f).map(rounded),
            bound: row.of_time(f, &row.fix, |it| it.bound().name()),
            bound_pct: row.of_time(f, &row.fix, |it| rounded(100.0 * it.resources[it.bound() as usize] / it.microseconds)),
            unknown_reason: row.estimate(f, &row.fix).unknown.as_ref().map(|it| it.reason.clone()),
        },
    },
};

struct Row {
    device: Device,
    flaw: Option<Flaw>,
    pc: Option<u32>,
    fix: Fix,
    /// Those of all the kernel's flaws. More occupancy mends none, and is left out.
    all: Arc<Fix>,
}

fn rows(kernel: &Launched) -> Vec<Row> {
    let Some(&device) = kernel.devices(&kernel.launch).first() else {
        return Vec::new();
    };
    let now = kernel.estimate(&kernel.launch, device);
    let counts = now.counts.as_ref().filter(|_| now.time.is_some());
    let fixes = counts.map(|it| kernel.fixes(it)).unwrap_or_default();
    let flaws = fixes.iter().filter(|it| it.0 != Flaw::Occupancy);
    let all = Arc::new(flaws.fold(Fix::default(), |all, it| all.with(&it.2)));
    let row = |(flaw, pc, fix)| Row {
        device,
        flaw,
        pc,
        fix,
        all: all.clone(),
    };
    let fixed = fixes
        .into_iter()
        .map(|(flaw, pc, fix)| (Some(flaw), pc, fix));
    [(None, None, Fix::default())]
        .into_iter()
        .chain(fixed)
        .map(row)
        .collect()
}

impl Row {
    fn estimate(&self, kernel: &Launched, fix: &Fix) -> Arc<Estimate> {
        kernel.estimate_after(fix, &kernel.launch, self.device)
    }

    fn of_time<T>(&self, kernel: &Launched, fix: &Fix, of: impl Fn(&Time) -> T) -> Option<T> {
        self.estimate(kernel, fix).time.as_ref().map(of)
    }

    fn time(&self, kernel: &Launched, fix: &Fix) -> Option<f64> {
        self.of_time(kernel, fix, |it| it.microseconds)
    }

    fn times(&self, kernel: &Launched, before: &Fix, after: &Fix) -> Option<(f64, f64)> {
        self.time(kernel, before).zip(self.time(kernel, after))
    }

    fn saved_last(&self, kernel: &Launched) -> Option<f64> {
        let others = Fix::clone(&self.all).without(&self.fix);
        let (before, after) = self.times(kernel, &others, &others.clone().with(&self.fix))?;
        Some(before - after)
    }
}
