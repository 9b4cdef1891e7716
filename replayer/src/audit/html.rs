//! The audit as one page. The template escapes everything that it is given.

use std::collections::HashSet;

use askama::Template;
use reenact_recorder::describe::escaped;
use reenact_store::{Frame, Log, Pixels};

use super::{Audit, Finding, RunAudit, Step};
use crate::{
    Result,
    report::page::{Page, png_url},
};

/// Once the pictures take this much, each further one has half the width and height, and again after as much more.
const BYTES_PER_HALVING: usize = 16 << 20;
const MAX_HALVINGS: usize = 3;

#[derive(Template)]
#[template(path = "audit/audit.html")]
struct AuditPage<'a> {
    page: Page,
    audit: &'a Audit,
    /// Each distinct frame once, with its `data:` URL.
    pictures: Vec<(&'a Frame, String)>,
}

impl Audit {
    /// `log` is the one that was audited.
    pub fn html(&self, log: &Log) -> Result<String> {
        let (mut pictures, mut seen, mut bytes) = (Vec::new(), HashSet::new(), 0);
        let screens = self.runs.iter().flat_map(|run| &run.steps).filter_map(|step| step.saw.as_ref());
        for frame in screens.map(|screen| &screen.frame).filter(|frame| seen.insert(frame.hash)) {
            let pixels = thinned(log.pixels(frame)?, 1 << (bytes / BYTES_PER_HALVING).min(MAX_HALVINGS));
            let url = png_url(pixels.width, pixels.height, &pixels.rgb, None);
            bytes += url.len();
            pictures.push((frame, url));
        }
        let subject = if let [run] = self.runs.as_slice() { &run.name } else { &self.file };
        let page = Page::new(format!("Audit of {}", legible(subject)), include_str!("audit.css"), "");
        Ok(AuditPage { page, audit: self, pictures }.to_string())
    }
}

impl RunAudit {
    fn findings_at(&self, step: &Step) -> Vec<&Finding> {
        self.findings.iter().filter(|finding| finding.step == step.index && finding.rule.is_warning()).collect()
    }
}

/// Keeps line breaks, and spells out what could hide or reorder text.
fn legible(text: &str) -> String {
    text.lines().map(|line| escaped(line, usize::MAX)).collect::<Vec<_>>().join("\n")
}

fn thinned(pixels: Pixels, stride: usize) -> Pixels {
    if stride == 1 {
        return pixels;
    }
    let rows = pixels.rgb.chunks_exact(pixels.width as usize * 3).step_by(stride);
    let rgb = rows.flat_map(|row| row.chunks_exact(3).step_by(stride).flatten()).copied().collect();
    Pixels { width: pixels.width.div_ceil(stride as u32), height: pixels.height.div_ceil(stride as u32), rgb }
}
