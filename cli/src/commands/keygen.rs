use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
};

use anyhow::{Context, Result, ensure};
use reenact_store::SigningKey;

use crate::{
    exit::Exit,
    signing,
    terminal::{self, Line, words::shell_word},
};

/// Make a key that signs runs, and print its public key
///
/// Writes the public key beside it too, with .pub added. Touches no log and no site.
#[derive(clap::Args)]
pub struct Args {
    /// The key file [default: reenact/signing.key in the user's settings folder, where it signs every recording]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Exit> {
    let path = args.output.clone().or_else(signing::default_key_file).context("name the key file with -o")?;
    let (key, public_path) = (SigningKey::generate(), path.with_added_extension("pub"));
    ensure!(!path.exists(), "{} exists, and was left as it is. Move it away, or name another with -o", path.display());
    let write = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        writeln!(File::options().write(true).create_new(true).mode(0o600).open(&path)?, "{}", key.to_secret_text())?;
        fs::write(&public_path, format!("{}\n", key.public()))
    };
    write().with_context(|| format!("cannot write {}", path.display()))?;

    terminal::print(Line::plain(key.public().to_string()))?;
    terminal::note(Line::plain(format!(
        "Wrote {}. Keep it secret, and share {}.",
        path.display(),
        public_path.display()
    )));
    terminal::note(Line::plain(match args.output {
        Some(_) => format!("To sign recordings with it, set REENACT_SIGNING_KEY={}", shell_word(&path)),
        None => "Recordings are signed from now on.".to_owned(),
    }));
    Ok(Exit::Success)
}
