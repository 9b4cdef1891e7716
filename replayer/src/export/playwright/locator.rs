//! A locator that singles out an action's target, judging by the text and controls of the page that it was on.

use reenact_store::event::{Container, Target};

use super::source::{pattern, string};

/// Those that Playwright finds by role and that a page's list of controls counts.
const CONTROL_ROLES: &str = "button link checkbox radio switch tab menuitem menuitemcheckbox menuitemradio option \
    treeitem textbox searchbox combobox listbox slider spinbutton";
const IDENTIFYING_ATTRIBUTES: [&str; 6] = ["data-testid", "data-test-id", "data-test", "data-cy", "data-qa", "id"];

#[derive(Default)]
pub struct Screen {
    pub text: String,
    pub controls: String,
}

impl Screen {
    /// The calls that follow `page.`, or `None` if only its place tells the target from others.
    pub fn locate(&self, target: &Target) -> Option<String> {
        if !has_role(target) {
            return self.by_text(target).or_else(|| by_attribute(target));
        }
        let names = self.names_of(&target.role);
        let count = |matches: &dyn Fn(&str) -> bool| names.iter().filter(|name| matches(name)).count();
        let (role, name, lower_case) = (string(&target.role), string(&target.name), target.name.to_lowercase());
        // A name matches as a part unless it is exact, which an icon in the name would defeat.
        let (by_role, rivals) = match count(&|other| other.to_lowercase().contains(&lower_case)) {
            _ if target.name.is_empty() => (format!("getByRole({role})"), names.len()),
            0 | 1 => (format!("getByRole({role}, {{ name: {name} }})"), 1),
            _ => (format!("getByRole({role}, {{ name: {name}, exact: true }})"), count(&|other| other == target.name)),
        };
        if rivals <= 1 {
            return Some(by_role);
        }
        let around = target.container.as_ref().filter(|_| !target.name.is_empty() || is_item(target));
        by_attribute(target).or_else(|| Some(format!("{}.{by_role}", self.container(around?)?)))
    }

    fn names_of(&self, role: &str) -> Vec<String> {
        let name = |line: &str| {
            let json = line.strip_prefix(role)?.strip_prefix(' ')?;
            serde_json::Deserializer::from_str(json).into_iter().next()?.ok()
        };
        self.controls.lines().filter_map(name).collect()
    }

    fn by_text(&self, target: &Target) -> Option<String> {
        let is_a_line = self.text.split(['\n', '\t']).any(|line| line.trim() == target.name);
        (!target.name.is_empty() && is_a_line && self.occurrences(&target.name) == 1)
            .then(|| format!("getByText({}, {{ exact: true }})", string(&target.name)))
    }

    fn container(&self, Container { role, name }: &Container) -> Option<String> {
        let kind = match role.as_str() {
            // Without a label, these two have no role.
            "form" => "locator('form')".to_owned(),
            "region" => "locator('section')".to_owned(),
            role => format!("getByRole({})", string(role)),
        };
        // Markup may have no white space where the page shows some.
        let words: Vec<_> = name.split_whitespace().map(pattern).collect();
        (!words.is_empty() && self.occurrences(name) == 1)
            .then(|| format!("{kind}.filter({{ hasText: /{}/ }}).last()", words.join(r"\s*")))
    }

    fn occurrences(&self, words: &str) -> usize {
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        squeezed(&self.text).matches(&squeezed(words)).count()
    }
}

fn is_item(target: &Target) -> bool {
    target.container.as_ref().is_some_and(|around| matches!(around.role.as_str(), "row" | "listitem"))
}

fn has_role(target: &Target) -> bool {
    let is_field = matches!(target.tag.as_str(), "input" | "textarea");
    let has_none_there = target.tag == "summary" || (target.role == "textbox" && !is_field);
    CONTROL_ROLES.split(' ').any(|role| role == target.role) && !has_none_there
}

fn by_attribute(target: &Target) -> Option<String> {
    // An id with a number in it is often made anew on each visit.
    let is_stable = |name: &str, value: &str| !value.is_empty() && (name != "id" || !value.contains(char::is_numeric));
    let (name, value) = IDENTIFYING_ATTRIBUTES
        .into_iter()
        .find_map(|name| Some((name, target.attributes.get(name).filter(|value| is_stable(name, value))?)))?;
    // Rows of a list often share their test ids.
    (name == "id" || !is_item(target)).then(|| match name {
        "data-testid" => format!("getByTestId({})", string(value)),
        _ => format!("locator({})", string(&format!("[{name}={}]", serde_json::Value::from(value.as_str())))),
    })
}
