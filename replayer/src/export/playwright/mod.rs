//! The run as a test for Playwright Test, against the live site.

mod actions;
mod dialogs;
mod locator;
mod source;

use std::{collections::HashSet, io::Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use locator::Screen;
use reenact_recorder::describe::escaped;
use reenact_store::{
    Log, Run, RunStep,
    event::{ChosenFile, Event, Input, Notice, Observation, Target},
};
use source::{options, pattern, string};
use url::Url;

use super::unwritable;
use crate::{Error, Result, events, live::opening_url, typed::TypedSecrets};

/// Functions between blank lines, of which a test gets those that it calls.
const HELPERS: &str = include_str!("helpers.txt");
const MAX_COMMENT_CHARS: usize = 200;
const ASSERTED_CHARS: std::ops::RangeInclusive<usize> = 3..=100;
/// A larger upload is read from beside the test.
const MAX_EMBEDDED_BYTES: u64 = 64 << 10;
const TIMEOUT_MS_PER_STEP: usize = 5000;

pub fn write(log: &Log, run: &Run, mut out: impl Write) -> Result<()> {
    super::require_browser(run, "page for Playwright to drive")?;
    let steps = events::finished_steps(run);
    let Some(url) = opening_url(run).filter(|_| !steps.is_empty()) else {
        return Err(Error::Usage("the run opened no page, so there is nothing to test".into()));
    };
    let origin = url.origin().is_tuple().then(|| url.origin().ascii_serialization());
    let mut script = Script { log, run, origin, secrets: TypedSecrets::of(run), state: State::default() };
    for position in 0..steps.len() {
        script.step(&steps[position..])?;
    }
    let body: String = script.state.lines.iter().map(|line| format!("  {line}").trim_end().to_owned() + "\n").collect();
    let mut source = format!(
        "// Exported from the reenact run {}.\nimport {{ test, expect }} from '@playwright/test';\n\n\
         test.use({{\n{}}});\n\ntest({}, async ({{ page }}) => {{\n  test.setTimeout({});\n{body}}});\n",
        escaped(&run.start.id, MAX_COMMENT_CHARS),
        script.fixtures().iter().map(|line| format!("  {line},\n")).collect::<String>(),
        string(&run.start.name),
        (steps.len() + 6) * TIMEOUT_MS_PER_STEP,
    );
    let is_called = |helper: &&str| {
        let name = helper.split_once("function ").and_then(|(_, rest)| rest.split_inclusive('(').next());
        name.is_some_and(|name| source.contains(name))
    };
    let helpers: String = HELPERS.split("\n\n").filter(is_called).map(|text| format!("\n{}\n", text.trim())).collect();
    source += &helpers;
    out.write_all(source.as_bytes()).map_err(unwritable)
}

struct Script<'a> {
    log: &'a Log,
    run: &'a Run,
    origin: Option<String>,
    secrets: TypedSecrets<'a>,
    state: State<'a>,
}

#[derive(Default)]
struct State<'a> {
    lines: Vec<String>,
    /// What the previous step left.
    screen: Screen,
    address: String,
    /// Every phrase so far. One that is new to the run says most about what a step did.
    seen: HashSet<String>,
    has_frames: bool,
    has_dialog: bool,
    /// The locator of the `<select>` that was last clicked.
    open_select: Option<String>,
    /// The field that has been given a whole password, so that further keys of it are left out.
    filled_password: Option<&'a Target>,
    /// The stand-ins that have a variable, in order.
    typed_secrets: Vec<String>,
}

impl<'a> Script<'a> {
    fn fixtures(&self) -> Vec<String> {
        let mut lines: Vec<_> =
            self.origin.iter().map(|origin| format!("baseURL: process.env.BASE_URL ?? {}", string(origin))).collect();
        if let Some(setup) = &self.run.setup {
            lines.push(format!("viewport: {{ width: {}, height: {} }}", setup.viewport.width, setup.viewport.height));
            lines.push(format!("locale: {}", string(&setup.locale)));
            lines.push(format!("timezoneId: {}", string(&setup.timezone)));
            lines.extend(setup.storage_state.as_ref().map(|_| "storageState: secret('STORAGE_STATE')".into()));
        }
        if self.run.start.settings.contains_key("http_credentials") {
            lines.push("httpCredentials: { username: secret('HTTP_USER'), password: secret('HTTP_PASSWORD') }".into());
        }
        lines
    }

    fn line(&mut self, line: impl Into<String>) {
        self.state.lines.push(line.into());
    }

