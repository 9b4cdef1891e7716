//! Cookies and local storage to start with and to save, in Playwright's format.

use std::io::Write;

use chromiumoxide::cdp::{
    browser_protocol::{network, page as cdp_page, storage},
    js_protocol::runtime::EvaluateParams,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Browser, cdp::BROWSER, realms::Evaluated};
use crate::{Error, Result};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StorageState {
    #[serde(default)]
    cookies: Vec<Cookie>,
    #[serde(default)]
    origins: Vec<Origin>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cookie {
    name: String,
    value: String,
    domain: String,
    #[serde(default = "root_path")]
    path: String,
    /// In seconds since 1970, or -1 for a session cookie.
    #[serde(default)]
    expires: f64,
    #[serde(default)]
    http_only: bool,
    #[serde(default)]
    secure: bool,
    #[serde(default = "lax")]
    same_site: network::CookieSameSite,
}

fn root_path() -> String {
    "/".into()
}

fn lax() -> network::CookieSameSite {
    network::CookieSameSite::Lax
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Origin {
    origin: String,
    #[serde(default)]
    local_storage: Vec<Item>,
}

#[derive(Serialize, Deserialize)]
struct Item {
    name: String,
    value: String,
}

#[derive(Deserialize)]
struct Cookies {
    cookies: Vec<Cookie>,
}

impl Browser {
    pub(super) async fn restore_storage_state(&mut self) -> Result<()> {
        let Some(json) = &self.setup.storage_state else { return Ok(()) };
        let unusable =
            |cause: String| Error::Setup(format!("the storage state is not in Playwright's format: {cause}"));
        let state: StorageState = serde_json::from_str(json).map_err(|error| unusable(error.to_string()))?;
        // The browser judges expiry by the real clock, and a replay may come much later.
        let age = (jiff::Timestamp::now().as_millisecond() - self.setup.start_unix_ms) as f64 / 1000.0;
        let cookies = state.cookies.into_iter().map(|cookie| network::CookieParam {
            domain: Some(cookie.domain),
            path: Some(cookie.path),
            expires: (cookie.expires > 0.0).then(|| network::TimeSinceEpoch::new(cookie.expires + age)),
            http_only: Some(cookie.http_only),
            secure: Some(cookie.secure),
            same_site: Some(cookie.same_site),
            ..network::CookieParam::new(cookie.name, cookie.value)
        });
        let set = storage::SetCookiesParams { cookies: cookies.collect(), browser_context_id: self.context.clone() };
        self.ask::<_, Value>(BROWSER, &set).await.map_err(|error| unusable(error.to_string()))?;
        for Origin { origin, local_storage } in state.origins {
            if !is_web_origin(&origin) {
                return Err(unusable(format!("{origin:?} is not an http or https origin")));
            }
            self.files.visited_origins.insert(origin.clone());
            self.on_blank_page::<Value>(
                &origin,
                format!("{}.map(({{ name, value }}) => localStorage.setItem(name, value))", json!(local_storage)),
            )
            .await?;
        }
        // Step 0 must load its page afresh, even if only the fragment differs from this one's address.
        self.on_blank_page::<Value>("about:blank", "0".into()).await?;
        self.realms.all.clear();
        self.network.is_staged = false;
        Ok(())
    }

    pub(super) async fn save_storage_state(&mut self) -> Result<()> {
        let Some(path) = self.options.save_storage_state.take() else { return Ok(()) };
        let get = storage::GetCookiesParams { browser_context_id: self.context.clone() };
        let Cookies { cookies } = self.ask(BROWSER, &get).await?;
        if let Some(dialog) = self.dialog.take() {
            self.close_dialog(dialog, false);
        }
        self.tell(&self.active_session()?, &network::SetBypassServiceWorkerParams::new(true));
        let mut origins = Vec::new();
        for origin in self.files.visited_origins.clone().into_iter().filter(|origin| is_web_origin(origin)) {
            let read = "Object.entries(localStorage).sort().map(([name, value]) => ({ name, value }))";
            let local_storage: Vec<Item> = self.on_blank_page(&origin, read.into()).await?;
            if !local_storage.is_empty() {
                origins.push(Origin { origin, local_storage });
            }
        }
        // A temporary file is private to its owner, and never leaves half a state behind.
        let write = || -> std::io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(path.with_file_name("."))?;
            file.write_all(&serde_json::to_vec_pretty(&StorageState { cookies, origins })?)?;
            Ok(file.persist(&path).map(drop)?)
        };
        write().map_err(|error| Error::Setup(format!("cannot save the storage state to {}: {error}", path.display())))
    }

    /// Evaluates `expression` in an empty page of `origin`, which no server is asked for.
    async fn on_blank_page<T: serde::de::DeserializeOwned>(&mut self, origin: &str, expression: String) -> Result<T> {
        self.network.is_staged = true;
        let session = self.active_session()?;
        let _: Value = self.ask(&session, &cdp_page::NavigateParams::new(origin)).await?;
        let evaluation = EvaluateParams { return_by_value: Some(true), ..EvaluateParams::new(expression) };
        Ok(self.ask::<_, Evaluated<T>>(&session, &evaluation).await?.result.value)
    }
}

fn is_web_origin(origin: &str) -> bool {
    origin.starts_with("http://") || origin.starts_with("https://")
}
