//! What tokens cost.

use std::collections::BTreeMap;

use reenact_store::event::Usage;
use serde::{Deserialize, Deserializer, de};

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    #[serde(deserialize_with = "amount")]
    pub input: f64,
    #[serde(deserialize_with = "amount")]
    pub output: f64,
    /// The price of input, if absent.
    #[serde(default, deserialize_with = "some_amount")]
    pub cache_read: Option<f64>,
    /// The price of input, if absent.
    #[serde(default, deserialize_with = "some_amount")]
    pub cache_write: Option<f64>,
    pub long_context: Option<LongContext>,
}

/// A surcharge on the whole of a request that has more than `above` input tokens.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LongContext {
    pub above: u64,
    #[serde(deserialize_with = "amount")]
    pub input_factor: f64,
    #[serde(deserialize_with = "amount")]
    pub output_factor: f64,
}

impl Price {
    /// In US dollars. `usage` is that of one request, since a surcharge depends on its size.
    pub fn cost(&self, usage: &Usage) -> f64 {
        let [fresh, read, written] = [usage.input, usage.cache_read, usage.cache_write].map(|tokens| tokens as f64);
        let input = fresh * self.input
            + read * self.cache_read.unwrap_or(self.input)
            + written * self.cache_write.unwrap_or(self.input);
        let long = self.long_context.filter(|long| fresh + read + written > long.above as f64);
        let (input_factor, output_factor) = long.map_or((1.0, 1.0), |long| (long.input_factor, long.output_factor));
        (input * input_factor + usage.output as f64 * self.output * output_factor) / 1e6
    }
}

/// Prices by model name. The default is the built-in list; deserialising lays a table of [`Price`]s over it.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(from = "BTreeMap<String, Price>")]
pub struct Prices(BTreeMap<String, Price>);

impl Default for Prices {
    fn default() -> Self {
        Self(toml::from_str(include_str!("prices.toml")).expect("the built-in prices are well-formed"))
    }
}

impl From<BTreeMap<String, Price>> for Prices {
    fn from(overrides: BTreeMap<String, Price>) -> Self {
        let mut prices = Self::default();
        prices.0.extend(overrides);
        prices
    }
}

impl Prices {
    /// A dated snapshot, such as `gpt-5.4-2026-03-05`, has the price of its model unless it has its own.
    pub fn get(&self, model: &str) -> Option<&Price> {
        let model = model.trim_start_matches("models/");
        let is_date = |rest: &str| rest.replace('-', "").len() == 6 && rest.replace('-', "").parse::<u32>().is_ok();
        let undated = model.match_indices("-20").find(|(at, _)| is_date(&model[at + 3..])).map(|(at, _)| &model[..at]);
        self.0.get(model).or_else(|| self.0.get(undated?))
    }

    /// What one request cost in US dollars, or `None` if the model has no price.
    pub fn cost(&self, model: &str, usage: &Usage) -> Option<f64> {
        Some(self.get(model)?.cost(usage))
    }
}

fn amount<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let amount = Some(f64::deserialize(deserializer)?).filter(|amount| amount.is_finite() && *amount >= 0.0);
    amount.ok_or_else(|| de::Error::custom("a price must be a number of zero or more"))
}

fn some_amount<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    amount(deserializer).map(Some)
}

#[cfg(test)]
mod tests {
    use super::*;

    const USAGE: Usage = Usage { input: 100_000, cache_read: 100_000, cache_write: 0, output: 10_000 };

    #[test]
    fn each_kind_of_token_has_its_rate() {
        let prices = Prices::default();
        assert_eq!(prices.cost("gpt-5.4", &USAGE), Some(0.425));
        assert_eq!(prices.cost("gpt-5.4", &Usage { input: 200_000, ..USAGE }), Some(1.275));
        assert_eq!(prices.cost("claude-opus-5-5", &Usage { cache_write: 200_000, ..USAGE }), Some(1.62));
    }

    #[test]
    fn only_a_date_is_ignored_in_a_name() {
        let prices = Prices::default();
        assert_eq!(prices.get("gpt-5.4-2026-03-05"), Some(&prices.0["gpt-5.4"]));
        assert_eq!(prices.get("claude-haiku-4-5-20251001"), Some(&prices.0["claude-haiku-4-5"]));
        assert_eq!(prices.cost("gpt-5.4-pro", &USAGE), None);
    }

    #[test]
    fn overrides_add_to_the_built_in_list() {
        let prices: Prices = toml::from_str("mine = { input = 1, output = 10 }").unwrap();
        assert_eq!(prices.cost("mine", &USAGE), Some(0.3));
        assert!(prices.get("gpt-5.4").is_some());
        assert!(toml::from_str::<Prices>("mine = { input = -1, output = 10 }").is_err());
        assert!(toml::from_str::<Prices>("mine = { input = 1, output = 10, cached = 0 }").is_err());
    }
}
