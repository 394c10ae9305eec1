// Marking the words of a search within a text.

import { h } from "./dom.js";

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}]/u;

/**
 * @typedef {object} Marks
 * @property {string[]} [words] They are spelled as in the text.
 * @property {string[]} [inWords] These of them also count as a part of a longer word.
 */

/** @type {WeakMap<Marks, RegExp>} */
const patterns = new WeakMap();

/**
 * Return the text with each of the words in a `mark`.
 * @param {string} text
 * @param {Marks | null} [marks]
 */
export function marked(text, marks) {
  if (!marks?.words?.length) return text;
  const pattern = patterns.get(marks) ?? anyOf(marks.words, marks.inWords);
  patterns.set(marks, pattern);
  return markedParts(text.split(pattern));
}

/** Mark every second part. */
export const markedParts = (parts) => parts.map((part, at) => (at % 2 ? h("mark", null, part) : part));

/**
 * @param {string[]} words
 * @param {string[]} inWords
 */
function anyOf(words, inWords = []) {
  function pattern(word) {
    const literal = word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+");
    if (inWords.includes(word) || UNSPACED.test(word)) return literal;
    return `(?<![\\p{L}\\p{N}])${literal}(?![\\p{L}\\p{N}])`;
  }
  const longestFirst = words.toSorted((one, other) => other.length - one.length);
  return new RegExp(`(${longestFirst.map(pattern).join("|")})`, "u");
}
