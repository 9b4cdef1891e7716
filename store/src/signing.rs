//! Ed25519 signatures on the end of a run's chain, which covers every event, frame and blob.

use std::{fmt, str::FromStr};

use ed25519_dalek::{Signer, VerifyingKey};

use crate::format::{self, batch::Chain};

/// Keeps a secret key from being taken for a public one, by people and by secret scanners.
const SECRET_PREFIX: &str = "reenact-secret-key-";

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum KeyError {
    #[error("it is not a secret key from `reenact keygen`")]
    NotSecret,
    #[error("it is not a public key, which is 64 hex digits")]
    NotPublic,
}

#[derive(Clone)]
pub struct SigningKey(ed25519_dalek::SigningKey);

impl SigningKey {
    pub fn generate() -> Self {
        Self(rand::random::<[u8; 32]>().into())
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    /// What a key file holds.
    pub fn to_secret_text(&self) -> String {
        format!("{SECRET_PREFIX}{}", hex::encode(self.0.as_bytes()))
    }

    pub(crate) fn sign(&self, chain: Chain) -> Signature {
        Signature { signer: self.public(), bytes: self.0.sign(&message(chain)).to_bytes() }
    }
}

impl FromStr for SigningKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        text.trim()
            .strip_prefix(SECRET_PREFIX)
            .and_then(from_hex)
            .map(|seed| Self(seed.into()))
            .ok_or(KeyError::NotSecret)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PublicKey(pub(crate) [u8; 32]);

impl FromStr for PublicKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        from_hex(text.trim()).map(Self).ok_or(KeyError::NotPublic)
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

/// What vouches for a run that has been verified.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Seal {
    /// The run has no end, so events may have been cut off.
    Unsealed,
    Unsigned,
    Signed(PublicKey),
}

pub(crate) struct Signature {
    pub signer: PublicKey,
    pub bytes: [u8; 64],
}

impl Signature {
    pub fn covers(&self, chain: Chain) -> bool {
        let verify = |key: VerifyingKey| key.verify_strict(&message(chain), &self.bytes.into());
        VerifyingKey::from_bytes(&self.signer.0).and_then(verify).is_ok()
    }
}

fn message(chain: Chain) -> Vec<u8> {
    [b"reenact run\0", &format::encode(&chain)[..]].concat()
}

fn from_hex(text: &str) -> Option<[u8; 32]> {
    hex::decode(text).ok()?.try_into().ok()
}
