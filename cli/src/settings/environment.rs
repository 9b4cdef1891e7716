use std::{collections::HashMap, env};

use anyhow::{Result, bail};

use super::non_empty;

pub const FILE_NAME: &str = ".env";

/// The process's variables, with `.env` behind them.
///
/// Other programs share that file and spell values in their own ways, so a bad line matters only if it is asked for.
#[derive(Clone)]
pub struct Environment {
    dotenv: String,
}

impl Environment {
    pub fn new(dotenv: String) -> Self {
        Self { dotenv }
    }

    pub fn get(&self, name: &str) -> Result<Option<String>> {
        match env::var(name) {
            Ok(value) if non_empty(&value).is_some() => Ok(non_empty(&value)),
            Err(env::VarError::NotUnicode(_)) => bail!("{name} is not UTF-8 text"),
            _ => self.in_dotenv(name),
        }
    }

    fn in_dotenv(&self, name: &str) -> Result<Option<String>> {
        let lines: Vec<_> = self.dotenv.lines().map(str::trim).collect();
        let Some(index) = lines.iter().rposition(|line| name_on(line) == Some(name)) else { return Ok(None) };
        let line = lines[index];
        // dotenvy's errors quote the line, which may hold a key, so they are dropped.
        let parse = |text: &str| dotenvy::from_read_iter(text.as_bytes()).flatten().collect::<HashMap<_, _>>();
        if !parse(line).contains_key(name) || has_ambiguous_dollar(line) {
            bail!("line {} of {FILE_NAME} cannot be read. Write it as {name}='value', in single quotes", index + 1);
        }
        // Earlier lines supply `${NAME}`. Only those that are whole are kept, so that none swallows the next.
        let whole: Vec<_> = lines[..=index].iter().copied().filter(|line| !parse(line).is_empty()).collect();
        Ok(parse(&whole.join("\n")).get(name).and_then(|value| non_empty(value)))
    }
}

/// The name that a line sets, or was meant to.
fn name_on(line: &str) -> Option<&str> {
    line.split(['=', ':', ' ', '\t']).find(|word| !["", "export", "set"].contains(word))
}

/// `pa$word` is a password to some readers and a reference to others, and dotenvy would silently make it `pa`.
fn has_ambiguous_dollar(line: &str) -> bool {
    let value = line.split_once('=').map_or("", |(_, value)| value.trim_start());
    let value = if value.starts_with('"') { value } else { value.split(" #").next().unwrap_or(value) };
    !value.starts_with('\'') && value.replace("\\$", "").replace("${", "").contains('$')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key_in(dotenv: &str) -> Result<Option<String>> {
        Environment::new(dotenv.to_owned()).in_dotenv("KEY")
    }

    #[test]
    fn usual_spellings_give_the_value() {
        for dotenv in [
            "KEY=a\\$b",
            "\n  export KEY = 'a$b'  \n\n",
            "KEY=\"a\\$b\" # a note",
            "KEY=old\nKEY='a$b'\n# KEY=commented",
            "PART='a$'\nKEY=${PART}b # costs $5",
            "TITLE=Someone's shop\nnot a setting\nKEY='a$b'",
        ] {
            assert_eq!(key_in(dotenv).unwrap().as_deref(), Some("a$b"), "{dotenv}");
        }
    }

    #[test]
    fn empty_and_absent_values_are_unset() {
        for dotenv in ["", "KEY=", "KEY=''", "KEY= # none", "KEYS=other"] {
            assert_eq!(key_in(dotenv).unwrap(), None, "{dotenv}");
        }
    }

    #[test]
    fn a_bad_line_is_named_but_not_shown() {
        for line in ["KEY=sec ret", "KEY: secret", "KEY='secret", "KEY=sec$ret", "set KEY=secret"] {
            let error = key_in(&format!("A=1\n{line}\n")).unwrap_err();
            assert_eq!(
                format!("{error:#}"),
                "line 2 of .env cannot be read. Write it as KEY='value', in single quotes"
            );
        }
    }
}
