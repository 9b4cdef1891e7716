//! The shell of every HTML report: one file that loads nothing, and runs no style or script but its own.
//!
//! A report's template extends `report/page/shell.html` and has a [`Page`] as its field `page`.

use base64::{Engine, prelude::BASE64_STANDARD};
use sha2::{Digest, Sha256};

const BASE_STYLE: &str = concat!(include_str!("palette.css"), include_str!("page.css"));

pub(crate) struct Page {
    pub title: String,
    pub style: String,
    pub script: &'static str,
}

impl Page {
    /// `style` follows the shared one. It and `script` are written as they are, so they are never made from a log.
    pub fn new(title: String, style: &'static str, script: &'static str) -> Self {
        Self { title, style: format!("{BASE_STYLE}{style}"), script }
    }

    pub fn policy(&self) -> String {
        let [style, script] = [&self.style, self.script].map(|source| BASE64_STANDARD.encode(Sha256::digest(source)));
        format!(
            "default-src 'none'; img-src data:; style-src 'sha256-{style}'; script-src 'sha256-{script}'; \
             base-uri 'none'; form-action 'none'"
        )
    }
}

/// A `data:` URL. `samples` are RGB, or else indexes into `palette`, whose first colour is transparent.
pub(crate) fn png_url(width: u32, height: u32, samples: &[u8], palette: Option<&[u8]>) -> String {
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, width, height);
    encoder.set_color(png::ColorType::Rgb);
    // Screens repeat exact runs of bytes, which filters only obscure.
    encoder.set_filter(png::Filter::NoFilter);
    if let Some(palette) = palette {
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette(palette);
        encoder.set_trns(&[0][..]);
    }
    encoder.write_header().and_then(|mut writer| writer.write_image_data(samples)).expect("the samples fill the image");
    format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png))
}
