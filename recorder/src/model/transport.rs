//! HTTP to any provider: timeouts, retries, and a log of every attempt.

use std::{
    convert::Infallible,
    time::{Duration, Instant, SystemTime},
};

use backon::{BackoffBuilder, ExponentialBuilder};
use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use reenact_store::{
    RunWriter,
    event::{Event, Headers, ModelRequest, ModelResponse, Usage},
};
use reqwest::{
    Client, StatusCode,
    header::{self, HeaderMap, HeaderName, HeaderValue},
};
use secrecy::ExposeSecret;
use serde_json::Value;
use url::Url;

use super::{
    Auth, ModelSettings,
    body::Body,
    budget::Budget,
    conversation::{Conversation, Endpoint, Fault, Remedy, Reply},
};
use crate::{
    Error, Result, describe,
    http::{causes, client_for},
};

const MAX_BACKOFF: Duration = Duration::from_secs(8);
/// A server that asks for a longer wait than this ends the task instead.
const MAX_HINTED_DELAY: Duration = Duration::from_secs(120);
const MAX_RESPONSE_BYTES: usize = 8 << 20;
pub const MAX_ERROR_CHARS: usize = 600;
/// Shorter keys are placeholders for local servers, and would match ordinary words.
pub const MIN_SECRET_CHARS: usize = 8;

pub struct Transport {
    settings: ModelSettings,
    client: Client,
    url: Url,
    headers: HeaderMap,
    /// The last body that was logged.
    previous: Body,
}

impl Transport {
    pub fn new(settings: &ModelSettings, endpoint: Endpoint) -> Result<Self> {
        let url = endpoint_url(settings, &endpoint)?;
        let client = client_for(&url)?;
        let headers = request_headers(settings, &endpoint)?;
        Ok(Self { settings: settings.clone(), client, url, headers, previous: Body::default() })
    }

    pub fn conceal_key(&self, log: &RunWriter) {
        log.conceal(self.settings.api_key.expose_secret());
    }

    /// Asks until there is a reply or no hope of one.
    pub async fn send(
        &mut self,
        conversation: &mut dyn Conversation,
        log: &RunWriter,
        budget: &mut Budget,
    ) -> std::result::Result<Reply, Fault> {
        let body = conversation.request();
        let patience = self.settings.patience;
        let backoff = ExponentialBuilder::new().with_min_delay(patience.first_delay).with_max_delay(MAX_BACKOFF);
        let mut delays = backoff.with_max_times(patience.retries).with_jitter().build();
        let mut number = 0;
        loop {
            number += 1;
            self.log_request(&body, number, log);
            let mut attempt = Attempt::start(log);
            let result = match tokio::time::timeout(patience.timeout, self.exchange(&body, &mut attempt.response)).await
            {
                Ok(Ok(headers)) => self.interpret(conversation, &headers, &mut attempt.response),
                Ok(Err(fault)) => Err(fault),
                Err(_) => Err(Fault::passing(format!("no complete answer came within {:?}", patience.timeout))),
            };
            let result = result.map_err(|fault| Fault { message: self.explain(&fault.message), ..fault });
            attempt.response.error = result.as_ref().err().map(|fault| fault.message.clone());
            budget.pay(&attempt.response.usage);
            drop(attempt);

            let Err(Fault { message, remedy: Remedy::Retry(hint) }) = result else { return result };
            let reason = match (delays.next(), hint) {
                (_, Some(hint)) if hint > MAX_HINTED_DELAY => {
                    format!("it asks to wait {} s; try again then", hint.as_secs())
                }
                (None, _) => format!("gave up after {number} attempts"),
                _ if budget.check().is_err() => "the cost budget allows no further attempt".into(),
                (Some(delay), hint) => {
                    tokio::time::sleep(hint.unwrap_or(delay)).await;
                    continue;
                }
            };
            return Err(Fault::new(Remedy::GiveUp, format!("{message} ({reason})")));
        }
    }

    fn log_request(&mut self, body: &Body, attempt: u32, log: &RunWriter) {
        let (kept_parts, parts) = body.after(&self.previous);
        self.previous = body.clone();
        log.append(Event::ModelRequest(ModelRequest {
            provider: self.settings.provider.to_string(),
            model: self.settings.model.clone(),
            url: self.url.to_string(),
            headers: loggable(&self.headers),
            attempt,
            kept_parts,
            parts,
        }));
    }

