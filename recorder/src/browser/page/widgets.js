// A `<select>`'s list and a form's validation message. The browser draws these outside the page, on its own clock and
// out of reach of the agent's clicks, so they are drawn inside the page instead.

const LIST_ROW_HEIGHT = 22;
const LIST_MAX_ROWS = 20;
const OVERLAY_STYLE =
  'all: initial; position: fixed; box-sizing: border-box; background: #fff; color: #000; font: 13px/22px sans-serif; ' +
  'outline: 1px solid #767676; box-shadow: 0 2px 6px #0004; overflow: hidden; white-space: pre;';

/** @type {{host?: HTMLElement, root?: ShadowRoot}} */
const overlay = {};
/** @type {{select: HTMLSelectElement, rows: (HTMLOptionElement | HTMLOptGroupElement)[], active: number, first: number, box: DOMRect, typed: string} | undefined} */
let openList;
/** The rest of a click that the list has used is not for the page. */
let isSwallowingClick = false;

/** @param {string} style @param {HTMLElement[]} children */
function showOverlay(style, children) {
  overlay.host ??= Object.assign(document.createElement('div'), { popover: 'manual' });
  overlay.root ??= overlay.host.attachShadow({ mode: 'closed' });
  overlay.host.style.cssText = `${OVERLAY_STYLE} ${style}`.replaceAll(';', ' !important;');
  overlay.root.replaceChildren(...children);
  if (overlay.host.isConnected) return;
  document.documentElement.append(overlay.host);
  overlay.host.showPopover();
}

function hideOverlay() {
  overlay.host?.remove();
  openList = undefined;
}

/** @param {string} text @param {string} style */
function overlayRow(text, style) {
  const row = Object.assign(document.createElement('div'), { textContent: text });
  row.style.cssText = `padding: 0 8px; ${style}`;
  return row;
}

/** @param {Element | null} element @returns {element is HTMLSelectElement} */
function hasNativeList(element) {
  if (!element || !isSelect(element) || element.multiple || element.size > 1 || element.matches(':disabled')) return false;
  return getComputedStyle(element).appearance !== 'base-select';
}

/** @param {HTMLSelectElement} select */
function showList(select) {
  const all = /** @type {NodeListOf<HTMLOptionElement | HTMLOptGroupElement>} */ (select.querySelectorAll('option, optgroup'));
  const rows = [...all].filter((row) => getComputedStyle(row).display !== 'none');
  const anchor = select.getBoundingClientRect();
  const rowsIn = (/** @type {number} */ room) => Math.max(1, Math.min(rows.length, LIST_MAX_ROWS, Math.floor(room / LIST_ROW_HEIGHT)));
  const [below, above] = [rowsIn(viewHeight() - anchor.bottom), rowsIn(anchor.top)];
  const height = Math.max(below, above) * LIST_ROW_HEIGHT;
  const width = Math.min(viewWidth(), Math.max(anchor.width, ...rows.map(({ label }) => label.length * 7 + 32)));
  const [x, y] = [Math.max(0, Math.min(anchor.left, viewWidth() - width)), below >= above ? anchor.bottom : anchor.top - height];
  const box = new DOMRect(Math.round(x), Math.round(y), Math.round(width), height);
  openList = { select, rows, active: 0, first: 0, box, typed: '' };
  activate(Math.max(0, rows.indexOf(select.selectedOptions[0])));
}

/** @param {number} index */
function activate(index) {
  if (!openList || index < 0) return;
  const shown = openList.box.height / LIST_ROW_HEIGHT;
  openList.active = index;
  drawList(Math.max(index - shown + 1, Math.min(openList.first, index)));
}

/** @param {number} wantedFirst */
function drawList(wantedFirst) {
  if (!openList) return;
  const { rows, active, box } = openList;
  const shown = box.height / LIST_ROW_HEIGHT;
  const first = (openList.first = Math.max(0, Math.min(wantedFirst, rows.length - shown)));
  const drawn = rows.slice(first, first + shown).map((row, offset) => {
    const indent = row.parentElement?.localName === 'optgroup' ? '    ' : '';
    const look = first + offset === active ? 'background: #1967d2; color: #fff' : row.matches(':disabled') ? 'color: #888' : '';
    return overlayRow(indent + row.label, `height: ${LIST_ROW_HEIGHT}px; ${row.localName === 'optgroup' ? 'font-weight: bold' : look}`);
  });
  showOverlay(`left: ${box.x}px; top: ${box.y}px; width: ${box.width}px; height: ${box.height}px;`, drawn);
}

/** The open list's rows, each where it is or would be if the list were long enough. */
function listedOptions() {
  if (!openList) return [];
  const { rows, first, box } = openList;
  return rows.map((option, index) => ({ option, box: new DOMRect(box.x, box.y + (index - first) * LIST_ROW_HEIGHT, box.width, LIST_ROW_HEIGHT) }));
}

/** @param {DOMRect} box */
function reachOption(box) {
  const [point, at] = [centreOf(box), centreOf(openList?.box ?? box)];
  return openList && contains(openList.box, point) ? { point, scroll: null } : { point: null, scroll: { at, dx: 0, dy: point.y - at.y } };
}

/** @param {Element | undefined} row @returns {row is HTMLOptionElement} */
function isChoosable(row) {
  return Boolean(row?.matches('option:enabled'));
}

