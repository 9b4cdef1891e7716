use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use toml::{Table, Value};

pub const FILE_NAME: &str = "reenact.toml";

pub const KEYS: &[&str] = &[
    "allow_host",
    "browser",
    "cache",
    "compare",
    "headless",
    "http_credentials",
    "insecure",
    "locale",
    "log",
    "max_steps",
    "model",
    "provider",
    "proxy",
    "storage_state",
    "system_prompt",
    "timezone",
    "url",
    "viewport",
];

/// The file's values as a flag would spell them, so that every source shares one parser.
pub struct SettingsFile(BTreeMap<String, String>);

impl SettingsFile {
    pub fn parse(text: &str) -> Result<Self> {
        // The parser's own display quotes the line, which may hold a password.
        let table = text.parse::<Table>().map_err(|error| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            let line = 1 + before.filter(|byte| *byte == b'\n').count();
            anyhow!("line {line} of {FILE_NAME} is not valid TOML: {}", error.message())
        })?;
        let setting = |(key, value): (String, Value)| {
            ensure!(KEYS.contains(&key.as_str()), "{FILE_NAME} has an unknown key `{key}`. Use: {}", KEYS.join(", "));
            let text = as_flag(&value).with_context(|| {
                format!("`{key}` in {FILE_NAME} must be a string, a whole number, true, false or a list of strings")
            })?;
            Ok((key, text))
        };
        table.into_iter().map(setting).collect::<Result<_>>().map(Self)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }
}

fn as_flag(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Integer(number) => Some(number.to_string()),
        Value::Boolean(on) => Some(on.to_string()),
        Value::Array(items) => Some(items.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?.join(",")),
        _ => None,
    }
}
