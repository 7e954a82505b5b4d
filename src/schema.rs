//! The definitions in `schema/*.sql`: the one source of each table's columns and documentation.

use std::fmt::Write;
use std::sync::{Arc, LazyLock, OnceLock};

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::sql::sqlparser::ast::{self, ColumnOption, Statement};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::Parser;
use include_dir::{Dir, include_dir};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/schema");

/// A table or view. Its file is parsed on first use, so a query pays only for those that it names.
pub struct TableDef {
    pub name: &'static str,
    pub ddl: &'static str,
    parsed: OnceLock<Parsed>,
}

struct Parsed {
    doc: String,
    columns: Vec<ColumnDef>,
    view: Option<ast::Query>,
    arrow: SchemaRef,
}

pub struct ColumnDef {
    pub name: String,
    /// As written: `bigint`, `double`, `boolean`, `text` or `bigint[]`.
    pub sql_type: String,
    pub is_nullable: bool,
    pub doc: String,
}

/// Every table and view, by name.
pub fn tables() -> &'static [TableDef] {
    static TABLES: LazyLock<Vec<TableDef>> = LazyLock::new(|| {
        let define = |file: &'static include_dir::File| {
            let name = file.path().to_str()?.strip_suffix(".sql")?;
            let (ddl, parsed) = (file.contents_utf8()?, OnceLock::new());
            Some(TableDef { name, ddl, parsed })
        };
        FILES.files().filter_map(define).collect()
    });
    &TABLES
}

pub fn table(name: &str) -> Option<&'static TableDef> {
    tables().iter().find(|table| table.name == name)
}

impl TableDef {
    pub fn doc(&self) -> &str {
        &self.parsed().doc
    }

    /// The first sentence of the documentation.
    pub fn summary(&self) -> &str {
        let doc = self.doc();
        doc.find(". ").map_or(doc, |end| &doc[..=end])
    }

    pub fn columns(&self) -> &[ColumnDef] {
        &self.parsed().columns
    }

    pub fn has_column(&self, name: &str) -> bool {
        self.columns().iter().any(|column| column.name == name)
    }

    /// A view is written `create table name (columns) as select ...`, so that its columns have types.
    pub fn view(&self) -> Option<&ast::Query> {
        self.parsed().view.as_ref()
    }

    pub fn arrow(&self) -> SchemaRef {
        self.parsed().arrow.clone()
    }

    fn parsed(&self) -> &Parsed {
        self.parsed.get_or_init(|| {
            parse(self.ddl).unwrap_or_else(|error| panic!("schema/{}.sql: {error}", self.name))
        })
    }
}

fn parse(ddl: &str) -> Result<Parsed, String> {
    let statement = Parser::parse_sql(&GenericDialect, ddl)
        .map_err(|error| error.to_string())?
        .pop();
    let Some(Statement::CreateTable(table)) = statement else {
        return Err("expected `create table`".to_owned());
    };
    let lines: Vec<_> = ddl.lines().map(str::trim).collect();
    let columns: Vec<_> = (table.columns.iter())
        .map(|column| ColumnDef {
            name: column.name.value.clone(),
            sql_type: column.data_type.to_string().to_lowercase(),
            is_nullable: !(column.options.iter()).any(|option| {
                matches!(
                    option.option,
                    ColumnOption::NotNull | ColumnOption::PrimaryKey(_)
                )
            }),
            doc: comment_before(&lines[..column.name.span.start.line as usize - 1]),
        })
        .collect();
    let fields = columns.iter().map(|column| {
        Ok(Field::new(
            &column.name,
            arrow_type(&column.sql_type)?,
            column.is_nullable,
        ))
    });
    Ok(Parsed {
        doc: comment_before(
            &lines[..lines
                .iter()
                .take_while(|line| line.starts_with("--"))
                .count()],
        ),
        arrow: Arc::new(Schema::new(fields.collect::<Result<Vec<_>, String>>()?)),
        view: table.query.map(|query| *query),
        columns,
    })
}

/// The comment that ends these lines, as one line.
fn comment_before(lines: &[&str]) -> String {
    let mut comment: Vec<_> = lines
        .iter()
        .rev()
        .map_while(|line| line.strip_prefix("--"))
        .collect();
    comment.reverse();
    comment
        .join(" ")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

fn arrow_type(sql_type: &str) -> Result<DataType, String> {
    Ok(match sql_type {
        "bigint" => DataType::Int64,
        "double" => DataType::Float64,
        "boolean" => DataType::Boolean,
        "text" => DataType::Utf8View,
        "bigint[]" => DataType::new_list(DataType::Int64, true),
        other => return Err(format!("{other} is not one of our types")),
    })
}

impl TableDef {
    /// Its section of the reference, in Markdown.
    pub fn reference(&self) -> String {
        let (name, doc) = (self.name, self.doc());
        let mut text =
            format!("## {name}\n\n{doc}\n\n| Column | Type | Meaning |\n|---|---|---|\n");
        for ColumnDef {
            name,
            sql_type,
            is_nullable,
            doc,
        } in self.columns()
        {
            let (null, doc) = (if *is_nullable { "?" } else { "" }, doc.replace('|', "\\|"));
            let _ = writeln!(text, "| `{name}` | {sql_type}{null} | {doc} |");
        }
        text
    }
}
