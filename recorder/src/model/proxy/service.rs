//! The services that an agent can be pointed away from, and the variables that their SDKs read.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Service {
    OpenAi,
    Azure,
    Anthropic,
    Gemini,
}

impl Service {
    pub const ALL: [Self; 4] = [Self::OpenAi, Self::Azure, Self::Anthropic, Self::Gemini];

    /// In the proxy's paths, and as a logged request's provider.
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Azure => "azure",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
        }
    }

    /// Those to point an agent to. With `OPENAI_BASE_URL` set, the JavaScript SDK passes over Azure's endpoint.
    pub fn offered(uses_azure: bool, uses_openai: bool) -> Vec<Self> {
        let is_offered = |service: &Self| match service {
            Self::OpenAi => uses_openai || !uses_azure,
            Self::Azure => uses_azure,
            Self::Anthropic | Self::Gemini => true,
        };
        Self::ALL.into_iter().filter(is_offered).collect()
    }

    /// The official SDK's comes first. LangChain and LiteLLM read the others.
    pub(super) fn url_variables(self) -> &'static [&'static str] {
        match self {
            Self::OpenAi => &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
            Self::Azure => &["AZURE_OPENAI_ENDPOINT"],
            Self::Anthropic => &["ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"],
            Self::Gemini => &["GOOGLE_GEMINI_BASE_URL"],
        }
    }

    pub(super) fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::OpenAi => &["OPENAI_API_KEY"],
            Self::Azure => &["AZURE_OPENAI_API_KEY"],
            Self::Anthropic => &["ANTHROPIC_API_KEY"],
            Self::Gemini => &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
        }
    }

    pub(super) fn default_url(self) -> Option<&'static str> {
        match self {
            Self::OpenAi => Some("https://api.openai.com/v1"),
            Self::Azure => None,
            Self::Anthropic => Some("https://api.anthropic.com"),
            Self::Gemini => Some("https://generativelanguage.googleapis.com"),
        }
    }
}
