//! Frames and their thumbnails. A frame is found only through a run that has it.

use std::sync::Arc;

use axum::{
    extract::{Path, State},
    http::{HeaderName, header},
};
use bytes::Bytes;
use reenact_store::{Frame, Pixels};

use super::OpenRun;
use crate::serve::{
    App, lock,
    refusal::{Refusal, Reply, blocking},
    visitors::Caller,
};

const MAX_THUMBNAIL_WIDTH: u32 = 256;
/// For an address that holds the hash of its content.
const FOR_EVER: &str = "private, max-age=31536000, immutable";

pub type Png = ([(HeaderName, &'static str); 2], Bytes);

pub fn png(bytes: impl Into<Bytes>, is_immutable: bool) -> Png {
    let caching = if is_immutable { FOR_EVER } else { "no-store" };
    ([(header::CONTENT_TYPE, "image/png"), (header::CACHE_CONTROL, caching)], bytes.into())
}

pub async fn frame(
    State(app): State<Arc<App>>,
    caller: Caller,
    Path((id, hash)): Path<(String, String)>,
) -> Reply<Png> {
    blocking(move || {
        let (open, frame) = find(&app, &caller, &id, &hash)?;
        Ok(png(open.log.pixels(&frame)?.to_png(), true))
    })
    .await
}

pub async fn thumbnail(
    State(app): State<Arc<App>>,
    caller: Caller,
    Path((id, hash)): Path<(String, String)>,
) -> Reply<Png> {
    in_turn(app, move |app| {
        let (open, frame) = find(app, &caller, &id, &hash)?;
        Ok(png(small(app, &open, &frame)?, true))
    })
    .await
}

/// A thumbnail of the run's last frame.
pub async fn cover(State(app): State<Arc<App>>, caller: Caller, Path(id): Path<String>) -> Reply<Png> {
    in_turn(app, move |app| {
        let open = app.library.open(&caller, &id)?;
        let last = open.run.steps.iter().rev().find_map(|step| step.observation.as_ref());
        Ok(png(small(app, &open, &last.ok_or_else(|| Refusal::unknown("frame"))?.frame)?, open.is_final()))
    })
    .await
}

async fn in_turn(app: Arc<App>, make: impl FnOnce(&App) -> Reply<Png> + Send + 'static) -> Reply<Png> {
    let (_turn, app) = (app.inspection.thumbnail_turn.acquire().await?, app.clone());
    blocking(move || make(&app)).await
}

/// A run that is still going is read again only for a frame that is new.
fn find(app: &App, caller: &Caller, id: &str, hash: &str) -> Reply<(Arc<OpenRun>, Frame)> {
    let with_frame = |open: Arc<OpenRun>| open.frame(hash).cloned().map(|frame| (open, frame));
    match app.library.at_hand(caller, id).and_then(with_frame) {
        Some(found) => Ok(found),
        None => with_frame(app.library.open(caller, id)?).ok_or_else(|| Refusal::unknown("frame")),
    }
}

fn small(app: &App, open: &OpenRun, frame: &Frame) -> Reply<Bytes> {
    if let Some(known) = lock(&app.inspection.thumbnails).get(&frame.hash) {
        return Ok(known.clone());
    }
    let png = Bytes::from(shrunk(&open.log.pixels(frame)?).to_png());
    lock(&app.inspection.thumbnails).insert(frame.hash, png.clone());
    Ok(png)
}

/// Each pixel is the mean of its square's diagonal. That meets every row and column, at a fraction of a filter's cost.
fn shrunk(large: &Pixels) -> Pixels {
    let side = large.width.div_ceil(MAX_THUMBNAIL_WIDTH).min(large.height).max(1);
    let mut small = Pixels::filled(large.width / side, large.height / side, [0; 3]);
    let (side, small_width, row_bytes) = (side as usize, small.width as usize, large.width as usize * 3);
    for (index, value) in small.rgb.iter_mut().enumerate() {
        let (x, y) = (index / 3 % small_width, index / 3 / small_width);
        let corner = y * side * row_bytes + x * side * 3 + index % 3;
        let sum: usize = (0..side).map(|along| usize::from(large.rgb[corner + along * (row_bytes + 3)])).sum();
        *value = (sum / side) as u8;
    }
    small
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_frame_shrinks_and_keeps_its_colour() {
        for (width, height, expected) in
            [(1280, 800, (256, 160)), (1027, 9, (205, 1)), (100, 3, (100, 3)), (900, 2, (450, 1))]
        {
            assert_eq!(
                shrunk(&Pixels::filled(width, height, [9, 99, 255])),
                Pixels::filled(expected.0, expected.1, [9, 99, 255])
            );
        }
    }
}
