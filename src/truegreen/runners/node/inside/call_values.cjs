// Describe JavaScript's values in the form of `neighbours/values.py`, and build fresh copies from such descriptions.
// Tests may run in a context with classes of their own, so a copy always takes its class from the original.
"use strict";
const { inspect, types } = require("util");

const MOST_VALUES = 1000;
const LONGEST_TEXT = 5000;
const DEEPEST = 8;
const wellFormed = (text) => text.replace(/\p{Surrogate}/gu, "\ufffd");

class Originals {
  values = [undefined];
  room = MOST_VALUES;

  constructor(asAnswer = false) {
    this.asAnswer = asAnswer;
  }

  describe(value, depth = 0) {
    this.room--;
    if (value === null || typeof value === "boolean") return value;
    if (typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
    if (typeof value === "string" && value.length <= LONGEST_TEXT && wellFormed(value) === value) return value;
    const ref = this.asAnswer ? 0 : this.values.push(value) - 1;
    const [kind, keys, items] = opened(value);
    if (!kind || depth > DEEPEST || items.length > this.room) return { kind: "opaque", ref, text: this.text(value) };
    const describe = (each) => this.describe(each, depth + 1);
    return { kind, ref, keys: keys.map(describe), items: items.map(describe) };
  }

  text(value) {
    if (typeof value === "function") return "<function>";
    const isPlain = typeof value !== "object" || types.isDate(value) || types.isRegExp(value);
    if (!isPlain && (!this.asAnswer || types.isNativeError(value))) return `<${value.constructor?.name ?? "object"}>`;
    return wellFormed(inspect(value, { breakLength: Infinity, depth: 4 }).slice(0, LONGEST_TEXT));
  }

  /** `copy` makes the copy of a value that was not opened. */
  build(described, copy) {
    if (described === null || typeof described !== "object") return described;
    const original = this.values[described.ref ?? 0];
    if (described.kind === "opaque") return copy(original);
    const [keys, items] = [described.keys, described.items].map((part) => (part ?? []).map((each) => this.build(each, copy)));
    if (described.kind === "list") return original.constructor.from(items);
    if (described.kind === "set") return new original.constructor(items);
    const pairs = keys.map((key, position) => [key, items[position]]);
    if (types.isMap(original)) return new original.constructor(pairs);
    return Object.assign(Object.create(Object.getPrototypeOf(original)), Object.fromEntries(pairs));
  }
}

/** An instance of a class has invariants that a varied field could break. */
function opened(value) {
  if (typeof value !== "object" || types.isProxy(value)) return [];
  if (Array.isArray(value)) return value.length > MOST_VALUES ? [] : ["list", [], [...value]];
  if (types.isSet(value)) return ["set", [], [...value]];
  if (types.isMap(value)) return ["map", [...value.keys()], [...value.values()]];
  const prototype = Object.getPrototypeOf(value);
  const fields = Object.values(Object.getOwnPropertyDescriptors(value));
  const isData = (!prototype || !Object.getPrototypeOf(prototype)) && fields.every((field) => field.enumerable && "value" in field);
  return isData ? ["map", Object.keys(value), Object.values(value)] : [];
}

/** A deep copy as far as one can be made. Private fields are not copied, which the caller finds out by trying. */
function copied(value, copies, depth = 0) {
  if (value === null || typeof value !== "object" || types.isProxy(value) || depth > DEEPEST) return value;
  if (copies.has(value) || copies.size > MOST_VALUES) return copies.get(value) ?? value;
  const inner = (each) => copied(each, copies, depth + 1);
  if (types.isDate(value)) return new value.constructor(value.getTime());
  const isOrdinary = Object.prototype.toString.call(value) === "[object Object]" && Reflect.ownKeys(value).length;
  const isCollection = types.isMap(value) || types.isSet(value);
  if (!isOrdinary && !isCollection && !Array.isArray(value)) return value;
  const copy = Object.setPrototypeOf(types.isMap(value) ? new Map() : types.isSet(value) ? new Set() : isOrdinary ? {} : [], Object.getPrototypeOf(value));
  copies.set(value, copy);
  if (types.isMap(value)) Map.prototype.forEach.call(value, (item, key) => Map.prototype.set.call(copy, key, inner(item)));
  if (types.isSet(value)) Set.prototype.forEach.call(value, (item) => Set.prototype.add.call(copy, item));
  for (const key of Reflect.ownKeys(value)) {
    const field = Object.getOwnPropertyDescriptor(value, key);
    Object.defineProperty(copy, key, "value" in field ? { ...field, value: inner(field.value) } : field);
  }
  return copy;
}

module.exports = { Originals, copied, wellFormed };
