//! Finds the recorded request that a replayed one stands for: exactly, normalised, scored, or not at all.

mod fields;
mod likeness;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ops::Range,
};

use bytes::Bytes;
pub(crate) use fields::with_sorted_query;
use reenact_recorder::Route;
use reenact_store::{
    Blob, Hash,
    event::{AnswerSource, Request, header},
};

use self::likeness::{Distance, LEAD, Likeness};

/// How many equal candidates are weighed against each other. Requests come in nearly their recorded order.
const WINDOW: usize = 64;
/// Headers that the browser sets by itself, so they do not tell two requests of a page apart.
const AMBIENT_HEADERS: &[&str] =
    &["accept-language", "cache-control", "cookie", "if-", "origin", "pragma", "referer", "sec-", "user-agent"];

/// The bytes of a logged body, or `None` if the log cannot give them.
pub(crate) type LoadBody<'a> = &'a dyn Fn(&Blob) -> Option<Bytes>;

/// Each recorded request is given out once.
pub(crate) struct Matcher {
    /// In recorded order. Every index below refers to this list.
    entries: Vec<Entry>,
    places: HashMap<PlaceKey, Place>,
    /// The ids in all recorded URLs, and in the bodies that have been read. Only scoring needs them.
    known_ids: Option<HashSet<Vec<u8>>>,
    start_unix_ms: i64,
}

struct Entry {
    request: Request,
    step: u32,
    taken: bool,
    /// Absent until its place needs more than exact matches.
    likeness: Option<Likeness>,
}

/// What no tier lets differ: the method, the URL up to its query, and the byte range.
type PlaceKey = (String, String, Option<String>);

/// Entries that are not yet taken.
type Pool = BTreeSet<usize>;

#[derive(Default)]
struct Place {
    members: Vec<usize>,
    /// By query and body.
    exact: HashMap<(String, Option<Hash>), Pool>,
    /// Built on first need, since it takes reading every body.
    loose: Option<LoosePools>,
}

#[derive(Default)]
struct LoosePools {
    normal: HashMap<Hash, Pool>,
    shape: HashMap<Hash, Pool>,
}

impl Matcher {
    /// `recorded` holds each request with its step, in order.
    pub fn new(recorded: impl IntoIterator<Item = (u32, Request)>, start_unix_ms: i64) -> Self {
        let entries: Vec<_> =
            recorded.into_iter().map(|(step, request)| Entry { request, step, taken: false, likeness: None }).collect();
        let mut places = HashMap::<_, Place>::new();
        for (index, entry) in entries.iter().enumerate() {
            let place = places.entry(place_key(&entry.request)).or_default();
            place.members.push(index);
            place.exact.entry(exact_key(&entry.request)).or_default().insert(index);
        }
        Self { entries, places, known_ids: None, start_unix_ms }
    }

    pub fn route(&mut self, request: &Request, step: u32, load: LoadBody) -> Route {
        let key = place_key(request);
        let Some((index, source)) = self.find(&key, request, step, load) else { return Route::Missing };
        let entry = &mut self.entries[index];
        entry.taken = true;
        let place = self.places.get_mut(&key).expect("a match has a place");
        let mut pools = vec![place.exact.get_mut(&exact_key(&entry.request))];
        if let (Some(loose), Some(likeness)) = (&mut place.loose, &entry.likeness) {
            pools.extend([loose.normal.get_mut(&likeness.normal), loose.shape.get_mut(&likeness.shape)]);
        }
        for pool in pools.into_iter().flatten() {
            pool.remove(&index);
        }
        Route::Recorded { exchange: entry.request.exchange, step: entry.step, source }
    }

    fn find(&mut self, key: &PlaceKey, request: &Request, step: u32, load: LoadBody) -> Option<(usize, AnswerSource)> {
        let exact = exact_key(request);
        let exact_pool = self.places.get(key)?.exact.get(&exact);
        if let Some(index) = exact_pool.and_then(|pool| self.first_in_step(pool, step, request)) {
            return Some((index, AnswerSource::Exact));
        }

        // Every exact match is a normalised one too, so the nearest of those is the best of both tiers.
        self.index_loosely(key, load);
        let place = &self.places[key];
        let loose = place.loose.as_ref()?;
        let likeness = likeness_of(request, load);
        let pools = [place.exact.get(&exact), likeness.as_ref().and_then(|new| loose.normal.get(&new.normal))];
        let nearest = pools.into_iter().flatten().filter_map(|pool| self.nearest(pool, step, request));
        if let Some(index) = nearest.min_by_key(|&index| self.remoteness(index, step)) {
            let is_exact = exact_key(&self.entries[index].request) == exact;
            return Some((index, if is_exact { AnswerSource::Exact } else { AnswerSource::Normalised }));
        }

        let likeness = likeness?;
        let pool = loose.shape.get(&likeness.shape)?;
        // A request from further away would be taken from the step that really makes it.
        let steps = [Some(step), step.checked_sub(1), step.checked_add(1)];
        let mut candidates = steps.into_iter().flatten().map(|step| self.score(pool, step, request, &likeness));
        clear_winner(candidates.find(|found| !found.is_empty())?).map(|index| (index, AnswerSource::Scored))
    }

