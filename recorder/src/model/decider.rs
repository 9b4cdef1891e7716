//! Turns a model's replies into decisions, and steps into answers.

use async_trait::async_trait;
use reenact_store::{
    RunWriter,
    event::{Action, Answerer, Event, SafetyCheck, TaskEnd},
};

use super::{
    ModelSettings, Surface,
    account::Account,
    address_bar::{self, AddressBar},
    batch::{Batch, Next},
    budget::Budget,
    conversation::{Conversation, Fault, OurTurn, Remark, Remedy, Reply},
    prompt::{self, Notes},
    providers,
    screen::Screen,
    transport::Transport,
};
use crate::{Decider, Decision, Error, Result, Settle, Step, Turn, describe};

/// How often in a row a model may stop without a call or a final answer.
const MAX_PAUSES: u32 = 3;

/// Puts a provider's safety check to whoever is in charge of the run.
#[async_trait]
pub trait Consent: Send {
    /// Whether the action may go ahead, and who said so. The future is dropped if the task is stopped.
    async fn ask(&mut self, code: &str, message: &str) -> (bool, Answerer);
}

/// One conversation with a model, carried from task to task. It belongs to one run, whose requests it logs as changes
/// to the one before.
pub struct ModelDecider {
    /// Absent until the first step is seen.
    screen: Option<Screen>,
    agent: Agent,
}

struct Agent {
    conversation: Box<dyn Conversation>,
    transport: Transport,
    consent: Box<dyn Consent>,
    /// Until it is logged.
    system_prompt: Option<String>,
    budget: Budget,
    account: Account,
    notes: Notes,
    batch: Batch,
    address_bar: Option<AddressBar>,
    task: Task,
    /// Whether the conversation has a turn in it.
    has_history: bool,
    /// The last step that was taken in.
    seen_step: Option<u32>,
    /// The action that was decided on after that step.
    decided: Option<Action>,
    /// Whether the last reply has yet to lead to a step. Each one must, so that the step limit bounds the requests.
    owes_step: bool,
}

#[derive(Default)]
struct Task {
    instruction: String,
    is_told: bool,
    /// Told to the model and not ended by this decider. If a new task finds this set, the old one was cut short.
    is_running: bool,
}

impl ModelDecider {
    pub fn new(settings: ModelSettings, consent: Box<dyn Consent>) -> Result<Self> {
        let system_prompt = settings.system_prompt.clone().unwrap_or_else(|| prompt::system_prompt(settings.surface));
        let conversation = providers::open(&settings, &system_prompt);
        let agent = Agent {
            transport: Transport::new(&settings, conversation.endpoint())?,
            conversation,
            consent,
            system_prompt: Some(system_prompt),
            budget: Budget::new(&settings)?,
            account: Account::default(),
            notes: Notes::default(),
            batch: Batch::default(),
            address_bar: (settings.surface == Surface::Browser).then(AddressBar::default),
            task: Task::default(),
            has_history: false,
            seen_step: None,
            decided: None,
            owes_step: false,
        };
        Ok(Self { screen: None, agent })
    }

    /// Opens the conversation with an account of `events`: the tasks, steps and messages that led to the present screen,
    /// whoever decided them.
    pub fn with_history<'a>(mut self, events: impl IntoIterator<Item = &'a Event>) -> Self {
        events.into_iter().for_each(|event| self.agent.account.add_event(event));
        self
    }

    /// US dollars so far, or `None` if the model has no price.
    pub fn spent(&self) -> Option<f64> {
        self.agent.budget.spent()
    }
}

#[async_trait]
impl Decider for ModelDecider {
    fn begin(&mut self, instruction: &str) {
        self.agent.task = Task { instruction: instruction.to_owned(), is_told: false, ..self.agent.task };
    }

    async fn decide(&mut self, turn: Turn<'_, '_>) -> Result<Decision> {
        let (agent, screen) = (&mut self.agent, self.screen.get_or_insert_with(|| Screen::new(turn.last)));
        if let Some(system_prompt) = agent.system_prompt.take() {
            agent.transport.conceal_key(turn.log);
            turn.log.append(Event::SystemPrompt(system_prompt));
        }
        agent.take_in(turn.last, screen);
        if !agent.task.is_told {
            agent.drop_old_task(screen);
            if let Some(keys) = screen.held_keys.pop() {
                return Ok(Decision::Act(Action::KeyUp { keys }, Settle::Quiet));
            }
            // Unless a dialog holds it, the page has been running for as long as the task took to type.
            if screen.dialog.is_none() {
                screen.frame = turn.inspector.frame().await?;
            }
        }
        let decision = agent.next_decision(screen, turn.log).await;
        match &decision {
            Ok(Decision::Act(..)) => {}
            Ok(Decision::End(TaskEnd::Done)) => agent.task.is_running = false,
            _ => agent.drop_old_task(screen),
        }
        decision
    }

    fn acts_on_frames(&self) -> bool {
        true
    }
}

impl Agent {
    fn take_in(&mut self, step: &Step, screen: &mut Screen) {
        let before = self.seen_step.replace(step.index);
        if before == Some(step.index) {
            return;
        }
        let had_dialog = screen.dialog.is_some();
        screen.follow(step);
        self.account.add_step(step);
        step.notices.iter().filter_map(prompt::note_on).for_each(|note| self.notes.add(note));
        self.owes_step = false;

        let Some(decided) = self.decided.take() else { return };
        let is_next = before.is_some_and(|before| before + 1 == step.index);
        match &step.failure {
            Some(failure) if is_next => self.batch.fail(failure, screen),
            None if is_next && step.action == decided => {
                self.batch.performed(screen);
                // An Enter that was meant for the page must not answer a question that the model has not read.
                if screen.dialog.is_some() && !had_dialog {
                    self.batch.interrupt("a dialog opened", screen);
                }
            }
            _ => self.batch.interrupt("someone else used the computer", screen),
        }
    }

