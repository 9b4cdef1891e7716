import { type KeyboardEvent, useEffect, useRef, useState } from 'react';
import { Button, type ButtonProps } from './Button';
import { rove } from './roving';

export interface MenuItem {
  id: string;
  label: string;
  detail?: string;
  choose: () => void;
}

interface Props extends ButtonProps {
  items: MenuItem[];
  /** The edge of the button that the list lines up with. */
  align?: 'start' | 'end';
}

export function Menu({ items, align = 'end', ...button }: Props) {
  const [isOpen, setOpen] = useState(false);
  const opener = useRef<HTMLButtonElement>(null);
  const list = useRef<HTMLDivElement>(null);
  useEffect(() => list.current?.querySelector('button')?.focus(), [isOpen]);

  function close() {
    opener.current?.focus();
    setOpen(false);
  }

  function onKeyDown(event: KeyboardEvent<HTMLElement>) {
    event.stopPropagation();
    if (event.key === 'Escape') close();
    else rove(event, 'button');
  }

  return (
    <div className="menu" onBlur={(event) => event.currentTarget.contains(event.relatedTarget) || setOpen(false)}>
      <Button ref={opener} aria-haspopup="menu" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)} {...button} />
      {isOpen && (
        // Safari gives a clicked button no focus, which would close the list before the click.
        <div
          ref={list}
          className={`menu-items ${align}`}
          role="menu"
          onKeyDown={onKeyDown}
          onMouseDown={(event) => event.preventDefault()}
        >
          {items.map(({ id, label, detail, choose }) => (
            <button
              key={id}
              type="button"
              role="menuitem"
              tabIndex={-1}
              onClick={() => {
                close();
                choose();
              }}
            >
              {label}
              {detail && <small>{detail}</small>}
            </button>
          ))}
        </div>
      )}
    </div>
  );
}
