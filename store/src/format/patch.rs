//! A frame as the rectangle in which it differs from another.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Effort, compress, decode, decompress, encode};
use crate::{Fault, Pixels, Result, content::MAX_PIXELS};

#[derive(Serialize, Deserialize)]
struct Header {
    width: u32,
    height: u32,
    columns: Range<u32>,
    rows: Range<u32>,
}

impl Header {
    /// Where each row of the rectangle lies in the frame's bytes.
    fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        let offset = |row: u32, column: u32| (row as usize * self.width as usize + column as usize) * 3;
        self.rows.clone().map(move |row| offset(row, self.columns.start)..offset(row, self.columns.end))
    }

    /// The rectangle as it is compressed.
    fn crop(&self, pixels: &Pixels) -> Vec<u8> {
        offset_by_green(self.spans().map(|span| &pixels.rgb[span]).collect::<Vec<_>>().concat())
    }

    fn is_valid(&self) -> bool {
        (1..=MAX_PIXELS).contains(&(u64::from(self.width) * u64::from(self.height)))
            && self.columns.end <= self.width
            && self.rows.end <= self.height
            && self.columns.start <= self.columns.end
    }
}

/// `base` has the same size as `pixels`. Without one, the rectangle is the whole frame.
pub fn make(pixels: &Pixels, base: Option<&Pixels>, effort: Effort) -> Vec<u8> {
    let (width, height) = (pixels.width, pixels.height);
    let (columns, rows) = base.map_or((0..width, 0..height), |base| changed_area(pixels, base));
    let header = Header { width, height, columns, rows };
    // Whatever scrolled within the rectangle is found in what the rectangle held before.
    let before = base.map(|base| header.crop(base)).unwrap_or_default();
    [encode(&header), compress(&header.crop(pixels), &before, effort)].concat()
}

pub fn apply(patch: &[u8], base: Option<Pixels>) -> Result<Pixels, Fault> {
    let damaged = || Fault::Damaged("the pixels do not fit the frame".into());
    let (header, len) = decode::<Header>(patch).filter(|(header, _)| header.is_valid()).ok_or_else(damaged)?;
    let (width, height) = (header.width, header.height);
    let area = header.columns.len() * header.rows.len() * 3;
    let Some(mut pixels) = base else {
        let rgb = offset_by_green(decompress(&patch[len..], &[], area)?);
        let whole = rgb.len() == width as usize * height as usize * 3;
        return whole.then_some(Pixels { width, height, rgb }).ok_or_else(damaged);
    };
    if (pixels.width, pixels.height) != (width, height) {
        return Err(damaged());
    }
    let after = offset_by_green(decompress(&patch[len..], &header.crop(&pixels), area)?);
    let mut rest = after.as_slice();
    for span in header.spans() {
        let row = rest.split_off(..span.len()).ok_or_else(damaged)?;
        pixels.rgb[span].copy_from_slice(row);
    }
    Ok(pixels)
}

/// Swaps red and blue for their distance from green, or back again. Every grey then has two zeros, which saves about a
/// tenth on screenshots. PNG's filters between neighbours save less, because they hide repeated glyphs.
fn offset_by_green(mut rgb: Vec<u8>) -> Vec<u8> {
    for [red, green, blue] in rgb.as_chunks_mut().0 {
        (*red, *blue) = (green.wrapping_sub(*red), green.wrapping_sub(*blue));
    }
    rgb
}

/// The columns and rows of the smallest rectangle outside which two frames are equal.
fn changed_area(a: &Pixels, b: &Pixels) -> (Range<u32>, Range<u32>) {
    let stride = a.width as usize * 3;
    let (mut left, mut right, mut rows) = (stride, 0, None::<Range<u32>>);
    for (y, (a, b)) in (0..).zip(a.rgb.chunks_exact(stride).zip(b.rgb.chunks_exact(stride))) {
        if a == b {
            continue;
        }
        rows = Some(rows.map_or(y, |rows| rows.start)..y + 1);
        if a[..left] != b[..left] {
            left = (0..left).find(|&x| a[x] != b[x]).unwrap_or(left);
        }
        if a[right..] != b[right..] {
            right = (right..stride).rfind(|&x| a[x] != b[x]).map_or(right, |x| x + 1);
        }
    }
    rows.map_or((0..0, 0..0), |rows| ((left / 3) as u32..right.div_ceil(3) as u32, rows))
}
