//! The scripts that run in every document and worker before the page's own.

mod protocol;

use std::collections::BTreeMap;

use base64::prelude::*;
pub use protocol::*;
use serde_json::json;

use crate::World;

/// The function through which a realm reports. The scripts hide it from the page.
pub const BINDING: &str = "__reenactReport";
pub const FINGERPRINT: &str = include_str!("fingerprint.js");
pub const CONTROL: &str = "__reenact";

/// Pages replace these with their own, so the scripts keep the originals.
const KEPT_GLOBALS: &str = "Promise, Map, Set, WeakMap, WeakSet, WeakRef, Symbol, URL, Event, MessageEvent, ProgressEvent, \
    CloseEvent, DOMException, Node, DOMRect, Blob, TextDecoder, TextEncoder, AbortController, CSSStyleSheet, \
    XMLHttpRequest, MutationObserver, Image, getComputedStyle, matchMedia, parent, self";
const SCRIPTS: &str = concat!(
    include_str!("realm.js"),
    include_str!("clock.js"),
    include_str!("timers.js"),
    include_str!("refresh.js"),
    include_str!("animations.js"),
    include_str!("random.js"),
    include_str!("gates.js"),
    include_str!("messaging.js"),
    include_str!("milestones.js"),
    include_str!("requests.js"),
    include_str!("sockets.js"),
    include_str!("naming.js"),
    include_str!("reading.js"),
    include_str!("survey.js"),
    include_str!("effects.js"),
    include_str!("widgets.js"),
    include_str!("pickers.js"),
    include_str!("control.js"),
);

/// Installs the scripts in a realm, which then waits for [`starter`].
pub fn installer(seed: u64, world: &dyn World, closed_origins: &[url::Url]) -> String {
    let closed: Vec<_> = closed_origins.iter().map(|url| url.origin().ascii_serialization()).collect();
    let entropy: BTreeMap<_, _> =
        world.entropy().into_iter().map(|(realm, bytes)| (realm, BASE64_STANDARD.encode(bytes))).collect();
    let config =
        json!({ "live": world.is_live(), "seed": seed.to_string(), "entropy": entropy, "closedOrigins": closed });
    format!(
        "if (!this.{CONTROL}) (config => {{ 'use strict'; const {{ {KEPT_GLOBALS} }} = this;\n{SCRIPTS}}})({config});\n"
    )
}

pub fn starter(name: &str, moment: Moment) -> String {
    call("start", json!([name, moment, BINDING]))
}

/// An expression that calls a method of the realm's control object with an array of arguments.
pub fn call(method: &str, arguments: serde_json::Value) -> String {
    format!("{CONTROL}.{method}(...{arguments})")
}
