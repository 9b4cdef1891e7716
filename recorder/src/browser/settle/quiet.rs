//! Settling without a schedule: hand over whatever has come, and move the clock only when nothing else can happen.

use std::time::{Duration, Instant};

use reenact_store::event::{Input, Notice, SocketEvent};

use crate::{
    Result,
    browser::{
        Browser,
        feed::{FRAME_MS, WHOLE_BROWSER},
        network::is_chatter,
        page::Status,
        screen::Drawing,
    },
};

/// Near timers and animations hold a step for this much page time after the last thing that was handed over,
const HOLD_MS: u64 = 1500;
/// and for no more than this in all.
const MAX_HOLD_MS: u64 = 5000;
/// The page time given to a loop of animation frames that was already running.
const BACKGROUND_MS: u64 = 250;

const STEP_BOUND: Duration = Duration::from_secs(30);
/// How long a step goes on taking messages from streams and sockets,
const CHATTER_BOUND: Duration = Duration::from_secs(3);
/// and from other threads.
const RELEASE_BOUND: Duration = Duration::from_secs(15);
/// How long everything else waits for work that ends in a milestone, such as a database transaction.
const BUSY_PATIENCE: Duration = Duration::from_millis(500);
/// How long a step waits for work whose result will be held, such as a cache lookup.
const PENDING_PATIENCE: Duration = Duration::from_secs(3);
/// The shortest tick while page time follows real time, and how often deadlines are looked at.
const PACED_TICK: Duration = Duration::from_millis(50);
/// How far page time may be behind when the page is given something. Timers that it then sets are early by as much.
const MAX_LAG: Duration = Duration::from_millis(400);

/// One step's progress towards quiet.
struct Settling {
    began: Instant,
    /// The real time that page time has been brought up to.
    clock: Instant,
    /// Whether the page was given something since it last drew.
    is_dirty: bool,
    hold_until: u64,
    max_hold_until: u64,
    first_chatter: Option<Instant>,
    last_progress: Instant,
}

impl Settling {
    fn new(now: u64, clock: Instant, is_dirty: bool) -> Self {
        let began = Instant::now();
        Self {
            began,
            clock,
            is_dirty,
            hold_until: now + HOLD_MS,
            max_hold_until: now + MAX_HOLD_MS,
            first_chatter: None,
            last_progress: began,
        }
    }

    fn takes_chatter(&self) -> bool {
        self.first_chatter.is_none_or(|first| first.elapsed() < CHATTER_BOUND)
    }
}

impl Browser {
    /// Runs the page until it is quiet, and for at least `wait_ms`.
    pub(in crate::browser) async fn settle_quietly(&mut self, wait_ms: u32) -> Result<()> {
        let start = self.moment.now;
        let wait = Duration::from_millis(if self.world.is_live() { wait_ms.into() } else { 0 });
        let wait_until = start + u64::from(wait_ms);
        let mut settling = Settling::new(wait_until, Instant::now(), true);
        loop {
            let seen = self.calls.news;
            if self.hand_over_next(&mut settling, true).await? {
                continue;
            }
            if self.dialog.is_some() {
                return Ok(());
            }
            let awaited = self.awaited(&settling);
            if settling.began.elapsed() > STEP_BOUND + wait {
                self.notice(Notice::Unsettled { cause: awaited.unwrap_or_else(|| "the page stayed busy".into()) });
                return self.tick(FRAME_MS, &mut settling).await;
            }
            let pause =
                [awaited.map(|_| PACED_TICK), self.pace.lingering(), wait.checked_sub(settling.began.elapsed())];
            if let Some(pause) = pause.into_iter().flatten().max() {
                let before = self.moment.now;
                self.keep_pace(&mut settling, seen, pause).await?;
                settling.max_hold_until += self.moment.now - before;
            } else if self.calls.news == seen || settling.last_progress.elapsed() > PACED_TICK {
                let Some(ms) = self.next_tick(&settling, start, wait_until) else {
                    if settling.began.elapsed() > RELEASE_BOUND && self.next_release().is_some() {
                        self.notice(Notice::Unsettled { cause: "another thread kept sending messages".into() });
                    }
                    return Ok(());
                };
                self.tick(ms, &mut settling).await?;
            }
        }
    }

