//! The run as an animation: each frame, with a ring wherever the pointer acts next.

use std::io::{self, Write};

use gif::{Encoder, Frame, Repeat};
use reenact_store::{
    Log, Pixels, Run,
    event::{Action, Point},
};

use super::unwritable;
use crate::{Error, Result};

/// In hundredths of a second.
const FRAME_DELAY: u16 = 70;
const LAST_FRAME_DELAY: u16 = 250;
/// The palette is learnt from one pixel in this many.
const SAMPLING: i32 = 10;
const RING_COLOUR: [u8; 3] = [229, 0, 48];
const RING_RADIUS: i64 = 18;

pub fn write(log: &Log, run: &Run, out: impl Write) -> Result<()> {
    let frames = || run.steps.iter().filter_map(|step| step.observation.as_ref()).map(|seen| &seen.frame);
    let side = |of: fn(&reenact_store::Frame) -> u32| frames().map(of).max().and_then(|side| u16::try_from(side).ok());
    let (Some(width), Some(height)) = (side(|frame| frame.width), side(|frame| frame.height)) else {
        return Err(Error::Usage("the run has no frame that a GIF can hold".into()));
    };
    let failed = |error| unwritable(io::Error::other(error));
    let mut encoder = Encoder::new(out, width, height, &[]).map_err(failed)?;
    encoder.set_repeat(Repeat::Infinite).map_err(failed)?;
    let mut shown = None;
    let mut show = |pixels: Pixels, delay| {
        let frame = Frame { delay, ..changed_rows(&pixels, shown.as_ref()) };
        shown = Some(pixels);
        encoder.write_frame(&frame).map_err(failed)
    };
    for (position, step) in run.steps.iter().enumerate() {
        let Some(seen) = &step.observation else { continue };
        let (mut pixels, next) = (log.pixels(&seen.frame)?, run.steps.get(position + 1));
        show(pixels.clone(), if next.is_some() { FRAME_DELAY } else { LAST_FRAME_DELAY })?;
        let points = next.map(|next| points(&next.action)).unwrap_or_default();
        if !points.is_empty() {
            points.into_iter().for_each(|point| draw_ring(&mut pixels, point));
            show(pixels, FRAME_DELAY)?;
        }
    }
    encoder.into_inner().map(drop).map_err(failed)
}

fn points(action: &Action) -> Vec<Point> {
    let drag_end = if let Action::Drag { path, .. } = action { path.last().copied() } else { None };
    action.point().into_iter().chain(drag_end).collect()
}

/// A GIF's frame is drawn over the one before, so it needs only the rows that differ.
fn changed_rows(pixels: &Pixels, shown: Option<&Pixels>) -> Frame<'static> {
    let stride = pixels.width as usize * 3;
    let rows = match shown.filter(|shown| (shown.width, shown.height) == (pixels.width, pixels.height)) {
        Some(shown) => {
            let differs = || pixels.rgb.chunks(stride).zip(shown.rgb.chunks(stride)).map(|(now, before)| now != before);
            differs().position(|row| row).unwrap_or(0)..differs().rposition(|row| row).unwrap_or(0) + 1
        }
        None => 0..pixels.height as usize,
    };
    let rgb = &pixels.rgb[rows.start * stride..rows.end * stride];
    Frame { top: rows.start as u16, ..Frame::from_rgb_speed(pixels.width as u16, rows.len() as u16, rgb, SAMPLING) }
}

/// With a dot in it, and a white edge that shows on any ground.
fn draw_ring(pixels: &mut Pixels, centre: Point) {
    let around = |middle: i32, limit: u32| {
        (-RING_RADIUS..=RING_RADIUS)
            .map(move |by| (by, i64::from(middle) + by))
            .filter(move |(_, at)| (0..limit.into()).contains(at))
    };
    for (dy, y) in around(centre.y, pixels.height) {
        for (dx, x) in around(centre.x, pixels.width) {
            let colour = match RING_RADIUS - (dx * dx + dy * dy).isqrt() {
                0 | 1 => [255; 3],
                2..=5 | 16.. => RING_COLOUR,
                _ => continue,
            };
            pixels.rgb[(y as usize * pixels.width as usize + x as usize) * 3..][..3].copy_from_slice(&colour);
        }
    }
}
