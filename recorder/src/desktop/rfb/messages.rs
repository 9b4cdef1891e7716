//! What a client sends.

use std::io::Write;

use bytes::BufMut;
use flate2::{Compression, write::ZlibEncoder};
use reenact_store::event::Point;

pub const RAW: i32 = 0;
pub const COPY_RECT: i32 = 1;
pub const ZRLE: i32 = 16;
pub const DESKTOP_SIZE: i32 = -223;
/// A client that takes the pointer's shape gets frames without it.
pub const CURSOR: i32 = -239;
pub const CURSOR_POSITION: i32 = 0x574d_5666;
const EXTENDED_CLIPBOARD: i32 = 0xc0a1_e5ce_u32.cast_signed();

pub const CLIPBOARD_TEXT: u32 = 1;
pub const CLIPBOARD_CAPABILITIES: u32 = 1 << 24;
const CLIPBOARD_NOTIFY: u32 = 1 << 27;
const CLIPBOARD_PROVIDE: u32 = 1 << 28;

/// 32 bits, depth 24, little-endian, true colour, with the bytes in the order red, green, blue and nothing.
pub const PIXEL_FORMAT: [u8; 16] = [32, 24, 0, 1, 0, 255, 0, 255, 0, 255, 0, 8, 16, 0, 0, 0];

#[derive(Debug, Clone, PartialEq)]
pub enum Message {
    Key {
        keysym: u32,
        is_down: bool,
    },
    Pointer {
        at: Point,
        buttons: u8,
    },
    /// Only for a server that takes Unicode.
    Clipboard(String),
}

/// The pixel format, and encodings of which none loses detail.
pub fn preferences() -> Vec<u8> {
    let encodings = [COPY_RECT, ZRLE, RAW, DESKTOP_SIZE, CURSOR, CURSOR_POSITION, EXTENDED_CLIPBOARD];
    let mut bytes = [&[0; 4][..], &PIXEL_FORMAT, &[2, 0, 0, encodings.len() as u8]].concat();
    encodings.into_iter().for_each(|encoding| bytes.put_i32(encoding));
    bytes
}

/// Asks for an area at the top left: for all of it, or for what changes in it.
pub fn request(only_changes: bool, (width, height): (u32, u32)) -> Vec<u8> {
    let mut bytes = vec![3, only_changes.into(), 0, 0, 0, 0];
    bytes.put_u16(width as u16);
    bytes.put_u16(height as u16);
    bytes
}

pub fn encode(messages: &[Message]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for message in messages {
        match *message {
            Message::Key { keysym, is_down } => {
                bytes.extend([4, is_down.into(), 0, 0]);
                bytes.put_u32(keysym);
            }
            Message::Pointer { at, buttons } => {
                bytes.extend([5, buttons]);
                bytes.put_u16(at.x as u16);
                bytes.put_u16(at.y as u16);
            }
            Message::Clipboard(ref text) => {
                put_clipboard(&mut bytes, CLIPBOARD_NOTIFY, &[]);
                put_clipboard(&mut bytes, CLIPBOARD_PROVIDE, &packed(text));
            }
        }
    }
    bytes
}

/// A negative length marks the extended form.
fn put_clipboard(bytes: &mut Vec<u8>, action: u32, payload: &[u8]) {
    bytes.extend([6, 0, 0, 0]);
    bytes.put_i32(-(payload.len() as i32 + 4));
    bytes.put_u32(action | CLIPBOARD_TEXT);
    bytes.extend(payload);
}

fn packed(text: &str) -> Vec<u8> {
    let plain = [&(text.len() as u32 + 1).to_be_bytes(), text.as_bytes(), &[0]].concat();
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(&plain).and_then(|()| encoder.flush()).expect("memory takes any bytes");
    encoder.get_ref().clone()
}
