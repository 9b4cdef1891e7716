//! Keeps passwords off the screen while a run is live. The log has its own scrubbing, which can look back.

const MASK: &str = "••••";
/// Anything shorter is a keystroke of a password, which masking the word "a" would give away.
const MIN_CHARS: usize = 3;
/// Words that follow "password" in a sentence without being one.
const ORDINARY: &str = "a again and as at below box but by field for form from if in input into link of on or page \
    please reset so that the then to too using via when which with";

#[derive(Default)]
pub struct Passwords(Vec<String>);

impl Passwords {
    pub fn add(&mut self, password: &str) {
        let password = password.trim();
        if password.chars().count() >= MIN_CHARS {
            self.0.push(password.to_owned());
            self.0.sort_by_key(|password| std::cmp::Reverse(password.len()));
        }
    }

    /// A model may repeat a password before it types it, so this guesses at those that a task spells out.
    pub fn add_from_task(&mut self, instruction: &str) {
        let mut words = instruction.split([' ', '\t', '\n', ':', '=']).filter(|word| !["", "is"].contains(word));
        while words.any(|word| word.eq_ignore_ascii_case("password")) {
            let word = words.next().unwrap_or_default().trim_matches(|c| "\"'`“”‘’().,;".contains(c));
            if !ORDINARY.split(' ').any(|ordinary| ordinary.eq_ignore_ascii_case(word)) {
                self.add(word);
            }
        }
    }

    /// Hides each password that is not just a part of a longer word.
    pub fn mask(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, password| {
            let mut masked = text.clone();
            for (start, _) in text.rmatch_indices(password) {
                let end = start + password.len();
                if !text[..start].ends_with(char::is_alphanumeric) && !text[end..].starts_with(char::is_alphanumeric) {
                    masked.replace_range(start..end, MASK);
                }
            }
            masked
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(task: &str, text: &str) -> String {
        let mut passwords = Passwords::default();
        passwords.add_from_task(task);
        passwords.mask(text)
    }

    #[test]
    fn a_password_that_a_task_spells_out_is_hidden() {
        for task in ["Sign in with password admin.", "The Password is \"admin\", go on", "user=a password=admin"] {
            assert_eq!(masked(task, "I type admin, as administrator"), "I type ••••, as administrator", "{task}");
        }
    }

    #[test]
    fn a_password_that_is_typed_key_by_key_hides_no_word() {
        let mut passwords = Passwords::default();
        ["a", "in", "1"].into_iter().for_each(|piece| passwords.add(piece));
        assert_eq!(passwords.mask("type a password in row 1"), "type a password in row 1");
    }

    #[test]
    fn talk_about_passwords_hides_nothing() {
        assert_eq!(masked("Reset my password and find the password field", "a field and more"), "a field and more");
    }
}
