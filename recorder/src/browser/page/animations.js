// CSS and Web Animations. The browser's timeline stands still, and each tick seeks them instead.

/** A step waits for an animation that ends within this time. */
const NEAR_ANIMATION_MS = 1500;

/** Closed ones too. @type {Set<WeakRef<ShadowRoot>>} */
const shadowRoots = new Set();
/** @type {WeakMap<Element, ShadowRoot>} */
const shadowRootByHost = new WeakMap();
/** The step in which each animation was first seen. @type {WeakMap<Animation, number>} */
const animationSteps = new WeakMap();
/** The blank document of a new frame or tab hands its window on to the next. @type {WeakMap<Document, CSSStyleSheet>} */
const caretStyles = new WeakMap();

/** @param {ShadowRoot} root */
function rememberShadowRoot(root) {
  if (shadowRootByHost.get(root.host) !== root) shadowRoots.add(new WeakRef(root));
  shadowRootByHost.set(root.host, root);
  return root;
}

/** Roots declared in markup never pass through `attachShadow`, so they are met here. @param {Element} element */
function shadowRootOf(element) {
  return shadowRootByHost.get(element) ?? (element.shadowRoot && rememberShadowRoot(element.shadowRoot));
}

function runningAnimations() {
  const lists = [document.getAnimations()];
  for (const reference of shadowRoots) {
    const root = reference.deref();
    if (!root) shadowRoots.delete(reference);
    else if (root.isConnected) lists.push(root.getAnimations());
  }
  return lists.flat().filter(isRunning);
}

/** @param {Animation} animation */
function isRunning(animation) {
  return animation.playState === 'running' && typeof animation.currentTime === 'number';
}

/** @param {Animation} animation */
function timeToEnd({ currentTime, effect, playbackRate }) {
  const end = playbackRate < 0 ? 0 : Number(effect?.getComputedTiming().endTime ?? 0);
  return { end, remaining: playbackRate ? (end - Number(currentTime)) / playbackRate : Infinity };
}

/** Returns what moves the animations that run now on to page time `now`. @param {number} now */
function planAnimations(now) {
  const ms = now - clock.now;
  const animations = inDocument && ms > 0 ? runningAnimations() : [];
  return () => advanceAnimations(animations.filter(isRunning), ms);
}

/** @param {Animation[]} animations @param {number} ms */
function advanceAnimations(animations, ms) {
  for (const animation of animations) {
    if (!animationSteps.has(animation)) animationSteps.set(animation, clock.step);
    const { end, remaining } = timeToEnd(animation);
    animation.currentTime = remaining <= ms ? end : Number(animation.currentTime) + ms * animation.playbackRate;
  }
}

/** Milliseconds until the animations that the present step is waiting for have all ended. */
function timeToAnimationsEnd() {
  let last = -1;
  for (const animation of runningAnimations()) {
    const { remaining } = timeToEnd(animation);
    const isNew = (animationSteps.get(animation) ?? clock.step) === clock.step;
    if (isNew && remaining <= NEAR_ANIMATION_MS) last = Math.max(last, remaining);
  }
  return last < 0 ? Infinity : last;
}

/**
 * The caret and the browser's own progress bar move by a real timer unless a style takes charge of them. Pages may
 * replace the list, so this is repeated.
 */
function keepCaretSteady() {
  let steadyCaret = caretStyles.get(document);
  if (!steadyCaret) {
    steadyCaret = new CSSStyleSheet();
    caretStyles.set(document, steadyCaret);
    steadyCaret.replaceSync(':root { caret-animation: manual } progress:indeterminate { appearance: none }');
  }
  if (!document.adoptedStyleSheets.includes(steadyCaret)) document.adoptedStyleSheets.push(steadyCaret);
}

function ownAnimations() {
  wrapMethod(Element.prototype, 'attachShadow', (call, args) => rememberShadowRoot(call(...args)));

  const stillTime = getOwnPropertyDescriptor(AnimationTimeline.prototype, 'currentTime')?.get;
  const lead = (/** @type {AnimationTimeline | null} */ timeline) =>
    stillTime && timeline instanceof DocumentTimeline ? performanceNow() - Number(apply(stillTime, timeline, [])) : 0;
  const shifted = (/** @type {unknown} */ time, /** @type {number} */ by) => (typeof time === 'number' ? time + by : time);
  wrapAccessor(AnimationTimeline.prototype, 'currentTime', { get: (read, timeline) => shifted(read(), lead(timeline)) });
  wrapAccessor(Animation.prototype, 'startTime', {
    get: (read, animation) => shifted(read(), lead(animation.timeline)),
    set: (write, time, animation) => write(shifted(time, -lead(animation.timeline))),
  });

  // These two wait for the compositor in real time. A settled frame shows only where they end up.
  wrapMethod(Document.prototype, 'startViewTransition', (_, [options]) => {
    const update = typeof options === 'function' ? options : options?.update;
    const done = (async () => void (await new Promise((resolve) => startTimer(() => resolve(0), 1)), await update?.()))();
    return { updateCallbackDone: done, ready: done, finished: done, types: new Set(options?.types), skipTransition() {} };
  });
  wrapMethod(HTMLImageElement.prototype, 'decode', async (_call, _args, /** @type {HTMLImageElement} */ image) => {
    // A new `src` takes effect in a microtask.
    await new Promise((resolve) => resolve(0));
    if (!image.complete) await new Promise((resolve) => ['load', 'error'].forEach((type) => listen(image, type, resolve)));
    if (!image.naturalWidth) throw new DOMException('The source image cannot be decoded.', 'EncodingError');
  });
}
