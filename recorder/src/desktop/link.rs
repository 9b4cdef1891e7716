//! The connection to a machine, which is made again when it drops. Nothing that was sent is ever sent twice.

use std::{sync::Arc, time::Duration};

use reenact_store::{Pixels, event::Point};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use super::{
    Machine, Screen,
    rfb::{Connection, Message},
};
use crate::{Error, Result};

/// How long the VNC server of a machine that has just been started is given to listen.
const BOOT_BOUND: Duration = Duration::from_secs(60);
const RESTORE_BOUND: Duration = Duration::from_secs(20);
/// For a connection to give its first frame, or to answer.
const ANSWER_BOUND: Duration = Duration::from_secs(30);
const FAREWELL_BOUND: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// Proxies close a connection that is silent for long, and a rented sandbox counts that as being idle.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// A server that takes connections only to drop them is given up on.
const MAX_DROPS_A_MINUTE: usize = 10;

pub struct Link {
    machine: Box<dyn Machine>,
    /// Absent once it has failed to answer, or been closed.
    connection: Option<Connection>,
    screen: watch::Sender<Arc<Pixels>>,
    changes: watch::Receiver<Arc<Pixels>>,
    news: watch::Receiver<Arc<Pixels>>,
    last_exchange: Instant,
    drops: Vec<Instant>,
}

impl Link {
    /// Also returns where the pointer is.
    pub async fn open(machine: Box<dyn Machine>, Screen(screen): Screen, is_booting: bool) -> Result<(Self, Point)> {
        let (changes, news) = (screen.subscribe(), screen.subscribe());
        let mut link =
            Self { machine, connection: None, screen, changes, news, last_exchange: Instant::now(), drops: Vec::new() };
        if let Err(error) = link.connect(if is_booting { BOOT_BOUND } else { Duration::ZERO }, None).await {
            let error = Error::Setup(format!("cannot connect to {}: {error}", link.machine.place()));
            return Err(error.after_closing(link.machine.stop().await));
        }
        let Pixels { width, height, .. } = *link.pixels();
        Ok((link, Connection::middle(width, height)))
    }

    /// Connects anew, and sends `greeting` first.
    pub async fn restore(&mut self, greeting: &[Message]) -> Result<()> {
        let cause = self.connection.take().and_then(|old| old.failure()).unwrap_or("it stopped answering".into());
        self.drops.retain(|at| at.elapsed() < Duration::from_secs(60));
        self.drops.push(Instant::now());
        let restored = match self.drops.len() {
            ..=MAX_DROPS_A_MINUTE => self.connect(RESTORE_BOUND, Some(greeting)).await,
            _ => Err(Error::Computer("it keeps dropping".into())),
        };
        let place = self.machine.place();
        restored.map_err(|error| {
            Error::Computer(format!("the connection to {place} was lost ({cause}) and cannot be restored: {error}"))
        })
    }

    async fn connect(&mut self, patience: Duration, greeting: Option<&[Message]>) -> Result<()> {
        let began = Instant::now();
        loop {
            let attempt = async {
                let stream = self.machine.connect().await?;
                Connection::open(stream, self.machine.password(), greeting, self.screen.clone()).await
            };
            let late = |_| Err(Error::Computer(format!("no picture came within {} s", ANSWER_BOUND.as_secs())));
            match timeout(ANSWER_BOUND, attempt).await.unwrap_or_else(late) {
                Err(Error::Computer(_)) if began.elapsed() < patience => sleep(RETRY_PAUSE).await,
                connected => return connected.map(|connection| self.connection = Some(connection)),
            }
        }
    }

    pub fn is_open(&self) -> bool {
        self.connection.as_ref().is_some_and(|connection| connection.failure().is_none())
    }

    pub fn is_busy(&self) -> bool {
        self.machine.is_busy()
    }

    pub fn can_paste(&self) -> bool {
        self.connection.as_ref().is_some_and(Connection::takes_unicode_clipboard)
    }

    /// The screen after the latest whole update.
    pub fn pixels(&self) -> Arc<Pixels> {
        self.screen.borrow().clone()
    }

    /// Whether the screen has changed since this was last asked.
    pub fn has_news(&mut self) -> bool {
        self.news.borrow_and_update().has_changed()
    }

    /// Sends `messages`, and returns whether the server has taken them. If not, the link is no longer open.
    pub async fn exchange(&mut self, messages: Vec<Message>) -> bool {
        let Some(connection) = &self.connection else { return false };
        let answered = timeout(ANSWER_BOUND, connection.exchange(&messages)).await;
        self.last_exchange = Instant::now();
        answered.inspect_err(|_| self.connection = None).unwrap_or(false)
    }

    /// Returns when the screen has changed, or after `most`.
    pub async fn await_change(&mut self, most: Duration) {
        if self.last_exchange.elapsed() > KEEP_ALIVE {
            self.exchange(Vec::new()).await;
        }
        let _ = timeout(most, self.changes.changed()).await;
    }

    pub async fn close(&mut self, farewell: Vec<Message>) -> Result<()> {
        let _ = timeout(FAREWELL_BOUND, self.exchange(farewell)).await;
        self.connection = None;
        self.machine.stop().await
    }
}
