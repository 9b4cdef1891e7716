//! Two runs that decided for themselves, side by side.

use reenact_recorder::describe::escaped;
use reenact_replayer::{Alignment, Pairing, Parting};

use super::{Line, Tone};

const MAX_REASON_CHARS: usize = 200;

pub fn decisions(alignment: &Alignment, parting: &Parting, sides: &[String; 2]) -> Vec<Line> {
    let mut lines: Vec<_> = alignment.steps.iter().map(step).collect();
    lines.extend([Line::default(), Line::of(Tone::Strong, format!("The decisions part at step {}", parting.step))]);
    for (side, (tone, sign)) in [(Tone::Bad, '-'), (Tone::Good, '+')].into_iter().enumerate() {
        let action = parting.actions[side].as_deref().unwrap_or("had ended");
        lines.push(Line::of(tone, format!("  {sign} {}: {action}", sides[side])));
        let reason = parting.reasons[side].as_deref().map(|reason| escaped(reason, MAX_REASON_CHARS));
        lines.extend(reason.map(|reason| Line::of(Tone::Faint, format!("    {reason}"))));
    }
    lines
}

fn step(pairing: &Pairing) -> Line {
    let [left, right] =
        [pairing.left, pairing.right].map(|index| index.map(|index| index.to_string()).unwrap_or_default());
    let (tone, sign) = match (pairing.left, pairing.right) {
        (_, None) => (Tone::Bad, '-'),
        (None, _) => (Tone::Good, '+'),
        _ => (Tone::Plain, ' '),
    };
    Line::of(Tone::Faint, format!("{left:>4}{right:>4}  "))
        .and(tone, format!("{sign} {}", pairing.action))
        .and(Tone::Doubtful, if pairing.page_differs { "  (the page differs)" } else { "" })
}

pub fn totals(alignment: &Alignment, sides: &[String; 2]) -> Vec<Line> {
    if !alignment.has_totals_to_tell() {
        return Vec::new();
    }
    let cells = |(row, cells): (usize, Vec<String>)| -> [Line; 4] {
        let tone = |column| if row == 0 || column == 0 { Tone::Faint } else { Tone::Plain };
        std::array::from_fn(|column| Line::of(tone(column), cells.get(column).map_or("", String::as_str)))
    };
    [vec![Line::default()], Line::table(alignment.table(sides).into_iter().enumerate().map(cells).collect())].concat()
}
