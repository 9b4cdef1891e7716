import { ArrowLeft, ArrowRight, RotateCw } from 'lucide-react';
import { type SyntheticEvent, useState } from 'react';
import type { PersonInput } from '../../api/types';
import { IconButton } from '../../ui/Button';

interface Props {
  url: string;
  disabled: boolean;
  send: (input: PersonInput) => void;
}

export function AddressBar({ url, disabled, send }: Props) {
  const [typed, setTyped] = useState<string>();
  function go(event: SyntheticEvent) {
    event.preventDefault();
    if (typed?.trim()) send({ type: 'goto', url: typed.trim() });
    setTyped(undefined);
  }
  return (
    <>
      <IconButton icon={ArrowLeft} label="Back" disabled={disabled} onClick={() => send({ type: 'back' })} />
      <IconButton icon={ArrowRight} label="Forward" disabled={disabled} onClick={() => send({ type: 'forward' })} />
      <IconButton icon={RotateCw} label="Reload" disabled={disabled} onClick={() => send({ type: 'reload' })} />
      <form className="grow" onSubmit={go}>
        <input
          className="address clip"
          aria-label="Address"
          inputMode="url"
          spellCheck={false}
          readOnly={disabled}
          value={typed ?? url}
          onChange={(event) => setTyped(event.target.value)}
          onFocus={(event) => event.target.select()}
          onBlur={() => setTyped(undefined)}
        />
      </form>
    </>
  );
}
