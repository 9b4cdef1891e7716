//! The ZRLE encoding: tiles of runs and palettes, in one zlib stream that lasts as long as the connection.

use std::io;

use flate2::{Decompress, FlushDecompress};
use reenact_store::Pixels;
use tokio::io::{AsyncRead, AsyncReadExt};

use super::{malformed, updates::Area};

pub const TILE: usize = 64;
/// A tile's kind and its largest palette.
const MAX_TILE_HEAD: usize = 1 + 127 * 3;
/// What zlib may add to data that it cannot shrink, beside a share of its length.
const ZLIB_SLACK: usize = 1024;

pub struct Zrle(Decompress);

impl Zrle {
    pub fn new() -> Self {
        Self(Decompress::new(true))
    }

    /// `area` is within `pixels`.
    pub async fn read(
        &mut self,
        reader: &mut (impl AsyncRead + Unpin),
        area: Area,
        pixels: &mut Pixels,
    ) -> io::Result<()> {
        // At worst each pixel is a run of its own.
        let most =
            area.width * area.height * 4 + area.width.div_ceil(TILE) * area.height.div_ceil(TILE) * MAX_TILE_HEAD;
        let length = reader.read_u32().await? as usize;
        if length > most + most / 8 + ZLIB_SLACK {
            return Err(malformed("more data than its rectangle can hold"));
        }
        let (mut packed, mut plain) = (vec![0; length], Vec::with_capacity(most + 1));
        reader.read_exact(&mut packed).await?;
        let before = self.0.total_in();
        let inflated = self.0.decompress_vec(&packed, &mut plain, FlushDecompress::Sync);
        let is_sound = inflated.is_ok() && self.0.total_in() - before == length as u64 && plain.len() <= most;
        is_sound.then(|| paint(&plain, area, pixels)).flatten().ok_or_else(|| malformed("a damaged picture"))
    }
}

fn paint(data: &[u8], area: Area, pixels: &mut Pixels) -> Option<()> {
    let mut data = Tiles(data);
    for y in (0..area.height).step_by(TILE) {
        for x in (0..area.width).step_by(TILE) {
            let (width, height) = (TILE.min(area.width - x), TILE.min(area.height - y));
            let (rgb, tile) = (data.tile(width, height)?, Area { x: area.x + x, y: area.y + y, width, height });
            rgb.chunks_exact(width * 3).enumerate().for_each(|(y, row)| tile.row_in(pixels, y).copy_from_slice(row));
        }
    }
    Some(())
}

/// The bytes that are still to be read.
struct Tiles<'a>(&'a [u8]);

impl<'a> Tiles<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    fn byte(&mut self) -> Option<usize> {
        self.0.split_off_first().map(|&byte| byte.into())
    }

    fn tile(&mut self, width: usize, height: usize) -> Option<Vec<u8>> {
        let kind = self.byte()?;
        let palette = self.take((kind & 127) * 3)?.as_chunks::<3>().0;
        match kind {
            0 => self.take(width * height * 3).map(<[u8]>::to_vec),
            1 => Some(palette[0].repeat(width * height)),
            2..=16 => self.packed(palette, width, height),
            128 | 130.. => self.runs(palette, width * height),
            _ => None,
        }
    }

    fn packed(&mut self, palette: &[[u8; 3]], width: usize, height: usize) -> Option<Vec<u8>> {
        let bits = (palette.len().next_power_of_two().ilog2() as usize).next_power_of_two();
        let mut rgb = Vec::with_capacity(width * height);
        for _ in 0..height {
            let row = self.take((width * bits).div_ceil(8))?;
            for bit in (0..width).map(|x| x * bits) {
                rgb.push(*palette.get(usize::from(row[bit / 8] << (bit % 8)) >> (8 - bits))?);
            }
        }
        Some(rgb.into_flattened())
    }

    /// Without a palette, each run has its own colour.
    fn runs(&mut self, palette: &[[u8; 3]], count: usize) -> Option<Vec<u8>> {
        let mut rgb = Vec::with_capacity(count * 3);
        while rgb.len() < count * 3 {
            let (colour, mut goes_on) = match palette {
                [] => (self.take(3)?, true),
                _ => self.byte().and_then(|index| Some((&palette.get(index & 127)?[..], index > 127)))?,
            };
            let mut length = 1;
            while goes_on {
                let more = self.byte()?;
                (length, goes_on) = (length + more, more == 255);
            }
            rgb.extend_from_slice(&(length <= count - rgb.len() / 3).then(|| colour.repeat(length))?);
        }
        Some(rgb)
    }
}
