//! A run's events as a chat. A live sandbox and an archive go through the same code.

use reenact_recorder::{Variables, describe};
use reenact_replayer::fork::SIGN_IN_ADVICE;
use reenact_store::{
    Frame,
    event::{Action, Answerer, Entry, Event, Notice, Outcome, RunEnd, RunKind, RunStart, Target, TaskEnd},
};

use super::input::merge;
use crate::{
    passwords::Passwords,
    serve::{
        api::{AgentChoice, Message, MessageKind, Role, Session, SessionState},
        library::SANDBOX_SETTING,
    },
};

/// The setting that holds the seconds after which an idle sandbox is closed.
pub const IDLE_SETTING: &str = "idle_timeout";
const MAX_TITLE_CHARS: usize = 48;
const MAX_NOTICES_A_STEP: usize = 8;

#[derive(Default)]
pub struct Chat {
    pub session: Session,
    pub messages: Vec<Message>,
    /// That of the last step, without its bytes.
    pub frame: Option<Frame>,
    /// Those of a live run, whose events are not yet scrubbed.
    pub passwords: Passwords,
    has_had_task: bool,
    is_in_task: bool,
    /// Typing is told once it is over, as only then is it known whether it held a secret.
    typing: Option<(Action, Option<Target>)>,
    gesture: Option<Gesture>,
    notices_in_step: usize,
    /// The last step that a fork shares with its parent.
    fork_at: Option<u32>,
    /// Whether a fork has typed a password since then.
    is_signing_in: bool,
    idle_ms: Option<i64>,
    active_unix_ms: i64,
}

/// What a person did in the last message's step, and in those before it that it continues.
struct Gesture {
    action: Action,
    field: Option<String>,
    continues: bool,
}

type Line = (Role, MessageKind, String);

impl Chat {
    /// Of a run that has ended, or whose server was killed.
    pub fn archived(entries: &[Entry]) -> Self {
        let mut chat = Self::default();
        entries.iter().for_each(|entry| _ = chat.take(entry));
        if let Some(last) = entries.last().filter(|last| !matches!(last.event, Event::RunEnded(_))) {
            chat.add(last.seq + 1, last.unix_ms, None, problem("The server stopped without closing this sandbox"));
        }
        chat.archive();
        chat
    }

    pub fn archive(&mut self) {
        let state = if self.session.error.is_some() { SessionState::Error } else { SessionState::Terminated };
        (self.session.state, self.session.archived, self.session.approval) = (state, true, None);
    }

    pub fn rename(&mut self, name: &str) {
        name.clone_into(&mut self.session.name);
        if !self.has_had_task {
            name.clone_into(&mut self.session.title);
        }
    }

    /// Returns whether there is anything new to show.
    pub fn take_live(&mut self, entry: &Entry) -> bool {
        self.passwords.hear(&entry.event);
        self.take(entry)
    }

    fn take(&mut self, entry: &Entry) -> bool {
        let (step, is_outcome) = match &entry.event {
            Event::Action { step, .. } => (Some(*step), false),
            Event::Outcome(outcome) => (Some(outcome.step), true),
            _ => (None, false),
        };
        let line = self.line(entry);
        if is_outcome || matches!(entry.event, Event::TaskEnded(_)) {
            self.active_unix_ms = entry.unix_ms;
        }
        line.map(|line| self.add(entry.seq, entry.unix_ms, step, line)).is_some() || is_outcome
    }

    fn add(&mut self, id: u64, created_at: i64, step: Option<u32>, (role, kind, content): Line) {
        self.gesture.take_if(|_| (role, kind) != (Role::User, MessageKind::Action));
        // People know what they wrote themselves.
        let is_task = (role, kind) == (Role::User, MessageKind::Text);
        let content = if is_task { content } else { self.passwords.mask(&content) };
        let (session_id, continues) = (self.session.id.clone(), self.gesture.as_ref().is_some_and(|it| it.continues));
        self.messages.push(Message { id, session_id, role, kind, content, step, continues, created_at });
    }

