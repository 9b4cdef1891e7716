import { Keyboard } from 'lucide-react';
import { type MouseEvent, useRef, useState } from 'react';
import { Button } from '../../ui/Button';
import { Choice } from '../../ui/Fields';
import { Fitted } from '../../ui/Frame';
import { AddressBar } from './AddressBar';
import { KeyCatcher } from './KeyCatcher';
import { PageDialog } from './PageDialog';
import type { ScreenProps } from './ScreenPanel';
import { ScreenStatus } from './ScreenStatus';
import { usePointer } from './usePointer';
import { useScreenSocket } from './useScreenSocket';

/** A screen that the server sends as pictures. */
export function StreamedScreen({ session, mayAct, tools }: ScreenProps) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const catcher = useRef<HTMLTextAreaElement>(null);
  const keyboardButton = useRef<HTMLButtonElement>(null);
  const [hasKeys, setHasKeys] = useState(false);
  const [sendsHovers, setSendsHovers] = useState(false);
  const { page, refusal, isLive, send } = useScreenSocket(session.id, canvas);
  const pointer = usePointer(session.screen, sendsHovers, send);
  const canAct = mayAct && isLive;

  function takeKeys(event: MouseEvent) {
    event.preventDefault();
    if (canAct) catcher.current?.focus();
  }

  return (
    <>
      <div className="screen-bar row">
        <AddressBar url={page?.url ?? session.url} disabled={!canAct} send={send} />
        {tools}
      </div>
      <div className="stage">
        <Fitted size={session.screen}>
          <div className="surface" data-has-keys={hasKeys} onMouseDown={takeKeys}>
            <canvas
              ref={canvas}
              className="frame"
              role="img"
              aria-label="Live screen"
              aria-disabled={!canAct}
              {...session.screen}
              {...(canAct && pointer)}
            />
            <KeyCatcher
              ref={catcher}
              send={send}
              onRelease={() => keyboardButton.current?.focus()}
              onFocus={() => setHasKeys(true)}
              onBlur={() => setHasKeys(false)}
            />
          </div>
          {page?.dialog && <PageDialog {...page.dialog} disabled={!canAct} send={send} />}
        </Fitted>
      </div>
      <ScreenStatus isLive={isLive} mayAct={mayAct} hasKeys={hasKeys} isBusy={page?.busy} refusal={refusal}>
        <Choice label="Record hovering" checked={sendsHovers} onChange={(event) => setSendsHovers(event.target.checked)} />
        <Button ref={keyboardButton} look="quiet" icon={Keyboard} aria-disabled={!canAct} onClick={takeKeys}>
          Send keys
        </Button>
      </ScreenStatus>
    </>
  );
}