    /// Fills in `logged` as far as the response gets.
    async fn exchange(&self, body: &Body, logged: &mut ModelResponse) -> std::result::Result<HeaderMap, Fault> {
        let chunks = body.chunks();
        let length: usize = chunks.iter().map(Bytes::len).sum();
        let stream = futures::stream::iter(chunks.into_iter().map(Ok::<_, Infallible>));
        let request = self.client.post(self.url.clone()).headers(self.headers.clone());
        let sent = request.header(header::CONTENT_LENGTH, length).body(reqwest::Body::wrap_stream(stream)).send().await;
        let response = sent.map_err(|error| {
            let origin = self.url.origin().ascii_serialization();
            Fault::passing(format!("{origin} could not be reached: {}", causes(&error.without_url())))
        })?;
        let (head, content) = hyper::Response::from(response).into_parts();
        (logged.status, logged.headers) = (Some(head.status.as_u16()), loggable(&head.headers));
        match Limited::new(content, MAX_RESPONSE_BYTES).collect().await {
            Ok(content) => logged.body = String::from_utf8_lossy(&content.to_bytes()).into_owned(),
            Err(error) if error.is::<LengthLimitError>() => {
                return Err(Fault::new(Remedy::GiveUp, format!("the answer is over {} MB", MAX_RESPONSE_BYTES >> 20)));
            }
            Err(error) => return Err(Fault::passing(format!("the answer was cut off: {error}"))),
        }
        Ok(head.headers)
    }

    fn interpret(
        &self,
        conversation: &mut dyn Conversation,
        headers: &HeaderMap,
        logged: &mut ModelResponse,
    ) -> std::result::Result<Reply, Fault> {
        let status = logged.status.and_then(|code| StatusCode::from_u16(code).ok()).unwrap_or_default();
        let json: Value = serde_json::from_str(&logged.body).unwrap_or_default();
        if status.is_success() {
            if !json.is_object() {
                return Err(Fault::passing("the answer is not a JSON object; check the base URL"));
            }
            logged.usage = conversation.usage(&json);
            return conversation.accept(&json, &logged.body);
        }
        let error = &json["error"];
        let remedy = conversation.diagnose(error).unwrap_or(match status.as_u16() {
            408 | 409 | 429 | 500.. => Remedy::Retry(None),
            413 => Remedy::Restart,
            400 | 422 => Remedy::DropHistory,
            _ => Remedy::GiveUp,
        });
        let remedy = match (headers.get("x-should-retry").map(HeaderValue::as_bytes), remedy) {
            (Some(b"false"), Remedy::Retry(_)) => Remedy::GiveUp,
            (_, Remedy::Retry(hint)) => Remedy::Retry(delay_hint(headers).or(hint)),
            (Some(b"true"), _) => Remedy::Retry(delay_hint(headers)),
            _ => remedy,
        };
        let said = error["message"].as_str().or(error.as_str()).unwrap_or(&logged.body).trim();
        let advice = self.advice(status, error, remedy).map(|advice| format!(" ({advice})")).unwrap_or_default();
        let said = describe::escaped(&self.without_key(said), MAX_ERROR_CHARS);
        Err(Fault::new(remedy, format!("HTTP {}: {said}{advice}", status.as_u16())))
    }

    fn advice(&self, status: StatusCode, error: &Value, remedy: Remedy) -> Option<String> {
        let model = &self.settings.model;
        let said = error["message"].as_str().unwrap_or_default();
        let blames_model =
            error["code"] == "model_not_found" || error["param"] == "model" || said.contains(model.as_str());
        match status.as_u16() {
            _ if remedy == Remedy::Restart => None,
            300..400 => Some("redirects are not followed; set the base URL to the final address".into()),
            code if code == 401 || said.contains("API key not valid") => {
                Some(format!("check {}", self.settings.key_variable.unwrap_or("the key")))
            }
            404 if !error.is_object() => Some("check the base URL".into()),
            code if matches!(code, 403 | 404) || (code == 400 && blames_model) => Some(format!(
                "most likely this account has no access to {model} with computer use; check its access, or choose \
                 another model with --model"
            )),
            _ => None,
        }
    }

    fn explain(&self, message: &str) -> String {
        format!("{}: {}", self.settings.provider, describe::escaped(&self.without_key(message), 2 * MAX_ERROR_CHARS))
    }

    /// Some servers quote the key in an error, which is shown as well as logged.
    fn without_key(&self, text: &str) -> String {
        let key = self.settings.api_key.expose_secret();
        if key.len() < MIN_SECRET_CHARS { text.to_owned() } else { text.replace(key, "[key]") }
    }
}

/// Logs its response when dropped, so that a request which is stopped halfway has one too.
struct Attempt<'a> {
    log: &'a RunWriter,
    started: Instant,
    response: ModelResponse,
}

impl<'a> Attempt<'a> {
    fn start(log: &'a RunWriter) -> Self {
        let response = ModelResponse {
            status: None,
            headers: Headers::new(),
            body: String::new(),
            error: Some("stopped before the answer came".into()),
            latency_ms: 0,
            usage: Usage::default(),
        };
        Self { log, started: Instant::now(), response }
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        let latency_ms = self.started.elapsed().as_millis().try_into().unwrap_or(u32::MAX);
        let body = std::mem::take(&mut self.response.body);
        self.log.append(Event::ModelResponse(ModelResponse { latency_ms, body, ..self.response.clone() }));
    }
}

