// Whose key this tab has, so that it offers only what the server would allow.
import { key, send } from './api'
import { Cell } from './cell'
import type { Whoami } from './documents'

const SCOPES = ['read', 'use', 'admin']
const OPERATOR_TENANT = 'default'

/** `host` is any key of the operator's tenant, and `operator` is its admin key. */
export type Right = 'read' | 'use' | 'admin' | 'host' | 'operator'

/** The tenant is the key's own, even while it acts for another. */
export const whoami = new Cell<Whoami | null>(null)
key.watch(() => whoami.set(null))

export async function identify(): Promise<void> {
  whoami.set((await (await send('/whoami', {}, key.get() ?? '')).json()) as Whoami)
}

export function may(right: Right): boolean {
  const me = whoami.get()
  if (!me) return false
  if (right === 'host') return me.tenant.name === OPERATOR_TENANT
  if (right === 'operator') return may('host') && may('admin')
  return SCOPES.indexOf(me.key.scope) >= SCOPES.indexOf(right)
}
