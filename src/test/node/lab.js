// The server under test, and a tenant of this test file's own.
import assert from 'node:assert/strict'
import { after } from 'node:test'

export const url = process.env.LAB_URL
export const operatorKey = process.env.LAB_KEY

export async function call(key, method, path, body, headers = {}) {
  const reply = await fetch(`${url}/api/v1${path}`, {
    method,
    headers: { Authorization: `Bearer ${key}`, ...headers },
    body: body && JSON.stringify(body),
  })
  const text = await reply.text()
  assert.ok(reply.ok, `${method} ${path}: ${reply.status} ${text}`)
  return text && JSON.parse(text)
}

/** It is deleted after the file's tests, with all that it holds. */
export async function newTenant(name) {
  await call(operatorKey, 'POST', '/tenants', { name })
  const { key } = await call(
    operatorKey,
    'POST',
    '/keys',
    { name: 'admin', scope: 'admin' },
    { 'Firepit-Tenant': name },
  )
  const api = (...request) => call(key, ...request)
  after(async () => {
    for (const kind of ['sandboxes', 'templates', 'checkpoints', 'secrets', 'builds']) {
      const paged = kind !== 'templates' && kind !== 'secrets'
      for (const item of (await api('GET', `/${kind}${paged ? '?limit=1000' : ''}`)).items) {
        if (!item.builtIn) await api('DELETE', `/${kind}/${item.id ?? item.name}`)
      }
    }
    await call(operatorKey, 'DELETE', `/tenants/${name}`)
  })
  return { key, api }
}
