import { Keyboard } from 'lucide-react';
import { type KeyboardEvent, useRef, useState } from 'react';
import { Button } from '../../ui/Button';
import { Fitted } from '../../ui/Frame';
import { RELEASE_KEY } from './keys';
import type { ScreenProps } from './ScreenPanel';
import { ScreenStatus } from './ScreenStatus';
import { useVnc } from './useVnc';

/** A desktop, through noVNC. */
export function VncScreen({ session, mayAct, tools }: ScreenProps) {
  const surface = useRef<HTMLDivElement>(null);
  const keyboardButton = useRef<HTMLButtonElement>(null);
  const [hasKeys, setHasKeys] = useState(false);
  const viewer = useVnc(session.id, surface, mayAct);
  const canAct = mayAct && viewer !== undefined;

  function release(event: KeyboardEvent) {
    if (event.key !== RELEASE_KEY) return;
    event.stopPropagation();
    keyboardButton.current?.focus();
  }

  return (
    <>
      <div className="screen-bar row">
        <span className="grow clip faint">Typing is logged as it is, passwords too.</span>
        {tools}
      </div>
      <div className="stage">
        <Fitted size={session.screen}>
          <div
            ref={surface}
            className="frame vnc"
            role="application"
            aria-label="Live desktop"
            aria-disabled={!canAct}
            data-has-keys={hasKeys && canAct}
            onKeyDownCapture={release}
            onFocus={() => setHasKeys(true)}
            onBlur={() => setHasKeys(false)}
          />
        </Fitted>
      </div>
      <ScreenStatus isLive={viewer !== undefined} mayAct={mayAct} hasKeys={hasKeys}>
        <Button ref={keyboardButton} look="quiet" icon={Keyboard} aria-disabled={!canAct} onClick={() => canAct && viewer.focus()}>
          Send keys
        </Button>
      </ScreenStatus>
    </>
  );
}
