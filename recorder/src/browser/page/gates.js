// Results that other threads produce are held here until reenact releases them, so that their order can be logged.

/** In order of arrival. @type {{source: string, cause: number | null, deliver: () => void}[]} */
const heldResults = [];
/** @type {Map<string, number>} */
const sourceCounts = new Map();
const progress = { pending: 0, busy: 0, milestones: 0 };
let onProgress = () => {};

/** A name that is the same in a replay, as the page starts the same work in the same order. @param {string} kind */
function nextSource(kind) {
  const count = (sourceCounts.get(kind) ?? 0) + 1;
  sourceCounts.set(kind, count);
  return `${kind}#${count}`;
}

function announceProgress() {
  onProgress();
  if (config.live) report({ type: 'wake' });
}

/** @param {string} source @param {() => void} deliver @param {number | null} cause */
function hold(source, deliver, cause = null) {
  heldResults.push({ source, cause, deliver });
  announceProgress();
}

/** Resolves to whether `condition` came true within `ms` of real time. @param {() => boolean} condition @param {number} ms */
async function progressUntil(condition, ms) {
  if (condition()) return true;
  let timeout = 0;
  await new Promise((resolve) => {
    timeout = realTimeout(() => resolve(0), ms);
    onProgress = () => condition() && resolve(0);
  });
  onProgress = () => {};
  clearRealTimeout(timeout);
  return condition();
}

/** The source of the result that came first, and how many came from it in a row. @returns {[string, number] | null} */
function firstHeld() {
  const [first] = heldResults;
  const other = heldResults.findIndex(({ source }) => source !== first.source);
  return first ? [first.source, other < 0 ? heldResults.length : other] : null;
}

/** @param {string} source @param {number} patience */
async function release(source, patience) {
  const position = () => heldResults.findIndex((held) => held.source === source);
  if (!(await progressUntil(() => position() >= 0, patience))) return false;
  const [{ cause, deliver }] = heldResults.splice(position(), 1);
  clock.cause = cause ?? clock.step;
  await whenIdle(deliver);
  return true;
}

/**
 * @template T
 * @param {string} kind
 * @param {Promise<T>} promise
 * @param {boolean} isLocal Whether it settles soon by itself, so that a step should wait for it.
 * @returns {Promise<T>}
 */
function gatePromise(kind, promise, isLocal = true) {
  const source = nextSource(kind);
  const { cause } = clock;
  progress.pending += Number(isLocal);
  return new Promise((resolve, reject) => {
    const arrive = (/** @type {(value: any) => void} */ settle) => (/** @type {unknown} */ value) => {
      progress.pending -= Number(isLocal);
      hold(source, () => settle(value), cause);
    };
    apply(nativeThen, promise, [arrive(resolve), arrive(reject)]);
  });
}

/** Keeps an event from the page's listeners, and returns what hands it to them. @param {Event} event */
function intercept(event) {
  const target = /** @type {EventTarget} */ (event.currentTarget);
  event.stopImmediatePropagation();
  return () => {
    // Outside the DOM tree, Chromium leaves an event stopped until it is initialised again.
    event.initEvent(event.type, event.bubbles, event.cancelable);
    dispatch(target, event);
  };
}

/**
 * Must be called before the page can add a listener of its own.
 * @param {EventTarget} target
 * @param {string[]} types
 * @param {() => string | undefined} sourceNow No source lets the event through.
 * @param {() => boolean} isWanted
 */
function gateEvents(target, types, sourceNow, isWanted = () => true) {
  for (const type of types) {
    listen(target, type, (/** @type {Event} */ event) => {
      const source = event.isTrusted && sourceNow();
      if (!source) return;
      const deliver = intercept(event);
      for (const port of /** @type {MessageEvent} */ (event).ports ?? []) gatePort(port).source = nextSource('port');
      hold(source, () => isWanted() && deliver());
    });
  }
}

/** Counts an event that cannot be held. A replay waits for the same count before it goes on. */
function milestone() {
  progress.milestones++;
  announceProgress();
}

