//! The `kernels` table.

use super::{Cell, Of, Rows, Table, accesses, stub};
use crate::cubin::{self, Function, SpillSite};
use crate::fingerprint::Sameness;
use crate::ingest::{BlockShape, OpenFunction};

pub(super) static TABLE: Table = Table::Functions {
    of: Of::Kernels,
    bytes_per_row: 16 << 10,
    rows: &Rows::<OpenFunction, ()> {
        rows: |_| vec![()],
        columns: &[
            ("stub", |f, _| stub::is_stub(f)),
            ("stub_kind", |f, _| stub::kind(f)),
            ("shared_section", |f, _| {
                recorded(f, |info| info.shared_section)
            }),
            ("local_size", |f, _| recorded(f, |info| info.local)),
            ("constant_size", |f, _| recorded(f, |info| info.constant)),
            ("param_size", |f, _| recorded(f, |info| info.param_size)),
            ("barriers", |f, _| f.barriers().into()),
            ("max_threads", |f, _| {
                f.declared_block().map(BlockShape::threads).into()
            }),
            ("required_threads", |f, _| {
                recorded(f, |info| product(info.required_threads))
            }),
            ("cluster_size", |f, _| {
                recorded(f, |info| product(info.cluster))
            }),
            ("max_regs", |f, _| recorded(f, |info| info.max_regs)),
            ("uses_setmaxnreg", |f, _| {
                (f.info().map(|info| info.uses_setmaxnreg))
                    .or_else(|| Some(f.body()?.uses_setmaxnreg()))
                    .into()
            }),
            ("smem_dynamic", |f, _| f.smem_dynamic().into()),
            ("occupancy_pct", |f, _| {
                f.occupancy().map(|fit| fit.percent).into()
            }),
            ("blocks_per_sm", |f, _| {
                f.occupancy().map(|fit| fit.blocks).into()
            }),
            ("occupancy_limiter", |f, _| {
                f.occupancy().map(|fit| fit.limiter.name()).into()
            }),
            ("code_hash", |f, _| hash(f, Sameness::Exact)),
            ("dataflow_hash", |f, _| hash(f, Sameness::Dataflow)),
            ("instrs", |f, _| {
                f.analysis().map(|it| it.code.unpadded_len()).into()
            }),
            ("pressure_peak", |f, _| {
                f.pressure_peak().map(|peak| peak.registers).into()
            }),
            ("loop_spill_instrs", |f, _| spills_in_loops(f).into()),
            ("spill_instrs", |f, _| spill_count(f, is_local)),
            ("spill_stores", |f, _| spill_count(f, is_local_store)),
            ("spill_loads", |f, _| spill_count(f, is_local_load)),
            ("spill_bytes", |f, _| spill_bytes(f, is_local)),
            ("spill_store_bytes", |f, _| spill_bytes(f, is_local_store)),
            ("spill_load_bytes", |f, _| spill_bytes(f, is_local_load)),
            ("spill_exact", |f, _| {
                f.spills().map(|spills| spills.is_exact).into()
            }),
            ("shared_spill_bytes", |f, _| {
                spill_bytes(f, |site| site.is_shared)
            }),
            ("local_instrs", |f, _| {
                f.analyse()
                    .and_then(|(cubin, info)| cubin::local_instrs(cubin, info))
                    .or_else(|| Some(f.whole_body()?.local_accesses().count()))
                    .into()
            }),
            ("bank_ways", |f, _| accesses::bank_ways(f)),
            ("uncoalesced", |f, _| accesses::uncoalesced(f)),
            ("unanalyzed_accesses", |f, _| {
                accesses::count(f, accesses::is_unanalyzed)
            }),
        ],
    },
};

fn recorded<T: Into<Cell<'static>>>(
    function: &OpenFunction,
    get: fn(&Function) -> T,
) -> Cell<'static> {
    function.info().map(get).into()
}

pub(super) fn hash(function: &OpenFunction, sameness: Sameness) -> Cell<'static> {
    (function
        .code_hash(sameness)
        .map(|hash| format!("{hash:016x}")))
    .into()
}

fn product(dimensions: Option<[u32; 3]>) -> Option<u32> {
    dimensions.map(|dimensions| BlockShape(dimensions).threads())
}

fn is_local(site: &SpillSite) -> bool {
    !site.is_shared
}

fn is_local_store(site: &SpillSite) -> bool {
    is_local(site) && site.is_store
}

fn is_local_load(site: &SpillSite) -> bool {
    is_local(site) && !site.is_store
}

fn spills_in_loops(function: &OpenFunction) -> Option<u64> {
    let sites = function
        .spills()?
        .sites
        .iter()
        .filter(|site| is_local(site));
    sites
        .map(|site| Some(u64::from(function.loop_depth(site.pc)? > 0)))
        .sum()
}

fn spill_count(function: &OpenFunction, wanted: fn(&SpillSite) -> bool) -> Cell<'static> {
    function
        .spills()
        .map(|spills| spills.total(wanted).0)
        .into()
}

fn spill_bytes(function: &OpenFunction, wanted: fn(&SpillSite) -> bool) -> Cell<'static> {
    function
        .spills()
        .map(|spills| spills.total(wanted).1)
        .into()
}
