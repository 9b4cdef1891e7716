// What every other script needs. They all share one function scope, and run before any script of the page.

/** The global object, for the members that only some realms have. @type {any} */
const scope = globalThis;
const inDocument = typeof document !== 'undefined';
const CONTROL = '__reenact';
const { apply, construct, defineProperty, getOwnPropertyDescriptor } = Reflect;
const nativeStringify = JSON.stringify;
const { addEventListener: nativeListen, removeEventListener: nativeUnlisten, dispatchEvent: nativeDispatch } = EventTarget.prototype;
const nativeThen = Promise.prototype.then;
/** @type {(callback: () => void, ms: number) => number} */
const realTimeout = setTimeout.bind(scope);
const clearRealTimeout = clearTimeout.bind(scope);
const microtask = queueMicrotask.bind(scope);
const reportUncaught = reportError.bind(scope);
/** @type {(callback: () => unknown, options: {priority: string}) => Promise<unknown>} */
const postTask = scope.scheduler.postTask.bind(scope.scheduler);

const realm = {
  name: '',
  children: 0,
  copied: false,
  /** Once a navigation has begun, whether reenact still gets through is a matter of luck, so nothing more is run. */
  isLeaving: false,
  /** Nothing that a document reports as it unloads gets through. */
  isUnloading: false,
  /** @type {(message: string) => void} */
  binding: () => {},
};

/** Old libraries give every array a `toJSON`. @param {unknown} value */
function stringify(value) {
  return nativeStringify(value, /** @this {any} */ function (key) {
    return this[key];
  });
}

/** Reads a member of the window whose name a page may take for a variable. @param {string} name @returns {() => any} */
function windowGetter(name) {
  const read = getOwnPropertyDescriptor(scope, name)?.get;
  return () => read && apply(read, scope, []);
}

const [viewWidth, viewHeight, isClosed] = ['innerWidth', 'innerHeight', 'closed'].map(windowGetter);

/** @param {RealmReport} message */
function report(message) {
  apply(realm.binding, undefined, [stringify(message)]);
}

/** Runs `task` once every other task that is ready has run. @param {() => unknown} task */
function whenIdle(task = () => {}) {
  return postTask(task, { priority: 'background' });
}

/** Calls a page's callback as the browser would. @param {Function} callback @param {unknown[]} args */
function invoke(callback, args) {
  try {
    apply(callback, scope, args);
  } catch (error) {
    reportUncaught(error);
  }
}

/** @param {EventTarget} target @param {string} type @param {(event: any) => void} listener */
function listen(target, type, listener) {
  apply(nativeListen, target, [type, listener, true]);
}

/** @param {EventTarget} target @param {Event} event @returns {boolean} */
function dispatch(target, event) {
  return apply(nativeDispatch, target, [event]);
}

/**
 * Replaces a method, if this realm has it, with one that still looks native.
 * @param {any} owner
 * @param {string} name
 * @param {(call: (...args: any[]) => any, args: any[], self: any) => any} replacement
 */
function wrapMethod(owner, name, replacement) {
  if (typeof owner?.[name] !== 'function') return;
  owner[name] = new Proxy(owner[name], {
    apply: (native, self, args) => replacement((...passed) => apply(native, self, passed), args, self),
  });
}

/**
 * @param {string} name
 * @param {(create: (...args: any[]) => any, args: any[]) => any} replacement
 * @param {ProxyHandler<any>} traps
 */
function wrapConstructor(name, replacement, traps = {}) {
  const native = scope[name];
  if (!native) return;
  scope[name] = new Proxy(native, {
    construct: (_, args, subclass) => replacement((...passed) => construct(native, passed, subclass), args),
    ...traps,
  });
  native.prototype.constructor = scope[name];
}

/**
 * @param {any} owner
 * @param {string} name
 * @param {{get?: (read: () => any, self: any) => any, set?: (write: (value: any) => void, value: any, self: any) => void}} replacement
 */
function wrapAccessor(owner, name, { get, set }) {
  const native = owner && getOwnPropertyDescriptor(owner, name);
  if (!native) return;
  if (get && native.get) {
    native.get = new Proxy(native.get, { apply: (read, self) => get(() => apply(read, self, []), self) });
  }
  if (set && native.set) {
    native.set = new Proxy(native.set, {
      apply: (write, self, [value]) => set((passed) => apply(write, self, [passed]), value, self),
    });
  }
  defineProperty(owner, name, native);
}

/** Gives one object its own read-only values for members of its class. @param {object} object @param {object} values */
function override(object, values) {
  for (const [name, value] of Object.entries(values)) defineProperty(object, name, { value, configurable: true });
}

/** @param {Uint8Array} bytes @returns {string} */
function toBase64(bytes) {
  return /** @type {any} */ (bytes).toBase64();
}

/** @param {string} text @returns {Uint8Array<ArrayBuffer>} */
function fromBase64(text) {
  return /** @type {any} */ (Uint8Array).fromBase64(text);
}

/** @param {ArrayBuffer | ArrayBufferView} data */
function bytesOf(data) {
  return ArrayBuffer.isView(data) ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength) : new Uint8Array(data);
}

/** The URL as the network will see it, or an empty string if it is not one. @param {unknown} url */
function absolute(url) {
  return URL.parse(String(url), inDocument ? document.baseURI : location.href)?.href.split('#')[0] ?? '';
}

/** @type {Set<string>} */
const namedFeatures = new Set();

/** Names in the run something that a replay cannot reproduce. @param {string} feature */
function uncontrolled(feature) {
  if (!namedFeatures.has(feature)) report({ type: 'uncontrolled', feature });
  namedFeatures.add(feature);
}
