//! What a server sends, applied to a copy of its screen. Each length is checked before anything is allocated for it.

use std::io;

use reenact_store::{Pixels, event::Point};
use tokio::io::{AsyncRead, AsyncReadExt};

use super::{malformed, messages::*, zrle::Zrle};

/// An 8K screen.
const MAX_PIXELS: u64 = 7680 * 4320;

pub struct Framebuffer {
    pixels: Pixels,
    /// How many pixels are still to come before the screen is known, at first and after a change of size.
    missing: usize,
    zrle: Zrle,
}

pub enum News {
    Update(Update),
    UnicodeClipboard,
    Nothing,
}

#[derive(Default)]
pub struct Update {
    /// Whether it had the top left pixel.
    pub has_origin: bool,
    /// Where a program has moved the pointer to.
    pub pointer: Option<Point>,
}

#[derive(Clone, Copy)]
pub struct Area {
    pub x: usize,
    pub y: usize,
    pub width: usize,
    pub height: usize,
}

impl Area {
    /// Its `row`, counted from its top.
    pub fn row_in<'a>(&self, pixels: &'a mut Pixels, row: usize) -> &'a mut [u8] {
        &mut pixels.rgb[((self.y + row) * pixels.width as usize + self.x) * 3..][..self.width * 3]
    }
}

impl Framebuffer {
    pub fn new(width: u32, height: u32) -> io::Result<Self> {
        let pixels = blank(width, height)?;
        Ok(Self { missing: pixels.rgb.len() / 3, pixels, zrle: Zrle::new() })
    }

    pub fn size(&self) -> (u32, u32) {
        (self.pixels.width, self.pixels.height)
    }

    pub fn whole(&self) -> Option<&Pixels> {
        (self.missing == 0).then_some(&self.pixels)
    }

    /// Reads one message.
    pub async fn receive(&mut self, reader: &mut (impl AsyncRead + Unpin)) -> io::Result<News> {
        const UPDATE: u8 = 0;
        const COLOUR_MAP: u8 = 1;
        const BELL: u8 = 2;
        const CLIPBOARD: u8 = 3;
        match reader.read_u8().await? {
            UPDATE => {
                let mut update = Update::default();
                skip(reader, 1).await?;
                for _ in 0..reader.read_u16().await? {
                    self.rectangle(reader, &mut update).await?;
                    // A few bytes can ask for much work, which must not keep a time limit from striking.
                    tokio::task::yield_now().await;
                }
                return Ok(News::Update(update));
            }
            COLOUR_MAP => {
                skip(reader, 3).await?;
                let colours = reader.read_u16().await?;
                skip(reader, u64::from(colours) * 6).await?;
            }
            BELL => {}
            CLIPBOARD => return clipboard(reader).await,
            other => return Err(malformed(format!("a message of the unknown type {other}"))),
        }
        Ok(News::Nothing)
    }

    async fn rectangle(&mut self, reader: &mut (impl AsyncRead + Unpin), update: &mut Update) -> io::Result<()> {
        let ((x, y), (width, height)) = (pair(reader).await?, pair(reader).await?);
        let area = Area { x, y, width, height };
        match reader.read_i32().await? {
            DESKTOP_SIZE => {
                self.pixels = blank(width as u32, height as u32)?;
                self.missing = width * height;
                return Ok(());
            }
            CURSOR => return skip(reader, (width as u64 * 4 + width.div_ceil(8) as u64) * height as u64).await,
            CURSOR_POSITION => {
                update.pointer = Some(Point { x: x as i32, y: y as i32 });
                return Ok(());
            }
            RAW => self.raw(reader, self.inside(area)?).await?,
            COPY_RECT => {
                let (x, y) = pair(reader).await?;
                self.copy(self.inside(Area { x, y, ..area })?, self.inside(area)?);
            }
            ZRLE => {
                let area = self.inside(area)?;
                self.zrle.read(reader, area, &mut self.pixels).await?;
            }
            other => return Err(malformed(format!("the encoding {other}, which was not asked for"))),
        }
        self.missing = self.missing.saturating_sub(width * height);
        update.has_origin |= (x, y) == (0, 0);
        Ok(())
    }

    fn inside(&self, area: Area) -> io::Result<Area> {
        let fits =
            area.x + area.width <= self.pixels.width as usize && area.y + area.height <= self.pixels.height as usize;
        fits.then_some(area).ok_or_else(|| malformed("a rectangle outside its screen"))
    }

    async fn raw(&mut self, reader: &mut (impl AsyncRead + Unpin), area: Area) -> io::Result<()> {
        let mut sent = vec![0; area.width * 4];
        for row in 0..area.height {
            reader.read_exact(&mut sent).await?;
            let own = area.row_in(&mut self.pixels, row).as_chunks_mut::<3>().0;
            own.iter_mut().zip(sent.as_chunks::<4>().0).for_each(|(own, &[r, g, b, _])| *own = [r, g, b]);
        }
        Ok(())
    }

    /// The areas may overlap.
    fn copy(&mut self, from: Area, to: Area) {
        let offset = |area: Area, row: usize| ((area.y + row) * self.pixels.width as usize + area.x) * 3;
        for row in (0..to.height).map(|row| if to.y > from.y { to.height - 1 - row } else { row }) {
            self.pixels.rgb.copy_within(offset(from, row)..offset(from, row) + to.width * 3, offset(to, row));
        }
    }
}

fn blank(width: u32, height: u32) -> io::Result<Pixels> {
    match u64::from(width) * u64::from(height) {
        count @ 1..=MAX_PIXELS => Ok(Pixels { width, height, rgb: vec![0; count as usize * 3] }),
        _ => Err(malformed(format!("a screen of {width}x{height}, which is empty or larger than 8K"))),
    }
}

/// The desktop's clipboard is never read.
async fn clipboard(reader: &mut (impl AsyncRead + Unpin)) -> io::Result<News> {
    const OFFER: u32 = CLIPBOARD_CAPABILITIES | CLIPBOARD_TEXT;
    skip(reader, 3).await?;
    let length = reader.read_i32().await?;
    let is_extended = length <= -4;
    let flags = if is_extended { reader.read_u32().await? } else { 0 };
    skip(reader, u64::from(length.unsigned_abs()) - if is_extended { 4 } else { 0 }).await?;
    Ok(if flags & OFFER == OFFER { News::UnicodeClipboard } else { News::Nothing })
}

pub async fn pair(reader: &mut (impl AsyncRead + Unpin)) -> io::Result<(usize, usize)> {
    Ok((reader.read_u16().await?.into(), reader.read_u16().await?.into()))
}

pub async fn skip(reader: &mut (impl AsyncRead + Unpin), count: u64) -> io::Result<()> {
    let skipped = tokio::io::copy(&mut reader.take(count), &mut tokio::io::sink()).await?;
    if skipped == count { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
