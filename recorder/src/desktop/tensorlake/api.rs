//! Tensorlake's calls for creating, finding and terminating sandboxes.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use reqwest::{
    Client, Method, StatusCode,
    header::{HeaderMap, HeaderName, HeaderValue},
};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::{Error, Result, address::is_loopback, describe, http};

const CLOUD: &str = "https://api.tensorlake.ai";
const CALL_BOUND: Duration = Duration::from_secs(30);
/// Past this, the service answers a creation with 504 and the id of the sandbox, which goes on starting.
const SERVICE_WAIT: Duration = Duration::from_secs(20);
const MAX_BODY_BYTES: usize = 16 << 20;
const MAX_MESSAGE_CHARS: usize = 300;

#[derive(Debug, Clone)]
pub struct Account {
    key: SecretString,
    /// Where sandboxes are listed and created.
    pub(super) collection: Url,
    /// With the key, marked as sensitive.
    pub(super) headers: HeaderMap,
}

/// A sandbox as any of the calls describes it.
#[derive(Debug, Clone, Deserialize)]
pub(super) struct Info {
    #[serde(alias = "sandbox_id")]
    pub id: String,
    #[serde(alias = "state")]
    pub status: String,
    pub name: Option<String>,
    pub sandbox_url: Option<String>,
    pub termination_reason: Option<String>,
}

pub(super) struct Fault {
    /// Absent when no answer came, so that the call may or may not have taken effect.
    pub status: Option<StatusCode>,
    /// Whether there was not even a connection, so that it cannot have.
    pub is_unsent: bool,
    message: String,
}

impl Fault {
    pub fn may_pass(&self) -> bool {
        self.status.is_none_or(|status| status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        if fault.may_pass() { Self::Computer(fault.message) } else { Self::Setup(fault.message) }
    }
}

impl Account {
    /// Nothing without `TENSORLAKE_API_KEY`.
    pub fn from_variables(variable: &dyn Fn(&str) -> Option<String>) -> Result<Option<Self>> {
        let Some(key) = variable("TENSORLAKE_API_KEY") else { return Ok(None) };
        let organisation = variable("TENSORLAKE_ORG_ID").or_else(|| variable("TENSORLAKE_ORGANIZATION_ID"));
        let mut headers = HeaderMap::new();
        for (name, value, source) in [
            ("authorization", Some(format!("Bearer {key}")), "TENSORLAKE_API_KEY"),
            ("x-forwarded-organization-id", organisation, "TENSORLAKE_ORG_ID"),
            ("x-forwarded-project-id", variable("TENSORLAKE_PROJECT_ID"), "TENSORLAKE_PROJECT_ID"),
        ] {
            let Some(value) = value else { continue };
            let value = HeaderValue::try_from(value).ok().filter(|value| value.to_str().is_ok());
            let mut value =
                value.ok_or_else(|| Error::Setup(format!("{source} has a stray character; copy it again")))?;
            value.set_sensitive(true);
            headers.insert(HeaderName::from_static(name), value);
        }
        let collection = collection(&variable("TENSORLAKE_API_URL").unwrap_or(CLOUD.into())).ok_or_else(|| {
            Error::Setup(format!("TENSORLAKE_API_URL must be an https:// address such as {CLOUD}, or on this machine"))
        })?;
        Ok(Some(Self { key: key.into(), collection, headers }))
    }

    pub(crate) fn key(&self) -> &str {
        self.key.expose_secret()
    }
}

/// The cloud has a host for sandboxes beside its API's. A server on this machine has namespaces instead.
fn collection(api: &str) -> Option<Url> {
    let mut url = Url::parse(api).ok().filter(|url| keeps_key_safe(url) && url.password().is_none())?;
    if let Some(domain) = url.host_str()?.strip_prefix("api.").map(str::to_owned) {
        url.set_host(Some(&format!("sandbox.{domain}"))).ok()?;
    }
    let path: &[_] = if is_loopback(&url) { &["v1", "namespaces", "default", "sandboxes"] } else { &["sandboxes"] };
    url.path_segments_mut().ok()?.pop_if_empty().extend(path);
    Some(url)
}

pub(super) fn keeps_key_safe(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url))
}

pub(super) struct Api {
    pub account: Account,
    client: Client,
}

impl Api {
    pub fn new(account: Account) -> Result<Self> {
        Ok(Self { client: http::client_for(&account.collection)?, account })
    }

