// What a check and a live fork have in common: they act on the real site, and need its secrets again.

import { TriangleAlert } from 'lucide-react';
import useSWR, { type SWRResponse } from 'swr';
import { runApi } from '../../api/client';
import type { CheckPlan } from '../../api/types';
import { TextField } from '../../ui/Fields';
import { Loaded } from '../../ui/Placeholder';

type Plan = SWRResponse<CheckPlan, Error>;

const fieldOf = (secret: string) => `secret:${secret}`;

/** A password's variable is named after its field. */
function labelOf(secret: string) {
  const field = /^REENACT_SECRET_(.+)/.exec(secret)?.[1]?.toLowerCase();
  return field === 'password' ? 'Password' : field ? `Password for the field “${field}”` : secret;
}

export const usePlan = (runId: string, isWanted = true): Plan => useSWR(isWanted ? `${runApi(runId)}/check-plan` : null);

export const secretsIn = (form: FormData, { data }: Plan) =>
  Object.fromEntries((data?.secrets ?? []).map((name) => [name, form.get(fieldOf(name)) as string]));

export function LiveSite({ plan }: { plan: Plan }) {
  return (
    <Loaded what="the sites that it visits" from={plan}>
      {({ origins, secrets }) => (
        <>
          <div className="notice warning">
            <TriangleAlert aria-hidden />
            <div>
              The actions are real. Whatever the run ordered, sent or deleted, it will do so again, on:
              {origins.map((origin) => (
                <p key={origin}>
                  <strong>{origin}</strong>
                </p>
              ))}
            </div>
          </div>
          {secrets.map((name) => (
            <TextField
              key={name}
              label={labelOf(name)}
              name={fieldOf(name)}
              type="password"
              autoComplete="new-password"
              required
              hint="The log holds only a stand-in for this secret."
            />
          ))}
        </>
      )}
    </Loaded>
  );
}
