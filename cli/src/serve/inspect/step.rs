//! The panes of one step. Whatever was recorded goes out as text within JSON, never as a document.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Path, State},
};
use reenact_recorder::describe;
use reenact_replayer::audit::Spending;
use reenact_store::event::{Event, ExchangeId, Input, Notice, Request, SocketEvent, SocketMessage};

use super::{OpenRun, open_run::is_error};
use crate::{
    commands::show::model_traffic::{self, Call, without_images},
    serve::{
        App,
        api::{Body, ConsoleLine, Exchange, ExchangeDetail, ModelCall, ModelCallList, StepDetail},
        refusal::{Refusal, Reply, blocking},
        visitors::Caller,
    },
};

const MAX_BODY_BYTES: usize = 200_000;

type Place<T> = Path<(String, T)>;

pub async fn detail(
    State(app): State<Arc<App>>,
    caller: Caller,
    Path((id, index)): Place<usize>,
) -> Reply<Json<StepDetail>> {
    blocking(move || {
        let open = app.library.open(&caller, &id)?;
        let (step, seen) = open.step(index).map(|step| (step, step.observation.as_ref()))?;
        let told = &open.story.steps[index];
        let console = step.notices().filter_map(|notice| match notice {
            Notice::Console { level, text } => Some(ConsoleLine { level: level.clone(), text: text.clone() }),
            _ => None,
        });
        let others = step.notices().filter(|notice| !is_error(notice) && !matches!(notice, Notice::Console { .. }));
        Ok(Json(StepDetail {
            index: step.index,
            url: seen.map(|seen| seen.url.clone()).unwrap_or_default(),
            title: seen.map(|seen| seen.title.clone()).unwrap_or_default(),
            remarks: told.remarks.iter().map(Into::into).collect(),
            spending: (&Spending::of(told.model_calls.iter())).into(),
            requests: step.requests().map(|request| exchange_row(&open, request)).collect(),
            errors: open.errors(step),
            console: console.collect(),
            notices: others.filter_map(describe::notice).collect(),
            text: seen.map(|seen| open.log.text(&seen.text)).transpose()?.unwrap_or_default(),
            controls: seen.map(|seen| open.log.text(&seen.controls)).transpose()?.unwrap_or_default(),
        }))
    })
    .await
}

fn exchange_row(open: &OpenRun, request: &Request) -> Exchange {
    let answer = open.answer(request.exchange);
    Exchange {
        id: request.exchange,
        method: request.method.clone(),
        url: request.url.clone(),
        kind: format!("{:?}", request.kind).to_lowercase(),
        status: answer.status,
        failure: answer.failure,
        bytes: answer.bytes,
        source: format!("{:?}", request.source).to_lowercase(),
    }
}

/// The step after the last has the calls that ended the run.
pub async fn model_calls(
    State(app): State<Arc<App>>,
    caller: Caller,
    Path((id, index)): Place<usize>,
) -> Reply<Json<ModelCallList>> {
    blocking(move || {
        let open = app.library.open(&caller, &id)?;
        let entries = if index == open.run.steps.len() { &open.run.trailing } else { &open.step(index)?.before };
        let shown = |Call { url, attempt, request, status, response, error }| ModelCall {
            url,
            attempt,
            request: without_images(&request, "<a PNG>"),
            status,
            response,
            error,
        };
        Ok(Json(ModelCallList {
            calls: model_traffic::calls(&open.log, &Vec::from_iter(open.run.entries()), entries)?
                .into_iter()
                .map(shown)
                .collect(),
        }))
    })
    .await
}

pub async fn exchange(
    State(app): State<Arc<App>>,
    caller: Caller,
    Path((id, wanted)): Place<ExchangeId>,
) -> Reply<Json<ExchangeDetail>> {
    blocking(move || {
        let open = app.library.open(&caller, &id)?;
        let (mut request, mut response_headers, mut response) = (None, Vec::new(), Vec::new());
        for entry in open.run.entries() {
            match &entry.event {
                Event::Request(asked) if asked.exchange == wanted => request = request.or(Some(asked)),
                Event::Input(input) if input.exchange() == Some(wanted) => match input {
                    Input::Response { head, body, .. } => {
                        (response_headers, response) = (head.headers.clone(), open.log.blob(body)?.into());
                    }
                    Input::StreamStart { head, .. } => response_headers.clone_from(&head.headers),
                    Input::Chunk { data, .. } => response.extend_from_slice(data),
                    Input::Socket { event: SocketEvent::Message(SocketMessage::Text(text)), .. } => {
                        response.extend(text.bytes().chain([b'\n']));
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        let request = request.ok_or_else(|| Refusal::unknown("request"))?;
        Ok(Json(ExchangeDetail {
            request_headers: request.headers.clone(),
            request_body: request
                .body
                .as_ref()
                .map(|blob| open.log.blob(blob))
                .transpose()?
                .and_then(|bytes| body(&bytes)),
            response_headers,
            response_body: body(&response),
        }))
    })
    .await
}

fn body(bytes: &[u8]) -> Option<Body> {
    let text = str::from_utf8(bytes).ok().map(|text| text[..text.floor_char_boundary(MAX_BODY_BYTES)].to_owned());
    (!bytes.is_empty()).then_some(Body {
        bytes: bytes.len(),
        truncated: text.is_some() && bytes.len() > MAX_BODY_BYTES,
        text,
    })
}
