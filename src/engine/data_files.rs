//! CSV, Parquet and JSON Lines files as tables.

mod csv;

use std::path::Path;
use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::file_format::FileFormat;
use datafusion::datasource::file_format::csv::CsvFormat;
use datafusion::datasource::file_format::json::JsonFormat;
use datafusion::datasource::file_format::parquet::ParquetFormat;
use datafusion::datasource::listing::{
    ListingOptions, ListingTable, ListingTableConfig, ListingTableUrl,
};
use datafusion::datasource::source_as_provider;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use url::Url;

use super::message::explain;
use crate::error::{Error, Fault};

/// Each function, with the extensions that stand for it. A folder is read for those with the first.
const READERS: [(&str, &[&str]); 3] = [
    ("read_csv", &["csv", "tsv"]),
    ("read_parquet", &["parquet", "pq"]),
    ("read_ndjson", &["jsonl", "ndjson"]),
];

pub fn is_reader(name: &str) -> bool {
    READERS.iter().any(|it| it.0 == name)
}

pub fn reader_of(path: &str) -> Option<&'static str> {
    let extension = path.rsplit_once('.')?.1.to_lowercase();
    Some(READERS.iter().find(|it| it.1.contains(&&*extension))?.0)
}

pub async fn read(
    state: &SessionState,
    reader: &str,
    path: &str,
) -> Result<Arc<dyn TableProvider>> {
    let refusal = |message: String| Error::Input {
        path: path.to_owned(),
        message,
    };
    // Types are judged by all rows, so that a late fraction or word is no error.
    let format: Arc<dyn FileFormat> = match reader {
        "read_csv" => Arc::new(
            (CsvFormat::default().with_has_header(true))
                .with_delimiter(if path.to_lowercase().ends_with(".tsv") {
                    b'\t'
                } else {
                    b','
                })
                .with_newlines_in_values(true)
                .with_schema_infer_max_rec(usize::MAX),
        ),
        "read_parquet" => Arc::new(ParquetFormat::default()),
        _ => Arc::new(JsonFormat::default().with_schema_infer_max_rec(usize::MAX)),
    };
    let extension = (READERS.iter().find(|it| it.0 == reader))
        .filter(|_| Path::new(path).is_dir())
        .map_or("", |it| it.1[0]);
    let (url, options) = (
        locate(path).map_err(refusal)?,
        ListingOptions::new(format).with_file_extension(extension),
    );
    let schema = options.infer_schema(state, &url).await.map_err(|error| {
        refusal(match explain(error).to_string() {
            why if why.contains("No files found") => "no file matches".to_owned(),
            why if reader == "read_csv" => csv::explain(why),
            why => why,
        })
    })?;
    if schema.fields().is_empty() {
        return Err(refusal("the file is empty".to_owned()).into());
    }
    let is_csv = reader == "read_csv";
    let schema = match is_csv {
        true => csv::columns(&schema).map_err(refusal)?,
        false => schema,
    };
    let config = ListingTableConfig::new(url).with_listing_options(options);
    let table = Arc::new(ListingTable::try_new(config.with_schema(schema))?);
    if is_csv && let Some(why) = csv::spoilt_numbers(state, table.clone()).await? {
        return Err(refusal(why).into());
    }
    Ok(table)
}

/// The files, folders and patterns that a scan reads, unless it is one of ours.
pub fn read_by(node: &LogicalPlan) -> Vec<ListingTableUrl> {
    let LogicalPlan::TableScan(scan) = node else {
        return Vec::new();
    };
    let paths =
        |it: Arc<dyn TableProvider>| Some(it.downcast_ref::<ListingTable>()?.table_paths().clone());
    (source_as_provider(&scan.source).ok().and_then(paths)).unwrap_or_default()
}

/// Likewise for a whole plan.
pub fn read_in(plan: &LogicalPlan) -> Vec<ListingTableUrl> {
    let mut all = Vec::new();
    let _ = plan.apply_with_subqueries(|node| {
        all.extend(read_by(node));
        Ok(TreeNodeRecursion::Continue)
    });
    all
}

pub fn is_among(file: &Path, read: &[ListingTableUrl]) -> bool {
    let names = [file.canonicalize(), std::path::absolute(file)]
        .into_iter()
        .flatten();
    let mut urls =
        names.filter_map(|it| ListingTableUrl::try_new(Url::from_file_path(it).ok()?, None).ok());
    file.is_file() && urls.any(|url| read.iter().any(|it| it.contains(url.prefix(), false)))
}

/// A name with wildcards is a pattern only if no file has that very name.
fn locate(path: &str) -> Result<ListingTableUrl, String> {
    let url = match std::fs::canonicalize(path) {
        Ok(real) if real.is_dir() => Url::from_directory_path(real).ok(),
        Ok(real) if real.is_file() => Url::from_file_path(real).ok(),
        Ok(_) => None,
        Err(_) if path.contains(['*', '?', '[']) && !path.contains("://") => {
            return ListingTableUrl::parse(path).map_err(|error| explain(error).to_string());
        }
        Err(error) => return Err(Fault::from(error).message),
    };
    let url = url.and_then(|url| ListingTableUrl::try_new(url, None).ok());
    url.ok_or_else(|| "it is not a plain file; save it as one".to_owned())
}
