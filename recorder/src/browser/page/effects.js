// For an attached agent: tells what one of its commands did, does that again without it, and gives nodes addresses.

/** Libraries mark and highlight elements with these, which is no action. */
const DECORATION = /^(style|data-.*)$/;

/** @type {{observer: MutationObserver, records: MutationRecord[], before: ReturnType<typeof documentState>} | undefined} */
let watch;
/** The element that the latest command acted on. @type {TargetFacts | undefined} */
let touched;

function documentRoots() {
  return [document, ...[...shadowRoots].flatMap((reference) => reference.deref() ?? [])];
}

/** @param {Element} field @returns {string[]} */
function valuesOf(field) {
  if (isSelect(field)) return [...field.selectedOptions].map(({ label }) => label);
  const { type, files, checked, value } = /** @type {HTMLInputElement} */ (field);
  if (type === 'file') return [...(files ?? [])].map(({ name }) => name);
  return [type === 'checkbox' || type === 'radio' ? String(checked) : value];
}

function storedState() {
  try {
    return stringify([Object.entries(localStorage).sort(), Object.entries(sessionStorage).sort(), document.cookie]);
  } catch {
    // A document without an origin has none.
    return '';
  }
}

function documentState() {
  const fields = documentRoots().flatMap((root) => [...root.querySelectorAll('input, select, textarea')]);
  return {
    focus: focusedElement(),
    selection: String(document.getSelection() ?? ''),
    x: Math.round(document.scrollingElement?.scrollLeft ?? 0),
    y: Math.round(document.scrollingElement?.scrollTop ?? 0),
    values: new Map(fields.map((field) => [field, stringify(valuesOf(field))])),
    rest: location.href + storedState(),
  };
}

/** The page may remove the element in answer, so it is described at once. @param {Event} event */
function noteScriptedClick(event) {
  const element = /** @type {Element} */ (event.composedPath()[0]);
  if (element.nodeType === Node.ELEMENT_NODE) touched ??= factsOf(closestComposed(element, CONTROL_SELECTOR) ?? element);
}

function beginWatch() {
  watch?.observer.disconnect();
  beginReading();
  /** @type {MutationRecord[]} */
  const records = [];
  const observer = new MutationObserver((found) => found.forEach((record) => records.push(record)));
  const everything = { subtree: true, childList: true, characterData: true, attributeOldValue: true };
  for (const root of documentRoots()) observer.observe(root, everything);
  [watch, touched] = [{ observer, records, before: documentState() }, undefined];
  listen(scope, 'click', noteScriptedClick);
  return true;
}

/** @param {MutationRecord} record */
function changesContent({ type, target, attributeName, oldValue, addedNodes, removedNodes }) {
  if (attributeName) return !DECORATION.test(attributeName) && /** @type {Element} */ (target).getAttribute(attributeName) !== oldValue;
  const isCode = (/** @type {Node} */ node) => node.nodeName === 'STYLE' || node.nodeName === 'SCRIPT';
  const says = (/** @type {Node} */ node) => !isCode(node) && Boolean(node.textContent?.trim());
  return !isCode(target) && (type === 'characterData' || [...addedNodes, ...removedNodes].some(says));
}

/** @returns {Effect | null} */
function endWatch() {
  if (!watch) return null;
  const { observer, records, before } = watch;
  const mutations = [...records, ...observer.takeRecords()];
  observer.disconnect();
  watch = undefined;
  apply(nativeUnlisten, scope, ['click', noteScriptedClick, true]);
  if (touched) return 'Click';

  const now = documentState();
  const changed = [...now.values].filter(([field, value]) => (before.values.get(field) ?? value) !== value).map(([field]) => field);
  const field = changed.find((one) => one === now.focus) ?? changed[0];
  if (field) {
    touched = factsOf(field);
    const values = valuesOf(field);
    if (isSelect(field)) return { Choose: { labels: values } };
    if (field.matches('[type=file]')) return { SetFiles: { names: values } };
    return changed.length > 1 || field.matches('[type=checkbox], [type=radio]') ? 'Other' : { Fill: { value: values[0], has_focus: field === now.focus } };
  }
  const isMoved = now.focus !== before.focus || now.selection !== before.selection;
  if (isMoved && now.focus && !now.focus.matches('body, iframe, frame')) {
    touched = factsOf(now.focus);
    return { Focus: { selects_text: now.selection !== '' } };
  }
  if (isMoved || now.rest !== before.rest || mutations.some(changesContent)) return 'Other';
  return now.x === before.x && now.y === before.y ? null : { ScrollTo: { x: now.x, y: now.y } };
}

