import { Pencil } from 'lucide-react';
import { useState } from 'react';
import { useSWRConfig } from 'swr';
import { renameRun, runApi } from '../../api/client';
import { useInfo } from '../../api/info';
import type { RunRow } from '../../api/types';
import { IconButton } from '../../ui/Button';
import { FormDialog } from '../../ui/Dialog';
import { entered, TextField } from '../../ui/Fields';

export function RenameButton({ run: { id, name, kind, status } }: { run: RunRow }) {
  const { operator } = useInfo();
  const { mutate } = useSWRConfig();
  const [isAsking, setAsking] = useState(false);
  if (!operator || status === 'running' || kind === 'replay' || kind === 'check') return null;
  const rename = (form: FormData) => renameRun(id, entered(form, 'name') ?? '').then(() => mutate(runApi(id)));
  return (
    <>
      <IconButton icon={Pencil} label="Rename" onClick={() => setAsking(true)} />
      {isAsking && (
        <FormDialog title="Rename this run" verb="Rename" onClose={() => setAsking(false)} onSubmit={rename}>
          <TextField
            label="Name"
            name="name"
            defaultValue={name}
            required
            data-autofocus
            onFocus={(event) => event.target.select()}
          />
        </FormDialog>
      )}
    </>
  );
}
