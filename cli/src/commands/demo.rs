use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use reenact_recorder::browser::{BrowserOptions, NetworkPolicy, fresh_setup};
use reenact_replayer::{ReplayOptions, Results, Signals, Verdict};
use reenact_store::{Log, event::BrowserSetup};

use super::options::ExecutableArgs;
use crate::{
    cache::Cache,
    comparison::Comparison,
    demo::{
        Server, scripted_model,
        shop::{self, Release},
    },
    exit::Exit,
    logs::Found,
    recording::{Name, Recording, Tasks},
    settings::{self, Settings, values},
    terminal::{self, Line, Tone, interrupts::Interrupts, words::shell_word},
};

const CORRECT: &str = "checkout";
const CHANGED: &str = "checkout-changed";
/// The demo's log loses its oldest runs past this size.
const MAX_LOG_BYTES: u64 = 4 << 20;

/// See a recording, an offline replay and a caught bug, in a few seconds
///
/// A scripted model shops in a built-in shop. Touches no live site, needs no key, and leaves your log alone.
#[derive(clap::Args)]
pub struct Args {
    /// Show the window while recording
    #[arg(long)]
    headed: bool,
    #[command(flatten)]
    browser: ExecutableArgs,
}

struct Demo {
    cache: Cache,
    browser: BrowserOptions,
    /// Both recordings get the same seed and port, so that only the shop differs.
    setup: BrowserSetup,
    port: u16,
    interrupts: Interrupts,
}

pub async fn run(args: Args, settings: &Settings) -> Result<Exit> {
    let mut demo = Demo {
        cache: Cache::locate(settings)?,
        browser: args.browser.resolve(settings, args.headed)?,
        setup: fresh_setup(Default::default(), values::DEFAULT_LOCALE.into(), values::system_timezone()),
        port: 0,
        interrupts: Interrupts::listen()?,
    };
    reenact_store::trim_to(&demo.cache.demo_log()?, MAX_LOG_BYTES)?;
    match demo.perform().await {
        _ if demo.interrupts.run().is_cancelled() => Ok(Exit::Interrupted),
        exit => exit,
    }
}

impl Demo {
    async fn perform(&mut self) -> Result<Exit> {
        heading("1. Record", "A scripted model, not a real one, places an order in the demo shop.")?;
        let correct = self.record(CORRECT, Release::Correct).await?;

        heading("2. Replay", "The shop and the model are stopped. A fresh browser does it all again from the log.")?;
        let replayed = self.replay(&correct).await?;
        replayed.print(["recording", "replay"])?;

        heading("3. Change the shop", "A new release has a bug. The same script is recorded, and notices nothing.")?;
        let changed = self.record(CHANGED, Release::WrongTotal).await?;

        heading("4. Diff", "The two recordings are compared step by step.")?;
        let compared = Comparison::between(&correct, &changed, Signals::default(), &self.cache)?;
        compared.print([CORRECT, CHANGED])?;

        if (replayed.diff.verdict, compared.diff.verdict) != (Verdict::Identical, Verdict::Changed) {
            terminal::print(Line::of(Tone::Bad, "The replay should be identical, and the diff changed."))?;
            return Ok(Exit::Failure);
        }
        self.suggest()?;
        Ok(Exit::Success)
    }

    async fn record(&mut self, name: &str, release: Release) -> Result<Found> {
        let shop = Server::start(shop::routes(release), self.port).await.context("cannot start the demo shop")?;
        let model = Server::start(scripted_model::routes(), 0).await.context("cannot start the scripted model")?;
        self.port = shop.port();
        let allowed_hosts = shop.url().host_str().map(str::to_owned).into_iter().collect();
        let recording = Recording {
            variables: Default::default(),
            log: self.cache.demo_log()?,
            name: Name::Given { name: name.to_owned(), replace: true },
            meta: Default::default(),
            signing_key: None,
            url: shop.url(),
            browser: BrowserOptions {
                network: NetworkPolicy { allowed_hosts, ..NetworkPolicy::default() },
                start_url: Some(shop.url()),
                ..self.browser.clone()
            },
            setup: self.setup.clone(),
        };
        terminal::note(Line::of(Tone::Faint, "> ").and(Tone::Plain, scripted_model::TASK));
        let agent = scripted_model::agent(&model)?;
        let recorded = recording.run(agent, Tasks::only(scripted_model::TASK), &self.interrupts).await?;
        ensure!(recorded.exit == Exit::Success, "the demo's task did not finish");
        tokio::try_join!(shop.stop(), model.stop()).context("cannot stop the demo's servers")?;

        let log = Arc::new(Log::open(self.cache.demo_log()?)?);
        let summary = log.find(&recorded.id)?.context("the demo's run is gone from its log")?;
        Ok(Found { log, summary })
    }

    async fn replay(&self, recording: &Found) -> Result<Comparison> {
        let options = ReplayOptions {
            browser: BrowserOptions { headed: false, ..self.browser.clone() },
            results: Results::new(self.cache.results_log()?, settings::operator()),
            ..ReplayOptions::default()
        };
        let replayed = Comparison::of_replay(recording, options, &self.cache, &self.interrupts).await?;
        replayed.context("the replay was interrupted")
    }

    fn suggest(&self) -> Result<()> {
        heading("Caught", "The new release shows the discount, but leaves it out of the total. Try these next:")?;
        let show = format!("reenact show {CORRECT} --log {}", shell_word(self.cache.demo_log()?));
        let suggestions = [
            ("reenact record --manual", "drive this shop with typed commands; needs no key"),
            ("reenact record --url example.com", "give a model tasks on your site; needs OPENAI_API_KEY"),
            ("reenact replay", "replay what you recorded, offline"),
        ];
        let row = |(command, what)| [Line::plain(format!("  {command}")), Line::of(Tone::Faint, what)];
        terminal::print_all(Line::table(suggestions.map(row).into()))?;
        terminal::print(Line::plain(format!("  {show}")))
    }
}

fn heading(title: &str, explanation: &str) -> Result<()> {
    terminal::print_all([Line::default(), Line::of(Tone::Strong, format!("{title}. ")).and(Tone::Plain, explanation)])
}
