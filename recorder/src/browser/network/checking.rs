//! What a check asks of the network.

use chromiumoxide::cdp::browser_protocol::fetch::HeaderEntry;
use reenact_store::event::{ExchangeId, Request};
use secrecy::ExposeSecret;
use url::Url;

use super::{Channel, Network};
use crate::browser::Browser;

impl Network {
    /// Those that the page still wants an answer to.
    pub fn unanswered(&self) -> impl Iterator<Item = &Request> {
        let paused = self.open.iter().filter(|exchange| matches!(exchange.channel, Channel::Paused { .. }));
        paused.filter(|exchange| !exchange.patience.is_zero()).map(|exchange| &exchange.request)
    }

    /// Whether a server can still tell the page anything.
    pub fn is_listening(&self) -> bool {
        !self.open.is_empty()
    }
}

impl Browser {
    /// All of a request's headers, if any are to be added for its origin. The browser drops them at a redirect.
    pub(super) fn with_added_headers(&self, id: ExchangeId) -> Option<Vec<HeaderEntry>> {
        let request = &self.network.get(id)?.request;
        let origin = Url::parse(&request.url).ok()?.origin();
        let added: Vec<_> =
            self.options.network.headers.iter().filter(|added| added.origin.origin() == origin).collect();
        let kept =
            request.headers.iter().filter(|(name, _)| !added.iter().any(|new| new.name.eq_ignore_ascii_case(name)));
        let kept = kept.map(|(name, value)| HeaderEntry::new(name, value));
        let new = added.iter().map(|header| HeaderEntry::new(&header.name, header.value.expose_secret()));
        (!added.is_empty()).then(|| kept.chain(new).collect())
    }
}
