import { ArrowLeft, ArrowUpDown } from 'lucide-react';
import { useState } from 'react';
import useSWR from 'swr';
import { runApi } from '../../api/client';
import type { Body, Exchange, ExchangeDetail } from '../../api/types';
import { Button } from '../../ui/Button';
import { CodeBlock } from '../../ui/CodeBlock';
import { Facts } from '../../ui/Facts';
import { indented, size } from '../../ui/format';
import { Empty, Loaded, Problem } from '../../ui/Placeholder';
import { rove } from '../../ui/roving';
import { VirtualList } from '../../ui/VirtualList';
import type { PaneProps } from './Panes';

const FILTER_FROM = 8;

const toneOf = ({ status, failure }: Exchange) => (failure || (status ?? 0) >= 400 ? 'bad' : status ? 'good' : 'skipped');

export function NetworkPane({ detail, step }: PaneProps) {
  const [chosen, setChosen] = useState<Exchange>();
  const [filter, setFilter] = useState('');
  if (!step?.requests.length) return <Empty icon={ArrowUpDown} title="No requests in this step" />;
  if (chosen && step.requests.some(({ id }) => id === chosen.id))
    return <ExchangeView runId={detail.run.id} exchange={chosen} onBack={() => setChosen(undefined)} />;
  const listed = step.requests.filter(({ method, url, status, kind }) =>
    `${status} ${method} ${url} ${kind}`.toLowerCase().includes(filter.toLowerCase()),
  );
  return (
    <div className="requests">
      {(filter || step.requests.length >= FILTER_FROM) && (
        <input
          className="input"
          type="search"
          aria-label="Filter requests"
          placeholder="Filter"
          value={filter}
          onChange={(event) => setFilter(event.target.value)}
        />
      )}
      <VirtualList items={listed} itemSize={28} onKeyDown={(event) => rove(event, 'button')}>
        {(exchange) => (
          <button type="button" className="request" title={exchange.url} onClick={() => setChosen(exchange)}>
            <span className={`numeric toned ${toneOf(exchange)}`}>
              {exchange.status ?? (exchange.failure ? 'failed' : 'open')}
            </span>
            <span className="clip faint">{exchange.method}</span>
            <span className="clip">{exchange.url.replace(/^\w+:\/\/[^/]*/, '')}</span>
            <span className="clip faint">{exchange.kind}</span>
            <span className="numeric faint">{size(exchange.bytes)}</span>
          </button>
        )}
      </VirtualList>
    </div>
  );
}

function ExchangeView({ runId, exchange, onBack }: { runId: string; exchange: Exchange; onBack: () => void }) {
  const { id, method, url, status, kind, source, failure } = exchange;
  const content = useSWR<ExchangeDetail, Error>(`${runApi(runId)}/exchanges/${id}`);
  return (
    <>
      <div className="row">
        <Button icon={ArrowLeft} autoFocus onClick={onBack}>
          All requests
        </Button>
        <span className="grow" />
        {status && <span className={`badge ${toneOf(exchange)}`}>{status}</span>}
      </div>
      <Facts>
        {[
          [method, url],
          ['Kind', kind],
          ['Answer', source],
        ]}
      </Facts>
      <Problem>{failure}</Problem>
      <Loaded what="the request" from={content}>
        {({ requestHeaders, requestBody, responseHeaders, responseBody }) => (
          <>
            <BodyView label="Request body" body={requestBody} />
            <BodyView label="Response body" body={responseBody} />
            <Headers label="Request headers" headers={requestHeaders} />
            <Headers label="Response headers" headers={responseHeaders} />
          </>
        )}
      </Loaded>
    </>
  );
}

function Headers({ label, headers }: { label: string; headers: [string, string][] }) {
  return (
    headers.length > 0 && <CodeBlock label={label}>{headers.map(([name, value]) => `${name}: ${value}`).join('\n')}</CodeBlock>
  );
}

function BodyView({ label, body }: { label: string; body: Body | null }) {
  if (!body?.bytes) return null;
  if (body.text === null) return <Facts>{[[label, `${size(body.bytes)} of binary data`]]}</Facts>;
  return (
    <CodeBlock label={body.truncated ? `${label}: the start of ${size(body.bytes)}` : label}>{indented(body.text)}</CodeBlock>
  );
}
