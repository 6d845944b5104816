// What a user writes first. It must pass type checking with no cast, and print the link's target.
import createClient from "openapi-fetch";
import type { paths } from "./api.js";

declare const process: { argv: string[] };
const client = createClient<paths>({ baseUrl: process.argv[2] });

const created = await client.POST("/api/v1/urls", { body: { longUrl: "https://example.com/a" } });
if (!created.data) throw new Error(created.error?.detail);
const params = { path: { code: created.data.code } };

await client.PATCH("/api/v1/urls/{code}", { params, body: { title: "Typed" } });
const list = await client.GET("/api/v1/urls", { params: { query: { q: "typed" } } });
console.log(list.data?.items[0].longUrl);
