// The realm's side of the conversation with reenact.

const realFrame = inDocument ? requestAnimationFrame.bind(scope) : undefined;
/** A sandboxed frame without scripts never calls back, not even our code. */
const runsCallbacks = !inDocument || (() => {
  let didRun = false;
  const probe = new EventTarget();
  listen(probe, 'probe', () => (didRun = true));
  dispatch(probe, new Event('probe'));
  return didRun;
})();
/** Operations wait their turn, as one can be stuck behind a dialog. @type {Promise<unknown>} */
let lastOperation = Promise.resolve();

/** @returns {RealmStatus} */
function currentStatus(missed = false) {
  const finite = (/** @type {number} */ ms) => (Number.isFinite(ms) ? Math.max(0, Math.ceil(ms)) : null);
  const focused = inDocument && document.hasFocus() ? focusedElement() : null;
  return {
    missed,
    timerIn: finite((timerQueue[0]?.due ?? Infinity) - clock.now),
    holdFor: finite(Math.min(nextHoldingTimer(), inDocument ? timeToAnimationsEnd() : Infinity)),
    wantsFrame: frameRequests.size > 0,
    ready: realm.isLeaving ? null : firstHeld(),
    pending: progress.pending,
    busy: progress.busy + historyMoves + Number(isClosed() ?? 0),
    milestones: progress.milestones,
    drawable: !inDocument || isDrawable(),
    parsing: isParsing(),
    passwordField: focused && isPassword(focused) ? focused.getAttribute('name') || focused.id : null,
  };
}

/** Whether nothing in the head still holds back the first frame. */
function isDrawable() {
  if (document.readyState === 'complete') return true;
  const sheets = /** @type {NodeListOf<HTMLLinkElement>} */ (document.querySelectorAll('head link[rel=stylesheet][href]'));
  return Boolean(document.body) && [...sheets].every((link) => link.sheet || link.disabled || !matchMedia(link.media).matches);
}

/** Resolves to false if it waited in vain. @param {Operation} operation @param {Moment} moment */
async function perform(operation, moment) {
  switch (operation.type) {
    case 'tick': {
      realm.isLeaving = false;
      // A browser that draws by its own clock would send the animations' events between any two timers.
      const moveAnimations = planAnimations(moment.now);
      await runTimers(moment.now);
      clock.now = moment.now;
      moveAnimations();
      await runFrameRequests();
      return true;
    }
    case 'release':
      for (let left = operation.count; left > 0 && !realm.isLeaving; left--) {
        if (!(await release(operation.source, operation.patience))) return false;
      }
      return true;
    case 'consume':
      if (inDocument && operation.picture) keepPicture(operation.picture);
      return true;
    case 'holdTimeouts':
      holdTimeouts(operation.delays, operation.intervals);
      return true;
    case 'reach':
      return progressUntil(() => progress.milestones >= operation.milestones, operation.patience);
    case 'chunk':
      await whenIdle(() => openStreams.get(operation.exchange)?.chunk(fromBase64(operation.data)));
      return true;
    case 'streamEnd': {
      const stream = openStreams.get(operation.exchange);
      openStreams.delete(operation.exchange);
      await whenIdle(() => stream?.end(operation.complete));
      return true;
    }
    case 'socket':
      await whenIdle(() => openSockets.get(operation.socket)?.(operation.event));
      return true;
    default:
      return true;
  }
}

/** @param {Operation} operation @param {Moment} moment */
async function operate(operation, moment) {
  if (operation.type !== 'series') return currentStatus(!(await performFully(operation, moment)));
  for (const each of operation.operations) if (!realm.isLeaving) await performFully(each, moment);
  return currentStatus();
}

/** Performs an operation, then lets everything that follows from it at this moment run. @param {Operation} operation @param {Moment} moment */
async function performFully(operation, moment) {
  // An input event or a frame may have left tasks behind, and they belong to the moment that is ending.
  if (runsCallbacks) await finishTasks();
  Object.assign(clock, { dateOffset: moment.dateOffset, step: moment.step, cause: moment.step, reads: 0 });
  realm.copied ||= moment.copied;
  if (operation.type !== 'tick' || !runsCallbacks) {
    planAnimations(moment.now)();
    clock.now = moment.now;
  }
  let succeeded = true;
  if (runsCallbacks) {
    succeeded = await perform(operation, moment);
    const isPlain = operation.type === 'settle' || operation.type === 'consume';
    const hasTimers = timerQueue[0]?.due <= clock.now && !(operation.type === 'consume' && isParsing());
    if (!isPlain || isBusy() || hasTimers) await runTimers(clock.now);
  }
  if (inDocument) tendDocument();
  return succeeded;
}

