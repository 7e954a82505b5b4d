//! Matching functions against many regexes at once.

use std::sync::{Arc, Mutex};

use arrow::array::{ArrayRef, Int64Array};
use datafusion::common::Result;
use datafusion::common::cast::as_string_view_array;
use regex::{RegexSet, RegexSetBuilder};

use super::arguments::{Arguments, Evaluate};
use crate::sync::lock;

pub const FUNCTIONS: &[(&str, Evaluate)] = &[("first_match", first_matches)];

/// A budget may name thousands of kernels.
const MOST_BYTES: usize = 256 << 20;

pub struct Patterns(RegexSet);

impl Patterns {
    /// Of a JSON list. A query gives the same one for each batch, so the last is kept.
    pub fn parse(list: &str) -> Result<Arc<Self>, String> {
        static LAST: Mutex<Option<(String, Arc<Patterns>)>> = Mutex::new(None);
        let mut last = lock(&LAST);
        if let Some((_, patterns)) = last.as_ref().filter(|it| it.0 == list) {
            return Ok(patterns.clone());
        }
        let each: Vec<String> = serde_json::from_str(list)
            .map_err(|why| format!("expected a JSON list of regexes: {why}"))?;
        let set = RegexSetBuilder::new(each).size_limit(MOST_BYTES).build();
        let patterns = Arc::new(Self(set.map_err(|why| why.to_string())?));
        Ok(last.insert((list.into(), patterns)).1.clone())
    }

    /// From 1, and 0 for none.
    pub fn first_match<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> usize {
        let firsts = names.into_iter();
        let firsts = firsts.filter_map(|it| self.0.matches(it).iter().next());
        firsts.min().map_or(0, |first| first + 1)
    }
}

fn first_matches(call: &Arguments) -> Result<ArrayRef> {
    let names = (call.columns.iter().skip(1)).filter_map(|it| as_string_view_array(it).ok());
    let mut names = Vec::from_iter(names.map(|it| it.iter()));
    let first = |patterns: Option<Arc<Patterns>>| {
        let own = Vec::from_iter(names.iter_mut().filter_map(|it| it.next().flatten()));
        Some(patterns?.first_match(own) as i64)
    };
    let patterns = call.texts(0, Patterns::parse)?.into_iter();
    Ok(Arc::new(Int64Array::from_iter(patterns.map(first))))
}