/** Marks the realm busy until `target` fires one of `types`. @param {EventTarget} target @param {string[]} types */
function busyUntil(target, types) {
  let isOver = false;
  progress.busy++;
  for (const type of types) {
    listen(target, type, (/** @type {Event} */ event) => {
      if (isOver || event.target !== target) return;
      isOver = true;
      progress.busy--;
      milestone();
    });
  }
}

/** How long work that cannot be held may keep everything else waiting. */
const BUSY_PATIENCE_MS = 3000;
/** Work that has outlasted that, and is not waited for again. */
let overdueWork = 0;

function isBusy() {
  overdueWork = Math.min(overdueWork, progress.busy);
  return progress.busy > overdueWork;
}

/** Work that cannot be held takes no page time, or its events would race the next timer. */
async function finishBusyWork() {
  if (!(await progressUntil(() => !isBusy(), BUSY_PATIENCE_MS))) overdueWork = progress.busy;
  return true;
}

/** The methods whose promises another thread or process settles, by the name of their class or namespace. */
const OFF_THREAD_METHODS = {
  Blob: 'arrayBuffer bytes text',
  Cache: 'add addAll delete keys match matchAll put',
  CacheStorage: 'delete has keys match open',
  Clients: 'claim get matchAll',
  Clipboard: 'read readText write writeText',
  CookieStore: 'delete get getAll set',
  FileSystemDirectoryHandle: 'getDirectoryHandle getFileHandle removeEntry',
  FileSystemFileHandle: 'createSyncAccessHandle createWritable getFile',
  FontFace: 'load',
  FontFaceSet: 'load',
  IDBFactory: 'databases',
  MediaDevices: 'enumerateDevices',
  NavigatorUAData: 'getHighEntropyValues',
  OffscreenCanvas: 'convertToBlob',
  Permissions: 'query',
  Request: 'blob',
  Response: 'blob',
  ServiceWorkerContainer: 'getRegistration getRegistrations register',
  ServiceWorkerRegistration: 'unregister update',
  StorageManager: 'estimate getDirectory persist persisted',
  SubtleCrypto: 'decrypt deriveBits deriveKey digest encrypt exportKey generateKey importKey sign unwrapKey verify wrapKey',
  WebAssembly: 'compile compileStreaming instantiate instantiateStreaming',
  Worklet: 'addModule',
  self: 'createImageBitmap',
};

function gateOffThreadWork() {
  // The browser checks for a new version out of interception's sight, so a run keeps the one that it began with.
  wrapMethod(scope.ServiceWorkerRegistration?.prototype, 'update', async (_call, _args, registration) => registration);
  for (const [owner, methods] of Object.entries(OFF_THREAD_METHODS)) {
    // The class of `document.fonts` has no global name.
    const home = owner === 'FontFaceSet' ? Object.getPrototypeOf((inDocument ? document : scope).fonts ?? {}) : scope[owner];
    for (const method of methods.split(' ')) {
      wrapMethod(home?.prototype ?? home, method, (call, args) => gatePromise(method, call(...args)));
    }
  }
  wrapAccessor(scope.ServiceWorkerContainer?.prototype, 'ready', { get: (read) => gatePromise('ready', read(), false) });
  // The browser would encode it in idle time between frames.
  wrapMethod(scope.HTMLCanvasElement?.prototype, 'toBlob', (_, [callback, ...options], canvas) => {
    const [, type, data] = /^data:(.+);base64,(.*)/.exec(canvas.toDataURL(...options)) ?? [];
    startTimer(() => callback(data ? new Blob([fromBase64(data)], { type }) : null), 0);
  });
  // Getting a lock is a message from the browser; what the page then does with it may take for ever.
  wrapMethod(scope.LockManager?.prototype, 'request', (call, args) => {
    const [callback, source] = [args.pop(), nextSource('lock')];
    report({ type: 'posted' });
    const granted = (/** @type {unknown} */ lock) => new Promise((resolve) => hold(source, () => resolve(lock))).then(callback);
    return call(...args, granted);
  });
}
