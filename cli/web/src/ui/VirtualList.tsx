import { useVirtualizer } from '@tanstack/react-virtual';
import { type HTMLAttributes, type ReactNode, useLayoutEffect, useRef } from 'react';

interface Props<Item> extends Omit<HTMLAttributes<HTMLDivElement>, 'children'> {
  items: readonly Item[];
  /** Every item's extent along the list, in pixels. */
  itemSize: number;
  horizontal?: boolean;
  /** The item to keep in view. */
  current?: number;
  children: (item: Item, index: number) => ReactNode;
}

/** Renders only the items in view, so that a long list costs what a short one does. */
export function VirtualList<Item>({
  items,
  itemSize,
  horizontal = false,
  current,
  className = '',
  children,
  ...rest
}: Props<Item>) {
  const scroller = useRef<HTMLDivElement>(null);
  const margin = itemSize * 1.5;
  const list = useVirtualizer({
    count: items.length,
    horizontal,
    overscan: 3,
    useFlushSync: false,
    scrollPaddingStart: margin,
    scrollPaddingEnd: margin,
    estimateSize: () => itemSize,
    getScrollElement: () => scroller.current,
  });
  const viewExtent = list.scrollRect?.[horizontal ? 'width' : 'height'];
  useLayoutEffect(() => {
    if (current !== undefined) list.scrollToIndex(current);
  }, [list, current, viewExtent]);

  const box = (extent: number) => (horizontal ? { width: extent, height: '100%' } : { width: '100%', height: extent });
  return (
    <div ref={scroller} className={`virtual ${className}`} {...rest}>
      <div className="virtual-track" role="presentation" style={box(list.getTotalSize())}>
        {list.getVirtualItems().map(({ index, start }) => (
          <div
            key={index}
            className="virtual-item"
            role="presentation"
            style={{ ...box(itemSize), [horizontal ? 'left' : 'top']: start }}
          >
            {children(items[index] as Item, index)}
          </div>
        ))}
      </div>
    </div>
  );
}
