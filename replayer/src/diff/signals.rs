//! What a diff looks at.

use std::{fmt, str::FromStr};

use serde::{Serialize, Serializer};

use crate::Error;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    Pixels,
    /// With the title and the state of controls.
    Text,
    /// With tabs opening and closing.
    Url,
    /// With socket messages sent.
    Requests,
    Errors,
    /// With file choosers.
    Dialogs,
    Downloads,
}

impl Signal {
    pub const ALL: [Self; 7] =
        [Self::Pixels, Self::Text, Self::Url, Self::Requests, Self::Errors, Self::Dialogs, Self::Downloads];

    pub fn name(self) -> &'static str {
        match self {
            Self::Pixels => "pixels",
            Self::Text => "text",
            Self::Url => "url",
            Self::Requests => "requests",
            Self::Errors => "errors",
            Self::Dialogs => "dialogs",
            Self::Downloads => "downloads",
        }
    }
}

/// A set of signals. The default is all of them, and as text it is their names between commas.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Signals(u8);

impl Signals {
    pub fn contains(self, signal: Signal) -> bool {
        self.0 & (1 << signal as u8) != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Signal> {
        Signal::ALL.into_iter().filter(move |&signal| self.contains(signal))
    }

    pub fn left_out(self) -> Option<Self> {
        (self != Self::default()).then(|| Self(Self::default().0 & !self.0))
    }
}

impl Default for Signals {
    fn default() -> Self {
        Signal::ALL.into_iter().collect()
    }
}

impl FromIterator<Signal> for Signals {
    fn from_iter<T: IntoIterator<Item = Signal>>(signals: T) -> Self {
        Self(signals.into_iter().fold(0, |bits, signal| bits | (1 << signal as u8)))
    }
}

impl FromStr for Signals {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self, Error> {
        let refuse = |fault| Error::Usage(format!("{fault}; choose from {}", Self::default()));
        let parse = |name: &str| {
            let known = Signal::ALL.into_iter().find(|signal| signal.name().eq_ignore_ascii_case(name));
            known.ok_or_else(|| refuse(format!("{name:?} is not a signal")))
        };
        match list.split([',', ' ']).filter(|name| !name.is_empty()).map(parse).collect::<Result<Self, _>>()? {
            Self(0) => Err(refuse("no signal is named".into())),
            signals => Ok(signals),
        }
    }
}

impl fmt::Display for Signals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(Signal::name).collect::<Vec<_>>().join(", "))
    }
}

impl Serialize for Signals {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter().map(Signal::name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_reads_however_it_is_typed() {
        assert_eq!("URL, text,".parse::<Signals>().unwrap().to_string(), "text, url");
        assert_eq!(Signals::default().to_string().parse::<Signals>().unwrap().left_out(), None);
    }

    #[test]
    fn a_typo_or_an_empty_list_is_refused_with_the_choices() {
        for list in ["pixel", "", ","] {
            assert!(list.parse::<Signals>().unwrap_err().to_string().contains("choose from pixels, text"), "{list}");
        }
    }
}
