//! What a table's header says about how it is scanned and exported:
//!
//! | Line | Meaning |
//! |---|---|
//! | `export: on_request` | It has a row for each instruction or is as costly, so `--tables` must ask for it |
//! | `export: never` | It depends on a launch or on arguments, and needs the binary itself |
//! | `export: once` | It is the same for every artifact |
//! | `export: always` | No export is without it |
//! | `export: of_profiles` | Every export gets it, so one without it is from before profiles, and has no rows |
//! | `export: stored` | It is a view that calls our functions, stored so that other engines need none |
//! | `export: last` | It sums up what other tables work out in full, so its rows are made after theirs |
//! | `export: before_scans` | It is a stored view that reads whole tables, so it is made before any is cut down for the others |
//! | `exported_with: a` | Asking for it brings this table along |
//! | `takes: a, b` | It is called with these arguments |
//! | `came_with: a` | An export whose `kernels` lack this column is from before the table, and has no rows of it |
//! | `read_by_views: a, b` | The stored views read these, and must not unpack every image again for them |
//! | `scans: shared` | This view reads all its tables in one pass over the images |
//! | `scans: by_function` | Its rows about a function depend on that alone, so it may be run on a few images at a time |
//! | `scans: once` | Beneath a view that goes by function, it is worked out once for all that mention it |
//! | `ignores: a, b` | These settings do not apply beneath this view |
//! | `needs_rows: a` | A gate that reads it has nothing to check while that table is empty |
//! | `chosen_by: a` | A gate whose condition on this column alone leaves no row has nothing to check |
//! | `keys: a, b` | These identify a function in any table |
//! | `products: a`, `devices: a`, `ptx_opcodes: a` | This column holds names from `gpus`, architectures of GPUs, or opcodes of PTX |
//! | `of_block: a, b [by SQL]` | Under `--threads`, an export gives NULL or the SQL for these. `*` is all its rows |
//! | `relaunch: a by SQL` | How an export works this out for the launch in scope. `$name` defines a macro |

use super::TableDef;

const PROPERTIES: &str = "export ignores needs_rows chosen_by read_by_views keys of_block relaunch \
    scans products devices ptx_opcodes came_with exported_with takes";

fn split(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("-- ")?.trim_end().split_once(": ")
}

pub(super) fn is_property(line: &str) -> bool {
    split(line).is_some_and(|(name, _)| PROPERTIES.split(' ').any(|it| it == name))
}

impl TableDef {
    /// The value of each line with this name.
    pub fn property(&self, name: &'static str) -> impl Iterator<Item = &'static str> + use<> {
        let header = self.ddl.lines().take_while(|line| line.starts_with("--"));
        (header.filter_map(split)).filter_map(move |(key, value)| (key == name).then_some(value))
    }

    /// The items of a property that is a list.
    pub fn listed(&self, name: &'static str) -> impl Iterator<Item = &'static str> + use<> {
        self.property(name).flat_map(|list| list.split(", "))
    }

    pub fn has_property(&self, name: &'static str, item: &str) -> bool {
        self.listed(name).any(|it| it == item)
    }
}

/// Whether a column of this name identifies a function.
pub fn is_function_key(column: &str) -> bool {
    super::table("functions").is_some_and(|it| it.has_property("keys", column))
}
