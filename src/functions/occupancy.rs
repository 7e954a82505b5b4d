//! `occupancy` and its relatives.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array, StringViewArray, StructArray};
use arrow::datatypes::{DataType, Field, Fields};
use datafusion::common::Result;

use super::arguments::Arguments;
use super::definition::{Definition, Kind, Param};
use crate::arch::occupancy::Resource;
use crate::arch::{self, Device, Launch, Limits, Occupancy, Target};

const ARCH: Param = Param(
    "arch",
    Kind::Text,
    "An architecture (`sm_90a`, `9.0`) or a product (`H100`). One that is missing from `archs` gives NULL.",
);
const REGS: Param = Param("regs", Kind::Integer, "Registers per thread.");
pub(super) const LAUNCH: &[Param] = &[
    ARCH,
    REGS,
    Param("threads", Kind::Integer, "Threads per block."),
    Param(
        "smem_total",
        Kind::Integer,
        "Static plus dynamic shared bytes per block, without the driver's reserve. 0 if left out; an unknown value gives NULL.",
    ),
    Param(
        "barriers",
        Kind::Integer,
        "Barriers per block. 0 if left out; an unknown value gives NULL where barriers can be the limit (sm_90 and later).",
    ),
    Param(
        "carveout_kb",
        Kind::Integer,
        "The preferred size of an SM's shared memory in KiB. The largest if left out or NULL.",
    ),
];

pub const DEFINITIONS: &[Definition] = &[
    Definition {
        name: "occupancy",
        description: "The warps that a launch keeps on an SM, in percent of the most that the SM can hold.",
        example: "select occupancy('sm_120', 168, threads => 256)",
        params: LAUNCH,
        required: 3,
        returns: || DataType::Float64,
        evaluate: |arguments| Ok(percents(&fit(arguments)?)),
    },
    Definition {
        name: "blocks_per_sm",
        description: "The blocks of a launch that fit on an SM at once. 0 if it cannot launch.",
        example: "select blocks_per_sm('H100', 64, 256, smem_total => 65536)",
        params: LAUNCH,
        required: 3,
        returns: || DataType::Int64,
        evaluate: |arguments| Ok(integers(&fit(arguments)?, |fit| Some(fit.blocks.into()))),
    },
    Definition {
        name: "occupancy_limiter",
        description: "What keeps one more block off the SM: `warps`, `blocks`, `registers`, `shared_memory` or `barriers`. In a tie, the first of these.",
        example: "select occupancy_limiter('sm_120', 168, 256)",
        params: LAUNCH,
        required: 3,
        returns: || DataType::Utf8View,
        evaluate: |arguments| Ok(limiters(&fit(arguments)?)),
    },
    Definition {
        name: "occupancy_details",
        description: "The whole calculation as a struct: `occupancy_pct`, `limiter`, `limiters` (all that tie, as in `registers+warps`), `blocks_per_sm`; the blocks that each resource alone allows, or NULL if it sets no limit (`by_warps`, `by_blocks`, `by_registers`, `by_shared_memory`, `by_barriers`); what a block is allocated (`warps_per_block`, `regs_per_block`, `smem_per_block`); and the carve-out in effect (`smem_per_sm`).",
        example: "select occupancy_details('sm_90', 96, 128)['by_registers']",
        params: LAUNCH,
        required: 3,
        returns: || DataType::Struct(details(&[]).fields().clone()),
        evaluate: |arguments| Ok(Arc::new(details(&fit(arguments)?))),
    },
    Definition {
        name: "max_block_size",
        description: "The most threads that a block can have at this register count.",
        example: "select max_block_size('sm_90', 168)",
        params: &[ARCH, REGS],
        required: 2,
        returns: || DataType::Int64,
        evaluate: max_block_size,
    },
];

/// A target that is merely unknown is NULL, so that one odd image does not fail a whole query.
fn archs(arguments: &Arguments) -> Result<Vec<Option<&'static Limits>>> {
    let limits = arguments.texts(0, |text| match text.parse::<Target>() {
        Ok(target) => Ok(Limits::of(target.sm)),
        Err(_) => text.parse().map(|device: Device| Some(device.limits)),
    })?;
    Ok(limits.into_iter().map(Option::flatten).collect())
}

