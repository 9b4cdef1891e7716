//! Each action as Playwright's calls.

use reenact_recorder::keys::{Key, parse_chord};
use reenact_store::{
    RunStep,
    event::{Action, Button, Effect, Event, Input, Notice, Point, Target},
};

use super::{
    Script,
    source::{options, string},
};
use crate::{
    diff::phrase,
    typed::{TypedSecret, is_backspace, typed_text},
};

/// The mouse waits for nothing, so before it is used by position the page gets this long to come to rest.
const REST_MS: u32 = 500;
const DRAG_STEPS: u32 = 5;

impl<'a> Script<'a> {
    pub(super) fn act(&mut self, step: &'a RunStep, next: Option<&RunStep>) {
        // The variable holds the password as it was once its slips were mended.
        if self.state.filled_password.is_some() && is_backspace(step) {
            return;
        }
        let target = step.target.as_ref();
        let secrets = self.secrets.in_step(step);
        if secrets.is_empty() && !matches!(step.action, Action::Screenshot | Action::Wait { .. }) {
            self.state.filled_password = None;
        }
        match &step.action {
            Action::Type { .. } => self.type_text(step),
            Action::KeyPress { .. } if !secrets.is_empty() => self.type_text(step),
            Action::Screenshot => {}
            Action::Back | Action::Click { button: Button::Back, .. } => self.go_back(step),
            Action::Forward | Action::Click { button: Button::Forward, .. } => self.line("await page.goForward();"),
            Action::Reload => self.line("await page.reload();"),
            Action::Scripted(scripted) => self.bring_about(&scripted.effect, step),
            Action::Click { at, button, count, modifiers } => {
                self.holding(modifiers, |script| script.click(target, *at, (*button, *count), next));
            }
            Action::Move { to, modifiers } => self.holding(modifiers, |script| match script.locate(target) {
                Some(found) => script.line(format!("await {found}.hover();")),
                None => script.move_to(*to),
            }),
            Action::MouseDown { at, button } | Action::MouseUp { at, button } => {
                let way = if matches!(step.action, Action::MouseDown { .. }) { "down" } else { "up" };
                self.move_to(*at);
                self.line(format!("await page.mouse.{way}({});", options(&mouse_options(*button, 1))));
            }
            Action::Drag { path, modifiers } => self.holding(modifiers, |script| {
                let Some((from, rest)) = path.split_first() else { return };
                script.move_to(*from);
                script.line("await page.mouse.down();");
                for Point { x, y } in rest {
                    script.line(format!("await page.mouse.move({x}, {y}, {{ steps: {DRAG_STEPS} }});"));
                }
                script.line("await page.mouse.up();");
            }),
            Action::Scroll { at: Point { x, y }, dx, dy, modifiers } => self.holding(modifiers, |script| {
                script.line(format!("await page.mouse.move({x}, {y});"));
                script.line(format!("await page.mouse.wheel({dx}, {dy});"));
            }),
            Action::KeyPress { keys } => match key_names(keys).join("+").as_str() {
                // A page's input events never reach the browser's own shortcuts.
                "Alt+ArrowLeft" | "ControlOrMeta+[" => self.go_back(step),
                "Alt+ArrowRight" | "ControlOrMeta+]" => self.line("await page.goForward();"),
                "F5" | "ControlOrMeta+F5" | "ControlOrMeta+r" => self.line("await page.reload();"),
                chord => self.keyboard("press", chord),
            },
            Action::KeyDown { keys } => key_names(keys).iter().for_each(|key| self.keyboard("down", key)),
            Action::KeyUp { keys } => key_names(keys).iter().rev().for_each(|key| self.keyboard("up", key)),
            Action::Wait { ms } => self.line(format!("await page.waitForTimeout({ms});")),
            Action::Goto { url } => {
                let path = self.origin.as_ref().and_then(|origin| url.strip_prefix(origin));
                let path = path.filter(|path| path.starts_with('/') && !path.starts_with("//"));
                self.line(format!("await page.goto({});", string(path.unwrap_or(url))));
            }
        }
    }

    /// From a new tab's first page, that closes the tab.
    fn go_back(&mut self, step: &RunStep) {
        let closes = step.notices().any(|notice| matches!(notice, Notice::TabClosed));
        self.line(if closes { "await page.close();" } else { "await page.goBack();" });
    }

