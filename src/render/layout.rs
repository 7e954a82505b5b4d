//! How wide each column of a table gets, and how its cells are made to fit.

use arrow::datatypes::Field;
use unicode_width::UnicodeWidthStr;

use super::text::terminal_safe;
use super::{archives, number};
use crate::names::{is_cpp_name, shorten, shorten_apart};
use crate::value::Cell;

pub(super) const GAP: usize = 2;
pub(super) const NULL: &str = "null";

/// Text that is cut to less than this says too little to be worth a column.
const NARROWEST_TEXT: usize = 16;
/// Where the width is not known, as in a pipe, longer names are shortened and a last column's rule ends here.
const WIDEST_NAME: usize = 120;
/// One huge text must not pad every other row to its length.
const WIDEST_PADDING: usize = 8 << 10;

const WIDEST_MARK: usize = 3;
const MARKS_IN_MATRIX: usize = 10;

/// One column of the page that is being collected.
pub(super) struct PageColumn {
    header: String,
    is_numeric: bool,
    keeps_lines: bool,
    /// Text that is safe to print, apart from its line breaks.
    cells: Vec<Option<String>>,
    /// Rows whose text waits for the page's end, so that all have the same decimals.
    floats: Vec<(usize, f64)>,
    widest_cell: usize,
    all_quantities: bool,
}

impl PageColumn {
    pub fn new(field: &Field, keeps_lines: bool) -> Self {
        Self {
            header: terminal_safe(field.name()).into_owned(),
            is_numeric: field.data_type().is_numeric(),
            keeps_lines,
            cells: Vec::new(),
            floats: Vec::new(),
            widest_cell: 0,
            all_quantities: false,
        }
    }

    pub fn push(&mut self, cell: Cell) {
        let text = match cell {
            Cell::Null => None,
            Cell::Float(value) => {
                self.floats.push((self.cells.len(), value));
                None
            }
            Cell::Digits(digits) => Some(digits),
            Cell::Text(text) if text == NULL => Some(format!("\"{NULL}\"")),
            Cell::Text(text) if !self.keeps_lines => Some(terminal_safe(&text).into_owned()),
            Cell::Text(text) => {
                let lines: Vec<_> = text.lines().map(terminal_safe).collect();
                Some(lines.join("\n"))
            }
            other => Some(terminal_safe(&other.into_json().to_string()).into_owned()),
        };
        self.cells.push(text);
    }

    /// Takes the archives out of a column of paths, and gives the lines that name them.
    pub fn drop_archives(&mut self) -> Vec<String> {
        let kind = self.header.rsplit(['_', '.']).next().unwrap_or_default();
        match ["path", "library", "file", "where"].contains(&kind) {
            true => archives::drop_from(&mut self.cells),
            false => Vec::new(),
        }
    }

    pub fn shorten_huge_names(&mut self) {
        let is_symbol = |text: &str| {
            text.chars()
                .all(|c| c.is_alphanumeric() || "_$".contains(c))
        };
        let is_name = |text: &&mut String| is_cpp_name(text) || is_symbol(text);
        let mut names = Vec::from_iter(self.cells.iter_mut().flatten().filter(is_name));
        if names.iter().any(|it| it.len() > WIDEST_NAME) {
            let shown = shorten_apart(
                &Vec::from_iter(names.iter().map(|it| it.as_str())),
                WIDEST_NAME,
            );
            (names.iter_mut().zip(shown)).for_each(|(name, shown)| **name = shown);
        }
    }

    /// Rounds and measures the cells, once the page has all its rows.
    pub fn close_page(&mut self) {
        let decimals = self
            .floats
            .iter()
            .map(|&(_, value)| number::decimals(value));
        let decimals = decimals.max().unwrap_or(0);
        for (row, value) in self.floats.drain(..) {
            self.cells[row] = Some(number::rounded(value, decimals));
        }
        let texts = self
            .cells
            .iter()
            .map(|cell| cell.as_deref().unwrap_or(NULL));
        let widths = texts.flat_map(str::lines).map(str::width);
        self.widest_cell = widths.max().unwrap_or(0);
        let mut filled = self
            .cells
            .iter()
            .flatten()
            .filter(|t| !t.is_empty())
            .peekable();
        self.all_quantities = filled.peek().is_some() && filled.all(|t| number::is_quantity(t));
    }

