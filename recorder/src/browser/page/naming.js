// What an element is and what it is called, as assistive technology would say.

const MAX_NAME_LENGTH = 120;
const CONTROL_SELECTOR =
  'a[href], button, input, select, textarea, summary, [onclick], [contenteditable]:not([contenteditable=false]), ' +
  'button link checkbox radio switch tab menuitem menuitemcheckbox menuitemradio option treeitem textbox searchbox combobox slider spinbutton'
    .split(' ').map((role) => `[role=${role}]`).join(', ');
const CONTAINER_SELECTOR =
  'tr, li, article, dialog, fieldset, form, section, nav, [role=row], [role=listitem], [role=dialog], [role=group], [role=tabpanel]';
const STABLE_ATTRIBUTES = ['id', 'name', 'type', 'href', 'placeholder', 'data-testid', 'data-test-id', 'data-test', 'data-cy', 'data-qa'];

/** @type {Record<string, string | undefined>} */
const TAG_ROLES = {
  article: 'article', button: 'button', canvas: 'canvas', dialog: 'dialog', fieldset: 'group', form: 'form',
  h1: 'heading', h2: 'heading', h3: 'heading', h4: 'heading', h5: 'heading', h6: 'heading', img: 'img', label: 'label',
  li: 'listitem', nav: 'navigation', option: 'option', p: 'paragraph', section: 'region', summary: 'button',
  td: 'cell', textarea: 'textbox', th: 'columnheader', tr: 'row',
};
/** @type {Record<string, string | undefined>} */
const INPUT_ROLES = {
  button: 'button', checkbox: 'checkbox', file: 'button', image: 'button', number: 'spinbutton', radio: 'radio',
  range: 'slider', reset: 'button', search: 'searchbox', submit: 'button',
};

/** Compares names, as an element adopted from another frame belongs to that frame's classes. @param {Element} element @returns {element is HTMLInputElement} */
function isInput(element) {
  return element.localName === 'input';
}

/** @param {Element} element @returns {element is HTMLSelectElement} */
function isSelect(element) {
  return element.localName === 'select';
}

/** Fields that have held a password still do when the page reveals them. @type {WeakSet<Element>} */
const passwordFields = new WeakSet();

/** @param {Element} element */
function isPassword(element) {
  if (isInput(element) && (element.type === 'password' || /-password/.test(element.autocomplete))) passwordFields.add(element);
  return passwordFields.has(element);
}

/** @param {Element} element */
function roleOf(element) {
  const explicit = element.getAttribute('role')?.trim().split(/\s+/)[0];
  if (explicit) return explicit;
  if (isInput(element)) return INPUT_ROLES[element.type] ?? 'textbox';
  if (isSelect(element)) return element.multiple || element.size > 1 ? 'listbox' : 'combobox';
  if (element.matches('a[href]')) return 'link';
  if (element.matches('[contenteditable]:not([contenteditable=false])')) return 'textbox';
  return TAG_ROLES[element.localName] ?? 'generic';
}

/** @param {string | null | undefined} text */
function tidy(text) {
  return (text ?? '').slice(0, MAX_NAME_LENGTH * 20).replace(/\s+/g, ' ').trim().slice(0, MAX_NAME_LENGTH);
}

/** The words in and under a node, through slots and with images' alternatives. @param {Node} node @param {Element} named @returns {string} */
function wordsIn(node, named) {
  if (node.nodeType === Node.TEXT_NODE) return node.nodeValue ?? '';
  if (node.nodeType !== Node.ELEMENT_NODE) return '';
  const element = /** @type {Element} */ (node);
  const { display, visibility } = getComputedStyle(element);
  const isSilent = display === 'none' || visibility === 'hidden' || element.matches('[aria-hidden=true], select, textarea, style, script');
  if (isSilent && element !== named) return '';
  let words = element.getAttribute('aria-label') ?? element.getAttribute('alt') ?? '';
  if (!words) {
    const slotted = element.localName === 'slot' ? /** @type {HTMLSlotElement} */ (element).assignedNodes({ flatten: true }) : undefined;
    for (const child of slotted ?? (shadowRootOf(element) ?? element).childNodes) {
      if (words.length < MAX_NAME_LENGTH * 20) words += wordsIn(child, named);
    }
  }
  return display.startsWith('inline') || display === 'contents' ? words : ` ${words} `;
}

/** An element's own `labels` searches the whole document each time. @param {Element} element */
function labelsFor(element) {
  const root = /** @type {Document} */ (element.getRootNode());
  if (!labelsByRoot.has(root)) labelsByRoot.set(root, Map.groupBy(root.querySelectorAll('label'), (label) => label.control));
  return labelsByRoot.get(root)?.get(element) ?? [];
}

/** The name that an author gave explicitly. @param {Element} element */
function labelOf(element) {
  const root = /** @type {Document} */ (element.getRootNode());
  const references = element.getAttribute('aria-labelledby')?.split(/\s+/).map((id) => root.getElementById?.(id)) ?? [];
  const words = (/** @type {Iterable<Element | null>} */ labels) => tidy([...labels].map((label) => label && wordsIn(label, label)).join(' '));
  return words(references) || tidy(element.getAttribute('aria-label')) || words(labelsFor(element));
}