    fn line(&mut self, entry: &Entry) -> Option<Line> {
        Some(match &entry.event {
            Event::RunStarted(start) => self.start(start, entry.unix_ms),
            Event::TaskStarted { instruction } => self.start_task(Variables::without_briefing(instruction)),
            Event::Reasoning(text) => (Role::Assistant, MessageKind::Reasoning, text.clone()),
            Event::Message(text) => (Role::Assistant, MessageKind::Text, text.clone()),
            Event::ModelResponse(response) => {
                status(format!("A request to the model failed: {}", response.error.as_ref()?))
            }
            Event::CallError(cause) => status(cause),
            Event::SafetyCheck(check) => {
                let answer = match (check.approved, check.answered_by) {
                    (true, Answerer::Flag) => "approved by --yes",
                    (true, _) => "approved",
                    (false, Answerer::Nobody) => "declined, as nobody answered",
                    (false, _) => "declined",
                };
                status(format!("Safety check {answer}: {}", check.message))
            }
            Event::Action { action: action @ Action::Type { .. }, target, .. } => {
                self.typing = Some((action.clone(), target.clone()));
                return None;
            }
            Event::Action { step: 1.., action, target } => self.action(action, target.as_ref()),
            Event::Notice(notice) => self.notice(notice)?,
            Event::Outcome(outcome) => self.outcome(outcome)?,
            Event::TaskEnded(end) => self.end_task(end)?,
            Event::RunEnded(end) => self.end(end, entry.unix_ms),
            _ => return None,
        })
    }

    fn start(&mut self, start: &RunStart, unix_ms: i64) -> Line {
        let setting = |key| start.settings.get(key).cloned();
        let kind = setting(SANDBOX_SETTING).and_then(|kind| serde_json::from_value(kind.into()).ok());
        self.idle_ms = setting(IDLE_SETTING).and_then(|seconds| seconds.parse::<i64>().ok()?.checked_mul(1000));
        self.session = Session {
            id: start.id.clone(),
            name: start.name.clone(),
            title: start.name.clone(),
            kind: kind.unwrap_or_default(),
            agent: setting("provider").zip(setting("model")).map(|(provider, model)| AgentChoice { provider, model }),
            created_at: unix_ms,
            parent: start.parent.clone(),
            ..std::mem::take(&mut self.session)
        };
        self.fork_at = setting("fork_at").filter(|_| start.kind == RunKind::Fork).and_then(|step| step.parse().ok());
        match self.fork_at {
            Some(step) if setting("live").is_some_and(|live| live == "true") => {
                status(format!("Forking {} at step {step}, on the live site", start.name))
            }
            Some(step) => {
                status(format!("Forking {} at step {step}, offline: the log answers for the site", start.name))
            }
            None => status("Sandbox booting"),
        }
    }

    fn start_task(&mut self, task: &str) -> Line {
        self.is_in_task = true;
        if !std::mem::replace(&mut self.has_had_task, true) {
            self.session.title =
                describe::escaped(&Vec::from_iter(task.split_whitespace()).join(" "), MAX_TITLE_CHARS - 1);
        }
        (Role::User, MessageKind::Text, task.to_owned())
    }

    /// A person's every keystroke and turn of the wheel can be a step, but a word or a swipe is one thing to read.
    fn action(&mut self, action: &Action, target: Option<&Target>) -> Line {
        if self.is_in_task {
            return (Role::Assistant, MessageKind::Action, describe::action(action, target));
        }
        let field = target.map(describe::target);
        let so_far = self.gesture.take().filter(|last| match (&last.action, action) {
            (Action::Type { .. }, Action::Type { .. }) => last.field == field,
            (Action::Scroll { dy, .. }, Action::Scroll { dy: more, .. }) => dy.signum() == more.signum(),
            _ => false,
        });
        let whole = so_far.and_then(|mut last| merge(&mut last.action, action).then_some(last.action));
        let gesture = Gesture { continues: whole.is_some(), action: whole.unwrap_or_else(|| action.clone()), field };
        (Role::User, MessageKind::Action, describe::action(&self.gesture.insert(gesture).action, target))
    }

    fn notice(&mut self, notice: &Notice) -> Option<Line> {
        if let (Notice::PasswordTyped { .. }, Some((typed, _))) = (notice, &mut self.typing) {
            *typed = Action::Type { text: "…".into() };
        }
        let is_own_step = self.fork_at.is_some_and(|at| self.session.steps > at);
        self.is_signing_in |= is_own_step && matches!(notice, Notice::PasswordTyped { .. });
        if matches!(notice, Notice::Unanswered { .. }) && std::mem::take(&mut self.is_signing_in) {
            return Some(status(format!("{}. {SIGN_IN_ADVICE}", describe::notice(notice)?)));
        }
        // The viewer has a pane for these.
        let is_detail = matches!(notice, Notice::Console { .. } | Notice::UncaughtError { .. });
        let text = describe::notice(notice).filter(|_| !is_detail && self.notices_in_step < MAX_NOTICES_A_STEP)?;
        self.notices_in_step += 1;
        Some(status(text))
    }

