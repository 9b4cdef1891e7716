//! Which model to ask, where, and with what key.

use std::{fmt, str::FromStr, time::Duration};

use reenact_store::event::Headers;
use secrecy::SecretString;
use url::Url;

use super::Prices;
use crate::{Error, Result};

type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Provider {
    OpenAi,
    Gemini,
    Anthropic,
}

impl Provider {
    /// In the order in which their keys are tried.
    pub const ALL: [Self; 3] = [Self::Gemini, Self::OpenAi, Self::Anthropic];

    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Gemini => "gemini",
            Self::Anthropic => "anthropic",
        }
    }

    pub fn default_model(self) -> &'static str {
        match self {
            Self::OpenAi => "gpt-5.4",
            Self::Gemini => "gemini-3-flash-preview",
            Self::Anthropic => "claude-sonnet-5-5",
        }
    }

    pub fn of_model(model: &str) -> Option<Self> {
        let model = model.to_lowercase();
        let families = [("gemini", Self::Gemini), ("claude", Self::Anthropic), ("gpt", Self::OpenAi)];
        families.into_iter().find(|(family, _)| model.contains(family)).map(|(_, provider)| provider)
    }

    fn key_variables(self) -> &'static [(&'static str, Auth)] {
        match self {
            Self::OpenAi => &[("OPENAI_API_KEY", Auth::ApiKey), ("OPENAI_KEY", Auth::ApiKey)],
            Self::Gemini => {
                &[("GEMINI_KEY", Auth::ApiKey), ("GEMINI_API_KEY", Auth::ApiKey), ("GOOGLE_API_KEY", Auth::ApiKey)]
            }
            Self::Anthropic => &[("ANTHROPIC_API_KEY", Auth::ApiKey), ("ANTHROPIC_AUTH_TOKEN", Auth::Bearer)],
        }
    }

    fn base_url_variable(self) -> &'static str {
        match self {
            Self::OpenAi => "OPENAI_BASE_URL",
            Self::Gemini => "GOOGLE_GEMINI_BASE_URL",
            Self::Anthropic => "ANTHROPIC_BASE_URL",
        }
    }

    /// Such as "OPENAI_API_KEY (or OPENAI_KEY)".
    fn key_names(self) -> String {
        let names: Vec<_> = self.key_variables().iter().map(|(name, _)| *name).collect();
        format!("{} (or {})", names[0], names[1..].join(", "))
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Provider {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|provider| provider.name().eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| Error::Setup(format!("there is no provider {name:?}; use openai, gemini or anthropic")))
    }
}

/// How the key is sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Auth {
    /// In the header that the provider has for its API keys.
    ApiKey,
    /// In Azure's `api-key` header.
    AzureApiKey,
    /// As a bearer token.
    Bearer,
}

/// What the model is told that it controls.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Surface {
    Browser,
    Desktop,
}

/// How long a provider is waited for.
#[derive(Debug, Clone, Copy)]
pub struct Patience {
    /// For one attempt, from connecting to the last byte of the reply.
    pub timeout: Duration,
    pub retries: usize,
    /// Doubles with each retry. A delay that the server asks for replaces it.
    pub first_delay: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(300), retries: 4, first_delay: Duration::from_millis(500) }
    }
}

/// Displays as the choice that was made, without the key.
#[derive(Debug, Clone)]
pub struct ModelSettings {
    pub provider: Provider,
    pub model: String,
    pub api_key: SecretString,
    /// The variable that the key came from, for messages.
    pub key_variable: Option<&'static str>,
    pub auth: Auth,
    /// As the provider's own SDK takes it: with `/v1` for OpenAI, without a version for the others.
    pub base_url: Option<Url>,
    /// Sent with each request, and logged.
    pub headers: Headers,
    /// Replaces the built-in prompt.
    pub system_prompt: Option<String>,
    pub surface: Surface,
    /// In US dollars. No request is sent once this much is spent.
    pub max_cost: Option<f64>,
    pub prices: Prices,
    pub patience: Patience,
}

