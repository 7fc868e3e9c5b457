/** The state of the client. It is immutable, and the view and all requests are derived from it. */

import type {
  Channel,
  Endpoint,
  ErrorResponse,
  Hint,
  KeyPairResponse,
  Method,
  NamedFile,
  Progress,
  RequestOf,
  ResponseOf,
  SecretInput,
} from "./protocol.js";

export type EmbedMode = "hide" | "colorize";
export type Mode = EmbedMode | "reveal";
export type Tab = Mode | "keys";

export type InputImage = { id: string; file: NamedFile; digest: string };
/** `id` is also the id of the secret's own key. */
export type Secret = { id: string; input: SecretInput };

export interface Key {
  text: string;
  confirmation: string;
  source: "typed" | "generated" | "loaded";
  /** Where a loaded key came from. */
  label: string;
  isVisible: boolean;
  /** Whether it was copied or saved since it was generated. */
  isExported: boolean;
}

export interface EmbedForm {
  images: InputImage[];
  channel: Channel | null;
  secrets: Secret[];
  protection: "passphrase" | "recipients";
  hasKeyPerSecret: boolean;
  recipients: string;
  /** Number fields keep the text as typed. */
  maxSize: string;
  keepsMetadata: boolean;
  allowsReplacement: boolean;
  /** Whether the server found a secret in these images under the key. */
  hasEarlierSecret: boolean;
  showsOptions: boolean;
  /** The percentage of the comparison that shows the result. */
  comparison: number;
}

export interface Forms {
  hide: EmbedForm & { method: Method; psnr: string; showsDifference: boolean };
  colorize: EmbedForm & {
    seed: number;
    pageCount: number;
    saturation: number;
    hints: Hint[];
    hintColor: string;
    /** The keyboard's position on the photo, as fractions of its sides. */
    cursor: { x: number; y: number };
  };
  reveal: { images: InputImage[]; keyIds: string[]; keyPassphrase: string; needsKeyPassphrase: boolean };
}

/** The outcome of the request with this fingerprint. It is shown only while the form still yields that request. */
export interface Outcome<Name extends Endpoint> {
  fingerprint: string;
  response?: ResponseOf<Name>;
  error?: ErrorResponse;
}

/** A request that is sent whenever it changes. Its latest outcome is stored under `slot`. */
export interface Query<Name extends Endpoint> {
  slot: string;
  endpoint: Name;
  request: RequestOf<Name>;
  /** How long the request must stay unchanged before it is sent. */
  debounceMs?: number;
}

/** Why a form cannot be submitted, and the element that resolves it. */
export type Problem = { message: string; elementId: string };

export interface State {
  tab: Tab;
  token: string;
  isConnected: boolean;
  forms: Forms;
  keys: Record<string, Key>;
  keyPair: (KeyPairResponse & { isExported: boolean }) | null;
  progress: { [Name in Mode]?: Progress | undefined };
  outcomes: { [Name in Mode]?: Outcome<Name> | undefined };
  problems: { [Name in Mode]?: Problem | undefined };
  queries: Record<string, Outcome<Endpoint>>;
  /** Of every image with a secret that this page has made or revealed. */
  stegoDigests: string[];
  toast: { text: string; isError: boolean } | null;
}
