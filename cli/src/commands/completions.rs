use anyhow::Result;
use clap::{Arg, Command, CommandFactory};
use clap_complete::Shell;
use reenact_recorder::model::Provider;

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
    clap_complete::generate(args.shell, &mut offered(), "reenact", &mut script);
    let mut script = String::from_utf8(script)?;
    if args.shell == Shell::Zsh {
        // With two colons, zsh completes no option's value once a run has been named.
        script = script.replace("'*::runs", "'*:runs");
    }
    terminal::write_stdout(script.trim_end())?;
    Ok(Exit::Success)
}

/// Without the hidden commands, and with the names of the providers.
fn offered() -> Command {
    let all = Arguments::command();
    let with_values = |arg: Arg| match arg.get_id().as_str() {
        "provider" => arg.value_parser(Provider::ALL.map(Provider::name)),
        _ => arg,
    };
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set());
    Command::new("reenact")
        .version(env!("CARGO_PKG_VERSION"))
        .subcommands(shown.map(|command| command.clone().mut_args(with_values)))
}
