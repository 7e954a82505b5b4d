//! The `problems` table.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Rows, Table};
use crate::error::Problem;
use crate::ingest::{Inputs, LaunchOptions, OpenImage};

pub(super) static TABLE: Table = Table::Inputs(&Rows::<Arc<Inputs>, Problem> {
    rows: |inputs| {
        // Damage inside an image shows only when it is opened.
        let images = OpenImage::all(inputs, LaunchOptions::default());
        images
            .into_iter()
            .par_bridge()
            .for_each(|image| image.check());
        inputs.problems()
    },
    columns: &[
        ("path", |_, problem| problem.path.as_str().into()),
        ("kind", |_, problem| problem.fault.kind.name().into()),
        ("message", |_, problem| {
            problem.fault.message.as_str().into()
        }),
    ],
});