impl ModelSettings {
    /// The provider's default model at its public address.
    pub fn new(provider: Provider, api_key: impl Into<SecretString>) -> Self {
        Self {
            provider,
            model: provider.default_model().to_owned(),
            api_key: api_key.into(),
            key_variable: None,
            auth: Auth::ApiKey,
            base_url: None,
            headers: Headers::new(),
            system_prompt: None,
            surface: Surface::Browser,
            max_cost: None,
            prices: Prices::default(),
            patience: Patience::default(),
        }
    }

    /// Chooses by `provider`, else by the model's name, else by the first key that `variable` finds. An empty value
    /// counts as unset.
    pub fn resolve(
        provider: Option<Provider>,
        model: Option<String>,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let filled = |value: Option<String>| value.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
        let variable = |name: &str| filled(variable(name));
        let model = filled(model);
        let wanted = provider.or_else(|| Provider::of_model(model.as_deref()?));
        for provider in Provider::ALL.into_iter().filter(|provider| wanted.is_none_or(|wanted| wanted == *provider)) {
            if let Some(settings) = Self::from_variables(provider, &variable)? {
                return Ok(Self { model: model.unwrap_or(settings.model), ..settings });
            }
        }
        let missing = match wanted {
            Some(provider) => format!("there is no key for {provider}: set {}", provider.key_names()),
            None => {
                let [gemini, openai, anthropic] = Provider::ALL.map(Provider::key_names);
                format!("there is no model key: set {gemini}, {openai} or {anthropic}")
            }
        };
        Err(Error::Setup(format!("{missing} in the environment or in .env, or use --manual, which needs no key")))
    }

    /// `None` if the provider has no key.
    fn from_variables(provider: Provider, variable: Variables) -> Result<Option<Self>> {
        let with_key = |candidates: &[(&'static str, Auth)]| {
            candidates.iter().find_map(|&(name, auth)| {
                Some(Self { key_variable: Some(name), auth, ..Self::new(provider, variable(name)?) })
            })
        };
        let own = with_key(provider.key_variables());
        let azure = with_key(&[("AZURE_OPENAI_API_KEY", Auth::AzureApiKey), ("AZURE_OPENAI_AD_TOKEN", Auth::Bearer)])
            .filter(|_| provider == Provider::OpenAi);
        let base_url = || url_in(provider.base_url_variable(), variable);
        // A key goes only to the service that it is for: an Azure key needs an address, and never meets openai.com.
        if let Some(azure) = azure {
            let address = match base_url()? {
                Some(url) => own.is_none().then_some(url),
                None => azure_base_url(variable)?,
            };
            if address.is_some() {
                return Ok(Some(Self { base_url: address, ..azure }));
            }
            if own.is_none() {
                return Err(Error::Setup("an Azure OpenAI key is set; set AZURE_OPENAI_ENDPOINT as well".into()));
            }
        }
        let Some(mut own) = own else { return Ok(None) };
        own.base_url = base_url()?;
        if provider == Provider::OpenAi {
            let scopes = [("openai-organization", "OPENAI_ORG_ID"), ("openai-project", "OPENAI_PROJECT_ID")];
            own.headers =
                scopes.iter().filter_map(|(header, name)| Some(((*header).into(), variable(name)?))).collect();
            if own.base_url.as_ref().and_then(Url::domain).is_some_and(|host| host.ends_with(".azure.com")) {
                own.auth = Auth::AzureApiKey;
            }
        }
        Ok(Some(own))
    }
}

impl fmt::Display for ModelSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.provider, self.model)?;
        if let Some(url) = &self.base_url {
            write!(f, " at {}", url.origin().ascii_serialization())?;
        }
        self.key_variable.map_or(Ok(()), |name| write!(f, ", with the key in {name}"))
    }
}