/// The arguments that [`LAUNCH`] describes.
pub(super) fn launches(arguments: &Arguments) -> Result<Vec<Option<(&'static Limits, Launch)>>> {
    let archs = archs(arguments)?;
    let regs = arguments.counts(1, None)?;
    let threads = arguments.counts(2, None)?;
    let smem_total = arguments.counts(3, Some(0))?;
    let barriers = arguments.counts(4, Some(0))?;
    let carveout_kb = arguments.counts(5, None)?;
    let launch = |row: usize| {
        let limits = archs[row]?;
        let launch = Launch {
            regs: regs[row]?,
            threads: threads[row]?,
            smem_total: smem_total[row]?,
            barriers: if limits.barriers_per_sm.is_some() {
                barriers[row]?
            } else {
                0
            },
            carveout_kb: carveout_kb[row],
        };
        Some((limits, launch))
    };
    Ok((0..arguments.rows()).map(launch).collect())
}

fn fit(arguments: &Arguments) -> Result<Vec<Option<Occupancy>>> {
    let fit = |(limits, launch)| arch::occupancy(limits, launch);
    Ok(launches(arguments)?
        .into_iter()
        .map(|launch| launch.map(fit))
        .collect())
}

fn max_block_size(arguments: &Arguments) -> Result<ArrayRef> {
    let sizes = (archs(arguments)?
        .into_iter()
        .zip(arguments.counts(1, None)?))
    .map(|(limits, regs)| Some(i64::from(arch::max_block_size(limits?, regs?))));
    Ok(Arc::new(Int64Array::from_iter(sizes)))
}

fn integers(fits: &[Option<Occupancy>], value: impl Fn(&Occupancy) -> Option<u64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter(
        fits.iter()
            .map(|fit| i64::try_from(value(fit.as_ref()?)?).ok()),
    ))
}

fn percents(fits: &[Option<Occupancy>]) -> ArrayRef {
    Arc::new(Float64Array::from_iter(
        fits.iter().map(|fit| Some(fit.as_ref()?.percent)),
    ))
}

fn limiters(fits: &[Option<Occupancy>]) -> ArrayRef {
    Arc::new(StringViewArray::from_iter(
        fits.iter().map(|fit| Some(fit.as_ref()?.limiter.name())),
    ))
}

fn ties(fits: &[Option<Occupancy>]) -> ArrayRef {
    let names = |fit: &Occupancy| {
        let tied = (Resource::ALL.into_iter()).filter(|&it| fit.limit(it) == Some(fit.blocks));
        let mut names: Vec<_> = tied.map(Resource::name).collect();
        names.sort_unstable();
        names.join("+")
    };
    let ties = fits.iter().map(|fit| fit.as_ref().map(names));
    Arc::new(StringViewArray::from_iter(ties))
}

fn details(fits: &[Option<Occupancy>]) -> StructArray {
    let limit = |resource| integers(fits, |fit| fit.limit(resource).map(u64::from));
    let columns = [
        ("occupancy_pct", percents(fits)),
        ("limiter", limiters(fits)),
        ("limiters", ties(fits)),
        (
            "blocks_per_sm",
            integers(fits, |fit| Some(fit.blocks.into())),
        ),
        ("by_warps", limit(Resource::Warps)),
        ("by_blocks", limit(Resource::Blocks)),
        ("by_registers", limit(Resource::Registers)),
        ("by_shared_memory", limit(Resource::SharedMemory)),
        ("by_barriers", limit(Resource::Barriers)),
        (
            "warps_per_block",
            integers(fits, |fit| Some(fit.warps_per_block.into())),
        ),
        (
            "regs_per_block",
            integers(fits, |fit| Some(fit.regs_per_block)),
        ),
        (
            "smem_per_block",
            integers(fits, |fit| Some(fit.smem_per_block)),
        ),
        (
            "smem_per_sm",
            integers(fits, |fit| Some(fit.smem_per_sm.into())),
        ),
    ];
    structs(fits, &columns)
}

/// A struct for each of `rows`, which is NULL where the row is.
pub(super) fn structs<T>(rows: &[Option<T>], columns: &[(&str, ArrayRef)]) -> StructArray {
    let fields: Fields = columns
        .iter()
        .map(|(name, column)| Field::new(*name, column.data_type().clone(), true))
        .collect();
    let columns = columns.iter().map(|(_, column)| column.clone()).collect();
    StructArray::new(
        fields,
        columns,
        Some(rows.iter().map(Option::is_some).collect()),
    )
}
