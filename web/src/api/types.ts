// schema.d.ts is generated from the server's OpenAPI document by `npm run types`.
import type { components } from "./schema";

export type Api = components["schemas"];
export type Task = Api["TaskView"];
export type State = Task["state"];
export type Money = Task["cost"];
export type Tone = Api["Indicator"]["tone"];
export type Request = Task["pending"][number];
export type Response = Partial<Api["Response"]>;
export type Page<T> = { items: T[]; next?: string | null };

/** Events leave out the fields that hold their default, so test those for truth, not for null. */
export type TaskEvent = Extract<Api[keyof Api], { revision: number; type: string; data: object }>;