/** The element if it is in this document, and otherwise the frames to look in. @param {TargetFacts | undefined} target @returns {Found[]} */
function foundHereOrBelow(target) {
  if (target) return [{ type: 'element', target, point: null, scroll: null }];
  return [...elementsUnder(document)].filter((element) => element.matches('iframe, frame')).map(foundFrame);
}

function findTouched() {
  beginReading();
  return foundHereOrBelow(touched);
}

/** Brings an effect about on the element in the place of `target`, or on the document. @param {Effect} effect @param {TargetFacts | null} target */
function enact(effect, target) {
  beginReading();
  if (typeof effect === 'object' && 'ScrollTo' in effect) {
    document.scrollingElement?.scrollTo({ left: effect.ScrollTo.x, top: effect.ScrollTo.y, behavior: 'instant' });
    return foundHereOrBelow(factsOf(document.documentElement));
  }
  const isTarget = (/** @type {Element} */ element) => {
    if (element.localName !== target?.tag || roleOf(element) !== target.role) return false;
    const { bounds, name, attributes } = factsOf(element);
    // Nothing has found a hidden one by its name, as has been done for any other.
    const isSame = bounds.width > 0 || (name === target.name && attributes.id === target.attributes.id && attributes.name === target.attributes.name);
    return isSame && /** @type {const} */ (['x', 'y', 'width', 'height']).every((side) => bounds[side] === target.bounds[side]);
  };
  const element = /** @type {HTMLInputElement | undefined} */ ([...elementsUnder(document)].find(isTarget));
  const facts = element && factsOf(element);
  return element && !actOn(element, effect) ? [] : foundHereOrBelow(facts);
}

/** Returns whether it could be done. @param {HTMLInputElement} element @param {Effect} effect */
function actOn(element, effect) {
  if (typeof effect === 'string') return dispatch(element, new scope.MouseEvent('click', { bubbles: true, cancelable: true, composed: true })), true;
  if ('Focus' in effect) {
    element.focus();
    if (effect.Focus.selects_text && element.select) element.select();
    else if (effect.Focus.selects_text) document.getSelection()?.selectAllChildren(element);
    return true;
  }
  if ('Choose' in effect) {
    const options = [...element.querySelectorAll('option')];
    const { labels } = effect.Choose;
    if (!labels.every((label) => options.some((option) => option.label === label))) return false;
    for (const option of options) option.selected = labels.includes(option.label);
  } else if ('Fill' in effect) {
    if (effect.Fill.has_focus) element.focus();
    // Frameworks put a setter of their own on the element, and take what goes through it for no news.
    Reflect.set(Object.getPrototypeOf(element), 'value', effect.Fill.value, element);
  }
  dispatch(element, new Event('input', { bubbles: true, composed: true }));
  dispatch(element, new Event('change', { bubbles: true }));
  return true;
}

/** What must be the same about a node for it to be taken for a recorded one. @param {Node} node */
function nodeLabel(node) {
  const element = /** @type {Element} */ (node);
  const isControl = node.nodeType === Node.ELEMENT_NODE && element.matches(CONTROL_SELECTOR);
  return isControl ? `${node.nodeName} ${nameOf(element, roleOf(element))}` : node.nodeName;
}

/** Each number is a place among children, and -1 is a shadow root. @param {Node} node @returns {NodeAddress | null} */
function addressOf(node) {
  beginReading();
  const path = [];
  for (let at = node; at !== document; ) {
    const above = at.parentNode ?? (at.nodeType === Node.DOCUMENT_FRAGMENT_NODE && /** @type {ShadowRoot} */ (at).host);
    if (!above) return null;
    path.unshift([...above.childNodes].indexOf(/** @type {ChildNode} */ (at)));
    at = above;
  }
  return { realm: realm.name, path, label: nodeLabel(node) };
}

/** On a page that has changed, it is the only element with that label. @param {number[]} path @param {string} label */
function nodeAt(path, label) {
  beginReading();
  /** @type {Node | null | undefined} */
  let node = document;
  for (const place of path) node = node && (place < 0 ? shadowRootOf(/** @type {Element} */ (node)) : node.childNodes[place]);
  if (node && nodeLabel(node) === label) return node;
  const alike = [...elementsUnder(document)].filter((element) => label.startsWith(element.nodeName) && nodeLabel(element) === label);
  return alike.length === 1 ? alike[0] : null;
}
