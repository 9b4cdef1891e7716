//! Finds the regions of a desktop that vary by themselves, such as a panel's clock or a caret.

use std::ops::Range;

use reenact_store::{Pixels, event::Rect};

use crate::{Checked, Difference, IgnoreRule, Logged, Result, diff::exactly_changed_regions};

/// A larger difference is a window that is missing or elsewhere, and no noise.
const MAX_NOISE_HEIGHT: u32 = 48;
/// How far a region grows around the characters that happened to differ, in pixels up and down and in line heights
/// to each side.
const MAX_RISE: usize = 12;
const MAX_REACH: usize = 12;

/// What differs from the recording before any action is noise. Later, it must also differ between two checks.
pub(crate) fn learn(checked: &Checked, earlier: Option<&Checked>) -> Result<Vec<IgnoreRule>> {
    let pixels = |(log, run): &Logged, index: u32| {
        let seen = run.steps.get(index as usize).and_then(|step| step.observation.as_ref());
        seen.map(|seen| log.pixels(&seen.frame)).transpose()
    };
    let has_run = |pass: &Checked, index: u32| {
        let steps = pass.diff.steps.iter().take(index as usize + 1);
        steps
            .flat_map(|step| &step.differences)
            .all(|difference| matches!(difference, Difference::Pixels { .. } | Difference::Diverged(_)))
    };
    let mut known = checked.ignore.regions.clone();
    for step in checked.diff.steps.iter().filter(|step| !step.verdict.passes() && has_run(checked, step.index)) {
        let other = match earlier {
            _ if step.index == 0 => &checked.sides[0],
            Some(earlier) if has_run(earlier, step.index) => &earlier.sides[1],
            _ => break,
        };
        let (Some(now), Some(then)) = (pixels(&checked.sides[1], step.index)?, pixels(other, step.index)?) else {
            break;
        };
        while let Some(region) = next_noise(&now, &then, &known) {
            known.push(region);
        }
        // With that ignored, the next pass waits for the right moment of a caret, which then needs no rule.
        if step.index == 0 && known.len() > checked.ignore.regions.len() {
            break;
        }
    }
    let learnt = known.split_off(checked.ignore.regions.len());
    Ok(learnt.into_iter().map(|region| IgnoreRule { region: Some(region), ..IgnoreRule::default() }).collect())
}

/// Nothing if the frames also differ in something large, of which a small difference may be a part.
fn next_noise(now: &Pixels, then: &Pixels, known: &[Rect]) -> Option<Rect> {
    let regions = (now.bounds() == then.bounds()).then(|| exactly_changed_regions(now, then, known))?;
    let region = *regions.first().filter(|_| regions.iter().all(|region| region.height <= MAX_NOISE_HEIGHT))?;
    // A caret is a plain bar that is there or not, and the text beside it matters.
    let is_caret = region.height > region.width && is_plain(now, region) && is_plain(then, region);
    Some(if is_caret { region } else { phrase_around(now, region) })
}

fn is_plain(pixels: &Pixels, area: Rect) -> bool {
    let (columns, rows) = pixels.spans(area);
    rows.clone().all(|y| columns.clone().all(|x| colour(pixels, x, y) == colour(pixels, columns.start, rows.start)))
}

/// The whole of a text of which `area` is a part, since a clock's other digits will change too.
fn phrase_around(pixels: &Pixels, area: Rect) -> Rect {
    let (width, height) = (pixels.width as usize, pixels.height as usize);
    let is_edge = |x: usize, y: usize| x > 0 && colour(pixels, x, y) != colour(pixels, x - 1, y);
    let (mut columns, mut rows) = pixels.spans(area);
    // The first round finds the height of the characters that differed, and the second that of their neighbours.
    for _ in 0..2 {
        rows = grown(rows, height, MAX_RISE / 2, 1, |y| columns.clone().any(|x| is_edge(x, y)));
        let gap = 2 * rows.len();
        columns = grown(columns, width, MAX_REACH * rows.len() / 2, gap, |x| rows.clone().any(|y| is_edge(x, y)));
    }
    // Other digits may be wider or taller.
    let padded = |span: &Range<usize>, by: usize, limit: usize| span.start.saturating_sub(by)..limit.min(span.end + by);
    let (columns, rows) = (padded(&columns, rows.len() / 2, width), padded(&rows, 2, height));
    Rect { x: columns.start as i32, y: rows.start as i32, width: columns.len() as u32, height: rows.len() as u32 }
}

/// Extends `span` by at most `reach` each way, to the last line with ink before `gap` blank ones.
fn grown(span: Range<usize>, limit: usize, reach: usize, gap: usize, has_ink: impl Fn(usize) -> bool) -> Range<usize> {
    let extend = |from: usize, lines: &mut dyn Iterator<Item = usize>| {
        let inked = lines.take(reach).filter(|&line| has_ink(line));
        inked.fold(from, |last, line| if line.abs_diff(last) <= gap { line } else { last })
    };
    extend(span.start, &mut (0..span.start).rev())..extend(span.end - 1, &mut (span.end..limit)) + 1
}

fn colour(pixels: &Pixels, x: usize, y: usize) -> &[u8] {
    &pixels.row(y)[x * 3..][..3]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// White, with black boxes.
    fn screen(boxes: &[[usize; 4]]) -> Pixels {
        let mut pixels = Pixels::filled(400, 200, [255; 3]);
        for &[x, y, width, height] in boxes {
            (y..y + height).for_each(|y| pixels.rgb[(y * 400 + x) * 3..][..width * 3].fill(0));
        }
        pixels
    }

    #[test]
    fn a_digit_stands_for_its_clock_and_a_caret_only_for_itself() {
        let (hours, far) = ([[300, 10, 6, 10], [310, 10, 6, 10], [324, 10, 6, 10]], [200, 10, 6, 10]);
        let clock = |last: [usize; 4]| screen(&[&hours[..], &[far, last]].concat());
        let learnt = next_noise(&clock([334, 10, 6, 10]), &clock([336, 14, 2, 6]), &[]).unwrap();
        assert_eq!(learnt, Rect { x: 295, y: 8, width: 51, height: 14 });
        assert_eq!(next_noise(&clock([334, 10, 6, 10]), &screen(&[far]), &[learnt]), None);

        let caret = next_noise(&screen(&[far, [208, 8, 1, 14]]), &screen(&[far]), &[]);
        assert_eq!(caret, Some(Rect { x: 208, y: 8, width: 1, height: 14 }));
    }

    #[test]
    fn a_missing_window_is_no_noise() {
        assert_eq!(next_noise(&screen(&[[5, 5, 9, 9], [50, 50, 200, 100]]), &screen(&[]), &[]), None);
    }
}
