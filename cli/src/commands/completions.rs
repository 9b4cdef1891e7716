use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Arguments, exit::Exit, terminal};

/// Print a script that completes commands and options in a shell
///
/// For bash, add `source <(reenact completions bash)` to ~/.bashrc, and likewise for zsh after `compinit`. For fish,
/// save the script as ~/.config/fish/completions/reenact.fish. Touches no live site.
#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: &Args) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Arguments::command(), "reenact", &mut script);
    terminal::write_stdout(String::from_utf8(script)?.trim_end())?;
    Ok(Exit::Success)
}
