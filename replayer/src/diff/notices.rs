//! Compares what the pages did in a step: errors, dialogs, downloads and tabs. Console messages are left out.

use reenact_recorder::describe::{self, escaped};
use reenact_store::{RunStep, event::Notice};

use super::{Difference, Eye, Lens, Note, Signal, Signals, StepDiff, Unpaired, pairing::without_blob_name};

const MAX_ANSWER_CHARS: usize = 200;

#[derive(Clone, Copy, PartialEq)]
enum Group {
    Diverged,
    Errors,
    Dialogs,
    Downloads,
    Tabs,
}

struct Item<'a> {
    /// Everything that counts, which the phrase for a notice cuts short.
    key: String,
    notice: &'a Notice,
}

pub(super) fn diverged(left: &RunStep, right: &RunStep) -> Option<Difference> {
    unpaired(Group::Diverged, left, right, &Lens::default()).map(Difference::Diverged)
}

pub(super) fn compare(
    left: &RunStep,
    right: &RunStep,
    signals: Signals,
    lens: &Lens,
) -> impl Iterator<Item = Difference> {
    let compare = |signal, group| signals.contains(signal).then(|| unpaired(group, left, right, lens)).flatten();
    [
        compare(Signal::Errors, Group::Errors).map(Difference::Errors),
        compare(Signal::Dialogs, Group::Dialogs).map(Difference::Dialogs),
        compare(Signal::Downloads, Group::Downloads).map(Difference::Downloads),
        compare(Signal::Url, Group::Tabs).map(Difference::Tabs),
    ]
    .into_iter()
    .flatten()
}

/// In a check only a new error is a change.
pub(super) fn excuse_mended_errors(step: &mut StepDiff) {
    let is_mended =
        |difference: &mut Difference| matches!(difference, Difference::Errors(errors) if errors.only_right.is_empty());
    step.notes.extend(step.differences.extract_if(.., is_mended).map(|_| Note::ErrorsGone));
}

fn unpaired(group: Group, left: &RunStep, right: &RunStep, lens: &Lens) -> Option<Unpaired<String>> {
    let [left, right] = [(Eye::Left, left), (Eye::Right, right)].map(|(eye, step)| {
        let items = step.notices().filter_map(|notice| classify(notice, eye, lens));
        items.filter(|(found, _)| *found == group).map(|(_, item)| item).enumerate().collect::<Vec<_>>()
    });
    // Dialogs block the page, so their order is the page's own. The other notices race one another.
    let key = |(position, item): &(usize, Item)| ((group == Group::Dialogs).then_some(*position), item.key.clone());
    let unpaired = Unpaired::of(left, right, key);
    (!unpaired.is_empty()).then(|| unpaired.map(|(_, item)| phrase(item.notice)))
}

fn classify<'a>(notice: &'a Notice, eye: Eye, lens: &Lens) -> Option<(Group, Item<'a>)> {
    let group = match notice {
        Notice::Diverged { .. } => Group::Diverged,
        Notice::UncaughtError { .. } => Group::Errors,
        Notice::DialogOpened { .. } | Notice::DialogAnswered { .. } | Notice::FileChooser { .. } => Group::Dialogs,
        Notice::Download { .. } => Group::Downloads,
        Notice::TabOpened | Notice::TabClosed => Group::Tabs,
        Notice::Console { .. }
        | Notice::Blocked { .. }
        | Notice::Unanswered { .. }
        | Notice::Cancelled { .. }
        | Notice::SocketSent { .. }
        | Notice::PasswordTyped { .. }
        | Notice::GpuUsed
        | Notice::TimeoutsLeft { .. }
        | Notice::Reconnected
        | Notice::Uncontrolled { .. }
        | Notice::Unsettled { .. } => return None,
    };
    let key = match notice {
        Notice::Download { name, content } => format!("{} {}", content.hash, lens.text(eye, &without_blob_name(name))),
        Notice::DialogOpened { kind, message } => format!("{kind:?} {}", lens.text(eye, message)),
        other => lens.text(eye, &format!("{other:?}")),
    };
    Some((group, Item { key, notice }))
}

fn phrase(notice: &Notice) -> String {
    let phrase = describe::notice(notice).unwrap_or_default();
    match notice {
        Notice::Download { content, .. } => format!("{phrase} with the hash {:?}", content.hash),
        Notice::DialogAnswered { text, .. } if !text.is_empty() => {
            format!("{phrase} with \"{}\"", escaped(text, MAX_ANSWER_CHARS))
        }
        _ => phrase,
    }
}
