import { type ComponentProps, type KeyboardEvent, useRef } from 'react';
import { useInfo } from '../../api/info';
import type { PersonInput } from '../../api/types';
import { chordOf, isShortcut, RELEASE_KEY } from './keys';

interface Props extends ComponentProps<'textarea'> {
  send: (input: PersonInput) => void;
  onRelease: () => void;
}

/** An unseen text box, so that pasting, dead keys and input methods work as they do anywhere. */
export function KeyCatcher({ send, onRelease, onBlur, ...rest }: Props) {
  const { textChars } = useInfo().limits;
  /** The sandbox has a clipboard of its own. Pasting takes that one until the person could have copied elsewhere. */
  const hasCopied = useRef(false);

  function onKeyDown(event: KeyboardEvent) {
    const keys = chordOf(event);
    if (!keys || (isShortcut(event, 'v') && !hasCopied.current)) return;
    hasCopied.current ||= isShortcut(event, 'c', 'x');
    event.preventDefault();
    if (event.key === RELEASE_KEY) onRelease();
    else send({ type: 'key_press', keys });
  }

  function sendText(box: HTMLTextAreaElement) {
    const characters = Array.from(box.value);
    box.value = '';
    while (characters.length) send({ type: 'text', text: characters.splice(0, textChars).join('') });
  }

  return (
    <textarea
      className="spoken"
      aria-label={`Keys for the sandbox. ${RELEASE_KEY} leaves`}
      tabIndex={-1}
      autoCapitalize="off"
      spellCheck={false}
      onKeyDown={onKeyDown}
      onInput={(event) => (event.nativeEvent as InputEvent).isComposing || sendText(event.currentTarget)}
      onCompositionEnd={(event) => sendText(event.currentTarget)}
      onBlur={(event) => {
        hasCopied.current = false;
        onBlur?.(event);
      }}
      {...rest}
    />
  );
}
