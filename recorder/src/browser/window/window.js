// The page in the window that shows a run.

/** @param {{png: string, url: string, pointer: {x: number, y: number} | null}} view */
async function showView({ png, url, pointer }) {
  const frame = Object.assign(new Image(), { src: `data:image/png;base64,${png}` });
  await frame.decode();
  const { naturalWidth: width, naturalHeight: height } = frame;
  frame.style.cssText = 'display: block; width: 100%';

  const marker = document.createElement('div');
  marker.style.cssText = 'position: absolute; width: 18px; height: 18px; margin: -9px; border-radius: 50%; background: #e11d4866';
  marker.hidden = !pointer;
  Object.assign(marker.style, pointer && { left: `${(pointer.x / width) * 100}%`, top: `${(pointer.y / height) * 100}%` });

  const screenBox = document.createElement('div');
  screenBox.style.cssText = `position: relative; margin: auto; width: min(${width}px, 100vw, ${(width / height) * 100}vh)`;
  screenBox.append(frame, marker);
  document.body.style.cssText = 'margin: 0; overflow: hidden; background: #222; cursor: not-allowed; user-select: none';
  document.body.replaceChildren(screenBox);
  document.title = `reenact (view only): ${url}`;
}
