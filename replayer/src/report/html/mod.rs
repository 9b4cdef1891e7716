//! The report as one page. The templates escape everything that they are given.

use askama::Template;
use reenact_recorder::describe::escaped;
use reenact_store::event::Rect;

use super::{Case, Change, Divergence, Report, Scene, page::Page};
use crate::{Difference, StepDiff, Verdict};

const MAX_DETAILS: usize = 200;
/// A close-up shows at least this much of the frame, and is left out if it would show more than half its width.
const CLOSE_UP: (u32, u32) = (360, 110);
const REGION_GAP: u32 = 4;

#[derive(Template)]
#[template(path = "report/html/report.html")]
struct ReportPage<'a> {
    page: Page,
    report: &'a Report,
    changes: Vec<Change<'a>>,
    /// With their indexes, the worst first.
    cases: Vec<(usize, &'a Case)>,
}

#[derive(Template)]
#[template(path = "report/html/scene.html")]
struct SceneView<'a> {
    id: String,
    scene: &'a Scene,
    sides: &'a [String; 2],
}

#[derive(Template)]
#[template(path = "report/html/difference.html")]
struct DifferenceView<'a> {
    difference: &'a Difference,
}

impl Report {
    pub fn html(&self) -> String {
        let mut cases: Vec<_> = self.cases.iter().enumerate().collect();
        cases.sort_by_key(|(_, case)| std::cmp::Reverse(case.verdict()));
        let page = Page::new(self.headline(), include_str!("report.css"), include_str!("slider.js"));
        let mut changes = self.changes();
        changes.retain(|change| change.places[0].1.first().index <= self.parted_at());
        ReportPage { page, report: self, changes, cases }.to_string()
    }

    /// Once the decisions have parted, steps of one number have nothing to do with each other.
    fn parted_at(&self) -> u32 {
        self.alignment.as_ref().and_then(|aligned| aligned.parting.as_ref()).map_or(u32::MAX, |parting| parting.step)
    }

    fn headline(&self) -> String {
        let differing = self.cases.iter().filter(|case| !case.verdict().passes()).count();
        match (&self.cases[..], differing) {
            _ if self.command == "diff" => format!("{} and {}", text(&self.sides[0]), text(&self.sides[1])),
            ([only], _) if only.verdict().passes() => format!("{} is {}", text(&only.name), only.verdict()),
            ([only], _) => format!("{} {}", text(&only.name), only.verdict()),
            (all, 0) => format!("All {} runs pass", all.len()),
            (all, _) if self.verdict() == Verdict::Changed => format!("{differing} of {} runs changed", all.len()),
            (all, _) => format!("{differing} of {} runs did not pass", all.len()),
        }
    }
}

impl ReportPage<'_> {
    fn scene(&self, case: &usize, step: &u32) -> Option<SceneView<'_>> {
        let scene = self.report.cases[*case].scenes.iter().find(|scene| scene.step == *step)?;
        Some(SceneView { id: format!("scene-{case}-{step}"), scene, sides: &self.report.sides })
    }

    fn news<'a>(&self, divergence: &Divergence<'a>) -> Vec<(&'a StepDiff, Vec<&'a Difference>)> {
        divergence.news().into_iter().filter(|(step, _)| step.index < self.report.parted_at()).collect()
    }

    fn name(&self, case: &usize) -> String {
        text(&self.report.cases[*case].name)
    }
}

impl SceneView<'_> {
    /// The `viewBox` of the left or the right frame.
    fn frame(&self, side: usize) -> String {
        let resized = self.scene.patch.as_ref().filter(|_| side == 1 && self.scene.mask.is_none());
        view_box(resized.unwrap_or(&self.scene.left).area)
    }

    fn outlines(&self) -> Vec<Rect> {
        let padded =
            |region: &Rect| self.around(*region, region.width + 2 * REGION_GAP, region.height + 2 * REGION_GAP);
        self.scene.regions.iter().map(padded).collect()
    }

    /// The `viewBox` around all the regions, if they are small enough to be missed.
    fn close_up(&self) -> Option<String> {
        let all = self.outlines().into_iter().reduce(|a, b| {
            let (x, y) = (a.x.min(b.x), a.y.min(b.y));
            let width = (a.x.abs_diff(x) + a.width).max(b.x.abs_diff(x) + b.width);
            Rect { x, y, width, height: (a.y.abs_diff(y) + a.height).max(b.y.abs_diff(y) + b.height) }
        })?;
        let area = self.around(all, all.width.max(CLOSE_UP.0), all.height.max(CLOSE_UP.1));
        let frame = self.scene.left.area;
        (area.width * 2 <= frame.width && area.height * 2 <= frame.height).then(|| view_box(area))
    }

    /// An area of this size with the centre of `inner`, moved into the frame.
    fn around(&self, inner: Rect, width: u32, height: u32) -> Rect {
        let frame = self.scene.left.area;
        let (width, height) = (width.min(frame.width), height.min(frame.height));
        let start = |from: i32, inner: u32, outer: u32, limit: u32| {
            (from + (inner as i32 - outer as i32) / 2).clamp(0, (limit - outer) as i32)
        };
        let (x, y) =
            (start(inner.x, inner.width, width, frame.width), start(inner.y, inner.height, height, frame.height));
        Rect { x, y, width, height }
    }
}

impl DifferenceView<'_> {
    /// Each with its class. Regions are better seen than read.
    fn lines(&self) -> Vec<(&'static str, String)> {
        let mut details =
            if let Difference::Pixels { .. } = self.difference { vec![] } else { self.difference.details() };
        if details.len() > MAX_DETAILS {
            let more = details.split_off(MAX_DETAILS).len();
            details.push(format!("and {more} more"));
        }
        let classed = |detail: String| match detail.chars().next() {
            Some('-') => ("bad", detail),
            Some('+') => ("good", detail),
            _ => ("faint", detail),
        };
        details.into_iter().map(classed).collect()
    }
}

fn explained(difference: &Difference) -> DifferenceView<'_> {
    DifferenceView { difference }
}

fn view_box(area: Rect) -> String {
    format!("{} {} {} {}", area.x, area.y, area.width, area.height)
}

/// Makes controls visible, such as those that reorder text.
fn text(raw: &str) -> String {
    escaped(raw, usize::MAX)
}
