// A second plugin, which `dshmcp setup` lists for a moment to upgrade a running DSH.
//
// DSH 0.2 keeps the old code when a row's name changes in place. Taking the row out and putting it back
// would leave running tasks for seconds without their report tool, budgets and approval policy.
// Here the new code is imported first, and only then is the row switched off and on again.
/** @import { Context } from './types.js' */
import * as plugin from './index.mjs'
import { guarded, service } from './refusal.mjs'

export const name = 'dshmcp-reload'

/** @param {Context} ctx */
export function apply(ctx) {
  // Not awaited: the loader is waiting for this very call.
  guarded(ctx, () => reload(service(ctx, 'loader')))()
}

/** @param {any} loader DSH's tree of plugin rows */
async function reload(loader) {
  await loader.await()
  const row = [...loader.entries()].find((entry) => entry.options.id === plugin.name)
  const running = row?.fiber?.runtime?.callback
  if (!running || running === plugin.apply) return
  const { fiber } = row
  try {
    await row.update({ disabled: true })
    await fiber.await()
  } finally {
    await row.update({ disabled: null })
  }
}
