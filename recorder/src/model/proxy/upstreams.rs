//! The real services.

use async_trait::async_trait;
use axum::http::{HeaderValue, header};
use futures::{StreamExt, TryStreamExt};
use reqwest::Client;
use tokio::sync::OnceCell;
use url::Url;

use super::{Answer, Call, Models, Service, call::end_to_end};
use crate::{
    Error, Result,
    http::{causes, client_for},
};

/// Where an agent's calls would have gone without the proxy.
pub struct Upstreams(Vec<Upstream>);

struct Upstream {
    service: Service,
    base_url: Url,
    client: OnceCell<Client>,
}

impl Upstreams {
    /// `variable` reads the environment that the agent would have had.
    pub fn from_variables(variable: &dyn Fn(&str) -> Option<String>) -> Result<Self> {
        let first = |names: &[&'static str]| {
            names.iter().find_map(|name| Some((*name, variable(name).filter(|value| !value.trim().is_empty())?)))
        };
        let uses_openai = first(Service::OpenAi.url_variables()).or(first(Service::OpenAi.key_variables())).is_some();
        let upstream = |service: Service| {
            let (name, text) =
                first(service.url_variables()).unwrap_or(("", service.default_url().unwrap_or_default().into()));
            let is_usable = |url: &Url| {
                matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
            };
            let base_url = text.trim().parse().ok().filter(is_usable).ok_or_else(|| {
                Error::Setup(format!("{name} must be an http or https URL with no user name or password in it"))
            })?;
            Ok(Upstream { service, base_url, client: OnceCell::new() })
        };
        let offered = Service::offered(first(Service::Azure.url_variables()).is_some(), uses_openai);
        offered.into_iter().map(upstream).collect::<Result<_>>().map(Self)
    }

    fn of(&self, call: &Call) -> Option<&Upstream> {
        self.0.iter().find(|upstream| upstream.service == call.service)
    }
}

impl Upstream {
    fn url_of(&self, call: &Call) -> Url {
        let mut url = self.base_url.clone();
        // LiteLLM takes Anthropic's base URL with the endpoint's path too.
        let base = self.base_url.path().trim_end_matches('/').trim_end_matches("/v1/messages");
        url.set_path(&format!("{base}{}", call.path));
        let queries: Vec<_> = self.base_url.query().into_iter().chain(call.head.uri.query()).collect();
        url.set_query((!queries.is_empty()).then(|| queries.join("&")).as_deref());
        url
    }
}

#[async_trait]
impl Models for Upstreams {
    fn services(&self) -> Vec<Service> {
        self.0.iter().map(|upstream| upstream.service).collect()
    }

    fn destination(&self, call: &Call) -> Option<Url> {
        Some(self.of(call)?.url_of(call))
    }

    async fn answer(&self, call: &Call) -> std::result::Result<Answer, String> {
        let upstream = self.of(call).ok_or("there is no such service")?;
        let client = upstream.client.get_or_try_init(async || client_for(&upstream.base_url)).await;
        let mut headers = end_to_end(&call.head.headers);
        // A compressed answer could be neither read nor scrubbed.
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let request =
            client.map_err(|error| error.to_string())?.request(call.head.method.clone(), upstream.url_of(call));
        let response = request.headers(headers).body(call.content.clone()).send().await.map_err(|error| {
            let origin = upstream.base_url.origin().ascii_serialization();
            format!("{origin} could not be reached: {}", causes(&error.without_url()))
        })?;
        let (status, headers) = (response.status(), response.headers().clone());
        Ok(Answer {
            status,
            headers,
            body: response.bytes_stream().map_err(|error| causes(&error.without_url())).boxed(),
        })
    }
}