    pub fn clear(&mut self) {
        self.cells.clear();
    }

    pub fn header(&self) -> &str {
        &self.header
    }

    pub fn header_in(&self, width: usize, may_shorten: bool) -> String {
        shorten(&self.header, if may_shorten { width } else { usize::MAX })
    }

    pub fn aligns_right(&self) -> bool {
        self.is_numeric || self.all_quantities
    }

    /// The cells within `width`: names and paths shortened, sentences wrapped, numbers whole.
    pub fn fitted(&self, width: Option<usize>) -> Vec<Option<String>> {
        let Some(width) = width.filter(|&width| width < self.widest_cell && !self.is_numeric)
        else {
            return self.cells.clone();
        };
        let texts = self.cells.iter().flatten().map(String::as_str);
        let names: Vec<&str> = texts.filter(|text| !is_prose(text)).collect();
        let mut shortened = shorten_apart(&names, width).into_iter();
        let fit = |cell: &Option<String>| match cell.as_deref()? {
            text if is_prose(text) => Some(wrap(text, width)),
            _ => shortened.next(),
        };
        self.cells.iter().map(fit).collect()
    }

    fn natural_width(&self) -> usize {
        self.widest_cell.max(self.header.width())
    }

    fn least_width(&self) -> usize {
        let numbers = if self.is_numeric { self.widest_cell } else { 0 };
        let label = self.header.width().min(NARROWEST_TEXT + 8);
        self.natural_width()
            .min(NARROWEST_TEXT)
            .max(label)
            .max(numbers)
    }
}

pub(super) struct Grid {
    pub widths: Vec<usize>,
    /// The spaces between two columns.
    pub gap: usize,
}

/// `None` if the columns cannot stand side by side.
pub(super) fn grid(columns: &[PageColumn], available: Option<usize>) -> Option<Grid> {
    let capped = |cap: usize| -> Vec<usize> {
        let width = |column: &PageColumn| column.natural_width().min(cap).max(column.least_width());
        columns.iter().map(width).collect()
    };
    let Some(available) = available else {
        let mut widths = capped(WIDEST_PADDING);
        (widths.last_mut().into_iter()).for_each(|last| *last = WIDEST_NAME.min(*last));
        return Some(Grid { widths, gap: GAP });
    };
    // The widest columns give way first.
    let widest = columns.iter().map(PageColumn::natural_width).max()?;
    // A matrix of marks reads well with less between its columns, and its names need the room.
    let is_matrix = columns
        .iter()
        .filter(|it| it.natural_width() <= WIDEST_MARK)
        .count()
        >= MARKS_IN_MATRIX;
    let gap = if is_matrix { 1 } else { GAP };
    let gaps = gap * columns.len().saturating_sub(1);
    let mut candidates = (0..=widest.min(available)).rev().map(capped);
    let widths = candidates.find(|widths| widths.iter().sum::<usize>() + gaps <= available)?;
    Some(Grid { widths, gap })
}

fn is_prose(text: &str) -> bool {
    text.contains('\n') || (text.contains(' ') && !is_cpp_name(text))
}

/// Breaks lines at spaces. A word too long for a line of its own is shortened.
pub fn wrap(text: &str, width: usize) -> String {
    let mut out = String::with_capacity(text.len());
    for line in text.split('\n') {
        let mut used = 0;
        for (index, word) in line.split(' ').enumerate() {
            let word = shorten(word, width);
            if index > 0 {
                let fits = used + 1 + word.width() <= width;
                out.push(if fits { ' ' } else { '\n' });
                used = if fits { used + 1 } else { 0 };
            }
            used += word.width();
            out.push_str(&word);
        }
        out.push('\n');
    }
    out.pop();
    out
}
