//! A visitor's event stream.
//!
//! Nothing is queued for a listener. Each remembers what it has told, and when woken looks at what there is now. So one
//! that stalls holds nobody up and loses no message.

use std::{
    collections::{HashMap, HashSet},
    convert::Infallible,
    sync::Arc,
};

use axum::{
    extract::State,
    http::HeaderMap,
    response::{
        IntoResponse, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures::{StreamExt, stream};
use serde_json::json;

use super::{
    App,
    api::{Job, ServerEvent, Session},
    live::{self, Glance},
    lock,
    refusal::Reply,
    streams::StreamSlot,
    visitors::{Caller, Visitor},
};

struct Listener {
    visitor: Arc<Visitor>,
    /// For each chat with more to come, the place in its run that the next message is at or after.
    places: HashMap<String, u64>,
    /// Each as it was last told, with how often its state had changed.
    sessions: HashMap<String, (Session, u64)>,
    jobs: HashMap<String, Job>,
}

pub async fn listen(
    State(app): State<Arc<App>>,
    caller: Caller,
    slot: StreamSlot,
    headers: HeaderMap,
) -> Reply<impl IntoResponse> {
    live::restore_archives(&app, &caller).await?;
    let changes = caller.visitor.changes.subscribe();
    let last_id = headers.get("last-event-id").and_then(|id| id.to_str().ok()).unwrap_or_default();
    let (mut listener, hello) = Listener::greet(caller.visitor, last_id);
    let opening = [hello].into_iter().chain(listener.news()).collect();
    let later = stream::unfold((listener, changes), |(mut listener, mut changes)| async move {
        changes.changed().await.ok()?;
        Some((listener.news(), (listener, changes)))
    });
    let events = stream::iter([opening]).chain(later).flat_map(stream::iter::<Vec<Event>>).map(Ok::<_, Infallible>);
    let events = slot.held_by(events.take_until(app.closed.clone().cancelled_owned()));
    // nginx would otherwise hold events back.
    Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())))
}

impl Listener {
    fn greet(visitor: Arc<Visitor>, last_id: &str) -> (Self, Event) {
        let places = last_id.split(',').filter_map(|place| place.split_once('.'));
        let known: HashMap<_, u64> = places.filter_map(|(id, place)| Some((id, place.parse().ok()?))).collect();
        let jobs: Vec<_> = lock(&visitor.jobs).iter().map(|job| job.view()).collect();
        let mut listener = Self {
            places: HashMap::new(),
            sessions: HashMap::new(),
            jobs: jobs.iter().map(|job| (job.id.clone(), job.clone())).collect(),
            visitor,
        };
        let mut sessions = Vec::new();
        for sandbox in listener.visitor.sandboxes() {
            let Glance { session, turns, .. } = sandbox.glance(u64::MAX);
            let place = known.get(&*session.id).copied().or((!session.archived).then_some(0));
            listener.places.extend(place.map(|place| (session.id.clone(), place)));
            listener.sessions.insert(session.id.clone(), (session.clone(), turns));
            sessions.push(session);
        }
        let hello = listener.event(&ServerEvent::Hello { sessions, jobs });
        (listener, hello)
    }

    fn news(&mut self) -> Vec<Event> {
        let (mut events, sandboxes) = (Vec::new(), self.visitor.sandboxes());
        for sandbox in &sandboxes {
            let id = &sandbox.id;
            let place = match (self.sessions.get(id), self.places.get(id)) {
                (None, _) => *self.places.entry(id.clone()).or_default(),
                (_, Some(place)) => *place,
                // Of an archive that has been told, only the name can change.
                (Some((told, _)), None) if sandbox.is_named(&told.name) => continue,
                (Some(_), None) => u64::MAX,
            };
            let Glance { session, turns, messages } = sandbox.glance(place);
            let before = self.sessions.insert(id.clone(), (session.clone(), turns));
            let mut changes = session_events(before.as_ref(), &session, turns);
            // A chat is announced before its messages, and is ready again only after them.
            if before.is_none() {
                events.push(self.event(&changes.remove(0)));
            }
            for message in messages {
                self.places.insert(id.clone(), message.id + 1);
                events.push(self.event(&ServerEvent::Message { message }));
            }
            if session.archived {
                self.places.remove(id);
            }
            events.extend(changes.iter().map(|change| self.event(change)));
        }
        let ids: HashSet<_> = sandboxes.iter().map(|sandbox| &sandbox.id).collect();
        for (session_id, _) in Vec::from_iter(self.sessions.extract_if(|id, _| !ids.contains(id))) {
            self.places.remove(&session_id);
            events.push(self.event(&ServerEvent::Deleted { session_id }));
        }
        let jobs: Vec<_> = lock(&self.visitor.jobs).iter().map(|job| job.view()).collect();
        let changed = jobs.iter().filter(|job| self.jobs.get(&job.id) != Some(job));
        events.extend(changed.map(|job| self.event(&ServerEvent::Job { job: job.clone() })));
        self.jobs = jobs.into_iter().map(|job| (job.id.clone(), job)).collect();
        events
    }

    /// Its id holds the places, which are the log's own, so it still holds after a restart.
    fn event(&self, event: &ServerEvent) -> Event {
        let places: Vec<_> = self.places.iter().map(|(id, place)| format!("{id}.{place}")).collect();
        let data = json!(event);
        Event::default().event(data["type"].as_str().unwrap_or_default()).id(places.join(",")).data(data.to_string())
    }
}

/// The first is the session as a whole, unless nothing has changed.
fn session_events(before: Option<&(Session, u64)>, now: &Session, turns: u64) -> Vec<ServerEvent> {
    let (old, has_turned) = (before.map(|(old, _)| old), before.is_none_or(|(_, old)| *old != turns));
    let session_id = || now.id.clone();
    let screenshot = now.screenshot_url.clone().filter(|_| old.is_none_or(|old| old.steps != now.steps));
    let events = [
        (has_turned || old != Some(now)).then(|| ServerEvent::Session { session: Box::new(now.clone()) }),
        screenshot.map(|url| ServerEvent::Screenshot { session_id: session_id(), url }),
        has_turned.then(|| ServerEvent::State { session_id: session_id(), state: now.state }),
        (has_turned && now.archived).then(|| ServerEvent::Terminated { session_id: session_id() }),
    ];
    events.into_iter().flatten().collect()
}
