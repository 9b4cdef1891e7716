//! Version, password and screen size.

use std::io;

use des::{
    Des,
    cipher::{BlockEncrypt, KeyInit},
};
use secrecy::{ExposeSecret, SecretString};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::malformed;
use crate::describe;

const NO_SECURITY: u8 = 1;
const PASSWORD: u8 = 2;
const MAX_TEXT_BYTES: u32 = 4096;
const MAX_REASON_CHARS: usize = 200;
/// Other viewers stay connected.
const SHARED: u8 = 1;

/// Returns the screen's width and height. A refusal is `PermissionDenied`.
pub async fn greet(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    password: Option<SecretString>,
) -> io::Result<(u32, u32)> {
    let minor = agree_on_version(stream).await?;
    let offered = match minor {
        3 => Vec::from_iter(u8::try_from(stream.read_u32().await?).ok().filter(|&kind| kind != 0)),
        _ => {
            let mut kinds = vec![0; stream.read_u8().await?.into()];
            stream.read_exact(&mut kinds).await?;
            kinds
        }
    };
    if offered.is_empty() {
        return Err(refused(format!("the server refused the connection: {}", text(stream).await?)));
    }
    let Some(kind) = [NO_SECURITY, PASSWORD].into_iter().find(|kind| offered.contains(kind)) else {
        return Err(refused(format!("the server offers only the security types {offered:?}; turn on VncAuth")));
    };
    let password = password.filter(|_| kind == PASSWORD);
    if kind == PASSWORD && password.is_none() {
        return Err(refused("the server wants a password; set REENACT_VNC_PASSWORD".into()));
    }
    if minor > 3 {
        send(stream, &[kind]).await?;
    }
    if let Some(password) = password {
        let mut challenge = [0; 16];
        stream.read_exact(&mut challenge).await?;
        send(stream, &respond(challenge, password.expose_secret())).await?;
    }
    if (kind == PASSWORD || minor == 8) && stream.read_u32().await? != 0 {
        let what = if kind == PASSWORD { "password" } else { "connection" };
        return Err(refused(format!("the server refused the {what}")));
    }

    send(stream, &[SHARED]).await?;
    let size = (stream.read_u16().await?.into(), stream.read_u16().await?.into());
    let _their_pixel_format = stream.read_u128().await?;
    let _name = text(stream).await?;
    Ok(size)
}

/// Returns the minor version: 3, 7 or 8.
async fn agree_on_version(stream: &mut (impl AsyncRead + AsyncWrite + Unpin)) -> io::Result<u32> {
    let mut greeting = [0; 12];
    stream.read_exact(&mut greeting).await?;
    let version = str::from_utf8(&greeting).ok().and_then(|text| {
        let (major, minor) = text.strip_prefix("RFB ")?.trim_end().split_once('.')?;
        major.parse::<u32>().ok().zip(minor.parse::<u32>().ok())
    });
    let minor = match version.ok_or_else(|| malformed("a greeting that is not VNC's; check the port"))? {
        (3, 7) => 7,
        version if version >= (3, 8) => 8,
        _ => 3,
    };
    send(stream, format!("RFB 003.{minor:03}\n").as_bytes()).await?;
    Ok(minor)
}

/// The key is the password's first eight bytes, each with its bits reversed.
pub(super) fn respond(mut challenge: [u8; 16], password: &str) -> [u8; 16] {
    let key: [u8; 8] = std::array::from_fn(|at| password.as_bytes().get(at).map_or(0, |byte| byte.reverse_bits()));
    let cipher = Des::new(&key.into());
    challenge.chunks_exact_mut(8).for_each(|block| cipher.encrypt_block(block.into()));
    challenge
}

async fn text(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<String> {
    let length = Some(stream.read_u32().await?).filter(|&length| length <= MAX_TEXT_BYTES);
    let mut bytes = vec![0; length.ok_or_else(|| malformed("an overlong text"))? as usize];
    stream.read_exact(&mut bytes).await?;
    Ok(describe::escaped(&String::from_utf8_lossy(&bytes), MAX_REASON_CHARS))
}

async fn send(stream: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> io::Result<()> {
    stream.write_all(bytes).await?;
    stream.flush().await
}

fn refused(why: String) -> io::Error {
    io::Error::new(io::ErrorKind::PermissionDenied, why)
}
