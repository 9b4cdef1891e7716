//! Frames and blobs as they are stored: alone, or as a difference from a base.

use bytes::{Buf, Bytes};

use super::{Effort, compress, decompress, patch};
use crate::{Fault, Hash, Pixels, Result};

pub const MAX_BLOB_BYTES: usize = 900 << 20;
/// A larger blob is first tried in samples, since compressing an archive or a film only doubles it in memory.
const MAX_UNSAMPLED_BYTES: usize = 16 << 20;
const SAMPLES: usize = 16;
const SAMPLE_BYTES: usize = 128 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Codec {
    /// A blob that does not compress.
    Raw = 0,
    /// A blob, with its base as the prefix.
    Zstd = 1,
    /// A frame as it was captured, until it is packed.
    Png = 2,
    Patch = 3,
}

impl Codec {
    fn from_number(number: u8) -> Option<Self> {
        [Self::Raw, Self::Zstd, Self::Png, Self::Patch].get(usize::from(number)).copied()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Content {
    Blob(Bytes),
    Frame(Pixels),
}

impl Content {
    pub fn hash(&self) -> Hash {
        match self {
            Self::Blob(bytes) => Hash::of(bytes),
            Self::Frame(pixels) => pixels.hash(),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Blob(bytes) => bytes,
            Self::Frame(pixels) => &pixels.rgb,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Stored {
    /// Of the decoded content.
    pub hash: Hash,
    pub base: Option<Hash>,
    pub codec: Codec,
    pub data: Bytes,
}

impl Stored {
    /// Leaves out a `base` of another kind or size.
    pub fn pack(hash: Hash, content: &Content, base: Option<(Hash, &Content)>, effort: Effort) -> Self {
        let stored = |base, codec, data: Vec<u8>| Self { hash, base, codec, data: data.into() };
        match (content, base) {
            (Content::Frame(pixels), Some((base, Content::Frame(before))))
                if (pixels.width, pixels.height) == (before.width, before.height) =>
            {
                stored(Some(base), Codec::Patch, patch::make(pixels, Some(before), effort))
            }
            (Content::Frame(pixels), _) => stored(None, Codec::Patch, patch::make(pixels, None, effort)),
            (Content::Blob(bytes), Some((base, Content::Blob(before)))) => {
                stored(Some(base), Codec::Zstd, compress(bytes, before, effort))
            }
            (Content::Blob(bytes), _) => match may_shrink(bytes).then(|| shrunk(bytes, effort)).flatten() {
                Some(data) => stored(None, Codec::Zstd, data),
                None => Self { hash, base: None, codec: Codec::Raw, data: bytes.clone() },
            },
        }
    }

    /// `base` is the decoded content of `self.base`. The caller compares the result with `self.hash`.
    pub fn unpack(&self, base: Option<Content>) -> Result<Content, Fault> {
        let blob = |prefix: &[u8]| Ok(Content::Blob(decompress(&self.data, prefix, MAX_BLOB_BYTES)?.into()));
        match (self.codec, base) {
            (Codec::Raw, None) => Ok(Content::Blob(self.data.clone())),
            (Codec::Zstd, None) => blob(&[]),
            (Codec::Zstd, Some(Content::Blob(base))) => blob(&base),
            (Codec::Png, None) => {
                Pixels::from_png(&self.data).map(Content::Frame).map_err(|error| Fault::Damaged(error.to_string()))
            }
            (Codec::Patch, None) => patch::apply(&self.data, None).map(Content::Frame),
            (Codec::Patch, Some(Content::Frame(base))) => patch::apply(&self.data, Some(base)).map(Content::Frame),
            _ => Err(Fault::Damaged("its base is of the wrong kind".into())),
        }
    }

    /// As it lies in the file: its hash, base, codec and checksum, and then its data.
    pub fn record(&self) -> impl Buf + use<> {
        let label = super::encode(&(self.hash, self.base, self.codec as u8, self.checksum()));
        Bytes::from(label).chain(self.data.clone())
    }

    pub fn record_bytes(&self) -> Vec<u8> {
        let mut record = self.record();
        record.copy_to_bytes(record.remaining()).into()
    }

    /// Absent if it does not match its checksum.
    pub fn from_record(record: Bytes) -> Option<Self> {
        let ((hash, base, codec, checksum), label_len) = super::decode::<(_, _, _, [u8; 8])>(&record)?;
        let stored = Self { hash, base, codec: Codec::from_number(codec)?, data: record.slice(label_len..) };
        (stored.checksum() == checksum).then_some(stored)
    }

    /// Lets a record be checked, and so shared or copied, without decoding it.
    fn checksum(&self) -> [u8; 8] {
        let mut checksum = [0; 8];
        let header = super::encode(&(self.hash, self.base, self.codec as u8));
        blake3::Hasher::new().update(&header).update(&self.data).finalize_xof().fill(&mut checksum);
        checksum
    }
}

fn shrunk(bytes: &[u8], effort: Effort) -> Option<Vec<u8>> {
    Some(compress(bytes, &[], effort)).filter(|data| data.len() < bytes.len() - bytes.len() / 64)
}

fn may_shrink(bytes: &[u8]) -> bool {
    let samples = || bytes.chunks_exact(bytes.len() / SAMPLES).map(|part| &part[..SAMPLE_BYTES]);
    bytes.len() <= MAX_UNSAMPLED_BYTES || samples().any(|sample| shrunk(sample, Effort::Quick).is_some())
}
