//! An answer for people: in a terminal, or as Markdown.

use std::io::Write;

use anyhow::Result;

use super::card::Card;
use super::prose::Prose;
use super::rows::{Format, Style, write_rows};
use super::{Listing, Sources, chart, findings, gate, palette, terminal_safe};
use crate::answer::{Answer, Layout, Section};
use crate::names::shorten_apart;
use crate::value::{group_by, text};

/// `format` is that of a table or of Markdown.
pub fn write(answer: &Answer, format: Format, style: Style, out: &mut dyn Write) -> Result<()> {
    let is_markdown = format == Format::Markdown;
    let mut prose = Prose {
        out,
        style,
        is_markdown,
        has_begun: false,
    };
    for section in &answer.sections {
        let is_empty = section.stream.is_none() && section.rows.is_empty();
        match (section.layout, &section.title) {
            (Layout::Data | Layout::CardLines | Layout::Dataset, _) => continue,
            (Layout::Hint, _) if is_markdown => continue,
            (Layout::Table, Some(_)) | (Layout::Paragraph, _) if is_empty => continue,
            (Layout::Cards | Layout::Findings { .. }, _) => {}
            (_, Some(title)) => prose.heading(title)?,
            (_, None) => prose.gap()?,
        }
        let lines = || {
            section
                .objects()
                .into_iter()
                .map(|row| text(&row, "text").to_owned())
        };
        match section.layout {
            Layout::Paragraph | Layout::Hint => prose.paragraph(lines())?,
            Layout::Lines => lines().try_for_each(|line| prose.item(&line))?,
            Layout::Cards => cards(answer, section, &mut prose)?,
            Layout::Findings {
                are_folded,
                are_measured,
            } => findings::for_people(section, are_folded, are_measured, &mut prose)?,
            Layout::Hunks => hunks(section, &mut prose)?,
            Layout::Violations => gate::for_people(answer, &mut prose)?,
            Layout::Listing { quotes_source } if !is_markdown => {
                let sources = quotes_source.then(|| Sources::of(answer, true));
                let mut listing = Listing::new(style, sources.transpose()?);
                for batch in section.read()?.1 {
                    listing.write(&batch?, prose.out)?;
                }
                listing.finish(prose.out)?;
            }
            _ if section.charts.is_empty() => write_rows(section, format, style, prose.out)?,
            _ => prose.table(&chart::drawn(section.rows.whole()?, section.charts)?, style)?,
        }
        if let Some(footer) = &section.footer {
            writeln!(prose.out, "{}{footer}", if is_markdown { "\n" } else { "" })?;
        }
    }
    Ok(())
}

fn cards(answer: &Answer, titles: &Section, prose: &mut Prose) -> Result<()> {
    let lines = answer
        .sections
        .iter()
        .filter(|it| it.layout == Layout::CardLines);
    let mut lines = group_by("function_id", lines.flat_map(Section::objects).collect());
    let titles = titles.objects();
    let headings = Vec::from_iter(titles.iter().map(|it| text(it, "title")));
    let headings = shorten_apart(&headings, prose.style.width.unwrap_or(usize::MAX));
    for (title, heading) in titles.iter().zip(headings) {
        let lines = lines.remove(&title["function_id"]).unwrap_or_default();
        let card = Card::new(title, &lines);
        prose.heading(&heading)?;
        let text = if prose.is_markdown {
            card.markdown()
        } else {
            card.text(prose.style)
        };
        prose.out.write_all(text.as_bytes())?;
    }
    Ok(())
}

fn hunks(section: &Section, prose: &mut Prose) -> Result<()> {
    let style = Style {
        color: prose.style.color && !prose.is_markdown,
        ..prose.style
    };
    let [open, close] = if prose.is_markdown {
        ["```diff\n", "```\n"]
    } else {
        [""; 2]
    };
    write!(prose.out, "{open}")?;
    for hunk in section.objects().chunk_by(|a, b| a["hunk"] == b["hunk"]) {
        writeln!(prose.out, "@@")?;
        for step in hunk {
            let [old, new] = ["old_pc", "new_pc"].map(|pc| {
                step[pc]
                    .as_i64()
                    .map_or(String::new(), |pc| format!("{pc:04x}"))
            });
            let code = terminal_safe(step["new_text"].as_str().unwrap_or(text(step, "old_text")));
            let (sign, color) = match text(step, "change") {
                "removed" => ('-', palette::RED),
                "added" => ('+', palette::GREEN),
                "registers" => ('~', palette::PLAIN),
                _ => (' ', palette::PLAIN),
            };
            writeln!(
                prose.out,
                "{}",
                style.paint(color, &format!("{sign} {old:>5} {new:>5}  {code}"))
            )?;
        }
    }
    Ok(write!(prose.out, "{close}")?)
}
