//! Finds ignore rules for what varies by itself on an unchanged site.

mod patterns;

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use patterns::{generalise, on_another_day};
use reenact_recorder::Part;
use reenact_store::event::Rect;

use super::Checked;
use crate::{Difference, Ignore, IgnoreRule, RequestSummary, Result, StepDiff, Unpaired, diff::changed_regions};

/// New rules, from a check that kept its surveys and from the one before it. Dates, numbers and ids are learnt from
/// one check. Other words and pictures count as noise only if they also differ between the two.
pub fn learn(checked: &Checked, earlier: Option<&Checked>) -> Result<Vec<IgnoreRule>> {
    if checked.sides[0].1.desktop().is_some() {
        return crate::desktop::learn(checked, earlier);
    }
    let (mut lesson, days) = (Lesson(checked.ignore.clone()), days_of(checked));
    // What follows an error may be its effect.
    for step in checked.diff.steps.iter().take_while(|step| !step.differences.iter().any(is_fault)) {
        let index = step.index as usize;
        let before = earlier.and_then(|earlier| earlier.diff.steps.get(index));
        for difference in &step.differences {
            match difference {
                Difference::Url { left, right } => lesson.url(left, right)?,
                Difference::Requests(requests) => lesson.requests(requests, before)?,
                _ => {}
            }
        }
        let parts = checked.surveys.get(index).map_or(&[][..], |survey| &survey.parts);
        for (old, new) in step.differences.iter().flat_map(line_pairs) {
            lesson.line(old, new, parts)?;
        }
        // Today's date is the same as in a recording from today, and will not be tomorrow.
        for line in checked.surveys.get(index).into_iter().flat_map(|survey| survey.text.lines()) {
            for tomorrows in days.iter().filter_map(|&today| on_another_day(line, today)) {
                lesson.line(line, &tomorrows, parts)?;
            }
        }
        let Some((earlier, before)) =
            earlier.zip(before).filter(|(_, before)| !before.differences.iter().any(is_fault))
        else {
            continue;
        };
        let earlier_parts = earlier.surveys.get(index).map_or(&[][..], |survey| &survey.parts);
        let differing: Vec<_> = [step, before].into_iter().flat_map(added_lines).collect();
        lesson.varying_text(parts, earlier_parts, &differing)?;
        let frames =
            [checked, earlier].map(|pass| Some(&pass.sides[1].1.steps.get(index)?.observation.as_ref()?.frame));
        if let [Some(now), Some(then)] = frames
            && now != then
            && [step, before].iter().any(|step| !step.verdict.passes())
        {
            let regions = changed_regions(&checked.sides[1].0.pixels(now)?, &earlier.sides[1].0.pixels(then)?);
            lesson.varying_pictures(parts, earlier_parts, &regions)?;
        }
    }
    Ok(lesson.0.rules.split_off(checked.ignore.rules.len()))
}

/// The day of the check in the page's time zone, and in that of most servers.
fn days_of(checked: &Checked) -> Vec<Date> {
    let Some(setup) = &checked.sides[1].1.setup else { return Vec::new() };
    let zones = TimeZone::get(&setup.timezone).into_iter().chain([TimeZone::UTC]);
    zones
        .filter_map(|zone| Some(Timestamp::from_millisecond(setup.start_unix_ms).ok()?.to_zoned_datetime(zone).date()))
        .collect()
}

struct Lesson(Ignore);

impl Lesson {
    fn add(&mut self, rule: IgnoreRule) -> Result<()> {
        if !self.0.rules.contains(&rule) {
            self.0 = Ignore::new(&[self.0.rules.clone(), vec![rule]].concat(), "")?;
        }
        Ok(())
    }

    fn selector(&mut self, part: &Part) -> Result<()> {
        if part.is_ignored || ["body", "html"].contains(&part.selector.as_str()) {
            return Ok(());
        }
        self.add(IgnoreRule { selector: Some(part.selector.clone()), ..IgnoreRule::default() })
    }

    fn url(&mut self, old: &str, new: &str) -> Result<()> {
        let patterns = generalise(&self.0.url(old), &self.0.url(new)).unwrap_or_default();
        patterns.into_iter().try_for_each(|url| self.add(IgnoreRule { url: Some(url), ..IgnoreRule::default() }))
    }

