//! HTTP to a service that is sent a key.

use std::{error::Error as _, time::Duration};

use reqwest::{Client, redirect};
use url::Url;

use crate::{Error, Result, address};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

pub fn client_for(url: &Url) -> Result<Client> {
    // A redirect would carry the key to wherever it points.
    let mut client = Client::builder().redirect(redirect::Policy::none()).connect_timeout(CONNECT_TIMEOUT);
    if address::is_loopback(url) {
        client = client.no_proxy();
        if url.scheme() == "http" {
            // Loading the system's certificates takes time, and fails where there are none.
            client = client.tls_certs_only([]);
        }
    }
    client.build().map_err(|error| Error::Setup(format!("HTTP cannot be set up: {}", causes(&error))))
}

/// The innermost cause, since reqwest's own message is only "error sending request".
pub fn causes(error: &reqwest::Error) -> String {
    std::iter::successors(error.source(), |cause| (*cause).source())
        .last()
        .map_or_else(|| error.to_string(), ToString::to_string)
}
