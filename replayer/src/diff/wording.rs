//! Findings as lines that are safe to print: text from a page cannot break the line or steer a terminal.

use std::fmt;

use reenact_recorder::describe::escaped;

use super::{Answer, Cause, Difference, LineDiff, Note, Region, RequestSummary, Unpaired};

const MAX_CHARS: usize = 200;
/// How much of a long line is shown before the first character that differs.
const LEAD_IN_CHARS: usize = 60;

fn shown(text: &str) -> String {
    escaped(text, MAX_CHARS)
}

/// One line. [`Difference::details`] has the rest.
impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed { cause } => write!(f, "could not run: {}", escaped(cause, usize::MAX)),
            Self::NoLongerFails { cause } => write!(f, "the action ran, though it failed before: {}", shown(cause)),
            Self::MissingStep => f.write_str("only the first run has this step"),
            Self::ExtraStep => f.write_str("only the second run has this step"),
            Self::Action { .. } => f.write_str("the action differs"),
            Self::Departure { what, .. } => f.write_str(&escaped(what, usize::MAX)),
            Self::Diverged(_) => f.write_str("the page did not follow the recording"),
            Self::Url { .. } => f.write_str("the URL differs"),
            Self::Requests(_) => f.write_str("the requests differ"),
            Self::RequestBody { method, url, .. } => write!(f, "the body of {} {} differs", shown(method), shown(url)),
            Self::SocketMessages { url, .. } => write!(f, "the messages sent to {} differ", shown(url)),
            Self::Errors(_) => f.write_str("the uncaught errors differ"),
            Self::Dialogs(_) => f.write_str("the dialogs differ"),
            Self::Downloads(_) => f.write_str("the downloads differ"),
            Self::Tabs(_) => f.write_str("the tabs differ"),
            Self::Title { .. } => f.write_str("the title differs"),
            Self::Text(_) => f.write_str("the text differs"),
            Self::Controls(_) => f.write_str("the controls differ"),
            Self::FrameSize { left, right } => {
                write!(f, "the frame is {}x{} instead of {}x{}", right.0, right.1, left.0, left.1)
            }
            Self::Pixels { regions } => write!(f, "{} changed", extent(regions)),
        }
    }
}

impl Difference {
    /// The particulars. A line that starts with `-` is from the left run, and one with `+` from the right.
    pub fn details(&self) -> Vec<String> {
        match self {
            Self::Action { left, right } | Self::Url { left, right } | Self::Title { left, right } => {
                sides(&[left], &[right])
            }
            Self::Diverged(items)
            | Self::Errors(items)
            | Self::Dialogs(items)
            | Self::Downloads(items)
            | Self::Tabs(items) => items.lines(),
            Self::Departure { lines, .. } => lines.iter().map(|line| shown(line)).collect(),
            Self::Requests(requests) => requests.lines(),
            Self::RequestBody { lines, .. }
            | Self::SocketMessages { lines, .. }
            | Self::Text(lines)
            | Self::Controls(lines) => lines.lines(),
            Self::Pixels { regions } => regions.iter().map(Region::to_string).collect(),
            Self::Failed { .. }
            | Self::NoLongerFails { .. }
            | Self::MissingStep
            | Self::ExtraStep
            | Self::FrameSize { .. } => Vec::new(),
        }
    }
}

impl<T: fmt::Display> Unpaired<T> {
    fn lines(&self) -> Vec<String> {
        let left = self.only_left.iter().map(|item| format!("- {item}"));
        left.chain(self.only_right.iter().map(|item| format!("+ {item}"))).collect()
    }
}

impl LineDiff {
    fn lines(&self) -> Vec<String> {
        let hunks = self.hunks.iter().flat_map(|hunk| sides(&hunk.removed, &hunk.added));
        hunks.chain(self.truncated.then(|| "and more".to_owned())).collect()
    }
}

/// Long lines are shown from shortly before the place where they part from their counterparts.
fn sides(left: &[impl AsRef<str>], right: &[impl AsRef<str>]) -> Vec<String> {
    fn side(sign: char, lines: &[impl AsRef<str>], others: &[impl AsRef<str>]) -> Vec<String> {
        let show = |(index, line): (usize, &str)| {
            let other = others.get(index).map_or("", AsRef::as_ref);
            match line.chars().zip(other.chars()).take_while(|(a, b)| a == b).count() {
                shared if shared + LEAD_IN_CHARS <= MAX_CHARS => format!("{sign} {}", shown(line)),
                shared => format!("{sign} …{}", shown(&line.chars().skip(shared - LEAD_IN_CHARS).collect::<String>())),
            }
        };
        lines.iter().map(AsRef::as_ref).enumerate().map(show).collect()
    }
    [side('-', left, right), side('+', right, left)].concat()
}

fn extent(regions: &[Region]) -> String {
    let count = |n: usize, noun: &str| format!("{n} {noun}{}", if n == 1 { "" } else { "s" });
    let pixels = regions.iter().map(|region| region.pixels as usize).sum();
    format!("{} in {}", count(pixels, "pixel"), count(regions.len(), "region"))
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{} at ({}, {})", self.bounds.width, self.bounds.height, self.bounds.x, self.bounds.y)
    }
}

impl fmt::Display for RequestSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ", shown(&self.method), shown(&self.url))?;
        match &self.answer {
            Answer::Status(status) => write!(f, "({status})"),
            Answer::Failure(reason) => write!(f, "(failed: {})", shown(reason)),
            Answer::Pending => f.write_str("(not answered)"),
            Answer::Missing => f.write_str("(not in the recording)"),
        }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SignalsLeftOut { signals } => write!(f, "not compared: {signals}"),
            Self::OtherRenderer { cause } => write!(f, "pixels were not compared, because {}", shown(cause)),
            Self::PausedAt { step } => write!(f, "the replay was paused at step {step}, and later steps did not run"),
            Self::AntiAliasing { regions } => write!(f, "{} excused as anti-aliasing", extent(regions)),
            Self::Healed { from: Some(from), to: Some(to) } => {
                write!(f, "healed: acted at ({}, {}) instead of ({}, {})", to.x, to.y, from.x, from.y)
            }
            Self::Healed { .. } => f.write_str("healed: the field was given the focus first"),
            Self::Ignored { rule } => write!(f, "ignored by the rule {}", shown(rule)),
            Self::PixelsIgnored { areas } => write!(f, "areas whose pixels were ignored: {}", areas.len()),
            Self::RequestsExcused { count } => {
                write!(f, "requests excused as ignored, renamed or a matter of timing: {count}")
            }
            Self::ErrorsGone => f.write_str("an uncaught error of the recording is gone"),
            Self::Redrawn { cause } => {
                write!(f, "pixels were compared with a replay on this machine, because {}", shown(cause))
            }
            Self::LooseModelCall { how } => f.write_str(&escaped(how, usize::MAX)),
            Self::SelectorsNotApplied => {
                f.write_str("selector rules need an offline replay of the recording, and there is none that passes")
            }
            Self::ScoredMatch { method, url, recorded_url } => {
                write!(f, "{} {} got the answer recorded for ", shown(method), shown(url))?;
                f.write_str(&if url == recorded_url { "a similar body".to_owned() } else { shown(recorded_url) })
            }
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Uncontrolled { feature } => {
                write!(f, "the page used {}, which a replay cannot control", shown(feature))
            }
            Self::NoNetwork => f.write_str("the recorded desktop had a network, which takes check --desktop-network"),
            Self::Scrubbed { carrier } => write!(f, "the secret in {} was replaced by a stand-in", shown(carrier)),
        }
    }
}
