//! Request bodies, kept as shared pieces so that a long history is neither copied nor logged again for each request.

use std::sync::LazyLock;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use reenact_store::{Frame, event::BodyPart};
use serde_json::Value;

/// Holds an image's place in JSON until the text is cut there. It is random so that no page or model can write it.
static IMAGE_MARK: LazyLock<String> = LazyLock::new(|| format!("{:032x}", rand::random::<u128>()));

#[derive(Clone)]
struct Piece {
    /// JSON text, or the image in base64.
    bytes: Bytes,
    image: Option<Frame>,
}

impl Piece {
    fn text(text: impl Into<Bytes>) -> Self {
        Self { bytes: text.into(), image: None }
    }

    fn is_same(&self, other: &Self) -> bool {
        std::ptr::eq::<[u8]>(&*self.bytes, &*other.bytes) || self.bytes == other.bytes
    }
}

/// The images of one [`Item`], in the order in which they stand in it.
#[derive(Default)]
pub struct Images(Vec<Frame>);

impl Images {
    /// Returns the text to write where the frame's base64 belongs.
    pub fn add(&mut self, frame: &Frame) -> &'static str {
        self.0.push(frame.clone());
        &IMAGE_MARK
    }
}

/// One element of a request's list of messages.
#[derive(Clone)]
pub struct Item(Vec<Piece>);

impl Item {
    pub fn new(json: &Value, images: Images) -> Self {
        let json = json.to_string();
        let mut images = images.0.into_iter();
        let mut pieces = Vec::new();
        for text in json.split(IMAGE_MARK.as_str()) {
            pieces.push(Piece::text(text.to_owned()));
            pieces.extend(images.next().map(|frame| {
                let png = frame.png.as_ref().expect("a live frame has its PNG");
                Piece { bytes: BASE64_STANDARD.encode(png).into(), image: Some(frame) }
            }));
        }
        Self(pieces)
    }

    /// JSON that goes back to the provider exactly as it came.
    pub fn raw(json: String) -> Self {
        Self(vec![Piece::text(json)])
    }

    pub fn image_count(&self) -> usize {
        self.0.iter().filter(|piece| piece.image.is_some()).count()
    }

    pub fn byte_count(&self) -> usize {
        self.0.iter().map(|piece| piece.bytes.len()).sum()
    }
}

#[derive(Clone, Default)]
pub struct Body(Vec<Piece>);

impl Body {
    /// An object with the members of `fixed`, then `items` as the array `list`, then the member `last`. What changes
    /// between requests thus comes after what does not.
    pub fn new(fixed: &Value, list: &str, items: &[Item], last: Option<(&str, &str)>) -> Self {
        let mut head = fixed.to_string();
        head.pop();
        let mut pieces = vec![Piece::text(format!("{head},\"{list}\":["))];
        for (index, item) in items.iter().enumerate() {
            pieces.extend((index > 0).then(|| Piece::text(",")));
            pieces.extend_from_slice(&item.0);
        }
        let last = last.map(|(name, value)| format!(",\"{name}\":{}", Value::from(value)));
        pieces.push(Piece::text(format!("]{}}}", last.unwrap_or_default())));
        Self(pieces)
    }

    pub fn chunks(&self) -> Vec<Bytes> {
        self.0.iter().map(|piece| piece.bytes.clone()).collect()
    }

    /// How many leading parts it shares with `previous`, and the parts after those.
    pub fn after(&self, previous: &Self) -> (u32, Vec<BodyPart>) {
        let kept = self.0.iter().zip(&previous.0).take_while(|(now, before)| now.is_same(before)).count();
        let parts = self.0[kept..].iter().map(|piece| match &piece.image {
            Some(frame) => BodyPart::Image(frame.clone()),
            None => BodyPart::Text(String::from_utf8_lossy(&piece.bytes).into_owned()),
        });
        (kept as u32, parts.collect())
    }
}
