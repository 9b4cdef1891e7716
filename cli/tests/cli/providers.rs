//! The demo shop's order, placed in a real Chromium through each provider's wire format.

use reenact_fixtures::providers::{ScriptedProvider, Turn};
use reenact_recorder::model::Provider;
use reenact_store::event::{Action, Point};

use crate::support::{Output, Project};

#[tokio::test]
async fn an_order_placed_through_each_provider_replays_identically() {
    let click = |x, y| Action::click(Point { x, y });
    let write = |text: &str| Action::Type { text: text.into() };
    for provider in Provider::ALL {
        let script = [
            Turn::Act(vec![click(244, 412), click(244, 732)]),
            Turn::Act(vec![click(1040, 616), write("demo@example.com"), click(1040, 668)]),
            Turn::say("The order is placed."),
        ];
        let model = ScriptedProvider::start(provider, script).await.unwrap();
        let project = Project::new();
        project.write("tasks.txt", "Order coffee and a dripper.\nexit\n");
        let mut record = project.command("record --headless --name order --max-cost 1 -i tasks.txt");
        Output::of(record.envs(model.variables())).await.exits(0).says(&format!("driven by {provider}"));
        assert_eq!(model.refusals(), [""; 0]);
        drop(model);

        let shown = project.json("show order").await;
        let text = shown["steps"].as_array().unwrap().last().unwrap()["text"].as_str().unwrap();
        assert!(text.contains("is placed, for $47.00"), "{text}");
        assert_eq!(project.json("replay order").await["runs"][0]["verdict"], "identical");
    }
}

#[tokio::test]
async fn a_flag_wins_over_a_setting_that_contradicts_it() {
    let project = Project::new();
    project.write("reenact.toml", "provider = 'openai'\nmodel = 'gpt-5.5'");
    project.run("record --model claude-opus-5").await.exits(2).says("no key for anthropic");
    let model = ScriptedProvider::start(Provider::Anthropic, []).await.unwrap();
    let mut record = project.command("record --provider anthropic --browser absent");
    Output::of(record.envs(model.variables())).await.exits(2).says("claude-").never_says("gpt");
}
