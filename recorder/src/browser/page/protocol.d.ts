// What the scripts in this folder and `protocol.rs` say to each other.

/** The same for every realm of a run. */
declare const config: {
  live: boolean;
  seed: string;
  /** Those that the run was moved away from. */
  closedOrigins: string[];
  /** What `crypto` gave each realm of the recording, in base64. */
  entropy: Record<string, string>;
};

interface Moment {
  /** Page time, in milliseconds since the run began. */
  now: number;
  /** The date at page time zero, which a jump moves. */
  dateOffset: number;
  step: number;
  /** Whether the run has put anything on the clipboard. */
  copied: boolean;
}

type SocketData = { text: string } | { binary: string };

type SocketNews =
  | { type: 'open'; protocol: string; extensions: string }
  | { type: 'message'; data: SocketData }
  | { type: 'error' }
  | { type: 'close'; code: number; reason: string; clean: boolean };

type Operation =
  | { type: 'settle' | 'tick' }
  | { type: 'consume'; picture: string | null }
  | { type: 'release'; source: string; count: number; patience: number }
  | { type: 'holdTimeouts'; delays: number[]; intervals: boolean }
  | { type: 'reach'; milestones: number; patience: number }
  | { type: 'chunk'; exchange: number; data: string }
  | { type: 'streamEnd'; exchange: number; complete: boolean }
  | { type: 'socket'; socket: number; event: SocketNews }
  | { type: 'series'; operations: Operation[] };

type RealmReport =
  | { type: 'hello'; realm: string }
  | { type: 'entropy'; bytes: string }
  | { type: 'streamable' | 'blocking'; url: string }
  | { type: 'streamOpened' | 'streamCancelled'; exchange: number }
  | { type: 'chunk'; exchange: number; data: string }
  | { type: 'streamEnd'; exchange: number; complete: boolean }
  | { type: 'socketOpened'; socket: number; url: string; protocols: string }
  | { type: 'socketEvent'; socket: number; event: SocketNews }
  | { type: 'socketSent'; socket: number; data: SocketData }
  | { type: 'uncontrolled'; feature: string }
  | { type: 'wake' | 'posted' | 'copied' | 'gpuUsed' };

interface RealmStatus {
  /** The operation waited in vain. */
  missed: boolean;
  /** Milliseconds to the next timer of any kind. */
  timerIn: number | null;
  /** Milliseconds to the next timer, frame or end of an animation that the step should wait for. */
  holdFor: number | null;
  wantsFrame: boolean;
  /** The source of the held result that came first, and how many came from it in a row. */
  ready: [string, number] | null;
  /** Work under way whose result will be held. */
  pending: number;
  /** Work under way that ends in a milestone. */
  busy: number;
  milestones: number;
  /** False while the document may still be waiting for what blocks its first frame. */
  drawable: boolean;
  /** True until `DOMContentLoaded`. */
  parsing: boolean;
  /** The focused password field's name. */
  passwordField: string | null;
}

interface Spot {
  x: number;
  y: number;
}

interface Box extends Spot {
  width: number;
  height: number;
}

interface TargetFacts {
  role: string;
  name: string;
  tag: string;
  attributes: Record<string, string>;
  container: { role: string; name: string } | null;
  is_password: boolean;
  bounds: Box;
}

/** Either an element, or a frame to look inside, whose content starts at `origin`. */
type Found =
  | { type: 'element'; target: TargetFacts; point: Spot | null; scroll: { at: Spot; dx: number; dy: number } | null }
  | { type: 'frame'; index: number; origin: Spot };

/** What a command of an attached agent did, as the log's `Effect` is written in JSON. */
type Effect =
  | 'Click'
  | 'Other'
  | { Focus: { selects_text: boolean } }
  | { Fill: { value: string; has_focus: boolean } }
  | { Choose: { labels: string[] } }
  | { SetFiles: { names: string[] } }
  | { ScrollTo: Spot };

interface NodeAddress {
  realm: string;
  path: number[];
  label: string;
}
