//! Deciding which things in two runs are the same thing.

use std::{borrow::Cow, collections::HashMap, hash::Hash, sync::LazyLock};

use regex::Regex;

use super::Unpaired;

const UUID: &str = "[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}";

/// The browser makes up the id in a `blob:` URL, and no seed reaches it.
pub(super) fn without_blob_ids(text: &str) -> Cow<'_, str> {
    static BLOB_URL: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("(blob:(?:[a-z-]+://)?[!-.0-~]*/){UUID}")));
    if text.contains("blob:") { BLOB_URL.replace_all(text, "${1}…") } else { text.into() }
}

/// The download of a blob that the page gave no name is named after that id.
pub(super) fn without_blob_name(name: &str) -> Cow<'_, str> {
    static BLOB_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("^{UUID}")));
    BLOB_NAME.replace(name, "…")
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

impl<T> Unpaired<T> {
    /// Pairs off items with equal keys, whatever their order.
    pub(super) fn of<K: Eq + Hash>(left: Vec<T>, right: Vec<T>, key: impl Fn(&T) -> K) -> Self {
        let (left_keys, right_keys) = (left.iter().map(&key).collect(), right.iter().map(&key).collect());
        Self { only_left: without(left, right_keys, &key), only_right: without(right, left_keys, &key) }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.only_left.is_empty() && self.only_right.is_empty()
    }

    pub(super) fn map<U>(self, convert: impl Fn(T) -> U) -> Unpaired<U> {
        let [only_left, only_right] =
            [self.only_left, self.only_right].map(|items| items.into_iter().map(&convert).collect());
        Unpaired { only_left, only_right }
    }
}

/// Takes one item away for each of `keys`.
pub(super) fn without<T, K: Eq + Hash>(mut items: Vec<T>, keys: Vec<K>, key: impl Fn(&T) -> K) -> Vec<T> {
    let mut counts = HashMap::<K, usize>::new();
    for key in keys {
        *counts.entry(key).or_default() += 1;
    }
    items.retain(|item| counts.get_mut(&key(item)).filter(|count| **count > 0).map(|count| *count -= 1).is_none());
    items
}
