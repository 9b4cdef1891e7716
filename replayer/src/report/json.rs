use serde_json::{Value, json};

use super::{Case, Divergence, Report};

impl Report {
    /// `docs/ci.md` lists the fields.
    pub fn json(&self) -> Value {
        let changes = self.changes();
        let common = changes.iter().filter(|change| change.cases().len() > 1).map(|change| {
            let place = |(case, divergence): &(usize, Divergence)| {
                json!({ "name": self.cases[*case].name, "step": divergence.first().index })
            };
            json!({ "cause": change.places[0].1.cause(), "runs": change.places.iter().map(place).collect::<Vec<_>>() })
        });
        json!({
            "verdict": self.verdict(),
            "runs": self.cases.iter().map(Case::json).collect::<Vec<_>>(),
            "common_changes": common.collect::<Vec<_>>(),
        })
    }
}

impl Case {
    pub fn json(&self) -> Value {
        let mut run = match &self.outcome {
            Ok(diff) => json!(diff),
            Err(error) => json!({ "verdict": self.verdict(), "error": error, "steps": [] }),
        };
        let divergence = |found: Divergence| json!({ "first_step": found.first().index, "last_step": found.last().index, "cause": found.cause() });
        run["name"] = json!(self.name);
        run["file"] = json!(self.file);
        run["id"] = json!(self.outcome.as_ref().ok().map(|diff| &diff.right));
        run["duration_ms"] = json!(self.duration.as_millis());
        run["divergences"] = self.divergences().into_iter().map(divergence).collect();
        run["highlight"] = json!(self.highlight);
        run
    }
}
