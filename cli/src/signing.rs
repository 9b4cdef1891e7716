//! Where keys are kept.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use reenact_store::{PublicKey, SigningKey};

use crate::{
    settings::{Settings, values},
    text_file,
};

/// Where `keygen` writes, and where a key is looked for when the setting is absent.
pub fn default_key_file() -> Option<PathBuf> {
    Some(dirs::config_dir()?.join("reenact/signing.key"))
}

/// The key that signs runs, if there is one. The setting is a key file or, as CI keeps secrets, the key itself.
pub fn signing_key(settings: &Settings) -> Result<Option<SigningKey>> {
    let read = |path: PathBuf| anyhow::Ok(text_file::read(&path)?.parse::<SigningKey>()?);
    // An error must not quote the setting, which may be a mistyped key.
    let given = |text: &str| {
        let from_file = || read(values::path(text)).ok();
        text.parse().ok().or_else(from_file).context("it is neither a key from `reenact keygen` nor a file with one")
    };
    match (settings.get("signing_key", None, given)?, default_key_file().filter(|path| path.exists())) {
        (None, Some(path)) => {
            read(path.clone()).map(Some).with_context(|| format!("cannot sign with {}", path.display()))
        }
        (key, _) => Ok(key),
    }
}

/// A public key, or the path of a file with one.
pub fn public_key(text: &str) -> Result<PublicKey> {
    let path = values::path(text);
    let (held, subject) = match path.exists() {
        true => (text_file::read(&path)?, format!("{}, given as --public-key, holds", path.display())),
        // It is not quoted, since it may be a mistyped secret key.
        false => (text.to_owned(), "--public-key names no file, and is".to_owned()),
    };
    held.parse().map_err(|_| match held.parse::<SigningKey>() {
        Ok(_) => anyhow!("{subject} a secret key. Give the public one, which `reenact keygen` wrote to a .pub file"),
        Err(_) => {
            anyhow!("{subject} no public key. Give the 64 hex digits that `reenact keygen` printed, or its .pub file")
        }
    })
}
