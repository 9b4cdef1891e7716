use std::time::Instant;

use chromiumoxide::cdp::browser_protocol::input::{
    DispatchMouseEventParams as MouseEvent, DispatchMouseEventType as Kind, MouseButton,
};
use reenact_store::event::{Action, Button, Point};

use super::Refusal;
use crate::{
    Result,
    browser::{
        Browser,
        messages::{Purpose, RESPONSE_BOUND},
        screen::FrameClock,
    },
};

/// Drag libraries want several moves before they believe in a drag, and one on arrival before they accept a drop.
const MOVES_A_SEGMENT: i32 = 5;

fn protocol_button(button: Button) -> (MouseButton, i64) {
    match button {
        Button::Left => (MouseButton::Left, 1),
        Button::Right => (MouseButton::Right, 2),
        Button::Middle => (MouseButton::Middle, 4),
        Button::Back => (MouseButton::Back, 8),
        Button::Forward => (MouseButton::Forward, 16),
    }
}

impl Browser {
    pub(super) async fn use_pointer(&mut self, action: &Action) -> Result<Refusal> {
        if matches!(action, Action::Drag { path, .. } if path.len() < 2) {
            return Ok(Some("a drag needs at least two points".into()));
        }
        if let Some(point) = action.point() {
            self.move_pointer(point).await?;
        }
        match *action {
            Action::Click { button, count, .. } => {
                for click in 1..=count {
                    // Pages that time double clicks themselves take no interval at all for one click.
                    if click > 1 && self.dialog.is_none() {
                        self.pass_frame().await?;
                    }
                    self.set_button(button, true, click).await?;
                    self.set_button(button, false, click).await?;
                }
            }
            Action::MouseDown { button, .. } => self.set_button(button, true, 1).await?,
            Action::MouseUp { button, .. } => self.set_button(button, false, 1).await?,
            Action::Drag { ref path, .. } => self.drag(path).await?,
            Action::Scroll { dx, dy, .. } => self.turn_wheel(dx, dy).await?,
            _ => {}
        }
        Ok(None)
    }

    fn mouse_event(&self, kind: Kind) -> MouseEvent {
        let Point { x, y } = self.devices.pointer.unwrap_or_default();
        let held = || self.devices.held_buttons.iter().map(|&button| protocol_button(button));
        MouseEvent {
            modifiers: Some(self.modifiers()),
            button: held().next().map(|(button, _)| button),
            buttons: Some(held().map(|(_, bit)| bit).sum()),
            ..MouseEvent::new(kind, x, y)
        }
    }

    async fn move_pointer(&mut self, to: Point) -> Result<()> {
        if self.dialog.is_some() {
            return Ok(());
        }
        self.devices.pointer = Some(to);
        self.dispatch_in_frame(&self.mouse_event(Kind::MouseMoved), false).await
    }

    /// The browser hands moves and wheel turns to the page only as it draws a frame.
    async fn dispatch_in_frame(&mut self, event: &MouseEvent, to_compositor: bool) -> Result<()> {
        let call = self.send(&self.active_session()?, event, Purpose::Awaited);
        let began = Instant::now();
        while self.frame_clock == FrameClock::Ours
            && self.calls.is_open(call)
            && self.is_drawable()
            && began.elapsed() < RESPONSE_BOUND
        {
            self.draw(to_compositor).await?;
        }
        self.result_of(call).await?;
        self.settle_documents().await
    }

    pub(super) async fn set_button(&mut self, button: Button, is_down: bool, click: u8) -> Result<()> {
        if self.dialog.is_some() {
            return Ok(());
        }
        self.devices.held_buttons.retain(|&held| held != button);
        self.devices.held_buttons.extend(is_down.then_some(button));
        let event = self.mouse_event(if is_down { Kind::MousePressed } else { Kind::MouseReleased });
        self.dispatch(&MouseEvent { button: Some(protocol_button(button).0), click_count: Some(click.into()), ..event })
            .await
    }

    async fn drag(&mut self, path: &[Point]) -> Result<()> {
        self.set_button(Button::Left, true, 1).await?;
        for (from, to) in path.iter().zip(&path[1..]) {
            for part in 1..=MOVES_A_SEGMENT {
                let between = |from: i32, to: i32| from + (to - from) * part / MOVES_A_SEGMENT;
                self.move_pointer(Point { x: between(from.x, to.x), y: between(from.y, to.y) }).await?;
                self.pass_frame().await?;
            }
        }
        self.move_pointer(path[path.len() - 1]).await?;
        self.set_button(Button::Left, false, 1).await
    }

    /// The compositor scrolls, and tells the page of it in a later frame.
    async fn turn_wheel(&mut self, dx: i32, dy: i32) -> Result<()> {
        if self.dialog.is_some() {
            return Ok(());
        }
        let event =
            MouseEvent { delta_x: Some(dx.into()), delta_y: Some(dy.into()), ..self.mouse_event(Kind::MouseWheel) };
        self.dispatch_in_frame(&event, true).await?;
        for _ in 0..2 {
            self.draw(true).await?;
            self.settle_documents().await?;
        }
        Ok(())
    }
}
