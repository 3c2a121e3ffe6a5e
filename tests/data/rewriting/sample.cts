interface Call { input?: { command: string } }
type Check = (text: string) => boolean;
const first = <T,>(items: readonly T[]): T => items[0]!;
const call = JSON.parse('{"input": {"command": "a b"}}') as Call;
const checks: Check[] = [(text): boolean => text.includes("b")];
function parse<T>(text: string): T { return JSON.parse(text) satisfies T; }
if (first<Check>(checks)(call.input!.command) && parse<number>("1") < 2) console.log("checked");
try { parse("{"); } catch (error: unknown) { console.log((error as Error).name); }
console.log("the end");
