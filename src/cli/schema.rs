//! `cuxray schema`.

use std::io::Write;

use anyhow::{Context, Result};
use datafusion::logical_expr::ScalarUDF;
use serde_json::{Map, Value, json};

use super::args::{Format, OutputArgs};
use super::output::Output;
use super::run::{self, write_list};
use crate::answer::{Answer, Verdict};
use crate::engine::suggestion;
use crate::functions::functions;
use crate::schema::{self, ColumnDef, TableDef};

#[derive(clap::Args)]
#[command(
    after_help = "As a table, TABLE is shown as its commented definition. JSON is a JSON Schema of the rows, and of each command's document."
)]
pub struct Args {
    /// The table or SQL function to describe
    table: Option<String>,
    /// As --json, for the sake of scripts
    #[arg(long, hide = true)]
    commands: bool,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(mut args: Args) -> Result<Verdict> {
    args.output.json |= args.commands;
    let mut out = Output::open(args.output.output.as_deref())?;
    describe(&mut out, args.table.as_deref(), &args.output)?;
    out.commit()?;
    Ok(Verdict::Fine)
}

/// Describes one table or function, or lists them all.
pub fn describe(out: &mut Output, name: Option<&str>, args: &OutputArgs) -> Result<()> {
    let name = name.map(str::to_lowercase);
    if let Some([call, doc]) = name.as_deref().and_then(usage_of) {
        return Ok(writeln!(out, "{call}\n\n{doc}")?);
    }
    let tables = match &name {
        Some(name) => std::slice::from_ref(find(name)?),
        None => schema::tables(),
    };
    match (args.format(), name.is_some()) {
        (Format::Table, true) => out.write_all(tables[0].ddl.as_bytes())?,
        (Format::Table, false) => overview(out, args)?,
        (Format::Markdown, true) => out.write_all(tables[0].reference().as_bytes())?,
        (Format::Markdown, false) => out.write_all(reference().as_bytes())?,
        (Format::Json, true) => writeln!(out, "{:#}", json_schema(tables))?,
        (Format::Json, false) => writeln!(out, "{:#}", with_documents(json_schema(tables))?)?,
        (format, _) => run::write(&columns(tables), format, out.style(args), out)?,
    }
    Ok(())
}

/// As rows: a function, or the columns of one table or of all.
pub fn answer(name: Option<&str>) -> Result<Answer> {
    let Some(name) = name.map(str::to_lowercase) else {
        return Ok(columns(schema::tables()));
    };
    Ok(match usage_of(&name) {
        Some(usage) => run::list(["function", "description"], &[usage]),
        None => columns(std::slice::from_ref(find(&name)?)),
    })
}

fn columns(tables: &[TableDef]) -> Answer {
    let row = |table: &TableDef, column: &ColumnDef| {
        [
            table.name.to_owned(),
            column.name.clone(),
            column.sql_type.clone(),
            column.doc.clone(),
        ]
    };
    let rows = tables
        .iter()
        .flat_map(|table| table.columns().iter().map(move |column| row(table, column)));
    let names = ["table_name", "column_name", "type", "description"];
    run::list(names, &Vec::from_iter(rows))
}

fn usage_of(name: &str) -> Option<[String; 2]> {
    functions().iter().find(|it| it.name() == name).map(usage)
}

fn find(name: &str) -> Result<&'static TableDef> {
    schema::table(name).with_context(|| {
        let known: Vec<_> = schema::tables().iter().map(|table| table.name).collect();
        match suggestion(name, known.iter().copied()) {
            hint if hint.is_empty() => format!("no table `{name}`; there are {}", known.join(", ")),
            hint => format!("no table `{name}`{hint}"),
        }
    })
}

fn overview(out: &mut Output, args: &OutputArgs) -> Result<()> {
    let tables = schema::tables()
        .iter()
        .map(|table| [table.name.to_owned(), table.summary().to_owned()]);
    write_list(out, args, ["table", "rows"], &tables.collect::<Vec<_>>())?;
    writeln!(out)?;
    let calls = functions().iter().map(usage).map(|[call, _]| [call]);
    write_list(out, args, ["function"], &calls.collect::<Vec<_>>())?;
    Ok(writeln!(out, "\n`cuxray schema NAME` describes one.")?)
}

/// How a function is called, and what it gives.
fn usage(function: &ScalarUDF) -> [String; 2] {
    let docs = function.documentation();
    docs.map_or_else(Default::default, |docs| {
        [docs.syntax_example.clone(), docs.description.clone()]
    })
}

/// The text of `schema/README.md`.
fn reference() -> String {
    let mut parts = vec![
        "# Tables and functions\n\nThis is the output of `cuxray schema --format markdown`; edit the `.sql` files. \
         A `?` after a type marks a column\nthat can be NULL, which always means unknown or not applicable.\n"
            .to_owned(),
    ];
    parts.extend(schema::tables().iter().map(TableDef::reference));
    let calls = functions()
        .iter()
        .map(usage)
        .map(|[call, doc]| format!("- `{call}`: {doc}\n"));
    parts.push(format!("## SQL functions\n\n{}", calls.collect::<String>()));
    parts.join("\n")
}

/// Adds the commands' documents. That of `report` is what the schema as a whole validates.
fn with_documents(mut schema: Value) -> Result<Value> {
    for (name, document) in serde_json::from_str::<Map<_, _>>(crate::render::DOCUMENT_SCHEMAS)? {
        schema["$defs"][name] = document;
    }
    schema["$ref"] = "#/$defs/report_document".into();
    Ok(schema)
}

fn json_schema(tables: &[TableDef]) -> Value {
    let property = |column: &ColumnDef| {
        let json_type = match column.sql_type.as_str() {
            "bigint" => "integer",
            "double" => "number",
            "boolean" => "boolean",
            "text" => "string",
            _ => "array",
        };
        let types = if column.is_nullable {
            json!([json_type, "null"])
        } else {
            json!(json_type)
        };
        (
            column.name.clone(),
            json!({"type": types, "description": column.doc}),
        )
    };
    let row = |table: &TableDef| {
        let properties: Map<_, _> = table.columns().iter().map(property).collect();
        (
            table.name.to_owned(),
            json!({"type": "object", "description": table.doc(), "properties": properties}),
        )
    };
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "cuxray",
        "$defs": tables.iter().map(row).collect::<Map<_, _>>(),
    })
}
