// Events that must reach the page when the browser sends them. They are counted, so that a replay can wait for them.

/** How long a move through history counts as under way. It fires nothing if there is nowhere to go. */
const HISTORY_PATIENCE_MS = 250;

function countStorageWork() {
  for (const method of ['open', 'deleteDatabase']) {
    wrapMethod(IDBFactory.prototype, method, (call, args) => watched(call(...args), ['success', 'error', 'blocked']));
  }
  wrapMethod(IDBDatabase.prototype, 'transaction', (call, args) => watched(call(...args), ['complete', 'abort']));
  for (const method of ['readAsArrayBuffer', 'readAsBinaryString', 'readAsDataURL', 'readAsText']) {
    wrapMethod(FileReader.prototype, method, (call, args, reader) => void (call(...args), watched(reader, ['loadend'])));
  }
}

/** @param {EventTarget} target @param {string[]} types */
function watched(target, types) {
  busyUntil(target, types);
  return target;
}

function countServiceWorkerEvents() {
  if (!scope.ServiceWorkerGlobalScope) return;
  // The browser takes a moment to get from one stage of a service worker's life to the next.
  const expectMore = () => report({ type: 'posted' });
  for (const type of ['install', 'activate', 'message']) listen(scope, type, () => (expectMore(), milestone()));
  wrapMethod(scope.ExtendableEvent.prototype, 'waitUntil', (call, [work]) => call(Promise.resolve(work).finally(expectMore)));
}

let historyMoves = 0;

function countHistoryMoves() {
  listen(scope.navigation, 'navigate', (event) => {
    if (isDecoyRefresh(event)) return;
    // Nothing else announces the download of a link with a `download` attribute.
    if (event.downloadRequest !== null) report({ type: 'posted' });
    else if (!event.destination.sameDocument && parent === self) realm.isLeaving = true;
  });
  for (const method of ['back', 'forward', 'go']) {
    wrapMethod(History.prototype, method, (call, args) => {
      historyMoves++;
      realTimeout(endHistoryMove, HISTORY_PATIENCE_MS);
      return call(...args);
    });
  }
}

function endHistoryMove() {
  historyMoves = 0;
  announceProgress();
}

let hasParsed = false;

function isParsing() {
  return inDocument && !hasParsed && document.readyState !== 'complete';
}

/** @param {Event} event */
function countDocumentEvent(event) {
  if (!event.isTrusted) return;
  hasParsed ||= event.type === 'DOMContentLoaded';
  if (event.type === 'popstate') historyMoves = 0;
  milestone();
}

/** @param {Event} event */
function nameMedia(event) {
  if (event.target instanceof HTMLMediaElement) uncontrolled('video or audio playback');
}

/** @param {Event} event */
function noteUnloading(event) {
  realm.isUnloading ||= event.isTrusted;
}

function noteCopy() {
  report({ type: 'copied' });
}

/** `document.open` removes every listener, so this is repeated. */
function watchDocument() {
  for (const type of ['DOMContentLoaded', 'pageshow', 'popstate']) listen(scope, type, countDocumentEvent);
  listen(scope, 'pagehide', noteUnloading);
  listen(scope, 'play', nameMedia);
  listen(scope, 'keydown', beginKeystroke);
  for (const type of ['copy', 'cut']) listen(scope, type, noteCopy);
}

/** A window shares the operator's clipboard, which a page may not read until the run has filled it. */
function guardClipboard() {
  const { prototype } = scope.Clipboard ?? {};
  for (const method of ['write', 'writeText']) {
    wrapMethod(prototype, method, (call, args) => ((realm.copied = true), noteCopy(), call(...args)));
  }
  wrapMethod(prototype, 'readText', (call) => (realm.copied ? call() : new Promise((resolve) => resolve(''))));
  wrapMethod(prototype, 'read', (call, args) => (realm.copied ? call(...args) : new Promise((resolve) => resolve([]))));
}

function noteGpuUse() {
  let isNoted = false;
  const note = () => (isNoted ||= (report({ type: 'gpuUsed' }), true));
  for (const canvas of [scope.HTMLCanvasElement, scope.OffscreenCanvas]) {
    wrapMethod(canvas?.prototype, 'getContext', (call, args) => (/webg/.test(args[0]) && note(), call(...args)));
  }
  wrapMethod(scope.GPU?.prototype, 'requestAdapter', (call, args) => (note(), call(...args)));
}

function nameUncontrolledFeatures() {
  const features = {
    RTCPeerConnection: 'WebRTC',
    WebTransport: 'WebTransport',
    WebSocketStream: 'WebSocketStream',
    AudioContext: 'Web Audio',
    SharedArrayBuffer: 'memory shared between threads',
  };
  for (const [name, feature] of Object.entries(features)) {
    wrapConstructor(name, (create, args) => (uncontrolled(feature), create(...args)));
  }
  wrapMethod(scope.HTMLMediaElement?.prototype, 'play', (call) => (uncontrolled('video or audio playback'), call()));
}