/** @param {Element} element @param {string} role */
function nameOf(element, role) {
  const isField = isInput(element) || element.matches('select, textarea, body, html') || role === 'textbox';
  const caption = isInput(element) && role === 'button' && element.type !== 'file' ? element.value || element.alt || element.type : '';
  const attribute = (/** @type {string} */ name) => tidy(element.getAttribute(name));
  return labelOf(element) || tidy(isField ? caption : wordsIn(element, element)) || attribute('title') || attribute('placeholder');
}

/** Like `closest`, through shadow boundaries. @param {Element | null} element @param {string} selector */
function closestComposed(element, selector) {
  while (element && !element.matches(selector)) element = parentOf(element);
  return element;
}

/** @param {Element} element @returns {Element | null} */
function parentOf(element) {
  return element.assignedSlot ?? element.parentElement ?? /** @type {ShadowRoot | null} */ (element.parentNode)?.host ?? null;
}

/** The nearest thing around an element that tells it from its like elsewhere. @param {Element} element @param {string} ownName */
function containerOf(element, ownName) {
  for (let found = parentOf(element); found; found = parentOf(found)) {
    const isMarkedUp = found.matches(CONTAINER_SELECTOR);
    const isCard = isRepeatedAround(found, element);
    if (!isMarkedUp && !isCard) continue;
    const role = isMarkedUp ? roleOf(found) : 'card';
    const heading = found.querySelector('legend, h1, h2, h3, h4, h5, h6, [role=heading]');
    const isItem = isCard || role === 'row' || role === 'listitem';
    const isNamedByHeading = heading && !(isItem && sharesHeading(found, heading));
    const name = labelOf(found) || tidy(isNamedByHeading ? wordsIn(heading, heading) : isItem ? wordsIn(found, found) : '');
    if (name && name !== ownName) return { role, name };
  }
  return null;
}

/** @param {Element} item @param {Element} heading */
function sharesHeading(item, heading) {
  const headings = item.parentElement?.getElementsByTagName(heading.localName) ?? [];
  return [...headings].some((other) => !item.contains(other) && other.textContent === heading.textContent);
}

/** The few words that say what a button is for: those of its small dialog, or of the line that it is on. @param {Element} button @param {DOMRect} box */
function wordsBeside(button, box) {
  const own = (/** @type {Element} */ around) => {
    const controls = [...around.querySelectorAll(CONTROL_SELECTOR)].map((control) => tidy(wordsIn(control, control)));
    return tidy(controls.reduce((words, control) => words.replace(control, ''), tidy(wordsIn(around, around))));
  };
  const isShort = (/** @type {Element} */ around) => (around.textContent ?? '').replace(/\s+/g, ' ').length < MAX_NAME_LENGTH;
  const dialog = closestComposed(button, 'dialog, [role=dialog], [role=alertdialog]');
  if (dialog && isShort(dialog)) return own(dialog);
  for (let around = parentOf(button); around && around.getBoundingClientRect().height < 2 * box.height; around = parentOf(around)) {
    const words = isShort(around) && !around.matches('body, html') ? own(around) : undefined;
    if (words !== '') return words;
  }
  return undefined;
}

/** Whether `around` is a card by its looks: its neighbour is built alike and has the same control. @param {Element} around @param {Element} element */
function isRepeatedAround(around, element) {
  const looks = (/** @type {Element} */ control) =>
    stringify([control.textContent?.trim(), ...['type', 'aria-label', 'title', 'placeholder'].map((name) => control.getAttribute(name))]);
  const repeats = (/** @type {Element | null} */ other) =>
    other?.localName === around.localName &&
    other.classList[0] === around.classList[0] &&
    [...other.getElementsByTagName(element.localName)].some((twin) => looks(twin) === looks(element));
  const isSmall = element.childElementCount === 0 || element.matches(`${CONTROL_SELECTOR}, svg`);
  return isSmall && (repeats(around.previousElementSibling) || repeats(around.nextElementSibling));
}

/** @param {Element} element @param {DOMRect} box @returns {TargetFacts} */
function factsOf(element, box = element.getBoundingClientRect()) {
  const role = roleOf(element);
  const name = nameOf(element, role);
  const landmark = closestComposed(element, 'header, footer, nav, aside');
  const isForeign = parent !== self && location.ancestorOrigins[location.ancestorOrigins.length - 1] !== origin;
  const present = STABLE_ATTRIBUTES.filter((attribute) => element.hasAttribute(attribute));
  const beside = role === 'button' && wordsBeside(element, box);
  return {
    role,
    name,
    tag: element.localName,
    attributes: {
      ...Object.fromEntries(present.map((attribute) => [attribute, tidy(element.getAttribute(attribute))])),
      ...(landmark && { landmark: landmark.localName }),
      ...(beside && { beside }),
      ...(isForeign && { frame: `${origin}/` }),
    },
    container: containerOf(element, name),
    is_password: isPassword(element),
    bounds: { x: Math.round(box.x), y: Math.round(box.y), width: Math.round(box.width), height: Math.round(box.height) },
  };
}