    fn bring_about(&mut self, effect: &Effect, step: &RunStep) {
        let found = self.locate(step.target.as_ref());
        let is_password = step.target.as_ref().is_some_and(|target| target.is_password);
        let call = match (effect, found) {
            (Effect::Focus { selects_text: false }, Some(found)) => format!("{found}.focus()"),
            (Effect::Focus { selects_text: true }, Some(found)) => format!("{found}.selectText()"),
            (Effect::Fill { value, .. }, Some(found)) if is_password && !value.is_empty() => {
                format!("{found}.fill({})", self.variable(value.clone()))
            }
            (Effect::Fill { value, .. }, Some(found)) => format!("{found}.fill({})", string(value)),
            (Effect::Choose { labels }, Some(found)) => {
                let labels: Vec<_> =
                    labels.iter().map(|label| options(&[format!("label: {}", string(label))])).collect();
                format!("{found}.selectOption([{}])", labels.join(", "))
            }
            (Effect::SetFiles { .. }, Some(found)) if let Some(files) = self.files_of(step) => {
                format!("{found}.setInputFiles([{files}])")
            }
            (Effect::Click, Some(found)) => format!("{found}.dispatchEvent('click')"),
            (Effect::ScrollTo { x, y }, _) => format!("page.evaluate(() => scrollTo({x}, {y}))"),
            (Effect::OpenTab, _) => "page.context().newPage()".into(),
            (Effect::CloseTab, _) => "page.close()".into(),
            (Effect::ShowTab { number }, _) => {
                return self.line(format!("page = page.context().pages()[{}];", self.place_of_tab(*number, step)));
            }
            (Effect::Resize(size), _) => {
                format!("page.setViewportSize({{ width: {}, height: {} }})", size.width, size.height)
            }
            // Code from a log is not written into a test, and a test that left it out could pass for no reason.
            _ => {
                let gap = format!("Write step {} by hand: {}", step.index, phrase(step));
                return self.line(format!("throw new Error({});", string(&gap)));
            }
        };
        self.line(format!("await {call};"));
    }

    /// Those that the step's command gave by name. A script that made them up holds them itself.
    fn files_of(&self, step: &RunStep) -> Option<String> {
        let files = step
            .inputs()
            .filter_map(|input| if let Input::Command(command) = input { Some(&command.files) } else { None });
        let uploads = files.flatten().map(|file| super::upload(self.log, file).ok()).collect::<Option<Vec<_>>>()?;
        (!uploads.is_empty()).then(|| uploads.join(", "))
    }

    /// Among those still open at `step`, supposing that tabs which closed by themselves were the newest.
    fn place_of_tab(&self, number: u32, step: &RunStep) -> usize {
        let (mut open, mut opened, mut closing) = (vec![1], 1, None);
        for entry in self.run.steps.iter().take(step.index as usize).flat_map(RunStep::entries) {
            match &entry.event {
                Event::Input(Input::Command(command)) if command.method == "Target.closeTarget" => {
                    closing = command.tab
                }
                Event::Notice(Notice::TabOpened) => {
                    opened += 1;
                    open.push(opened);
                }
                Event::Notice(Notice::TabClosed) => {
                    let closed = closing.take().or(open.last().copied());
                    open.retain(|&tab| Some(tab) != closed);
                }
                _ => {}
            }
        }
        open.iter().position(|&tab| tab == number).unwrap_or(0)
    }

    fn locate(&self, target: Option<&Target>) -> Option<String> {
        let calls = self.state.screen.locate(target?)?;
        Some(match self.state.has_frames {
            true => format!("(await inAnyFrame(page, (frame) => frame.{calls}))"),
            false => format!("page.{calls}"),
        })
    }

