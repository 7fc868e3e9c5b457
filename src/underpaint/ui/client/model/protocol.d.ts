/** The requests and responses of the server. schema.py declares and validates the same types. */

export type Channel = "chat" | "jpeg" | "png";
export type Method = "exact" | "fit" | "sdrnn";
export type NamedFile = { name: string; content: Blob };
export type Hint = { x: number; y: number; color: string };
export type Limit = { maxBytes: number; discreetBytes: number };

export type SecretInput =
  | { kind: "text"; text: string }
  | { kind: "file"; name: string; content: Blob }
  | { kind: "directory"; name: string; entries: { path: string; content: Blob | null }[] };

export interface ImageResponse {
  width: number;
  height: number;
  format: string | null;
  isLossy: boolean;
  notices: string[];
  thumbnail: Blob;
}

export interface PayloadResponse {
  totalBytes: number;
  nonImageBytes: number;
  imageCount: number;
  extraCapacityBytes: number;
}

export interface EmbedRequest {
  secrets: SecretInput[];
  keys: string[];
  recipients: string;
  channel: Channel | null;
  maxSize: number | null;
  keepsMetadata: boolean;
  allowsReplacement: boolean;
}

export type StegoImage = NamedFile & { psnr: number | null; digest: string };

export interface EmbedResponse {
  images: StegoImage[];
  secretBytes: number;
  isDiscreet: boolean;
  lossyCopies: { name: string; psnr: number }[];
  notices: string[];
}

export type RevealedSecret = NamedFile & { text: string | null; paths: string[] | null };

export interface RevealResponse {
  secrets: RevealedSecret[];
  margin: number | null;
  notices: string[];
}

export type KeyPairResponse = { identity: string; recipient: string };
export type ErrorResponse = { type: string; message: string; hint: string; remedies: string[] };
export type Progress = { task: string; fraction: number | null };

type Colors = { saturation: number; hints: Hint[] };

export interface Endpoints {
  image: { request: { image: NamedFile; isGray: boolean }; response: ImageResponse };
  capacity: {
    request: { image: NamedFile; psnr: number | null; maxSize: number | null };
    response: Record<"hide" | "colorize", Partial<Record<Channel, Limit>>>;
  };
  payload: {
    request: { secrets: SecretInput[]; keyCount: number; recipients: string; coverCount: number };
    response: PayloadResponse;
  };
  candidates: {
    request: Colors & { image: NamedFile; firstSeed: number; count: number };
    response: { images: Blob[] };
  };
  hide: {
    request: EmbedRequest & { covers: NamedFile[]; method: Method; psnr: number | null };
    response: EmbedResponse;
  };
  colorize: { request: EmbedRequest & Colors & { image: NamedFile; seed: number }; response: EmbedResponse };
  difference: { request: { cover: NamedFile; stego: NamedFile }; response: { image: Blob; gain: number } };
  reveal: { request: { images: NamedFile[]; keys: string[]; keyPassphrase: string }; response: RevealResponse };
  archive: { request: { files: NamedFile[] }; response: { content: Blob } };
  generateKey: { request: Record<string, never>; response: { text: string } };
  readKey: { request: NamedFile; response: { text: string } };
  readRecipients: { request: NamedFile; response: { text: string } };
  generateKeyPair: { request: Record<string, never>; response: KeyPairResponse };
  readKeyPair: { request: NamedFile; response: KeyPairResponse };
}

export type Endpoint = keyof Endpoints;
export type RequestOf<Name extends Endpoint> = Endpoints[Name]["request"];
export type ResponseOf<Name extends Endpoint> = Endpoints[Name]["response"];
