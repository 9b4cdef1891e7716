import { Coins } from 'lucide-react';
import type { Spending } from '../../api/types';
import { Figures } from '../../timeline/Figures';
import { dollars, duration, whole } from '../../ui/format';
import { Empty } from '../../ui/Placeholder';
import type { PaneProps } from './Panes';

const ROWS: Record<string, (spending: Spending) => string> = {
  Cost: ({ costUsd }) => (costUsd === null ? 'no price known' : dollars(costUsd)),
  'Model calls': ({ modelCalls }) => whole(modelCalls),
  'Time waited': ({ latencyMs }) => duration(latencyMs),
  'Tokens in': ({ inputTokens }) => whole(inputTokens),
  'Of those, cached': ({ cachedTokens }) => whole(cachedTokens),
  'Tokens out': ({ outputTokens }) => whole(outputTokens),
};

export function CostPane({ detail, step }: PaneProps) {
  if (!detail.spending.modelCalls) return <Empty icon={Coins} title="This run asked no model, and cost nothing" />;
  const columns = Object.entries({ ...(step && { 'This step': step.spending }), 'Whole run': detail.spending });
  const rows = Object.entries(ROWS).map(([label, cell]) => [label, ...columns.map(([, spending]) => cell(spending))]);
  return <Figures rows={[[detail.run.model ?? '', ...columns.map(([heading]) => heading)], ...rows]} />;
}
