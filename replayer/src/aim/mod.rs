//! Repeats an action on its recorded target, wherever that is now, or not at all.

mod arrivals;
mod choice;
mod geometry;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

pub(crate) use arrivals::Arrivals;
use async_trait::async_trait;
use choice::{BESIDE, Wanted};
use geometry::{at_same_offset, bend, corner, shifted};
use reenact_recorder::{Aim, Computer, Control, Result, describe};
use reenact_store::{
    RunStep, RunWriter,
    event::{Action, Checking, Event, Input, Point, Scripted, Target},
};

use crate::diff::{Eye, Lens};

const MAX_APPROACHES: usize = 12;
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// Where on these a click lands is what it means.
const SURFACES: [&str; 2] = ["slider", "canvas"];
const TEXT_FIELDS: [&str; 3] = ["textbox", "searchbox", "spinbutton"];

#[derive(Debug)]
pub(crate) struct Repeat {
    action: Action,
    wanted: Option<Wanted>,
    /// What a drag ended on, unless that is what it began on.
    drag_end: Option<Wanted>,
    lens: Arc<Lens>,
    heals: bool,
    has_approached: bool,
    /// Offline, the page only reaches the moment of the action as the step is prepared.
    pub is_offline: bool,
    /// What is handed over first, to let the time pass that passed in the recording.
    pub lead: Vec<Input>,
    /// How long a target that is not there is given to come.
    pub patience: Duration,
    pub arrivals: Arc<Arrivals>,
    /// Why the action may not run at all.
    pub refusal: Option<String>,
    /// Without an attached agent's scripts, their effects are brought about on targets that must first be found.
    pub lacks_scripts: bool,
}

enum Finding {
    Ready(Action),
    Needs(Action),
    Lost(String),
}

impl Repeat {
    /// `controls` are those that the recording had before `step`, through the lens.
    pub fn new(
        step: &RunStep,
        action: Action,
        controls: &str,
        is_page_unchanged: bool,
        lens: Arc<Lens>,
        heals: bool,
    ) -> Self {
        let want = |target: Target| {
            let varying = varying_words(&lens, Eye::Left, &target);
            let target = seen_through(&lens, Eye::Left, target);
            let line = format!("{} {}", target.role, serde_json::Value::from(target.name.as_str()));
            let namesakes = controls.lines().filter(|control| control.starts_with(&line)).count();
            Wanted { target, varying, namesakes, is_page_unchanged }
        };
        let drag_end = step.before.iter().find_map(|entry| match &entry.event {
            Event::Checking(Checking::DragEnd(end)) if step.target.as_ref() != Some(end) => Some(want(end.clone())),
            _ => None,
        });
        let wanted = step.target.clone().map(want);
        let (lead, patience) = (Vec::new(), Duration::ZERO);
        Self {
            action,
            wanted,
            drag_end,
            lens,
            heals,
            has_approached: false,
            is_offline: false,
            lead,
            patience,
            arrivals: Arc::default(),
            refusal: None,
            lacks_scripts: false,
        }
    }

    /// Whether the action does no harm on the wrong element.
    fn is_harmless(&self) -> bool {
        matches!(self.action, Action::Scroll { .. } | Action::Move { .. } | Action::KeyUp { .. })
    }

    async fn under(&self, computer: &mut dyn Computer, point: Option<Point>) -> Result<Option<Target>> {
        let found = match point {
            Some(point) => computer.target_at(point).await?,
            None => computer.focused_target().await?,
        };
        Ok(found.map(|target| seen_through(&self.lens, Eye::Right, target)))
    }

