//! Keeps an export that was narrowed by `--arch` from passing for the whole artifact.

use std::collections::BTreeSet;

use super::database::Attachment;
use super::{Connection, Scope};
use crate::dataset::Narrowing;
use crate::error::{Error, Fault, FaultKind, Problem};
use crate::schema::TableDef;
use crate::sync::lock;

impl Scope {
    pub fn narrowing(&self) -> Option<Narrowing> {
        let flags = BTreeSet::from_iter(self.archs.iter().map(|it| it.0.to_string()));
        let targets = self.archs.iter().flat_map(|it| it.targets());
        (!flags.is_empty()).then(|| Narrowing {
            flag: Vec::from_iter(flags).join(","),
            targets: targets.map(|it| it.to_string()).collect(),
        })
    }
}

impl Attachment {
    /// Before an exported table is read. If rows that the scope asks for may be missing, that is a
    /// problem, and beneath a view that looks at every target it is an error.
    pub(super) fn check_narrowing(&self, table: &TableDef, needs_all: bool) -> Result<(), Error> {
        let is_of_code = table.has_column("image_id") || table.has_column("function_id");
        if !is_of_code || table.has_property("ignores", "arch") {
            return Ok(());
        }
        let (opened, wanted) = (self.open()?, lock(&self.scope).narrowing());
        for (path, flag) in opened
            .dataset
            .lacking(wanted.as_ref().filter(|_| !needs_all))
        {
            if needs_all {
                let message = format!(
                    "it was exported with --arch {flag}, and what a GPU loads depends on every target; \
                     give the binary, or read `gpu_coverage`"
                );
                return Err(Error::Input { path, message });
            }
            let why = format!(
                "it was exported with --arch {flag}, and lacks any other target; give --arch {flag} to ask about that alone"
            );
            opened.reader.add_problem(Problem {
                path,
                fault: Fault::new(FaultKind::Narrowed, why),
                in_named_input: false,
            });
        }
        Ok(())
    }
}

impl Connection {
    /// For an answer in totals, which would be wrong and not just short of some rows.
    pub fn refuse_narrowed(&self) -> Result<(), Error> {
        let wanted = self.scope().narrowing();
        for attachment in self.attachments().filter(|it| it.database.has_exports()) {
            if let Some((path, flag)) = attachment
                .open()?
                .dataset
                .lacking(wanted.as_ref())
                .pop_first()
            {
                let message = format!(
                    "it was exported with --arch {flag}, so its totals would be wrong; give --arch {flag}, or the binary"
                );
                return Err(Error::Input { path, message });
            }
        }
        Ok(())
    }
}
