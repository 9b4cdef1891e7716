// Timers and animation frames, which run only in ticks.

/** A step waits for a timeout that it set if it is this near: a debounce, but not a toast's lifetime. */
const NEAR_TIMEOUT_MS = 600;
/** An interval this short drives an animation; a longer one is a clock or a poll. */
const NEAR_INTERVAL_MS = 50;
const IDLE_PERIOD_MS = 50;
const MAX_TIMEOUTS_LEFT = 32;
/** Timers that set each other off through messages escape the nesting clamp, and would never let a tick end. */
const MAX_TIMERS_AT_ONCE = 10_000;

/** @typedef {{id: number, due: number, delay: number, repeats: boolean, nesting: number, cause: number, run: () => void, polls?: boolean}} Timer */

/** In the order in which they will run. @type {Timer[]} */
const timerQueue = [];
/** @type {Map<number, Timer>} */
const timersById = new Map();
/** @type {Map<number, {callback: Function, cause: number}>} */
const frameRequests = new Map();
/** The delays of the far timeouts that have run. @type {Set<number>} */
const delaysRun = new Set();
/** Those that stand still, with the time that each has left. @type {Map<Timer, number>} */
const heldTimeouts = new Map();
/** @type {number[]} */
let heldDelays = [];
let holdsIntervals = false;
/** The timer whose task is running, with its microtasks. @type {Timer | undefined} */
let runningTimer;
let lastTimerId = 0;
let timerNesting = 0;

/** @param {Timer} timer */
function enqueue(timer) {
  timer.nesting = timerNesting + 1;
  timersById.set(timer.id, timer);
  schedule(timer, timerNesting > 5 || timer.repeats ? Math.max(timer.delay, timerNesting > 5 ? 4 : 1) : timer.delay);
}

/** @param {Timer} timer @param {number} dueIn */
function schedule(timer, dueIn) {
  if (timer.repeats ? holdsIntervals && timer.polls === false : heldDelays.includes(timer.delay)) {
    heldTimeouts.set(timer, dueIn);
    return;
  }
  timer.due = clock.now + dueIn;
  let at = timerQueue.length;
  while (at > 0 && timerQueue[at - 1].due > timer.due) at--;
  timerQueue.splice(at, 0, timer);
}

/** An interval that has run without asking a server for anything may be a countdown. One that has asked is a poll. */
function noteRequest() {
  if (runningTimer) runningTimer.polls = true;
}

/** @param {number[]} delays @param {boolean} intervals */
function holdTimeouts(delays, intervals) {
  const all = [...timerQueue.splice(0).map((timer) => /** @type {const} */ ([timer, timer.due - clock.now])), ...heldTimeouts];
  heldTimeouts.clear();
  [heldDelays, holdsIntervals] = [delays, intervals];
  for (const [timer, dueIn] of all) schedule(timer, dueIn);
}

/** The delays of the far timeouts that are still to run for the first time. One that has run before may be a poll. */
function timeoutsLeft() {
  const left = timerQueue.filter(({ delay, repeats }) => !repeats && delay > NEAR_TIMEOUT_MS && !delaysRun.has(delay));
  return [...new Set(left.map(({ delay }) => delay))].slice(0, MAX_TIMEOUTS_LEFT);
}

/** @param {() => void} run @param {unknown} delay */
function startTimer(run, delay, repeats = false) {
  const id = ++lastTimerId;
  enqueue({ id, due: 0, delay: Math.max(0, Number(delay) | 0), repeats, nesting: 0, cause: clock.cause, run });
  return id;
}

/** @param {unknown} id */
function stopTimer(id) {
  const timer = timersById.get(Number(id));
  if (timer && !heldTimeouts.delete(timer)) timerQueue.splice(timerQueue.lastIndexOf(timer), 1);
  timersById.delete(Number(id));
}

/** Runs the timers due by `until`, each as a task of its own and at its own time. @param {number} until */
async function runTimers(until) {
  let ran = 0;
  const runNext = () => {
    const timer = timerQueue[0];
    timerNesting = 0;
    if (runningTimer) runningTimer.polls ??= false;
    runningTimer = undefined;
    if (isBusy()) return finishBusyWork();
    if (!timer || realm.isLeaving || timer.due > until || ++ran > MAX_TIMERS_AT_ONCE) return false;
    timerQueue.shift();
    timersById.delete(timer.id);
    Object.assign(clock, { now: Math.max(clock.now, timer.due), cause: timer.cause, reads: 0 });
    timerNesting = timer.nesting;
    if (timer.repeats) enqueue(timer);
    else if (timer.delay > NEAR_TIMEOUT_MS) delaysRun.add(timer.delay);
    runningTimer = timer;
    invoke(timer.run, []);
    return true;
  };
  while (await whenIdle(runNext));
  clock.cause = clock.step;
}

async function runFrameRequests() {
  const time = performanceNow();
  for (const [id, { callback, cause }] of new Map(frameRequests)) {
    // The most urgent priority, since a browser runs nothing else between the callbacks of one frame.
    const run = () => {
      clock.cause = cause;
      if (frameRequests.delete(id)) invoke(callback, [time]);
    };
    await postTask(run, { priority: 'user-blocking' });
  }
}

/** Milliseconds to the next timer or frame that the present step is waiting for. */
function nextHoldingTimer() {
  for (const request of frameRequests.values()) if (request.cause === clock.step) return 0;
  const holding = timerQueue.find(
    ({ cause, delay, repeats }) => cause === clock.step && delay <= (repeats ? NEAR_INTERVAL_MS : NEAR_TIMEOUT_MS),
  );
  return holding ? Math.max(0, holding.due - clock.now) : Infinity;
}

function ownTimers() {
  const evaluate = scope.eval;
  for (const [name, repeats] of /** @type {const} */ ([['setTimeout', false], ['setInterval', true]])) {
    wrapMethod(scope, name, (call, [handler, delay, ...args]) => {
      if (typeof handler === 'function') return startTimer(() => apply(handler, scope, args), delay, repeats);
      // The browser says whether the page's security policy allows code in a string.
      const allowed = call(handler);
      clearRealTimeout(allowed);
      return allowed && startTimer(() => evaluate(handler), delay, repeats);
    });
  }
  for (const name of ['clearTimeout', 'clearInterval', 'cancelIdleCallback']) wrapMethod(scope, name, (_, [id]) => stopTimer(id));
  wrapMethod(scope, 'requestIdleCallback', (_, [callback]) =>
    startTimer(() => {
      const end = readClock() + IDLE_PERIOD_MS;
      callback({ didTimeout: false, timeRemaining: () => Math.max(0, end - readClock()) });
    }, 1),
  );
  wrapMethod(scope, 'requestAnimationFrame', (call, [callback]) => {
    if (typeof callback !== 'function') return call(callback);
    frameRequests.set(++lastTimerId, { callback, cause: clock.cause });
    return lastTimerId;
  });
  wrapMethod(scope, 'cancelAnimationFrame', (_, [id]) => void frameRequests.delete(id));
  wrapMethod(AbortSignal, 'timeout', (_, [delay]) => {
    const controller = new AbortController();
    startTimer(() => controller.abort(new DOMException('signal timed out', 'TimeoutError')), delay);
    return controller.signal;
  });
  wrapMethod(scope.Scheduler.prototype, 'postTask', (call, [task, options]) =>
    options?.delay > 0
      ? new Promise((resolve) => startTimer(() => resolve(call(task, { ...options, delay: 0 })), options.delay))
      : call(task, options),
  );
}
