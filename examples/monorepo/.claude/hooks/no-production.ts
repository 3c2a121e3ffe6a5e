// Refuses a prompt that names the production database.
import { readFileSync } from "node:fs";

const event: { prompt: string } = JSON.parse(readFileSync(0, "utf8"));
if (/postgres:\/\/prod\b/.test(event.prompt)) {
  console.error("Use the staging database.");
  process.exit(2);
}
