//! Frames cut and scaled for a model.

use reenact_store::{
    Frame, Pixels,
    event::{Rect, Viewport},
};
use resize::{Pixel::RGB8, Type::Catrom};
use rgb::FromSlice;

use crate::{Error, Result};

pub fn scaled(frame: &Frame, size: Viewport) -> Result<Frame> {
    if (frame.width, frame.height) == (size.width, size.height) {
        return Ok(frame.clone());
    }
    region(frame, Rect { x: 0, y: 0, width: frame.width, height: frame.height }, size)
}

/// The part of `frame` within `area`, drawn at `size`.
pub fn region(frame: &Frame, area: Rect, size: Viewport) -> Result<Frame> {
    let failed = |error: resize::Error| Error::Decider(format!("a screenshot could not be scaled: {error}"));
    let source = Pixels::from_png(frame.png.as_deref().unwrap_or_default())?;
    let stride = source.width as usize;
    let from_corner = source.rgb.as_rgb().get(area.y as usize * stride + area.x as usize..).unwrap_or_default();
    let mut result = Pixels::filled(size.width, size.height, [0; 3]);
    resize::new(area.width as usize, area.height as usize, size.width as usize, size.height as usize, RGB8, Catrom)
        .and_then(|mut resizer| resizer.resize_stride(from_corner, stride, result.rgb.as_rgb_mut()))
        .map_err(failed)?;
    Ok(Frame::from_pixels(&result))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_corner_can_be_enlarged() {
        let mut pixels = Pixels::filled(4, 4, [0, 0, 0]);
        for index in [10, 11, 14, 15] {
            pixels.rgb[index * 3] = 255;
        }
        let corner = Rect { x: 2, y: 2, width: 2, height: 2 };
        let enlarged = region(&Frame::from_pixels(&pixels), corner, Viewport { width: 6, height: 6 }).unwrap();
        assert_eq!(enlarged.hash, Pixels::filled(6, 6, [255, 0, 0]).hash());
    }
}