    /// Lets `duration` pass between steps, for the page as for everyone else.
    pub(in crate::browser) async fn run_in_real_time(&mut self, duration: Duration) -> Result<()> {
        if !self.world.is_live() {
            return self.wait_until(duration, |_| false).await.map(drop);
        }
        if self.pace.idle_clock.is_none() {
            // What happens from here on belongs to the next step.
            self.moment.step += 1;
            self.jump_to_present().await?;
        }
        let is_dirty = self.pace.drawing == Drawing::Due && self.is_drawable();
        let mut settling = Settling::new(self.moment.now, self.pace.idle_clock.unwrap_or_else(Instant::now), is_dirty);
        while let Some(remaining) = duration.checked_sub(settling.began.elapsed()) {
            let seen = self.calls.news;
            if self.dialog.is_some() {
                self.wait_until(remaining, |browser| browser.agent.has_news).await?;
            } else if !self.hand_over_next(&mut settling, true).await? {
                self.keep_pace(&mut settling, seen, remaining).await?;
            }
            if self.agent.has_news {
                break;
            }
        }
        self.pace.idle_clock = Some(settling.clock);
        Ok(())
    }

    /// Makes up for the time that the decider took.
    pub(in crate::browser) async fn catch_up(&mut self) -> Result<()> {
        if self.agent.just_ran.is_none() {
            self.keep_up(Duration::ZERO).await?;
            self.jump_to_present().await?;
        }
        self.pace.idle_clock = None;
        Ok(())
    }

    /// Brings a page that runs between steps up to the present, if it is at least `lag` behind.
    pub(in crate::browser) async fn keep_up(&mut self, lag: Duration) -> Result<()> {
        let Some(clock) = self.pace.idle_clock.filter(|clock| clock.elapsed() >= lag) else { return Ok(()) };
        self.pace.idle_clock = Some(Instant::now());
        self.tick(clock.elapsed().as_millis() as u64, &mut Settling::new(0, clock, false)).await
    }

    /// Some frameworks drop an event that is no later than its listener, so the date always moves a little.
    async fn jump_to_present(&mut self) -> Result<()> {
        let behind =
            if self.world.is_live() { jiff::Timestamp::now().as_millisecond() - self.moment.unix_ms() } else { 0 };
        self.feed(Input::DateJump { by_ms: behind.max(1).cast_unsigned() }, Duration::ZERO).await.map(drop)
    }

    /// Hands over everything that is ready, without moving the clock.
    pub(super) async fn hand_over_all(&mut self) -> Result<bool> {
        let mut settling = Settling::new(0, Instant::now(), false);
        while self.hand_over_next(&mut settling, false).await? {}
        Ok(settling.is_dirty)
    }

    /// Returns false if nothing was ready. `answer` is as for `admit_requests`.
    async fn hand_over_next(&mut self, settling: &mut Settling, answer: bool) -> Result<bool> {
        let seen = self.calls.news;
        // A page that is dirty has a tick ahead, so no step ends without a poll.
        if !(self.take_fresh_status() && settling.is_dirty) {
            self.poll_realms().await?;
        }
        self.admit_requests(answer)?;
        let input = match self.next_to_acknowledge() {
            Some(input) => input,
            None if self.dialog.is_some() || settling.began.elapsed() > STEP_BOUND => return Ok(false),
            None if self.statuses().any(|status| status.busy > 0)
                && settling.last_progress.elapsed() < BUSY_PATIENCE =>
            {
                return self.wait_for_news(seen, PACED_TICK).await.map(|_| true);
            }
            None => {
                // While the step goes on for another reason, holding messages back would only starve heartbeats.
                let takes_chatter = settling.takes_chatter() || self.network.awaited().is_some();
                let release = self.next_release().filter(|_| settling.began.elapsed() < RELEASE_BOUND);
                let Some(input) =
                    release.or_else(|| self.next_files()).or_else(|| self.network.next_arrival(takes_chatter))
                else {
                    return Ok(false);
                };
                input
            }
        };
        if matches!(input, Input::RealmStarted { .. }) {
            settling.first_chatter = None;
        }
        if is_chatter(&input) {
            settling.first_chatter.get_or_insert_with(Instant::now);
        } else {
            settling.hold_until = settling.hold_until.max(self.moment.now + HOLD_MS);
        }
        // A server may answer a request on an open socket, and one message of an answer is often followed by more.
        let may_be_followed = match &input {
            Input::Socket { exchange, .. } if self.network.holds_step(*exchange) => true,
            Input::Socket { event: SocketEvent::Open { .. }, .. } => true,
            Input::Chunk { .. } | Input::Socket { .. } => self.pace.lingering().is_some(),
            Input::Response { exchange, .. } => self.network.may_be_answered_on_channel(*exchange),
            _ => false,
        };
        if self.is_active_tab_navigating() {
            // The next document starts from the time at which it was asked for, so the wait for it does not count.
            settling.clock = Instant::now();
        } else if input.exchange().is_some() && self.world.is_live() && settling.clock.elapsed() > MAX_LAG {
            self.make_up_lag(settling).await?;
        }
        if !self.deliver_with_backlog(&input).await? {
            self.feed(input, Duration::ZERO).await?;
        }
        if may_be_followed {
            self.pace.expect_reply();
        }
        (settling.is_dirty, settling.last_progress) = (true, Instant::now());
        Ok(true)
    }