/** @param {number} index */
function choose(index) {
  const [select, option] = [openList?.select, openList?.rows[index]];
  if (!select || !isChoosable(option)) return;
  hideOverlay();
  if (option.selected) return;
  option.selected = true;
  dispatch(select, new Event('input', { bubbles: true, composed: true }));
  dispatch(select, new Event('change', { bubbles: true }));
}

/** @param {Event} event */
function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** Takes the place of the event's default action, unless one of the page's own listeners prevents that. @param {Event} event @param {() => void} action */
function insteadOfDefault(event, action) {
  let isPrevented = false;
  event.preventDefault();
  override(event, { defaultPrevented: false, preventDefault: () => void (isPrevented = true) });
  void postTask(() => isPrevented || action(), { priority: 'user-blocking' });
}

/** @param {MouseEvent} event */
function onWidgetPointer(event) {
  if (!event.isTrusted) return;
  const point = { x: event.clientX, y: event.clientY };
  if (event.type === 'pointerdown') {
    isSwallowingClick = Boolean(openList);
    if (openList && contains(openList.box, point)) choose(listedOptions().findIndex(({ box }) => contains(box, point)));
    else hideOverlay();
  }
  if (isSwallowingClick) return swallow(event);
  const element = event.type === 'mousedown' && event.button === 0 ? closestComposed(elementAt(point), 'select') : null;
  if (hasNativeList(element)) insteadOfDefault(event, () => (element.focus(), showList(element)));
  if (event.type === 'click') isSwallowingClick = false;
}

/** @param {WheelEvent} event */
function onListWheel(event) {
  if (!openList || !contains(openList.box, { x: event.clientX, y: event.clientY })) return hideOverlay();
  drawList(openList.first + Math.round(event.deltaY / LIST_ROW_HEIGHT));
  swallow(event);
}

/** @param {KeyboardEvent} event */
function opensList({ key, altKey }) {
  return [' ', 'Enter', 'F4'].includes(key) || (altKey && ['ArrowDown', 'ArrowUp'].includes(key));
}

/** @param {KeyboardEvent} event */
function onWidgetKey(event) {
  if (!event.isTrusted) return;
  const { key } = event;
  isSwallowingClick = false;
  if (!openList) {
    hideOverlay();
    const element = focusedElement();
    if (opensList(event) && hasNativeList(element)) insteadOfDefault(event, () => showList(element));
    return;
  }
  const { rows, active } = openList;
  const typed = (openList.typed = key.length === 1 ? openList.typed + key.toLowerCase() : '');
  if (key === 'Enter' || key === 'Tab') choose(active);
  else if (key === 'Escape') hideOverlay();
  else if (key === 'ArrowDown') activate(rows.findIndex((row, index) => index > active && isChoosable(row)));
  else if (key === 'ArrowUp') activate(rows.findLastIndex((row, index) => index < active && isChoosable(row)));
  else if (key === 'Home') activate(rows.findIndex(isChoosable));
  else if (key === 'End') activate(rows.findLastIndex(isChoosable));
  else if (typed) activate(rows.findIndex((row) => isChoosable(row) && row.label.toLowerCase().startsWith(typed)));
  if (key !== 'Tab') swallow(event);
}

let isCheckingQuietly = false;
let isMessageDue = false;

/** @param {Event} event */
function onInvalid(event) {
  if (!event.isTrusted || isCheckingQuietly) return;
  const field = /** @type {HTMLInputElement} */ (event.target);
  isMessageDue = true;
  insteadOfDefault(event, () => {
    if (!isMessageDue || !isRendered(field)) return;
    isMessageDue = false;
    field.focus();
    const { left, bottom } = field.getBoundingClientRect();
    const place = `left: ${Math.round(left)}px; top: ${Math.round(bottom) + 6}px; pointer-events: none;`;
    showOverlay(place, [overlayRow(field.validationMessage, 'padding: 6px 10px; max-width: 360px; white-space: normal')]);
  });
}

/** The real window has no part in what is shown, and may be a single pixel. */
function ownWindowSize() {
  const { screen } = scope;
  wrapAccessor(scope, 'outerWidth', { get: () => screen.width });
  wrapAccessor(scope, 'outerHeight', { get: () => screen.height });
}

function ownWidgets() {
  wrapMethod(HTMLSelectElement.prototype, 'showPicker', (call, _, select) => (hasNativeList(select) ? showList(select) : call()));
  for (const { prototype } of [HTMLFormElement, HTMLInputElement, HTMLSelectElement, HTMLTextAreaElement, ElementInternals]) {
    wrapMethod(prototype, 'checkValidity', (call) => {
      isCheckingQuietly = true;
      try {
        return call();
      } finally {
        isCheckingQuietly = false;
      }
    });
  }
}

/** `document.open` removes every listener, so this is repeated. */
function watchWidgets() {
  for (const type of ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click']) listen(scope, type, onWidgetPointer);
  listen(scope, 'keydown', onWidgetKey);
  listen(scope, 'invalid', onInvalid);
  // A wheel listener takes scrolling off the compositor, so there is one only while it is needed.
  if (overlay.host?.isConnected) apply(nativeListen, scope, ['wheel', onListWheel, { capture: true, passive: false }]);
  else apply(nativeUnlisten, scope, ['wheel', onListWheel, true]);
}
