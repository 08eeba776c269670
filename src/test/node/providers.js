// The providers of credentials in the lab's internet: a real OAuth server, the one route of GitHub that issues an app's
// tokens, and TLS in front of an S3 server. Providers.java starts this beside the sites' certificate, and steers it.
import { createPublicKey, verify } from 'node:crypto'
import { readFileSync } from 'node:fs'
import http from 'node:http'
import https from 'node:https'
import net from 'node:net'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import tls from 'node:tls'
import { URL } from 'node:url'
import Provider from 'oidc-provider'

const [folder, address, labAddress] = process.argv.slice(2)
const certificate = { key: readFileSync(`${folder}/site.key`), cert: readFileSync(`${folder}/site.pem`) }
const DAY = 86400
const defaults = { ttl: 3600, delayMs: 0, fault: null, appKey: null, s3Port: 0 }
let settings = { ...defaults }
let record
let arrivals

function reset() {
  settings = { ...defaults }
  record = { calls: 0, accessTokens: [], refreshTokens: [], appRequests: [] }
  arrivals = []
}
reset()

const client = { grant_types: ['authorization_code', 'refresh_token'], redirect_uris: ['https://a.test/back'] }
const provider = new Provider('https://other.test:9443', {
  clients: [
    { ...client, client_id: 'confidential', client_secret: 'the client/secret+1' },
    { ...client, client_id: 'public', token_endpoint_auth_method: 'none' },
    {
      client_id: 'machine',
      client_secret: 'the-machine-secret',
      token_endpoint_auth_method: 'client_secret_post',
      grant_types: ['client_credentials'],
      response_types: [],
      redirect_uris: [],
    },
  ],
  scopes: ['openid', 'offline_access', 'read'],
  features: { clientCredentials: { enabled: true }, devInteractions: { enabled: false } },
  findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
  // With rotation, the provider revokes the whole login when a refresh token is used a second time.
  rotateRefreshToken: true,
  clockTolerance: 0,
  ttl: {
    AccessToken: () => settings.ttl,
    ClientCredentials: () => settings.ttl,
    Grant: DAY,
    IdToken: DAY,
    RefreshToken: DAY,
  },
})

// A fault of 'lose' lets the provider rotate the token and never sends the reply. One of 'stall' never asks it.
provider.use(async (context, next) => {
  if (context.path !== '/token') return next()
  const { fault, delayMs } = settings
  if (fault === 'down' || fault === 'redirect') {
    record.calls++
    context.set('location', 'https://a.test/redirected')
    context.status = fault === 'down' ? 503 : 307
    return
  }
  if (fault !== 'stall') await next()
  if (context.body?.access_token) record.accessTokens.push(context.body.access_token)
  if (context.body?.refresh_token) record.refreshTokens.push(context.body.refresh_token)
  record.calls++
  await sleep(fault ? DAY * 1000 : delayMs)
})

function reply(response, status, body) {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body))
}

/** An API that takes the provider's access tokens, and echoes the one that it got. */
async function echo(request, response) {
  const token = request.headers.authorization?.replace('Bearer ', '')
  const found = token && ((await provider.AccessToken.find(token)) ?? (await provider.ClientCredentials.find(token)))
  reply(response, found ? 200 : 401, { valid: Boolean(found), token, own: request.headers['x-own'] })
}

async function issueInstallationToken(request, response) {
  const [header, claims, signature] = request.headers.authorization.replace('Bearer ', '').split('.')
  const [{ alg }, { iss, iat, exp }] = [header, claims].map((part) => JSON.parse(Buffer.from(part, 'base64url')))
  const now = Date.now() / 1000
  const key = createPublicKey(settings.appKey)
  const signed = verify('RSA-SHA256', Buffer.from(`${header}.${claims}`), key, Buffer.from(signature, 'base64url'))
  record.appRequests.push(await json(request))
  if (!signed || alg !== 'RS256' || iss !== '1234' || iat > now || exp < now || exp > now + 600) {
    return reply(response, 401, { message: 'bad JWT' })
  }
  // The sites' private repository takes this token.
  reply(response, 201, { token: 'the-real-token', expires_at: new Date((now + 3600) * 1000).toISOString() })
}

/** Answers nobody until this many requests are waiting. */
function barrier(count, response) {
  if (arrivals.push(response) >= count) arrivals.splice(0).forEach((each) => each.end())
}

const serveOAuth = provider.callback()
const site = https.createServer(certificate, (request, response) => {
  const { pathname, searchParams } = new URL(request.url, 'https://other.test')
  if (pathname === '/api/echo') return echo(request, response)
  if (pathname === '/api/refuse') return reply(response, 401, {})
  if (pathname === '/barrier') return barrier(Number(searchParams.get('count')), response)
  if (pathname === '/app/installations/77/access_tokens') return issueInstallationToken(request, response)
  serveOAuth(request, response)
})

const s3 = tls.createServer(certificate, (socket) => {
  const server = net.connect(settings.s3Port, labAddress)
  socket.on('error', () => server.destroy()).pipe(server)
  server.on('error', () => socket.destroy()).pipe(socket)
})

const commands = {
  reset,
  set: (changes) => void Object.assign(settings, changes),
  record: () => record,
  /** Does what a user's consent in a browser would, and returns the refresh token. */
  async login({ clientId }) {
    const scope = 'openid offline_access read'
    const grant = new provider.Grant({ accountId: 'user', clientId })
    grant.addOIDCScope(scope)
    const fields = { accountId: 'user', grantId: await grant.save(), gty: 'authorization_code', scope }
    return new provider.RefreshToken({ ...fields, client: await provider.Client.find(clientId) }).save()
  },
  revokeAccessToken: async () => (await provider.AccessToken.find(record.accessTokens.at(-1))).destroy(),
  async revokeLogin() {
    const { grantId } = await provider.RefreshToken.find(record.refreshTokens.at(-1))
    await Promise.all([provider.AccessToken.revokeByGrantId(grantId), provider.RefreshToken.revokeByGrantId(grantId)])
  },
}
const control = http.createServer(async (request, response) =>
  reply(response, 200, (await commands[request.url.slice(1)](await json(request))) ?? null),
)

site.listen(9443, address, () => s3.listen(9444, address, () => control.listen(9080, address)))
