//! One thing that a model asked for, and a forgiving reader of its fields.

use reenact_store::event::Point;
use serde_json::{Map, Value};

use crate::describe;

/// Far beyond any screen, and small enough that arithmetic on it cannot overflow.
const MAX_NUMBER: f64 = 1e6;
const MAX_WAIT_SECONDS: f64 = 300.0;
/// Each character and each point of a path is an input event of its own.
const MAX_TEXT_CHARS: usize = 100_000;
const MAX_LIST_ITEMS: usize = 1000;

/// Errors are worded for the model.
type Result<T> = std::result::Result<T, String>;

/// Reading a field removes it, so those left over are the ones that nothing understood.
pub struct Command {
    pub name: String,
    fields: Map<String, Value>,
}

impl Command {
    pub fn new(name: &str, fields: &Value) -> Self {
        let mut fields = fields.as_object().cloned().unwrap_or_default();
        fields.retain(|_, value| !value.is_null());
        Self { name: name.to_owned(), fields }
    }

    /// A command whose name is its field `tag`.
    pub fn tagged(tag: &str, fields: &Value) -> Self {
        let mut command = Self::new(fields[tag].as_str().unwrap_or_default(), fields);
        command.fields.remove(tag);
        command
    }

    pub fn unknown(&self) -> String {
        "there is no such action".into()
    }

    pub fn has(&self, field: &str) -> bool {
        self.fields.contains_key(field)
    }

    /// Their names, quoted, if there are any.
    pub fn unread_fields(&self) -> Option<String> {
        let names: Vec<_> = self.fields.keys().map(String::as_str).collect();
        (!names.is_empty()).then(|| describe::quoted(&names.join(", ")))
    }

    pub fn skip(&mut self, field: &str) {
        self.fields.remove(field);
    }

    pub fn required<T: Field>(&mut self, field: &str) -> Result<T> {
        self.optional(field)?.ok_or_else(|| format!("`{field}` is missing"))
    }

    pub fn optional<T: Field>(&mut self, field: &str) -> Result<Option<T>> {
        let read = |value| match value {
            Value::String(text) if text.chars().nth(MAX_TEXT_CHARS).is_some() => {
                Err(format!("`{field}` has more than {MAX_TEXT_CHARS} characters"))
            }
            Value::Array(items) if items.len() > MAX_LIST_ITEMS => {
                Err(format!("`{field}` has more than {MAX_LIST_ITEMS} items"))
            }
            _ => T::read(&value).ok_or_else(|| format!("`{field}` must be {}", T::EXPECTED)),
        };
        self.fields.remove(field).map(read).transpose()
    }

    /// Held keys, which are none if the field is absent or empty.
    pub fn modifiers(&mut self, field: &str) -> Result<Vec<String>> {
        let keys = self.optional::<Keys>(field)?.map(|keys| keys.0).unwrap_or_default();
        Ok(keys.into_iter().filter(|key| !key.trim().is_empty()).collect())
    }

    pub fn keys(&mut self, field: &str) -> Result<Vec<String>> {
        Ok(self.required::<Keys>(field)?.0)
    }

    /// Reads a field in seconds.
    pub fn milliseconds(&mut self, field: &str) -> Result<Option<u32>> {
        match self.optional::<f64>(field)? {
            Some(seconds) if !(0.0..=MAX_WAIT_SECONDS).contains(&seconds) => {
                Err(format!("`{field}` must be from 0 to {MAX_WAIT_SECONDS} seconds"))
            }
            seconds => Ok(seconds.map(|seconds| (seconds * 1000.0).round() as u32)),
        }
    }
}

pub trait Field: Sized {
    const EXPECTED: &str;

    fn read(value: &Value) -> Option<Self>;
}

impl Field for String {
    const EXPECTED: &str = "a string";

    fn read(value: &Value) -> Option<Self> {
        value.as_str().map(str::to_owned).or_else(|| value.as_number().map(ToString::to_string))
    }
}

impl Field for bool {
    const EXPECTED: &str = "true or false";

    fn read(value: &Value) -> Option<Self> {
        value.as_bool().or_else(|| value.as_str()?.to_lowercase().parse().ok())
    }
}

impl Field for f64 {
    const EXPECTED: &str = "a number between -1000000 and 1000000";

    fn read(value: &Value) -> Option<Self> {
        value.as_f64().or_else(|| value.as_str()?.parse().ok()).filter(|number| number.abs() <= MAX_NUMBER)
    }
}

impl Field for i32 {
    const EXPECTED: &str = f64::EXPECTED;

    fn read(value: &Value) -> Option<Self> {
        f64::read(value).map(|number| number.round() as i32)
    }
}

impl Field for Point {
    const EXPECTED: &str = "an x and a y";

    fn read(value: &Value) -> Option<Self> {
        let (x, y) = match value.as_array().map(Vec::as_slice) {
            Some([x, y]) => (x, y),
            _ => (&value["x"], &value["y"]),
        };
        Some(Self { x: i32::read(x)?, y: i32::read(y)? })
    }
}

impl<T: Field> Field for Vec<T> {
    const EXPECTED: &str = "a list, as the tool describes it";

    fn read(value: &Value) -> Option<Self> {
        value.as_array()?.iter().map(T::read).collect()
    }
}

struct Keys(Vec<String>);

impl Field for Keys {
    const EXPECTED: &str = "a key name or a list of them";

    fn read(value: &Value) -> Option<Self> {
        Vec::read(value).or_else(|| Some(vec![String::read(value)?])).map(Self)
    }
}

/// The signs of a scroll's `dx` and `dy`.
pub struct Direction(pub i32, pub i32);

impl Field for Direction {
    const EXPECTED: &str = "up, down, left or right";

    fn read(value: &Value) -> Option<Self> {
        match value.as_str()?.to_lowercase().as_str() {
            "up" => Some(Self(0, -1)),
            "down" => Some(Self(0, 1)),
            "left" => Some(Self(-1, 0)),
            "right" => Some(Self(1, 0)),
            _ => None,
        }
    }
}
