//! Recognises credentials by how they travel.

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD},
};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{
    Scrubber,
    cookies::{self, Cookie},
    fields,
    place::Place,
    secret::Reach,
    shape::{self, CREDENTIAL_FIELD, CREDENTIAL_HEADER, HARMLESS_TOKEN_FIELD, JWT, TOKEN_FIELD, USERINFO},
};
use crate::event::{Action, Command, Event, Headers, Input, Notice, SecretKind, SocketMessage, header};

impl Scrubber {
    pub fn recognise(&mut self, event: &Event) {
        match event {
            Event::RunStarted(start) => {
                start.settings.values().chain(start.meta.values()).for_each(|v| self.in_given_url(v))
            }
            Event::BrowserStarted { setup, .. } => {
                setup.storage_state.iter().for_each(|json| self.in_storage_state(json))
            }
            Event::TaskStarted { instruction } => self.in_userinfo(instruction),
            Event::Action { action: Action::Goto { url }, .. } => self.in_given_url(url),
            Event::ModelRequest(request) => {
                self.in_given_url(&request.url);
                self.in_headers(&request.headers);
            }
            Event::ModelResponse(response) => self.in_headers(&response.headers),
            Event::Request(request) => {
                self.in_userinfo(&request.url);
                self.in_headers(&request.headers);
                fields::of_headers(&request.headers).iter().for_each(|(name, value)| self.in_sent_token(name, value));
                self.in_sent_fields(fields::of_url(&request.url));
                if let Some(body) = request.body.as_ref().and_then(|body| body.bytes.as_ref()) {
                    self.in_sent_fields(fields::of_body(body));
                }
            }
            Event::Notice(Notice::SocketSent { message: SocketMessage::Text(text), .. }) => {
                self.in_sent_fields(fields::of_body(text.as_bytes()));
            }
            Event::Input(Input::Response { head, body, .. }) => {
                self.in_headers(&head.headers);
                if let Some(body) = body.bytes.as_ref().filter(|_| is_data(&head.headers)) {
                    self.in_token_grant(body);
                }
            }
            Event::Input(Input::StreamStart { head, .. }) => self.in_headers(&head.headers),
            Event::Input(Input::Command(command)) => self.in_command(command),
            _ => {}
        }
    }

    /// What an attached agent gives the browser is a secret whether or not a request comes to carry it.
    fn in_command(&mut self, command: &Command) {
        let json = String::from_utf8_lossy(command.parameters.bytes.as_deref().unwrap_or_default());
        if command.sets_cookies() {
            return self.in_storage_state(&json);
        }
        let mut given = fields::of_script(&json);
        if command.sets_headers() {
            let headers = fields::headers_in(&serde_json::from_str(&json).unwrap_or_default());
            self.in_headers(&headers);
            given.extend(fields::of_headers(&headers));
            for (name, value) in headers.iter().filter(|(name, _)| CREDENTIAL_HEADER.is_match(name)) {
                // A replay of the agent must know that the log has a stand-in here, however plain the credential is.
                if self.replaced(value, Place::Content) == *value {
                    let stand_in = self.stand_ins.token(split_scheme(value).1);
                    self.announce(SecretKind::Credential, name, &stand_in);
                }
            }
        }
        self.in_jwts(&json, "script");
        given.iter().for_each(|(name, value)| self.in_stored_value(name, value));
    }

    fn in_headers(&mut self, headers: &Headers) {
        for (name, value) in headers {
            if CREDENTIAL_HEADER.is_match(name) {
                self.in_credential(value, name);
            } else if !name.eq_ignore_ascii_case("set-cookie") {
                self.in_jwts(value, name);
            }
            cookies::of_header(name, value).iter().for_each(|cookie| self.in_cookie(cookie));
        }
    }

    /// A credential that is not distinctive is replaced in its header alone, and needs no remembering.
    fn in_credential(&mut self, value: &str, carrier: &str) {
        let (scheme, credential) = split_scheme(value);
        let basic = scheme.trim().eq_ignore_ascii_case("basic").then(|| BASE64_STANDARD.decode(credential).ok());
        let basic = basic.flatten().and_then(|pair| String::from_utf8(pair).ok());
        if let Some((user, password)) = basic.as_ref().and_then(|pair| pair.split_once(':')) {
            let (user, password) = self.in_login(user, password, carrier);
            let stand_in = BASE64_STANDARD_NO_PAD.encode(format!("{user}:{password}"));
            if stand_in.len() >= 8 {
                self.add(self.secret(credential.trim_end_matches('='), stand_in, Reach::Everywhere));
            }
        } else if !self.in_jwts(credential, carrier) && shape::is_distinctive_token(credential) {
            // The page may have been given only what is within it.
            fields::of_credential(credential).iter().for_each(|(name, value)| self.in_sent_token(name, value));
            let decoded = BASE64_STANDARD.decode(credential).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            let given =
                decoded.filter(|text| shape::is_distinctive_cookie(text) && self.received.holds(text) == Some(true));
            self.add_token(given.as_deref().unwrap_or(credential), SecretKind::Credential, carrier);
        }
    }

