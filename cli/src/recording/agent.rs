use anyhow::Result;
use reenact_recorder::{
    Decider, Session,
    manual::ManualDecider,
    model::{Consent, ModelDecider, ModelSettings},
};
use reenact_replayer::fork::Fork;
use reenact_store::event::{Event, TaskEnd};
use tokio_util::sync::CancellationToken;

/// Whoever decides in a recording.
pub struct Agent {
    /// Completes "Recording URL, ...".
    pub description: String,
    decider: Box<dyn Decider>,
    /// Absent for typed commands.
    max_steps: Option<u32>,
    /// Those to log.
    pub settings: Vec<(String, String)>,
}

impl Agent {
    pub const DEFAULT_MAX_STEPS: u32 = 50;

    pub fn manual() -> Self {
        Self {
            description: "with typed commands".into(),
            decider: Box::new(ManualDecider::default()),
            max_steps: None,
            settings: vec![("manual".into(), "true".into())],
        }
    }

    pub fn mcp_client(name: String, decider: Box<dyn Decider>) -> Self {
        Self {
            description: format!("driven by {name}"),
            decider,
            max_steps: None,
            settings: vec![("mcp_client".into(), name)],
        }
    }

    pub fn manual_in(fork: &Fork) -> Self {
        Self { decider: fork.manual_decider(), ..Self::manual() }
    }

    pub fn model(
        model: ModelSettings,
        max_steps: u32,
        consent: impl Consent + 'static,
        history: &[Event],
    ) -> Result<Self> {
        let settings = [
            ("provider", Some(model.provider.to_string())),
            ("model", Some(model.model.clone())),
            ("model_origin", model.base_url.as_ref().map(|url| url.origin().ascii_serialization())),
            ("max_cost", model.max_cost.map(|dollars| dollars.to_string())),
            ("max_steps", Some(max_steps.to_string())),
        ];
        Ok(Self {
            description: format!("driven by {model}"),
            decider: Box::new(ModelDecider::new(model, Box::new(consent))?.with_history(history)),
            max_steps: Some(max_steps),
            settings: settings.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect(),
        })
    }

    /// A model is also told of the placeholders that it may need.
    pub async fn run_task(&mut self, session: &mut Session, task: &str, stop: &CancellationToken) -> Result<TaskEnd> {
        let briefing = session.variables().briefing(task).filter(|_| self.max_steps.is_some());
        let instruction = briefing.map_or_else(|| task.to_owned(), |briefing| format!("{task}\n\n{briefing}"));
        Ok(session.run_task(&instruction, self.decider.as_mut(), self.max_steps, stop).await?)
    }
}