    fn index_loosely(&mut self, key: &PlaceKey, load: LoadBody) {
        let Some(place) = self.places.get_mut(key).filter(|place| place.loose.is_none()) else { return };
        let known_ids = self.known_ids.get_or_insert_with(|| {
            self.entries.iter().flat_map(|entry| likeness::ids_in(entry.request.url.as_bytes())).collect()
        });
        let loose = place.loose.insert(LoosePools::default());
        for &index in &place.members {
            let entry = &mut self.entries[index];
            entry.likeness = likeness_of(&entry.request, load);
            let Some(likeness) = &entry.likeness else { continue };
            known_ids.extend(likeness.ids().map(<[u8]>::to_vec));
            if !entry.taken {
                loose.normal.entry(likeness.normal).or_default().insert(index);
                loose.shape.entry(likeness.shape).or_default().insert(index);
            }
        }
    }

    fn entries_of(&self, step: u32) -> Range<usize> {
        self.entries.partition_point(|entry| entry.step < step)
            ..self.entries.partition_point(|entry| entry.step <= step)
    }

    /// Order of occurrence decides, unless the page told two concurrent requests apart by their kind or headers.
    fn first_in_step(&self, pool: &Pool, step: u32, request: &Request) -> Option<usize> {
        let mut candidates = pool.range(self.entries_of(step)).copied().take(WINDOW);
        let first = candidates.clone().next()?;
        let wanted = (request.kind, own_headers(request));
        let agrees = |other: &Request| (other.kind, own_headers(other)) == wanted;
        Some(candidates.find(|&index| agrees(&self.entries[index].request)).unwrap_or(first))
    }

    fn nearest(&self, pool: &Pool, step: u32, request: &Request) -> Option<usize> {
        let here = self.entries_of(step).start;
        let around = [pool.range(..here).next_back(), pool.range(here..).next()];
        let &closest = around.into_iter().flatten().min_by_key(|&&index| self.remoteness(index, step))?;
        self.first_in_step(pool, self.entries[closest].step, request)
    }

    /// Of two steps equally far away, the earlier is nearer.
    fn remoteness(&self, index: usize, step: u32) -> (u32, u32) {
        (self.entries[index].step.abs_diff(step), self.entries[index].step)
    }

    fn score(&self, pool: &Pool, step: u32, request: &Request, likeness: &Likeness) -> Vec<(usize, Distance)> {
        let distance = |index: usize| {
            let entry = Some(&self.entries[index]).filter(|entry| entry.request.kind == request.kind)?;
            likeness.distance(entry.likeness.as_ref()?, self.known_ids.as_ref()?, self.start_unix_ms)
        };
        pool.range(self.entries_of(step)).take(WINDOW).filter_map(|&index| Some((index, distance(index)?))).collect()
    }
}

/// Candidates that differ only in times and cache busters are one request repeated, and go in order of occurrence.
fn clear_winner(mut candidates: Vec<(usize, Distance)>) -> Option<usize> {
    candidates.sort_by_key(|(index, distance)| (distance.cost, *index));
    let (index, best) = candidates.first()?;
    let leads = candidates.get(1).is_none_or(|(_, runner_up)| runner_up.cost >= best.cost + LEAD);
    (leads || !best.ids_differ).then_some(*index)
}

fn likeness_of(request: &Request, load: LoadBody) -> Option<Likeness> {
    let body = request.body.as_ref().map_or(Some(Bytes::new()), |body| body.bytes.clone().or_else(|| load(body)))?;
    Some(Likeness::of(request, &body))
}

fn place_key(request: &Request) -> PlaceKey {
    let range = header(&request.headers, "range").map(str::to_owned);
    (request.method.clone(), fields::split_url(&request.url).0.to_owned(), range)
}

fn exact_key(request: &Request) -> (String, Option<Hash>) {
    (fields::split_url(&request.url).1.to_owned(), request.body.as_ref().map(|body| body.hash))
}

fn own_headers(request: &Request) -> BTreeSet<(String, &str)> {
    let headers = request.headers.iter().map(|(name, value)| (name.to_ascii_lowercase(), value.as_str()));
    headers.filter(|(name, _)| !AMBIENT_HEADERS.iter().any(|ambient| name.starts_with(ambient))).collect()
}
