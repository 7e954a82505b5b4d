//! CSV, Parquet and JSON Lines files as tables.

use std::path::Path;
use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::datasource::file_format::FileFormat;
use datafusion::datasource::file_format::csv::CsvFormat;
use datafusion::datasource::file_format::json::JsonFormat;
use datafusion::datasource::file_format::parquet::ParquetFormat;
use datafusion::datasource::listing::{
    ListingOptions, ListingTable, ListingTableConfig, ListingTableUrl,
};
use datafusion::error::Result;
use datafusion::execution::SessionState;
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
            why => why,
        })
    })?;
    if schema.fields().is_empty() {
        return Err(refusal("the file is empty".to_owned()).into());
    }
    let config = ListingTableConfig::new(url).with_listing_options(options);
    Ok(Arc::new(ListingTable::try_new(config.with_schema(schema))?))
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
