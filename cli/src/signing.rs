//! Where keys are kept.

use std::path::PathBuf;

use anyhow::{Context, Result};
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
    Ok(if path.is_file() { text_file::read(&path)?.parse()? } else { text.parse()? })
}
