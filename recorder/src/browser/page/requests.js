// `fetch` and `XMLHttpRequest`. The browser can only be handed a whole response, so a streamed one is passed out of
// the realm as it comes, and back in chunk by chunk when reenact says so. Its status text carries this mark.

const STREAM_MARK = /^reenact-stream-(\d+) ?(.*)$/;

/** @type {Map<number, {chunk: (bytes: Uint8Array<ArrayBuffer>) => void, end: (complete: boolean) => void}>} */
const openStreams = new Map();
const nativeFetch = fetch.bind(scope);
const { clone: nativeClone, arrayBuffer: nativeArrayBuffer } = Response.prototype;
const [NativeRequest, NativeResponse, NativeStream] = [Request, Response, ReadableStream];

/** @param {any} resource @param {RequestInit=} options @returns {Promise<Response>} */
function gatedFetch(resource, options) {
  noteRequest();
  const request = resource instanceof NativeRequest ? resource : undefined;
  // An opaque response hides the mark.
  if (config.live && (options?.mode ?? request?.mode) !== 'no-cors') {
    report({ type: 'streamable', url: absolute(request?.url ?? resource) });
  }
  const signal = options?.signal ?? request?.signal;
  const answered = async () => {
    const wanted = new NativeRequest(resource, options);
    // Whether the browser sends a request that is aborted at once is a matter of luck, so it never gets one.
    if (signal) await new Promise((resolve) => resolve(0));
    const response = await nativeFetch(wanted);
    const mark = STREAM_MARK.exec(response.statusText);
    return mark ? streamedResponse(response, Number(mark[1]), mark[2], signal) : arrivedWhole(response);
  };
  return gatePromise('fetch', answered(), false);
}

/** With the body already in this thread, reading it involves no further race. @param {Response} response */
async function arrivedWhole(response) {
  const mayStream = /** @type {any} */ (serviceWorkerContainer())?.controller && !response.headers.has('content-length');
  if (mayStream && /stream|ndjson|plain/.test(response.headers.get('content-type') ?? '')) return response;
  progress.pending++;
  try {
    await apply(nativeArrayBuffer, apply(nativeClone, response, []), []);
    return response;
  } finally {
    progress.pending--;
  }
}

/** @param {Response} native @param {number} exchange @param {string} statusText @param {AbortSignal | null=} signal */
function streamedResponse(native, exchange, statusText, signal) {
  const reader = native.body?.getReader();
  const abandon = () => {
    if (openStreams.delete(exchange)) report({ type: 'streamCancelled', exchange });
    reader?.cancel().catch(() => {});
  };
  const body = new NativeStream({
    type: 'bytes',
    start(controller) {
      openStreams.set(exchange, {
        chunk: (bytes) => controller.enqueue(bytes),
        end(complete) {
          if (!complete) return controller.error(new TypeError('network error'));
          controller.close();
          controller.byobRequest?.respond(0);
        },
      });
      if (signal) listen(signal, 'abort', () => (abandon(), controller.error(signal.reason)));
    },
    cancel: abandon,
  });
  report({ type: 'streamOpened', exchange });
  if (config.live && reader) void passOut(reader, exchange);
  return resembling(native, new NativeResponse(body, { status: native.status, statusText, headers: native.headers }));
}

/** @param {Response} native @param {Response} response @returns {Response} */
function resembling(native, response) {
  const { url, type, redirected } = native;
  override(response, { url, type, redirected, clone: () => resembling(native, apply(nativeClone, response, [])) });
  return response;
}

/** @param {ReadableStreamDefaultReader<Uint8Array>} reader @param {number} exchange */
async function passOut(reader, exchange) {
  let complete = true;
  try {
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      report({ type: 'chunk', exchange, data: toBase64(read.value) });
    }
  } catch {
    complete = false;
  }
  report({ type: 'streamEnd', exchange, complete });
}

/**
 * @typedef {object} XhrState
 * @property {string} url
 * @property {boolean} isAsync
 * @property {string} source What a failure of the latest `send` is held under. Empty once the page has given up on it.
 * @property {boolean=} hasBody Whether the method takes one.
 * @property {number} timeout
 * @property {number} timer
 * @property {boolean} isMuted Whether the browser's own events are kept from the page.
 * @property {number | null} exchange Set once the response is known to stream.
 * @property {number} passedOut How much of the browser's text has been reported.
 * @property {XMLHttpRequestUpload=} upload What the page has in place of the browser's, which is silent in a replay.
 * @property {number | null} uploading The size of a body whose end the page has yet to hear of.
 */

/** @type {WeakMap<XMLHttpRequest, XhrState>} */
const xhrStates = new WeakMap();
const XHR_OVERRIDES = ['readyState', 'status', 'statusText', 'response', 'responseText'];