    /// `steps` begins with the one to write.
    fn step(&mut self, steps: &'a [RunStep]) -> Result<()> {
        let step = &steps[0];
        for entry in &step.before {
            // Typed commands are each a task, and would only repeat the line below them.
            if let Event::TaskStarted { instruction } = &entry.event
                && step.entries().any(|entry| matches!(entry.event, Event::ModelRequest(_)))
            {
                self.line("");
                self.line(format!("// {}", escaped(instruction, MAX_COMMENT_CHARS)));
            }
        }
        if step.failure.is_none() && !self.state.has_dialog {
            let afterwards = self.prepare(steps)?;
            self.act(step, steps.get(1));
            self.state.lines.extend(afterwards);
        }
        for notice in step.notices() {
            match notice {
                Notice::DialogOpened { .. } => self.state.has_dialog = true,
                Notice::DialogAnswered { .. } => self.state.has_dialog = false,
                _ => {}
            }
        }
        self.state.has_frames |= step.inputs().any(is_child_frame);
        step.observation.as_ref().filter(|_| !self.state.has_dialog).map_or(Ok(()), |seen| self.assert(seen))
    }

    /// Writes what must listen before the action, and returns what must follow it.
    fn prepare(&mut self, steps: &[RunStep]) -> Result<Vec<String>> {
        let (step, mut afterwards) = (&steps[0], Vec::new());
        self.answer_dialogs(steps);
        let mut wait_for = |source: &str, event: &str, then: &dyn Fn(&str) -> String| {
            let promise = format!("{event}{}", step.index);
            self.state.lines.push(format!("const {promise} = {source}.waitForEvent('{event}');"));
            afterwards.push(then(&promise));
        };
        let has = |wanted: fn(&Notice) -> bool| step.notices().any(wanted);
        if let Some(Input::Files { files }) = step.inputs().find(|input| matches!(input, Input::Files { .. })) {
            let files = files.iter().map(|file| upload(self.log, file)).collect::<Result<Vec<_>>>()?.join(", ");
            wait_for("page", "filechooser", &|chooser| format!("await (await {chooser}).setFiles([{files}]);"));
        }
        if has(|notice| matches!(notice, Notice::Download { .. })) {
            wait_for("page", "download", &|download| format!("expect(await (await {download}).failure()).toBeNull();"));
        } else if has(|notice| matches!(notice, Notice::TabOpened)) {
            wait_for("page.context()", "page", &|opened| format!("page = await {opened};"));
        } else if has(|notice| matches!(notice, Notice::TabClosed)) {
            wait_for("page", "close", &|closed| format!("page = (await {closed}).context().pages().at(-1);"));
        }
        Ok(afterwards)
    }

    /// Asserts the address if it changed, and one line of the text that appeared.
    fn assert(&mut self, seen: &Observation) -> Result<()> {
        let address = address_pattern(&seen.url);
        if std::mem::replace(&mut self.state.address, address.clone()) != address && !address.is_empty() {
            self.line(format!("await expect(page).toHaveURL(/\\/\\/[^/]+{address}(\\?|#|$)/);"));
        }
        let screen = Screen { text: self.log.text(&seen.text)?, controls: self.log.text(&seen.controls)? };
        let before: HashSet<_> = phrases(&self.state.screen.text).collect();
        let appeared = phrases(&screen.text).filter(|text| !before.contains(text) && !self.secrets.are_in(text));
        let telling = appeared.filter(|text| ASSERTED_CHARS.contains(&text.chars().count()) && !may_vary(text));
        if let Some(text) = telling.max_by_key(|text| (!self.state.seen.contains(*text), text.len())) {
            self.line(format!("await expectText(page, {});", string(text)));
        }
        self.state.seen.extend(phrases(&screen.text).map(str::to_owned));
        self.state.screen = screen;
        Ok(())
    }
}

fn phrases(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '\t']).map(str::trim)
}

/// Dates, times and ids differ on the next visit.
fn may_vary(text: &str) -> bool {
    let digits = text.matches(char::is_numeric).count();
    digits > 4 || (digits > 0 && [":", "/", "ago", "20"].iter().any(|sign| text.contains(sign)))
}

/// The path, with any segment in place of one that has a digit.
fn address_pattern(url: &str) -> String {
    let Some(url) = Url::parse(url).ok().filter(|url| url.origin().is_tuple()) else { return String::new() };
    let segment = |text: &str| if text.contains(char::is_numeric) { "[^/]+".to_owned() } else { pattern(text) };
    url.path().split('/').map(segment).collect::<Vec<_>>().join(r"\/")
}

fn is_child_frame(input: &Input) -> bool {
    matches!(input, Input::RealmStarted { realm } if realm.contains('.') || realm.contains("/frame"))
}

fn upload(log: &Log, file: &ChosenFile) -> Result<String> {
    let name = string(file.name.rsplit(['/', '\\']).next().unwrap_or_default());
    let content = match file.content.len {
        ..=MAX_EMBEDDED_BYTES => {
            format!("Buffer.from('{}', 'base64')", BASE64_STANDARD.encode(log.blob(&file.content)?))
        }
        _ => format!("(await import('node:fs')).readFileSync(secret('UPLOADS') + '/' + {name})"),
    };
    Ok(options(&[format!("name: {name}"), "mimeType: ''".into(), format!("buffer: {content}")]))
}