    /// Returns both as they are to be logged. Some services take a token as the user.
    fn in_login(&mut self, user: &str, password: &str, carrier: &str) -> (String, String) {
        if (password.len() <= 1 || password == "x-oauth-basic") && shape::is_distinctive_cookie(user) {
            self.add_token(user, SecretKind::Credential, carrier);
            return (self.replaced(user, Place::Content), password.to_owned());
        }
        (self.replaced(user, Place::Content), self.add_password(password, SecretKind::Password, carrier))
    }

    /// Pages read a JWT's claims, and without its signature it grants nothing. Returns whether there was one.
    fn in_jwts(&mut self, text: &str, carrier: &str) -> bool {
        JWT.captures_iter(text).map(|jwt| self.add_token(&jwt[1], SecretKind::Credential, carrier)).count() > 0
    }

    fn in_cookie(&mut self, &Cookie { name, value, http_only }: &Cookie) {
        let decoded = percent_decode_str(value.trim_matches('"')).decode_utf8().unwrap_or(value.into());
        if shape::is_distinctive_cookie(&decoded) {
            if http_only && !self.in_jwts(&decoded, name) {
                self.add_token(&decoded, SecretKind::Cookie, name);
            }
        } else if !http_only {
            self.cookies.note(name, value);
        } else {
            let stand_in = self.stand_ins.token(value);
            if self.cookies.add(name, value, &stand_in, self.generation) && stand_in != value {
                self.earlier_events_affected |= self.cookies.was_seen(name, value);
                self.announce(SecretKind::Cookie, name, &stand_in);
            }
        }
    }

    fn in_userinfo(&mut self, text: &str) {
        for found in USERINFO.captures_iter(text) {
            let part =
                |index| percent_decode_str(found.get(index).map_or("", |part| part.as_str())).decode_utf8_lossy();
            self.in_login(&part(1), &part(2), "URL");
        }
    }

    /// A URL from a person or a model, whose tokens no page can have made up.
    fn in_given_url(&mut self, url: &str) {
        self.in_userinfo(url);
        fields::of_url(url).iter().for_each(|(name, value)| self.in_stored_value(name, value));
    }

    fn in_sent_fields(&mut self, fields: Vec<(String, String)>) {
        for (name, value) in &fields {
            self.in_submitted_field(name, value);
            self.in_sent_token(name, value);
        }
    }

    /// A replay can only send the stand-in of a token that the page was given or drew. It would make any other anew.
    fn in_sent_token(&mut self, name: &str, value: &str) {
        if self.in_jwts(value, name) {
            return;
        }
        let token = shape::without_prefix(split_scheme(value).1);
        let is_credential = || {
            CREDENTIAL_FIELD.is_match(name)
                || (is_token_field(name) && (self.received.holds(token) == Some(true) || self.draws.made(token)))
        };
        if shape::is_distinctive_cookie(token) && is_credential() {
            self.add_token(token, SecretKind::Credential, name);
        }
    }

    /// A refresh token may never be sent while the run lasts.
    pub(super) fn in_token_grant(&mut self, body: &[u8]) {
        if memchr::memmem::find(body, b"oken").is_some() {
            let is_grant = |name: &str| CREDENTIAL_FIELD.is_match(name) && name.ends_with("oken");
            for (name, value) in fields::of_body(body).iter().filter(|(name, _)| is_grant(name)) {
                self.in_stored_value(name, value);
            }
        }
    }

    fn in_storage_state(&mut self, json: &str) {
        let Ok(mut state) = serde_json::from_str::<Value>(json) else { return };
        let items = |list: &'_ Value| list.as_array().cloned().unwrap_or_default();
        let mut fields = Vec::new();
        for cookie in cookies::in_state(&mut state).iter().filter_map(cookies::of_json) {
            self.in_cookie(&cookie);
            if !cookie.http_only {
                fields::collect(cookie.name, percent_decode_str(cookie.value).decode_utf8_lossy().into(), &mut fields);
            }
        }
        for origin in items(&state["origins"]) {
            for item in items(&origin["localStorage"]) {
                fields::collect(item["name"].as_str().unwrap_or_default(), item["value"].clone(), &mut fields);
            }
            fields::collect("indexedDB", origin["indexedDB"].clone(), &mut fields);
        }
        fields.iter().for_each(|(name, value)| self.in_stored_value(name, value));
    }

    fn in_stored_value(&mut self, name: &str, value: &str) {
        let token = split_scheme(value).1;
        if !self.in_jwts(value, name) && is_token_field(name) && shape::is_distinctive_token(token) {
            self.add_token(token, SecretKind::Credential, name);
        }
    }
}

/// Splits off a leading word such as `Bearer`, with its space.
pub fn split_scheme(value: &str) -> (&str, &str) {
    let value = value.trim_end();
    let credential = value.split_once(' ').map_or(value, |(_, credential)| credential.trim_start());
    value.split_at(value.len() - credential.len())
}

pub fn is_data(headers: &Headers) -> bool {
    header(headers, "content-type").is_some_and(|kind| {
        ["json", "urlencoded", "text/plain", "/xml", "event-stream"].iter().any(|d| kind.contains(d))
    })
}

fn is_token_field(name: &str) -> bool {
    TOKEN_FIELD.is_match(name) && !HARMLESS_TOKEN_FIELD.is_match(name)
}
