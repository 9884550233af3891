// Calls dshmcp with the token from the address that it printed.

/** Moves a token out of the address, so that it is not copied or shown with it. */
export function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get('token')
  if (!token) return
  sessionStorage.setItem('token', token)
  history.replaceState(null, '', location.pathname)
}

/**
 * @template Reply
 * @param {string} path
 * @param {unknown} [body] makes it a POST
 * @returns {Promise<Reply>}
 */
export async function call(path, body) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem('token')}` }
  const response = await fetch(`api/${path}`, { headers, ...(body !== undefined && { method: 'POST', body: JSON.stringify(body) }) }).catch(() => {
    throw new Error('dshmcp ui does not answer, so this page is out of date. Start it again and open its new address.')
  })
  if (response.status === 401) throw new Error('This page needs its token: open the whole address that dshmcp ui printed.')
  if (!response.ok) throw new Error((await response.text()).trim())
  return response.json()
}