    /// Lets the time that was spent waiting pass now, so that it does not count against timers that are yet to be set.
    async fn make_up_lag(&mut self, settling: &mut Settling) -> Result<()> {
        let lag = std::mem::replace(&mut settling.clock, Instant::now()).elapsed().as_millis() as u64;
        settling.max_hold_until += lag;
        settling.hold_until += lag;
        self.feed(Input::Tick { by_ms: lag.try_into().unwrap_or(u32::MAX), render: false }, Duration::ZERO)
            .await
            .map(drop)
    }

    /// Something that has happened by itself, and only needs its place in the log.
    fn next_to_acknowledge(&self) -> Option<Input> {
        if let Some(realm) = self.realms.all.iter().find(|realm| !realm.started) {
            return Some(Input::RealmStarted { realm: realm.name.clone() });
        }
        if self.pace.milestones > self.pace.logged_milestones {
            return Some(Input::Reached { realm: WHOLE_BROWSER.into(), milestones: self.pace.milestones });
        }
        let realm = self.realms.started().find(|realm| realm.status.milestones > realm.logged_milestones)?;
        Some(Input::Reached { realm: realm.name.clone(), milestones: realm.status.milestones })
    }

    fn next_release(&self) -> Option<Input> {
        self.realms.started().find_map(|realm| {
            let (source, count) = realm.status.ready.clone()?;
            Some(Input::Release { realm: realm.name.clone(), source, count })
        })
    }

    fn statuses(&self) -> impl Iterator<Item = &Status> {
        self.realms.started().map(|realm| &realm.status)
    }

    /// Something under way outside page time that the step should wait for.
    fn awaited(&mut self, settling: &Settling) -> Option<String> {
        let is_working = self.statuses().any(|status| status.pending + status.busy > 0)
            && settling.last_progress.elapsed() < PENDING_PATIENCE;
        let local = [
            (self.is_expecting_realm(), "a page or worker was starting"),
            (self.files.is_downloading(), "a download was running"),
            (is_working, "the page was working"),
        ];
        let request = self.network.awaited().map(|url| format!("{url} had not answered"));
        request.or_else(|| local.into_iter().find(|&(applies, _)| applies).map(|(_, cause)| cause.into()))
    }

    /// Ticks if real time has reached something that is due, and otherwise waits for that, for news or for `pause`.
    async fn keep_pace(&mut self, settling: &mut Settling, seen: u64, pause: Duration) -> Result<()> {
        if self.pace.hides_latency && self.network.awaited().is_some() {
            self.wait_for_news(seen, pause).await?;
            settling.clock = Instant::now();
            return Ok(());
        }
        let due = self
            .next_due(settling)
            .filter(|_| !self.is_active_tab_navigating())
            .map(|ms| Duration::from_millis(ms).max(PACED_TICK));
        let owed = settling.clock.elapsed();
        // Answers that follow each other closely are better not parted by a tick, which a replay would have to repeat.
        let lull = PACED_TICK.saturating_sub(settling.last_progress.elapsed());
        match due.map(|due| due.saturating_sub(owed).max(lull)) {
            Some(Duration::ZERO) => self.tick(owed.as_millis() as u64, settling).await,
            remaining => {
                self.wait_for_news(seen, remaining.map_or(pause, |remaining| remaining.min(pause))).await.map(drop)
            }
        }
    }

    /// Milliseconds to the next tick that would do anything.
    fn next_due(&self, settling: &Settling) -> Option<u64> {
        if settling.is_dirty || self.statuses().any(|status| status.wants_frame) {
            return Some(FRAME_MS);
        }
        self.statuses().flat_map(|status| [status.timer_in, status.hold_for]).flatten().min()
    }

    /// How far to move the clock, unless the step is over.
    fn next_tick(&self, settling: &Settling, start: u64, wait_until: u64) -> Option<u64> {
        let now = self.moment.now;
        let is_held = now < settling.hold_until.min(settling.max_hold_until)
            && self.statuses().any(|status| status.hold_for.is_some());
        let is_animating = now < start + BACKGROUND_MS && self.statuses().any(|status| status.wants_frame);
        let waiting = wait_until.checked_sub(now).filter(|&ms| ms > 0);
        let goes_on = settling.is_dirty || is_held || is_animating || waiting.is_some();
        goes_on.then(|| self.next_due(settling).into_iter().chain(waiting).min().unwrap_or_default().max(FRAME_MS))
    }

    async fn tick(&mut self, ms: u64, settling: &mut Settling) -> Result<()> {
        (settling.clock, settling.is_dirty) = (Instant::now(), false);
        let tick = Input::Tick { by_ms: ms.try_into().unwrap_or(u32::MAX), render: self.is_drawable() };
        self.feed(tick, Duration::ZERO).await.map(drop)
    }
}
