use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Result, ensure};
use reenact_recorder::browser::{BrowserOptions, BrowserPool};
use reenact_replayer::{CheckOptions, Results};
use reenact_store::{Log, event::DesktopKind};
use tokio::sync::Mutex;

use super::{
    options::{CompareArgs, DesktopArgs, ExecutableArgs, NetworkArgs, RemoteArgs, SiteArgs, UploadArgs, VariableArgs},
    replay::frames_folder,
};
use crate::{
    checking::{
        Plan, access,
        planning::{checking, plan, site_options},
    },
    exit::Exit,
    logs::{LogArgs, Logs},
    settings::{self, Settings},
    suite::{Suite, SuiteArgs},
    terminal::{consent::Approver, interrupts::Interrupts, prompt::Prompt},
};

/// Repeat recorded runs on the live site, without the model, and say what has changed
///
/// Acts on the live site, and needs no key. Before it acts on an origin that is neither loopback nor named by a flag or
/// a setting, it asks. Each result is a run in the cache folder, which `accept` can make the new baseline.
#[derive(clap::Args)]
pub struct Args {
    /// The recordings to check [default: every baseline]
    #[arg(value_name = "RUN")]
    runs: Vec<String>,
    #[command(flatten)]
    site: SiteArgs,
    /// Fail a step whose target has moved, instead of following it
    #[arg(long)]
    no_heal: bool,
    /// Run the scripts that an attached agent's recording holds. They can do all that the page can, so trust the log
    #[arg(long)]
    allow_scripts: bool,
    /// First check the unchanged site several times, and add ignore rules for what varies to reenact.toml
    #[arg(long)]
    learn: bool,
    /// Load documents, scripts and styles live, but answer data requests and sockets from the log
    #[arg(long, conflicts_with = "login")]
    recorded_api: bool,
    #[command(flatten)]
    compare: CompareArgs,
    /// How long a quiet page is given to show what it did before [default: 10]
    #[arg(long, value_name = "SECONDS")]
    patience: Option<String>,
    /// Confirm the steps that needed a safety confirmation when they were recorded
    #[arg(short, long)]
    yes: bool,
    /// Log the results in this file, for `diff` and `accept --from`, and not in the cache folder
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Write the frames that this check captures as 0000.png, 0001.png, ... Several runs get a subfolder each
    #[arg(long, value_name = "DIR")]
    frames: Option<PathBuf>,
    #[command(flatten)]
    log: LogArgs,

    #[command(flatten, next_help_heading = "Signing in and test data")]
    variables: VariableArgs,
    /// Start with the cookies and local storage in this file, in Playwright's format
    #[arg(long, value_name = "FILE")]
    storage_state: Option<String>,
    /// Check this run first, once, and start the others with the cookies and local storage that it ends with
    #[arg(long, value_name = "RUN")]
    login: Option<String>,

    /// Show the window
    #[arg(long, help_heading = "Browser")]
    headed: bool,
    #[command(flatten, next_help_heading = "Browser")]
    browser: ExecutableArgs,
    #[command(flatten)]
    remote: RemoteArgs,
    #[command(flatten)]
    uploads: UploadArgs,
    #[command(flatten, next_help_heading = "Network")]
    network: NetworkArgs,
    #[command(flatten)]
    desktop: DesktopArgs,
    #[command(flatten)]
    suite: SuiteArgs,
}

pub async fn run(args: Args, settings: &Settings) -> Result<Exit> {
    let (interrupts, prompt) = (Interrupts::listen()?, Arc::new(Prompt::open()));
    let mut logs = Logs::new(&args.log, settings)?;
    let approver = Approver::new(args.yes, &prompt, &interrupts);
    let options = CheckOptions { consent: Some(Arc::new(Mutex::new(approver))), ..options(&args, settings, &logs)? };
    let mut suite = args.suite.plan(&args.runs, &mut logs, settings)?;
    // A remote browser or a VNC server serves one run at a time.
    if args.headed || options.browser.remote.is_some() || options.desktop.kind() == DesktopKind::Vnc {
        suite.jobs = 1;
    }
    let plans = plans(&mut suite, &args, &options, settings);
    let has_desktop = plans.iter().any(|plan| plan.recording.1.desktop().is_some());
    ensure!(
        has_desktop || plans.is_empty() || !args.desktop.is_given(),
        "none of these runs was recorded on a desktop"
    );
    let sign_in = [args.login.as_deref(), args.storage_state.as_deref()];
    let mut checking = checking(plans, sign_in, &args.network, &options, &mut logs, settings)?;
    if !args.recorded_api {
        let mut plans: Vec<_> = checking.plans.iter_mut().chain(&mut checking.login).collect();
        access::allow_origins(&mut plans, &prompt).await?;
        access::supply_secrets(&mut plans, &args.variables.grants(settings)?, settings)?;
    }
    if args.learn {
        checking.learn(&settings.tables().ignore, &interrupts).await?;
    }
    checking.run(suite, &logs.cache, &interrupts).await
}

/// Those that all flows share.
fn options(args: &Args, settings: &Settings, logs: &Logs) -> Result<CheckOptions> {
    let browser = BrowserOptions { uploads: args.uploads.resolve()?, ..args.browser.resolve(settings, args.headed)? };
    Ok(CheckOptions {
        desktop: args.desktop.resolve(settings, args.network.named_hosts(settings)?, &browser)?,
        browser: BrowserOptions { pool: Some(BrowserPool::default()), ..args.remote.apply(browser, settings)? },
        results: match args.save.as_deref() {
            Some(file) => Results::new(results_file(file)?, settings::operator()).keeping_all(),
            None => Results::new(logs.cache.results_log()?, settings::operator()),
        },
        compare: args.compare.resolve(settings)?,
        variables: args.variables.plain(settings)?,
        no_heal: args.no_heal,
        allows_scripts: args.allow_scripts,
        recorded_api: args.recorded_api,
        ..site_options(&args.site, &args.network, args.patience.as_deref(), settings)?
    })
}

/// `--save flows/*.db` makes the first flow the results' file.
fn results_file(path: &Path) -> Result<PathBuf> {
    let has_baselines = path.exists() && !Log::open(path)?.baselines()?.is_empty();
    ensure!(!has_baselines, "{} holds recordings. Give --save a file of its own", path.display());
    Ok(path.to_owned())
}

/// A flow that cannot be planned fails by itself.
fn plans(suite: &mut Suite, args: &Args, options: &CheckOptions, settings: &Settings) -> Vec<Plan> {
    let (all, mut plans) = (Vec::from_iter(suite.recordings().cloned()), Vec::new());
    for flow in &mut suite.flows {
        let Ok(found) = &flow.recording else { continue };
        let frames_dir = args.frames.as_deref().map(|folder| frames_folder(folder, found, &all));
        match plan(found, &args.network, &CheckOptions { frames_dir, ..options.clone() }, settings) {
            Ok(plan) => plans.push(plan),
            Err(error) => flow.recording = Err(error),
        }
    }
    plans
}
