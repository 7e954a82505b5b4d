//! Columns of text. Rows repeat few texts, and names can take kilobytes, so rows share them.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{
    ArrayBuilder, ArrayRef, DictionaryArray, StringViewBuilder, UInt32Array, UInt32Builder,
};
use arrow::compute::take;
use arrow::datatypes::DataType;
use arrow::error::ArrowError;

const REMEMBERED: usize = 128;

/// The type in which a column of text is cheapest to write to a file.
pub fn dictionary_of_text() -> DataType {
    DataType::Dictionary(DataType::UInt32.into(), DataType::Utf8View.into())
}

/// A column of this type whose rows hold the values at `places`.
pub fn repeat(
    values: ArrayRef,
    places: UInt32Array,
    data_type: &DataType,
) -> Result<ArrayRef, ArrowError> {
    match data_type {
        DataType::Dictionary(..) => Ok(Arc::new(DictionaryArray::try_new(places, values)?)),
        _ => take(&values, &places, None),
    }
}

pub struct TextBuilder<'a> {
    data_type: DataType,
    texts: StringViewBuilder,
    /// By row, a place in `texts`.
    places: UInt32Builder,
    /// Borrowed texts with their places, each where its address says.
    recent: [Option<(&'a str, u32)>; REMEMBERED],
}

impl<'a> TextBuilder<'a> {
    pub fn new(data_type: &DataType, rows: usize) -> Self {
        Self {
            data_type: data_type.clone(),
            texts: StringViewBuilder::with_capacity(rows.min(REMEMBERED)),
            places: UInt32Builder::with_capacity(rows),
            recent: [None; _],
        }
    }

    #[inline]
    pub fn append(&mut self, text: Option<Cow<'a, str>>) {
        let place = match text {
            None => return self.places.append_null(),
            Some(Cow::Owned(text)) => self.add(&text),
            Some(Cow::Borrowed(text)) => {
                let address = text.as_ptr().addr();
                let bucket = (address ^ address >> 6 ^ address >> 12) % REMEMBERED;
                match self.recent[bucket].filter(|&(known, _)| std::ptr::eq(known, text)) {
                    Some((_, place)) => place,
                    None => {
                        let place = self.add(text);
                        self.recent[bucket] = Some((text, place));
                        place
                    }
                }
            }
        };
        self.places.append_value(place);
    }

    fn add(&mut self, text: &str) -> u32 {
        self.texts.append_value(text);
        self.texts.len() as u32 - 1
    }

    pub fn finish(mut self) -> ArrayRef {
        // So that a place under a NULL is in range too.
        self.texts.append_value("");
        let (texts, places) = (Arc::new(self.texts.finish()), self.places.finish());
        repeat(texts, places, &self.data_type).expect("places are in range")
    }
}
