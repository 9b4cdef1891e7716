//! Reads the page: its text and controls, what is at a point, and what it says to the console.

use chromiumoxide::cdp::{browser_protocol::dom::DescribeNodeParams, js_protocol::runtime::EvaluateParams};
use reenact_store::{
    Blob, Frame,
    event::{Action, Event, Notice, Observation, Point, Target},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Browser, cdp,
    messages::Mark,
    page::{Found, Reading},
    realms::RealmId,
};
use crate::{Control, Result};

const MAX_MESSAGES_A_STEP: usize = 500;
const MAX_MESSAGE_CHARS: usize = 2000;

/// A target, which holds until the browser is called again or has news.
pub struct Finding {
    point: Option<Point>,
    mark: Mark,
    target: Option<Target>,
}

#[derive(Deserialize)]
pub struct ConsoleCall {
    r#type: String,
    args: Vec<RemoteValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExceptionThrown {
    exception_details: ExceptionDetails,
}

#[derive(Deserialize)]
struct ExceptionDetails {
    text: String,
    exception: Option<RemoteValue>,
}

#[derive(Deserialize)]
struct RemoteValue {
    r#type: String,
    value: Option<Value>,
    description: Option<String>,
}

impl RemoteValue {
    fn into_text(self) -> String {
        match self.value {
            Some(Value::String(text)) => text,
            value => self.description.or(value.map(|value| value.to_string())).unwrap_or(self.r#type),
        }
    }
}

fn shortened(text: &str) -> String {
    text.chars().take(MAX_MESSAGE_CHARS).collect()
}

fn moved(point: Point, by: Point) -> Point {
    Point { x: point.x.saturating_add(by.x), y: point.y.saturating_add(by.y) }
}

impl Browser {
    pub(super) fn on_console(&mut self, ConsoleCall { r#type: level, args }: ConsoleCall) {
        if self.notices.len() < MAX_MESSAGES_A_STEP {
            let words: Vec<_> = args.into_iter().map(RemoteValue::into_text).collect();
            self.notice(Notice::Console { level, text: shortened(&words.join(" ")) });
        }
    }

    pub(super) fn on_exception(&mut self, ExceptionThrown { exception_details: details }: ExceptionThrown) {
        // Errors have room of their own, which a chatty console cannot take.
        if self.notices.len() >= 2 * MAX_MESSAGES_A_STEP {
            return;
        }
        let text = details.exception.map_or(details.text, RemoteValue::into_text);
        let without_stack = text.split("\n    at ").next().unwrap_or_default();
        self.notice(Notice::UncaughtError { message: shortened(without_stack) });
    }

    /// The top document comes first.
    pub(super) async fn read_documents(&mut self) -> Result<Vec<Reading>> {
        let documents = self.documents();
        let calls: Vec<_> = documents.iter().map(|realm| self.invoke(realm, "read", json!([]))).collect();
        let mut readings: Vec<Reading> = Vec::new();
        for (realm, call) in documents.iter().zip(calls) {
            readings.extend(self.returned(realm, call).await?);
        }
        Ok(readings)
    }

    pub(super) async fn observe(&mut self, expected: Option<&Frame>, may_overlap: bool) -> Result<Observation> {
        self.active_session()?;
        self.finish_capture().await?;
        // Reading takes a round trip, by the end of which the page is watching.
        let watch = if may_overlap { self.watch_for_frame() } else { None };
        let readings = self.read_documents().await?;
        let delays_ms: Vec<_> = readings.iter().flat_map(|reading| &reading.timeouts_left).copied().collect();
        if !delays_ms.is_empty() {
            self.log.append(Event::Notice(Notice::TimeoutsLeft { delays_ms }));
        }
        let frame = match watch {
            Some(watch) => self.begin_capture(watch, expected).await?,
            None => self.capture(expected).await?,
        };
        let observation = match self.last_observation.take() {
            Some(last) if readings.is_empty() && self.dialog.is_some() => Observation { frame, ..last },
            // Nothing vouches for the old text, so a run that could read the page differs from one that could not.
            Some(last) if readings.is_empty() => {
                Observation { frame, text: Blob::new(""), controls: Blob::new(""), ..last }
            }
            _ => {
                let joined = |part: fn(&Reading) -> &str| {
                    Blob::new(readings.iter().map(part).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n"))
                };
                let (text, controls) = (joined(|reading| &reading.text), joined(|reading| &reading.controls));
                let top = readings.into_iter().next().unwrap_or_default();
                let url = self.tabs.active().and_then(|tab| tab.unreachable_url.clone()).unwrap_or(top.url);
                Observation { frame, url, title: top.title, text, controls }
            }
        };
        self.dialog.iter_mut().for_each(|dialog| dialog.is_announced = true);
        Ok(self.last_observation.insert(observation).clone())
    }

    /// What is at `point`, or has the focus.
    pub(super) async fn find_target(&mut self, point: Option<Point>) -> Result<Option<Target>> {
        let within = |origin: Point| json!([point.map(|point| Point { x: point.x - origin.x, y: point.y - origin.y })]);
        // An action's target is asked for twice in a row: to confirm it, and to log it.
        if let Some(last) = self.last_finding.take().filter(|last| (last.point, last.mark) == (point, self.mark())) {
            return Ok(last.target);
        }
        let target = self.find("findTarget", &within).await?.pop().map(|control| control.target);
        self.last_finding = Some(Finding { point, mark: self.mark(), target: target.clone() });
        Ok(target)
    }

    pub(super) async fn find_controls(&mut self) -> Result<Vec<Control>> {
        self.find("findControls", &|_| json!([])).await
    }

    /// Asks the top document, and each frame that it names in turn. `arguments` gets the frame's place on the screen.
    pub(super) async fn find(
        &mut self,
        method: &str,
        arguments: &(dyn Fn(Point) -> Value + Sync),
    ) -> Result<Vec<Control>> {
        let Some(top) = self.top_realm() else { return Ok(Vec::new()) };
        let mut controls = Vec::new();
        let mut unasked = vec![(top.id.clone(), Point::default())];
        while let Some((realm, origin)) = unasked.pop() {
            let call = self.invoke(&realm, method, arguments(origin));
            for found in self.returned::<Vec<Found>>(&realm, call).await?.unwrap_or_default() {
                match found {
                    Found::Frame { index, origin: inner } => unasked.extend(
                        self.realm_in_found_frame(&realm, index).await?.map(|realm| (realm, moved(inner, origin))),
                    ),
                    Found::Element { mut target, point, scroll } => {
                        let corner = moved(Point { x: target.bounds.x, y: target.bounds.y }, origin);
                        (target.bounds.x, target.bounds.y) = (corner.x, corner.y);
                        let scroll = scroll.map(|by| Action::Scroll {
                            at: moved(by.at, origin),
                            dx: by.dx,
                            dy: by.dy,
                            modifiers: Vec::new(),
                        });
                        controls.push(self.on_screen(Control {
                            target: *target,
                            point: point.map(|point| moved(point, origin)),
                            scroll,
                        }));
                    }
                }
            }
        }
        Ok(controls)
    }

    /// A frame does not know when it is itself out of view.
    fn on_screen(&self, control: Control) -> Control {
        let Some(place) =
            control.point.or_else(|| control.scroll.as_ref()?.point()).filter(|&place| !self.is_on_screen(place))
        else {
            return control;
        };
        let at = Point { x: 1, y: self.viewport().height.cast_signed() / 2 };
        Control {
            point: None,
            scroll: Some(Action::Scroll { at, dx: 0, dy: place.y - at.y, modifiers: Vec::new() }),
            ..control
        }
    }

    pub(super) fn is_on_screen(&self, Point { x, y }: Point) -> bool {
        (0..self.viewport().width.cast_signed()).contains(&x) && (0..self.viewport().height.cast_signed()).contains(&y)
    }

    pub(super) async fn realm_in_found_frame(&mut self, parent: &RealmId, index: u32) -> Result<Option<RealmId>> {
        let text_at = |result: Option<Box<serde_json::value::RawValue>>, path: &str| {
            cdp::parse::<Value>(result?.get()).ok()?.pointer(path)?.as_str().map(str::to_owned)
        };
        let by_reference =
            EvaluateParams { return_by_value: None, ..self.evaluation(parent, "foundFrame", json!([index])) };
        let Some(element) = text_at(self.call(&parent.session, &by_reference).await?, "/result/objectId") else {
            return Ok(None);
        };
        let describe = DescribeNodeParams { object_id: Some(element.into()), ..Default::default() };
        let frame = text_at(self.call(&parent.session, &describe).await?, "/node/frameId");
        Ok(frame.and_then(|frame| self.realms.in_frame(&frame)).map(|realm| realm.id.clone()))
    }
}
