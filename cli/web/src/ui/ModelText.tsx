const MARKED = /(\*\*[^\s*][^*\n]*\*\*|`[^`\n]+`)/;

/** Shows the Markdown that models write most: bold and code. Links and pictures stay text, as a page can dictate them. */
export function ModelText({ text }: { text: string }) {
  return text.split(MARKED).map((part, index) => {
    if (index % 2 === 0) return part;
    return part.startsWith('`') ? <code key={index}>{part.slice(1, -1)}</code> : <strong key={index}>{part.slice(2, -2)}</strong>;
  });
}
