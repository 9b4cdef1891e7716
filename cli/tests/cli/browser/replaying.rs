use std::fs;

use reenact_store::Pixels;

use super::{Studio, assert_replays, each, last_text};

#[tokio::test]
async fn a_replay_goes_red_when_the_page_shows_what_no_log_controls() {
    let studio = Studio::new([]).await;
    studio.record_lines("click \"Draw\"", "/lottery --manual --name lottery").await.exits(0);
    let project = studio.go_offline();

    let replayed = &project.run("replay lottery --json").await.exits(1).json()["runs"][0];
    assert_eq!([&replayed["name"], &replayed["verdict"]], ["lottery", "changed"]);
    assert_eq!(each(&replayed["steps"], "verdict"), ["identical", "changed"]);
    assert_eq!(each(&replayed["steps"][1]["differences"], "kind"), ["text", "pixels"]);
    Pixels::from_png(&fs::read(replayed["highlight"].as_str().unwrap()).unwrap()).unwrap();

    let id = replayed["id"].as_str().unwrap();
    project.run(&format!("diff {id} lottery")).await.exits(1).says(&format!("(- lottery, + {id})"));
    project.run(&format!("verify {id}")).await.exits(0);
    assert_eq!(project.json(&format!("show {id}")).await["kind"], "replay");
}

#[tokio::test]
async fn an_upload_replays_without_its_file() {
    let studio = Studio::new([]).await;
    studio.project.write("report.txt", "four");
    studio.record_lines("click \"Report\"", "/upload --manual --upload report.txt").await.exits(0);
    let project = studio.go_offline();
    assert!(last_text(&project, "last").await.contains("4 bytes"));
    fs::remove_file(project.path("report.txt")).unwrap();
    assert_replays(&project, "last", 2).await;
}

#[tokio::test]
async fn a_log_replays_by_its_path_and_is_left_as_it_was() {
    let studio = Studio::new([]).await;
    studio.record_lines("click \"User\"", "/ --manual --viewport 640x480 --log flows/one.db").await.exits(0);
    let project = studio.go_offline();
    let before = fs::read(project.path("flows/one.db")).unwrap();

    project.run("replay flows/one.db --frames replayed").await.exits(0).says("identical: 2 steps");
    project.run("replay flows/one.db --compare text,url").await.exits(0).says("equivalent: 2 steps");
    project.run("show flows/one.db --frames recorded").await.exits(0);
    let frame = |folder| Pixels::from_png(&fs::read(project.path(folder).join("0001.png")).unwrap()).unwrap();
    assert_eq!((frame("replayed"), frame("replayed").width), (frame("recorded"), 640));
    assert_eq!(project.files_in("flows"), ["one.db"]);
    assert!(fs::read(project.path("flows/one.db")).unwrap() == before);
}
