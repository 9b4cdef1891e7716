use super::{Studio, each};
use crate::support::{Output, Project};

#[tokio::test]
async fn the_demo_replays_identically_and_catches_the_wrong_total() {
    let Studio { project, model, .. } = Studio::new([]).await;
    project.write("reenact.toml", "viewport = '400x400'\ncompare = 'url'\nmodel = 'claude'");
    let output = Output::of(project.command("demo").envs(model.variables())).await.exits(0);
    output.says("identical: 9 steps").says("First difference, at steps 5 to 8").says("$42.30").says("$47.00");

    assert!(model.requests().is_empty(), "the demo used the user's provider");
    assert_eq!(project.files_in("").iter().filter(|name| name.contains("reenact")).count(), 1);
    let run = project.json("show checkout --log cache/demo.db").await;
    assert!(each(&run["steps"], "text")[8].contains("Order 1042 is placed, for $42.30"));
}

#[tokio::test]
async fn without_a_url_typed_commands_drive_the_demo_shop() {
    let project = Project::new();
    project.write("commands.txt", "help\nclick \"Add Stoneware Mug\"\nclick \"Place order\"\nexit");
    let output = project.run("record --manual -i commands.txt").await.exits(0);
    output.says("such as:").says("scroll PLACE").says("Recorded demo-shop-");
    let text = super::last_text(&project, "last").await;
    assert!(text.contains("$18.50") && text.contains("Enter an email address"), "{text}");
    super::assert_replays(&project, "", 3).await;
}
