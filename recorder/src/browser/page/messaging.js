// Messages between threads. Those within one thread already come in a fixed order.

/** Carries a worker's realm name to it, in front of the name that the page chose. */
const NAME_SEPARATOR = '\u001f';
const MESSAGE_EVENTS = ['message', 'messageerror'];

/** A port has a source once its other end is on another thread. @type {WeakMap<object, {source?: string, twin?: object}>} */
const portLinks = new WeakMap();

/** @param {MessagePort} port */
function gatePort(port) {
  /** @type {{source?: string, twin?: object}} */
  const link = {};
  portLinks.set(port, link);
  gateEvents(port, MESSAGE_EVENTS, () => link.source);
  listen(port, 'message', putOffDuringKeystroke);
  return link;
}

/**
 * A key goes down and up with no operation in between, which would leave its `keyup` racing the messages that its
 * `keydown` posted. So those wait here for the operation that follows.
 * @type {{isUnderWay: boolean, putOff: (() => void)[]}}
 */
const keystroke = { isUnderWay: false, putOff: [] };

/** @param {Event} event */
function beginKeystroke(event) {
  keystroke.isUnderWay ||= event.isTrusted;
}

/** @param {Event} event */
function putOffDuringKeystroke(event) {
  if (keystroke.isUnderWay && event.isTrusted) keystroke.putOff.push(intercept(event));
}

/** Resolves once no task is ready to run. */
async function finishTasks() {
  await whenIdle();
  keystroke.isUnderWay = false;
  if (!keystroke.putOff.length) return;
  for (const deliver of keystroke.putOff.splice(0)) void postTask(deliver, { priority: 'user-visible' });
  await whenIdle();
}

/** @param {any} options The second argument of `postMessage`. */
function noteTransfers(options) {
  for (const item of (Array.isArray(options) ? options : options?.transfer) ?? []) {
    const twin = portLinks.get(item)?.twin;
    const link = twin && portLinks.get(twin);
    if (link) link.source = nextSource('port');
  }
}

/** @param {EventTarget} target @param {string} kind @param {(() => boolean)=} isWanted */
function gateMessages(target, kind, isWanted) {
  const source = nextSource(kind);
  gateEvents(target, MESSAGE_EVENTS, () => source, isWanted);
}

/** The realm name that the worker's creator sent along, if any. */
function takeWorkerName() {
  const [realmName, ...chosen] = String(scope.name ?? '').split(NAME_SEPARATOR);
  if (!chosen.length) return undefined;
  defineProperty(scope, 'name', { value: chosen.join(NAME_SEPARATOR), writable: true, configurable: true });
  return realmName;
}

function gateMessaging() {
  /** @type {WeakSet<object>} */
  const closed = new WeakSet();
  for (const [owner, method] of [['Worker', 'terminate'], ['BroadcastChannel', 'close']]) {
    wrapMethod(scope[owner]?.prototype, method, (call, _, self) => (closed.add(self), call()));
  }
  wrapConstructor('Worker', (create, [url, options]) => {
    const name = `${realm.name}/${nextSource('worker')}${NAME_SEPARATOR}${options?.name ?? ''}`;
    const worker = create(url, { type: options?.type, credentials: options?.credentials, name });
    gateMessages(worker, 'message', () => !closed.has(worker));
    return worker;
  });
  wrapConstructor('SharedWorker', (create, args) => {
    const worker = create(...args);
    gatePort(worker.port).source = nextSource('port');
    report({ type: 'posted' });
    return worker;
  });
  wrapConstructor('BroadcastChannel', (create, args) => {
    const channel = create(...args);
    gateMessages(channel, 'broadcast', () => !closed.has(channel));
    return channel;
  });
  wrapConstructor('MessageChannel', (create) => {
    const channel = create();
    gatePort(channel.port1).twin = channel.port2;
    gatePort(channel.port2).twin = channel.port1;
    return channel;
  });

  const inDedicatedWorker = Boolean(scope.DedicatedWorkerGlobalScope);
  for (const owner of [scope.Worker?.prototype, MessagePort.prototype, inDedicatedWorker && scope]) {
    wrapMethod(owner, 'postMessage', (call, args) => (noteTransfers(args[1]), call(...args)));
  }
  // These pass through the browser process, so the receiver may not have them yet when it is next asked.
  for (const owner of ['BroadcastChannel', 'ServiceWorker', 'Client']) {
    wrapMethod(scope[owner]?.prototype, 'postMessage', (call, args) => {
      noteTransfers(args[1]);
      report({ type: 'posted' });
      return call(...args);
    });
  }

  if (inDedicatedWorker) gateMessages(scope, 'parent');
  if (scope.SharedWorkerGlobalScope) gateEvents(scope, ['connect'], () => 'connect');
  const container = serviceWorkerContainer();
  if (container) gateEvents(container, [...MESSAGE_EVENTS, 'controllerchange'], () => 'service');
}

/** @returns {EventTarget | undefined} */
function serviceWorkerContainer() {
  try {
    return navigator.serviceWorker;
  } catch {
    // A sandboxed frame may not even look.
    return undefined;
  }
}
