import type RFB from '@novnc/novnc';
import { type RefObject, useEffect, useState } from 'react';
import { sessionApi } from '../../api/client';

const RECONNECT_MS = 1000;

/** Puts noVNC in the element, and gives it while it is connected. Its code is fetched only for a desktop. */
export function useVnc(sessionId: string, element: RefObject<HTMLElement | null>, mayAct: boolean) {
  const [viewer, setViewer] = useState<RFB>();

  useEffect(() => {
    let open: RFB | undefined;
    let isWanted = true;

    function retry() {
      open = undefined;
      if (!isWanted) return;
      setViewer(undefined);
      setTimeout(() => connect().catch(retry), RECONNECT_MS);
    }

    async function connect() {
      const { default: Viewer } = await import('@novnc/novnc');
      if (!isWanted || !element.current) return;
      const connecting = new Viewer(element.current, `${location.origin.replace(/^http/, 'ws')}${sessionApi(sessionId)}/vnc`);
      open = Object.assign(connecting, { scaleViewport: true, background: 'transparent' });
      open.addEventListener('connect', () => setViewer(connecting));
      open.addEventListener('disconnect', retry);
    }

    connect().catch(retry);
    return () => {
      isWanted = false;
      open?.disconnect();
    };
  }, [sessionId, element]);

  useEffect(() => {
    if (viewer) Object.assign(viewer, { viewOnly: !mayAct });
  }, [viewer, mayAct]);

  return viewer;
}
