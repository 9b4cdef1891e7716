//! The browser's own encoding of the protocol. It spares the browser's main thread JSON and base64, which for a large
//! script or a screenshot take longer than the rest of the call.
//!
//! It is CBOR in which every map and array has no count, and sits in a tagged byte string with a 32-bit length.

use std::{convert::Infallible, error::Error, io::Write};

use base64::{display::Base64Display, prelude::BASE64_STANDARD};
use minicbor::{
    Decoder, Encoder,
    data::{IanaTag, Type},
};
use serde::Serialize;
use serde_json::{Map, Value};

/// The tag for nested CBOR, and the start of a byte string.
const ENVELOPE: [u8; 3] = [0xd8, 24, 0x5a];
pub const HEAD_BYTES: usize = ENVELOPE.len() + size_of::<u32>();

type Written = Result<(), minicbor::encode::Error<Infallible>>;
type Read = Result<(), Box<dyn Error>>;

/// How many bytes follow the head of a message.
pub fn length_after([.., a, b, c, d]: [u8; HEAD_BYTES]) -> usize {
    u32::from_be_bytes([a, b, c, d]) as usize
}

/// `body` becomes the binary member of that name in the call's parameters.
pub fn encode(call: &Value, body: Option<&[u8]>) -> Vec<u8> {
    let mut out = Encoder::new(Vec::with_capacity(body.map_or(0, <[u8]>::len) + 1024));
    write_value(&mut out, call, body).expect("a vector takes any bytes");
    out.into_writer()
}

fn write_value(out: &mut Encoder<Vec<u8>>, value: &Value, body: Option<&[u8]>) -> Written {
    match value {
        Value::Null => out.null(),
        Value::Bool(flag) => out.bool(*flag),
        Value::String(text) => out.str(text),
        Value::Number(number) => match number.as_f64().unwrap_or_default() {
            whole if f64::from(whole as i32) == whole => out.i32(whole as i32),
            other => out.f64(other),
        },
        Value::Array(items) => {
            return enveloped(out, |out| {
                out.begin_array()?;
                items.iter().try_for_each(|item| write_value(out, item, None))
            });
        }
        Value::Object(members) => return enveloped(out, |out| write_members(out, members, body)),
    }
    .map(drop)
}

fn write_members(out: &mut Encoder<Vec<u8>>, members: &Map<String, Value>, body: Option<&[u8]>) -> Written {
    out.begin_map()?;
    for (name, value) in members {
        write_value(out.str(name)?, value, body.filter(|_| name == "params"))?;
    }
    if let Some(body) = body.filter(|_| !members.contains_key("params")) {
        out.str("body")?.tag(IanaTag::ToBase64)?.bytes(body)?;
    }
    Ok(())
}

fn enveloped(out: &mut Encoder<Vec<u8>>, write: impl FnOnce(&mut Encoder<Vec<u8>>) -> Written) -> Written {
    out.writer_mut().extend(ENVELOPE.into_iter().chain([0; size_of::<u32>()]));
    let start = out.writer().len();
    write(out)?;
    let bytes = out.end()?.writer_mut();
    let length = (bytes.len() - start) as u32;
    bytes[start - size_of::<u32>()..start].copy_from_slice(&length.to_be_bytes());
    Ok(())
}

/// The JSON that the browser would have sent.
pub fn to_json(cbor: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut json = Vec::with_capacity(cbor.len() / 2 * 3);
    copy_value(&mut Decoder::new(cbor), &mut json)?;
    Ok(json)
}

fn copy_value(from: &mut Decoder, json: &mut Vec<u8>) -> Read {
    fn put(json: &mut Vec<u8>, value: impl Serialize) -> Read {
        Ok(serde_json::to_writer(json, &value)?)
    }
    match from.datatype()? {
        Type::Tag if from.tag()? == IanaTag::Cbor.tag() => copy_value(&mut Decoder::new(from.bytes()?), json),
        Type::Tag => Ok(write!(json, "\"{}\"", Base64Display::new(from.bytes()?, &BASE64_STANDARD))?),
        Type::MapIndef => copy_items(from, json, *b"{:,}"),
        Type::ArrayIndef => copy_items(from, json, *b"[,,]"),
        Type::String => {
            // A header can be in any encoding.
            let rest = &from.input()[from.position()..];
            match from.str() {
                Ok(text) => put(json, text),
                Err(_) => put(json, valid_part_of(&rest[..rest.len() - (from.input().len() - from.position())])),
            }
        }
        Type::Bytes => {
            let units = from.bytes()?.as_chunks().0.iter().copied().map(u16::from_le_bytes);
            put(json, String::from_utf16_lossy(&units.collect::<Vec<_>>()))
        }
        Type::F64 => match from.f64()? {
            whole if whole as i64 as f64 == whole => put(json, whole as i64),
            other => put(json, other),
        },
        Type::Bool => put(json, from.bool()?),
        Type::Null => put(json, from.null()?),
        _ => put(json, from.i64()?),
    }
}

/// What is UTF-8 in a text item, without the item's head.
fn valid_part_of(item: &[u8]) -> String {
    let head_bytes = item.first().and_then(|first| (first & 0x1f).checked_sub(24)).map_or(1, |size| 1 + (1 << size));
    item.get(head_bytes..).unwrap_or_default().utf8_chunks().map(|chunk| chunk.valid()).collect()
}

fn copy_items(from: &mut Decoder, json: &mut Vec<u8>, [open, after_odd, after_even, close]: [u8; 4]) -> Read {
    from.set_position(from.position() + 1);
    json.push(open);
    let mut copied = 0;
    while from.datatype()? != Type::Break {
        json.extend((copied > 0).then_some(if copied % 2 == 1 { after_odd } else { after_even }));
        copy_value(from, json)?;
        copied += 1;
    }
    from.set_position(from.position() + 1);
    json.push(close);
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{HEAD_BYTES, encode, length_after, to_json};

    fn read(cbor: &[u8]) -> Value {
        serde_json::from_slice(&to_json(cbor).unwrap()).unwrap()
    }

    #[test]
    fn a_call_reads_back_with_its_body_in_base64() {
        let params = json!({ "all": [null, true, -7, 0.5, 1u64 << 40, "é\"\n🙂", [], { "params": {} }] });
        let cbor = encode(&json!({ "id": 1, "params": params }), Some(b"\xff\x00"));
        assert_eq!(length_after(*cbor.first_chunk().unwrap()), cbor.len() - HEAD_BYTES);
        assert_eq!(read(&cbor), json!({ "id": 1, "params": { "all": params["all"], "body": "/wA=" } }));
    }

    #[test]
    fn half_a_surrogate_pair_becomes_a_replacement_character() {
        assert_eq!(read(b"\x48a\0\x3d\xd8\x3d\xd8\x42\xde"), "a\u{fffd}🙂");
    }

    #[test]
    fn bytes_that_are_not_utf8_are_left_out() {
        let long = [b"\x9f\x63a\xe9b\x78\x20\xe9".as_slice(), &[b'c'; 31], b"\xff"].concat();
        assert_eq!(read(&long), json!(["ab", "c".repeat(31)]));
    }

    #[test]
    fn a_message_that_breaks_off_is_an_error() {
        assert!(to_json(b"\xbf\x62id").is_err());
    }
}