/** @param {XMLHttpRequest} xhr @param {string} name */
function nativeXhrValue(xhr, name) {
  return Reflect.get(XMLHttpRequest.prototype, name, xhr);
}

/** @param {XMLHttpRequest} xhr @param {string[]} types */
function fireXhrEvents(xhr, types, loaded = 0) {
  dispatch(xhr, new Event('readystatechange'));
  for (const type of types) dispatch(xhr, new ProgressEvent(type, { loaded }));
}

/** @param {unknown} body @returns {number} */
function sizeOfBody(body) {
  if (body instanceof FormData) return [...body.values()].reduce((sum, part) => sum + sizeOfBody(part), 0);
  const { size, byteLength } = /** @type {{size?: number, byteLength?: number}} */ (body);
  return byteLength ?? (body instanceof Blob ? Number(size) : new Blob([String(body)]).size);
}

/** @param {XhrState} state @param {string[]} types @param {number} loaded @param {number} total */
function fireUploadEvents({ upload }, types, loaded, total) {
  if (!upload) return;
  for (const type of types) dispatch(upload, new ProgressEvent(type, { lengthComputable: total > 0, loaded, total }));
}

/** The whole body counts as sent when the response begins. @param {XMLHttpRequest} xhr @param {XhrState} state @param {string} type */
function endUpload(xhr, state, type) {
  const total = state.uploading;
  const hasFailed = ['error', 'abort', 'timeout'].includes(type);
  if (total === null || !(hasFailed || xhr.status)) return;
  state.uploading = null;
  if (hasFailed) fireUploadEvents(state, [type, 'loadend'], 0, 0);
  else fireUploadEvents(state, ['progress', 'load', 'loadend'], total, total);
}

/** @param {XMLHttpRequest} xhr @param {XhrState} state @param {Event} event */
function onXhrEvent(xhr, state, event) {
  if (event.type === 'loadend' && !(event.isTrusted && state.isMuted)) stopTimer(state.timer);
  const mark = event.isTrusted && !state.isMuted && STREAM_MARK.exec(xhr.statusText);
  if (mark) streamXhr(xhr, state, Number(mark[1]), mark[2]);
  const hasFailed = event.isTrusted && xhr.readyState === xhr.DONE && !xhr.status && !xhr.responseURL;
  if (hasFailed && state.source && !state.isMuted) holdXhrFailure(xhr, state);
  if (event.isTrusted && state.isMuted) event.stopImmediatePropagation();
  else endUpload(xhr, state, event.type);
  if (!event.isTrusted) return;
  const { exchange } = state;
  if (exchange === null || !config.live) return;
  const text = nativeXhrValue(xhr, 'responseText').slice(state.passedOut);
  state.passedOut += text.length;
  if (text) report({ type: 'chunk', exchange, data: toBase64(new TextEncoder().encode(text)) });
  if (event.type === 'load' || event.type === 'error') report({ type: 'streamEnd', exchange, complete: event.type === 'load' });
}

/** @param {XMLHttpRequest} xhr @param {XhrState} state @param {number} exchange @param {string} statusText */
function streamXhr(xhr, state, exchange, statusText) {
  const decoder = new TextDecoder();
  let text = '';
  const show = (/** @type {number} */ readyState) => override(xhr, { readyState, response: text, responseText: text });
  Object.assign(state, { exchange, isMuted: true, passedOut: 0 });
  // The browser tells of the head only with the first of the body, whenever that comes.
  const { status } = xhr;
  const showHead = () => {
    if (xhr.readyState !== xhr.OPENED) return;
    override(xhr, { status, statusText });
    show(xhr.HEADERS_RECEIVED);
    fireXhrEvents(xhr, []);
  };
  override(xhr, { status: 0, statusText: '' });
  show(xhr.OPENED);
  openStreams.set(exchange, {
    chunk(bytes) {
      showHead();
      if (state.exchange !== exchange) return;
      text += decoder.decode(bytes, { stream: true });
      show(xhr.LOADING);
      fireXhrEvents(xhr, ['progress'], text.length);
    },
    end(complete) {
      if (!complete && xhr.readyState === xhr.OPENED) return holdXhrFailure(xhr, state);
      if (complete) showHead();
      else override(xhr, { status: 0, statusText: (text = '') });
      if (state.exchange !== exchange) return;
      show(xhr.DONE);
      fireXhrEvents(xhr, [complete ? 'load' : 'error', 'loadend'], text.length);
    },
  });
  report({ type: 'streamOpened', exchange });
}

/** A stream can break off before its mark has been seen, and at any time. @param {XMLHttpRequest} xhr @param {XhrState} state */
function holdXhrFailure(xhr, state) {
  const { source } = state;
  state.isMuted = true;
  override(xhr, { readyState: xhr.OPENED });
  hold(source, () => state.source === source && endXhr(xhr, state, () => {}, 'error'));
}

