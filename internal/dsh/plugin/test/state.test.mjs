import assert from 'node:assert/strict'
import { mock, test } from 'node:test'
import { retryWhileInUse } from '../src/state.mjs'

/**
 * An action that fails some times, and then succeeds.
 * @param {string} code
 * @param {number} times
 */
function failing(code, times) {
  return mock.fn(() => {
    if (times-- > 0) throw Object.assign(new Error(code), { code })
  })
}

test('on Windows a file that is in use is tried again, but not for ever', () => {
  const brief = failing('EPERM', 3)
  retryWhileInUse(brief, 'win32')
  assert.equal(brief.mock.callCount(), 4)
  assert.throws(() => retryWhileInUse(failing('EBUSY', Infinity), 'win32'), { code: 'EBUSY' })
})

test('other errors, and other systems, get one try', () => {
  assert.throws(() => retryWhileInUse(failing('ENOSPC', 1), 'win32'), { code: 'ENOSPC' })
  assert.throws(() => retryWhileInUse(failing('EPERM', 1), 'linux'), { code: 'EPERM' })
})
