import { Fragment, type ReactNode } from 'react';

/** Labelled values. Those without a value are left out. */
export function Facts({ children }: { children: [label: string, value: ReactNode][] }) {
  return (
    <dl className="facts">
      {children.map(
        ([label, value], index) =>
          Boolean(value) && (
            <Fragment key={index}>
              <dt className="sentence">{label}</dt>
              <dd>{value}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}
