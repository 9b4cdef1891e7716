import { useInfo } from '../api/info';
import { Dialog } from '../ui/Dialog';

const GROUPS: Record<string, [does: string, ...keys: string[]][]> = {
  Timeline: [
    ['Previous or next step', '←', '→'],
    ['Ten steps back or on', 'PgUp', 'PgDn'],
    ['First or last step', 'Home', 'End'],
    ['Play or pause', 'Space'],
    ['Before or after the action', 'B'],
    ['Choose a pane', '1', '…', '7'],
    ['Fork from this step', 'F'],
  ],
  Anywhere: [
    ['Live sandboxes', 'L'],
    ['New sandbox', 'N'],
    ['All runs', 'R'],
    ['Search runs, or write a task', '/'],
    ['These shortcuts', '?'],
  ],
  Comparison: [
    ['Next difference', 'D'],
    ['Choose a view', '1', '2', '3'],
  ],
  'Live screen': [
    ['Enlarge', 'E'],
    ['Take the keyboard back', 'F8'],
  ],
};

export function Shortcuts({ onClose }: { onClose: () => void }) {
  const { version } = useInfo();
  return (
    <Dialog title="Keyboard shortcuts" className="shortcuts" onClose={onClose}>
      <div className="shortcut-groups">
        {Object.entries(GROUPS).map(([group, shortcuts]) => (
          <section key={group}>
            <h3 className="label">{group}</h3>
            <dl>
              {shortcuts.map(([does, ...keys]) => (
                <div key={does} className="row">
                  <dt className="grow">{does}</dt>
                  <dd>{keys.map((key) => (key === '…' ? key : <kbd key={key}>{key}</kbd>))}</dd>
                </div>
              ))}
            </dl>
          </section>
        ))}
      </div>
      <p className="faint">
        reenact {version} · <a href="/licenses.txt">Third-party licences</a>
      </p>
    </Dialog>
  );
}
