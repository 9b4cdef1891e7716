import type { ComponentProps, ReactNode } from 'react';

interface Labelled {
  label: string;
  hint?: ReactNode;
}

export function TextField({ label, hint, ...input }: Labelled & ComponentProps<'input'>) {
  return (
    <label className="field">
      <span>{label}</span>
      <input className="input" autoComplete="off" spellCheck={false} {...input} />
      {hint && <small>{hint}</small>}
    </label>
  );
}

/** A checkbox, unless `type` says otherwise. */
export function Choice({ label, hint, ...input }: Labelled & ComponentProps<'input'>) {
  return (
    <label className="choice">
      <input type="checkbox" {...input} />
      <span>
        {label}
        {hint && <small>{hint}</small>}
      </span>
    </label>
  );
}

/** A radio button that looks like a card. */
export function CardChoice({ children, ...input }: ComponentProps<'input'>) {
  return (
    <label className="card-choice">
      <input type="radio" {...input} />
      {children}
    </label>
  );
}

/** What was entered, or nothing if the field is empty or absent. */
export const entered = (form: FormData, name: string) => (form.get(name) as string | null)?.trim() || undefined;
