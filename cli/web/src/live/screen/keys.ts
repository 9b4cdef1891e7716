import type { KeyboardEvent } from 'react';

/** Every other key goes to the sandbox, Tab and Escape too. */
export const RELEASE_KEY = 'F8';

const IS_MAC = navigator.userAgent.includes('Mac');
const NOT_KEYS = ['Control', 'Shift', 'Alt', 'AltGraph', 'Meta', 'CapsLock', 'NumLock', 'Dead', 'Process', 'Unidentified'];

type Held = Pick<KeyboardEvent, 'ctrlKey' | 'metaKey' | 'altKey' | 'shiftKey'>;

/** A Mac's Command key is sent as Control, which does its job in a sandbox. */
export function modifiersOf({ ctrlKey, metaKey, altKey, shiftKey }: Held) {
  const held = { Control: ctrlKey || (IS_MAC && metaKey), Meta: !IS_MAC && metaKey, Alt: altKey, Shift: shiftKey };
  return Object.entries(held).flatMap(([name, isHeld]) => (isHeld ? [name] : []));
}

/** Whether the key is one of `letters`, with Control or Command. */
export const isShortcut = ({ key, ctrlKey, metaKey }: KeyboardEvent, ...letters: string[]) =>
  (ctrlKey || metaKey) && letters.includes(key.toLowerCase());

/** The chord to press, or nothing if the key makes text by typing or by composing. */
export function chordOf(event: KeyboardEvent) {
  const { key, ctrlKey, metaKey, altKey } = event;
  const isCommand = (ctrlKey || metaKey || (altKey && !IS_MAC)) && !event.getModifierState('AltGraph');
  const isCharacter = !/^[A-Z]\w+$/.test(key);
  if (event.nativeEvent.isComposing || NOT_KEYS.includes(key) || (isCharacter && !isCommand)) return undefined;
  return [...modifiersOf(event), key];
}