    fn outcome(&mut self, Outcome { step, failure, observation }: &Outcome) -> Option<Line> {
        self.notices_in_step = 0;
        if let Some(seen) = observation {
            let session = &mut self.session;
            (session.url, session.screen, session.steps) = (seen.url.clone(), (&seen.frame).into(), step + 1);
            session.screenshot_url = Some(format!("/api/sessions/{}/screenshot?step={step}", session.id));
            self.frame = Some(Frame { png: None, ..seen.frame.clone() });
        }
        let typed = self.typing.take().map(|(action, target)| self.action(&action, target.as_ref()));
        match (failure, typed) {
            // A page that does not open ends the run, with that as its error.
            (Some(_), _) if *step == 0 => None,
            (Some(cause), Some((.., typed))) => Some(problem(format!("{typed}: {cause}"))),
            (Some(cause), None) => Some(problem(cause)),
            (None, _) if *step == 0 && self.session.url.is_empty() => Some(status("The desktop is up")),
            (None, _) if *step == 0 => Some(status(format!("Opened {}", self.session.url))),
            (None, typed) => typed,
        }
    }

    fn end_task(&mut self, end: &TaskEnd) -> Option<Line> {
        self.is_in_task = false;
        Some(match end {
            TaskEnd::Done => return None,
            TaskEnd::StepLimit => status("The task reached its step limit. Send a message to go on"),
            TaskEnd::Declined => status("The task ended there"),
            TaskEnd::Stopped => status("Stopped"),
            TaskEnd::Error(cause) => problem(cause),
        })
    }

    fn end(&mut self, end: &RunEnd, unix_ms: i64) -> Line {
        match (end, self.idle_ms) {
            (RunEnd::Finished, Some(limit)) if unix_ms - self.active_unix_ms >= limit => {
                let (count, unit) = if limit % 60_000 == 0 { (limit / 60_000, "min") } else { (limit / 1000, "s") };
                status(format!("Sandbox closed after {count} {unit} without a task or any input"))
            }
            (RunEnd::Finished, _) => status("Sandbox closed"),
            (RunEnd::Interrupted, _) => status("Sandbox closed before its run was finished"),
            (RunEnd::Failed(cause), _) => problem(self.session.error.insert(cause.clone())),
        }
    }
}

fn status(text: impl ToString) -> Line {
    (Role::System, MessageKind::Status, text.to_string())
}

fn problem(text: impl ToString) -> Line {
    (Role::System, MessageKind::Error, text.to_string())
}

#[cfg(test)]
mod tests {
    use reenact_store::event::Point;

    use super::*;

    #[test]
    fn a_fork_that_cannot_sign_in_says_why_once() {
        let settings = [("fork_at".into(), "0".into())].into();
        let unanswered = Event::Notice(Notice::Unanswered { what: "POST /sign-in".into() });
        let events = [
            Event::RunStarted(RunStart { kind: RunKind::Fork, settings, ..RunStart::recording("login", "tester") }),
            Event::Notice(Notice::PasswordTyped { chars: 0..5, field: String::new() }),
            unanswered.clone(),
            unanswered,
        ];
        let mut chat = Chat::default();
        chat.session.steps = 1;
        events.into_iter().for_each(|event| _ = chat.take(&Entry { seq: 0, unix_ms: 0, event }));
        let advised = chat.messages.iter().map(|message| message.content.contains(SIGN_IN_ADVICE));
        assert_eq!(Vec::from_iter(advised), [false, true, false]);
    }

    #[test]
    fn a_word_or_a_swipe_by_hand_ends_as_one_message() {
        let typing = |text: &str| Action::Type { text: text.into() };
        let scroll = |dy| Action::Scroll { at: Point { x: 1, y: 2 }, dx: 0, dy, modifiers: Vec::new() };
        let mut chat = Chat::default();
        let actions = [typing("A"), typing("da"), scroll(10), scroll(20), scroll(-5), typing("!")];
        for (step, action) in (1..).zip(actions) {
            let outcome = Event::Outcome(Outcome { step, failure: None, observation: None });
            for event in [Event::Action { step, action, target: None }, outcome] {
                chat.take(&Entry { seq: 0, unix_ms: 0, event });
            }
        }
        let told = chat.messages.iter().map(|message| (message.content.as_str(), message.continues));
        let expected = [
            ("type \"A\"", false),
            ("type \"Ada\"", true),
            ("scroll down 10 at (1, 2)", false),
            ("scroll down 30 at (1, 2)", true),
            ("scroll up 5 at (1, 2)", false),
            ("type \"!\"", false),
        ];
        assert_eq!(Vec::from_iter(told), expected);
    }
}