    fn requests(&mut self, requests: &Unpaired<RequestSummary>, before: Option<&StepDiff>) -> Result<()> {
        let was_made = |request| {
            let made = |difference: &Difference| matches!(difference, Difference::Requests(then) if then.only_right.contains(request));
            before.is_none_or(|before| before.differences.iter().any(made))
        };
        for new in &requests.only_right {
            for old in requests.only_left.iter().filter(|old| (&old.method, &old.answer) == (&new.method, &new.answer))
            {
                self.url(&old.url, &new.url)?;
                // Such as one advert's picture for another's.
                let [old_folder, folder] =
                    [old, new].map(|request| request.url.rsplit_once('/').map_or("", |(folder, _)| folder));
                let is_sibling = old_folder == folder && folder.matches('/').count() > 2 && new.method == "GET";
                if is_sibling && !was_made(new) && self.0.url(&old.url) != self.0.url(&new.url) {
                    let name = folder.rsplit('/').next().unwrap_or_default();
                    self.add(IgnoreRule {
                        url: Some(format!("/{}/([^/]+)$", regex::escape(name))),
                        ..IgnoreRule::default()
                    })?;
                }
            }
        }
        Ok(())
    }

    fn line(&mut self, old: &str, new: &str, parts: &[Part]) -> Result<()> {
        let (old, new) = (self.0.text(old), self.0.text(new));
        if let Some(patterns) = generalise(&old, &new) {
            return patterns
                .into_iter()
                .try_for_each(|text| self.add(IgnoreRule { text: Some(text), ..IgnoreRule::default() }));
        }
        // With no words to name it by, a number or an id is named by its element.
        let is_nameless = generalise(&format!("any {old}"), &format!("any {new}")).is_some();
        match parts.iter().filter(|part| is_nameless && part.text == new).collect::<Vec<_>>()[..] {
            [part] => self.selector(part),
            _ => Ok(()),
        }
    }

    fn varying_text(&mut self, parts: &[Part], earlier: &[Part], differing: &[&str]) -> Result<()> {
        for part in parts.iter().filter(|part| !part.text.is_empty()) {
            let same_element = || earlier.iter().filter(|then| then.selector == part.selector);
            let is_steady = same_element().any(|then| self.0.text(&then.text) == self.0.text(&part.text));
            let is_reported = |part: &Part| {
                part.text.lines().any(|own| differing.iter().any(|line| line.split('\t').any(|cell| cell == own)))
            };
            if !is_steady && same_element().next().is_some() && same_element().chain([part]).any(is_reported) {
                self.selector(part)?;
            }
        }
        Ok(())
    }

    fn varying_pictures(&mut self, parts: &[Part], earlier: &[Part], regions: &[Rect]) -> Result<()> {
        for &region in regions {
            let pictures =
                parts.iter().filter(|part| part.text.is_empty() && earlier.contains(part) && holds(part.area, region));
            if let Some(smallest) = pictures.min_by_key(|part| u64::from(part.area.width) * u64::from(part.area.height))
            {
                self.selector(smallest)?;
            }
        }
        Ok(())
    }
}

fn is_fault(difference: &Difference) -> bool {
    match difference {
        Difference::Failed { .. } | Difference::Errors(_) => true,
        Difference::Requests(requests) => requests.only_right.iter().any(|request| request.answer.is_error()),
        _ => false,
    }
}

/// The lines that took the place of one other line each.
fn line_pairs(difference: &Difference) -> Vec<(&str, &str)> {
    match difference {
        Difference::Title { left, right } => vec![(left, right)],
        Difference::Text(lines) | Difference::Controls(lines) => {
            let hunks = lines.hunks.iter().filter(|hunk| hunk.removed.len() == hunk.added.len());
            hunks.flat_map(|hunk| hunk.removed.iter().zip(&hunk.added)).map(|(old, new)| (&**old, &**new)).collect()
        }
        Difference::Dialogs(dialogs) => {
            dialogs.only_left.iter().zip(&dialogs.only_right).map(|(old, new)| (&**old, &**new)).collect()
        }
        _ => Vec::new(),
    }
}

fn added_lines(step: &StepDiff) -> impl Iterator<Item = &str> {
    let hunks = step.differences.iter().flat_map(|difference| match difference {
        Difference::Text(lines) | Difference::Controls(lines) => &lines.hunks[..],
        _ => &[],
    });
    hunks.flat_map(|hunk| &hunk.added).map(String::as_str)
}

fn holds(outer: Rect, inner: Rect) -> bool {
    let end = |start: i32, length: u32| i64::from(start) + i64::from(length);
    outer.x <= inner.x
        && outer.y <= inner.y
        && end(inner.x, inner.width) <= end(outer.x, outer.width)
        && end(inner.y, inner.height) <= end(outer.y, outer.height)
}
