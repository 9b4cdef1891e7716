//! Where a run is repeated. A log names origins, but only the present invocation allows one.

use std::collections::BTreeSet;

use reenact_recorder::{address::is_loopback, browser::NetworkPolicy};
use reenact_store::{
    Run,
    event::{Action, Event, Request},
};
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use crate::{Ignore, events};

/// The setting under which a check logs [`Site::homes_after`], as JSON.
pub(crate) const HOMES_SETTING: &str = "first_origins";

#[derive(Debug, Clone, Default)]
pub struct Site {
    /// Takes the place of the origin that a run starts on.
    pub base_url: Option<Url>,
    /// Other origins, each with the one that takes its place.
    pub moves: Vec<(Url, Url)>,
    /// Origins that may be acted on, besides loopback and those that a run is moved to.
    pub allowed: Vec<Url>,
    /// As for `--allow-host`.
    pub allowed_hosts: Vec<String>,
    /// Whether a run that was moved before stays where it was, as its recorded site is there.
    pub stays: bool,
}

/// The origins of one run that are replaced, and by which.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Moves(pub(crate) Vec<(String, String)>);

/// What repeating a run would do on origins that nobody has allowed.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Exposure {
    pub origins: BTreeSet<Url>,
    /// The state-changing requests to them, as method and URL.
    pub requests: Vec<String>,
}

impl Site {
    /// A check that was accepted from elsewhere is moved as its first recording would be.
    pub fn moves_for(&self, run: &Run) -> Moves {
        let homes = if self.stays { Moves::default() } else { homes(run) };
        let start = opening_url(run).filter(|url| url.origin().is_tuple()).map(|url| origin(&url));
        let starts = start.into_iter().flat_map(|start| [start.clone(), homes.of(&start)]);
        let based = starts.filter_map(|start| Some((start, origin(self.base_url.as_ref()?))));
        let named = Moves::distinct(self.moves.iter().map(|(from, to)| (origin(from), origin(to))));
        let returned = homes.0.iter().map(|(here, home)| (here.clone(), named.of(home)));
        Moves::distinct(based.chain(named.0.clone()).chain(returned))
    }

    /// For a check of `run`, each origin that stands in for another with that of the first recording.
    pub(crate) fn homes_after(&self, run: &Run) -> Moves {
        let (homes, moves) = (homes(run), self.moves_for(run));
        let moved = homes.0.iter().chain(&moves.0).map(|(from, _)| (moves.of(from), homes.of(from)));
        Moves::distinct(moved)
    }

    /// The page that `run` starts on here.
    pub fn start_url(&self, run: &Run) -> Option<Url> {
        Url::parse(&self.moves_for(run).apply(opening_url(run)?.as_str())).ok()
    }

    pub fn allows(&self, url: &Url) -> bool {
        let mut named = self.base_url.iter().chain(self.moves.iter().map(|(_, to)| to)).chain(&self.allowed);
        let hosts = NetworkPolicy { allowed_hosts: self.allowed_hosts.clone(), ..NetworkPolicy::default() };
        !["http", "https"].contains(&url.scheme())
            || is_loopback(url)
            || named.any(|named| named.origin() == url.origin())
            || (!self.allowed_hosts.is_empty() && url.host_str().is_some_and(|host| hosts.refusal(host).is_none()))
    }

    pub fn exposure(&self, run: &Run, ignore: &Ignore) -> Exposure {
        let moves = self.moves_for(run);
        let forbidden = |url: &str| Url::parse(&moves.apply(url)).ok().filter(|url| !self.allows(url));
        let mut exposure = Exposure::default();
        let mut urls: Vec<_> = self.start_url(run).filter(|url| !self.allows(url)).into_iter().collect();
        urls.extend(run.steps.iter().filter_map(|step| forbidden(&step.observation.as_ref()?.url)));
        for event in events::all(run) {
            let Event::Request(request) = event else { continue };
            if let Some(url) =
                forbidden(&request.url).filter(|url| changes_state(request) && !ignore.drops(url.as_str()))
            {
                exposure.requests.push(format!("{} {}", request.method, &url[..Position::AfterPath]));
                urls.push(url);
            }
        }
        exposure.origins = urls.iter().filter_map(|url| Url::parse(&origin(url)).ok()).collect();
        exposure
    }
}

impl Moves {
    /// The first pair for an origin counts, even if it leaves that in its place.
    fn distinct(pairs: impl Iterator<Item = (String, String)>) -> Self {
        let mut seen = BTreeSet::new();
        Self(pairs.filter(|(from, to)| seen.insert(from.clone()) && from != to).collect())
    }

    fn of(&self, origin: &str) -> String {
        self.0.iter().find(|(from, _)| from == origin).map_or(origin, |(_, to)| to).to_owned()
    }

    /// `url` on its new origin.
    pub fn apply(&self, url: &str) -> String {
        let moved = |parsed: Url| {
            let (_, to) = self.0.iter().find(|(from, _)| *from == origin(&parsed))?;
            Some(format!("{to}{}", &parsed[Position::BeforePath..]))
        };
        Url::parse(url).ok().and_then(moved).unwrap_or_else(|| url.to_owned())
    }

    /// The old origins, which must get no request.
    pub fn closed(&self) -> Vec<Url> {
        let left = self.0.iter().filter(|(from, _)| self.0.iter().all(|(_, to)| to != from));
        left.filter_map(|(from, _)| Url::parse(from).ok()).collect()
    }

    /// A storage state with its cookies and origins moved.
    pub(crate) fn apply_to_storage_state(&self, json: &str) -> String {
        let host = |origin: &str| {
            Url::parse(origin).ok().and_then(|url| url.host_str().map(str::to_owned)).unwrap_or_default()
        };
        self.0.iter().fold(json.to_owned(), |json, (from, to)| {
            let pairs = [("origin", from.clone(), to.clone()), ("domain", host(from), host(to))];
            pairs.iter().fold(json, |json, (key, from, to)| {
                json.replace(&format!("{key:?}:{from:?}"), &format!("{key:?}:{to:?}"))
            })
        })
    }

    /// The same moves for sockets too.
    pub(crate) fn with_sockets(&self) -> Self {
        let socket = |origin: &String| origin.replacen("http", "ws", 1);
        Self(self.0.iter().flat_map(|(from, to)| [(from.clone(), to.clone()), (socket(from), socket(to))]).collect())
    }

    /// Back to the origins that `run` itself was on.
    pub(crate) fn reversed(&self, run: &Run) -> Self {
        let homes = homes(run);
        let own = self.0.iter().filter(|(from, _)| homes.0.iter().all(|(_, home)| home != from));
        Self(own.map(|(from, to)| (to.clone(), from.clone())).collect())
    }
}

pub(crate) fn changes_state(request: &Request) -> bool {
    !["GET", "HEAD", "OPTIONS"].contains(&request.method.as_str())
}

fn homes(run: &Run) -> Moves {
    run.start.settings.get(HOMES_SETTING).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

/// An attached agent starts on a blank page, and opens its site itself.
pub(crate) fn opening_url(run: &Run) -> Option<Url> {
    let opened =
        run.steps.iter().filter_map(|step| if let Action::Goto { url } = &step.action { Some(url) } else { None });
    Url::parse(opened.min_by_key(|url| *url == "about:blank")?).ok()
}

fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}
