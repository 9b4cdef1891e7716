// The browser's date, time and colour pickers are windows of their own, which take the input and show in no
// screenshot. They stay shut, and the run says so. Dates and times can still be typed.

const PICKER_TYPES = new Set(['color', 'date', 'datetime-local', 'month', 'time', 'week']);
const PICKER_BUTTON_WIDTH = 24;

/** @param {Element | null} element @returns {element is HTMLInputElement} */
function hasPicker(element) {
  return Boolean(element && isInput(element) && PICKER_TYPES.has(element.type));
}

function namePicker() {
  uncontrolled('a date, time or colour picker');
}

/** @param {MouseEvent} event */
function onPickerClick(event) {
  const field = event.detail ? elementAt({ x: event.clientX, y: event.clientY }) : /** @type {Element} */ (event.composedPath()[0]);
  if (!hasPicker(field)) return;
  const isOnButton = field.type === 'color' || event.clientX > field.getBoundingClientRect().right - PICKER_BUTTON_WIDTH;
  insteadOfDefault(event, () => isOnButton && namePicker());
}

/** @param {KeyboardEvent} event */
function onPickerKey(event) {
  const field = focusedElement();
  if (field && isInput(field) && field.list) uncontrolled('a list of suggestions');
  if (!event.isTrusted || !hasPicker(field) || !opensList(event)) return;
  // Enter may be meant for the picker's button or for the form, and nothing tells which has the focus.
  const { form } = field;
  const submit = () => form?.requestSubmit(/** @type {HTMLElement | null} */ (form.querySelector(':default:is(button, [type=submit])')));
  insteadOfDefault(event, event.key === 'Enter' && field.type !== 'color' ? submit : namePicker);
}

function ownPickers() {
  for (const method of ['showPicker', 'click']) {
    wrapMethod(HTMLInputElement.prototype, method, (call, _, field) => (hasPicker(field) ? namePicker() : call()));
  }
}

/** `document.open` removes every listener, so this is repeated. */
function watchPickers() {
  listen(scope, 'click', onPickerClick);
  listen(scope, 'keydown', onPickerKey);
}
