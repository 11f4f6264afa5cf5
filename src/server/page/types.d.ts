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
  completedAt?: string;
  durationSeconds?: number;
  clockAssumed: boolean;
  progressDeadlineSeconds?: number;
  versions?: { desired: string; lastCompleted?: string };
  outdated?: { spec: number; provider: number };
  skipped?: number;
  notes: string[];
}

interface Target extends Identity, Fault {
  cluster?: string;
  clusterNamespace?: string;
  revision?: string;
  state: State;
  since?: string;
  blockingPods?: Identity[];
}

interface Found extends Rollout {
  targets: Target[];
}

interface Cluster {
  namespace?: string;
  name: string;
  total: number;
  upToDate: number;
  states: Record<State, number>;
  blocks: number;
}

interface Answer {
  at: string;
  dump?: { note: string };
  warnings: string[];
}

interface RolloutList extends Answer {
  blockingClusters: Pick<Cluster, "namespace" | "name" | "blocks">[];
  rollouts: Rollout[];
}

interface RolloutDetail extends Answer {
  messagesWithheld: boolean;
  rollout: Rollout;
  targets: Target[];
}

interface ClusterList extends Answer {
  clusters: Cluster[];
}

interface TargetSearch extends Answer {
  messagesWithheld: boolean;
  rollouts: Found[];
}

/** An error from the API. */
interface Refusal {
  message: string;
}

type Reply = RolloutList | RolloutDetail | ClusterList | TargetSearch | Refusal;

/** Why the last request got no reply from the exporter. */
interface Outage {
  needsSignIn: boolean;
  detail: string;
}

interface Spot {
  scroll: number;
  /** The address of the link that has the focus. */
  focus?: string | undefined;
}

/** The state of a history entry. */
interface Place extends Spot {
  /** Of the API request behind the view. */
  url: string;
  rows: number;
  /** Where "All rollouts" leads. */
  list: Spot & { hash: string };
}

type Words = (string | undefined)[];

/** How a table shows, and its filters find, one type of item. */
interface Layout<T> {
  name: string;
  /** What to say when there is no item at all. */
  none?: string;
  headings: string[];
  /** One chip for each. */
  categories: string[];
  category: (item: T) => string;
  key: (item: T) => string;
  words: (item: T) => Words;
  cells: (item: T) => Child[];
}

/** Anything false is left out. */
type Child = Node | string | false | undefined;

/** What goes into each region of the document. */
interface View {
  title: string;
  summary: Child[];
  chips: Child[];
  results: Child[];
}
