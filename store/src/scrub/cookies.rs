//! Cookie headers, and the HttpOnly values that are too plain to be replaced anywhere else.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::Hash;

#[derive(Default)]
pub struct ShortCookies {
    /// The stand-in and generation of each name and value.
    known: HashMap<Hash, (String, u64)>,
    seen: HashSet<Hash>,
}

impl ShortCookies {
    pub fn note(&mut self, name: &str, value: &str) {
        self.seen.insert(key(name, value));
    }

    pub fn was_seen(&self, name: &str, value: &str) -> bool {
        self.seen.contains(&key(name, value))
    }

    /// Returns whether it is new.
    pub fn add(&mut self, name: &str, value: &str, stand_in: &str, generation: u64) -> bool {
        let is_new = !self.known.contains_key(&key(name, value));
        self.known.entry(key(name, value)).or_insert_with(|| (stand_in.to_owned(), generation));
        is_new
    }

    pub fn replace_in_header(&self, name: &str, header: &str, from_generation: u64) -> Option<String> {
        let mut replaced = None;
        for cookie in of_header(name, header) {
            if let Some(stand_in) = self.stand_in(cookie.name, cookie.value, from_generation) {
                let start = cookie.value.as_ptr().addr() - header.as_ptr().addr();
                let text = replaced.get_or_insert_with(|| header.to_owned());
                text.replace_range(start..start + cookie.value.len(), stand_in);
            }
        }
        replaced
    }

    pub fn replace_in_storage_state(&self, json: &str, from_generation: u64) -> Option<String> {
        let (mut state, mut changed) = (serde_json::from_str::<Value>(json).ok()?, false);
        for cookie in in_state(&mut state) {
            if let Some(stand_in) = of_json(cookie).and_then(|c| self.stand_in(c.name, c.value, from_generation)) {
                cookie["value"] = stand_in.into();
                changed = true;
            }
        }
        changed.then(|| state.to_string())
    }

    fn stand_in(&self, name: &str, value: &str, from_generation: u64) -> Option<&str> {
        let (stand_in, generation) = self.known.get(&key(name, value))?;
        (*generation >= from_generation).then_some(stand_in)
    }
}

fn key(name: &str, value: &str) -> Hash {
    Hash::of(format!("{name}={value}").as_bytes())
}

pub struct Cookie<'a> {
    pub name: &'a str,
    pub value: &'a str,
    pub http_only: bool,
}

/// None unless the header is `Cookie` or `Set-Cookie`. Browsers join several of the latter with line breaks.
pub fn of_header<'a>(name: &str, header: &'a str) -> Vec<Cookie<'a>> {
    let cookie = |pair: &'a str, http_only| {
        let (name, value) = pair.split_once('=').unwrap_or(("", pair));
        Cookie { name: name.trim(), value: value.trim(), http_only }
    };
    let set_cookie = |line: &'a str| {
        let (pair, attributes) = line.split_once(';').unwrap_or((line, ""));
        let mut names = attributes.split(';').filter_map(|attribute| attribute.split('=').next());
        cookie(pair, names.any(|name| name.trim().eq_ignore_ascii_case("httponly")))
    };
    if name.eq_ignore_ascii_case("cookie") {
        header.split(';').map(|pair| cookie(pair, false)).collect()
    } else if name.eq_ignore_ascii_case("set-cookie") {
        header.lines().map(set_cookie).collect()
    } else {
        Vec::new()
    }
}

/// The `cookies` of a storage state, or else the value itself, which may be one.
pub fn in_state(state: &mut Value) -> &mut [Value] {
    if state["cookies"].is_array() {
        return state["cookies"].as_array_mut().expect("it is a list");
    }
    std::slice::from_mut(state)
}

/// One of the `cookies` of a storage state.
pub fn of_json(cookie: &Value) -> Option<Cookie<'_>> {
    Some(Cookie {
        name: cookie["name"].as_str()?,
        value: cookie["value"].as_str()?,
        http_only: cookie["httpOnly"] == true,
    })
}
