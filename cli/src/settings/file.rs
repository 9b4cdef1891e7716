use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use reenact_recorder::model::Prices;
use toml::{Table, Value};

use super::tables::{self, Tables};

pub const FILE_NAME: &str = "reenact.toml";

pub const KEYS: &[&str] = &[
    "allow_host",
    "allow_origin",
    "allow_private",
    "alone",
    "base_url",
    "browser",
    "cache",
    "cdp_url",
    "compare",
    "desktop_network",
    "desktop_share",
    "headless",
    "http_credentials",
    "idle_timeout",
    "insecure",
    "jobs",
    "locale",
    "log",
    "login",
    "max_cost",
    "max_log_size",
    "max_sandboxes",
    "max_steps",
    "max_visitor_sandboxes",
    "model",
    "model_retries",
    "model_timeout",
    "patience",
    "prices",
    "provider",
    "proxy",
    "public_url",
    "secret",
    "signing_key",
    "storage_state",
    "system_prompt",
    "timezone",
    "totp",
    "url",
    "viewport",
];

#[derive(Clone)]
pub struct SettingsFile {
    /// As a flag would spell them, so that every source shares one parser.
    values: BTreeMap<String, String>,
    pub prices: Prices,
    pub tables: Tables,
}

impl SettingsFile {
    pub fn parse(text: &str) -> Result<Self> {
        // The parser's own display quotes the line, which may hold a password.
        let mut table = text.parse::<Table>().map_err(|error| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            let line = 1 + before.filter(|byte| *byte == b'\n').count();
            anyhow!("line {line} of {FILE_NAME} is not valid TOML: {}", error.message())
        })?;
        let prices = table.remove("prices").map(Value::try_into).transpose().with_context(|| {
            format!("[prices] in {FILE_NAME} takes lines such as \"gpt-5.4\" = {{ input = 2.5, output = 15 }}, quotes included")
        })?;
        let own: Table =
            tables::KEYS.into_iter().filter_map(|key| Some((key.to_owned(), table.remove(key)?))).collect();
        let tables = own.try_into().with_context(|| format!("{FILE_NAME} is not valid"))?;
        let setting = |(key, value): (String, Value)| {
            ensure!(
                KEYS.contains(&key.as_str()),
                "{FILE_NAME} has an unknown key `{key}`. Use: {}",
                [KEYS, &tables::KEYS].concat().join(", ")
            );
            let text = as_flag(&value).with_context(|| {
                format!("`{key}` in {FILE_NAME} must be a string, a number, true, false or a list of strings")
            })?;
            Ok((key, text))
        };
        Ok(Self {
            values: table.into_iter().map(setting).collect::<Result<_>>()?,
            tables,
            prices: prices.unwrap_or_default(),
        })
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }
}

fn as_flag(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Integer(number) => Some(number.to_string()),
        Value::Float(number) => Some(number.to_string()),
        Value::Boolean(on) => Some(on.to_string()),
        Value::Array(items) => Some(items.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?.join(",")),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_and_prices_are_read() {
        let file = SettingsFile::parse("max_cost = 0.5\n[prices]\n\"gpt-5.4\" = { input = 1, output = 2.5 }").unwrap();
        assert_eq!((file.get("max_cost"), file.prices.get("gpt-5.4").unwrap().output), (Some("0.5"), 2.5));
        let unquoted = SettingsFile::parse("[prices]\ngpt-5.4 = { input = 1, output = 2 }").err().unwrap();
        assert!(unquoted.to_string().contains("quotes included"));
    }
}
