// Reads the values of a TOML file. The plugin can import no package, and Node has no TOML reader.

const BLANK = /[ \t]*/y
const GAP = /(?:[ \t\r\n]|#[^\n]*)*/y
const LINE_END = /[ \t]*(?:#[^\n]*)?(?:\r?\n|$)/y
const BARE_KEY = /[\w-]+/y
/** A boolean, a number or a date. */
const WORD = /\d{4}-\d\d-\d\d \d[\w:.+-]*|[\w:.+-]+/y
const LONG_LITERAL = /'''(?:\r?\n)?(.*?'{0,2})'''/sy
const LONG_BASIC = /"""(?:\r?\n)?((?:[^\\]|\\.)*?"{0,2})"""/sy
const LITERAL = /'([^'\n]*)'/y
const BASIC = /"((?:[^"\\\n]|\\.)*)"/y
const ESCAPE = /\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|U([\da-fA-F]{8})|[ \t\r]*\n[ \t\r\n]*|(.))/gs

/** @type {Record<string, string>} */
const ESCAPED = { b: '\b', e: '\x1b', f: '\f', n: '\n', r: '\r', t: '\t', '"': '"', '\\': '\\' }

/** @typedef {string | number | boolean | unknown[]} Value An array's items are not kept. A date is NaN. */
/** @typedef {{key: string, value: Value}} Entry `key` is the whole path, joined by dots. */

/**
 * @param {string} text
 * @returns {Entry[]} in the order of the file
 * @throws {SyntaxError} at the first place that is not TOML
 */
export function readToml(text) {
  return new Reader(text).document()
}

class Reader {
  #text
  #position = 0

  /** @param {string} text */
  constructor(text) {
    this.#text = text
  }

  document() {
    /** @type {Entry[]} */
    const entries = []
    /** @type {string[]} */
    let table = []
    for (this.#take(GAP); this.#position < this.#text.length; this.#take(GAP)) {
      if (this.#isAt('[[')) {
        const key = this.#header(/\[\[/y, /]]/y)
        entries.push({ key: key.join('.'), value: [] })
        table = [...key, '[]']
      } else if (this.#isAt('[')) {
        table = this.#header(/\[/y, /]/y)
      } else {
        entries.push(...this.#pair(table))
      }
      this.#take(LINE_END)
    }
    return entries
  }

  /**
   * @param {RegExp} opening
   * @param {RegExp} closing
   */
  #header(opening, closing) {
    this.#take(opening)
    const key = this.#key()
    this.#take(closing)
    return key
  }

  /**
   * @param {string[]} table
   * @returns {Entry[]}
   */
  #pair(table) {
    const key = this.#key()
    this.#take(/=[ \t]*/y)
    return this.#value([...table, ...key])
  }

  /** @returns {string[]} */
  #key() {
    this.#take(BLANK)
    const part = this.#isAt('"') || this.#isAt("'") ? this.#string() : this.#take(BARE_KEY)
    this.#take(BLANK)
    if (!this.#isAt('.')) return [part]
    this.#take(/\./y)
    return [part, ...this.#key()]
  }

  /**
   * @param {string[]} path
   * @returns {Entry[]} several for an inline table
   */
  #value(path) {
    const key = path.join('.')
    if (this.#isAt('{')) return this.#items('}', () => this.#pair(path))
    if (this.#isAt('"') || this.#isAt("'")) return [{ key, value: this.#string() }]
    if (this.#isAt('[')) {
      this.#items(']', () => this.#value(path))
      return [{ key, value: [] }]
    }
    const word = this.#take(WORD)
    if (word === 'true' || word === 'false') return [{ key, value: word === 'true' }]
    return [{ key, value: Number(word.replaceAll('_', '')) }]
  }

  /**
   * Reads from an opening bracket through its closing one.
   * @param {string} closing
   * @param {() => Entry[]} readItem
   */
  #items(closing, readItem) {
    const entries = []
    this.#position++
    for (this.#take(GAP); !this.#isAt(closing); this.#take(GAP)) {
      entries.push(...readItem())
      this.#take(GAP)
      if (!this.#isAt(closing)) this.#take(/,/y)
    }
    this.#position++
    return entries
  }

  #string() {
    if (this.#isAt("'''")) return this.#take(LONG_LITERAL)
    if (this.#isAt("'")) return this.#take(LITERAL)
    return this.#take(this.#isAt('"""') ? LONG_BASIC : BASIC).replace(ESCAPE, (_, byte, short, long, letter) => {
      const digits = byte ?? short ?? long
      if (digits) return String.fromCodePoint(parseInt(digits, 16))
      // A backslash at the end of a line joins it to the next.
      if (letter === undefined) return ''
      if (!Object.hasOwn(ESCAPED, letter)) throw this.#fault()
      return ESCAPED[letter] ?? ''
    })
  }

  /** @param {string} text */
  #isAt(text) {
    return this.#text.startsWith(text, this.#position)
  }

  /**
   * @param {RegExp} pattern a sticky one, which must match here
   * @returns {string} its first group, or else all that it matched
   */
  #take(pattern) {
    pattern.lastIndex = this.#position
    const match = pattern.exec(this.#text)
    if (!match) throw this.#fault()
    this.#position = pattern.lastIndex
    return match[1] ?? match[0]
  }

  #fault() {
    return new SyntaxError(`line ${this.#text.slice(0, this.#position).split('\n').length} is not TOML`)
  }
}