    /// It is sent once, since each one that arrives may cost money.
    pub async fn create(&self, request: &Value) -> std::result::Result<Info, Fault> {
        let (status, body) = self.send(Method::POST, None, Some(request)).await?;
        match serde_json::from_slice(&body) {
            Ok(info) if status.is_success() || status == StatusCode::GATEWAY_TIMEOUT => Ok(info),
            _ => Err(self.fault(status, &body)),
        }
    }

    /// Nothing if the service knows no such sandbox.
    pub async fn get(&self, id: &str) -> Result<Option<Info>> {
        self.repeatable(Method::GET, Some(id)).await?.map(|body| parse(&body)).transpose()
    }

    /// Those that have not ended.
    pub async fn list(&self) -> Result<Vec<Info>> {
        #[derive(Deserialize)]
        struct Listing {
            sandboxes: Vec<Info>,
        }
        let Listing { mut sandboxes } = parse(&self.repeatable(Method::GET, None).await?.unwrap_or_default())?;
        sandboxes.retain(|sandbox| sandbox.status != "terminated");
        Ok(sandboxes)
    }

    pub async fn terminate(&self, id: &str) -> Result<()> {
        self.repeatable(Method::DELETE, Some(id)).await.map(drop)
    }

    /// The body of a call that does no harm twice, or nothing for 404.
    async fn repeatable(&self, method: Method, id: Option<&str>) -> Result<Option<Vec<u8>>> {
        let call = || async {
            match self.send(method.clone(), id, None).await? {
                (status, body) if status.is_success() => Ok(Some(body)),
                (StatusCode::NOT_FOUND, _) if id.is_some() => Ok(None),
                (status, body) => Err(self.fault(status, &body)),
            }
        };
        Ok(call.retry(backoff()).when(Fault::may_pass).await?)
    }

    async fn send(
        &self,
        method: Method,
        id: Option<&str>,
        body: Option<&Value>,
    ) -> std::result::Result<(StatusCode, Vec<u8>), Fault> {
        let mut url = self.account.collection.clone();
        url.path_segments_mut().expect("it is an HTTP URL").extend(id);
        let mut request = self.client.request(method, url).headers(self.account.headers.clone()).timeout(CALL_BOUND);
        request = request.header("x-tensorlake-request-timeout-ms", SERVICE_WAIT.as_millis().to_string());
        if let Some(body) = body {
            request = request.json(body);
        }
        let exchange = async {
            let (mut response, mut body) = (request.send().await?, Vec::new());
            while let Some(chunk) = response.chunk().await?.filter(|_| body.len() <= MAX_BODY_BYTES) {
                body.extend(chunk);
            }
            reqwest::Result::Ok((response.status(), body))
        };
        exchange.await.map_err(|error| Fault {
            status: None,
            is_unsent: error.is_connect(),
            message: format!("Tensorlake gave no answer: {}", http::causes(&error)),
        })
    }

    pub fn fault(&self, status: StatusCode, body: &[u8]) -> Fault {
        let text = String::from_utf8_lossy(body).replace(self.account.key(), "…");
        let mut message = format!("Tensorlake answered {status} {}", describe::escaped(text.trim(), MAX_MESSAGE_CHARS));
        if [StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN].contains(&status) {
            message += "; check TENSORLAKE_API_KEY, TENSORLAKE_ORG_ID and TENSORLAKE_PROJECT_ID";
        }
        // A success that cannot be read says as little as no answer.
        Fault { status: Some(status).filter(|status| !status.is_success()), is_unsent: false, message }
    }
}

pub(super) fn backoff() -> ExponentialBuilder {
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(500)).with_max_times(3)
}

fn parse<T: serde::de::DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body)
        .map_err(|error| Error::Computer(format!("Tensorlake's answer cannot be read: {error}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_go_where_the_official_client_sends_them_and_never_in_the_clear() {
        for (api, expected) in [
            (CLOUD, Some("https://sandbox.tensorlake.ai/sandboxes")),
            ("https://tl.example/eu/", Some("https://tl.example/eu/sandboxes")),
            ("http://127.0.0.1:9/", Some("http://127.0.0.1:9/v1/namespaces/default/sandboxes")),
            ("http://api.tensorlake.ai", None),
            ("api.tensorlake.ai", None),
        ] {
            assert_eq!(collection(api).as_ref().map(Url::as_str), expected);
        }
    }

    #[test]
    fn the_key_is_never_printed() {
        let variable = |name: &str| (name == "TENSORLAKE_API_KEY").then(|| "tl_hush".to_owned());
        assert!(!format!("{:?}", Account::from_variables(&variable).unwrap().unwrap()).contains("hush"));
    }
}