/// Takes a base URL with or without the endpoint's own path, since people paste both.
fn endpoint_url(settings: &ModelSettings, endpoint: &Endpoint) -> Result<Url> {
    let unusable =
        || Error::Setup("the base URL must be http or https, and have no user name or password in it".into());
    let mut url = settings.base_url.clone().or_else(|| endpoint.default_base_url.parse().ok()).ok_or_else(unusable)?;
    if !matches!(url.scheme(), "http" | "https") || !url.username().is_empty() || url.password().is_some() {
        return Err(unusable());
    }
    let base = url.path().trim_end_matches('/').to_owned();
    let is_given = |count: &usize| base.ends_with(&format!("/{}", endpoint.path[..*count].join("/")));
    let given = (1..=endpoint.path.len()).rfind(is_given).unwrap_or(0);
    url.set_path(&base);
    url.path_segments_mut().map_err(|()| unusable())?.pop_if_empty().extend(&endpoint.path[given..]);
    Ok(url)
}

fn request_headers(settings: &ModelSettings, endpoint: &Endpoint) -> Result<HeaderMap> {
    let key_header = match settings.auth {
        Auth::ApiKey => endpoint.key_header,
        Auth::AzureApiKey => "api-key",
        Auth::Bearer => "authorization",
    };
    let key = settings.api_key.expose_secret();
    if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        let name = settings.key_variable.unwrap_or("the key");
        return Err(Error::Setup(format!("{name} has a space or an unusual character in it; copy the key again")));
    }
    let credential = if key_header == "authorization" { format!("Bearer {key}") } else { key.to_owned() };
    let own = [
        ("content-type", "application/json"),
        ("user-agent", concat!("reenact/", env!("CARGO_PKG_VERSION"))),
        (key_header, &credential),
    ];
    let extra = settings.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let parse = |(name, value): (&str, &str)| match (HeaderName::try_from(name), HeaderValue::try_from(value)) {
        (Ok(header), Ok(mut value)) => {
            value.set_sensitive(name == key_header);
            Ok((header, value))
        }
        _ => Err(Error::Setup(format!("the header {name:?} has a character that HTTP does not allow"))),
    };
    own.into_iter().chain(endpoint.headers.iter().copied()).chain(extra).map(parse).collect()
}

pub fn loggable(headers: &HeaderMap) -> Headers {
    let public = headers.iter().filter(|(name, value)| !value.is_sensitive() && *name != header::SET_COOKIE);
    public.map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())).collect()
}

fn delay_hint(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let seconds = |name: &str, unit: f64| Duration::try_from_secs_f64(text(name)?.parse::<f64>().ok()? * unit).ok();
    seconds("retry-after-ms", 0.001).or_else(|| seconds("retry-after", 1.0)).or_else(|| {
        let date = httpdate::parse_http_date(text("retry-after")?).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}

#[cfg(test)]
mod tests {
    use super::{super::providers, *};
    use crate::model::Provider;

    #[test]
    fn a_base_url_may_include_the_endpoints_path() {
        let url = |provider, base: Option<&str>| {
            let base_url = base.map(|base| base.parse().unwrap());
            let settings = ModelSettings { base_url, ..ModelSettings::new(provider, "key") };
            endpoint_url(&settings, &providers::open(&settings, "").endpoint()).map(String::from)
        };
        assert_eq!(url(Provider::OpenAi, None).unwrap(), "https://api.openai.com/v1/responses");
        assert_eq!(
            url(Provider::Gemini, None).unwrap(),
            "https://generativelanguage.googleapis.com/v1beta/models/gemini-3-flash-preview:generateContent"
        );
        for base in ["http://a.test", "http://a.test/v1/", "http://a.test/v1/messages"] {
            assert_eq!(url(Provider::Anthropic, Some(base)).unwrap(), "http://a.test/v1/messages");
        }
        let azure = url(Provider::OpenAi, Some("https://a.test/openai/?api-version=1")).unwrap();
        assert_eq!(azure, "https://a.test/openai/responses?api-version=1");
        assert!(url(Provider::OpenAi, Some("https://me:secret@a.test/v1")).is_err());
    }

    #[test]
    fn delay_hints_are_read_in_every_form() {
        let hint = |pairs: &[(&'static str, &str)]| {
            delay_hint(
                &pairs.iter().map(|(name, value)| (HeaderName::from_static(name), value.parse().unwrap())).collect(),
            )
        };
        assert_eq!(hint(&[("retry-after", "7"), ("retry-after-ms", "250")]), Some(Duration::from_millis(250)));
        assert_eq!(hint(&[("retry-after", "1.5")]), Some(Duration::from_millis(1500)));
        assert_eq!(hint(&[("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")]), Some(Duration::ZERO));
        assert!(hint(&[("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")]).unwrap() > MAX_HINTED_DELAY);
        assert_eq!(hint(&[("retry-after", "-1")]), None);
    }
}
