import type { MouseEvent, ReactNode } from 'react';
import { rove } from './roving';

interface Props<Id extends string> {
  label: string;
  options: readonly { id: Id; label: ReactNode; hint?: string }[];
  value: Id;
  onChange: (id: Id) => void;
}

/** After a click, the arrows should still move through the steps rather than through these choices. */
const keepFocus = (event: MouseEvent) => event.preventDefault();

function buttons<Id extends string>({ options, value, onChange }: Props<Id>, role: 'radio' | 'tab') {
  return options.map(({ id, label, hint }) => {
    const state = { [role === 'tab' ? 'aria-selected' : 'aria-checked']: id === value };
    return (
      <button
        key={id}
        type="button"
        role={role}
        title={hint}
        tabIndex={id === value ? 0 : -1}
        onMouseDown={keepFocus}
        onClick={() => onChange(id)}
        {...state}
      >
        {label}
      </button>
    );
  });
}

export function Segmented<Id extends string>(props: Props<Id>) {
  return (
    <div className="segmented" role="radiogroup" aria-label={props.label} onKeyDown={(event) => rove(event, 'button')?.click()}>
      {buttons(props, 'radio')}
    </div>
  );
}

export function TabList<Id extends string>(props: Props<Id>) {
  return (
    <div className="tab-list" role="tablist" aria-label={props.label} onKeyDown={(event) => rove(event, 'button')?.click()}>
      {buttons(props, 'tab')}
    </div>
  );
}
