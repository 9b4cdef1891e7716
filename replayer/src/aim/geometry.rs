//! Moves an action's points to where its targets are now.

use reenact_store::event::{Action, Point, Rect};

pub(super) fn corner(bounds: Rect) -> (i32, i32) {
    (bounds.x, bounds.y)
}

/// In proportion, if the element has become too small for the offset.
pub(super) fn at_same_offset(point: Point, old: Rect, new: Rect) -> Point {
    let along = |at: i32, start: i32, length: u32, new_start: i32, new_length: u32| {
        let offset = i64::from(at) - i64::from(start);
        let fits = offset < i64::from(new_length);
        let offset = if fits { offset } else { offset * i64::from(new_length) / i64::from(length.max(1)) };
        new_start.saturating_add(offset as i32)
    };
    Point {
        x: along(point.x, old.x, old.width, new.x, new.width),
        y: along(point.y, old.y, old.height, new.y, new.height),
    }
}

/// Moves the last point to `end`, and each of the others by its share of the way.
pub(super) fn bend(path: &mut [Point], end: Point) {
    let Some(&last) = path.last() else { return };
    let segments = (path.len() as i64 - 1).max(1);
    for (index, point) in (0..).zip(path) {
        let share = |from: i32, to: i32| ((i64::from(to) - i64::from(from)) * index / segments) as i32;
        point.x = point.x.saturating_add(share(last.x, end.x));
        point.y = point.y.saturating_add(share(last.y, end.y));
    }
}

pub(super) fn shifted(action: &Action, dx: i32, dy: i32) -> Action {
    let mut action = action.clone();
    let points = match &mut action {
        Action::Click { at, .. }
        | Action::MouseDown { at, .. }
        | Action::MouseUp { at, .. }
        | Action::Move { to: at, .. } => std::slice::from_mut(at),
        Action::Drag { path, .. } => path.as_mut_slice(),
        _ => &mut [],
    };
    points.iter_mut().for_each(|point| *point = Point { x: point.x.saturating_add(dx), y: point.y.saturating_add(dy) });
    action
}
