// The types that the workbench's scripts share. Most describe the server's JSON responses.

/** An error in a program, which has a location, or in a request, which has none. */
export interface ServerError {
  message: string;
  hint?: string | null;
  notes?: string[];
  path?: string;
  line?: number;
  column?: number;
}

/** The result of `request`. It has the fields of `Success` if it is ok, and otherwise may have those of `Failure`. */
export type Result<Success = object, Failure = object> = { errors: ServerError[] } & Partial<Failure> &
  (({ ok: true } & Success) | { ok: false });

/** A program as the server has stored it. */
export interface Program {
  name: string;
  text: string;
  /** "<move>_<text>": a number that tells apart the programs that have had this name, and a digest of the text. */
  version: string;
  private: boolean;
  /** The path of its first page, or null if it has no pages. */
  address: string | null;
}

/** Why a request of the editor failed. */
export interface EditorFailure {
  /** The program was changed elsewhere. */
  theirs: Program;
  /** The lines of a unified diff from their text to the editor's. */
  difference: string[];
  renamed: Program;
  deleted: boolean;
  /** The action needs confirmation. This is the label of the button that gives it. */
  confirm: string;
}

/** A piece of source text, and its kind for highlighting. Plain text has an empty kind. */
export type Token = [kind: string, text: string];

export interface Completion {
  text: string;
  kind: string;
  detail: string;
}

/** A completion replaces `typed`, which ends at the caret, and `rest`, which starts there. */
export interface Completions {
  candidates: Completion[];
  typed: string;
  rest: string;
}

/** What the server needs to complete or run text: the program, and in a console the earlier definitions. */
export interface Context {
  program: string;
  earlier?: string[];
}

export interface ConsoleOutput {
  error?: string;
  html: string;
  /** Whether the entry defines a name. */
  defines: boolean;
  notes: string[];
}

/** An event from /-/events. `revision` grows with each change of the project. */
export interface Status {
  revision: number;
  error: string | null;
}
