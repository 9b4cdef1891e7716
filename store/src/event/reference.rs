//! The blobs and frames that an event refers to.

use super::{BodyPart, Event, Input, Notice, Outcome, Request};
use crate::{Blob, Frame, Hash};

#[derive(Debug, Clone, Copy)]
pub enum Reference<'a> {
    Blob(&'a Blob),
    Frame(&'a Frame),
}

impl Reference<'_> {
    pub fn hash(&self) -> Hash {
        match self {
            Self::Blob(blob) => blob.hash,
            Self::Frame(frame) => frame.hash,
        }
    }
}

impl Event {
    /// Only what is listed here gets stored, so a new variant with a blob or a frame must be added.
    pub fn references(&self) -> Vec<Reference<'_>> {
        match self {
            Self::Outcome(Outcome { observation: Some(seen), .. }) => {
                vec![Reference::Frame(&seen.frame), Reference::Blob(&seen.text), Reference::Blob(&seen.controls)]
            }
            Self::ScreenChanged(frame) => vec![Reference::Frame(frame)],
            Self::ModelRequest(request) => request
                .parts
                .iter()
                .filter_map(|part| match part {
                    BodyPart::Image(frame) => Some(Reference::Frame(frame)),
                    BodyPart::File(blob) => Some(Reference::Blob(blob)),
                    BodyPart::Text(_) | BodyPart::Earlier(_) => None,
                })
                .collect(),
            Self::Request(Request { body: Some(blob), .. })
            | Self::Input(Input::Response { body: blob, .. })
            | Self::Notice(Notice::Download { content: blob, .. }) => vec![Reference::Blob(blob)],
            Self::Input(Input::Files { files }) => files.iter().map(|file| Reference::Blob(&file.content)).collect(),
            Self::Input(Input::Command(command)) => command
                .files
                .iter()
                .map(|file| &file.content)
                .chain([&command.parameters])
                .map(Reference::Blob)
                .collect(),
            _ => Vec::new(),
        }
    }
}
