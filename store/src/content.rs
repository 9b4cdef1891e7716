//! Bulk data that events refer to by the hash of its decoded content.

use std::{fmt, io::Cursor, ops::Range};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, event::Rect};

/// The largest frame: twice an 8K screen.
pub(crate) const MAX_PIXELS: u64 = 1 << 26;

/// A BLAKE3 hash.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Hash(pub [u8; 32]);

impl Hash {
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(&self.0[..6]))
    }
}

/// A body, a download or a page's text. An event holds only the hash and length.
#[derive(Clone, Serialize, Deserialize)]
pub struct Blob {
    pub hash: Hash,
    pub len: u64,
    /// Present on the way into a log, and absent when read back until it is loaded.
    #[serde(skip)]
    pub bytes: Option<Bytes>,
}

impl Blob {
    pub fn new(bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        Self { hash: Hash::of(&bytes), len: bytes.len() as u64, bytes: Some(bytes) }
    }
}

impl PartialEq for Blob {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash
    }
}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Blob({:?}, {} bytes)", self.hash, self.len)
    }
}

/// A screenshot. Two frames are equal when their pixels are.
#[derive(Clone, Serialize, Deserialize)]
pub struct Frame {
    pub hash: Hash,
    pub width: u32,
    pub height: u32,
    /// The hash of the PNG as captured. A replay that captures the same file need not decode it.
    pub png_hash: Hash,
    /// Present on the way into a log, and absent when read back.
    #[serde(skip)]
    pub png: Option<Bytes>,
}

impl Frame {
    /// Identifies a capture by its pixels. `expected` only saves the decoding when the files are equal.
    pub fn from_png(png: Bytes, expected: Option<&Frame>) -> Result<Self> {
        let png_hash = Hash::of(&png);
        if let Some(same) = expected.filter(|frame| frame.png_hash == png_hash) {
            return Ok(Self { png: Some(png), ..same.clone() });
        }
        let pixels = Pixels::from_png(&png)?;
        Ok(Self { hash: pixels.hash(), width: pixels.width, height: pixels.height, png_hash, png: Some(png) })
    }

    pub fn from_pixels(pixels: &Pixels) -> Self {
        let png = pixels.to_png();
        let (width, height) = (pixels.width, pixels.height);
        Self { hash: pixels.hash(), width, height, png_hash: Hash::of(&png), png: Some(png.into()) }
    }
}

impl PartialEq for Frame {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Frame({:?}, {}x{})", self.hash, self.width, self.height)
    }
}

/// A decoded image: three bytes a pixel, row by row.
#[derive(Clone, PartialEq, Eq)]
pub struct Pixels {
    pub width: u32,
    pub height: u32,
    pub rgb: Vec<u8>,
}

impl Pixels {
    pub fn filled(width: u32, height: u32, colour: [u8; 3]) -> Self {
        Self { width, height, rgb: colour.repeat(width as usize * height as usize) }
    }

    pub fn bounds(&self) -> Rect {
        Rect { x: 0, y: 0, width: self.width, height: self.height }
    }

    /// The columns and the rows of `area`, as far as it is within the image.
    pub fn spans(&self, area: Rect) -> (Range<usize>, Range<usize>) {
        let span = |start: i32, length: u32, limit: u32| {
            let within = |at: i64| at.clamp(0, limit.into()) as usize;
            within(start.into())..within(i64::from(start) + i64::from(length))
        };
        (span(area.x, area.width, self.width), span(area.y, area.height, self.height))
    }

    pub fn rows_within(&self, area: Rect) -> impl Iterator<Item = &[u8]> {
        let (columns, rows) = self.spans(area);
        rows.map(move |y| &self.row(y)[columns.start * 3..columns.end * 3])
    }

    pub fn row(&self, y: usize) -> &[u8] {
        &self.rgb[y * self.width as usize * 3..][..self.width as usize * 3]
    }

    pub fn from_png(png: &[u8]) -> Result<Self> {
        let unreadable = |error: png::DecodingError| Error::Image(error.to_string());
        let mut decoder = png::Decoder::new(Cursor::new(png));
        decoder.set_transformations(png::Transformations::normalize_to_color8());
        let mut reader = decoder.read_info().map_err(unreadable)?;
        let fits = u64::from(reader.info().width) * u64::from(reader.info().height) <= MAX_PIXELS;
        let size =
            reader.output_buffer_size().filter(|_| fits).ok_or_else(|| Error::Image("it is too large".into()))?;
        let mut data = vec![0; size];
        let info = reader.next_frame(&mut data).map_err(unreadable)?;
        let rgb = match info.color_type {
            png::ColorType::Rgb => data,
            png::ColorType::Rgba => data.chunks_exact(4).flat_map(|pixel| [pixel[0], pixel[1], pixel[2]]).collect(),
            other => return Err(Error::Image(format!("its colour type is {other:?}"))),
        };
        Ok(Self { width: info.width, height: info.height, rgb })
    }

    /// # Panics
    /// If the image is empty or `rgb` does not have the length that the size implies.
    pub fn to_png(&self) -> Vec<u8> {
        let mut png = Vec::new();
        let mut encoder = png::Encoder::new(&mut png, self.width, self.height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        encoder
            .write_header()
            .and_then(|mut writer| writer.write_image_data(&self.rgb))
            .expect("the pixels fill the image");
        png
    }

    pub fn hash(&self) -> Hash {
        let mut hasher = blake3::Hasher::new_derive_key("reenact frame");
        hasher.update(&self.width.to_le_bytes()).update(&self.height.to_le_bytes()).update(&self.rgb);
        Hash(hasher.finalize().into())
    }
}

impl fmt::Debug for Pixels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pixels({}x{})", self.width, self.height)
    }
}
