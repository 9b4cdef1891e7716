import { type KeyboardEvent, type SyntheticEvent, useState } from 'react';
import { useInfo } from '../../api/info';
import type { PageDialog as Asked, PersonInput } from '../../api/types';
import { Button } from '../../ui/Button';

interface Props extends Asked {
  disabled: boolean;
  send: (input: PersonInput) => void;
}

/** A page's `confirm`, `prompt` or `beforeunload`, which its frames do not show. */
export function PageDialog({ question, takesText, disabled, send }: Props) {
  const { textChars } = useInfo().limits;
  const [text, setText] = useState('');
  const dismiss = () => send({ type: 'key_press', keys: ['Escape'] });

  function accept(event: SyntheticEvent) {
    event.preventDefault();
    if (text) send({ type: 'text', text });
    setText('');
    send({ type: 'key_press', keys: ['Enter'] });
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.key !== 'Escape') return;
    // It would close the enlarged screen too.
    event.preventDefault();
    dismiss();
  }

  return (
    <form className="page-dialog stack" role="alertdialog" aria-label={question} onSubmit={accept}>
      <p className="prose">{question}</p>
      {takesText && (
        <input
          className="input"
          aria-label="Answer"
          placeholder="Leave empty for the page's default"
          autoComplete="off"
          autoFocus
          maxLength={textChars}
          disabled={disabled}
          value={text}
          onChange={(event) => setText(event.target.value)}
          onKeyDown={onKeyDown}
        />
      )}
      <div className="row">
        <Button disabled={disabled} onClick={dismiss}>
          Cancel
        </Button>
        <Button type="submit" look="primary" disabled={disabled}>
          OK
        </Button>
      </div>
    </form>
  );
}
