import { Trash2 } from 'lucide-react';
import { useState } from 'react';
import { deleteSession } from '../api/client';
import type { Session } from '../api/types';
import { IconButton } from '../ui/Button';
import { FormDialog } from '../ui/Dialog';

export function DeleteButton({ session }: { session: Session }) {
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      <IconButton icon={Trash2} label={`Delete ${session.title}`} onClick={() => setAsking(true)} />
      {isAsking && (
        <FormDialog
          title="Delete for good?"
          verb="Delete"
          isDangerous
          onClose={() => setAsking(false)}
          onSubmit={() => deleteSession(session.id)}
        >
          <p>
            The chat, screens and traffic of <strong>{session.title}</strong> are erased from the log. This cannot be undone.
          </p>
        </FormDialog>
      )}
    </>
  );
}
