//! Records a decider of one's own, then replays the run without it: `cargo run --example custom_decider`.

use std::{error::Error, sync::Arc};

use async_trait::async_trait;
use reenact_recorder::{
    Decider, Decision, LiveWorld, Session, Settle, Turn,
    browser::{self, BrowserOptions},
};
use reenact_replayer::{ReplayOptions, Results, Verdict, replay};
use reenact_store::{
    Log, RunWriter, WriterOptions,
    event::{Action, Event, RunEnd, RunStart, TaskEnd, Viewport},
};
use tokio_util::sync::CancellationToken;

const PAGE: &str =
    "data:text/html,<button onclick='document.title = this.textContent = Math.ceil(Math.random() * 3)'>Roll";

/// Rolls the die until it shows a three.
struct Gambler;

#[async_trait]
impl Decider for Gambler {
    async fn decide(&mut self, turn: Turn<'_, '_>) -> reenact_recorder::Result<Decision> {
        let controls = turn.inspector.controls().await?;
        Ok(match controls.iter().find_map(|control| control.point) {
            _ if turn.last.observation.title == "3" => Decision::End(TaskEnd::Done),
            Some(button) => {
                turn.log.append(Event::Reasoning("No three yet.".into()));
                Decision::Act(Action::click(button), Settle::Quiet)
            }
            None => Decision::End(TaskEnd::Error("the page has no button".into())),
        })
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let (folder, stop) = (tempfile::tempdir()?, CancellationToken::new());
    let path = folder.path().join("log.db");
    let options = BrowserOptions { start_url: Some(PAGE.parse()?), ..BrowserOptions::default() };

    let writer = RunWriter::create(&path, RunStart::recording("dice", "me"), WriterOptions::default())?;
    let setup = browser::fresh_setup(Viewport::default(), "en-US".into(), "UTC".into());
    let computer = browser::launch(options.clone(), setup, Box::new(LiveWorld), writer.clone()).await?;
    let mut session = Session::open(computer, writer.clone(), PAGE, &Settle::Quiet).await?;
    let end = session.run_task("Roll a three", &mut Gambler, Some(100), &stop).await?;
    session.close().await?;
    writer.finish(RunEnd::Finished).await?;

    let options = ReplayOptions {
        browser: options,
        results: Results::new(folder.path().join("results.db"), "me"),
        ..Default::default()
    };
    let diff = replay(Arc::new(Log::open(&path)?), writer.id(), options, &stop).await?.diff;
    println!("The replay of {} steps is {}", diff.steps.len(), diff.verdict);
    assert_eq!((end, diff.verdict), (TaskEnd::Done, Verdict::Identical));
    Ok(())
}

#[test]
fn the_example_records_and_replays() {
    main().unwrap();
}