    fn drop_old_task(&mut self, screen: &Screen) {
        self.batch.interrupt("the task ended first", screen);
        (self.decided, self.owes_step) = (None, false);
        self.address_bar = self.address_bar.take().map(|_| AddressBar::default());
        if std::mem::take(&mut self.task.is_running) {
            self.account.add_event(&Event::TaskEnded(TaskEnd::Stopped));
            self.notes.add("The previous task ended before it was complete. Do not go on with it unless asked.".into());
        }
    }

    async fn next_decision(&mut self, screen: &Screen, log: &RunWriter) -> Result<Decision> {
        let mut pauses = 0;
        loop {
            match self.batch.next(self.conversation.as_ref(), screen, self.address_bar.as_mut(), &mut self.notes, log) {
                Next::Act(action) => {
                    self.decided = Some(action.clone());
                    return Ok(Decision::Act(action, Settle::Quiet));
                }
                Next::Ask(check) => {
                    let (approved, answered_by) = match check.forbids {
                        true => (false, Answerer::Nobody),
                        false => self.consent.ask(&check.code, &check.message).await,
                    };
                    check.approved = approved;
                    let (code, message) = (check.code.clone(), check.message.clone());
                    self.record(Event::SafetyCheck(SafetyCheck { code, message, approved, answered_by }), log);
                    if !approved {
                        return Ok(Decision::End(TaskEnd::Declined));
                    }
                }
                Next::AllAnswered if self.owes_step => return Ok(Decision::Act(Action::Screenshot, Settle::Quiet)),
                Next::AllAnswered if pauses > MAX_PAUSES => {
                    return Err(Error::Decider("the model keeps pausing without acting or finishing".into()));
                }
                Next::AllAnswered => {
                    let reply = self.ask(screen, log).await?;
                    for remark in reply.remarks {
                        match remark {
                            Remark::Reasoning(text) | Remark::Message(text) if text.trim().is_empty() => {}
                            Remark::Reasoning(text) => self.record(Event::Reasoning(text), log),
                            Remark::Message(text) => self.record(Event::Message(text), log),
                        }
                    }
                    if reply.calls.is_empty() && !reply.paused {
                        return Ok(Decision::End(TaskEnd::Done));
                    }
                    pauses += u32::from(reply.calls.is_empty());
                    self.owes_step = !reply.calls.is_empty();
                    self.batch = Batch::new(reply.calls);
                }
            }
        }
    }

    fn record(&mut self, event: Event, log: &RunWriter) {
        self.account.add_event(&event);
        log.append(event);
    }

    /// Sends the answers and whatever else the model has yet to hear.
    async fn ask(&mut self, screen: &Screen, log: &RunWriter) -> Result<Reply> {
        self.budget.check()?;
        if self.address_bar.as_ref().is_some_and(AddressBar::has_focus) {
            self.notes.add(address_bar::HAS_FOCUS.into());
        }
        if !self.task.is_told && self.address_bar.is_some() {
            self.notes.add(format!("The page is at {}", describe::url(&screen.url)));
        }
        let report = self.notes.report(screen.dialog);
        self.notes.clear();
        self.tell(screen, report.as_deref())?;

        let mut may_restart = true;
        loop {
            let sent = self.transport.send(self.conversation.as_mut(), log, &mut self.budget);
            let Fault { message, remedy } = match sent.await {
                Ok(reply) => return Ok(reply),
                Err(fault) => fault,
            };
            if matches!(remedy, Remedy::Restart | Remedy::DropHistory | Remedy::DropTask) {
                self.clear_history();
            }
            if remedy == Remedy::DropTask {
                self.account.withhold_last_task();
            }
            if remedy != Remedy::Restart || !std::mem::take(&mut may_restart) {
                return Err(Error::Decider(message));
            }
            self.budget.check()?;
            self.tell(screen, report.as_deref())?;
        }
    }

    fn tell(&mut self, screen: &Screen, report: Option<&str>) -> Result<()> {
        let mut answers = self.batch.take_answers();
        if let Some(last) = answers.last_mut() {
            last.frame = screen.frame.clone();
        }
        // Providers take an answer to a checked call only with an acknowledgement, which nobody gave.
        if answers.iter().flat_map(|answer| &answer.call.checks).any(|check| !check.approved) {
            self.clear_history();
        }
        let instruction = self.task.instruction.clone();
        if self.has_history {
            let instructions = match (self.task.is_told, answers.is_empty()) {
                (false, _) => vec![instruction.clone()],
                (true, true) => vec![prompt::GO_ON.to_owned()],
                (true, false) => Vec::new(),
            };
            let turn = OurTurn { answers: &answers, instructions: &instructions, report, frame: &screen.frame };
            if let Err(error) = self.conversation.tell(&turn) {
                self.clear_history();
                return Err(error);
            }
            if self.conversation.is_full() {
                self.clear_history();
            }
        }
        if !self.has_history {
            let task = if instruction.trim().is_empty() { prompt::GO_ON.to_owned() } else { instruction.clone() };
            let instructions: Vec<_> = self.account.text().into_iter().chain([task]).collect();
            self.conversation.tell(&OurTurn {
                answers: &[],
                instructions: &instructions,
                report,
                frame: &screen.frame,
            })?;
            self.has_history = true;
        }
        if !self.task.is_told {
            self.account.add_event(&Event::TaskStarted { instruction });
        }
        (self.task.is_told, self.task.is_running) = (true, true);
        Ok(())
    }

    fn clear_history(&mut self) {
        self.conversation.clear();
        self.has_history = false;
    }
}
