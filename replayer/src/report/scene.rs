//! The pictures of a step that differs. The right frame is kept as a patch on the left one, which is mostly tiny.

use reenact_store::{
    Log, Pixels, Run,
    event::{Point, Rect},
};

use super::{divergences, page::png_url};
use crate::{Diff, Difference, Result, StepDiff, Verdict};

/// A run that differs in more places than this is explained by its first ones.
const MAX_SCENES: usize = 4;
/// Transparent, and the colour of a pixel that differs.
const MASK_PALETTE: [u8; 6] = [0, 0, 0, 0xff, 0x1f, 0x6b];

pub struct Scene {
    pub(super) step: u32,
    /// A step that could not run is shown by the screen that it started from.
    pub(super) is_before_action: bool,
    pub(super) left: Picture,
    /// Absent when the frames are equal.
    pub(super) patch: Option<Picture>,
    /// The pixels that differ, absent unless the frames have one size.
    pub(super) mask: Option<Picture>,
    pub(super) regions: Vec<Rect>,
    /// Where each run acted.
    pub(super) markers: [Option<Point>; 2],
}

pub(super) struct Picture {
    pub area: Rect,
    pub url: String,
}

/// Pictures of where each divergence begins, and of a step that failed. The sides are those of `diff`, in its order.
pub fn scenes(diff: &Diff, left: (&Log, &Run), right: (&Log, &Run)) -> Result<Vec<Scene>> {
    let firsts = divergences(diff).into_iter().map(|divergence| divergence.first());
    let shown = firsts.filter(|step| step.verdict != Verdict::Failed).take(MAX_SCENES);
    let failed = diff.steps.iter().find(|step| step.verdict == Verdict::Failed);
    shown.chain(failed).filter_map(|step| scene(step, [left, right]).transpose()).collect()
}

fn scene(step: &StepDiff, sides: [(&Log, &Run); 2]) -> Result<Option<Scene>> {
    let is_before_action = step.verdict == Verdict::Failed && step.index > 0;
    let shown = step.index as usize - usize::from(is_before_action);
    let frames = sides.map(|(_, run)| Some(&run.steps.get(shown)?.observation.as_ref()?.frame));
    let [Some(left), Some(right)] = frames else { return Ok(None) };
    let (left, right) = (sides[0].0.pixels(left)?, sides[1].0.pixels(right)?);

    let is_one_size = whole(&left) == whole(&right);
    let area = if is_one_size { differing_area(&left, &right) } else { Some(whole(&right)) };
    let regions = step.differences.iter().filter(|_| !is_before_action).flat_map(|difference| match difference {
        Difference::Pixels { regions } => regions.iter().map(|region| region.bounds).collect(),
        _ => Vec::new(),
    });
    let markers = sides.map(|(_, run)| {
        let acted = run.steps.get(step.index as usize)?;
        let focus = acted.target.as_ref().map(|target| target.bounds);
        acted.action.point().or(focus.map(|on| Point {
            x: on.x.saturating_add_unsigned(on.width / 2),
            y: on.y.saturating_add_unsigned(on.height / 2),
        }))
    });
    Ok(Some(Scene {
        step: step.index,
        is_before_action,
        left: crop(&left, whole(&left)),
        patch: area.map(|area| crop(&right, area)),
        mask: area.filter(|_| is_one_size).map(|area| mask(&left, &right, area)),
        regions: regions.collect(),
        markers,
    }))
}

fn whole(image: &Pixels) -> Rect {
    Rect { x: 0, y: 0, width: image.width, height: image.height }
}

fn within(image: &Pixels, area: Rect) -> impl Iterator<Item = &[u8; 3]> {
    let rows = image.rgb.as_chunks().0.chunks_exact(image.width as usize);
    rows.skip(area.y as usize)
        .take(area.height as usize)
        .flat_map(move |row| &row[area.x as usize..][..area.width as usize])
}

fn differing_area(left: &Pixels, right: &Pixels) -> Option<Rect> {
    let pairs = within(left, whole(left)).zip(within(right, whole(right))).zip(0u32..);
    let points = pairs.filter(|((a, b), _)| a != b).map(|(_, at)| (at % left.width, at / left.width));
    let corners = points.map(|(x, y)| (x, y, x, y));
    let (x0, y0, x1, y1) = corners.reduce(|a, b| (a.0.min(b.0), a.1.min(b.1), a.2.max(b.2), a.3.max(b.3)))?;
    Some(Rect { x: x0 as i32, y: y0 as i32, width: x1 - x0 + 1, height: y1 - y0 + 1 })
}

fn crop(image: &Pixels, area: Rect) -> Picture {
    let rgb: Vec<u8> = within(image, area).flatten().copied().collect();
    Picture { area, url: png_url(area.width, area.height, &rgb, None) }
}

fn mask(left: &Pixels, right: &Pixels, area: Rect) -> Picture {
    let indexes: Vec<u8> = within(left, area).zip(within(right, area)).map(|(a, b)| u8::from(a != b)).collect();
    Picture { area, url: png_url(area.width, area.height, &indexes, Some(&MASK_PALETTE)) }
}
