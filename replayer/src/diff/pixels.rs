//! Where two frames of one size differ. There is no tolerance: a single level of a single pixel counts.

use reenact_store::{Pixels, event::Rect};
use serde::Serialize;

/// Differing pixels in the same or in touching cells of this size form one region, so a word is one and not five.
const CELL: u32 = 8;
/// Smoothing may move a pixel by this fraction of the contrast around it, which is an edge moving as far.
const MAX_SMOOTHING_DIVISOR: u8 = 4;
/// Browsers snap straight edges to whole pixels, so this many in a line that change alike are a border's colour.
const STRAIGHT_RUN: u32 = 6;

const CHANGED: [u8; 3] = [230, 0, 60];
const OUTLINE: [u8; 3] = [255, 150, 0];
const OUTLINE_GAP: i32 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Region {
    #[serde(flatten)]
    pub bounds: Rect,
    /// How many pixels in it differ.
    pub pixels: u32,
}

/// Regions from top to bottom, by whether every pixel in them is mere anti-aliasing.
#[derive(Debug, Default)]
pub(super) struct Regions {
    pub changed: Vec<Region>,
    pub anti_aliased: Vec<Region>,
}

#[derive(Clone, Copy)]
struct Patch {
    min: (u32, u32),
    max: (u32, u32),
    pixels: u32,
    anti_aliased: bool,
}

impl Patch {
    fn merge(self, other: Self) -> Self {
        Self {
            min: (self.min.0.min(other.min.0), self.min.1.min(other.min.1)),
            max: (self.max.0.max(other.max.0), self.max.1.max(other.max.1)),
            pixels: self.pixels + other.pixels,
            anti_aliased: self.anti_aliased && other.anti_aliased,
        }
    }

    fn region(self) -> Region {
        let (width, height) = (self.max.0 - self.min.0 + 1, self.max.1 - self.min.1 + 1);
        Region { bounds: Rect { x: self.min.0 as i32, y: self.min.1 as i32, width, height }, pixels: self.pixels }
    }
}

pub(super) fn regions(left: &Pixels, right: &Pixels, excuse_anti_aliasing: bool) -> Regions {
    let (columns, rows) = (left.width.div_ceil(CELL), left.height.div_ceil(CELL));
    let index = |(column, row): (u32, u32)| (row * columns + column) as usize;
    let mut cells: Vec<Option<Patch>> = vec![None; (columns * rows) as usize];
    for at in differing(left, right) {
        let cell = &mut cells[index((at.0 / CELL, at.1 / CELL))];
        let excusable = excuse_anti_aliasing && cell.is_none_or(|patch| patch.anti_aliased);
        let pixel = Patch { min: at, max: at, pixels: 1, anti_aliased: excusable && is_anti_aliasing(left, right, at) };
        *cell = Some(cell.map_or(pixel, |patch| patch.merge(pixel)));
    }

    let mut found = Regions::default();
    for start in (0..rows).flat_map(|row| (0..columns).map(move |column| (column, row))) {
        let Some(mut patch) = cells[index(start)].take() else { continue };
        let mut frontier = vec![start];
        while let Some(cell) = frontier.pop() {
            for next in around(cell, columns, rows) {
                if let Some(touching) = cells[index(next)].take() {
                    patch = patch.merge(touching);
                    frontier.push(next);
                }
            }
        }
        if patch.anti_aliased { &mut found.anti_aliased } else { &mut found.changed }.push(patch.region());
    }
    found
}

pub(crate) fn changed_regions(left: &Pixels, right: &Pixels) -> Vec<Rect> {
    regions(left, right, true).changed.into_iter().map(|region| region.bounds).collect()
}

/// With no excuse for anti-aliasing.
pub(crate) fn exactly_changed_regions(left: &Pixels, right: &Pixels, ignored: &[Rect]) -> Vec<Rect> {
    let mut right = right.clone();
    ignored.iter().for_each(|&area| _ = copy_area(left, &mut right, area));
    regions(left, &right, false).changed.into_iter().map(|region| region.bounds).collect()
}

