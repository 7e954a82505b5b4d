//! The `kernels` table.

use super::launched::Launched;
use super::{Cell, Of, Rows, Table, accesses, stub};
use crate::arch::{Dim3, Target};
use crate::cubin::{self, Function, SpillSite};
use crate::fingerprint::Sameness;

pub(super) static TABLE: Table = Table::Functions {
    of: Of::Kernels,
    bytes_per_row: 16 << 10,
    rows: &Rows::<Launched, ()> {
        rows: |_| vec![()],
        columns: columns! { |f, _|
            stub: stub::is_stub(f),
            stub_kind: stub::kind(f),
            shared_section: recorded(f, |info| info.shared_section),
            local_size: recorded(f, |info| info.local),
            constant_size: recorded(f, |info| info.constant),
            param_size: recorded(f, |info| info.param_size),
            barriers: f.barriers(),
            max_threads: {
                let declared = f.declared();
                declared.block.map(Dim3::count).or(declared.max_threads)
            },
            required_threads: f.declared().block.map(Dim3::count),
            cluster_size: f.declared().cluster.map(Dim3::count),
            launch_arch: f.launch.sm.map(|sm| Target::sass(sm).to_string()).or_else(|| f.image.arch.clone()),
            recorded_shapes: f.image.reader.run().shapes_of(f.id()),
            launch_error: f.launch_error(&f.launch),
            uses_smem_dynamic: f.uses_smem_dynamic(),
            needs_linking: f.callees().needs_linking,
            lacks_callees: f.callees().are_missing,
            callee_ids: {
                let callees = f.callees().functions.iter();
                Vec::from_iter(callees.map(|&index| f.image.function_id(index)))
            },
            max_regs: recorded(f, |info| info.max_regs),
            uses_setmaxnreg: (f.info().map(|info| info.uses_setmaxnreg)).or_else(|| Some(f.body()?.uses_setmaxnreg())),
            occupancy_pct: f.occupancy(&f.launch).map(|fit| fit.percent),
            blocks_per_sm: f.occupancy(&f.launch).map(|fit| fit.blocks),
            occupancy_limiter: f.occupancy(&f.launch).map(|fit| fit.limiter.name()),
            code_hash: hash(f, Sameness::Exact),
            dataflow_hash: hash(f, Sameness::Dataflow),
            instrs: f.analysis().map(|it| it.code.unpadded_len()),
            pressure_peak: {
                let peaks = f.with_callees(|f| Some(f.pressure_peak()?.registers));
                peaks.reduce(|a, b| Some(a?.max(b?))).flatten()
            },
            loop_spill_instrs: sum(f, spills_in_loops),
            spill_instrs: sum(f, |f| spill_count(f, is_local)),
            spill_stores: sum(f, |f| spill_count(f, is_local_store)),
            spill_loads: sum(f, |f| spill_count(f, is_local_load)),
            spill_bytes: sum(f, |f| spill_bytes(f, is_local)),
            spill_store_bytes: sum(f, |f| spill_bytes(f, is_local_store)),
            spill_load_bytes: sum(f, |f| spill_bytes(f, is_local_load)),
            spill_exact: {
                let each = f.with_callees(|f| Some(f.spills()?.is_exact));
                each.reduce(|a, b| Some(a? & b?)).flatten()
            },
            shared_spill_bytes: sum(f, |f| spill_bytes(f, |site| site.is_shared)),
            local_instrs: sum(f, local_instrs),
            unanalyzed_barriers: sum(f, super::barrier_sites::unanalyzed),
            bank_ways: accesses::bank_ways(f),
            uncoalesced: sum(f, accesses::uncoalesced),
            unanalyzed_accesses: sum(f, accesses::unanalyzed),
            unanalyzed_shared: sum(f, accesses::unanalyzed_shared),
            generic_accesses: sum(f, |it| it.generic_accesses()),
            is_exported: f.image.file.exports.as_ref().map(|symbols| symbols.has(&f.mangled())),
        },
    },
};

fn recorded<T: Into<Cell<'static>>>(function: &Launched, get: fn(&Function) -> T) -> Cell<'static> {
    function.info().map(get).into()
}

pub(super) fn hash(function: &Launched, sameness: Sameness) -> Cell<'static> {
    (function
        .code_hash(sameness)
        .map(|hash| format!("{hash:016x}")))
    .into()
}

/// Over a kernel and its callees.
fn sum(kernel: &Launched, fact: impl Fn(&Launched) -> Option<u64> + 'static) -> Cell<'static> {
    kernel.with_callees(fact).sum::<Option<u64>>().into()
}

fn local_instrs(function: &Launched) -> Option<u64> {
    let count = (function.analyse())
        .and_then(|(cubin, info)| cubin::local_instrs(cubin, info))
        .or_else(|| Some(function.whole_body()?.local_accesses().count()));
    Some(count? as u64)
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

fn spills_in_loops(function: &Launched) -> Option<u64> {
    let sites = function
        .spills()?
        .sites
        .iter()
        .filter(|site| is_local(site));
    sites
        .map(|site| Some(u64::from(function.loop_depth(site.pc)? > 0)))
        .sum()
}

fn spill_count(function: &Launched, wanted: fn(&SpillSite) -> bool) -> Option<u64> {
    Some(function.spills()?.total(wanted).0)
}

fn spill_bytes(function: &Launched, wanted: fn(&SpillSite) -> bool) -> Option<u64> {
    Some(function.spills()?.total(wanted).1)
}
