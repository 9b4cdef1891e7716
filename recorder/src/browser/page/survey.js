// Reads the document for a check, without changing it: elements like a recorded one, and the place of each part.

const PICTURE_SELECTOR = 'img, canvas, video, svg, object, embed, iframe, frame';
const SILENT_SELECTOR = 'script, style, noscript, template, select, textarea';

/** A role that says nothing is narrowed by the tag. @param {string} role @param {string} tag @returns {Found[]} */
function findLike(role, tag) {
  beginReading();
  const listed = role === 'option' ? listedOptions() : [];
  /** @type {Found[]} */
  const found = listed.map(({ option, box }) => ({ type: 'element', target: factsOf(option, box), ...reachOption(box) }));
  for (const element of elementsUnder(document)) {
    const isFrame = element.matches('iframe, frame');
    const isLike = roleOf(element) === role && (role !== 'generic' || element.localName === tag);
    if (!(isFrame || isLike) || !isRendered(element)) continue;
    found.push(isFrame ? foundFrame(element) : { type: 'element', target: factsOf(element), ...reach(element) });
  }
  return found;
}

function keyboardOrigin() {
  return { origin: location.origin, hasFocus: document.hasFocus() && !focusedElement()?.matches('iframe, frame') };
}

/** A selector that is likely to find the same element tomorrow. @param {Element} element @returns {string} */
function selectorOf(element) {
  const isSteady = (/** @type {string} */ name) => /^[a-z][a-z_-]*\d?$/i.test(name);
  if (isSteady(element.id)) return `#${element.id}`;
  const own = CSS.escape(element.localName) + [...element.classList].filter(isSteady).slice(0, 1).map((name) => `.${name}`).join('');
  const parent = element.parentElement;
  if (!parent || /** @type {Document} */ (element.getRootNode()).querySelectorAll(own).length === 1) return own;
  const siblings = [...parent.children].filter(({ localName }) => localName === element.localName);
  return `${selectorOf(parent)} > ${own}${siblings.length > 1 ? `:nth-of-type(${siblings.indexOf(element) + 1})` : ''}`;
}

/** The box whose width does not follow from the text in `block`. @param {Element} block */
function roomOf(block) {
  for (let parent; (parent = parentOf(block)); block = parent) {
    const { display, float } = getComputedStyle(block);
    const around = getComputedStyle(parent);
    const isInRow = around.display.endsWith('flex') && around.flexDirection.startsWith('row');
    if (!isInRow && float === 'none' && !/^(inline|contents|table-cell)/.test(display)) break;
  }
  return block.getBoundingClientRect();
}

/** @param {string[]} ignored @param {boolean} withSelectors */
function surveyDocument(ignored, withSelectors) {
  beginReading();
  const badSelector = ignored.find((selector) => !CSS.supports(`selector(:is(${selector}))`)) ?? null;
  /** @type {{lines: string[], controls: string[], parts: object[], frames: Found[]}} */
  const { lines, controls, parts, frames } = { lines: [], controls: [], parts: [], frames: [] };
  /** The inline content that has been read since the last block began or ended. @type {{text: string, top: number, bottom: number}} */
  let run = { text: '', top: Infinity, bottom: -Infinity };
  const range = document.createRange();

  /** @param {Element} element @param {string} text @param {{left: number, right: number, top: number, bottom: number}} box */
  const addPart = (element, text, box, isIgnored = false) => {
    const [x, y] = [Math.floor(box.left), Math.floor(box.top)];
    const area = { x, y, width: Math.max(0, Math.ceil(box.right) - x), height: Math.max(0, Math.ceil(box.bottom) - y) };
    parts.push({ text, area, selector: withSelectors ? selectorOf(element) : '', isIgnored });
  };
  /** @param {Element} block */
  const endRun = (block) => {
    const text = run.text.replace(/[^\S\n]+/g, ' ').trim();
    if (text) {
      const { left, right } = roomOf(block);
      lines.push(text);
      addPart(block, text, { left, right, top: run.top, bottom: run.bottom });
    }
    run = { text: '', top: Infinity, bottom: -Infinity };
  };
  /** @param {Element} element @param {Element} block */
  const visit = (element, block) => {
    const { display, visibility, whiteSpaceCollapse } = getComputedStyle(element);
    if (display === 'none' || element === overlay.host) return;
    const isInline = /^(inline|contents)/.test(display);
    if (ignored.some((selector) => element.matches(selector))) {
      // Text of another length shifts the rest of its line.
      const box = element.getBoundingClientRect();
      const { left, right } = element.textContent?.trim() ? roomOf(element) : box;
      return addPart(element, '', { left, right, top: box.top, bottom: box.bottom }, true);
    }
    if (element.matches(CONTROL_SELECTOR) && isRendered(element)) {
      controls.push(describeControl(element));
      addPart(element, controls[controls.length - 1], element.getBoundingClientRect());
    } else if (withSelectors && element.matches(PICTURE_SELECTOR)) addPart(element, '', element.getBoundingClientRect());
    if (element.matches('iframe, frame') && isRendered(element)) frames.push(foundFrame(element));
    if (element.matches(SILENT_SELECTOR)) return;
    if (element.localName === 'br') run.text += '\n';
    if (!isInline) endRun(block);
    const slotted = element.localName === 'slot' ? /** @type {HTMLSlotElement} */ (element).assignedNodes({ flatten: true }) : undefined;
    for (const child of slotted ?? (shadowRootOf(element) ?? element).childNodes) {
      if (child.nodeType === Node.ELEMENT_NODE) visit(/** @type {Element} */ (child), isInline ? block : element);
      if (child.nodeType !== Node.TEXT_NODE || visibility !== 'visible') continue;
      range.selectNode(child);
      const { top, bottom, height } = range.getBoundingClientRect();
      const text = child.nodeValue ?? '';
      if (height > 0) run = { ...run, top: Math.min(run.top, top), bottom: Math.max(run.bottom, bottom) };
      if (height > 0 || !text.trim()) run.text += whiteSpaceCollapse === 'collapse' ? text.replace(/\n/g, ' ') : text;
    }
    if (!isInline) endRun(element);
  };

  const root = document.body ?? document.documentElement;
  if (root && !badSelector && viewWidth() > 0 && viewHeight() > 0) {
    visit(root, root);
    endRun(root);
  }
  return { text: lines.join('\n'), controls: controls.join('\n'), parts, frames, badSelector };
}
