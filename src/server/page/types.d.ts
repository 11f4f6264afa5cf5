// The parts of the API's replies that the page reads. docs/openapi.json describes them in full.

type Phase = "stalled" | "unknown" | "progressing" | "held" | "empty" | "complete";
type State = "updated" | "updating" | "waiting" | "failed" | "paused" | "notReady" | "unknown";

interface Identity {
  kind: string;
  namespace?: string;
  name: string;
}

interface Fault {
  reason: string;
  blockedBy?: string;
  message?: string;
}

interface Rollout extends Identity {
  system: string;
  phase: Phase;
  total?: number;
  upToDate?: number;
  states?: Record<State, number>;
  countersOnly: boolean;
  paused: boolean;
  deleting: boolean;
  unreadable: boolean;
  partial: boolean;
  cause?: string;
  error?: Fault;
  obstacles: Fault[];
  generation?: number;
  generationLag?: number;
  maxConcurrent?: number;
  startedAt?: string;
  lastProgressAt?: string;
  clockAssumed: boolean;
  progressDeadlineSeconds?: number;
  versions?: { desired: string; lastCompleted?: string };
  outdated?: { spec: number; provider: number };
  skipped?: number;
  notes: string[];
}

interface Target extends Identity, Fault {
  state: State;
  since?: string;
  blockingPods?: Identity[];
}

interface RolloutList {
  at: string;
  warnings: string[];
  rollouts: Rollout[];
}

interface RolloutDetail {
  at: string;
  messagesWithheld: boolean;
  rollout: Rollout;
  targets: Target[];
}

/** An error from the API. */
interface Refusal {
  message: string;
}

type Reply = RolloutList | RolloutDetail | Refusal;

/** Anything false is left out. */
type Child = Node | string | false | undefined;

/** What goes into each region of the document. */
interface View {
  title: string;
  warnings: string[];
  summary: Child[];
  chips: Child[];
  results: Child[];
}
