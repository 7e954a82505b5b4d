//! What `schema/` promises holds on the fixtures.

use cuxray::Session;
use cuxray::arrow::array::RecordBatch;
use regex::Regex;

use crate::support::{assert_current, cuxray, fixture, root, rows};

#[test]
fn the_reference_is_current() {
    assert_current(
        "schema/README.md",
        &cuxray(["schema", "--format", "markdown"]).ok(),
    );
}

#[test]
fn every_column_can_be_selected_unquoted_and_every_constraint_holds() {
    let session =
        Session::open(["containers", "cubins", "profiles/scattered.ncu-repz"].map(fixture))
            .unwrap();
    let count = |sql: String| match session.query(&sql) {
        Ok(batches) => batches.iter().map(RecordBatch::num_rows).sum::<usize>(),
        Err(error) => panic!("{sql}: {error}"),
    };
    let columns = rows(["schema"]);
    let declaration =
        Regex::new(r"(?m)^  (\w+) (?:bigint|double|boolean|text)\b([^\[\n].*)$").unwrap();
    let constraint = Regex::new(r"primary key|references (\w+)|check \((.*)\)").unwrap();
    for of_table in columns.chunk_by(|a, b| a["table_name"] == b["table_name"]) {
        let table = of_table[0]["table_name"].as_str().unwrap();
        let names: Vec<_> = of_table
            .iter()
            .map(|column| column["column_name"].as_str().unwrap())
            .collect();
        let arguments = if table == "sequences" {
            "('LDG %v; ...; * *, %v')"
        } else {
            ""
        };
        count(format!(
            "create table all_{table} as select 1, {} from {table}{arguments}",
            names.join(", ")
        ));
        let ddl = std::fs::read_to_string(root().join(format!("schema/{table}.sql"))).unwrap();
        for (_, [column, options]) in declaration.captures_iter(&ddl).map(|found| found.extract()) {
            for found in constraint.captures_iter(options) {
                let violation = match (found.get(1).map(|other| other.as_str()), found.get(2)) {
                    (Some(other), _) => {
                        let key =
                            format!("{}_id", other.replace("ches", "ch").trim_end_matches('s'));
                        format!(
                            "where {column} not in (select {key} from {other}) and {column} is not null"
                        )
                    }
                    (_, Some(check)) => format!("where not ({})", check.as_str()),
                    _ => format!("group by {column} having count(*) > 1"),
                };
                let violations = count(format!("select 1 from all_{table} {violation}"));
                assert_eq!(violations, 0, "{table}.{column}: {}", &found[0]);
            }
        }
    }
}