    fn click(&mut self, target: Option<&Target>, at: Point, (button, count): (Button, u8), next: Option<&RunStep>) {
        let has_tag = |target: Option<&Target>, tag: &str| target.is_some_and(|target| target.tag == tag);
        let (found, mut given) = (self.locate(target), mouse_options(button, count));
        match (target, found, self.state.open_select.take()) {
            (Some(option), _, Some(select)) if option.tag == "option" => {
                self.line(format!("await {select}.selectOption({{ label: {} }});", string(&option.name)));
            }
            (_, Some(select), _)
                if has_tag(target, "select") && has_tag(next.and_then(|next| next.target.as_ref()), "option") =>
            {
                self.state.open_select = Some(select);
            }
            (Some(target), Some(found), _) => {
                // Where it matters which part of the target is hit.
                if matches!(target.role.as_str(), "slider" | "canvas" | "img") || !found.contains("getBy") {
                    let (x, y) = (at.x.saturating_sub(target.bounds.x), at.y.saturating_sub(target.bounds.y));
                    given.push(format!("position: {{ x: {x}, y: {y} }}"));
                }
                self.line(format!("await {found}.click({});", options(&given)));
            }
            _ => {
                let given = if given.is_empty() { String::new() } else { format!(", {}", options(&given)) };
                self.line(format!("await page.waitForTimeout({REST_MS});"));
                self.line(format!("await page.mouse.click({}, {}{given});", at.x, at.y));
            }
        }
    }

    fn type_text(&mut self, step: &'a RunStep) {
        let text = typed_text(&step.action).unwrap_or_default();
        let target = step.target.as_ref();
        // Only the first characters go to the target for certain.
        let mut field = self.locate(target.filter(|target| matches!(target.tag.as_str(), "input" | "textarea")));
        let mut done = 0;
        for secret in self.secrets.in_step(step) {
            self.type_plain(&text[done..secret.bytes.start], &mut field);
            done = secret.bytes.end;
            let password_field = target.filter(|target| target.is_password && secret.bytes.start == 0);
            let filled =
                std::mem::replace(&mut self.state.filled_password, password_field.filter(|_| done == text.len()));
            if filled.zip(password_field).is_none_or(|(filled, field)| filled.attributes != field.attributes) {
                let value = self.source_of(secret);
                self.type_value(&value, &mut field);
            }
        }
        self.type_plain(&text[done..], &mut field);
    }

    fn type_plain(&mut self, text: &str, field: &mut Option<String>) {
        for (index, piece) in text.split('\t').enumerate() {
            if index > 0 {
                *field = None;
                self.keyboard("press", "Tab");
            }
            if !piece.is_empty() {
                self.type_value(&string(&piece.replace("\r\n", "\n")), field);
            }
        }
    }

    fn type_value(&mut self, value: &str, field: &mut Option<String>) {
        self.line(match field.take() {
            Some(field) => format!("await {field}.pressSequentially({value});"),
            None => format!("await page.keyboard.type({value});"),
        });
    }

    pub(super) fn source_of(&mut self, secret: TypedSecret) -> String {
        match secret.name {
            Some(name) => format!("secret({})", string(&name)),
            None => self.variable(secret.stand_in),
        }
    }

    fn variable(&mut self, stand_in: String) -> String {
        let known = &mut self.state.typed_secrets;
        let position = known.iter().position(|known| *known == stand_in).unwrap_or_else(|| {
            known.push(stand_in);
            known.len() - 1
        });
        if position == 0 { "secret('PASSWORD')".into() } else { format!("secret('PASSWORD_{}')", position + 1) }
    }

    fn holding(&mut self, modifiers: &[String], write: impl FnOnce(&mut Self)) {
        let keys = key_names(modifiers);
        keys.iter().for_each(|key| self.keyboard("down", key));
        write(self);
        keys.iter().rev().for_each(|key| self.keyboard("up", key));
    }

    fn keyboard(&mut self, method: &str, key: &str) {
        self.line(format!("await page.keyboard.{method}({});", string(key)));
    }

    fn move_to(&mut self, Point { x, y }: Point) {
        self.line(format!("await page.waitForTimeout({REST_MS});"));
        self.line(format!("await page.mouse.move({x}, {y});"));
    }
}

fn mouse_options(button: Button, count: u8) -> Vec<String> {
    let button = match button {
        Button::Right => Some("button: 'right'".to_owned()),
        Button::Middle => Some("button: 'middle'".to_owned()),
        _ => None,
    };
    button.into_iter().chain((count > 1).then(|| format!("clickCount: {count}"))).collect()
}

fn key_names(keys: &[String]) -> Vec<String> {
    let name = |key: Key| match key.key.as_str() {
        "Control" | "Meta" => "ControlOrMeta".to_owned(),
        " " => "Space".to_owned(),
        _ => key.key,
    };
    parse_chord(keys).unwrap_or_default().into_iter().map(name).collect()
}