/** Ends a request for `reason` with events of our own. @param {XMLHttpRequest} xhr @param {XhrState} state @param {() => void} abort @param {string} reason */
function endXhr(xhr, state, abort, reason) {
  const wasActive = xhr.readyState !== xhr.DONE;
  forgetXhrStream(state);
  Object.assign(state, { isMuted: true, source: '' });
  abort();
  override(xhr, { readyState: xhr.DONE, status: 0, statusText: '', response: '', responseText: '' });
  if (wasActive) fireXhrEvents(xhr, [reason, 'loadend']);
}

/** @param {XhrState} state */
function forgetXhrStream(state) {
  const { exchange } = state;
  if (exchange !== null && openStreams.delete(exchange)) report({ type: 'streamCancelled', exchange });
  state.exchange = null;
}

function ownXhr() {
  const { prototype } = XMLHttpRequest;
  const nativeAbort = prototype.abort;
  const stateOf = (/** @type {XMLHttpRequest} */ xhr) => xhrStates.get(xhr) ?? watchXhr(xhr);
  wrapConstructor('XMLHttpRequest', (create) => {
    const xhr = create();
    watchXhr(xhr);
    return xhr;
  });
  const Spare = prototype.constructor;
  const nativeUpload = /** @type {() => XMLHttpRequestUpload} */ (getOwnPropertyDescriptor(prototype, 'upload')?.get);
  wrapAccessor(prototype, 'upload', { get: (_, xhr) => (stateOf(xhr).upload ??= apply(nativeUpload, construct(Spare, []), [])) });
  wrapAccessor(prototype, 'timeout', {
    get: (_, xhr) => stateOf(xhr).timeout,
    set: (_, ms, xhr) => void (stateOf(xhr).timeout = Number(ms) || 0),
  });
  wrapMethod(prototype, 'open', (call, args, xhr) => {
    const state = stateOf(xhr);
    forgetXhrStream(state);
    stopTimer(state.timer);
    for (const name of XHR_OVERRIDES) delete xhr[name];
    Object.assign(state, { source: '', url: absolute(args[1]), isAsync: args.length < 3 || Boolean(args[2]), isMuted: false, uploading: null });
    state.hasBody = !/^(GET|HEAD)$/i.test(args[0]);
    return call(...args);
  });
  wrapMethod(prototype, 'send', (call, args, xhr) => {
    const state = stateOf(xhr);
    const { url, isAsync, timeout } = state;
    noteRequest();
    if (isAsync) state.source = nextSource('xhr');
    if (!isAsync) report({ type: 'blocking', url });
    else if (config.live && ['', 'text'].includes(xhr.responseType)) report({ type: 'streamable', url });
    if (isAsync && timeout) state.timer = startTimer(() => endXhr(xhr, state, () => apply(nativeAbort, xhr, []), 'timeout'), timeout);
    call(...args);
    if (!isAsync || !state.hasBody || args[0] == null) return;
    state.uploading = sizeOfBody(args[0]);
    fireUploadEvents(state, ['loadstart'], 0, state.uploading);
  });
  wrapMethod(prototype, 'abort', (call, _, xhr) => {
    const state = stateOf(xhr);
    state.source = '';
    return state.isMuted ? endXhr(xhr, state, call, 'abort') : call();
  });
}

/** @param {XMLHttpRequest} xhr */
function watchXhr(xhr) {
  /** @type {XhrState} */
  const state = { url: '', isAsync: true, source: '', timeout: 0, timer: 0, isMuted: false, exchange: null, passedOut: 0, uploading: null };
  xhrStates.set(xhr, state);
  for (const type of ['readystatechange', 'progress', 'load', 'error', 'abort', 'timeout', 'loadend']) {
    listen(xhr, type, (event) => onXhrEvent(xhr, state, event));
  }
  return state;
}

function ownRequests() {
  wrapMethod(scope, 'fetch', (call, args) => (args.length ? gatedFetch(args[0], args[1]) : call()));
  wrapMethod(scope, 'importScripts', (call, urls) => {
    for (const url of urls) report({ type: 'blocking', url: absolute(url) });
    return call(...urls);
  });
  if (scope.XMLHttpRequest) ownXhr();
}

const MAX_KEPT_PICTURES = 1000;
/** The latest, by URL. @type {Map<string, HTMLImageElement>} */
const keptPictures = new Map();

/** A document asks again for a picture that it has shown only if garbage was collected since, so none is let go. @param {string} url */
function keepPicture(url) {
  const keeper = new Image();
  keeper.src = url;
  // One that the document does not have at hand would be asked for after this task.
  if (!keeper.complete) return keeper.removeAttribute('src');
  keptPictures.set(url, keeper);
  const [oldest] = keptPictures.keys();
  if (keptPictures.size > MAX_KEPT_PICTURES) keptPictures.delete(oldest);
}
