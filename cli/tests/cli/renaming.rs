//! `rename`, and `completions`.

use crate::support::{
    Project,
    logs::{CHECKOUT, Visit},
};

#[tokio::test]
async fn a_renamed_baseline_takes_its_history_along_and_stays_intact() {
    let project = Project::new();
    let others = [("bbbb222222222222", "checkout"), ("cccc333333333333", "refund")];
    for visit in [CHECKOUT].into_iter().chain(others.map(|(id, name)| Visit { id, name, ..CHECKOUT })) {
        visit.write_to(&project.path(".reenact/log.db")).await;
    }
    project.write("reenact.toml", "[flows.checkout]\nsetup = 'true'\n");
    project.run("rename checkout refund").await.exits(2).says("already a recording named \"refund\"");
    project.run("rename checkout last").await.exits(2).says("means the newest run");
    project.run("rename checkout pay").await.exits(0).says("aaaa1111").says("bbbb2222").says("still names checkout");
    assert_eq!(project.files_in(".reenact"), ["log.db"]);

    let shown = project.json("show pay").await;
    assert_eq!([&shown["id"], &shown["name"]], ["bbbb222222222222", "pay"]);
    project.run("show checkout").await.exits(2).says("there is no run");
    project.run("verify pay").await.exits(0).says("intact").says("recorded as checkout");
    project.run("audit pay").await.exits(0).says("from checkout to pay, by tester");

    // A copy has the new name, and may not take it from a baseline unasked.
    project.run("export pay --format log -o pay.db").await.exits(0);
    assert_eq!(project.json("show pay.db").await["name"], "pay");
    project.run("rename refund checkout").await.exits(0);
    project.run("rm bbbb").await.exits(0);
    project.run("import pay.db").await.exits(2).says("a baseline named \"pay\"");
    project.run("import pay.db --replace").await.exits(0);
    assert_eq!(project.json("audit pay").await["runs"][0]["renamed"].as_array().unwrap().len(), 1);

    project.run("rename aaaa old").await.exits(0).never_says("bbbb2222");
    assert_eq!(project.json("show pay").await["id"], "bbbb222222222222");

    let db = rusqlite::Connection::open(project.path(".reenact/log.db")).unwrap();
    db.execute("UPDATE renamings SET id = 'bbbb222222222222' WHERE id = 'cccc333333333333'", []).unwrap();
    project.run("verify").await.exits(3).says("does not match its checksum");
}

#[tokio::test]
async fn bash_completes_a_command_whatever_the_settings() {
    let project = Project::new();
    project.write("reenact.toml", "not toml");
    let script = project.run("completions bash").await.exits(0).stdout;
    for (words, expected) in [("rena", "rename"), ("s", "serve show"), ("record --provider a", "anthropic")] {
        let asking = format!(
            "COMP_WORDS=(reenact {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _reenact reenact ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}; echo ${{COMPREPLY[*]}}"
        );
        project.write("complete.sh", format!("{script}\n{asking}"));
        let output = std::process::Command::new("bash").arg(project.path("complete.sh")).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), expected);
    }
    project.run("completions zsh").await.exits(0).says("'*:runs").never_says("'*::runs");
}
