//! The definitions in `schema/*.sql`: the one source of each table's columns and documentation.

mod properties;
mod tags;

use std::fmt::Write;
use std::sync::{Arc, LazyLock, OnceLock};

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::sql::sqlparser::ast::{self, ColumnOption, Statement};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::Parser;
use include_dir::{Dir, include_dir};

pub use properties::is_function_key;
pub use tags::{Tag, TagKind, causes};

/// The name of the inputs that unqualified tables describe.
pub const MAIN: &str = "main";

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/schema");

/// A table or view. Its file is parsed on first use, so a query pays only for those that it names.
pub struct TableDef {
    pub name: &'static str,
    pub ddl: &'static str,
    parsed: OnceLock<Parsed>,
}

struct Parsed {
    doc: String,
    tags: Vec<Tag>,
    columns: Vec<ColumnDef>,
    view: Option<ast::Query>,
    arrow: SchemaRef,
}

pub struct ColumnDef {
    pub name: String,
    /// As written: `bigint`, `double`, `boolean`, `text` or `bigint[]`.
    pub sql_type: String,
    pub is_nullable: bool,
    /// The table whose ids it holds.
    pub references: Option<String>,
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

/// The name of a table that takes arguments may be followed by them, as `engine/table_calls.rs` writes them.
pub fn table(name: &str) -> Option<&'static TableDef> {
    let (name, arguments) = name.split_at(name.find('[').unwrap_or(name.len()));
    let table = tables().iter().find(|table| table.name == name)?;
    (arguments.is_empty() || table.listed("takes").next().is_some()).then_some(table)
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

fn parse(ddl: &'static str) -> Result<Parsed, String> {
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
            references: column.options.iter().rev().find_map(|it| match &it.option {
                ColumnOption::ForeignKey(key) => Some(key.foreign_table.to_string()),
                ColumnOption::PrimaryKey(_) => Some(table.name.to_string()),
                _ => None,
            }),
            doc: comment_before(&lines[..column.name.span.start.line as usize - 1]),
        })
        .collect();
    let field = |it: &ColumnDef| {
        Ok(Field::new(
            &it.name,
            arrow_type(&it.sql_type)?,
            it.is_nullable,
        ))
    };
    let fields = columns.iter().map(field);
    let header = &lines[..lines.iter().take_while(|it| it.starts_with("--")).count()];
    let (doc, tags) = header.split_at(header.iter().take_while(|it| **it != "--").count());
    let tags = tags
        .iter()
        .skip(1)
        .filter(|it| !properties::is_property(it));
    Ok(Parsed {
        doc: comment_before(doc),
        tags: tags
            .map(|line| Tag::parse(line))
            .collect::<Result<_, _>>()?,
        arrow: Arc::new(Schema::new(fields.collect::<Result<Vec<_>, String>>()?)),
        view: table.query.map(|query| *query),
        columns,
    })
}

/// The comment that ends these lines, as one line.
pub fn comment_before(lines: &[&str]) -> String {
    let start = lines.iter().rposition(|line| !line.starts_with("--"));
    let comment = lines[start.map_or(0, |at| at + 1)..].iter();
    Vec::from_iter(comment.flat_map(|line| line[2..].split_whitespace())).join(" ")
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
        for column @ ColumnDef { name, sql_type, .. } in self.columns() {
            let null = if column.is_nullable { "?" } else { "" };
            let doc = column.doc.replace('|', "\\|");
            let _ = writeln!(text, "| `{name}` | {sql_type}{null} | {doc} |");
        }
        let remarks: Vec<_> = self.tags().iter().filter_map(Tag::remark).collect();
        if !remarks.is_empty() {
            let _ = writeln!(text, "\n{}", remarks.join(" "));
        }
        text
    }
}
