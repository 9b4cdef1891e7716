//! The bytes inside the log's rows. Nothing here knows SQLite.

pub mod batch;
pub mod content;
pub mod outline;
mod patch;
#[cfg(test)]
mod tests;

use bincode::config::{Configuration, Limit, LittleEndian, Varint};
use serde::{Serialize, de::DeserializeOwned};
use zstd::zstd_safe::{self, CCtx, CParameter, DCtx};

use crate::{Fault, Result};

pub const MAX_EVENT_BYTES: usize = 128 << 20;
const BINCODE: Configuration<LittleEndian, Varint, Limit<MAX_EVENT_BYTES>> = bincode::config::standard().with_limit();

/// How much time to spend on making data small.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Someone is waiting.
    Quick,
    Thorough,
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, BINCODE).expect("stored types hold nothing that bincode refuses")
}

/// Reads one value, and returns it with the number of bytes that it took.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<(T, usize)> {
    bincode::serde::decode_from_slice(bytes, BINCODE).ok()
}

/// Compresses `data`, which may repeat any part of `prefix` for next to nothing.
fn compress(data: &[u8], prefix: &[u8], effort: Effort) -> Vec<u8> {
    const MIN_WINDOW: usize = 1 << 10;
    const MAX_WINDOW: usize = 1 << 27;
    let window = (data.len() + prefix.len()).next_power_of_two().clamp(MIN_WINDOW, MAX_WINDOW);
    let mut context = CCtx::create();
    let mut output = Vec::with_capacity(zstd_safe::compress_bound(data.len()));
    let mut run = || {
        context.set_parameter(CParameter::CompressionLevel(if effort == Effort::Quick { 1 } else { 9 }))?;
        if !prefix.is_empty() {
            context.set_parameter(CParameter::WindowLog(window.ilog2()))?;
            context.set_parameter(CParameter::EnableLongDistanceMatching(true))?;
            context.ref_prefix(prefix)?;
        }
        context.compress2(&mut output, data)
    };
    run().expect("the parameters are valid and the buffer fits the worst case");
    output.shrink_to_fit();
    output
}

/// The size that compressed data says it has, unless that is over `limit` bytes.
fn declared_len(data: &[u8], limit: usize) -> Option<usize> {
    usize::try_from(zstd_safe::get_frame_content_size(data).ok()??).ok().filter(|len| *len <= limit)
}

/// Refuses, without trying, data that would grow past `limit` bytes.
fn decompress(data: &[u8], prefix: &[u8], limit: usize) -> Result<Vec<u8>, Fault> {
    let damaged = || Fault::Damaged("the data does not decompress".into());
    let mut output = Vec::new();
    output.try_reserve_exact(declared_len(data, limit).ok_or_else(damaged)?).map_err(|_| Fault::OutOfMemory)?;
    let mut context = DCtx::create();
    context.ref_prefix(prefix).and_then(|_| context.decompress(&mut output, data)).map_err(|_| damaged())?;
    Ok(output)
}
