//! What a run has spent, against what it may.

use reenact_store::event::Usage;

use super::{ModelSettings, Price};
use crate::{Error, Result};

/// In US dollars.
pub struct Budget {
    price: Option<Price>,
    max: Option<f64>,
    spent: f64,
}

impl Budget {
    pub fn new(settings: &ModelSettings) -> Result<Self> {
        let price = settings.prices.get(&settings.model).copied();
        match (settings.max_cost, price) {
            (Some(max), _) if !(max.is_finite() && max > 0.0) => {
                Err(Error::Setup("--max-cost must be an amount of US dollars above zero, such as 0.50".into()))
            }
            (Some(_), None) => Err(Error::Setup(format!(
                "--max-cost cannot be kept, because {0} has no known price; add a line such as \
                 \"{0}\" = {{ input = 2.5, output = 15 }} under [prices] in reenact.toml",
                settings.model
            ))),
            (max, price) => Ok(Self { price, max, spent: 0.0 }),
        }
    }

    pub fn pay(&mut self, usage: &Usage) {
        self.spent += self.price.map_or(0.0, |price| price.cost(usage));
    }

    pub fn spent(&self) -> Option<f64> {
        self.price.map(|_| self.spent)
    }

    /// Fails when no further request may be sent.
    pub fn check(&self) -> Result<()> {
        match self.max.filter(|max| self.spent >= *max) {
            Some(max) => Err(Error::Decider(format!(
                "the cost budget of ${max} is used up (${:.4} spent); raise --max-cost to go further",
                self.spent
            ))),
            None => Ok(()),
        }
    }
}
