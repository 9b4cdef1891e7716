//! The only way that text reaches the terminal. Pages and models write much of it, so it can never act as a control.

use console::Style;
use reenact_recorder::describe::escaped;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Doubtful,
    Bad,
}

impl Tone {
    fn style(self) -> Style {
        let style = Style::new();
        match self {
            Self::Plain => style,
            Self::Strong => style.bold(),
            Self::Faint => style.dim(),
            Self::Good => style.green(),
            Self::Doubtful => style.yellow(),
            Self::Bad => style.red(),
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Line {
    spans: Vec<(Tone, String)>,
}

impl Line {
    pub fn of(tone: Tone, text: impl AsRef<str>) -> Self {
        Self::default().and(tone, text)
    }

    pub fn plain(text: impl AsRef<str>) -> Self {
        Self::of(Tone::Plain, text)
    }

    pub fn and(mut self, tone: Tone, text: impl AsRef<str>) -> Self {
        self.spans.push((tone, escaped(text.as_ref(), usize::MAX)));
        self
    }

    /// Adds spaces up to `column`.
    pub fn pad_to(self, column: usize) -> Self {
        let spaces = " ".repeat(column.saturating_sub(self.width()));
        self.and(Tone::Plain, spaces)
    }

    /// Continues with `text`, whose later lines are aligned under its first.
    pub fn paragraph(self, tone: Tone, text: &str) -> Vec<Self> {
        let indent = Self::default().pad_to(self.width());
        let leads = std::iter::once(self).chain(std::iter::repeat(indent));
        leads.zip(text.trim_end().lines()).map(|(lead, line)| lead.and(tone, line.replace('\t', "  "))).collect()
    }

    /// Lines whose cells are aligned in columns.
    pub fn table<const N: usize>(rows: Vec<[Self; N]>) -> Vec<Self> {
        let widths: [usize; N] =
            std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
        let padded =
            |row: [Self; N]| row.into_iter().zip(widths).flat_map(|(cell, width)| cell.pad_to(width + 2).spans);
        rows.into_iter().map(|row| Self { spans: padded(row).collect() }).collect()
    }

    fn width(&self) -> usize {
        self.spans.iter().map(|(_, text)| console::measure_text_width(text)).sum()
    }

    pub(super) fn render(&self, colour: bool) -> String {
        let styled = |(tone, text): &(Tone, String)| tone.style().force_styling(colour).apply_to(text).to_string();
        self.spans.iter().map(styled).collect::<String>().trim_end().to_owned()
    }
}

/// JSON escapes only the oldest controls. The rest can occur only within its strings, where an escape means the same.
pub(super) fn escape_json(json: &str) -> String {
    let is_control = |c: char| c > '~' && escaped(c.encode_utf8(&mut [0; 4]), 1).starts_with('\\');
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        if is_control(c) { safe += &format!("\\u{:04x}", u32::from(c)) } else { safe.push(c) }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "a\x1b[2J\r\n\u{9b}\u{202e}é";

    #[test]
    fn controls_become_visible_text() {
        assert_eq!(Line::plain(HOSTILE).render(false), r"a\u{1b}[2J\r\n\u{9b}\u{202e}é");
    }

    #[test]
    fn json_keeps_its_meaning_without_controls() {
        let json = escape_json(&serde_json::to_string(HOSTILE).unwrap());
        assert_eq!(json, r#""a\u001b[2J\r\n\u009b\u202eé""#);
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), HOSTILE);
    }
}
