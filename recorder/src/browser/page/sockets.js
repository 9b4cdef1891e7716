// `WebSocket` and `EventSource`. The page holds a stand-in whose events come from reenact, live or from the log.

const NativeSocket = WebSocket;
/** @type {Map<number, (event: SocketNews) => void>} */
const openSockets = new Map();
let lastSocket = 0;

/**
 * Gives a class the constants, `on...` handlers and name of the browser's own, and puts it in its place.
 * @param {string} name @param {Function} standIn @param {string[]} states @param {string[]} events
 */
function replaceClass(name, standIn, states, events) {
  const constants = Object.fromEntries(states.map((state, value) => [state, value]));
  Object.assign(standIn, constants);
  Object.assign(standIn.prototype, constants);
  override(standIn, { name });
  defineProperty(standIn.prototype, Symbol.toStringTag, { value: name, configurable: true });
  for (const type of events) {
    /** @type {WeakMap<object, unknown>} */
    const handlers = new WeakMap();
    /** @this {EventTarget} @param {Event} event */
    const callHandler = function (event) {
      const handler = handlers.get(this);
      if (typeof handler === 'function') apply(handler, this, [event]);
    };
    defineProperty(standIn.prototype, `on${type}`, {
      configurable: true,
      enumerable: true,
      get() {
        return handlers.get(this) ?? null;
      },
      set(handler) {
        handlers.set(this, handler);
        apply(nativeListen, this, [type, callHandler]);
      },
    });
  }
  scope[name] = standIn;
}

/** @param {unknown} data @returns {SocketData} */
function socketData(data) {
  const isBinary = ArrayBuffer.isView(data) || Object.prototype.toString.call(data) === '[object ArrayBuffer]';
  return isBinary ? { binary: toBase64(bytesOf(/** @type {ArrayBuffer} */ (data))) } : { text: String(data) };
}

/** @param {number} socket @param {string} url @param {string | string[]=} protocols */
function connectLive(socket, url, protocols) {
  const native = new NativeSocket(url, protocols);
  const passOn = (/** @type {SocketNews} */ event) => report({ type: 'socketEvent', socket, event });
  native.binaryType = 'arraybuffer';
  listen(native, 'open', () => passOn({ type: 'open', protocol: native.protocol, extensions: native.extensions }));
  listen(native, 'message', ({ data }) => passOn({ type: 'message', data: socketData(data) }));
  listen(native, 'error', () => passOn({ type: 'error' }));
  listen(native, 'close', ({ code, reason, wasClean }) => passOn({ type: 'close', code, reason, clean: wasClean }));
  return native;
}

class SocketStandIn extends EventTarget {
  #id = ++lastSocket;
  #state = { url: '', readyState: 0, protocol: '', extensions: '' };
  /** @type {WebSocket | undefined} */
  #native;
  binaryType = 'blob';

