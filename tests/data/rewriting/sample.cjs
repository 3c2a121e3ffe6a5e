#!/usr/bin/env node
"use strict"
// Forms that a rewriter could disturb, without semicolons.
const data = JSON.parse('{"k": {"n": 1}, "list": [1]}')
const named = () => ({ one: 1 }), { k: { n } } = data
console.log(named.name, named(), n, JSON.stringify(data), structuredClone(data), data.no?.x, { ...data.k })
console.log(data.no?.includes("a"), data.no?.match(/a/)[0], "abc".match(/b/).index, /a/g.test("a"), new Set([1]).has(1))
console.log(data.hasOwnProperty("k"), "k" in data, data instanceof Object, Object.keys(data), data.k, `${data}`)
if (n === 2) console.log("wrong")
else if (!(n < 1) && n != "2") console.log("one")
else console.log("wrong")
outer: for (const a of [1, 2]) for (let b = 0; b < 2; b++) { if (b) continue outer; console.log(a, b) }
for (const key in data) console.log(key)
switch (n) {
  case 0: console.log("wrong")
  case 1: console.log("fell")
  default: console.log("through")
}
try { null.x } catch { console.log("caught") }
try { throw { code: 1 } } catch ({ code }) { console.log(code) }
n && console.log("and")
class Rule extends Array { #own = 1; constructor() { super(); this.n = this.#own } includes(x) { return super.includes(x) } }
console.log(new Rule().includes(1), (function () { return this })(), process.env.NO ?? "default", typeof(n)=="number")
process.env.SET = "1"; delete process.env.SET
function tight(x){if(x)return!x;return(x)}
let turns = 0
do turns++; while (turns < 2)
console.log(tight(1), turns ? "t" : "f")
Promise.reject(new Error("late")).catch((error) => console.log(error.message)).then(async () => console.log(await "the end"))
