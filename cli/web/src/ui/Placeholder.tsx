import { CircleAlert, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from './Button';

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  tone?: 'bad';
  action?: ReactNode;
  children?: ReactNode;
}

export function Empty({ icon: Icon, title, tone, action, children }: EmptyProps) {
  return (
    <div className={`placeholder ${tone ?? ''}`} role={tone && 'alert'}>
      <Icon aria-hidden />
      <h2>{title}</h2>
      {children && <p className="sentence">{children}</p>}
      {action}
    </div>
  );
}

export function Waiting({ children }: { children: ReactNode }) {
  return (
    <div className="placeholder waiting" role="status">
      <span className="spinner" />
      <p>{children}</p>
    </div>
  );
}

export function Problem({ children }: { children: string | null | undefined }) {
  if (!children) return null;
  return (
    <div className="notice bad" role="alert">
      <CircleAlert aria-hidden />
      <p className="grow prose sentence">{children}</p>
    </div>
  );
}

interface LoadedProps<Data> {
  /** Completes "Loading …". */
  what: string;
  from: { data?: Data; error?: Error; mutate: () => unknown };
  children: (data: Data) => ReactNode;
}

/** Shows what was fetched, or that it is on its way, or why it did not come. */
export function Loaded<Data>({ what, from: { data, error, mutate }, children }: LoadedProps<Data>) {
  if (error) {
    return (
      <Empty
        icon={CircleAlert}
        tone="bad"
        title={`Could not load ${what}`}
        action={<Button onClick={() => void mutate()}>Try again</Button>}
      >
        {error.message}
      </Empty>
    );
  }
  return data === undefined ? <Waiting>Loading {what}…</Waiting> : children(data);
}
