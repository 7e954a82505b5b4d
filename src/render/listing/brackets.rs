//! Draws each loop as a bracket beside its instructions, outer loops to the left.

use std::collections::{BTreeMap, HashMap};

use super::row::Row;

/// Deeper loops share the brackets of the loops around them.
const DEEPEST: usize = 12;

pub struct Brackets<'a> {
    rows: &'a [Row],
    /// By loop: the loops that hold it, outermost first, and then itself.
    chains: HashMap<i64, Vec<i64>>,
    /// By loop: its first and last row.
    extents: HashMap<i64, (usize, usize)>,
    depth: usize,
}

impl<'a> Brackets<'a> {
    pub fn new(rows: &'a [Row]) -> Self {
        // Each loop is numbered directly before those nested in it.
        let depths: BTreeMap<_, _> = rows.iter().filter_map(|row| row.in_loop).collect();
        let (mut chains, mut chain) = (HashMap::new(), Vec::new());
        for (id, depth) in depths {
            chain.truncate((depth as usize).saturating_sub(1));
            chain.push(id);
            chains.insert(id, chain[..chain.len().min(DEEPEST)].to_vec());
        }
        let mut extents = HashMap::new();
        for (index, row) in rows.iter().enumerate() {
            for &id in row.in_loop.map_or(&[][..], |(id, _)| &chains[&id]) {
                extents.entry(id).or_insert((index, index)).1 = index;
            }
        }
        Self {
            rows,
            depth: chains.values().map(Vec::len).max().unwrap_or(0),
            chains,
            extents,
        }
    }

    /// For the row itself. Code within a loop's extent that is not part of it leaves a gap.
    pub fn beside(&self, index: usize) -> String {
        self.draw(index, |first, last| match (index == first, index == last) {
            (true, true) => '[',
            (true, false) => '┌',
            (false, true) => '└',
            (false, false) => '│',
        })
    }

    /// For a comment above the row.
    pub fn above(&self, index: usize) -> String {
        self.draw(index, |first, _| if index == first { ' ' } else { '│' })
    }

    fn draw(&self, index: usize, mark: impl Fn(usize, usize) -> char) -> String {
        let chain = (self.rows[index].in_loop).map_or(&[][..], |(id, _)| &self.chains[&id]);
        let extents = chain.iter().map(|id| self.extents[id]);
        let marks: String = extents.map(|(first, last)| mark(first, last)).collect();
        format!("{marks:width$}", width = self.depth + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loops_that_touch_keep_their_own_brackets() {
        let loops = [(1, 1), (2, 2), (2, 2), (3, 1), (0, 0), (3, 1)];
        let rows = loops.map(|found| Row {
            in_loop: Some(found).filter(|found| found.0 > 0),
            ..Row::default()
        });
        let brackets = Brackets::new(&rows);
        let drawn = [0, 1, 2, 3, 4, 5].map(|index| brackets.beside(index));
        assert_eq!(drawn, ["┌  ", "│┌ ", "└└ ", "┌  ", "   ", "└  "]);
    }
}
