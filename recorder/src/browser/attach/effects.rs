//! Tells whether a command had an effect, which makes it a step, and performs such a step.

use reenact_store::event::{Action, Effect, Point, Scripted, Target};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::{
    Result,
    browser::{Browser, realms::RealmId},
    describe,
};

pub struct Watch {
    documents: Vec<RealmId>,
    stirs: u64,
}

impl Browser {
    async fn ask_each<T: DeserializeOwned>(&mut self, documents: &[RealmId], method: &str) -> Result<Vec<Option<T>>> {
        let documents: Vec<_> = documents.iter().filter(|realm| self.is_responsive(realm)).collect();
        let calls: Vec<_> = documents.iter().map(|realm| self.invoke(realm, method, json!([]))).collect();
        let mut answers = Vec::new();
        for (realm, call) in documents.into_iter().zip(calls) {
            answers.push(self.returned::<Option<T>>(realm, call).await?.flatten());
        }
        Ok(answers)
    }

    pub(super) async fn begin_watch(&mut self, session: &str) -> Result<Watch> {
        let documents = self.documents_of(session);
        self.ask_each::<bool>(&documents, "beginWatch").await?;
        Ok(Watch { documents, stirs: self.agent.relay.stirs })
    }

    pub(super) async fn end_watch(&mut self, Watch { documents, stirs }: Watch) -> Result<Option<Effect>> {
        let answers = self.ask_each::<Effect>(&documents, "endWatch").await?;
        // Only the top document's position says where the screen is.
        let effects = answers.into_iter().enumerate().filter_map(|(place, effect)| match effect? {
            Effect::ScrollTo { .. } if place > 0 => None,
            effect => Some(effect),
        });
        let stirred = (self.agent.relay.stirs > stirs).then_some(Effect::Other);
        // The most telling one counts.
        Ok(effects.chain(stirred).max_by_key(|effect| match effect {
            Effect::ScrollTo { .. } => 0,
            Effect::Other => 1,
            Effect::Focus { .. } => 2,
            _ => 3,
        }))
    }

    /// The step for a command that has just run in the tab in front.
    pub(super) async fn step_for(&mut self, command: u32, effect: Effect) -> Result<Action> {
        let is_on_element = !matches!(
            effect,
            Effect::ScrollTo { .. } | Effect::OpenTab | Effect::ShowTab { .. } | Effect::CloseTab | Effect::Resize(_)
        );
        let found = if is_on_element { self.find("findTouched", &|_| json!([])).await?.pop() } else { None };
        self.agent.just_ran = Some(command);
        // A request that it made may still be on its way to being paused.
        self.pace.expect_more();
        Ok(Action::Scripted(Box::new(Scripted { command, effect, target: found.map(|control| control.target) })))
    }

    /// Returns why the effect did not come about, if it did not.
    pub(in crate::browser) async fn perform_scripted(&mut self, scripted: &Scripted) -> Result<Option<String>> {
        let Scripted { command, effect, target } = scripted;
        let command = self.agent.just_ran.take().unwrap_or(*command);
        if let Some(fault) = self.agent.results.faults.get(&command) {
            return Ok(fault.clone());
        }
        if !effect.stands_alone() {
            return Ok(Some(
                "it takes a script from the log, which runs on a live site only with --allow-scripts".into(),
            ));
        }
        let arguments = |origin: Point| {
            let within = |mut target: Target| {
                target.bounds.x = target.bounds.x.saturating_sub(origin.x);
                target.bounds.y = target.bounds.y.saturating_sub(origin.y);
                target
            };
            json!([effect, target.clone().map(within)])
        };
        let is_done = !self.find("enact", &arguments).await?.is_empty() || self.top_realm().is_none();
        self.settle_documents().await?;
        let name = || target.as_ref().map_or("its target".into(), describe::target);
        Ok((!is_done).then(|| format!("{} is missing, or has no such option", name())))
    }
}
