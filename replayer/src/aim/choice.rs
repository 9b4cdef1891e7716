//! Decides which element is the recorded target. In doubt the answer is none.

use reenact_recorder::{Control, describe};
use reenact_store::event::Target;

/// The attributes that an author uses to tell one control from its like.
const IDENTIFYING: [&str; 7] = ["id", "name", "data-testid", "data-test-id", "data-test", "data-cy", "data-qa"];
pub(super) const BESIDE: &str = "beside";
/// Containers that are one of many, and named by what they hold.
const ITEMS: [&str; 4] = ["row", "listitem", "article", "card"];
/// An element this large is a backdrop, whose words are those of everything on it.
const BACKDROP_AREA: u32 = 200 * 200;

#[derive(Debug, Clone)]
pub(super) struct Wanted {
    pub target: Target,
    /// The parts of its words that ignore rules blank.
    pub varying: Vec<String>,
    /// How many controls had its role and name when it was recorded, itself included. None if it is no control.
    pub namesakes: usize,
    /// Whether the page has the text and the controls that it had then.
    pub is_page_unchanged: bool,
}

impl Wanted {
    /// Whether `under`, which is at the recorded point or has the focus, needs no comparing with other elements.
    pub fn is_plainly(&self, under: &Target) -> bool {
        self.is_page_unchanged && *under == self.target && self.varying.is_empty()
    }

    pub fn choose(&self, found: Vec<Control>, under: Option<&Target>) -> Result<Control, String> {
        let wanted = &self.target;
        let is_alike = |other: &Target| other.tag == wanted.tag && size(other) == size(wanted);
        let is_one_of_many = found.iter().filter(|found| is_alike(&found.target)).count() > 1;
        let mut like: Vec<_> = found.into_iter().filter(|found| self.is_namesake(&found.target)).collect();
        let namesakes = like.len();
        let is_alone = namesakes == 1 && self.namesakes <= 1;
        like.retain(|found| {
            around(&found.target) == around(wanted) || (is_alone && self.is_only_regrouped(&found.target))
        });
        like.retain(|found| beside(&found.target).zip(beside(wanted)).is_none_or(|(now, then)| now == then));
        if like.len() > 1 && like.iter().any(|found| found.target.attributes == wanted.attributes) {
            like.retain(|found| found.target.attributes == wanted.attributes);
        }
        // When one of several has gone, the one that is left may well be another.
        let is_told_apart = |found: &Target| {
            namesakes >= self.namesakes
                || is_in_item(wanted)
                || identifiers(wanted).next().is_some() && identifiers(wanted).eq(identifiers(found))
        };
        if let [only] = like.as_slice()
            && is_told_apart(&only.target)
        {
            return Ok(like.remove(0));
        }
        match under.filter(|under| self.is_in_its_place(under, &like, is_one_of_many)) {
            Some(under) => Ok(Control { target: under.clone(), point: None, scroll: None }),
            None if like.len() > 1 => {
                Err(format!("{} is ambiguous: {} elements match it", describe::target(wanted), like.len()))
            }
            None => Err(format!("{} is missing", describe::target(wanted))),
        }
    }

    /// Whether nothing but ignored words could tell `found` from it.
    pub fn is_twin(&self, found: &Target) -> bool {
        self.is_namesake(found) && (around(found), beside(found)) == (around(&self.target), beside(&self.target))
    }

    fn is_namesake(&self, found: &Target) -> bool {
        let wanted = &self.target;
        // Without a name, a field is what it is submitted as.
        let is_other_field = wanted.name.is_empty() && wanted.attributes.get("name") != found.attributes.get("name");
        (&found.role, &found.name, found.is_password) == (&wanted.role, &wanted.name, wanted.is_password)
            && !is_other_field
    }

    /// Whether it has gained or lost a section or a form around it, as opposed to being in another one.
    fn is_only_regrouped(&self, found: &Target) -> bool {
        let is_card_gone = |one: &Target, other: &Target| one.container.is_none() && !is_in_item(other);
        is_card_gone(found, &self.target) || is_card_gone(&self.target, found)
    }