function tendDocument() {
  keepCaretSteady();
  watchDocument();
  watchWidgets();
  watchPickers();
}

/** The control object of the document that made this one, if it is of the same origin. */
function creator() {
  try {
    const maker = parent === self ? location.protocol === 'about:' && opener : parent;
    return maker ? /** @type {typeof control | undefined} */ (maker[CONTROL]) : undefined;
  } catch {
    return undefined;
  }
}

/** This frame's place among its parents' frames, which can be read across origins. @param {Window} frame @returns {string} */
function framePath(frame = self) {
  if (frame.parent === frame) return '';
  let index = frame.parent.length - 1;
  while (index >= 0 && frame.parent[index] !== frame) index--;
  return `${framePath(frame.parent)}.${index}`;
}

/** Lengths stay the same when a secret in a URL is replaced. @param {string} given */
function documentName(given) {
  return given + (given.endsWith('~') ? `${location.href.length}:${document.referrer.length}` : '') + framePath();
}

const control = {
  /** @param {string} name @param {Moment} moment @param {string} bindingName */
  start(name, moment, bindingName) {
    realm.binding = scope[bindingName] ?? realm.binding;
    delete scope[bindingName];
    // A frame made by a script may be made in the middle of a tick.
    const inherited = inDocument ? creator()?.nameChild() : undefined;
    const { copied } = inherited?.moment ?? moment;
    Object.assign(realm, { name: inherited?.name ?? (inDocument ? documentName(name) : (takeWorkerName() ?? name)), copied });
    realm.isLeaving = realm.isUnloading = false;
    startClock(inherited?.moment ?? moment);
    seedRandomness();
    if (inDocument) tendDocument();
    report({ type: 'hello', realm: realm.name });
  },
  /** @returns {{name: string, moment: Moment}} */
  nameChild() {
    const { now, dateOffset, step } = clock;
    return { name: `${realm.name}/frame#${++realm.children}`, moment: { now, dateOffset, step, copied: realm.copied } };
  },
  /** @param {Operation} operation @param {Moment} moment */
  operate(operation, moment) {
    if (!runsCallbacks) return operate(operation, moment);
    const previous = lastOperation;
    const next = (async () => {
      try {
        await previous;
      } catch {
        // Its own caller has been told.
      }
      return operate(operation, moment);
    })();
    lastOperation = next;
    return next;
  },
  /** Changes nothing, so a recording may ask as often as it likes. */
  async poll() {
    if (runsCallbacks) await whenIdle();
    return currentStatus();
  },
  async read() {
    if (runsCallbacks) await whenIdle();
    return { ...readDocument(), timeoutsLeft: timeoutsLeft() };
  },
  /** Resolves once the browser has drawn a frame by its own clock. @param {number} patience */
  nextFrame: (patience) =>
    new Promise((resolve) => {
      if (!runsCallbacks) return resolve(0);
      realFrame?.(() => resolve(whenIdle(() => 0)));
      realTimeout(() => resolve(0), patience);
    }),
  /** The thread passes a frame on in the task that begins it. Where no callback runs, this never resolves. */
  frameHandedOver: () => new Promise((resolve) => realFrame?.(() => resolve(whenIdle()))),
  startClock,
  ownRefresh,
  findTarget,
  findControls,
  findLike,
  surveyDocument,
  keyboardOrigin,
  beginWatch,
  endWatch,
  findTouched,
  enact,
  addressOf,
  nodeAt,
  /** @param {number} index */
  foundFrame: (index) => framesFound[index],
};

function install() {
  defineProperty(scope, CONTROL, { value: control });
  ownDates();
  ownPerformance();
  ownTimers();
  ownRandomness();
  gateOffThreadWork();
  gateMessaging();
  countStorageWork();
  countServiceWorkerEvents();
  nameUncontrolledFeatures();
  noteGpuUse();
  ownRequests();
  ownSockets();
  if (!inDocument) return;
  ownDocumentDates();
  ownAnimations();
  ownWindowSize();
  ownWidgets();
  ownPickers();
  countHistoryMoves();
  guardClipboard();
}

install();
