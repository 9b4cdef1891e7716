//! What a decider can do, and what it did it to.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Scripted;

/// Keys are kept as the decider spelled them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Action {
    Screenshot,
    Click {
        at: Point,
        button: Button,
        count: u8,
        modifiers: Vec<String>,
    },
    Move {
        to: Point,
        modifiers: Vec<String>,
    },
    MouseDown {
        at: Point,
        button: Button,
    },
    MouseUp {
        at: Point,
        button: Button,
    },
    Drag {
        path: Vec<Point>,
        modifiers: Vec<String>,
    },
    /// In pixels; positive is right and down.
    Scroll {
        at: Point,
        dx: i32,
        dy: i32,
        modifiers: Vec<String>,
    },
    Type {
        text: String,
    },
    /// One chord.
    KeyPress {
        keys: Vec<String>,
    },
    KeyDown {
        keys: Vec<String>,
    },
    KeyUp {
        keys: Vec<String>,
    },
    Wait {
        ms: u32,
    },
    Goto {
        url: String,
    },
    Back,
    Forward,
    Reload,
    /// What an attached agent did by a command.
    Scripted(Box<Scripted>),
}

impl Action {
    /// A plain left click.
    pub fn click(at: Point) -> Self {
        Self::Click { at, button: Button::Left, count: 1, modifiers: Vec::new() }
    }

    /// Where the pointer first lands, for actions that use it.
    pub fn point(&self) -> Option<Point> {
        match self {
            Self::Click { at, .. }
            | Self::MouseDown { at, .. }
            | Self::MouseUp { at, .. }
            | Self::Scroll { at, .. } => Some(*at),
            Self::Move { to, .. } => Some(*to),
            Self::Drag { path, .. } => path.first().copied(),
            _ => None,
        }
    }

    pub fn uses_keyboard(&self) -> bool {
        matches!(self, Self::Type { .. } | Self::KeyPress { .. } | Self::KeyDown { .. } | Self::KeyUp { .. })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Button {
    Left,
    Middle,
    Right,
    Back,
    Forward,
}

/// In pixels of the frame.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Point {
    pub x: i32,
    pub y: i32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rect {
    pub x: i32,
    pub y: i32,
    pub width: u32,
    pub height: u32,
}

/// What was under the point or had the focus. The action's offset within it follows from `bounds`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub role: String,
    /// The accessible name.
    pub name: String,
    pub tag: String,
    /// Those of `id`, `name`, `type`, `href`, `placeholder` and the test ids that the element has, as `landmark` the
    /// header, footer, nav or aside that it is in, as `frame` the root URL of its frame if the tab has another origin, and
    /// as `beside` the other words on a button's line or in its small dialog.
    pub attributes: BTreeMap<String, String>,
    /// The row, card, form or dialog around it.
    pub container: Option<Container>,
    pub is_password: bool,
    pub bounds: Rect,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Container {
    pub role: String,
    pub name: String,
}