    fn is_in_its_place(&self, under: &Target, like: &[Control], is_one_of_many: bool) -> bool {
        let wanted = &self.target;
        let is_no_control = self.namesakes == 0;
        if self.is_page_unchanged && under.name == wanted.name {
            let is_retagged = is_no_control && !wanted.name.is_empty() && around(under) == around(wanted);
            return is_retagged || (under.bounds == wanted.bounds && (is_no_control || self.is_namesake(under)));
        }

        let is_same_link =
            |other: &Target| wanted.attributes.contains_key("href") && other.attributes == wanted.attributes;
        let could_be_it =
            |other: &Target| other.bounds != under.bounds && size(other) == size(under) && !is_same_link(other);
        let stands_out =
            like.iter().any(|found| found.target == *under) && !like.iter().any(|found| could_be_it(&found.target));
        let is_backdrop = is_no_control
            && wanted.bounds.width.saturating_mul(wanted.bounds.height) >= BACKDROP_AREA
            && (&under.tag, &under.attributes, around(under)) == (&wanted.tag, &wanted.attributes, around(wanted))
            // Such as a column of a board, which is known by how its words begin.
            && (!is_one_of_many || (!wanted.name.is_empty() && under.name.starts_with(&wanted.name)));
        under.bounds == wanted.bounds && (stands_out || is_backdrop)
    }
}

fn size(target: &Target) -> (u32, u32) {
    (target.bounds.width, target.bounds.height)
}

fn beside(target: &Target) -> Option<&String> {
    target.attributes.get(BESIDE)
}

fn around(target: &Target) -> Option<&str> {
    target.container.as_ref().map(|container| container.name.as_str())
}

fn is_in_item(target: &Target) -> bool {
    target.container.as_ref().is_some_and(|container| ITEMS.contains(&container.role.as_str()))
}

fn identifiers(target: &Target) -> impl Iterator<Item = (&String, &String)> {
    target.attributes.iter().filter(|(name, _)| IDENTIFYING.contains(&name.as_str()))
}

#[cfg(test)]
mod tests {
    use reenact_store::event::{Container, Rect};

    use super::*;

    fn button(name: &str, row: &str, y: i32) -> Target {
        let container = (!row.is_empty()).then(|| Container { role: "row".into(), name: row.into() });
        let bounds = Rect { x: 0, y, width: 80, height: 20 };
        Target { role: "button".into(), name: name.into(), container, bounds, ..Target::default() }
    }

    /// Where the target is on a changed page, whose first element is under the recorded point.
    fn found_at(target: Target, namesakes: usize, page: &[Target]) -> Result<i32, String> {
        let controls = page.iter().map(|target| Control { target: target.clone(), point: None, scroll: None });
        let wanted = Wanted { target, varying: Vec::new(), namesakes, is_page_unchanged: false };
        wanted.choose(controls.collect(), page.first()).map(|found| found.target.bounds.y)
    }

    #[test]
    fn a_target_is_followed_by_its_name_and_its_row() {
        assert_eq!(found_at(button("Save", "", 0), 1, &[button("Delete", "", 0), button("Save", "", 30)]), Ok(30));
        assert_eq!(found_at(button("Pay", "17", 0), 1, &[button("Pay", "18", 0), button("Pay", "17", 30)]), Ok(30));
    }

    #[test]
    fn a_column_is_known_by_how_its_words_begin() {
        let column = |name: &str, y| Target {
            name: name.into(),
            bounds: Rect { x: 0, y, width: 300, height: 300 },
            ..Target::default()
        };
        assert_eq!(found_at(column("Done", 0), 0, &[column("Done Milk", 0), column("Trash", 300)]), Ok(0));
        assert!(found_at(column("Done", 0), 0, &[column("Trash", 0), column("Done Milk", 300)]).is_err());
    }

    #[test]
    fn a_look_alike_in_its_place_is_not_taken_for_it() {
        assert!(found_at(button("Pay", "17", 0), 1, &[button("Pay", "18", 0)]).unwrap_err().ends_with("is missing"));
        assert!(found_at(button("Sign in", "", 0), 2, &[button("Sign in", "", 30)]).is_err());
        let twins = [button("Pay", "", 0), button("Pay", "", 30)];
        assert!(found_at(button("Pay", "", 0), 1, &twins).unwrap_err().contains("ambiguous"));
    }
}