/// Azure's classic address if an API version is named, and else its v1 address.
fn azure_base_url(variable: Variables) -> Result<Option<Url>> {
    let Some(mut url) = url_in("AZURE_OPENAI_ENDPOINT", variable)? else { return Ok(None) };
    // The portal shows the endpoint both bare and with a path and a version.
    let root = url.path().split("/openai").next().unwrap_or_default().trim_end_matches('/').to_owned();
    let named = url.query_pairs().find(|(name, _)| name == "api-version").map(|(_, version)| version.into_owned());
    url.set_query(None);
    match named.or_else(|| variable("OPENAI_API_VERSION")) {
        Some(version) => {
            url.set_path(&format!("{root}/openai"));
            url.query_pairs_mut().append_pair("api-version", &version);
        }
        None => url.set_path(&format!("{root}/openai/v1")),
    }
    Ok(Some(url))
}

fn url_in(name: &str, variable: Variables) -> Result<Option<Url>> {
    let Some(text) = variable(name) else { return Ok(None) };
    let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.map(Some).ok_or_else(|| Error::Setup(format!("{name} must be an address that starts with https:// or http://")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(provider: Option<Provider>, model: Option<&str>, variables: &str) -> Result<ModelSettings> {
        let lookup = |wanted: &str| {
            let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|(name, _)| *name == wanted).map(|(_, value)| value.to_owned())
        };
        ModelSettings::resolve(provider, model.map(str::to_owned), &lookup)
    }

    #[test]
    fn the_flag_decides_then_the_model_then_the_keys() {
        let all = "GOOGLE_API_KEY=g OPENAI_KEY=o ANTHROPIC_API_KEY=a";
        let choice = |provider, model, variables| resolve(provider, model, variables).unwrap().to_string();
        assert_eq!(choice(None, None, all), "gemini gemini-3-flash-preview, with the key in GOOGLE_API_KEY");
        assert_eq!(choice(None, Some("gpt-5.5"), all), "openai gpt-5.5, with the key in OPENAI_KEY");
        assert!(choice(None, Some("claude-opus-5"), all).starts_with("anthropic claude-opus-5"));
        assert!(choice(Some(Provider::OpenAi), Some("claude-by-proxy"), all).starts_with("openai"));
        assert!(choice(None, None, "GEMINI_KEY= OPENAI_API_KEY=o ANTHROPIC_API_KEY=a").starts_with("openai gpt-5.4"));
        assert!(choice(None, Some("my-deployment"), "ANTHROPIC_API_KEY=a").starts_with("anthropic my-deployment"));
    }

    #[test]
    fn a_missing_key_names_the_variables_and_manual_mode() {
        let message = resolve(None, None, "").unwrap_err().to_string();
        for part in ["GEMINI_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "--manual"] {
            assert!(message.contains(part), "{message}");
        }
        let message = resolve(None, Some("claude-opus-5"), "OPENAI_API_KEY=o").unwrap_err().to_string();
        assert!(message.contains("ANTHROPIC_API_KEY") && !message.contains("OPENAI"), "{message}");
    }

    #[test]
    fn azure_keys_go_to_azure_and_nowhere_else() {
        let address = |variables: &str| {
            let settings = resolve(None, None, variables).unwrap();
            (settings.base_url.map(String::from).unwrap_or_default(), settings.auth)
        };
        let azure = "AZURE_OPENAI_API_KEY=z AZURE_OPENAI_ENDPOINT=https://openai.example/";
        assert_eq!(address(azure), ("https://openai.example/openai/v1".into(), Auth::AzureApiKey));
        let classic = "https://openai.example/openai?api-version=2026-01-01";
        assert_eq!(address(&format!("{azure} OPENAI_API_VERSION=2026-01-01")).0, classic);
        assert_eq!(address(&format!("{azure}openai/responses?api-version=2026-01-01")).0, classic);
        assert_eq!(address("AZURE_OPENAI_API_KEY=z OPENAI_API_KEY=o"), (String::new(), Auth::ApiKey));
        let message = resolve(None, None, "AZURE_OPENAI_API_KEY=z").unwrap_err().to_string();
        assert!(message.contains("AZURE_OPENAI_ENDPOINT"), "{message}");
    }

    #[test]
    fn a_base_url_without_a_scheme_is_refused() {
        let message = resolve(None, None, "OPENAI_API_KEY=o OPENAI_BASE_URL=localhost:8080/v1").unwrap_err();
        assert!(message.to_string().starts_with("OPENAI_BASE_URL must be"));
    }
}
