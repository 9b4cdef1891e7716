// Reads the document without changing it: its text, its controls, and what is at a point.

/** The frame elements in the latest answer, for reenact to ask about next. @type {Element[]} */
let framesFound = [];
/** For one reading of the page. @type {WeakMap<Node, Map<Element | null, HTMLLabelElement[]>>} */
let labelsByRoot = new WeakMap();

/** Every element in document order, shadow trees included. @param {ParentNode} root @returns {Generator<Element>} */
function* elementsUnder(root) {
  for (const element of root.querySelectorAll('*')) {
    yield element;
    const shadow = element !== overlay.host && shadowRootOf(element);
    if (shadow) yield* elementsUnder(shadow);
  }
}

/** @param {Element} element */
function isRendered(element) {
  return element.checkVisibility({ visibilityProperty: true });
}

/** @param {Element} element */
function describeControl(element) {
  const role = roleOf(element);
  const words = [role, stringify(nameOf(element, role))];
  if (isPassword(element)) words.push(`length=${/** @type {HTMLInputElement} */ (element).value.length}`);
  else if (isSelect(element)) words.push(`value=${stringify([...element.selectedOptions].map(({ label }) => label).join(', '))}`);
  else if (element.matches('textarea, input:not([type=checkbox], [type=radio], [type=submit], [type=button], [type=reset])')) {
    words.push(`value=${stringify(/** @type {HTMLInputElement} */ (element).value)}`);
  }
  for (const [state, selector] of [
    ['checked', ':checked, [aria-checked=true]'],
    ['selected', '[aria-selected=true]'],
    ['pressed', '[aria-pressed=true]'],
    ['expanded', '[aria-expanded=true], details[open] > summary'],
    ['disabled', ':disabled, [aria-disabled=true]'],
  ]) {
    if (element.matches(selector)) words.push(state);
  }
  return words.join(' ');
}

function beginReading() {
  framesFound = [];
  labelsByRoot = new WeakMap();
}

function readDocument() {
  beginReading();
  const root = /** @type {HTMLElement | null} */ (document.body ?? document.documentElement);
  const isShown = root && viewWidth() > 0 && viewHeight() > 0;
  const texts = isShown ? [root.innerText ?? root.textContent] : [];
  const controls = [];
  for (const element of isShown ? elementsUnder(document) : []) {
    if (element.matches(CONTROL_SELECTOR) && isRendered(element)) controls.push(describeControl(element));
    // `innerText` stops at shadow roots.
    const shadow = shadowRootOf(element);
    for (const child of shadow && isRendered(element) ? shadow.childNodes : []) {
      const part = /** @type {HTMLElement} */ (child);
      if (child.nodeType === Node.TEXT_NODE) texts.push(tidy(child.nodeValue));
      else if (child.nodeType === Node.ELEMENT_NODE && isRendered(part)) texts.push(part.innerText);
    }
  }
  return { url: location.href, title: String(document.title), text: texts.filter(Boolean).join('\n'), controls: controls.join('\n') };
}

/** @param {Spot} point */
function elementAt({ x, y }) {
  let element = document.elementFromPoint(x, y);
  for (let inner; element && (inner = shadowRootOf(element)?.elementFromPoint(x, y)) && inner !== element; ) element = inner;
  return element;
}

function focusedElement() {
  let element = document.activeElement;
  for (let inner; element && (inner = shadowRootOf(element)?.activeElement); ) element = inner;
  return element;
}

/** @param {Element} element @returns {Found} */
function foundFrame(element) {
  const box = element.getBoundingClientRect();
  const { paddingLeft, paddingTop } = getComputedStyle(element);
  const x = Math.round(box.x + element.clientLeft + parseFloat(paddingLeft));
  const y = Math.round(box.y + element.clientTop + parseFloat(paddingTop));
  return { type: 'frame', index: framesFound.push(element) - 1, origin: { x, y } };
}

/** What is at `point`, or has the focus. @param {Spot | null} point @returns {Found[]} */
function findTarget(point) {
  beginReading();
  const listed = point && listedOptions().find(({ box }) => contains(box, point));
  if (listed) return [{ type: 'element', target: factsOf(listed.option, listed.box), point, scroll: null }];
  const element = point ? elementAt(point) : focusedElement();
  if (!element) return [];
  if (element.matches('iframe, frame')) return [foundFrame(element)];
  return [{ type: 'element', target: factsOf(closestComposed(element, CONTROL_SELECTOR) ?? element), point, scroll: null }];
}

/** @returns {Found[]} */
function findControls() {
  beginReading();
  /** @type {Found[]} */
  const found = listedOptions().map(({ option, box }) => ({ type: 'element', target: factsOf(option, box), ...reachOption(box) }));
  for (const element of elementsUnder(document)) {
    if (!element.matches(`${CONTROL_SELECTOR}, iframe, frame`) || !isRendered(element)) continue;
    if (element.matches('iframe, frame')) found.push(foundFrame(element));
    else found.push({ type: 'element', target: factsOf(element), ...reach(element) });
  }
  return found;
}

/** @param {DOMRect} box @param {Spot} point */
function contains(box, { x, y }) {
  return x >= box.left && x < box.right && y >= box.top && y < box.bottom;
}

/** @param {DOMRect} box @returns {Spot} */
function centreOf(box) {
  return { x: Math.floor(box.x + box.width / 2), y: Math.floor(box.y + box.height / 2) };
}

/** Where a click hits an element, or else the scroll that brings it to the middle of what hides it. @param {Element} element */
function reach(element) {
  for (const part of [element, ...labelsFor(element)]) {
    for (const box of part.getClientRects()) {
      const point = centreOf(box);
      let hit = elementAt(point);
      while (hit && hit !== part) hit = parentOf(hit);
      if (hit) return { point, scroll: null };
    }
  }
  const screenBox = new DOMRect(0, 0, viewWidth(), viewHeight());
  let wanted = centreOf(element.getBoundingClientRect());
  let scroll = null;
  for (let around = parentOf(element); ; around = parentOf(around)) {
    const isPage = !around || around === document.scrollingElement;
    if (around && !isPage && !isScrollable(around)) continue;
    const box = around && !isPage ? around.getBoundingClientRect() : screenBox;
    // The outermost one comes first, as a wheel can only turn over what is on screen.
    if (!contains(box, wanted)) {
      const at = centreOf(box);
      scroll = { at, dx: wanted.x < box.left || wanted.x >= box.right ? wanted.x - at.x : 0, dy: wanted.y - at.y };
      wanted = at;
    }
    if (!around || isPage) return { point: null, scroll };
  }
}

/** @param {Element} element */
function isScrollable(element) {
  const overflows = element.scrollHeight > element.clientHeight || element.scrollWidth > element.clientWidth;
  return overflows && /auto|scroll/.test(getComputedStyle(element).overflow);
}
