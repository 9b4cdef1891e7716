//! Models that stall or send rubbish.

use futures::future::join_all;
use reenact_fixtures::providers::{ScriptedProvider, Turn};
use reenact_recorder::model::Provider;
use reenact_store::event::Action;

use super::{Bench, LOG, assert_nothing_left};
use crate::{browser::assert_replays, support::Output};

#[tokio::test]
async fn a_provider_that_stalls_or_sends_rubbish_fails_the_recording_and_keeps_its_steps() {
    let rubbish = |body: &str| Turn::Raw(200, body.into());
    let cases = [
        (Provider::OpenAi, [Turn::Cut, Turn::Stall], "no complete answer came within 3s"),
        (Provider::Gemini, [rubbish("{}"), rubbish("<html>\x1b[2J\0")], "the answer is not a JSON object"),
        (Provider::Anthropic, [rubbish(&"[".repeat(1 << 20)), Turn::Status(503)], "HTTP 503"),
    ];
    join_all(cases.map(async |(provider, faults, cause)| {
        let bench = Bench::new(0, "").await;
        let script = [Turn::Act(vec![Action::Type { text: "a".into() }])].into_iter().chain(faults);
        let model = ScriptedProvider::start(provider, script).await.unwrap();
        bench.project.write("steps.txt", "Look around.\nNever run.");
        let arguments = bench.recording("--name flow --model-timeout 3 --model-retries 1").replace("--manual", "");
        let output = Output::of(bench.project.command(&arguments).envs(model.variables())).await;
        output.exits(1).says(cause).says("gave up after 2 attempts").says("line 1 of steps.txt").never_says("\x1b");
        assert_nothing_left(&bench.project).await;

        let finished = bench.assert_nothing_lost(LOG, 2).await;
        bench.project.run("replay flow").await.exits(2).says("has finished");
        assert_replays(&bench.project, "last", finished).await;
    }))
    .await;
}