/// An element's area, and the pixels around it that smoothing reaches.
pub(super) fn with_smoothed_edge(Rect { x, y, width, height }: Rect) -> Rect {
    let (width, height) = (width.saturating_add(2), height.saturating_add(2));
    Rect { x: x.saturating_sub(1), y: y.saturating_sub(1), width, height }
}

/// Makes `area` equal in both frames. Returns whether it differed.
pub(super) fn copy_area(from: &Pixels, to: &mut Pixels, area: Rect) -> bool {
    let ((columns, rows), mut differed) = (from.spans(area), false);
    for start in rows.map(|y| offset(from, (columns.start as u32, y as u32))) {
        let row = start..start + columns.len() * 3;
        differed |= from.rgb[row.clone()] != to.rgb[row.clone()];
        to.rgb[row.clone()].copy_from_slice(&from.rgb[row]);
    }
    differed
}

/// `right` faded, with the differing pixels in red and a box around each region.
pub(super) fn highlight(left: &Pixels, right: &Pixels) -> Pixels {
    let mut image = Pixels { rgb: right.rgb.iter().map(|level| 255 - (255 - level) / 4).collect(), ..*right };
    let mut paint = |x: i32, y: i32, colour: [u8; 3]| {
        if (0..right.width as i32).contains(&x) && (0..right.height as i32).contains(&y) {
            image.rgb[offset(right, (x as u32, y as u32))..][..3].copy_from_slice(&colour);
        }
    };
    for Region { bounds, .. } in regions(left, right, false).changed {
        let (x0, x1) = (bounds.x - OUTLINE_GAP, bounds.x + bounds.width as i32 - 1 + OUTLINE_GAP);
        let (y0, y1) = (bounds.y - OUTLINE_GAP, bounds.y + bounds.height as i32 - 1 + OUTLINE_GAP);
        let sides = (x0..=x1).flat_map(|x| [(x, y0), (x, y1)]).chain((y0..=y1).flat_map(|y| [(x0, y), (x1, y)]));
        sides.for_each(|(x, y)| paint(x, y, OUTLINE));
    }
    differing(left, right).for_each(|(x, y)| paint(x as i32, y as i32, CHANGED));
    image
}

fn differing(left: &Pixels, right: &Pixels) -> impl Iterator<Item = (u32, u32)> {
    let stride = left.width as usize * 3;
    let rows = left.rgb.chunks_exact(stride).zip(right.rgb.chunks_exact(stride)).zip(0..);
    rows.filter(|((a, b), _)| a != b).flat_map(|((a, b), y)| {
        let pixels = a.as_chunks::<3>().0.iter().zip(b.as_chunks::<3>().0).zip(0..);
        pixels.filter(|((a, b), _)| a != b).map(move |(_, x)| (x, y))
    })
}

/// Anti-aliasing only mixes the colours that meet at an edge in a slightly different ratio. A new colour lies outside
/// the old ones somewhere, and a new shape moves some pixel far.
fn is_anti_aliasing(left: &Pixels, right: &Pixels, at: (u32, u32)) -> bool {
    let is_mix = |image: &Pixels, other: &Pixels| {
        (0..3).all(|channel| {
            let levels = around(at, other.width, other.height).map(|near| colour(other, near)[channel]);
            let (low, high) = levels.fold((u8::MAX, 0), |(low, high), level| (level.min(low), level.max(high)));
            let (level, was) = (colour(image, at)[channel], colour(other, at)[channel]);
            (low..=high).contains(&level) && level.abs_diff(was) <= (high - low) / MAX_SMOOTHING_DIVISOR
        })
    };
    let change = |at| (colour(left, at), colour(right, at));
    let starts_line = |(dx, dy): (u32, u32)| {
        let mut line = (1..STRAIGHT_RUN).map(|n| (at.0 + n * dx, at.1 + n * dy));
        line.all(|next| next.0 < left.width && next.1 < left.height && change(next) == change(at))
    };
    is_mix(left, right) && is_mix(right, left) && !starts_line((1, 0)) && !starts_line((0, 1))
}

