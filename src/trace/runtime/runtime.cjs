// What a rewritten JavaScript or TypeScript file calls, as `_mf_`. `trace/log.rs` describes the records.
"use strict";

const { openSync, writeSync } = require("fs");

const LONGEST_VALUE = 4096;
const MOST_ITEMS = 2000;
// A point in a long loop is recorded only so often.
const MOST_VISITS = 2000;

const LOG = openSync(`${process.env.MUSTFIRE_TRACE}/log`, "a");
const FLIPS = process.env.MUSTFIRE_FLIPS || "";

/** @type {Record<string, (left: any, right: any) => boolean>} */
const OPERATORS = {
  "===": (left, right) => left === right,
  "!==": (left, right) => left !== right,
  "==": (left, right) => left == right,
  "!=": (left, right) => left != right,
  "<": (left, right) => left < right,
  "<=": (left, right) => left <= right,
  ">": (left, right) => left > right,
  ">=": (left, right) => left >= right,
};
/** @type {Record<string, string>} */
const TEXT_RELATIONS = { includes: "contains", startsWith: "starts", endsWith: "ends" };

/** @type {Map<number, number>} */
const visits = new Map();
/** @type {unknown} */
let switchedOn;

/** @type {(tag: string, point: number, ...fields: string[]) => void} */
function record(tag, point, ...fields) {
  if ((visits.get(point) || 0) <= MOST_VISITS) {
    const all = [tag, String(point), ...fields];
    writeSync(LOG, `${all.map((field) => `${field.replace(/\0/g, " ")}\0`).join("")}\x1e`);
  }
}

/**
 * It runs none of the hook's own code.
 * @type {(value: unknown) => string}
 */
function describe(value) {
  if (Array.isArray(value)) return value.length ? "[…]" : "[]";
  if (value instanceof RegExp) return value.source;
  if (value instanceof Error) return `${value.name}: ${value.message}`.slice(0, LONGEST_VALUE);
  if (typeof value === "function") return "<function>";
  if (typeof value !== "object" || value === null) return String(value).slice(0, LONGEST_VALUE);
  if (![Object.prototype, NOTES_ABSENT_KEYS].includes(Object.getPrototypeOf(value))) return "<object>";
  return Object.keys(value).length ? "{…}" : "{}";
}

/**
 * Returns whether this test is to come out the other way.
 * @type {(point: number, relation: string, subject: unknown, patterns: string[]) => boolean}
 */
function operands(point, relation, subject, patterns) {
  record("of", point, relation, describe(subject), ...patterns);
  return FLIPS.includes(`<${point}:${patterns[0] || ""}>`);
}

/** @type {<T>(point: number, result: T) => T} */
function ended(point, result) {
  record("end", point, result ? "0" : "1");
  return result;
}

/**
 * The relation, the subject and the patterns, if the call is one of the standard ways to match.
 * @type {(owner: unknown, name: string, argument: unknown) => [string, unknown, string[]] | undefined}
 */
function asAMatch(owner, name, argument) {
  const [regex, subject] = owner instanceof RegExp ? [owner, argument] : [argument, owner];
  if (regex instanceof RegExp && ["test", "exec", "match", "matchAll"].includes(name)) {
    return [`regex ${regex.flags.replace(/[^ims]/g, "")}`, subject, [regex.source]];
  }
  if (typeof owner === "string") return [TEXT_RELATIONS[name] || "regex ", owner, [describe(argument)]];
  if (Array.isArray(owner) || owner instanceof Set) {
    return ["equals", argument, [...owner].slice(0, MOST_ITEMS).map(describe)];
  }
  return undefined;
}

/** @type {(result: unknown, subject: unknown) => unknown} */
function opposite(result, subject) {
  if (typeof result === "boolean") return !result;
  return result ? null : /(.*)()()()()()()()()/s.exec(String(subject));
}

/** @type {(value: any) => any} */
function data(value) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(data);
  for (const key of Object.keys(value)) value[key] = data(value[key]);
  // A proxy as the prototype is asked only for what is absent, and leaves the object one that can be cloned.
  return Object.setPrototypeOf(value, NOTES_ABSENT_KEYS);
}

const NOTES_ABSENT_KEYS = new Proxy(
  {},
  {
    get(target, key) {
      // `await` and `JSON.stringify` ask every object for these two.
      if (typeof key === "string" && !(key in target) && key !== "then" && key !== "toJSON") {
        record("absent", 0, "field", key);
      }
      return Reflect.get(target, key);
    },
  },
);

const runtime = {
  data,

  /** @type {(point: number) => number} */
  at(point) {
    visits.set(point, (visits.get(point) || 0) + 1);
    if (visits.get(point) === MOST_VISITS) record("busy", point);
    record("at", point);
    return point;
  },

  /** @type {<T>(point: number, value: T) => T} */
  gave(point, value) {
    record("gave", point, "0", describe(value));
    return value;
  },

  /** @type {(point: number, value: unknown) => boolean} */
  truth(point, value) {
    return ended(point, Boolean(value) !== operands(point, "truth", value, []));
  },

  /** @type {(point: number, left: unknown, operator: string, right: unknown, patternIsLeft?: boolean) => boolean} */
  compare(point, left, operator, right, patternIsLeft) {
    const [subject, pattern] = patternIsLeft ? [right, left] : [left, right];
    const flips = operands(point, /[<>]/.test(operator) ? "order" : "equals", subject, [describe(pattern)]);
    return ended(point, OPERATORS[operator](left, right) !== flips);
  },

  /**
   * The method `name` of `owner`. After `?.` an absent owner is no error.
   * @type {(point: number, owner: any, name: string, isOptional?: boolean) => (...given: unknown[]) => unknown}
   */
  call(point, owner, name, isOptional) {
    return (...given) => {
      if (isOptional && (owner === undefined || owner === null)) {
        const flips = operands(point, "truth", owner, []);
        return ended(point, flips || undefined);
      }
      const match = asAMatch(owner, name, given[0]);
      if (!match) return owner[name](...given);
      const flips = operands(point, ...match);
      const result = owner[name](...given);
      if (name === "matchAll") {
        const all = [...result];
        ended(point, all.length);
        return all.values();
      }
      return ended(point, flips ? opposite(result, match[1]) : result);
    };
  },

  /** @type {<T>(value: T) => T} */
  switchOn(value) {
    switchedOn = value;
    return value;
  },

  /**
   * It stands where a `case` has its literal.
   * @type {(point: number, literal: unknown) => unknown}
   */
  when(point, literal) {
    return runtime.compare(point, switchedOn, "===", literal) ? switchedOn : Symbol();
  },

  /** @type {(point: number, error: unknown) => void} */
  caught(point, error) {
    runtime.gave(runtime.at(point), error);
  },

  /** @type {(point: number, handler: unknown) => unknown} */
  catcher(point, handler) {
    if (typeof handler !== "function") return handler;
    return (/** @type {unknown[]} */ ...given) => {
      runtime.caught(point, given[0]);
      return handler(...given);
    };
  },

  /** @type {<T>(name: string, value: T) => T} */
  variable(name, value) {
    if (value === undefined) record("absent", 0, "variable", name);
    return value;
  },
};

Object.defineProperty(globalThis, "_mf_", { value: runtime, configurable: true });
