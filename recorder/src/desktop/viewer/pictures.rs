//! Updates for a viewer: the tiles that it does not have yet.

use std::{
    io::{self, Write},
    sync::Arc,
};

use bytes::BufMut;
use flate2::{Compression, write::ZlibEncoder};
use reenact_store::{Pixels, event::Rect};

use crate::desktop::rfb::{DESKTOP_SIZE, TILE, ZRLE};

pub struct Painter {
    size: Rect,
    shown: Option<Arc<Pixels>>,
    zlib: ZlibEncoder<Vec<u8>>,
}

impl Painter {
    /// The viewer has been told the size of `first`.
    pub fn new(first: &Pixels) -> Self {
        Self { size: first.bounds(), shown: None, zlib: ZlibEncoder::new(Vec::new(), Compression::fast()) }
    }

    /// Nothing if the viewer has it all.
    pub fn update(&mut self, screen: Arc<Pixels>, is_whole: bool) -> io::Result<Option<Vec<u8>>> {
        let (mut count, mut rectangles) = (0_u16, Vec::new());
        let is_resized = std::mem::replace(&mut self.size, screen.bounds()) != screen.bounds();
        if is_resized {
            put_head(&mut rectangles, self.size, DESKTOP_SIZE);
            count += 1;
        }
        let shown = self.shown.replace(screen.clone()).filter(|_| !is_whole && !is_resized);
        for tile in tiles(&screen) {
            if shown.as_ref().is_some_and(|shown| screen.rows_within(tile).eq(shown.rows_within(tile))) {
                continue;
            }
            let rgb = screen.rows_within(tile).collect::<Vec<_>>().concat();
            let is_solid = rgb[3..] == rgb[..rgb.len() - 3];
            self.zlib.write_all(&[is_solid.into()])?;
            self.zlib.write_all(if is_solid { &rgb[..3] } else { &rgb })?;
            self.zlib.flush()?;
            put_head(&mut rectangles, tile, ZRLE);
            rectangles.put_u32(self.zlib.get_ref().len() as u32);
            rectangles.append(self.zlib.get_mut());
            count += 1;
        }
        Ok((count > 0).then(|| [&[0, 0][..], &count.to_be_bytes(), &rectangles].concat()))
    }
}

fn tiles(screen: &Pixels) -> impl Iterator<Item = Rect> {
    let spans = |side: u32| (0..side).step_by(TILE).map(move |start| (start as i32, (side - start).min(TILE as u32)));
    spans(screen.height)
        .flat_map(move |(y, height)| spans(screen.width).map(move |(x, width)| Rect { x, y, width, height }))
}

fn put_head(bytes: &mut Vec<u8>, Rect { x, y, width, height }: Rect, encoding: i32) {
    [x as u16, y as u16, width as u16, height as u16].into_iter().for_each(|number| bytes.put_u16(number));
    bytes.put_i32(encoding);
}