    /// The element that is `wanted`, or why there is none.
    async fn find(
        &self,
        computer: &mut dyn Computer,
        wanted: &Wanted,
        under: Option<&Target>,
    ) -> Result<std::result::Result<Control, String>> {
        let (mut like, mut twins, mut words) = (Vec::new(), Vec::new(), Vec::new());
        for found in computer.elements_like(&wanted.target).await? {
            let varying = varying_words(&self.lens, Eye::Right, &found.target);
            let found = Control { target: seen_through(&self.lens, Eye::Right, found.target), ..found };
            if !wanted.varying.is_empty() && wanted.is_twin(&found.target) {
                twins.push(found);
                words.push(varying);
            } else {
                like.push(found);
            }
        }
        let fitting = self.arrivals.fitting(&wanted.varying, &words);
        // That the page reads as it did says nothing of which twin is where.
        let is_page_unchanged = wanted.is_page_unchanged && fitting.len() <= 1 && !fitting.contains(&false);
        like.extend(twins.into_iter().zip(fitting).filter_map(|(twin, fits)| fits.then_some(twin)));
        Ok(Wanted { is_page_unchanged, ..wanted.clone() }.choose(like, under))
    }

    async fn look(&self, computer: &mut dyn Computer) -> Result<Finding> {
        let (point, as_recorded) = (self.action.point(), Finding::Ready(self.action.clone()));
        if let (Action::Scripted(scripted), Some(wanted), true) = (&self.action, &self.wanted, self.lacks_scripts)
            && scripted.effect.stands_alone()
            && wanted.target.bounds.width > 0
        {
            return Ok(match self.find(computer, wanted, None).await? {
                Ok(found) => Finding::Ready(Action::Scripted(Box::new(Scripted {
                    target: Some(found.target),
                    ..*scripted.clone()
                }))),
                Err(cause) => Finding::Lost(cause),
            });
        }
        if (point.is_none() && !self.action.uses_keyboard())
            || matches!(self.action, Action::Scroll { .. } | Action::KeyUp { .. })
        {
            return Ok(as_recorded);
        }
        let under = self.under(computer, point).await?;
        let Some(wanted) = &self.wanted else {
            // The recording answered a dialog, which this page has not opened.
            let stray = |under| {
                Finding::Lost(format!("it would go to {}, and not where it went before", describe::target(&under)))
            };
            return Ok(under.map_or(as_recorded, stray));
        };
        if under.as_ref().is_some_and(|under| wanted.is_plainly(under)) {
            return Ok(as_recorded);
        }
        let found = match self.find(computer, wanted, under.as_ref()).await? {
            Ok(found) => found,
            Err(cause) => return Ok(Finding::Lost(cause)),
        };
        let (name, is_under) = (describe::target(&wanted.target), under.as_ref() == Some(&found.target));
        let is_unmoved =
            corner(found.target.bounds) == corner(wanted.target.bounds) || found.target.tag != wanted.target.tag;
        if is_under && (point.is_none() || is_unmoved || !self.heals) {
            return Ok(as_recorded);
        }
        if !self.heals {
            return Ok(Finding::Lost(format!("{name} has moved, lost the focus or is covered, and healing is off")));
        }
        self.reach(computer, &wanted.target, found).await
    }

    async fn reach(&self, computer: &mut dyn Computer, recorded: &Target, found: Control) -> Result<Finding> {
        let name = describe::target(recorded);
        let Some(point) = self.action.point() else {
            let can_focus =
                matches!(self.action, Action::Type { .. }) && TEXT_FIELDS.contains(&found.target.role.as_str());
            let approach = found.point.map(Action::click).or(found.scroll).filter(|_| can_focus);
            return Ok(
                approach.map_or_else(|| Finding::Lost(format!("{name} does not have the focus")), Finding::Needs)
            );
        };
        let centre = found.point.filter(|_| !SURFACES.contains(&found.target.role.as_str()));
        for to in [at_same_offset(point, recorded.bounds, found.target.bounds)].into_iter().chain(centre) {
            if self.under(computer, Some(to)).await?.as_ref() == Some(&found.target) {
                return Ok(Finding::Ready(shifted(&self.action, to.x - point.x, to.y - point.y)));
            }
        }
        Ok(found.scroll.map_or_else(|| Finding::Lost(format!("{name} is covered by something else")), Finding::Needs))
    }

