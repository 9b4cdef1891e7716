use std::{cell::OnceCell, path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use reenact_recorder::model::{ModelSettings, Patience, Provider, Surface};
use reenact_store::event::Event;

use crate::{
    recording::Agent,
    settings::{Settings, values},
    terminal::{consent::Approver, interrupts::Interrupts, prompt::Prompt},
    text_file,
};

#[derive(Default, clap::Args)]
pub struct ModelArgs {
    /// openai, gemini or anthropic [default: that of the model, or else of the key that is set]
    #[arg(long)]
    provider: Option<String>,
    /// The model's name [default: the provider's, such as gpt-5.4]
    #[arg(long)]
    model: Option<String>,
    /// The most actions that one task may take [default: 50]
    #[arg(long, value_name = "N")]
    max_steps: Option<String>,
    /// Send the model nothing more once the run has cost this many US dollars
    #[arg(long, value_name = "DOLLARS")]
    max_cost: Option<String>,
    /// How long one request to the model may take [default: 300]
    #[arg(long, value_name = "SECONDS")]
    model_timeout: Option<String>,
    /// How often a request to the model is repeated after a passing fault [default: 4]
    #[arg(long, value_name = "N")]
    model_retries: Option<String>,
    /// Use this file in place of the built-in system prompt
    #[arg(long, value_name = "FILE")]
    system_prompt: Option<String>,
    /// Approve the provider's safety checks without asking. With no terminal they are otherwise declined
    #[arg(long)]
    pub yes: bool,
}

impl ModelArgs {
    /// `history` is what led to the screen that the model starts on.
    pub fn agent(
        &self,
        (surface, history): (Surface, &[Event]),
        settings: &Settings,
        prompt: &Arc<Prompt>,
        interrupts: &Interrupts,
    ) -> Result<Agent> {
        let (max_steps, approver) = (self.max_steps(settings)?, Approver::new(self.yes, prompt, interrupts));
        let complete = self.completion(settings)?;
        Agent::model(ModelSettings { surface, ..complete(self.model(settings)?) }, max_steps, approver, history)
    }

    pub fn max_steps(&self, settings: &Settings) -> Result<u32> {
        Ok(settings.get("max_steps", self.max_steps.as_deref(), values::count)?.unwrap_or(Agent::DEFAULT_MAX_STEPS))
    }

    /// The chosen model and then the default one of each other provider with a key, or else why none was chosen.
    pub fn choices(&self, settings: &Settings) -> Result<Result<Vec<ModelSettings>>> {
        let complete = self.completion(settings)?;
        let chosen = match self.model(settings) {
            Err(error) if self.provider.is_none() && self.model.is_none() => return Ok(Err(error)),
            chosen => chosen?,
        };
        let others = Provider::ALL.into_iter().filter(|provider| *provider != chosen.provider);
        let others: Vec<_> = others.filter_map(|provider| resolve(Some(provider), None, settings).ok()).collect();
        Ok(Ok([chosen].into_iter().chain(others).map(complete).collect()))
    }

    /// Adds what holds for any model.
    fn completion(&self, settings: &Settings) -> Result<impl Fn(ModelSettings) -> ModelSettings + use<>> {
        let system_prompt = settings.path("system_prompt", self.system_prompt.as_deref())?;
        let system_prompt = system_prompt.as_deref().map(read_system_prompt).transpose()?;
        let max_cost = settings.get("max_cost", self.max_cost.as_deref(), values::dollars)?;
        let (prices, patience) = (settings.prices().clone(), self.patience(settings)?);
        Ok(move |model| ModelSettings {
            system_prompt: system_prompt.clone(),
            max_cost,
            patience,
            prices: prices.clone(),
            ..model
        })
    }

    fn patience(&self, settings: &Settings) -> Result<Patience> {
        let seconds = settings.get("model_timeout", self.model_timeout.as_deref(), values::count)?;
        let whole = |text: &str| text.parse().context("use a whole number from 0");
        let retries = settings.get("model_retries", self.model_retries.as_deref(), whole)?;
        let usual = Patience::default();
        let timeout = seconds.map_or(usual.timeout, |seconds| Duration::from_secs(seconds.into()));
        Ok(Patience { timeout, retries: retries.unwrap_or(usual.retries), ..usual })
    }

    fn model(&self, settings: &Settings) -> Result<ModelSettings> {
        let mut provider = settings.get("provider", self.provider.as_deref(), |name| Ok(name.parse()?))?;
        let mut model = settings.text("model", self.model.as_deref())?;
        // A flag wins over a setting that contradicts it. Where both are of one rank, a gateway may be meant.
        if provider.zip(model.as_deref().and_then(Provider::of_model)).is_some_and(|(named, implied)| named != implied)
        {
            match [&self.provider, &self.model].map(|flag| flag.as_ref().is_some_and(|text| !text.trim().is_empty())) {
                [true, false] => model = None,
                [false, true] => provider = None,
                _ => {}
            }
        }
        resolve(provider, model, settings)
    }
}

fn resolve(provider: Option<Provider>, model: Option<String>, settings: &Settings) -> Result<ModelSettings> {
    // A variable that cannot be read is not an unset one: without its base URL, a key would go elsewhere.
    let unreadable = OnceCell::new();
    let variable = |name: &str| settings.variable(name).map_err(|error| unreadable.set(error)).ok().flatten();
    let resolved = ModelSettings::resolve(provider, model, &variable);
    unreadable.into_inner().map_or(Ok(()), Err)?;
    Ok(resolved?)
}

fn read_system_prompt(path: &Path) -> Result<String> {
    let text = text_file::read(path)?;
    ensure!(!text.trim().is_empty(), "the system prompt in {} is empty", path.display());
    Ok(text.trim().to_owned())
}
