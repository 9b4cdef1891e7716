import { type DOMAttributes, type MouseEvent, useEffect, useRef } from 'react';
import type { MouseButton, PersonInput, Point, Size } from '../../api/types';
import { clamp } from '../../ui/clamp';
import { modifiersOf } from './keys';

const BUTTONS: MouseButton[] = ['left', 'middle', 'right'];
const DRAG_FROM_PIXELS = 5;
const MAX_DRAG_POINTS = 200;
const HOVER_AFTER_MS = 500;
/** By `WheelEvent.deltaMode`: pixels, lines, pages. */
const WHEEL_PIXELS = [1, 40, 800];

const isFar = (from: Point, to: Point) => Math.hypot(to.x - from.x, to.y - from.y) > DRAG_FROM_PIXELS;
const within = (value: number, extent: number) => clamp(Math.floor(value), extent - 1);

/** Turns what the mouse does into whole clicks, drags and scrolls, since each input becomes a step. */
export function usePointer(screen: Size, sendsHovers: boolean, send: (input: PersonInput) => void): DOMAttributes<HTMLElement> {
  /** Where the pointer has been since its button went down. */
  const trail = useRef<Point[]>([]);
  const hover = useRef<number>(undefined);
  const cancelHover = () => clearTimeout(hover.current);
  useEffect(() => () => clearTimeout(hover.current), []);

  function pointOf({ clientX, clientY, currentTarget }: MouseEvent<HTMLElement>): Point {
    const { left, top, width } = currentTarget.getBoundingClientRect();
    const scale = screen.width / width;
    return { x: within((clientX - left) * scale, screen.width), y: within((clientY - top) * scale, screen.height) };
  }

  return {
    onPointerDown: (event) => event.currentTarget.setPointerCapture(event.pointerId),
    onContextMenu: (event) => event.preventDefault(),
    onMouseLeave: cancelHover,
    onMouseDown(event) {
      cancelHover();
      trail.current = [pointOf(event)];
    },
    onMouseMove(event) {
      cancelHover();
      const [point, last] = [pointOf(event), trail.current.at(-1)];
      if (!last && sendsHovers) hover.current = window.setTimeout(() => send({ type: 'pointer_move', ...point }), HOVER_AFTER_MS);
      if (!last || !isFar(last, point)) return;
      if (trail.current.push(point) >= MAX_DRAG_POINTS) trail.current = trail.current.filter((_, index) => index % 2 === 0);
    },
    onMouseUp(event) {
      const [path, button, modifiers] = [trail.current, BUTTONS[event.button], modifiersOf(event)];
      trail.current = [];
      if (!path[0] || !button) return;
      if (path.length > 1 && button === 'left') send({ type: 'drag', path: [...path, pointOf(event)], modifiers });
      else send({ type: 'click', ...path[0], button, count: Math.min(event.detail || 1, 3), modifiers });
    },
    onWheel(event) {
      const unit = WHEEL_PIXELS[event.deltaMode] ?? 1;
      const [dx, dy] = [Math.round(event.deltaX * unit), Math.round(event.deltaY * unit)];
      if ((dx || dy) && !event.ctrlKey) send({ type: 'scroll', ...pointOf(event), dx, dy });
    },
  };
}
