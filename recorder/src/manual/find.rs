//! Finds the one control that a person means by a name.

use crate::{Control, describe};

const MAX_LISTED: usize = 8;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Query {
    pub role: Option<String>,
    pub name: String,
    /// Part of the name of the row, card, form or dialog around it.
    pub container: Option<String>,
    /// Which of several matches, from 1.
    pub number: Option<usize>,
}

impl Query {
    /// Tries the exact name, then any case, then part of a name. It never guesses between equal matches.
    pub fn find<'a>(&self, controls: &'a [Control]) -> Result<&'a Control, String> {
        let wanted = folded(&self.name);
        let tiers: [&dyn Fn(&str) -> bool; 3] =
            [&|name| name == self.name, &|name| folded(name) == wanted, &|name| folded(name).contains(&wanted)];
        let in_scope = self.in_scope(controls);
        let matching = |tier: &dyn Fn(&str) -> bool| -> Vec<_> {
            in_scope.iter().copied().filter(|control| tier(&control.target.name)).collect()
        };
        let mut found = tiers.into_iter().map(matching).find(|found| !found.is_empty()).unwrap_or_default();
        // A page behind a dialog often has a button of the same name.
        let is_reachable = |control: &&Control| control.point.is_some() || control.scroll.is_some();
        if found.iter().any(is_reachable) {
            found.retain(is_reachable);
        }

        let name = describe::quoted(&self.name);
        match (found.as_slice(), self.number) {
            ([], _) => Err(format!("no control matches {name}; {}", suggestions(&wanted, controls))),
            ([only], None) => Ok(only),
            (_, Some(number)) if number <= found.len() => Ok(found[number - 1]),
            (_, Some(number)) => Err(format!("there is no #{number} of {name}, only {}", listed(&found, true))),
            (_, None) => Err(format!(
                "{} controls match {name}: {}; choose one as in {name} #2, or add in \"ROW\"",
                found.len(),
                listed(&found, true)
            )),
        }
    }

    fn in_scope<'a>(&self, controls: &'a [Control]) -> Vec<&'a Control> {
        let has_role =
            |control: &&Control| self.role.as_ref().is_none_or(|role| control.target.role.eq_ignore_ascii_case(role));
        let mut scope: Vec<_> = controls.iter().filter(has_role).collect();
        if let Some(wanted) = self.container.as_deref().map(folded) {
            let around = |control: &Control| control.target.container.as_ref().map(|container| folded(&container.name));
            scope.retain(|control| around(control).is_some_and(|name| has_phrase(&name, &wanted)));
            if scope.iter().any(|control| around(control).as_ref() == Some(&wanted)) {
                scope.retain(|control| around(control).as_ref() == Some(&wanted));
            }
        }
        scope
    }
}

/// Whole words only, so that "Order 1" is not found in "Order 17".
fn has_phrase(text: &str, phrase: &str) -> bool {
    text.match_indices(phrase).any(|(at, _)| {
        !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric())
            && !text[at + phrase.len()..].starts_with(|c: char| c.is_ascii_alphanumeric())
    })
}

/// Without the differences that a person does not see or cannot type.
fn folded(name: &str) -> String {
    let plain = name.replace(['‘', '’'], "'").replace(['“', '”'], "\"").replace('…', "...").to_lowercase();
    plain.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The named controls, those that share a word with `wanted` first and then those on screen.
fn suggestions(wanted: &str, controls: &[Control]) -> String {
    let mut named: Vec<_> = controls.iter().filter(|control| !control.target.name.is_empty()).collect();
    named.sort_by_cached_key(|control| {
        let name = folded(&control.target.name);
        (!wanted.split(' ').any(|word| name.contains(word)), control.point.is_none())
    });
    if named.is_empty() {
        "the page has no named controls".into()
    } else {
        format!("the page has {}", listed(&named, false))
    }
}

fn listed(controls: &[&Control], numbered: bool) -> String {
    let entry = |(index, control): (usize, &&Control)| {
        let number = if numbered { format!("#{} ", index + 1) } else { String::new() };
        format!("{number}{}", describe::target(&control.target))
    };
    let mut entries: Vec<_> = controls.iter().enumerate().take(MAX_LISTED).map(entry).collect();
    entries.extend((controls.len() > MAX_LISTED).then(|| format!("and {} more", controls.len() - MAX_LISTED)));
    entries.join(", ")
}

#[cfg(test)]
mod tests {
    use reenact_store::event::{Container, Point, Target};

    use super::*;

    fn page() -> Vec<Control> {
        let controls = [
            ("button", "Save", "", true),
            ("button", "save", "", true),
            ("link", "Don’t save  yet", "", true),
            ("button", "Pay", "Order 17", true),
            ("button", "Pay", "Order 18 overdue", true),
            ("button", "Close", "", false),
            ("link", "Close", "", true),
        ];
        let control = |(index, (role, name, row, is_visible)): (usize, (&str, &str, &str, bool))| {
            let container = (!row.is_empty()).then(|| Container { role: "row".into(), name: row.into() });
            let target = Target { role: role.into(), name: name.into(), container, ..Target::default() };
            Control { target, point: is_visible.then_some(Point { x: index as i32, y: 0 }), scroll: None }
        };
        controls.into_iter().enumerate().map(control).collect()
    }

    fn index_of(query: Query) -> Result<i32, String> {
        query.find(&page()).map(|control| control.point.unwrap().x)
    }

    fn named(name: &str) -> Query {
        Query { name: name.into(), ..Query::default() }
    }

    #[test]
    fn the_closest_kind_of_match_wins() {
        assert_eq!(index_of(named("save")), Ok(1));
        assert_eq!(index_of(named("don't SAVE yet")), Ok(2));
        assert_eq!(index_of(named("yet")), Ok(2));
        assert_eq!(index_of(named("Close")), Ok(6));
        assert_eq!(index_of(Query { role: Some("link".into()), ..named("save") }), Ok(2));
    }

    #[test]
    fn equal_matches_are_listed_and_can_be_told_apart() {
        let message = index_of(named("Pay")).unwrap_err();
        assert!(message.contains(r#"#1 button "Pay" in row "Order 17", #2 button "Pay""#), "{message}");
        assert_eq!(index_of(Query { number: Some(2), ..named("Pay") }), Ok(4));
        assert_eq!(index_of(Query { container: Some("order 18".into()), ..named("Pay") }), Ok(4));
        assert!(
            index_of(Query { container: Some("Order 1".into()), ..named("Pay") })
                .unwrap_err()
                .starts_with("no control")
        );
        assert!(index_of(Query { number: Some(3), ..named("Pay") }).is_err());
    }

    #[test]
    fn a_missing_name_lists_the_likeliest_controls() {
        let message = index_of(named("Pay now")).unwrap_err();
        assert!(message.starts_with(r#"no control matches "Pay now"; the page has button "Pay""#), "{message}");
    }
}
