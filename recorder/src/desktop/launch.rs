//! Starts a desktop, or finds it, and connects.

use reenact_store::{
    RunWriter,
    event::{DesktopKind, DesktopSetup, Event, Viewport},
};

use super::{
    Desktop, DesktopOptions, Machine, Source, input::Devices, link::Link, local::LocalDesktop, own_server::OwnServer,
    settle::Pace, tensorlake::Sandbox,
};
use crate::{Result, browser::Window};

/// Logs `DesktopStarted`. Only a local desktop takes on `screen` and `timezone`; the others have their own.
pub async fn launch(options: &DesktopOptions, screen: Viewport, timezone: &str, log: RunWriter) -> Result<Desktop> {
    let kind = options.kind();
    let machine: Box<dyn Machine> = match options.source.clone() {
        None | Some(Source::Local) => Box::new(LocalDesktop::start(options, screen, timezone, None).await?),
        Some(Source::Tensorlake(rental)) => {
            log.conceal(rental.account.key());
            Box::new(Sandbox::rent(rental, options.has_network).await?)
        }
        Some(Source::Vnc { host, port, password }) => Box::new(OwnServer { host, port, password }),
    };
    let (place, shown) = (machine.place(), options.screen.clone().unwrap_or_default());
    let (mut link, pointer) = Link::open(machine, shown, kind != DesktopKind::Vnc).await?;
    let screen = Viewport { width: link.pixels().width, height: link.pixels().height };
    let window = match &options.window {
        Some(browser) => match Window::open(browser, screen).await {
            Ok(window) => Some(window),
            Err(error) => return Err(error.after_closing(link.close(Vec::new()).await)),
        },
        None => None,
    };
    log.append(Event::DesktopStarted(DesktopSetup {
        kind,
        place,
        screen,
        timezone: timezone.into(),
        has_network: options.has_network,
        has_shared_folder: options.shared_folder.is_some() && kind == DesktopKind::Local,
    }));
    let (devices, pace) = (Devices::new(pointer, kind), Pace::of(kind));
    Ok(Desktop { link, log, devices, pace, meanwhile: Default::default(), window, logged: None, notices: Vec::new() })
}
