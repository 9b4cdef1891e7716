import { type RefObject, useEffect, useRef, useState } from 'react';
import { sessionApi } from '../../api/client';
import type { PersonInput, ScreenNotice } from '../../api/types';

const RECONNECT_MS = 1000;

type Page = Extract<ScreenNotice, { type: 'page' }>;

/** Draws a sandbox's frames on the canvas, and carries the person's input back. */
export function useScreenSocket(sessionId: string, canvas: RefObject<HTMLCanvasElement | null>) {
  const socket = useRef<WebSocket>(undefined);
  const [page, setPage] = useState<Page>();
  const [refusal, setRefusal] = useState<string>();
  const [isLive, setLive] = useState(false);

  useEffect(() => {
    let retry: number | undefined;
    let waiting: Blob | undefined;
    let drawn = Promise.resolve();

    /** Frames that came while one was decoded are skipped, but for the last. */
    async function draw() {
      const png = waiting;
      waiting = undefined;
      const picture = png && (await createImageBitmap(png));
      if (!picture) return;
      canvas.current?.getContext('bitmaprenderer')?.transferFromImageBitmap(picture);
      setLive(socket.current?.readyState === WebSocket.OPEN);
    }

    function onMessage({ data }: MessageEvent<Blob | string>) {
      if (typeof data !== 'string') {
        waiting = data;
        drawn = drawn.then(draw, draw);
        return;
      }
      const notice: ScreenNotice = JSON.parse(data);
      if (notice.type === 'page') setPage(notice);
      else setRefusal(notice.message);
    }

    function connect() {
      socket.current = new WebSocket(`${location.origin.replace(/^http/, 'ws')}${sessionApi(sessionId)}/screen`);
      socket.current.onmessage = onMessage;
      socket.current.onclose = () => {
        setLive(false);
        retry = window.setTimeout(connect, RECONNECT_MS);
      };
    }

    connect();
    return () => {
      clearTimeout(retry);
      if (socket.current) socket.current.onclose = null;
      socket.current?.close();
    };
  }, [sessionId, canvas]);

  function send(input: PersonInput) {
    setRefusal(undefined);
    if (socket.current?.readyState === WebSocket.OPEN) socket.current.send(JSON.stringify(input));
  }

  return { page, refusal, isLive, send };
}