/// The 3 by 3 block around a place in a grid.
fn around((x, y): (u32, u32), width: u32, height: u32) -> impl Iterator<Item = (u32, u32)> {
    let span = |centre: u32, limit: u32| centre.saturating_sub(1)..limit.min(centre + 2);
    span(y, height).flat_map(move |y| span(x, width).map(move |x| (x, y)))
}

fn offset(image: &Pixels, (x, y): (u32, u32)) -> usize {
    (y as usize * image.width as usize + x as usize) * 3
}

fn colour(image: &Pixels, at: (u32, u32)) -> &[u8] {
    &image.rgb[offset(image, at)..][..3]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A grey shape on white, smoothed by sampling each pixel 64 times.
    fn draw(ink: u8, shape: impl Fn(f32, f32) -> bool) -> Pixels {
        let level = |x: u32, y: u32| {
            let sample = |n: &u32| shape(x as f32 + (n % 8) as f32 / 8.0, y as f32 + (n / 8) as f32 / 8.0);
            (255 - (0..64).filter(sample).count() * usize::from(255 - ink) / 64) as u8
        };
        Pixels {
            width: 50,
            height: 30,
            rgb: (0..30).flat_map(|y| (0..50).flat_map(move |x| [level(x, y); 3])).collect(),
        }
    }

    fn ring(centre: f32, inner: f32, outer: f32) -> impl Fn(f32, f32) -> bool {
        move |x, y| (inner..outer).contains(&(x - centre).hypot(y - 15.0))
    }

    fn is_changed(left: &Pixels, right: &Pixels) -> bool {
        !regions(left, right, true).changed.is_empty()
    }

    #[test]
    fn separate_changes_get_their_own_tight_boxes() {
        let left = Pixels::filled(50, 30, [255; 3]);
        let mut right = left.clone();
        for at in [(6, 1), (9, 2), (49, 29)] {
            right.rgb[offset(&left, at) + 2] = 254;
        }
        let boxed = |x, y, width, height, pixels| Region { bounds: Rect { x, y, width, height }, pixels };
        assert_eq!(regions(&left, &right, true).changed, [boxed(6, 1, 4, 2, 2), boxed(49, 29, 1, 1, 1)]);

        let image = highlight(&left, &right);
        assert_eq!([(6, 1), (3, 1), (30, 15)].map(|at| colour(&image, at)), [&CHANGED, &OUTLINE, &[255; 3]]);
    }

    #[test]
    fn a_curve_smoothed_a_little_differently_is_excused_only_on_request() {
        let (left, right) = (draw(0x33, ring(15.0, 0.0, 7.0)), draw(0x33, ring(15.1, 0.0, 7.0)));
        let found = regions(&left, &right, true);
        assert!(found.changed.is_empty() && !found.anti_aliased.is_empty(), "{found:?}");
        assert!(regions(&left, &right, false).anti_aliased.is_empty());
    }

    #[test]
    fn another_shade_is_changed_even_in_strokes_thinner_than_a_pixel() {
        for inner in [0.0, 5.0, 6.4] {
            assert!(is_changed(&draw(0x33, ring(15.0, inner, 7.0)), &draw(0x55, ring(15.0, inner, 7.0))), "{inner}");
        }
    }

    #[test]
    fn a_zero_that_becomes_an_eight_or_moves_by_a_pixel_is_changed() {
        let zero = ring(15.0, 3.0, 4.0);
        let eight = |x: f32, y: f32| zero(x, y) || ((12.0..18.0).contains(&x) && (14.6..15.4).contains(&y));
        assert!(is_changed(&draw(0x33, &zero), &draw(0x33, eight)));
        assert!(is_changed(&draw(0x33, &zero), &draw(0x33, ring(16.0, 3.0, 4.0))));
    }

    #[test]
    fn a_border_between_two_colours_is_not_taken_for_smoothing() {
        assert!(is_changed(&draw(0, |_, y| y < 10.5), &draw(0, |_, y| y < 10.625)));
    }
}
