//! One HTML file that holds rows, the SQL that gave them, and the scripts in `page/` that draw them.
//!
//! All that comes from a binary travels as Base64, so none of it can be read as markup.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use arrow::array::RecordBatch;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use include_dir::{Dir, include_dir};
use serde::ser::{SerializeMap, SerializeSeq};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, json};
use sha2::{Digest, Sha256};

use super::Sources;
use super::text::push_inert;
use crate::answer::{Answer, Layout, Section};
use crate::value::{Cell, Column};

static MODULES: Dir = include_dir!("$CARGO_MANIFEST_DIR/page/src");
const STYLE: &str = concat!(
    include_str!("../../page/frame.css"),
    include_str!("../../page/views.css"),
    include_str!("../../page/kernel.css")
);
const LIBRARIES: &str = concat!(
    "/*\n",
    include_str!("../../page/vendor/d3.LICENSE"),
    "*/\n",
    include_str!("../../page/vendor/d3.min.js"),
    "\n/*\n",
    include_str!("../../page/vendor/plot.LICENSE"),
    "*/\n",
    include_str!("../../page/vendor/plot.umd.min.js"),
);

/// `Packed` in `page/src/types.d.ts`.
#[derive(Serialize)]
struct Page<'a> {
    command: &'static str,
    title: String,
    version: &'static str,
    inputs: BTreeMap<String, Vec<String>>,
    flags: Vec<Vec<String>>,
    diagnostics: Vec<[String; 2]>,
    sources: BTreeMap<String, BTreeMap<i64, String>>,
    datasets: BTreeMap<&'a str, Dataset<'a>>,
    /// It is filled as the datasets are written, so it comes after them.
    texts: &'a Texts,
}

#[derive(Serialize)]
struct Dataset<'a> {
    sql: &'a str,
    columns: BTreeMap<&'a str, Cells<'a>>,
}

/// Every text once, with its index, since names are long and repeat.
#[derive(Default)]
struct Texts(RefCell<HashMap<Box<str>, usize>>);

/// A column, which goes from Arrow straight to JSON: as values it would take ten times the memory.
struct Cells<'a> {
    batches: &'a [RecordBatch],
    place: usize,
    texts: &'a Texts,
}

pub fn page(answer: &Answer, out: &mut dyn Write) -> anyhow::Result<()> {
    let texts = &Texts::default();
    let sections = (answer.sections.iter()).filter(|it| it.layout == Layout::Dataset);
    let mut page = Page {
        command: answer.command,
        title: inert(answer.fact("title").as_str().unwrap_or_default()),
        version: env!("CARGO_PKG_VERSION"),
        inputs: inputs(answer),
        flags: flags(answer),
        diagnostics: Vec::from_iter(
            (answer.diagnostics().iter())
                .map(|it| [it.level.name().into(), inert(&it.to_string())]),
        ),
        sources: BTreeMap::new(),
        datasets: (sections.map(|it| (&*it.name, Dataset::of(it, texts)))).collect(),
        texts,
    };
    anyhow::ensure!(
        !page.datasets.is_empty(),
        "this command does not write html; choose a --format"
    );
    let mut sources = Sources::of(answer, answer.source_root.is_some())?;
    for row in answer.objects("source_lines") {
        if let (Some(file), Some(line)) = (row["source_file"].as_str(), row["line"].as_i64())
            && let Some(text) = sources.line(file, line)
        {
            page.add_source_line(file, line, &text);
        }
    }
    Ok(out.write_all(page.html()?.as_bytes())?)
}

/// The paths under each name that they are attached as.
fn inputs(answer: &Answer) -> BTreeMap<String, Vec<String>> {
    let shown = |path: &PathBuf| inert(&path.to_string_lossy());
    (answer.lease.iter().flat_map(|it| it.connection.paths()))
        .map(|(name, paths)| (inert(&name), paths.iter().map(shown).collect()))
        .collect()
}

fn flags(answer: &Answer) -> Vec<Vec<String>> {
    let flags = Vec::<Vec<String>>::deserialize(answer.fact("flags")).unwrap_or_default();
    Vec::from_iter((flags.iter()).map(|flag| flag.iter().map(|word| inert(word)).collect()))
}

