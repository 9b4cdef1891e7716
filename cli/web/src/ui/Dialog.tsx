import { X } from 'lucide-react';
import { type ReactNode, type SyntheticEvent, useLayoutEffect, useRef } from 'react';
import { Button, IconButton } from './Button';
import { Problem } from './Placeholder';
import { useAttempt } from './useAttempt';

interface Props {
  title: string;
  onClose: () => void;
  className?: string;
  children: ReactNode;
}

/** Modal for as long as it is mounted. The focus starts on what is marked `data-autofocus`. */
export function Dialog({ title, onClose, className = '', children }: Props) {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>('[data-autofocus]')?.focus();
    // Closing gives the focus back to where it was.
    return () => dialog?.close();
  }, []);
  return (
    <dialog ref={ref} className={`dialog ${className}`} aria-label={title} onCancel={onClose}>
      <header className="row">
        <h2 className="grow clip">{title}</h2>
        <IconButton icon={X} label="Close" onClick={onClose} />
      </header>
      {children}
    </dialog>
  );
}

interface FormProps extends Props {
  verb: string;
  isDangerous?: boolean;
  isDisabled?: boolean;
  /** The dialog closes once this succeeds, and shows why if it does not. */
  onSubmit: (form: FormData) => Promise<unknown>;
}

export function FormDialog({ verb, isDangerous, isDisabled, onSubmit, children, ...dialog }: FormProps) {
  const { attempt, isBusy, problem } = useAttempt();
  function submit(event: SyntheticEvent<HTMLFormElement>) {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    attempt(() => onSubmit(form).then(dialog.onClose));
  }
  return (
    <Dialog {...dialog}>
      <form className="stack" onSubmit={submit}>
        {children}
        <Problem>{problem}</Problem>
        <footer className="row">
          <Button onClick={dialog.onClose}>Cancel</Button>
          <Button
            type="submit"
            look={isDangerous ? 'danger' : 'primary'}
            disabled={isBusy || isDisabled}
            data-autofocus={isDangerous ? undefined : true}
          >
            {verb}
          </Button>
        </footer>
      </form>
    </Dialog>
  );
}
