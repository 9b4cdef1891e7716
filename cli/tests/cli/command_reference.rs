//! The command reference is the help text, so it cannot go stale.

use std::{env, fs, path::Path};

use crate::support::Project;

const INTRODUCTION: &str = "\
# Commands

This page is the output of `--help`. After changing a command, refresh it with
`UPDATE_DOCS=1 cargo test -p reenact command_reference`.
";

#[tokio::test]
async fn the_command_reference_is_the_help_text() {
    let project = Project::new();
    let overview = project.run("--help").await.exits(0).stdout;
    let listed = overview.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());

    let mut page = format!("{INTRODUCTION}\n```text\n{overview}```\n");
    for name in names.filter(|name| !["", "help"].contains(name)) {
        let help = project.run(&format!("{name} --help")).await.exits(0).stdout;
        page += &format!("\n## reenact {name}\n\n```text\n{help}```\n");
    }
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/commands.md");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == page,
        "docs/commands.md is stale; its first lines say how to refresh it"
    );
}
