// Calls dshmcp with the token from the address that it printed.

/** A reading that takes longer is given up and tried again, since a tunnel may have swallowed it. */
const readingTimeoutMs = 180_000

/** A fault of the whole page, and not of the part that met it. */
export class CutOff extends Error {}

/** Is sent with each call, once person.js has got it. */
export const personKey = { value: '' }

/**
 * Moves a token out of the address, so that it is not copied or shown with it. It is stored for this origin,
 * port included, so that a row opens in a new tab.
 * @returns {string | undefined} the token, if the address had one
 */
export function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get('token')
  if (!token) return undefined
  localStorage.setItem('token', token)
  history.replaceState(null, '', location.pathname)
  return token
}

/**
 * @template Reply
 * @param {string} path
 * @param {unknown} [body] makes it a POST
 * @returns {Promise<Reply>}
 */
export async function call(path, body) {
  const headers = { Authorization: `Bearer ${localStorage.getItem('token')}`, 'Dshmcp-Key': personKey.value }
  const options = body === undefined
    ? { signal: AbortSignal.timeout(readingTimeoutMs) }
    : { method: 'POST', body: JSON.stringify(body) }
  const response = await fetch(`api/${path}`, { headers, ...options }).catch(() => {
    throw new CutOff('dshmcp ui does not answer. Start it again and open its new address.')
  })
  if (response.status === 401) {
    throw new CutOff('This page needs its token: open the whole address that dshmcp ui printed.')
  }
  if (!response.ok) throw new Error((await response.text()).trim())
  return response.json()
}

/**
 * Does something, and returns what dshmcp says came of it.
 * @param {string} path
 * @param {unknown} [body]
 */
export async function act(path, body = {}) {
  /** @type {{said: string}} */
  const { said } = await call(path, body)
  return said
}

/** @param {Record<string, string>} fields those that are empty are left out */
export const query = (fields) => String(new URLSearchParams(Object.entries(fields).filter(([, value]) => value)))