    /// Bends a drag that starts in the right place, so that it ends in the right place too.
    async fn aim_drag_end(
        &self,
        computer: &mut dyn Computer,
        mut action: Action,
    ) -> Result<std::result::Result<Action, String>> {
        let (Some(wanted), Action::Drag { path: recorded, .. }, Action::Drag { path, .. }) =
            (&self.drag_end, &self.action, &mut action)
        else {
            return Ok(Ok(action));
        };
        let (Some(&recorded_end), Some(&end)) = (recorded.last(), path.last()) else { return Ok(Ok(action)) };
        let under = self.under(computer, Some(end)).await?;
        if under.as_ref().is_some_and(|under| wanted.is_plainly(under)) {
            return Ok(Ok(action));
        }
        let found = match self.find(computer, wanted, under.as_ref()).await? {
            Ok(found) if under.as_ref() == Some(&found.target) => return Ok(Ok(action)),
            Ok(found) => found.target,
            Err(cause) => return Ok(Err(format!("the drag has nowhere to end: {cause}"))),
        };
        let to = at_same_offset(recorded_end, wanted.target.bounds, found.bounds);
        if !self.heals || self.under(computer, Some(to)).await?.as_ref() != Some(&found) {
            return Ok(Err(format!("the drag would not end on {}", describe::target(&wanted.target))));
        }
        bend(path, to);
        Ok(Ok(action))
    }

    async fn go_to_target(&mut self, computer: &mut dyn Computer) -> Result<()> {
        let (began, mut approaches) = (Instant::now(), Vec::new());
        while approaches.len() < MAX_APPROACHES {
            match self.look(computer).await? {
                Finding::Needs(action) if action.point().is_some() && !is_repeated_click(&action, &approaches) => {
                    approaches.push(action.clone());
                    self.has_approached = true;
                    computer.approach(Input::Approach(action)).await?;
                }
                Finding::Lost(_) if began.elapsed() < self.patience => computer.idle(LOOK_EVERY).await?,
                _ => break,
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Aim for Repeat {
    async fn approach(&mut self, computer: &mut dyn Computer) -> Result<()> {
        if self.is_offline || self.refusal.is_some() {
            return Ok(());
        }
        for input in std::mem::take(&mut self.lead) {
            computer.approach(input).await?;
        }
        self.go_to_target(computer).await
    }

    async fn confirm(
        &mut self,
        computer: &mut dyn Computer,
        log: &RunWriter,
    ) -> Result<std::result::Result<Action, String>> {
        if let Some(refusal) = self.refusal.take() {
            return Ok(Err(refusal));
        }
        if self.is_offline {
            self.go_to_target(computer).await?;
        }
        let action = match self.look(computer).await? {
            Finding::Ready(action) => match self.aim_drag_end(computer, action).await? {
                Ok(action) => action,
                refused => return Ok(refused),
            },
            _ if self.is_harmless() => self.action.clone(),
            Finding::Lost(cause) => return Ok(Err(cause)),
            Finding::Needs(_) => return Ok(Err("its target could not be brought into view or into focus".into())),
        };
        if self.has_approached || action.point() != self.action.point() {
            log.append(Event::Checking(Checking::Healed));
        }
        Ok(Ok(action))
    }
}

fn is_repeated_click(action: &Action, earlier: &[Action]) -> bool {
    matches!(action, Action::Click { .. }) && earlier.iter().any(|action| matches!(action, Action::Click { .. }))
}

fn varying_words(lens: &Lens, eye: Eye, target: &Target) -> Vec<String> {
    let around = target.container.as_ref().map(|container| &container.name).or(target.attributes.get(BESIDE));
    let texts = [&target.name].into_iter().chain(around).map(|text| lens.filled(eye, text));
    texts.flat_map(|text| lens.ignore.varying(&text).map(str::to_owned).collect::<Vec<_>>()).collect()
}

fn seen_through(lens: &Lens, eye: Eye, mut target: Target) -> Target {
    let names = [&mut target.name].into_iter().chain(target.container.as_mut().map(|container| &mut container.name));
    names.for_each(|name| *name = lens.text(eye, name));
    for (name, value) in &mut target.attributes {
        *value = if name == BESIDE { lens.text(eye, value) } else { lens.url(eye, value) };
    }
    target
}