  /** @param {unknown} address @param {string | string[]=} protocols */
  constructor(address, protocols) {
    super();
    const url = absolute(address).replace(/^http/, 'ws');
    if (!/^wss?:/.test(url)) throw new DOMException(`The URL '${address}' is invalid.`, 'SyntaxError');
    if (location.protocol === 'https:' && /^ws:\/\/(?!localhost\b|127\.|\[::1\])/.test(url)) {
      throw new DOMException('An insecure WebSocket connection may not be initiated from a page loaded over HTTPS.', 'SecurityError');
    }
    this.#state.url = url;
    const isClosed = config.closedOrigins.includes(new URL(url.replace(/^ws/, 'http')).origin);
    if (config.live && !isClosed) this.#native = connectLive(this.#id, url, protocols);
    openSockets.set(this.#id, (event) => this.#receive(event));
    report({ type: 'socketOpened', socket: this.#id, url, protocols: [protocols ?? []].flat().join(', ') });
    // A remote browser has no proxy to refuse it.
    if (config.live && isClosed) report({ type: 'socketEvent', socket: this.#id, event: { type: 'close', code: 1006, reason: '', clean: false } });
  }

  get url() {
    return this.#state.url;
  }

  get readyState() {
    return this.#state.readyState;
  }

  get protocol() {
    return this.#state.protocol;
  }

  get extensions() {
    return this.#state.extensions;
  }

  get bufferedAmount() {
    return 0;
  }

  /** @param {any} data */
  send(data) {
    if (this.#state.readyState === NativeSocket.CONNECTING) throw new DOMException('Still in CONNECTING state.', 'InvalidStateError');
    if (this.#state.readyState !== NativeSocket.OPEN) return;
    noteRequest();
    if (this.#native?.readyState === NativeSocket.OPEN) this.#native.send(data);
    const log = (/** @type {unknown} */ sent) => report({ type: 'socketSent', socket: this.#id, data: socketData(sent) });
    if (data instanceof Blob) void data.arrayBuffer().then(log);
    else log(data);
  }

  /** @param {[number?, string?]} args */
  close(...args) {
    this.#native?.close(...args);
    this.#state.readyState = Math.max(this.#state.readyState, NativeSocket.CLOSING);
    report({ type: 'posted' });
  }

  /** @param {SocketNews} event */
  #receive(event) {
    const state = this.#state;
    if (event.type === 'open' && state.readyState === NativeSocket.CONNECTING) {
      Object.assign(state, { readyState: NativeSocket.OPEN, protocol: event.protocol, extensions: event.extensions });
      dispatch(this, new Event('open'));
    } else if (event.type === 'message' && state.readyState === NativeSocket.OPEN) {
      dispatch(this, new MessageEvent('message', { data: this.#decode(event.data), origin: new URL(state.url).origin }));
    } else if (event.type === 'error') {
      state.readyState = NativeSocket.CLOSED;
      dispatch(this, new Event('error'));
    } else if (event.type === 'close') {
      state.readyState = NativeSocket.CLOSED;
      openSockets.delete(this.#id);
      dispatch(this, new CloseEvent('close', { code: event.code, reason: event.reason, wasClean: event.clean }));
    }
  }

  /** @param {SocketData} data */
  #decode(data) {
    if ('text' in data) return data.text;
    const { buffer } = fromBase64(data.binary);
    return this.binaryType === 'arraybuffer' ? buffer : new Blob([buffer]);
  }
}

/** Built on `fetch`, so that it streams as that does and reconnects by page time. */
class EventSourceStandIn extends EventTarget {
  #closing = new AbortController();
  #lastEventId = '';
  #retryMs = 3000;
  readyState = 0;

  /** @param {unknown} address @param {EventSourceInit=} options */
  constructor(address, options) {
    super();
    this.url = absolute(address);
    this.withCredentials = Boolean(options?.withCredentials);
    if (!this.url) throw new DOMException(`The URL '${address}' is invalid.`, 'SyntaxError');
    void this.#connect();
  }

  close() {
    this.readyState = 2;
    this.#closing.abort();
  }

  async #connect() {
    const { signal } = this.#closing;
    const headers = { accept: 'text/event-stream', ...(this.#lastEventId && { 'last-event-id': this.#lastEventId }) };
    let isRefused = false;
    try {
      const response = await gatedFetch(this.url, { headers, signal, credentials: this.withCredentials ? 'include' : 'same-origin' });
      isRefused = response.status !== 200 || !/^text\/event-stream/i.test(response.headers.get('content-type') ?? '');
      if (!isRefused && response.body && !signal.aborted) {
        this.readyState = 1;
        dispatch(this, new Event('open'));
        await this.#read(response.body.getReader(), new URL(response.url).origin);
      }
    } catch {
      // A lost connection is taken up again, like one that ended.
    }
    if (signal.aborted) return;
    this.readyState = 0;
    if (isRefused) this.close();
    else startTimer(() => signal.aborted || this.#connect(), this.#retryMs);
    dispatch(this, new Event('error'));
  }

  /** @param {ReadableStreamDefaultReader<Uint8Array>} reader @param {string} origin */
  async #read(reader, origin) {
    const decoder = new TextDecoder();
    let [unfinished, type, data] = ['', '', ''];
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      const lines = (unfinished + decoder.decode(read.value, { stream: true })).split(/\r\n|\n|\r(?!$)/);
      unfinished = lines.pop() ?? '';
      for (const line of lines) {
        const [, field, value] = /^([^:]*):? ?(.*)$/s.exec(line) ?? [];
        if (field === 'data') data += `${value}\n`;
        else if (field === 'event') type = value;
        else if (field === 'id') this.#lastEventId = value;
        else if (field === 'retry' && /^\d+$/.test(value)) this.#retryMs = Number(value);
        if (line) continue;
        const init = { data: data.slice(0, -1), origin, lastEventId: this.#lastEventId };
        if (data && this.readyState === 1) dispatch(this, new MessageEvent(type || 'message', init));
        [type, data] = ['', ''];
      }
    }
  }
}

function ownSockets() {
  replaceClass('WebSocket', SocketStandIn, ['CONNECTING', 'OPEN', 'CLOSING', 'CLOSED'], ['open', 'message', 'error', 'close']);
  replaceClass('EventSource', EventSourceStandIn, ['CONNECTING', 'OPEN', 'CLOSED'], ['open', 'message', 'error']);
}
