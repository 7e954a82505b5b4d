//! The `gpus` table.

use super::{Rows, Table};
use crate::arch::{Gpu, Target};

pub(super) static TABLE: Table = Table::Fixed(&Rows::<(), Gpu> {
    rows: |()| Gpu::all().to_vec(),
    columns: &[
        ("name", |(), gpu| gpu.name.into()),
        ("arch", |(), gpu| Target::sass(gpu.sm).to_string().into()),
        ("sm", |(), gpu| gpu.sm.into()),
        ("sm_count", |(), gpu| gpu.sm_count.into()),
        ("boost_mhz", |(), gpu| gpu.boost_mhz.into()),
        ("fp32_tflops", |(), gpu| gpu.fp32_tflops.into()),
        ("fp64_tflops", |(), gpu| gpu.fp64_tflops.into()),
        ("tensor_tflops", |(), gpu| gpu.tensor_tflops.into()),
        ("bandwidth_gbs", |(), gpu| gpu.bandwidth_gbs.into()),
        ("aliases", |(), gpu| {
            (!gpu.aliases.is_empty())
                .then(|| gpu.aliases.join(", "))
                .into()
        }),
        ("source", |(), gpu| gpu.source.into()),
    ],
});