impl<'a> Dataset<'a> {
    fn of(section: &'a Section, texts: &'a Texts) -> Self {
        let batches = &section.rows.batches[..];
        let fields = batches
            .iter()
            .take(1)
            .flat_map(|it| it.schema_ref().fields().iter());
        let columns = (0..).zip(fields).map(|(place, field)| {
            (
                &**field.name(),
                Cells {
                    batches,
                    place,
                    texts,
                },
            )
        });
        Self {
            sql: &section.sql,
            columns: columns.collect(),
        }
    }
}

impl Serialize for Cells<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Values<'a>(&'a Cells<'a>, &'a std::cell::Cell<bool>);
        impl Serialize for Values<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let (Self(cells, is_text), mut list) = (self, serializer.serialize_seq(None)?);
                for batch in cells.batches {
                    let column = Column::all(batch).swap_remove(cells.place);
                    for row in 0..batch.num_rows() {
                        list.serialize_element(&match column.cell(row) {
                            Cell::Text(text) => {
                                is_text.set(true);
                                cells.texts.index_of(&text).into()
                            }
                            other => other.into_json(),
                        })?;
                    }
                }
                list.end()
            }
        }
        let (is_text, mut fields) = (false.into(), serializer.serialize_map(None)?);
        fields.serialize_entry("cells", &Values(self, &is_text))?;
        fields.serialize_entry("is_text", &is_text.get())?;
        fields.end()
    }
}

impl Texts {
    fn index_of(&self, text: &str) -> usize {
        let mut indices = self.0.borrow_mut();
        let next = indices.len();
        (indices.get(text).copied()).unwrap_or_else(|| *indices.entry(text.into()).or_insert(next))
    }
}

impl Serialize for Texts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let indices = self.0.borrow();
        let mut texts = Vec::from_iter(indices.iter());
        texts.sort_unstable_by_key(|it| it.1);
        serializer.collect_seq(texts.into_iter().map(|it| inert(it.0)))
    }
}

impl Page<'_> {
    fn add_source_line(&mut self, file: &str, line: i64, text: &str) {
        self.sources
            .entry(inert(file))
            .or_default()
            .insert(line, inert(text));
    }

    fn html(&self) -> io::Result<String> {
        let mut json = BufWriter::new(GzEncoder::new(Vec::new(), Compression::default()));
        serde_json::to_writer(&mut json, self)?;
        let data = BASE64_STANDARD.encode(json.into_inner()?.finish()?);
        let (imports, start) = (import_map(), r##"import "#main";"##);
        let [libraries_hash, imports_hash, start_hash] =
            [LIBRARIES, &imports, start].map(script_hash);
        Ok(format!(
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src data: {libraries_hash} {imports_hash} {start_hash}">
<title>cuxray</title>
<link rel="icon" href="data:,">
<style>{STYLE}</style>
<body>
<p class="empty">Unpacking the report. If this stays, scripts are blocked here: save the file and open it in a browser.</p>
<script type="application/gzip" id="data">{data}</script>
<script>{LIBRARIES}</script>
<script type="importmap">{imports}</script>
<script type="module">{start}</script>
</html>
"#
        ))
    }
}

/// Names each module `#NAME`, so that they import one another with no bundler and no other file.
fn import_map() -> String {
    let modules = MODULES.files().filter_map(|file| {
        let name = file.path().to_str()?.strip_suffix(".js")?;
        let source = BASE64_STANDARD.encode(file.contents());
        Some((
            format!("#{name}"),
            format!("data:text/javascript;base64,{source}").into(),
        ))
    });
    json!({"imports": Map::from_iter(modules)}).to_string()
}

/// A browser hashes a script after it has turned CRLF, as a checkout on Windows may have, into LF.
fn script_hash(script: &str) -> String {
    let hash = Sha256::digest(script.replace("\r\n", "\n"));
    format!("'sha256-{}'", BASE64_STANDARD.encode(hash))
}

/// Bidirectional controls would reorder the text around them in a browser too.
fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    text.chars().for_each(|c| push_inert(&mut safe, c));
    safe
}
