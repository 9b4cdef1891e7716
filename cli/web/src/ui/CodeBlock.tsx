import { Check, Copy } from 'lucide-react';
import { useState } from 'react';
import { Button } from './Button';
import { whole } from './format';

/** Laying out more than this would hold up scrubbing. */
const SHOWN_CHARS = 20_000;

export function CodeBlock({ label, children: text }: { label: string; children: string }) {
  const [copied, setCopied] = useState<string>();
  const [expanded, setExpanded] = useState<string>();
  const isCut = text.length > SHOWN_CHARS && expanded !== text;
  return (
    <section className="code-block">
      <div className="row">
        <h3 className="label grow">{label}</h3>
        {/* Only a secure context has a clipboard. */}
        {isSecureContext && (
          <Button
            look="quiet"
            icon={copied === text ? Check : Copy}
            onClick={() => void navigator.clipboard.writeText(text).then(() => setCopied(text))}
          >
            {copied === text ? 'Copied' : 'Copy'}
          </Button>
        )}
      </div>
      <pre className="code">{isCut ? `${text.slice(0, SHOWN_CHARS)}…` : text}</pre>
      {isCut && <Button onClick={() => setExpanded(text)}>Show all {whole(text.length)} characters</Button>}
    </section>
  );
}
