use anyhow::{Context, Result, ensure};
use reenact_recorder::{Secret, Variables};
use url::Url;

use crate::settings::{Settings, values};

#[derive(Default, clap::Args)]
pub struct VariableArgs {
    /// The value of {{NAME}} in typed text and URLs. {{unique}} is new in every run (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = values::key_value)]
    var: Vec<(String, String)>,
    /// Fill {{NAME}} from the environment variable NAME, only on ORIGIN [default: the start page's] (repeatable)
    #[arg(long, value_name = "NAME[@ORIGIN]")]
    secret: Vec<String>,
    /// Fill {{NAME}} with the current one-time code for the base32 key in that variable (repeatable)
    #[arg(long, value_name = "NAME[@ORIGIN]")]
    totp: Vec<String>,
}

/// A secret that this invocation allows to be read.
pub struct Grant {
    pub name: String,
    pub origin: Option<Url>,
    pub is_totp: bool,
}

impl VariableArgs {
    pub fn plain(&self, settings: &Settings) -> Result<Variables> {
        let plain = settings.tables().vars.clone().into_iter().chain(self.var.clone());
        let plain = plain.map(|(name, value)| Ok((variable_name(&name).context("--var is not valid")?, value)));
        Ok(Variables { plain: plain.collect::<Result<_>>()?, ..Variables::default() })
    }

    pub fn grants(&self, settings: &Settings) -> Result<Vec<Grant>> {
        let parse = |is_totp| {
            move |text: &str| {
                let (name, origin) = text.split_once('@').map_or((text, None), |(name, origin)| (name, Some(origin)));
                Ok(Grant { name: variable_name(name)?, origin: origin.map(values::origin).transpose()?, is_totp })
            }
        };
        let mut grants = settings.list("secret", &self.secret, parse(false))?;
        grants.extend(settings.list("totp", &self.totp, parse(true))?);
        Ok(grants)
    }

    /// With every secret that is named.
    pub fn resolve(&self, settings: &Settings) -> Result<Variables> {
        let mut variables = self.plain(settings)?;
        for grant in self.grants(settings)? {
            let secret = grant.read(&grant.name, settings)?;
            let secret = secret.with_context(|| format!("set {}, in the environment or in .env", grant.name))?;
            variables.secrets.insert(grant.name, secret);
        }
        Ok(variables)
    }
}

impl Grant {
    /// Nothing if `variable` is not set.
    pub fn read(&self, variable: &str, settings: &Settings) -> Result<Option<Secret>> {
        let Some(value) = settings.variable(variable)? else { return Ok(None) };
        let (value, origin) = (value.into(), self.origin.clone());
        let secret = if self.is_totp { Secret::totp(value, origin) } else { Ok(Secret::new(value, origin)) };
        secret.map(Some).with_context(|| format!("{variable} is not valid"))
    }
}

/// What was given may be a secret by mistake, so the error does not repeat it.
fn variable_name(text: &str) -> Result<String> {
    let is_name =
        text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    ensure!(is_name, "a variable's name has only letters, digits and _. A secret's value goes in the environment");
    Ok(text.to_owned())
}
