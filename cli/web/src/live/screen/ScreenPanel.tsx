import './screen.css';
import { Film, Maximize2, MonitorOff } from 'lucide-react';
import { type ComponentType, type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import type { SandboxKind, Session } from '../../api/types';
import { runPath } from '../../app/paths';
import { IconButton } from '../../ui/Button';
import { Dialog } from '../../ui/Dialog';
import { count } from '../../ui/format';
import { Frame } from '../../ui/Frame';
import { Empty, Problem, Waiting } from '../../ui/Placeholder';
import { useShortcuts } from '../../ui/useShortcuts';
import { didStart } from '../vocabulary';
import { StreamedScreen } from './StreamedScreen';
import { VncScreen } from './VncScreen';

export interface ScreenProps {
  session: Session;
  /** Whether the person's input would be taken. */
  mayAct: boolean;
  /** For the end of the screen's toolbar. */
  tools: ReactNode;
}

const SCREENS: Record<SandboxKind, ComponentType<ScreenProps>> = {
  browser: StreamedScreen,
  local_desktop: VncScreen,
  tensorlake_desktop: VncScreen,
};

export function ScreenPanel({ session }: { session: Session }) {
  const [isEnlarged, setEnlarged] = useState(false);
  useShortcuts({ e: () => setEnlarged(true) });
  const Screen = session.archived || session.state === 'pending' ? StillScreen : SCREENS[session.kind];
  const tools = !isEnlarged && (
    <>
      {session.steps > 0 && (
        <Link className="button quiet" href={runPath(session.id)} title="Open the timeline">
          <Film aria-hidden /> {count(session.steps, 'step')}
        </Link>
      )}
      <IconButton icon={Maximize2} label="Enlarge the screen" shortcut="E" onClick={() => setEnlarged(true)} />
    </>
  );
  const screen = (
    <section className="screen" aria-label="Screen">
      <Screen session={session} mayAct={session.state === 'ready'} tools={tools} />
    </section>
  );
  if (!isEnlarged) return screen;
  return (
    <Dialog title={session.title} className="enlarged" onClose={() => setEnlarged(false)}>
      {screen}
    </Dialog>
  );
}

/** Before a sandbox is up, and after it has ended. */
function StillScreen({ session, tools }: ScreenProps) {
  return (
    <>
      <div className="screen-bar row">
        <span className="address grow clip faint">{session.url}</span>
        {tools}
      </div>
      <div className="stage">
        <StillPicture session={session} />
      </div>
    </>
  );
}

function StillPicture({ session }: { session: Session }) {
  const { archived, parent, steps, error, screenshotUrl } = session;
  if (!archived) return <Waiting>{parent ? `Repeating the earlier steps: ${steps} done` : 'Sandbox booting…'}</Waiting>;
  if (!screenshotUrl || !didStart(session)) {
    return (
      <Empty icon={MonitorOff} tone={error ? 'bad' : undefined} title="This sandbox has no screen to show">
        {error}
      </Empty>
    );
  }
  return (
    <>
      <Problem>{error}</Problem>
      <Frame src={screenshotUrl} alt="The last screen" />
    </>
  );
}
